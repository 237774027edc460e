//! A graph as the strict lower triangle of its adjacency matrix, with vertices in the order of
//! decreasing degree.
//!
//! Each edge is then kept by its end of lower degree, so no row has more than sqrt(2 edges)
//! entries.

use super::numbering::Numbered;
use crate::device::cpu::{Chunks, for_each_part};
use crate::device::cuda::kernels;
use crate::device::{Array, Context, View};
use crate::error::Result;
use crate::primitives::compress::{Compressed, Entries};
use crate::primitives::indices::rows_from_offsets;
use crate::primitives::sort;

/// The edges that one CPU task folds.
const CHUNK: usize = 1 << 16;

pub(super) struct Lower {
    pub vertices: usize,
    pub edges: usize,
    /// For each vertex in the order of the ids, its degree and its row.
    pub degrees: Array<i32>,
    pub ranks: Array<i32>,
    /// For each row, the number of vertices less one and less its degree. These are sorted.
    pub keys: Array<i32>,
    pub offsets: Array<i32>,
    /// Zeros follow the columns, up to a multiple of four.
    padded_columns: Array<i32>,
}

impl Lower {
    pub fn new(cx: &Context<'_>, graph: &Numbered) -> Result<Self> {
        let vertices = graph.vertices;
        let (sources, targets) = graph.ends();
        let simple = Folded::new(cx, sources, targets, View::default(), vertices)?
            .entries(vertices + 1, vertices)
            .distinct(cx)?;
        // This leaves out the spare row of loops.
        let offsets = simple.offsets.view().slice(..=vertices);
        let edges = cx.get(offsets, vertices)? as usize;
        let columns = simple.columns.view().slice(..edges);

        let degrees = degrees(cx, offsets, columns)?;
        let (keys, ranks) = rank(cx, degrees.view())?;
        let oriented = Folded::new(
            cx,
            rows_from_offsets(cx, offsets, edges)?.view(),
            columns,
            ranks.view(),
            vertices,
        )?;
        drop(simple);
        let Compressed { offsets, columns } = oriented.entries(vertices, vertices).sort(cx)?;
        let mut padded_columns = cx.zeros(edges.next_multiple_of(4))?;
        cx.copy(columns.view(), padded_columns.view_mut())?;
        Ok(Self {
            vertices,
            edges,
            degrees,
            ranks,
            keys,
            offsets,
            padded_columns,
        })
    }

    pub fn columns(&self) -> View<'_, i32> {
        self.padded_columns.view().slice(..self.edges)
    }
}

/// Edges in the lower triangle. Loops are in a spare row.
struct Folded {
    rows: Array<i32>,
    columns: Array<i32>,
}

impl Folded {
    /// The vertices take their `ranks` as their numbers, unless those are absent.
    fn new(
        cx: &Context<'_>,
        sources: View<'_, i32>,
        targets: View<'_, i32>,
        ranks: View<'_, i32>,
        spare_row: usize,
    ) -> Result<Self> {
        let count = sources.len();
        let mut folded = Self {
            rows: cx.array(count)?,
            columns: cx.array(count)?,
        };
        let rows = folded.rows.view_mut();
        let columns = folded.columns.view_mut();
        if cx.is_gpu() {
            cx.launch(
                count,
                kernels::FoldEdges {
                    sources,
                    targets,
                    count,
                    ranks,
                    spare_row,
                    rows,
                    columns,
                },
            )?;
            return Ok(folded);
        }
        let ends = [sources.host(), targets.host()];
        let ranks = ranks.present().map(View::host);
        let parts = (
            Chunks::new(rows.host(), CHUNK),
            Chunks::new(columns.host(), CHUNK),
        );
        for_each_part(count.div_ceil(CHUNK), parts, |chunk, (rows, columns)| {
            for (edge, (row, column)) in (chunk * CHUNK..).zip(rows.iter_mut().zip(columns)) {
                let [a, b] =
                    ends.map(|end| ranks.map_or(end[edge], |ranks| ranks[end[edge] as usize]));
                (*row, *column) = if a == b {
                    (spare_row as i32, 0)
                } else {
                    (a.max(b), a.min(b))
                };
            }
        });
        Ok(folded)
    }

    fn entries(&self, row_count: usize, col_count: usize) -> Entries<'_> {
        Entries {
            rows: self.rows.view(),
            columns: self.columns.view(),
            row_count,
            col_count,
            has_sorted_columns: false,
        }
    }
}

fn degrees(cx: &Context<'_>, offsets: View<'_, i32>, columns: View<'_, i32>) -> Result<Array<i32>> {
    let vertices = offsets.len() - 1;
    let edges = columns.len();
    let mut degrees = cx.zeros(vertices)?;
    if cx.is_gpu() {
        cx.launch(
            vertices.max(edges),
            kernels::CountDegrees {
                offsets,
                columns,
                vertices,
                edges,
                degrees: degrees.view_mut(),
            },
        )?;
    } else {
        let degrees = degrees.host_mut();
        degrees
            .iter_mut()
            .zip(offsets.host().windows(2))
            .for_each(|(degree, row)| *degree = row[1] - row[0]);
        columns
            .host()
            .iter()
            .for_each(|&column| degrees[column as usize] += 1);
    }
    Ok(degrees)
}

/// The sorted keys, and each vertex's place among them. Vertices of one degree keep their order.
fn rank(cx: &Context<'_>, degrees: View<'_, i32>) -> Result<(Array<i32>, Array<i32>)> {
    let vertices = degrees.len();
    let mut keys = cx.array(vertices)?;
    match cx.is_gpu() {
        true => cx.launch(
            vertices,
            kernels::DegreeKeys {
                degrees,
                vertices,
                keys: keys.view_mut(),
            },
        )?,
        false => keys
            .host_mut()
            .iter_mut()
            .zip(degrees.host())
            .for_each(|(key, degree)| *key = vertices as i32 - 1 - degree),
    }
    let sorted = sort::stable(cx, keys.view(), vertices)?;
    let order = sorted.partners.view();
    // The keys' memory takes the ranks.
    let mut ranks = keys;
    if cx.is_gpu() {
        cx.launch(
            vertices,
            kernels::InvertOrder {
                order,
                count: vertices,
                ranks: ranks.view_mut(),
            },
        )?;
    } else {
        let ranks = ranks.host_mut();
        order
            .host()
            .iter()
            .zip(0..)
            .for_each(|(&vertex, rank)| ranks[vertex as usize] = rank);
    }
    Ok((sorted.keys, ranks))
}
