//! Finds the block shape that stores a CSR pattern in the fewest bytes.

use std::ops::Range;

use super::Rows;
use crate::device::Work;
use crate::device::cpu::{map_parts, ranges};
use crate::device::cuda::table::Plain;
use crate::error::{Result, reserve};
use crate::primitives::indices::tile_threads;

const SIDES: [usize; 12] = [1, 2, 3, 4, 5, 6, 7, 8, 9, 12, 16, 32];

/// The stored blocks for each height and then each width.
type Counts = [i32; SIDES.len() * SIDES.len()];

/// The rows of one CPU task: a multiple of every side.
const TASK_ROWS: usize = 32 * 9 * 5 * 7;

/// Of shapes that tie, the shorter and then the narrower wins.
pub(super) fn fewest_bytes(csr: &Rows<'_>, work: &Work<'_>) -> Result<(usize, usize)> {
    let (rows, count) = (csr.shape.block_rows, csr.blocks);
    if count == 0 {
        return Ok((1, 1));
    }
    let counts: Counts = if let Some(queue) = work.queue() {
        let arguments = |totals| [csr.offsets.address(), csr.columns.address(), rows, count, totals];
        // SAFETY: the rows are canonical, and there is a counter for each shape.
        work.count(|totals| unsafe { queue.run(Plain::CountBlocks, tile_threads(count), arguments(totals)) })?
    } else {
        // SAFETY: the turn is on the CPU.
        let (offsets, columns) = unsafe { csr.on_host() };
        let mut totals = [0; _];
        for counts in map_parts(ranges(rows, TASK_ROWS), |part| count_blocks(offsets, columns, part)) {
            totals.iter_mut().zip(counts?).for_each(|(total, count)| *total += count);
        }
        totals
    };
    let shapes = SIDES.into_iter().flat_map(|height| SIDES.map(|width| (height, width)));
    let bytes = |(height, width): (usize, usize), blocks: usize| {
        (rows.div_ceil(height) + blocks) * size_of::<i32>()
            + blocks * height * width * csr.values.element().size()
    };
    let best = shapes.zip(counts).map(|(shape, blocks)| (bytes(shape, blocks as usize), shape)).min();
    Ok(best.expect("there are shapes").1)
}

fn count_blocks(offsets: &[i32], columns: &[i32], rows: Range<usize>) -> Result<Counts> {
    let (mut counts, mut used) = ([0; _], Vec::new());
    for (height, counts) in SIDES.into_iter().zip(counts.chunks_mut(SIDES.len())) {
        for first in rows.clone().step_by(height) {
            let stored = &columns[offsets[first] as usize..offsets[rows.end.min(first + height)] as usize];
            used.clear();
            reserve(&mut used, stored.len())?;
            used.extend(stored.iter().map(|&column| column as u32));
            used.sort_unstable();
            used.dedup();
            for (count, width) in counts.iter_mut().zip(SIDES) {
                *count += used.chunk_by(|a, b| b - a < width as u32 - a % width as u32).count() as i32;
            }
        }
    }
    Ok(counts)
}
