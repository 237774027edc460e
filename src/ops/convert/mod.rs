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
    BlockOrder, BsrMatrix, BsrShape, Compressed, CsrMatrix, Format, HostMatrix, MAX_INDEX, Stored,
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

    /// The transpose, not conjugated.
    pub fn transpose(&self) -> Result<Self> {
        transpose(self.storage()).map(Self::from_storage)
    }
}

impl<T: Scalar> BsrMatrix<T> {
    /// Every value of every stored block as an entry.
    pub fn to_csr(&self) -> Result<CsrMatrix<T>> {
        to_csr(self.storage()).map(CsrMatrix::from_storage)
    }

    /// The transpose, not conjugated, in the same block order.
    pub fn transpose(&self) -> Result<Self> {
        transpose(self.storage()).map(Self::from_storage)
    }
}

pub(crate) fn to_bsr(
    matrix: &Compressed,
    height: usize,
    width: usize,
    order: BlockOrder,
) -> Result<Arc<Compressed>> {
    BsrShape::check_block_dims(height, width)?;
    let (block_rows, block_cols) =
        (matrix.shape.rows().div_ceil(height), matrix.shape.cols().div_ceil(width));
    let shape = BsrShape::new(block_rows.max(1), block_cols.max(1), height, width).with_order(order);
    with_scalar!(matrix.element(), T => reblock::<T>(matrix, Format::Bsr, shape))
}

pub(crate) fn to_csr(matrix: &Compressed) -> Result<Arc<Compressed>> {
    let shape = BsrShape::csr(matrix.shape.rows(), matrix.shape.cols());
    with_scalar!(matrix.element(), T => reblock::<T>(matrix, Format::Csr, shape))
}

fn reblock<T: Scalar>(matrix: &Compressed, format: Format, to: BsrShape) -> Result<Arc<Compressed>> {
    if matrix.value_count().max(to.block_rows).max(to.block_cols) > MAX_INDEX {
        let problem =
            format!("is too large to convert: it has more than {MAX_INDEX} values, rows or columns");
        return Err(Error::argument("matrix", problem));
    }
    let host = HostMatrix::<T>::download(matrix)?;
    let (from, rows) = (host.shape, host.block_rows()?);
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

pub(crate) fn transpose(matrix: &Compressed) -> Result<Arc<Compressed>> {
    with_scalar!(matrix.element(), T => transpose_as::<T>(matrix))
}

fn transpose_as<T: Scalar>(matrix: &Compressed) -> Result<Arc<Compressed>> {
    let host = HostMatrix::<T>::download(matrix)?;
    let (from, rows) = (host.shape, host.block_rows()?);
    let to = BsrShape::new(from.block_cols, from.block_rows, from.col_block_dim, from.row_block_dim)
        .with_order(from.order);
    let locate = |block: usize| (host.columns[block] as usize, rows[block] as usize);
    let add = |block: usize, sums: &mut [T::Sum]| {
        let values = &host.values[block * from.block_size()..];
        for r in 0..from.row_block_dim {
            for c in 0..from.col_block_dim {
                accumulate(&mut sums[to.place(c, r)], values[from.place(r, c)]);
            }
        }
    };
    compress::<T>(to, host.columns.len(), locate, add)?.upload(matrix.device(), matrix.format)
}

pub(crate) fn suggest_block_size(matrix: &Compressed) -> Result<(usize, usize)> {
    if matrix.format != Format::Csr {
        return Err(Error::argument("matrix", "must be a CSR matrix"));
    }
    let pattern = HostMatrix::<f32>::download_pattern(matrix)?;
    block_size::fewest_bytes(&pattern.offsets, &pattern.columns, matrix.element().size())
}
