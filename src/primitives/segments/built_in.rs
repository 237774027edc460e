//! The reductions that need no code from the caller.

use std::ops::Range;

use super::{CsrLightKernel, all_segments, check_offsets, fold_on_host, offsets_of};
use crate::device::cpu::Scattered;
use crate::device::cuda::table::Kernel;
use crate::device::cuda::{kernel_value, kernels};
use crate::device::{Access, Buffer, Context, RawBuffer, Stream};
use crate::error::{Error, Result};
use crate::scalar::{Element, ElementType, Scalar, with_scalar};

/// A reduction that knows its identity. Integers wrap, 16-bit types are reduced in `f32`, and a NaN
/// wins a minimum or a maximum. Complex numbers have no `Min` or `Max`, and real magnitudes.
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

impl CsrLightKernel {
    /// Queues the reduction of each of `segments` of `values` into the element of `results` with
    /// its number. The first call on some offsets checks them, and waits for that.
    pub fn reduce_segments<T: Element>(
        self,
        offsets: &Buffer<i32>,
        segments: Range<usize>,
        values: &Buffer<T>,
        results: &Buffer<T>,
        reduction: SegmentReduction,
        stream: Option<&Stream>,
    ) -> Result<()> {
        self.reduce_raw(
            [offsets.raw(), values.raw(), results.raw()],
            segments,
            reduction,
            stream,
        )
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
        self.reduce_segments(
            offsets,
            all_segments(offsets.raw()),
            values,
            results,
            reduction,
            stream,
        )
    }

    pub(crate) fn reduce_raw(
        self,
        [offsets, values, results]: [&RawBuffer; 3],
        segments: Range<usize>,
        reduction: SegmentReduction,
        stream: Option<&Stream>,
    ) -> Result<()> {
        let device = offsets.device();
        let element = values.element();
        let used = offsets_of(offsets, &segments)?;
        if element == ElementType::U8
            || element.is_complex()
                && matches!(reduction, SegmentReduction::Min | SegmentReduction::Max)
        {
            return Err(Error::Unsupported(format!(
                "the reduction {reduction:?} is not defined on {element}"
            )));
        }
        results.expect("results", device, element, segments.end)?;
        let accesses = [
            Access::read(offsets),
            Access::read(values),
            Access::write(results),
        ];
        Context::run(Stream::resolve(stream, device)?, accesses, |cx| {
            let positions = check_offsets(cx, &used, segments.start)?;
            values.expect("values", device, element, positions.end)?;
            if results.overlaps(segments.end, &used, used.len())
                || results.overlaps(segments.end, values, positions.end)
            {
                return Err(Error::argument(
                    "results",
                    "overlaps the offsets or the values",
                ));
            }
            let lanes = self.threads_per_segment;
            let call = CheckedArguments {
                offsets: &used,
                values,
                value_count: positions.end,
                results,
                segments,
                reduction,
                lanes,
            };
            match element {
                ElementType::I32 => call.run::<i32>(cx),
                ElementType::I64 => call.run::<i64>(cx),
                _ => with_scalar!(element, |T| call.run::<Floating<T>>(cx)),
            }
        })
    }
}

/// The checked arguments of one reduction.
struct CheckedArguments<'a> {
    /// Only those that bound the segments.
    offsets: &'a RawBuffer,
    values: &'a RawBuffer,
    value_count: usize,
    results: &'a RawBuffer,
    segments: Range<usize>,
    reduction: SegmentReduction,
    lanes: usize,
}

impl CheckedArguments<'_> {
    fn run<R: Reducible>(&self, cx: &Context<'_>) -> Result<()> {
        let Self {
            reduction, lanes, ..
        } = *self;
        let offsets = cx.read(self.offsets, self.offsets.len())?;
        let values = cx.read(self.values, self.value_count)?;
        let results = cx
            .write(self.results, self.segments.end)?
            .slice(self.segments.start..);
        if !cx.is_gpu() {
            on_host::<R>(offsets.host(), values.host(), results.host(), reduction);
            return Ok(());
        }
        let count = results.len();
        let identity = R::nearest(reduction.identity()).store();
        let arguments = kernels::Segments {
            identity,
            offsets,
            values,
            results,
            count,
            lanes,
            reduction: reduction as usize,
        };
        cx.launch_kernel(
            Kernel::ReduceSegments(kernel_value(R::Stored::TYPE)),
            count * lanes,
            &arguments,
        )
    }
}

/// The arithmetic of one element type on the CPU.
trait Reducible: Copy + Sync {
    type Stored: Element;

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
            fn beats(self, other: Self,
                ordering: std::cmp::Ordering) -> bool { self.cmp(&other) == ordering }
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
        Self::nearest(if T::TYPE.is_complex() {
            value.norm()
        } else {
            value.re.abs()
        })
    }

    fn beats(self, other: Self, ordering: std::cmp::Ordering) -> bool {
        let own = self.0.to_complex().re;
        own.is_nan() || own.partial_cmp(&other.0.to_complex().re) == Some(ordering)
    }

    fn square(self) -> Self {
        Self::nearest(self.0.to_complex().norm_sqr())
    }
}

fn on_host<R: Reducible>(
    offsets: &[i32],
    values: &[R::Stored],
    results: &mut [R::Stored],
    reduction: SegmentReduction,
) {
    use SegmentReduction::*;
    use std::cmp::Ordering::{Greater, Less};
    let fetch = |_, _, position: usize| {
        let value = R::load(values[position]);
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
    let results = Scattered::new(results);
    // SAFETY: each segment is kept once.
    let keep = |segment, result: R| unsafe { results.set(segment, result.store()) };
    fold_on_host(
        offsets,
        0,
        fetch,
        reduce,
        keep,
        R::nearest(reduction.identity()),
    );
}
