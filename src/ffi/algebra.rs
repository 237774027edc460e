//! Matrix algebra. Operands may be in any format. Results are new matrices with sorted, unique
//! columns, on the operands' device, and are waited for.

use std::sync::Arc;

use interoptopus::ffi;

use super::arguments::{self, Output, choice, host_slice, size};
use super::buffer::AshlarBuffer;
use super::guard::{Outcome, guard};
use super::handles::{self, Handle};
use super::matrix::{ASHLAR_FORMAT_BSR, ASHLAR_FORMAT_CSR, AshlarMatrix};
use super::products::AshlarScalar;
use super::stream::AshlarStream;
use crate::matrix::Format;
use crate::ops::algebra::sum::plan::RawMatrixSum;
use crate::ops::algebra::{MatrixNorm, build, kronecker, norms, scale, select, sum};
use crate::ops::trisolve::Triangle;

/// Norm: the root of the sum of the squared moduli.
pub const ASHLAR_NORM_FROBENIUS: i32 = 0;
/// Norm: the largest sum of the moduli in a column.
pub const ASHLAR_NORM_ONE: i32 = 1;
/// Norm: the largest sum of the moduli in a row.
pub const ASHLAR_NORM_INFINITY: i32 = 2;
/// Norm: the largest modulus.
pub const ASHLAR_NORM_MAX: i32 = 3;

/// The pattern of alpha A + beta B, for terms whose values and factors change and whose patterns do
/// not.
#[ffi(opaque)]
pub struct AshlarMatrixSum {}

impl Handle for AshlarMatrixSum {
    type Object = RawMatrixSum;
    const NOUN: &'static str = "a plan for a sum";
}

/// Gives the identity of order n.
#[ffi]
pub unsafe fn ashlar_csr_identity(
    device: i32,
    element_type: i32,
    n: i64,
    stream: *const AshlarStream,
    result: *mut *mut AshlarMatrix,
) -> i32 {
    guard(|| {
        let result = unsafe { Output::new("result", result) }?;
        let stream = handles::optional("stream", stream)?;
        let element = arguments::scalar_type(element_type)?;
        result.give(build::identity(
            arguments::device(device)?,
            element,
            size("n", n)?,
            stream.as_deref(),
        )?)
    })
}

/// Gives the square matrix with a copy of these values on its diagonal.
#[ffi]
pub unsafe fn ashlar_csr_from_diagonal(
    values: *const AshlarBuffer,
    stream: *const AshlarStream,
    result: *mut *mut AshlarMatrix,
) -> i32 {
    guard(|| {
        let result = unsafe { Output::new("result", result) }?;
        let stream = handles::optional("stream", stream)?;
        let values = handles::get("values", values)?;
        result.give(build::diagonal(&values, stream.as_deref())?)
    })
}

/// Gives alpha A + beta B, on the union of their patterns. `format` is ASHLAR_FORMAT_CSR, or for two
/// matrices with blocks of one shape ASHLAR_FORMAT_BSR, which has them in A's order.
#[ffi]
pub unsafe fn ashlar_matrix_add(
    alpha: AshlarScalar,
    a: *const AshlarMatrix,
    beta: AshlarScalar,
    b: *const AshlarMatrix,
    format: i32,
    stream: *const AshlarStream,
    result: *mut *mut AshlarMatrix,
) -> i32 {
    guard(|| {
        let result = unsafe { Output::new("result", result) }?;
        let stream = handles::optional("stream", stream)?;
        let a = handles::get("a", a)?;
        let b = handles::get("b", b)?;
        let format = match format {
            ASHLAR_FORMAT_CSR => Format::Csr,
            ASHLAR_FORMAT_BSR => Format::Bsr,
            _ => {
                return Err(arguments::unknown(
                    "format",
                    format,
                    "ASHLAR_FORMAT_CSR and ASHLAR_FORMAT_BSR",
                )
                .into());
            }
        };
        result.give(sum::add(
            [&a, &b],
            [alpha, beta].map(AshlarScalar::to_complex),
            format,
            stream.as_deref(),
        )?)
    })
}

/// Gives the matrix that is made of `rows` x `cols` matrices, which `blocks` lists row by row. Null
/// stands for zeros, and each row and column of them needs a matrix to give its size.
#[ffi]
pub unsafe fn ashlar_csr_from_blocks(
    rows: i64,
    cols: i64,
    blocks: *const *const AshlarMatrix,
    stream: *const AshlarStream,
    result: *mut *mut AshlarMatrix,
) -> i32 {
    guard(|| {
        let result = unsafe { Output::new("result", result) }?;
        let stream = handles::optional("stream", stream)?;
        let count = size("rows", rows)?
            .saturating_mul(size("cols", cols)?)
            .min(i64::MAX as usize);
        let blocks = unsafe { host_slice("blocks", blocks, count as i64) }?;
        let blocks = blocks
            .iter()
            .map(|&block| handles::optional("blocks", block))
            .collect::<Outcome<Vec<_>>>()?;
        let lines = blocks.chunks(cols.max(1) as usize);
        let lines = Vec::from_iter(lines.map(|line| line.iter().map(Option::as_deref).collect()));
        result.give(build::block(&lines, stream.as_deref())?)
    })
}

/// Gives the Kronecker product, in which each entry of A is multiplied by all of B.
#[ffi]
pub unsafe fn ashlar_matrix_kronecker(
    a: *const AshlarMatrix,
    b: *const AshlarMatrix,
    stream: *const AshlarStream,
    result: *mut *mut AshlarMatrix,
) -> i32 {
    guard(|| {
        let result = unsafe { Output::new("result", result) }?;
        let stream = handles::optional("stream", stream)?;
        let a = handles::get("a", a)?;
        let b = handles::get("b", b)?;
        result.give(kronecker::kronecker(&a, &b, stream.as_deref())?)
    })
}

/// Gives the matrix whose entry (i, j) is A's entry (rows(i), cols(j)). The indices are on the host.
/// They may come in any order, and may repeat.
#[ffi]
pub unsafe fn ashlar_matrix_submatrix(
    a: *const AshlarMatrix,
    rows: *const i32,
    row_count: i64,
    cols: *const i32,
    col_count: i64,
    stream: *const AshlarStream,
    result: *mut *mut AshlarMatrix,
) -> i32 {
    guard(|| {
        let result = unsafe { Output::new("result", result) }?;
        let stream = handles::optional("stream", stream)?;
        let a = handles::get("a", a)?;
        let rows = unsafe { host_slice("rows", rows, row_count) }?;
        let cols = unsafe { host_slice("cols", cols, col_count) }?;
        result.give(select::submatrix(&a, rows, cols, stream.as_deref())?)
    })
}

/// Gives the entries on the side of the diagonal that an ASHLAR_TRIANGLE_ constant names, and unless
/// `include_diagonal` is 0 those on it.
#[ffi]
pub unsafe fn ashlar_matrix_triangle(
    a: *const AshlarMatrix,
    triangle: i32,
    include_diagonal: i32,
    stream: *const AshlarStream,
    result: *mut *mut AshlarMatrix,
) -> i32 {
    guard(|| {
        let result = unsafe { Output::new("result", result) }?;
        let stream = handles::optional("stream", stream)?;
        let a = handles::get("a", a)?;
        let triangle = choice(
            "triangle",
            triangle,
            "ASHLAR_TRIANGLE_",
            &[Triangle::Lower, Triangle::Upper],
        )?;
        result.give(select::triangle(
            &a,
            triangle,
            include_diagonal != 0,
            stream.as_deref(),
        )?)
    })
}

/// Gives the entries whose modulus is at least `magnitude`, and any NaNs.
#[ffi]
pub unsafe fn ashlar_matrix_drop_below(
    a: *const AshlarMatrix,
    magnitude: f64,
    stream: *const AshlarStream,
    result: *mut *mut AshlarMatrix,
) -> i32 {
    guard(|| {
        let result = unsafe { Output::new("result", result) }?;
        let stream = handles::optional("stream", stream)?;
        let a = handles::get("a", a)?;
        result.give(select::drop_below(&a, magnitude, stream.as_deref())?)
    })
}

/// Queues the multiplication of entry (i, j) by rows(i) cols(j), in place. Null stands for ones.
#[ffi]
pub fn ashlar_matrix_scale(
    a: *const AshlarMatrix,
    rows: *const AshlarBuffer,
    cols: *const AshlarBuffer,
    stream: *const AshlarStream,
) -> i32 {
    guard(|| {
        let a = handles::get("a", a)?;
        let rows = handles::optional("rows", rows)?;
        let cols = handles::optional("cols", cols)?;
        let stream = handles::optional("stream", stream)?;
        Ok(scale::scale(
            &a,
            rows.as_deref(),
            cols.as_deref(),
            stream.as_deref(),
        )?)
    })
}

/// Gives the norm that an ASHLAR_NORM_ constant names, after repeats are summed. It is NaN if an
/// entry is.
#[ffi]
pub unsafe fn ashlar_matrix_norm(
    a: *const AshlarMatrix,
    norm: i32,
    stream: *const AshlarStream,
    result: *mut f64,
) -> i32 {
    guard(|| {
        let result = unsafe { Output::new("result", result) }?;
        let all = [
            MatrixNorm::Frobenius,
            MatrixNorm::One,
            MatrixNorm::Infinity,
            MatrixNorm::Max,
        ];
        let norm = choice("norm", norm, "ASHLAR_NORM_", &all)?;
        result.set(norms::norm(
            &*handles::get("a", a)?,
            norm,
            handles::optional("stream", stream)?.as_deref(),
        )?)
    })
}

/// Gives 1 if A is square, and no entry of A - A* exceeds `tolerance` times the largest of A;
/// otherwise 0.
#[ffi]
pub unsafe fn ashlar_matrix_is_hermitian(
    a: *const AshlarMatrix,
    tolerance: f64,
    stream: *const AshlarStream,
    result: *mut i32,
) -> i32 {
    guard(|| {
        let result = unsafe { Output::new("result", result) }?;
        let stream = handles::optional("stream", stream)?;
        result
            .set(norms::is_hermitian(&*handles::get("a", a)?, tolerance, stream.as_deref())?.into())
    })
}

/// Finds the pattern of A + B, and keeps the terms alive.
#[ffi]
pub unsafe fn ashlar_matrix_sum_create(
    a: *const AshlarMatrix,
    b: *const AshlarMatrix,
    plan: *mut *mut AshlarMatrixSum,
) -> i32 {
    guard(|| {
        unsafe { Output::new("plan", plan) }?.give(RawMatrixSum::new([
            handles::get("a", a)?,
            handles::get("b", b)?,
        ])?)
    })
}

/// Gives a new handle to the matrix that the plan writes, which starts as A + B. It is BSR if both
/// are, with blocks of one shape, and otherwise CSR.
#[ffi]
pub unsafe fn ashlar_matrix_sum_matrix(
    plan: *const AshlarMatrixSum,
    matrix: *mut *mut AshlarMatrix,
) -> i32 {
    guard(|| {
        unsafe { Output::new("matrix", matrix) }?.give(Arc::clone(&handles::get("plan", plan)?.sum))
    })
}

/// Queues the replacing of that matrix's values with those of alpha A + beta B, from the terms'
/// values as they are now. It fails if the offsets or columns of any of the three have been written
/// since the plan was made.
#[ffi]
pub fn ashlar_matrix_sum_execute(
    plan: *const AshlarMatrixSum,
    alpha: AshlarScalar,
    beta: AshlarScalar,
    stream: *const AshlarStream,
) -> i32 {
    guard(|| {
        let factors = [alpha, beta].map(AshlarScalar::to_complex);
        Ok(handles::get("plan", plan)?
            .execute(factors, handles::optional("stream", stream)?.as_deref())?)
    })
}

/// Destroys a plan's handle. Its matrix keeps working.
#[ffi]
pub fn ashlar_matrix_sum_destroy(plan: *mut AshlarMatrixSum) -> i32 {
    guard(|| handles::destroy("plan", plan))
}
