//! Chooses the order of elimination.

use super::Request;
use super::pairing::Pairing;
use crate::device::cpu::zeros;
use crate::error::{Result, collected, reserve};
use crate::reorder::adjacency::{Adjacency, Groups};
use crate::reorder::dissection::{densest_row, dissect};
use crate::reorder::elimination_tree::{EliminationTree, Fill};
use crate::reorder::minimum_degree::{by_colamd, minimum_degree};
use crate::solvers::direct::Reordering;
use crate::solvers::direct::pattern::Lines;
use crate::solvers::direct::progress::Watch;

/// Minimum degree runs on one thread, so large graphs get it only if they are unlike a mesh: if some
/// vertex has so many times the mean degree, or that is below the least.
const LARGEST_SMALL_GRAPH: usize = 100_000;
const DEGREE_SPREAD: usize = 8;
const LEAST_MEAN_DEGREE: usize = 3;

/// Below so many multiplications for each edge, nested dissection costs more than it can save.
const FEW_MULTIPLICATIONS: f64 = 1500.0;

/// The share of an analysis that nested dissection takes.
const DISSECTION_SHARE: f64 = 0.8;

/// Groups of unknowns that are eliminated together, in their order.
pub(super) struct Ordered {
    pub groups: Groups,
    pub graph: Adjacency,
    pub tree: EliminationTree,
    pub fill: Fill,
    pub method: &'static str,
}

pub(super) struct Orderer<'a> {
    graph: &'a Adjacency,
    /// The nodes of a mesh and their graph, if unknowns form any.
    nodes: Option<(Groups, Adjacency)>,
    pairing: Option<Pairing>,
}

impl<'a> Orderer<'a> {
    pub fn new(graph: &'a Adjacency, pairing: Option<Pairing>) -> Result<Self> {
        Ok(Self {
            graph,
            nodes: graph.nodes()?,
            pairing,
        })
    }

    /// `columns` are those of a matrix that gets LU factors.
    pub fn choose(
        &self,
        request: Request<'_>,
        columns: Option<&Lines>,
        watch: &Watch<'_>,
    ) -> Result<Ordered> {
        if let Some(permutation) = request.permutation {
            let order = collected(permutation.iter().map(|&unknown| unknown as u32))?;
            return self.ordered(order, "the caller");
        }
        let graph = self.nodes.as_ref().map_or(self.graph, |nodes| &nodes.1);
        let watcher = |share| watch.advance(DISSECTION_SHARE * share);
        let by_degree = || self.of_nodes(minimum_degree(graph, &watcher)?, "minimum degree");
        let by_dissection = || self.of_nodes(dissect(graph, &watcher)?, "nested dissection");
        match (request.options.reordering, columns) {
            (Reordering::Colamd, Some(columns)) => {
                // It sees only dense columns, but a dense row fills in as much.
                let mut order = by_colamd(&columns.offsets, &columns.indices, &watcher)?;
                let densest = densest_row(order.len());
                order.sort_by_key(|&unknown| self.graph.degree(unknown as usize) > densest);
                self.ordered(order, "COLAMD")
            }
            (Reordering::Colamd | Reordering::MinimumDegree, _) => by_degree(),
            (Reordering::NestedDissection, _) => by_dissection(),
            (Reordering::Auto, _) if is_full_band(graph) => {
                self.of_nodes(collected(0..graph.len() as u32)?, "its rows")
            }
            (Reordering::Auto, _) if is_large_mesh(graph) => by_dissection(),
            (Reordering::Auto, _) => {
                let first = by_degree()?;
                let work = first.fill.multiplications;
                if work <= FEW_MULTIPLICATIONS * self.graph.degree_sum() as f64 {
                    return Ok(first);
                }
                let second = by_dissection()?;
                Ok(if second.fill.multiplications < work {
                    second
                } else {
                    first
                })
            }
        }
    }

    fn of_nodes(&self, order: Vec<u32>, method: &'static str) -> Result<Ordered> {
        match &self.nodes {
            Some((nodes, _)) => self.ordered(nodes.members_in_order(&order)?, method),
            None => self.ordered(order, method),
        }
    }

    fn ordered(&self, order: Vec<u32>, method: &'static str) -> Result<Ordered> {
        let members = match &self.pairing {
            Some(pairing) => pairing.postpone(&order)?,
            None => order,
        };
        let are_joined = |first: u32, second: u32| {
            let share_a_node = |(nodes, _): &(Groups, _)| {
                nodes.group_of[first as usize] == nodes.group_of[second as usize]
            };
            self.nodes.as_ref().is_some_and(share_a_node)
                || self
                    .pairing
                    .as_ref()
                    .is_some_and(|pairing| pairing.are_bound(first, second))
        };
        let mut offsets = Vec::new();
        reserve(&mut offsets, members.len() + 1)?;
        let mut group_of = zeros(members.len())?;
        for (place, &unknown) in members.iter().enumerate() {
            if place == 0 || !are_joined(members[place - 1], unknown) {
                offsets.push(place as u32);
            }
            group_of[unknown as usize] = offsets.len() as u32 - 1;
        }
        offsets.push(members.len() as u32);
        let groups = Groups {
            offsets,
            members,
            group_of,
        };
        let graph = self.graph.quotient(&groups)?;
        let tree = EliminationTree::new(&graph)?;
        Ok(Ordered {
            fill: tree.fill(&graph),
            groups,
            graph,
            tree,
            method,
        })
    }
}

/// Whether each vertex's earlier neighbours come just before it, as in a tridiagonal matrix. Nothing then fills in.
fn is_full_band(graph: &Adjacency) -> bool {
    (0..graph.len() as u32).all(|vertex| {
        let neighbours = graph.neighbours(vertex as usize).iter().copied();
        let earlier = neighbours.filter(|&other| other < vertex);
        earlier.clone().count() as u32 == vertex - earlier.min().unwrap_or(vertex)
    })
}

fn is_large_mesh(graph: &Adjacency) -> bool {
    let sum = graph.degree_sum();
    let highest = (0..graph.len())
        .map(|vertex| graph.degree(vertex))
        .max()
        .unwrap_or(0);
    sum > LARGEST_SMALL_GRAPH
        && sum >= LEAST_MEAN_DEGREE * graph.len()
        && highest * graph.len() <= DEGREE_SPREAD * sum
}
