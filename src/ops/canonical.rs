//! Canonical block rows that outlive a turn, read as rows of single entries. An entry's number counts along its row.

use std::ops::Range;

use super::convert::Rows;
use super::rearrange::hidden_side;
use crate::device::{RawBuffer, Work};
use crate::error::{Error, Result};
use crate::matrix::{BsrShape, MAX_INDEX, Storage};
use crate::primitives::check::{Indices, inspect};
use crate::primitives::indices::span;

/// A square matrix's own arrays if they are canonical, or else a copy.
#[derive(Clone)]
pub(crate) struct Canonical {
    pub shape: BsrShape,
    pub blocks: usize,
    /// Rows and columns from here on are padding, and are ignored.
    pub size: usize,
    pub offsets: RawBuffer,
    pub columns: RawBuffer,
    pub values: RawBuffer,
}

/// Mirrors `Canonical` in kernels/common/canonical.cuh.
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct Arguments {
    arrays: [usize; 3],
    sizes: [i32; 5],
}

impl Canonical {
    /// Checks a matrix that `work` covers.
    pub fn of(matrix: &Storage, transposed: bool, work: &Work<'_>) -> Result<Self> {
        if matrix.rows().max(matrix.cols()) > MAX_INDEX {
            return Err(Error::argument("matrix", format!("has more than {MAX_INDEX} rows or columns")));
        }
        Ok(Self::keep(&Rows::of(matrix, transposed, work)?))
    }

    pub fn keep(rows: &Rows<'_>) -> Self {
        let Rows { shape, blocks, .. } = *rows;
        let [offsets, columns, values] = [&*rows.offsets, &rows.columns, &rows.values].map(RawBuffer::clone);
        Self { shape, blocks, size: shape.rows().min(shape.cols()), offsets, columns, values }
    }

    /// The height of its blocks, or of the dense square blocks that its single entries form.
    pub fn natural_side(&self, work: &Work<'_>) -> Result<usize> {
        if self.shape.block_size() > 1 || self.blocks == 0 {
            return Ok(self.shape.row_block_dim);
        }
        let offsets = Indices::Held(work, &self.offsets, self.shape.block_rows + 1);
        let longest_row = inspect(offsets, offsets.emptied(), 0)?.longest_row;
        Ok(hidden_side(&self.shape, [&self.offsets, &self.columns], longest_row, work)?.unwrap_or(1))
    }

    pub fn arguments(&self) -> Arguments {
        let (shape, (row_step, col_step)) = (self.shape, self.shape.steps());
        Arguments {
            arrays: [&self.offsets, &self.columns, &self.values].map(RawBuffer::address),
            sizes: [shape.row_block_dim, shape.col_block_dim, row_step, col_step, self.size]
                .map(|size| size as i32),
        }
    }

    /// # Safety
    /// The arrays are on the CPU under a turn. `T` is their element type, or `()` for the pattern alone.
    pub unsafe fn on_host<T>(&self) -> HostEntries<'_, T> {
        // SAFETY: the caller's promises.
        unsafe {
            HostEntries {
                shape: self.shape,
                size: self.size,
                offsets: self.offsets.host_slice(self.shape.block_rows + 1),
                columns: self.columns.host_slice(self.blocks),
                values: self.values.host_slice(self.blocks * self.shape.block_size()),
            }
        }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct HostEntries<'a, T> {
    pub shape: BsrShape,
    pub size: usize,
    pub offsets: &'a [i32],
    pub columns: &'a [i32],
    pub values: &'a [T],
}

impl<T: Copy> HostEntries<'_, T> {
    /// The number of the row's entries that lie left of `column`.
    pub fn entries_before(&self, row: usize, column: usize) -> usize {
        let width = self.shape.col_block_dim;
        match self.columns[span(self.offsets, row / self.shape.row_block_dim)]
            .binary_search(&((column / width) as i32))
        {
            Ok(block) => block * width + column % width,
            Err(block) => block * width,
        }
    }

    pub fn find(&self, row: usize, column: usize) -> Option<T> {
        let mut found = None;
        self.visit(
            row,
            self.entries_before(row, column)..self.entries_before(row, column + 1),
            |_, value| found = Some(value),
        );
        found
    }

    /// Calls `visitor` with the column and the value of each of these entries of a row.
    #[inline(always)]
    pub fn visit(&self, row: usize, entries: Range<usize>, mut visitor: impl FnMut(usize, T)) {
        let (height, width, size) =
            (self.shape.row_block_dim, self.shape.col_block_dim, self.shape.block_size());
        if size == 1 {
            let places = self.offsets[row] as usize + entries.start..self.offsets[row] as usize + entries.end;
            let pairs = self.columns[places.clone()].iter().zip(&self.values[places]);
            return pairs.for_each(|(&column, &value)| visitor(column as usize, value));
        }
        let ((row_step, col_step), mut left) = (self.shape.steps(), entries.len());
        let (mut block, mut skipped) =
            (self.offsets[row / height] as usize + entries.start / width, entries.start % width);
        while left > 0 {
            let (corner, line) =
                (self.columns[block] as usize * width, block * size + row % height * row_step);
            let taken = left.min(width - skipped);
            (skipped..skipped + taken).for_each(|c| visitor(corner + c, self.values[line + c * col_step]));
            (block, skipped, left) = (block + 1, 0, left - taken);
        }
    }
}
