//! The reductions that need no code from the caller.

use std::ops::Range;

use super::{CsrLightKernel, all_segments, check_offsets, fold_on_host, offsets_of};
use crate::device::cuda::table::{Kernel, MAX_THREADS};
use crate::device::cuda::{Factor, Launch, kernel_value};
use crate::device::{Buffer, RawBuffer, Stream, Use, Work};
use crate::error::{Error, Result};
use crate::scalar::{Element, ElementType, Scalar, with_scalar};

/// A reduction that knows its identity. Integers wrap, 16-bit types are reduced in `f32`, and a NaN wins a
/// minimum or a maximum. Complex numbers have no `Min` or `Max`, and real magnitudes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum SegmentReduction {
    /// The sum; 0 for an empty segment.
    Sum,
    /// The product; 1 for an empty segment.
    Product,
    /// The least; for an empty segment, infinity or the type's largest value.
    Min,
    /// The greatest; for an empty segment, minus infinity or the type's least value.
    Max,
    /// The sum of magnitudes.
    AbsSum,
    /// The greatest magnitude; 0 for an empty segment.
    AbsMax,
    /// The sum of squared magnitudes.
    SumOfSquares,
}

impl SegmentReduction {
    fn identity(self) -> f64 {
        match self {
            Self::Product => 1.0,
            Self::Min => f64::INFINITY,
            Self::Max => f64::NEG_INFINITY,
            _ => 0.0,
        }
    }
}

/// Mirrors `Segments` in kernels/segments/built_in.cuh.
#[repr(C)]
struct Arguments {
    identity: Factor,
    offsets: usize,
    values: usize,
    results: usize,
    begin: usize,
    end: usize,
    lanes: i32,
    reduction: i32,
}

impl CsrLightKernel {
    /// Queues the reduction of each of `segments` of `values` into the element of `results` with its number.
    /// The first call on some offsets checks them, and waits for that.
    pub fn reduce_segments<T: Element>(
        self,
        offsets: &Buffer<i32>,
        segments: Range<usize>,
        values: &Buffer<T>,
        results: &Buffer<T>,
        reduction: SegmentReduction,
        stream: Option<&Stream>,
    ) -> Result<()> {
        self.reduce_raw([offsets.raw(), values.raw(), results.raw()], segments, reduction, stream)
    }

    /// [`Self::reduce_segments`] on every segment.
    pub fn reduce_all_segments<T: Element>(
        self,
        offsets: &Buffer<i32>,
        values: &Buffer<T>,
        results: &Buffer<T>,
        reduction: SegmentReduction,
        stream: Option<&Stream>,
    ) -> Result<()> {
        self.reduce_segments(offsets, all_segments(offsets.raw()), values, results, reduction, stream)
    }

    pub(crate) fn reduce_raw(
        self,
        [offsets, values, results]: [&RawBuffer; 3],
        segments: Range<usize>,
        reduction: SegmentReduction,
        stream: Option<&Stream>,
    ) -> Result<()> {
        let (device, element, used) = (offsets.device(), values.element(), offsets_of(offsets, &segments)?);
        if element == ElementType::U8
            || element.is_complex() && matches!(reduction, SegmentReduction::Min | SegmentReduction::Max)
        {
            return Err(Error::Unsupported(format!(
                "the reduction {reduction:?} is not defined on {element}"
            )));
        }
        results.expect("results", device, element, segments.end)?;
        let work = Work::begin(
            Stream::resolve(stream, device)?,
            [Use::read(offsets), Use::read(values), Use::write(results)],
        )?;
        let positions = check_offsets(&work, &used, segments.start)?;
        values.expect("values", device, element, positions.end)?;
        if [used.extent(used.len()), values.extent(positions.end)]
            .iter()
            .any(|input| results.overlaps(segments.end, input))
        {
            return Err(Error::argument("results", "overlaps the offsets or the values"));
        }

        let lanes = self.threads_per_segment;
        let arguments = Arguments {
            identity: Factor::new(reduction.identity().into(), element),
            offsets: offsets.address(),
            values: values.address(),
            results: results.address(),
            begin: segments.start,
            end: segments.end,
            lanes: lanes as i32,
            reduction: reduction as i32,
        };
        // SAFETY: the offsets are checked, the other buffers are long enough for them, and the turn covers all.
        unsafe {
            match (work.queue(), element) {
                (Some(queue), _) => {
                    let function = queue.function(Kernel::ReduceSegments(kernel_value(element)))?;
                    queue.launch(&Launch::new(function, segments.len() * lanes, MAX_THREADS)?, &arguments)?;
                }
                (None, ElementType::I32) => on_host::<i32>(&used, &arguments, reduction),
                (None, ElementType::I64) => on_host::<i64>(&used, &arguments, reduction),
                (None, _) => with_scalar!(element, T => on_host::<Floating<T>>(&used, &arguments, reduction)),
            }
        }
        work.finish()
    }
}

/// The arithmetic of one element type on the CPU.
trait Reducible: Copy + Sync {
    type Stored: Copy;

    fn load(stored: Self::Stored) -> Self;
    fn store(self) -> Self::Stored;
    fn nearest(value: f64) -> Self;
    fn add(self, other: Self) -> Self;
    fn multiply(self, other: Self) -> Self;
    fn magnitude(self) -> Self;
    /// Whether this is a NaN, or beyond `other` in the direction of `ordering`.
    fn beats(self, other: Self, ordering: std::cmp::Ordering) -> bool;

    fn square(self) -> Self {
        self.multiply(self)
    }
}

macro_rules! wrapping {
    ($($type:ty),*) => {$(
        impl Reducible for $type {
            type Stored = Self;

            fn load(stored: Self) -> Self { stored }
            fn store(self) -> Self { self }
            fn nearest(value: f64) -> Self { value as Self }
            fn add(self, other: Self) -> Self { self.wrapping_add(other) }
            fn multiply(self, other: Self) -> Self { self.wrapping_mul(other) }
            fn magnitude(self) -> Self { self.wrapping_abs() }
            fn beats(self, other: Self, ordering: std::cmp::Ordering) -> bool { self.cmp(&other) == ordering }
        }
    )*};
}

wrapping!(i32, i64);

#[derive(Clone, Copy)]
struct Floating<T: Scalar>(T::Sum);

impl<T: Scalar> Reducible for Floating<T> {
    type Stored = T;

    fn load(stored: T) -> Self {
        Self(stored.widen())
    }

    fn store(self) -> T {
        T::narrow(self.0)
    }

    fn nearest(value: f64) -> Self {
        Self(T::Sum::from_complex(value.into()))
    }

    fn add(self, other: Self) -> Self {
        Self(self.0 + other.0)
    }

    fn multiply(self, other: Self) -> Self {
        Self(self.0 * other.0)
    }

    fn magnitude(self) -> Self {
        let value = self.0.to_complex();
        Self::nearest(if T::TYPE.is_complex() { value.norm() } else { value.re.abs() })
    }

    fn beats(self, other: Self, ordering: std::cmp::Ordering) -> bool {
        let own = self.0.to_complex().re;
        own.is_nan() || own.partial_cmp(&other.0.to_complex().re) == Some(ordering)
    }

    fn square(self) -> Self {
        Self::nearest(self.0.to_complex().norm_sqr())
    }
}

/// # Safety
/// The arguments are checked, on the CPU and under a turn, and hold `R`'s type.
unsafe fn on_host<R: Reducible>(used: &RawBuffer, arguments: &Arguments, reduction: SegmentReduction) {
    use SegmentReduction::*;
    use std::cmp::Ordering::{Greater, Less};
    let &Arguments { values, results, begin, .. } = arguments;
    let fetch = |_, _, position| {
        // SAFETY: the caller's promise.
        let value = R::load(unsafe { *(values as *const R::Stored).add(position) });
        match reduction {
            AbsSum | AbsMax => value.magnitude(),
            SumOfSquares => value.square(),
            _ => value,
        }
    };
    let reduce = |a: R, b: R| match reduction {
        Min | Max | AbsMax if a.beats(b, if reduction == Min { Less } else { Greater }) => a,
        Min | Max | AbsMax => b,
        Product => a.multiply(b),
        _ => a.add(b),
    };
    // SAFETY: the caller's promise, and each segment is kept once.
    let keep = |segment, result: R| unsafe { *(results as *mut R::Stored).add(segment) = result.store() };
    // SAFETY: the caller's promise.
    fold_on_host(
        unsafe { used.host_slice(used.len()) },
        begin,
        fetch,
        reduce,
        keep,
        R::nearest(reduction.identity()),
    );
}
