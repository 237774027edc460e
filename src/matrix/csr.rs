//! Compressed sparse rows.

use super::typed::typed_matrix;
use super::{BsrShape, Format, Parts, Storage};
use crate::device::{Buffer, Device};
use crate::error::Result;
use crate::scalar::Scalar;

typed_matrix! {
    /// A sparse matrix stored row by row. It follows the rules of [`super::BsrMatrix`], and may
    /// have no rows or no columns.
    CsrMatrix {
        /// Where each row starts among the entries, and then their number.
        row_offsets,
        /// The column of each entry.
        col_indices
    }
}

impl<T: Scalar> CsrMatrix<T> {
    /// A matrix on the caller's buffers, which may be longer than needed. It has `nnz` entries, or
    /// else one for each value.
    pub fn new(
        rows: usize,
        cols: usize,
        row_offsets: &Buffer<i32>,
        col_indices: &Buffer<i32>,
        values: &Buffer<T>,
        nnz: Option<usize>,
    ) -> Result<Self> {
        let parts = Parts {
            offsets: row_offsets.raw(),
            columns: col_indices.raw(),
            values: values.raw(),
        };
        Storage::new(Format::Csr, BsrShape::csr(rows, cols), nnz, parts).map(Self::from_storage)
    }

    /// A copy of host arrays. The last offset says how many entries there are.
    pub fn from_slices(
        device: Device,
        rows: usize,
        cols: usize,
        row_offsets: &[i32],
        col_indices: &[i32],
        values: &[T],
    ) -> Result<Self> {
        let parts = Parts {
            offsets: row_offsets,
            columns: col_indices,
            values,
        };
        Storage::upload(device, Format::Csr, BsrShape::csr(rows, cols), parts)
            .map(Self::from_storage)
    }

    /// The number of stored entries.
    pub fn nnz(&self) -> usize {
        self.storage.blocks
    }
}
