//! Between offsets and a row for each entry, and moving items by a list of positions.

use std::ops::Range;

use num_traits::AsPrimitive;

use crate::arithmetic::conjugate;
use crate::device::cpu::{for_each_chunk, map_parts, split_at_offsets};
use crate::device::cuda::kernels;
use crate::device::cuda::table::{ENTRIES_PER_THREAD, MAX_THREADS};
use crate::device::{Array, Context, OptionalArray, View, ViewMut};
use crate::error::Result;
use crate::scalar::{Element, Scalar};

/// The items that one CPU task moves.
const CHUNK: usize = 1 << 14;

/// The row of each of the `count` entries under valid offsets.
pub(crate) fn rows_from_offsets(
    cx: &Context<'_>,
    offsets: View<'_, i32>,
    count: usize,
) -> Result<Array<i32>> {
    let mut result = cx.array(count)?;
    if cx.is_gpu() {
        let rows = offsets.len() - 1;
        cx.launch(
            tile_threads(count),
            kernels::RowsFromOffsets {
                offsets,
                rows,
                count,
                row_of_entry: result.view_mut(),
            },
        )?;
        return Ok(result);
    }
    let offsets = offsets.host();
    let parts = row_parts(offsets);
    let targets = split_by_rows(result.host_mut(), offsets, &parts, 1);
    map_parts(parts.iter().zip(targets), |(part, target)| {
        let first = offsets[part.start] as usize;
        for row in part.clone() {
            target[offsets[row] as usize - first..offsets[row + 1] as usize - first]
                .fill(row as i32);
        }
    })
    .for_each(drop);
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

/// Cuts checked rows into parts for the CPU's tasks, none with many more entries than another if it
/// can help.
pub(crate) fn row_parts(offsets: &[i32]) -> Vec<Range<usize>> {
    cut_rows(offsets, CHUNK, CHUNK)
}

/// Cuts rows into the longest ranges within both limits. A row of more entries is a range alone.
pub(crate) fn cut_rows(
    offsets: &[i32],
    most_rows: usize,
    most_entries: usize,
) -> Vec<Range<usize>> {
    let rows = offsets.len() - 1;
    let mut parts = Vec::new();
    let mut first = 0;
    while first < rows {
        let ends = &offsets[first + 1..=rows.min(first + most_rows)];
        let taken = ends
            .partition_point(|&end| ((end - offsets[first]) as usize) <= most_entries)
            .max(1);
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
    split_at_offsets(
        items,
        parts
            .iter()
            .map(move |part| offsets[part.end] as usize * unit),
    )
}

/// The offsets of `rows` rows, from the sorted row of each entry. They are a
/// [result](Context::result).
pub(crate) fn offsets_from_rows(
    cx: &Context<'_>,
    sorted_rows: View<'_, i32>,
    rows: usize,
) -> Result<Array<i32>> {
    let mut offsets = cx.result(rows + 1)?;
    if cx.is_gpu() {
        let count = sorted_rows.len();
        cx.launch(
            rows + 1,
            kernels::OffsetsFromRows {
                sorted_rows,
                count,
                rows,
                offsets: offsets.view_mut(),
            },
        )?;
        return Ok(offsets);
    }
    let mut start = 0;
    for (row, offset) in offsets.host_mut().iter_mut().enumerate() {
        start += sorted_rows.host()[start..]
            .iter()
            .take_while(|&&earlier| (earlier as usize) < row)
            .count();
        *offset = start as i32;
    }
    Ok(offsets)
}

/// Copies items of `unit` elements: item i of the target is item `order[i]` of the source. If the
/// order is absent, it is item i.
#[derive(Clone, Copy)]
pub(crate) struct Gather<'a> {
    pub order: View<'a, i32>,
    pub unit: usize,
}

impl Gather<'_> {
    /// In an order on the CPU, an item of zeros.
    pub const ZERO: i32 = -1;

    /// Fills all of `target`.
    pub fn run<T: Element>(
        self,
        cx: &Context<'_>,
        source: View<'_, T>,
        target: ViewMut<'_, T>,
    ) -> Result<()> {
        self.run_with(cx, source, target, 0, |value| value)
    }

    /// The same, conjugating the values, which are complex.
    pub fn run_conjugating<T: Scalar>(
        self,
        cx: &Context<'_>,
        source: View<'_, T>,
        target: ViewMut<'_, T>,
    ) -> Result<()> {
        assert!(T::TYPE.is_complex());
        self.run_with(cx, source, target, 1 << 63, conjugate)
    }

    /// A GPU flips these of each value's top 64 bits, and the CPU applies `map`.
    fn run_with<T: Element>(
        self,
        cx: &Context<'_>,
        source: View<'_, T>,
        target: ViewMut<'_, T>,
        flip: u64,
        map: impl Fn(T) -> T + Sync,
    ) -> Result<()> {
        let Self { order, unit } = self;
        if cx.is_gpu() {
            let words = target.len();
            return cx.launch(
                words,
                kernels::Gather {
                    source,
                    order,
                    words,
                    unit,
                    flip,
                    target,
                },
            );
        }
        let source = source.host();
        let order = order.present().map(View::host);
        for_each_chunk(
            target.host(),
            CHUNK.next_multiple_of(unit),
            |range, chunk| {
                for (item, values) in (range.start / unit..).zip(chunk.chunks_exact_mut(unit)) {
                    let from = order.map_or(item, |order| order[item] as usize);
                    for (i, value) in values.iter_mut().enumerate() {
                        *value = if from == Self::ZERO as usize {
                            T::default()
                        } else {
                            map(source[from * unit + i])
                        };
                    }
                }
            },
        );
        Ok(())
    }
}

/// Copies element i of the source to `places[i]` of the target, which is in range.
#[derive(Clone, Copy)]
pub(crate) struct Scatter<'a> {
    pub places: View<'a, i32>,
    /// Of equal places the last then wins.
    pub may_repeat: bool,
}

impl Scatter<'_> {
    pub fn run<T: Element>(
        self,
        cx: &Context<'_>,
        source: View<'_, T>,
        mut target: ViewMut<'_, T>,
    ) -> Result<()> {
        if !cx.is_gpu() {
            let target = target.host();
            for (&place, &value) in self.places.host().iter().zip(source.host()) {
                target[place as usize] = value;
            }
            return Ok(());
        }
        let count = self.places.len();
        let mut owners = self
            .may_repeat
            .then(|| cx.array(target.len()))
            .transpose()?;
        let passes = if self.may_repeat { 0..3 } else { 2..3 };
        for pass in passes {
            let scatter = kernels::Scatter {
                source,
                indices: self.places,
                count,
                pass,
                owners: owners.view_mut(),
                target: target.by_ref(),
            };
            cx.launch(count, scatter)?;
        }
        Ok(())
    }
}

/// Makes element i first + i step. The type is `i32` or `i64`, and holds them all.
pub(crate) fn count_from<T>(
    cx: &Context<'_>,
    first: T,
    step: usize,
    target: ViewMut<'_, T>,
) -> Result<()>
where
    T: Element + AsPrimitive<i64>,
    i64: AsPrimitive<T>,
{
    let first: i64 = first.as_();
    if cx.is_gpu() {
        let length = target.len();
        let count = kernels::CountFrom {
            first: first as u64,
            step: step as u64,
            length,
            target,
        };
        return cx.launch(length, count);
    }
    for_each_chunk(target.host(), CHUNK, |range, chunk| {
        for (i, value) in range.zip(chunk) {
            *value = (first + (i * step) as i64).as_();
        }
    });
    Ok(())
}
