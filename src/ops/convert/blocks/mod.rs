//! Between single entries and dense blocks, both in canonical rows.

mod cpu;
mod cuda;

use super::Rows;
use crate::device::Work;
use crate::error::{Error, Result};
use crate::matrix::{BsrShape, MAX_INDEX};
use crate::scalar::ElementType::I32;
use crate::scalar::with_scalar;

/// The entries of `csr` in the blocks of `shape`, which covers it. What a block lacks is zero.
pub(super) fn form<'a>(csr: &Rows<'a>, shape: BsrShape, work: &Work<'a>) -> Result<Rows<'a>> {
    let (offsets, columns, blocks) = match work.queue() {
        _ if csr.blocks == 0 => {
            let offsets = work.duplicate(&*work.zeros(I32, shape.block_rows + 1)?, shape.block_rows + 1)?;
            (offsets, work.result(I32, 0)?, 0)
        }
        Some(queue) => cuda::pattern(csr, shape, work, queue)?,
        None => cpu::pattern(csr, shape, work)?,
    };
    let element = csr.values.element();
    let bytes = blocks.saturating_mul(shape.block_size()).saturating_mul(element.size());
    if bytes > isize::MAX as usize {
        return Err(Error::OutOfMemory { bytes, place: work.stream().device().to_string() });
    }
    let bsr =
        Rows::made(shape, blocks, [offsets, columns, work.result(element, blocks * shape.block_size())?]);
    match work.queue() {
        _ if blocks == 0 => {}
        Some(queue) => cuda::fill(csr, &bsr, work, queue)?,
        None => with_scalar!(element, T => cpu::fill::<T>(csr, &bsr)),
    }
    Ok(bsr)
}

/// Every value of every block as an entry.
pub(super) fn expand<'a>(bsr: Rows<'a>, work: &Work<'a>) -> Result<Rows<'a>> {
    let (rows, cols, count) = (bsr.shape.rows(), bsr.shape.cols(), bsr.blocks * bsr.shape.block_size());
    let (shape, element) = (BsrShape::csr(rows, cols), bsr.values.element());
    if bsr.shape.block_size() == 1 {
        return Ok(Rows { shape, ..bsr });
    }
    if count.max(rows).max(cols) > MAX_INDEX {
        let problem =
            format!("is too large for single entries: it has more than {MAX_INDEX} values, rows or columns");
        return Err(Error::argument("matrix", problem));
    }
    let arrays = [work.result(I32, rows + 1)?, work.result(I32, count)?, work.result(element, count)?];
    let csr = Rows::made(shape, count, arrays);
    match work.queue() {
        Some(queue) => cuda::expand(&bsr, &csr, queue)?,
        None => with_scalar!(element, T => cpu::expand::<T>(&bsr, &csr)),
    }
    Ok(csr)
}
