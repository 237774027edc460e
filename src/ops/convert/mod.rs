//! Changes of format. They run on the host: the matrix is copied there, and the result copied back.
//!
//! A result is a new matrix on the same device, with sorted, unique columns. Repeats are summed in the
//! order they were stored, and stored zeros are kept.

mod block_size;
mod compress;

use std::sync::Arc;

pub(crate) use compress::{accumulate, compress};

use crate::error::{Error, Result};
use crate::matrix::{
    BlockOrder, BsrMatrix, BsrShape, CooMatrix, CscMatrix, CsrMatrix, Format, HostBlocks, MAX_INDEX, Storage,
    Stored, download_pattern,
};
use crate::scalar::{Scalar, with_scalar};

impl<T: Scalar> CsrMatrix<T> {
    /// The same entries in dense blocks. The sizes are padded with zeros up to whole blocks.
    pub fn to_bsr(
        &self,
        row_block_dim: usize,
        col_block_dim: usize,
        order: BlockOrder,
    ) -> Result<BsrMatrix<T>> {
        to_bsr(self.storage(), row_block_dim, col_block_dim, order).map(BsrMatrix::from_storage)
    }

    /// The rows and columns of the block that stores this matrix in the fewest bytes; 1x1 if none helps.
    /// Each side is one of 1 to 9, 12, 16 and 32.
    pub fn suggest_block_size(&self) -> Result<(usize, usize)> {
        suggest_block_size(self.storage())
    }

    /// The same matrix, column by column.
    pub fn to_csc(&self) -> Result<CscMatrix<T>> {
        to_entries(self.storage(), Format::Csc).map(CscMatrix::from_storage)
    }

    /// The same matrix as a list of entries, sorted by row and then column.
    pub fn to_coo(&self) -> Result<CooMatrix<T>> {
        to_entries(self.storage(), Format::Coo).map(CooMatrix::from_storage)
    }

    /// The transpose, not conjugated.
    pub fn transpose(&self) -> Result<Self> {
        transpose(self.storage()).map(Self::from_storage)
    }
}

impl<T: Scalar> BsrMatrix<T> {
    /// Every value of every stored block as an entry.
    pub fn to_csr(&self) -> Result<CsrMatrix<T>> {
        to_entries(self.storage(), Format::Csr).map(CsrMatrix::from_storage)
    }

    /// The transpose, not conjugated, in the same block order.
    pub fn transpose(&self) -> Result<Self> {
        transpose(self.storage()).map(Self::from_storage)
    }
}

impl<T: Scalar> CscMatrix<T> {
    /// The same matrix, row by row.
    pub fn to_csr(&self) -> Result<CsrMatrix<T>> {
        to_entries(self.storage(), Format::Csr).map(CsrMatrix::from_storage)
    }
}

impl<T: Scalar> CooMatrix<T> {
    /// The same matrix, row by row.
    pub fn to_csr(&self) -> Result<CsrMatrix<T>> {
        to_entries(self.storage(), Format::Csr).map(CsrMatrix::from_storage)
    }
}

pub(crate) fn to_bsr(
    matrix: &Storage,
    height: usize,
    width: usize,
    order: BlockOrder,
) -> Result<Arc<Storage>> {
    BsrShape::check_block_dims(height, width)?;
    let (block_rows, block_cols) = (matrix.rows().div_ceil(height), matrix.cols().div_ceil(width));
    let shape = BsrShape::new(block_rows.max(1), block_cols.max(1), height, width).with_order(order);
    with_scalar!(matrix.element(), T => reblock::<T>(matrix, Format::Bsr, shape))
}

/// To CSR, CSC or COO.
pub(crate) fn to_entries(matrix: &Storage, format: Format) -> Result<Arc<Storage>> {
    let (rows, cols) = (matrix.rows(), matrix.cols());
    let shape = if format == Format::Csc { BsrShape::csr(cols, rows) } else { BsrShape::csr(rows, cols) };
    with_scalar!(matrix.element(), T => reblock::<T>(matrix, format, shape))
}

/// `to` is the shape as `format` stores it.
fn reblock<T: Scalar>(matrix: &Storage, format: Format, to: BsrShape) -> Result<Arc<Storage>> {
    if matrix.value_count().max(to.block_rows).max(to.block_cols) > MAX_INDEX {
        let problem =
            format!("is too large to convert: it has more than {MAX_INDEX} values, rows or columns");
        return Err(Error::argument("matrix", problem));
    }
    let host = HostBlocks::<T>::download(matrix)?;
    let host =
        if (matrix.format == Format::Csc) == (format == Format::Csc) { host } else { host.transposed() };
    let (from, rows) = (host.shape, &host.rows);
    // An item is one value: its block, and its row and column there.
    let split = |item: usize| {
        let (block, within) = (item / from.block_size(), item % from.block_size());
        let (r, c) = (within / from.col_block_dim, within % from.col_block_dim);
        let row = rows[block] as usize * from.row_block_dim + r;
        let column = host.columns[block] as usize * from.col_block_dim + c;
        (row, column, block * from.block_size() + from.place(r, c))
    };
    let locate = |item| {
        let (row, column, _) = split(item);
        (row / to.row_block_dim, column / to.col_block_dim)
    };
    let add = |item, block: &mut [T::Sum]| {
        let (row, column, value) = split(item);
        accumulate(
            &mut block[to.place(row % to.row_block_dim, column % to.col_block_dim)],
            host.values[value],
        );
    };
    compress::<T>(to, host.values.len(), locate, add)?.upload(matrix.device(), format)
}

pub(crate) fn transpose(matrix: &Storage) -> Result<Arc<Storage>> {
    with_scalar!(matrix.element(), T => transpose_as::<T>(matrix))
}

fn transpose_as<T: Scalar>(matrix: &Storage) -> Result<Arc<Storage>> {
    let host = HostBlocks::<T>::download(matrix)?.transposed();
    let (from, to) = (host.shape, host.shape.with_order(matrix.shape.order));
    let locate = |block: usize| (host.rows[block] as usize, host.columns[block] as usize);
    let add = |block: usize, sums: &mut [T::Sum]| {
        let values = &host.values[block * from.block_size()..];
        for r in 0..from.row_block_dim {
            for c in 0..from.col_block_dim {
                accumulate(&mut sums[to.place(r, c)], values[from.place(r, c)]);
            }
        }
    };
    compress::<T>(to, host.columns.len(), locate, add)?.upload(matrix.device(), matrix.format)
}

pub(crate) fn suggest_block_size(matrix: &Storage) -> Result<(usize, usize)> {
    if matrix.format != Format::Csr {
        return Err(Error::argument("matrix", "must be a CSR matrix"));
    }
    let (offsets, columns) = download_pattern(matrix)?;
    block_size::fewest_bytes(&offsets, &columns, matrix.element().size())
}
