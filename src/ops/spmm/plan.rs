//! Explicit plans.

use std::any::Any;
use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use super::Operands;
use super::analysis::SpmmAnalysis;
use crate::device::cpu::simd::SimdScalar;
use crate::device::{Context, Exposed, Stream, Workspace};
use crate::error::Result;
use crate::matrix::cache::CacheSlot;
use crate::matrix::{DenseView, SparseMatrix, Storage};
use crate::ops::spmv::Operation;
use crate::scalar::{Scalar, with_scalar};

/// How a plan multiplies by dense matrices.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct SpmmOptions {
    /// What is done to the sparse matrix first.
    pub operation: Operation,
    /// Lets a GPU round f32 operands to TF32, which keeps 11 of their 24 bits, where the blocks
    /// suit its tensor cores.
    pub allow_tf32: bool,
}

/// A matrix analysed once, for many products with dense matrices of any width.
///
/// It follows the rules of [`SpmvPlan`](crate::SpmvPlan), except that its workspace grows when a
/// run needs more than any before it. Such a run allocates, cannot be captured, and spoils graphs
/// that were captured earlier.
pub struct SpmmPlan<T> {
    raw: RawSpmmPlan,
    element: PhantomData<T>,
}

impl<T: Scalar> SpmmPlan<T> {
    /// Checks and analyses `matrix`, which the plan keeps alive.
    pub fn new(matrix: &(impl SparseMatrix<T> + ?Sized), options: &SpmmOptions) -> Result<Self> {
        Ok(Self {
            raw: RawSpmmPlan::new(Arc::clone(matrix.storage()), options)?,
            element: PhantomData,
        })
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
        Ok(Self {
            raw: self.raw.try_clone()?,
            element: PhantomData,
        })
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
    /// A [`CacheSlot`] for an analysis of the matrix's element type.
    slot: Box<dyn Any + Send + Sync>,
    workspace: Workspace,
}

impl RawSpmmPlan {
    pub fn new(matrix: Arc<Storage>, options: &SpmmOptions) -> Result<Self> {
        let plan = Self {
            slot: with_scalar!(matrix.element(), |T| Box::new(
                CacheSlot::<SpmmAnalysis<T>>::default()
            )),
            workspace: Workspace::new(matrix.device())?,
            options: *options,
            matrix,
        };
        plan.refresh().map(|()| plan)
    }

    pub fn execute(&self, operands: &Operands<'_>, stream: Option<&Stream>) -> Result<()> {
        operands.run(&self.matrix, self.options.operation, stream, |cx| {
            with_scalar!(self.matrix.element(), |T| {
                let analysis = self.analysis::<T>(cx, Exposed::Trusted)?;
                let matrices = operands.typed(cx)?;
                let layout = analysis.layout(matrices.b);
                analysis.run(
                    cx,
                    &self.matrix,
                    matrices,
                    layout,
                    self.workspace.take(cx, layout.bytes())?,
                )
            })
        })
    }

    pub fn try_clone(&self) -> Result<Self> {
        Ok(Self {
            matrix: Arc::clone(&self.matrix),
            options: self.options,
            slot: with_scalar!(self.matrix.element(), |T| Box::new(
                self.slot::<T>().clone()
            )),
            workspace: Workspace::new(self.matrix.device())?,
        })
    }

    pub fn refresh(&self) -> Result<()> {
        Context::run_and_wait(
            self.matrix.device().default_stream()?,
            self.matrix.reads(),
            |cx| {
                with_scalar!(self.matrix.element(), |T| self
                    .analysis::<T>(cx, Exposed::Suspect)
                    .map(drop))
            },
        )
    }

    pub fn description(&self) -> String {
        let description = with_scalar!(self.matrix.element(), |T| self
            .slot::<T>()
            .inspect(SpmmAnalysis::description));
        description.unwrap_or_else(|| "the matrix could not be analysed".into())
    }

    pub fn workspace_bytes(&self) -> usize {
        let analysis = with_scalar!(self.matrix.element(), |T| self
            .slot::<T>()
            .inspect(SpmmAnalysis::bytes));
        analysis.unwrap_or(0) + self.workspace.bytes()
    }

    fn slot<T: SimdScalar>(&self) -> &CacheSlot<SpmmAnalysis<T>> {
        self.slot
            .downcast_ref()
            .expect("the slot has the matrix's element type")
    }

    fn analysis<'c, T: SimdScalar>(
        &self,
        cx: &'c Context<'_>,
        exposed: Exposed,
    ) -> Result<&'c SpmmAnalysis<T>> {
        self.slot().get(cx, &self.matrix, exposed, || {
            SpmmAnalysis::new(cx, &self.matrix, self.options)
        })
    }
}
