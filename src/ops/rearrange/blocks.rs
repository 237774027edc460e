//! Finds dense square blocks in CSR, which then need one column index each.
//!
//! Only blocks that are wholly stored count. Padding one with zeros would let a NaN in x reach a row that
//! does not store its column. So the rule is: the rows of a block row have the same columns, and those
//! come in aligned, consecutive runs of the block's side.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use super::Pattern;
use crate::device::cpu::for_each_task;
use crate::device::cuda::table::Plain;
use crate::device::cuda::table::WARP;
use crate::device::{RawBuffer, Work};
use crate::error::Result;
use crate::matrix::BsrShape;
use crate::primitives::indices::Gather;

/// The sides that have kernels of their own, the best first.
const SIDES: [usize; 7] = [8, 7, 6, 5, 4, 3, 2];

/// Block rows tried first, since most matrices fail at once. A CPU task takes as many.
const FIRST_BLOCK_ROWS: usize = 1024;

/// The side of the largest dense blocks of a checked pattern, if it is CSR and has any.
pub(in crate::ops) fn hidden_side(
    shape: &BsrShape,
    arrays: [&RawBuffer; 2],
    longest_row: usize,
    work: &Work<'_>,
) -> Result<Option<usize>> {
    let rows = shape.block_rows;
    for side in SIDES {
        let divides = shape.block_size() == 1
            && [rows, shape.block_cols, longest_row].iter().all(|size| size % side == 0);
        if divides
            && has_blocks(arrays, side, rows.min(side * FIRST_BLOCK_ROWS), work)?
            && has_blocks(arrays, side, rows, work)?
        {
            return Ok(Some(side));
        }
    }
    Ok(None)
}

fn has_blocks(
    [offsets, columns]: [&RawBuffer; 2],
    side: usize,
    rows: usize,
    work: &Work<'_>,
) -> Result<bool> {
    if let Some(queue) = work.queue() {
        let arguments = |broken| [offsets.address(), columns.address(), rows, side, broken];
        // SAFETY: the pattern is checked, and has at least so many rows.
        return Ok(work
            .count(|broken| unsafe { queue.run(Plain::TestBlocks, rows * WARP, arguments(broken)) })?
            == [0]);
    }
    // SAFETY: the turn is on the CPU.
    let (offsets, columns) =
        unsafe { (offsets.host_slice::<i32>(rows + 1), columns.host_slice::<i32>(columns.len())) };
    let row = |row: usize| &columns[offsets[row] as usize..offsets[row + 1] as usize];
    let is_run =
        |run: &[i32]| (run[0] as usize).is_multiple_of(side) && run.iter().copied().eq((run[0]..).take(side));
    let holds = |top: usize| row(top).chunks(side).all(is_run) && (1..side).all(|r| row(top + r) == row(top));
    let (task_rows, broken) = (side * FIRST_BLOCK_ROWS, AtomicBool::new(false));
    for_each_task(rows.div_ceil(task_rows), &|task| {
        if !broken.load(Relaxed)
            && !(task * task_rows..rows.min((task + 1) * task_rows)).step_by(side).all(holds)
        {
            broken.store(true, Relaxed);
        }
    });
    Ok(!broken.into_inner())
}

impl Pattern {
    /// The same matrix in its largest dense blocks, if it is CSR and has any.
    pub fn in_blocks(self, work: &Work<'_>) -> Result<Self> {
        match hidden_side(&self.shape, [&self.offsets, &self.columns], self.longest_row, work)? {
            Some(side) => self.form_blocks(side, work),
            None => Ok(self),
        }
    }

    fn form_blocks(mut self, side: usize, work: &Work<'_>) -> Result<Self> {
        let (rows, size) = (self.shape.block_rows, side * side);
        let shape = BsrShape::new(rows / side, self.shape.block_cols / side, side, side);
        let (offsets, columns, order) =
            (work.indices(rows / side + 1)?, work.indices(self.blocks / size)?, work.indices(self.blocks)?);
        let earlier = self.gather.as_ref().and_then(|gather| gather.order.as_ref());
        // SAFETY: the pattern follows the rule, so each new array is filled exactly; the turn covers all.
        unsafe {
            if let Some(queue) = work.queue() {
                let [from, to] = [[&self.offsets, &self.columns], [&offsets, &columns]]
                    .map(|arrays| arrays.map(|array| array.address()));
                let earlier = earlier.map_or(0, |order| order.address());
                queue.run(
                    Plain::FormBlocks,
                    rows * WARP,
                    [from[0], from[1], rows, side, earlier, to[0], to[1], order.address()],
                )?;
            } else {
                let ((old_offsets, old_columns), earlier) =
                    (self.on_host(), earlier.map(|order| order.host_slice::<i32>(self.blocks)));
                let (new_offsets, new_columns) = (
                    offsets.host_slice_mut::<i32>(rows / side + 1),
                    columns.host_slice_mut(self.blocks / size),
                );
                let mut places = order.host_slice_mut::<i32>(self.blocks).iter_mut();
                new_offsets
                    .iter_mut()
                    .zip(old_offsets.iter().step_by(side))
                    .for_each(|(new, old)| *new = old / size as i32);
                for (block_row, ends) in new_offsets.windows(2).enumerate() {
                    for (k, block) in (ends[0] as usize..ends[1] as usize).enumerate() {
                        let entry =
                            |r: usize, c: usize| old_offsets[block_row * side + r] as usize + k * side + c;
                        new_columns[block] = old_columns[entry(0, 0)] / side as i32;
                        let entries =
                            (0..side).flat_map(|r| (0..side).map(move |c| (r, c))).map(|(r, c)| entry(r, c));
                        entries.zip(&mut places).for_each(|(entry, place)| {
                            *place = earlier.map_or(entry as i32, |order| order[entry])
                        });
                    }
                }
            }
        }
        let conjugate = self.gather.as_ref().is_some_and(|gather| gather.conjugate);
        let gather = Some(Gather { order: Some(order.keep()), count: self.blocks, unit: 1, conjugate });
        self.steps.push(format!("repacked into the dense {side}x{side} blocks that it holds"));
        let (blocks, longest_row) = (self.blocks / size, self.longest_row / side);
        Ok(Self {
            shape,
            blocks,
            longest_row,
            offsets: offsets.keep(),
            columns: columns.keep(),
            is_copy: true,
            gather,
            steps: self.steps,
        })
    }
}
