//! Counting by intersection.
//!
//! A triangle is w < v < u in the order of the rows. So for each edge (u, v), the entries of row u
//! before v are the far ends of wedges, and those that row v has too close them. The edges are
//! listed by their middle vertex v, so that its row is prepared once for all of them.

use std::sync::atomic::Ordering::Relaxed;

use super::cuda::Tasks;
use crate::device::cpu::{TaskArrays, atomic_counts, map_parts, ranges};
use crate::device::{Array, Context, ViewMut};
use crate::error::Result;
use crate::graph::lower::Lower;
use crate::primitives::compress::{Compressed, Entries};
use crate::primitives::indices::{Gather, rows_from_offsets, span};

/// The edges that one CPU task takes.
const CHUNK: usize = 1 << 12;

pub(super) struct Wedges {
    /// Where each middle vertex's edges start.
    pub offsets: Array<i32>,
    /// For each edge, its middle vertex, and where its wedges start and end among the columns of L.
    pub middles: Array<i32>,
    pub starts: Array<i32>,
    pub ends: Array<i32>,
    tasks: Option<Tasks>,
}

impl Wedges {
    pub fn new(cx: &Context<'_>, lower: &Lower) -> Result<Self> {
        let Lower {
            vertices, edges, ..
        } = *lower;
        let mut row_starts = cx.array(edges)?;
        let rows = rows_from_offsets(cx, lower.offsets.view(), edges)?;
        Gather {
            order: rows.view(),
            unit: 1,
        }
        .run(cx, lower.offsets.view(), row_starts.view_mut())?;
        drop(rows);
        // This is the transpose, with the start of each row standing in for its number.
        let transpose = Entries {
            rows: lower.columns(),
            columns: row_starts.view(),
            row_count: vertices,
            col_count: edges,
            has_sorted_columns: true,
        };
        let (
            Compressed {
                offsets,
                columns: starts,
            },
            ends,
        ) = transpose.sort_with_positions(cx)?;
        let middles = rows_from_offsets(cx, offsets.view(), edges)?;
        let tasks = cx
            .is_gpu()
            .then(|| Tasks::new(cx, lower, offsets.view()))
            .transpose()?;
        Ok(Self {
            offsets,
            middles,
            starts,
            ends,
            tasks,
        })
    }

    /// The number of triangles. It adds those at each row to `per_vertex`, unless that is absent.
    pub fn count(
        &self,
        cx: &Context<'_>,
        lower: &Lower,
        per_vertex: ViewMut<'_, u64>,
    ) -> Result<u64> {
        match &self.tasks {
            Some(tasks) => tasks.count(cx, lower, self, per_vertex),
            None => self.on_host(lower, per_vertex.host()),
        }
    }

    fn on_host(&self, lower: &Lower, per_vertex: &mut [u64]) -> Result<u64> {
        let Lower {
            vertices, edges, ..
        } = *lower;
        let offsets = lower.offsets.host();
        let columns = lower.columns().host();
        let [middles, starts, ends] = [&self.middles, &self.starts, &self.ends].map(Array::host);
        let flags = TaskArrays::<u8>::new(vertices);
        // The wedges of the present middle vertex that each far end has closed.
        let closed_at = TaskArrays::<u32>::new(per_vertex.len());
        let per_vertex = Some(atomic_counts(per_vertex)).filter(|counts| !counts.is_empty());
        let counts = map_parts(ranges(edges, CHUNK), |part| {
            let mut flags = flags.take()?;
            let mut closed_at = closed_at.take()?;
            let mut total = 0;
            let mut edge = part.start;
            let flags = &mut *flags;
            let closed_at = &mut *closed_at;
            for run in middles[part].chunk_by(|a, b| a == b) {
                let row = &columns[span(offsets, run[0] as usize)];
                let before = total;
                row.iter().for_each(|&far| flags[far as usize] = 1);
                for (&start, &end) in starts[edge..].iter().zip(&ends[edge..][..run.len()]) {
                    let wedges = &columns[start as usize..end as usize];
                    let closed = wedges
                        .iter()
                        .map(|&far| u64::from(flags[far as usize]))
                        .sum::<u64>();
                    if let Some(counts) = per_vertex.filter(|_| closed > 0) {
                        wedges.iter().for_each(|&far| {
                            closed_at[far as usize] += u32::from(flags[far as usize])
                        });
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
                            .fetch_add(std::mem::take(&mut closed_at[far as usize]).into(), Relaxed)
                    });
                }
                edge += run.len();
            }
            Ok(total)
        });
        counts.sum()
    }
}
