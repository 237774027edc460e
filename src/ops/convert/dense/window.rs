//! Dense parts of a sparse matrix. A GPU looks each value up; the CPU zeroes them all and places the stored ones.

use crate::device::cpu::{Scattered, for_each_range, map_parts};
use crate::device::cuda::table::Plain;
use crate::device::{RawBuffer, Work};
use crate::error::Result;
use crate::matrix::{BlockOrder, BsrShape};
use crate::ops::convert::Rows;
use crate::primitives::indices::{row_parts, span};
use crate::scalar::{Scalar, with_scalar};

/// The values that one CPU task zeroes.
const CHUNK: usize = 1 << 16;

/// So many lines of values, none empty.
#[derive(Clone, Copy)]
pub(super) struct Window {
    pub lines: usize,
    pub length: usize,
    pub stride: usize,
    /// Lines are columns, not rows.
    pub turned: bool,
    /// A line starts in the square block of `length` that holds its diagonal value, not at the matrix's edge.
    pub on_diagonal: bool,
}

impl Window {
    /// # Safety
    /// `target` has room for the window and the type of the matrix, and is apart from it, under the turn.
    pub unsafe fn fill(&self, matrix: &Rows<'_>, target: &RawBuffer, work: &Work<'_>) -> Result<()> {
        let Self { lines, length, stride, turned, on_diagonal } = *self;
        let Some(queue) = work.queue() else {
            // SAFETY: the caller's promises.
            with_scalar!(target.element(), T => unsafe { self.on_host::<T>(matrix, target) });
            return Ok(());
        };
        let BsrShape { block_rows, row_block_dim, col_block_dim, order, .. } = matrix.shape;
        let [offsets, columns, values] =
            [&matrix.offsets, &matrix.columns, &matrix.values].map(|array| array.address());
        let [column_major, turned, on_diagonal] =
            [order == BlockOrder::ColumnMajor, turned, on_diagonal].map(usize::from);
        #[rustfmt::skip]
        let arguments = [
            offsets, columns, values, block_rows, row_block_dim, col_block_dim, column_major,
            target.element().size(), lines, length, stride, turned, on_diagonal, target.address(),
        ];
        // SAFETY: the caller's promises.
        unsafe { queue.run(Plain::LookUp, lines * length, arguments) }
    }

    /// Where a value of the matrix lies in the window, if it does.
    fn place(&self, row: usize, column: usize) -> Option<usize> {
        let (line, across) = if self.turned { (column, row) } else { (row, column) };
        let along = across.wrapping_sub(if self.on_diagonal { line - line % self.length } else { 0 });
        (line < self.lines && along < self.length).then(|| line * self.stride + along)
    }

    /// # Safety
    /// As for `fill`, on the CPU.
    unsafe fn on_host<T: Scalar>(&self, matrix: &Rows<'_>, target: &RawBuffer) {
        let (shape, size) = (matrix.shape, matrix.shape.block_size());
        // SAFETY: the caller's promises. Tasks zero their own lines, and no two stored values share a place.
        unsafe {
            let ((offsets, columns), values) =
                (matrix.on_host(), matrix.values.host_slice::<T>(matrix.blocks * size));
            let target = Scattered::new(target.host_slice_mut((self.lines - 1) * self.stride + self.length));
            for_each_range(self.lines, CHUNK.div_ceil(self.length), |lines| {
                lines.for_each(|line| {
                    (0..self.length).for_each(|i| target.set(line * self.stride + i, T::zero()))
                });
            });
            let place_block = |block_row: usize, block: usize| {
                let (top, left) =
                    (block_row * shape.row_block_dim, columns[block] as usize * shape.col_block_dim);
                for (r, c) in
                    (0..shape.row_block_dim).flat_map(|r| (0..shape.col_block_dim).map(move |c| (r, c)))
                {
                    if let Some(place) = self.place(top + r, left + c) {
                        target.set(place, values[block * size + shape.place(r, c)]);
                    }
                }
            };
            map_parts(row_parts(offsets), |part| {
                part.for_each(|row| span(offsets, row).for_each(|block| place_block(row, block)));
            })
            .for_each(drop);
        }
    }
}
