//! Least squares.

use std::ffi::c_void;

use interoptopus::ffi;

use super::arguments::{Output, sized_struct};
use super::buffer::AshlarBuffer;
use super::guard::guard;
use super::handles;
use super::iterative::{AshlarSolveProgress, AshlarSolveResult, max_iterations, to_c, tolerance};
use super::operator::AshlarOperator;
use super::stream::AshlarStream;
use crate::solvers::least_squares::{LeastSquaresOptions, solve_raw};

/// How to solve a least-squares problem. Zero it for the defaults, then set `struct_size`.
#[ffi]
#[derive(Clone, Copy)]
pub struct AshlarLeastSquaresOptions {
    pub struct_size: u64,
    /// The d of |b - A x|^2 + d^2 |x|^2.
    pub damping: f64,
    /// A solve ends when |r| / |b|, or else the typical cosine between r and a column, is no larger; 0 for 1e-8, or
    /// 1e-5 in single precision; -1 to go on to the limit of rounding.
    pub tolerance: f64,
    /// 0 for 10,000; -1 for no iterations, which only finds the residual.
    pub max_iterations: i64,
    /// If not 0, it iterates on columns of length 1. Of many solutions it then gives the shortest in those units. The
    /// operator must have been made from a matrix.
    pub scale_columns: i64,
}

/// Improves the guess in x until |b - A x| is least, for an operator of any shape and rank that has an adjoint, and
/// waits. Of many solutions it gives the one nearest to the guess. `options` and `on_progress` may be null. Not
/// converging is no failure: look at the result's status.
#[ffi]
pub unsafe fn ashlar_least_squares(
    matrix: *const AshlarOperator,
    b: *const AshlarBuffer,
    x: *const AshlarBuffer,
    options: *const AshlarLeastSquaresOptions,
    on_progress: AshlarSolveProgress,
    context: *mut c_void,
    stream: *const AshlarStream,
    result: *mut AshlarSolveResult,
) -> i32 {
    guard(|| unsafe {
        let result = Output::new("result", result)?;
        let mut chosen = LeastSquaresOptions::default();
        if !options.is_null() {
            let options = sized_struct("options", options)?;
            chosen = LeastSquaresOptions {
                damping: options.damping,
                tolerance: tolerance(options.tolerance),
                max_iterations: max_iterations(options.max_iterations)?
                    .unwrap_or(chosen.max_iterations),
                scale_columns: options.scale_columns != 0,
            };
        }
        let matrix = handles::get("matrix", matrix)?;
        let b = handles::get("b", b)?;
        let x = handles::get("x", x)?;
        let stream = handles::optional("stream", stream)?;
        let found = on_progress.watch(context, |progress| {
            solve_raw(&matrix, [&b, &x], &chosen, progress, stream.as_deref())
        })?;
        result.set(to_c(found))
    })
}
