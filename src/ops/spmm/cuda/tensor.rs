//! Whether kernels/spmm/tensor.cuh does a product, and the shape of its launch.

use crate::device::cuda::table::{MAX_THREADS, TensorShape, WARP};
use crate::device::cuda::{Limits, kernel_value};
use crate::matrix::BlockRows;
use crate::ops::dense::VECTOR;
use crate::scalar::{ElementType, Scalar};

/// The fewest columns that are worth it.
pub(super) const LEAST_COLUMNS: usize = 8;

/// The warps that multiply together on Hopper.
const GROUP: usize = 4;

#[derive(Clone, Copy)]
pub(super) struct Tensor {
    pub shape: TensorShape,
    limits: Limits,
    strips: usize,
}

impl Tensor {
    pub fn find<T: Scalar>(
        a: BlockRows<'_, T>,
        longest_row: usize,
        allow_tf32: bool,
        limits: Limits,
    ) -> Option<Self> {
        // Rows are not cut here. Only for 16-bit types are tensor cores so far ahead that a giant
        // row does not matter.
        let is_even = longest_row <= (a.blocks() / limits.multiprocessors).max(256);
        let suits = match T::TYPE {
            ElementType::F16 | ElementType::BF16 => limits.architecture >= 80,
            ElementType::F32 => allow_tf32 && is_even && limits.architecture >= 80,
            ElementType::F64 => is_even && limits.architecture == 90,
            _ => false,
        };
        let shape = TensorShape::all(kernel_value(T::TYPE)).find(|shape| {
            a.shape.row_block_dim.is_multiple_of(shape.rows)
                && a.shape.col_block_dim.is_multiple_of(shape.depth)
                && shape.shared_bytes(GROUP) <= limits.shared_bytes
        })?;
        (suits && a.values.is_aligned_to(VECTOR)).then(|| Self {
            shape,
            limits,
            strips: a.shape.rows() / shape.rows,
        })
    }

    /// The warps of a thread block, the thread blocks of a strip, and all thread blocks, for `n`
    /// columns.
    ///
    /// Wide thread blocks read A fewer times: on an H200, eight warps were 7 to 25% faster than
    /// four.
    pub fn grid(self, n: usize) -> [usize; 3] {
        let needed = n.div_ceil(self.shape.warp_columns());
        let mut warps = needed.next_power_of_two().min(MAX_THREADS / WARP);
        if self.shape.shared_bytes(warps) > self.limits.shared_bytes
            || self.strips * needed.div_ceil(warps) < self.limits.multiprocessors
        {
            warps = warps.min(GROUP);
        }
        [
            warps,
            needed.div_ceil(warps),
            self.strips * needed.div_ceil(warps),
        ]
    }
}
