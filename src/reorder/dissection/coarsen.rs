//! Halves a graph by joining the ends of heavy edges.

use std::ops::Range;

use crate::device::cpu::{for_each_chunk, zeros};
use crate::error::{Result, filled, reserve};
use crate::reorder::adjacency::{Adjacency, Groups, NONE, scramble};

/// A task matches so many consecutive vertices among themselves. The rest are then matched in turn.
const TASK: usize = 1 << 15;

/// Vertices are visited in a random order within runs of this length, which stay in the cache.
const RUN: usize = 1 << 10;

/// Pairs of vertices that weigh at most `heaviest`, and the vertices that are left single.
pub(super) fn pairs(graph: &Adjacency, heaviest: u32, seed: u64) -> Result<Groups> {
    let mut partners = filled(NONE, graph.len())?;
    let matcher = Matcher {
        graph,
        heaviest,
        seed,
    };
    if graph.len() > TASK {
        for_each_chunk(&mut partners, TASK, |vertices, partners| {
            matcher.match_within(vertices, partners);
        });
    }
    matcher.match_within(0..graph.len(), &mut partners);
    let singles = partners.iter().filter(|&&partner| partner == NONE).count();
    if singles > graph.len() / 4 {
        matcher.match_through_neighbours(&mut partners)?;
    }

    let mut groups = Groups {
        offsets: Vec::new(),
        members: Vec::new(),
        group_of: zeros(graph.len())?,
    };
    reserve(&mut groups.offsets, (graph.len() + singles) / 2 + 1)?;
    reserve(&mut groups.members, graph.len())?;
    for (vertex, &partner) in (0..).zip(&partners) {
        if partner > vertex {
            let group = groups.offsets.len() as u32;
            groups.offsets.push(groups.members.len() as u32);
            groups.members.push(vertex);
            groups.group_of[vertex as usize] = group;
            if partner != NONE {
                groups.members.push(partner);
                groups.group_of[partner as usize] = group;
            }
        }
    }
    groups.offsets.push(graph.len() as u32);
    Ok(groups)
}

struct Matcher<'a> {
    graph: &'a Adjacency,
    heaviest: u32,
    seed: u64,
}

impl Matcher<'_> {
    /// `partners` has an element for each of `vertices`.
    fn match_within(&self, vertices: Range<usize>, partners: &mut [u32]) {
        let first = vertices.start;
        let mut waiting = [0u32; RUN];
        for run in vertices.clone().step_by(RUN) {
            let mut count = 0;
            let mut random = scramble(self.seed ^ run as u64);
            for vertex in run..vertices.end.min(run + RUN) {
                if partners[vertex - first] == NONE {
                    random = random.wrapping_mul(0x5851_f42d_4c95_7f2d).wrapping_add(1);
                    let place = (((random >> 32) * (count as u64 + 1)) >> 32) as usize;
                    waiting[count] = waiting[place];
                    waiting[place] = vertex as u32;
                    count += 1;
                }
            }
            for &vertex in &waiting[..count] {
                if partners[vertex as usize - first] == NONE {
                    self.match_vertex(vertex, first, partners);
                }
            }
        }
    }

    #[inline]
    fn match_vertex(&self, vertex: u32, first: usize, partners: &mut [u32]) {
        let weights = &self.graph.weights;
        let room = self.heaviest.saturating_sub(weights[vertex as usize]);
        // The key is the edge's weight, and then the neighbour.
        let mut best = 0u64;
        self.graph
            .for_each_edge(vertex as usize, |neighbour, weight| {
                let partner = partners.get((neighbour as usize).wrapping_sub(first));
                let is_free = (partner == Some(&NONE)) & (weights[neighbour as usize] <= room);
                let key = u64::from(weight) << 32 | u64::from(neighbour);
                best = best.max(if is_free { key } else { 0 });
            });
        if best != 0 {
            partners[vertex as usize - first] = best as u32;
            partners[best as u32 as usize - first] = vertex;
        }
    }

    /// Pairs single vertices that share their first neighbour or have none, as the leaves of a star do.
    fn match_through_neighbours(&self, partners: &mut [u32]) -> Result<()> {
        let Self { graph, .. } = self;
        let mut waiting_at = filled(NONE, graph.len() + 1)?;
        for vertex in 0..graph.len() {
            if partners[vertex] != NONE || graph.weights[vertex] > self.heaviest / 2 {
                continue;
            }
            let hub = graph.neighbours(vertex).first();
            let waiting = &mut waiting_at[hub.map_or(graph.len(), |&hub| hub as usize)];
            match std::mem::replace(waiting, NONE) {
                NONE => *waiting = vertex as u32,
                other => {
                    partners[vertex] = other;
                    partners[other as usize] = vertex as u32;
                }
            }
        }
        Ok(())
    }
}
