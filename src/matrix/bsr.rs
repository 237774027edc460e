//! Block compressed sparse rows.

use super::typed::typed_matrix;
use super::{BsrShape, Format, Parts, Storage};
use crate::device::{Buffer, Device};
use crate::error::Result;
use crate::scalar::Scalar;

typed_matrix! {
    /// A sparse matrix of dense blocks, all of one shape. A clone is the same matrix.
    ///
    /// It shares its buffers with the caller, who may rewrite them between calls. Constructors
    /// check sizes; the first use checks contents. Columns may be unsorted, and repeated blocks
    /// sum.
    BsrMatrix {
        /// Where each block row starts among the stored blocks, and then their number.
        row_offsets,
        /// The block column of each stored block.
        col_indices
    }
}

impl<T: Scalar> BsrMatrix<T> {
    /// A matrix on the caller's buffers, which may be longer than needed. It has `block_nnz` stored
    /// blocks, or else one for each column index.
    pub fn new(
        shape: BsrShape,
        row_offsets: &Buffer<i32>,
        col_indices: &Buffer<i32>,
        values: &Buffer<T>,
        block_nnz: Option<usize>,
    ) -> Result<Self> {
        let parts = Parts {
            offsets: row_offsets.raw(),
            columns: col_indices.raw(),
            values: values.raw(),
        };
        Storage::new(Format::Bsr, shape, block_nnz, parts).map(Self::from_storage)
    }

    /// A copy of host arrays. The last offset says how many blocks there are.
    pub fn from_slices(
        device: Device,
        shape: BsrShape,
        row_offsets: &[i32],
        col_indices: &[i32],
        values: &[T],
    ) -> Result<Self> {
        let parts = Parts {
            offsets: row_offsets,
            columns: col_indices,
            values,
        };
        Storage::upload(device, Format::Bsr, shape, parts).map(Self::from_storage)
    }

    /// The sizes and the block order.
    pub fn shape(&self) -> BsrShape {
        self.storage.shape
    }

    /// The number of stored blocks.
    pub fn block_nnz(&self) -> usize {
        self.storage.blocks
    }
}
