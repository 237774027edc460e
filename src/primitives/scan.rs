//! Prefix sums.

use crate::device::cuda::table::{MAX_THREADS, Plain};
use crate::device::{RawBuffer, Work};
use crate::error::Result;

/// The counts that one thread block takes in kernels/primitives/scan.cuh.
const TILE: usize = 16 * MAX_THREADS;

/// Replaces each of the first `len` counts with the sum of those before it. The total fits an `i32`.
pub(crate) fn exclusive(work: &Work<'_>, counts: &RawBuffer, len: usize) -> Result<()> {
    assert!(len <= counts.len());
    let Some(queue) = work.queue() else {
        // SAFETY: the buffer is on the CPU, under the turn.
        exclusive_on_host(unsafe { counts.host_slice_mut(len) });
        return Ok(());
    };
    let tiles = len.div_ceil(TILE);
    let starts = (tiles > 1).then(|| work.indices(tiles)).transpose()?;
    // SAFETY: the kernels touch `len` counts, and a start for each tile.
    unsafe {
        if let Some(starts) = &starts {
            queue.run(Plain::ScanTotals, tiles * MAX_THREADS, [counts.address(), len, starts.address()])?;
            exclusive(work, starts, tiles)?;
        }
        queue.run(
            Plain::ScanTiles,
            tiles * MAX_THREADS,
            [counts.address(), len, starts.as_deref().map_or(0, RawBuffer::address)],
        )
    }
}

pub(crate) fn exclusive_on_host(counts: &mut [i32]) {
    counts.iter_mut().fold(0, |before, count| before + std::mem::replace(count, before));
}
