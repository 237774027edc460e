//! The sizes of a block matrix.

use crate::error::{Error, Result};

/// The most block rows, block columns and stored blocks, and the most rows or columns of a block.
pub(crate) const MAX_INDEX: usize = i32::MAX as usize;

/// How the values of one block are laid out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum BlockOrder {
    /// Row by row.
    #[default]
    RowMajor,
    /// Column by column.
    ColumnMajor,
}

/// The sizes of a BSR matrix, and the layout of its blocks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct BsrShape {
    /// The number of block rows.
    pub block_rows: usize,
    /// The number of block columns.
    pub block_cols: usize,
    /// The rows of one block.
    pub row_block_dim: usize,
    /// The columns of one block.
    pub col_block_dim: usize,
    /// The layout of one block.
    pub order: BlockOrder,
}

impl BsrShape {
    /// A shape with row-major blocks.
    pub const fn new(
        block_rows: usize,
        block_cols: usize,
        row_block_dim: usize,
        col_block_dim: usize,
    ) -> Self {
        Self {
            block_rows,
            block_cols,
            row_block_dim,
            col_block_dim,
            order: BlockOrder::RowMajor,
        }
    }

    /// The same sizes with blocks in `order`.
    pub const fn with_order(self, order: BlockOrder) -> Self {
        Self { order, ..self }
    }

    pub(crate) const fn csr(rows: usize, cols: usize) -> Self {
        Self::new(rows, cols, 1, 1)
    }

    /// The shape in which the same values are the transpose: a block's rows become its columns.
    pub(crate) fn transposed(&self) -> Self {
        let order = if self.order == BlockOrder::RowMajor {
            BlockOrder::ColumnMajor
        } else {
            BlockOrder::RowMajor
        };
        Self::new(
            self.block_cols,
            self.block_rows,
            self.col_block_dim,
            self.row_block_dim,
        )
        .with_order(order)
    }

    pub(crate) fn rows(&self) -> usize {
        self.block_rows * self.row_block_dim
    }

    pub(crate) fn cols(&self) -> usize {
        self.block_cols * self.col_block_dim
    }

    /// The order of the square part. Rows or columns beyond it are padding.
    pub(crate) fn square_size(&self) -> usize {
        self.rows().min(self.cols())
    }

    /// The values in one block.
    pub(crate) fn block_size(&self) -> usize {
        self.row_block_dim * self.col_block_dim
    }

    /// The distances within a block from one row to the next, and from one column to the next.
    pub(crate) fn steps(&self) -> (usize, usize) {
        (self.place(1, 0), self.place(0, 1))
    }

    /// Where the value in row `r` and column `c` lies within its block.
    pub(crate) fn place(&self, r: usize, c: usize) -> usize {
        match self.order {
            BlockOrder::RowMajor => r * self.col_block_dim + c,
            BlockOrder::ColumnMajor => c * self.row_block_dim + r,
        }
    }

    /// Whether kernels should walk a block by columns. A single row or column is the same in both
    /// orders, and is best walked along its length.
    pub(crate) fn walks_columns(&self) -> bool {
        self.row_block_dim > 1 && (self.col_block_dim == 1 || self.order == BlockOrder::ColumnMajor)
    }

    pub(crate) fn check_block_dims(row_block_dim: usize, col_block_dim: usize) -> Result<()> {
        check_size("row_block_dim", row_block_dim, 1)?;
        check_size("col_block_dim", col_block_dim, 1)
    }
}

pub(crate) fn check_size(parameter: &'static str, size: usize, least: usize) -> Result<()> {
    if !(least..=MAX_INDEX).contains(&size) {
        return Err(Error::range(
            parameter,
            format!("is {size}; it must be from {least} to {MAX_INDEX}"),
        ));
    }
    Ok(())
}
