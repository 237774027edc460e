//! How the tiles of kernels/dense/tiles.cuh lie in shared memory.

use crate::device::Context;
use crate::device::cuda::kernels::TileLayout;
use crate::device::cuda::table::{MAX_THREADS, WARP};
use crate::matrix::Dense;

/// The most columns of a tile that is read.
pub(super) const PANEL: usize = 64;

/// A thread block reads one tile while it works on another.
pub(super) const STAGES: usize = 2;

/// The bytes of the widest load.
const RUN_BYTES: usize = 16;

pub(super) struct Tile {
    pub layout: TileLayout,
    /// Its elements, in whole runs and with room to be shifted.
    pub size: usize,
}

impl Tile {
    /// So many rows and columns of a matrix of `T`.
    pub fn new<T>(matrix: Dense<()>, rows: usize, cols: usize) -> Self {
        let run = RUN_BYTES / size_of::<T>();
        let is_column_major = matrix.row_step == 1 && (matrix.col_step > 1 || matrix.cols == 1);
        let (lines, length, step) = match is_column_major {
            true => (cols, rows, matrix.col_step),
            false => (rows, cols, matrix.row_step),
        };
        // Contiguous rows are copied as one line, unless their length would cause bank conflicts.
        let is_one_line =
            !is_column_major && step == cols && (cols <= 8 || !cols.is_multiple_of(8)) && cols > 0;
        // Other lines are padded to an odd multiple of four elements, which avoids those conflicts.
        let unit = if run == 1 { 1 } else { run.max(4) };
        let padded = (length.div_ceil(unit) | 1) * unit + step % run;
        let tile_step = if is_one_line { cols } else { padded };
        let [tile_row_step, tile_col_step] = if is_column_major {
            [1, tile_step]
        } else {
            [tile_step, 1]
        };
        // Threads share out the lines first, but a warp keeps to one. On an H200 that was up to a
        // tenth faster than four lines to a warp.
        let lanes = match is_one_line {
            true => MAX_THREADS,
            false => (MAX_THREADS / lines.next_power_of_two())
                .max(WARP)
                .min(length.div_ceil(run).next_power_of_two()),
        };
        Self {
            layout: TileLayout {
                row_step: matrix.row_step,
                col_step: matrix.col_step,
                tile_row_step,
                tile_col_step,
                lanes_log2: lanes.ilog2() as usize,
                is_column_major,
                is_one_line,
            },
            size: (lines * tile_step + run - 1).next_multiple_of(run),
        }
    }
}

/// The rows of a tile: a multiple of `least`, up to about `all`, for which so many `bytes` of shared
/// memory leave room for a second thread block. If one warp's rows do not, it takes all that there
/// is.
pub(super) fn tile_rows(
    cx: &Context<'_>,
    all: usize,
    least: usize,
    warp_rows: usize,
    bytes: impl Fn(usize) -> usize,
) -> usize {
    /// What the driver keeps for each thread block.
    const RESERVED_BYTES: usize = 1024;
    let whole = cx.limits().shared_bytes;
    let half = whole / 2 - RESERVED_BYTES;
    let room = if bytes(warp_rows) <= half {
        half
    } else {
        whole
    };
    let mut rows = least;
    loop {
        // Most warps have an equal share of each of these.
        let more = match rows / warp_rows {
            0..4 => 2 * rows,
            4..8 => rows + warp_rows,
            _ => rows + 8 * warp_rows,
        };
        if rows >= all || bytes(more) > room {
            return rows;
        }
        rows = more;
    }
}
