//! The iterative solver.

use std::ffi::c_void;
use std::ops::ControlFlow;

use interoptopus::ffi;

use super::arguments::{Output, choice, passed_as_pointer, size, sized_struct};
use super::buffer::AshlarBuffer;
use super::guard::guard;
use super::handles::{self, Handle};
use super::matrix::AshlarMatrix;
use super::stream::AshlarStream;
use crate::error::Result;
use crate::solvers::Preconditioner;
use crate::solvers::krylov::{
    IterativeSolverOptions, KrylovMethod, RawIterativeSolver, SolveResult,
};

/// Method: restarted GMRES, for any matrix.
pub const ASHLAR_KRYLOV_GMRES: i32 = 0;
/// Method: conjugate gradients, for a symmetric or Hermitian matrix that is definite.
pub const ASHLAR_KRYLOV_CG: i32 = 1;
/// Method: BiCGStab, for any matrix. An iteration has two products.
pub const ASHLAR_KRYLOV_BICGSTAB: i32 = 2;

/// Preconditioner: nothing.
pub const ASHLAR_PRECONDITIONER_NONE: i32 = 0;
/// Preconditioner: the inverse of the diagonal.
pub const ASHLAR_PRECONDITIONER_JACOBI: i32 = 1;
/// Preconditioner: the inverses of the diagonal blocks.
pub const ASHLAR_PRECONDITIONER_BLOCK_JACOBI: i32 = 2;
/// Preconditioner: LU factors on the matrix's own pattern, by blocks if it has square ones.
pub const ASHLAR_PRECONDITIONER_ILU0: i32 = 3;

/// A solve's status: the true residual meets a tolerance.
pub const ASHLAR_SOLVE_CONVERGED: i32 = 0;
/// A solve's status: it has not stopped. Only reports of progress say this.
pub const ASHLAR_SOLVE_RUNNING: i32 = 1;
/// A solve's status: it has taken the most iterations allowed.
pub const ASHLAR_SOLVE_ITERATION_LIMIT: i32 = 2;
/// A solve's status: the method cannot go on, even after a restart. The matrix may be singular.
pub const ASHLAR_SOLVE_BREAKDOWN: i32 = 3;
/// A solve's status: conjugate gradients found that the matrix or the preconditioner is not
/// definite.
pub const ASHLAR_SOLVE_INDEFINITE: i32 = 4;
/// A solve's status: the matrix, b or the first guess holds an infinity or a NaN. x is unchanged.
pub const ASHLAR_SOLVE_NOT_FINITE: i32 = 5;

/// Solves A x = b by iteration. It renews itself when the library writes to the matrix, as a plan
/// does.
#[ffi(opaque)]
pub struct AshlarIterativeSolver {}

impl Handle for AshlarIterativeSolver {
    type Object = RawIterativeSolver;
    const NOUN: &'static str = "an iterative solver";
}

/// How to solve by iteration. Zero it for the defaults, then set `struct_size`.
#[ffi]
#[derive(Clone, Copy)]
pub struct AshlarIterativeOptions {
    pub struct_size: u64,
    /// An ASHLAR_KRYLOV_ constant.
    pub method: i32,
    /// An ASHLAR_PRECONDITIONER_ constant.
    pub preconditioner: i32,
    /// The largest |b - A x| / |b| that counts as solved; 0 for 1e-8, or 1e-5 in single precision;
    /// -1 for none.
    pub tolerance: f64,
    /// The largest |b - A x| that counts as solved, whatever b is.
    pub absolute_tolerance: f64,
    /// 0 for 10,000; -1 for no iterations, which only finds the residual.
    pub max_iterations: i64,
    /// The iterations of GMRES between restarts; 0 for 30.
    pub restart: i64,
    /// The size of block Jacobi's blocks; 0 for the matrix's own.
    pub block_size: i64,
    /// If not 0, the preconditioner stays as it is when the matrix gets new values.
    pub reuse_preconditioner: i64,
}

/// How a solve went, or is going.
#[ffi]
#[derive(Clone, Copy)]
pub struct AshlarSolveResult {
    /// |b - A x| / |b|, computed from x. In a report of progress it is the method's own estimate.
    pub relative_residual: f64,
    pub iterations: i64,
    /// An ASHLAR_SOLVE_ constant.
    pub status: i32,
}

/// Is told how a solve is going, on the calling thread. A result other than 0 stops the solve with
/// ASHLAR_ERROR_STOPPED, and leaves x unchanged. Its own calls on the matrix, b or x are refused.
#[repr(transparent)]
#[derive(Clone, Copy)]
pub struct AshlarSolveProgress(
    Option<unsafe extern "C" fn(context: *mut c_void, now: *const AshlarSolveResult) -> i32>,
);

passed_as_pointer!(AshlarSolveProgress);

impl AshlarIterativeOptions {
    fn checked(self) -> Result<IterativeSolverOptions> {
        use {
            KrylovMethod::*,
            Preconditioner::{BlockJacobi, Ilu0, Jacobi},
        };
        let default = IterativeSolverOptions::default();
        let given =
            |name, value| size(name, value).map(|value| Some(value).filter(|&value| value > 0));
        Ok(IterativeSolverOptions {
            method: choice(
                "method",
                self.method,
                "ASHLAR_KRYLOV_",
                &[Gmres, ConjugateGradient, BiCgStab],
            )?,
            preconditioner: choice(
                "preconditioner",
                self.preconditioner,
                "ASHLAR_PRECONDITIONER_",
                &[Preconditioner::None, Jacobi, BlockJacobi, Ilu0],
            )?,
            tolerance: match self.tolerance {
                0.0 => None,
                -1.0 => Some(0.0),
                tolerance => Some(tolerance),
            },
            absolute_tolerance: self.absolute_tolerance,
            max_iterations: match self.max_iterations {
                -1 => 0,
                most => given("max_iterations", most)?.unwrap_or(default.max_iterations),
            },
            restart: given("restart", self.restart)?.unwrap_or(default.restart),
            reuse_preconditioner: self.reuse_preconditioner != 0,
            block_size: given("block_size", self.block_size)?,
        })
    }
}

fn to_c(
    SolveResult {
        status,
        iterations,
        relative_residual,
    }: SolveResult,
) -> AshlarSolveResult {
    AshlarSolveResult {
        relative_residual,
        iterations: iterations as i64,
        status: status as i32,
    }
}

/// Checks and analyses a square matrix in single or double precision, which the solver keeps alive,
/// and builds the preconditioner. `options` may be null.
#[ffi]
pub unsafe fn ashlar_iterative_solver_create(
    matrix: *const AshlarMatrix,
    options: *const AshlarIterativeOptions,
    stream: *const AshlarStream,
    solver: *mut *mut AshlarIterativeSolver,
) -> i32 {
    guard(|| unsafe {
        let options = if options.is_null() {
            Default::default()
        } else {
            sized_struct("options", options)?.checked()?
        };
        let matrix = handles::get("matrix", matrix)?;
        let stream = handles::optional("stream", stream)?;
        Output::new("solver", solver)?.give(RawIterativeSolver::new(
            matrix,
            &options,
            stream.as_deref(),
        )?)
    })
}

/// Improves the guess in x until it meets a tolerance or the solve must stop, and waits for that.
/// Not converging is no failure: look at the result's status. `on_progress` may be null; it is
/// first called before the first iteration.
#[ffi]
pub unsafe fn ashlar_iterative_solver_solve(
    solver: *const AshlarIterativeSolver,
    b: *const AshlarBuffer,
    x: *const AshlarBuffer,
    on_progress: AshlarSolveProgress,
    context: *mut c_void,
    result: *mut AshlarSolveResult,
) -> i32 {
    guard(|| unsafe {
        let solver = handles::get("solver", solver)?;
        let b = handles::get("b", b)?;
        let x = handles::get("x", x)?;
        let mut progress = |now| match on_progress
            .0
            .map_or(0, |on_progress| on_progress(context, &to_c(now)))
        {
            0 => ControlFlow::Continue(()),
            _ => ControlFlow::Break(()),
        };
        Output::new("result", result)?.set(to_c(solver.solve(&b, &x, &mut progress)?))
    })
}

/// Catches up with writes to the matrix through a pointer, and builds the preconditioner again,
/// even one that is reused.
#[ffi]
pub fn ashlar_iterative_solver_refresh(solver: *const AshlarIterativeSolver) -> i32 {
    guard(|| Ok(handles::get("solver", solver)?.refresh()?))
}

/// Gives 1 if any buffer of the solver's matrix is exposed, and else 0.
#[ffi]
pub unsafe fn ashlar_iterative_solver_is_exposed(
    solver: *const AshlarIterativeSolver,
    result: *mut i32,
) -> i32 {
    guard(|| {
        unsafe { Output::new("result", result) }?
            .set(handles::get("solver", solver)?.matrix.is_exposed().into())
    })
}

/// Destroys a solver's handle.
#[ffi]
pub fn ashlar_iterative_solver_destroy(solver: *mut AshlarIterativeSolver) -> i32 {
    guard(|| handles::destroy("solver", solver))
}
