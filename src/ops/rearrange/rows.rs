//! A matrix's entries by rows, just as they were given.

use super::{Arrangement, Values};
use crate::device::Context;
use crate::error::Result;
use crate::matrix::{BlockRows, Format, Storage};
use crate::ops::spmv::Operation;
use crate::scalar::Scalar;

/// Repeats stay apart, since summing them would round. It holds a copy only of CSC and COO.
pub(crate) struct ExactRows<T>(Option<(Arrangement, Values<T>)>);

impl<T: Scalar> ExactRows<T> {
    /// It validates only a matrix that it copies.
    pub fn new(cx: &Context<'_>, matrix: &Storage) -> Result<Self> {
        if !matches!(matrix.format, Format::Csc | Format::Coo) {
            return Ok(Self(None));
        }
        let stored = matrix.view(cx)?;
        let mut arrangement = Arrangement::new(
            cx,
            matrix.format,
            stored.pattern(),
            T::TYPE,
            Operation::None,
            false,
        )?;
        let values = Values::new(cx, stored.values, arrangement.value_order.take())?;
        Ok(Self(Some((arrangement, values))))
    }

    /// The format that reads the rows.
    pub fn format(&self, matrix: &Storage) -> Format {
        if self.0.is_some() {
            Format::Csr
        } else {
            matrix.format
        }
    }

    /// The matrix has the pattern that it had.
    pub fn view<'a>(&'a self, cx: &'a Context<'_>, matrix: &Storage) -> Result<BlockRows<'a, T>> {
        let stored = matrix.view(cx)?;
        Ok(self.0.as_ref().map_or(stored, |(arrangement, values)| {
            arrangement
                .pattern(stored.pattern())
                .with_values(values.view(stored.values))
        }))
    }

    pub fn take_values(&mut self, cx: &Context<'_>, matrix: &Storage) -> Result<()> {
        match &mut self.0 {
            Some((_, values)) => values.update(cx, matrix.read_values(cx)?),
            None => Ok(()),
        }
    }
}
