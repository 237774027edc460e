//! What a product needs to know about a valid pattern. Plain calls, plans and operators all run
//! through this.

use super::select::{self, Statistics};
use super::{SpmvAlgorithm, SpmvOptions, Vectors, cpu, cuda};
use crate::device::cpu::simd::SimdScalar;
use crate::device::{Context, View, ViewMut};
use crate::error::{Error, Result};
use crate::matrix::cache::Derived;
use crate::matrix::{BlockRows, Format, Storage};
use crate::ops::locality::scatter;
use crate::ops::rearrange::{Arrangement, Values};

enum Schedule {
    Cpu(cpu::Schedule),
    Cuda(Box<cuda::Schedule>),
}

pub(crate) struct SpmvAnalysis<T> {
    arrangement: Arrangement,
    values: Values<T>,
    schedule: Schedule,
    pub(super) description: String,
}

impl<T: SimdScalar> SpmvAnalysis<T> {
    /// Validates and prepares a matrix as `format` stores it, and waits for that.
    pub fn new(
        cx: &Context<'_>,
        format: Format,
        stored: BlockRows<'_, T>,
        options: &SpmvOptions,
    ) -> Result<Self> {
        if let SpmvAlgorithm::MergePath(policy) = options.algorithm {
            policy.check()?;
        }
        if options.algorithm != SpmvAlgorithm::Auto && stored.shape.block_size() != 1 {
            return Err(Error::argument(
                "options",
                "names an algorithm for single entries, but the matrix has blocks",
            ));
        }
        let repack = options.repack
            && options.algorithm == SpmvAlgorithm::Auto
            && select::worth_repacking(stored.values.len());
        Arrangement::new(
            cx,
            format,
            stored.pattern(),
            T::TYPE,
            options.operation,
            repack,
        )
        .and_then(|arrangement| Self::schedule(cx, stored, arrangement, options.algorithm, repack))
        .map_err(|error| if repack { with_advice(error) } else { error })
    }

    fn schedule(
        cx: &Context<'_>,
        stored: BlockRows<'_, T>,
        mut arrangement: Arrangement,
        algorithm: SpmvAlgorithm,
        repack: bool,
    ) -> Result<Self> {
        let Arrangement {
            shape,
            blocks,
            longest_row,
            ..
        } = arrangement;
        let piece_bytes = shape.col_block_dim * size_of::<T>();
        // Only a GPU chooses its kernel by the scatter.
        let scatter = match cx.is_gpu() {
            true => scatter(cx, arrangement.pattern(stored.pattern()), piece_bytes)?,
            false => 0,
        };
        let statistics = Statistics {
            shape,
            element: T::TYPE,
            blocks,
            longest_row,
            scatter,
        };
        let (schedule, method) = if cx.is_gpu() {
            let (schedule, method) = cuda::Schedule::new(
                cx,
                &mut arrangement,
                stored.pattern(),
                &statistics,
                algorithm,
                repack,
            )?;
            (Schedule::Cuda(schedule.into()), method)
        } else {
            let (schedule, method) = cpu::Schedule::new(
                cx,
                &mut arrangement,
                stored.pattern(),
                &statistics,
                algorithm,
                repack,
            )?;
            (Schedule::Cpu(schedule), method)
        };
        arrangement.steps.push(method);
        let description = format!("{statistics}: {}", arrangement.steps.join("; "));
        let values = Values::new(cx, stored.values, arrangement.value_order.take())?;
        // Products read their tables before they wait for earlier kernels.
        cx.synchronize()?;
        Ok(Self {
            arrangement,
            values,
            schedule,
            description,
        })
    }

    /// The workspace that a run needs.
    pub fn workspace_bytes(&self) -> usize {
        match &self.schedule {
            Schedule::Cpu(schedule) => schedule.workspace_bytes(),
            Schedule::Cuda(schedule) => schedule.workspace_bytes(),
        }
    }

    /// All the memory that the product needs beside its operands.
    pub(super) fn extra_bytes(&self) -> usize {
        let tables = match &self.schedule {
            Schedule::Cpu(schedule) => schedule.bytes(),
            Schedule::Cuda(schedule) => schedule.bytes(),
        };
        tables + self.arrangement.bytes() + self.values.bytes() + self.workspace_bytes()
    }

    /// `stored` has the pattern that was analysed, and the values that were last taken.
    pub fn run(
        &self,
        cx: &Context<'_>,
        stored: BlockRows<'_, T>,
        vectors: Vectors<'_, T>,
        workspace: ViewMut<'_, u8>,
    ) -> Result<()> {
        let rows = self
            .arrangement
            .pattern(stored.pattern())
            .with_values(self.values.view(stored.values));
        assert!(vectors.x.len() >= rows.shape.cols() && vectors.y.len() >= rows.shape.rows());
        assert!(workspace.len() >= self.workspace_bytes());
        match &self.schedule {
            Schedule::Cpu(schedule) => schedule.run(rows, vectors, workspace),
            Schedule::Cuda(schedule) => schedule.run(cx, rows, vectors, workspace)?,
        }
        Ok(())
    }

    /// Follows new values on the pattern that was analysed.
    pub fn use_values(&mut self, cx: &Context<'_>, stored: View<'_, T>) -> Result<()> {
        self.values.update(cx, stored)
    }

    /// [`run`](Self::run) on the stream's scratch memory.
    pub fn run_on_scratch(
        &self,
        cx: &Context<'_>,
        stored: BlockRows<'_, T>,
        vectors: Vectors<'_, T>,
    ) -> Result<()> {
        self.run(
            cx,
            stored,
            vectors,
            cx.scratch(self.workspace_bytes())?.view_mut(),
        )
    }
}

/// Says how to avoid a lack of memory that was met while repacking.
pub(super) fn with_advice(error: Error) -> Error {
    match error {
        Error::OutOfMemory { bytes, place } => Error::OutOfMemory {
            bytes,
            place: format!("{place}, to repack the matrix; a plan with Repack = false needs less"),
        },
        other => other,
    }
}

impl<T: SimdScalar> Derived for SpmvAnalysis<T> {
    fn uses_values(&self) -> bool {
        self.values.is_copy()
    }

    fn take_values(&mut self, cx: &Context<'_>, matrix: &Storage) -> Result<()> {
        self.values.update(cx, matrix.read_values(cx)?)
    }
}
