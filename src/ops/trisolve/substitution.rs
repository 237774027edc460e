//! One triangle of canonical rows, analysed for substitution. Plain calls and the ILU
//! preconditioner share it.

use super::{cpu, cuda};
use crate::device::cuda::kernels::RowTask;
use crate::device::{Context, View, ViewMut};
use crate::error::Result;
use crate::matrix::{BlockRows, Dense, Pattern};
use crate::scalar::Scalar;

pub(crate) struct TriangularSolve {
    is_upper: bool,
    schedule: Schedule,
}

enum Schedule {
    /// Each row's entries strictly within the triangle.
    Cpu(Vec<[u32; 2]>),
    Cuda(cuda::Schedule),
}

/// The triangle of `rows` times C is alpha B.
#[derive(Clone, Copy)]
pub(crate) struct TriangularSystem<'a, T: Scalar> {
    pub rows: BlockRows<'a, T>,
    pub is_unit: bool,
    pub conjugates: bool,
    pub alpha: T::Sum,
    pub b: Dense<View<'a, T>>,
}

impl TriangularSolve {
    /// The triangle leaves out diagonal blocks of `diagonal_dim`, which is 1 or that of the
    /// pattern's own blocks.
    pub fn new(
        cx: &Context<'_>,
        pattern: Pattern<'_>,
        is_upper: bool,
        diagonal_dim: usize,
    ) -> Result<Self> {
        let schedule = match cx.is_gpu() {
            true => Schedule::Cuda(cuda::Schedule::new(cx, pattern, is_upper, diagonal_dim)?),
            false => Schedule::Cpu(cpu::spans(pattern, is_upper, diagonal_dim)?),
        };
        Ok(Self { is_upper, schedule })
    }

    /// On a GPU, the rows in an order in which each follows all that it needs.
    pub fn tasks(&self) -> View<'_, RowTask> {
        if let Schedule::Cuda(schedule) = &self.schedule {
            schedule.tasks.view()
        } else {
            View::default()
        }
    }

    /// On a GPU, the longest chain of groups of rows that need each other.
    pub fn levels(&self) -> usize {
        if let Schedule::Cuda(schedule) = &self.schedule {
            schedule.levels
        } else {
            0
        }
    }

    /// The rows have the pattern that was analysed. Unless the diagonal is unit, it is stored and
    /// its blocks are 1x1.
    pub fn run<T: Scalar>(
        &self,
        cx: &Context<'_>,
        system: TriangularSystem<'_, T>,
        c: Dense<ViewMut<'_, T>>,
    ) -> Result<()> {
        match &self.schedule {
            Schedule::Cuda(schedule) => schedule.run(cx, system, c, self.is_upper)?,
            Schedule::Cpu(spans) => cpu::run(system, c, self.is_upper, spans),
        }
        Ok(())
    }
}
