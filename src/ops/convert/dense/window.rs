//! Dense parts of a sparse matrix. A GPU looks each value up; the CPU zeroes them all and places
//! the stored ones.

use crate::device::cpu::{Scattered, for_each_chunk, map_parts};
use crate::device::cuda::kernels;
use crate::device::{Context, ViewMut};
use crate::error::Result;
use crate::matrix::{BlockOrder, BlockRows, BsrShape};
use crate::primitives::indices::{row_parts, span};
use crate::scalar::Scalar;

/// The values that one CPU task zeroes.
const CHUNK: usize = 1 << 16;

/// So many lines of values, none empty.
#[derive(Clone, Copy)]
pub(super) struct Window {
    pub lines: usize,
    pub length: usize,
    pub stride: usize,
    /// Lines are columns, not rows.
    pub transposed: bool,
    /// A line starts in the square block of `length` that holds its diagonal value, not at the
    /// matrix's edge.
    pub on_diagonal: bool,
}

impl Window {
    /// `target` reaches from the window's first value to its last.
    pub fn fill<T: Scalar>(
        &self,
        cx: &Context<'_>,
        matrix: BlockRows<'_, T>,
        target: ViewMut<'_, T>,
    ) -> Result<()> {
        if !cx.is_gpu() {
            self.on_host(matrix, target.host());
            return Ok(());
        }
        let Self {
            lines,
            length,
            stride,
            transposed,
            on_diagonal,
        } = *self;
        let look_up = kernels::LookUp {
            offsets: matrix.offsets,
            columns: matrix.columns,
            values: matrix.values,
            block_rows: matrix.shape.block_rows,
            height: matrix.shape.row_block_dim,
            width: matrix.shape.col_block_dim,
            column_major: matrix.shape.order == BlockOrder::ColumnMajor,
            lines,
            length,
            stride,
            transposed,
            on_diagonal,
            dense: target,
        };
        cx.launch(lines * length, look_up)
    }

    /// Where a value of the matrix lies in the window, if it does.
    fn place(&self, row: usize, column: usize) -> Option<usize> {
        let (line, across) = if self.transposed {
            (column, row)
        } else {
            (row, column)
        };
        let along = across.wrapping_sub(if self.on_diagonal {
            line - line % self.length
        } else {
            0
        });
        (line < self.lines && along < self.length).then(|| line * self.stride + along)
    }

    fn on_host<T: Scalar>(&self, matrix: BlockRows<'_, T>, target: &mut [T]) {
        for_each_chunk(
            target,
            CHUNK.div_ceil(self.length).saturating_mul(self.stride),
            |_, lines| {
                lines
                    .chunks_mut(self.stride)
                    .for_each(|line| line[..self.length].fill(T::zero()));
            },
        );
        let shape = matrix.shape;
        let BsrShape {
            row_block_dim: height,
            col_block_dim: width,
            ..
        } = shape;
        let (offsets, columns, values) = matrix.host();
        let target = Scattered::new(target);
        let place_block = |block_row: usize, block: usize| {
            let top = block_row * height;
            let left = columns[block] as usize * width;
            for (r, c) in (0..height).flat_map(|r| (0..width).map(move |c| (r, c))) {
                if let Some(place) = self.place(top + r, left + c) {
                    // SAFETY: the rows are canonical, so no two stored values share a place.
                    unsafe {
                        target.set(
                            place,
                            values[block * shape.block_size() + shape.place(r, c)],
                        )
                    };
                }
            }
        };
        map_parts(row_parts(offsets), |part| {
            part.for_each(|row| span(offsets, row).for_each(|block| place_block(row, block)));
        })
        .for_each(drop);
    }
}
