//! Cuts work that may run for seconds into short launches. kernels/common/time_slice.cuh says why
//! and how.

use super::kernels::{TicketCounters, Tickets};
use crate::device::{Context, ViewMut};
use crate::error::Result;

/// A launch's time. Unit tests take a few microseconds, so that small matrices are interrupted
/// often.
pub(crate) const SLICE_NANOSECONDS: usize = if cfg!(test) { 5_000 } else { 100_000_000 };

impl Tickets<'_> {
    pub fn remaining(&self) -> usize {
        self.count - self.first
    }
}

/// Calls `launch` until `count` tickets are finished, and waits. Each launch gets its tickets, and
/// two zeroed counters of its own. This gives what each launch left in those.
pub(crate) fn finish_tickets(
    cx: &Context<'_>,
    count: usize,
    mut launch: impl FnMut(Tickets<'_>, ViewMut<'_, u32>) -> Result<()>,
) -> Result<Vec<[u32; 2]>> {
    const TICKET_WORDS: usize = size_of::<TicketCounters>() / size_of::<u32>();
    let mut results = Vec::new();
    let mut remaining = count;
    while remaining > 0 {
        let words: [u32; TICKET_WORDS + 2] = cx.counters(|words| {
            let (counters, own) = words.split_at(TICKET_WORDS);
            let first = count - remaining;
            launch(
                Tickets {
                    counters: counters.cast(),
                    first,
                    count,
                    nanoseconds: SLICE_NANOSECONDS,
                },
                own,
            )
        })?;
        // The last of the tickets' counters is the number that are unfinished.
        let [.., unfinished, first_own, second_own] = words;
        results.push([first_own, second_own]);
        remaining = unfinished as usize;
    }
    Ok(results)
}
