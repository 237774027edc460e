//! Between offsets and a row for each entry, and moving items by a list of positions.

use std::ops::Range;

use crate::arithmetic::conjugate;
use crate::device::cpu::{for_each_task, map_parts, split_at_offsets};
use crate::device::cuda::table::{ENTRIES_PER_THREAD, MAX_THREADS, Plain};
use crate::device::{RawBuffer, Temporary, Work};
use crate::error::Result;
use crate::scalar::{Element, ElementType, with_scalar};

/// The items that one CPU task moves.
const CHUNK: usize = 1 << 14;

/// The row of each of the `count` entries under checked offsets of `rows` rows.
pub(crate) fn rows_from_offsets<'a>(
    work: &Work<'a>,
    offsets: &RawBuffer,
    rows: usize,
    count: usize,
) -> Result<Temporary<'a>> {
    let result = work.indices(count)?;
    // SAFETY: the offsets are checked, the result has a place for each entry, and the turn covers both.
    unsafe {
        if let Some(queue) = work.queue() {
            let arguments = [offsets.address(), rows, count, result.address()];
            queue.run(Plain::RowsFromOffsets, tile_threads(count), arguments)?;
        } else {
            let offsets = offsets.host_slice::<i32>(rows + 1);
            let parts = row_parts(offsets);
            let targets = split_by_rows(result.host_slice_mut(count), offsets, &parts, 1);
            map_parts(parts.iter().zip(targets), |(part, target)| {
                let first = offsets[part.start] as usize;
                for row in part.clone() {
                    target[offsets[row] as usize - first..offsets[row + 1] as usize - first].fill(row as i32);
                }
            })
            .for_each(drop);
        }
    }
    Ok(result)
}

/// The threads that a kernel on kernels/common/entry_tile.cuh needs for so many entries.
pub(crate) fn tile_threads(entries: usize) -> usize {
    entries.div_ceil(ENTRIES_PER_THREAD * MAX_THREADS) * MAX_THREADS
}

/// The entries of a row.
pub(crate) fn span(offsets: &[i32], row: usize) -> Range<usize> {
    offsets[row] as usize..offsets[row + 1] as usize
}

/// Cuts checked rows into parts for the CPU's tasks, none with many more entries than another if it can help.
pub(crate) fn row_parts(offsets: &[i32]) -> Vec<Range<usize>> {
    let (rows, mut parts, mut first) = (offsets.len() - 1, Vec::new(), 0);
    while first < rows {
        let ends = &offsets[first + 1..=rows.min(first + CHUNK)];
        let taken = ends.partition_point(|&end| ((end - offsets[first]) as usize) <= CHUNK).max(1);
        parts.push(first..first + taken);
        first += taken;
    }
    parts
}

/// Cuts an array with `unit` items for each entry in the same way.
pub(crate) fn split_by_rows<'a, T>(
    items: &'a mut [T],
    offsets: &[i32],
    parts: &[Range<usize>],
    unit: usize,
) -> impl Iterator<Item = &'a mut [T]> {
    split_at_offsets(items, parts.iter().map(move |part| offsets[part.end] as usize * unit))
}

/// The offsets of `rows` rows, from the sorted rows of `count` entries.
pub(crate) fn offsets_from_rows<'a>(
    work: &Work<'a>,
    sorted: &RawBuffer,
    count: usize,
    rows: usize,
) -> Result<Temporary<'a>> {
    let result = work.result(ElementType::I32, rows + 1)?;
    // SAFETY: the arrays have these lengths, under the turn.
    unsafe {
        if let Some(queue) = work.queue() {
            queue.run(Plain::OffsetsFromRows, rows + 1, [sorted.address(), count, rows, result.address()])?;
        } else {
            let (sorted, mut start) = (sorted.host_slice::<i32>(count), 0);
            for (row, offset) in result.host_slice_mut::<i32>(rows + 1).iter_mut().enumerate() {
                start += sorted[start..].iter().take_while(|&&earlier| (earlier as usize) < row).count();
                *offset = start as i32;
            }
        }
    }
    Ok(result)
}

/// How items of `unit` elements are copied: item i of the target is item `order[i]` of the source, or
/// with no order, item i.
#[derive(Clone)]
pub(crate) struct Gather {
    pub order: Option<RawBuffer>,
    pub count: usize,
    pub unit: usize,
    /// Only for complex elements.
    pub conjugate: bool,
}

impl Gather {
    /// In an order on the CPU, an item of zeros.
    pub const ZERO: i32 = -1;

    /// # Safety
    /// The order names items of `source`, and `target` is apart from it, of its type, with room for all.
    pub unsafe fn run(&self, work: &Work<'_>, source: &RawBuffer, target: &RawBuffer) -> Result<()> {
        let (element, order) = (source.element(), self.order.as_ref().map_or(0, RawBuffer::address));
        // SAFETY: the caller's promises.
        unsafe {
            if let Some(queue) = work.queue() {
                let (words, flip) = (self.count * self.unit, usize::from(self.conjugate) << 63);
                return queue.run(
                    Plain::Gather,
                    words,
                    [source.address(), order, words, self.unit, element.size(), flip, target.address()],
                );
            }
            match element {
                ElementType::I32 => self.on_host::<i32>(source, target, |index| index),
                ElementType::I64 => self.on_host::<i64>(source, target, |index| index),
                _ if self.conjugate => {
                    with_scalar!(element, T => self.on_host::<T>(source, target, conjugate))
                }
                _ => with_scalar!(element, T => self.on_host::<T>(source, target, |value| value)),
            }
        }
        Ok(())
    }

    /// # Safety
    /// As for `run`, on the CPU.
    unsafe fn on_host<T: Element>(
        &self,
        source: &RawBuffer,
        target: &RawBuffer,
        map: impl Fn(T) -> T + Sync,
    ) {
        // SAFETY: the caller's promises, and each task writes its own items.
        for_each_task(self.count.div_ceil(CHUNK), &|chunk| unsafe {
            let order = self.order.as_ref().map(|order| order.host_slice::<i32>(self.count));
            let (source, target) = (source.address() as *const T, target.address() as *mut T);
            for item in chunk * CHUNK..self.count.min((chunk + 1) * CHUNK) {
                let from = order.map_or(item, |order| order[item] as usize);
                let value = |i| {
                    if from == Self::ZERO as usize {
                        T::default()
                    } else {
                        map(*source.add(from * self.unit + i))
                    }
                };
                (0..self.unit).for_each(|i| *target.add(item * self.unit + i) = value(i));
            }
        });
    }
}
