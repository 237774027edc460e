//! New matrices from others, made on their device. Each has sorted, unique columns.

use interoptopus::ffi;

use super::arguments::{self, Output, size};
use super::guard::guard;
use super::handles;
use super::matrix::{ASHLAR_FORMAT_COO, ASHLAR_FORMAT_CSC, ASHLAR_FORMAT_CSR, AshlarMatrix};
use crate::matrix::Format;
use crate::ops::convert;

/// Gives a new BSR matrix with the same entries, padded with zeros up to whole blocks.
#[ffi]
pub unsafe fn ashlar_matrix_to_bsr(
    matrix: *const AshlarMatrix,
    row_block_dim: i64,
    col_block_dim: i64,
    block_order: i32,
    result: *mut *mut AshlarMatrix,
) -> i32 {
    guard(|| {
        let result = unsafe { Output::new("result", result) }?;
        let matrix = handles::get("matrix", matrix)?;
        let height = size("row_block_dim", row_block_dim)?;
        let width = size("col_block_dim", col_block_dim)?;
        result.give(convert::to_bsr(
            &matrix,
            height,
            width,
            arguments::block_order(block_order)?,
        )?)
    })
}

/// Gives a new matrix with an entry for every stored value. `format` is ASHLAR_FORMAT_CSR, _CSC or
/// _COO.
#[ffi]
pub unsafe fn ashlar_matrix_convert(
    matrix: *const AshlarMatrix,
    format: i32,
    result: *mut *mut AshlarMatrix,
) -> i32 {
    guard(|| {
        let format = match format {
            ASHLAR_FORMAT_CSR => Format::Csr,
            ASHLAR_FORMAT_CSC => Format::Csc,
            ASHLAR_FORMAT_COO => Format::Coo,
            _ => {
                return Err(arguments::unknown(
                    "format",
                    format,
                    "ASHLAR_FORMAT_CSR, _CSC and _COO",
                )
                .into());
            }
        };
        unsafe { Output::new("result", result) }?.give(convert::to_entries(
            &*handles::get("matrix", matrix)?,
            format,
            None,
        )?)
    })
}

/// Gives the transpose, not conjugated, in the same format and block order.
#[ffi]
pub unsafe fn ashlar_matrix_transpose(
    matrix: *const AshlarMatrix,
    result: *mut *mut AshlarMatrix,
) -> i32 {
    guard(|| {
        unsafe { Output::new("result", result) }?
            .give(convert::transpose(&*handles::get("matrix", matrix)?)?)
    })
}

/// Gives the block that stores a CSR matrix in the fewest bytes; 1x1 if none helps.
#[ffi]
pub unsafe fn ashlar_matrix_suggest_block_size(
    matrix: *const AshlarMatrix,
    row_block_dim: *mut i64,
    col_block_dim: *mut i64,
) -> i32 {
    guard(|| {
        let outputs = unsafe {
            (
                Output::new("row_block_dim", row_block_dim)?,
                Output::new("col_block_dim", col_block_dim)?,
            )
        };
        let (height, width) = convert::suggest_block_size(&*handles::get("matrix", matrix)?)?;
        outputs.0.set(height as i64)?;
        outputs.1.set(width as i64)
    })
}
