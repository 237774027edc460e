//! The conversions as methods of the typed matrices.

use super::{suggest_block_size, to_bsr, to_entries, transpose};
use crate::error::Result;
use crate::matrix::{
    AnyMatrix, BlockOrder, BsrMatrix, CooMatrix, CscMatrix, CsrMatrix, Format, Stored,
};
use crate::scalar::Scalar;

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

    /// The rows and columns of the block that stores this matrix in the fewest bytes; 1x1 if none
    /// helps. Each size is one of 1 to 9, 12, 16 and 32.
    pub fn suggest_block_size(&self) -> Result<(usize, usize)> {
        suggest_block_size(self.storage())
    }

    /// The same matrix, column by column.
    pub fn to_csc(&self) -> Result<CscMatrix<T>> {
        to_entries(self.storage(), Format::Csc, None).map(CscMatrix::from_storage)
    }

    /// The same matrix as a list of entries, sorted by row and then column.
    pub fn to_coo(&self) -> Result<CooMatrix<T>> {
        to_entries(self.storage(), Format::Coo, None).map(CooMatrix::from_storage)
    }

    /// The transpose, not conjugated.
    pub fn transpose(&self) -> Result<Self> {
        transpose(self.storage()).map(Self::from_storage)
    }
}

impl<T: Scalar> BsrMatrix<T> {
    /// Every value of every stored block as an entry.
    pub fn to_csr(&self) -> Result<CsrMatrix<T>> {
        to_entries(self.storage(), Format::Csr, None).map(CsrMatrix::from_storage)
    }

    /// The transpose, not conjugated, in the same block order.
    pub fn transpose(&self) -> Result<Self> {
        transpose(self.storage()).map(Self::from_storage)
    }
}

impl<T: Scalar> CscMatrix<T> {
    /// The same matrix, row by row.
    pub fn to_csr(&self) -> Result<CsrMatrix<T>> {
        to_entries(self.storage(), Format::Csr, None).map(CsrMatrix::from_storage)
    }
}

impl<T: Scalar> CooMatrix<T> {
    /// The same matrix, row by row.
    pub fn to_csr(&self) -> Result<CsrMatrix<T>> {
        to_entries(self.storage(), Format::Csr, None).map(CsrMatrix::from_storage)
    }
}

impl<T: Scalar> AnyMatrix<T> {
    /// Every stored value as an entry, row by row.
    pub fn to_csr(&self) -> Result<CsrMatrix<T>> {
        to_entries(self.storage(), Format::Csr, None).map(CsrMatrix::from_storage)
    }
}
