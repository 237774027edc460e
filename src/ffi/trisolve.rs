//! Triangular solves.

use interoptopus::ffi;

use super::arguments::choice;
use super::buffer::AshlarBuffer;
use super::dense::AshlarDenseView;
use super::guard::guard;
use super::handles;
use super::matrix::AshlarMatrix;
use super::products::AshlarScalar;
use super::spmv_options;
use super::stream::AshlarStream;
use crate::error::Result;
use crate::ops::trisolve::{Diagonal, Triangle, Triangular, solve, solve_vector};

/// Triangle: on and below the diagonal.
pub const ASHLAR_TRIANGLE_LOWER: i32 = 0;
/// Triangle: on and above the diagonal.
pub const ASHLAR_TRIANGLE_UPPER: i32 = 1;

/// Diagonal: the stored values.
pub const ASHLAR_DIAGONAL_NON_UNIT: i32 = 0;
/// Diagonal: ones, whatever is stored.
pub const ASHLAR_DIAGONAL_UNIT: i32 = 1;

fn system(triangle: i32, diagonal: i32, operation: i32) -> Result<Triangular> {
    Ok(Triangular::new(
        choice(
            "triangle",
            triangle,
            "ASHLAR_TRIANGLE_LOWER and ASHLAR_TRIANGLE_UPPER",
            &[Triangle::Lower, Triangle::Upper],
        )?,
        choice(
            "diagonal",
            diagonal,
            "ASHLAR_DIAGONAL_",
            &[Diagonal::NonUnit, Diagonal::Unit],
        )?,
        spmv_options::operation(operation)?,
    ))
}

/// Queues the solve of op(A) y = alpha x for y. A is the triangle of a square matrix as it is
/// stored; the other is ignored. The first call analyses it, and waits for that.
/// ASHLAR_ERROR_INVALID_MATRIX names the first row whose diagonal entry is needed, and is missing
/// or zero.
#[ffi]
pub fn ashlar_spsv(
    matrix: *const AshlarMatrix,
    x: *const AshlarBuffer,
    y: *const AshlarBuffer,
    alpha: AshlarScalar,
    triangle: i32,
    diagonal: i32,
    operation: i32,
    stream: *const AshlarStream,
) -> i32 {
    guard(|| {
        let matrix = handles::get("matrix", matrix)?;
        let x = handles::get("x", x)?;
        let y = handles::get("y", y)?;
        let stream = handles::optional("stream", stream)?;
        Ok(solve_vector(
            &matrix,
            &x,
            &y,
            alpha.to_complex(),
            system(triangle, diagonal, operation)?,
            stream.as_deref(),
        )?)
    })
}

/// Queues the solve of op(A) C = alpha B for C, under the rules of `ashlar_spsv`.
#[ffi]
pub fn ashlar_spsm(
    matrix: *const AshlarMatrix,
    b: AshlarDenseView,
    c: AshlarDenseView,
    alpha: AshlarScalar,
    triangle: i32,
    diagonal: i32,
    operation: i32,
    stream: *const AshlarStream,
) -> i32 {
    guard(|| {
        let matrix = handles::get("matrix", matrix)?;
        let stream = handles::optional("stream", stream)?;
        let operands = [("b", &b.checked("b")?), ("c", &c.checked("c")?)];
        Ok(solve(
            &matrix,
            operands,
            alpha.to_complex(),
            system(triangle, diagonal, operation)?,
            stream.as_deref(),
        )?)
    })
}
