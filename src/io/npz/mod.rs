//! SciPy's sparse files: a zip archive with a NumPy array for each part of the matrix.

mod diagonals;
mod npy;
mod read;
mod write;

pub(crate) use read::read;
pub(crate) use write::write;

use super::{Source, Target};
use crate::device::Device;
use crate::error::Result;
use crate::matrix::{AnyMatrix, Format, SparseMatrix};
use crate::scalar::Scalar;

/// SciPy's name for each format, and for its two index arrays.
const FORMATS: [(Format, &str, [&str; 2]); 4] = [
    (Format::Csr, "csr", ["indptr", "indices"]),
    (Format::Csc, "csc", ["indptr", "indices"]),
    (Format::Bsr, "bsr", ["indptr", "indices"]),
    (Format::Coo, "coo", ["row", "col"]),
];

/// Reads a file from `scipy.sparse.save_npz` in the format that it has: CSR, CSC, COO or BSR.
/// Diagonals become CSR. Its indices are sorted, its repeats summed, and its values converted to `T`.
/// A stream is first read into memory.
///
/// # Errors
/// [`Error::InvalidFile`](crate::Error::InvalidFile) names the cause when the file is malformed, or
/// has a value that `T` cannot hold.
pub fn read_npz<'a, T: Scalar>(
    device: Device,
    source: impl Into<Source<'a>>,
) -> Result<AnyMatrix<T>> {
    read::<T>(device, source.into()).map(AnyMatrix::from_storage)
}

/// Writes a matrix, in its own format, for `scipy.sparse.load_npz`. SciPy has no 16-bit sparse
/// values, so those are written as `f32`.
pub fn write_npz<'a, T: Scalar>(
    target: impl Into<Target<'a>>,
    matrix: &(impl SparseMatrix<T> + ?Sized),
    compressed: bool,
) -> Result<()> {
    write::<T>(target.into(), matrix.storage(), compressed)
}
