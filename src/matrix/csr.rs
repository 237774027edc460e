//! Compressed sparse rows.

use std::marker::PhantomData;
use std::sync::Arc;

use super::{BsrShape, Compressed, Format, Parts, SparseMatrix, Stored};
use crate::device::{Buffer, Device};
use crate::error::Result;
use crate::scalar::Scalar;

/// A sparse matrix stored row by row. It follows the rules of [`super::BsrMatrix`], and may have no rows
/// or no columns.
#[derive(Clone, Debug)]
pub struct CsrMatrix<T> {
    storage: Arc<Compressed>,
    element: PhantomData<T>,
}

impl<T: Scalar> CsrMatrix<T> {
    /// A matrix on the caller's buffers, which may be longer than needed. It has `nnz` entries, or else
    /// one for each value.
    pub fn new(
        rows: usize,
        cols: usize,
        row_offsets: &Buffer<i32>,
        col_indices: &Buffer<i32>,
        values: &Buffer<T>,
        nnz: Option<usize>,
    ) -> Result<Self> {
        let parts = Parts { offsets: row_offsets.raw(), columns: col_indices.raw(), values: values.raw() };
        Compressed::new(Format::Csr, BsrShape::csr(rows, cols), nnz, parts).map(Self::from_storage)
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
        let parts = Parts { offsets: row_offsets, columns: col_indices, values };
        Compressed::upload(device, Format::Csr, BsrShape::csr(rows, cols), parts).map(Self::from_storage)
    }

    /// The number of stored entries.
    pub fn nnz(&self) -> usize {
        self.storage.blocks
    }

    /// Where each row starts among the stored entries, and then their number.
    pub fn row_offsets(&self) -> Buffer<i32> {
        Buffer::from_raw(self.storage.offsets.clone())
    }

    /// The column of each stored entry.
    pub fn col_indices(&self) -> Buffer<i32> {
        Buffer::from_raw(self.storage.columns.clone())
    }

    /// The stored values.
    pub fn values(&self) -> Buffer<T> {
        Buffer::from_raw(self.storage.values.clone())
    }

    pub(crate) fn from_storage(storage: Arc<Compressed>) -> Self {
        Self { storage, element: PhantomData }
    }
}

impl<T: Scalar> SparseMatrix<T> for CsrMatrix<T> {}

impl<T> Stored for CsrMatrix<T> {
    fn storage(&self) -> &Arc<Compressed> {
        &self.storage
    }
}
