//! Adds some of a plan's triplets to its matrix, in time that grows with their number alone.

use std::ops::Range;

use crate::device::cuda::kernels;
use crate::device::{Array, Context, View, ViewMut};
use crate::error::Result;
use crate::primitives::indices::{Scatter, count_from, rows_from_offsets, span};
use crate::scalar::Scalar;

/// The block that each triplet belongs to; negative for those that are skipped. `order` has all
/// triplets, sorted by block with the skipped ones last, and `starts` each block's first.
pub(super) fn block_of_each_triplet(
    cx: &Context<'_>,
    order: View<'_, i32>,
    starts: View<'_, i32>,
) -> Result<Array<i32>> {
    let kept = cx.get(starts, starts.len() - 1)? as usize;
    let mut blocks = cx.array(order.len())?;
    count_from(cx, -1, 0, blocks.view_mut())?;
    let scatter = Scatter {
        places: order.slice(..kept),
        may_repeat: false,
    };
    scatter.run(
        cx,
        rows_from_offsets(cx, starts, kept)?.view(),
        blocks.view_mut(),
    )?;
    Ok(blocks)
}

pub(super) struct Batch<'a> {
    pub triplets: Range<usize>,
    pub block_size: usize,
    pub block_of_triplet: View<'a, i32>,
    pub order: View<'a, i32>,
    pub starts: View<'a, i32>,
}

impl Batch<'_> {
    /// The first triplet of the batch that belongs to a block adds all of them, in their order.
    pub fn add<T: Scalar>(
        self,
        cx: &Context<'_>,
        batch: View<'_, T>,
        values: ViewMut<'_, T>,
    ) -> Result<()> {
        let Self {
            triplets,
            block_size,
            block_of_triplet,
            order,
            starts,
        } = self;
        let first = triplets.start;
        if cx.is_gpu() {
            let count = triplets.len();
            let add = kernels::AddBatch {
                batch,
                first,
                count,
                block_size,
                block_of_triplet,
                order,
                starts,
                values,
            };
            return cx.launch(count * block_size, add);
        }
        let batch = batch.host();
        let values = values.host();
        for triplet in triplets.clone() {
            let Ok(block) = usize::try_from(block_of_triplet.host()[triplet]) else {
                continue;
            };
            let all = &order.host()[span(starts.host(), block)];
            let own = &all[all.partition_point(|&other| (other as usize) < first)..];
            if own[0] as usize != triplet {
                continue;
            }
            let own = &own[..own.partition_point(|&other| (other as usize) < triplets.end)];
            for (within, value) in values[block * block_size..][..block_size]
                .iter_mut()
                .enumerate()
            {
                let terms = own
                    .iter()
                    .map(|&other| batch[(other as usize - first) * block_size + within]);
                *value = T::narrow(terms.fold(value.widen(), |sum, term| sum + term.widen()));
            }
        }
        Ok(())
    }
}
