//! The launch of kernels/sddmm/samples.cuh.

use super::Samples;
use crate::device::cuda::table::{Kernel, MAX_THREADS, WARP};
use crate::device::cuda::{Factor, Launch, Queue, kernel_value};
use crate::error::Result;
use crate::matrix::{BlockOrder, Format};

/// The most values that a warp takes, with more of which an H100 lost up to 40% at k = 128, and
/// the warps that fill a large GPU several times.
const MOST_VALUES: usize = 8 * WARP;
const ENOUGH_WARPS: usize = 1 << 15;

/// Mirrors `Samples` there.
#[repr(C)]
struct Arguments {
    factors: [Factor; 2],
    arrays: [usize; 6],
    sizes: [usize; 9],
}

/// # Safety
/// The samples are checked, under the turn. If `wide`, their lines are whole, aligned vectors.
pub(super) unsafe fn run(samples: &Samples<'_>, wide: bool, queue: &Queue<'_>) -> Result<()> {
    let Samples { c, lines: [(a, a_stride), (b, b_stride)], k, factors } = *samples;
    let (shape, count, first) = (c.shape, c.value_count(), c.offsets.address());
    let (offsets, rows) = if c.format == Format::Coo { (0, first) } else { (first, 0) };
    let column_major = usize::from(shape.order == BlockOrder::ColumnMajor);
    let warp_values = (count / ENOUGH_WARPS).next_multiple_of(WARP).clamp(WARP, MOST_VALUES);
    let arguments = Arguments {
        factors: factors.map(|factor| Factor::new(factor, c.element())),
        arrays: [offsets, rows, c.columns.address(), c.values.address(), a, b],
        sizes: [
            a_stride,
            b_stride,
            count,
            shape.block_rows,
            shape.row_block_dim,
            shape.col_block_dim,
            column_major,
            k,
            warp_values,
        ],
    };
    let function = queue.function(Kernel::Sddmm { value: kernel_value(c.element()), wide })?;
    // SAFETY: the caller's promise.
    unsafe {
        queue.launch(&Launch::new(function, count.div_ceil(warp_values) * WARP, MAX_THREADS)?, &arguments)
    }
}
