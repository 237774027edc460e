//! A direct solver as an operator that the caller can hold.

use std::sync::Arc;
use std::time::Duration;

use super::RawDirectSolver;
use crate::device::{Access, Context, View, ViewMut};
use crate::error::Result;
use crate::matrix::Dense;
use crate::operator::{
    COST_OF_WAITING, Dimensions, ErasedOperator, Operator, RawOperator, Role, Source, with_solvable,
};
use crate::ops::spmv::Operation;
use crate::scalar::Scalar;

impl RawDirectSolver {
    pub fn inverse(self: &Arc<Self>) -> Result<RawOperator> {
        let dimensions = Dimensions::of(&self.matrix());
        RawOperator::new(
            dimensions,
            SharedFactors {
                solver: Arc::clone(self),
                dimensions,
            },
        )
    }
}

/// It uses the solver's own factors, which are a snapshot. So it needs no lock on the matrix.
#[derive(Clone)]
struct SharedFactors {
    solver: Arc<RawDirectSolver>,
    dimensions: Dimensions,
}

impl SharedFactors {
    fn solve<T: Scalar>(
        &self,
        cx: &Context<'_>,
        b: View<'_, T>,
        x: ViewMut<'_, T>,
        (operation, count): (Operation, usize),
    ) -> Result<()> {
        let rows = self.dimensions.rows;
        self.solver.apply(
            cx,
            Dense::columns(b, rows, count),
            Dense::columns_mut(x, rows, count),
            operation,
        )
    }
}

impl Source for SharedFactors {
    fn accesses(&self) -> Vec<Access> {
        Vec::new()
    }

    fn instantiate(&self, _role: Role) -> ErasedOperator {
        with_solvable!(self.dimensions.element, |T| ErasedOperator::new::<T>(
            Box::new(self.clone())
        ))
    }
}

impl<T: Scalar> Operator<T> for SharedFactors {
    fn rows(&self) -> usize {
        self.dimensions.rows
    }

    fn cols(&self) -> usize {
        self.dimensions.cols
    }

    fn apply(&mut self, cx: &Context<'_>, x: View<'_, T>, y: ViewMut<'_, T>) -> Result<()> {
        self.apply_to_columns(cx, x, y, 1)
    }

    fn apply_to_columns(
        &mut self,
        cx: &Context<'_>,
        x: View<'_, T>,
        y: ViewMut<'_, T>,
        count: usize,
    ) -> Result<()> {
        self.solve(cx, x, y, (Operation::None, count))
    }

    fn apply_adjoint(&mut self, cx: &Context<'_>, x: View<'_, T>, y: ViewMut<'_, T>) -> Result<()> {
        self.solve(cx, x, y, (Operation::ConjugateTranspose, 1))
    }

    fn cost(&self) -> Duration {
        COST_OF_WAITING
    }
}
