//! The light segmented reduction.

use std::ffi::{c_char, c_void};
use std::ops::Range;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use interoptopus::ffi;

use super::arguments::{self, Output, choice, host_slice, passed_as_pointer, size};
use super::buffer::AshlarBuffer;
use super::guard::{ASHLAR_ERROR_STOPPED, Failure, Outcome, guard, lend};
use super::handles;
use super::stream::AshlarStream;
use crate::device::{Buffer, RawBuffer};
use crate::error::{Error, Result};
use crate::primitives::segments::{
    CsrLightKernel, CudaFunctions, LightThreadsMapping, SegmentReduction,
};
use crate::scalar::ElementType;

/// Mapping: the number of threads is kept.
pub const ASHLAR_MAPPING_CONSTANT: i32 = 0;
/// Mapping: the least of 2, 4, 8, 16 and 32 threads that is at least the mean length, or else 32.
pub const ASHLAR_MAPPING_AUTOMATIC: i32 = 1;
/// Mapping: the same rule, under the name that LightSpMV gave it.
pub const ASHLAR_MAPPING_AUTOMATIC_LIGHT_SPMV: i32 = 2;

/// Reduction: the sum.
pub const ASHLAR_REDUCE_SUM: i32 = 0;
/// Reduction: the product.
pub const ASHLAR_REDUCE_PRODUCT: i32 = 1;
/// Reduction: the least, not for complex numbers.
pub const ASHLAR_REDUCE_MIN: i32 = 2;
/// Reduction: the greatest, not for complex numbers.
pub const ASHLAR_REDUCE_MAX: i32 = 3;
/// Reduction: the sum of magnitudes.
pub const ASHLAR_REDUCE_ABS_SUM: i32 = 4;
/// Reduction: the greatest magnitude.
pub const ASHLAR_REDUCE_ABS_MAX: i32 = 5;
/// Reduction: the sum of squared magnitudes.
pub const ASHLAR_REDUCE_SUM_OF_SQUARES: i32 = 6;

/// The largest value that callbacks can reduce, in bytes.
pub const ASHLAR_MAX_VALUE_BYTES: i32 = 64;

/// Reduces segments with a group of GPU threads on each. Offsets of n + 1 elements describe n
/// segments, and must not be negative or decrease. On the CPU one thread folds a segment, whatever
/// the settings.
#[ffi]
#[derive(Clone, Copy)]
pub struct AshlarLightKernel {
    /// An ASHLAR_MAPPING_ constant.
    pub threads_mapping: i32,
    /// A power of two from 1 to 128.
    pub threads_per_segment: i32,
}

/// A buffer that device functions take.
#[ffi]
#[derive(Clone, Copy)]
pub struct AshlarKernelBuffer {
    pub buffer: *const AshlarBuffer,
    /// Nonzero if the functions may write to it.
    pub written: i32,
}

/// Writes to `result` the value at a position of a segment. Each callback returns 0, or else stops
/// the call.
#[repr(transparent)]
pub struct AshlarFetch(
    Option<
        unsafe extern "C" fn(
            context: *mut c_void,
            segment: i64,
            local: i64,
            global: i64,
            result: *mut c_void,
        ) -> i32,
    >,
);

/// Joins `other` into `total`, associatively and commutatively.
#[repr(transparent)]
pub struct AshlarReduce(
    Option<
        unsafe extern "C" fn(context: *mut c_void, total: *mut c_void, other: *const c_void) -> i32,
    >,
);

/// Takes a segment's result, once.
#[repr(transparent)]
pub struct AshlarKeep(
    Option<unsafe extern "C" fn(context: *mut c_void, segment: i64, result: *const c_void) -> i32>,
);

passed_as_pointer!(AshlarFetch, AshlarReduce, AshlarKeep);

impl AshlarLightKernel {
    pub(super) fn checked(self) -> Result<CsrLightKernel> {
        use LightThreadsMapping::*;
        let mut kernel = CsrLightKernel::default();
        kernel.threads_mapping = choice(
            "threads_mapping",
            self.threads_mapping,
            "ASHLAR_MAPPING_",
            &[Constant, Automatic, AutomaticLightSpmv],
        )?;
        kernel.set_threads_per_segment(size(
            "threads_per_segment",
            self.threads_per_segment.into(),
        )?)?;
        Ok(kernel)
    }
}

impl From<CsrLightKernel> for AshlarLightKernel {
    fn from(kernel: CsrLightKernel) -> Self {
        Self {
            threads_mapping: kernel.threads_mapping as i32,
            threads_per_segment: kernel.threads_per_segment() as i32,
        }
    }
}

fn segments(
    offsets: *const AshlarBuffer,
    begin: i64,
    end: i64,
) -> Outcome<(Buffer<i32>, Range<usize>)> {
    let offsets = handles::get("offsets", offsets)?;
    offsets.expect("offsets", offsets.device(), ElementType::I32, 0)?;
    Ok((
        Buffer::from_raw(RawBuffer::clone(&offsets)),
        size("begin", begin)?..size("end", end)?,
    ))
}

/// Gives a new kernel's state: the automatic mapping, and 32 threads.
#[ffi]
pub unsafe fn ashlar_light_kernel_default(kernel: *mut AshlarLightKernel) -> i32 {
    guard(|| unsafe { Output::new("kernel", kernel) }?.set(CsrLightKernel::default().into()))
}

/// Gives a kernel with its threads fitted to the segments, under an automatic mapping.
#[ffi]
pub unsafe fn ashlar_light_kernel_init(
    kernel: AshlarLightKernel,
    offsets: *const AshlarBuffer,
    result: *mut AshlarLightKernel,
) -> i32 {
    guard(|| {
        let result = unsafe { Output::new("result", result) }?;
        let mut kernel = kernel.checked()?;
        kernel.init(&segments(offsets, 0, 0)?.0)?;
        result.set(kernel.into())
    })
}

/// Checks a kernel's settings, and describes them.
#[ffi]
pub unsafe fn ashlar_light_kernel_setup(
    kernel: AshlarLightKernel,
    setup: *mut *const c_char,
) -> i32 {
    guard(|| unsafe { Output::new("setup", setup) }?.set(lend(&kernel.checked()?.to_string())))
}

/// Queues the reduction of the segments from `begin` to below `end`, each into the element of
/// `results` with its number. Any element type but bytes will do. Integers wrap, a NaN wins a
/// minimum or a maximum, and an empty segment gives the identity.
#[ffi]
pub fn ashlar_reduce_segments(
    kernel: AshlarLightKernel,
    offsets: *const AshlarBuffer,
    begin: i64,
    end: i64,
    values: *const AshlarBuffer,
    results: *const AshlarBuffer,
    reduction: i32,
    stream: *const AshlarStream,
) -> i32 {
    guard(|| {
        use SegmentReduction::*;
        let reduction = choice(
            "reduction",
            reduction,
            "ASHLAR_REDUCE_",
            &[Sum, Product, Min, Max, AbsSum, AbsMax, SumOfSquares],
        )?;
        let (offsets, range) = segments(offsets, begin, end)?;
        let stream = handles::optional("stream", stream)?;
        let values = handles::get("values", values)?;
        let results = handles::get("results", results)?;
        Ok(kernel.checked()?.reduce_raw(
            [offsets.raw(), &values, &results],
            range,
            reduction,
            stream.as_deref(),
        )?)
    })
}

/// Reduces segments with callbacks, on several of the CPU's threads at once, wherever the offsets
/// are. Values have `value_bytes` and are aligned to 16 bytes.
#[ffi]
pub unsafe fn ashlar_reduce_segments_with(
    offsets: *const AshlarBuffer,
    begin: i64,
    end: i64,
    context: *mut c_void,
    on_fetch: AshlarFetch,
    on_reduce: AshlarReduce,
    on_keep: AshlarKeep,
    identity: *const c_void,
    value_bytes: i64,
) -> i32 {
    #[derive(Clone, Copy)]
    #[repr(C, align(16))]
    struct Value([u8; ASHLAR_MAX_VALUE_BYTES as usize]);
    guard(|| {
        let (offsets, range) = segments(offsets, begin, end)?;
        let on_fetch = on_fetch.0.ok_or_else(|| Failure::null("on_fetch"))?;
        let on_reduce = on_reduce.0.ok_or_else(|| Failure::null("on_reduce"))?;
        let on_keep = on_keep.0.ok_or_else(|| Failure::null("on_keep"))?;
        if !(1..=ASHLAR_MAX_VALUE_BYTES.into()).contains(&value_bytes) {
            return Err(Error::range(
                "value_bytes",
                format!("is {value_bytes}; it must be from 1 to {ASHLAR_MAX_VALUE_BYTES}"),
            )
            .into());
        }
        let mut start = Value([0; _]);
        start.0[..value_bytes as usize]
            .copy_from_slice(unsafe { host_slice("identity", identity.cast(), value_bytes) }?);

        let context = context as usize;
        let stopped = AtomicBool::new(false);
        // Runs a callback on a value, unless one has asked to stop.
        let call = |mut value: Value, callback: &dyn Fn(*mut c_void, *mut c_void) -> i32| {
            if !stopped.load(Relaxed)
                && callback(context as *mut c_void, (&raw mut value).cast()) != 0
            {
                stopped.store(true, Relaxed);
            }
            value
        };
        CsrLightKernel::default().reduce_segments_with(
            &offsets,
            range,
            |segment, local, global| {
                call(start, &|context, result| unsafe {
                    on_fetch(context, segment as i64, local as i64, global as i64, result)
                })
            },
            |total, other| {
                call(total, &|context, total| unsafe {
                    on_reduce(context, total, (&raw const other).cast())
                })
            },
            |segment, result| {
                _ = call(result, &|context, result| unsafe {
                    on_keep(context, segment as i64, result)
                })
            },
            start,
        )?;
        if stopped.into_inner() {
            Err(Failure::of(
                ASHLAR_ERROR_STOPPED,
                "a callback",
                "asked to stop",
            ))
        } else {
            Ok(())
        }
    })
}

/// Queues the reduction of segments with CUDA C++, on the GPU that holds the offsets. NVRTC
/// compiles a source once. It defines four device functions on a plain type V of its own choosing:
///
/// - `V identity()`
/// - `V fetch(int segment, int local, int global, ...)`
/// - `V reduce(V a, V b)`
/// - `void keep(int segment, V result, ...)`
///
/// `...` is a typed pointer for each of at most ten buffers, `const` unless it is written. The
/// functions must stay within those.
#[ffi]
pub unsafe fn ashlar_reduce_segments_cuda(
    kernel: AshlarLightKernel,
    offsets: *const AshlarBuffer,
    begin: i64,
    end: i64,
    source: *const c_char,
    buffers: *const AshlarKernelBuffer,
    buffer_count: i64,
    stream: *const AshlarStream,
) -> i32 {
    guard(|| {
        let (offsets, range) = segments(offsets, begin, end)?;
        let stream = handles::optional("stream", stream)?;
        let mut functions = CudaFunctions::new(unsafe { arguments::text("source", source) }?);
        for buffer in unsafe { host_slice("buffers", buffers, buffer_count) }? {
            functions = functions.with(
                &*handles::get("buffers", buffer.buffer)?,
                buffer.written != 0,
            );
        }
        Ok(unsafe {
            kernel
                .checked()?
                .reduce_segments_cuda(&offsets, range, &functions, stream.as_deref())
        }?)
    })
}
