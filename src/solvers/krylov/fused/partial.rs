//! Sums across ranks.
//!
//! An operation leaves the sums of this rank's part. They stay partial until an operation or the
//! host needs one, and all that have gathered by then share one reduction. A test of a partial sum
//! waits with it.

use std::ops::Range;

use num_complex::Complex64;

use super::Fused;
use crate::device::Context;
use crate::error::Result;
use crate::scalar::Scalar;
use crate::solvers::krylov::scalars::{Ratio, Slot, Sums};

/// The results of one operation.
#[derive(Clone, Copy)]
pub(super) enum Partial {
    Sums(Sums),
    /// So many inner products, in adjacent slots.
    Products(Slot, usize),
}

impl Partial {
    fn slots(self) -> (Slot, usize) {
        match self {
            Self::Sums(Sums(first)) => (first, Sums::SLOTS),
            Self::Products(first, count) => (first, count),
        }
    }
}

impl<T: Scalar> Fused<T> {
    pub(super) fn note(&mut self, results: Partial) {
        if self.part.ranks.are_several() {
            self.partial.push(results);
        }
    }

    /// Whether it names a sum that is still partial.
    pub(super) fn is_partial(&self, ratio: Ratio) -> bool {
        let oldest = self.partial.first();
        oldest.is_some_and(|oldest| ratio.names_any_from(oldest.slots().0))
    }

    /// Adds the other ranks' parts to every partial sum. It waits, and leaves them fetched too.
    pub fn complete_sums(&mut self, cx: &Context<'_>) -> Result<()> {
        let places = |results: &Partial| self.places(results.slots());
        let join = |a: Range<usize>, b: Range<usize>| a.start.min(b.start)..a.end.max(b.end);
        let Some(all) = self.partial.iter().map(places).reduce(join) else {
            return Ok(());
        };
        let on_device = self.scalars.view().slice(all.clone());
        cx.copy_to_host(on_device, &mut self.fetched[all.clone()])?;

        let mut summed = Vec::new();
        for results in &self.partial {
            match *results {
                Partial::Sums(sums) => {
                    summed.extend(
                        sums.terms()
                            .into_iter()
                            .flat_map(|slot| self.places((slot, 1))),
                    );
                }
                Partial::Products(..) => summed.extend(self.places(results.slots())),
            }
        }
        let mut values = Vec::from_iter(summed.iter().map(|&place| self.fetched[place]));
        self.part.ranks.reduce(&mut values, |a, b| a + b)?;
        for (place, value) in summed.into_iter().zip(values) {
            self.fetched[place] = value;
        }
        for results in std::mem::take(&mut self.partial) {
            if let Partial::Sums(sums) = results {
                self.set_fetched(sums, |fused, column| {
                    let [square, dot] = sums.terms().map(|slot| fused.value(slot, column));
                    (square.re, dot)
                });
            }
        }
        cx.copy_from_host(
            &self.fetched[all.clone()],
            self.scalars.view_mut().slice(all),
        )
    }

    /// Spares the reduction of <y, y> after a subtraction that has changed y little. By Pythagoras it
    /// is what it was `before`, less the squares of so many weights.
    pub fn infer_square(
        &mut self,
        cx: &Context<'_>,
        after: Sums,
        before: Sums,
        (weights, count): (Slot, usize),
    ) -> Result<()> {
        if self.partial.pop().is_none() {
            return Ok(());
        }
        self.set_fetched(after, |fused, column| {
            let squared_weight = |place| fused.value(weights.offset(place), column).norm_sqr();
            let removed: f64 = (0..count).map(squared_weight).sum();
            let left = fused.value(before.square(), column).re - removed;
            (left.clamp(0.0, f64::INFINITY), Complex64::ZERO)
        });
        let own = self.places((after.0, Sums::SLOTS));
        cx.copy_from_host(
            &self.fetched[own.clone()],
            self.scalars.view_mut().slice(own),
        )
    }

    /// Writes the host's copy of some sums, from each column's square and inner product.
    fn set_fetched(&mut self, sums: Sums, terms: impl Fn(&Self, usize) -> (f64, Complex64)) {
        let first = self.places((sums.0, 1)).start;
        for column in 0..self.columns {
            let (square, dot) = terms(self, column);
            for (offset, value) in Sums::values(square, dot).into_iter().enumerate() {
                self.fetched[first + offset * self.columns + column] = value;
            }
        }
    }

    /// Where all columns' scalars of some adjacent slots lie.
    fn places(&self, (first, count): (Slot, usize)) -> Range<usize> {
        let start = self.ring.place(first) * self.columns;
        start..start + count * self.columns
    }
}
