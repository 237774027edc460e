//! Sparse matrices. There is one compressed structure: CSR is BSR with 1x1 blocks, and CSC is
//! the CSR of the transpose. COO is compressed when it is first multiplied.

mod any;
mod bsr;
pub(crate) mod cache;
pub(crate) mod check;
mod coo;
mod csc;
mod csr;
mod dense;
mod shape;
mod storage;
mod typed;
mod views;

use std::sync::Arc;

pub use any::AnyMatrix;
pub use bsr::BsrMatrix;
pub use coo::CooMatrix;
pub use csc::CscMatrix;
pub use csr::CsrMatrix;
pub(crate) use dense::{Dense, RawDense};
pub use dense::{DenseLayout, DenseView};
pub use shape::{BlockOrder, BsrShape};
pub(crate) use shape::{MAX_INDEX, check_size};
pub(crate) use storage::{Format, Parts, Storage, prefix};
pub(crate) use views::{BlockRows, Pattern};

use crate::device::Device;
use crate::error::Result;
use crate::scalar::Scalar;

/// A sparse matrix of `T` in any of the library's formats.
#[expect(
    private_bounds,
    reason = "the bound keeps other crates from implementing it"
)]
pub trait SparseMatrix<T: Scalar>: Stored {
    /// The number of rows.
    fn rows(&self) -> usize {
        self.storage().rows()
    }

    /// The number of columns.
    fn cols(&self) -> usize {
        self.storage().cols()
    }

    /// The device that holds the matrix.
    fn device(&self) -> Device {
        self.storage().device()
    }

    /// Checks the offsets and indices now, as the first use would, and waits for that.
    ///
    /// # Errors
    /// [`Error::InvalidMatrix`](crate::Error::InvalidMatrix) names the first offender.
    fn validate(&self) -> Result<()> {
        check::validate(self.storage())
    }
}

pub(crate) trait Stored {
    fn storage(&self) -> &Arc<Storage>;
}
