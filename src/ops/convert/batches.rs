//! Makes canonical rows on a GPU a batch at a time, with kernels/convert/batches.cuh.
//!
//! Sorting a whole matrix at once takes up to three times its memory. This takes little more than
//! the sorted copy, and reads the pattern again for each batch.

use std::ops::Range;

use super::{CanonicalRows, SortedBlocks, Sorting};
use crate::device::Context;
use crate::device::cuda::kernels;
use crate::error::Result;
use crate::matrix::{BlockRows, BsrShape, Format};
use crate::primitives::compress::{Compressed, sort_batches};
use crate::primitives::indices::tile_threads;
use crate::primitives::marks::Marks;
use crate::primitives::scan;
use crate::scalar::Scalar;

/// Valid arrays with at least one block, as `format` stores them.
pub(super) struct BatchSort<'a, T> {
    pub format: Format,
    pub stored: BlockRows<'a, T>,
    pub sorting: Sorting,
}

impl<T: Scalar> BatchSort<'_, T> {
    pub fn run(&self, cx: &Context<'_>) -> Result<CanonicalRows<'static, T>> {
        let shape = self.sorting.shape_of_result(self.stored.shape);
        let blocks = self.stored.blocks();
        let mut offsets = cx.result_of_zeros(shape.block_rows + 1)?;
        let count = kernels::CountRowBlocks {
            stored: self.on_gpu(),
            counts: offsets.view_mut(),
        };
        cx.launch(tile_threads(blocks), count)?;
        scan::exclusive(cx, offsets.view_mut())?;
        let batches = sort_batches(&cx.download(offsets.view())?);

        // Repeats will leave the ends of these unused.
        let mut columns = cx.result(blocks)?;
        let mut values = cx.result(self.stored.values.len())?;
        let mut written = 0;
        for rows in batches {
            let batch = self.sort(cx, shape, rows.clone())?;
            let batch = batch.view();
            let shift = kernels::ShiftOffsets {
                offsets: batch.offsets,
                length: batch.offsets.len(),
                shift: written,
                shifted: offsets.view_mut().slice(rows.start..),
            };
            cx.launch(batch.offsets.len(), shift)?;
            cx.copy(batch.columns, columns.view_mut().slice(written..))?;
            let first_value = written * shape.block_size();
            cx.copy(batch.values, values.view_mut().slice(first_value..))?;
            written += batch.blocks();
        }
        columns.truncate(written);
        values.truncate(written * shape.block_size());
        let pattern = Compressed { offsets, columns };
        Ok(CanonicalRows::owned(shape, pattern, values))
    }

    /// These rows of a result of that shape.
    fn sort(
        &self,
        cx: &Context<'_>,
        shape: BsrShape,
        rows: Range<usize>,
    ) -> Result<CanonicalRows<'static, T>> {
        let blocks = self.stored.blocks();
        let marks = Marks::new(cx, blocks, |bits, counts| {
            let mark = kernels::MarkBatch {
                stored: self.on_gpu(),
                first_row: rows.start,
                end_row: rows.end,
                bits,
                counts,
            };
            cx.launch(tile_threads(blocks + 1), mark)
        })?;
        let count = marks.count.expect("there are no more marks than blocks");
        let mut batch_rows = cx.array(count)?;
        let mut batch_columns = cx.array(count)?;
        let mut positions = cx.array(count)?;
        let list = kernels::ListBatch {
            stored: self.on_gpu(),
            first_row: rows.start,
            bits: marks.bits.view(),
            starts: marks.starts.view(),
            batch_rows: batch_rows.view_mut(),
            batch_columns: batch_columns.view_mut(),
            positions: positions.view_mut(),
        };
        cx.launch(tile_threads(blocks), list)?;
        let shape = BsrShape {
            block_rows: rows.len(),
            ..shape
        };
        let indices = [batch_rows.view(), batch_columns.view()];
        let sorted = SortedBlocks::of_chosen(cx, shape, indices, positions.view(), self.sorting)?;
        drop((batch_rows, batch_columns, positions));
        sorted.sum_repeats(cx, self.stored.values)
    }

    fn on_gpu(&self) -> kernels::StoredPattern<'_> {
        kernels::StoredPattern {
            offsets: self.stored.offsets,
            columns: self.stored.columns,
            rows: self.stored.shape.block_rows,
            blocks: self.stored.blocks(),
            is_coo: self.format == Format::Coo,
            transposes: self.sorting.transposes,
        }
    }
}
