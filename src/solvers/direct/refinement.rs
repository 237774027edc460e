//! Iterative refinement, and the judgement of a solution by its backward error.
//!
//! Each right-hand side decides for itself, so its bits do not depend on the others.

use super::analysis::Analysis;
use super::engine::{BATCH, Batch, Engine, Sizes};
use crate::dense::number::Number;
use crate::device::Context;
use crate::error::Result;

/// The steps that the caller's further ones are counted from.
const FREE_STEPS: usize = 2;

/// The most steps towards a goal.
const MOST_STEPS: usize = 20;

/// A residual is small at so many units of rounding of the solution.
const SMALL: f64 = 8.0 * f64::EPSILON;

/// No row's residual may be more of its own terms, for results in double precision and in single. Stable factors of the
/// public test matrices stay below 10^-14 unrefined.
const SMALL_IN_EACH_ROW: f64 = 1e-13;
const SMALL_IN_EACH_ROW_FOR_SINGLE: f64 = 1e-11;

/// When to stop, if the error is still falling.
#[derive(Clone, Copy)]
pub(super) enum Goal {
    /// As soon as it is acceptable.
    Acceptable,
    /// When it is too small to show in a result of single precision.
    Single,
    /// When it is at the level of rounding.
    Double,
}

impl Sizes {
    /// The residual over the terms that it is the sum of.
    pub fn backward_error(&self) -> f64 {
        self.residual / self.terms.max(self.solution).max(Self::LEAST_TERMS)
    }

    /// Whether the rounding of the residual's own sums could account for it.
    pub fn is_acceptable(&self, analysis: &Analysis) -> bool {
        self.backward_error() <= SMALL * (analysis.longest_line as f64).sqrt()
    }

    fn meets(&self, goal: Goal, analysis: &Analysis) -> bool {
        match goal {
            Goal::Acceptable => self.is_acceptable(analysis),
            Goal::Single => {
                self.is_acceptable(analysis) && self.row_error <= SMALL_IN_EACH_ROW_FOR_SINGLE
            }
            Goal::Double => {
                self.residual <= SMALL * self.solution.max(self.right_side)
                    && self.row_error <= SMALL_IN_EACH_ROW
            }
        }
    }
}

/// Solves for the right-hand sides that the engine holds. `further` is the caller's number of steps.
pub(super) fn solve<N: Number>(
    cx: &Context<'_>,
    engine: &mut dyn Engine<N>,
    analysis: &Analysis,
    batch: Batch,
    goal: Goal,
    further: usize,
) -> Result<[Sizes; BATCH]> {
    let asked = if further == 0 {
        0
    } else {
        FREE_STEPS.saturating_add(further)
    };
    let mut sizes = engine.step(cx, analysis, batch, None)?;
    let mut lowest = [[f64::INFINITY; 2]; BATCH];
    let mut running = (1u32 << batch.count) - 1;
    for steps in 0.. {
        for (column, (now, lowest)) in sizes.iter().zip(&mut lowest).enumerate() {
            let is_wanted = steps < asked || steps < MOST_STEPS && !now.meets(goal, analysis);
            let is_falling = now.residual < lowest[0] / 2.0 || now.row_error < lowest[1] / 2.0;
            *lowest = [now.residual.min(lowest[0]), now.row_error.min(lowest[1])];
            if !(is_wanted && is_falling && now.residual.is_normal()) {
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
