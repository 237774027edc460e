//! Reductions with the caller's own fetch, reduction and keep.

use std::fmt::Write;
use std::ops::Range;

use super::{CsrLightKernel, all_segments, check_offsets, fold_on_host, offsets_of};
use crate::device::cuda::kernels::CustomSegments;
use crate::device::cuda::{Launch, kernel_value};
use crate::device::{Access, Buffer, Context, RawBuffer, Stream};
use crate::error::{Error, Result};
use crate::primitives::check::inspect_on_host;
use crate::scalar::Element;

const MAX_BUFFERS: usize = 10;

/// A reduction written in CUDA C++, with the buffers that it works on.
///
/// The source defines four device functions on a plain type of its own choosing, here `float`.
/// `fetch` and `keep` end with a pointer for each buffer, in the order they were added, `const` for
/// an input.
///
/// ```cuda
/// __device__ float identity() { return 0; }
/// __device__ float fetch(int segment, int local, int global, const float* in, float* out) { return in[global]; }
/// __device__ float reduce(float a, float b) { return a + b; }
/// __device__ void keep(int segment, float result, const float* in, float* out) { out[segment] = result; }
/// ```
#[derive(Clone)]
pub struct CudaFunctions {
    source: String,
    /// Each with whether it is written.
    buffers: Vec<(RawBuffer, bool)>,
}

impl CudaFunctions {
    /// Functions with no buffers yet. NVRTC compiles a source once, when it is first used.
    pub fn new(source: impl Into<String>) -> Self {
        Self {
            source: source.into(),
            buffers: Vec::new(),
        }
    }

    /// Adds a buffer that the functions only read. There may be ten buffers in all.
    #[must_use]
    pub fn input<T: Element>(self, buffer: &Buffer<T>) -> Self {
        self.with(buffer.raw(), false)
    }

    /// Adds a buffer that the functions may write.
    #[must_use]
    pub fn output<T: Element>(self, buffer: &Buffer<T>) -> Self {
        self.with(buffer.raw(), true)
    }

    pub(crate) fn with(mut self, buffer: &RawBuffer, written: bool) -> Self {
        self.buffers.push((buffer.clone(), written));
        self
    }

    /// The caller's source in a kernel that takes [`CustomSegments`].
    fn kernel_source(&self) -> String {
        let mut pointers = String::new();
        for (place, (buffer, written)) in self.buffers.iter().enumerate() {
            let access = if *written { "" } else { "const " };
            let cpp = kernel_value(buffer.element()).cpp;
            _ = write!(
                pointers,
                ", reinterpret_cast<{access}{cpp}*>(a.buffers[{place}])"
            );
        }
        format!(
            "#include \"segments/light.cuh\"\n\
             using ashlar::BFloat16; using ashlar::Complex; using ashlar::Half;\n\
             using ashlar::narrow; using ashlar::widen;\n\
             #line 1 \"source\"\n{}\n#line 1 \"call\"\n\
             ASHLAR_KERNEL ashlar_reduce_custom(const __grid_constant__ ashlar::CustomSegments a) {{\n\
               using Value = decltype(::identity());\n\
               ashlar::reduce_segments(a.offsets, a.begin, a.end, a.lanes, ::identity(),\n\
                 [&](int segment, int local, int global) -> Value {{\n\
                     return ::fetch(segment, local, global{pointers}); }},\n\
                 [](Value left, Value right) -> Value {{ return ::reduce(left, right); }},\n\
                 [&](int segment, Value result) {{ ::keep(segment, result{pointers}); }});\n}}\n",
            self.source
        )
    }
}

impl CsrLightKernel {
    /// Reduces `segments` with closures, on the CPU's threads, wherever the offsets are.
    ///
    /// `fetch` gets a segment, a position in it and the global position. `reduce` is associative
    /// and commutative. `keep` gets each segment's number and result once; an empty one's is
    /// `identity`.
    pub fn reduce_segments_with<V: Clone + Sync>(
        self,
        offsets: &Buffer<i32>,
        segments: Range<usize>,
        fetch: impl Fn(usize, usize, usize) -> V + Sync,
        reduce: impl Fn(V, V) -> V + Sync,
        keep: impl Fn(usize, V) + Sync,
        identity: V,
    ) -> Result<()> {
        // A copy, so that no lock is held while the caller's code runs.
        let used = offsets_of(offsets.raw(), &segments)?.to_vec::<i32>()?;
        inspect_on_host(&used, &[], 0)
            .expect_sorted("offsets", segments.start, |place| Ok(used[place]))?;
        fold_on_host(&used, segments.start, fetch, reduce, keep, identity);
        Ok(())
    }

    /// [`Self::reduce_segments_with`] on every segment.
    pub fn reduce_all_segments_with<V: Clone + Sync>(
        self,
        offsets: &Buffer<i32>,
        fetch: impl Fn(usize, usize, usize) -> V + Sync,
        reduce: impl Fn(V, V) -> V + Sync,
        keep: impl Fn(usize, V) + Sync,
        identity: V,
    ) -> Result<()> {
        self.reduce_segments_with(
            offsets,
            all_segments(offsets.raw()),
            fetch,
            reduce,
            keep,
            identity,
        )
    }

    /// Queues the reduction of `segments` with device functions, on the GPU that holds the offsets.
    ///
    /// # Errors
    /// [`Error::Compile`] holds the compiler's log. It needs NVRTC.
    ///
    /// # Safety
    /// The functions must stay within their buffers, and write only to outputs.
    pub unsafe fn reduce_segments_cuda(
        self,
        offsets: &Buffer<i32>,
        segments: Range<usize>,
        functions: &CudaFunctions,
        stream: Option<&Stream>,
    ) -> Result<()> {
        let offsets = offsets.raw();
        let buffers = &functions.buffers;
        let device = offsets.device();
        let used = offsets_of(offsets, &segments)?;
        if buffers.len() > MAX_BUFFERS {
            return Err(Error::argument(
                "functions",
                format!("has {} buffers; the most is {MAX_BUFFERS}", buffers.len()),
            ));
        }
        let mut accesses = vec![Access::read(offsets)];
        for (buffer, written) in buffers {
            device.expect("functions", buffer.device())?;
            let mut inputs = buffers
                .iter()
                .filter(|other| !other.1)
                .map(|other| &other.0)
                .chain([&used]);
            if *written && inputs.any(|input| buffer.overlaps(buffer.len(), input, input.len())) {
                return Err(Error::argument(
                    "functions",
                    "has an output that overlaps an input or the offsets",
                ));
            }
            accesses.push(if *written {
                Access::write(buffer)
            } else {
                Access::read(buffer)
            });
        }
        Context::run(Stream::resolve(stream, device)?, accesses, |cx| {
            if !cx.is_gpu() {
                return Err(Error::Unsupported(
                    "CUDA source cannot run on the CPU; pass functions of the host".into(),
                ));
            }
            let function = cx.compile::<CustomSegments<'_>>(
                &functions.kernel_source(),
                "ashlar_reduce_custom",
            )?;
            check_offsets(cx, &used, segments.start)?;
            let mut addresses = [0; MAX_BUFFERS];
            for (address, (buffer, _)) in addresses.iter_mut().zip(buffers) {
                *address = cx.address_for_caller(buffer);
            }
            let lanes = self.threads_per_segment;
            let arguments = CustomSegments {
                offsets: cx.read(offsets, segments.end + 1)?,
                begin: segments.start,
                end: segments.end,
                lanes,
                buffers: addresses,
            };
            cx.launch_prepared(&Launch::new(function, segments.len() * lanes)?, &arguments)
        })
    }

    /// [`Self::reduce_segments_cuda`] on every segment.
    ///
    /// # Safety
    /// As for that.
    pub unsafe fn reduce_all_segments_cuda(
        self,
        offsets: &Buffer<i32>,
        functions: &CudaFunctions,
        stream: Option<&Stream>,
    ) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe {
            self.reduce_segments_cuda(offsets, all_segments(offsets.raw()), functions, stream)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::device::Device;
    use crate::device::cuda::ptx;

    #[test]
    #[ignore = "needs NVRTC; scripts/test runs it"]
    fn nvrtc_checks_the_callers_functions_against_the_buffers() {
        let source = "__device__ float identity() { return 0; }
            __device__ float fetch(int, int, int i, const float* in, int*) { return in[i]; }
            __device__ float reduce(float a, float b) { return a + b; }
            __device__ void keep(int segment, float sum, const float*, int* out) { out[segment] = sum; }";
        let floats = Buffer::<f32>::zeros(Device::cpu(), 1).unwrap();
        let ints = Buffer::<i32>::zeros(Device::cpu(), 1).unwrap();
        let compile = |functions: CudaFunctions| {
            ptx(&functions.kernel_source()).map_err(|error| error.to_string())
        };
        assert!(
            compile(CudaFunctions::new(source).input(&floats).output(&ints))
                .unwrap()
                .contains("ashlar_reduce_custom")
        );
        assert!(
            compile(CudaFunctions::new(source).input(&floats).input(&ints))
                .unwrap_err()
                .contains("const int *")
        );
        assert!(
            compile(CudaFunctions::new(source.replace("a + b", "a + c")))
                .unwrap_err()
                .contains("source(3)")
        );
    }
}
