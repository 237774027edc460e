//! Finds the block shape that stores a CSR pattern in the fewest bytes.

use std::sync::OnceLock;

use crate::device::cpu::for_each_task;
use crate::error::{Result, reserve};

const SIDES: [usize; 12] = [1, 2, 3, 4, 5, 6, 7, 8, 9, 12, 16, 32];

/// Of shapes that tie, the shorter and then the narrower wins.
pub(super) fn fewest_bytes(offsets: &[i32], columns: &[i32], value_bytes: usize) -> Result<(usize, usize)> {
    if columns.is_empty() {
        return Ok((1, 1));
    }
    let counts: [_; SIDES.len()] = Default::default();
    for_each_task(SIDES.len(), &|side| {
        _ = OnceLock::set(&counts[side], count_blocks(offsets, columns, SIDES[side]))
    });
    let mut best = (usize::MAX, (1, 1));
    for (height, counts) in SIDES.into_iter().zip(counts) {
        let offset_bytes = (offsets.len() - 1).div_ceil(height) * size_of::<i32>();
        for (width, blocks) in SIDES.into_iter().zip(counts.into_inner().expect("every task ran")?) {
            let bytes = offset_bytes + blocks * (size_of::<i32>() + height * width * value_bytes);
            best = best.min((bytes, (height, width)));
        }
    }
    Ok(best.1)
}

/// The stored blocks of this height, for each width.
fn count_blocks(offsets: &[i32], columns: &[i32], height: usize) -> Result<[usize; SIDES.len()]> {
    let rows = offsets.len() - 1;
    let (mut counts, mut used) = ([0; SIDES.len()], Vec::new());
    for first in (0..rows).step_by(height) {
        let stored = &columns[offsets[first] as usize..offsets[rows.min(first + height)] as usize];
        used.clear();
        reserve(&mut used, stored.len())?;
        used.extend(stored.iter().map(|&column| column as usize));
        used.sort_unstable();
        used.dedup();
        for (count, width) in counts.iter_mut().zip(SIDES) {
            let mut covered = 0;
            for &column in &used {
                if column >= covered {
                    covered = (column / width + 1) * width;
                    *count += 1;
                }
            }
        }
    }
    Ok(counts)
}
