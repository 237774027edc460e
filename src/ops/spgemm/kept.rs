//! A product whose pattern is kept, for inner code that forms its values again and again.

use num_traits::One;

use super::phases::{Numeric, count_rows, pattern_of};
use super::{Operands, cuda};
use crate::device::{Array, Context, View};
use crate::error::Result;
use crate::matrix::{BsrShape, MAX_INDEX, Pattern};
use crate::primitives::compress::Compressed;
use crate::scalar::Scalar;

pub(crate) struct KeptProduct<T: Scalar> {
    shape: BsrShape,
    rows: Compressed,
    method: Method<T>,
}

/// A GPU has two more ways, for the levels of a mesh: many short rows, and then few long ones.
enum Method<T: Scalar> {
    General(Numeric<T>),
    Groups(cuda::Groups),
    Lookups,
}

impl<T: Scalar> Method<T> {
    fn new(cx: &Context<'_>, operands: Operands<'_, T>, product: Pattern<'_>) -> Result<Self> {
        if cx.is_gpu() {
            if let Some(groups) = cuda::Groups::new(cx, operands, product)? {
                return Ok(Self::Groups(groups));
            }
            if cuda::suits_lookups(cx, operands, product)? {
                return Ok(Self::Lookups);
            }
        }
        Numeric::new(cx, operands, product, false).map(Self::General)
    }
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
        let method = Method::new(cx, operands, pattern_of(shape, &rows))?;
        Ok(Some(Self {
            shape,
            rows,
            method,
        }))
    }

    pub fn pattern(&self) -> Pattern<'_> {
        pattern_of(self.shape, &self.rows)
    }

    pub fn bytes(&self) -> usize {
        self.rows.offsets.bytes() + self.rows.columns.bytes()
    }

    /// The operands have the patterns that it was made for, and B's values are a whole array.
    pub fn values(&self, cx: &Context<'_>, operands: Operands<'_, T>) -> Result<Array<T>> {
        let mut values = cx.array(self.pattern().entries())?;
        let target = values.view_mut();
        match &self.method {
            Method::Groups(groups) => groups.run(cx, operands, self.pattern(), target)?,
            Method::General(numeric) => {
                numeric.run(cx, operands, self.pattern(), target, One::one())?
            }
            Method::Lookups => cuda::look_up(cx, operands, self.pattern(), target)?,
        }
        Ok(values)
    }
}
