//! Copies between layouts.

use crate::device::cuda::kernels;
use crate::device::{Context, View, ViewMut};
use crate::error::Result;
use crate::matrix::Dense;
use crate::scalar::Element;

/// Copies a dense matrix to another of the same sizes, whatever their layouts.
pub(crate) fn copy_dense<T: Element>(
    cx: &Context<'_>,
    source: Dense<View<'_, T>>,
    target: Dense<ViewMut<'_, T>>,
) -> Result<()> {
    let Dense { rows, cols, .. } = source;
    assert!((rows, cols) == (target.rows, target.cols));
    if cx.is_gpu() {
        let copy = kernels::CopyDense {
            source: source.values,
            source_row_step: source.row_step,
            source_col_step: source.col_step,
            target: target.values,
            target_row_step: target.row_step,
            target_col_step: target.col_step,
            rows,
            cols,
        };
        return cx.launch(rows * cols, copy);
    }
    let from = source.values.host();
    let to = target.values.host();
    for column in 0..cols {
        for row in 0..rows {
            to[row * target.row_step + column * target.col_step] =
                from[row * source.row_step + column * source.col_step];
        }
    }
    Ok(())
}
