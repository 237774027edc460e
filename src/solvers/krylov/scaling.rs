//! Operators that let a cycle solve L A x = L r, for a positive diagonal L.
//!
//! The preconditioner becomes M L^-1, so A M keeps its eigenvalues. With the weights of the rows as
//! L, a method sees the residual as it will be judged. With one number all along L, a matrix of
//! very large or small entries comes into the range where their squares can be summed.

use std::time::Duration;

use crate::device::{Context, View, ViewMut};
use crate::error::Result;
use crate::operator::Operator;
use crate::primitives::vectors::typed::{Map, Operand, multiply};
use crate::scalar::Scalar;

pub(super) enum Scaling<'a, T> {
    /// L times the operator. It has a diagonal for each right-hand side.
    After(&'a mut dyn Operator<T>, View<'a, T>),
    /// The operator times the inverse of L, with room for the vectors between the two.
    Before(&'a mut dyn Operator<T>, View<'a, T>, ViewMut<'a, T>),
}

impl<T: Scalar> Scaling<'_, T> {
    fn inner(&self) -> &dyn Operator<T> {
        match self {
            Self::After(inner, _) | Self::Before(inner, ..) => &**inner,
        }
    }
}

impl<T: Scalar> Operator<T> for Scaling<'_, T> {
    fn rows(&self) -> usize {
        self.inner().rows()
    }

    fn cols(&self) -> usize {
        self.inner().cols()
    }

    fn apply(&mut self, cx: &Context<'_>, x: View<'_, T>, y: ViewMut<'_, T>) -> Result<()> {
        self.apply_to_columns(cx, x, y, 1)
    }

    /// Only a matrix has a faster form, and that is scaled after.
    fn apply_often(
        &mut self,
        cx: &Context<'_>,
        x: View<'_, T>,
        mut y: ViewMut<'_, T>,
    ) -> Result<()> {
        let Self::After(inner, diagonal) = self else {
            return self.apply(cx, x, y);
        };
        inner.apply_often(cx, x, y.by_ref())?;
        multiply_in_place(cx, *diagonal, y)
    }

    /// The vectors are a solver's own, and as long as the diagonals.
    fn apply_to_columns(
        &mut self,
        cx: &Context<'_>,
        x: View<'_, T>,
        mut y: ViewMut<'_, T>,
        count: usize,
    ) -> Result<()> {
        match self {
            Self::After(inner, diagonals) => {
                inner.apply_to_columns(cx, x, y.by_ref(), count)?;
                multiply_in_place(cx, *diagonals, y)
            }
            Self::Before(inner, diagonals, room) => {
                let operands = [x, *diagonals].map(Operand::Other);
                Map::Divide.run(cx, Default::default(), operands, room.by_ref())?;
                inner.apply_to_columns(cx, room.view(), y, count)
            }
        }
    }

    fn may_vary(&self) -> bool {
        self.inner().may_vary()
    }

    fn cost(&self) -> Duration {
        self.inner().cost()
    }
}

pub(super) fn multiply_in_place<T: Scalar>(
    cx: &Context<'_>,
    factors: View<'_, T>,
    y: ViewMut<'_, T>,
) -> Result<()> {
    Map::Multiply.run(
        cx,
        Default::default(),
        [Operand::Other(factors), Operand::InPlace],
        y,
    )
}

/// The weights of the rows, as the preconditioner of a badly scaled matrix that has none.
pub(super) struct Equilibration<'a, T>(pub View<'a, T>);

impl<T: Scalar> Operator<T> for Equilibration<'_, T> {
    fn rows(&self) -> usize {
        self.0.len()
    }

    fn cols(&self) -> usize {
        self.0.len()
    }

    fn apply(&mut self, cx: &Context<'_>, x: View<'_, T>, y: ViewMut<'_, T>) -> Result<()> {
        multiply(cx, self.0, x.slice(..self.0.len()), y.slice(..self.0.len()))
    }

    fn diagonal(&self) -> Option<View<'_, T>> {
        Some(self.0)
    }

    fn cost(&self) -> Duration {
        Duration::ZERO
    }
}
