//! Products of tall, thin dense matrices, and orthonormalisation.
//!
//! Operands have either layout. They may have any sizes, but the kernels are made for many rows and
//! up to a few hundred columns.

mod copy;
mod cpu;
mod cuda;
pub(crate) mod number;
mod orthonormal;
pub(crate) mod raw;
pub(crate) mod small;

pub(crate) use copy::copy_dense;

use crate::device::{Context, Stream, View, ViewMut};
use crate::error::Result;
use crate::matrix::{Dense, DenseView};
use crate::scalar::Scalar;

/// The most columns that can be combined in place. A tile of their rows fits any GPU's shared memory.
const MOST_COLUMNS: usize = 512;

/// Queues C = alpha A B + beta C. When beta is zero, C is not read. C overlaps neither factor.
pub fn multiply<T: Scalar>(
    a: &DenseView<T>,
    b: &DenseView<T>,
    c: &DenseView<T>,
    alpha: T::Sum,
    beta: T::Sum,
    stream: Option<&Stream>,
) -> Result<()> {
    let factors = [alpha, beta].map(Scalar::to_complex);
    raw::multiply([a, b, c].map(DenseView::raw), factors, false, stream)
}

/// The same with the conjugate transpose of A, which gives the inner products of all their columns.
pub fn multiply_adjoint<T: Scalar>(
    a: &DenseView<T>,
    b: &DenseView<T>,
    c: &DenseView<T>,
    alpha: T::Sum,
    beta: T::Sum,
    stream: Option<&Stream>,
) -> Result<()> {
    let factors = [alpha, beta].map(Scalar::to_complex);
    raw::multiply([a, b, c].map(DenseView::raw), factors, true, stream)
}

/// Replaces A with the Q of A = Q R, where R is upper triangular with no negative diagonal. It waits
/// for the device.
///
/// A column that depends on those before it becomes some other direction, so Q is always orthonormal.
///
/// # Errors
/// A must have finite values, at most 512 columns, and at least as many rows.
pub fn orthonormalize<T: Scalar>(a: &DenseView<T>, stream: Option<&Stream>) -> Result<()> {
    raw::orthonormalize(a.raw(), stream)
}

/// C = alpha A* B + beta C, where C may hold another type. It has an element.
pub(crate) fn inner_products<T: Scalar, C: Scalar>(
    cx: &Context<'_>,
    [a, b]: [Dense<View<'_, T>>; 2],
    factors: [num_complex::Complex64; 2],
    c: Dense<ViewMut<'_, C>>,
) -> Result<()> {
    match cx.is_gpu() {
        true => cuda::inner_products(cx, a, b, factors, c),
        false => cpu::inner_products(a, b, factors, c),
    }
}

/// The columns that are combined, with their weights.
pub(crate) enum Combination<'a, T: Scalar> {
    /// A B.
    Of([Dense<View<'a, T>>; 2]),
    /// The result's own columns, of which there are at most [`MOST_COLUMNS`], times a square matrix
    /// that the host has row by row.
    InPlace(&'a [T::Sum]),
}

/// C = alpha (the combination) + beta C. It has an element.
pub(crate) fn combine_columns<T: Scalar>(
    cx: &Context<'_>,
    combination: Combination<'_, T>,
    factors: [T::Sum; 2],
    c: Dense<ViewMut<'_, T>>,
) -> Result<()> {
    match cx.is_gpu() {
        true => cuda::combine_columns(cx, combination, factors, c),
        false => cpu::combine_columns(combination, factors, c),
    }
}
