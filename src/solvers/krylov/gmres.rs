//! One cycle of Saad and Schultz's GMRES, with the preconditioner on the right.
//!
//! The device builds an orthonormal basis V by Arnoldi's process, so that A M V = V H. The host
//! reduces the small Hessenberg matrix H as its columns arrive, and at the end x = M V y, where y
//! minimises the residual.
//!
//! Saad's flexible form also keeps each z(j) = M v(j), and ends with x = Z y. So M may vary.

use num_complex::Complex64;

use super::cycle::Cycle;
use super::fused::{Fused, Update};
use super::hessenberg::LeastSquares;
use super::lookahead::LARGEST_BATCH;
use super::monitor::Reading;
use super::scalars::{End, Ratio, Slot, Sums};
use crate::arithmetic::Precision;
use crate::device::ViewMut;
use crate::error::Result;
use crate::scalar::Scalar;

/// The vectors that a cycle of so many iterations needs beside x and r.
pub(super) fn vector_count(iterations: usize, is_flexible: bool) -> usize {
    iterations + 1 + if is_flexible { iterations } else { 1 }
}

/// Room for all the scalars between two convergence checks. A run of slots that would pass the end of the ring
/// wastes as many.
pub(super) fn slot_count(iterations: usize) -> usize {
    (iterations.min(LARGEST_BATCH) + 2) * (2 * iterations + 3 * Sums::SLOTS)
}

/// A column of H on the device: the weights of both projections, and the norm of what was left.
struct HessenbergColumn {
    weights: [Slot; 2],
    norm: Ratio,
}

pub(super) fn run<T: Scalar>(
    cycle: &mut Cycle<'_, T>,
    mut x: ViewMut<'_, T>,
    mut r: ViewMut<'_, T>,
    mut spare: ViewMut<'_, T>,
    is_flexible: bool,
) -> Result<()> {
    let len = r.len();
    let kept_z = if is_flexible {
        spare.len() / len / 2
    } else {
        1
    };
    let mut room_for_z = spare.take_front(kept_z * len);
    let mut basis = spare;

    // v(0) = r.
    cycle.copy(&r, &mut basis)?;
    let mut norm = cycle.dot(&r, &r)?.norm();
    let epsilon = Precision::of::<T>().epsilon;
    let goals = Vec::from_iter(cycle.tracks().iter().map(|track| track.goal));
    let mut problems = Vec::from_iter(
        goals
            .iter()
            .map(|goal| LeastSquares::new(goal.first_residual, epsilon)),
    );
    let mut hessenberg = Vec::new();

    while cycle.next_iteration_with(|fused, side| {
        reduce(
            fused,
            side,
            &hessenberg,
            &mut problems[side],
            goals[side].target_residual,
        )
    })? {
        let j = hessenberg.len();
        let (mut known, rest) = basis.by_ref().split_at((j + 1) * len);
        let mut w = rest.slice(..len);

        // v(j) becomes a unit vector, z(j) = M v(j), and w = A z(j).
        let mut v = known.by_ref().slice(j * len..);
        let mut room = room_for_z.by_ref().slice(j % kept_z * len..).slice(..len);
        let (_, z) =
            cycle.update_and_precondition(Update::scaling(&mut v, Ratio::ONE / norm), &mut room)?;
        cycle.multiply(z, &mut w)?;

        // Classical Gram-Schmidt, twice, is as accurate as the modified kind, in four passes
        // however long the basis is.
        let (first_weights, sums) = cycle.orthogonalize(known.view(), &mut w)?;
        let (second_weights, sums) = cycle.orthogonalize_again(known.view(), &mut w, sums)?;
        norm = sums.norm();
        hessenberg.push(HessenbergColumn {
            weights: [first_weights, second_weights],
            norm,
        });
    }

    let (y, used) = solve(problems);
    if is_flexible && cycle.has_preconditioner() {
        // x = Z y.
        return cycle.combine(room_for_z.view().slice(..used * len), &y, &mut x);
    }
    // x = M V y.
    cycle.combine(basis.view().slice(..used * len), &y, &mut r)?;
    cycle.precondition(r.view(), &mut x)
}

/// Adds the new columns of H to one right-hand side's problem, until one ends its cycle.
fn reduce<T: Scalar>(
    fused: &Fused<T>,
    side: usize,
    hessenberg: &[HessenbergColumn],
    problem: &mut LeastSquares,
    target: f64,
) -> Reading {
    let new_columns = &hessenberg[problem.columns()..];
    let end = new_columns.iter().find_map(|column| {
        let [first, second] = column.weights;
        let entry =
            |row| fused.value(first.offset(row), side) + fused.value(second.offset(row), side);
        let entries = Vec::from_iter((0..=problem.columns()).map(entry));
        if !problem.add_column(entries, fused.value(column.norm, side).re) {
            return Some(End::Breakdown);
        }
        (problem.residual() <= target).then_some(End::Converged)
    });
    Reading {
        end,
        iterations: problem.columns(),
        residual: problem.residual(),
        merit: problem.residual(),
    }
}

/// The weights of the basis, with every right-hand side's for each vector, and the number of vectors.
fn solve(problems: Vec<LeastSquares>) -> (Vec<Complex64>, usize) {
    let sides = problems.len();
    let used = problems
        .iter()
        .map(LeastSquares::columns)
        .max()
        .unwrap_or(0);
    let mut weights = vec![Complex64::ZERO; used * sides];
    for (side, problem) in problems.into_iter().enumerate() {
        for (vector, weight) in problem.solve().into_iter().enumerate() {
            weights[vector * sides + side] = weight;
        }
    }
    (weights, used)
}
