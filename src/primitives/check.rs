//! Passes over offsets and indices that say whether they are valid, and whether they are sorted.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use super::indices::{row_parts, span};
use crate::device::cpu::{for_each_task, map_parts, ranges};
use crate::device::cuda::kernels;
use crate::device::{Context, View};
use crate::error::{Error, Result};

/// The indices that one CPU task reads.
const CHUNK: usize = 1 << 16;

/// Enough threads to fill a large GPU twice. Each strides over the rest.
const MOST_THREADS: usize = 1 << 19;

pub(crate) struct Findings {
    /// The first offset that is below the one before it, or at the start below zero.
    bad_offset: Option<usize>,
    pub bad_index: Option<usize>,
    /// Meaningful only if no offset is bad.
    pub longest_row: usize,
    pub first_offset: i32,
    pub last_offset: i32,
}

impl Findings {
    /// The last offset, unless the offsets overflowed as they were summed.
    pub fn total(&self) -> Option<usize> {
        self.bad_offset
            .is_none()
            .then_some(self.last_offset as usize)
    }

    /// Refuses offsets that are negative or decrease. They are `name` from element `skipped` on,
    /// and `offset_at` reads one of them.
    pub fn expect_sorted(
        &self,
        name: &str,
        skipped: usize,
        offset_at: impl Fn(usize) -> Result<i32>,
    ) -> Result<()> {
        let Some(place) = self.bad_offset else {
            return Ok(());
        };
        let problem = match place {
            0 => "offsets must not be negative".into(),
            _ => format!(
                "offsets must not decrease, and the one before it is {}",
                offset_at(place - 1)?
            ),
        };
        Err(Error::InvalidMatrix(format!(
            "{name}[{}] is {}, but {problem}",
            skipped + place,
            offset_at(place)?
        )))
    }
}

/// Kernels report the first bad place by the maximum of the places' complements, so zero means
/// none.
pub(crate) fn first_reported(complement: u32) -> Option<usize> {
    (complement != 0).then_some(!complement as usize)
}

/// Looks for offsets that decrease, and indices that are not from 0 to below `bound`. It waits for
/// the device.
pub(crate) fn inspect(
    cx: &Context<'_>,
    offsets: View<'_, i32>,
    indices: View<'_, i32>,
    bound: usize,
) -> Result<Findings> {
    if !cx.is_gpu() {
        return Ok(inspect_on_host(offsets.host(), indices.host(), bound));
    }
    let offset_count = offsets.len();
    let index_count = indices.len();
    let threads = offset_count.max(index_count / 8).clamp(1, MOST_THREADS);
    let [
        bad_offset,
        bad_index,
        longest_row,
        first_offset,
        last_offset,
    ] = cx.counters(|findings| {
        cx.launch(
            threads,
            kernels::Check {
                offsets,
                offset_count,
                indices,
                index_count,
                bound,
                findings,
            },
        )
    })?;
    Ok(Findings {
        bad_offset: first_reported(bad_offset),
        bad_index: first_reported(bad_index),
        longest_row: longest_row as usize,
        first_offset: first_offset.cast_signed(),
        last_offset: last_offset.cast_signed(),
    })
}

pub(crate) fn inspect_offsets(cx: &Context<'_>, offsets: View<'_, i32>) -> Result<Findings> {
    inspect(cx, offsets, View::default(), 0)
}

/// The place and the value of the first index that is not from 0 to below `bound`. It waits for the
/// device.
pub(crate) fn first_out_of_range(
    cx: &Context<'_>,
    indices: View<'_, i32>,
    bound: usize,
) -> Result<Option<(usize, i32)>> {
    let place = inspect(cx, View::default(), indices, bound)?.bad_index;
    place
        .map(|place| Ok((place, cx.get(indices, place)?)))
        .transpose()
}

/// How entries are assigned to rows.
#[derive(Clone, Copy)]
pub(crate) enum RowIndex<'a> {
    Offsets(View<'a, i32>),
    /// The row of each entry.
    Listed(View<'a, i32>),
}

/// Whether valid entries are sorted by row and then column, with no repeats. It waits for the
/// device.
pub(crate) fn is_canonical(
    cx: &Context<'_>,
    index: RowIndex<'_>,
    columns: View<'_, i32>,
) -> Result<bool> {
    let count = columns.len();
    if cx.is_gpu() {
        let (offsets, rows) = match index {
            RowIndex::Offsets(offsets) => (offsets, View::default()),
            RowIndex::Listed(rows) => (View::default(), rows),
        };
        let row_count = offsets.len().saturating_sub(1);
        let threads = row_count.max(count / 8).clamp(1, MOST_THREADS);
        let [unsorted] = cx.counters(|unsorted| {
            cx.launch(
                threads,
                kernels::CountUnsorted {
                    offsets,
                    row_count,
                    rows,
                    columns,
                    count,
                    unsorted,
                },
            )
        })?;
        return Ok(unsorted == 0);
    }
    let columns = columns.host();
    Ok(match index {
        RowIndex::Offsets(offsets) => {
            let offsets = offsets.host();
            let is_sorted = |row| columns[span(offsets, row)].is_sorted_by(|a, b| a < b);
            map_parts(row_parts(offsets), |mut part| part.all(is_sorted)).all(|sorted| sorted)
        }
        RowIndex::Listed(rows) => {
            let rows = rows.host();
            let is_sorted = |i: usize| (rows[i], columns[i]) < (rows[i + 1], columns[i + 1]);
            map_parts(ranges(count.saturating_sub(1), CHUNK), |mut part| {
                part.all(is_sorted)
            })
            .all(|sorted| sorted)
        }
    })
}

pub(crate) fn inspect_on_host(offsets: &[i32], indices: &[i32], bound: usize) -> Findings {
    const NONE: usize = usize::MAX;
    let rows = offsets.len().saturating_sub(1);
    let [first_offset, last_offset] =
        [offsets.first(), offsets.last()].map(|offset| offset.copied().unwrap_or(0));
    let bad_offset = AtomicUsize::new(if first_offset < 0 { 0 } else { NONE });
    let bad_index = AtomicUsize::new(NONE);
    let longest_row = AtomicUsize::new(0);

    // Each chunk is first swept without a branch, which vectorises, and searched only if it is bad.
    for_each_task(rows.div_ceil(CHUNK), &|chunk| {
        let first = chunk * CHUNK;
        let part = &offsets[first..=rows.min(first + CHUNK)];
        let pairs = part.iter().zip(&part[1..]);
        let (decreases, longest) =
            pairs
                .clone()
                .fold((false, 0), |(decreases, longest), (&start, &end)| {
                    (
                        decreases | (end < start),
                        end.wrapping_sub(start).max(longest),
                    )
                });
        longest_row.fetch_max(longest as usize, Relaxed);
        if decreases && let Some(row) = pairs.clone().position(|(start, end)| end < start) {
            bad_offset.fetch_min(first + row + 1, Relaxed);
        }
    });
    for_each_task(indices.len().div_ceil(CHUNK), &|chunk| {
        let first = chunk * CHUNK;
        let part = &indices[first..indices.len().min(first + CHUNK)];
        let is_bad = |&index: &i32| index as u32 >= bound as u32;
        if part.iter().fold(false, |any, index| any | is_bad(index))
            && let Some(place) = part.iter().position(is_bad)
        {
            bad_index.fetch_min(first + place, Relaxed);
        }
    });

    let [bad_offset, bad_index] = [bad_offset, bad_index]
        .map(|place| Some(place.into_inner()).filter(|&place| place != NONE));
    Findings {
        bad_offset,
        bad_index,
        longest_row: longest_row.into_inner(),
        first_offset,
        last_offset,
    }
}
