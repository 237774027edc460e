//! Eliminates the pivots of one front, as L D U with unit triangles. For a symmetric matrix, U mirrors L
//! and D may have 2x2 blocks.
//!
//! Columns are found a panel at a time, each from the earlier ones of its panel, so that the later columns
//! are all in one state and any of them can be exchanged. A pivot must not be too small for its column.
//! Those that fail are left for the parent.

use super::packed::Packed;
use super::update::Eliminated;
use crate::device::cpu::simd::with_fused_multiply_add;
use crate::error::Result;
use crate::solvers::direct::analysis::{COLUMNS, ROWS, Side};
use crate::solvers::direct::engine::Pivoting;
use crate::solvers::direct::number::{Number, largest};

const PANEL: usize = 32;

/// Up to so many rows, updating the whole front after each pivot is faster than packing for a product.
const MOST_SMALL_ROWS: usize = 16;

/// The shares of its column's largest entry that a pivot must reach. Each is tried until no pivot is left
/// that does. Up to a quarter, a root always has a pivot unless it is singular.
const RELAXED_THRESHOLDS: [f64; 2] = [0.05, 1e-8];
const STRICT_THRESHOLDS: [f64; 1] = [0.25];

/// In a scaled matrix, anything less is zero. Its reciprocal could overflow.
const LEAST_PIVOT: f64 = 1e-300;

/// One of the rows and columns of a front that are fully summed.
#[derive(Clone, Copy)]
pub(super) struct Slot<N> {
    /// D's entry, and the one below it.
    pub diagonal: N,
    pub below: N,
    /// For each side: where this slot's line was assembled, and where the line that was assembled here is.
    pub origins: [u32; 2],
    pub places: [u32; 2],
}

impl<N: Number> Slot<N> {
    pub fn new(number: usize) -> Self {
        Self {
            diagonal: N::zero(),
            below: N::zero(),
            origins: [number as u32; 2],
            places: [number as u32; 2],
        }
    }

    #[inline(always)]
    pub fn starts_pair(&self) -> bool {
        !self.below.is_zero()
    }
}

/// A 2x2 pivot.
pub(super) struct Pair<N> {
    pub first: N,
    pub second: N,
    pub below: N,
    pub above: N,
}

impl<N: Number> Pair<N> {
    pub fn new(first: N, below: N, second: N, is_hermitian: bool) -> Self {
        Self {
            first,
            second,
            below,
            above: below.conjugate_if(is_hermitian),
        }
    }

    pub fn determinant(&self) -> N {
        self.first * self.second - self.below * self.above
    }

    pub fn inverse(&self) -> Self {
        let unit = self.determinant().reciprocal();
        Self {
            first: self.second * unit,
            second: self.first * unit,
            below: -self.below * unit,
            above: -self.above * unit,
        }
    }
}

enum Attempt {
    Eliminated(usize),
    TooSmall,
    /// Nothing can follow: the column is zero, or this pivot is not positive.
    Breakdown(f64),
}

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
    /// Room for two columns, and for packing.
    pub columns: [&'a mut [N]; 2],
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
                    let pivots = with_fused_multiply_add(
                        #[inline(always)]
                        || self.panel(threshold, &mut untried),
                    );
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

    /// Takes the diagonal pivots of a small front, up to the first that will not do.
    fn eliminate_in_order(&mut self, borders: &mut [Packed<&mut [N]>; 2], threshold: f64) {
        let is_positive = matches!(
            self.pivoting,
            Pivoting::Positive | Pivoting::PositiveRealPart
        );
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

    /// Gives the number of pivots. Slots that fail are moved past `untried`.
    #[inline(always)]
    fn panel(&mut self, threshold: f64, untried: &mut usize) -> usize {
        let first = self.outcome.eliminated;
        while self.outcome.eliminated < (first + PANEL).min(*untried) {
            let next = self.outcome.eliminated;
            self.find_column(ROWS, first, next, 0);
            let attempt = match self.pivoting {
                Pivoting::Positive | Pivoting::PositiveRealPart => self.try_positive(next),
                _ if self.is_lu => self.try_any_row(first, next, threshold),
                _ => self.try_symmetric(first, next..*untried, threshold),
            };
            match attempt {
                Attempt::Eliminated(count) => self.outcome.eliminated += count,
                Attempt::TooSmall => {
                    *untried -= 1;
                    self.exchange(next, *untried);
                }
                Attempt::Breakdown(pivot) => {
                    self.outcome.breakdown = Some(pivot);
                    break;
                }
            }
        }
        self.outcome.eliminated - first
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

    /// Puts a column of a side into one of the two rooms, less the share of the pivots from `first` on.
    #[inline(always)]
    fn find_column(&mut self, side: Side, first: usize, column: usize, room: usize) {
        const AT_ONCE: usize = 4;
        let eliminated = eliminated(&self.sides, self.slots, side, self.is_lu, self.is_hermitian);
        let sums = &mut self.columns[room][column..];
        sums.copy_from_slice(eliminated.own.column(column));
        let len = sums.len();
        let term = |pivot| {
            (
                &eliminated.own.below(column, pivot)[..len],
                eliminated.right(pivot, column),
            )
        };
        let mut pivot = first;
        while pivot + AT_ONCE <= self.outcome.eliminated {
            let [a, b, c, d] = [
                term(pivot),
                term(pivot + 1),
                term(pivot + 2),
                term(pivot + 3),
            ];
            for (row, sum) in sums.iter_mut().enumerate() {
                *sum -= (a.0[row] * a.1 + b.0[row] * b.1) + (c.0[row] * c.1 + d.0[row] * d.1);
            }
            pivot += AT_ONCE;
        }
        for (values, factor) in (pivot..self.outcome.eliminated).map(term) {
            sums.iter_mut()
                .zip(values)
                .for_each(|(sum, &value)| *sum -= value * factor);
        }
        if self.is_hermitian {
            sums[0] = sums[0].real_part();
        }
    }

    /// Stores a column of a side from one of the two rooms, divided by the pivot.
    #[inline(always)]
    fn store_column(&mut self, side: Side, slot: usize, room: usize) {
        let unit = self.slots[slot].diagonal.reciprocal();
        let values = self.sides[side]
            .column_mut(slot)
            .iter_mut()
            .zip(&self.columns[room][slot..]);
        values.for_each(|(value, &sum)| *value = sum * unit);
    }

    #[inline(always)]
    fn accept(&mut self, slot: usize) -> Attempt {
        self.slots[slot].diagonal = self.columns[0][slot];
        self.store_column(ROWS, slot, 0);
        Attempt::Eliminated(1)
    }

    #[inline(always)]
    fn try_positive(&mut self, slot: usize) -> Attempt {
        match self.columns[0][slot].to_complex().re {
            pivot if pivot >= LEAST_PIVOT => self.accept(slot),
            pivot => Attempt::Breakdown(pivot),
        }
    }

    /// The diagonal if it will do, and else the largest entry in a fully summed row.
    #[inline(always)]
    fn try_any_row(&mut self, first: usize, slot: usize, threshold: f64) -> Attempt {
        let Some(least) = self.least_pivot(slot, threshold) else {
            return Attempt::Breakdown(0.0);
        };
        if self.columns[0][slot].size() < least || threshold < RELAXED_THRESHOLDS[0] {
            let row = self.largest_row(slot..self.slots.len());
            if self.columns[0][row].size() < least {
                return Attempt::TooSmall;
            }
            self.exchange_rows(slot, row);
        }
        self.find_column(COLUMNS, first, slot, 1);
        let attempt = self.accept(slot);
        self.store_column(COLUMNS, slot, 1);
        attempt
    }

    /// The diagonal if it will do, and else a 2x2 pivot with the largest entry, by Duff and Reid's test.
    #[inline(always)]
    fn try_symmetric(
        &mut self,
        first: usize,
        untried: std::ops::Range<usize>,
        threshold: f64,
    ) -> Attempt {
        let slot = untried.start;
        let Some(least) = self.least_pivot(slot, threshold) else {
            return Attempt::Breakdown(0.0);
        };
        if self.columns[0][slot].size() >= least {
            return self.accept(slot);
        }
        if untried.len() < 2 {
            return Attempt::TooSmall;
        }
        let next = slot + 1;
        let partner = self.largest_row(next..untried.end);
        self.exchange(next, partner);
        self.columns[0].swap(next, partner);
        self.find_column(ROWS, first, next, 1);

        let [own, other] = &self.columns;
        let pair = Pair::new(own[slot], own[next], other[next], self.is_hermitian);
        let [own_rest, other_rest] = [own, other].map(|column| largest(&column[next + 1..]));
        let link = pair.below.size();
        let growth = (pair.second.size() * own_rest + link * other_rest)
            .max(link * own_rest + pair.first.size() * other_rest);
        let determinant = pair.determinant().size();
        let least = (threshold * growth).max(link * link / 2.0).max(LEAST_PIVOT);
        if link == 0.0 || determinant < least {
            return Attempt::TooSmall;
        }
        self.slots[slot].diagonal = pair.first;
        self.slots[slot].below = pair.below;
        self.slots[next].diagonal = pair.second;
        let inverse = pair.inverse();
        *self.sides[ROWS].at(next, slot) = N::zero();
        for (column, factors) in [
            (slot, [inverse.first, inverse.below]),
            (next, [inverse.above, inverse.second]),
        ] {
            let values = &mut self.sides[ROWS].column_mut(column)[next + 1 - column..];
            for ((value, &own), &other) in values
                .iter_mut()
                .zip(&own[next + 1..])
                .zip(&other[next + 1..])
            {
                *value = own * factors[0] + other * factors[1];
            }
        }
        Attempt::Eliminated(2)
    }

    /// There is none if the column is zero, or has overflowed.
    #[inline(always)]
    fn least_pivot(&self, slot: usize, threshold: f64) -> Option<f64> {
        let largest = largest(&self.columns[0][slot..]);
        (LEAST_PIVOT..f64::INFINITY)
            .contains(&largest)
            .then(|| (threshold * largest).max(LEAST_PIVOT))
    }

    /// The first of the largest in the column that was found.
    fn largest_row(&self, rows: std::ops::Range<usize>) -> usize {
        let size = |row: &usize| self.columns[0][*row].size();
        rows.rev()
            .max_by(|a, b| size(a).total_cmp(&size(b)))
            .expect("there is a row")
    }

    /// Exchanges two entries of the whole front. Mirrored ones are conjugated as need be.
    #[inline(always)]
    fn exchange_entries(&mut self, first: [usize; 2], second: [usize; 2]) {
        let is_mirrored = (first[0] < first[1]) != (second[0] < second[1]);
        let is_conjugated = self.is_hermitian && is_mirrored;
        let value = self.entry(first).conjugate_if(is_conjugated);
        *self.entry(first) =
            std::mem::replace(self.entry(second), value).conjugate_if(is_conjugated);
    }

    #[inline(always)]
    fn entry(&mut self, [row, column]: [usize; 2]) -> &mut N {
        match row >= column {
            true => self.sides[ROWS].at(row, column),
            false => self.sides[usize::from(self.is_lu)].at(column, row),
        }
    }

    /// Exchanges the rows and the columns of two slots, of which `low` is not the later.
    fn exchange(&mut self, low: usize, high: usize) {
        if low == high {
            return;
        }
        for other in (0..self.sides[ROWS].rows).filter(|&other| other != low && other != high) {
            self.exchange_entries([other, low], [other, high]);
            if self.is_lu {
                self.exchange_entries([low, other], [high, other]);
            }
        }
        self.exchange_entries([low, low], [high, high]);
        self.exchange_entries([high, low], [low, high]);
        self.slots.swap(low, high);
    }

    /// For LU. The column that was found follows.
    fn exchange_rows(&mut self, low: usize, high: usize) {
        if low == high {
            return;
        }
        (0..self.sides[ROWS].rows)
            .for_each(|column| self.exchange_entries([low, column], [high, column]));
        self.columns[0].swap(low, high);
        let origin = self.slots[low].origins[ROWS];
        self.slots[low].origins[ROWS] =
            std::mem::replace(&mut self.slots[high].origins[ROWS], origin);
        self.outcome.has_odd_row_exchanges ^= true;
    }
}

#[inline(always)]
fn eliminated<'a, N: Number, S: std::ops::Deref<Target = [N]>>(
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
