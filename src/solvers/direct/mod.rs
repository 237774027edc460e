//! The direct solver: multifrontal Cholesky, LDL and LU, on a GPU or on the host's threads.
//!
//! Start with `stages.rs`, which runs the analysis, and `factorization`, which chooses an engine and judges
//! its results.

mod analysis;
mod condition;
mod cuda;
mod engine;
mod factorization;
mod host;
mod operator;
mod options;
mod pattern;
mod pivots;
mod progress;
mod raw;
mod refinement;
mod singularity;
mod stages;

use std::fmt;
use std::marker::PhantomData;
use std::ops::ControlFlow;
use std::sync::Arc;

pub(crate) use factorization::SINGULAR;
pub use options::{DirectSolverOptions, MatrixStructure, MatrixView, Reordering};
pub use pivots::{Determinant, Inertia};
pub(crate) use progress::Handler;
pub use progress::{DirectPhase, DirectProgress};
pub(crate) use raw::RawDirectSolver;

use crate::device::{Buffer, Stream};
use crate::error::{Error, Result};
use crate::matrix::{DenseView, SparseMatrix};
use crate::operator::LinearOperator;
use crate::ops::spmv::Operation;
use crate::scalar::Scalar;

/// Solves A x = b by factorising A in double precision: on its GPU where that is faster, and else on
/// the host's threads.
///
/// Each stage runs any earlier one that is missing. The factors are a snapshot: they follow changes
/// to the matrix only when [`factorize`](Self::factorize) is called again.
pub struct DirectSolver<T> {
    raw: Arc<RawDirectSolver>,
    element: PhantomData<T>,
}

impl<T: Scalar> DirectSolver<T> {
    /// A solver for a square matrix, which it keeps alive. All its work runs on the stream.
    pub fn new(
        matrix: &(impl SparseMatrix<T> + ?Sized),
        options: &DirectSolverOptions,
        stream: Option<&Stream>,
    ) -> Result<Self> {
        Ok(Self {
            raw: RawDirectSolver::new(Arc::clone(matrix.storage()), options, stream)?.into(),
            element: PhantomData,
        })
    }

    /// Orders the matrix, and finds the structure of its factors.
    pub fn analyze(&self) -> Result<()> {
        self.raw.analyze(None)
    }

    /// The same, with a handler that this thread calls as the work goes on. It may cancel that.
    pub fn analyze_with_progress(
        &self,
        mut handler: impl FnMut(DirectProgress) -> ControlFlow<()> + Send,
    ) -> Result<()> {
        self.raw.analyze(Some(&mut handler))
    }

    /// Uses this order of elimination in place of the options' own, from a new analysis on. Element i is the
    /// unknown that comes i-th. Pivoting may still depart from it.
    pub fn set_permutation(&self, permutation: &[i32]) -> Result<()> {
        self.raw.set_permutation(permutation)
    }

    /// Factorises the matrix as it is now. The analysis is kept while the pattern is the same.
    ///
    /// # Errors
    /// [`Error::InvalidOperation`] if the matrix is singular to working precision, or not as it was
    /// declared.
    pub fn factorize(&self) -> Result<()> {
        self.raw.factorize(None)
    }

    /// The same, with a handler that this thread calls as the work goes on. It may cancel that.
    pub fn factorize_with_progress(
        &self,
        mut handler: impl FnMut(DirectProgress) -> ControlFlow<()> + Send,
    ) -> Result<()> {
        self.raw.factorize(Some(&mut handler))
    }

    /// Uses these values in place of the matrix's own, for good. The next solve factorises
    /// again, and every later factorisation reads this buffer.
    pub fn set_values(&self, values: &Buffer<T>) -> Result<()> {
        self.raw.set_values(values.raw())
    }

    /// Solves for `count` right-hand sides, which lie one after another in b and in x, and waits
    /// for that. x may be b.
    pub fn solve(&self, b: &Buffer<T>, x: &Buffer<T>, count: usize) -> Result<()> {
        self.raw.solve(b.raw(), x.raw(), count)
    }

    /// Solves for each column of b, with the matrix after `operation`. Any layouts will do, and x may be b.
    pub fn solve_columns(
        &self,
        b: &DenseView<T>,
        x: &DenseView<T>,
        operation: Operation,
    ) -> Result<()> {
        self.raw.solve_dense(b.raw(), x.raw(), operation)
    }

    /// Solves for one right-hand side on the host, or for several that lie one after another.
    pub fn solve_slices(&self, b: &[T], x: &mut [T]) -> Result<()> {
        if x.len() != b.len() {
            return Err(Error::argument(
                "x",
                format!("has {} elements, but b has {}", x.len(), b.len()),
            ));
        }
        self.raw
            .solve_host(b)
            .map(|solutions| x.copy_from_slice(&solutions))
    }

    /// The signs of the eigenvalues of a matrix that is declared Hermitian, or real and symmetric.
    pub fn inertia(&self) -> Result<Inertia> {
        self.raw.inertia()
    }

    /// The determinant, as a sign and a logarithm, so that it cannot overflow.
    pub fn determinant(&self) -> Result<Determinant<T>> {
        let Determinant { sign, log } = self.raw.determinant()?;
        Ok(Determinant {
            sign: T::from_complex(sign),
            log,
        })
    }

    /// Estimates the condition number in the 1-norm, from about five solves. It is a lower bound, and nearly
    /// always within a factor of three.
    pub fn estimate_condition(&self) -> Result<f64> {
        self.raw.estimate_condition()
    }

    /// The operator that solves with these factors, as they are when it is applied.
    pub fn inverse(&self) -> Result<LinearOperator<T>> {
        self.raw.inverse().map(LinearOperator::from_raw)
    }

    /// The numbers that the factors hold if no pivot is delayed, with the zeros that make fronts dense. It is 0
    /// before the analysis.
    pub fn factor_nonzeros(&self) -> usize {
        self.raw.facts().unwrap_or_default().fill.entries as usize
    }

    /// The memory that the factorisation and a solve will take, with their workspace, on the device that does
    /// them. It is 0 before the analysis.
    pub fn factor_bytes(&self) -> usize {
        self.raw.facts().unwrap_or_default().bytes
    }

    /// The vanishing pivots that a GPU has replaced with small ones. Refinement makes up for them.
    pub fn perturbed_pivots(&self) -> usize {
        self.raw.facts().unwrap_or_default().perturbed_pivots
    }

    /// The method, the ordering and the device, for people to read. It is empty before the analysis.
    pub fn description(&self) -> String {
        self.raw.facts().unwrap_or_default().description
    }

    /// What may surprise the caller so far: a view that has no effect, factors that have left the GPU, or a matrix
    /// that is nearly singular in single precision.
    pub fn warnings(&self) -> Vec<String> {
        self.raw.facts().unwrap_or_default().warnings
    }
}

impl<T> fmt::Debug for DirectSolver<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "DirectSolver({:?})", self.raw.matrix())
    }
}
