//! A sparse matrix as an operator.

use std::sync::Arc;
use std::time::Duration;

use super::{
    BoxedOperator, Dimensions, ErasedOperator, NewValues, Operator, RawOperator, Role, Source,
    Tracked, expect_solvable, padded_length, streaming_cost, with_solvable,
};
use crate::device::cpu::simd::SimdScalar;
use crate::device::{Access, Array, Context, Exposed, View, ViewMut};
use crate::error::{Error, Result};
use crate::matrix::cache::Derived;
use crate::matrix::{BlockRows, Dense, Format, Storage};
use crate::ops::rearrange::ExactRows;
use crate::ops::residual::{Residual, Rounding, RowSizes, accurate_residual};
use crate::ops::spmm::SpmmAnalysis;
use crate::ops::spmv::{
    Operation, SpmvAnalysis, SpmvOptions, Subdomains, Symmetry, Vectors, multiply_views,
};
use crate::ranks::Ranks;

/// The product with a matrix, planned for many runs.
pub(crate) fn matrix_operator<T: SimdScalar>(matrix: &Arc<Storage>) -> BoxedOperator<T> {
    Box::new(Tracked::new(
        matrix,
        NewValues::Follow,
        PlannedProduct::<T>::new,
    ))
}

impl RawOperator {
    pub fn from_matrix(matrix: Arc<Storage>) -> Result<Self> {
        expect_solvable(matrix.element())?;
        Self::new(Dimensions::of(&matrix), matrix)
    }
}

impl Source for Arc<Storage> {
    fn accesses(&self) -> Vec<Access> {
        self.reads().into()
    }

    fn instantiate(&self, _role: Role) -> ErasedOperator {
        with_solvable!(self.element(), |T| ErasedOperator::new(
            matrix_operator::<T>(self)
        ))
    }

    fn matrix(&self) -> Option<&Arc<Storage>> {
        Some(self)
    }
}

struct PlannedProduct<T> {
    matrix: Arc<Storage>,
    rows: ExactRows<T>,
    /// It was made from `rows`.
    analysis: SpmvAnalysis<T>,
    workspace: Array<u8>,
    /// These are made when they are first needed. The matrix may turn out not to suit subdomains.
    subdomains: Option<Option<SubdomainProduct<T>>>,
    block_analysis: Option<SpmmAnalysis<T>>,
    sizes: Option<Arc<RowSizes<T>>>,
}

/// The form of the matrix that a long solve turns to.
struct SubdomainProduct<T> {
    subdomains: Subdomains<T>,
    workspace: Array<u8>,
}

impl<T: SimdScalar> SubdomainProduct<T> {
    fn new(cx: &Context<'_>, format: Format, rows: BlockRows<'_, T>) -> Result<Option<Self>> {
        let Some(subdomains) = Subdomains::new(cx, format, rows, Symmetry::ToRounding)? else {
            return Ok(None);
        };
        Ok(Some(Self {
            workspace: cx.array(subdomains.workspace_bytes())?,
            subdomains,
        }))
    }
}

impl<T: SimdScalar> PlannedProduct<T> {
    fn new(cx: &Context<'_>, matrix: &Arc<Storage>) -> Result<Self> {
        let rows = ExactRows::new(cx, matrix)?;
        let options = SpmvOptions::default();
        let analysis =
            SpmvAnalysis::new(cx, rows.format(matrix), rows.view(cx, matrix)?, &options)?;
        Ok(Self {
            matrix: Arc::clone(matrix),
            rows,
            workspace: cx.array(analysis.workspace_bytes())?,
            analysis,
            subdomains: None,
            block_analysis: None,
            sizes: None,
        })
    }

    fn sizes(&mut self, cx: &Context<'_>) -> Result<Arc<RowSizes<T>>> {
        if let Some(sizes) = &self.sizes {
            return Ok(Arc::clone(sizes));
        }
        let len = padded_length(self.rows().max(self.cols()));
        let rows = self.rows.view(cx, &self.matrix)?;
        let sizes = RowSizes::new(cx, rows.into(), len, Ranks::alone())?;
        Ok(Arc::clone(self.sizes.insert(Arc::new(sizes))))
    }
}

impl<T: SimdScalar> Derived for PlannedProduct<T> {
    fn uses_values(&self) -> bool {
        true
    }

    fn take_values(&mut self, cx: &Context<'_>, matrix: &Storage) -> Result<()> {
        self.sizes = None;
        self.rows.take_values(cx, matrix)?;
        self.analysis
            .use_values(cx, self.rows.view(cx, matrix)?.values)?;
        // Only what a new operator would make too is kept, so that earlier values leave no trace.
        if let Some(mut kept) = self.subdomains.take().flatten()
            && kept.subdomains.renew(cx, self.rows.view(cx, matrix)?)?
        {
            self.subdomains = Some(Some(kept));
        }
        self.block_analysis
            .iter_mut()
            .try_for_each(|analysis| analysis.take_values(cx, matrix))
    }
}

impl<T: SimdScalar> Operator<T> for PlannedProduct<T> {
    fn rows(&self) -> usize {
        self.matrix.rows()
    }

    fn cols(&self) -> usize {
        self.matrix.cols()
    }

    /// An answer is judged by the values as they are, even if the caller has forgotten to refresh.
    fn update(&mut self, _cx: &Context<'_>, _exposed: Exposed) -> Result<()> {
        self.sizes.take_if(|_| self.matrix.values.is_exposed());
        Ok(())
    }

    fn apply(&mut self, cx: &Context<'_>, x: View<'_, T>, y: ViewMut<'_, T>) -> Result<()> {
        let rows = self.rows.view(cx, &self.matrix)?;
        self.analysis
            .run(cx, rows, Vectors::plain(x, y), self.workspace.view_mut())
    }

    fn apply_often(&mut self, cx: &Context<'_>, x: View<'_, T>, y: ViewMut<'_, T>) -> Result<()> {
        let rows = self.rows.view(cx, &self.matrix)?;
        // The card's size decides, and not its free memory, so that the bits of the answer repeat.
        let has_room = || 16 * rows.values.len() * size_of::<T>() <= cx.limits().memory_bytes;
        if self.subdomains.is_none() && (!cx.is_gpu() || has_room()) {
            self.subdomains = match SubdomainProduct::new(cx, self.rows.format(&self.matrix), rows)
            {
                // The solve does not need them.
                Err(Error::OutOfMemory { .. }) => Some(None),
                made => Some(made?),
            };
        }
        match &mut self.subdomains {
            Some(Some(SubdomainProduct {
                subdomains,
                workspace,
            })) => subdomains.run(cx, rows, Vectors::plain(x, y), workspace.view_mut()),
            _ => self.apply(cx, x, y),
        }
    }

    fn apply_to_columns(
        &mut self,
        cx: &Context<'_>,
        x: View<'_, T>,
        y: ViewMut<'_, T>,
        count: usize,
    ) -> Result<()> {
        if count == 1 {
            return self.apply(cx, x, y);
        }
        let x = Dense::columns(x, self.cols(), count);
        let y = Dense::columns_mut(y, self.rows(), count);
        let analysis = match &mut self.block_analysis {
            Some(analysis) => analysis,
            none => none.insert(SpmmAnalysis::in_blocks(cx, &self.matrix)?),
        };
        analysis.multiply(cx, &self.matrix, x, y)
    }

    fn apply_adjoint(&mut self, cx: &Context<'_>, x: View<'_, T>, y: ViewMut<'_, T>) -> Result<()> {
        multiply_views(
            cx,
            &self.matrix,
            Vectors::plain(x, y),
            Operation::ConjugateTranspose,
        )
    }

    fn residual(&mut self, cx: &Context<'_>, residual: Residual<'_, T>) -> Result<Rounding> {
        let sizes = self.sizes(cx)?;
        let rows = self.rows.view(cx, &self.matrix)?;
        accurate_residual(cx, rows.into(), &sizes, residual, View::default())
    }

    fn row_sizes(&mut self, cx: &Context<'_>) -> Result<Option<Arc<RowSizes<T>>>> {
        self.sizes(cx).map(Some)
    }

    fn cost(&self) -> Duration {
        let elements = self.matrix.value_count() + self.rows() + self.cols();
        streaming_cost(elements * size_of::<T>() + self.matrix.blocks * size_of::<i32>())
    }
}
