//! Linear operators: whatever can be applied to a vector.
//!
//! Matrices, preconditioners, factorisations and inner solvers are all operators. Solvers are
//! written against the trait alone, so any of these can stand inside another.

mod callback;
mod diagonal;
mod distributed;
mod matrix;
mod public;
mod raw;
mod tracked;

use std::sync::Arc;
use std::time::Duration;

pub(crate) use callback::{Callback, callback_operator};
pub(crate) use diagonal::{BlockDiagonalOperator, DiagonalOperator};
pub(crate) use distributed::{Neighbours, RankRows};
pub(crate) use matrix::matrix_operator;
pub use public::{CallbackResult, LinearOperator};
pub(crate) use raw::{Dimensions, ErasedOperator, RawOperator, Role, Source};
pub(crate) use tracked::{NewValues, Tracked};

use crate::device::{Context, Exposed, View, ViewMut};
use crate::error::{Error, Result};
use crate::ops::residual::{Residual, Rounding, RowSizes};
use crate::primitives::vectors::typed::axpby;
use crate::ranks::Part;
use crate::scalar::{ElementType, Scalar};

/// A linear map from vectors of `cols` elements to vectors of `rows`.
///
/// The public call that uses an operator has locked every buffer that it reads, and updates it
/// before anything else.
pub(crate) trait Operator<T: Scalar> {
    fn rows(&self) -> usize;

    fn cols(&self) -> usize;

    /// Which rows those are, if other ranks have the rest.
    fn part(&self) -> Part {
        Part::whole(self.rows())
    }

    /// Catches up with the matrices that it was made from, if there are any.
    fn update(&mut self, _cx: &Context<'_>, _exposed: Exposed) -> Result<()> {
        Ok(())
    }

    /// Queues y = A x. The vectors may be longer than it needs, and the rest of y is left alone.
    fn apply(&mut self, cx: &Context<'_>, x: View<'_, T>, y: ViewMut<'_, T>) -> Result<()>;

    /// The same, to within rounding, for an iteration that has gone on long enough to repay a faster
    /// form of the operator. The first such call may make that form, and wait.
    fn apply_often(&mut self, cx: &Context<'_>, x: View<'_, T>, y: ViewMut<'_, T>) -> Result<()> {
        self.apply(cx, x, y)
    }

    /// [`apply`](Self::apply) for `count` vectors of one length, which lie end to end in x and in y.
    fn apply_to_columns(
        &mut self,
        cx: &Context<'_>,
        x: View<'_, T>,
        mut y: ViewMut<'_, T>,
        count: usize,
    ) -> Result<()> {
        let x_len = x.len() / count;
        let y_len = y.len() / count;
        (0..count).try_for_each(|column| {
            self.apply(
                cx,
                x.slice(column * x_len..).slice(..x_len),
                y.take_front(y_len),
            )
        })
    }

    /// Queues y = A* x, with the conjugate transpose.
    fn apply_adjoint(
        &mut self,
        _cx: &Context<'_>,
        _x: View<'_, T>,
        _y: ViewMut<'_, T>,
    ) -> Result<()> {
        Err(no_adjoint())
    }

    /// Sets r = b - A x, as accurately as it can. An operator that knows nothing of its own rounding
    /// reports none.
    fn residual(&mut self, cx: &Context<'_>, residual: Residual<'_, T>) -> Result<Rounding> {
        let Residual { b, x, r } = residual;
        let mut r = r.slice(..self.rows());
        self.apply(cx, x, r.by_ref())?;
        axpby(cx, 1.0, b.slice(..r.len()), -1.0, r).map(|()| Rounding::default())
    }

    /// The sizes of its rows, if it is a matrix.
    fn row_sizes(&mut self, _cx: &Context<'_>) -> Result<Option<Arc<RowSizes<T>>>> {
        Ok(None)
    }

    /// Whether it may be another map each time, as an inner iteration is.
    fn may_vary(&self) -> bool {
        false
    }

    /// Whether its results may be far less accurate than their type, as a cycle's in single precision
    /// are. GMRES must then be flexible.
    fn is_rounded(&self) -> bool {
        false
    }

    /// The vector that it multiplies by, if that is all that it does. A solver can fuse that with
    /// its other work.
    fn diagonal(&self) -> Option<View<'_, T>> {
        None
    }

    /// What it has chosen for itself, for people to read. Most have nothing to say.
    fn describe(&self, _cx: &Context<'_>) -> Result<String> {
        Ok(String::new())
    }

    /// Roughly how long one application takes on a fast GPU. It follows from sizes alone, and never
    /// from a clock.
    fn cost(&self) -> Duration;
}

pub(crate) type BoxedOperator<T> = Box<dyn Operator<T> + Send + Sync>;

/// The cost of an operator that waits for the device. It is long enough that nothing is queued
/// behind it on a guess.
pub(crate) const COST_OF_WAITING: Duration = Duration::from_secs(1);

/// The cost of one kernel that moves so many bytes: a launch, and two thirds of an H100's
/// bandwidth.
pub(crate) fn streaming_cost(bytes: usize) -> Duration {
    const LAUNCH: Duration = Duration::from_micros(4);
    const BYTES_PER_NANOSECOND: u64 = 2000;
    LAUNCH + Duration::from_nanos(bytes as u64 / BYTES_PER_NANOSECOND)
}

fn no_adjoint() -> Error {
    Error::Unsupported(
        "the operator has no adjoint; only a matrix that is not distributed, its factors, or a callback that \
         was given one, has".into(),
    )
}

/// The length of a solver's vectors for so many unknowns. Each vector then starts on a cache line.
pub(crate) fn padded_length(unknowns: usize) -> usize {
    unknowns.max(1).next_multiple_of(32)
}

pub(crate) fn expect_solvable(element: ElementType) -> Result<()> {
    if element.is_scalar() && element.size() > 2 {
        return Ok(());
    }
    Err(Error::Unsupported(format!(
        "solvers take single or double precision, but the matrix holds {element}"
    )))
}

/// Evaluates `$body` with `$T` as a type that [`expect_solvable`] has passed.
macro_rules! with_solvable {
    ($tag:expr, |$T:ident| $body:expr $(,)?) => {
        $crate::scalar::with_scalar!(@arms $tag, $T, $body, F32 f32, F64 f64,
            ComplexF32 num_complex::Complex32,
            ComplexF64 num_complex::Complex64)
    };
}
pub(crate) use with_solvable;
