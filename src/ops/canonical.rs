//! The canonical block rows of a square matrix, read as rows of single entries. An entry's number
//! counts along its row.

use std::ops::Range;

use super::convert::CanonicalRows;
use super::rearrange::find_block_dim;
use crate::device::cuda::kernels;
use crate::device::{Context, View};
use crate::error::{Error, Result};
use crate::matrix::{BlockRows, BsrShape, MAX_INDEX, Pattern, Storage};
use crate::primitives::check::inspect_offsets;
use crate::primitives::indices::span;
use crate::scalar::{Element, Scalar};

/// The rows of a matrix, or of its transpose, whose single entries can be numbered.
pub(crate) fn square_rows<'a, T: Scalar>(
    cx: &'a Context<'_>,
    matrix: &Storage,
    transposed: bool,
) -> Result<CanonicalRows<'a, T>> {
    if matrix.rows().max(matrix.cols()) > MAX_INDEX {
        return Err(Error::argument(
            "matrix",
            format!("has more than {MAX_INDEX} rows or columns"),
        ));
    }
    CanonicalRows::of(cx, matrix, transposed)
}

/// The height of a pattern's blocks, or of the dense square blocks that its single entries form.
pub(crate) fn natural_block_dim(cx: &Context<'_>, pattern: Pattern<'_>) -> Result<usize> {
    if pattern.shape.block_size() > 1 || pattern.blocks() == 0 {
        return Ok(pattern.shape.row_block_dim);
    }
    let longest_row = inspect_offsets(cx, pattern.offsets)?.longest_row;
    Ok(find_block_dim(cx, pattern, longest_row)?.unwrap_or(1))
}

/// The rows as kernels read them.
pub(crate) fn gpu_entries<T: Element>(rows: BlockRows<'_, T>) -> kernels::Canonical<'_, T> {
    let (row_step, col_step) = rows.shape.steps();
    kernels::Canonical {
        offsets: rows.offsets,
        columns: rows.columns,
        values: rows.values,
        height: rows.shape.row_block_dim,
        width: rows.shape.col_block_dim,
        row_step,
        col_step,
        size: rows.shape.square_size(),
    }
}

/// The same without values.
pub(crate) fn gpu_pattern(pattern: Pattern<'_>) -> kernels::Canonical<'_, u8> {
    gpu_entries(pattern.with_values(View::default()))
}

/// The rows as the CPU reads them.
#[derive(Clone, Copy)]
pub(crate) struct HostEntries<'a, T> {
    pub shape: BsrShape,
    pub size: usize,
    pub offsets: &'a [i32],
    pub columns: &'a [i32],
    pub values: &'a [T],
}

impl<'a, T: Element> HostEntries<'a, T> {
    pub fn new(rows: BlockRows<'a, T>) -> Self {
        let (offsets, columns, values) = rows.host();
        Self {
            shape: rows.shape,
            size: rows.shape.square_size(),
            offsets,
            columns,
            values,
        }
    }

    /// The number of the row's entries.
    pub fn length(&self, row: usize) -> usize {
        span(self.offsets, row / self.shape.row_block_dim).len() * self.shape.col_block_dim
    }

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
        let BsrShape {
            row_block_dim: height,
            col_block_dim: width,
            ..
        } = self.shape;
        let size = self.shape.block_size();
        if size == 1 {
            let places = self.offsets[row] as usize + entries.start
                ..self.offsets[row] as usize + entries.end;
            for (&column, &value) in self.columns[places.clone()]
                .iter()
                .zip(&self.values[places])
            {
                visitor(column as usize, value);
            }
            return;
        }
        let (row_step, col_step) = self.shape.steps();
        let mut left = entries.len();
        let mut block = self.offsets[row / height] as usize + entries.start / width;
        let mut skipped = entries.start % width;
        while left > 0 {
            let corner = self.columns[block] as usize * width;
            let line = block * size + row % height * row_step;
            let taken = left.min(width - skipped);
            for c in skipped..skipped + taken {
                visitor(corner + c, self.values[line + c * col_step]);
            }
            block += 1;
            skipped = 0;
            left -= taken;
        }
    }
}
