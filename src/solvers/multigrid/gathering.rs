//! A small level of a distributed hierarchy, which every rank takes whole.
//!
//! Below it each rank does the same work, and none waits for a message.

use super::ghosts::{Layer, LevelRows};
use super::nodes::OwnedPattern;
use crate::device::{Array, Context, View, ViewMut, bytes_of_mut};
use crate::error::{Result, append, filled};
use crate::matrix::BsrShape;
use crate::primitives::compress::Compressed;
use crate::primitives::indices::span;
use crate::primitives::scan::exclusive_on_host;
use crate::ranks::Part;
use crate::scalar::{Element, Scalar};

/// A cycle on so many unknowns takes about as long as the six exchanges of one more distributed level.
const MOST_UNKNOWNS: usize = 4096;

/// A level with no more nodes than this on each rank has too few for aggregates within them.
const LEAST_NODES_OF_A_RANK: usize = 8;

impl<T: Scalar> LevelRows<'_, T> {
    /// The rank's unknowns, if the level is distributed but should be gathered.
    pub fn gathering(&self) -> Option<Gathering> {
        let least_spread = LEAST_NODES_OF_A_RANK * self.ranks().count() * self.block_dim();
        let is_small = self.layer.is_some() && self.unknowns() <= MOST_UNKNOWNS.max(least_spread);
        is_small.then(|| Gathering {
            len: self.own.shape.rows(),
            part: Part {
                ranks: self.ranks().clone(),
                first: self.first_unknown(),
                total: self.unknowns(),
                origin: 0,
            },
        })
    }
}

#[derive(Clone)]
pub(super) struct Gathering {
    part: Part,
    /// The rank's own unknowns.
    pub len: usize,
}

impl Gathering {
    /// The whole matrix, in global numbers.
    pub fn matrix<T: Scalar>(
        &self,
        cx: &Context<'_>,
        rows: LevelRows<'_, T>,
        layer: &Layer,
    ) -> Result<(OwnedPattern, Array<T>)> {
        let ranks = &self.part.ranks;
        let dim = rows.block_dim();
        let size = dim * dim;
        let offsets = cx.download(rows.own.offsets)?;
        let columns = cx.download(rows.own.columns)?;
        let values = cx.download(rows.own.values)?;
        let mut lengths = Vec::new();
        let mut sorted_columns = Vec::new();
        let mut sorted_values = Vec::new();
        for node in 0..rows.own.shape.block_rows {
            let global = |block: usize| (layer.numbering.global(columns[block]) as i32, block);
            let mut blocks = Vec::from_iter(span(&offsets, node).map(global));
            blocks.sort_unstable();
            append(&mut lengths, &[blocks.len() as i32])?;
            for (column, block) in blocks {
                append(&mut sorted_columns, &[column])?;
                append(&mut sorted_values, &values[block * size..][..size])?;
            }
        }

        let nodes = self.part.total / dim;
        let first_node = self.part.first / dim;
        let mut offsets = ranks.gather(&lengths, first_node, nodes + 1)?;
        exclusive_on_host(&mut offsets);
        let first = offsets[first_node] as usize;
        let blocks = offsets[nodes] as usize;
        let pattern = OwnedPattern {
            shape: BsrShape::new(nodes, nodes, dim, dim),
            rows: Compressed {
                offsets: cx.upload(&offsets)?,
                columns: cx.upload(&ranks.gather(&sorted_columns, first, blocks)?)?,
            },
        };
        let values = ranks.gather(&sorted_values, first * size, blocks * size)?;
        Ok((pattern, cx.upload(&values)?))
    }

    /// A whole array with so many items for each unknown. `own` starts with the rank's.
    pub fn items<E: Element>(
        &self,
        cx: &Context<'_>,
        own: View<'_, E>,
        per_unknown: usize,
    ) -> Result<Array<E>> {
        let Part {
            ranks,
            first,
            total,
            ..
        } = &self.part;
        let own = cx.download(own.slice(..self.len * per_unknown))?;
        cx.upload(&ranks.gather(&own, first * per_unknown, total * per_unknown)?)
    }

    /// Writes so many whole vectors, from the rank's parts of them. Both lie end to end.
    pub fn vectors<E: Element>(
        &self,
        cx: &Context<'_>,
        own: View<'_, E>,
        whole: ViewMut<'_, E>,
        count: usize,
    ) -> Result<()> {
        let own = cx.download(own)?;
        let mut all = filled(E::default(), count * self.part.total)?;
        for vector in 0..count {
            all[self.place(vector)].copy_from_slice(&own[vector * self.len..][..self.len]);
        }
        self.part.ranks.complete(bytes_of_mut(&mut all))?;
        cx.copy_from_host(&all, whole)
    }

    /// Writes the rank's part of each whole vector to evenly spaced ones.
    pub fn own_parts<E: Element>(
        &self,
        cx: &Context<'_>,
        whole: View<'_, E>,
        mut own: ViewMut<'_, E>,
        count: usize,
    ) -> Result<()> {
        let step = own.len() / count;
        (0..count)
            .try_for_each(|vector| cx.copy(whole.slice(self.place(vector)), own.take_front(step)))
    }

    fn place(&self, vector: usize) -> std::ops::Range<usize> {
        let first = vector * self.part.total + self.part.first;
        first..first + self.len
    }
}
