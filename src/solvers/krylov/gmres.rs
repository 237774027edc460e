//! One cycle of Saad and Schultz's GMRES, with the preconditioner on the right.
//!
//! The device builds an orthonormal basis V by Arnoldi's process, so that A M V = V H. The host
//! reduces the small Hessenberg matrix H as its columns arrive, and at the end x = M V y, where y
//! minimises the residual.

use super::SolveStatus::{Breakdown, Converged, Running};
use super::cycle::{Cycle, CycleProgress};
use super::fused::{Fused, Update};
use super::hessenberg::LeastSquares;
use super::lookahead::LARGEST_BATCH;
use super::scalars::{Ratio, Slot, Sums};
use crate::device::ViewMut;
use crate::error::Result;
use crate::scalar::Scalar;

/// The vectors that a cycle of so many iterations needs beside x and r.
pub(super) fn vector_count(iterations: usize) -> usize {
    iterations + 2
}

/// Room for all the scalars between two convergence checks. A run of slots that would pass the end of the ring
/// wastes as many.
pub(super) fn slot_count(iterations: usize) -> usize {
    (iterations.min(LARGEST_BATCH) + 2) * (2 * iterations + 3 * Sums::SLOTS)
}

/// A column of H on the device: the weights of both projections, and the norm of what was left.
struct Column {
    weights: [Slot; 2],
    norm: Ratio,
}

pub(super) fn run<T: Scalar>(
    cycle: &mut Cycle<'_, T>,
    mut x: ViewMut<'_, T>,
    mut r: ViewMut<'_, T>,
    mut spare: ViewMut<'_, T>,
) -> Result<()> {
    let len = r.len();
    let mut room_for_z = spare.take_front(len);
    let mut basis = spare;

    // v(0) = r.
    cycle.copy(&r, &mut basis)?;
    let mut norm = cycle.dot(&r, &r)?.norm();
    let mut least_squares = LeastSquares::new(cycle.progress().residual);
    let mut new_columns = Vec::new();
    let target = cycle.target_residual();

    let mut j = 0;
    while cycle.next_iteration_with(|fused| {
        reduce(fused, new_columns.drain(..), &mut least_squares, target)
    })? {
        let (mut known, rest) = basis.by_ref().split_at((j + 1) * len);
        let mut w = rest.slice(..len);

        // v(j) becomes a unit vector, and w = A M v(j).
        let mut v = known.by_ref().slice(j * len..);
        let (_, z) = cycle
            .update_and_precondition(Update::scaling(&mut v, Ratio::ONE / norm), &mut room_for_z)?;
        cycle.multiply(z, &mut w)?;

        // Classical Gram-Schmidt, twice, is as accurate as the modified kind, in four passes
        // however long the basis is.
        let (first_weights, _) = cycle.orthogonalize(known.view(), &mut w)?;
        let (second_weights, sums) = cycle.orthogonalize(known.view(), &mut w)?;
        norm = sums.norm();
        new_columns.push(Column {
            weights: [first_weights, second_weights],
            norm,
        });
        j += 1;
    }

    // x = M V y.
    let y = least_squares.solve();
    cycle.combine(basis.view().slice(..y.len() * len), &y, &mut r)?;
    cycle.precondition(&r, &mut x)
}

/// Adds columns to the least-squares problem until one ends the cycle.
fn reduce<T: Scalar>(
    fused: &Fused<T>,
    columns: impl Iterator<Item = Column>,
    least_squares: &mut LeastSquares,
    target: f64,
) -> CycleProgress {
    let mut status = Running;
    for Column {
        weights: [first, second],
        norm,
    } in columns
    {
        let rows = 0..=least_squares.columns();
        let entries =
            rows.map(|row| fused.value(first.offset(row)) + fused.value(second.offset(row)));
        if !least_squares.add_column(entries.collect(), fused.value(norm).re) {
            status = Breakdown;
        } else if least_squares.residual() <= target {
            status = Converged;
        }
        if status != Running {
            break;
        }
    }
    CycleProgress {
        status,
        iterations: least_squares.columns(),
        residual: least_squares.residual(),
    }
}
