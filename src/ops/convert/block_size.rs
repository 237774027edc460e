//! Finds the block shape that stores a CSR pattern in the fewest bytes.

use std::ops::Range;

use crate::device::Context;
use crate::device::cpu::{map_parts, ranges};
use crate::device::cuda::kernels;
use crate::error::{Result, reserve};
use crate::matrix::Pattern;
use crate::primitives::indices::tile_threads;

const BLOCK_DIMS: [usize; 12] = [1, 2, 3, 4, 5, 6, 7, 8, 9, 12, 16, 32];

/// The stored blocks for each height and then each width.
type Counts = [i32; BLOCK_DIMS.len() * BLOCK_DIMS.len()];

/// The rows of one CPU task: a multiple of every block size.
const TASK_ROWS: usize = 32 * 9 * 5 * 7;

/// Of shapes that tie, the shorter and then the narrower wins.
pub(super) fn fewest_bytes(
    cx: &Context<'_>,
    csr: Pattern<'_>,
    value_bytes: usize,
) -> Result<(usize, usize)> {
    let Pattern {
        offsets, columns, ..
    } = csr;
    let rows = csr.shape.block_rows;
    let count = csr.blocks();
    if count == 0 {
        return Ok((1, 1));
    }
    let counts: Counts = if cx.is_gpu() {
        cx.counters(|totals| {
            cx.launch(
                tile_threads(count),
                kernels::CountBlocks {
                    offsets,
                    columns,
                    rows,
                    count,
                    totals,
                },
            )
        })?
    } else {
        let mut totals = [0; _];
        for counts in map_parts(ranges(rows, TASK_ROWS), |part| {
            count_blocks(offsets.host(), columns.host(), part)
        }) {
            totals
                .iter_mut()
                .zip(counts?)
                .for_each(|(total, count)| *total += count);
        }
        totals
    };
    let shapes = BLOCK_DIMS
        .into_iter()
        .flat_map(|height| BLOCK_DIMS.map(|width| (height, width)));
    let bytes = |(height, width): (usize, usize), blocks: usize| {
        (rows.div_ceil(height) + blocks) * size_of::<i32>() + blocks * height * width * value_bytes
    };
    let best = shapes
        .zip(counts)
        .map(|(shape, blocks)| (bytes(shape, blocks as usize), shape))
        .min();
    Ok(best.expect("there are shapes").1)
}

fn count_blocks(offsets: &[i32], columns: &[i32], rows: Range<usize>) -> Result<Counts> {
    let mut counts = [0; _];
    let mut used = Vec::new();
    for (height, counts) in BLOCK_DIMS
        .into_iter()
        .zip(counts.chunks_mut(BLOCK_DIMS.len()))
    {
        for first in rows.clone().step_by(height) {
            let stored =
                &columns[offsets[first] as usize..offsets[rows.end.min(first + height)] as usize];
            used.clear();
            reserve(&mut used, stored.len())?;
            used.extend(stored.iter().map(|&column| column as u32));
            used.sort_unstable();
            used.dedup();
            for (count, width) in counts.iter_mut().zip(BLOCK_DIMS) {
                *count += used
                    .chunk_by(|a, b| b - a < width as u32 - a % width as u32)
                    .count() as i32;
            }
        }
    }
    Ok(counts)
}
