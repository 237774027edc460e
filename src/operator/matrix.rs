//! A sparse matrix as an operator.

use std::sync::Arc;
use std::time::Duration;

use super::{BoxedOperator, LinearOperator, NewValues, Tracked, streaming_cost};
use crate::device::cpu::simd::SimdScalar;
use crate::device::{Array, Context, View, ViewMut};
use crate::error::Result;
use crate::matrix::Storage;
use crate::matrix::cache::Derived;
use crate::ops::spmv::{SpmvAnalysis, SpmvOptions, Vectors};

/// The product with a matrix, planned for many runs.
pub(crate) fn matrix_operator<T: SimdScalar>(matrix: &Arc<Storage>) -> BoxedOperator<T> {
    Box::new(Tracked::new(
        matrix,
        NewValues::Follow,
        PlannedProduct::<T>::new,
    ))
}

struct PlannedProduct<T> {
    matrix: Arc<Storage>,
    analysis: SpmvAnalysis<T>,
    workspace: Array<u8>,
}

impl<T: SimdScalar> PlannedProduct<T> {
    fn new(cx: &Context<'_>, matrix: &Arc<Storage>) -> Result<Self> {
        let analysis =
            SpmvAnalysis::new(cx, matrix.format, matrix.view(cx)?, &SpmvOptions::default())?;
        let workspace = cx.array(analysis.workspace_bytes())?;
        Ok(Self {
            matrix: Arc::clone(matrix),
            analysis,
            workspace,
        })
    }
}

impl<T: SimdScalar> Derived for PlannedProduct<T> {
    fn uses_values(&self) -> bool {
        self.analysis.uses_values()
    }

    fn take_values(&mut self, cx: &Context<'_>, matrix: &Storage) -> Result<()> {
        self.analysis.take_values(cx, matrix)
    }
}

impl<T: SimdScalar> LinearOperator<T> for PlannedProduct<T> {
    fn rows(&self) -> usize {
        self.matrix.rows()
    }

    fn cols(&self) -> usize {
        self.matrix.cols()
    }

    fn apply(&mut self, cx: &Context<'_>, x: View<'_, T>, y: ViewMut<'_, T>) -> Result<()> {
        self.analysis.run(
            cx,
            self.matrix.view(cx)?,
            Vectors::plain(x, y),
            self.workspace.view_mut(),
        )
    }

    fn cost(&self) -> Duration {
        let elements = self.matrix.value_count() + self.rows() + self.cols();
        streaming_cost(elements * size_of::<T>() + self.matrix.blocks * size_of::<i32>())
    }
}
