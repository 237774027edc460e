//! Decides whether the smallest pivot is more than the rounding error that has gathered in it.
//!
//! Inverse iteration finds the vectors v and w on which the factors F are nearest to singular. Then w' F v
//! is the last pivot that an elimination would meet, and w' A v what it should have been. That is a sum
//! with a term for each entry of A. The matrix is singular if the sum is no larger than:
//!
//! - the difference of the two, which is the error of the elimination;
//! - and what the rounding of the entries can put in the terms.
//!
//! So a matrix may be far too ill-conditioned for its own precision, and still be solved.

use super::analysis::Analysis;
use super::engine::{Batch, Engine};
use super::host::System;
use super::number::{Number, largest};
use crate::arithmetic::conjugate;
use crate::device::Context;
use crate::error::{Result, filled};
use crate::scalar::Scalar;

/// A solution for noise must grow so much for the matrix to be examined, in double and in single
/// precision. A singular matrix of 10^8 rows stays below that once in several thousand times.
pub(super) fn suspicious_growth(is_single: bool) -> f64 {
    match is_single {
        true => 1e-4 / f64::from(f32::EPSILON),
        false => 1e-9 / f64::EPSILON,
    }
}

/// An unknown that the matrix leaves undetermined, if there is one. The engine holds a solution for noise.
pub(super) fn undetermined_unknown<N: Number>(
    cx: &Context<'_>,
    engine: &mut dyn Engine<N>,
    analysis: &Analysis,
    system: &System<N>,
) -> Result<Option<usize>> {
    let mut v = filled(N::zero(), analysis.size())?;
    let mut w = filled(N::zero(), analysis.size())?;
    engine.store_scaled(cx, &mut v)?;
    // Solves with the conjugate of a vector, and brings the result's largest element to 1.
    let mut iterate = |from: &[N], to: &mut [N], is_transposed: bool| -> Result<f64> {
        let unit = 1.0 / largest(from);
        let is_conjugated = !(is_transposed && analysis.options.is_hermitian());
        for (to, from) in to.iter_mut().zip(from) {
            *to = from.scaled(unit).conjugate_if(is_conjugated);
        }
        engine.load_scaled(cx, Some(to))?;
        engine.step(
            cx,
            analysis,
            Batch::single(is_transposed && analysis.is_lu()),
            None,
        )?;
        engine.store_scaled(cx, to)?;
        let growth = largest(to);
        for value in to {
            *value = value.scaled(1.0 / growth).conjugate_if(!is_conjugated);
        }
        Ok(growth)
    };
    let where_largest = |vector: &[N]| {
        let sizes = vector.iter().map(|value| value.size()).enumerate();
        sizes
            .max_by(|a, b| a.1.abs().total_cmp(&b.1.abs()))
            .map(|largest| largest.0)
    };
    if !iterate(&v, &mut w, true)?.is_finite() {
        return Ok(where_largest(&v));
    }
    // Now F v = conj(w) / growth.
    let growth = iterate(&w, &mut v, false)?;
    let computed = w
        .iter()
        .map(|&value| (value * conjugate(value)).size())
        .sum::<f64>()
        / growth;

    let mut pivot = N::zero();
    let mut terms = 0.0;
    let mut rounded_squares = 0.0;
    for (row, &weight) in w.iter().enumerate() {
        let mut product = N::zero();
        for (entry, column) in analysis.rows.entries(row) {
            let value = system.values[entry];
            product += value * v[column];
            let size = weight.size() * value.size() * v[column].size();
            terms += size;
            if system.is_single && looks_rounded(value) {
                rounded_squares += size * size;
            }
        }
        pivot += weight * product;
    }
    // Roundings to single precision are taken as independent. Their worst case would refuse every matrix
    // with a condition number above 10^7.
    let error = (pivot - N::from_complex(computed.into())).size()
        + f64::EPSILON * terms
        + f64::from(f32::EPSILON) * rounded_squares.sqrt();
    Ok(if pivot.size() > error {
        None
    } else {
        where_largest(&v)
    })
}

/// A float whose last eight bits are zeros, such as a small whole number, was most likely exact.
fn looks_rounded(value: impl Scalar) -> bool {
    const LOW_BITS: u64 = (1 << (f64::MANTISSA_DIGITS - f32::MANTISSA_DIGITS + 8)) - 1;
    let value = value.to_complex();
    (value.re.to_bits() | value.im.to_bits()) & LOW_BITS != 0
}
