//! The launches of kernels/krylov/factors.cuh.

use super::Factoring;
use crate::device::Work;
use crate::device::cuda::table::{Family, Kernel, MAX_THREADS, WARP};
use crate::device::cuda::time_slice::{Tickets, finish_tickets};
use crate::device::cuda::{Launch, Queue, kernel_value};
use crate::error::Result;
use crate::ops::canonical;
use crate::scalar::ElementType::I32;

/// Larger blocks get a warp each, and smaller ones a thread.
const LARGEST_THREAD_SIDE: usize = 4;

/// Mirrors `Factoring`.
#[repr(C)]
struct Arguments {
    rows: canonical::Arguments,
    arrays: [usize; 7],
    tickets: Tickets,
    sizes: [i32; 2],
}

/// Gives the first row that has no pivot.
///
/// # Safety
/// The arrays were made for the rows, under the turn.
pub(super) unsafe fn factor(
    factoring: &Factoring<'_>,
    work: &Work<'_>,
    queue: &Queue<'_>,
) -> Result<Option<usize>> {
    let &Factoring { rows, side, pivots, inverses, incomplete } = factoring;
    let (blocks, lanes) = (rows.size.div_ceil(side), if side > LARGEST_THREAD_SIDE { WARP } else { 1 });
    let progress = work.zeros(I32, incomplete.map_or(0, |_| blocks))?;
    let (family, threads, [remainder, factors], [tasks, task_count]) = match incomplete {
        Some((remainder, factors, sweep)) => {
            let warps = blocks.min(32 * queue.limits().multiprocessors);
            (Family::Ilu, warps * WARP, [remainder.address(), factors.address()], sweep.tasks())
        }
        None => (Family::InvertDiagonal, blocks * lanes, [0; 2], [0; 2]),
    };
    let launch = Launch::new(
        queue.function(Kernel::Typed(family, kernel_value(pivots.element())))?,
        threads,
        MAX_THREADS,
    )?;
    // Inverting the diagonal takes one launch, which leaves no ticket unfinished.
    let ticket_count = task_count.div_ceil(side).max(1);
    let failures = finish_tickets(work, ticket_count, |tickets, failed| {
        let arrays =
            [pivots.address(), inverses.address(), remainder, factors, tasks, progress.address(), failed];
        let arguments =
            Arguments { rows: rows.arguments(), arrays, tickets, sizes: [side as i32, lanes as i32] };
        // SAFETY: the caller's promise.
        unsafe { queue.launch(&launch, &arguments) }
    })?;
    let failed = failures.iter().map(|&[failed, _]| failed as usize).max().unwrap_or(0);
    Ok((failed > 0).then(|| rows.size - failed))
}
