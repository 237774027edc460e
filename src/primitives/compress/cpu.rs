//! Two levels of counting sort. One pass deals the entries into buckets of neighbouring rows, straight into
//! the result's arrays. Each bucket is then sorted in a core's cache.

use super::{Entries, Runs, SortedRows};
use crate::device::cpu::{Scattered, map_parts, ranges, split_at_offsets};
use crate::device::{RawBuffer, Work};
use crate::error::{Result, append, filled};
use crate::primitives::indices::{row_parts, span, split_by_rows};
use crate::primitives::scan::exclusive_on_host;
use crate::primitives::sort::Cargo;
use crate::scalar::ElementType::{I32, U8};

/// The entries that a bucket should have, so that it fits a 512 KiB cache with its keys.
const BUCKET: usize = 1 << 14;

/// Dealing slows down once the ends of all buckets no longer fit that cache.
const MOST_BUCKETS: usize = 1 << 10;

/// Dealing is shared among at most so many tasks, of at least so many entries.
const DEALERS: usize = 128;
const LEAST_DEALT: usize = 1 << 16;

pub(super) fn sort<'a>(entries: &Entries<'_>, work: &Work<'a>, cargo: Cargo<'_>) -> Result<SortedRows<'a>> {
    let Entries { count, row_count, .. } = *entries;
    let (offsets, columns) = (work.result(I32, row_count + 1)?, work.result(I32, count)?);
    let sorted = SortedRows { offsets, columns, cargo: cargo.allocate(work, count, true)?, row_count, count };

    /// # Safety
    /// `W` has the size of the values, and no stricter alignment.
    unsafe fn carry<W: Copy + Send + Sync>(
        entries: &Entries<'_>,
        work: &Work<'_>,
        values: &RawBuffer,
        sorted: &SortedRows<'_>,
    ) -> Result<()> {
        // SAFETY: the caller's promise; the values are on the CPU, under the turn.
        unsafe {
            let values = values.host_slice::<W>(entries.count);
            sort_into(entries, work, |entry| values[entry], sorted)
        }
    }

    // SAFETY: each word has the size of the cargo that was allocated.
    unsafe {
        match cargo {
            Cargo::None => sort_into(entries, work, |_| (), &sorted),
            Cargo::Positions => sort_into(entries, work, |entry| entry as i32, &sorted),
            Cargo::Values(values) => match values.element().size() {
                2 => carry::<u16>(entries, work, values, &sorted),
                4 => carry::<u32>(entries, work, values, &sorted),
                8 => carry::<[u32; 2]>(entries, work, values, &sorted),
                _ => carry::<[u64; 2]>(entries, work, values, &sorted),
            },
        }?;
    }
    Ok(sorted)
}

/// # Safety
/// `W` has the size of the cargo of `sorted`, which is zero if it has none.
unsafe fn sort_into<W: Copy + Send>(
    entries: &Entries<'_>,
    work: &Work<'_>,
    cargo_of: impl Fn(usize) -> W + Sync,
    sorted: &SortedRows<'_>,
) -> Result<()> {
    let Entries { count, row_count, columns_rise, .. } = *entries;
    let within_buckets = work.temporary(U8, count * size_of::<u16>())?;
    // SAFETY: the arrays are on the CPU, under the turn, with these lengths. An empty cargo takes no memory.
    let (rows, from_columns, offsets, columns, cargo, local_rows) = unsafe {
        (
            entries.rows.host_slice::<i32>(count),
            entries.columns.host_slice::<i32>(count),
            sorted.offsets.host_slice_mut::<i32>(row_count + 1),
            sorted.columns.host_slice_mut::<i32>(count),
            sorted.cargo.as_ref().unwrap_or(&within_buckets).host_slice_mut::<W>(count),
            within_buckets.host_slice_mut::<u16>(count),
        )
    };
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
    let (mut ends, mut total) = (filled(0, buckets)?, 0);
    for (bucket, end) in ends.iter_mut().enumerate() {
        cursors.iter_mut().for_each(|cursors| total += std::mem::replace(&mut cursors[bucket], total));
        *end = total as usize;
    }

    let targets = (Scattered::new(local_rows), Scattered::new(columns), Scattered::new(cargo));
    map_parts(shares.zip(cursors), |(share, mut cursors)| {
        for entry in share {
            let (row, cursor) = (rows[entry] as usize, &mut cursors[rows[entry] as usize >> shift]);
            let to = std::mem::replace(cursor, *cursor + 1) as usize;
            // SAFETY: each share has its own part of each bucket.
            unsafe {
                targets.0.set(to, (row & ((1 << shift) - 1)) as u16);
                targets.1.set(to, from_columns[entry]);
                targets.2.set(to, cargo_of(entry));
            }
        }
    })
    .for_each(drop);

    offsets[0] = 0;
    let starts = [0].into_iter().chain(ends.iter().copied());
    let arrays =
        split_at_offsets(columns, ends.iter().copied()).zip(split_at_offsets(cargo, ends.iter().copied()));
    map_parts(
        starts.zip(offsets[1..].chunks_mut(1 << shift)).zip(arrays),
        |((start, row_ends), (columns, cargo))| {
            sort_bucket(&local_rows[start..start + columns.len()], row_ends, columns, cargo, columns_rise)?;
            row_ends.iter_mut().for_each(|end| *end += start as i32);
            Ok(())
        },
    )
    .collect()
}

/// Sorts a bucket where it lies, and says where each of its rows ends.
fn sort_bucket<W: Copy>(
    rows: &[u16],
    row_ends: &mut [i32],
    columns: &mut [i32],
    cargo: &mut [W],
    columns_rise: bool,
) -> Result<()> {
    row_ends.fill(0);
    rows.iter().for_each(|&row| row_ends[usize::from(row)] += 1);
    exclusive_on_host(row_ends);
    // A key is a column and then a place in the bucket, so repeats keep their order.
    let mut keys = filled(0u64, rows.len())?;
    for ((&row, &column), place) in rows.iter().zip(&*columns).zip(0u64..) {
        let cursor = &mut row_ends[usize::from(row)];
        keys[*cursor as usize] = (column as u64) << 32 | place;
        *cursor += 1;
    }
    if !columns_rise {
        split_at_offsets(&mut keys, row_ends.iter().map(|&end| end as usize))
            .for_each(<[u64]>::sort_unstable);
    }
    let mut dealt = Vec::new();
    append(&mut dealt, cargo)?;
    for ((column, cargo), key) in columns.iter_mut().zip(cargo).zip(keys) {
        (*column, *cargo) = ((key >> 32) as i32, dealt[key as u32 as usize]);
    }
    Ok(())
}

pub(super) fn runs<'a>(sorted: &SortedRows<'a>, work: &Work<'a>) -> Result<Runs<'a>> {
    let SortedRows { row_count, count: entries, .. } = *sorted;
    let run_offsets = work.result(I32, row_count + 1)?;
    // SAFETY: the arrays are on the CPU, under the turn, with these lengths.
    let (from_offsets, from_columns, offsets) = unsafe {
        (
            sorted.offsets.host_slice::<i32>(row_count + 1),
            sorted.columns.host_slice::<i32>(entries),
            run_offsets.host_slice_mut::<i32>(row_count + 1),
        )
    };
    let heads = |row| {
        let span = span(from_offsets, row);
        span.clone()
            .filter(move |&entry| entry == span.start || from_columns[entry] != from_columns[entry - 1])
    };
    offsets[row_count] = 0;
    let (counts, parts) = (Scattered::new(offsets), row_parts(from_offsets));
    // SAFETY: each task writes its own rows.
    let count_row = |row| unsafe { counts.set(row, heads(row).count() as i32) };
    map_parts(&parts, |part| part.clone().for_each(count_row)).for_each(drop);
    exclusive_on_host(offsets);

    let count = offsets[row_count] as usize;
    let (run_columns, run_starts) = (work.result(I32, count)?, work.indices(count + 1)?);
    // SAFETY: as above.
    let (columns, starts) =
        unsafe { (run_columns.host_slice_mut(count), run_starts.host_slice_mut(count + 1)) };
    starts[count] = entries as i32;
    let targets = split_by_rows(columns, offsets, &parts, 1).zip(split_by_rows(starts, offsets, &parts, 1));
    map_parts(parts.iter().zip(targets), |(part, (columns, starts))| {
        for (run, entry) in part.clone().flat_map(heads).enumerate() {
            (columns[run], starts[run]) = (from_columns[entry], entry as i32);
        }
    })
    .for_each(drop);
    Ok(Runs { offsets: run_offsets, columns: run_columns, starts: run_starts, count })
}
