//! The iterative solver.

use std::ffi::{c_char, c_void};
use std::ops::ControlFlow;
use std::sync::Arc;

use interoptopus::ffi;

use super::arguments::{Output, choice, passed_as_pointer, size, sized_struct};
use super::buffer::AshlarBuffer;
use super::dense::AshlarDenseView;
use super::guard::{Failure, Outcome, guard, lend, on_all_ranks};
use super::handles::{self, Handle};
use super::matrix::AshlarMatrix;
use super::operator::AshlarOperator;
use super::stream::AshlarStream;
use crate::error::Result;
use crate::matrix::RawDense;
use crate::operator::RawOperator;
use crate::solvers::Preconditioner;
use crate::solvers::krylov::{
    IterativeSolverOptions, KrylovMethod, PlaceInOrder, RawIterativeSolver, SolveResult,
};
use crate::solvers::monitor::SolveProgress;

/// Method: restarted GMRES, for any matrix.
pub const ASHLAR_KRYLOV_GMRES: i32 = 0;
/// Method: conjugate gradients, for a symmetric or Hermitian matrix that is definite.
pub const ASHLAR_KRYLOV_CG: i32 = 1;
/// Method: BiCGStab, for any matrix. An iteration has two products.
pub const ASHLAR_KRYLOV_BICGSTAB: i32 = 2;
/// Method: MINRES, for a symmetric or Hermitian matrix that need not be definite.
pub const ASHLAR_KRYLOV_MINRES: i32 = 3;
/// Method: restarted GMRES for a preconditioner that varies, such as an inner solver.
pub const ASHLAR_KRYLOV_FLEXIBLE_GMRES: i32 = 4;

/// Preconditioner: nothing.
pub const ASHLAR_PRECONDITIONER_NONE: i32 = 0;
/// Preconditioner: the inverse of the diagonal.
pub const ASHLAR_PRECONDITIONER_JACOBI: i32 = 1;
/// Preconditioner: the inverses of the diagonal blocks.
pub const ASHLAR_PRECONDITIONER_BLOCK_JACOBI: i32 = 2;
/// Preconditioner: LU factors on the matrix's own pattern, by blocks if it has square ones.
pub const ASHLAR_PRECONDITIONER_ILU0: i32 = 3;
/// Preconditioner: Cholesky factors on the pattern of a definite matrix, shifted as far as they need.
pub const ASHLAR_PRECONDITIONER_IC0: i32 = 4;
/// Preconditioner: one cycle of algebraic multigrid, for a definite matrix or one of convection and
/// diffusion. It makes GMRES flexible.
pub const ASHLAR_PRECONDITIONER_MULTIGRID: i32 = 5;

/// A solve's status: the exact residual meets a tolerance, to within a factor of two.
pub const ASHLAR_SOLVE_CONVERGED: i32 = 0;
/// A solve's status: it has not stopped. Only reports of progress say this.
pub const ASHLAR_SOLVE_RUNNING: i32 = 1;
/// A solve's status: it has taken the most iterations allowed.
pub const ASHLAR_SOLVE_ITERATION_LIMIT: i32 = 2;
/// A solve's status: the method cannot go on, even after a restart. The matrix may be singular.
pub const ASHLAR_SOLVE_BREAKDOWN: i32 = 3;
/// A solve's status: the method needs a definite matrix or preconditioner, and found that it is
/// not.
pub const ASHLAR_SOLVE_INDEFINITE: i32 = 4;
/// A solve's status: the matrix, b or the first guess holds an infinity or a NaN. x is unchanged.
pub const ASHLAR_SOLVE_NOT_FINITE: i32 = 5;
/// A solve's status: the residual has stopped improving.
pub const ASHLAR_SOLVE_STAGNATED: i32 = 6;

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

/// How a built-in preconditioner is applied. Zero it for the defaults, then set `struct_size`.
#[ffi]
#[derive(Clone, Copy)]
pub struct AshlarPreconditionerOptions {
    pub struct_size: u64,
    /// For ILU(0) and IC(0): so many Jacobi sweeps stand in for each triangular solve; 0 for exact
    /// solves.
    pub triangular_sweeps: i64,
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
/// ASHLAR_ERROR_STOPPED, and leaves x unchanged. Its own calls cannot use the solver or x, or write
/// the matrix or b. If it blocks for five seconds, calls of other threads that wait for those fail.
#[repr(transparent)]
#[derive(Clone, Copy)]
pub struct AshlarSolveProgress(
    Option<unsafe extern "C" fn(context: *mut c_void, now: *const AshlarSolveResult) -> i32>,
);

passed_as_pointer!(AshlarSolveProgress);

impl AshlarSolveProgress {
    /// Runs `work` with this as its handler.
    pub(super) unsafe fn watch<R>(
        self,
        context: *mut c_void,
        work: impl FnOnce(Option<SolveProgress<'_>>) -> Result<R>,
    ) -> Outcome<R> {
        let context = context.expose_provenance();
        let mut handler = self.0.map(|callback| {
            move |now| match unsafe {
                callback(std::ptr::with_exposed_provenance_mut(context), &to_c(now))
            } {
                0 => ControlFlow::Continue(()),
                _ => ControlFlow::Break(()),
            }
        });
        Ok(work(handler.as_mut().map(|handler| handler as _))?)
    }
}

/// In an option, 0 stands for the default, and -1 for zero.
pub(super) fn tolerance(option: f64) -> Option<f64> {
    match option {
        0.0 => None,
        -1.0 => Some(0.0),
        tolerance => Some(tolerance),
    }
}

/// The same for a number of iterations.
pub(super) fn max_iterations(option: i64) -> Result<Option<usize>> {
    match option {
        0 => Ok(None),
        -1 => Ok(Some(0)),
        most => size("max_iterations", most).map(Some),
    }
}

impl AshlarIterativeOptions {
    fn checked(self) -> Result<IterativeSolverOptions> {
        use {
            KrylovMethod::*,
            Preconditioner::{BlockJacobi, Ic0, Ilu0, Jacobi, Multigrid},
        };
        let default = IterativeSolverOptions::default();
        let given =
            |name, value| size(name, value).map(|value| Some(value).filter(|&value| value > 0));
        Ok(IterativeSolverOptions {
            method: choice(
                "method",
                self.method,
                "ASHLAR_KRYLOV_",
                &[Gmres, ConjugateGradient, BiCgStab, Minres, FlexibleGmres],
            )?,
            preconditioner: choice(
                "preconditioner",
                self.preconditioner,
                "ASHLAR_PRECONDITIONER_",
                &[
                    Preconditioner::None,
                    Jacobi,
                    BlockJacobi,
                    Ilu0,
                    Ic0,
                    Multigrid,
                ],
            )?,
            tolerance: tolerance(self.tolerance),
            absolute_tolerance: self.absolute_tolerance,
            max_iterations: max_iterations(self.max_iterations)?.unwrap_or(default.max_iterations),
            restart: given("restart", self.restart)?.unwrap_or(default.restart),
            reuse_preconditioner: self.reuse_preconditioner != 0,
            block_size: given("block_size", self.block_size)?,
            triangular_sweeps: None,
        })
    }
}

pub(super) fn to_c(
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
        let matrix = RawOperator::from_matrix(handles::get("matrix", matrix)?)?;
        create(matrix.into(), options, std::ptr::null(), stream, solver)
    })
}

/// The same for any square operator. The options can name a preconditioner only if it was made from
/// a matrix. `tuning` may be null.
#[ffi]
pub unsafe fn ashlar_iterative_solver_from_operator(
    matrix: *const AshlarOperator,
    options: *const AshlarIterativeOptions,
    tuning: *const AshlarPreconditionerOptions,
    stream: *const AshlarStream,
    solver: *mut *mut AshlarIterativeSolver,
) -> i32 {
    guard(|| {
        let matrix = handles::get("matrix", matrix)?;
        on_all_ranks(matrix.ranks(), || unsafe {
            create(Arc::clone(&matrix), options, tuning, stream, solver)
        })
    })
}

unsafe fn create(
    matrix: Arc<RawOperator>,
    options: *const AshlarIterativeOptions,
    tuning: *const AshlarPreconditionerOptions,
    stream: *const AshlarStream,
    solver: *mut *mut AshlarIterativeSolver,
) -> Outcome {
    let mut options = if options.is_null() {
        IterativeSolverOptions::default()
    } else {
        unsafe { sized_struct("options", options) }?.checked()?
    };
    if !tuning.is_null() {
        let sweeps = unsafe { sized_struct("tuning", tuning) }?.triangular_sweeps;
        options.triangular_sweeps =
            Some(size("triangular_sweeps", sweeps)?).filter(|&sweeps| sweeps > 0);
    }
    let stream = handles::optional("stream", stream)?;
    unsafe { Output::new("solver", solver) }?.give(RawIterativeSolver::new(
        matrix,
        &options,
        stream.as_deref(),
    )?)
}

/// Uses an approximate inverse of the matrix in place of the preconditioner that the options name,
/// or with null goes back to that.
#[ffi]
pub fn ashlar_iterative_solver_set_preconditioner(
    solver: *const AshlarIterativeSolver,
    preconditioner: *const AshlarOperator,
) -> i32 {
    guard(|| {
        let solver = handles::get("solver", solver)?;
        on_all_ranks(solver.ranks(), || {
            Ok(solver.set_preconditioner(handles::optional("preconditioner", preconditioner)?)?)
        })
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
    guard(|| {
        let solver = handles::get("solver", solver)?;
        on_all_ranks(solver.ranks(), || unsafe {
            let b = handles::get("b", b)?;
            let x = handles::get("x", x)?;
            Output::new("result", result)?;
            run(
                &solver,
                &solver.columns(&b, &x),
                None,
                on_progress,
                context,
                result,
            )
        })
    })
}

/// The same for each column of b, in any layouts. `results` has room for one for each. Up to 32
/// columns share each product with the matrix. `on_progress` is told of the largest residual.
#[ffi]
pub unsafe fn ashlar_iterative_solver_solve_columns(
    solver: *const AshlarIterativeSolver,
    b: AshlarDenseView,
    x: AshlarDenseView,
    on_progress: AshlarSolveProgress,
    context: *mut c_void,
    results: *mut AshlarSolveResult,
) -> i32 {
    guard(|| {
        let solver = handles::get("solver", solver)?;
        on_all_ranks(solver.ranks(), || unsafe {
            run(
                &solver,
                &[b.checked("b")?, x.checked("x")?],
                None,
                on_progress,
                context,
                results,
            )
        })
    })
}

/// Solves, and writes a result for each column.
pub(super) unsafe fn run(
    solver: &RawIterativeSolver,
    [b, x]: &[RawDense; 2],
    place: Option<&PlaceInOrder>,
    on_progress: AshlarSolveProgress,
    context: *mut c_void,
    results: *mut AshlarSolveResult,
) -> Outcome {
    if results.is_null() && b.cols > 0 {
        return Err(Failure::null("results"));
    }
    let solve = |progress: Option<SolveProgress<'_>>| {
        solver.solve(b, x, place, progress.map(|own| own as _))
    };
    let found = unsafe { on_progress.watch(context, solve) }?;
    for (column, result) in found.into_iter().enumerate() {
        unsafe { results.add(column).write_unaligned(to_c(result)) };
    }
    Ok(())
}

/// Gives why the last solve ended and what to try, for people to read. It never waits. The text
/// lasts until this thread next asks the library for one.
#[ffi]
pub unsafe fn ashlar_iterative_solver_explanation(
    solver: *const AshlarIterativeSolver,
    text: *mut *const c_char,
) -> i32 {
    guard(|| {
        unsafe { Output::new("text", text) }?
            .set(lend(&handles::get("solver", solver)?.explanation()))
    })
}

/// Gives what the preconditioner has to say about itself, for people to read: multigrid's levels, or
/// else an empty text. That lasts until this thread next asks the library for one.
#[ffi]
pub unsafe fn ashlar_iterative_solver_preconditioner_description(
    solver: *const AshlarIterativeSolver,
    text: *mut *const c_char,
) -> i32 {
    guard(|| {
        let description = handles::get("solver", solver)?.preconditioner_description()?;
        unsafe { Output::new("text", text) }?.set(lend(&description))
    })
}

/// Catches up with writes to the matrix through a pointer, and builds the preconditioner again,
/// even one that is reused.
#[ffi]
pub fn ashlar_iterative_solver_refresh(solver: *const AshlarIterativeSolver) -> i32 {
    guard(|| Ok(handles::get("solver", solver)?.refresh()?))
}

/// Gives 1 if any buffer of a matrix that the solver reads is exposed, and else 0.
#[ffi]
pub unsafe fn ashlar_iterative_solver_is_exposed(
    solver: *const AshlarIterativeSolver,
    result: *mut i32,
) -> i32 {
    guard(|| {
        unsafe { Output::new("result", result) }?
            .set(handles::get("solver", solver)?.is_exposed().into())
    })
}

/// Destroys a solver's handle.
#[ffi]
pub fn ashlar_iterative_solver_destroy(solver: *mut AshlarIterativeSolver) -> i32 {
    guard(|| handles::destroy("solver", solver))
}
