//! What a few passes over a matrix show of the methods that suit it.

use std::sync::Arc;

use crate::arithmetic::Precision;
use crate::device::cpu::simd::SimdScalar;
use crate::device::{Context, Exposed};
use crate::error::{Error, Result};
use crate::matrix::Storage;
use crate::operator::{BoxedOperator, Operator, padded_length};
use crate::ops::algebra::norms::largest_asymmetry;
use crate::ops::residual::RowSizes;
use crate::primitives::vectors::typed::{Reduction, fill, norm};
use crate::solvers::preconditioners::{Preconditioner, Recipe};

/// Whether it is Hermitian but for rounding, beside even its smallest row.
pub(super) fn is_hermitian<T: SimdScalar>(
    cx: &Context<'_>,
    matrix: &Storage,
    sizes: &RowSizes<T>,
) -> Result<bool> {
    let rounding = Precision::of::<T>().epsilon.powf(2.0 / 3.0);
    Ok(largest_asymmetry::<T>(cx, matrix)? <= rounding / sizes.greatest_weight)
}

/// A built-in preconditioner, unless it meets a pivot of zero.
pub(super) fn preconditioner<T: SimdScalar>(
    cx: &Context<'_>,
    matrix: &Arc<Storage>,
    kind: Preconditioner,
) -> Result<Option<BoxedOperator<T>>> {
    let recipe = Recipe {
        kind,
        ..Default::default()
    };
    let mut operator = recipe.operator::<T>(matrix).expect("the matrix has rows");
    match operator.update(cx, Exposed::Trusted) {
        Ok(()) => Ok(Some(operator)),
        Err(Error::InvalidMatrix(_)) => Ok(None),
        Err(error) => Err(error),
    }
}

/// About the iterations that Jacobi's preconditioner needs.
///
/// They follow from the least eigenvalue of inverse(D) A, which belongs to a smooth vector. If every row of that
/// matrix sums to s, it is s. If only a share of the rows do, as at a boundary, it is about s times the square
/// of that share.
pub(super) fn likely_jacobi_iterations<T: SimdScalar>(
    cx: &Context<'_>,
    [a, jacobi]: [&mut dyn Operator<T>; 2],
    tolerance: f64,
) -> Result<f64> {
    let rows = a.rows();
    let mut sums = cx.zeros::<T>(padded_length(rows))?;
    let mut products = cx.zeros::<T>(sums.len())?;
    fill(cx, 1.0, sums.view_mut())?;
    a.apply(cx, sums.view(), products.view_mut())?;
    jacobi.apply(cx, products.view(), sums.view_mut())?;
    let sums = sums.view().slice(..rows);
    let mean = Reduction::Sum.run(cx, sums, sums)?.re / rows as f64;
    let mean_square = norm(cx, sums)?.powi(2) / rows as f64;
    let least = mean.powi(3) / mean_square;
    Ok(match least > 0.0 {
        true => (2.0 / tolerance).ln() * (0.5 / least.min(0.5)).sqrt(),
        false => f64::INFINITY,
    })
}
