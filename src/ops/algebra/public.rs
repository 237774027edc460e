//! The typed functions.

use super::{MatrixNorm, build, kronecker as kron, norms, scale as scaling, select, sum};
use crate::device::{Buffer, Device, Stream};
use crate::error::Result;
use crate::matrix::{BsrMatrix, CsrMatrix, Format, SparseMatrix, Stored};
use crate::ops::trisolve::Triangle;
use crate::scalar::Scalar;

/// The identity of order n.
pub fn identity<T: Scalar>(
    device: Device,
    n: usize,
    stream: Option<&Stream>,
) -> Result<CsrMatrix<T>> {
    build::identity(device, T::TYPE, n, stream).map(CsrMatrix::from_storage)
}

/// The square matrix with a copy of these values on its diagonal.
pub fn from_diagonal<T: Scalar>(
    values: &Buffer<T>,
    stream: Option<&Stream>,
) -> Result<CsrMatrix<T>> {
    build::diagonal(values.raw(), stream).map(CsrMatrix::from_storage)
}

/// alpha A + beta B, on the union of their patterns.
pub fn add<T: Scalar>(
    alpha: T::Sum,
    a: &(impl SparseMatrix<T> + ?Sized),
    beta: T::Sum,
    b: &(impl SparseMatrix<T> + ?Sized),
    stream: Option<&Stream>,
) -> Result<CsrMatrix<T>> {
    let factors = [alpha, beta].map(Scalar::to_complex);
    sum::add([a.storage(), b.storage()], factors, Format::Csr, stream).map(CsrMatrix::from_storage)
}

/// The same for blocks of one shape, which it keeps. They are in A's order.
pub fn add_bsr<T: Scalar>(
    alpha: T::Sum,
    a: &BsrMatrix<T>,
    beta: T::Sum,
    b: &BsrMatrix<T>,
    stream: Option<&Stream>,
) -> Result<BsrMatrix<T>> {
    let factors = [alpha, beta].map(Scalar::to_complex);
    sum::add([a.storage(), b.storage()], factors, Format::Bsr, stream).map(BsrMatrix::from_storage)
}

/// The matrix that is made of these rows of matrices. `None` stands for zeros, and each row and
/// column of them needs a matrix to give its size.
pub fn block<T: Scalar>(
    blocks: &[&[Option<&dyn SparseMatrix<T>>]],
    stream: Option<&Stream>,
) -> Result<CsrMatrix<T>> {
    let rows = blocks.iter().map(|row| {
        row.iter()
            .map(|block| block.map(|block| &**block.storage()))
            .collect()
    });
    build::block(&Vec::from_iter(rows), stream).map(CsrMatrix::from_storage)
}

/// The Kronecker product, in which each entry of A is multiplied by all of B.
pub fn kronecker<T: Scalar>(
    a: &(impl SparseMatrix<T> + ?Sized),
    b: &(impl SparseMatrix<T> + ?Sized),
    stream: Option<&Stream>,
) -> Result<CsrMatrix<T>> {
    kron::kronecker(a.storage(), b.storage(), stream).map(CsrMatrix::from_storage)
}

/// The matrix whose entry (i, j) is A's entry (rows\[i\], cols\[j\]). Indices may come in any order,
/// and may repeat.
pub fn submatrix<T: Scalar>(
    a: &(impl SparseMatrix<T> + ?Sized),
    rows: &[i32],
    cols: &[i32],
    stream: Option<&Stream>,
) -> Result<CsrMatrix<T>> {
    select::submatrix(a.storage(), rows, cols, stream).map(CsrMatrix::from_storage)
}

/// The entries on one side of the diagonal, with or without those on it.
pub fn triangle<T: Scalar>(
    a: &(impl SparseMatrix<T> + ?Sized),
    triangle: Triangle,
    include_diagonal: bool,
    stream: Option<&Stream>,
) -> Result<CsrMatrix<T>> {
    select::triangle(a.storage(), triangle, include_diagonal, stream).map(CsrMatrix::from_storage)
}

/// The entries whose modulus is at least `magnitude`, and any NaNs.
pub fn drop_below<T: Scalar>(
    a: &(impl SparseMatrix<T> + ?Sized),
    magnitude: f64,
    stream: Option<&Stream>,
) -> Result<CsrMatrix<T>> {
    select::drop_below(a.storage(), magnitude, stream).map(CsrMatrix::from_storage)
}

/// Queues the multiplication of entry (i, j) by rows\[i\] cols\[j\], in place. `None` stands for ones.
pub fn scale<T: Scalar>(
    a: &(impl SparseMatrix<T> + ?Sized),
    rows: Option<&Buffer<T>>,
    cols: Option<&Buffer<T>>,
    stream: Option<&Stream>,
) -> Result<()> {
    scaling::scale(
        a.storage(),
        rows.map(Buffer::raw),
        cols.map(Buffer::raw),
        stream,
    )
}

/// A norm, after repeats are summed. It is NaN if an entry is.
pub fn norm<T: Scalar>(
    a: &(impl SparseMatrix<T> + ?Sized),
    norm: MatrixNorm,
    stream: Option<&Stream>,
) -> Result<f64> {
    norms::norm(a.storage(), norm, stream)
}

/// Whether A is square, and no entry of A - A* exceeds `tolerance` times the largest of A.
pub fn is_hermitian<T: Scalar>(
    a: &(impl SparseMatrix<T> + ?Sized),
    tolerance: f64,
    stream: Option<&Stream>,
) -> Result<bool> {
    norms::is_hermitian(a.storage(), tolerance, stream)
}
