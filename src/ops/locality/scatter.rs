//! The statistic that predicts what gathering x costs.

use crate::device::Context;
use crate::device::cuda::{Shape, kernels};
use crate::error::Result;
use crate::matrix::Pattern;

/// These mirror `ashlar_sample_sectors` in kernels/repack/columns.cuh.
const SAMPLE: usize = 2048;
const SECTOR_BYTES: usize = 32;
const HASH_BITS: u32 = 16;

const SAMPLES: usize = 127;

/// Of adjacent stored blocks, the percentage whose piece of x lies in a sector of its own, from
/// samples across the matrix. It is 0 for a matrix too small for it to matter.
pub(in crate::ops) fn scatter(
    cx: &Context<'_>,
    pattern: Pattern<'_>,
    piece_bytes: usize,
) -> Result<usize> {
    if pattern.blocks() < SAMPLES * SAMPLE {
        return Ok(0);
    }
    let spacing = pattern.blocks() / SAMPLES;
    let sectors = if cx.is_gpu() {
        let [total] = cx.counters(|total| {
            let sample = kernels::SampleSectors {
                columns: pattern.columns,
                spacing,
                piece_bytes,
                total,
            };
            cx.launch(Shape::blocks(SAMPLES), sample)
        })?;
        total as usize
    } else {
        let stretches = pattern.columns.host().chunks(spacing).take(SAMPLES);
        stretches
            .map(|columns| count_sectors(&columns[..SAMPLE], piece_bytes))
            .sum()
    };
    Ok(100 * sectors / (SAMPLES * SAMPLE))
}

/// As told by a hashed bitmap, which misses one or two in a hundred.
fn count_sectors(columns: &[i32], piece_bytes: usize) -> usize {
    let mut seen = [0u64; (1 << HASH_BITS) / 64];
    for &column in columns {
        let sector = (column as usize).wrapping_mul(piece_bytes) / SECTOR_BYTES;
        let slot = (sector as u32).wrapping_mul(0x9e37_79b1) >> (32 - HASH_BITS);
        seen[slot as usize / 64] |= 1 << (slot % 64);
    }
    seen.iter().map(|word| word.count_ones() as usize).sum()
}
