//! Linear operators: whatever can be applied to a vector.
//!
//! Matrices, preconditioners, factorisations and inner solvers are all operators. Solvers are
//! written against the trait alone, so any of these can stand inside another.

mod diagonal;
mod matrix;
mod tracked;

use std::time::Duration;

pub(crate) use diagonal::{BlockDiagonalOperator, DiagonalOperator};
pub(crate) use matrix::matrix_operator;
pub(crate) use tracked::{NewValues, Tracked};

use crate::device::{Context, Exposed, View, ViewMut};
use crate::error::Result;
use crate::scalar::Scalar;

/// A linear map from vectors of `cols` elements to vectors of `rows`.
///
/// The public call that uses an operator has locked every buffer that it reads, and updates it
/// before anything else.
pub(crate) trait LinearOperator<T: Scalar> {
    fn rows(&self) -> usize;

    fn cols(&self) -> usize;

    /// Catches up with the matrices that it was made from, if there are any.
    fn update(&mut self, _cx: &Context<'_>, _exposed: Exposed) -> Result<()> {
        Ok(())
    }

    /// Queues y = A x. The vectors may be longer than it needs, and the rest of y is left alone.
    fn apply(&mut self, cx: &Context<'_>, x: View<'_, T>, y: ViewMut<'_, T>) -> Result<()>;

    /// The same for `count` vectors of one length, which lie end to end in x and in y.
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

    /// The vector that it multiplies by, if that is all that it does. A solver can fuse that with
    /// its other work.
    fn diagonal(&self) -> Option<View<'_, T>> {
        None
    }

    /// Roughly how long one application takes on a fast GPU. It follows from sizes alone, and never
    /// from a clock.
    fn cost(&self) -> Duration;
}

pub(crate) type BoxedOperator<T> = Box<dyn LinearOperator<T> + Send + Sync>;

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
