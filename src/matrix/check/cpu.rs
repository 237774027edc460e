//! The pattern check on the CPU.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use super::Findings;
use crate::device::cpu::for_each_task;

/// The indices that one task reads.
const CHUNK: usize = 1 << 16;

pub(super) fn inspect(offsets: &[i32], columns: &[i32], block_cols: usize) -> Findings {
    const NONE: usize = usize::MAX;
    let rows = offsets.len() - 1;
    let bad_end = if offsets[rows] as usize == columns.len() { NONE } else { rows };
    let bad_offset = AtomicUsize::new(if offsets[0] == 0 { bad_end } else { 0 });
    let (bad_column, longest_row) = (AtomicUsize::new(NONE), AtomicUsize::new(0));

    // Each chunk is first swept without a branch, which vectorises, and searched only if it is bad.
    for_each_task(rows.div_ceil(CHUNK), &|chunk| {
        let first = chunk * CHUNK;
        let part = &offsets[first..=rows.min(first + CHUNK)];
        let pairs = part.iter().zip(&part[1..]);
        let (falls, longest) = pairs.clone().fold((false, 0), |(falls, longest), (&start, &end)| {
            (falls | (end < start), end.wrapping_sub(start).max(longest))
        });
        longest_row.fetch_max(longest as usize, Relaxed);
        if falls && let Some(row) = pairs.clone().position(|(start, end)| end < start) {
            bad_offset.fetch_min(first + row + 1, Relaxed);
        }
    });
    for_each_task(columns.len().div_ceil(CHUNK), &|chunk| {
        let first = chunk * CHUNK;
        let part = &columns[first..columns.len().min(first + CHUNK)];
        let is_bad = |&column: &i32| column as u32 >= block_cols as u32;
        if part.iter().fold(false, |any, column| any | is_bad(column))
            && let Some(place) = part.iter().position(is_bad)
        {
            bad_column.fetch_min(first + place, Relaxed);
        }
    });

    let found = |index: AtomicUsize| Some(index.into_inner()).filter(|&index| index != NONE);
    Findings {
        bad_offset: found(bad_offset),
        bad_column: found(bad_column),
        longest_row: longest_row.into_inner(),
    }
}
