//! An operator that is made from a matrix, and follows it.

use std::sync::Arc;
use std::time::Duration;

use super::Operator;
use crate::device::{Context, Exposed, View, ViewMut};
use crate::error::Result;
use crate::matrix::Storage;
use crate::matrix::cache::{Cached, Change, Derived};
use crate::ops::residual::{Residual, Rounding, RowSizes};
use crate::ranks::{Part, Ranks};
use crate::scalar::Scalar;

const NOT_UPDATED: &str = "an operator is updated before it is used";

/// What an operator does when the library writes new values to its matrix.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum NewValues {
    Follow,
    /// It keeps the old ones until it is refreshed, as a preconditioner may.
    Ignore,
}

type Derive<D> = dyn Fn(&Context<'_>, &Arc<Storage>) -> Result<D> + Send + Sync;

/// A new pattern makes the operator again. New values repeat only its second step.
pub(crate) struct Tracked<D> {
    matrix: Arc<Storage>,
    new_values: NewValues,
    derive: Box<Derive<D>>,
    operator: Cached<D>,
    /// Those that must make it together.
    ranks: Ranks,
}

impl<D: Derived> Tracked<D> {
    /// The first update calls `derive`.
    pub fn new(
        matrix: &Arc<Storage>,
        new_values: NewValues,
        derive: impl Fn(&Context<'_>, &Arc<Storage>) -> Result<D> + Send + Sync + 'static,
    ) -> Self {
        Self {
            matrix: Arc::clone(matrix),
            new_values,
            derive: Box::new(derive),
            operator: Cached::default(),
            ranks: Ranks::default(),
        }
    }

    /// For an operator that all ranks make together.
    pub fn shared_by(self, ranks: &Ranks) -> Self {
        Self {
            ranks: ranks.clone(),
            ..self
        }
    }

    pub fn current(&self) -> &D {
        self.operator.get().expect(NOT_UPDATED)
    }

    fn current_mut(&mut self) -> &mut D {
        self.operator.get_mut().expect(NOT_UPDATED)
    }
}

impl<T: Scalar, D: Derived + Operator<T>> Operator<T> for Tracked<D> {
    fn rows(&self) -> usize {
        self.current().rows()
    }

    fn cols(&self) -> usize {
        self.current().cols()
    }

    fn part(&self) -> Part {
        self.current().part()
    }

    fn update(&mut self, cx: &Context<'_>, exposed: Exposed) -> Result<()> {
        let Self {
            matrix,
            new_values,
            derive,
            operator,
            ranks,
        } = self;
        let change = match operator.change(matrix, exposed) {
            Change::Values if *new_values == NewValues::Ignore && exposed == Exposed::Trusted => {
                Change::None
            }
            change => change,
        };
        // A call that failed may have left some ranks further behind than others.
        let change = [Change::None, Change::Values, Change::Pattern][ranks.max(change as usize)?];
        operator
            .renew(cx, matrix, change, || derive(cx, matrix))?
            .update(cx, exposed)
    }

    fn apply(&mut self, cx: &Context<'_>, x: View<'_, T>, y: ViewMut<'_, T>) -> Result<()> {
        self.current_mut().apply(cx, x, y)
    }

    fn apply_often(&mut self, cx: &Context<'_>, x: View<'_, T>, y: ViewMut<'_, T>) -> Result<()> {
        self.current_mut().apply_often(cx, x, y)
    }

    fn apply_to_columns(
        &mut self,
        cx: &Context<'_>,
        x: View<'_, T>,
        y: ViewMut<'_, T>,
        count: usize,
    ) -> Result<()> {
        self.current_mut().apply_to_columns(cx, x, y, count)
    }

    fn apply_adjoint(&mut self, cx: &Context<'_>, x: View<'_, T>, y: ViewMut<'_, T>) -> Result<()> {
        self.current_mut().apply_adjoint(cx, x, y)
    }

    fn residual(&mut self, cx: &Context<'_>, residual: Residual<'_, T>) -> Result<Rounding> {
        self.current_mut().residual(cx, residual)
    }

    fn row_sizes(&mut self, cx: &Context<'_>) -> Result<Option<Arc<RowSizes<T>>>> {
        self.current_mut().row_sizes(cx)
    }

    fn is_rounded(&self) -> bool {
        self.current().is_rounded()
    }

    fn diagonal(&self) -> Option<View<'_, T>> {
        self.current().diagonal()
    }

    fn describe(&self, cx: &Context<'_>) -> Result<String> {
        self.current().describe(cx)
    }

    fn cost(&self) -> Duration {
        self.current().cost()
    }
}
