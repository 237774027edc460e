//! Explicit plans.

use std::fmt;
use std::marker::PhantomData;
use std::sync::{Arc, Mutex};

use super::analysis::Analysis;
use super::{Operands, SpmvAlgorithm, SpmvOptions, measure};
use crate::device::{Buffer, RawBuffer, Stream, Use, Work, lock};
use crate::error::Result;
use crate::matrix::{SparseMatrix, Storage};
use crate::scalar::Scalar;

/// A matrix analysed once, for many products.
///
/// Running a current plan allocates nothing and never waits for a GPU. A plan renews itself when the
/// library writes to the matrix; new values alone cost at most one pass over them. Writes through a raw
/// pointer are unseen: call [`refresh`](Self::refresh) after them, before the next run.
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

    /// Queues y = alpha op(A) x + beta y, under the rules of [`spmv`](super::spmv).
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

    /// Catches up with writes to the matrix's exposed buffers, and waits for that.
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
    matrix: Arc<Storage>,
    options: SpmvOptions,
    state: Mutex<State>,
}

#[derive(Clone)]
struct State {
    analysis: Arc<Analysis>,
    workspace: Option<RawBuffer>,
    /// A refresh found the pattern malformed, so the analysis must not be run.
    discredited: bool,
}

impl State {
    fn new(matrix: &Storage, analysis: Arc<Analysis>) -> Result<Self> {
        let workspace =
            analysis.workspace_bytes().map(|bytes| RawBuffer::private(matrix.device(), bytes)).transpose()?;
        Ok(Self { analysis, workspace, discredited: false })
    }

    fn analyse(matrix: &Storage, options: &SpmvOptions, work: &Work<'_>) -> Result<Self> {
        let analysis = match options {
            SpmvOptions { measure: true, algorithm: SpmvAlgorithm::Auto, .. } => {
                measure::fastest(matrix, options, work)
            }
            _ => Analysis::new(matrix, options, work, None),
        };
        Self::new(matrix, Arc::new(analysis?))
    }
}

impl RawPlan {
    pub fn new(matrix: Arc<Storage>, options: &SpmvOptions) -> Result<Self> {
        let state = State::analyse(&matrix, options, &turn_on(&matrix)?)?;
        Ok(Self { matrix, options: options.clone(), state: Mutex::new(state) })
    }

    pub fn matrix(&self) -> &Storage {
        &self.matrix
    }

    /// The state, brought up to date with the library's writes and, if `unseen`, with any others.
    fn current(&self, unseen: bool, work: &Work<'_>) -> Result<State> {
        let (matrix, mut state) = (&*self.matrix, lock(&self.state));
        if state.discredited
            || !state.analysis.values.is_current(matrix)
            || unseen && matrix.pattern_is_exposed()
        {
            work.forbid_capture("run a plan whose matrix has changed; refresh it first")?;
            state.discredited = true;
            *state = State::analyse(matrix, &self.options, work)?;
        } else {
            state.analysis.values.update(matrix, unseen && matrix.values.is_exposed(), work)?;
        }
        Ok(state.clone())
    }

    pub fn execute(&self, operands: &Operands<'_>, stream: Option<&Stream>) -> Result<()> {
        let current;
        let work = operands.begin(&self.matrix, self.options.operation, stream)?;
        current = self.current(false, &work)?;
        current.analysis.run(operands, current.workspace.as_ref(), work)
    }

    pub fn try_clone(&self) -> Result<Self> {
        let State { analysis, discredited, .. } = lock(&self.state).clone();
        let state = State { discredited, ..State::new(&self.matrix, analysis)? };
        Ok(Self { matrix: Arc::clone(&self.matrix), options: self.options.clone(), state: Mutex::new(state) })
    }

    pub fn refresh(&self) -> Result<()> {
        let work = turn_on(&self.matrix)?;
        self.current(true, &work)?;
        work.complete()
    }

    pub fn description(&self) -> String {
        lock(&self.state).analysis.description.clone()
    }

    pub fn workspace_bytes(&self) -> usize {
        lock(&self.state).analysis.extra_bytes()
    }
}

fn turn_on(matrix: &Storage) -> Result<Work<'_>> {
    Work::begin(
        matrix.device().default_stream()?,
        [&matrix.offsets, &matrix.columns, &matrix.values].map(Use::read),
    )
}
