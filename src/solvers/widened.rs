//! Matrices and operators in double precision, whatever precision the caller's have.

use std::sync::Arc;
use std::time::Duration;

use crate::dense::number::Number;
use crate::device::{Access, Context, Exposed, Stream, View, ViewMut};
use crate::error::Result;
use crate::matrix::{Parts, Storage};
use crate::operator::{BoxedOperator, Dimensions, Operator, RankRows, RawOperator, Role};
use crate::primitives::vectors::convert::convert_view;

/// A matrix on the same pattern, whose values are `map` of these in double precision.
pub(super) fn with_wide_values<N: Number>(
    matrix: &Storage,
    stream: &Stream,
    map: impl FnOnce(&Context<'_>, ViewMut<'_, N>) -> Result<()>,
) -> Result<Arc<Storage>> {
    let values = Context::run(stream, [Access::read(&matrix.values)], |cx| {
        // No buffer is empty.
        let mut values = cx.result_of_zeros::<N>(matrix.value_count().max(1))?;
        let mut used = values.view_mut().slice(..matrix.value_count());
        match matrix.element() == N::TYPE {
            true => cx.copy(matrix.read_values(cx)?, used.by_ref())?,
            false => convert_view(cx, matrix.read_values::<N::Single>(cx)?, used.by_ref())?,
        }
        map(cx, used)?;
        cx.publish(values)
    })?;
    let parts = Parts {
        offsets: &matrix.offsets,
        columns: &matrix.columns,
        values: &values,
    };
    Storage::new(matrix.format, matrix.shape, Some(matrix.blocks), parts)
}

/// A matrix in single precision is copied, so that its products are exact to double precision. Any other
/// operator stays as it is.
pub(super) fn widen_entries<N: Number>(
    operator: &Arc<RawOperator>,
    stream: &Stream,
) -> Result<Arc<RawOperator>> {
    let widened = |matrix: &Storage| with_wide_values::<N>(matrix, stream, |_, _| Ok(()));
    let copy = match (operator.source.matrix(), operator.source.rank_rows()) {
        _ if operator.dimensions.element == N::TYPE => return Ok(Arc::clone(operator)),
        (Some(matrix), _) => RawOperator::from_matrix(widened(matrix)?),
        (None, Some(rows)) => {
            let rows = RankRows {
                local: widened(&rows.local)?,
                outside: widened(&rows.outside)?,
                neighbours: Arc::clone(&rows.neighbours),
            };
            RawOperator::new(Dimensions::of(&rows.local), rows)
        }
        (None, None) => return Ok(Arc::clone(operator)),
    };
    copy.map(Arc::new)
}

/// The operator on vectors of doubles, up to date. The call has locked what it reads.
pub(super) fn instantiate<N: Number>(
    cx: &Context<'_>,
    operator: &RawOperator,
) -> Result<BoxedOperator<N>> {
    let erased = operator.source.instantiate(Role::InSolver);
    let mut wide: BoxedOperator<N> = match operator.dimensions.element == N::TYPE {
        true => erased.into_typed(),
        false => Box::new(Widened::<N>(erased.into_typed())),
    };
    wide.update(cx, Exposed::Trusted).map(|()| wide)
}

/// It rounds each input to single precision.
pub(super) struct Widened<N: Number>(pub BoxedOperator<N::Single>);

fn through_singles<N: Number>(
    cx: &Context<'_>,
    x: View<'_, N>,
    y: ViewMut<'_, N>,
    apply: impl FnOnce(View<'_, N::Single>, ViewMut<'_, N::Single>) -> Result<()>,
) -> Result<()> {
    let mut input = cx.array(x.len())?;
    let mut output = cx.zeros(y.len())?;
    convert_view(cx, x, input.view_mut())?;
    apply(input.view(), output.view_mut())?;
    convert_view(cx, output.view(), y)
}

/// It clears the part of y that other operators leave alone.
impl<N: Number> Operator<N> for Widened<N> {
    fn rows(&self) -> usize {
        self.0.rows()
    }

    fn cols(&self) -> usize {
        self.0.cols()
    }

    fn update(&mut self, cx: &Context<'_>, exposed: Exposed) -> Result<()> {
        self.0.update(cx, exposed)
    }

    fn apply(&mut self, cx: &Context<'_>, x: View<'_, N>, y: ViewMut<'_, N>) -> Result<()> {
        self.apply_to_columns(cx, x, y, 1)
    }

    fn apply_to_columns(
        &mut self,
        cx: &Context<'_>,
        x: View<'_, N>,
        y: ViewMut<'_, N>,
        count: usize,
    ) -> Result<()> {
        through_singles(cx, x, y, |x, y| self.0.apply_to_columns(cx, x, y, count))
    }

    fn apply_adjoint(&mut self, cx: &Context<'_>, x: View<'_, N>, y: ViewMut<'_, N>) -> Result<()> {
        through_singles(cx, x, y, |x, y| self.0.apply_adjoint(cx, x, y))
    }

    fn is_rounded(&self) -> bool {
        true
    }

    fn cost(&self) -> Duration {
        self.0.cost()
    }
}
