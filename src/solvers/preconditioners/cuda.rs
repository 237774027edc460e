//! The launches of kernels/solvers/factors.cuh. Each gives the first row that has no pivot.

use super::ilu::Elimination;
use crate::device::cuda::instance;
use crate::device::cuda::kernels::{self, RowTask};
use crate::device::cuda::table::WARP;
use crate::device::cuda::time_slice::finish_tickets;
use crate::device::{Context, View, ViewMut};
use crate::error::Result;
use crate::matrix::BlockRows;
use crate::ops::canonical::gpu_entries;
use crate::scalar::Scalar;

/// Larger blocks get a warp each, and smaller ones a thread.
const LARGEST_THREAD_BLOCK_DIM: usize = 4;

/// The warps of a multiprocessor that factorise at once.
const RESIDENT_WARPS: usize = 32;

pub(super) fn invert_diagonal<T: Scalar>(
    cx: &Context<'_>,
    rows: BlockRows<'_, T>,
    block_dim: usize,
    pivots: ViewMut<'_, T>,
    inverses: ViewMut<'_, T>,
) -> Result<Option<usize>> {
    let size = rows.shape.square_size();
    let lanes = if block_dim > LARGEST_THREAD_BLOCK_DIM {
        WARP
    } else {
        1
    };
    let [failed] = cx.counters(|failed| {
        let arguments = kernels::Factoring {
            matrix: gpu_entries(rows),
            pivots,
            inverses,
            failed,
            block_dim,
            lanes,
            ..Default::default()
        };
        cx.launch_kernel(
            instance::<T>(kernels::INVERT_DIAGONAL),
            size.div_ceil(block_dim) * lanes,
            &arguments,
        )
    })?;
    Ok(failed_row(size, failed))
}

/// `tasks` are those of the lower triangle's solve.
pub(super) fn incomplete_lu<T: Scalar>(
    cx: &Context<'_>,
    rows: BlockRows<'_, T>,
    tasks: View<'_, RowTask>,
    mut arrays: Elimination<'_, T>,
) -> Result<Option<usize>> {
    let size = rows.shape.square_size();
    let block_dim = rows.shape.row_block_dim;
    let block_rows = size / block_dim;
    let warps = block_rows.min(RESIDENT_WARPS * cx.limits().multiprocessors);
    let mut progress = cx.zeros(block_rows)?;
    let launches = finish_tickets(cx, tasks.len().div_ceil(block_dim), |tickets, failed| {
        let arguments = kernels::Factoring {
            matrix: gpu_entries(rows),
            pivots: arrays.pivots.by_ref(),
            inverses: arrays.inverses.by_ref(),
            remainder: arrays.remainder.by_ref(),
            factors: arrays.factors.by_ref(),
            tasks,
            progress: progress.view_mut(),
            failed,
            tickets,
            block_dim,
            lanes: WARP,
        };
        cx.launch_kernel(
            instance::<T>(kernels::FACTOR_INCOMPLETELY),
            warps * WARP,
            &arguments,
        )
    })?;
    Ok(launches
        .iter()
        .filter_map(|&[failed, _]| failed_row(size, failed))
        .min())
}

/// The kernels count rows from the end, so that zero means none.
fn failed_row(size: usize, counter: u32) -> Option<usize> {
    (counter > 0).then(|| size - counter as usize)
}
