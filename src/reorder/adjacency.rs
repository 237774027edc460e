//! An undirected graph on the host, with weights, and the graphs that are made from one.

use std::ops::Range;

use crate::device::cpu::{
    for_each_chunk, for_each_item, map_parts, ranges, split_at_offsets, zeros,
};
use crate::error::{Result, reserve};
use crate::primitives::indices::span;

/// No vertex.
pub(crate) const NONE: u32 = u32::MAX;

/// The vertices of one task.
pub(super) const CHUNK: usize = 4096;

/// Lists of neighbours, in no order and without loops. There may be gaps between the lists.
pub(crate) struct Adjacency {
    spans: Vec<[u32; 2]>,
    neighbours: Vec<u32>,
    /// Empty if every edge counts as one.
    edge_weights: Vec<u32>,
    /// The unknowns that each vertex stands for.
    pub weights: Vec<u32>,
}

/// The lists that one task writes.
struct Lists<'a> {
    vertices: Range<usize>,
    /// Where `neighbours` starts in the whole graph's.
    base: usize,
    spans: &'a mut [[u32; 2]],
    neighbours: &'a mut [u32],
    edge_weights: &'a mut [u32],
    weights: &'a mut [u32],
}

impl Lists<'_> {
    fn finish(&mut self, vertex: usize, list: Range<usize>, weight: u32) {
        let place = vertex - self.vertices.start;
        self.spans[place] = [list.start, list.end].map(|end| (self.base + end) as u32);
        self.weights[place] = weight;
    }
}

/// A partition of the vertices into groups.
pub(crate) struct Groups {
    /// Where each group's members start, and where the last ends.
    pub offsets: Vec<u32>,
    pub members: Vec<u32>,
    /// For each vertex.
    pub group_of: Vec<u32>,
}

impl Groups {
    pub fn len(&self) -> usize {
        self.offsets.len() - 1
    }

    #[inline]
    pub fn members(&self, group: usize) -> &[u32] {
        &self.members[self.offsets[group] as usize..self.offsets[group + 1] as usize]
    }

    /// So many lists, from pairs of a list's number and a member. It leaves `group_of` empty.
    pub fn from_pairs<I: Iterator<Item = (usize, u32)>>(
        count: usize,
        pairs: impl Fn() -> I,
    ) -> Result<Self> {
        let mut offsets = zeros::<u32>(count + 2)?;
        pairs().for_each(|(group, _)| offsets[group + 2] += 1);
        (2..count + 2).for_each(|group| offsets[group] += offsets[group - 1]);
        let mut members = zeros(offsets[count + 1] as usize)?;
        pairs().for_each(|(group, member)| {
            members[offsets[group + 1] as usize] = member;
            offsets[group + 1] += 1;
        });
        offsets.pop();
        Ok(Self {
            offsets,
            members,
            group_of: Vec::new(),
        })
    }

    /// The groups that `group_of` numbers, of which there are `count`.
    pub fn from_numbers(group_of: Vec<u32>, count: usize) -> Result<Self> {
        let lists = Self::from_pairs(count, || {
            group_of.iter().map(|&group| group as usize).zip(0..)
        })?;
        Ok(Self { group_of, ..lists })
    }

    /// The members of one group after another.
    pub fn members_in_order(&self, groups: &[u32]) -> Result<Vec<u32>> {
        let mut members = Vec::new();
        reserve(&mut members, self.members.len())?;
        members.extend(
            groups
                .iter()
                .flat_map(|&group| self.members(group as usize)),
        );
        Ok(members)
    }
}

/// Scrambles the bits of a number, as SplitMix64 does.
#[inline]
pub(crate) fn scramble(seed: u64) -> u64 {
    let bits = seed.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let bits = (bits ^ bits >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    bits ^ bits >> 31
}

impl Adjacency {
    pub fn len(&self) -> usize {
        self.spans.len()
    }

    #[inline(always)]
    fn span(&self, vertex: usize) -> Range<usize> {
        let [start, end] = self.spans[vertex];
        start as usize..end as usize
    }

    #[inline(always)]
    pub fn neighbours(&self, vertex: usize) -> &[u32] {
        &self.neighbours[self.span(vertex)]
    }

    #[inline(always)]
    pub fn degree(&self, vertex: usize) -> usize {
        self.span(vertex).len()
    }

    /// The length of all the lists.
    pub fn degree_sum(&self) -> usize {
        (0..self.len()).map(|vertex| self.degree(vertex)).sum()
    }

    /// Calls `visit` with each neighbour, and the weight of the edge to it.
    #[inline(always)]
    pub fn for_each_edge(&self, vertex: usize, mut visit: impl FnMut(u32, u32)) {
        let neighbours = self.neighbours(vertex).iter();
        if self.edge_weights.is_empty() {
            neighbours.for_each(|&neighbour| visit(neighbour, 1));
        } else {
            let edges = neighbours.zip(&self.edge_weights[self.span(vertex)]);
            edges.for_each(|(&neighbour, &weight)| visit(neighbour, weight));
        }
    }

    /// `room` bounds a vertex's degree, and `write` fills the lists of some vertices.
    fn build(
        len: usize,
        has_edge_weights: bool,
        room: impl Fn(usize) -> usize + Sync,
        write: impl Fn(Lists<'_>) + Sync,
    ) -> Result<Self> {
        let rooms = map_parts(ranges(len, CHUNK), |chunk| chunk.map(&room).sum::<usize>());
        let mut bounds = vec![0];
        rooms.for_each(|room| bounds.push(bounds[bounds.len() - 1] + room));
        let chunks = bounds.len() - 1;
        let mut graph = Self {
            spans: zeros(len)?,
            neighbours: zeros(bounds[chunks])?,
            edge_weights: zeros(if has_edge_weights { bounds[chunks] } else { 0 })?,
            weights: zeros(len)?,
        };
        let ends = bounds[1..].iter().copied();
        let weight_ends = ends
            .clone()
            .map(|end| if has_edge_weights { end } else { 0 });
        let mut spans = graph.spans.chunks_mut(CHUNK);
        let mut weights = graph.weights.chunks_mut(CHUNK);
        let mut neighbours = split_at_offsets(&mut graph.neighbours, ends);
        let mut edge_weights = split_at_offsets(&mut graph.edge_weights, weight_ends);
        let lists = ranges(len, CHUNK)
            .zip(&bounds)
            .map_while(move |(vertices, &base)| {
                Some(Lists {
                    vertices,
                    base,
                    spans: spans.next()?,
                    neighbours: neighbours.next()?,
                    edge_weights: edge_weights.next()?,
                    weights: weights.next()?,
                })
            });
        for_each_item(chunks, lists, write);
        Ok(graph)
    }

    /// The graph of A + A', for a square pattern without repeats. Row i of A is row `row_at(i)` of the
    /// pattern.
    pub fn of_pattern(
        offsets: &[i32],
        columns: &[i32],
        row_at: impl Fn(usize) -> usize + Sync,
    ) -> Result<Self> {
        let len = offsets.len() - 1;
        let row = |vertex: usize| &columns[span(offsets, row_at(vertex))];
        let mirrored = mirrored_entries(len, &row)?;
        let above = |vertex| mirrored.as_ref().map_or(&[][..], |all| all.members(vertex));
        let room = |vertex| row(vertex).len() + above(vertex).len();
        Self::build(len, false, room, |mut lists| {
            let mut end = 0;
            for vertex in lists.vertices.clone() {
                let start = end;
                let own = row(vertex).iter().map(|&column| column as u32);
                for neighbour in own.chain(above(vertex).iter().copied()) {
                    lists.neighbours[end] = neighbour;
                    end += usize::from(neighbour as usize != vertex);
                }
                lists.finish(vertex, start..end, 1);
            }
        })
    }

    /// The graph of some vertices, without weights on its edges. `numbers` has each one's place in
    /// `vertices`, and `is_kept` tells them from the others.
    pub fn subgraph(
        &self,
        vertices: &[u32],
        numbers: &[u32],
        is_kept: impl Fn(usize) -> bool + Sync,
    ) -> Result<Self> {
        let room = |vertex: usize| self.degree(vertices[vertex] as usize);
        Self::build(vertices.len(), false, room, |mut lists| {
            let mut end = 0;
            for vertex in lists.vertices.clone() {
                let start = end;
                let original = vertices[vertex] as usize;
                for &neighbour in self.neighbours(original) {
                    lists.neighbours[end] = numbers[neighbour as usize];
                    end += usize::from(is_kept(neighbour as usize));
                }
                lists.finish(vertex, start..end, self.weights[original]);
            }
        })
    }

    /// The graph of groups that cover every vertex. Weights add up.
    pub fn quotient(&self, groups: &Groups) -> Result<Self> {
        let room = |group: usize| -> usize {
            let members = groups.members(group).iter();
            members.map(|&member| self.degree(member as usize)).sum()
        };
        Self::build(groups.len(), true, room, |mut lists| {
            // A hash table of places in the lists, plus one. Those before the present list are free.
            let longest = lists.vertices.clone().map(room).max().unwrap_or(0);
            let slots = (8 * longest)
                .max(2048)
                .min(groups.len())
                .next_power_of_two();
            let mut table = vec![0u32; slots];
            let mut end = 0;
            for group in lists.vertices.clone() {
                let start = end;
                let mut weight = 0;
                for &member in groups.members(group) {
                    weight += self.weights[member as usize];
                    self.for_each_edge(member as usize, |neighbour, edge_weight| {
                        let other = groups.group_of[neighbour as usize];
                        if other as usize == group {
                            return;
                        }
                        let mut slot = other as usize & (slots - 1);
                        while table[slot] as usize > start {
                            let place = table[slot] as usize - 1;
                            if lists.neighbours[place] == other {
                                lists.edge_weights[place] += edge_weight;
                                return;
                            }
                            slot = (slot + 1) & (slots - 1);
                        }
                        lists.neighbours[end] = other;
                        lists.edge_weights[end] = edge_weight;
                        end += 1;
                        table[slot] = end as u32;
                    });
                }
                lists.finish(group, start..end, weight);
            }
        })
    }

    /// Groups the vertices that have the same neighbours, counting themselves, as the unknowns of a node
    /// in a mesh have. It gives the groups and their graph, or nothing where few do.
    pub fn nodes(&self) -> Result<Option<(Groups, Self)>> {
        let mut hashes = zeros::<u64>(self.len())?;
        for_each_chunk(&mut hashes, CHUNK, |vertices, hashes| {
            for (vertex, hash) in vertices.zip(hashes) {
                let terms = self
                    .neighbours(vertex)
                    .iter()
                    .map(|&other| scramble(other.into()));
                *hash = terms.fold(scramble(vertex as u64), u64::wrapping_add);
            }
        });
        // Any grouping gives a valid order, so equal hashes need no check.
        let mut group_of = zeros::<u32>(self.len())?;
        for_each_chunk(&mut group_of, CHUNK, |vertices, firsts| {
            for (vertex, first) in vertices.zip(firsts) {
                let twins = self.neighbours(vertex).iter().copied();
                let twins = twins.filter(|&other| hashes[other as usize] == hashes[vertex]);
                *first = twins.fold(vertex as u32, u32::min);
            }
        });
        let mut count = 0;
        for vertex in 0..self.len() {
            let first = group_of[vertex] as usize;
            group_of[vertex] = if first == vertex {
                count
            } else {
                group_of[first]
            };
            count += u32::from(first == vertex);
        }
        if count as usize >= self.len() - self.len() / 8 {
            return Ok(None);
        }
        let nodes = Groups::from_numbers(group_of, count as usize)?;
        self.quotient(&nodes).map(|graph| Some((nodes, graph)))
    }
}

/// For each vertex, the rows that store its column while it does not store theirs. A symmetric pattern
/// has none.
fn mirrored_entries<'a>(
    len: usize,
    row: &(impl Fn(usize) -> &'a [i32] + Sync),
) -> Result<Option<Groups>> {
    let unmirrored = |vertex: usize| {
        let columns = row(vertex).iter().map(|&column| column as usize);
        columns.filter(move |&column| row(column).binary_search(&(vertex as i32)).is_err())
    };
    let lacks_any =
        |mut chunk: Range<usize>| chunk.any(|vertex| unmirrored(vertex).next().is_some());
    if !map_parts(ranges(len, CHUNK), lacks_any).any(|lacks| lacks) {
        return Ok(None);
    }
    let pairs = || {
        (0..len).flat_map(|vertex| unmirrored(vertex).map(move |column| (column, vertex as u32)))
    };
    Groups::from_pairs(len, pairs).map(Some)
}
