//! The launch of kernels/sddmm/samples.cuh.

use super::Samples;
use crate::device::cuda::table::{Kernel, WARP};
use crate::device::cuda::{kernel_value, kernels};
use crate::device::{Context, View};
use crate::error::Result;
use crate::matrix::{BlockOrder, Pattern};
use crate::scalar::Scalar;

/// The most values that a warp takes, with more of which an H100 lost up to 40% at k = 128, and
/// the warps that fill a large GPU several times.
const MOST_VALUES: usize = 8 * WARP;
const ENOUGH_WARPS: usize = 1 << 15;

/// If `wide`, the lines are whole, aligned vectors.
pub(super) fn run<T: Scalar>(cx: &Context<'_>, samples: Samples<'_, T>, wide: bool) -> Result<()> {
    let Pattern {
        shape,
        offsets,
        columns,
    } = samples.pattern;
    let (offsets, rows) = if samples.is_coo {
        (View::default(), offsets)
    } else {
        (offsets, View::default())
    };
    let count = samples.values.len();
    let warp_values = (count / ENOUGH_WARPS)
        .next_multiple_of(WARP)
        .clamp(WARP, MOST_VALUES);
    let arguments = kernels::Samples {
        alpha: samples.alpha,
        beta: samples.beta,
        offsets,
        rows,
        columns,
        values: samples.values,
        a: samples.row_lines,
        b: samples.column_lines,
        a_stride: samples.row_stride,
        b_stride: samples.column_stride,
        count,
        block_rows: shape.block_rows,
        height: shape.row_block_dim,
        width: shape.col_block_dim,
        k: samples.k,
        warp_values,
        column_major: shape.order == BlockOrder::ColumnMajor,
    };
    cx.launch_kernel(
        Kernel::Sddmm {
            value: kernel_value(T::TYPE),
            wide,
        },
        count.div_ceil(warp_values) * WARP,
        &arguments,
    )
}
