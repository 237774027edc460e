//! Jacobi sweeps in place of a triangular solve.
//!
//! Each sweep of y = x - N y adds one term of the series for (I + N)^-1 x. It is a product, so a GPU
//! waits for no chain of rows. As many sweeps on both triangles keep a Hermitian preconditioner so.

use std::time::Duration;

use num_traits::One;

use crate::device::cpu::simd::SimdScalar;
use crate::device::{Array, Context, View, ViewMut};
use crate::error::Result;
use crate::matrix::{BlockRows, BsrShape, Format};
use crate::operator::streaming_cost;
use crate::ops::select::{Part, Selection};
use crate::ops::spmv::{SpmvAnalysis, SpmvOptions, Vectors};

/// The strict triangle N of some factors.
pub(super) struct SweptTriangle<T> {
    shape: BsrShape,
    offsets: Array<i32>,
    columns: Array<i32>,
    values: Array<T>,
    analysis: SpmvAnalysis<T>,
    sweeps: usize,
}

impl<T: SimdScalar> SweptTriangle<T> {
    pub fn new(
        cx: &Context<'_>,
        factors: BlockRows<'_, T>,
        part: Part,
        sweeps: usize,
    ) -> Result<Self> {
        let selection = Selection::of_part(cx, factors.pattern(), part)?;
        let values = selection.values(cx, factors)?;
        let rows = selection
            .pattern(factors.pattern())
            .with_values(values.view());
        let analysis = SpmvAnalysis::new(cx, Format::Bsr, rows, &SpmvOptions::default())?;
        let Selection {
            offsets, columns, ..
        } = selection;
        Ok(Self {
            shape: factors.shape,
            offsets,
            columns,
            values,
            analysis,
            sweeps,
        })
    }

    /// Sets y to about (I + N)^-1 x. The three vectors have one length.
    pub fn solve<'v>(
        &self,
        cx: &Context<'_>,
        x: View<'_, T>,
        y: ViewMut<'v, T>,
        spare: ViewMut<'v, T>,
    ) -> Result<()> {
        let rows = BlockRows {
            shape: self.shape,
            offsets: self.offsets.view(),
            columns: self.columns.view(),
            values: self.values.view(),
        };
        // The two take turns, so that the last sweep writes y.
        let (mut next, mut last) = if self.sweeps % 2 == 1 {
            (y, spare)
        } else {
            (spare, y)
        };
        for sweep in 0..self.sweeps {
            cx.copy(x, next.by_ref())?;
            let vectors = Vectors {
                x: if sweep == 0 { x } else { last.view() },
                y: next.by_ref(),
                alpha: -T::Sum::one(),
                beta: T::Sum::one(),
            };
            self.analysis.run_on_scratch(cx, rows, vectors)?;
            std::mem::swap(&mut next, &mut last);
        }
        Ok(())
    }

    pub fn cost(&self) -> Duration {
        let vector = self.shape.rows() * size_of::<T>();
        let sweep = streaming_cost(2 * vector)
            + streaming_cost(self.values.bytes() + self.columns.bytes() + 3 * vector);
        sweep.saturating_mul(self.sweeps as u32)
    }
}
