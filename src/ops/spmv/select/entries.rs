//! Kernels and packings for 1x1 blocks.

use super::{ENOUGH_TILES, GpuChoice, STAGE_OVERHEAD, Statistics, WARP};
use crate::device::cuda::table::{Kernel, MAX_THREADS};
use crate::device::cuda::{Limits, kernel_value, kernels};
use crate::error::{Error, Result};
use crate::ops::spmv::MergePathPolicy;
use crate::ops::spmv::tiling::{Edges, Tiling};

/// Below this, a product is over before a bulk copy would arrive.
const FEWEST_STAGED_ENTRIES: usize = 1 << 16;

/// Below this, loading shared memory on every multiprocessor costs more than it saves.
const FEWEST_RESIDENT_ENTRIES: usize = 1 << 22;

/// From this percentage of scattered entries, L1 holds almost none of the x that is asked for.
const EVEN_SCATTER: usize = 90;

/// With more panels, a tile finds too few of its copies of x in each sector.
const MOST_PANELS: usize = 256;

/// A few lanes take each row of the product on copies of x, so none may be long.
const LONGEST_ROW_ON_COPIES: usize = 256;

/// A lossless form of the columns that moves fewer bytes or gathers x more cheaply.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::ops::spmv) enum Packing {
    Narrow,
    HotColumns { count: usize },
    Panels { width: usize },
    ExpandedX { width: usize },
    Bands { count: usize },
}

/// The packings worth trying, the most promising first. Each may still find the pattern unfit.
pub(in crate::ops::spmv) fn packings(statistics: &Statistics, limits: Limits) -> Vec<Packing> {
    let Statistics {
        shape,
        element,
        blocks,
        ..
    } = *statistics;
    if !statistics.is_scattered() {
        return vec![Packing::Narrow];
    }
    let mut packings = Vec::new();
    if shape.block_size() == 1 && blocks >= FEWEST_RESIDENT_ENTRIES {
        let fitting = |bytes: usize| bytes.min(limits.shared_bytes) / element.size();
        // Two panels of this size share a multiprocessor, so that one sums while the other loads.
        let panels = shape.block_cols.div_ceil(fitting(96 << 10).min(1 << 16));
        // A warp takes a row's part of a panel, so the parts must be long and of like lengths.
        if statistics.mean_row() >= 48 * panels
            && statistics.longest_row <= 4 * statistics.mean_row()
        {
            packings.push(Packing::Panels {
                width: shape.block_cols.div_ceil(panels),
            });
        }
        // Any more would starve the L1 that the other elements of x pass through.
        let count = fitting(if element.size() > 4 {
            160 << 10
        } else {
            192 << 10
        })
        .min(shape.block_cols)
            / 8
            * 8;
        if shape.block_cols <= 1 << 30 && count > 0 {
            packings.push(Packing::HotColumns { count });
        }
        // Each gather would fetch a whole sector from L2, where a copy moves its own bytes twice.
        // On an H200 that gained 22% for floats, and nothing for doubles.
        let width = fitting(224 << 10).min(1 << 16);
        let panels = shape.block_cols.div_ceil(width);
        if statistics.scatter >= EVEN_SCATTER
            && element.size() == 4
            && statistics.longest_row <= LONGEST_ROW_ON_COPIES
            && (4..=MOST_PANELS).contains(&panels)
        {
            packings.push(Packing::ExpandedX {
                width: shape.block_cols.div_ceil(panels),
            });
        }
        packings.extend(bands(statistics, limits));
    }
    packings
}

/// Each half of Hopper's L2 keeps its own copy of what it reads, so a band of x takes at most half. On an
/// H200, bands gained 9% for an x of 32 MiB, and 47% for 64 and 128. Each band reads the offsets and
/// y again, so rows must have entries to spare.
fn bands(statistics: &Statistics, limits: Limits) -> Option<Packing> {
    let element = statistics.element;
    let x_bytes = statistics.shape.block_cols * element.size();
    let wanted = (2 * x_bytes).div_ceil(limits.l2_bytes.max(1));
    let count = wanted.min(2 * statistics.mean_row() / 3);
    let gains = statistics.scatter >= EVEN_SCATTER && count > 1 && 2 * count >= wanted;
    // A 16-bit y would be rounded after each band.
    (gains && element.size() == element.sum_size()).then_some(Packing::Bands { count })
}

/// A kernel that suits these rows better than equal tiles of entries, if there is one.
pub(super) fn by_rows(statistics: &Statistics) -> Option<GpuChoice> {
    let Statistics {
        shape,
        element,
        blocks,
        longest_row,
        ..
    } = *statistics;
    if blocks < FEWEST_STAGED_ENTRIES || longest_row > 2 * statistics.mean_row() {
        return None;
    }
    // Whole rows in shared memory leave little L1, which x needs unless its columns are local. On an H200
    // a warp to a row was 1.25 times as fast for rays through an image, and 1.4 to 2 for pruned layers.
    let needs_l1 = statistics.scatter >= 30;
    let fills_gpu = statistics.mean_row() >= 512 && shape.block_rows >= 2048;
    if needs_l1 && fills_gpu {
        let why = "as long rows of like lengths sweep scattered columns together";
        return Some(light(statistics, WARP, why));
    }
    // Rows that all have such a length would start on the same two banks of shared memory. With 16 and 32
    // to a row that cost 8 to 100%; with 8, staging still gained 6 to 45%.
    let shares_banks = longest_row % 16 == 0 && statistics.mean_row() == longest_row;
    if statistics.is_scattered() || shares_banks {
        return None;
    }
    // Long pieces for a lane, and 28 KiB for a tile, pay for each thread's start: 40% on a 27-point
    // stencil.
    let threads = MAX_THREADS / 2;
    let per_lane =
        |tile_bytes: usize| tile_bytes / threads / (size_of::<i32>() + element.sum_size());
    let lanes = [1, 2, 4, 8, 16, WARP]
        .into_iter()
        .find(|lanes| longest_row <= per_lane(42 << 10) * lanes)?;
    let passes = (per_lane(28 << 10) * lanes / longest_row)
        .min(blocks / (ENOUGH_TILES * threads * longest_row));
    let rows = threads / lanes * passes.max(1);
    let shared_percent = needs_l1.then_some(70);
    // Two stages, the pages, and the rounding between the stages.
    let shared_bytes =
        3 * STAGE_OVERHEAD + rows * longest_row * (size_of::<i32>() + element.size());
    let tiling = Tiling {
        edges: Edges::WholeRows,
        ..Tiling::by_rows(statistics, rows)
    };
    let kernel = Kernel::SpmvEvenRows {
        value: kernel_value(element),
        narrow: false,
    };
    let why = "as rows are short and of like lengths";
    Some(GpuChoice {
        threads,
        shared_bytes,
        shared_percent,
        lanes,
        ..GpuChoice::new(statistics, kernel, tiling, why)
    })
}

pub(super) fn light(statistics: &Statistics, lanes: usize, why: &'static str) -> GpuChoice {
    let kernel = Kernel::Typed(kernels::SPMV_LIGHT, kernel_value(statistics.element));
    GpuChoice {
        lanes,
        ..GpuChoice::new(
            statistics,
            kernel,
            Tiling::by_rows(statistics, MAX_THREADS / lanes),
            why,
        )
    }
}

pub(super) fn merge_path(
    statistics: &Statistics,
    policy: &MergePathPolicy,
    limits: Limits,
) -> Result<GpuChoice> {
    let element = statistics.element;
    let shared_bytes = policy.shared_bytes(statistics.element);
    if shared_bytes > limits.shared_bytes {
        let problem = format!(
            "has a policy that needs {shared_bytes} bytes of shared memory for {element}, and \
             this GPU has {}; \
             take fewer threads or items",
            limits.shared_bytes
        );
        return Err(Error::argument("options", problem));
    }
    let kernel = Kernel::SpmvMergePath(policy.shape(), kernel_value(element));
    Ok(GpuChoice {
        threads: policy.block_threads,
        shared_bytes,
        search_load: policy.row_offsets_search_load_modifier as u8,
        ..GpuChoice::new(
            statistics,
            kernel,
            Tiling::merge_path(statistics, policy.tile_steps()),
            "as asked",
        )
    })
}
