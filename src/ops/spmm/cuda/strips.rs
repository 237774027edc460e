//! The shape of a launch of kernels/spmm/strips.cuh. It depends on the matrix and the number of
//! columns alone.

use crate::device::cuda::kernel_value;
use crate::device::cuda::table::{Kernel, WARP, strip_heights};
use crate::matrix::BsrShape;
use crate::ops::dense::VECTOR;
use crate::scalar::ElementType;

/// On an H100, 64 were as fast, and 256 up to 5% slower.
const THREADS: usize = 128;

pub(super) struct Strips {
    pub kernel: Kernel,
    /// Whether a lane loads 16 bytes of B at a time.
    pub wide: bool,
    rows: usize,
    pub column_lanes: usize,
    pub block_lanes: usize,
    /// The columns that a group of lanes takes.
    pub slab: usize,
    pub threads: usize,
}

impl Strips {
    pub fn new(shape: BsrShape, blocks: usize, element: ElementType, n: usize) -> Self {
        let value = kernel_value(element);
        let per_vector = VECTOR / element.size();
        let wide = n.is_multiple_of(per_vector);
        let height = shape.row_block_dim;
        // The fewest loads of B and of A for a block's column.
        let loads = |&rows: &usize| height.div_ceil(rows) * (rows + 4);
        let rows = strip_heights(value, wide)
            .iter()
            .copied()
            .filter(|&rows| (rows == 1) == (height == 1))
            .min_by_key(loads)
            .expect("there are strips");
        let per_lane = if wide { per_vector } else { 1 };
        let column_lanes = (n / per_lane).next_power_of_two().min(WARP);
        let mean = blocks / shape.block_rows.max(1);
        // A lane that takes fewer entries or blocks than this spends its time on starting and
        // ending.
        let block_lanes = (mean / if height == 1 { 32 } else { 8 })
            .next_power_of_two()
            .min(WARP / column_lanes);
        let mut strips = Self {
            kernel: Kernel::SpmmStrips { value, rows, wide },
            wide,
            rows,
            column_lanes,
            block_lanes,
            slab: column_lanes * per_lane,
            threads: THREADS,
        };
        while strips.shared_bytes(element) > 32 << 10 {
            strips.threads /= 2;
        }
        strips
    }

    fn groups(&self) -> usize {
        self.threads / (self.column_lanes * self.block_lanes)
    }

    pub fn shared_bytes(&self, element: ElementType) -> usize {
        self.groups() * (size_of::<[i64; 2]>() + self.rows * (self.slab + 1) * element.sum_size())
    }

    /// The thread blocks of one slab: those for the pieces, and all.
    pub fn slab_blocks(&self, shape: BsrShape, pieces: usize) -> [usize; 2] {
        let blocks = |tasks: usize| {
            (tasks * shape.row_block_dim.div_ceil(self.rows)).div_ceil(self.groups())
        };
        [blocks(pieces), blocks(pieces) + blocks(shape.block_rows)]
    }
}
