//! Operations on whole vectors, for iterations of your own that stay on the device.
//!
//! The first vector gives the length. The others may be longer, except in [`abs`], [`sqrt`],
//! [`reciprocal`], [`minimum`] and [`maximum`]. A result may be one of the inputs, but may not overlap
//! one in any other way. Reductions wait for the device, sum to about double precision, and repeat
//! to the bit.

pub(crate) mod convert;
mod cpu;
mod cuda;
pub(crate) mod extremes;
pub(crate) mod random;
pub(crate) mod raw;
pub(crate) mod typed;

use num_complex::Complex64;

use crate::device::{Buffer, Stream};
use crate::error::Result;
use crate::scalar::{Element, Scalar};
use extremes::Extreme;
use typed::{Map, Reduction};

/// The sum of conj(x\[i\]) y\[i\].
pub fn dot<T: Scalar>(x: &Buffer<T>, y: &Buffer<T>, stream: Option<&Stream>) -> Result<T::Sum> {
    Reduction::Dot
        .call(x.raw(), y.raw(), stream)
        .map(T::Sum::from_complex)
}

/// The Euclidean norm. It overflows only if the result does.
pub fn norm<T: Scalar>(x: &Buffer<T>, stream: Option<&Stream>) -> Result<f64> {
    Reduction::Norm
        .call(x.raw(), x.raw(), stream)
        .map(|norm| norm.re)
}

/// The sum of the elements.
pub fn sum<T: Scalar>(x: &Buffer<T>, stream: Option<&Stream>) -> Result<T::Sum> {
    Reduction::Sum
        .call(x.raw(), x.raw(), stream)
        .map(T::Sum::from_complex)
}

/// The sum of the elements' moduli.
pub fn norm1<T: Scalar>(x: &Buffer<T>, stream: Option<&Stream>) -> Result<f64> {
    Reduction::Norm1
        .call(x.raw(), x.raw(), stream)
        .map(|norm| norm.re)
}

/// The least element of a real vector, or NaN if any element is.
pub fn min<T: Scalar>(x: &Buffer<T>, stream: Option<&Stream>) -> Result<T> {
    Extreme::Least
        .call(x.raw(), stream)
        .map(|least| T::from_complex(least.into()))
}

/// The greatest element of a real vector, or NaN if any element is.
pub fn max<T: Scalar>(x: &Buffer<T>, stream: Option<&Stream>) -> Result<T> {
    Extreme::Greatest
        .call(x.raw(), stream)
        .map(|greatest| T::from_complex(greatest.into()))
}

/// Queues x\[i\] = value, in any type but bytes.
pub fn fill<T: Element>(x: &Buffer<T>, value: T, stream: Option<&Stream>) -> Result<()> {
    raw::expect_numbers("x", x.raw())?;
    match convert::as_integer(value) {
        Some(whole) => raw::fill_integers(x.raw(), whole, stream),
        None => Map::Fill.call(
            [convert::as_complex(value), Complex64::ZERO],
            [x.raw(); 3],
            stream,
        ),
    }
}

/// Queues the filling of x with values that are uniform from 0 to below 1, in both parts if they are
/// complex. They depend on the seed, their places and the type alone.
pub fn fill_random<T: Scalar>(x: &Buffer<T>, seed: u64, stream: Option<&Stream>) -> Result<()> {
    random::fill_random(x.raw(), seed, stream)
}

/// Queues x = alpha x.
pub fn scale<T: Scalar>(alpha: T::Sum, x: &Buffer<T>, stream: Option<&Stream>) -> Result<()> {
    Map::Scale.call([alpha.to_complex(), Complex64::ZERO], [x.raw(); 3], stream)
}

/// Queues y = alpha x + beta y. When beta is zero, y is not read.
pub fn axpby<T: Scalar>(
    alpha: T::Sum,
    x: &Buffer<T>,
    beta: T::Sum,
    y: &Buffer<T>,
    stream: Option<&Stream>,
) -> Result<()> {
    Map::Axpby.call(
        [alpha, beta].map(Scalar::to_complex),
        [x.raw(), y.raw(), y.raw()],
        stream,
    )
}

/// Queues result\[i\] = x\[i\] y\[i\].
pub fn multiply<T: Scalar>(
    x: &Buffer<T>,
    y: &Buffer<T>,
    result: &Buffer<T>,
    stream: Option<&Stream>,
) -> Result<()> {
    Map::Multiply.call(Default::default(), [x, y, result].map(Buffer::raw), stream)
}

/// Queues result\[i\] = x\[i\] / y\[i\].
pub fn divide<T: Scalar>(
    x: &Buffer<T>,
    y: &Buffer<T>,
    result: &Buffer<T>,
    stream: Option<&Stream>,
) -> Result<()> {
    Map::Divide.call(Default::default(), [x, y, result].map(Buffer::raw), stream)
}

/// Queues result\[i\] = the modulus of x\[i\].
pub fn abs<T: Scalar>(x: &Buffer<T>, result: &Buffer<T>, stream: Option<&Stream>) -> Result<()> {
    Map::Abs.call(Default::default(), [x, x, result].map(Buffer::raw), stream)
}

/// Queues result\[i\] = the principal square root of x\[i\]. That of a negative real is NaN.
pub fn sqrt<T: Scalar>(x: &Buffer<T>, result: &Buffer<T>, stream: Option<&Stream>) -> Result<()> {
    Map::Sqrt.call(Default::default(), [x, x, result].map(Buffer::raw), stream)
}

/// Queues result\[i\] = 1 / x\[i\].
pub fn reciprocal<T: Scalar>(
    x: &Buffer<T>,
    result: &Buffer<T>,
    stream: Option<&Stream>,
) -> Result<()> {
    Map::Reciprocal.call(Default::default(), [x, x, result].map(Buffer::raw), stream)
}

/// Queues result\[i\] = the lesser of the real numbers x\[i\] and y\[i\], or NaN if either is.
pub fn minimum<T: Scalar>(
    x: &Buffer<T>,
    y: &Buffer<T>,
    result: &Buffer<T>,
    stream: Option<&Stream>,
) -> Result<()> {
    Map::Minimum.call(Default::default(), [x, y, result].map(Buffer::raw), stream)
}

/// Queues result\[i\] = the greater of the real numbers x\[i\] and y\[i\], or NaN if either is.
pub fn maximum<T: Scalar>(
    x: &Buffer<T>,
    y: &Buffer<T>,
    result: &Buffer<T>,
    stream: Option<&Stream>,
) -> Result<()> {
    Map::Maximum.call(Default::default(), [x, y, result].map(Buffer::raw), stream)
}

/// Queues result\[i\] = source\[indices\[i\]\], for each of the indices. The result overlaps
/// neither input.
///
/// It waits to check the indices, unless they were checked before and have not been written or
/// exposed since.
pub fn gather<T: Element>(
    source: &Buffer<T>,
    indices: &Buffer<i32>,
    result: &Buffer<T>,
    stream: Option<&Stream>,
) -> Result<()> {
    raw::gather(source.raw(), indices.raw(), result.raw(), stream)
}

/// Queues result\[indices\[i\]\] = source\[i\], and leaves the rest of the result alone. Of equal
/// indices the last wins. They are checked as [`gather`] does.
pub fn scatter<T: Element>(
    source: &Buffer<T>,
    indices: &Buffer<i32>,
    result: &Buffer<T>,
    stream: Option<&Stream>,
) -> Result<()> {
    raw::scatter(source.raw(), indices.raw(), result.raw(), stream)
}

/// Queues the conversion of each element, rounding to nearest. Complex numbers convert only to
/// complex ones. An integer stops at the end of its range, and is zero for a NaN.
pub fn convert<A: Element, B: Element>(
    source: &Buffer<A>,
    result: &Buffer<B>,
    stream: Option<&Stream>,
) -> Result<()> {
    convert::convert(source.raw(), result.raw(), stream)
}
