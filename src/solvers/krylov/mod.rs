//! Krylov solvers that stay on the device.

mod bicgstab;
mod cg;
mod cycle;
mod driver;
mod fused;
mod gmres;
mod hessenberg;
mod lookahead;
mod options;
mod scalars;
#[cfg(test)]
mod tests;

use std::any::Any;
use std::fmt;
use std::marker::PhantomData;
use std::ops::ControlFlow;
use std::sync::Arc;

use driver::KrylovSolver;
pub use options::{IterativeSolverOptions, KrylovMethod, SolveResult, SolveStatus};

use super::{expect_solvable, with_solvable};
use crate::device::cpu::simd::SimdScalar;
use crate::device::{Access, Buffer, Context, Exposed, RawBuffer, Shared, Stream};
use crate::error::{Error, Result};
use crate::matrix::{SparseMatrix, Storage};
use crate::operator::{LinearOperator, NewValues, matrix_operator};
use crate::scalar::Scalar;

/// Solves A x = b by iteration, for any number of right-hand sides in turn. One device gives the
/// same bits every time.
///
/// Like a plan, it renews itself when the library writes to the matrix, and must be told of other
/// writes with [`refresh`](Self::refresh). It may be shared between threads, whose solves run one
/// after another.
pub struct IterativeSolver<T> {
    raw: RawIterativeSolver,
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
        Ok(Self {
            raw: RawIterativeSolver::new(Arc::clone(matrix.storage()), options, stream)?,
            element: PhantomData,
        })
    }

    /// Improves the guess in x until it meets a tolerance or the solve must stop, and waits for
    /// that.
    ///
    /// Not converging is no error: look at the result's status.
    pub fn solve(&self, b: &Buffer<T>, x: &Buffer<T>) -> Result<SolveResult> {
        self.solve_with_progress(b, x, |_| ControlFlow::Continue(()))
    }

    /// The same, calling `progress` before the first iteration and then between iterations. If it
    /// breaks, the solve fails with [`Error::Cancelled`] and x is unchanged. Its own calls on the
    /// matrix, b or x are refused.
    pub fn solve_with_progress(
        &self,
        b: &Buffer<T>,
        x: &Buffer<T>,
        mut progress: impl FnMut(SolveResult) -> ControlFlow<()>,
    ) -> Result<SolveResult> {
        self.raw.solve(b.raw(), x.raw(), &mut progress)
    }

    /// Catches up with writes to the matrix's exposed buffers, and builds the preconditioner again,
    /// even one that is reused.
    pub fn refresh(&self) -> Result<()> {
        self.raw.refresh()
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

/// A solver with its element type erased.
pub(crate) struct RawIterativeSolver {
    pub matrix: Arc<Storage>,
    options: IterativeSolverOptions,
    stream: Stream,
    /// A [`KrylovSolver`] for the matrix's element type.
    solver: Shared<Box<dyn Any + Send + Sync>>,
}

impl RawIterativeSolver {
    pub fn new(
        matrix: Arc<Storage>,
        options: &IterativeSolverOptions,
        stream: Option<&Stream>,
    ) -> Result<Self> {
        expect_solvable(&matrix)?;
        matrix.expect_square("matrix")?;
        options.check()?;
        let stream = Stream::resolve(stream, matrix.device())?.clone();
        let new_values = if options.reuse_preconditioner {
            NewValues::Ignore
        } else {
            NewValues::Follow
        };
        let solver: Box<dyn Any + Send + Sync> = with_solvable!(matrix.element(), |T| {
            let preconditioner =
                options
                    .preconditioner
                    .operator(&matrix, options.block_size, new_values);
            Box::new(KrylovSolver::<T>::new(
                matrix_operator(&matrix),
                preconditioner,
                options,
            ))
        });
        let raw = Self {
            solver: Shared::new(matrix.device(), solver)?,
            matrix,
            options: *options,
            stream,
        };
        raw.refresh().map(|()| raw)
    }

    pub fn refresh(&self) -> Result<()> {
        self.call([], |cx| {
            with_solvable!(self.matrix.element(), |T| self
                .updated::<T>(cx, Exposed::Suspect)
                .map(drop))
        })
    }

    pub fn solve(
        &self,
        b: &RawBuffer,
        x: &RawBuffer,
        progress: &mut dyn FnMut(SolveResult) -> ControlFlow<()>,
    ) -> Result<SolveResult> {
        let matrix = &*self.matrix;
        b.expect("b", matrix.device(), matrix.element(), matrix.rows())?;
        x.expect("x", matrix.device(), matrix.element(), matrix.cols())?;
        x.expect_apart("x", matrix.cols(), ("b", b, matrix.rows()))?;
        matrix.expect_apart("x", x, matrix.cols())?;
        let mut report = |now| progress(now).continue_value().ok_or(Error::Cancelled);
        self.call([Access::read(b), Access::write(x)], |cx| {
            with_solvable!(matrix.element(), |T| {
                let solver = self.updated::<T>(cx, Exposed::Trusted)?;
                solver.solve(
                    cx,
                    cx.read(b, matrix.rows())?,
                    cx.write(x, matrix.cols())?,
                    &mut report,
                )
            })
        })
    }

    /// Runs a call that has locked the solver, its matrix and `vectors`, and waits for its work.
    fn call<R>(
        &self,
        vectors: impl IntoIterator<Item = Access>,
        body: impl FnOnce(&Context<'_>) -> Result<R>,
    ) -> Result<R> {
        let accesses = self
            .matrix
            .reads()
            .into_iter()
            .chain(vectors)
            .chain([self.solver.access_mut()]);
        Context::run_and_wait(&self.stream, accesses, |cx| {
            cx.forbid_capture("run a solver, which waits for the device")?;
            body(cx)
        })
    }

    fn updated<'c, T: SimdScalar>(
        &self,
        cx: &'c Context<'_>,
        exposed: Exposed,
    ) -> Result<&'c mut KrylovSolver<T>> {
        let solver = self.solver.write(cx)?.downcast_mut::<KrylovSolver<T>>();
        let solver = solver.expect("the solver has the matrix's element type");
        solver.update(cx, exposed).map(|()| solver)
    }
}
