//! Groups the nodes of a level into aggregates.
//!
//! The roots are a maximal set of nodes that lie more than two strong connections apart. Each node has
//! a priority, which is a hash of its number. In a round, a node becomes a root if it has the highest
//! of those that are still undecided within two connections, so threads cannot change the result. See
//! Kelley and Rajamanickam, arXiv 2204.02934. The other nodes then join the aggregates that pull hardest.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use super::ghosts::Layer;
use super::nodes::{NodeRows, for_each_node};
use super::strength::{Connections, STRONG};
use crate::device::cuda::kernels;
use crate::device::{Array, Context, View, ViewMut};
use crate::error::Result;
use crate::primitives::indices::count_from;
use crate::primitives::scan;
use crate::ranks::{Numbering, Partition};

/// A node's key is one of these, or its priority while it is undecided.
const COVERED: u32 = 0;
const ROOT: u32 = u32::MAX;

/// The labels of nodes in no aggregate: those with a coupled row that none has reached, and the others.
const UNREACHED: i32 = -1;
pub(super) const UNCOUPLED: i32 = -2;

/// Of the aggregates around a node, the first so many can win it.
const CANDIDATES: usize = 8;

/// The rounds that a GPU runs before it first asks whether they are done, and between later questions.
const FIRST_ROUNDS: usize = 8;
const LATER_ROUNDS: usize = 3;

/// The least grade that counts in each pass of joining. The roots' strong neighbours come first, and
/// then theirs. The last pass is for nodes that have only weak connections to those.
const JOINING_GRADES: [u8; 3] = [STRONG, 1, 1];

pub(super) struct Aggregates {
    /// Each node's aggregate, if that is not negative. They are numbered in the order of their roots.
    pub labels: Array<i32>,
    /// Those of the rank's own.
    pub count: usize,
}

impl Aggregates {
    pub fn new(
        cx: &Context<'_>,
        rows: NodeRows<'_>,
        weights: View<'_, f64>,
        connections: &Connections,
    ) -> Result<Self> {
        let block_dim = rows.pattern.shape.row_block_dim;
        let nodes = rows.count();
        let grades = connections.grades.view();
        // Ghosts are never roots, and have no aggregate here.
        let known = rows.pattern.shape.block_rows;
        let uncoupled_ghosts = || {
            let mut labels = cx.array::<i32>(known)?;
            count_from(cx, UNCOUPLED, 0, labels.view_mut().slice(nodes..)).map(|()| labels)
        };
        let covered_ghosts = || {
            let mut keys = cx.array::<u32>(known)?;
            cx.zero(keys.view_mut().slice(nodes..)).map(|()| keys)
        };
        let mut keys = covered_ghosts()?;
        let mut nearby = covered_ghosts()?;
        let mut roots_before = cx.array(nodes + 1)?;
        let mut labels = uncoupled_ghosts()?;
        if cx.is_gpu() {
            find_roots_on_gpu(cx, rows, connections, &mut keys, nearby.view_mut())?;
            let count = kernels::CountRoots {
                keys: keys.view(),
                nodes,
                counts: roots_before.view_mut(),
            };
            cx.launch(nodes + 1, count)?;
            scan::exclusive(cx, roots_before.view_mut())?;
            let label = kernels::NumberRoots {
                roots_before: roots_before.view(),
                weights,
                block_dim,
                nodes,
                labels: labels.view_mut(),
            };
            cx.launch(nodes, label)?;
        } else {
            find_roots_on_cpu(rows, connections, keys.host_mut(), nearby.host_mut());
            let mut count = 0;
            let nodes_so_far = keys.host()[..nodes]
                .iter()
                .zip(weights.host().chunks(block_dim));
            for (label, (&key, weights)) in labels.host_mut().iter_mut().zip(nodes_so_far) {
                *label = match key {
                    ROOT => count,
                    _ if weights.iter().any(|&weight| weight != 0.0) => UNREACHED,
                    _ => UNCOUPLED,
                };
                count += i32::from(key == ROOT);
            }
            roots_before.host_mut()[nodes] = count;
        }
        drop((keys, nearby));

        let mut new_labels = uncoupled_ghosts()?;
        for least_grade in JOINING_GRADES {
            let pass = Joining {
                rows,
                grades,
                least_grade,
                labels: labels.view(),
            };
            pass.run(cx, new_labels.view_mut().slice(..nodes))?;
            std::mem::swap(&mut labels, &mut new_labels);
        }
        let count = cx.get(roots_before.view(), nodes)? as usize;
        Ok(Self { labels, count })
    }

    /// Labels the ghosts too. Their aggregates become the first ghosts of the coarse level.
    pub fn label_ghosts(&mut self, cx: &Context<'_>, fine: &Layer) -> Result<Numbering> {
        let mut coarse = Numbering::new(Partition::new(&fine.ranks, self.count)?);
        let (own, mut ghosts) = self.labels.view_mut().split_at(fine.numbering.own_count());
        fine.halo.fetch(cx, own.view(), 1, ghosts.by_ref())?;
        let mut labels = cx.download(ghosts.view())?;
        for (label, &node) in labels.iter_mut().zip(fine.numbering.ghosts()) {
            if *label >= 0 {
                let owner = fine.numbering.partition.owner(node);
                *label = coarse.admit(coarse.partition.of_rank(owner).start + *label as u64)?;
            }
        }
        cx.copy_from_host(&labels, ghosts).map(|()| coarse)
    }
}

fn find_roots_on_gpu(
    cx: &Context<'_>,
    rows: NodeRows<'_>,
    connections: &Connections,
    keys: &mut Array<u32>,
    mut nearby: ViewMut<'_, u32>,
) -> Result<()> {
    let draw = kernels::DrawPriorities {
        has_strong: connections.has_strong.view(),
        nodes: rows.count(),
        keys: keys.view_mut(),
    };
    cx.launch(rows.count(), draw)?;
    let grades = connections.grades.view();
    let mut is_first = true;
    let mut round = |any_undecided: ViewMut<'_, u32>| {
        let (threads, shared) = rows.shared(8);
        let spread = kernels::SpreadKeys {
            rows: shared,
            grades,
            keys: keys.view(),
            is_first: std::mem::take(&mut is_first),
            nearby: nearby.by_ref(),
        };
        cx.launch(threads, spread)?;
        let decide = kernels::DecideRoots {
            rows: rows.shared(8).1,
            grades,
            nearby: nearby.view(),
            keys: keys.view_mut(),
            any_undecided,
        };
        cx.launch(threads, decide)
    };
    let mut rounds = FIRST_ROUNDS;
    loop {
        (1..rounds).try_for_each(|_| round(ViewMut::default()))?;
        if cx.counters(&mut round)? == [0] {
            return Ok(());
        }
        rounds = LATER_ROUNDS;
    }
}

fn find_roots_on_cpu(
    rows: NodeRows<'_>,
    connections: &Connections,
    keys: &mut [u32],
    nearby: &mut [u32],
) {
    let nodes = rows.count();
    let rows = rows.host();
    let has_strong = connections.has_strong.host();
    for_each_node(&mut keys[..nodes], 1, |node, key| {
        key[0] = match has_strong[node] {
            0 => COVERED,
            _ => priority(node as u32),
        };
    });
    let grades = connections.grades.host();
    let largest_nearby = |keys: &[u32], node: usize| {
        let strong_key = |(block, column)| match grades[block] {
            STRONG.. => keys[column],
            _ => COVERED,
        };
        rows.blocks(node).map(strong_key).fold(keys[node], u32::max)
    };
    let is_undecided = |key: u32| key != COVERED && key != ROOT;
    nearby[..nodes].fill(1);
    let any_undecided = AtomicBool::new(true);
    while any_undecided.swap(false, Relaxed) {
        for_each_node(&mut nearby[..nodes], 1, |node, largest| {
            if is_undecided(largest[0]) {
                largest[0] = largest_nearby(keys, node);
            }
        });
        for_each_node(&mut keys[..nodes], 1, |node, key| {
            if !is_undecided(key[0]) {
                return;
            }
            match largest_nearby(nearby, node) {
                ROOT => key[0] = COVERED,
                largest if largest == key[0] => key[0] = ROOT,
                _ if any_undecided.load(Relaxed) => {}
                _ => any_undecided.store(true, Relaxed),
            }
        });
    }
}

/// No two nodes have the same, since each step maps 31 bits to 31 bits without a collision.
pub(super) fn priority(node: u32) -> u32 {
    const MASK: u32 = 0x7fff_ffff;
    let hash = node.wrapping_mul(0x9e37_79b1) & MASK;
    let hash = (hash ^ hash >> 15).wrapping_mul(0x85eb_ca6b) & MASK;
    let hash = (hash ^ hash >> 13).wrapping_mul(0xc2b2_ae35) & MASK;
    (hash ^ hash >> 16) + 1
}

/// One pass in which each node without an aggregate joins that of its neighbours whose grades add up
/// to most.
struct Joining<'a> {
    rows: NodeRows<'a>,
    grades: View<'a, u8>,
    least_grade: u8,
    labels: View<'a, i32>,
}

impl Joining<'_> {
    fn run(&self, cx: &Context<'_>, new_labels: ViewMut<'_, i32>) -> Result<()> {
        if cx.is_gpu() {
            let (threads, rows) = self.rows.with_lanes(1);
            let join = kernels::JoinAggregates {
                rows,
                grades: self.grades,
                least_grade: self.least_grade.into(),
                labels: self.labels,
                new_labels,
            };
            return cx.launch(threads, join);
        }
        let labels = self.labels.host();
        for_each_node(new_labels.host(), 1, |node, label| {
            label[0] = match labels[node] {
                UNREACHED => self.choose(node),
                kept => kept,
            };
        });
        Ok(())
    }

    fn choose(&self, node: usize) -> i32 {
        let labels = self.labels.host();
        let grades = self.grades.host();
        let mut pulls = [(UNREACHED, 0); CANDIDATES];
        for (block, column) in self.rows.host().blocks(node) {
            let label = labels[column];
            if label < 0 || grades[block] < self.least_grade {
                continue;
            }
            if let Some(own) = pulls.iter_mut().find(|own| own.0 < 0 || own.0 == label) {
                *own = (label, own.1 + u32::from(grades[block]));
            }
        }
        // The first of those that tie wins.
        let best = pulls.into_iter().rev().max_by_key(|&(_, pull)| pull);
        best.map_or(UNREACHED, |(label, _)| label)
    }
}
