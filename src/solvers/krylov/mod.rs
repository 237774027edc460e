//! Krylov solvers that stay on the device.

mod bicgstab;
mod cg;
mod correction;
mod criterion;
mod cycle;
mod driver;
mod explanation;
mod fused;
mod gmres;
mod hessenberg;
mod lookahead;
mod minres;
mod monitor;
mod options;
mod raw;
mod scalars;
mod scaling;
mod solver;
#[cfg(test)]
mod tests;
mod verdict;

use std::fmt;
use std::marker::PhantomData;
use std::ops::ControlFlow;
use std::sync::Arc;

pub(crate) use explanation::rounding_advice;
pub use options::{IterativeSolverOptions, KrylovMethod, SolveResult, SolveStatus};
pub(crate) use options::{default_tolerance, expect_tolerance};
pub(crate) use raw::{PlaceInOrder, ProgressHandler, RawIterativeSolver};
pub(crate) use solver::{KrylovSolver, Observer};

use crate::device::{Buffer, RawBuffer, Stream};
use crate::error::Result;
use crate::matrix::{DenseView, RawDense, SparseMatrix};
use crate::operator::LinearOperator;
use crate::scalar::Scalar;

/// Solves A x = b by iteration, for any number of right-hand sides. One device gives the same bits
/// every time.
///
/// Like a plan, it renews itself when the library writes to the matrix, and must be told of other
/// writes with [`refresh`](Self::refresh). It may be shared between threads, whose solves run one
/// after another.
pub struct IterativeSolver<T> {
    raw: Arc<RawIterativeSolver>,
    element: PhantomData<T>,
}

impl<T: Scalar> IterativeSolver<T> {
    /// Checks and analyses a square matrix, which the solver keeps alive, and builds the
    /// preconditioner.
    ///
    /// # Errors
    /// For a 16-bit type, a malformed matrix, or a pivot that is zero in a row that is not all
    /// zeros.
    pub fn new(
        matrix: &(impl SparseMatrix<T> + ?Sized),
        options: &IterativeSolverOptions,
        stream: Option<&Stream>,
    ) -> Result<Self> {
        Self::from_operator(&LinearOperator::from_matrix(matrix)?, options, stream)
    }

    /// The same for any square operator. The options can name a preconditioner only if it was made
    /// from a matrix.
    pub fn from_operator(
        matrix: &LinearOperator<T>,
        options: &IterativeSolverOptions,
        stream: Option<&Stream>,
    ) -> Result<Self> {
        Ok(Self {
            raw: RawIterativeSolver::new(Arc::clone(matrix.raw()), options, stream)?.into(),
            element: PhantomData,
        })
    }

    /// Uses an approximate inverse of the matrix in place of the preconditioner that the options
    /// name, or with none goes back to that.
    pub fn set_preconditioner(&self, preconditioner: Option<&LinearOperator<T>>) -> Result<()> {
        self.raw
            .set_preconditioner(preconditioner.map(|operator| Arc::clone(operator.raw())))
    }

    /// Improves the guess in x until it meets a tolerance or the solve must stop, and waits for
    /// that.
    ///
    /// Not converging is no error: look at the result's status.
    pub fn solve(&self, b: &Buffer<T>, x: &Buffer<T>) -> Result<SolveResult> {
        self.raw.solve_vector(b.raw(), x.raw(), None)
    }

    /// The same, calling `progress` before the first iteration and then between iterations. If it
    /// breaks, the solve fails with [`Error::Cancelled`](crate::Error::Cancelled) and x is
    /// unchanged.
    ///
    /// Its own calls cannot use the solver or x, or write the matrix or b. If it blocks for five
    /// seconds, calls of other threads that are waiting for those fail.
    pub fn solve_with_progress(
        &self,
        b: &Buffer<T>,
        x: &Buffer<T>,
        mut progress: impl FnMut(SolveResult) -> ControlFlow<()>,
    ) -> Result<SolveResult> {
        self.raw.solve_vector(b.raw(), x.raw(), Some(&mut progress))
    }

    /// Solves for each column of b, in any layouts. Up to 32 columns share each product with the
    /// matrix, and each stops by itself.
    pub fn solve_columns(&self, b: &DenseView<T>, x: &DenseView<T>) -> Result<Vec<SolveResult>> {
        self.raw.solve(b.raw(), x.raw(), None, None)
    }

    /// The same with `progress`, which is told of the column that has the largest residual.
    pub fn solve_columns_with_progress(
        &self,
        b: &DenseView<T>,
        x: &DenseView<T>,
        mut progress: impl FnMut(SolveResult) -> ControlFlow<()>,
    ) -> Result<Vec<SolveResult>> {
        self.raw.solve(b.raw(), x.raw(), None, Some(&mut progress))
    }

    /// Why the last solve ended and what to try, for people to read.
    pub fn explanation(&self) -> String {
        self.raw.explanation()
    }

    /// What the preconditioner has to say about itself, for people to read: multigrid's levels, or
    /// else nothing.
    pub fn preconditioner_description(&self) -> Result<String> {
        self.raw.preconditioner_description()
    }

    /// The operator that solves from a guess of zero, as far as this solver's options say.
    pub fn inverse(&self) -> Result<LinearOperator<T>> {
        self.raw.inverse().map(LinearOperator::from_raw)
    }

    /// Catches up with writes to the matrix's exposed buffers, and builds the preconditioner again,
    /// even one that is reused.
    pub fn refresh(&self) -> Result<()> {
        self.raw.refresh()
    }
}

impl RawIterativeSolver {
    /// b and x as columns. They may be longer than the matrix needs.
    pub fn columns(&self, b: &RawBuffer, x: &RawBuffer) -> [RawDense; 2] {
        let dimensions = self.matrix.dimensions;
        [
            RawDense::column(b, dimensions.rows),
            RawDense::column(x, dimensions.cols),
        ]
    }

    pub fn solve_vector(
        &self,
        b: &RawBuffer,
        x: &RawBuffer,
        progress: Option<ProgressHandler<'_>>,
    ) -> Result<SolveResult> {
        let [b, x] = self.columns(b, x);
        self.solve(&b, &x, None, progress).map(|results| results[0])
    }
}

impl<T> fmt::Debug for IterativeSolver<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            formatter,
            "IterativeSolver({:?}, {:?})",
            self.raw.matrix, self.raw.options
        )
    }
}
