//! What a caller can ask of an iterative solve, and what comes of one.

use crate::error::{Error, Result};
use crate::matrix::check_size;
use crate::solvers::Preconditioner;

/// A way to iterate. The preconditioner acts from the right, so residuals are those of the system
/// itself.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum KrylovMethod {
    /// Restarted GMRES, for any matrix.
    #[default]
    Gmres,
    /// Conjugate gradients, for a symmetric or Hermitian matrix that is definite.
    ConjugateGradient,
    /// BiCGStab, for any matrix, in less memory than GMRES. An iteration has two products.
    BiCgStab,
}

/// How to solve by iteration. Start from the default and set fields.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct IterativeSolverOptions {
    /// The way to iterate.
    pub method: KrylovMethod,
    /// What speeds its convergence.
    pub preconditioner: Preconditioner,
    /// The largest |b - A x| / |b| that counts as solved. By default 1e-8, or 1e-5 in single
    /// precision.
    pub tolerance: Option<f64>,
    /// The largest |b - A x| that counts as solved, whatever b is. By default 0.
    pub absolute_tolerance: f64,
    /// By default 10,000.
    pub max_iterations: usize,
    /// The iterations of GMRES between restarts, each of which keeps a vector. By default 30.
    pub restart: usize,
    /// Whether the preconditioner stays as it is when the matrix gets new values.
    pub reuse_preconditioner: bool,
    /// The size of block Jacobi's blocks. By default it is the height of the matrix's, or of those
    /// that its entries form.
    pub block_size: Option<usize>,
}

impl Default for IterativeSolverOptions {
    fn default() -> Self {
        Self {
            method: KrylovMethod::Gmres,
            preconditioner: Preconditioner::None,
            tolerance: None,
            absolute_tolerance: 0.0,
            max_iterations: 10_000,
            restart: 30,
            reuse_preconditioner: false,
            block_size: None,
        }
    }
}

impl IterativeSolverOptions {
    pub(super) fn check(&self) -> Result<()> {
        for (name, value) in [
            ("tolerance", self.tolerance.unwrap_or(0.0)),
            ("absolute_tolerance", self.absolute_tolerance),
        ] {
            if !(0.0..f64::INFINITY).contains(&value) {
                return Err(Error::range(
                    name,
                    format!("is {value}, but must be finite and not negative"),
                ));
            }
        }
        check_size("max_iterations", self.max_iterations, 0)?;
        check_size("restart", self.restart, 1)?;
        check_size("block_size", self.block_size.unwrap_or(1), 1)
    }
}

/// Why a solve stopped.
// The C constants know these by their places.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[repr(i32)]
pub enum SolveStatus {
    /// The true residual meets a tolerance.
    Converged,
    /// It has not stopped. Only reports of progress say this.
    Running,
    /// It has taken the most iterations allowed.
    IterationLimit,
    /// The method cannot go on, even after a restart. The matrix may be singular.
    Breakdown,
    /// Conjugate gradients found that the matrix or the preconditioner is not definite.
    Indefinite,
    /// The matrix, b or the first guess holds an infinity or a NaN. x is unchanged.
    NotFinite,
}

/// How a solve went.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct SolveResult {
    /// Why it stopped.
    pub status: SolveStatus,
    /// Over all restarts.
    pub iterations: usize,
    /// |b - A x| / |b|, computed from x. In a report of progress it is the method's own estimate.
    pub relative_residual: f64,
}

impl SolveResult {
    /// Whether the true residual meets a tolerance.
    pub fn converged(&self) -> bool {
        self.status == SolveStatus::Converged
    }
}
