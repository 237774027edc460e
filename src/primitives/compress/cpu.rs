//! Two levels of counting sort. One pass deals the entries into buckets of neighbouring rows,
//! straight into the result's arrays. Each bucket is then sorted in a core's cache.

use super::{Compressed, Entries, Runs};
use crate::device::cpu::{Scattered, map_parts, ranges, split_at_offsets};
use crate::device::{Context, View};
use crate::error::{Result, append, filled, reserve};
use crate::primitives::indices::{row_parts, span, split_by_rows};
use crate::primitives::scan::exclusive_on_host;

/// The entries that a bucket should have, so that it fits a 512 KiB cache with its keys.
const BUCKET: usize = 1 << 14;

/// Dealing slows down once the ends of all buckets no longer fit that cache.
const MOST_BUCKETS: usize = 1 << 10;

/// Dealing is shared among at most so many tasks, of at least so many entries.
const DEALERS: usize = 128;
const LEAST_DEALT: usize = 1 << 16;

/// It fills `payload` with `payload_of` each entry, in the sorted order.
pub(super) fn sort<W: Copy + Send>(
    cx: &Context<'_>,
    entries: &Entries<'_>,
    payload: &mut [W],
    payload_of: impl Fn(usize) -> W + Sync,
) -> Result<Compressed> {
    let Entries {
        row_count,
        has_sorted_columns,
        ..
    } = *entries;
    let rows = entries.rows.host();
    let from_columns = entries.columns.host();
    let count = rows.len();
    let mut sorted = Compressed {
        offsets: cx.result(row_count + 1)?,
        columns: cx.result(count)?,
    };
    let mut rows_within_buckets = cx.array::<u16>(count)?;
    let offsets = sorted.offsets.host_mut();
    let columns = sorted.columns.host_mut();
    let local_rows = rows_within_buckets.host_mut();

    let rows_wanted = row_count.div_ceil((count / BUCKET).clamp(1, MOST_BUCKETS));
    let shift = rows_wanted.next_power_of_two().ilog2().min(u16::BITS);
    let buckets = row_count.div_ceil(1 << shift);

    let shares = ranges(count, count.div_ceil(DEALERS).max(LEAST_DEALT));
    let count_share = |share| {
        let mut counts = filled(0u32, buckets)?;
        <[i32]>::iter(&rows[share]).for_each(|&row| counts[row as usize >> shift] += 1);
        Ok(counts)
    };
    let mut cursors = map_parts(shares.clone(), count_share).collect::<Result<Vec<_>>>()?;
    let mut ends = filled(0, buckets)?;
    let mut total = 0;
    for (bucket, end) in ends.iter_mut().enumerate() {
        cursors
            .iter_mut()
            .for_each(|cursors| total += std::mem::replace(&mut cursors[bucket], total));
        *end = total as usize;
    }

    let targets = (
        Scattered::new(local_rows),
        Scattered::new(columns),
        Scattered::new(payload),
    );
    map_parts(shares.zip(cursors), |(share, mut cursors)| {
        for entry in share {
            let row = rows[entry] as usize;
            let cursor = &mut cursors[rows[entry] as usize >> shift];
            let to = std::mem::replace(cursor, *cursor + 1) as usize;
            // SAFETY: each share has its own part of each bucket.
            unsafe {
                targets.0.set(to, (row & ((1 << shift) - 1)) as u16);
                targets.1.set(to, from_columns[entry]);
                targets.2.set(to, payload_of(entry));
            }
        }
    })
    .for_each(drop);

    offsets[0] = 0;
    let starts = [0].into_iter().chain(ends.iter().copied());
    let arrays = split_at_offsets(columns, ends.iter().copied())
        .zip(split_at_offsets(payload, ends.iter().copied()));
    map_parts(
        starts.zip(offsets[1..].chunks_mut(1 << shift)).zip(arrays),
        |((start, row_ends), (columns, payload))| {
            sort_bucket(
                &local_rows[start..start + columns.len()],
                row_ends,
                columns,
                payload,
                has_sorted_columns,
            )?;
            row_ends.iter_mut().for_each(|end| *end += start as i32);
            Ok(())
        },
    )
    .collect::<Result<()>>()?;
    Ok(sorted)
}

/// Sorts a bucket where it lies, and says where each of its rows ends.
fn sort_bucket<W: Copy>(
    rows: &[u16],
    row_ends: &mut [i32],
    columns: &mut [i32],
    payload: &mut [W],
    has_sorted_columns: bool,
) -> Result<()> {
    row_ends.fill(0);
    rows.iter().for_each(|&row| row_ends[usize::from(row)] += 1);
    exclusive_on_host(row_ends);
    let mut keys = filled(0u64, rows.len())?;
    for (place, (&row, &column)) in rows.iter().zip(&*columns).enumerate() {
        let cursor = &mut row_ends[usize::from(row)];
        keys[*cursor as usize] = key(column, place);
        *cursor += 1;
    }
    if !has_sorted_columns {
        split_at_offsets(&mut keys, row_ends.iter().map(|&end| end as usize))
            .for_each(<[u64]>::sort_unstable);
    }
    let mut dealt = Vec::new();
    append(&mut dealt, payload)?;
    for ((column, payload), key) in columns.iter_mut().zip(payload).zip(keys) {
        *column = column_of(key);
        *payload = dealt[place_of(key)];
    }
    Ok(())
}

/// Like `sort`, for entries that lie in their rows already. Its scratch is a row for each thread.
pub(crate) fn sort_within_rows<W: Copy + Send>(
    cx: &Context<'_>,
    offsets: View<'_, i32>,
    columns: View<'_, i32>,
    payload: &mut [W],
    payload_of: impl Fn(usize) -> W + Sync,
) -> Result<Compressed> {
    let mut sorted = Compressed {
        offsets: cx.duplicate(offsets)?,
        columns: cx.result(columns.len())?,
    };
    let offsets = offsets.host();
    let from_columns = columns.host();
    let parts = row_parts(offsets);
    let column_parts = split_by_rows(sorted.columns.host_mut(), offsets, &parts, 1);
    let payload_parts = split_by_rows(payload, offsets, &parts, 1);
    map_parts(
        parts.iter().zip(column_parts.zip(payload_parts)),
        |(part, (columns, payload))| {
            let mut targets = columns.iter_mut().zip(payload);
            let mut keys = Vec::new();
            for row in part.clone() {
                let entries = span(offsets, row);
                reserve(&mut keys, entries.len())?;
                keys.extend(entries.map(|entry| key(from_columns[entry], entry)));
                keys.sort_unstable();
                for (key, (column, payload)) in keys.drain(..).zip(&mut targets) {
                    *column = column_of(key);
                    *payload = payload_of(place_of(key));
                }
            }
            Ok(())
        },
    )
    .collect::<Result<()>>()?;
    Ok(sorted)
}

/// A column and then a place, so that repeats keep their order in a sort.
fn key(column: i32, place: usize) -> u64 {
    (column as u64) << 32 | place as u64
}

fn column_of(key: u64) -> i32 {
    (key >> 32) as i32
}

fn place_of(key: u64) -> usize {
    key as u32 as usize
}

pub(super) fn runs(cx: &Context<'_>, from_offsets: &[i32], from_columns: &[i32]) -> Result<Runs> {
    let row_count = from_offsets.len() - 1;
    let heads = |row| {
        let span = span(from_offsets, row);
        span.clone().filter(move |&entry| {
            entry == span.start || from_columns[entry] != from_columns[entry - 1]
        })
    };
    let parts = row_parts(from_offsets);
    let mut run_offsets = cx.result(row_count + 1)?;
    let offsets = run_offsets.host_mut();
    let counts = split_at_offsets(offsets, parts.iter().map(|part| part.end));
    map_parts(parts.iter().zip(counts), |(part, counts)| {
        part.clone()
            .zip(counts)
            .for_each(|(row, count)| *count = heads(row).count() as i32);
    })
    .for_each(drop);
    offsets[row_count] = 0;
    exclusive_on_host(offsets);

    let count = offsets[row_count] as usize;
    let mut columns = cx.result(count)?;
    let mut starts = cx.array(count + 1)?;
    starts.host_mut()[count] = from_columns.len() as i32;
    let column_parts = split_by_rows(columns.host_mut(), offsets, &parts, 1);
    let start_parts = split_by_rows(starts.host_mut(), offsets, &parts, 1);
    map_parts(
        parts.iter().zip(column_parts.zip(start_parts)),
        |(part, (columns, starts))| {
            for (run, entry) in part.clone().flat_map(heads).enumerate() {
                columns[run] = from_columns[entry];
                starts[run] = entry as i32;
            }
        },
    )
    .for_each(drop);
    Ok(Runs {
        pattern: Compressed {
            offsets: run_offsets,
            columns,
        },
        starts,
    })
}
