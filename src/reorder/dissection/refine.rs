//! Shrinks a separator by moving its vertices, after Fiduccia and Mattheyses.
//!
//! A vertex that leaves the separator for one side pulls in its neighbours from the other. A pass moves
//! vertices to one side only, best first, and then returns to the best state that it has seen.

use std::collections::BinaryHeap;

use crate::device::cpu::zeros;
use crate::error::{Result, collected, filled};
use crate::reorder::adjacency::{Adjacency, Groups};

/// The two sides are 0 and 1.
pub(super) const SEPARATOR: u8 = 2;

// These were chosen by the fill on grids and on Delaunay meshes, in two and three dimensions.
const MOST_PASSES: usize = 20;

/// A pass ends after twice as many fruitless moves as the separator has vertices, within these bounds,
/// or when the cost has grown by the factor.
const LEAST_PATIENCE: usize = 10;
const MOST_PATIENCE: usize = 3000;
const MOST_LOSS: f64 = 1.3;

/// The difference of the sides' weights over the total costs its square times this. Past the limit it
/// costs as much as a separator of that weight.
const IMBALANCE_COST: f64 = 1.5;
const MOST_IMBALANCE: f64 = 0.4;

#[derive(Clone)]
pub(super) struct Cut {
    pub sides: Vec<u8>,
    pub separator: Vec<u32>,
    /// Those of the two sides, and of the separator.
    pub weights: [i64; 3],
}

/// What a cut is judged by: a small separator, between parts of like size.
pub(super) fn cost([first, second, separator]: [i64; 3]) -> f64 {
    let total = (first + second + separator) as f64;
    let imbalance = (first - second).abs() as f64 / total;
    let excess = (imbalance - MOST_IMBALANCE).max(0.0);
    (separator as f64 + 0.5) * (1.0 + IMBALANCE_COST * imbalance * imbalance) + excess * total
}

impl Cut {
    pub fn cost(&self) -> f64 {
        cost(self.weights)
    }

    pub fn is_balanced(&self) -> bool {
        let [first, second, separator] = self.weights;
        4 * first.min(second) >= first + second + separator
    }

    /// The same cut of the graph that `groups` were formed in.
    pub fn project(&self, groups: &Groups) -> Result<Self> {
        let members = |&group: &u32| groups.members(group as usize);
        let sides = groups
            .group_of
            .iter()
            .map(|&group| self.sides[group as usize]);
        Ok(Self {
            sides: collected(sides)?,
            separator: self.separator.iter().flat_map(members).copied().collect(),
            weights: self.weights,
        })
    }
}

/// Room for the passes over graphs up to some size.
pub(super) struct Refiner {
    /// For a vertex of the separator, how much lighter its move would make that.
    gains: Vec<i32>,
    /// Keys are a gain, and then a place in `queued`. Gains only rise, so a vertex's latest key is its
    /// first to come out. Taking the latest of equal gains saved 7% of the fill.
    queue: BinaryHeap<u64>,
    queued: Vec<u32>,
    /// The vertices that changed sides in this pass, each with the side that it left.
    changes: Vec<(u32, u8)>,
}

impl Refiner {
    pub fn new(vertices: usize) -> Result<Self> {
        Ok(Self {
            gains: zeros(vertices)?,
            queue: BinaryHeap::with_capacity(512),
            queued: Vec::with_capacity(1024),
            changes: Vec::with_capacity(512),
        })
    }

    /// A cut whose first side has grown from `start` to half of the graph.
    pub fn grow(&mut self, graph: &Adjacency, start: usize) -> Result<Cut> {
        let total = graph.weights.iter().map(|&weight| i64::from(weight)).sum();
        let mut cut = Cut {
            sides: filled(1, graph.len())?,
            separator: Vec::new(),
            weights: [0, total, 0],
        };
        self.begin(graph, &cut, 0);
        // It goes on in another component when one is used up.
        let mut starts = (start..graph.len()).chain(0..start);
        while cut.weights[0] < cut.weights[1] {
            if let Some(vertex) = self.best(&cut) {
                self.shift(graph, &mut cut, vertex, 0);
            } else if let Some(vertex) = starts.find(|&vertex| cut.sides[vertex] == 1) {
                self.pull(graph, &mut cut, vertex, 1);
            }
        }
        self.end(&mut cut);
        Ok(cut)
    }

    pub fn refine(&mut self, graph: &Adjacency, cut: &mut Cut) {
        let mut to = u8::from(cut.weights[1] < cut.weights[0]);
        let mut failures = 0;
        for _ in 0..MOST_PASSES {
            failures = if self.pass(graph, cut, to) {
                0
            } else {
                failures + 1
            };
            if failures == 2 {
                break;
            }
            to ^= 1;
        }
    }

    /// Says whether the cut has improved.
    fn pass(&mut self, graph: &Adjacency, cut: &mut Cut, to: u8) -> bool {
        self.begin(graph, cut, to);
        let patience = (2 * cut.separator.len()).clamp(LEAST_PATIENCE, MOST_PATIENCE);
        let mut best_cost = cut.cost();
        let mut best_weights = cut.weights;
        let mut best_changes = 0;
        let mut fruitless = 0;
        while let Some(vertex) = self.best(cut) {
            self.shift(graph, cut, vertex, to);
            fruitless += 1;
            let cost = cut.cost();
            if cost < best_cost {
                best_cost = cost;
                best_weights = cut.weights;
                best_changes = self.changes.len();
                fruitless = 0;
            } else if fruitless > patience || cost > MOST_LOSS * best_cost {
                break;
            }
        }
        for (vertex, side) in self.changes.drain(best_changes..).rev() {
            cut.sides[vertex as usize] = side;
        }
        cut.weights = best_weights;
        self.end(cut);
        best_changes > 0
    }

    fn begin(&mut self, graph: &Adjacency, cut: &Cut, to: u8) {
        self.queue.clear();
        self.queued.clear();
        self.changes.clear();
        for &vertex in &cut.separator {
            let pulled = graph.neighbours(vertex as usize).iter().map(|&neighbour| {
                let is_pulled = cut.sides[neighbour as usize] == to ^ 1;
                graph.weights[neighbour as usize] * u32::from(is_pulled)
            });
            let gain = graph.weights[vertex as usize] as i32 - pulled.sum::<u32>() as i32;
            self.enqueue(vertex, gain);
        }
    }

    /// Brings the list of the separator's vertices up to date.
    fn end(&self, cut: &mut Cut) {
        let pulled = self.changes.iter().filter(|change| change.1 != SEPARATOR);
        cut.separator.extend(pulled.map(|change| change.0));
        cut.separator
            .retain(|&vertex| cut.sides[vertex as usize] == SEPARATOR);
    }

    #[inline]
    fn enqueue(&mut self, vertex: u32, gain: i32) {
        self.gains[vertex as usize] = gain;
        let rank = (i64::from(gain) - i64::from(i32::MIN)) as u64;
        let place = self.queued.len() as u32;
        self.queue.push(rank << 32 | u64::from(place));
        self.queued.push(vertex);
    }

    fn best(&mut self, cut: &Cut) -> Option<usize> {
        loop {
            let vertex = self.queued[self.queue.pop()? as u32 as usize] as usize;
            if cut.sides[vertex] == SEPARATOR {
                return Some(vertex);
            }
        }
    }

    #[inline]
    fn set_side(&mut self, graph: &Adjacency, cut: &mut Cut, vertex: usize, side: u8) {
        let earlier = std::mem::replace(&mut cut.sides[vertex], side);
        self.changes.push((vertex as u32, earlier));
        cut.weights[usize::from(earlier)] -= i64::from(graph.weights[vertex]);
        cut.weights[usize::from(side)] += i64::from(graph.weights[vertex]);
    }

    /// Moves a vertex out of the separator.
    fn shift(&mut self, graph: &Adjacency, cut: &mut Cut, vertex: usize, to: u8) {
        self.set_side(graph, cut, vertex, to);
        for &neighbour in graph.neighbours(vertex) {
            if cut.sides[neighbour as usize] == to ^ 1 {
                self.pull(graph, cut, neighbour as usize, to ^ 1);
            }
        }
    }

    /// Moves a vertex into the separator.
    fn pull(&mut self, graph: &Adjacency, cut: &mut Cut, vertex: usize, from: u8) {
        self.set_side(graph, cut, vertex, SEPARATOR);
        let weight = graph.weights[vertex] as i32;
        let mut gain = weight;
        for &neighbour in graph.neighbours(vertex) {
            let side = cut.sides[neighbour as usize];
            gain -= graph.weights[neighbour as usize] as i32 * i32::from(side == from);
            if side == SEPARATOR {
                self.enqueue(neighbour, self.gains[neighbour as usize] + weight);
            }
        }
        self.enqueue(vertex as u32, gain);
    }
}
