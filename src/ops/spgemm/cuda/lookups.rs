//! The numeric phase for small blocks or few rows, with kernels/spgemm/lookups.cuh.

use super::factor_patterns;
use super::values::Pieces;
use crate::device::cuda::{instance, kernels};
use crate::device::{Context, ViewMut};
use crate::error::Result;
use crate::matrix::{BlockOrder, Pattern};
use crate::ops::block_lanes::BlockLanes;
use crate::ops::spgemm::Operands;
use crate::scalar::Scalar;

/// The searches of a row grow as its length times that of A's, so a dense row is left to the others.
const LONGEST_ROW: usize = 1024;

/// A warp for each row leaves most of a GPU idle if there are few. On an H200 it takes as long for a
/// step as the whole GPU does for the searches of so many single entries.
const ENTRIES_PER_STEP: usize = 3_000;

/// Whether looking up is the faster way to the values of this product. It may wait for the device.
pub(in crate::ops::spgemm) fn suits_lookups<T: Scalar>(
    cx: &Context<'_>,
    operands: Operands<'_, T>,
    product: Pattern<'_>,
) -> Result<bool> {
    let Operands { a, b } = operands;
    let is_candidate = if operands.has_blocks() {
        let is_row_major = [a.shape.order, b.shape.order] == [BlockOrder::RowMajor; 2];
        is_row_major && BlockLanes::takes(product.shape)
    } else {
        product.blocks() <= ENTRIES_PER_STEP * b.pattern().mean_row_length()
    };
    Ok(is_candidate && Pieces::longest_row(cx, product, LONGEST_ROW)?.is_some())
}

/// B's values must start on 16 bytes, as those of an array do.
pub(in crate::ops::spgemm) fn look_up<T: Scalar>(
    cx: &Context<'_>,
    operands: Operands<'_, T>,
    product: Pattern<'_>,
    values: ViewMut<'_, T>,
) -> Result<()> {
    let Operands { a, b } = operands;
    let depth = a.shape.col_block_dim;
    let (family, lanes) = match [a.shape.row_block_dim, depth, b.shape.col_block_dim] {
        [1, 1, 1] => {
            // A lane searches about twice.
            let searchers = a.pattern().mean_row_length() / 2;
            (
                kernels::LOOK_UP_ENTRIES,
                BlockLanes::new(cx, product, 1)?.widened(searchers),
            )
        }
        [3 | 6, 3, 6] => (
            kernels::LOOK_UP_BLOCKS_OF_SOLIDS,
            BlockLanes::new(cx, product, 3)?,
        ),
        _ => (kernels::LOOK_UP_BLOCKS, BlockLanes::new(cx, product, 1)?),
    };
    let arguments = kernels::LookupOperands {
        factors: factor_patterns(a.pattern(), b.pattern()),
        a_values: a.values,
        b_values: b.values,
        columns: product.columns,
        values,
        lanes: lanes.on_gpu(),
        depth,
    };
    cx.launch_kernel(instance::<T>(family), lanes.threads(), &arguments)
}
