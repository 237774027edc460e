//! From entries in any order to compressed rows with sorted columns.

mod cpu;
mod cuda;

use std::ops::Range;

pub(crate) use cpu::sort_within_rows;

use super::check::{RowIndex, is_canonical};
use super::indices::cut_rows;
use super::sort::Payload;
use crate::device::{Array, Context, View};
use crate::error::Result;
use crate::scalar::Element;

/// A sort on a GPU needs several times the memory of its entries. Where that matters, rows are sorted
/// in so many batches, unless those would be too small to fill the GPU.
const SORT_BATCHES: usize = 8;
pub(crate) const LEAST_BATCH: usize = 1 << 20;

/// A row and a column for each entry, all in range.
#[derive(Clone, Copy)]
pub(crate) struct Entries<'a> {
    pub rows: View<'a, i32>,
    pub columns: View<'a, i32>,
    pub row_count: usize,
    pub col_count: usize,
    /// Whether the entries of each row already come in the order of their columns, as in a
    /// transpose.
    pub has_sorted_columns: bool,
}

/// The pattern of compressed rows. Both arrays are [results](Context::result).
pub(crate) struct Compressed {
    pub offsets: Array<i32>,
    pub columns: Array<i32>,
}

/// The pattern of sorted rows without their repeats.
pub(crate) struct Runs {
    pub pattern: Compressed,
    /// Where each run of repeats starts among the sorted entries, and then their number.
    pub starts: Array<i32>,
}

/// Whether the sort can move values of `T` itself. Others follow it by their positions.
pub(crate) fn can_carry<T>(cx: &Context<'_>) -> bool {
    !cx.is_gpu() || matches!(size_of::<T>(), 4 | 8)
}

/// Cuts rows into batches that are sorted one after another.
pub(crate) fn sort_batches(offsets: &[i32]) -> Vec<Range<usize>> {
    let rows = offsets.len() - 1;
    let most = (offsets[rows] as usize)
        .div_ceil(SORT_BATCHES)
        .max(LEAST_BATCH);
    cut_rows(offsets, rows, most)
}

/// The sorts leave repeats side by side, in the order that they came.
impl Entries<'_> {
    pub fn sort(&self, cx: &Context<'_>) -> Result<Compressed> {
        match cx.is_gpu() {
            true => cuda::sort::<i32>(cx, self, Payload::None).map(|(pattern, _)| pattern),
            false => cpu::sort(cx, self, &mut vec![(); self.rows.len()], |_| ()),
        }
    }

    /// Also gives the place that each entry came from.
    pub fn sort_with_positions(&self, cx: &Context<'_>) -> Result<(Compressed, Array<i32>)> {
        if cx.is_gpu() {
            let (pattern, positions) = cuda::sort(cx, self, Payload::Positions)?;
            return Ok((pattern, positions.expect("the sort had a payload")));
        }
        let mut positions = cx.array(self.rows.len())?;
        cpu::sort(cx, self, positions.host_mut(), |entry| entry as i32)
            .map(|pattern| (pattern, positions))
    }

    /// Also gives the sorted values, as a [result](Context::result). The sort must be able to
    /// [carry](can_carry) them.
    pub fn sort_with_values<T: Element>(
        &self,
        cx: &Context<'_>,
        values: View<'_, T>,
    ) -> Result<(Compressed, Array<T>)> {
        if cx.is_gpu() {
            let (pattern, values) = cuda::sort(cx, self, Payload::Values(values))?;
            return Ok((pattern, values.expect("the sort had a payload")));
        }
        let values = values.host();
        let mut sorted = cx.result(values.len())?;
        cpu::sort(cx, self, sorted.host_mut(), |entry| values[entry])
            .map(|pattern| (pattern, sorted))
    }

    /// The pattern of the distinct entries.
    pub fn distinct(&self, cx: &Context<'_>) -> Result<Compressed> {
        let sorted = self.sort(cx)?;
        Ok(sorted.repeats(cx)?.map_or(sorted, |runs| runs.pattern))
    }
}

impl Compressed {
    /// The runs of sorted rows, if any has more than one entry.
    pub fn repeats(&self, cx: &Context<'_>) -> Result<Option<Runs>> {
        let has_repeats = !is_canonical(
            cx,
            RowIndex::Offsets(self.offsets.view()),
            self.columns.view(),
        )?;
        has_repeats
            .then(|| runs(cx, self.offsets.view(), self.columns.view()))
            .transpose()
    }
}

/// The runs of rows with sorted columns.
pub(crate) fn runs(
    cx: &Context<'_>,
    offsets: View<'_, i32>,
    columns: View<'_, i32>,
) -> Result<Runs> {
    if cx.is_gpu() {
        cuda::runs(cx, offsets, columns)
    } else {
        cpu::runs(cx, offsets.host(), columns.host())
    }
}
