//! A matrix whose format is known only at run time.

use std::sync::Arc;

use super::{BsrMatrix, CooMatrix, CscMatrix, CsrMatrix, Format, SparseMatrix, Storage, Stored};
use crate::scalar::Scalar;

/// A matrix in the format that a file stored it in. Operations take it as it is.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum AnyMatrix<T> {
    /// Compressed rows.
    Csr(CsrMatrix<T>),
    /// Compressed columns.
    Csc(CscMatrix<T>),
    /// A list of entries.
    Coo(CooMatrix<T>),
    /// Compressed rows of blocks.
    Bsr(BsrMatrix<T>),
}

impl<T: Scalar> AnyMatrix<T> {
    pub(crate) fn from_storage(storage: Arc<Storage>) -> Self {
        match storage.format {
            Format::Csr => Self::Csr(CsrMatrix::from_storage(storage)),
            Format::Csc => Self::Csc(CscMatrix::from_storage(storage)),
            Format::Coo => Self::Coo(CooMatrix::from_storage(storage)),
            Format::Bsr => Self::Bsr(BsrMatrix::from_storage(storage)),
        }
    }
}

impl<T: Scalar> SparseMatrix<T> for AnyMatrix<T> {}

impl<T> Stored for AnyMatrix<T> {
    fn storage(&self) -> &Arc<Storage> {
        match self {
            Self::Csr(matrix) => matrix.storage(),
            Self::Csc(matrix) => matrix.storage(),
            Self::Coo(matrix) => matrix.storage(),
            Self::Bsr(matrix) => matrix.storage(),
        }
    }
}
