//! Sparse matrices. There is one compressed structure: CSR is BSR with 1x1 blocks.

mod bsr;
pub(crate) mod check;
mod compressed;
mod csr;
mod host;
mod shape;

use std::sync::Arc;

pub use bsr::BsrMatrix;
pub(crate) use compressed::{Compressed, Format, Parts};
pub use csr::CsrMatrix;
pub(crate) use host::HostMatrix;
pub(crate) use shape::MAX_INDEX;
pub use shape::{BlockOrder, BsrShape};

use crate::device::Device;
use crate::scalar::Scalar;

/// A sparse matrix of `T` in any of the library's formats.
#[expect(private_bounds, reason = "the bound keeps other crates from implementing it")]
pub trait SparseMatrix<T: Scalar>: Stored {
    /// The number of rows.
    fn rows(&self) -> usize {
        self.storage().shape.rows()
    }

    /// The number of columns.
    fn cols(&self) -> usize {
        self.storage().shape.cols()
    }

    /// The device that holds the matrix.
    fn device(&self) -> Device {
        self.storage().device()
    }
}

pub(crate) trait Stored {
    fn storage(&self) -> &Arc<Compressed>;
}
