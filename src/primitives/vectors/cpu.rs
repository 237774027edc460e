//! The vector operations on the CPU. Tasks take chunks of a fixed length, so no sum depends on the
//! threads.

use num_complex::Complex64;
use num_traits::One;

use super::typed::{Map, Operand, RESCALE, Reduction, USUAL};
use crate::arithmetic::{modulus, quotient, square_root, wide_dot, wide_sum};
use crate::device::cpu::{for_each_chunk, map_parts, ranges};
use crate::scalar::Scalar;

const CHUNK: usize = 1 << 14;

/// Sets each result to `value` of the operands at its place.
fn set_each<T: Scalar>(
    operands: [Operand<'_, T>; 2],
    result: &mut [T],
    value: impl Fn(T::Sum, T::Sum) -> T::Sum + Sync,
) {
    let value = |x: T, y: T| T::narrow(value(x.widen(), y.widen()));
    for_each_chunk(result, CHUNK, |range, chunk| {
        let others = operands.map(|operand| match operand {
            Operand::Other(view) => Some(&view.host()[range.clone()]),
            Operand::InPlace => None,
        });
        let results = chunk.iter_mut();
        match others {
            [Some(x), Some(y)] => results
                .zip(x)
                .zip(y)
                .for_each(|((to, &x), &y)| *to = value(x, y)),
            [Some(x), None] => results.zip(x).for_each(|(to, &x)| *to = value(x, *to)),
            [None, Some(y)] => results.zip(y).for_each(|(to, &y)| *to = value(*to, y)),
            [None, None] => results.for_each(|to| *to = value(*to, *to)),
        }
    });
}

pub(super) fn map<T: Scalar>(
    map: Map,
    [alpha, beta]: [T::Sum; 2],
    operands: [Operand<'_, T>; 2],
    result: &mut [T],
) {
    match map {
        Map::Fill => for_each_chunk(result, CHUNK, |_, chunk| chunk.fill(T::narrow(alpha))),
        Map::Scale => set_each(operands, result, move |x, _| alpha * x),
        Map::Axpby => set_each(operands, result, move |x, y| alpha * x + beta * y),
        Map::Multiply => set_each(operands, result, |x, y| x * y),
        Map::Divide => set_each(operands, result, quotient),
        Map::Abs => set_each(operands, result, |x, _| {
            Scalar::from_complex(modulus(x).into())
        }),
        Map::Sqrt => set_each(operands, result, |x, _| square_root(x)),
        Map::Reciprocal => set_each(operands, result, |x, _| quotient(One::one(), x)),
        Map::Minimum => set_each(operands, result, |x, y| prefer(x, y, f64::le)),
        Map::Maximum => set_each(operands, result, |x, y| prefer(x, y, f64::ge)),
    }
}

/// x if it `beats` y or is a NaN, and otherwise y.
#[inline(always)]
fn prefer<T: Scalar>(x: T, y: T, beats: impl Fn(&f64, &f64) -> bool) -> T {
    let first = x.to_complex().re;
    if first.is_nan() || beats(&first, &y.to_complex().re) {
        x
    } else {
        y
    }
}

/// Each chunk's sums: a complex number, or the squares of tiny, usual and huge numbers.
pub(super) fn reduce<T: Scalar>(reduction: Reduction, x: &[T], y: &[T]) -> Vec<[f64; 3]> {
    let parts = |sum: Complex64| [sum.re, sum.im, 0.0];
    map_parts(ranges(x.len(), CHUNK), |range| {
        match (reduction, &x[range.clone()]) {
            (Reduction::Dot, x) => parts(wide_dot(x, &y[range])),
            (Reduction::Sum, x) => parts(wide_sum(x, x, |value, _| value.to_complex())),
            (Reduction::Norm, x) => squares(x),
            (Reduction::Norm1, x) => parts(wide_sum(x, x, |value, _| modulus(value).into())),
        }
    })
    .collect()
}

fn squares<T: Scalar>(x: &[T]) -> [f64; 3] {
    let plain = wide_dot(x, x).re;
    if (USUAL[0]..USUAL[1]).contains(&plain) {
        return [0.0, plain, 0.0];
    }
    let mut sums = [0.0; 3];
    for part in x
        .iter()
        .flat_map(|value| [value.to_complex().re, value.to_complex().im])
    {
        match part.abs() {
            size if size > USUAL[1] => sums[2] += (size / RESCALE).powi(2),
            size if size < USUAL[0] => sums[0] += (size * RESCALE).powi(2),
            size => sums[1] += size * size,
        }
    }
    sums
}
