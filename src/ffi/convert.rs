//! New matrices from others, and from files. Each has sorted, unique columns.

use std::ffi::{CStr, c_char};
use std::path::Path;

use interoptopus::ffi;

use super::arguments::{self, Output, size};
use super::guard::{Failure, guard};
use super::handles;
use super::matrix::AshlarMatrix;
use crate::error::Error;
use crate::io::read_matrix_market_as;
use crate::ops::convert;
use crate::scalar::with_scalar;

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
        let (result, matrix) = (unsafe { Output::new("result", result) }?, handles::get("matrix", matrix)?);
        let (height, width) = (size("row_block_dim", row_block_dim)?, size("col_block_dim", col_block_dim)?);
        result.give(convert::to_bsr(&matrix, height, width, arguments::block_order(block_order)?)?)
    })
}

/// Gives a new CSR matrix with an entry for every stored value.
#[ffi]
pub unsafe fn ashlar_matrix_to_csr(matrix: *const AshlarMatrix, result: *mut *mut AshlarMatrix) -> i32 {
    guard(|| {
        unsafe { Output::new("result", result) }?.give(convert::to_csr(&*handles::get("matrix", matrix)?)?)
    })
}

/// Gives the transpose, not conjugated, in the same format and block order.
#[ffi]
pub unsafe fn ashlar_matrix_transpose(matrix: *const AshlarMatrix, result: *mut *mut AshlarMatrix) -> i32 {
    guard(|| {
        unsafe { Output::new("result", result) }?.give(convert::transpose(&*handles::get("matrix", matrix)?)?)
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
            (Output::new("row_block_dim", row_block_dim)?, Output::new("col_block_dim", col_block_dim)?)
        };
        let (height, width) = convert::suggest_block_size(&*handles::get("matrix", matrix)?)?;
        outputs.0.set(height as i64)?;
        outputs.1.set(width as i64)
    })
}

/// Reads a Matrix Market coordinate file, gzipped or not, as a CSR matrix. `path` is UTF-8.
#[ffi]
pub unsafe fn ashlar_matrix_market_read(
    device: i32,
    element_type: i32,
    path: *const c_char,
    matrix: *mut *mut AshlarMatrix,
) -> i32 {
    guard(|| {
        let (matrix, device) = (unsafe { Output::new("matrix", matrix) }?, arguments::device(device)?);
        if path.is_null() {
            return Err(Failure::null("path"));
        }
        let path =
            unsafe { CStr::from_ptr(path) }.to_str().map_err(|_| Error::argument("path", "is not UTF-8"))?;
        matrix.give(with_scalar!(arguments::scalar_type(element_type)?, T => read_matrix_market_as::<T>(device, Path::new(path)))?)
    })
}
