//! Puts copies and kernels on a stream.

use std::ptr::null_mut;

use cudarc::driver::sys;

use super::gpu::Entered;
use super::table::{Kernel, MAX_THREADS, Plain};
use super::{Function, Gpu, Limits, NativeStream};
use crate::device::{Dim3, Grid, Grid1D};
use crate::error::{Error, Result};

/// A kernel with the shape of its launch.
#[derive(Clone, Copy)]
pub(crate) struct Launch {
    pub function: Function,
    pub grid: Grid,
    pub shared_bytes: usize,
    /// The kernel uses kernels/common/overlap.cuh, and so may start while the one before it drains.
    pub overlaps: bool,
    /// The percentage of the on-chip memory to use as shared memory, leaving the rest to the L1 cache.
    /// Without it the driver makes room for as many thread blocks as it can.
    pub shared_percent: Option<u32>,
}

impl Launch {
    /// A launch with a thread for each of `items`, in blocks of `threads`, and nothing special.
    pub fn new(function: Function, items: usize, threads: usize) -> Result<Self> {
        let grid = *Grid1D::new(items as u64, threads as u64)?;
        Ok(Self { function, grid, shared_bytes: 0, overlaps: false, shared_percent: None })
    }
}

/// `CUlaunchAttribute` with a 32-bit value. cudarc's has only the attributes of CUDA 12.0.
#[derive(Clone, Copy, Default)]
#[repr(C, align(8))]
struct Attribute {
    id: u32,
    padding: u32,
    value: [u32; 16],
}

const _: () = assert!(size_of::<Attribute>() == size_of::<sys::CUlaunchAttribute>());

const PROGRAMMATIC_STREAM_SERIALIZATION: u32 = 6;
const PREFERRED_SHARED_MEMORY_CARVEOUT: u32 = 14;

/// The first driver that takes a carveout with a launch.
const CARVEOUT_DRIVER: u32 = 12060;

/// A stream whose context is current.
pub(crate) struct Queue<'a> {
    pub(super) stream: &'a NativeStream,
    capturing: bool,
    _context: Entered,
}

impl<'a> Queue<'a> {
    pub(in crate::device) fn open(stream: &'a NativeStream) -> Result<Self> {
        let context = stream.gpu.enter()?;
        Ok(Self { stream, capturing: stream.is_capturing()?, _context: context })
    }

    /// Whether work goes into a CUDA graph instead of running.
    pub fn is_capturing(&self) -> bool {
        self.capturing
    }

    /// The kernel, loaded on this stream's GPU.
    pub fn function(&self, kernel: Kernel) -> Result<Function> {
        self.stream.gpu.function(kernel)
    }

    /// The kernel `name` of a source that may include the library's headers, compiled once.
    pub fn compile(&self, source: &str, name: &str) -> Result<Function> {
        self.stream.gpu.function_from_source(source, name)
    }

    pub fn limits(&self) -> Limits {
        self.stream.gpu.limits
    }

    /// # Safety
    /// The ranges must be apart, and valid until the copy has run.
    pub(in crate::device) unsafe fn copy(&self, to: usize, from: usize, bytes: usize) -> Result<()> {
        // SAFETY: the caller's promise. The driver tells host from device addresses.
        unsafe { driver!(cuMemcpyAsync(to as u64, from as u64, bytes, self.stream.handle())) }
    }

    /// Copies between the memories of two GPUs, each given with its address.
    ///
    /// # Safety
    /// As for `copy`.
    pub(in crate::device) unsafe fn copy_between(
        &self,
        (to_gpu, to): (&Gpu, usize),
        (from_gpu, from): (&Gpu, usize),
        bytes: usize,
    ) -> Result<()> {
        let stream = self.stream.handle();
        // SAFETY: the caller's promise.
        unsafe {
            driver!(cuMemcpyPeerAsync(
                to as u64,
                to_gpu.context()?,
                from as u64,
                from_gpu.context()?,
                bytes,
                stream
            ))
        }
    }

    /// Sends what is queued to the GPU now. Windows gathers launches into batches, and its watchdog times a batch.
    pub fn flush(&self) -> Result<()> {
        self.stream.is_idle().map(drop)
    }

    /// # Safety
    /// The range must be valid until it has been zeroed.
    pub unsafe fn zero(&self, address: usize, bytes: usize) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { driver!(cuMemsetD8Async(address as u64, 0, bytes, self.stream.handle())) }
    }

    /// Launches a kernel whose one parameter is `arguments`. An empty grid launches nothing.
    ///
    /// # Safety
    /// `A` must have the layout of the kernel's parameter, and meet what the kernel assumes.
    pub unsafe fn launch<A>(&self, launch: &Launch, arguments: &A) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.launch_with(launch, &mut [std::ptr::from_ref(arguments).cast_mut().cast()]) }
    }

    /// Launches a kernel whose parameters are all eight bytes, with a thread for each of `items`.
    ///
    /// # Safety
    /// The arguments must meet what the kernel assumes.
    pub unsafe fn run<const N: usize>(
        &self,
        kernel: Plain,
        items: usize,
        arguments: [usize; N],
    ) -> Result<()> {
        let launch = Launch::new(self.function(Kernel::Plain(kernel))?, items, MAX_THREADS)?;
        // SAFETY: the caller's promise.
        unsafe { self.run_as(&launch, arguments) }
    }

    /// The same in any shape of launch.
    ///
    /// # Safety
    /// As for `run`.
    pub unsafe fn run_as<const N: usize>(&self, launch: &Launch, mut arguments: [usize; N]) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe {
            self.launch_with(launch, &mut arguments.each_mut().map(|word| std::ptr::from_mut(word).cast()))
        }
    }

    /// # Safety
    /// `parameters` point to the kernel's parameters, which meet what it assumes.
    unsafe fn launch_with(&self, launch: &Launch, parameters: &mut [*mut std::ffi::c_void]) -> Result<()> {
        let Dim3 { x, y, z } = launch.grid.num_blocks;
        let limits = self.stream.gpu.max_blocks;
        if [x, y, z].contains(&0) {
            return Ok(());
        }
        if [x, y, z].iter().zip(&limits).any(|(blocks, limit)| blocks > limit) {
            return Err(Error::InvalidGrid(format!(
                "a grid of {:?} exceeds the GPU's {limits:?}",
                [x, y, z]
            )));
        }
        // Drivers before 12.3 cannot put the overlap in a graph.
        let overlap = (launch.overlaps && launch.function.uses_hopper() && !self.capturing).then_some(1);
        let carveout = launch.shared_percent.filter(|_| super::driver_version() >= CARVEOUT_DRIVER);
        let (mut attributes, mut count) = ([Attribute::default(); 2], 0);
        for (id, value) in
            [(PROGRAMMATIC_STREAM_SERIALIZATION, overlap), (PREFERRED_SHARED_MEMORY_CARVEOUT, carveout)]
        {
            if let Some(value) = value {
                (attributes[count].id, attributes[count].value[0]) = (id, value);
                count += 1;
            }
        }
        let threads = launch.grid.threads_per_block;
        let config = sys::CUlaunchConfig {
            gridDimX: x,
            gridDimY: y,
            gridDimZ: z,
            blockDimX: threads.x,
            blockDimY: threads.y,
            blockDimZ: threads.z,
            sharedMemBytes: launch.shared_bytes as u32,
            hStream: self.stream.handle(),
            attrs: attributes.as_mut_ptr().cast(),
            numAttrs: count as u32,
        };
        // SAFETY: the caller's promise. The driver copies the parameter before it returns.
        unsafe {
            driver!(cuLaunchKernelEx(&config, launch.function.handle(), parameters.as_mut_ptr(), null_mut()))
        }
    }
}
