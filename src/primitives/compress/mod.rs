//! From entries in any order to compressed rows with sorted columns.

mod cpu;
mod cuda;

use super::check::{RowIndex, is_canonical};
use super::sort::Cargo;
use crate::device::{RawBuffer, Temporary, Work};
use crate::error::Result;

/// A row and a column for each of `count` entries, all in range, under the turn.
#[derive(Clone, Copy)]
pub(crate) struct Entries<'a> {
    pub rows: &'a RawBuffer,
    pub columns: &'a RawBuffer,
    pub count: usize,
    pub row_count: usize,
    pub col_count: usize,
    /// Whether the entries of each row already come in the order of their columns, as in a transpose.
    pub columns_rise: bool,
}

/// Rows with sorted columns. Repeats are side by side, in the order that they came.
pub(crate) struct SortedRows<'a> {
    pub offsets: Temporary<'a>,
    pub columns: Temporary<'a>,
    pub cargo: Option<Temporary<'a>>,
    pub row_count: usize,
    pub count: usize,
}

/// The pattern of sorted rows without their repeats.
pub(crate) struct Runs<'a> {
    pub offsets: Temporary<'a>,
    pub columns: Temporary<'a>,
    /// Where each run of repeats starts among the sorted entries, and then their number.
    pub starts: Temporary<'a>,
    pub count: usize,
}

/// Whether the sort can carry these values itself. Others follow it by their positions.
pub(crate) fn can_carry(work: &Work<'_>, values: &RawBuffer) -> bool {
    work.queue().is_none() || matches!(values.element().size(), 4 | 8)
}

impl Entries<'_> {
    /// The offsets, the columns and any values are [results](Work::result).
    pub fn sort<'a>(&self, work: &Work<'a>, cargo: Cargo<'_>) -> Result<SortedRows<'a>> {
        match work.queue() {
            Some(queue) => cuda::sort(self, work, queue, cargo),
            None => cpu::sort(self, work, cargo),
        }
    }

    /// The offsets, the columns and the number of the distinct entries.
    pub fn distinct<'a>(&self, work: &Work<'a>) -> Result<(Temporary<'a>, Temporary<'a>, usize)> {
        let sorted = self.sort(work, Cargo::None)?;
        Ok(match sorted.repeats(work)? {
            Some(runs) => (runs.offsets, runs.columns, runs.count),
            None => (sorted.offsets, sorted.columns, sorted.count),
        })
    }
}

impl<'a> SortedRows<'a> {
    /// The runs, if any has more than one entry.
    pub fn repeats(&self, work: &Work<'a>) -> Result<Option<Runs<'a>>> {
        let index = RowIndex::Offsets(&self.offsets, self.row_count);
        (!is_canonical(work, index, &self.columns, self.count)?).then(|| self.runs(work)).transpose()
    }

    /// The offsets and the columns are [results](Work::result).
    pub fn runs(&self, work: &Work<'a>) -> Result<Runs<'a>> {
        match work.queue() {
            Some(queue) => cuda::runs(self, work, queue),
            None => cpu::runs(self, work),
        }
    }
}
