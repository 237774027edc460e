//! Explicit plans.

use std::fmt;
use std::marker::PhantomData;
use std::sync::{Arc, Mutex};

use super::analysis::Analysis;
use super::{Operands, Operation};
use crate::device::{Buffer, RawBuffer, Stream, Use, Work, lock};
use crate::error::Result;
use crate::matrix::{Compressed, SparseMatrix};
use crate::scalar::Scalar;

/// How a plan is to multiply. Start from the default and set fields.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct SpmvOptions {
    /// What is done to the matrix first.
    pub operation: Operation,
}

/// A matrix analysed once, for many products.
///
/// Running a current plan allocates nothing and never waits for a GPU. A plan renews itself when the
/// library writes to the matrix's offsets or columns. Writes through a raw pointer are unseen: call
/// [`refresh`](Self::refresh) after them, before the next run. New values need neither.
///
/// A plan may be shared between threads. It has one workspace, so its runs may queue behind each other.
/// It can be captured into a CUDA graph; then it does not renew itself or order itself against other
/// streams, y becomes exposed, and the caller keeps the plan unchanged and the buffers alive.
pub struct SpmvPlan<T> {
    raw: RawPlan,
    element: PhantomData<T>,
}

impl<T: Scalar> SpmvPlan<T> {
    /// Checks and analyses `matrix`, which the plan keeps alive.
    pub fn new(matrix: &(impl SparseMatrix<T> + ?Sized), options: &SpmvOptions) -> Result<Self> {
        Ok(Self { raw: RawPlan::new(Arc::clone(matrix.storage()), options)?, element: PhantomData })
    }

    /// Queues y = alpha A x + beta y, under the rules of [`spmv`](super::spmv).
    pub fn execute(
        &self,
        x: &Buffer<T>,
        y: &Buffer<T>,
        alpha: T::Sum,
        beta: T::Sum,
        stream: Option<&Stream>,
    ) -> Result<()> {
        self.raw.execute(&Operands::new(x, y, alpha, beta), stream)
    }

    /// A plan that shares this one's analysis and has a workspace of its own.
    pub fn try_clone(&self) -> Result<Self> {
        Ok(Self { raw: self.raw.try_clone()?, element: PhantomData })
    }

    /// Checks and analyses the matrix again.
    pub fn refresh(&self) -> Result<()> {
        self.raw.refresh()
    }

    /// What the plan chose and why, for people to read.
    pub fn description(&self) -> String {
        self.raw.description()
    }

    /// The memory that the plan holds beside the matrix.
    pub fn workspace_bytes(&self) -> usize {
        self.raw.workspace_bytes()
    }
}

impl<T> fmt::Debug for SpmvPlan<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "SpmvPlan({})", self.raw.description())
    }
}

/// A plan with its element type erased.
pub(crate) struct RawPlan {
    matrix: Arc<Compressed>,
    state: Mutex<State>,
}

#[derive(Clone)]
struct State {
    analysis: Arc<Analysis>,
    carries: Option<RawBuffer>,
    /// A refresh found the pattern malformed, so the analysis must not be run.
    discredited: bool,
}

impl State {
    fn new(matrix: &Compressed, analysis: Arc<Analysis>) -> Result<Self> {
        let carries =
            analysis.carry_bytes().map(|bytes| RawBuffer::private(matrix.device(), bytes)).transpose()?;
        Ok(Self { analysis, carries, discredited: false })
    }

    fn analyse(matrix: &Compressed, work: &Work<'_>) -> Result<Self> {
        Self::new(matrix, Arc::new(Analysis::new(matrix, work, None)?))
    }

    fn renew(&mut self, matrix: &Compressed, work: &Work<'_>) -> Result<()> {
        work.forbid_capture("run a plan whose matrix has changed; refresh it first")?;
        self.discredited = true;
        *self = Self::analyse(matrix, work)?;
        Ok(())
    }
}

impl RawPlan {
    pub fn new(matrix: Arc<Compressed>, options: &SpmvOptions) -> Result<Self> {
        options.operation.expect_supported()?;
        let state = State::analyse(&matrix, &turn_on_pattern(&matrix)?)?;
        Ok(Self { matrix, state: Mutex::new(state) })
    }

    pub fn matrix(&self) -> &Compressed {
        &self.matrix
    }

    pub fn execute(&self, operands: &Operands<'_>, stream: Option<&Stream>) -> Result<()> {
        let current;
        let work = operands.begin(&self.matrix, stream)?;
        current = {
            let mut state = lock(&self.state);
            if state.discredited || !state.analysis.is_current(&self.matrix) {
                state.renew(&self.matrix, &work)?;
            }
            state.clone()
        };
        current.analysis.run(&self.matrix, operands, current.carries.as_ref(), work)
    }

    pub fn try_clone(&self) -> Result<Self> {
        let State { analysis, discredited, .. } = lock(&self.state).clone();
        let state = State { discredited, ..State::new(&self.matrix, analysis)? };
        Ok(Self { matrix: Arc::clone(&self.matrix), state: Mutex::new(state) })
    }

    pub fn refresh(&self) -> Result<()> {
        let work = turn_on_pattern(&self.matrix)?;
        lock(&self.state).renew(&self.matrix, &work)?;
        work.finish()
    }

    pub fn description(&self) -> String {
        lock(&self.state).analysis.describe()
    }

    pub fn workspace_bytes(&self) -> usize {
        lock(&self.state).analysis.extra_bytes()
    }
}

fn turn_on_pattern(matrix: &Compressed) -> Result<Work<'_>> {
    Work::begin(matrix.device().default_stream()?, [Use::read(&matrix.offsets), Use::read(&matrix.columns)])
}
