//! The launches of kernels/multigrid/convert.cuh and cycle.cuh.

use super::super::nodes::LARGEST_NODE;
use super::matrix::{Output, Scaled, Step};
use crate::device::cuda::kernels::Divisor;
use crate::device::cuda::table::{MAX_THREADS, WARP};
use crate::device::cuda::{Shape, instance, kernels};
use crate::device::{Array, Context, OptionalArray, View, ViewMut};
use crate::error::Result;
use crate::matrix::{BlockRows, Pattern};
use crate::primitives::indices::{rows_from_offsets, tile_threads};
use crate::scalar::Scalar;

/// These mirror the kernels' constants.
const TILE_VALUES: usize = WARP * (LARGEST_NODE * LARGEST_NODE + 1);
const LANE_BYTES: usize = 32;
const LONG_ROW: usize = 4096;

/// A warp takes about so many blocks, if its outputs allow and the GPU still has this many warps.
const WARP_BLOCKS: usize = 4 * WARP;
const LEAST_WARPS: usize = 4096;

pub(super) fn convert<T: Scalar, W: Scalar>(
    cx: &Context<'_>,
    source: Scaled<'_, T>,
    target: ViewMut<'_, W>,
) -> Result<()> {
    let Scaled {
        left,
        matrix,
        right,
        ..
    } = source;
    let size = matrix.shape.block_size();
    let tile = TILE_VALUES / (size | 1) / WARP * WARP;
    let block_rows = (size > 1 && left.present().is_some())
        .then(|| rows_from_offsets(cx, matrix.offsets, matrix.blocks()))
        .transpose()?;
    let arguments = kernels::CycleValues {
        offsets: matrix.offsets,
        columns: matrix.columns,
        values: matrix.values,
        left,
        right,
        rows: matrix.shape.block_rows,
        blocks: matrix.blocks(),
        block_rows: block_rows.view(),
        height: matrix.shape.row_block_dim,
        line: Divisor::new(matrix.shape.col_block_dim),
        size: Divisor::new(size),
        tile: Divisor::new(tile),
        is_narrowed: W::TYPE != T::TYPE,
        target: target.cast(),
    };
    let (family, threads) = match size {
        1 => (
            kernels::CONVERT_CYCLE_ENTRIES,
            tile_threads(matrix.blocks()),
        ),
        _ => (
            kernels::CONVERT_CYCLE_BLOCKS,
            matrix.blocks().div_ceil(tile) * MAX_THREADS,
        ),
    };
    cx.launch_kernel(instance::<T>(family), threads, &arguments)
}

/// The rows that get a thread block of their own, in any order.
pub(super) fn long_rows(
    cx: &Context<'_>,
    pattern: Pattern<'_>,
    longest_row: usize,
) -> Result<Array<i32>> {
    let rows = pattern.shape.block_rows;
    if longest_row < LONG_ROW {
        return cx.array(0);
    }
    let mut long_rows = cx.array(pattern.blocks() / LONG_ROW)?;
    let [count] = cx.counters(|count| {
        let list = kernels::ListLongRows {
            offsets: pattern.offsets,
            rows,
            long_rows: long_rows.view_mut(),
            count,
        };
        cx.launch(rows, list)
    })?;
    long_rows.truncate(count as usize);
    Ok(long_rows)
}

pub(super) fn step<W: Scalar>(
    cx: &Context<'_>,
    matrix: BlockRows<'_, W>,
    long_rows: View<'_, i32>,
    step: Step<'_, W>,
    output: Output<'_, W>,
) -> Result<()> {
    let shape = matrix.shape;
    let height = shape.row_block_dim;
    let (family, warp_blocks) = match shape.block_size() {
        1 => (kernels::STEP_ENTRIES, WARP * LANE_BYTES / size_of::<W>()),
        _ => (kernels::STEP_BLOCKS, WARP_BLOCKS),
    };
    let mean_length = matrix.pattern().mean_row_length().max(1);
    let warp_rows = (warp_blocks / mean_length)
        .min(shape.block_rows / LEAST_WARPS)
        .clamp(1, WARP / height);
    let mut arguments = kernels::CycleStep {
        offsets: matrix.offsets,
        columns: matrix.columns,
        values: matrix.values,
        long_rows,
        rows: shape.block_rows,
        blocks: matrix.blocks(),
        long_row_count: long_rows.len(),
        height,
        width: shape.col_block_dim,
        warp_rows,
        lanes_log2: (WARP / (warp_rows * height)).ilog2() as usize,
        vectors: step.vectors,
        x: step.x.1,
        u: step.u.1,
        v: step.v.1,
        own_columns: step.x.1.len() / step.vectors / shape.col_block_dim,
        x_step: step.x.1.len() / step.vectors,
        alpha: step.u.0,
        beta: step.v.0,
        gamma: step.x.0,
        ..Default::default()
    };
    match output {
        Output::Plain(y) => {
            arguments.y_step = y.len() / step.vectors;
            arguments.y = y;
        }
        Output::Widened { y, keys, unit } => {
            let parts = if W::TYPE.is_complex() { 2 } else { 1 };
            arguments.y_step = y.len() / parts / step.vectors;
            arguments.wide_y = y;
            arguments.keys = keys;
            arguments.unit = unit;
        }
    }
    let tasks = long_rows.len() + shape.block_rows.div_ceil(warp_rows * MAX_THREADS / WARP);
    let launch = cx.prepare(instance::<W>(family), Shape::blocks(tasks * step.vectors))?;
    cx.launch_prepared(&launch.overlapping(), &arguments)
}
