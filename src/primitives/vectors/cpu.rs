//! The vector operations on the CPU. Tasks take chunks of a fixed length, so no sum depends on the threads.

use num_complex::Complex64;

use super::raw::{Map, RESCALE, Reduction, USUAL};
use crate::arithmetic::{quotient, wide_dot, wide_sum};
use crate::device::cpu::{for_each_range, map_parts, ranges};
use crate::scalar::Scalar;

const CHUNK: usize = 1 << 14;

/// Sets each result to `value` of its place.
///
/// # Safety
/// `result` is the address of `len` elements, and `value` reads no other element of those than its own.
unsafe fn set_each<T: Scalar>(result: usize, len: usize, value: impl Fn(usize) -> T::Sum + Sync) {
    // SAFETY: the caller's promise.
    for_each_range(len, CHUNK, |range| unsafe {
        range.for_each(|i| *(result as *mut T).add(i) = T::narrow(value(i)))
    });
}

/// # Safety
/// As for [`Map::run`], with addresses.
pub(super) unsafe fn map<T: Scalar>(
    map: Map,
    factors: [Complex64; 2],
    [x, y, result]: [usize; 3],
    len: usize,
) {
    let [alpha, beta] = factors.map(T::Sum::from_complex);
    // SAFETY: the caller's promises.
    unsafe {
        let at = |vector: usize, i: usize| (*(vector as *const T).add(i)).widen();
        match map {
            Map::Fill => set_each::<T>(result, len, move |_| alpha),
            Map::Scale => set_each::<T>(result, len, move |i| alpha * at(x, i)),
            Map::Axpby => set_each::<T>(result, len, move |i| alpha * at(x, i) + beta * at(y, i)),
            Map::Multiply => set_each::<T>(result, len, move |i| at(x, i) * at(y, i)),
            Map::Divide => set_each::<T>(result, len, move |i| quotient(at(x, i), at(y, i))),
        }
    }
}

/// # Safety
/// Both addresses hold `len` elements, which are the same or apart.
pub(super) unsafe fn convert<A: Scalar, B: Scalar>(source: usize, result: usize, len: usize) {
    // SAFETY: the caller's promise.
    unsafe {
        set_each::<B>(result, len, move |i| B::Sum::from_complex((*(source as *const A).add(i)).to_complex()))
    }
}

/// Each chunk's sums: a complex number, or the squares of tiny, usual and huge numbers.
pub(super) fn reduce<T: Scalar>(reduction: Reduction, x: &[T], y: &[T]) -> Vec<[f64; 3]> {
    let parts = |sum: Complex64| [sum.re, sum.im, 0.0];
    map_parts(ranges(x.len(), CHUNK), |range| match (reduction, &x[range.clone()]) {
        (Reduction::Dot, x) => parts(wide_dot(x, &y[range])),
        (Reduction::Sum, x) => parts(wide_sum(x, x, |value, _| value.to_complex())),
        (Reduction::Norm, x) => squares(x),
    })
    .collect()
}

fn squares<T: Scalar>(x: &[T]) -> [f64; 3] {
    let plain = wide_dot(x, x).re;
    if (USUAL[0]..USUAL[1]).contains(&plain) {
        return [0.0, plain, 0.0];
    }
    let mut sums = [0.0; 3];
    for part in x.iter().flat_map(|value| [value.to_complex().re, value.to_complex().im]) {
        match part.abs() {
            size if size > USUAL[1] => sums[2] += (size / RESCALE).powi(2),
            size if size < USUAL[0] => sums[0] += (size * RESCALE).powi(2),
            size => sums[1] += size * size,
        }
    }
    sums
}
