//! A separator that is one level of a breadth-first search.
//!
//! On regular grids these run across the axes. They are then smaller than those of a coarse graph, which
//! has forgotten the grid.

use super::refine::{Cut, SEPARATOR, cost};
use crate::device::cpu::zeros;
use crate::error::{Result, filled};
use crate::reorder::adjacency::Adjacency;

/// A second search saved 3% of the fill on grids, and a third nothing.
const SEARCHES: usize = 2;

struct Search {
    /// The vertices in the order that they were reached.
    queue: Vec<u32>,
    /// Where each level ends in that.
    ends: Vec<usize>,
}

impl Search {
    fn new(graph: &Adjacency, start: u32) -> Result<Self> {
        let mut is_reached = filled(false, graph.len())?;
        let mut queue = zeros(graph.len() + 1)?;
        let mut ends = Vec::new();
        queue[0] = start;
        is_reached[start as usize] = true;
        let mut end = 1;
        let mut level = 0..end;
        while !level.is_empty() {
            ends.push(level.end);
            for place in level.clone() {
                for &neighbour in graph.neighbours(queue[place] as usize) {
                    queue[end] = neighbour;
                    let was_reached = std::mem::replace(&mut is_reached[neighbour as usize], true);
                    end += usize::from(!was_reached);
                }
            }
            level = level.end..end;
        }
        queue.truncate(end);
        Ok(Self { queue, ends })
    }

    fn level(&self, number: usize) -> &[u32] {
        let start = number
            .checked_sub(1)
            .map_or(0, |earlier| self.ends[earlier]);
        &self.queue[start..self.ends[number]]
    }

    fn farthest(&self, graph: &Adjacency) -> u32 {
        let last = self.level(self.ends.len() - 1).iter().copied();
        last.min_by_key(|&vertex| graph.degree(vertex as usize))
            .expect("a level has a vertex")
    }

    /// The number of the cheapest level, and the weights that it leaves.
    fn cheapest(&self, graph: &Adjacency, total: i64) -> (usize, [i64; 3]) {
        let mut before = 0;
        let cuts = (0..self.ends.len()).map(|number| {
            let weights = self
                .level(number)
                .iter()
                .map(|&vertex| graph.weights[vertex as usize]);
            let weight = i64::from(weights.sum::<u32>());
            before += weight;
            (number, [before - weight, total - before, weight])
        });
        cuts.min_by(|a, b| cost(a.1).total_cmp(&cost(b.1)))
            .expect("a search has a level")
    }
}

/// The cheapest level of a few searches, each from the far end of the one before.
pub(super) fn cut(graph: &Adjacency, total: i64) -> Result<Cut> {
    let first = (0..graph.len()).min_by_key(|&vertex| graph.degree(vertex));
    let mut start = first.expect("the graph has a vertex") as u32;
    let mut best: Option<(Search, usize, [i64; 3])> = None;
    for _ in 0..SEARCHES {
        let search = Search::new(graph, start)?;
        start = search.farthest(graph);
        let (number, weights) = search.cheapest(graph, total);
        if best
            .as_ref()
            .is_none_or(|best| cost(weights) < cost(best.2))
        {
            best = Some((search, number, weights));
        }
    }
    let (search, number, weights) = best.expect("there was a search");
    let mut sides = filled(1, graph.len())?;
    for &vertex in &search.queue[..search.ends[number]] {
        sides[vertex as usize] = 0;
    }
    let separator = search.level(number).to_vec();
    for &vertex in &separator {
        sides[vertex as usize] = SEPARATOR;
    }
    Ok(Cut {
        sides,
        separator,
        weights,
    })
}
