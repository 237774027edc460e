//! The launches of kernels/triangles/count.cuh that count by intersection.

use super::wedges::Wedges;
use crate::device::cuda::{Shape, kernels};
use crate::device::{Array, Context, View, ViewMut};
use crate::error::Result;
use crate::graph::lower::Lower;
use crate::primitives::indices::{offsets_from_rows, rows_from_offsets};
use crate::primitives::scan;

/// From this degree on, a middle vertex is busy: it is worth a thread block and a bitmap.
const BUSY_DEGREE: usize = 48;

/// The busy vertices' edges, in shares for thread blocks.
pub(super) struct Tasks {
    offsets: Array<i32>,
    vertices: Array<i32>,
    /// The first edge whose middle vertex is not busy.
    first_quiet: usize,
}

impl Tasks {
    pub fn new(cx: &Context<'_>, lower: &Lower, edge_offsets: View<'_, i32>) -> Result<Self> {
        // The busy vertices come first.
        let quiet_key = lower.vertices.saturating_sub(BUSY_DEGREE);
        let busy = cx.get(
            offsets_from_rows(cx, lower.keys.view(), quiet_key)?.view(),
            quiet_key,
        )? as usize;
        let mut offsets = cx.zeros(busy + 1)?;
        cx.launch(
            busy,
            kernels::CountTasks {
                offsets: lower.offsets.view(),
                edge_offsets,
                busy,
                tasks: offsets.view_mut(),
            },
        )?;
        scan::exclusive(cx, offsets.view_mut())?;
        let vertices =
            rows_from_offsets(cx, offsets.view(), cx.get(offsets.view(), busy)? as usize)?;
        Ok(Self {
            offsets,
            vertices,
            first_quiet: cx.get(edge_offsets, busy)? as usize,
        })
    }

    pub fn count(
        &self,
        cx: &Context<'_>,
        lower: &Lower,
        wedges: &Wedges,
        mut per_vertex: ViewMut<'_, u64>,
    ) -> Result<u64> {
        let Lower {
            vertices, edges, ..
        } = *lower;
        let offsets = lower.offsets.view();
        let columns = lower.columns();
        let starts = wedges.starts.view();
        let ends = wedges.ends.view();
        let [total] = cx.counters(|mut total| {
            let busy = kernels::CountBusy {
                offsets,
                columns,
                starts,
                ends,
                vertices,
                per_vertex: per_vertex.by_ref(),
                edge_offsets: wedges.offsets.view(),
                task_offsets: self.offsets.view(),
                task_vertices: self.vertices.view(),
                total: total.by_ref(),
            };
            cx.launch(Shape::blocks(self.vertices.len()), busy)?;
            let middles = wedges.middles.view();
            let first = self.first_quiet;
            let quiet = kernels::CountQuiet {
                offsets,
                columns,
                starts,
                ends,
                vertices,
                per_vertex,
                middles,
                first,
                edges,
                total,
            };
            cx.launch(edges - first, quiet)
        })?;
        Ok(total)
    }
}
