//! Launches kernels on typed arguments.

use super::table::{Family, Kernel, MAX_THREADS, Plain, Value};
use super::{Function, Limits, Queue};
use crate::device::{Context, Grid, Grid1D, Pod};
use crate::error::Result;
use crate::scalar::{Element, ElementType};

/// No kernel's arguments take more.
const MOST_BYTES: usize = 512;
const MOST_PARAMETERS: usize = 16;

/// What a kernel takes. The build script implements it from the kernel's declaration.
pub(crate) trait Arguments {
    /// The name of the struct, or of the plain kernel, in CUDA.
    const NAME: &'static str;
    /// The element type, if the struct is a template.
    const VALUE: Option<Value>;
    const BYTES: usize;
    /// Where each of the kernel's parameters starts among those bytes.
    const PARAMETERS: &'static [usize];

    /// Writes the fields where CUDA C++ has them.
    fn encode(&self, bytes: &mut [u8]);
}

/// The arguments of a kernel that is no template, which also name the kernel.
pub(crate) trait PlainKernel: Arguments {
    const KERNEL: Plain;
}

#[inline(always)]
pub(super) fn put(bytes: &mut [u8], offset: usize, value: impl Pod) {
    bytes[offset..][..size_of_val(&value)].copy_from_slice(value.as_bytes());
}

/// How many threads a kernel runs on. A number converts to that many, in blocks of the usual size.
#[derive(Clone, Copy)]
pub(crate) struct Shape {
    pub threads: usize,
    pub block_threads: usize,
    pub shared_bytes: usize,
}

impl From<usize> for Shape {
    fn from(threads: usize) -> Self {
        Self::new(threads, MAX_THREADS)
    }
}

impl Shape {
    pub fn new(threads: usize, block_threads: usize) -> Self {
        Self {
            threads,
            block_threads,
            shared_bytes: 0,
        }
    }

    /// So many thread blocks of the usual size.
    pub fn blocks(blocks: usize) -> Self {
        Self::from(blocks * MAX_THREADS)
    }

    pub fn with_shared_bytes(self, shared_bytes: usize) -> Self {
        Self {
            shared_bytes,
            ..self
        }
    }
}

/// A loaded kernel with its grid, to be launched many times.
#[derive(Clone, Copy)]
pub(crate) struct Launch {
    pub function: Function,
    pub grid: Grid,
    pub shared_bytes: usize,
    /// The kernel uses kernels/common/overlap.cuh, and so may start while the one before it drains.
    pub overlaps: bool,
    /// The percentage of the on-chip memory to use as shared memory, leaving the rest to the L1
    /// cache. Without it the driver makes room for as many thread blocks as it can.
    pub shared_percent: Option<u32>,
}

impl Launch {
    pub fn new(function: Function, shape: impl Into<Shape>) -> Result<Self> {
        let Shape {
            threads,
            block_threads,
            shared_bytes,
        } = shape.into();
        let grid = *Grid1D::new(threads as u64, block_threads as u64)?;
        Ok(Self {
            function,
            grid,
            shared_bytes,
            overlaps: false,
            shared_percent: None,
        })
    }

    pub fn overlapping(self) -> Self {
        Self {
            overlaps: true,
            ..self
        }
    }
}

/// These are for a context on a GPU.
impl Context<'_> {
    fn queue(&self) -> &Queue<'_> {
        self.call.queue.as_ref().expect("only a GPU runs kernels")
    }

    pub fn limits(&self) -> Limits {
        self.queue().stream.gpu.limits
    }

    /// Sends what is queued to the GPU now. Windows gathers launches into batches, and its watchdog
    /// times a batch.
    pub fn flush(&self) -> Result<()> {
        self.queue().stream.is_idle().map(drop)
    }

    /// The kernel `name` of a source that may include the library's headers, compiled once. It
    /// takes an `A`.
    pub fn compile<A: Arguments>(&self, source: &str, name: &str) -> Result<Function> {
        self.queue()
            .stream
            .gpu
            .function_from_source(source, name, (A::NAME, A::VALUE))
    }

    pub fn prepare(&self, kernel: Kernel, shape: impl Into<Shape>) -> Result<Launch> {
        Launch::new(self.queue().stream.gpu.function(kernel)?, shape)
    }

    /// Queues a kernel that is no template.
    pub fn launch<K: PlainKernel>(&self, shape: impl Into<Shape>, kernel: K) -> Result<()> {
        self.launch_kernel(Kernel::Plain(K::KERNEL), shape, &kernel)
    }

    /// Queues an instance of a template.
    pub fn launch_kernel(
        &self,
        kernel: Kernel,
        shape: impl Into<Shape>,
        arguments: &impl Arguments,
    ) -> Result<()> {
        self.launch_prepared(&self.prepare(kernel, shape)?, arguments)
    }

    /// An empty grid launches nothing.
    pub fn launch_prepared<A: Arguments>(&self, launch: &Launch, arguments: &A) -> Result<()> {
        const { assert!(A::BYTES <= MOST_BYTES && A::PARAMETERS.len() <= MOST_PARAMETERS) };
        assert_eq!(
            launch.function.argument,
            (A::NAME, A::VALUE),
            "the kernel takes other arguments"
        );
        #[repr(align(16))]
        struct Aligned([u8; MOST_BYTES]);
        let mut encoded = Aligned([0; MOST_BYTES]);
        arguments.encode(&mut encoded.0[..A::BYTES]);
        let start = encoded.0.as_mut_ptr();
        let mut parameters = [std::ptr::null_mut(); MOST_PARAMETERS];
        for (parameter, &offset) in parameters.iter_mut().zip(A::PARAMETERS) {
            *parameter = start.wrapping_add(offset).cast();
        }
        // SAFETY: the parameters have the layout of the kernel's declaration, and each pointer
        // comes from a view, whose memory stays until the work is done. That the views are long
        // enough is the contract of each kernel, which compute-sanitizer checks.
        unsafe { self.queue().launch(launch, &mut parameters) }
    }
}

/// A family's kernel for elements of `T`.
pub(crate) const fn instance<T: Element>(family: Family) -> Kernel {
    Kernel::Typed(family, kernel_value(T::TYPE))
}

/// An element type as the table of kernels knows it.
pub(crate) const fn kernel_value(element: ElementType) -> Value {
    match element {
        ElementType::F32 => Value::F32,
        ElementType::F64 => Value::F64,
        ElementType::ComplexF32 => Value::C32,
        ElementType::ComplexF64 => Value::C64,
        ElementType::F16 => Value::F16,
        ElementType::BF16 => Value::BF16,
        ElementType::I32 => Value::I32,
        ElementType::I64 => Value::I64,
        ElementType::U8 => Value::U8,
    }
}
