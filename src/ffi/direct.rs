//! The direct solver.

use std::ffi::{c_char, c_void};
use std::ops::ControlFlow;

use interoptopus::ffi;

use super::arguments::{
    Output, choice, host_length, host_slice, passed_as_pointer, size, sized_struct,
};
use super::buffer::AshlarBuffer;
use super::dense::AshlarDenseView;
use super::guard::{Outcome, guard, lend};
use super::handles::{self, Handle};
use super::matrix::AshlarMatrix;
use super::spmv_options::operation;
use super::stream::AshlarStream;
use crate::error::Result;
use crate::operator::with_solvable;
use crate::solvers::direct::{
    DirectProgress, DirectSolverOptions, Handler, MatrixStructure, MatrixView, RawDirectSolver,
    Reordering,
};

/// Structure: nothing is known. The whole matrix is read, whatever the view.
pub const ASHLAR_STRUCTURE_GENERAL: i32 = 0;
/// Structure: it equals its transpose, even if it is complex.
pub const ASHLAR_STRUCTURE_SYMMETRIC: i32 = 1;
/// Structure: it equals its conjugate transpose.
pub const ASHLAR_STRUCTURE_HERMITIAN: i32 = 2;
/// Structure: symmetric and positive definite. For a complex matrix, whose real part is then
/// definite.
pub const ASHLAR_STRUCTURE_SYMMETRIC_POSITIVE_DEFINITE: i32 = 3;
/// Structure: Hermitian and positive definite.
pub const ASHLAR_STRUCTURE_HERMITIAN_POSITIVE_DEFINITE: i32 = 4;

/// View: all of the matrix is read, and must have the declared symmetry.
pub const ASHLAR_VIEW_FULL: i32 = 0;
/// View: the diagonal and what lies below it.
pub const ASHLAR_VIEW_LOWER: i32 = 1;
/// View: the diagonal and what lies above it.
pub const ASHLAR_VIEW_UPPER: i32 = 2;

/// Reordering: nested dissection for large meshes. Other matrices get minimum degree, unless nested
/// dissection then proves better.
pub const ASHLAR_REORDERING_AUTO: i32 = 0;
/// Reordering: COLAMD for LU, and minimum degree for symmetric factors.
pub const ASHLAR_REORDERING_COLAMD: i32 = 1;
/// Reordering: approximate minimum degree.
pub const ASHLAR_REORDERING_MINIMUM_DEGREE: i32 = 2;
/// Reordering: multilevel nested dissection.
pub const ASHLAR_REORDERING_NESTED_DISSECTION: i32 = 3;

/// Phase of a direct solver: ordering, and finding the structure of the factors.
pub const ASHLAR_PHASE_ANALYSIS: i32 = 0;
/// Phase of a direct solver: computing the factors. It starts again if the first pivots prove unstable.
pub const ASHLAR_PHASE_FACTORIZATION: i32 = 1;

/// Is told the ASHLAR_PHASE_ that is running and the share of it that is done, on the calling thread. A
/// result other than 0 stops the work with ASHLAR_ERROR_STOPPED. Its own calls cannot use the solver.
#[repr(transparent)]
#[derive(Clone, Copy)]
pub struct AshlarDirectProgress(
    Option<unsafe extern "C" fn(context: *mut c_void, phase: i32, fraction: f64) -> i32>,
);

passed_as_pointer!(AshlarDirectProgress);

impl AshlarDirectProgress {
    /// Runs a stage with this as its handler.
    unsafe fn watch(
        self,
        context: *mut c_void,
        stage: impl FnOnce(Option<Handler<'_>>) -> Result<()>,
    ) -> Outcome {
        let context = context.expose_provenance();
        let mut handler = self.0.map(|callback| {
            move |now: DirectProgress| {
                let context = std::ptr::with_exposed_provenance_mut(context);
                match unsafe { callback(context, now.phase as i32, now.fraction) } {
                    0 => ControlFlow::Continue(()),
                    _ => ControlFlow::Break(()),
                }
            }
        });
        Ok(stage(handler.as_mut().map(|handler| handler as _))?)
    }
}

/// Solves A x = b by factorising A in double precision: on its GPU where that is faster, and else on the
/// host's threads. Each stage runs any earlier
/// one that is missing. The factors are a snapshot: they follow changes to the matrix only when it
/// is factorised again.
#[ffi(opaque)]
pub struct AshlarDirectSolver {}

impl Handle for AshlarDirectSolver {
    type Object = RawDirectSolver;
    const NOUN: &'static str = "a direct solver";
}

/// How to factorise. Zero it for the defaults, then set `struct_size`.
#[ffi]
#[derive(Clone, Copy)]
pub struct AshlarDirectOptions {
    pub struct_size: u64,
    /// An ASHLAR_STRUCTURE_ constant. Definite matrices get Cholesky's factors, other symmetric ones
    /// LDL's, and the rest LU's.
    pub structure: i32,
    /// An ASHLAR_VIEW_ constant.
    pub view: i32,
    /// An ASHLAR_REORDERING_ constant.
    pub reordering: i32,
    /// A solve refines its result until the residual is at the level of rounding. If this is not 0, it goes on
    /// for up to so many steps and two more, while they help.
    pub refinement_steps: i32,
}

impl AshlarDirectOptions {
    fn checked(self) -> Result<DirectSolverOptions> {
        use MatrixStructure::*;
        let structures = [
            General,
            Symmetric,
            Hermitian,
            SymmetricPositiveDefinite,
            HermitianPositiveDefinite,
        ];
        Ok(DirectSolverOptions {
            structure: choice(
                "structure",
                self.structure,
                "ASHLAR_STRUCTURE_",
                &structures,
            )?,
            view: choice(
                "view",
                self.view,
                "ASHLAR_VIEW_",
                &[MatrixView::Full, MatrixView::Lower, MatrixView::Upper],
            )?,
            reordering: choice(
                "reordering",
                self.reordering,
                "ASHLAR_REORDERING_",
                &[
                    Reordering::Auto,
                    Reordering::Colamd,
                    Reordering::MinimumDegree,
                    Reordering::NestedDissection,
                ],
            )?,
            refinement_steps: size("refinement_steps", self.refinement_steps.into())?,
        })
    }
}

/// Gives a solver for a square matrix in single or double precision, which it keeps alive.
/// `options` may be null.
#[ffi]
pub unsafe fn ashlar_direct_solver_create(
    matrix: *const AshlarMatrix,
    options: *const AshlarDirectOptions,
    stream: *const AshlarStream,
    solver: *mut *mut AshlarDirectSolver,
) -> i32 {
    guard(|| unsafe {
        let options = if options.is_null() {
            Default::default()
        } else {
            sized_struct("options", options)?.checked()?
        };
        let matrix = handles::get("matrix", matrix)?;
        let stream = handles::optional("stream", stream)?;
        Output::new("solver", solver)?.give(RawDirectSolver::new(
            matrix,
            &options,
            stream.as_deref(),
        )?)
    })
}

/// Orders the matrix, and finds the structure of its factors.
#[ffi]
pub fn ashlar_direct_solver_analyze(solver: *const AshlarDirectSolver) -> i32 {
    guard(|| Ok(handles::get("solver", solver)?.analyze(None)?))
}

/// Factorises the matrix as it is now. The analysis is kept while the pattern is the same. A matrix
/// that is singular to working precision, or not as it was declared, gives
/// ASHLAR_ERROR_INVALID_OPERATION.
#[ffi]
pub fn ashlar_direct_solver_factorize(solver: *const AshlarDirectSolver) -> i32 {
    guard(|| Ok(handles::get("solver", solver)?.factorize(None)?))
}

/// Analyses, with a callback that may be null.
#[ffi]
pub unsafe fn ashlar_direct_solver_analyze_with_progress(
    solver: *const AshlarDirectSolver,
    on_progress: AshlarDirectProgress,
    context: *mut c_void,
) -> i32 {
    guard(|| {
        let solver = handles::get("solver", solver)?;
        unsafe { on_progress.watch(context, |handler| solver.analyze(handler)) }
    })
}

/// Factorises, with a callback that may be null.
#[ffi]
pub unsafe fn ashlar_direct_solver_factorize_with_progress(
    solver: *const AshlarDirectSolver,
    on_progress: AshlarDirectProgress,
    context: *mut c_void,
) -> i32 {
    guard(|| {
        let solver = handles::get("solver", solver)?;
        unsafe { on_progress.watch(context, |handler| solver.factorize(handler)) }
    })
}

/// Uses this order of elimination in place of the options' own, from a new analysis on. It is on the host,
/// and element i is the unknown that comes i-th. Pivoting may still depart from it.
#[ffi]
pub unsafe fn ashlar_direct_solver_set_permutation(
    solver: *const AshlarDirectSolver,
    permutation: *const i32,
    length: i64,
) -> i32 {
    guard(|| {
        let permutation = unsafe { host_slice("permutation", permutation, length) }?;
        Ok(handles::get("solver", solver)?.set_permutation(permutation)?)
    })
}

/// Uses these values in place of the matrix's own, for good. The next solve factorises again, and every
/// later factorisation reads this buffer.
#[ffi]
pub fn ashlar_direct_solver_set_values(
    solver: *const AshlarDirectSolver,
    values: *const AshlarBuffer,
) -> i32 {
    guard(|| Ok(handles::get("solver", solver)?.set_values(&*handles::get("values", values)?)?))
}

/// Solves for `nrhs` right-hand sides, which lie one after another in b and in x, and waits for
/// that. x may be b.
#[ffi]
pub fn ashlar_direct_solver_solve(
    solver: *const AshlarDirectSolver,
    b: *const AshlarBuffer,
    x: *const AshlarBuffer,
    nrhs: i64,
) -> i32 {
    guard(|| {
        Ok(handles::get("solver", solver)?.solve(
            &*handles::get("b", b)?,
            &*handles::get("x", x)?,
            size("nrhs", nrhs)?,
        )?)
    })
}

/// Gives the numbers that the factors hold if no pivot is delayed, with the zeros that make fronts dense. It
/// is 0 before the analysis.
#[ffi]
pub unsafe fn ashlar_direct_solver_factor_nonzeros(
    solver: *const AshlarDirectSolver,
    result: *mut i64,
) -> i32 {
    guard(|| {
        unsafe { Output::new("result", result) }?
            .set(handles::get("solver", solver)?.facts()?.fill.entries as i64)
    })
}

/// Solves for each column of b, with the matrix after an ASHLAR_OPERATION_. Any layouts will do, and x may
/// be b.
#[ffi]
pub fn ashlar_direct_solver_solve_columns(
    solver: *const AshlarDirectSolver,
    b: AshlarDenseView,
    x: AshlarDenseView,
    matrix_operation: i32,
) -> i32 {
    guard(|| {
        let solver = handles::get("solver", solver)?;
        Ok(solver.solve_dense(
            &b.checked("b")?,
            &x.checked("x")?,
            operation(matrix_operation)?,
        )?)
    })
}

/// Solves for right-hand sides on the host, which lie one after another. Both b and x have `length`
/// elements of the matrix's type, and x may be b.
#[ffi]
pub unsafe fn ashlar_direct_solver_solve_host(
    solver: *const AshlarDirectSolver,
    b: *const c_void,
    x: *mut c_void,
    length: i64,
) -> i32 {
    guard(|| {
        let solver = handles::get("solver", solver)?;
        host_length("x", x.cast_const(), length)?;
        with_solvable!(solver.matrix().element(), |T| unsafe {
            let solutions = solver.solve_host(host_slice::<T>("b", b.cast(), length)?)?;
            x.cast::<u8>()
                .copy_from(solutions.as_ptr().cast(), size_of_val(&solutions[..]));
        });
        Ok(())
    })
}

/// Gives the memory that the factorisation and a solve will take, with their workspace, on the device that
/// does them. It is 0 before the analysis.
#[ffi]
pub unsafe fn ashlar_direct_solver_factor_bytes(
    solver: *const AshlarDirectSolver,
    result: *mut i64,
) -> i32 {
    guard(|| {
        unsafe { Output::new("result", result) }?
            .set(handles::get("solver", solver)?.facts()?.bytes as i64)
    })
}

/// Gives the vanishing pivots that a GPU has replaced with small ones. Refinement makes up for them.
#[ffi]
pub unsafe fn ashlar_direct_solver_perturbed_pivots(
    solver: *const AshlarDirectSolver,
    result: *mut i64,
) -> i32 {
    guard(|| {
        unsafe { Output::new("result", result) }?
            .set(handles::get("solver", solver)?.facts()?.perturbed_pivots as i64)
    })
}

/// Gives the numbers of eigenvalues of each sign, for a matrix that is declared Hermitian, or real and
/// symmetric. A singular matrix has no factors, so `zero` is 0.
#[ffi]
pub unsafe fn ashlar_direct_solver_inertia(
    solver: *const AshlarDirectSolver,
    positive: *mut i64,
    negative: *mut i64,
    zero: *mut i64,
) -> i32 {
    guard(|| unsafe {
        let outputs = [
            Output::new("positive", positive)?,
            Output::new("negative", negative)?,
            Output::new("zero", zero)?,
        ];
        let inertia = handles::get("solver", solver)?.inertia()?;
        let counts = [inertia.positive, inertia.negative, inertia.zero];
        outputs
            .into_iter()
            .zip(counts)
            .try_for_each(|(output, count)| output.set(count as i64))
    })
}

/// Gives the determinant as a sign of modulus 1, and the natural logarithm of its modulus.
#[ffi]
pub unsafe fn ashlar_direct_solver_determinant(
    solver: *const AshlarDirectSolver,
    sign_real: *mut f64,
    sign_imaginary: *mut f64,
    log: *mut f64,
) -> i32 {
    guard(|| unsafe {
        let outputs = [
            Output::new("sign_real", sign_real)?,
            Output::new("sign_imaginary", sign_imaginary)?,
            Output::new("log", log)?,
        ];
        let found = handles::get("solver", solver)?.determinant()?;
        let parts = [found.sign.re, found.sign.im, found.log];
        outputs
            .into_iter()
            .zip(parts)
            .try_for_each(|(output, part)| output.set(part))
    })
}

/// Estimates the condition number in the 1-norm, from about five solves. It is a lower bound, and nearly
/// always within a factor of three.
#[ffi]
pub unsafe fn ashlar_direct_solver_estimate_condition(
    solver: *const AshlarDirectSolver,
    result: *mut f64,
) -> i32 {
    guard(|| {
        unsafe { Output::new("result", result) }?
            .set(handles::get("solver", solver)?.estimate_condition()?)
    })
}

/// Gives the method, the ordering and the device, for people to read. It is empty before the analysis. The
/// text lasts until this thread next asks the library for one.
#[ffi]
pub unsafe fn ashlar_direct_solver_description(
    solver: *const AshlarDirectSolver,
    text: *mut *const c_char,
) -> i32 {
    guard(|| {
        unsafe { Output::new("text", text) }?
            .set(lend(&handles::get("solver", solver)?.facts()?.description))
    })
}

/// Gives in the same way what may surprise the caller so far, a line each: a view that has no effect,
/// factors that have left the GPU, or a matrix that is nearly singular in single precision.
#[ffi]
pub unsafe fn ashlar_direct_solver_warnings(
    solver: *const AshlarDirectSolver,
    text: *mut *const c_char,
) -> i32 {
    guard(|| {
        let warnings = handles::get("solver", solver)?.facts()?.warnings;
        unsafe { Output::new("text", text) }?.set(lend(&warnings.join("\n")))
    })
}

/// Destroys a solver's handle.
#[ffi]
pub fn ashlar_direct_solver_destroy(solver: *mut AshlarDirectSolver) -> i32 {
    guard(|| handles::destroy("solver", solver))
}
