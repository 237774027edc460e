//! How many iterations the host queues before it checks for convergence again.
//!
//! A check leaves the GPU idle for a moment, and an iteration that is queued past the end wastes its
//! products. The choice follows from the problem alone, so progress is reported at the same
//! iterations on every run.

use std::time::Duration;

/// The most iterations between checks, and roughly the most work. They bound the wait for progress
/// and cancellation.
pub(super) const LARGEST_BATCH: usize = 32;
const BATCH_COST: Duration = Duration::from_millis(12);

/// Batches start at one iteration and grow by this factor, since an exact preconditioner needs no
/// second.
const GROWTH: usize = 4;

pub(super) struct Lookahead {
    largest: usize,
    batch: usize,
    /// The residual at the last check.
    residual: f64,
}

impl Lookahead {
    /// The CPU works at once, so it does not look ahead, and checks after every iteration.
    pub fn new(looks_ahead: bool, iteration_cost: Duration, residual: f64) -> Self {
        let affordable = if looks_ahead {
            BATCH_COST.div_duration_f64(iteration_cost) as usize
        } else {
            1
        };
        Self {
            largest: affordable.clamp(1, LARGEST_BATCH),
            batch: 1,
            residual,
        }
    }

    /// The size of the next batch, after one that ended at `residual`.
    pub fn next_batch(&mut self, residual: f64, target: f64) -> usize {
        // If the residual is falling, go no further than it needs at that rate.
        let decay = (self.residual / residual).ln() / self.batch as f64;
        let needed = if decay > 0.0 {
            ((residual / target).ln() / decay).ceil() as usize
        } else {
            usize::MAX
        };
        self.batch = needed.min(GROWTH * self.batch).clamp(1, self.largest);
        self.residual = residual;
        self.batch
    }
}
