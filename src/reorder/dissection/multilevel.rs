//! Finds a separator in a coarse copy of the graph, and refines it in each finer one.

use super::coarsen;
use super::refine::{Cut, Refiner};
use crate::device::cpu::map_parts;
use crate::error::Result;
use crate::reorder::adjacency::{Adjacency, scramble};

/// Coarsening stops at so many vertices, and so many cuts are grown there. More of either gave under
/// 1% less fill on meshes.
const COARSEST: usize = 40;
const GROWN_CUTS: u64 = 2;

/// From this size on, a graph that is `TRIAL_SHRINKAGE` times smaller is cut `TRIALS` times over, and
/// the best cut goes on. That saved a tenth of the operations on Delaunay meshes.
const SMALLEST_WITH_TRIALS: usize = 5000;
const TRIAL_SHRINKAGE: usize = 30;
const TRIALS: u64 = 4;

/// `total` is the graph's weight.
pub(super) fn cut(graph: &Adjacency, total: i64, seed: u64, refiner: &mut Refiner) -> Result<Cut> {
    let has_trials = graph.len() >= SMALLEST_WITH_TRIALS;
    let search = Search {
        heaviest: (3 * total as usize / (2 * COARSEST)).max(2) as u32,
        trial_size: has_trials.then_some(graph.len() / TRIAL_SHRINKAGE),
    };
    search.cut(graph, seed, refiner)
}

#[derive(Clone, Copy)]
struct Search {
    /// The most that a coarse vertex may weigh.
    heaviest: u32,
    trial_size: Option<usize>,
}

impl Search {
    fn cut(self, graph: &Adjacency, seed: u64, refiner: &mut Refiner) -> Result<Cut> {
        if self.trial_size.is_some_and(|size| graph.len() <= size) {
            let once = Self {
                trial_size: None,
                ..self
            };
            return cheapest(map_parts(0..TRIALS, |trial| {
                once.cut(
                    graph,
                    scramble(seed ^ trial),
                    &mut Refiner::new(graph.len())?,
                )
            }));
        }
        if graph.len() > COARSEST {
            let pairs = coarsen::pairs(graph, self.heaviest, seed)?;
            if pairs.len() < graph.len() - graph.len() / 8 {
                let coarse = self.cut(&graph.quotient(&pairs)?, scramble(seed), refiner)?;
                let mut cut = coarse.project(&pairs)?;
                refiner.refine(graph, &mut cut);
                return Ok(cut);
            }
        }
        cheapest((0..GROWN_CUTS).map(|trial| {
            let start = scramble(seed ^ trial) % graph.len() as u64;
            let mut cut = refiner.grow(graph, start as usize)?;
            refiner.refine(graph, &mut cut);
            Ok(cut)
        }))
    }
}

fn cheapest(mut cuts: impl Iterator<Item = Result<Cut>>) -> Result<Cut> {
    let first = cuts.next().expect("there is at least one trial")?;
    cuts.try_fold(first, |best, cut| {
        cut.map(|cut| if cut.cost() < best.cost() { cut } else { best })
    })
}
