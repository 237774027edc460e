//! Dense matrices, and between them and sparse ones.

use interoptopus::ffi;

use super::arguments::{self, Output, size};
use super::buffer::AshlarBuffer;
use super::guard::{Outcome, guard};
use super::handles;
use super::matrix::AshlarMatrix;
use super::products::AshlarScalar;
use super::stream::AshlarStream;
use crate::dense::raw;
use crate::matrix::{DenseLayout, RawDense};
use crate::ops::convert::dense;

/// A dense matrix in a buffer.
#[ffi]
#[derive(Clone, Copy)]
pub struct AshlarDenseView {
    pub buffer: *const AshlarBuffer,
    pub rows: i64,
    pub cols: i64,
    /// The distance from one column to the next, or if row-major from one row to the next; 0 for
    /// end to end.
    pub leading_dimension: i64,
    /// ASHLAR_ROW_MAJOR or ASHLAR_COLUMN_MAJOR.
    pub layout: i32,
}

impl AshlarDenseView {
    /// There is none if the buffer is null.
    pub(super) fn optional(self, parameter: &str) -> Outcome<Option<RawDense>> {
        (!self.buffer.is_null())
            .then(|| self.checked(parameter))
            .transpose()
    }

    pub(super) fn checked(self, parameter: &str) -> Outcome<RawDense> {
        let layouts = [DenseLayout::RowMajor, DenseLayout::ColumnMajor];
        let layout = arguments::choice(
            "layout",
            self.layout,
            "ASHLAR_ROW_MAJOR and ASHLAR_COLUMN_MAJOR",
            &layouts,
        )?;
        let stride =
            Some(size("leading_dimension", self.leading_dimension)?).filter(|&stride| stride > 0);
        let buffer = handles::get(parameter, self.buffer)?;
        Ok(RawDense::new(
            &buffer,
            size("rows", self.rows)?,
            size("cols", self.cols)?,
            layout,
            stride,
        )?)
    }
}

/// Gives a new CSR matrix with the values of `dense` that are not zero.
#[ffi]
pub unsafe fn ashlar_csr_from_dense(
    dense: AshlarDenseView,
    stream: *const AshlarStream,
    matrix: *mut *mut AshlarMatrix,
) -> i32 {
    guard(|| {
        let matrix = unsafe { Output::new("matrix", matrix) }?;
        let stream = handles::optional("stream", stream)?;
        matrix.give(dense::from_dense(
            &dense.checked("dense")?,
            stream.as_deref(),
        )?)
    })
}

/// Writes all of a matrix to `dense`, which has its sizes and type.
#[ffi]
pub fn ashlar_matrix_to_dense(
    matrix: *const AshlarMatrix,
    dense: AshlarDenseView,
    stream: *const AshlarStream,
) -> i32 {
    guard(|| {
        let matrix = handles::get("matrix", matrix)?;
        let stream = handles::optional("stream", stream)?;
        Ok(dense::write_dense(
            &matrix,
            &dense.checked("dense")?,
            stream.as_deref(),
        )?)
    })
}

/// Writes the square blocks of `block_dim` that cover the diagonal, one after another, each row by
/// row. Where the last reaches past the matrix it holds zeros. A `block_dim` of 1 gives the
/// diagonal.
#[ffi]
pub fn ashlar_matrix_diagonal(
    matrix: *const AshlarMatrix,
    block_dim: i64,
    result: *const AshlarBuffer,
    stream: *const AshlarStream,
) -> i32 {
    guard(|| {
        let matrix = handles::get("matrix", matrix)?;
        let result = handles::get("result", result)?;
        let stream = handles::optional("stream", stream)?;
        Ok(dense::write_block_diagonal(
            &matrix,
            size("block_dim", block_dim)?,
            &result,
            stream.as_deref(),
        )?)
    })
}

/// Queues C = alpha A B + beta C, or unless `adjoint_a` is 0 the same with A's conjugate transpose.
/// It is made for tall, thin operands. When beta is zero, C is not read. C overlaps neither factor.
#[ffi]
pub fn ashlar_dense_multiply(
    a: AshlarDenseView,
    b: AshlarDenseView,
    c: AshlarDenseView,
    alpha: AshlarScalar,
    beta: AshlarScalar,
    adjoint_a: i32,
    stream: *const AshlarStream,
) -> i32 {
    guard(|| {
        let operands = [&a.checked("a")?, &b.checked("b")?, &c.checked("c")?];
        let factors = [alpha, beta].map(AshlarScalar::to_complex);
        let stream = handles::optional("stream", stream)?;
        Ok(raw::multiply(
            operands,
            factors,
            adjoint_a != 0,
            stream.as_deref(),
        )?)
    })
}

/// Replaces A with the Q of A = Q R, and waits. A column that depends on those before it becomes
/// some other direction. A has finite values, at most 512 columns, and at least as many rows.
#[ffi]
pub fn ashlar_dense_orthonormalize(a: AshlarDenseView, stream: *const AshlarStream) -> i32 {
    guard(|| {
        Ok(raw::orthonormalize(
            &a.checked("a")?,
            handles::optional("stream", stream)?.as_deref(),
        )?)
    })
}
