//! A product whose pattern is kept, for inner code that forms its values again and again.

use num_traits::One;

use super::Operands;
use super::phases::{Numeric, count_rows, pattern_of};
use crate::device::{Array, Context, View};
use crate::error::Result;
use crate::matrix::{BsrShape, MAX_INDEX, Pattern};
use crate::primitives::compress::Compressed;
use crate::scalar::Scalar;

pub(crate) struct KeptProduct<T: Scalar> {
    shape: BsrShape,
    rows: Compressed,
    numeric: Numeric<T>,
}

impl<T: Scalar> KeptProduct<T> {
    /// Gives none, before it allocates, if the product has more than so many blocks.
    pub fn new(
        cx: &Context<'_>,
        a: Pattern<'_>,
        b: Pattern<'_>,
        most_blocks: usize,
    ) -> Result<Option<Self>> {
        let counted = count_rows(cx, a, b)?;
        if counted.total > most_blocks.min(MAX_INDEX) {
            return Ok(None);
        }
        let operands = Operands::<T> {
            a: a.with_values(View::default()),
            b: b.with_values(View::default()),
        };
        let shape = operands.shape();
        let rows = operands.list(cx, counted)?;
        let numeric = Numeric::new(cx, operands, pattern_of(shape, &rows), false)?;
        Ok(Some(Self {
            shape,
            rows,
            numeric,
        }))
    }

    pub fn pattern(&self) -> Pattern<'_> {
        pattern_of(self.shape, &self.rows)
    }

    pub fn bytes(&self) -> usize {
        self.rows.offsets.bytes() + self.rows.columns.bytes()
    }

    /// The operands have the patterns that it was made for.
    pub fn values(&self, cx: &Context<'_>, operands: Operands<'_, T>) -> Result<Array<T>> {
        let mut values = cx.array(self.pattern().entries())?;
        (self.numeric).run(cx, operands, self.pattern(), values.view_mut(), One::one())?;
        Ok(values)
    }
}
