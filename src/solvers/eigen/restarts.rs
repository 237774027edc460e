//! What block Lanczos and block bidiagonalisation share: their sizes, their first block, and when to trust a block
//! to have found every copy of a value.

use super::accuracy::Accuracy;
use super::space::{Block, Space};
use crate::dense::number::Number;
use crate::dense::small::Small;
use crate::device::View;
use crate::error::Result;
use crate::reorder::adjacency::scramble;

/// The blocks that a basis has room for beyond the wanted vectors, and its least size.
const DEPTH: usize = 10;
const LEAST_CAPACITY: usize = 24;

/// Values that differ by up to so many times their resolution may hide others among them.
const CLUSTER: f64 = 16.0;

#[derive(Clone, Copy)]
pub(super) struct Sizes {
    pub wanted: usize,
    /// The vectors of a block.
    pub width: usize,
}

impl Sizes {
    /// The block is wide enough that the iterations that are left span the wanted vectors.
    pub fn new(wanted: usize, width: usize, iterations_left: usize) -> Self {
        let width = width.max(wanted.div_ceil(iterations_left.max(1)));
        Self {
            wanted,
            width: width.min(wanted),
        }
    }

    /// The most vectors before a restart. Wide blocks get fewer steps, which bounds the memory.
    pub fn capacity(self) -> usize {
        let beyond = (DEPTH * self.width).min(LEAST_CAPACITY + 5 * self.wanted);
        (self.wanted + beyond.max(self.wanted)).max(LEAST_CAPACITY)
    }

    /// The vectors that a restart keeps.
    pub fn kept(self) -> usize {
        self.wanted + (self.capacity() - self.wanted) / 3
    }

    /// Whether to solve the projected problem at this size, having last done so at `checked`. That takes the cube
    /// of the size, so those above `cheap_size` wait.
    pub fn is_check_due(self, len: usize, checked: usize, cheap_size: usize) -> bool {
        len >= self.wanted && (len <= cheap_size || 3 * len >= 4 * checked)
    }

    /// A block finds no more copies of a value than it has vectors. So one that has found as many may have missed
    /// some, which matters unless the last wanted value is among them.
    pub fn may_have_missed(self, accuracy: &Accuracy) -> bool {
        let values = &accuracy.values[..accuracy.demands.count];
        let is_full_cluster = |first: usize| {
            let is_within = |other: usize, factor: f64| {
                (values[other] - values[first]).abs() <= factor * accuracy.resolution(first)
            };
            is_within(first + self.width - 1, CLUSTER) && !is_within(values.len() - 1, 1.0)
        };
        (0..values.len().saturating_sub(self.width)).any(is_full_cluster)
    }

    /// Noise. A guess is mixed into it at an equal weight, so that a poor one hides nothing.
    pub fn first_block<N: Number>(
        self,
        space: Space<'_>,
        guess: Option<View<'_, N>>,
        seed: u64,
    ) -> Result<Block<N>> {
        let mut block = space.noise(self.width, seed)?;
        if let Some(guess) = guess {
            let lengths = space.lengths(guess)?;
            let noise_length = (space.dimension as f64 / 12.0).sqrt();
            let weights = Small::from_fn(lengths.len(), self.width, |row, column| {
                let weight =
                    scramble((row * self.width + column) as u64) as i64 as f64 / i64::MAX as f64;
                let weight = weight * noise_length / lengths[row];
                N::from_real(if weight.is_finite() { weight } else { 0.0 })
            })?;
            space.combine((guess, &weights), 1.0, block.all_mut())?;
        }
        Ok(block)
    }
}

/// Replaces the first columns of a basis with these combinations of them, and moves the `following` ones up.
pub(super) fn restart<N: Number>(
    space: Space<'_>,
    basis: &mut Block<N>,
    weights: &Small<N>,
    following: usize,
) -> Result<()> {
    let Small { rows, cols, .. } = *weights;
    let mut kept = space.zeros(cols + following)?;
    space.combine((basis.part(0..rows), weights), 0.0, kept.part_mut(0..cols))?;
    let moved = kept.part_mut(cols..cols + following);
    space.cx.copy(basis.part(rows..rows + following), moved)?;
    space
        .cx
        .copy(kept.all(), basis.part_mut(0..cols + following))
}
