//! Orthonormalisation by repeated Cholesky QR.
//!
//! A pass finds G = A* A, factorises G = R* R on the host, and replaces A with A R^-1. It reads A
//! twice, and leaves an error near the precision times the square of A's condition number. So passes
//! go on until one starts from columns that are nearly orthogonal. Most matrices take two.
//!
//! Where a pivot is lost in rounding, its column is still projected off the earlier ones and
//! magnified, and the next pass sees what is left of it. If nothing is, it is drawn at random.

use num_complex::Complex64;
use num_traits::{One, Zero};

use super::{Combination, combine_columns, copy_dense, inner_products};
use crate::arithmetic::Precision;
use crate::device::{Context, ViewMut};
use crate::error::{Error, Result, filled};
use crate::matrix::Dense;
use crate::primitives::vectors::random::set_centred_random;
use crate::primitives::vectors::typed::{norm, scale};
use crate::scalar::{ElementType, Scalar};

/// A pass is the last if the cosines between its columns have no larger sum of squares. Their
/// condition number is then below the root of 3.
const NEARLY_ORTHOGONAL: f64 = 0.25;

/// A pivot is lost if it is below so many times the precision of the sums.
const LEAST_PIVOT: f64 = 256.0;

/// A column is not projected off one whose rounding errors would then reach it magnified by more
/// than this. A later pass does that. So Q R stays within rounding of A, though R is inverted.
const MOST_GROWTH: f64 = 64.0;

/// The matrix has columns, and at least as many rows.
pub(super) fn orthonormalize<T: Scalar>(
    cx: &Context<'_>,
    mut a: Dense<ViewMut<'_, T>>,
) -> Result<()> {
    let cols = a.cols;
    let precision = Precision::of::<T::Sum>();
    let least_pivot = LEAST_PIVOT * precision.epsilon;
    // Squares and their products stay in range for columns of such squared lengths.
    let safe_squares = precision.least_normal.sqrt()..1.0 / precision.least_normal.sqrt();
    let mut on_device = cx.array::<Complex64>(cols * cols)?;
    let mut gram = filled(Complex64::ZERO, cols * cols)?;
    // The share of each column's first length that lost pivots have left of it.
    let mut shares = filled(1.0, cols)?;
    let mut was_lost = filled(false, cols)?;
    for pass in 0..8 * (cols + 4) {
        let target = Dense::columns_mut(on_device.view_mut(), cols, cols);
        inner_products(cx, [a.view(); 2], [Complex64::ONE, Complex64::ZERO], target)?;
        cx.copy_to_host(on_device.view(), &mut gram)?;
        let square = |column: usize| gram[column * (cols + 1)].re;
        for column in (0..cols).filter(|&column| std::mem::take(&mut was_lost[column])) {
            shares[column] *= (square(column) * least_pivot).sqrt();
        }
        let is_spent = |column: usize| shares[column] < element_epsilon::<T>() / 16.0;
        let needs_care =
            |&column: &usize| is_spent(column) || !safe_squares.contains(&square(column));
        let troubled = Vec::from_iter(
            (0..cols)
                .filter(needs_care)
                .map(|column| (column, is_spent(column))),
        );
        if !troubled.is_empty() {
            mend_columns(cx, &mut a, &troubled, pass)?;
            troubled
                .iter()
                .for_each(|&(column, _)| shares[column] = 1.0);
            continue;
        }

        let lengths = Vec::from_iter((0..cols).map(|column| square(column).sqrt()));
        let cosine = |i: usize, j: usize| gram[j * cols + i] / (lengths[i] * lengths[j]);
        let pairs = (0..cols).flat_map(|j| (0..j).map(move |i| (i, j)));
        let is_last =
            2.0 * pairs.map(|(i, j)| cosine(i, j).norm_sqr()).sum::<f64>() <= NEARLY_ORTHOGONAL;
        let inverse = inverse_factor(cols, cosine, least_pivot, &mut was_lost)?;
        let mut weights = filled(T::Sum::zero(), cols * cols)?;
        for (j, column) in inverse.iter().enumerate() {
            for (i, value) in column.iter().enumerate() {
                weights[i * cols + j] = Scalar::from_complex(value / lengths[i]);
            }
        }
        let factors = [One::one(), Zero::zero()];
        combine_columns(cx, Combination::InPlace(&weights), factors, a.by_ref())?;
        if is_last {
            return Ok(());
        }
    }
    let problem = format!("cannot be orthonormalised in the precision of {}", T::TYPE);
    Err(Error::argument("a", problem))
}

fn element_epsilon<T: Scalar>() -> f64 {
    match T::TYPE {
        ElementType::F16 => half::f16::EPSILON.into(),
        ElementType::BF16 => half::bf16::EPSILON.into(),
        _ => Precision::of::<T>().epsilon,
    }
}

/// The columns of R^-1, each down to its diagonal, where R* R is the matrix of cosines.
///
/// A pivot that is lost becomes the least one. Later columns are not projected off its column, nor
/// off one whose own projection was cut short.
fn inverse_factor(
    cols: usize,
    cosine: impl Fn(usize, usize) -> Complex64,
    least_pivot: f64,
    is_lost: &mut [bool],
) -> Result<Vec<Vec<Complex64>>> {
    let mut factor: Vec<Vec<Complex64>> = Vec::new();
    let mut inverse: Vec<Vec<Complex64>> = Vec::new();
    // The columns that others are projected off, each with the length of its column of R^-1.
    let mut basis: Vec<(usize, f64)> = Vec::new();
    for j in 0..cols {
        let mut is_cut_short = false;
        let mut column = filled(Complex64::ZERO, j + 1)?;
        let mut combination = filled(Complex64::ZERO, j + 1)?;
        for &(i, growth) in &basis {
            let earlier: Complex64 = factor[i][..i]
                .iter()
                .zip(&column)
                .map(|(x, y)| x.conj() * y)
                .sum();
            let projection = (cosine(i, j) - earlier) / factor[i][i].re;
            is_cut_short = projection.norm() * growth > MOST_GROWTH;
            if is_cut_short {
                break;
            }
            column[i] = projection;
            for (sum, value) in combination.iter_mut().zip(&inverse[i]) {
                *sum -= value * column[i];
            }
        }
        let pivot = 1.0 - column.iter().map(Complex64::norm_sqr).sum::<f64>();
        is_lost[j] = pivot <= least_pivot;
        let diagonal = pivot.max(least_pivot).sqrt();
        column[j] = diagonal.into();
        combination[j] = Complex64::ONE;
        combination.iter_mut().for_each(|value| *value /= diagonal);
        if !is_lost[j] && !is_cut_short {
            basis.push((
                j,
                combination
                    .iter()
                    .map(Complex64::norm_sqr)
                    .sum::<f64>()
                    .sqrt(),
            ));
        }
        factor.push(column);
        inverse.push(combination);
    }
    Ok(inverse)
}

/// Brings columns that are very long or very short towards length 1. It draws those at random that
/// are zero, or are marked as spent.
fn mend_columns<T: Scalar>(
    cx: &Context<'_>,
    a: &mut Dense<ViewMut<'_, T>>,
    columns: &[(usize, bool)],
    pass: usize,
) -> Result<()> {
    let rows = a.rows;
    let mut copy = cx.array::<T>(rows)?;
    let mut lengths = Vec::new();
    // Nothing is written until all are known to be finite.
    for &(column, _) in columns {
        copy_dense(
            cx,
            a.slice_columns(column..column + 1).view(),
            Dense::columns_mut(copy.view_mut(), rows, 1),
        )?;
        let length = norm(cx, copy.view())?;
        if !length.is_finite() {
            let problem =
                format!("has a value that is not finite, or too large, in column {column}");
            return Err(Error::argument("a", problem));
        }
        lengths.push(length);
    }
    for (&(column, is_spent), length) in columns.iter().zip(lengths) {
        if is_spent || length == 0.0 {
            set_centred_random(cx, copy.view_mut(), (pass * a.cols + column) as u64)?;
        } else {
            copy_dense(
                cx,
                a.slice_columns(column..column + 1).view(),
                Dense::columns_mut(copy.view_mut(), rows, 1),
            )?;
            let factor = Precision::of::<T::Sum>().bounded((-length.log2().round()).exp2());
            scale(cx, factor, copy.view_mut())?;
        }
        copy_dense(
            cx,
            Dense::columns(copy.view(), rows, 1),
            a.slice_columns(column..column + 1),
        )?;
    }
    Ok(())
}
