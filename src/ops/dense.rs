//! Copies of dense operands, in the layouts that kernels and solvers read.

use crate::dense::copy_dense;
use crate::device::cpu::for_each_chunk;
use crate::device::cuda::{Shape, kernels};
use crate::device::{Array, Context, View, ViewMut};
use crate::error::Result;
use crate::matrix::{Dense, MAX_INDEX};
use crate::scalar::Element;

/// The bytes of the widest load.
pub(super) const VECTOR: usize = 16;

/// The values in a tile of the copy, on either device. A GPU takes four times as many of 16 bits.
const TILE: usize = 1024;

/// Where an operand's rows are read: in place, or from a copy in a workspace.
#[derive(Clone, Copy)]
pub(super) struct RowAccess {
    /// It fits 32 bits.
    pub stride: usize,
    /// The size of the copy, as a multiple of the widest load; 0 if there is none.
    pub bytes: usize,
}

impl RowAccess {
    /// With `aligned`, every row starts on a multiple of the widest load.
    pub fn new<T: Element>(dense: Dense<View<'_, T>>, aligned: bool) -> Self {
        let size = size_of::<T>();
        let unit = if aligned { VECTOR } else { size };
        let is_contiguous = dense.col_step == 1 || dense.cols == 1;
        let is_aligned =
            || dense.values.is_aligned_to(unit) && (dense.row_step * size).is_multiple_of(unit);
        if is_contiguous && dense.row_step <= MAX_INDEX && (!aligned || is_aligned()) {
            return Self {
                stride: dense.row_step,
                bytes: 0,
            };
        }
        let stride = dense.cols.next_multiple_of(unit / size);
        Self {
            stride,
            bytes: (dense.rows * stride * size).next_multiple_of(VECTOR),
        }
    }

    /// The rows. Any copy is made at the front of `workspace`, which keeps the rest.
    pub fn prepare<'a, T: Element>(
        self,
        cx: &Context<'_>,
        dense: Dense<View<'a, T>>,
        workspace: &mut ViewMut<'a, u8>,
    ) -> Result<View<'a, T>> {
        if self.bytes == 0 {
            return Ok(dense.values);
        }
        let mut copy = workspace
            .take_front(self.bytes)
            .cast()
            .slice(..dense.rows * self.stride);
        match cx.is_gpu() {
            true => self.copy_on_gpu(cx, dense, copy.by_ref())?,
            false => self.copy_on_host(dense, copy.by_ref().host()),
        }
        Ok(copy.into_view())
    }

    fn copy_on_gpu<T: Element>(
        self,
        cx: &Context<'_>,
        dense: Dense<View<'_, T>>,
        target: ViewMut<'_, T>,
    ) -> Result<()> {
        let Dense {
            values: source,
            rows,
            cols,
            row_step,
            col_step,
        } = dense;
        let tile = if size_of::<T>() == 2 { 4 * TILE } else { TILE };
        let width = cols.next_power_of_two().min(tile.isqrt());
        let shape = Shape::blocks(rows.div_ceil(tile / width) * cols.div_ceil(width));
        let width_log2 = width.ilog2() as usize;
        cx.launch(
            shape.with_shared_bytes((tile + width) * size_of::<T>()),
            kernels::PackRows {
                source,
                rows,
                cols,
                row_step,
                col_step,
                width_log2,
                stride: self.stride,
                target,
            },
        )
    }

    fn copy_on_host<T: Element>(self, dense: Dense<View<'_, T>>, target: &mut [T]) {
        const COLUMNS: usize = 8;
        let source = dense.values.host();
        for_each_chunk(target, TILE / COLUMNS * self.stride, |range, rows| {
            for left in (0..dense.cols).step_by(COLUMNS) {
                for (row, values) in
                    (range.start / self.stride..).zip(rows.chunks_exact_mut(self.stride))
                {
                    for column in left..dense.cols.min(left + COLUMNS) {
                        values[column] = source[row * dense.row_step + column * dense.col_step];
                    }
                }
            }
        });
    }
}

/// Lets `work` see two dense matrices as columns that lie end to end. The second starts with its
/// own values, and is written only if `work` succeeds. They have at least one column.
pub(crate) fn with_packed_columns<T: Element, R>(
    cx: &Context<'_>,
    input: Dense<View<'_, T>>,
    output: Dense<ViewMut<'_, T>>,
    work: impl FnOnce(View<'_, T>, ViewMut<'_, T>) -> Result<R>,
) -> Result<R> {
    let pack = |dense: Dense<View<'_, T>>| {
        let mut packed = cx.array(dense.rows * dense.cols)?;
        copy_dense(
            cx,
            dense,
            Dense::columns_mut(packed.view_mut(), dense.rows, dense.cols),
        )
        .map(|()| packed)
    };
    let is_packed = input.row_step == 1 && (input.cols == 1 || input.col_step == input.rows);
    let packed_input = (!is_packed).then(|| pack(input)).transpose()?;
    let mut packed_output = pack(output.view())?;
    let input = packed_input.as_ref().map_or(input.values, Array::view);
    let result = work(input, packed_output.view_mut())?;
    copy_dense(
        cx,
        Dense::columns(packed_output.view(), output.rows, output.cols),
        output,
    )?;
    Ok(result)
}
