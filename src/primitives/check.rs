//! Passes over offsets and indices that say whether they are valid, and whether they are sorted.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use super::indices::{row_parts, span};
use crate::device::cpu::{for_each_task, map_parts, ranges};
use crate::device::cuda::table::Plain;
use crate::device::{RawBuffer, Work};
use crate::error::{Error, Result};

/// The indices that one CPU task reads.
const CHUNK: usize = 1 << 16;

/// Enough threads to fill a large GPU twice. Each strides over the rest.
const MOST_THREADS: usize = 1 << 19;

/// An array of `i32`.
#[derive(Clone, Copy)]
pub(crate) enum Indices<'a> {
    Host(&'a [i32]),
    /// So many elements of a buffer that the turn covers.
    Held(&'a Work<'a>, &'a RawBuffer, usize),
}

impl<'a> Indices<'a> {
    pub fn at(self, place: usize) -> Result<i32> {
        match self {
            Self::Host(values) => Ok(values[place]),
            Self::Held(work, buffer, _) => work.read_words(buffer, place).map(|[word]| word),
        }
    }

    pub fn emptied(self) -> Self {
        match self {
            Self::Host(_) => Self::Host(&[]),
            Self::Held(work, buffer, _) => Self::Held(work, buffer, 0),
        }
    }

    fn on_host(self) -> &'a [i32] {
        match self {
            Self::Host(values) => values,
            // SAFETY: `inspect` asks only for the CPU's buffers, which the turn covers.
            Self::Held(_, buffer, len) => unsafe { buffer.host_slice(len) },
        }
    }
}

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
        self.bad_offset.is_none().then_some(self.last_offset as usize)
    }

    /// Refuses offsets that are negative or fall. They are `name` from element `skipped` on.
    pub fn expect_rising(&self, offsets: Indices<'_>, name: &str, skipped: usize) -> Result<()> {
        let problem = match self.bad_offset {
            None => return Ok(()),
            Some(0) => "offsets must not be negative".into(),
            Some(place) => {
                format!("offsets must not fall, and the one before it is {}", offsets.at(place - 1)?)
            }
        };
        let place = self.bad_offset.unwrap_or(0);
        Err(Error::InvalidMatrix(format!(
            "{name}[{}] is {}, but {problem}",
            skipped + place,
            offsets.at(place)?
        )))
    }
}

/// Looks for offsets that fall and indices that are not from 0 to below `bound`. Either array may be
/// empty; both lie in the same place. It waits for the device.
pub(crate) fn inspect(offsets: Indices<'_>, indices: Indices<'_>, bound: usize) -> Result<Findings> {
    if let (Indices::Held(work, offsets, offset_count), Indices::Held(_, indices, index_count)) =
        (offsets, indices)
        && let Some(queue) = work.queue()
    {
        let threads = offset_count.max(index_count / 8).clamp(1, MOST_THREADS);
        let [bad_offset, bad_index, longest_row, first_offset, last_offset] = work.count(|findings| {
            // SAFETY: the kernel reads only these lengths of the arrays.
            unsafe {
                queue.run(
                    Plain::Check,
                    threads,
                    [offsets.address(), offset_count, indices.address(), index_count, bound, findings],
                )
            }
        })?;
        let [bad_offset, bad_index] =
            [bad_offset, bad_index].map(|complement| (complement != 0).then_some(!complement as usize));
        return Ok(Findings {
            bad_offset,
            bad_index,
            longest_row: longest_row as usize,
            first_offset,
            last_offset,
        });
    }
    Ok(inspect_on_host(offsets.on_host(), indices.on_host(), bound))
}

/// How entries are assigned to rows.
#[derive(Clone, Copy)]
pub(crate) enum RowIndex<'a> {
    /// The offsets of so many rows.
    Offsets(&'a RawBuffer, usize),
    /// The row of each entry.
    Listed(&'a RawBuffer),
}

/// Whether `count` checked entries are sorted by row and then column, with no repeats. It waits for the device.
pub(crate) fn is_canonical(
    work: &Work<'_>,
    index: RowIndex<'_>,
    columns: &RawBuffer,
    count: usize,
) -> Result<bool> {
    if let Some(queue) = work.queue() {
        let [offsets, row_count, rows] = match index {
            RowIndex::Offsets(offsets, rows) => [offsets.address(), rows, 0],
            RowIndex::Listed(rows) => [0, 0, rows.address()],
        };
        let threads = row_count.max(count / 8).clamp(1, MOST_THREADS);
        let arguments = |falls| [offsets, row_count, rows, columns.address(), count, falls];
        // SAFETY: the arrays are checked, and the turn covers them.
        return Ok(
            work.count(|falls| unsafe { queue.run(Plain::CountFalls, threads, arguments(falls)) })? == [0]
        );
    }
    // SAFETY: the arrays are on the CPU, under the turn.
    let host = |buffer, len| unsafe { RawBuffer::host_slice::<i32>(buffer, len) };
    let columns = host(columns, count);
    Ok(match index {
        RowIndex::Offsets(offsets, rows) => {
            let offsets = host(offsets, rows + 1);
            let rises = |row| columns[span(offsets, row)].is_sorted_by(|a, b| a < b);
            map_parts(row_parts(offsets), |mut part| part.all(rises)).all(|rises| rises)
        }
        RowIndex::Listed(rows) => {
            let rows = host(rows, count);
            let rises = |i: usize| (rows[i], columns[i]) < (rows[i + 1], columns[i + 1]);
            map_parts(ranges(count.saturating_sub(1), CHUNK), |mut part| part.all(rises)).all(|rises| rises)
        }
    })
}

fn inspect_on_host(offsets: &[i32], indices: &[i32], bound: usize) -> Findings {
    const NONE: usize = usize::MAX;
    let rows = offsets.len().saturating_sub(1);
    let [first_offset, last_offset] =
        [offsets.first(), offsets.last()].map(|offset| offset.copied().unwrap_or(0));
    let bad_offset = AtomicUsize::new(if first_offset < 0 { 0 } else { NONE });
    let (bad_index, longest_row) = (AtomicUsize::new(NONE), AtomicUsize::new(0));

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

    let [bad_offset, bad_index] =
        [bad_offset, bad_index].map(|place| Some(place.into_inner()).filter(|&place| place != NONE));
    Findings { bad_offset, bad_index, longest_row: longest_row.into_inner(), first_offset, last_offset }
}
