//! The product with the most used part of x in shared memory. See kernels/spmv/hot_columns.cuh.

use super::{WARP, launch};
use crate::device::cuda::table::{Family, MAX_THREADS, Plain, RESIDENT_THREADS};
use crate::device::cuda::{Launch, Queue};
use crate::device::{RawBuffer, Work};
use crate::error::Result;
use crate::ops::rearrange::Pattern;
use crate::primitives::{scan, sort};
use crate::scalar::ElementType;

/// `kChunk` in kernels/spmv/product.cuh.
const CHUNK: usize = 256;

/// The least percentage of the entries that the hot columns must hold to pay for the extra passes.
const LEAST_SHARE: usize = 25;

/// Mirrors `HotProduct` in the kernel.
#[repr(C)]
struct Arguments {
    product: super::Arguments,
    /// The codes, the hot columns, the row ranks and the chunk ranks.
    tables: [usize; 4],
    /// The hot x, the sums and the tails.
    workspace: [usize; 3],
    hot_count: usize,
}

pub(super) struct HotColumns {
    tables: [RawBuffer; 4],
    /// Where the three parts of the workspace start.
    starts: [usize; 3],
    launches: [Launch; 3],
    pub workspace_bytes: usize,
}

impl HotColumns {
    /// `None` unless `count` columns, a multiple of 8, hold enough of the entries.
    pub fn new(
        pattern: &Pattern,
        element: ElementType,
        count: usize,
        work: &Work<'_>,
        queue: &Queue<'_>,
    ) -> Result<Option<(Self, String)>> {
        let (rows, cols, entries) = (pattern.shape.block_rows, pattern.shape.block_cols, pattern.blocks);
        let (offsets, columns, chunks) =
            (pattern.offsets.address(), pattern.columns.address(), entries.div_ceil(CHUNK));
        let (uses, keys, hot_columns) = (work.indices(cols)?, work.indices(cols)?, work.indices(count)?);
        // SAFETY: the pattern is checked, `count` is at most the columns, and each array has a place for
        // every thread that writes to it.
        let (share, tables) = unsafe {
            work.zero(uses.address(), uses.bytes())?;
            queue.run(Plain::CountUses, entries, [columns, entries, uses.address()])?;
            queue.run(Plain::UseKeys, cols, [uses.address(), cols, keys.address()])?;
            let by_use = sort::stable(work, &keys, cols, 1 << 16)?;
            work.copy(hot_columns.address(), by_use.order.address(), hot_columns.bytes())?;
            let [hot_uses] = work.count(|total| {
                queue.run(Plain::RankHot, count, [hot_columns.address(), count, uses.address(), total])
            })?;
            let share = 100 * hot_uses as usize / entries;
            if share < LEAST_SHARE {
                return Ok(None);
            }

            let (codes, row_ranks, chunk_ranks) =
                (work.indices(chunks * CHUNK)?, work.indices(rows)?, work.indices(chunks)?);
            queue.run(
                Plain::HotCodes,
                codes.len(),
                [columns, entries, codes.len(), uses.address(), codes.address()],
            )?;
            queue.run(Plain::MarkRowEnds, rows, [offsets, rows, codes.address(), row_ranks.address()])?;
            scan::exclusive(work, &row_ranks, rows)?;
            queue.run(
                Plain::ChunkRanks,
                chunks,
                [offsets, rows, row_ranks.address(), chunks, chunk_ranks.address()],
            )?;
            (share, [codes.keep(), hot_columns.keep(), row_ranks.keep(), chunk_ranks.keep()])
        };

        let hot_bytes = count * element.size();
        let resident = (queue.limits().multiprocessors * RESIDENT_THREADS).min(chunks * WARP);
        let launches = [
            launch(queue, Family::HotGather, element, count, MAX_THREADS)?,
            Launch {
                shared_bytes: hot_bytes,
                ..launch(queue, Family::HotSums, element, resident, RESIDENT_THREADS)?
            },
            launch(queue, Family::HotFinish, element, rows, MAX_THREADS)?,
        ];
        let starts = [0, hot_bytes, hot_bytes + rows.min(entries) * element.sum_size()];
        let why = format!(
            "the {count} most used elements of x in shared memory, as they serve {share}% of the entries"
        );
        Ok(Some((
            Self { tables, starts, launches, workspace_bytes: starts[2] + chunks * element.sum_size() },
            why,
        )))
    }

    pub fn bytes(&self) -> usize {
        self.tables.iter().map(RawBuffer::bytes).sum()
    }

    /// # Safety
    /// As for `Schedule::run`.
    pub unsafe fn run(&self, product: super::Arguments, workspace: usize, queue: &Queue<'_>) -> Result<()> {
        let (tables, hot_count) = (self.tables.each_ref().map(RawBuffer::address), self.tables[1].len());
        let arguments =
            Arguments { product, tables, workspace: self.starts.map(|start| workspace + start), hot_count };
        // SAFETY: the caller's promises.
        self.launches.iter().try_for_each(|launch| unsafe { queue.launch(launch, &arguments) })
    }
}
