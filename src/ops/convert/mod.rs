//! Changes of format, on the device that holds the matrix.
//!
//! A result is a new, finished matrix with sorted, unique columns. Repeats are summed in the order they were
//! stored, and stored zeros are kept.

mod block_size;
mod blocks;
pub(crate) mod dense;
mod host;
mod rows;
mod typed;

use std::sync::Arc;

pub(crate) use host::HostRows;
pub(crate) use rows::{Held, Rows};

use crate::device::{Stream, Work};
use crate::error::{Error, Result};
use crate::matrix::{BlockOrder, BsrShape, Format, Storage};

/// A turn that reads the matrix, and may allocate and wait.
pub(crate) fn reading<'a>(matrix: &'a Storage, stream: Option<&'a Stream>) -> Result<Work<'a>> {
    let work = Work::begin(Stream::resolve(stream, matrix.device())?, matrix.reads())?;
    work.forbid_capture("convert a matrix").map(|()| work)
}

/// The CSR of the matrix, or of its transpose.
pub(crate) fn entry_rows<'a>(matrix: &'a Storage, transposed: bool, work: &Work<'a>) -> Result<Rows<'a>> {
    blocks::expand(Rows::of(matrix, transposed, work)?, work)
}

pub(crate) fn to_bsr(
    matrix: &Storage,
    height: usize,
    width: usize,
    order: BlockOrder,
) -> Result<Arc<Storage>> {
    BsrShape::check_block_dims(height, width)?;
    let (block_rows, block_cols) = (matrix.rows().div_ceil(height), matrix.cols().div_ceil(width));
    let shape = BsrShape::new(block_rows.max(1), block_cols.max(1), height, width).with_order(order);
    Format::Bsr.check_shape(&shape)?;
    let work = reading(matrix, None)?;
    blocks::form(&entry_rows(matrix, false, &work)?, shape, &work)?.publish(Format::Bsr, &work)
}

/// To CSR, CSC or COO.
pub(crate) fn to_entries(matrix: &Storage, format: Format) -> Result<Arc<Storage>> {
    let work = reading(matrix, None)?;
    entry_rows(matrix, format == Format::Csc, &work)?.publish(format, &work)
}

/// In the same format and block order.
pub(crate) fn transpose(matrix: &Storage) -> Result<Arc<Storage>> {
    let work = reading(matrix, None)?;
    Rows::of(matrix, matrix.format != Format::Csc, &work)?.publish(matrix.format, &work)
}

pub(crate) fn suggest_block_size(matrix: &Storage) -> Result<(usize, usize)> {
    if matrix.format != Format::Csr {
        return Err(Error::argument("matrix", "must be a CSR matrix"));
    }
    let work = reading(matrix, None)?;
    block_size::fewest_bytes(&Rows::of(matrix, false, &work)?, &work)
}
