//! The numeric phase for blocks.

use super::values::Pieces;
use super::{factor_patterns, warps};
use crate::device::cuda::{instance, kernels};
use crate::device::{Context, ViewMut};
use crate::error::Result;
use crate::matrix::{BlockOrder, BsrShape, Pattern};
use crate::ops::spgemm::Operands;
use crate::scalar::Scalar;

/// The most rows and columns of a block that one warp takes.
const LARGEST_PANEL: usize = 16;

/// The most shared memory of one warp. A longer row is cut into pieces.
const WARP_BYTES: usize = 12 << 10;

/// A warp has room for a multiple of so many blocks, which keeps the next warp's sums aligned.
const CAPACITY_STEP: usize = 4;

pub(in crate::ops::spgemm) struct BlockSchedule(Pieces);

/// The panels of a side are as near to equal as they can be.
fn panel_side(side: usize) -> usize {
    side.div_ceil(side.div_ceil(LARGEST_PANEL))
}

/// The shared memory of one block of the product: a panel of sums, and its column.
fn block_bytes<T: Scalar>(shape: BsrShape) -> usize {
    panel_side(shape.row_block_dim) * panel_side(shape.col_block_dim) * size_of::<T::Sum>()
        + size_of::<i32>()
}

impl BlockSchedule {
    pub fn new<T: Scalar>(cx: &Context<'_>, product: Pattern<'_>) -> Result<Self> {
        let steps = WARP_BYTES / (CAPACITY_STEP * block_bytes::<T>(product.shape));
        let capacity = steps.max(1) * CAPACITY_STEP;
        Pieces::new(cx, product, capacity, capacity).map(Self)
    }

    /// Writes the values of the pattern that this was made for.
    pub fn run<T: Scalar>(
        &self,
        cx: &Context<'_>,
        Operands { a, b }: Operands<'_, T>,
        product: Pattern<'_>,
        mut values: ViewMut<'_, T>,
        alpha: T::Sum,
    ) -> Result<()> {
        let height = product.shape.row_block_dim;
        let width = product.shape.col_block_dim;
        let panels = height.div_ceil(panel_side(height)) * width.div_ceil(panel_side(width));
        for (pieces, tasks, capacity) in self.0.launches(product, CAPACITY_STEP) {
            let arguments = kernels::BlockProduct {
                alpha,
                factors: factor_patterns(a.pattern(), b.pattern()),
                a_values: a.values,
                b_values: b.values,
                offsets: product.offsets,
                columns: product.columns,
                values: values.by_ref(),
                pieces,
                tasks,
                capacity,
                height,
                depth: a.shape.col_block_dim,
                width,
                panel_height: panel_side(height),
                panel_width: panel_side(width),
                is_a_column_major: a.shape.order == BlockOrder::ColumnMajor,
                is_b_column_major: b.shape.order == BlockOrder::ColumnMajor,
            };
            let shape = warps(tasks * panels, capacity * block_bytes::<T>(product.shape));
            cx.launch_kernel(instance::<T>(kernels::SPGEMM_BLOCKS), shape, &arguments)?;
        }
        Ok(())
    }
}
