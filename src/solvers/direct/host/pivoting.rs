//! Finds a panel's pivots one at a time, with exchanges. A pivot must not be too small for its column.

use std::ops::Range;

use super::elimination::{Elimination, LEAST_PIVOT, PANEL, RELAXED_THRESHOLDS, eliminated};
use super::slots::Pair;
use super::update::subtract_columns;
use crate::dense::number::{Number, largest};
use crate::solvers::direct::analysis::{COLUMNS, ROWS, Side};

enum Attempt {
    Eliminated(usize),
    TooSmall,
    /// Nothing can follow: the column is zero, or this pivot is not positive.
    Breakdown(f64),
}

impl<N: Number> Elimination<'_, N> {
    /// Gives the number of pivots. Slots that fail are moved past `untried`.
    #[inline(always)]
    pub fn search_panel(&mut self, threshold: f64, untried: &mut usize) -> usize {
        let first = self.outcome.eliminated;
        while self.outcome.eliminated < (first + PANEL).min(*untried) {
            let next = self.outcome.eliminated;
            self.find_column(ROWS, first, next, 0);
            let attempt = match (self.pivoting.is_positive(), self.is_lu) {
                (true, _) => self.try_positive(next),
                (false, true) => self.try_any_row(first, next, threshold),
                (false, false) => self.try_symmetric(first, next..*untried, threshold),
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

    /// Puts a column of a side into one of the two rooms, less the share of the pivots from `first` on.
    #[inline(always)]
    fn find_column(&mut self, side: Side, first: usize, column: usize, room: usize) {
        let eliminated = eliminated(&self.sides, self.slots, side, self.is_lu, self.is_hermitian);
        let sums = &mut self.columns[room][column..];
        sums.copy_from_slice(eliminated.own.column(column));
        subtract_columns(
            sums,
            first..self.outcome.eliminated,
            #[inline(always)]
            |pivot| {
                (
                    eliminated.own.below(column, pivot),
                    eliminated.right(pivot, column),
                )
            },
        );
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
    fn try_symmetric(&mut self, first: usize, untried: Range<usize>, threshold: f64) -> Attempt {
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
        let [own_rest, other_rest] =
            [own, other].map(|column| largest(&column[next + 1..self.weighed_rows(threshold)]));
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
        let (weighed, others) = self.columns[0].split_at(self.weighed_rows(threshold));
        let largest_weighed = largest(&weighed[slot..]);
        let is_usable = (LEAST_PIVOT..f64::INFINITY).contains(&(largest_weighed + largest(others)));
        is_usable.then(|| (threshold * largest_weighed).max(LEAST_PIVOT))
    }

    /// The rows that a pivot is compared with. The last resort leaves out dense rows: a constraint in other units than
    /// the rest of the matrix would delay every pivot to the root.
    #[inline(always)]
    fn weighed_rows(&self, threshold: f64) -> usize {
        self.sides[ROWS].rows
            - if threshold < RELAXED_THRESHOLDS[0] {
                self.dense_rows
            } else {
                0
            }
    }

    /// The first of the largest in the column that was found.
    fn largest_row(&self, rows: Range<usize>) -> usize {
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
