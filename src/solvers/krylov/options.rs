//! What a caller can ask of an iterative solve, and what comes of one.

use crate::arithmetic::Precision;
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
    /// MINRES, for a symmetric or Hermitian matrix that need not be definite. Its preconditioner must
    /// be.
    Minres,
    /// Restarted GMRES for a preconditioner that varies, such as an inner solver. It keeps twice the
    /// vectors.
    FlexibleGmres,
}

impl KrylovMethod {
    /// Whether it needs a Hermitian matrix, and a definite preconditioner.
    pub(super) fn is_symmetric(self) -> bool {
        matches!(self, Self::ConjugateGradient | Self::Minres)
    }

    /// Whether a cycle cannot raise the residual, but for rounding.
    pub(super) fn minimises_residual(self) -> bool {
        matches!(self, Self::Gmres | Self::FlexibleGmres | Self::Minres)
    }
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
    /// The size of block Jacobi's blocks, or of multigrid's nodes. By default it is the height of the
    /// matrix's blocks, or of those that its entries form.
    pub block_size: Option<usize>,
    /// For ILU(0) and IC(0): so many Jacobi sweeps stand in for each triangular solve. By default the
    /// solves are exact.
    pub triangular_sweeps: Option<usize>,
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
            triangular_sweeps: None,
        }
    }
}

pub(crate) fn default_tolerance(precision: Precision) -> f64 {
    if precision.is_single { 1e-5 } else { 1e-8 }
}

pub(crate) fn expect_tolerance(name: &'static str, value: f64) -> Result<()> {
    if (0.0..f64::INFINITY).contains(&value) {
        return Ok(());
    }
    let problem = format!("is {value}, but must be finite and not negative");
    Err(Error::range(name, problem))
}

impl IterativeSolverOptions {
    pub(super) fn check(&self) -> Result<()> {
        expect_tolerance("tolerance", self.tolerance.unwrap_or(0.0))?;
        expect_tolerance("absolute_tolerance", self.absolute_tolerance)?;
        check_size("max_iterations", self.max_iterations, 0)?;
        check_size("restart", self.restart, 1)?;
        check_size("block_size", self.block_size.unwrap_or(1), 1)?;
        check_size("triangular_sweeps", self.triangular_sweeps.unwrap_or(1), 1)?;
        let has_triangles = matches!(
            self.preconditioner,
            Preconditioner::Ilu0 | Preconditioner::Ic0
        );
        if self.triangular_sweeps.is_some() && !has_triangles {
            let problem =
                "is set, but only the preconditioners Ilu0 and Ic0 have triangular solves";
            return Err(Error::argument("triangular_sweeps", problem));
        }
        Ok(())
    }

    pub(super) fn relative_tolerance(&self, precision: Precision) -> f64 {
        self.tolerance.unwrap_or(default_tolerance(precision))
    }

    /// With both tolerances zero, a solve takes all its iterations.
    pub(super) fn has_fixed_steps(&self) -> bool {
        self.tolerance == Some(0.0) && self.absolute_tolerance == 0.0
    }
}

/// Why a solve stopped.
// The C constants know these by their places.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[repr(i32)]
pub enum SolveStatus {
    /// The exact residual meets a tolerance, to within a factor of two.
    Converged,
    /// It has not stopped. Only reports of progress say this.
    Running,
    /// It has taken the most iterations allowed.
    IterationLimit,
    /// The method cannot go on, even after a restart. The matrix may be singular.
    Breakdown,
    /// The method needs a definite matrix or preconditioner, and found that it is not.
    Indefinite,
    /// The matrix, b or the first guess holds an infinity or a NaN. x is unchanged.
    NotFinite,
    /// The residual has stopped improving. A solve whose tolerances are both zero never ends so.
    Stagnated,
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
