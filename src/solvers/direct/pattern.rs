//! The pattern of the whole matrix on the host, as rows of single entries, whatever was stored.

use std::ops::Range;

use super::{DirectSolverOptions, MatrixView};
use crate::device::Context;
use crate::device::cpu::zeros;
use crate::error::{Error, Result};
use crate::matrix::check::validate_once;
use crate::matrix::{BsrShape, Format, MAX_INDEX, Pattern, Storage};
use crate::ops::convert::{CanonicalRows, KeptSort, Sorting};
use crate::primitives::indices::span;
use crate::scalar::Scalar;

/// Sorted lists of entries, by rows or by columns.
#[derive(PartialEq)]
pub(super) struct Lines {
    pub offsets: Vec<i32>,
    pub indices: Vec<i32>,
    /// Where each entry's value lies, or the complement of that if it is mirrored from there. It is empty
    /// if entries lie in order.
    pub sources: Vec<i32>,
}

impl Lines {
    pub fn len(&self) -> usize {
        self.offsets.len() - 1
    }

    #[inline(always)]
    pub fn span(&self, line: usize) -> Range<usize> {
        span(&self.offsets, line)
    }

    #[inline(always)]
    pub fn source(&self, entry: usize) -> i32 {
        self.sources.get(entry).copied().unwrap_or(entry as i32)
    }

    /// The number and the index of each entry of a line.
    #[inline(always)]
    pub fn entries(&self, line: usize) -> impl Iterator<Item = (usize, usize)> {
        self.span(line).zip(
            self.indices[self.span(line)]
                .iter()
                .map(|&index| index as usize),
        )
    }

    #[inline]
    pub fn find(&self, line: usize, index: usize) -> Option<usize> {
        let entries = self.span(line);
        let found = self.indices[entries.clone()].binary_search(&(index as i32));
        found.ok().map(|place| entries.start + place)
    }

    /// The line and the index of an entry.
    pub fn locate(&self, entry: usize) -> (usize, usize) {
        let line = self
            .offsets
            .partition_point(|&start| start as usize <= entry)
            - 1;
        (line, self.indices[entry] as usize)
    }

    pub fn longest(&self) -> usize {
        (0..self.len())
            .map(|line| self.span(line).len())
            .max()
            .unwrap_or(0)
    }

    /// The rows of the whole matrix. If it is not canonical, their sources are among the values of the sort.
    pub fn read<T: Scalar>(
        cx: &Context<'_>,
        matrix: &Storage,
        options: &DirectSolverOptions,
    ) -> Result<(Self, Option<KeptSort>)> {
        let format = matrix.format;
        let by_columns = format == Format::Csc;
        let valid = validate_once(cx, matrix)?;
        let stored = matrix.view::<T>(cx)?;
        let Some(sorting) = Sorting::needed(format, valid, by_columns) else {
            let rows = CanonicalRows::from_stored(cx, format, stored, valid, by_columns)?;
            return Ok((
                Self::download(cx, format, rows.view().pattern(), options)?,
                None,
            ));
        };
        let (sort, sorted) = KeptSort::new::<T>(cx, format, stored.pattern(), sorting)?;
        let pattern = Pattern {
            shape: stored.shape,
            offsets: sorted.offsets.view(),
            columns: sorted.columns.view(),
        };
        Ok((Self::download(cx, format, pattern, options)?, Some(sort)))
    }

    /// `stored` is canonical, and its rows are the columns of CSC.
    fn download(
        cx: &Context<'_>,
        format: Format,
        stored: Pattern<'_>,
        options: &DirectSolverOptions,
    ) -> Result<Self> {
        let shape = stored.shape;
        if shape.rows().max(stored.entries()) > MAX_INDEX {
            return Err(too_many_entries());
        }
        let blocks = Self {
            offsets: cx.download(stored.offsets)?,
            indices: cx.download(stored.columns)?,
            sources: Vec::new(),
        };
        let view = options.view_in_effect();
        let is_transposed = format == Format::Csc;
        if shape.block_size() == 1 && view == MatrixView::Full && !is_transposed {
            return Ok(blocks);
        }
        Self::sorted(shape.rows(), |add| {
            blocks.for_each_entry(shape, |line, index, place| {
                let (row, column) = if is_transposed {
                    (index, line)
                } else {
                    (line, index)
                };
                if view == MatrixView::Full || row == column {
                    add(row, column, place);
                } else if (column < row) == (view == MatrixView::Lower) {
                    add(row, column, place);
                    add(column, row, !place);
                }
            });
        })
    }

    /// The columns of these rows. Their sources are the rows' entries.
    pub fn transposed(&self) -> Result<Self> {
        Self::sorted(self.len(), |add| {
            for row in 0..self.len() {
                self.entries(row)
                    .for_each(|(entry, column)| add(column, row, entry as i32));
            }
        })
    }

    /// Visits the single entries of rows of blocks, row by row.
    fn for_each_entry(&self, shape: BsrShape, mut visit: impl FnMut(usize, usize, i32)) {
        let height = shape.row_block_dim;
        let width = shape.col_block_dim;
        for row in 0..shape.rows() {
            for (block, block_column) in self.entries(row / height) {
                for within in 0..width {
                    let place = block * shape.block_size() + shape.place(row % height, within);
                    visit(row, block_column * width + within, place as i32);
                }
            }
        }
    }

    /// `list` gives each entry's line, index and source. Those of one line come in order.
    fn sorted(len: usize, list: impl Fn(&mut dyn FnMut(usize, usize, i32))) -> Result<Self> {
        let mut offsets = zeros::<i32>(len + 2)?;
        list(&mut |line, _, _| offsets[line + 2] += 1);
        for line in 2..len + 2 {
            let end = offsets[line].checked_add(offsets[line - 1]);
            offsets[line] = end.ok_or_else(too_many_entries)?;
        }
        let mut indices = zeros(offsets[len + 1] as usize)?;
        let mut sources = zeros(indices.len())?;
        list(&mut |line, index, source| {
            let next = &mut offsets[line + 1];
            indices[*next as usize] = index as i32;
            sources[*next as usize] = source;
            *next += 1;
        });
        offsets.pop();
        Ok(Self {
            offsets,
            indices,
            sources,
        })
    }
}

fn too_many_entries() -> Error {
    let problem = format!("has more than {MAX_INDEX} rows or entries, counting both triangles");
    Error::argument("matrix", problem)
}
