//! The launches of kernels/trisolve.

use super::System;
use crate::device::cuda::table::{Family, Kernel, MAX_THREADS, Plain, TRISOLVE_THREADS, WARP};
use crate::device::cuda::time_slice::{SLICE_NANOSECONDS, Tickets, finish_tickets};
use crate::device::cuda::{Factor, Launch, Queue, kernel_value};
use crate::device::{RawBuffer, Work};
use crate::error::Result;
use crate::ops::canonical::{self, Canonical};
use crate::primitives::sort;
use crate::scalar::ElementType::I32;

/// The most rows of a warp, and the entries that a lane awaits at once.
const MOST_WARP_ROWS: usize = 16;
const LANE_ENTRIES: usize = 8;

/// The levels whose warps run at once. The later ones load their rows while they wait, but their polling slows the
/// first: on an H100, 8 took 18% longer on a 7-point mesh.
const LEVELS_IN_FLIGHT: usize = 4;

/// The most warps of a multiprocessor.
const RESIDENT_WARPS: usize = 20;

/// Generous times, from which a solve's launches are counted: a warp's for one ticket, and a multiprocessor's for one
/// entry, on a card with a GeForce's bandwidth. A spare launch costs a few microseconds.
const TICKET_NANOSECONDS: usize = 5000;
const ENTRY_NANOSECONDS: usize = 10;

/// Mirrors `TriangleAnalysis`.
#[repr(C)]
struct Analysis {
    rows: canonical::Arguments,
    arrays: [usize; 4],
    tickets: Tickets,
    sizes: [i32; 4],
}

/// Mirrors `DiagonalCheck`.
#[repr(C)]
struct DiagonalCheck(canonical::Arguments, usize);

/// Mirrors `Substitution`.
#[repr(C)]
struct Substitution {
    alpha: Factor,
    rows: canonical::Arguments,
    arrays: [usize; 4],
    steps: [usize; 4],
    counts: [usize; 2],
    sizes: [i32; 3],
    flags: [i32; 3],
    launch: u32,
    nanoseconds: u32,
    is_last_launch: i32,
}

pub(super) struct Schedule {
    pub tasks: RawBuffer,
    pub task_count: usize,
    levels: usize,
    lanes: usize,
    warp_rows: usize,
}

impl Schedule {
    pub fn new(
        rows: &Canonical,
        is_upper: bool,
        diagonal: usize,
        work: &Work<'_>,
        queue: &Queue<'_>,
    ) -> Result<Self> {
        // The rows of a block share a warp, and so take one level between them.
        let side = rows.natural_side(work)?;
        let group = (1..=MOST_WARP_ROWS).rfind(|&group| side.is_multiple_of(group)).unwrap_or(1);
        let groups = rows.size.div_ceil(group);
        let (levels, tasks) = (work.zeros(I32, groups)?, work.indices(4 * groups * group)?);
        let launch = |kernel, items, order, tickets, totals| {
            let arguments = Analysis {
                rows: rows.arguments(),
                arrays: [levels.address(), order, tasks.address(), totals],
                tickets,
                sizes: [group, groups, is_upper.into(), diagonal].map(|size| size as i32),
            };
            // SAFETY: the rows are canonical; there is a level for each group, and a task for each of its rows.
            unsafe {
                queue.launch(
                    &Launch::new(queue.function(Kernel::Plain(kernel))?, items, MAX_THREADS)?,
                    &arguments,
                )
            }
        };
        let totals = finish_tickets(work, groups.div_ceil(WARP), |tickets, totals| {
            launch(Plain::FindLevels, tickets.remaining() * WARP, 0, tickets, totals)
        })?;
        let deepest = totals.iter().map(|&[level, _]| level as usize).max().unwrap_or(0);
        let entries: usize = totals.iter().map(|&[_, entries]| entries as usize).sum();
        let order = sort::stable(work, &levels, groups, deepest + 1)?.order;
        launch(Plain::ListRowTasks, groups * group, order.address(), Tickets::default(), 0)?;

        let mean = entries.div_ceil(groups.div_ceil(WARP).max(1));
        let lanes = (mean + mean / 8)
            .div_ceil(LANE_ENTRIES)
            .next_power_of_two()
            .clamp(WARP / MOST_WARP_ROWS, WARP / group.next_power_of_two());
        let warp_rows = WARP / lanes / group * group;
        Ok(Self { tasks: tasks.keep(), task_count: groups * group, levels: deepest.max(1), lanes, warp_rows })
    }

    /// # Safety
    /// As for [`Sweep::run`](super::Sweep::run).
    pub unsafe fn run(
        &self,
        system: &System<'_>,
        is_upper: bool,
        tickets: &RawBuffer,
        queue: &Queue<'_>,
    ) -> Result<()> {
        let &System { rows, is_unit, conjugates, alpha, b, c } = system;
        let (element, ticket_count) =
            (rows.values.element(), self.task_count.div_ceil(self.warp_rows) * c.cols);
        let mut arguments = Substitution {
            alpha: Factor::new(alpha, element),
            rows: rows.arguments(),
            arrays: [&self.tasks, &b.buffer, &c.buffer, tickets].map(RawBuffer::address),
            steps: [b.steps().0, b.steps().1, c.steps().0, c.steps().1],
            counts: [self.task_count, ticket_count],
            sizes: [c.cols as i32, self.lanes.ilog2() as i32, self.warp_rows as i32],
            flags: [is_upper, is_unit, conjugates].map(i32::from),
            launch: 0,
            nanoseconds: SLICE_NANOSECONDS,
            is_last_launch: 0,
        };
        let most_warps = RESIDENT_WARPS * queue.limits().multiprocessors;
        let warps =
            (LEVELS_IN_FLIGHT * ticket_count.div_ceil(self.levels)).max(64).min(most_warps).min(ticket_count);
        let launch = |family, items, threads, arguments: &Substitution| {
            let function = queue.function(Kernel::Typed(family, kernel_value(element)))?;
            // SAFETY: the caller's promises.
            unsafe { queue.launch(&Launch::new(function, items, threads)?, arguments) }
        };
        launch(
            Family::TrisolveBlank,
            (rows.size * c.cols).min(3 * most_warps * WARP),
            MAX_THREADS,
            &arguments,
        )?;

        // The host does not wait to see how far a launch got, so it queues enough of them for a slow card.
        let products = (rows.blocks * rows.shape.block_size()).saturating_mul(c.cols);
        let nanoseconds = TICKET_NANOSECONDS * (self.levels + ticket_count / warps.max(1))
            + ENTRY_NANOSECONDS * (products / queue.limits().multiprocessors);
        let launches = 1 + nanoseconds / SLICE_NANOSECONDS as usize;
        for number in 1..=launches {
            if number > 1 {
                queue.flush()?;
            }
            arguments.launch = number as u32;
            arguments.is_last_launch = (number == launches).into();
            launch(Family::Trisolve, warps * WARP, TRISOLVE_THREADS, &arguments)?;
        }
        Ok(())
    }
}

/// The row, and whether its entry is stored.
pub(super) fn first_bad_diagonal(
    rows: &Canonical,
    work: &Work<'_>,
    queue: &Queue<'_>,
) -> Result<Option<(usize, bool)>> {
    let function =
        queue.function(Kernel::Typed(Family::CheckDiagonal, kernel_value(rows.values.element())))?;
    let launch = Launch::new(function, rows.size, MAX_THREADS)?;
    // SAFETY: the rows are canonical.
    let [worst] =
        work.count(|worst| unsafe { queue.launch(&launch, &DiagonalCheck(rows.arguments(), worst)) })?;
    Ok((worst != 0).then(|| (rows.size - worst as u32 as usize / 2, worst & 1 == 1)))
}
