//! Merges the columns of the elimination tree into fronts, at the price of some stored zeros.
//!
//! Costs are counted in multiplications.

use super::ordering::Ordered;
use crate::device::cpu::zeros;
use crate::error::{Result, collected};
use crate::reorder::adjacency::NONE;
use crate::reorder::elimination_tree::Fill;

/// A stored zero takes memory, and every solve reads it twice.
const ENTRY_COST: f64 = 80.0;

/// Adding one entry of a child's update to its parent.
const ASSEMBLY_COST: f64 = 32.0;

/// A front of any size, on the host and on a GPU.
const FRONT_COST_ON_HOST: f64 = 3000.0;
const FRONT_COST_ON_GPU: f64 = 20000.0;

/// Large siblings can be eliminated at the same time, so one with more pivots stays apart.
const MOST_PIVOTS_OF_A_SIBLING: u32 = 32;

/// Beyond so many, the tiny children of a hub share fronts of up to so many pivots. So do tiny components.
const MOST_SINGLE_SPOKES: u32 = 16;
const MOST_PIVOTS_OF_SPOKES: u32 = 6;

pub(super) struct Fronts {
    /// For each vertex, the last of its front.
    pub last_vertices: Vec<u32>,
    /// For each such last vertex, the pivots of its front.
    pub pivots: Vec<u32>,
}

pub(super) fn amalgamate(ordered: &Ordered, is_for_gpu: bool) -> Result<Fronts> {
    let parents = &ordered.tree.parents;
    let weights = &ordered.graph.weights;
    let border = |vertex: usize| (ordered.tree.heights[vertex] - weights[vertex]) as usize;
    let front_cost = if is_for_gpu {
        FRONT_COST_ON_GPU
    } else {
        FRONT_COST_ON_HOST
    };
    let edges = || {
        parents
            .iter()
            .enumerate()
            .filter(|&(_, &parent)| parent != NONE)
    };

    let mut subtrees = collected(weights.iter().copied())?;
    edges().for_each(|(child, &parent)| subtrees[parent as usize] += subtrees[child]);

    let mut pivots = collected(weights.iter().copied())?;
    let mut wastes = zeros::<f64>(parents.len())?;
    let mut last_vertices = collected(0..parents.len() as u32)?;
    for (child, &parent) in edges() {
        let parent = parent as usize;
        let columns = pivots[child] as usize;
        let siblings = subtrees[parent] - weights[parent] - subtrees[child];
        if pivots[child] > MOST_PIVOTS_OF_A_SIBLING && siblings > subtrees[child] / 8 {
            continue;
        }
        let apart = Fill::of_columns(columns, columns + border(child));
        let merged = Fill::of_columns(columns, columns + pivots[parent] as usize + border(parent));
        let new_waste = ENTRY_COST * (merged.entries - apart.entries)
            + (merged.multiplications - apart.multiplications);
        // What the update that is saved does not pay for adds up, since it makes the next merge dearer.
        let saving = ASSEMBLY_COST * (border(child) as f64).powi(2) / 2.0;
        let waste = wastes[child] + wastes[parent] + new_waste - saving;
        if new_waste == 0.0 || waste <= front_cost {
            pivots[parent] += pivots[child];
            wastes[parent] = if new_waste == 0.0 {
                wastes[child] + wastes[parent]
            } else {
                waste.max(0.0)
            };
            last_vertices[child] = parent as u32;
        }
    }
    let mut fronts = Fronts {
        last_vertices,
        pivots,
    };
    fronts.join_spokes(parents, |vertex| {
        border(vertex)
            == weights
                .get(parents[vertex] as usize)
                .map_or(0, |&weight| weight as usize)
    })?;
    for vertex in (0..parents.len()).rev() {
        fronts.last_vertices[vertex] = fronts.last_vertices[fronts.last_vertices[vertex] as usize];
    }
    Ok(fronts)
}

impl Fronts {
    /// A spoke is a front whose border is just its parent vertex, or nothing. So those of one parent have one border.
    fn join_spokes(&mut self, parents: &[u32], is_spoke: impl Fn(usize) -> bool) -> Result<()> {
        // For each parent, and then for the roots: the spokes so far, and the latest.
        let mut hubs = zeros::<[u32; 2]>(parents.len() + 1)?;
        for (vertex, &parent) in parents.iter().enumerate() {
            if self.last_vertices[vertex] as usize != vertex || !is_spoke(vertex) {
                continue;
            }
            let [count, latest] = &mut hubs[parents.len().min(parent as usize)];
            let earlier = std::mem::replace(latest, vertex as u32) as usize;
            *count += 1;
            if *count > MOST_SINGLE_SPOKES
                && self.pivots[earlier] + self.pivots[vertex] <= MOST_PIVOTS_OF_SPOKES
            {
                self.pivots[vertex] += self.pivots[earlier];
                self.last_vertices[earlier] = vertex as u32;
            }
        }
        Ok(())
    }
}
