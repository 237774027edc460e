//! The numeric phase for products of many short rows, with kernels/spgemm/groups.cuh.

use super::values::Pieces;
use super::{factor_patterns, warps};
use crate::device::cuda::table::WARP;
use crate::device::cuda::{instance, kernels};
use crate::device::{Context, ViewMut};
use crate::error::Result;
use crate::matrix::Pattern;
use crate::ops::spgemm::Operands;
use crate::scalar::Scalar;

/// The longest row of the product.
const LONGEST_ROW: usize = 256;

/// On an H200 a warp for each row is as fast with fewer rows than this, or with rows of B that are
/// longer than this on average.
const LEAST_ROWS: usize = 20_000;
const LONGEST_MEAN: usize = 12;

/// With more shared memory than this to a warp, too few warps are resident to hide their waits.
const WARP_BYTES: usize = 7 << 10;

pub(in crate::ops::spgemm) struct Groups {
    capacity: usize,
    lanes: usize,
}

impl Groups {
    /// Gives none if another way is faster. It may wait for the device.
    pub fn new<T: Scalar>(
        cx: &Context<'_>,
        operands: Operands<'_, T>,
        product: Pattern<'_>,
    ) -> Result<Option<Self>> {
        let mean = operands.b.pattern().mean_row_length();
        if operands.has_blocks() || product.shape.block_rows < LEAST_ROWS || mean > LONGEST_MEAN {
            return Ok(None);
        }
        let longest = Pieces::longest_row(cx, product, LONGEST_ROW)?;
        Ok(longest.map(|longest| {
            let capacity = longest.max(1).next_multiple_of(4);
            // The lanes take a row of B in about two steps.
            let least = (WARP * row_bytes::<T>(capacity)).div_ceil(WARP_BYTES);
            let lanes = least.max(mean / 2).next_power_of_two().min(WARP);
            Self { capacity, lanes }
        }))
    }

    /// Writes the values of the pattern that this was made for.
    pub fn run<T: Scalar>(
        &self,
        cx: &Context<'_>,
        Operands { a, b }: Operands<'_, T>,
        product: Pattern<'_>,
        values: ViewMut<'_, T>,
    ) -> Result<()> {
        let rows = product.shape.block_rows;
        let arguments = kernels::GroupProduct {
            factors: factor_patterns(a.pattern(), b.pattern()),
            a_values: a.values,
            b_values: b.values,
            offsets: product.offsets,
            columns: product.columns,
            values,
            rows,
            capacity: self.capacity,
            lanes_log2: self.lanes.ilog2() as usize,
        };
        let groups = WARP / self.lanes;
        let shape = warps(
            rows.div_ceil(groups),
            groups * row_bytes::<T>(self.capacity),
        );
        cx.launch_kernel(instance::<T>(kernels::SPGEMM_GROUPS), shape, &arguments)
    }
}

/// A sum and a column for each entry.
fn row_bytes<T: Scalar>(capacity: usize) -> usize {
    capacity * (size_of::<T::Sum>() + size_of::<i32>())
}
