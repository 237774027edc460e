//! Changes of format, on the device that holds the matrix.
//!
//! A result is a new, finished matrix with sorted, unique columns. Repeats are summed in the order
//! they were stored, and stored zeros are kept.

mod batches;
mod block_size;
mod blocks;
pub(crate) mod dense;
mod host;
mod kept_sort;
mod rows;
mod sorting;
mod typed;

use std::sync::Arc;

pub(crate) use blocks::{expand, form};
pub(crate) use host::HostRows;
pub(crate) use kept_sort::KeptSort;
pub(crate) use rows::{CanonicalRows, KeptRows, row_of_each_block};
pub(crate) use sorting::{SortedBlocks, Sorting};

use crate::device::{Context, Stream};
use crate::error::{Error, Result};
use crate::matrix::{BlockOrder, BsrShape, Format, Storage};
use crate::scalar::{Scalar, with_scalar};

/// Runs a call that reads the matrix, and waits for its work.
pub(crate) fn converting<R>(
    matrix: &Storage,
    stream: Option<&Stream>,
    body: impl FnOnce(&Context<'_>) -> Result<R>,
) -> Result<R> {
    Context::run_and_wait(
        Stream::resolve(stream, matrix.device())?,
        matrix.reads(),
        |cx| {
            cx.forbid_capture("convert a matrix")?;
            body(cx)
        },
    )
}

/// The CSR of the matrix, or of its transpose.
pub(crate) fn entry_rows<'a, T: Scalar>(
    cx: &'a Context<'_>,
    matrix: &Storage,
    transposed: bool,
) -> Result<CanonicalRows<'a, T>> {
    expand(cx, CanonicalRows::of(cx, matrix, transposed)?)
}

pub(crate) fn to_bsr(
    matrix: &Storage,
    height: usize,
    width: usize,
    order: BlockOrder,
) -> Result<Arc<Storage>> {
    BsrShape::check_block_dims(height, width)?;
    let block_rows = matrix.rows().div_ceil(height).max(1);
    let block_cols = matrix.cols().div_ceil(width).max(1);
    let shape = BsrShape::new(block_rows, block_cols, height, width).with_order(order);
    Format::Bsr.check_shape(&shape)?;
    converting(matrix, None, |cx| {
        with_scalar!(matrix.element(), |T| {
            form(cx, entry_rows::<T>(cx, matrix, false)?.view(), shape)?.publish(cx, Format::Bsr)
        })
    })
}

/// To CSR, CSC or COO.
pub(crate) fn to_entries(
    matrix: &Storage,
    format: Format,
    stream: Option<&Stream>,
) -> Result<Arc<Storage>> {
    converting(matrix, stream, |cx| {
        with_scalar!(matrix.element(), |T| entry_rows::<T>(
            cx,
            matrix,
            format == Format::Csc
        )?
        .publish(cx, format))
    })
}

/// In the same format and block order.
pub(crate) fn transpose(matrix: &Storage) -> Result<Arc<Storage>> {
    converting(matrix, None, |cx| {
        with_scalar!(matrix.element(), |T| {
            CanonicalRows::<T>::of(cx, matrix, matrix.format != Format::Csc)?
                .publish(cx, matrix.format)
        })
    })
}

pub(crate) fn suggest_block_size(matrix: &Storage) -> Result<(usize, usize)> {
    if matrix.format != Format::Csr {
        return Err(Error::argument("matrix", "must be a CSR matrix"));
    }
    converting(matrix, None, |cx| {
        with_scalar!(matrix.element(), |T| {
            block_size::fewest_bytes(
                cx,
                CanonicalRows::<T>::of(cx, matrix, false)?.view().pattern(),
                size_of::<T>(),
            )
        })
    })
}
