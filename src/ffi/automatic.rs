//! The one call that solves any square system.

use std::ffi::{c_char, c_void};

use interoptopus::ffi;

use super::arguments::{Output, host_length, host_slice, sized_struct};
use super::buffer::AshlarBuffer;
use super::dense::AshlarDenseView;
use super::guard::{Outcome, guard, lend};
use super::handles;
use super::iterative::{AshlarSolveProgress, AshlarSolveResult, to_c};
use super::matrix::AshlarMatrix;
use super::stream::AshlarStream;
use crate::operator::{expect_solvable, with_solvable};
use crate::solvers::automatic::{Request, SolveReport};

/// What `ashlar_solve` cannot learn from a matrix. Zero it for the defaults, then set `struct_size`.
#[ffi]
#[derive(Clone, Copy)]
pub struct AshlarSolveOptions {
    pub struct_size: u64,
    /// The largest |b - A x| / |b| that counts as solved; 0 for 1e-8, or 1e-5 in single precision.
    pub tolerance: f64,
    /// For multigrid, if that is chosen, unless the buffer is null.
    pub near_null_space: AshlarDenseView,
}

/// Checks the arguments that both calls have, and writes the report of `solve`.
unsafe fn report(
    matrix: *const AshlarMatrix,
    options: *const AshlarSolveOptions,
    stream: *const AshlarStream,
    (result, description): (*mut AshlarSolveResult, *mut *const c_char),
    solve: impl FnOnce(Request<'_>) -> Outcome<SolveReport>,
) -> Outcome {
    let result = unsafe { Output::new("result", result) }?;
    let description = unsafe { Output::new("description", description) }?;
    let stream = handles::optional("stream", stream)?;
    let mut request = Request {
        matrix: handles::get("matrix", matrix)?,
        tolerance: None,
        near_null_space: None,
        stream: stream.as_deref(),
    };
    if !options.is_null() {
        let options = unsafe { sized_struct("options", options) }?;
        request.tolerance = Some(options.tolerance).filter(|&tolerance| tolerance != 0.0);
        request.near_null_space = options.near_null_space.optional("near_null_space")?;
    }
    let report = solve(request)?;
    result.set(to_c(report.result))?;
    description.set(lend(&report.description))
}

/// Solves A x = b by Jacobi's preconditioner, multigrid or factors, whichever suits the matrix, and waits. x need not
/// be set, and may be b. `options` and `on_progress` may be null. It fails if the matrix is singular and no x fits b.
/// The description says what was chosen and why, and lasts until this thread next asks the library for a text.
#[ffi]
pub unsafe fn ashlar_solve(
    matrix: *const AshlarMatrix,
    b: *const AshlarBuffer,
    x: *const AshlarBuffer,
    options: *const AshlarSolveOptions,
    on_progress: AshlarSolveProgress,
    context: *mut c_void,
    stream: *const AshlarStream,
    result: *mut AshlarSolveResult,
    description: *mut *const c_char,
) -> i32 {
    guard(|| unsafe {
        report(matrix, options, stream, (result, description), |request| {
            let b = handles::get("b", b)?;
            let x = handles::get("x", x)?;
            on_progress.watch(context, |progress| request.solve([&b, &x], progress))
        })
    })
}

/// The same for vectors on the host, of the matrix's element type.
#[ffi]
pub unsafe fn ashlar_solve_host(
    matrix: *const AshlarMatrix,
    b: *const c_void,
    b_length: i64,
    x: *mut c_void,
    x_length: i64,
    options: *const AshlarSolveOptions,
    stream: *const AshlarStream,
    result: *mut AshlarSolveResult,
    description: *mut *const c_char,
) -> i32 {
    guard(|| unsafe {
        report(matrix, options, stream, (result, description), |request| {
            let x_length = host_length("x", x.cast_const(), x_length)?;
            expect_solvable(request.matrix.element())?;
            with_solvable!(request.matrix.element(), |T| {
                let b = host_slice::<T>("b", b.cast(), b_length)?;
                let (report, solution) = request.solve_host(b, x_length)?;
                if let Some(solution) = solution {
                    x.cast::<u8>()
                        .copy_from(solution.as_ptr().cast(), size_of_val(&solution[..]));
                }
                Ok(report)
            })
        })
    })
}
