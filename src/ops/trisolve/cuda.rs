//! The launches of kernels/trisolve.

use super::TriangularSystem;
use crate::device::cuda::kernels::{self, RowTask};
use crate::device::cuda::table::WARP;
use crate::device::cuda::time_slice::{SLICE_NANOSECONDS, finish_tickets};
use crate::device::cuda::{Shape, instance};
use crate::device::{Array, Context, ViewMut};
use crate::error::Result;
use crate::matrix::{BlockRows, Dense, Pattern};
use crate::ops::canonical::{gpu_entries, gpu_pattern, natural_block_dim};
use crate::primitives::sort;
use crate::scalar::Scalar;

/// The most rows of a warp, and the entries that a lane awaits at once.
const MOST_WARP_ROWS: usize = 16;
const LANE_ENTRIES: usize = 8;

/// The levels whose warps run at once. The later ones load their rows while they wait, but their
/// polling slows the first: on an H100, 8 took 18% longer on a 7-point mesh.
const LEVELS_IN_FLIGHT: usize = 4;

/// The most warps of a multiprocessor.
const RESIDENT_WARPS: usize = 20;

/// Generous times, from which a solve's launches are counted: a warp's for one ticket, and a
/// multiprocessor's for one entry, on a card with a GeForce's bandwidth. A spare launch costs a few
/// microseconds.
const TICKET_NANOSECONDS: usize = 5000;
const ENTRY_NANOSECONDS: usize = 10;

pub(super) struct Schedule {
    pub tasks: Array<RowTask>,
    pub levels: usize,
    lanes: usize,
    warp_rows: usize,
}

impl Schedule {
    pub fn new(
        cx: &Context<'_>,
        pattern: Pattern<'_>,
        is_upper: bool,
        diagonal: usize,
    ) -> Result<Self> {
        // The rows of a block share a warp, and so take one level between them.
        let block_dim = natural_block_dim(cx, pattern)?;
        let group = (1..=MOST_WARP_ROWS)
            .rfind(|&group| block_dim.is_multiple_of(group))
            .unwrap_or(1);
        let groups = pattern.shape.square_size().div_ceil(group);
        let triangle = || kernels::TriangleAnalysis {
            matrix: gpu_pattern(pattern),
            group,
            groups,
            is_upper,
            diagonal,
            ..Default::default()
        };

        let mut levels = cx.zeros(groups)?;
        let totals = finish_tickets(cx, groups.div_ceil(WARP), |tickets, totals| {
            let threads = tickets.remaining() * WARP;
            let analysis = kernels::TriangleAnalysis {
                levels: levels.view_mut(),
                totals,
                tickets,
                ..triangle()
            };
            cx.launch(threads, kernels::FindLevels { analysis })
        })?;
        let deepest = totals
            .iter()
            .map(|&[level, _]| level as usize)
            .max()
            .unwrap_or(0);
        let entries: usize = totals.iter().map(|&[_, entries]| entries as usize).sum();

        let order = sort::stable(cx, levels.view(), deepest + 1)?.partners;
        let mut tasks = cx.array(groups * group)?;
        let analysis = kernels::TriangleAnalysis {
            order: order.view(),
            tasks: tasks.view_mut(),
            ..triangle()
        };
        cx.launch(groups * group, kernels::ListRowTasks { analysis })?;

        let mean = entries.div_ceil(groups.div_ceil(WARP).max(1));
        let lanes = (mean + mean / 8)
            .div_ceil(LANE_ENTRIES)
            .next_power_of_two()
            .clamp(WARP / MOST_WARP_ROWS, WARP / group.next_power_of_two());
        Ok(Self {
            tasks,
            levels: deepest.max(1),
            lanes,
            warp_rows: WARP / lanes / group * group,
        })
    }

    pub fn run<T: Scalar>(
        &self,
        cx: &Context<'_>,
        system: TriangularSystem<'_, T>,
        c: Dense<ViewMut<'_, T>>,
        is_upper: bool,
    ) -> Result<()> {
        let TriangularSystem {
            rows,
            is_unit,
            conjugates,
            alpha,
            b,
        } = system;
        let n = c.cols;
        let ticket_count = self.tasks.len().div_ceil(self.warp_rows) * n;
        let mut counters = cx.scratch(size_of::<[u64; 2]>())?;
        let mut arguments = kernels::Substitution {
            alpha,
            matrix: gpu_entries(rows),
            tasks: self.tasks.view(),
            b: b.values,
            c: c.values,
            counters: counters.view_mut().cast(),
            b_row_step: b.row_step,
            b_col_step: b.col_step,
            c_row_step: c.row_step,
            c_col_step: c.col_step,
            task_count: self.tasks.len(),
            ticket_count,
            n,
            lanes_log2: self.lanes.ilog2() as usize,
            warp_rows: self.warp_rows,
            is_upper,
            is_unit,
            conjugates,
            launch: 0,
            nanoseconds: SLICE_NANOSECONDS,
            is_last_launch: false,
        };
        let multiprocessors = cx.limits().multiprocessors;
        let most_warps = RESIDENT_WARPS * multiprocessors;
        let marking_threads = (rows.shape.square_size() * n).min(3 * most_warps * WARP);
        cx.launch_kernel(
            instance::<T>(kernels::TRISOLVE_MARK_UNSOLVED),
            marking_threads,
            &arguments,
        )?;

        // The host does not wait to see how far a launch got, so it queues enough of them for a
        // slow card.
        let warps = (LEVELS_IN_FLIGHT * ticket_count.div_ceil(self.levels))
            .max(64)
            .min(most_warps)
            .min(ticket_count);
        let nanoseconds = TICKET_NANOSECONDS * (self.levels + ticket_count / warps.max(1))
            + ENTRY_NANOSECONDS * (rows.values.len().saturating_mul(n) / multiprocessors);
        let launches = 1 + nanoseconds / SLICE_NANOSECONDS;
        let launch = cx.prepare(
            instance::<T>(kernels::TRISOLVE),
            Shape::new(warps * WARP, kernels::TRISOLVE.threads),
        )?;
        for number in 1..=launches {
            if number > 1 {
                cx.flush()?;
            }
            arguments.launch = number;
            arguments.is_last_launch = number == launches;
            cx.launch_prepared(&launch, &arguments)?;
        }
        Ok(())
    }
}

/// The row, and whether its entry is stored.
pub(super) fn first_bad_diagonal<T: Scalar>(
    cx: &Context<'_>,
    rows: BlockRows<'_, T>,
) -> Result<Option<(usize, bool)>> {
    let size = rows.shape.square_size();
    let [worst] = cx.counters(|worst| {
        let arguments = kernels::DiagonalCheck {
            matrix: gpu_entries(rows),
            worst,
        };
        cx.launch_kernel(instance::<T>(kernels::CHECK_DIAGONAL), size, &arguments)
    })?;
    Ok((worst != 0).then(|| (size - worst as usize / 2, worst & 1 == 1)))
}
