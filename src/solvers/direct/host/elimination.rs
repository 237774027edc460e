//! Eliminates the pivots of one front, as L D U with unit triangles. For a symmetric matrix, U mirrors L
//! and D may have 2x2 blocks.
//!
//! Columns are found a panel at a time, each from the earlier ones of its panel, so that the later columns
//! are all in one state and any of them can be exchanged. Pivots that are too small are
//! left for the parent.

use super::packed::Packed;
use super::slots::Slot;
use super::update::Eliminated;
use crate::dense::number::Number;
use crate::device::cpu::simd::with_fused_multiply_add;
use crate::error::Result;
use crate::solvers::direct::analysis::{COLUMNS, ROWS, Side};
use crate::solvers::direct::engine::Pivoting;

pub(super) const PANEL: usize = 32;

/// Up to so many rows, updating the whole front after each pivot is faster than packing for a product.
const MOST_SMALL_ROWS: usize = 16;

/// The shares of its column's largest entry that a pivot must reach. Each is tried until no pivot is left
/// that does. Up to a quarter, a root always has a pivot unless it is singular.
pub(super) const RELAXED_THRESHOLDS: [f64; 2] = [0.05, 1e-8];
const STRICT_THRESHOLDS: [f64; 1] = [0.25];

/// In a scaled matrix, anything less is zero. Its reciprocal could overflow.
pub(super) const LEAST_PIVOT: f64 = 1e-300;

#[derive(Clone, Copy, Default)]
pub(super) struct Outcome {
    pub eliminated: usize,
    pub has_odd_row_exchanges: bool,
    /// The pivot of the next slot, if that ended the factorisation.
    pub breakdown: Option<f64>,
}

pub(super) struct Elimination<'a, N> {
    /// The fully summed columns of each side.
    pub sides: [Packed<&'a mut [N]>; 2],
    pub slots: &'a mut [Slot<N>],
    pub is_lu: bool,
    pub is_hermitian: bool,
    pub pivoting: Pivoting,
    /// The last rows that are dense in the matrix.
    pub dense_rows: usize,
    /// Room for two columns, for the strips of a panel, and for packing.
    pub columns: [&'a mut [N]; 2],
    pub strips: &'a mut [N],
    pub scratch: &'a mut [f64],
    pub outcome: Outcome,
}

impl<N: Number> Elimination<'_, N> {
    /// `borders` has the other columns of each side. `report` is told of the pivots of each panel.
    pub fn run(
        mut self,
        mut borders: [Packed<&mut [N]>; 2],
        mut report: impl FnMut(usize) -> Result<()>,
    ) -> Result<Outcome> {
        let summed = self.slots.len();
        let thresholds: &[f64] = match self.pivoting {
            Pivoting::Strict => &STRICT_THRESHOLDS,
            _ => &RELAXED_THRESHOLDS,
        };
        if self.sides[ROWS].rows <= MOST_SMALL_ROWS {
            self.eliminate_in_order(&mut borders, thresholds[0]);
            if self.outcome.eliminated == summed {
                return report(summed).map(|()| self.outcome);
            }
        }
        let first_pending = self.outcome.eliminated;
        for &threshold in thresholds {
            while self.outcome.eliminated < summed {
                let before = self.outcome.eliminated;
                let mut untried = summed;
                while self.outcome.eliminated < untried {
                    let width = PANEL.min(untried - self.outcome.eliminated);
                    // A lower threshold is only for the best pivot that a search finds.
                    let pivots = match threshold == thresholds[0]
                        && self.try_whole_panel(width, threshold)
                    {
                        true => width,
                        false => with_fused_multiply_add(
                            #[inline(always)]
                            || self.search_panel(threshold, &mut untried),
                        ),
                    };
                    if self.outcome.breakdown.is_some() {
                        return Ok(self.outcome);
                    }
                    self.update_summed(pivots);
                    report(pivots)?;
                }
                if self.outcome.eliminated == before {
                    break;
                }
            }
        }
        for (side, border) in borders
            .into_iter()
            .enumerate()
            .take(1 + usize::from(self.is_lu))
        {
            let columns = summed..border.rows;
            let eliminated =
                eliminated(&self.sides, self.slots, side, self.is_lu, self.is_hermitian);
            eliminated.update(
                first_pending..self.outcome.eliminated,
                border,
                columns,
                self.scratch,
            );
        }
        for slot in 0..summed {
            for side in [ROWS, COLUMNS] {
                let origin = self.slots[slot].origins[side];
                self.slots[origin as usize].places[side] = slot as u32;
            }
        }
        Ok(self.outcome)
    }

    /// Brings the later fully summed columns up to date with the last few pivots.
    fn update_summed(&mut self, count: usize) {
        let end = self.outcome.eliminated;
        let [lower, upper] = &mut self.sides;
        let (lower, later_lower) = lower.split(end);
        let (upper, later_upper) = match self.is_lu {
            true => upper.split(end),
            false => Default::default(),
        };
        let done = [lower, upper];
        for (side, later) in [later_lower, later_upper]
            .into_iter()
            .enumerate()
            .take(1 + usize::from(self.is_lu))
        {
            let eliminated = eliminated(&done, self.slots, side, self.is_lu, self.is_hermitian);
            eliminated.update(end - count..end, later, end..self.slots.len(), self.scratch);
        }
    }
}

#[inline(always)]
pub(super) fn eliminated<'a, N: Number, S: std::ops::Deref<Target = [N]>>(
    sides: &'a [Packed<S>; 2],
    slots: &'a [Slot<N>],
    side: Side,
    is_lu: bool,
    is_hermitian: bool,
) -> Eliminated<'a, N> {
    Eliminated {
        own: sides[side].view(),
        other: sides[side ^ usize::from(is_lu)].view(),
        slots,
        is_hermitian,
    }
}
