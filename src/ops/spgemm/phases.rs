//! The symbolic and the numeric phase on canonical rows, on either device.

use super::{blocks, cpu, cuda};
use crate::device::{Array, Context, ViewMut};
use crate::error::{Error, Result};
use crate::matrix::{BlockRows, BsrShape, MAX_INDEX, Pattern};
use crate::ops::convert::CanonicalRows;
use crate::primitives::compress::Compressed;
use crate::primitives::scan;
use crate::scalar::Scalar;

/// A may be some rows of a matrix, whose offsets do not start at 0.
#[derive(Clone, Copy)]
pub(crate) struct Operands<'a, T> {
    pub a: BlockRows<'a, T>,
    pub b: BlockRows<'a, T>,
}

/// The number of entries in each row of a product.
pub(crate) struct Counted {
    /// It has one more element, which is zero.
    pub counts: Array<i32>,
    pub total: usize,
    prepared: Prepared,
}

/// What counting leaves for listing.
enum Prepared {
    Cpu(cpu::Packed),
    Cuda(cuda::Bins),
}

pub(crate) fn count_rows(cx: &Context<'_>, a: Pattern<'_>, b: Pattern<'_>) -> Result<Counted> {
    let rows = a.shape.block_rows;
    let mut counts = cx.result_of_zeros(rows + 1)?;
    if cx.is_gpu() {
        let (total, bins) = cuda::count(cx, a, b, counts.view_mut())?;
        return Ok(Counted {
            counts,
            total,
            prepared: Prepared::Cuda(bins),
        });
    }
    let packed = cpu::Packed::new(b)?;
    let total = cpu::count(a, &packed, &mut counts.host_mut()[..rows])?;
    Ok(Counted {
        counts,
        total,
        prepared: Prepared::Cpu(packed),
    })
}

impl<T: Scalar> Operands<'_, T> {
    pub(super) fn shape(self) -> BsrShape {
        let [a, b] = [self.a.shape, self.b.shape];
        BsrShape::new(a.block_rows, b.block_cols, a.row_block_dim, b.col_block_dim)
            .with_order(a.order)
    }

    pub(super) fn value_count(self, product: &Compressed) -> usize {
        product
            .columns
            .len()
            .saturating_mul(self.shape().block_size())
    }

    pub(super) fn has_blocks(self) -> bool {
        self.a.shape.block_size() > 1 || self.b.shape.block_size() > 1
    }

    /// The product's offsets, and room for its columns.
    fn allocate(self, cx: &Context<'_>, counted: Counted) -> Result<(Compressed, Prepared)> {
        let Counted {
            counts: mut offsets,
            total,
            prepared,
        } = counted;
        if total > MAX_INDEX {
            let noun = if self.has_blocks() {
                "blocks"
            } else {
                "entries"
            };
            return Err(Error::argument(
                "b",
                format!(
                    "gives a product of {total} {noun}, and a matrix holds at most {MAX_INDEX}"
                ),
            ));
        }
        scan::exclusive(cx, offsets.view_mut())?;
        Ok((
            Compressed {
                offsets,
                columns: cx.result(total)?,
            },
            prepared,
        ))
    }

    pub(super) fn pattern(self, cx: &Context<'_>) -> Result<Compressed> {
        self.list(cx, self.count(cx)?)
    }

    fn count(self, cx: &Context<'_>) -> Result<Counted> {
        count_rows(cx, self.a.pattern(), self.b.pattern())
    }

    pub(super) fn list(self, cx: &Context<'_>, counted: Counted) -> Result<Compressed> {
        let (mut product, prepared) = self.allocate(cx, counted)?;
        match prepared {
            Prepared::Cuda(bins) => {
                bins.list(cx, self.a.pattern(), self.b.pattern(), &mut product, false)?
            }
            Prepared::Cpu(packed) => cpu::list(self.a.pattern(), &packed, &mut product)?,
        }
        Ok(product)
    }

    pub fn product(self, cx: &Context<'_>, alpha: T::Sum) -> Result<CanonicalRows<'static, T>> {
        let shape = self.shape();
        if self.has_blocks() || !cx.is_gpu() {
            let product = self.pattern(cx)?;
            let mut values = cx.result(self.value_count(&product))?;
            let pattern = pattern_of(shape, &product);
            Numeric::new(cx, self, pattern, false)?.run(
                cx,
                self,
                pattern,
                values.view_mut(),
                alpha,
            )?;
            return Ok(CanonicalRows::owned(shape, product, values));
        }
        // A GPU finds the columns and the values of tiny rows together.
        let (mut product, Prepared::Cuda(bins)) = self.allocate(cx, self.count(cx)?)? else {
            unreachable!("a GPU bins its rows")
        };
        let mut values = cx.result(product.columns.len())?;
        cuda::tiny_rows(cx, self, &bins, &mut product, values.view_mut(), alpha)?;
        if !bins.are_all_tiny() {
            let schedule = cuda::Schedule::new(cx, pattern_of(shape, &product), false)?;
            bins.list(cx, self.a.pattern(), self.b.pattern(), &mut product, true)?;
            schedule.run(
                cx,
                self,
                pattern_of(shape, &product),
                values.view_mut(),
                alpha,
                Some(&bins),
            )?;
        }
        Ok(CanonicalRows::owned(shape, product, values))
    }

    /// The product's values at the positions of a canonical mask, as a [result](Context::result).
    pub fn values_at(self, cx: &Context<'_>, mask: Pattern<'_>, alpha: T::Sum) -> Result<Array<T>> {
        let mut values = cx.result(mask.blocks())?;
        Numeric::new(cx, self, mask, true)?
            .run(cx, self, mask, values.view_mut(), alpha)
            .map(|()| values)
    }
}

pub(super) fn pattern_of(shape: BsrShape, rows: &Compressed) -> Pattern<'_> {
    Pattern {
        shape,
        offsets: rows.offsets.view(),
        columns: rows.columns.view(),
    }
}

/// How the values of one pattern are computed.
pub(super) enum Numeric<T: Scalar> {
    Cpu(cpu::Schedule<T>),
    Cuda(cuda::Schedule),
    CpuBlocks(blocks::Schedule<T>),
    CudaBlocks(cuda::BlockSchedule),
}

impl<T: Scalar> Numeric<T> {
    /// A mask may lack columns that the product has.
    pub fn new(
        cx: &Context<'_>,
        operands: Operands<'_, T>,
        product: Pattern<'_>,
        is_mask: bool,
    ) -> Result<Self> {
        Ok(match (cx.is_gpu(), operands.has_blocks()) {
            (true, false) => Self::Cuda(cuda::Schedule::new(cx, product, is_mask)?),
            (true, true) => Self::CudaBlocks(cuda::BlockSchedule::new::<T>(cx, product)?),
            (false, false) => Self::Cpu(cpu::Schedule::new(product, is_mask)),
            (false, true) => Self::CpuBlocks(blocks::Schedule::new(product)),
        })
    }

    /// Writes the values of the pattern that this was made for.
    pub fn run(
        &self,
        cx: &Context<'_>,
        operands: Operands<'_, T>,
        product: Pattern<'_>,
        values: ViewMut<'_, T>,
        alpha: T::Sum,
    ) -> Result<()> {
        match self {
            Self::Cuda(schedule) => schedule.run(cx, operands, product, values, alpha, None),
            Self::Cpu(schedule) => schedule.run(operands, product, values.host(), alpha),
            Self::CudaBlocks(schedule) => schedule.run(cx, operands, product, values, alpha),
            Self::CpuBlocks(schedule) => schedule.run(operands, product, values.host(), alpha),
        }
    }
}
