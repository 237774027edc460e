//! Compressed sparse columns.

use super::typed::typed_matrix;
use super::{BsrShape, Format, Parts, Storage};
use crate::device::Buffer;
use crate::error::Result;
use crate::scalar::Scalar;

typed_matrix! {
    /// A sparse matrix stored column by column. It follows the rules of [`super::CsrMatrix`].
    CscMatrix {
        /// Where each column starts among the entries, and then their number.
        col_offsets,
        /// The row of each entry.
        row_indices
    }
}

impl<T: Scalar> CscMatrix<T> {
    /// A matrix on the caller's buffers, which may be longer than needed. It has `nnz` entries, or
    /// else one for each value.
    pub fn new(
        rows: usize,
        cols: usize,
        col_offsets: &Buffer<i32>,
        row_indices: &Buffer<i32>,
        values: &Buffer<T>,
        nnz: Option<usize>,
    ) -> Result<Self> {
        let parts = Parts {
            offsets: col_offsets.raw(),
            columns: row_indices.raw(),
            values: values.raw(),
        };
        Storage::new(Format::Csc, BsrShape::csr(cols, rows), nnz, parts).map(Self::from_storage)
    }

    /// The number of stored entries.
    pub fn nnz(&self) -> usize {
        self.storage.blocks
    }
}
