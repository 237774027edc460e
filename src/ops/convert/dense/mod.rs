//! Between sparse and dense: the whole matrix, its diagonal, or its diagonal blocks.

mod compress;
mod window;

use std::sync::Arc;

use window::Window;

use super::CanonicalRows;
use crate::device::{Access, Array, Buffer, Context, RawBuffer, Stream};
use crate::error::Result;
use crate::matrix::{
    CsrMatrix, DenseLayout, DenseView, Format, RawDense, SparseMatrix, Storage, check_size,
};
use crate::scalar::{Scalar, with_scalar};

/// Writes all of `matrix` to `dense`, which has its sizes. What lies between the lines of `dense`
/// is kept.
pub fn to_dense<T: Scalar>(
    matrix: &(impl SparseMatrix<T> + ?Sized),
    dense: &DenseView<T>,
    stream: Option<&Stream>,
) -> Result<()> {
    write_dense(matrix.storage(), dense.raw(), stream)
}

/// Writes the diagonal to `result`: as many values as the matrix has rows or columns, whichever are
/// fewer.
pub fn diagonal<T: Scalar>(
    matrix: &(impl SparseMatrix<T> + ?Sized),
    result: &Buffer<T>,
    stream: Option<&Stream>,
) -> Result<()> {
    write_block_diagonal(matrix.storage(), 1, result.raw(), stream)
}

/// Writes the square blocks of `block_dim` that cover the diagonal to `result`, one after another,
/// each row by row. Where the last reaches past the matrix it holds zeros.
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

pub(crate) fn write_dense(
    matrix: &Storage,
    dense: &RawDense,
    stream: Option<&Stream>,
) -> Result<()> {
    dense.expect("dense", matrix, matrix.rows(), matrix.cols())?;
    let (lines, length) = dense.lines();
    let transposed = dense.layout == DenseLayout::ColumnMajor;
    let window = Window {
        lines,
        length,
        stride: dense.stride,
        transposed,
        on_diagonal: false,
    };
    write(
        matrix,
        window,
        ("dense", &dense.buffer, dense.extent()),
        stream,
    )
}

pub(crate) fn write_block_diagonal(
    matrix: &Storage,
    block_dim: usize,
    result: &RawBuffer,
    stream: Option<&Stream>,
) -> Result<()> {
    check_size("block_dim", block_dim, 1)?;
    let lines = matrix.rows().min(matrix.cols()).next_multiple_of(block_dim);
    let window = Window {
        lines,
        length: block_dim,
        stride: block_dim,
        transposed: false,
        on_diagonal: true,
    };
    write(
        matrix,
        window,
        ("result", result, lines.saturating_mul(block_dim)),
        stream,
    )
}

fn write(
    matrix: &Storage,
    window: Window,
    (parameter, target, len): (&'static str, &RawBuffer, usize),
    stream: Option<&Stream>,
) -> Result<()> {
    target.expect(parameter, matrix.device(), matrix.element(), len)?;
    matrix.expect_apart(parameter, target, len)?;
    let accesses = matrix.reads().into_iter().chain([Access::write(target)]);
    Context::run(Stream::resolve(stream, matrix.device())?, accesses, |cx| {
        cx.forbid_capture("convert a matrix")?;
        // CSC is read as it is stored, through a window that is transposed once more.
        let is_csc = matrix.format == Format::Csc;
        let window = Window {
            transposed: window.transposed != is_csc,
            ..window
        };
        with_scalar!(matrix.element(), |T| {
            let rows = CanonicalRows::<T>::of(cx, matrix, is_csc)?;
            if len == 0 {
                Ok(())
            } else {
                window.fill(cx, rows.view(), cx.write(target, len)?)
            }
        })
    })
}

pub(crate) fn from_dense(dense: &RawDense, stream: Option<&Stream>) -> Result<Arc<Storage>> {
    Context::run_and_wait(
        Stream::resolve(stream, dense.buffer.device())?,
        [Access::read(&dense.buffer)],
        |cx| {
            cx.forbid_capture("convert a matrix")?;
            with_scalar!(dense.buffer.element(), |T| {
                let mut rows = compress::nonzeros::<T>(cx, dense)?;
                if dense.layout == DenseLayout::ColumnMajor {
                    rows = rows.transposed(cx)?;
                }
                rows.publish(cx, Format::Csr)
            })
        },
    )
}

/// The diagonal of a matrix that the call has locked.
pub(crate) fn diagonal_of<T: Scalar>(cx: &Context<'_>, matrix: &Storage) -> Result<Array<T>> {
    let lines = matrix.shape.square_size();
    let mut diagonal = cx.array(lines)?;
    if lines > 0 {
        // A transpose has the same diagonal, so CSC is read as it is stored.
        let rows = CanonicalRows::<T>::of(cx, matrix, matrix.format == Format::Csc)?;
        let window = Window {
            lines,
            length: 1,
            stride: 1,
            transposed: false,
            on_diagonal: true,
        };
        window.fill(cx, rows.view(), diagonal.view_mut())?;
    }
    Ok(diagonal)
}
