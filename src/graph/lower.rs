//! A graph as the strict lower triangle of its adjacency matrix, with vertices in the order of falling degree.
//!
//! Each edge is then kept by its end of lower degree, so no row has more than sqrt(2 edges) entries.

use super::numbering::{Numbered, VertexIds};
use crate::device::cpu::map_parts;
use crate::device::cuda::table::Plain;
use crate::device::{RawBuffer, Temporary, Work};
use crate::error::Result;
use crate::primitives::compress::Entries;
use crate::primitives::indices::rows_from_offsets;
use crate::primitives::sort::{self, Cargo, address};
use crate::scalar::ElementType::I32;

/// The edges that one CPU task folds.
const CHUNK: usize = 1 << 16;

/// Its buffers are finished, and private.
pub(super) struct Lower {
    pub vertices: usize,
    pub edges: usize,
    pub ids: VertexIds,
    /// For each vertex in the order of the ids, its degree and its row.
    pub degrees: RawBuffer,
    pub ranks: RawBuffer,
    /// For each row, the number of vertices less one and less its degree. These rise.
    pub keys: RawBuffer,
    pub offsets: RawBuffer,
    /// They can be read up to a multiple of four.
    pub columns: RawBuffer,
}

impl Lower {
    pub fn new(graph: &Numbered, work: &Work<'_>) -> Result<Self> {
        let Numbered { vertices, count, ends: [sources, targets], .. } = graph;
        let vertices = *vertices;
        let (offsets, columns, _) = {
            let [rows, columns] = &fold([sources, targets], *count, None, vertices, work)?;
            Entries {
                rows,
                columns,
                count: *count,
                row_count: vertices + 1,
                col_count: vertices,
                columns_rise: false,
            }
            .distinct(work)?
        };
        let edges = work.read_words::<1>(&offsets, vertices)?[0] as usize;

        let degrees = degrees(&offsets, &columns, vertices, edges, work)?;
        let (keys, ranks) = rank(&degrees, vertices, work)?;
        let oriented = fold(
            [&*rows_from_offsets(work, &offsets, vertices, edges)?, &columns],
            edges,
            Some(&ranks),
            vertices,
            work,
        )?;
        drop((offsets, columns));
        let sorted = Entries {
            rows: &oriented[0],
            columns: &oriented[1],
            count: edges,
            row_count: vertices,
            col_count: vertices,
            columns_rise: false,
        }
        .sort(work, Cargo::None)?;
        let columns = work.zeros(I32, edges.next_multiple_of(4))?;
        // SAFETY: both have the edges, under the turn.
        unsafe { work.copy(columns.address(), sorted.columns.address(), edges * size_of::<i32>())? };
        let [degrees, ranks, keys, offsets, columns] =
            [degrees, ranks, keys, sorted.offsets, columns].map(Temporary::keep);
        Ok(Self { vertices, edges, ids: graph.ids.clone(), degrees, ranks, keys, offsets, columns })
    }
}

/// Puts each edge in the lower triangle, under the vertices' `ranks` if there are any. Loops go to a spare row.
fn fold<'a>(
    ends: [&RawBuffer; 2],
    count: usize,
    ranks: Option<&RawBuffer>,
    vertices: usize,
    work: &Work<'a>,
) -> Result<[Temporary<'a>; 2]> {
    let folded = [work.indices(count)?, work.indices(count)?];
    // SAFETY: the four lists have `count` vertices, each of which has a rank, under the turn.
    unsafe {
        if let Some(queue) = work.queue() {
            let [sources, targets, rows, columns] =
                [ends[0], ends[1], &folded[0], &folded[1]].map(RawBuffer::address);
            return queue
                .run(
                    Plain::FoldEdges,
                    count,
                    [sources, targets, count, address(ranks), vertices, rows, columns],
                )
                .map(|()| folded);
        }
        let ([sources, targets], ranks) = (
            ends.map(|list| list.host_slice::<i32>(count)),
            ranks.map(|ranks| ranks.host_slice::<i32>(vertices)),
        );
        let [rows, columns] =
            folded.each_ref().map(|list| list.host_slice_mut::<i32>(count).chunks_mut(CHUNK));
        map_parts(rows.zip(columns).enumerate(), |(chunk, (rows, columns))| {
            for (edge, (row, column)) in (chunk * CHUNK..).zip(rows.iter_mut().zip(columns)) {
                let [a, b] = [sources[edge], targets[edge]]
                    .map(|vertex| ranks.map_or(vertex, |ranks| ranks[vertex as usize]));
                (*row, *column) = if a == b { (vertices as i32, 0) } else { (a.max(b), a.min(b)) };
            }
        })
        .for_each(drop);
    }
    Ok(folded)
}

fn degrees<'a>(
    offsets: &RawBuffer,
    columns: &RawBuffer,
    vertices: usize,
    edges: usize,
    work: &Work<'a>,
) -> Result<Temporary<'a>> {
    let degrees = work.zeros(I32, vertices)?;
    // SAFETY: the rows are valid, and there is a degree for each vertex, under the turn.
    unsafe {
        if let Some(queue) = work.queue() {
            queue.run(
                Plain::CountDegrees,
                vertices.max(edges),
                [offsets.address(), columns.address(), vertices, edges, degrees.address()],
            )?;
        } else {
            let degrees = degrees.host_slice_mut::<i32>(vertices);
            degrees
                .iter_mut()
                .zip(offsets.host_slice::<i32>(vertices + 1).windows(2))
                .for_each(|(degree, row)| *degree = row[1] - row[0]);
            columns.host_slice::<i32>(edges).iter().for_each(|&column| degrees[column as usize] += 1);
        }
    }
    Ok(degrees)
}

/// The sorted keys, and each vertex's place among them. Vertices of one degree keep their order.
fn rank<'a>(degrees: &RawBuffer, vertices: usize, work: &Work<'a>) -> Result<(Temporary<'a>, Temporary<'a>)> {
    // The keys' memory takes the ranks.
    let own = work.indices(vertices)?;
    // SAFETY: every array has an element for each vertex, under the turn, and the order is a permutation.
    unsafe {
        match work.queue() {
            Some(queue) => {
                queue.run(Plain::DegreeKeys, vertices, [degrees.address(), vertices, own.address()])?
            }
            None => (own.host_slice_mut::<i32>(vertices).iter_mut().zip(degrees.host_slice::<i32>(vertices)))
                .for_each(|(key, degree)| *key = vertices as i32 - 1 - degree),
        }
        let sorted = sort::stable(work, &own, vertices, vertices)?;
        match work.queue() {
            Some(queue) => {
                queue.run(Plain::InvertOrder, vertices, [sorted.order.address(), vertices, own.address()])?
            }
            None => {
                let ranks = own.host_slice_mut::<i32>(vertices);
                sorted
                    .order
                    .host_slice::<i32>(vertices)
                    .iter()
                    .zip(0..)
                    .for_each(|(&vertex, rank)| ranks[vertex as usize] = rank);
            }
        }
        Ok((sorted.keys, own))
    }
}
