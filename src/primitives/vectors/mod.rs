//! Operations on whole vectors, for iterations of your own that stay on the device.
//!
//! The first vector gives the length, and the others may be longer. A result may be one of the
//! inputs, but may not overlap one in any other way. Reductions wait for the device, sum to about
//! double precision, and repeat to the bit.

mod cpu;
mod cuda;
pub(crate) mod raw;
pub(crate) mod typed;

use num_complex::Complex64;

use crate::device::{Buffer, Stream};
use crate::error::Result;
use crate::scalar::{Element, Scalar};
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

/// Queues x\[i\] = value.
pub fn fill<T: Scalar>(x: &Buffer<T>, value: T, stream: Option<&Stream>) -> Result<()> {
    Map::Fill.call([value.to_complex(), Complex64::ZERO], [x.raw(); 3], stream)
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

/// Queues the conversion of each element, rounding to nearest. Complex numbers convert only to
/// complex ones.
pub fn convert<A: Scalar, B: Scalar>(
    source: &Buffer<A>,
    result: &Buffer<B>,
    stream: Option<&Stream>,
) -> Result<()> {
    raw::convert(source.raw(), result.raw(), stream)
}
