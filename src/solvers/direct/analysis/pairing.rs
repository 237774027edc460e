//! Gives each unknown with a weak diagonal a neighbour of its own, which is eliminated before it.
//!
//! That fills its diagonal, as a velocity does for a pressure. Two weak partners form a 2x2 pivot.

use crate::error::{Result, collected, filled, reserve};
use crate::reorder::adjacency::NONE;
use crate::reorder::dissection::densest_row;
use crate::solvers::direct::pattern::Lines;

/// A diagonal entry is weak below this share of its row's largest, and so is the link to a partner.
const WEAK: f64 = 0.01;

pub(super) struct Pairing {
    /// For each weak unknown that has one.
    partners: Vec<u32>,
    is_weak: Vec<bool>,
    /// Whether each weak unknown has a partner with which it makes a good pivot.
    pub is_complete: bool,
}

impl Pairing {
    /// `sizes` are those of the scaled entries.
    pub fn new(rows: &Lines, sizes: &[f64]) -> Result<Self> {
        let size_at = |row, column| rows.find(row, column).map_or(0.0, |entry| sizes[entry]);
        // Dense rows come last, and can serve few others.
        let densest = densest_row(rows.len());
        let largest = |row: usize| {
            let sparse = rows
                .entries(row)
                .filter(|&(_, column)| rows.span(column).len() <= densest);
            sparse.map(|(entry, _)| sizes[entry]).fold(0.0, f64::max)
        };
        let is_weak = |row| {
            // No scaled entry reaches 4, so most rows need no closer look.
            let diagonal = size_at(row, row);
            diagonal < 4.0 * WEAK && diagonal <= WEAK * largest(row)
        };
        let is_weak = collected((0..rows.len()).map(is_weak))?;
        let mut pairing = Self {
            partners: filled(NONE, rows.len())?,
            is_weak,
            is_complete: true,
        };
        let mut is_taken = filled(false, rows.len())?;
        for row in 0..rows.len() {
            let is_weak = &pairing.is_weak;
            if !is_weak[row] || is_taken[row] {
                continue;
            }
            let free = rows
                .entries(row)
                .filter(|&(_, other)| other != row && !is_taken[other]);
            let links = free.map(|(entry, other)| (other, sizes[entry].min(size_at(other, row))));
            // A strong partner needs no 2x2 pivot, so it counts double.
            let merit =
                |&(other, link): &(usize, f64)| if is_weak[other] { link } else { 2.0 * link };
            let best = links.max_by(|a, b| merit(a).total_cmp(&merit(b)));
            let Some((partner, link)) = best.filter(|&(_, link)| link > 0.0) else {
                pairing.is_complete = false;
                continue;
            };
            pairing.is_complete &= link >= WEAK * largest(row);
            is_taken[row] = true;
            is_taken[partner] = true;
            pairing.join(row, partner);
        }
        Ok(pairing)
    }

    fn join(&mut self, first: usize, second: usize) {
        for (own, other) in [(first, second), (second, first)] {
            if self.is_weak[own] {
                self.partners[own] = other as u32;
            }
        }
    }

    /// Pairs neighbours along the cycles of a matching instead, after Duff and Pralet.
    pub fn follow(&mut self, mut matching: Vec<u32>) -> Result<()> {
        self.partners.fill(NONE);
        let mut cycle = Vec::new();
        reserve(&mut cycle, matching.len())?;
        for start in 0..matching.len() {
            cycle.clear();
            let mut unknown = start;
            while matching[unknown] != NONE {
                cycle.push(unknown);
                unknown = std::mem::replace(&mut matching[unknown], NONE) as usize;
            }
            // An odd cycle leaves its last one single.
            if let Some(strong) = cycle.iter().position(|&unknown| !self.is_weak[unknown]) {
                cycle.rotate_left(strong + 1);
            }
            cycle
                .chunks_exact(2)
                .for_each(|pair| self.join(pair[0], pair[1]));
        }
        Ok(())
    }

    pub fn is_needed(&self) -> bool {
        self.is_weak.contains(&true)
    }

    /// Whether two unknowns form a 2x2 pivot.
    pub fn are_bound(&self, first: u32, second: u32) -> bool {
        self.partners[first as usize] == second && self.partners[second as usize] == first
    }

    /// Moves each weak unknown that comes before its partner to just after it.
    pub fn postpone(&self, order: &[u32]) -> Result<Vec<u32>> {
        let mut is_met = filled(false, order.len())?;
        let mut waiting = filled(NONE, order.len())?;
        let mut new_order = Vec::new();
        reserve(&mut new_order, order.len())?;
        for &unknown in order {
            is_met[unknown as usize] = true;
            let partner = self.partners[unknown as usize];
            if partner != NONE && !is_met[partner as usize] {
                waiting[partner as usize] = unknown;
                continue;
            }
            new_order.push(unknown);
            new_order.extend(Some(waiting[unknown as usize]).filter(|&weak| weak != NONE));
        }
        Ok(new_order)
    }
}
