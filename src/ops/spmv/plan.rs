//! Explicit plans.

use std::any::Any;
use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use super::planned::PlanAnalysis;
use super::{Operands, SpmvAlgorithm, SpmvOptions, measure};
use crate::device::cpu::simd::SimdScalar;
use crate::device::{Buffer, Context, Exposed, Stream, Workspace};
use crate::error::Result;
use crate::matrix::cache::CacheSlot;
use crate::matrix::{SparseMatrix, Storage};
use crate::scalar::{Scalar, with_scalar};

/// A matrix analysed once, for many products.
///
/// Running a current plan allocates nothing and never waits for a GPU. A plan renews itself when
/// the library writes to the matrix; new values alone cost at most one pass over them. Writes
/// through a raw pointer are unseen: call [`refresh`](Self::refresh) after them, before the next
/// run.
///
/// A plan may be shared between threads. It has one workspace, so its runs may queue behind each
/// other. It can be captured into a CUDA graph; then it does not renew itself or order itself
/// against other streams, y becomes exposed, and the caller keeps the plan unchanged and the
/// buffers alive.
pub struct SpmvPlan<T> {
    raw: RawPlan,
    element: PhantomData<T>,
}

impl<T: Scalar> SpmvPlan<T> {
    /// Checks and analyses `matrix`, which the plan keeps alive.
    pub fn new(matrix: &(impl SparseMatrix<T> + ?Sized), options: &SpmvOptions) -> Result<Self> {
        Ok(Self {
            raw: RawPlan::new(Arc::clone(matrix.storage()), options)?,
            element: PhantomData,
        })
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
        Ok(Self {
            raw: self.raw.try_clone()?,
            element: PhantomData,
        })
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
    /// A [`CacheSlot`] for an analysis of the matrix's element type.
    slot: Box<dyn Any + Send + Sync>,
    workspace: Workspace,
}

impl RawPlan {
    pub fn new(matrix: Arc<Storage>, options: &SpmvOptions) -> Result<Self> {
        if options.symmetric {
            matrix.expect_exactly_square("matrix")?;
        }
        let plan = Self {
            slot: with_scalar!(matrix.element(), |T| Box::new(
                CacheSlot::<PlanAnalysis<T>>::default()
            )),
            workspace: Workspace::new(matrix.device())?,
            options: options.without_needless_transpose(&matrix),
            matrix,
        };
        plan.refresh().map(|()| plan)
    }

    pub fn matrix(&self) -> &Storage {
        &self.matrix
    }

    pub fn execute(&self, operands: &Operands<'_>, stream: Option<&Stream>) -> Result<()> {
        let matrix = self.matrix();
        operands.run(matrix, self.options.operation, stream, |cx| {
            with_scalar!(matrix.element(), |T| {
                let analysis = self.analysis::<T>(cx, Exposed::Trusted)?;
                let workspace = self.workspace.take(cx, analysis.workspace_bytes())?;
                analysis.run(
                    cx,
                    matrix.view(cx)?,
                    operands.typed(cx, matrix, self.options.operation)?,
                    workspace,
                )
            })
        })
    }

    pub fn try_clone(&self) -> Result<Self> {
        let device = self.matrix.device();
        let clone = Self {
            matrix: Arc::clone(&self.matrix),
            options: self.options.clone(),
            slot: with_scalar!(self.matrix.element(), |T| Box::new(
                self.slot::<T>().clone()
            )),
            workspace: Workspace::new(device)?,
        };
        let bytes = self.workspace.bytes();
        Context::run_and_wait(device.default_stream()?, [], |cx| {
            clone.workspace.take(cx, bytes).map(drop)
        })?;
        Ok(clone)
    }

    pub fn refresh(&self) -> Result<()> {
        Context::run_and_wait(
            self.matrix.device().default_stream()?,
            self.matrix.reads(),
            |cx| {
                let bytes = with_scalar!(self.matrix.element(), |T| self
                    .analysis::<T>(cx, Exposed::Suspect)?
                    .workspace_bytes());
                self.workspace.take(cx, bytes).map(drop)
            },
        )
    }

    pub fn description(&self) -> String {
        let description = with_scalar!(self.matrix.element(), |T| self
            .slot::<T>()
            .inspect(|analysis| analysis.description.clone()));
        description.unwrap_or_else(|| "the matrix could not be analysed".into())
    }

    pub fn workspace_bytes(&self) -> usize {
        with_scalar!(self.matrix.element(), |T| self
            .slot::<T>()
            .inspect(PlanAnalysis::extra_bytes))
        .unwrap_or(0)
    }

    fn slot<T: SimdScalar>(&self) -> &CacheSlot<PlanAnalysis<T>> {
        self.slot
            .downcast_ref()
            .expect("the slot has the matrix's element type")
    }

    fn analysis<'c, T: SimdScalar>(
        &self,
        cx: &'c Context<'_>,
        exposed: Exposed,
    ) -> Result<&'c PlanAnalysis<T>> {
        let Self {
            matrix, options, ..
        } = self;
        self.slot().get(cx, matrix, exposed, || match options {
            SpmvOptions {
                measure: true,
                algorithm: SpmvAlgorithm::Auto,
                ..
            } => measure::fastest(cx, matrix, options),
            _ => PlanAnalysis::new(cx, matrix.format, matrix.view(cx)?, options),
        })
    }
}
