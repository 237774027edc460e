//! The launches of kernels/triangles/count.cuh that count by intersection.

use super::wedges::Wedges;
use crate::device::cuda::Queue;
use crate::device::cuda::table::{MAX_THREADS, Plain};
use crate::device::{RawBuffer, Work};
use crate::error::Result;
use crate::graph::lower::Lower;
use crate::primitives::indices::{offsets_from_rows, rows_from_offsets};
use crate::primitives::scan;
use crate::primitives::sort::address;
use crate::scalar::ElementType::I32;

/// From this degree on, a middle vertex is busy: it is worth a thread block and a bitmap.
const BUSY_DEGREE: usize = 48;

/// The busy vertices' edges, in shares for thread blocks.
pub(super) struct Tasks {
    offsets: RawBuffer,
    vertices: RawBuffer,
    count: usize,
    /// The first edge whose middle vertex is not busy.
    first_quiet: usize,
}

impl Tasks {
    pub fn new(lower: &Lower, edge_offsets: &RawBuffer, work: &Work<'_>, queue: &Queue<'_>) -> Result<Self> {
        let word = |buffer: &RawBuffer, place| work.read_words(buffer, place).map(|[word]| word as usize);
        let quiet_key = lower.vertices.saturating_sub(BUSY_DEGREE);
        let busy = word(&*offsets_from_rows(work, &lower.keys, lower.vertices, quiet_key)?, quiet_key)?;
        let offsets = work.zeros(I32, busy + 1)?;
        // SAFETY: the busy vertices come first, and each has offsets of both kinds.
        unsafe {
            queue.run(
                Plain::CountTasks,
                busy,
                [lower.offsets.address(), edge_offsets.address(), busy, offsets.address()],
            )?
        };
        scan::exclusive(work, &offsets, busy + 1)?;
        let count = word(&offsets, busy)?;
        let vertices = rows_from_offsets(work, &offsets, busy, count)?.keep();
        Ok(Self { offsets: offsets.keep(), vertices, count, first_quiet: word(edge_offsets, busy)? })
    }

    pub fn count(
        &self,
        lower: &Lower,
        wedges: &Wedges,
        per_vertex: Option<&RawBuffer>,
        work: &Work<'_>,
        queue: &Queue<'_>,
    ) -> Result<u64> {
        let [offsets, columns, starts, ends, middles] =
            [&lower.offsets, &lower.columns, &wedges.starts, &wedges.ends, &wedges.middles]
                .map(RawBuffer::address);
        let [edge_offsets, task_offsets, task_vertices] =
            [&wedges.offsets, &self.offsets, &self.vertices].map(RawBuffer::address);
        let (vertices, edges, counts, first) =
            (lower.vertices, lower.edges, address(per_vertex), self.first_quiet);
        // SAFETY: the wedges and the tasks are those of this graph.
        work.total(|total| unsafe {
            let arguments = [
                offsets,
                columns,
                starts,
                ends,
                vertices,
                counts,
                edge_offsets,
                task_offsets,
                task_vertices,
                total,
            ];
            queue.run(Plain::CountBusy, self.count * MAX_THREADS, arguments)?;
            queue.run(
                Plain::CountQuiet,
                edges - first,
                [offsets, columns, starts, ends, vertices, counts, middles, first, edges, total],
            )
        })
    }
}
