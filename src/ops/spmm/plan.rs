//! Explicit plans.

use std::fmt;
use std::marker::PhantomData;
use std::sync::{Arc, Mutex};

use super::Operands;
use super::analysis::Analysis;
use crate::device::{RawBuffer, Stream, Work, lock};
use crate::error::Result;
use crate::matrix::{DenseView, SparseMatrix, Storage};
use crate::ops::spmv::Operation;
use crate::scalar::Scalar;

/// How a plan multiplies by dense matrices.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct SpmmOptions {
    /// What is done to the sparse matrix first.
    pub operation: Operation,
    /// Lets a GPU round f32 operands to TF32, which keeps 11 of their 24 bits, where the blocks suit its tensor cores.
    pub allow_tf32: bool,
}

/// A matrix analysed once, for many products with dense matrices of any width.
///
/// It follows the rules of [`SpmvPlan`](crate::SpmvPlan), except that its workspace grows when a run needs more
/// than any before it. Such a run allocates, cannot be captured, and spoils graphs that were captured earlier.
pub struct SpmmPlan<T> {
    raw: RawSpmmPlan,
    element: PhantomData<T>,
}

impl<T: Scalar> SpmmPlan<T> {
    /// Checks and analyses `matrix`, which the plan keeps alive.
    pub fn new(matrix: &(impl SparseMatrix<T> + ?Sized), options: &SpmmOptions) -> Result<Self> {
        Ok(Self { raw: RawSpmmPlan::new(Arc::clone(matrix.storage()), options)?, element: PhantomData })
    }

    /// Queues C = alpha op(A) B + beta C, under the rules of [`spmm`](super::spmm).
    pub fn execute(
        &self,
        b: &DenseView<T>,
        c: &DenseView<T>,
        alpha: T::Sum,
        beta: T::Sum,
        stream: Option<&Stream>,
    ) -> Result<()> {
        self.raw.execute(&Operands::new(b, c, alpha, beta), stream)
    }

    /// A plan that shares this one's analysis and has a workspace of its own.
    pub fn try_clone(&self) -> Result<Self> {
        Ok(Self { raw: self.raw.clone(), element: PhantomData })
    }

    /// Catches up with writes to the matrix's exposed buffers, and waits for that.
    pub fn refresh(&self) -> Result<()> {
        self.raw.refresh()
    }

    /// What the plan chose, for people to read.
    pub fn description(&self) -> String {
        self.raw.description()
    }

    /// The memory that the plan holds beside the matrix.
    pub fn workspace_bytes(&self) -> usize {
        self.raw.workspace_bytes()
    }
}

impl<T> fmt::Debug for SpmmPlan<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "SpmmPlan({})", self.raw.description())
    }
}

pub(crate) struct RawSpmmPlan {
    pub matrix: Arc<Storage>,
    options: SpmmOptions,
    analysis: Mutex<Option<Arc<Analysis>>>,
    workspace: Mutex<Option<RawBuffer>>,
}

impl Clone for RawSpmmPlan {
    fn clone(&self) -> Self {
        let analysis = Mutex::new(lock(&self.analysis).clone());
        Self {
            matrix: Arc::clone(&self.matrix),
            options: self.options,
            analysis,
            workspace: Mutex::default(),
        }
    }
}

impl RawSpmmPlan {
    pub fn new(matrix: Arc<Storage>, options: &SpmmOptions) -> Result<Self> {
        let plan =
            Self { matrix, options: *options, analysis: Mutex::default(), workspace: Mutex::default() };
        plan.refresh().map(|()| plan)
    }

    pub fn execute(&self, operands: &Operands<'_>, stream: Option<&Stream>) -> Result<()> {
        let (analysis, workspace);
        let work = operands.begin(&self.matrix, self.options.operation, stream)?;
        analysis = Analysis::renew(&mut lock(&self.analysis), &self.matrix, self.options, false, &work)?;
        let layout = analysis.layout(operands);
        workspace = {
            let mut kept = lock(&self.workspace);
            if layout.bytes() > kept.as_ref().map_or(0, RawBuffer::bytes) {
                work.forbid_capture("grow a plan's workspace; run the plan once on such operands first")?;
                *kept = None;
                *kept = Some(RawBuffer::private(self.matrix.device(), layout.bytes())?);
            }
            kept.clone().filter(|_| layout.bytes() > 0)
        };
        analysis.run(operands, layout, workspace.as_ref(), work)
    }

    pub fn refresh(&self) -> Result<()> {
        let work = Work::begin(self.matrix.device().default_stream()?, self.matrix.reads())?;
        Analysis::renew(&mut lock(&self.analysis), &self.matrix, self.options, true, &work)?;
        work.complete()
    }

    pub fn description(&self) -> String {
        lock(&self.analysis)
            .as_ref()
            .map_or("the matrix is malformed".into(), |analysis| analysis.description())
    }

    pub fn workspace_bytes(&self) -> usize {
        let analysis = lock(&self.analysis).as_ref().map_or(0, |analysis| analysis.bytes());
        analysis + lock(&self.workspace).as_ref().map_or(0, RawBuffer::bytes)
    }
}
