//! Coordinates.

use super::typed::typed_matrix;
use super::{BsrShape, Format, Parts, Storage};
use crate::device::Buffer;
use crate::error::Result;
use crate::scalar::Scalar;

typed_matrix! {
    /// A sparse matrix stored as a list of entries in any order, where repeats sum. Otherwise it
    /// follows the rules of [`super::CsrMatrix`].
    CooMatrix {
        /// The row of each entry.
        row_indices,
        /// The column of each entry.
        col_indices
    }
}

impl<T: Scalar> CooMatrix<T> {
    /// A matrix on the caller's buffers, which may be longer than needed. It has `nnz` entries, or
    /// else one for each value.
    pub fn new(
        rows: usize,
        cols: usize,
        row_indices: &Buffer<i32>,
        col_indices: &Buffer<i32>,
        values: &Buffer<T>,
        nnz: Option<usize>,
    ) -> Result<Self> {
        let parts = Parts {
            offsets: row_indices.raw(),
            columns: col_indices.raw(),
            values: values.raw(),
        };
        Storage::new(Format::Coo, BsrShape::csr(rows, cols), nnz, parts).map(Self::from_storage)
    }

    /// The number of stored entries.
    pub fn nnz(&self) -> usize {
        self.storage.blocks
    }
}
