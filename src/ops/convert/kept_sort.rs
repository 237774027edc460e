//! A sort of a matrix's stored rows that is made once, and then serves new values without allocating.

use super::row_of_each_block;
use super::sorting::Sorting;
use crate::device::{Array, Context, OptionalArray, View};
use crate::error::Result;
use crate::matrix::{Format, Pattern};
use crate::primitives::combine::Combine;
use crate::primitives::compress::Compressed;
use crate::scalar::Scalar;

pub(crate) struct KeptSort {
    /// The place in the matrix of each sorted block.
    order: Array<i32>,
    /// Where each run of repeats starts among those, if there are any repeats.
    starts: Option<Array<i32>>,
    block_size: usize,
    sums: Array<u8>,
}

impl KeptSort {
    /// It also gives the canonical pattern. The sorting does not transpose.
    pub fn new<T: Scalar>(
        cx: &Context<'_>,
        format: Format,
        stored: Pattern<'_>,
        sorting: Sorting,
    ) -> Result<(Self, Compressed)> {
        let rows = row_of_each_block(cx, format, stored)?;
        let entries = sorting.entries(stored.shape, [rows.view(), stored.columns]);
        let (sorted, order) = entries.sort_with_positions(cx)?;
        let (pattern, starts) = match sorted.repeats(cx)? {
            Some(runs) => (runs.pattern, Some(runs.starts)),
            None => (sorted, None),
        };
        let block_size = stored.shape.block_size();
        let sort = Self {
            order,
            starts,
            block_size,
            sums: cx.array(pattern.columns.len() * block_size * size_of::<T>())?,
        };
        Ok((sort, pattern))
    }

    /// The values of the canonical pattern, for these stored ones.
    pub fn values<T: Scalar>(
        &mut self,
        cx: &Context<'_>,
        stored: View<'_, T>,
    ) -> Result<View<'_, T>> {
        let combine = Combine {
            order: self.order.view(),
            starts: self.starts.view(),
            unit: self.block_size,
            minor: 1,
        };
        combine.run(cx, stored, self.sums.view_mut().cast())?;
        Ok(self.sums.view().cast())
    }
}
