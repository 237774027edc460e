//! The values that go with an [`Arrangement`](super::Arrangement): the matrix's own, or a copy that
//! follows them.

use crate::device::{Array, Context, OptionalArray, View};
use crate::error::Result;
use crate::primitives::indices::Gather;
use crate::scalar::Scalar;

/// A [`Gather`] of `count` items.
pub(in crate::ops) struct ValueOrder {
    pub order: Option<Array<i32>>,
    pub count: usize,
    pub unit: usize,
    pub conjugates: bool,
}

pub(in crate::ops) struct Values<T>(Option<(ValueOrder, Array<T>)>);

impl<T: Scalar> Values<T> {
    pub fn new(cx: &Context<'_>, stored: View<'_, T>, order: Option<ValueOrder>) -> Result<Self> {
        let Some(order) = order else {
            return Ok(Self(None));
        };
        let copy = cx.array(order.count * order.unit)?;
        let mut values = Self(Some((order, copy)));
        values.update(cx, stored).map(|()| values)
    }

    pub fn is_copy(&self) -> bool {
        self.0.is_some()
    }

    pub fn view<'a>(&'a self, stored: View<'a, T>) -> View<'a, T> {
        self.0.as_ref().map_or(stored, |(_, copy)| copy.view())
    }

    /// The memory of a copy and its order.
    pub fn bytes(&self) -> usize {
        self.0
            .as_ref()
            .map_or(0, |(order, copy)| order.order.bytes() + copy.bytes())
    }

    /// Copies the stored values again, in one pass.
    pub fn update(&mut self, cx: &Context<'_>, stored: View<'_, T>) -> Result<()> {
        let Some((order, copy)) = &mut self.0 else {
            return Ok(());
        };
        let gather = Gather {
            order: order.order.view(),
            unit: order.unit,
        };
        match order.conjugates {
            true => gather.run_conjugating(cx, stored, copy.view_mut()),
            false => gather.run(cx, stored, copy.view_mut()),
        }
    }
}
