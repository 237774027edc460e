//! What a product needs to know about a valid pattern, whatever the number of columns.

use std::ops::Range;

use num_traits::{One, Zero};

use super::{Matrices, SpmmOptions, cpu, cuda};
use crate::device::cpu::simd::SimdScalar;
use crate::device::{Context, View, ViewMut};
use crate::error::Result;
use crate::matrix::cache::Derived;
use crate::matrix::{BlockRows, Dense, Storage};
use crate::ops::dense::RowAccess;
use crate::ops::rearrange::{Arrangement, Values};
use crate::primitives::indices::row_parts;
use crate::scalar::Scalar;

enum Schedule {
    /// The block rows of each task.
    Cpu(Vec<Range<usize>>),
    Cuda(Box<cuda::Schedule>),
}

pub(crate) struct SpmmAnalysis<T> {
    arrangement: Arrangement,
    values: Values<T>,
    schedule: Schedule,
}

/// What one run keeps in its workspace: any copy of B, and then the sums of the pieces of long
/// rows.
#[derive(Clone, Copy)]
pub(super) struct Layout {
    b: RowAccess,
    partial_bytes: usize,
}

impl Layout {
    pub fn bytes(self) -> usize {
        self.b.bytes + self.partial_bytes
    }
}

/// One run, with a C that is not empty.
pub(super) struct Product<'a, T: Scalar> {
    pub a: BlockRows<'a, T>,
    /// Contiguous rows, `b_stride` apart.
    pub b: View<'a, T>,
    pub b_stride: usize,
    pub c: Dense<ViewMut<'a, T>>,
    pub alpha: T::Sum,
    pub beta: T::Sum,
}

impl<T: SimdScalar> SpmmAnalysis<T> {
    pub fn new(cx: &Context<'_>, matrix: &Storage, options: SpmmOptions) -> Result<Self> {
        Self::arranged(cx, matrix, options, false)
    }

    /// For a solver, which multiplies so often that a copy in any dense blocks is worth having.
    pub fn in_blocks(cx: &Context<'_>, matrix: &Storage) -> Result<Self> {
        Self::arranged(cx, matrix, SpmmOptions::default(), true)
    }

    fn arranged(
        cx: &Context<'_>,
        matrix: &Storage,
        options: SpmmOptions,
        finds_blocks: bool,
    ) -> Result<Self> {
        let stored = matrix.view(cx)?;
        let mut arrangement = Arrangement::new(
            cx,
            matrix.format,
            stored.pattern(),
            T::TYPE,
            options.operation,
            finds_blocks,
        )?;
        let values = Values::new(cx, stored.values, arrangement.value_order.take())?;
        let rows = arrangement
            .pattern(stored.pattern())
            .with_values(values.view(stored.values));
        let schedule = match cx.is_gpu() {
            true => Schedule::Cuda(Box::new(cuda::Schedule::new(
                cx,
                rows,
                arrangement.longest_row,
                options.allow_tf32,
            )?)),
            false => Schedule::Cpu(row_parts(rows.offsets.host())),
        };
        Ok(Self {
            arrangement,
            values,
            schedule,
        })
    }

    /// The memory of its own arrays.
    pub fn bytes(&self) -> usize {
        let tables = if let Schedule::Cuda(schedule) = &self.schedule {
            schedule.bytes()
        } else {
            0
        };
        tables + self.values.bytes() + self.arrangement.bytes()
    }

    pub fn description(&self) -> String {
        let Arrangement {
            shape,
            blocks,
            steps,
            ..
        } = &self.arrangement;
        let method = match &self.schedule {
            Schedule::Cpu(parts) => format!("{} tasks of whole rows", parts.len()),
            Schedule::Cuda(schedule) => schedule.description(),
        };
        let steps = [&steps[..], &[method]].concat().join("; ");
        format!(
            "{blocks} blocks of {}x{}: {steps}",
            shape.row_block_dim, shape.col_block_dim
        )
    }

    /// C = A B, on the stream's scratch memory.
    pub fn multiply(
        &self,
        cx: &Context<'_>,
        matrix: &Storage,
        b: Dense<View<'_, T>>,
        mut c: Dense<ViewMut<'_, T>>,
    ) -> Result<()> {
        let layout = self.layout(b);
        let mut scratch = cx.scratch(layout.bytes())?;
        let matrices = Matrices {
            b,
            c: c.by_ref(),
            alpha: One::one(),
            beta: Zero::zero(),
        };
        self.run(cx, matrix, matrices, layout, scratch.view_mut())
    }

    pub(super) fn layout(&self, b: Dense<View<'_, T>>) -> Layout {
        let (is_aligned, partial_bytes) = match &self.schedule {
            Schedule::Cpu(_) => (false, 0),
            Schedule::Cuda(schedule) => schedule.needs(
                self.arrangement.shape,
                self.arrangement.blocks,
                T::TYPE,
                b.cols,
            ),
        };
        Layout {
            b: RowAccess::new(b, is_aligned),
            partial_bytes,
        }
    }

    /// The workspace has the bytes of the layout, which is that of this B.
    pub(super) fn run<'a>(
        &'a self,
        cx: &'a Context<'_>,
        matrix: &Storage,
        matrices: Matrices<'a, T>,
        layout: Layout,
        mut workspace: ViewMut<'a, u8>,
    ) -> Result<()> {
        let Matrices { b, c, alpha, beta } = matrices;
        if c.values.len() == 0 {
            return Ok(());
        }
        let stored = matrix.view(cx)?;
        let a = self
            .arrangement
            .pattern(stored.pattern())
            .with_values(self.values.view(stored.values));
        assert!(b.rows == a.shape.cols() && c.rows == a.shape.rows() && b.cols == c.cols);
        let product = Product {
            a,
            b: layout.b.prepare(cx, b, &mut workspace)?,
            b_stride: layout.b.stride,
            c,
            alpha,
            beta,
        };
        match &self.schedule {
            Schedule::Cpu(parts) => cpu::run(product, parts),
            Schedule::Cuda(schedule) => schedule.run(cx, product, workspace.cast())?,
        }
        Ok(())
    }
}

impl<T: SimdScalar> Derived for SpmmAnalysis<T> {
    fn uses_values(&self) -> bool {
        self.values.is_copy()
    }

    fn take_values(&mut self, cx: &Context<'_>, matrix: &Storage) -> Result<()> {
        self.values.update(cx, matrix.read_values(cx)?)
    }
}
