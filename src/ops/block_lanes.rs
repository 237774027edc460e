//! How kernels on kernels/common/block_lanes.cuh share out the blocks of their result.

use crate::device::cuda::kernels;
use crate::device::cuda::table::WARP;
use crate::device::{Array, Context};
use crate::error::Result;
use crate::matrix::{BsrShape, Pattern};
use crate::primitives::indices::rows_from_offsets;

pub(crate) struct BlockLanes {
    /// That of each block.
    rows: Array<i32>,
    height: usize,
    width: usize,
    lanes: usize,
}

/// A lane takes two neighbouring values of a row.
fn lanes_for(height: usize, width: usize) -> usize {
    (height * width.div_ceil(2)).next_power_of_two()
}

impl BlockLanes {
    /// Whether a block fits a warp.
    pub fn takes(shape: BsrShape) -> bool {
        lanes_for(shape.row_block_dim, shape.col_block_dim) <= WARP
    }

    /// For a kernel in which a lane takes its values of so many rows, which divides the height.
    pub fn new(cx: &Context<'_>, result: Pattern<'_>, rows_per_lane: usize) -> Result<Self> {
        let height = result.shape.row_block_dim / rows_per_lane;
        let width = result.shape.col_block_dim;
        Ok(Self {
            rows: rows_from_offsets(cx, result.offsets, result.blocks())?,
            height,
            width,
            lanes: lanes_for(height, width),
        })
    }

    /// With at least so many lanes to a block, up to a warp.
    pub fn widened(self, lanes: usize) -> Self {
        Self {
            lanes: lanes.next_power_of_two().clamp(self.lanes, WARP),
            ..self
        }
    }

    pub fn threads(&self) -> usize {
        self.rows.len() * self.lanes
    }

    pub fn on_gpu(&self) -> kernels::BlockLanes<'_> {
        kernels::BlockLanes {
            rows: self.rows.view(),
            blocks: self.rows.len(),
            height: self.height,
            width: self.width,
            lanes_log2: self.lanes.ilog2() as usize,
        }
    }
}
