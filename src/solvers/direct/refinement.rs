//! Iterative refinement, and the judgement of a solution by its backward error.
//!
//! Each right-hand side decides for itself, so its bits do not depend on the others.

use super::analysis::Analysis;
use super::engine::{BATCH, Batch, Engine, Sizes};
use super::number::Number;
use crate::device::Context;
use crate::error::Result;

/// The steps that the caller's further ones are counted from.
const FREE_STEPS: usize = 2;

/// The most steps towards a goal.
const MOST_STEPS: usize = 20;

/// A residual is small enough at so many units of rounding of the solution.
const SMALL: f64 = 8.0 * f64::EPSILON;

/// When to stop.
#[derive(Clone, Copy)]
pub(super) enum Goal {
    /// As soon as the error is acceptable.
    Acceptable,
    /// At a small residual.
    Small,
    /// When it stops falling, or once it is small after so many further steps.
    Least(usize),
}

impl Sizes {
    /// The residual over the terms that it is the sum of.
    pub fn backward_error(&self) -> f64 {
        // Below this, terms lose digits as they underflow.
        let least = f64::MIN_POSITIVE / f64::EPSILON;
        self.residual / self.terms.max(self.solution).max(least)
    }

    /// Whether the rounding of the residual's own sums could account for it.
    pub fn is_acceptable(&self, analysis: &Analysis) -> bool {
        self.backward_error() <= SMALL * (analysis.longest_line as f64).sqrt()
    }
}

/// Solves for the right-hand sides that the engine holds.
pub(super) fn solve<N: Number>(
    cx: &Context<'_>,
    engine: &mut dyn Engine<N>,
    analysis: &Analysis,
    batch: Batch,
    goal: Goal,
) -> Result<[Sizes; BATCH]> {
    let mut sizes = engine.step(cx, analysis, batch, None)?;
    let mut earlier = [f64::INFINITY; BATCH];
    let mut running = (1u32 << batch.count) - 1;
    for steps in 0.. {
        for (column, now) in sizes.iter().enumerate() {
            let is_small = now.residual <= SMALL * now.solution.max(now.right_side);
            let is_enough = match goal {
                Goal::Acceptable => now.is_acceptable(analysis),
                _ => is_small,
            };
            let is_needed = steps < MOST_STEPS && !is_enough;
            let is_wanted =
                matches!(goal, Goal::Least(further) if steps < FREE_STEPS.saturating_add(further));
            let is_falling = now.residual > 0.0 && now.residual < earlier[column] / 2.0;
            earlier[column] = now.residual;
            if !(is_falling && (is_wanted || is_needed)) {
                running &= !(1 << column);
            }
        }
        if running == 0 {
            break;
        }
        sizes = engine.step(cx, analysis, batch, Some(running))?;
    }
    Ok(sizes)
}
