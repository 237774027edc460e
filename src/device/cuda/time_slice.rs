//! Cuts work that may run for seconds into short launches. kernels/common/time_slice.cuh says why and how.

use crate::device::Work;
use crate::error::Result;

/// A launch's time. Unit tests take a few microseconds, so that small matrices are interrupted often.
pub(crate) const SLICE_NANOSECONDS: u32 = if cfg!(test) { 5_000 } else { 100_000_000 };

/// Mirrors `Tickets`.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub(crate) struct Tickets {
    counters: usize,
    first: u32,
    count: u32,
    nanoseconds: u32,
}

impl Tickets {
    pub fn remaining(self) -> usize {
        (self.count - self.first) as usize
    }
}

/// Calls `launch` until `count` tickets are finished, and waits. Each launch gets its tickets and the address of two
/// zeroed 32-bit counters of its own. This gives what each launch left in those.
pub(crate) fn finish_tickets(
    work: &Work<'_>,
    count: usize,
    launch: impl Fn(Tickets, usize) -> Result<()>,
) -> Result<Vec<[u32; 2]>> {
    let count = u32::try_from(count).expect("there is at most one ticket for each row");
    let mut results = Vec::new();
    let mut remaining = count;
    while remaining > 0 {
        let first = count - remaining;
        // `Tickets::Counters` takes four words, and the launch's own follow.
        let words = work.count(|counters| {
            let tickets = Tickets { counters, first, count, nanoseconds: SLICE_NANOSECONDS };
            launch(tickets, counters + size_of::<[u32; 4]>())
        })?;
        let [_, _, _, unfinished, own @ ..]: [u32; 6] = words.map(i32::cast_unsigned);
        results.push(own);
        remaining = unfinished;
    }
    Ok(results)
}
