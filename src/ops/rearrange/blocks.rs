//! Finds dense square blocks in CSR, which then need one column index each.
//!
//! Only blocks that are wholly stored count. Padding one with zeros would let a NaN in x reach a
//! row that does not store its column. So the rule is: the rows of a block row have the same
//! columns, and those come in aligned, consecutive runs of the block's width.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use super::{Arrangement, PatternCopy};
use crate::device::Context;
use crate::device::cpu::{for_each_item, for_each_task};
use crate::device::cuda::kernels;
use crate::device::cuda::table::WARP;
use crate::error::Result;
use crate::matrix::{BsrShape, Pattern};
use crate::primitives::indices::{row_parts, span, split_by_rows};

/// The block sizes that have kernels of their own, the best first.
const BLOCK_DIMS: [usize; 7] = [8, 7, 6, 5, 4, 3, 2];

/// Block rows tried first, since most matrices fail at once. A CPU task takes as many.
const FIRST_BLOCK_ROWS: usize = 1024;

/// The size of the largest dense blocks of a valid pattern, if it is CSR and has any.
pub(in crate::ops) fn find_block_dim(
    cx: &Context<'_>,
    pattern: Pattern<'_>,
    longest_row: usize,
) -> Result<Option<usize>> {
    let shape = pattern.shape;
    let rows = shape.block_rows;
    for dim in BLOCK_DIMS {
        let divides = shape.block_size() == 1
            && [rows, shape.block_cols, longest_row]
                .iter()
                .all(|size| size % dim == 0);
        if divides
            && has_blocks(cx, pattern, dim, rows.min(dim * FIRST_BLOCK_ROWS))?
            && has_blocks(cx, pattern, dim, rows)?
        {
            return Ok(Some(dim));
        }
    }
    Ok(None)
}

/// Whether the first `rows` rows follow the rule.
fn has_blocks(cx: &Context<'_>, pattern: Pattern<'_>, dim: usize, rows: usize) -> Result<bool> {
    if cx.is_gpu() {
        let Pattern {
            offsets, columns, ..
        } = pattern;
        let [broken] = cx.counters(|broken| {
            cx.launch(
                rows / dim * WARP / 2,
                kernels::TestBlocks {
                    offsets,
                    columns,
                    block_rows: rows / dim,
                    dim,
                    broken,
                },
            )
        })?;
        return Ok(broken == 0);
    }
    let (offsets, columns) = pattern.host();
    let row = |row: usize| &columns[offsets[row] as usize..offsets[row + 1] as usize];
    let is_run = |run: &[i32]| {
        (run[0] as usize).is_multiple_of(dim) && run.iter().copied().eq((run[0]..).take(dim))
    };
    let holds =
        |top: usize| row(top).chunks(dim).all(is_run) && (1..dim).all(|r| row(top + r) == row(top));
    let task_rows = dim * FIRST_BLOCK_ROWS;
    let broken = AtomicBool::new(false);
    for_each_task(rows.div_ceil(task_rows), &|task| {
        if !broken.load(Relaxed)
            && !(task * task_rows..rows.min((task + 1) * task_rows))
                .step_by(dim)
                .all(holds)
        {
            broken.store(true, Relaxed);
        }
    });
    Ok(!broken.into_inner())
}

impl Arrangement {
    /// Puts the matrix in its largest dense blocks, if it is CSR and has any.
    pub(super) fn form_any_blocks(&mut self, cx: &Context<'_>, stored: Pattern<'_>) -> Result<()> {
        let csr = self.pattern(stored);
        let Some(dim) = find_block_dim(cx, csr, self.longest_row)? else {
            return Ok(());
        };
        let rows = self.shape.block_rows;
        let blocks = self.blocks / (dim * dim);
        let mut offsets = cx.array(rows / dim + 1)?;
        let mut columns = cx.array(blocks)?;
        let mut order = cx.array(self.blocks)?;
        let form = kernels::FormBlocks {
            offsets: csr.offsets,
            columns: csr.columns,
            rows,
            block_dim: dim,
            earlier_order: self.places_of_values(),
            block_offsets: offsets.view_mut(),
            block_columns: columns.view_mut(),
            order: order.view_mut(),
        };
        match cx.is_gpu() {
            true => cx.launch(rows * WARP, form)?,
            false => form_blocks_on_host(form),
        }
        self.shape = BsrShape::new(rows / dim, self.shape.block_cols / dim, dim, dim);
        self.blocks = blocks;
        self.longest_row /= dim;
        self.copy = Some(PatternCopy {
            offsets: Some(offsets),
            columns: Some(columns),
        });
        self.reorder_values(order, 1);
        self.steps.push(format!(
            "repacked into the dense {dim}x{dim} blocks that it holds"
        ));
        Ok(())
    }
}

fn form_blocks_on_host(arguments: kernels::FormBlocks<'_>) {
    let dim = arguments.block_dim;
    let offsets = arguments.offsets.host();
    let columns = arguments.columns.host();
    let earlier = arguments.earlier_order.present().map(|order| order.host());
    let block_offsets = arguments.block_offsets.host();
    let block_columns = arguments.block_columns.host();
    for (block_offset, offset) in block_offsets.iter_mut().zip(offsets.iter().step_by(dim)) {
        *block_offset = offset / (dim * dim) as i32;
    }
    let parts = row_parts(block_offsets);
    let targets = split_by_rows(block_columns, block_offsets, &parts, 1).zip(split_by_rows(
        arguments.order.host(),
        block_offsets,
        &parts,
        dim * dim,
    ));
    for_each_item(parts.len(), parts.iter().zip(targets), |(part, targets)| {
        let (block_columns, order) = targets;
        let mut blocks = block_columns
            .iter_mut()
            .zip(order.chunks_exact_mut(dim * dim));
        for block_row in part.clone() {
            let length = span(block_offsets, block_row).len();
            for (k, (column, places)) in blocks.by_ref().take(length).enumerate() {
                let first_entry = |r: usize| offsets[block_row * dim + r] as usize + k * dim;
                *column = columns[first_entry(0)] / dim as i32;
                for (r, line) in places.chunks_exact_mut(dim).enumerate() {
                    for (entry, place) in (first_entry(r)..).zip(line) {
                        *place = earlier.map_or(entry as i32, |order| order[entry]);
                    }
                }
            }
        }
    });
}
