//! The direct solver.

use interoptopus::ffi;

use super::arguments::{Output, choice, size, sized_struct};
use super::buffer::AshlarBuffer;
use super::guard::guard;
use super::handles::{self, Handle};
use super::matrix::AshlarMatrix;
use super::stream::AshlarStream;
use crate::error::Result;
use crate::solvers::direct::{
    DirectSolverOptions, MatrixStructure, MatrixView, RawDirectSolver, Reordering,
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

/// Reordering for LU: minimum degree where the diagonal is strong and the factors stay very sparse,
/// and else COLAMD.
pub const ASHLAR_REORDERING_AUTO: i32 = 0;
/// Reordering for LU: COLAMD, whose fill is bounded whichever pivots are taken.
pub const ASHLAR_REORDERING_COLAMD: i32 = 1;

/// Solves A x = b by factorising A on the host, in double precision. Each stage runs any earlier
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
    /// An ASHLAR_STRUCTURE_ constant. Definite matrices get Cholesky's factors, and the others
    /// LU's.
    pub structure: i32,
    /// An ASHLAR_VIEW_ constant.
    pub view: i32,
    /// An ASHLAR_REORDERING_ constant. Cholesky always uses approximate minimum degree.
    pub reordering: i32,
    /// The steps of iterative refinement that a solve may take beyond the two that it always may.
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
                &[Reordering::Auto, Reordering::Colamd],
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
    guard(|| Ok(handles::get("solver", solver)?.analyze()?))
}

/// Factorises the matrix as it is now. The analysis is kept while the pattern is the same. A matrix
/// that is singular to working precision, or not as it was declared, gives
/// ASHLAR_ERROR_INVALID_OPERATION.
#[ffi]
pub fn ashlar_direct_solver_factorize(solver: *const AshlarDirectSolver) -> i32 {
    guard(|| Ok(handles::get("solver", solver)?.factorize()?))
}

/// Uses these values in place of the matrix's own, from the next solve on, which factorises again.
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

/// Gives the numbers that the factors hold; for LU, the analysis's estimate of them. It is 0 before
/// the analysis.
#[ffi]
pub unsafe fn ashlar_direct_solver_factor_nonzeros(
    solver: *const AshlarDirectSolver,
    result: *mut i64,
) -> i32 {
    guard(|| {
        unsafe { Output::new("result", result) }?
            .set(handles::get("solver", solver)?.factor_nonzeros() as i64)
    })
}

/// Destroys a solver's handle.
#[ffi]
pub fn ashlar_direct_solver_destroy(solver: *mut AshlarDirectSolver) -> i32 {
    guard(|| handles::destroy("solver", solver))
}
