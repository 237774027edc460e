//! Turns a matrix's statistics into a kernel and tiles. It knows nothing of the machine, so the same
//! matrix is always summed in the same order. The figures quoted were measured on an H100.

use super::tiling::{Edges, TileStart, Tiling};
use crate::device::cuda::table::{FixedShape, Kernel, MAX_THREADS, Value};
use crate::matrix::BsrShape;
use crate::scalar::ElementType;

const WARP: usize = 32;

/// The shared memory that every GPU gives a thread block unasked.
const SHARED_BYTES: usize = 48 << 10;

/// Shared memory beside what blocks and rows take: `stage_size` in kernels/common/stage.cuh, two
/// roundings to 16 bytes, and two more offsets.
const STAGE_OVERHEAD: usize = 256 + 2 * 16 + 8;

/// A small matrix is cut into about this many tiles, if they are not then tiny. With 1,000 rows of 7,
/// tiles of 250 entries finish 1.5 us sooner than tiles of 1,000.
const ENOUGH_TILES: usize = 256;
const SMALLEST_GPU_TILE_BYTES: usize = 2 << 10;

/// A CPU tile takes at least a couple of microseconds, to be worth handing to another thread.
const CPU_TILE_BYTES: std::ops::RangeInclusive<usize> = 32 << 10..=256 << 10;

#[derive(Clone, Copy, Debug)]
pub(super) struct Statistics {
    pub shape: BsrShape,
    pub element: ElementType,
    pub blocks: usize,
    pub longest_row: usize,
}

impl Statistics {
    /// The bytes of one block's values. With no block stored, the shape may be absurdly large.
    fn block_bytes(&self) -> usize {
        self.shape.block_size().saturating_mul(self.element.size()).min(1 << 48)
    }

    fn matrix_bytes(&self) -> usize {
        self.blocks * (self.block_bytes() + size_of::<i32>()) + (self.shape.block_rows + 1) * size_of::<i32>()
    }

    /// A block weighs as many rows as have their offsets in the same bytes, within reason: a row also
    /// has outputs to write.
    pub fn block_length(&self) -> usize {
        (self.block_bytes() / size_of::<i32>()).clamp(1, 32)
    }

    pub fn path_length(&self) -> usize {
        self.blocks * self.block_length() + self.shape.block_rows
    }

    /// The path's length in blocks.
    fn steps(&self) -> usize {
        self.path_length().div_ceil(self.block_length())
    }

    pub fn carry_bytes_per_tile(&self) -> usize {
        2 * self.shape.row_block_dim * self.element.sum_size()
    }

    /// The most memory that tables and carries may take: just under 2% of the matrix, or 1 KiB.
    fn allowance(&self) -> usize {
        (self.matrix_bytes() / 51).max(1 << 10)
    }

    /// Tiles as long as `blocks`, or longer where their tables and carries would exceed the allowance.
    fn affordable_tiling(&self, edges: Edges, blocks: usize) -> Tiling {
        let carries = if edges == Edges::Anywhere { self.carry_bytes_per_tile() } else { 0 };
        match (self.allowance() - size_of::<TileStart>()) / (size_of::<TileStart>() + carries) {
            0 | 1 => Tiling::along_path(self, Edges::WholeRows, self.steps().max(1)),
            most => Tiling::along_path(self, edges, blocks.max(self.steps().div_ceil(most)).max(1)),
        }
    }
}

pub(super) fn for_cpu(statistics: &Statistics) -> Tiling {
    let bytes =
        (statistics.matrix_bytes() / ENOUGH_TILES).clamp(*CPU_TILE_BYTES.start(), *CPU_TILE_BYTES.end());
    let blocks = (bytes / (statistics.block_bytes() + size_of::<i32>())).max(1);
    // Carries cost little, but whole rows cost nothing while no row is a large part of the work.
    let whole = statistics.longest_row <= blocks.max(statistics.blocks / ENOUGH_TILES);
    statistics.affordable_tiling(if whole { Edges::WholeRows } else { Edges::Anywhere }, blocks)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct GpuChoice {
    pub kernel: Kernel,
    pub tiling: Tiling,
    pub threads: usize,
    pub shared_bytes: usize,
    pub shared_percent: Option<u32>,
    /// The rows and columns of a block that the threads cover at once: all, unless they stream.
    pub slab: (usize, usize),
}

pub(super) fn kernel_value(element: ElementType) -> Value {
    match element {
        ElementType::F32 => Value::F32,
        ElementType::F64 => Value::F64,
        ElementType::ComplexF32 => Value::C32,
        ElementType::ComplexF64 => Value::C64,
        ElementType::F16 => Value::F16,
        ElementType::BF16 => Value::BF16,
        other => unreachable!("{other} is not a scalar type"),
    }
}

pub(super) fn for_gpu(statistics: &Statistics) -> GpuChoice {
    let Statistics { shape, element, blocks, .. } = *statistics;
    let (value, block_bytes) = (kernel_value(element), statistics.block_bytes());
    let sums = shape.row_block_dim * element.sum_size();
    let fixed = FixedShape::find(value, shape.row_block_dim, shape.col_block_dim, shape.walks_columns());
    // Staging takes any blocks to 95% of the ceiling or more. Streaming gains 2 to 4% on that for large
    // ones, if its loads are wide and its rows long enough to keep many in flight.
    let streams_well = block_bytes >= 1 << 10
        && streams_wide(statistics)
        && blocks * block_bytes >= shape.block_rows * (16 << 10);
    let choice = if let Some(fixed) = fixed {
        let per_block = sums + if shape.block_size() == 1 { 0 } else { block_bytes };
        let fits =
            |threads: &usize| STAGE_OVERHEAD + (threads * fixed.depth() + 1) * per_block <= SHARED_BYTES;
        let threads = [MAX_THREADS, 128, 64].into_iter().find(fits).unwrap_or(WARP);
        staged(
            statistics,
            Kernel::SpmvFixedShape(fixed),
            threads * fixed.depth(),
            per_block,
            Some(fixed.depth()),
        )
    } else if block_bytes <= 8 << 10 && !streams_well {
        let per_block = block_bytes + sums + shape.col_block_dim * element.size();
        let room = if block_bytes < 400 { 32 << 10 } else { 44 << 10 };
        staged(statistics, Kernel::SpmvAnyShape(value), (room / per_block).saturating_sub(1), per_block, None)
    } else {
        None
    };
    choice.unwrap_or_else(|| streaming(statistics))
}

/// Tiles of at most `capacity` blocks, each taking `per_block` bytes of shared memory. A thread takes at
/// most `depth` blocks, if that is given. `None` if such tiles would cost too much memory.
fn staged(
    statistics: &Statistics,
    kernel: Kernel,
    capacity: usize,
    per_block: usize,
    depth: Option<usize>,
) -> Option<GpuChoice> {
    // Whole rows need no second kernel, but leave tiles partly empty. At half the capacity the two tie.
    let (edges, slack) = match statistics.longest_row {
        longest if 2 * longest <= capacity => (Edges::WholeRows, longest),
        _ => (Edges::Anywhere, 0),
    };
    let smallest = SMALLEST_GPU_TILE_BYTES / (statistics.block_bytes() + size_of::<i32>());
    let wanted = (statistics.steps() / ENOUGH_TILES).max(smallest).max(slack).min(capacity - slack);
    let tiling = statistics.affordable_tiling(edges, wanted);
    let most_blocks = match tiling.length / tiling.block_length {
        blocks if tiling.count > 1 => blocks + slack,
        _ => statistics.steps(),
    };
    let threads = depth.map_or(MAX_THREADS, |depth| capacity / depth);
    let shared_bytes = STAGE_OVERHEAD + (most_blocks + 1) * per_block;
    // Very uneven rows come with scattered columns, whose loads of x need room in L1: up to 17% faster.
    let shared_percent = tiling
        .cuts_rows()
        .then_some(if shared_bytes < 24 << 10 { 70 } else { 85 })
        .filter(|_| depth.is_some());
    (most_blocks <= capacity).then_some(GpuChoice {
        kernel,
        tiling,
        threads,
        shared_bytes,
        shared_percent,
        slab: (statistics.shape.row_block_dim, statistics.shape.col_block_dim),
    })
}

/// A block's contiguous side, and its other side.
fn sides(shape: &BsrShape) -> (usize, usize) {
    match shape.walks_columns() {
        true => (shape.row_block_dim, shape.col_block_dim),
        false => (shape.col_block_dim, shape.row_block_dim),
    }
}

fn streams_wide(statistics: &Statistics) -> bool {
    (sides(&statistics.shape).0 * statistics.element.size()).is_multiple_of(16)
}

fn streaming(statistics: &Statistics) -> GpuChoice {
    let Statistics { shape, element, .. } = *statistics;
    let (column_major, wide, block_bytes) =
        (shape.walks_columns(), streams_wide(statistics), statistics.block_bytes());
    let per_thread = if wide { 16 / element.size() } else { 1 };
    let threads = if column_major && block_bytes > 1 << 10 { MAX_THREADS } else { MAX_THREADS / 2 };
    let (contiguous, other) = sides(&shape);
    // The longest equal parts of `length` that are at most `most`.
    let share = |length: usize, most: usize| length.div_ceil(length.div_ceil(most));
    // A thread delivers one row, so a slab has no more rows than there are threads.
    let along =
        share(contiguous / per_thread, if column_major { WARP.min(threads / per_thread) } else { threads });
    let across = share(other, threads / along);
    let slab = if column_major { (along * per_thread, across) } else { (across, along * per_thread) };

    // Whole rows are 4 to 12% faster than carries, while no thread block has a large part of the work.
    let strips = shape.row_block_dim.div_ceil(slab.0);
    let longest_bytes = statistics.longest_row * block_bytes / strips;
    let tiling = if longest_bytes <= (statistics.matrix_bytes() / 1024).clamp(32 << 10, 1 << 20) {
        Tiling::by_rows(statistics, ((16 << 10) / longest_bytes.max(1)).clamp(1, 16))
    } else {
        statistics.affordable_tiling(Edges::Anywhere, (64usize << 10).saturating_mul(strips) / block_bytes)
    };
    GpuChoice {
        kernel: Kernel::SpmvStreaming { value: kernel_value(element), wide, column_major },
        tiling,
        threads,
        shared_bytes: threads * element.sum_size() * if column_major { per_thread } else { 1 },
        shared_percent: None,
        slab,
    }
}

#[cfg(test)]
#[path = "select_tests.rs"]
mod tests;
