//! The compressed rows that a product runs on: the matrix's own, or a rearranged copy.
//!
//! A transposed product runs on an explicit transpose, made by a stable sort. That needs no atomics, so
//! it repeats to the bit, and every later step serves it unchanged. COO is compressed the same way.

mod blocks;
mod values;

pub(super) use blocks::hidden_side;
pub(super) use values::Values;

use crate::device::{RawBuffer, Work};
use crate::error::Result;
use crate::matrix::{BsrShape, Format, Storage};
use crate::ops::spmv::Operation;
use crate::primitives::check::{Indices, inspect};
use crate::primitives::indices::{self, Gather};
use crate::primitives::sort;

/// A checked pattern.
pub(super) struct Pattern {
    pub shape: BsrShape,
    pub blocks: usize,
    pub longest_row: usize,
    pub offsets: RawBuffer,
    pub columns: RawBuffer,
    /// Whether those two are a copy, not the matrix's own.
    pub is_copy: bool,
    /// How the values follow from the matrix's, if they are not the same.
    pub gather: Option<Gather>,
    /// What was done, for the description.
    pub steps: Vec<String>,
}

impl Pattern {
    /// The rows of the matrix after `operation`, and if `find_blocks`, in any dense blocks that it holds.
    /// The matrix's own pattern is checked, and has `longest_row`.
    pub fn new(
        matrix: &Storage,
        operation: Operation,
        longest_row: usize,
        find_blocks: bool,
        work: &Work<'_>,
    ) -> Result<Self> {
        let Storage { shape, blocks, format, .. } = *matrix;
        let transposes = (operation != Operation::None) != (format == Format::Csc);
        let conjugate = operation == Operation::ConjugateTranspose && matrix.element().is_complex();
        let gather =
            conjugate.then_some(Gather { order: None, count: blocks, unit: shape.block_size(), conjugate });
        let (offsets, columns) = (matrix.offsets.clone(), matrix.columns.clone());
        let steps = conjugate.then(|| "conjugated".into()).into_iter().collect();
        let mut pattern =
            Self { shape, blocks, longest_row, offsets, columns, is_copy: false, gather, steps };
        if format == Format::Coo {
            pattern = pattern.sorted(&matrix.offsets, transposes, work)?;
        }
        // Blocks are found before a transpose, which then has fewer to sort.
        if find_blocks {
            pattern = pattern.in_blocks(work)?;
        }
        if transposes && format != Format::Coo {
            let rows =
                indices::rows_from_offsets(work, &pattern.offsets, pattern.shape.block_rows, pattern.blocks)?;
            pattern = pattern.sorted(&rows, true, work)?;
        }
        Ok(pattern)
    }

    /// The blocks, whose rows are `rows`, compressed by those or, if it `transposes`, by their columns.
    fn sorted(mut self, rows: &RawBuffer, transposes: bool, work: &Work<'_>) -> Result<Self> {
        let (shape, blocks) = (if transposes { self.shape.transposed() } else { self.shape }, self.blocks);
        let (keys, others) = if transposes { (&self.columns, rows) } else { (rows, &self.columns) };
        let sorted = sort::stable(work, keys, blocks, shape.block_rows)?;
        let offsets = indices::offsets_from_rows(work, &sorted.keys, blocks, shape.block_rows)?.keep();
        // The sorted keys have done their work, so their memory takes the new columns.
        let (columns, order) = (sorted.keys, Some(sorted.order.keep()));
        let moves = Gather { order, count: blocks, unit: shape.block_size(), conjugate: false };
        // SAFETY: the order is a permutation of the blocks, and both arrays have an index for each.
        unsafe { Gather { unit: 1, ..moves.clone() }.run(work, others, &columns)? };
        let gather = match self.gather.take() {
            Some(Gather { order: Some(earlier), count, unit, conjugate }) => {
                let composed = work.indices(count)?;
                // SAFETY: the only earlier order is that of found blocks, with a place for each of their values.
                unsafe { moves.run(work, &earlier, &composed)? };
                Gather { order: Some(composed.keep()), count, unit, conjugate }
            }
            earlier => Gather { conjugate: earlier.is_some(), ..moves },
        };

        let held = Indices::Held(work, &offsets, shape.block_rows + 1);
        let longest_row = inspect(held, held.emptied(), 0)?.longest_row;
        self.steps.push(if transposes { "transposed" } else { "sorted by rows" }.into());
        Ok(Self {
            shape,
            blocks,
            longest_row,
            offsets,
            columns: columns.keep(),
            is_copy: true,
            gather: Some(gather),
            steps: self.steps,
        })
    }

    /// The offsets and the columns.
    ///
    /// # Safety
    /// The pattern is on the CPU, under a turn.
    pub unsafe fn on_host(&self) -> (&[i32], &[i32]) {
        // SAFETY: the caller's promise.
        unsafe { (self.offsets.host_slice(self.shape.block_rows + 1), self.columns.host_slice(self.blocks)) }
    }
}
