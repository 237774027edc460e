//! Multilevel nested dissection, on all threads.
//!
//! A small separator cuts the graph in two, and is ordered after both parts. Each part is seeded by its
//! place in that tree, and work is shared out by sizes alone, so threads cannot change the result.

mod coarsen;
mod leaves;
mod levels;
mod locality;
mod multilevel;
mod refine;
mod separator;

use refine::SEPARATOR;
use separator::Texture;

use super::adjacency::{Adjacency, scramble};
use super::minimum_degree::minimum_degree;
use crate::device::Stream;
use crate::device::cpu::{map_parts, zeros};
use crate::error::{Result, collected, reserve};
use crate::matrix::{Format, Storage};
use crate::ops::convert::{converting, entry_rows};
use crate::scalar::with_scalar;

/// Parts of up to so many vertices are ordered by minimum degree.
const LARGEST_LEAF: usize = 160;

/// Smaller parts stay on their thread.
const SMALLEST_TASK: usize = 1000;

/// Is told of each further share of the work that is done, on any thread. An error stops the ordering.
pub(crate) type Watcher<'a> = &'a (dyn Fn(f64) -> Result<()> + Sync);

/// A row with more entries counts as dense, as it does for approximate minimum degree.
pub(crate) fn densest_row(rows: usize) -> usize {
    (10 * rows.isqrt()).max(16)
}

/// The order of a matrix's rows, for callers.
pub(crate) fn order(a: &Storage, stream: Option<&Stream>) -> Result<Vec<i32>> {
    a.expect_exactly_square("a")?;
    let (offsets, columns) = converting(a, stream, |cx| {
        with_scalar!(a.element(), |T| {
            let rows = entry_rows::<T>(cx, a, a.format == Format::Csc)?;
            Ok((
                cx.download(rows.offsets.view())?,
                cx.download(rows.columns.view())?,
            ))
        })
    })?;
    let graph = Adjacency::of_pattern(&offsets, &columns, |row| row)?;
    let order = match graph.nodes()? {
        Some((nodes, graph)) => nodes.members_in_order(&dissect(&graph, &|_| Ok(()))?)?,
        None => dissect(&graph, &|_| Ok(()))?,
    };
    collected(order.into_iter().map(|row| row as i32))
}

/// The vertices in the order of their elimination.
pub(crate) fn dissect(graph: &Adjacency, watcher: Watcher<'_>) -> Result<Vec<u32>> {
    let Some(local) = locality::renumber(graph)? else {
        return dissect_as_numbered(graph, watcher);
    };
    let order = dissect_as_numbered(&local.graph, watcher)?;
    collected(
        order
            .into_iter()
            .map(|vertex| local.originals[vertex as usize]),
    )
}

fn dissect_as_numbered(graph: &Adjacency, watcher: Watcher<'_>) -> Result<Vec<u32>> {
    let mut order = collected(0..graph.len() as u32)?;
    let dissection = Dissection {
        whole: graph,
        watcher,
    };
    // Dense rows would join every part to every other, so they come last.
    let densest = densest_row(graph.len());
    let sides = (0..graph.len()).map(|vertex| match graph.degree(vertex) > densest {
        true => SEPARATOR,
        false => 0,
    });
    let sides = collected(sides)?;
    if sides.contains(&SEPARATOR) || graph.len() <= LARGEST_LEAF {
        dissection.order_sides(graph, &sides, &mut order, Texture::Unknown, 0)?;
    } else {
        dissection.order_part(graph, &mut order, Texture::Unknown, 0)?;
    }
    Ok(order)
}

struct Dissection<'a> {
    whole: &'a Adjacency,
    watcher: Watcher<'a>,
}

impl Dissection<'_> {
    /// `labels` has the number of each of the part's vertices in the whole graph. It puts them in order.
    fn order_part(
        &self,
        part: &Adjacency,
        labels: &mut [u32],
        texture: Texture,
        seed: u64,
    ) -> Result<()> {
        let (sides, texture) = separator::find(part, texture, seed)?;
        // A graph without small separators, such as the core of a social network, would be peeled for ever.
        let count = |side| sides.iter().filter(|&&other| other == side).count();
        if count(0).min(count(1)) <= part.len() / 32 {
            let order = collected(
                minimum_degree(part, self.watcher)?
                    .into_iter()
                    .map(|vertex| labels[vertex as usize]),
            )?;
            labels.copy_from_slice(&order);
            return self.report(labels.len());
        }
        self.order_sides(part, &sides, labels, texture, seed)
    }

    fn order_sides(
        &self,
        part: &Adjacency,
        sides: &[u8],
        labels: &mut [u32],
        texture: Texture,
        seed: u64,
    ) -> Result<()> {
        let mut vertices = [Vec::new(), Vec::new(), Vec::new()];
        for (side, list) in (0..).zip(&mut vertices) {
            reserve(list, sides.iter().filter(|&&other| other == side).count())?;
        }
        let mut numbers = zeros::<u32>(part.len())?;
        for ((vertex, &side), number) in (0..).zip(sides).zip(&mut numbers) {
            let list = &mut vertices[usize::from(side)];
            *number = list.len() as u32;
            list.push(vertex);
        }
        let old_labels = collected(labels.iter().copied())?;
        for (label, &vertex) in labels.iter_mut().zip(vertices.iter().flatten()) {
            *label = old_labels[vertex as usize];
        }
        self.report(vertices[usize::from(SEPARATOR)].len())?;

        let order_side = |(side, labels): (u8, &mut [u32])| {
            if labels.len() <= LARGEST_LEAF {
                leaves::order(self.whole, labels);
                return self.report(labels.len());
            }
            let is_kept = |vertex: usize| sides[vertex] == side;
            let graph = part.subgraph(&vertices[usize::from(side)], &numbers, is_kept)?;
            self.order_part(&graph, labels, texture, scramble(seed ^ u64::from(side)))
        };
        let (first, rest) = labels.split_at_mut(vertices[0].len());
        let halves = [(0, first), (1, &mut rest[..vertices[1].len()])];
        if part.len() < SMALLEST_TASK {
            return halves.into_iter().try_for_each(order_side);
        }
        map_parts(halves, order_side).collect()
    }

    fn report(&self, vertices: usize) -> Result<()> {
        (self.watcher)(vertices as f64 / self.whole.len().max(1) as f64)
    }
}
