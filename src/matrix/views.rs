//! A matrix's arrays as views, cut to the lengths that are used.

use super::{BsrShape, Storage};
use crate::device::{Context, View};
use crate::error::Result;
use crate::scalar::Element;

/// Where the blocks of a matrix lie.
#[derive(Clone, Copy)]
pub(crate) struct Pattern<'a> {
    pub shape: BsrShape,
    /// For COO as it is stored, the row of each entry.
    pub offsets: View<'a, i32>,
    pub columns: View<'a, i32>,
}

impl<'a> Pattern<'a> {
    pub fn blocks(&self) -> usize {
        self.columns.len()
    }

    /// The single entries that the blocks hold.
    pub fn entries(&self) -> usize {
        self.blocks() * self.shape.block_size()
    }

    /// In blocks, rounded up.
    pub fn mean_row_length(&self) -> usize {
        self.blocks().div_ceil(self.shape.block_rows.max(1))
    }

    /// So many block rows from the top, which have so many blocks.
    pub fn first_rows(self, block_rows: usize, blocks: usize) -> Self {
        Self {
            shape: BsrShape {
                block_rows,
                ..self.shape
            },
            offsets: self.offsets.slice(..=block_rows),
            columns: self.columns.slice(..blocks),
        }
    }

    /// The offsets and the columns of a pattern on the CPU.
    pub fn host(&self) -> (&'a [i32], &'a [i32]) {
        (self.offsets.host(), self.columns.host())
    }

    pub fn with_values<T>(self, values: View<'a, T>) -> BlockRows<'a, T> {
        BlockRows {
            shape: self.shape,
            offsets: self.offsets,
            columns: self.columns,
            values,
        }
    }
}

/// A pattern with its values.
#[derive(Clone, Copy)]
pub(crate) struct BlockRows<'a, T> {
    pub shape: BsrShape,
    pub offsets: View<'a, i32>,
    pub columns: View<'a, i32>,
    pub values: View<'a, T>,
}

impl<'a, T: Element> BlockRows<'a, T> {
    /// The offsets, the columns and the values of rows on the CPU.
    pub fn host(&self) -> (&'a [i32], &'a [i32], &'a [T]) {
        (self.offsets.host(), self.columns.host(), self.values.host())
    }

    pub fn blocks(&self) -> usize {
        self.columns.len()
    }

    pub fn pattern(&self) -> Pattern<'a> {
        Pattern {
            shape: self.shape,
            offsets: self.offsets,
            columns: self.columns,
        }
    }
}

/// These are for a call that has locked the matrix. They do not validate it.
impl Storage {
    pub fn pattern<'c>(&self, cx: &'c Context<'_>) -> Result<Pattern<'c>> {
        let offsets = cx.read(&self.offsets, self.offset_count())?;
        Ok(Pattern {
            shape: self.shape,
            offsets,
            columns: cx.read(&self.columns, self.blocks)?,
        })
    }

    pub fn read_values<'c, T: Element>(&self, cx: &'c Context<'_>) -> Result<View<'c, T>> {
        cx.read(&self.values, self.value_count())
    }

    pub fn view<'c, T: Element>(&self, cx: &'c Context<'_>) -> Result<BlockRows<'c, T>> {
        Ok(self.pattern(cx)?.with_values(self.read_values(cx)?))
    }
}
