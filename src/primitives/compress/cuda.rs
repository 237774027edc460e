//! A radix sort by column and then by row.

use super::{Entries, Runs, SortedRows};
use crate::device::Work;
use crate::device::cuda::Queue;
use crate::device::cuda::table::Plain;
use crate::error::Result;
use crate::primitives::indices::{offsets_from_rows, tile_threads};
use crate::primitives::marks::Marks;
use crate::primitives::sort::{Cargo, Radix, Sorted, Source};
use crate::scalar::ElementType::I32;

pub(super) fn sort<'a>(
    entries: &Entries<'_>,
    work: &Work<'a>,
    queue: &Queue<'a>,
    cargo: Cargo<'_>,
) -> Result<SortedRows<'a>> {
    let Entries { rows, columns, count, row_count, col_count, columns_rise } = *entries;
    let radix = Radix { work, queue, len: count };
    let source = if columns_rise || count == 0 {
        Source::Borrowed(rows, Some(columns), cargo)
    } else {
        let Sorted { keys, order, cargo } =
            radix.sort(Source::Borrowed(columns, Some(rows), cargo), col_count, false)?;
        Source::Owned(Sorted { keys: order, order: keys, cargo })
    };
    let Sorted { keys, order: columns, cargo } = radix.sort(source, row_count, true)?;
    Ok(SortedRows {
        offsets: offsets_from_rows(work, &keys, count, row_count)?,
        columns,
        cargo,
        row_count,
        count,
    })
}

pub(super) fn runs<'a>(sorted: &SortedRows<'a>, work: &Work<'a>, queue: &Queue<'a>) -> Result<Runs<'a>> {
    let SortedRows { row_count, count: entries, .. } = *sorted;
    if entries == 0 {
        let (offsets, columns) = (work.duplicate(&sorted.offsets, row_count + 1)?, work.result(I32, 0)?);
        return Ok(Runs { offsets, columns, starts: work.zeros(I32, 1)?, count: 0 });
    }
    let [from_offsets, from_columns] = [&sorted.offsets, &sorted.columns].map(|array| array.address());
    // SAFETY: the rows are valid, and the new arrays have a place for each run.
    unsafe {
        let marks = Marks::new(work, entries, |bits, counts| {
            let arguments = [from_offsets, from_columns, row_count, entries, bits, counts];
            queue.run(Plain::MarkRuns, tile_threads(entries + 1), arguments)
        })?;
        let count = marks.count.expect("there are no more runs than entries");
        let (columns, starts) = (work.result(I32, count)?, work.indices(count + 1)?);
        queue.run(
            Plain::ListRuns,
            entries + 1,
            [
                from_columns,
                entries,
                marks.bits.address(),
                marks.starts.address(),
                columns.address(),
                starts.address(),
            ],
        )?;
        let offsets = marks.offsets((work, queue), Some((&sorted.offsets, row_count)), 1, row_count)?;
        Ok(Runs { offsets, columns, starts, count })
    }
}
