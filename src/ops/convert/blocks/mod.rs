//! Between single entries and dense blocks, both in canonical rows.

mod cpu;
mod cuda;

use super::CanonicalRows;
use crate::device::{Context, ViewMut};
use crate::error::{Error, Result};
use crate::matrix::{BlockRows, BsrShape, MAX_INDEX, Pattern};
use crate::primitives::compress::Compressed;
use crate::scalar::Scalar;

/// The entries of `csr` in the blocks of `shape`, which covers it. What a block lacks is zero.
pub(crate) fn form<T: Scalar>(
    cx: &Context<'_>,
    csr: BlockRows<'_, T>,
    shape: BsrShape,
) -> Result<CanonicalRows<'static, T>> {
    if csr.blocks() == 0 {
        let empty = Compressed {
            offsets: cx.result_of_zeros(shape.block_rows + 1)?,
            columns: cx.result(0)?,
        };
        return Ok(CanonicalRows::owned(shape, empty, cx.result(0)?));
    }
    let blocks = if cx.is_gpu() {
        cuda::pattern(cx, csr.pattern(), shape)?
    } else {
        cpu::pattern(cx, csr.pattern(), shape)?
    };
    let mut values = cx.result(blocks.columns.len().saturating_mul(shape.block_size()))?;
    let bsr = Pattern {
        shape,
        offsets: blocks.offsets.view(),
        columns: blocks.columns.view(),
    };
    match cx.is_gpu() {
        true => cuda::fill(cx, csr, bsr, values.view_mut())?,
        false => cpu::fill(csr, bsr, values.host_mut()),
    }
    Ok(CanonicalRows::owned(shape, blocks, values))
}

/// The arrays of a CSR matrix, to be written.
struct NewCsr<'a, T> {
    offsets: ViewMut<'a, i32>,
    columns: ViewMut<'a, i32>,
    values: ViewMut<'a, T>,
}

/// Every value of every block as an entry.
pub(crate) fn expand<'a, T: Scalar>(
    cx: &Context<'_>,
    bsr: CanonicalRows<'a, T>,
) -> Result<CanonicalRows<'a, T>> {
    let shape = BsrShape::csr(bsr.shape.rows(), bsr.shape.cols());
    if bsr.shape.block_size() == 1 {
        return Ok(CanonicalRows { shape, ..bsr });
    }
    let count = bsr.values.view().len();
    if count.max(shape.rows()).max(shape.cols()) > MAX_INDEX {
        let problem = format!(
            "is too large for single entries: it has more than {MAX_INDEX} values, rows or columns"
        );
        return Err(Error::argument("matrix", problem));
    }
    let mut pattern = Compressed {
        offsets: cx.result(shape.rows() + 1)?,
        columns: cx.result(count)?,
    };
    let mut values = cx.result(count)?;
    let csr = NewCsr {
        offsets: pattern.offsets.view_mut(),
        columns: pattern.columns.view_mut(),
        values: values.view_mut(),
    };
    match cx.is_gpu() {
        true => cuda::expand(cx, bsr.view(), csr)?,
        false => cpu::expand(bsr.view(), csr),
    }
    Ok(CanonicalRows::owned(shape, pattern, values))
}
