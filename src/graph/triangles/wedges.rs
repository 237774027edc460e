//! Counting by intersection.
//!
//! A triangle is w < v < u in the order of the rows. So for each edge (u, v), the entries of row u before v are
//! the far ends of wedges, and those that row v has too close them. The edges are listed by their middle vertex
//! v, so that its row is prepared once for all of them.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use super::cuda::Tasks;
use crate::device::cpu::{Workspaces, map_parts, ranges};
use crate::device::{RawBuffer, Temporary, Work};
use crate::error::Result;
use crate::graph::lower::Lower;
use crate::primitives::compress::Entries;
use crate::primitives::indices::{Gather, rows_from_offsets, span};
use crate::primitives::sort::Cargo;

/// The edges that one CPU task takes.
const CHUNK: usize = 1 << 12;

/// Its buffers are finished, and private.
pub(super) struct Wedges {
    /// Where each middle vertex's edges start.
    pub offsets: RawBuffer,
    /// For each edge, its middle vertex, and where its wedges start and end among the columns of L.
    pub middles: RawBuffer,
    pub starts: RawBuffer,
    pub ends: RawBuffer,
    tasks: Option<Tasks>,
}

impl Wedges {
    pub fn new(lower: &Lower, work: &Work<'_>) -> Result<Self> {
        let Lower { vertices, edges, .. } = *lower;
        let (rows, starts) =
            (rows_from_offsets(work, &lower.offsets, vertices, edges)?, work.indices(edges)?);
        // SAFETY: each edge's row has an offset.
        unsafe {
            Gather { order: Some(rows.keep()), count: edges, unit: 1, conjugate: false }.run(
                work,
                &lower.offsets,
                &starts,
            )?
        };
        // This is the transpose, with the start of each row standing in for its number.
        let sorted = Entries {
            rows: &lower.columns,
            columns: &starts,
            count: edges,
            row_count: vertices,
            col_count: edges,
            columns_rise: true,
        }
        .sort(work, Cargo::Positions)?;
        let middles = rows_from_offsets(work, &sorted.offsets, vertices, edges)?;
        let tasks = work.queue().map(|queue| Tasks::new(lower, &sorted.offsets, work, queue)).transpose()?;
        let ends = sorted.cargo.expect("the sort had a cargo");
        let [offsets, middles, starts, ends] =
            [sorted.offsets, middles, sorted.columns, ends].map(Temporary::keep);
        Ok(Self { offsets, middles, starts, ends, tasks })
    }

    /// The number of triangles. It adds those at each row to `per_vertex`, which has a 64-bit count for each.
    pub fn count(&self, lower: &Lower, per_vertex: Option<&RawBuffer>, work: &Work<'_>) -> Result<u64> {
        match self.tasks.as_ref().zip(work.queue()) {
            Some((tasks, queue)) => tasks.count(lower, self, per_vertex, work, queue),
            None => self.on_host(lower, per_vertex),
        }
    }

    fn on_host(&self, lower: &Lower, per_vertex: Option<&RawBuffer>) -> Result<u64> {
        let Lower { vertices, edges, .. } = *lower;
        // SAFETY: the arrays are on the CPU with these lengths, and only the counts are written, atomically.
        let (offsets, [columns, middles, starts, ends], per_vertex) = unsafe {
            (
                lower.offsets.host_slice::<i32>(vertices + 1),
                [&lower.columns, &self.middles, &self.starts, &self.ends]
                    .map(|array| array.host_slice::<i32>(edges)),
                per_vertex.map(|counts| counts.host_slice::<AtomicU64>(vertices)),
            )
        };
        let (flags, tallies) = (
            Workspaces::<u8>::new(vertices),
            Workspaces::<u32>::new(if per_vertex.is_some() { vertices } else { 0 }),
        );
        let counts = map_parts(ranges(edges, CHUNK), |part| {
            let (mut flags, mut tallies, mut total, mut edge) =
                (flags.take()?, tallies.take()?, 0, part.start);
            let (flags, tallies) = (&mut *flags, &mut *tallies);
            for run in middles[part].chunk_by(|a, b| a == b) {
                let (row, before) = (&columns[span(offsets, run[0] as usize)], total);
                row.iter().for_each(|&far| flags[far as usize] = 1);
                for (&start, &end) in starts[edge..].iter().zip(&ends[edge..][..run.len()]) {
                    let wedges = &columns[start as usize..end as usize];
                    let closed = wedges.iter().map(|&far| u64::from(flags[far as usize])).sum::<u64>();
                    if let Some(counts) = per_vertex.filter(|_| closed > 0) {
                        wedges
                            .iter()
                            .for_each(|&far| tallies[far as usize] += u32::from(flags[far as usize]));
                        counts[offsets.partition_point(|&offset| offset <= end) - 1]
                            .fetch_add(closed, Relaxed);
                    }
                    total += closed;
                }
                row.iter().for_each(|&far| flags[far as usize] = 0);
                if let Some(counts) = per_vertex.filter(|_| total > before) {
                    counts[run[0] as usize].fetch_add(total - before, Relaxed);
                    row.iter().for_each(|&far| {
                        _ = counts[far as usize]
                            .fetch_add(std::mem::take(&mut tallies[far as usize]).into(), Relaxed)
                    });
                }
                edge += run.len();
            }
            Ok(total)
        });
        counts.sum()
    }
}
