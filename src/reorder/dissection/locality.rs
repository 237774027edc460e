//! Renumbers a graph whose neighbours lie far apart, as a mesher leaves them.
//!
//! In the order of a breadth-first search they share the caches, and threads can match them within their own tasks.

use super::densest_row;
use crate::device::cpu::prefetch;
use crate::error::{Result, filled, reserve};
use crate::reorder::adjacency::{Adjacency, NONE};

/// Smaller graphs fit the caches in any order.
const SMALLEST: usize = 20_000;

/// Every so many vertices are looked at. A neighbour is far if it is an eighth of the graph away.
const SAMPLE_STEP: usize = 61;

pub(super) struct Renumbered {
    pub graph: Adjacency,
    /// The number that each vertex had.
    pub originals: Vec<u32>,
}

/// It gives nothing if the numbering will do.
pub(super) fn renumber(graph: &Adjacency) -> Result<Option<Renumbered>> {
    let len = graph.len();
    let sample = || (0..len).step_by(SAMPLE_STEP);
    let far = |vertex: usize| {
        graph
            .neighbours(vertex)
            .iter()
            .filter(|&&other| vertex.abs_diff(other as usize) > len / 8)
            .count()
    };
    let edges = sample().map(|vertex| graph.degree(vertex)).sum::<usize>();
    if len < SMALLEST || sample().map(far).sum::<usize>() <= edges / 8 {
        return Ok(None);
    }

    let densest = densest_row(len);
    let mut numbers = filled(NONE, len)?;
    let mut originals = Vec::new();
    reserve(&mut originals, len)?;
    let mut roots = 0..len as u32;
    for place in 0..len {
        if place == originals.len() {
            let root = roots
                .find(|&root| numbers[root as usize] == NONE)
                .expect("a vertex is left");
            numbers[root as usize] = place as u32;
            originals.push(root);
        }
        if let Some(&later) = originals.get(place + 8) {
            prefetch(graph.neighbours(later as usize), 0);
        }
        let neighbours = graph.neighbours(originals[place] as usize);
        for &neighbour in if neighbours.len() > densest {
            &[]
        } else {
            neighbours
        } {
            if numbers[neighbour as usize] == NONE {
                numbers[neighbour as usize] = originals.len() as u32;
                originals.push(neighbour);
            }
        }
    }
    Ok(Some(Renumbered {
        graph: graph.subgraph(&originals, &numbers, |_| true)?,
        originals,
    }))
}
