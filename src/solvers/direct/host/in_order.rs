//! Takes pivots in the order of the diagonal, which nearly always will do. That needs no search, so a small front
//! is done at once, and the threads can share a large one's panel.

use super::elimination::{Elimination, LEAST_PIVOT, Outcome, PANEL, eliminated};
use super::packed::{Packed, entries};
use super::slots::Slot;
use super::update::subtract_columns;
use crate::dense::number::{Number, largest};
use crate::device::cpu::for_each_chunk;
use crate::device::cpu::simd::with_fused_multiply_add;
use crate::solvers::direct::analysis::ROWS;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

/// The rows of a panel that one task takes. They stay in the L1 cache.
const STRIP: usize = 128;

/// A panel with fewer rows below its pivots stays on one thread.
const LEAST_SHARED_ROWS: usize = 3 * STRIP;

/// The columns of a panel that one task stores.
const STORED_COLUMNS: usize = 4;

/// The numbers that a front of so many rows needs for the strips of a panel.
pub(super) fn strips_len(rows: usize) -> usize {
    if rows < LEAST_SHARED_ROWS {
        0
    } else {
        2 * PANEL * rows.next_multiple_of(STRIP)
    }
}

impl<N: Number> Elimination<'_, N> {
    /// Takes the diagonal pivots of a small front, up to the first that will not do.
    pub fn eliminate_in_order(&mut self, borders: &mut [Packed<&mut [N]>; 2], threshold: f64) {
        let is_positive = self.pivoting.is_positive();
        let summed = self.slots.len();
        for slot in 0..summed {
            let column = self.sides[ROWS].column(slot);
            let pivot = if self.is_hermitian {
                column[0].real_part()
            } else {
                column[0]
            };
            let merit = if is_positive {
                pivot.to_complex().re
            } else {
                pivot.size()
            };
            let is_stable =
                is_positive || column.iter().all(|value| threshold * value.size() <= merit);
            if !(is_stable && (LEAST_PIVOT..f64::INFINITY).contains(&merit)) {
                return;
            }
            self.slots[slot].diagonal = pivot;
            self.outcome.eliminated += 1;
            let unit = pivot.reciprocal();
            let sides = 1 + usize::from(self.is_lu);
            for side in 0..sides {
                for (value, kept) in self.sides[side]
                    .column_mut(slot)
                    .iter_mut()
                    .zip(&mut self.columns[side][slot..])
                {
                    *kept = *value;
                    *value = *kept * unit;
                }
            }
            for (side, border) in borders.iter_mut().enumerate().take(sides) {
                let own = &self.columns[side];
                for column in slot + 1..own.len() {
                    let factor = (self.columns[sides - 1 - side][column] * unit)
                        .conjugate_if(self.is_hermitian);
                    if !factor.is_zero() {
                        let part = if column < summed {
                            self.sides[side].column_mut(column)
                        } else {
                            border.column_mut(column)
                        };
                        part.iter_mut()
                            .zip(&own[column..])
                            .for_each(|(sum, &value)| *sum -= value * factor);
                    }
                }
            }
        }
    }

    /// Takes the next `width` pivots of a large front if all of them will do, and else changes nothing.
    pub fn try_whole_panel(&mut self, width: usize, threshold: f64) -> bool {
        let first = self.outcome.eliminated;
        let below = first + width..self.sides[ROWS].rows;
        if below.len() < LEAST_SHARED_ROWS {
            return false;
        }
        let sides = 1 + usize::from(self.is_lu);

        // The square of the pivots is a small front.
        let mut triangles = [[N::zero(); entries(PANEL, PANEL)]; 2];
        let mut slots = [Slot::new(0); PANEL];
        let mut square = Elimination {
            sides: triangles
                .each_mut()
                .map(|values| Packed::new(&mut values[..], width, 0)),
            slots: &mut slots[..width],
            columns: self.columns.each_mut().map(|column| &mut column[..width]),
            strips: &mut [],
            scratch: &mut [],
            outcome: Outcome::default(),
            ..*self
        };
        for (side, column) in
            (0..sides).flat_map(|side| (0..width).map(move |column| (side, column)))
        {
            let source = &self.sides[side].column(first + column)[..width - column];
            square.sides[side]
                .column_mut(column)
                .copy_from_slice(source);
        }
        square.eliminate_in_order(&mut Default::default(), threshold);
        if square.outcome.eliminated < width {
            return false;
        }

        // A strip holds the columns of each side, one after another.
        let strip_len = sides * width * STRIP;
        let strips = &mut self.strips[..below.len().div_ceil(STRIP) * strip_len];
        let is_stable = AtomicBool::new(true);
        let is_checked = !self.pivoting.is_positive();
        for_each_chunk(strips, strip_len, |places, strip| {
            let top = below.start + places.start / strip_len * STRIP;
            let rows = STRIP.min(below.end - top);
            for (side, columns) in strip.chunks_mut(width * STRIP).enumerate() {
                let pivots = eliminated(
                    &square.sides,
                    square.slots,
                    side,
                    square.is_lu,
                    square.is_hermitian,
                );
                with_fused_multiply_add(
                    #[inline(always)]
                    || {
                        for column in 0..width {
                            let (earlier, later) = columns.split_at_mut(column * STRIP);
                            let sums = &mut later[..rows];
                            sums.copy_from_slice(
                                &self.sides[side].below(top, first + column)[..rows],
                            );
                            subtract_columns(
                                sums,
                                0..column,
                                #[inline(always)]
                                |pivot| (&earlier[pivot * STRIP..], pivots.right(pivot, column)),
                            );
                            let unit = pivots.slots[column].diagonal.reciprocal();
                            sums.iter_mut().for_each(|sum| *sum = *sum * unit);
                            if is_checked
                                && side == ROWS
                                && !(..=1.0 / threshold).contains(&largest(sums))
                            {
                                is_stable.store(false, Relaxed);
                            }
                        }
                    },
                );
            }
        });
        if !is_stable.into_inner() {
            return false;
        }

        for side in 0..sides {
            self.sides[side].for_each_group(
                first..below.start,
                STORED_COLUMNS,
                true,
                |columns, mut target| {
                    for column in columns.map(|column| column - first) {
                        let (top, rest) = target
                            .column_mut(first + column)
                            .split_at_mut(width - column);
                        top.copy_from_slice(square.sides[side].column(column));
                        for (rows, strip) in rest.chunks_mut(STRIP).zip(strips.chunks(strip_len)) {
                            rows.copy_from_slice(
                                &strip[(side * width + column) * STRIP..][..rows.len()],
                            );
                        }
                    }
                },
            );
        }
        for (slot, found) in self.slots[first..].iter_mut().zip(&*square.slots) {
            slot.diagonal = found.diagonal;
        }
        self.outcome.eliminated += width;
        true
    }
}
