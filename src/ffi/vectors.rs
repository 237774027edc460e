//! Operations on whole vectors.

use interoptopus::ffi;
use num_complex::Complex64;

use super::arguments::Output;
use super::buffer::AshlarBuffer;
use super::guard::{Outcome, guard};
use super::handles;
use super::products::AshlarScalar;
use super::stream::AshlarStream;
use crate::primitives::vectors::extremes::Extreme;
use crate::primitives::vectors::typed::{Map, Reduction};
use crate::primitives::vectors::{convert, random, raw};

const ZERO: AshlarScalar = AshlarScalar { re: 0.0, im: 0.0 };

fn reduce(
    reduction: Reduction,
    [x, y]: [*const AshlarBuffer; 2],
    stream: *const AshlarStream,
) -> Outcome<AshlarScalar> {
    let x = handles::get("x", x)?;
    let y = handles::get("y", y)?;
    let stream = handles::optional("stream", stream)?;
    let Complex64 { re, im } = reduction.call(&x, &y, stream.as_deref())?;
    Ok(AshlarScalar { re, im })
}

fn extreme(which: Extreme, x: *const AshlarBuffer, stream: *const AshlarStream) -> Outcome<f64> {
    Ok(which.call(
        &*handles::get("x", x)?,
        handles::optional("stream", stream)?.as_deref(),
    )?)
}

fn map(
    map: Map,
    factors: [AshlarScalar; 2],
    [x, y, result]: [*const AshlarBuffer; 3],
    stream: *const AshlarStream,
) -> i32 {
    guard(|| {
        let x = handles::get("x", x)?;
        let y = handles::get("y", y)?;
        let result = handles::get("result", result)?;
        Ok(map.call(
            factors.map(AshlarScalar::to_complex),
            [&x, &y, &result],
            handles::optional("stream", stream)?.as_deref(),
        )?)
    })
}

/// Gives the sum of conj(x(i)) y(i).
///
/// In every vector operation the first vector gives the length, and the others may be longer. A
/// result may be one of the inputs, but may not overlap one in any other way. Sums are double,
/// repeat to the bit, and are waited for.
#[ffi]
pub unsafe fn ashlar_vector_dot(
    x: *const AshlarBuffer,
    y: *const AshlarBuffer,
    stream: *const AshlarStream,
    result: *mut AshlarScalar,
) -> i32 {
    guard(|| unsafe { Output::new("result", result) }?.set(reduce(Reduction::Dot, [x, y], stream)?))
}

/// Gives the Euclidean norm. It overflows only if the result does.
#[ffi]
pub unsafe fn ashlar_vector_norm(
    x: *const AshlarBuffer,
    stream: *const AshlarStream,
    result: *mut f64,
) -> i32 {
    guard(|| {
        unsafe { Output::new("result", result) }?.set(reduce(Reduction::Norm, [x; 2], stream)?.re)
    })
}

/// Gives the sum of the elements.
#[ffi]
pub unsafe fn ashlar_vector_sum(
    x: *const AshlarBuffer,
    stream: *const AshlarStream,
    result: *mut AshlarScalar,
) -> i32 {
    guard(|| unsafe { Output::new("result", result) }?.set(reduce(Reduction::Sum, [x; 2], stream)?))
}

/// Gives the sum of the elements' moduli.
#[ffi]
pub unsafe fn ashlar_vector_norm1(
    x: *const AshlarBuffer,
    stream: *const AshlarStream,
    result: *mut f64,
) -> i32 {
    guard(|| {
        unsafe { Output::new("result", result) }?.set(reduce(Reduction::Norm1, [x; 2], stream)?.re)
    })
}

/// Gives the least element of a real vector, or NaN if any element is.
#[ffi]
pub unsafe fn ashlar_vector_min(
    x: *const AshlarBuffer,
    stream: *const AshlarStream,
    result: *mut f64,
) -> i32 {
    guard(|| unsafe { Output::new("result", result) }?.set(extreme(Extreme::Least, x, stream)?))
}

/// Gives the greatest element of a real vector, or NaN if any element is.
#[ffi]
pub unsafe fn ashlar_vector_max(
    x: *const AshlarBuffer,
    stream: *const AshlarStream,
    result: *mut f64,
) -> i32 {
    guard(|| unsafe { Output::new("result", result) }?.set(extreme(Extreme::Greatest, x, stream)?))
}

/// Queues x(i) = constant, for a vector of integers.
#[ffi]
pub fn ashlar_vector_fill_integers(
    x: *const AshlarBuffer,
    constant: i64,
    stream: *const AshlarStream,
) -> i32 {
    guard(|| {
        Ok(raw::fill_integers(
            &*handles::get("x", x)?,
            constant,
            handles::optional("stream", stream)?.as_deref(),
        )?)
    })
}

/// Queues the filling of x with values that are uniform from 0 to below 1, in both parts if they are
/// complex. They depend on the seed, their places and the type alone.
#[ffi]
pub fn ashlar_vector_fill_random(
    x: *const AshlarBuffer,
    seed: u64,
    stream: *const AshlarStream,
) -> i32 {
    guard(|| {
        Ok(random::fill_random(
            &*handles::get("x", x)?,
            seed,
            handles::optional("stream", stream)?.as_deref(),
        )?)
    })
}

/// Queues x(i) = constant, for a vector of real or complex numbers.
#[ffi]
pub fn ashlar_vector_fill(
    x: *const AshlarBuffer,
    constant: AshlarScalar,
    stream: *const AshlarStream,
) -> i32 {
    map(Map::Fill, [constant, ZERO], [x; 3], stream)
}

/// Queues x = alpha x.
#[ffi]
pub fn ashlar_vector_scale(
    alpha: AshlarScalar,
    x: *const AshlarBuffer,
    stream: *const AshlarStream,
) -> i32 {
    map(Map::Scale, [alpha, ZERO], [x; 3], stream)
}

/// Queues y = alpha x + beta y. When beta is zero, y is not read.
#[ffi]
pub fn ashlar_vector_axpby(
    alpha: AshlarScalar,
    x: *const AshlarBuffer,
    beta: AshlarScalar,
    y: *const AshlarBuffer,
    stream: *const AshlarStream,
) -> i32 {
    map(Map::Axpby, [alpha, beta], [x, y, y], stream)
}

/// Queues result(i) = x(i) y(i).
#[ffi]
pub fn ashlar_vector_multiply(
    x: *const AshlarBuffer,
    y: *const AshlarBuffer,
    result: *const AshlarBuffer,
    stream: *const AshlarStream,
) -> i32 {
    map(Map::Multiply, [ZERO; 2], [x, y, result], stream)
}

/// Queues result(i) = x(i) / y(i).
#[ffi]
pub fn ashlar_vector_divide(
    x: *const AshlarBuffer,
    y: *const AshlarBuffer,
    result: *const AshlarBuffer,
    stream: *const AshlarStream,
) -> i32 {
    map(Map::Divide, [ZERO; 2], [x, y, result], stream)
}

/// Queues result(i) = the modulus of x(i).
/// The lengths must be equal.
#[ffi]
pub fn ashlar_vector_abs(
    x: *const AshlarBuffer,
    result: *const AshlarBuffer,
    stream: *const AshlarStream,
) -> i32 {
    map(Map::Abs, [ZERO; 2], [x, x, result], stream)
}

/// Queues result(i) = the principal square root of x(i). That of a negative real is NaN.
/// The lengths must be equal.
#[ffi]
pub fn ashlar_vector_sqrt(
    x: *const AshlarBuffer,
    result: *const AshlarBuffer,
    stream: *const AshlarStream,
) -> i32 {
    map(Map::Sqrt, [ZERO; 2], [x, x, result], stream)
}

/// Queues result(i) = 1 / x(i).
/// The lengths must be equal.
#[ffi]
pub fn ashlar_vector_reciprocal(
    x: *const AshlarBuffer,
    result: *const AshlarBuffer,
    stream: *const AshlarStream,
) -> i32 {
    map(Map::Reciprocal, [ZERO; 2], [x, x, result], stream)
}

/// Queues result(i) = the lesser of the real numbers x(i) and y(i), or NaN if either is.
/// The lengths must be equal.
#[ffi]
pub fn ashlar_vector_minimum(
    x: *const AshlarBuffer,
    y: *const AshlarBuffer,
    result: *const AshlarBuffer,
    stream: *const AshlarStream,
) -> i32 {
    map(Map::Minimum, [ZERO; 2], [x, y, result], stream)
}

/// Queues result(i) = the greater of the real numbers x(i) and y(i), or NaN if either is.
/// The lengths must be equal.
#[ffi]
pub fn ashlar_vector_maximum(
    x: *const AshlarBuffer,
    y: *const AshlarBuffer,
    result: *const AshlarBuffer,
    stream: *const AshlarStream,
) -> i32 {
    map(Map::Maximum, [ZERO; 2], [x, y, result], stream)
}

/// Queues result(i) = source(indices(i)), for each of the indices, in any type but bytes. The
/// result overlaps neither input. It waits to check the indices, unless they were checked before
/// and have not been written or exposed since.
#[ffi]
pub fn ashlar_vector_gather(
    source: *const AshlarBuffer,
    indices: *const AshlarBuffer,
    result: *const AshlarBuffer,
    stream: *const AshlarStream,
) -> i32 {
    guard(|| {
        let source = handles::get("source", source)?;
        let indices = handles::get("indices", indices)?;
        let result = handles::get("result", result)?;
        Ok(raw::gather(
            &source,
            &indices,
            &result,
            handles::optional("stream", stream)?.as_deref(),
        )?)
    })
}

/// Queues result(indices(i)) = source(i), and leaves the rest of the result alone. Of equal indices
/// the last wins. They are checked as for `ashlar_vector_gather`.
#[ffi]
pub fn ashlar_vector_scatter(
    source: *const AshlarBuffer,
    indices: *const AshlarBuffer,
    result: *const AshlarBuffer,
    stream: *const AshlarStream,
) -> i32 {
    guard(|| {
        let source = handles::get("source", source)?;
        let indices = handles::get("indices", indices)?;
        let result = handles::get("result", result)?;
        Ok(raw::scatter(
            &source,
            &indices,
            &result,
            handles::optional("stream", stream)?.as_deref(),
        )?)
    })
}

/// Queues the conversion of each element, rounding to nearest, between any types but bytes. Complex
/// numbers convert only to complex ones. An integer stops at the end of its range, and is zero for a
/// NaN.
#[ffi]
pub fn ashlar_vector_convert(
    source: *const AshlarBuffer,
    result: *const AshlarBuffer,
    stream: *const AshlarStream,
) -> i32 {
    guard(|| {
        let source = handles::get("source", source)?;
        let result = handles::get("result", result)?;
        Ok(convert::convert(
            &source,
            &result,
            handles::optional("stream", stream)?.as_deref(),
        )?)
    })
}
