//! Between sparse and dense: the whole matrix, its diagonal, or its diagonal blocks.

mod compress;
mod window;

use std::sync::Arc;

use window::Window;

use super::Rows;
use crate::device::{Buffer, RawBuffer, Stream, Use, Work};
use crate::error::Result;
use crate::matrix::{CsrMatrix, DenseLayout, DenseView, Format, RawDense, SparseMatrix, Storage, check_size};
use crate::scalar::Scalar;

/// Writes all of `matrix` to `dense`, which has its sizes. What lies between the lines of `dense` is kept.
pub fn to_dense<T: Scalar>(
    matrix: &(impl SparseMatrix<T> + ?Sized),
    dense: &DenseView<T>,
    stream: Option<&Stream>,
) -> Result<()> {
    write_dense(matrix.storage(), dense.raw(), stream)
}

/// Writes the diagonal to `result`: as many values as the matrix has rows or columns, whichever are fewer.
pub fn diagonal<T: Scalar>(
    matrix: &(impl SparseMatrix<T> + ?Sized),
    result: &Buffer<T>,
    stream: Option<&Stream>,
) -> Result<()> {
    write_block_diagonal(matrix.storage(), 1, result.raw(), stream)
}

/// Writes the square blocks of `block_dim` that cover the diagonal to `result`, one after another, each row by
/// row. Where the last reaches past the matrix it holds zeros.
pub fn block_diagonal<T: Scalar>(
    matrix: &(impl SparseMatrix<T> + ?Sized),
    block_dim: usize,
    result: &Buffer<T>,
    stream: Option<&Stream>,
) -> Result<()> {
    write_block_diagonal(matrix.storage(), block_dim, result.raw(), stream)
}

impl<T: Scalar> CsrMatrix<T> {
    /// The values of `dense` that are not zero.
    pub fn from_dense(dense: &DenseView<T>, stream: Option<&Stream>) -> Result<Self> {
        from_dense(dense.raw(), stream).map(Self::from_storage)
    }
}

pub(crate) fn write_dense(matrix: &Storage, dense: &RawDense, stream: Option<&Stream>) -> Result<()> {
    dense.expect("dense", matrix, matrix.rows(), matrix.cols())?;
    let ((lines, length), turned) = (dense.lines(), dense.layout == DenseLayout::ColumnMajor);
    let window = Window { lines, length, stride: dense.stride, turned, on_diagonal: false };
    write(matrix, window, ("dense", &dense.buffer, dense.extent()), stream)
}

pub(crate) fn write_block_diagonal(
    matrix: &Storage,
    side: usize,
    result: &RawBuffer,
    stream: Option<&Stream>,
) -> Result<()> {
    check_size("block_dim", side, 1)?;
    let lines = matrix.rows().min(matrix.cols()).next_multiple_of(side);
    let window = Window { lines, length: side, stride: side, turned: false, on_diagonal: true };
    write(matrix, window, ("result", result, lines.saturating_mul(side)), stream)
}

fn write(
    matrix: &Storage,
    window: Window,
    (parameter, target, len): (&'static str, &RawBuffer, usize),
    stream: Option<&Stream>,
) -> Result<()> {
    target.expect(parameter, matrix.device(), matrix.element(), len)?;
    matrix.expect_apart(parameter, target, len)?;
    let [offsets, columns, values] = matrix.reads();
    let work = Work::begin(
        Stream::resolve(stream, matrix.device())?,
        [offsets, columns, values, Use::write(target)],
    )?;
    work.forbid_capture("convert a matrix")?;
    // CSC is read as it is stored, through a window that is turned once more.
    let is_csc = matrix.format == Format::Csc;
    let rows = Rows::of(matrix, is_csc, &work)?;
    if len > 0 {
        // SAFETY: the target has room for the window, apart from the matrix, under the turn.
        unsafe { Window { turned: window.turned != is_csc, ..window }.fill(&rows, target, &work)? };
    }
    work.finish()
}

pub(crate) fn from_dense(dense: &RawDense, stream: Option<&Stream>) -> Result<Arc<Storage>> {
    let work = Work::begin(Stream::resolve(stream, dense.buffer.device())?, [Use::read(&dense.buffer)])?;
    work.forbid_capture("convert a matrix")?;
    let lines = compress::nonzeros(dense, &work)?;
    match dense.layout {
        DenseLayout::RowMajor => lines,
        DenseLayout::ColumnMajor => lines.transposed(&work)?,
    }
    .publish(Format::Csr, &work)
}
