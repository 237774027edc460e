//! Krylov solvers that stay on the device.

mod cpu;
mod driver;
mod methods;
mod options;
mod pass;
mod rules;

use std::fmt;
use std::marker::PhantomData;
use std::ops::ControlFlow;
use std::sync::{Arc, Mutex};

use driver::{Solve, Workspace};
pub use options::{IterativeSolverOptions, KrylovMethod, SolveResult, SolveStatus};

use super::preconditioner::Inverse;
use super::{Preconditioner, expect_solvable};
use crate::device::{Buffer, RawBuffer, Stream, Use, Work, lock};
use crate::error::{Error, Result};
use crate::matrix::{SparseMatrix, Storage};
use crate::ops::spmv::{Operator, SpmvOptions};
use crate::scalar::Scalar;

/// Solves A x = b by iteration, for any number of right-hand sides in turn. One device gives the same bits every time.
///
/// Like a plan, it renews itself when the library writes to the matrix, and must be told of other writes with
/// [`refresh`](Self::refresh). It may be shared between threads, whose solves take turns.
pub struct IterativeSolver<T> {
    raw: RawIterativeSolver,
    element: PhantomData<T>,
}

impl<T: Scalar> IterativeSolver<T> {
    /// Checks and analyses a square matrix, which the solver keeps alive, and builds the preconditioner.
    ///
    /// # Errors
    /// For a 16-bit type, a malformed matrix, or a pivot that is zero in a row that is not all zeros.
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

    /// Improves the guess in x until it meets a tolerance or the solve must stop, and waits for that.
    ///
    /// Not converging is no error: look at the result's status.
    pub fn solve(&self, b: &Buffer<T>, x: &Buffer<T>) -> Result<SolveResult> {
        self.solve_with_progress(b, x, |_| ControlFlow::Continue(()))
    }

    /// The same, calling `progress` before the first iteration and then between iterations. If it breaks, the solve
    /// fails with [`Error::Cancelled`] and x is unchanged. Its own calls on the matrix, b or x are refused.
    pub fn solve_with_progress(
        &self,
        b: &Buffer<T>,
        x: &Buffer<T>,
        mut progress: impl FnMut(SolveResult) -> ControlFlow<()>,
    ) -> Result<SolveResult> {
        self.raw.solve(b.raw(), x.raw(), &mut progress)
    }

    /// Catches up with writes to the matrix's exposed buffers, and builds the preconditioner again, even one that is reused.
    pub fn refresh(&self) -> Result<()> {
        self.raw.refresh()
    }
}

impl<T> fmt::Debug for IterativeSolver<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "IterativeSolver({:?}, {:?})", self.raw.matrix, self.raw.options)
    }
}

pub(crate) struct RawIterativeSolver {
    pub matrix: Arc<Storage>,
    options: IterativeSolverOptions,
    stream: Stream,
    /// It is locked within a turn on the matrix, and the stream is idle when it is unlocked.
    state: Mutex<State>,
}

/// What is missing here is made by the next call.
#[derive(Default)]
struct State {
    operator: Option<Operator>,
    /// With the count of writes to the values that it was made from.
    inverse: Option<(Inverse, u64)>,
    space: Option<(Workspace, usize)>,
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
        let solver = Self { matrix, options: *options, stream, state: Mutex::default() };
        solver.refresh().map(|()| solver)
    }

    pub fn refresh(&self) -> Result<()> {
        self.with_state(Work::begin(&self.stream, self.matrix.reads())?, |state, work| {
            self.renew(state, true, work).map(drop)
        })
    }

    pub fn solve(
        &self,
        b: &RawBuffer,
        x: &RawBuffer,
        progress: &mut dyn FnMut(SolveResult) -> ControlFlow<()>,
    ) -> Result<SolveResult> {
        let (matrix, options) = (&*self.matrix, &self.options);
        b.expect("b", matrix.device(), matrix.element(), matrix.rows())?;
        x.expect("x", matrix.device(), matrix.element(), matrix.cols())?;
        x.expect_apart("x", matrix.cols(), ("b", b, matrix.rows()))?;
        matrix.expect_apart("x", x, matrix.cols())?;
        let [offsets, columns, values] = matrix.reads();
        self.with_state(
            Work::begin(&self.stream, [offsets, columns, values, Use::read(b), Use::write(x)])?,
            |state, work| {
                let (operator, inverse, space) = self.renew(state, false, work)?;
                let mut report =
                    |now| work.call_back(|| progress(now)).continue_value().ok_or(Error::Cancelled);
                // SAFETY: all was just checked and renewed.
                unsafe { Solve { matrix, options, operator, inverse, space, b, x, work }.run(&mut report) }
            },
        )
    }

    fn with_state<R>(
        &self,
        work: Work<'_>,
        body: impl FnOnce(&mut State, &Work<'_>) -> Result<R>,
    ) -> Result<R> {
        work.forbid_capture("run a solver, which waits for the device")?;
        let mut state = lock(&self.state);
        let (result, waited) = (body(&mut state, &work), work.complete());
        waited.and(result)
    }

    /// Brings the state up to date with the library's writes and, if `unseen`, with any others.
    fn renew<'s>(
        &self,
        state: &'s mut State,
        unseen: bool,
        work: &Work<'_>,
    ) -> Result<(&'s Operator, Option<&'s Inverse>, &'s Workspace)> {
        let (matrix, options) = (&*self.matrix, &self.options);
        let operator = match state
            .operator
            .take()
            .filter(|operator| operator.is_current(matrix) && !(unseen && matrix.pattern_is_exposed()))
        {
            Some(operator) => {
                operator.update(matrix, unseen && matrix.values.is_exposed(), work).map(|()| operator)?
            }
            None => {
                state.inverse = None;
                Operator::new(matrix, &SpmvOptions::default(), work)?
            }
        };
        let (operator, version) = (state.operator.insert(operator), matrix.values.writes());
        let mut len = matrix.rows().max(matrix.cols()).max(1).next_multiple_of(pass::GRAIN);
        if options.preconditioner != Preconditioner::None && matrix.rows() > 0 {
            let kept = match state.inverse.take() {
                Some(kept) if !unseen && (kept.1 == version || options.reuse_preconditioner) => kept,
                earlier => {
                    let earlier = earlier.map(|earlier| earlier.0);
                    (
                        Inverse::new(
                            matrix,
                            options.preconditioner,
                            options.block_size,
                            [len, pass::GRAIN],
                            earlier,
                            work,
                        )?,
                        version,
                    )
                }
            };
            len = state.inverse.insert(kept).0.len;
        }
        let space = match state.space.take().filter(|space| space.1 == len) {
            Some(space) => space,
            None => (Workspace::new(matrix, options, len, work)?, len),
        };
        Ok((operator, state.inverse.as_ref().map(|inverse| &inverse.0), &state.space.insert(space).0))
    }
}
