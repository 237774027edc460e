//! Dense operands with contiguous rows, which is how the kernels read them.

use crate::device::cpu::for_each_range;
use crate::device::cuda::Launch;
use crate::device::cuda::table::{Kernel, MAX_THREADS, Plain};
use crate::device::{RawBuffer, Work};
use crate::error::Result;
use crate::matrix::{MAX_INDEX, RawDense};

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
    pub fn new(dense: &RawDense, aligned: bool) -> Self {
        let (size, (row_step, col_step)) = (dense.buffer.element().size(), dense.steps());
        let unit = if aligned { VECTOR } else { size };
        if (col_step == 1 || dense.cols == 1)
            && row_step <= MAX_INDEX
            && (!aligned || (dense.buffer.address() | (row_step * size)).is_multiple_of(unit))
        {
            return Self { stride: row_step, bytes: 0 };
        }
        let stride = dense.cols.next_multiple_of(unit / size);
        Self { stride, bytes: (dense.rows * stride * size).next_multiple_of(VECTOR) }
    }

    /// Makes any copy, `skip` bytes into the workspace. Gives the address of the rows.
    ///
    /// # Safety
    /// The workspace has room for the copy, and the turn covers it and the operand.
    pub unsafe fn prepare(
        self,
        dense: &RawDense,
        workspace: Option<&RawBuffer>,
        skip: usize,
        work: &Work<'_>,
    ) -> Result<usize> {
        let Some(workspace) = workspace.filter(|_| self.bytes > 0) else { return Ok(dense.buffer.address()) };
        let (RawDense { rows, cols, .. }, (row_step, col_step), size) =
            (dense, dense.steps(), dense.buffer.element().size());
        let (source, target) = (dense.buffer.address(), workspace.address() + skip);
        // SAFETY: the caller's promises.
        unsafe {
            match work.queue() {
                Some(queue) => {
                    let tile = if size == 2 { 4 * TILE } else { TILE };
                    let width = cols.next_power_of_two().min(tile.isqrt());
                    let threads = rows.div_ceil(tile / width) * cols.div_ceil(width) * MAX_THREADS;
                    let launch =
                        Launch::new(queue.function(Kernel::Plain(Plain::PackRows))?, threads, MAX_THREADS)?;
                    let arguments = [
                        source,
                        *rows,
                        *cols,
                        row_step,
                        col_step,
                        size,
                        width.ilog2() as usize,
                        self.stride,
                        target,
                    ];
                    queue.run_as(&Launch { shared_bytes: (tile + width) * size, ..launch }, arguments)?;
                }
                None if size == 2 => self.copy::<u16>(dense, target),
                None if size == 4 => self.copy::<u32>(dense, target),
                None if size == 8 => self.copy::<[u32; 2]>(dense, target),
                None => self.copy::<[u64; 2]>(dense, target),
            }
        }
        Ok(target)
    }

    /// # Safety
    /// As for `prepare`, on the CPU, with a `W` of the element's size.
    unsafe fn copy<W: Copy>(self, dense: &RawDense, target: usize) {
        const COLUMNS: usize = 8;
        let (source, (row_step, col_step)) = (dense.buffer.address(), dense.steps());
        for_each_range(dense.rows, TILE / COLUMNS, |rows| {
            for left in (0..dense.cols).step_by(COLUMNS) {
                for (row, column) in rows
                    .clone()
                    .flat_map(|row| (left..dense.cols.min(left + COLUMNS)).map(move |column| (row, column)))
                {
                    // SAFETY: the caller's promises, and each task writes its own rows.
                    unsafe {
                        *(target as *mut W).add(row * self.stride + column) =
                            *(source as *const W).add(row * row_step + column * col_step)
                    };
                }
            }
        });
    }
}
