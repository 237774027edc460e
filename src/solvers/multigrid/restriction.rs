//! The restriction R, which has the pattern of P's transpose.

use super::nodes::{OwnedPattern, for_each_node};
use crate::arithmetic::conjugate;
use crate::device::cuda::{instance, kernels};
use crate::device::{Array, Context, View};
use crate::error::Result;
use crate::matrix::{BlockRows, Pattern};
use crate::primitives::compress::Compressed;
use crate::primitives::indices::{offsets_from_rows, rows_from_offsets};
use crate::primitives::sort;
use crate::scalar::Scalar;

pub(super) struct Restriction {
    pub pattern: OwnedPattern,
    pub longest_row: usize,
    /// For each block, the place of its mirror image within its row of P.
    slots: Array<u8>,
}

impl Restriction {
    /// It has a row for each of the first `aggregates` columns of P, which are the rank's own.
    pub fn new(cx: &Context<'_>, p: Pattern<'_>, aggregates: usize) -> Result<Self> {
        let mut shape = p.shape.transposed().with_order(p.shape.order);
        let sorted = sort::stable(cx, p.columns, shape.block_rows)?;
        let mut offsets = offsets_from_rows(cx, sorted.keys.view(), shape.block_rows)?;
        let mut columns = sorted.keys;
        let mut slots = cx.array(p.blocks())?;
        let order = sorted.partners;
        let p_rows = rows_from_offsets(cx, p.offsets, p.blocks())?;
        if cx.is_gpu() {
            let list = kernels::ListRestriction {
                order: order.view(),
                p_rows: p_rows.view(),
                p_offsets: p.offsets,
                blocks: p.blocks(),
                columns: columns.view_mut(),
                slots: slots.view_mut(),
            };
            cx.launch(p.blocks(), list)?;
        } else {
            let order = order.host();
            let p_rows = p_rows.host();
            let p_offsets = p.offsets.host();
            for_each_node(columns.host_mut(), 1, |block, column| {
                column[0] = p_rows[order[block] as usize];
            });
            let columns = columns.host();
            for_each_node(slots.host_mut(), 1, |block, slot| {
                slot[0] = (order[block] - p_offsets[columns[block] as usize]) as u8;
            });
        }
        if aggregates < shape.block_rows {
            let blocks = cx.get(offsets.view(), aggregates)? as usize;
            shape.block_rows = aggregates;
            offsets.truncate(aggregates + 1);
            columns.truncate(blocks);
            slots.truncate(blocks);
        }
        let longest_row = longest_row(cx, offsets.view())?;
        let rows = Compressed { offsets, columns };
        Ok(Self {
            longest_row,
            pattern: OwnedPattern { shape, rows },
            slots,
        })
    }

    pub fn bytes(&self) -> usize {
        self.pattern.bytes() + self.slots.bytes()
    }

    /// The values of the adjoint of a matrix that has P's pattern.
    pub fn adjoint<T: Scalar>(&self, cx: &Context<'_>, p: BlockRows<'_, T>) -> Result<Array<T>> {
        let own = self.pattern.view();
        let (height, width) = (own.shape.row_block_dim, own.shape.col_block_dim);
        let mut target = cx.array(own.entries())?;
        if cx.is_gpu() {
            let arguments = kernels::AdjointBlocks {
                source: p.values,
                source_offsets: p.offsets,
                columns: own.columns,
                slots: self.slots.view(),
                count: own.entries(),
                height,
                width,
                target: target.view_mut(),
            };
            let kernel = instance::<T>(kernels::GATHER_ADJOINTS);
            cx.launch_kernel(kernel, own.entries(), &arguments)?;
            return Ok(target);
        }
        let source = p.values.host();
        let offsets = p.offsets.host();
        let columns = own.columns.host();
        let slots = self.slots.host();
        for_each_node(target.host_mut(), height * width, |block, values| {
            let place = offsets[columns[block] as usize] as usize + usize::from(slots[block]);
            let mirror = &source[place * values.len()..];
            for (r, line) in values.chunks_exact_mut(width).enumerate() {
                for (c, value) in line.iter_mut().enumerate() {
                    *value = conjugate(mirror[c * height + r]);
                }
            }
        });
        Ok(target)
    }
}

fn longest_row(cx: &Context<'_>, offsets: View<'_, i32>) -> Result<usize> {
    if !cx.is_gpu() {
        let lengths = offsets.host().windows(2).map(|ends| ends[1] - ends[0]);
        return Ok(lengths.max().unwrap_or(0) as usize);
    }
    let rows = offsets.len() - 1;
    let [longest] = cx.counters(|longest| {
        cx.launch(
            rows,
            kernels::FindLongestRow {
                offsets,
                rows,
                longest,
            },
        )
    })?;
    Ok(longest as usize)
}
