//! The host's view of a cycle: how far each right-hand side has got, and when to look again.

use std::time::Duration;

use super::lookahead::Lookahead;
use super::scalars::{End, Stop};

/// A residual that is not lower than the lowest by this fraction is no progress.
const LEAST_GAIN: f64 = 1e-6;

/// What one right-hand side starts a cycle from, and where it is to get.
#[derive(Clone, Copy)]
pub(super) struct Goal {
    pub first_residual: f64,
    pub target_residual: f64,
}

/// What a check finds of one right-hand side. The residual is the method's own.
#[derive(Clone, Copy)]
pub(super) struct Reading {
    pub end: Option<End>,
    pub iterations: usize,
    pub residual: f64,
    /// What ought to fall. It is the residual, unless the method minimises another norm.
    pub merit: f64,
}

/// When a cycle ends without converging.
#[derive(Clone, Copy)]
pub(super) struct Limits {
    pub iterations: usize,
    /// The most iterations without progress.
    pub patience: usize,
    /// The most that a residual may grow. Rounding errors grow as much, and then outweigh b.
    pub growth: f64,
    /// The largest norm of x. Beyond it, the matrix is singular to working precision.
    pub x_norm: f64,
}

/// One right-hand side in a cycle.
pub(super) struct Track {
    pub goal: Goal,
    pub reading: Reading,
    lookahead: Lookahead,
    lowest_merit: f64,
    lowest_at: usize,
}

impl Track {
    /// A right-hand side with no goal takes no part.
    pub fn new(goal: Option<Goal>, looks_ahead: bool, iteration_cost: Duration) -> Self {
        let end = goal.is_none().then_some(End::Converged);
        let goal = goal.unwrap_or(Goal {
            first_residual: 0.0,
            target_residual: 0.0,
        });
        Self {
            goal,
            reading: Reading {
                end,
                iterations: 0,
                residual: goal.first_residual,
                merit: f64::INFINITY,
            },
            lookahead: Lookahead::new(looks_ahead, iteration_cost, goal.first_residual),
            lowest_merit: f64::INFINITY,
            lowest_at: 0,
        }
    }

    pub fn is_running(&self) -> bool {
        self.reading.end.is_none()
    }

    pub fn stop(&mut self, Stop { end, iterations }: Stop) {
        self.reading.end = Some(end);
        self.reading.iterations = iterations;
    }

    /// Takes a reading, and ends the cycle if that is past a limit.
    pub fn record(&mut self, reading: Reading, limits: Limits) {
        self.reading = reading;
        if reading.merit < (1.0 - LEAST_GAIN) * self.lowest_merit {
            self.lowest_merit = reading.merit;
            self.lowest_at = reading.iterations;
        }
        let has_stalled = reading.iterations - self.lowest_at > limits.patience
            || reading.residual > limits.growth * self.goal.first_residual;
        if reading.end.is_some() {
            return;
        }
        if reading.iterations == limits.iterations {
            self.reading.end = Some(End::Limit);
        } else if has_stalled {
            self.reading.end = Some(End::Stalled);
        }
    }

    /// The iterations that it should get before the next check.
    pub fn next_batch(&mut self) -> usize {
        self.lookahead
            .next_batch(self.reading.residual, self.goal.target_residual)
    }
}
