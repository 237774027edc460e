//! Aggregates that span ranks.
//!
//! A node whose strong connections all lead to other ranks has none within its aggregate. Such lone
//! nodes abound if the ranges of rows are scattered, or cut across a strong direction. They then join
//! aggregates next to them. That is seldom needed, and is done on the host.

use std::ops::Range;

use super::aggregates::{Aggregates, priority};
use super::ghosts::{Layer, LevelRows};
use super::strength::{Connections, STRONG};
use crate::device::Context;
use crate::error::{Result, append, collected, filled};
use crate::primitives::indices::span;
use crate::ranks::{Numbering, Partition};
use crate::scalar::Scalar;

/// A node's key is one of these, or its priority while it is lone and undecided. Others may join a node
/// that stays in its aggregate, but not one that has moved or has no aggregate.
const STAYS: i64 = i64::MAX;
const NOT_JOINABLE: i64 = -1;

/// Lets the lone nodes join others, labels the ghosts, and gives the numbering of the coarse level.
pub(super) fn join_across_ranks<T: Scalar>(
    cx: &Context<'_>,
    a: LevelRows<'_, T>,
    layer: &Layer,
    aggregates: &mut Aggregates,
    connections: &mut Connections,
) -> Result<Numbering> {
    let mut graph = Graph {
        cx,
        layer,
        offsets: cx.download(a.own.offsets)?,
        columns: cx.download(a.own.columns)?,
        grades: cx.download(connections.grades.view().slice(..a.own.blocks()))?,
    };
    let old_labels = cx.download(aggregates.labels.view().slice(graph.nodes()))?;
    let moves = graph.choose_moves(&old_labels)?;
    let mut sizes = filled(0, aggregates.count)?;
    for &label in old_labels.iter().filter(|&&label| label >= 0) {
        sizes[label as usize] += 1;
    }
    for &(node, _) in &moves {
        sizes[old_labels[node] as usize] -= 1;
    }

    // The aggregates that are left get global numbers, and a node that moves takes its neighbour's.
    aggregates.count = sizes.iter().filter(|&&size| size > 0).count();
    let mut coarse = Numbering::new(Partition::new(&layer.ranks, aggregates.count)?);
    let mut next = coarse.partition.own().start as i64;
    let numbers = collected(sizes.iter().map(|&size| {
        let own = next;
        next += i64::from(size > 0);
        own
    }))?;
    let number = |&label: &i32| usize::try_from(label).map_or(label.into(), |own| numbers[own]);
    let mut global_labels = graph.with_ghosts(&collected(old_labels.iter().map(number))?)?;
    for &(node, neighbour) in &moves {
        global_labels[node] = global_labels[neighbour];
    }
    let global_labels = graph.with_ghosts(&global_labels[graph.nodes()])?;

    graph.cut_distant_aggregates(&global_labels, &coarse.partition);
    let mut labels = filled(0, global_labels.len())?;
    for (label, &global) in labels.iter_mut().zip(&global_labels) {
        *label = u64::try_from(global).map_or(Ok(global as i32), |own| coarse.admit(own))?;
    }
    cx.copy_from_host(&labels, aggregates.labels.view_mut())?;
    cx.copy_from_host(&graph.grades, connections.grades.view_mut())?;
    Ok(coarse)
}

/// The rank's own rows, on the host.
struct Graph<'a> {
    cx: &'a Context<'a>,
    layer: &'a Layer,
    offsets: Vec<i32>,
    columns: Vec<i32>,
    grades: Vec<u8>,
}

impl Graph<'_> {
    fn nodes(&self) -> Range<usize> {
        0..self.layer.numbering.own_count()
    }

    fn with_ghosts(&self, own: &[i64]) -> Result<Vec<i64>> {
        let Self { cx, layer, .. } = self;
        cx.download(layer.halo.extended(cx, cx.upload(own)?.view(), 1)?.view())
    }

    fn strong_blocks(&self, node: usize) -> impl Iterator<Item = usize> {
        span(&self.offsets, node).filter(|&block| self.grades[block] >= STRONG)
    }

    /// Of lone nodes, those with more strong connections come first.
    fn first_key(&self, node: usize, labels: &[i32]) -> i64 {
        if labels[node] < 0 {
            return NOT_JOINABLE;
        }
        let is_inner =
            |block: usize| labels.get(self.columns[block] as usize) == Some(&labels[node]);
        if self.strong_blocks(node).any(is_inner) {
            return STAYS;
        }
        let drawn = priority(self.layer.numbering.global(node as i32) as u32);
        (self.strong_blocks(node).count() as i64) << 32 | i64::from(drawn)
    }

    /// Gives the lone nodes that leave their aggregates, each with the neighbour that it joins. In a
    /// round, a node joins its strongest neighbour that stays. Failing that, it stays itself unless an
    /// undecided one comes before it.
    fn choose_moves(&self, labels: &[i32]) -> Result<Vec<(usize, usize)>> {
        let mut own_keys = collected(self.nodes().map(|node| self.first_key(node, labels)))?;
        let is_undecided = |key: &i64| ![STAYS, NOT_JOINABLE].contains(key);
        let mut moves = Vec::new();
        while self.layer.ranks.any(own_keys.iter().any(is_undecided))? {
            let keys = self.with_ghosts(&own_keys)?;
            for node in self.nodes().filter(|&node| is_undecided(&keys[node])) {
                let strong = self.strong_blocks(node);
                let key_of = |block: usize| keys[self.columns[block] as usize];
                match strong.max_by_key(|&block| (key_of(block), self.grades[block])) {
                    Some(block) if key_of(block) == STAYS => {
                        own_keys[node] = NOT_JOINABLE;
                        append(&mut moves, &[(node, self.columns[block] as usize)])?;
                    }
                    Some(block) if key_of(block) > keys[node] => {}
                    _ => own_keys[node] = STAYS,
                }
            }
        }
        Ok(moves)
    }

    /// The owner of an aggregate forms its row of R from the rows of P that it knows: its own, and those
    /// of their neighbours. So no row may take in another rank's aggregate through a node that is not
    /// that rank's.
    fn cut_distant_aggregates(&mut self, global_labels: &[i64], coarse: &Partition) {
        let fine = &self.layer.numbering;
        for (grade, &column) in self.grades.iter_mut().zip(&self.columns) {
            let Ok(aggregate) = u64::try_from(global_labels[column as usize]) else {
                continue;
            };
            let has_same_owner =
                coarse.owner(aggregate) == fine.partition.owner(fine.global(column));
            if !has_same_owner && !coarse.own().contains(&aggregate) {
                *grade = 0;
            }
        }
    }
}
