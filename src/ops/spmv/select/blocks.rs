//! Kernels that cut any blocks into equal tiles.

use super::{ENOUGH_TILES, GpuChoice, SHARED_BYTES, STAGE_OVERHEAD, Statistics, WARP};
use crate::device::cuda::table::{FixedShape, Kernel, MAX_THREADS};
use crate::device::cuda::{kernel_value, kernels};
use crate::matrix::BsrShape;
use crate::ops::spmv::tiling::{Edges, Tiling};

const SMALLEST_TILE_BYTES: usize = 2 << 10;

pub(super) fn equal_tiles(statistics: &Statistics) -> GpuChoice {
    let Statistics {
        shape,
        element,
        blocks,
        ..
    } = *statistics;
    let value = kernel_value(element);
    let block_bytes = statistics.block_bytes();
    let sums = shape.row_block_dim * element.sum_size();
    let fixed = FixedShape::find(
        value,
        shape.row_block_dim,
        shape.col_block_dim,
        shape.walks_columns(),
    );
    // Staging takes any blocks to 95% of the ceiling or more. Streaming gains 2 to 4% on that for
    // large ones, if its loads are wide and its rows long enough to keep many in flight.
    let streams_well = block_bytes >= 1 << 10
        && streams_wide(statistics)
        && blocks * block_bytes >= shape.block_rows * (16 << 10);
    let choice = if let Some(fixed) = fixed {
        let per_block = sums
            + if shape.block_size() == 1 {
                0
            } else {
                block_bytes
            };
        let fits = |threads: &usize| {
            STAGE_OVERHEAD + (threads * fixed.depth() + 1) * per_block <= SHARED_BYTES
        };
        let threads = [MAX_THREADS, 128, 64]
            .into_iter()
            .find(fits)
            .unwrap_or(WARP);
        let capacity = threads * fixed.depth() - if shape.block_size() == 1 { WARP } else { 0 };
        staged(
            statistics,
            Kernel::SpmvFixedShape(fixed),
            capacity,
            per_block,
            threads,
        )
    } else if block_bytes <= 8 << 10 && !streams_well {
        let per_block = block_bytes + sums + shape.col_block_dim * element.size();
        let room = if block_bytes < 400 {
            32 << 10
        } else {
            44 << 10
        };
        staged(
            statistics,
            Kernel::Typed(kernels::SPMV_ANY_SHAPE, value),
            (room / per_block).saturating_sub(1),
            per_block,
            MAX_THREADS,
        )
    } else {
        None
    };
    choice.unwrap_or_else(|| streaming(statistics))
}

/// The tiles of the product on copies of x, in kernels/spmv/expanded_x.cuh.
pub(in crate::ops::spmv) fn on_copies(statistics: &Statistics) -> Option<GpuChoice> {
    const THREADS: usize = 512;
    const DEPTH: usize = 8;
    let element = statistics.element;
    let kernel = Kernel::Typed(kernels::SPMV_ON_COPIES, kernel_value(element));
    let choice = staged(
        statistics,
        kernel,
        THREADS * DEPTH - WARP,
        element.sum_size(),
        THREADS,
    )?;
    (!choice.tiling.cuts_rows()).then_some(GpuChoice {
        why: "as the columns are scattered evenly",
        // The runs that are in flight need room in L1.
        shared_percent: Some(44),
        ..choice
    })
}

/// Tiles of at most `capacity` blocks, each taking `per_block` bytes of shared memory.
/// `None` if such tiles would cost too much memory.
fn staged(
    statistics: &Statistics,
    kernel: Kernel,
    capacity: usize,
    per_block: usize,
    threads: usize,
) -> Option<GpuChoice> {
    // Whole rows need no second kernel, but leave tiles partly empty. At half the capacity the two
    // tie.
    let (edges, slack) = match statistics.longest_row {
        longest if 2 * longest <= capacity => (Edges::WholeRows, longest),
        _ => (Edges::Anywhere, 0),
    };
    let smallest = SMALLEST_TILE_BYTES / (statistics.block_bytes() + size_of::<i32>());
    let wanted = (statistics.steps() / ENOUGH_TILES)
        .max(smallest)
        .max(slack)
        .min(capacity - slack);
    let tiling = statistics.affordable_tiling(edges, wanted);
    let most_blocks = match tiling.length / tiling.block_length {
        blocks if tiling.count > 1 => blocks + slack,
        _ => statistics.steps(),
    };
    let shared_bytes = STAGE_OVERHEAD + (most_blocks + 1) * per_block;
    let (why, is_fixed) = match kernel {
        Kernel::SpmvFixedShape(_) => ("as equal tiles suit any rows", true),
        _ => ("as this shape has no kernel of its own", false),
    };
    // Scattered loads of x need room in L1 while they are in flight: up to 17% faster.
    let percent = match shared_bytes {
        ..12_288 => 30,
        12_288..24_576 => 70,
        _ => 85,
    };
    let shared_percent = (is_fixed && statistics.is_scattered()).then_some(percent);
    // Long rows among local ones each sweep an x that L2 cannot keep, unless they do so side by
    // side. That gained up to 40% for a circuit's hubs and 15% for a mesh with constraint rows, and lost 4%
    // where x fitted.
    let Statistics {
        shape,
        element,
        blocks,
        ..
    } = *statistics;
    let is_large =
        shape.cols() * element.size() >= 24 << 20 && blocks >= shape.block_rows.max(1 << 20);
    let orders_tiles = is_fixed && is_large && tiling.cuts_rows() && !statistics.is_scattered();
    let choice = GpuChoice {
        threads,
        shared_bytes,
        shared_percent,
        orders_tiles,
        ..GpuChoice::new(statistics, kernel, tiling, why)
    };
    (most_blocks <= capacity).then_some(choice)
}

/// How far ahead tiles ask for indices: about what a GPU has in flight. On an H200, 8 MiB of values was
/// 0.5% faster than 24. Scattered single entries need all of L2 for x, and lost 8%. Tiles that run in
/// another order cannot tell which comes later. So those ask for none.
pub(in crate::ops::spmv) fn lookahead(
    statistics: &Statistics,
    choice: &GpuChoice,
) -> kernels::Lookahead {
    const BYTES: usize = 8 << 20;
    let Statistics { shape, blocks, .. } = *statistics;
    let needs_l2 = statistics.is_scattered() && shape.block_size() == 1;
    // A distance of the whole matrix reaches no tile.
    let span = match needs_l2 || choice.orders_tiles {
        true => BYTES,
        false => BYTES.max(blocks * statistics.block_bytes()),
    };
    let share = |count: usize| (count * BYTES).div_ceil(span) as i32;
    kernels::Lookahead {
        tiles: share(choice.tiling.count),
        rows: share(shape.block_rows),
        blocks: share(blocks),
        last_block: blocks as i32 - share(blocks),
    }
}

/// A block's contiguous dimension, and its other one.
fn dims(shape: &BsrShape) -> (usize, usize) {
    match shape.walks_columns() {
        true => (shape.row_block_dim, shape.col_block_dim),
        false => (shape.col_block_dim, shape.row_block_dim),
    }
}

fn streams_wide(statistics: &Statistics) -> bool {
    (dims(&statistics.shape).0 * statistics.element.size()).is_multiple_of(16)
}

fn streaming(statistics: &Statistics) -> GpuChoice {
    let Statistics { shape, element, .. } = *statistics;
    let column_major = shape.walks_columns();
    let wide = streams_wide(statistics);
    let block_bytes = statistics.block_bytes();
    let per_thread = if wide { 16 / element.size() } else { 1 };
    // On an H200, the fewer threads were 13% faster for blocks of 2 KiB.
    let threads = if column_major && block_bytes > 2 << 10 {
        MAX_THREADS
    } else {
        MAX_THREADS / 2
    };
    let (contiguous, other) = dims(&shape);
    // The longest equal parts of `length` that are at most `most`.
    let share = |length: usize, most: usize| length.div_ceil(length.div_ceil(most));
    // A thread delivers one row, so a slab has no more rows than there are threads.
    let along = share(
        contiguous / per_thread,
        if column_major {
            WARP.min(threads / per_thread)
        } else {
            threads
        },
    );
    let across = share(other, threads / along);
    let slab = if column_major {
        (along * per_thread, across)
    } else {
        (across, along * per_thread)
    };

    // Whole rows are 4 to 12% faster than carries, while no thread block has a large part of the
    // work.
    let strips = shape.row_block_dim.div_ceil(slab.0);
    let longest_bytes = statistics.longest_row * block_bytes / strips;
    let tiling = if longest_bytes <= (statistics.matrix_bytes() / 1024).clamp(32 << 10, 1 << 20) {
        Tiling::by_rows(statistics, ((16 << 10) / longest_bytes.max(1)).clamp(1, 16))
    } else {
        statistics.affordable_tiling(
            Edges::Anywhere,
            (64usize << 10).saturating_mul(strips) / block_bytes,
        )
    };
    let kernel = Kernel::SpmvStreaming {
        value: kernel_value(element),
        wide,
        column_major,
    };
    let shared_bytes = threads * element.sum_size() * if column_major { per_thread } else { 1 };
    GpuChoice {
        threads,
        shared_bytes,
        slab,
        ..GpuChoice::new(statistics, kernel, tiling, "as the blocks are large")
    }
}
