//! Matrices: making them, and asking about them.

use std::ffi::c_void;

use interoptopus::ffi;

use super::arguments::{self, Output, host_slice, size};
use super::buffer::AshlarBuffer;
use super::guard::{Outcome, guard};
use super::handles::{self, Handle};
use crate::error::{Error, Result};
use crate::matrix::{BlockOrder, BsrShape, Format, Parts, Storage, check};
use crate::scalar::with_scalar;

/// A sparse matrix. It shares its buffers with the caller, who may rewrite them between calls.
///
/// Creation checks sizes; the first use checks contents. Offsets start at 0, never decrease, and
/// end at the stored count. Columns count from 0, may be unsorted, and sum where they repeat.
#[ffi(opaque)]
pub struct AshlarMatrix {}

impl Handle for AshlarMatrix {
    type Object = Storage;
    const NOUN: &'static str = "a matrix";
}

/// Format: compressed sparse rows, which is described as 1x1 blocks.
pub const ASHLAR_FORMAT_CSR: i32 = 1;
/// Format: block compressed sparse rows.
pub const ASHLAR_FORMAT_BSR: i32 = 2;
/// Format: compressed sparse columns.
pub const ASHLAR_FORMAT_CSC: i32 = 3;
/// Format: a list of entries in any order.
pub const ASHLAR_FORMAT_COO: i32 = 4;

/// Matrix property: an ASHLAR_FORMAT_ constant.
pub const ASHLAR_MATRIX_FORMAT: i32 = 1;
/// Matrix property: an ASHLAR_TYPE_ constant.
pub const ASHLAR_MATRIX_ELEMENT_TYPE: i32 = 2;
/// Matrix property: the device.
pub const ASHLAR_MATRIX_DEVICE: i32 = 3;
/// Matrix property: the number of rows.
pub const ASHLAR_MATRIX_ROWS: i32 = 4;
/// Matrix property: the number of columns.
pub const ASHLAR_MATRIX_COLS: i32 = 5;
/// Matrix property: the number of stored values.
pub const ASHLAR_MATRIX_NNZ: i32 = 6;
/// Matrix property: the number of block rows.
pub const ASHLAR_MATRIX_BLOCK_ROWS: i32 = 7;
/// Matrix property: the number of block columns.
pub const ASHLAR_MATRIX_BLOCK_COLS: i32 = 8;
/// Matrix property: the number of stored blocks.
pub const ASHLAR_MATRIX_BLOCK_NNZ: i32 = 9;
/// Matrix property: the rows of one block.
pub const ASHLAR_MATRIX_ROW_BLOCK_DIM: i32 = 10;
/// Matrix property: the columns of one block.
pub const ASHLAR_MATRIX_COL_BLOCK_DIM: i32 = 11;
/// Matrix property: ASHLAR_ROW_MAJOR or ASHLAR_COLUMN_MAJOR.
pub const ASHLAR_MATRIX_BLOCK_ORDER: i32 = 12;
/// Matrix property: 1 if any of its buffers is exposed, else 0.
pub const ASHLAR_MATRIX_EXPOSED: i32 = 13;

/// Part of a matrix: where each block row starts among the stored blocks, and then their number.
pub const ASHLAR_PART_ROW_OFFSETS: i32 = 1;
/// Part of a matrix: the block column of each stored block.
pub const ASHLAR_PART_COL_INDICES: i32 = 2;
/// Part of a matrix: the stored values, block after block.
pub const ASHLAR_PART_VALUES: i32 = 3;
/// Part of a CSC matrix: where each column starts among the entries, and then their number.
pub const ASHLAR_PART_COL_OFFSETS: i32 = 4;
/// Part of a CSC or COO matrix: the row of each entry.
pub const ASHLAR_PART_ROW_INDICES: i32 = 5;

/// The sizes of a BSR matrix, all positive, and the layout of its blocks.
#[ffi]
#[derive(Clone, Copy)]
pub struct AshlarBsrShape {
    pub block_rows: i64,
    pub block_cols: i64,
    pub row_block_dim: i64,
    pub col_block_dim: i64,
    /// ASHLAR_ROW_MAJOR or ASHLAR_COLUMN_MAJOR.
    pub block_order: i32,
}

impl AshlarBsrShape {
    pub(super) fn checked(self) -> Result<BsrShape> {
        let block_rows = size("block_rows", self.block_rows)?;
        let block_cols = size("block_cols", self.block_cols)?;
        let height = size("row_block_dim", self.row_block_dim)?;
        let width = size("col_block_dim", self.col_block_dim)?;
        Ok(BsrShape::new(block_rows, block_cols, height, width)
            .with_order(arguments::block_order(self.block_order)?))
    }
}

pub(super) fn csr_shape(rows: i64, cols: i64) -> Result<BsrShape> {
    Ok(BsrShape::csr(size("rows", rows)?, size("cols", cols)?))
}

unsafe fn create(
    format: Format,
    shape: BsrShape,
    blocks: usize,
    buffers: [*const AshlarBuffer; 3],
    matrix: *mut *mut AshlarMatrix,
) -> Outcome {
    let parts = Parts {
        offsets: &*handles::get(format.arrays()[0], buffers[0])?,
        columns: &*handles::get(format.arrays()[1], buffers[1])?,
        values: &*handles::get("values", buffers[2])?,
    };
    unsafe { Output::new("matrix", matrix) }?.give(Storage::new(
        format,
        shape,
        Some(blocks),
        parts,
    )?)
}

/// Creates a BSR matrix of `block_nnz` stored blocks on the caller's buffers, which may be longer
/// than needed. The matrix keeps their memory alive.
#[ffi]
pub unsafe fn ashlar_bsr_create(
    shape: AshlarBsrShape,
    block_nnz: i64,
    row_offsets: *const AshlarBuffer,
    col_indices: *const AshlarBuffer,
    values: *const AshlarBuffer,
    matrix: *mut *mut AshlarMatrix,
) -> i32 {
    guard(|| unsafe {
        create(
            Format::Bsr,
            shape.checked()?,
            size("block_nnz", block_nnz)?,
            [row_offsets, col_indices, values],
            matrix,
        )
    })
}

/// Creates a CSR matrix of `nnz` entries in the same way. It may have no rows or no columns.
#[ffi]
pub unsafe fn ashlar_csr_create(
    rows: i64,
    cols: i64,
    nnz: i64,
    row_offsets: *const AshlarBuffer,
    col_indices: *const AshlarBuffer,
    values: *const AshlarBuffer,
    matrix: *mut *mut AshlarMatrix,
) -> i32 {
    guard(|| unsafe {
        create(
            Format::Csr,
            csr_shape(rows, cols)?,
            size("nnz", nnz)?,
            [row_offsets, col_indices, values],
            matrix,
        )
    })
}

/// Creates a CSC matrix of `nnz` entries in the same way.
#[ffi]
pub unsafe fn ashlar_csc_create(
    rows: i64,
    cols: i64,
    nnz: i64,
    col_offsets: *const AshlarBuffer,
    row_indices: *const AshlarBuffer,
    values: *const AshlarBuffer,
    matrix: *mut *mut AshlarMatrix,
) -> i32 {
    guard(|| {
        let stored = BsrShape::csr(size("cols", cols)?, size("rows", rows)?);
        unsafe {
            create(
                Format::Csc,
                stored,
                size("nnz", nnz)?,
                [col_offsets, row_indices, values],
                matrix,
            )
        }
    })
}

/// Creates a COO matrix of `nnz` entries in the same way. They may be in any order, and repeats
/// sum.
#[ffi]
pub unsafe fn ashlar_coo_create(
    rows: i64,
    cols: i64,
    nnz: i64,
    row_indices: *const AshlarBuffer,
    col_indices: *const AshlarBuffer,
    values: *const AshlarBuffer,
    matrix: *mut *mut AshlarMatrix,
) -> i32 {
    guard(|| unsafe {
        create(
            Format::Coo,
            csr_shape(rows, cols)?,
            size("nnz", nnz)?,
            [row_indices, col_indices, values],
            matrix,
        )
    })
}

/// A compressed matrix's arrays on the host, each with its length in elements. The last offset says
/// how much of the other two is used.
#[ffi]
#[derive(Clone, Copy)]
pub struct AshlarHostArrays {
    pub row_offsets: *const i32,
    pub row_offsets_length: i64,
    pub col_indices: *const i32,
    pub col_indices_length: i64,
    pub values: *const c_void,
    pub values_length: i64,
    /// The ASHLAR_TYPE_ constant of the values.
    pub element_type: i32,
}

unsafe fn upload(
    device: i32,
    format: Format,
    shape: BsrShape,
    arrays: AshlarHostArrays,
    matrix: *mut *mut AshlarMatrix,
) -> Outcome {
    let matrix = unsafe { Output::new("matrix", matrix) }?;
    let device = arguments::device(device)?;
    let offsets =
        unsafe { host_slice("row_offsets", arrays.row_offsets, arrays.row_offsets_length) }?;
    let columns =
        unsafe { host_slice("col_indices", arrays.col_indices, arrays.col_indices_length) }?;
    with_scalar!(arguments::scalar_type(arrays.element_type)?, |T| {
        let values =
            unsafe { host_slice::<T>("values", arrays.values.cast(), arrays.values_length) }?;
        matrix.give(Storage::upload(
            device,
            format,
            shape,
            Parts {
                offsets,
                columns,
                values,
            },
        )?)
    })
}

/// Copies a BSR matrix from the host to a device.
#[ffi]
pub unsafe fn ashlar_bsr_from_host(
    device: i32,
    shape: AshlarBsrShape,
    arrays: AshlarHostArrays,
    matrix: *mut *mut AshlarMatrix,
) -> i32 {
    guard(|| unsafe { upload(device, Format::Bsr, shape.checked()?, arrays, matrix) })
}

/// Copies a CSR matrix from the host to a device.
#[ffi]
pub unsafe fn ashlar_csr_from_host(
    device: i32,
    rows: i64,
    cols: i64,
    arrays: AshlarHostArrays,
    matrix: *mut *mut AshlarMatrix,
) -> i32 {
    guard(|| unsafe { upload(device, Format::Csr, csr_shape(rows, cols)?, arrays, matrix) })
}

/// Gives the property that an ASHLAR_MATRIX_ constant names.
#[ffi]
pub unsafe fn ashlar_matrix_get(
    matrix: *const AshlarMatrix,
    property: i32,
    result: *mut i64,
) -> i32 {
    guard(|| {
        let matrix = handles::get("matrix", matrix)?;
        let shape = if matrix.format == Format::Csc {
            BsrShape::csr(matrix.rows(), matrix.cols())
        } else {
            matrix.shape
        };
        unsafe { Output::new("result", result) }?.set(match property {
            ASHLAR_MATRIX_FORMAT => i64::from(match matrix.format {
                Format::Csr => ASHLAR_FORMAT_CSR,
                Format::Bsr => ASHLAR_FORMAT_BSR,
                Format::Csc => ASHLAR_FORMAT_CSC,
                Format::Coo => ASHLAR_FORMAT_COO,
            }),
            ASHLAR_MATRIX_ELEMENT_TYPE => arguments::type_code(matrix.element()).into(),
            ASHLAR_MATRIX_DEVICE => arguments::device_code(matrix.device()).into(),
            ASHLAR_MATRIX_ROWS => shape.rows() as i64,
            ASHLAR_MATRIX_COLS => shape.cols() as i64,
            ASHLAR_MATRIX_NNZ => matrix.value_count() as i64,
            ASHLAR_MATRIX_BLOCK_ROWS => shape.block_rows as i64,
            ASHLAR_MATRIX_BLOCK_COLS => shape.block_cols as i64,
            ASHLAR_MATRIX_BLOCK_NNZ => matrix.blocks as i64,
            ASHLAR_MATRIX_ROW_BLOCK_DIM => shape.row_block_dim as i64,
            ASHLAR_MATRIX_COL_BLOCK_DIM => shape.col_block_dim as i64,
            ASHLAR_MATRIX_BLOCK_ORDER if shape.order == BlockOrder::RowMajor => {
                arguments::ASHLAR_ROW_MAJOR.into()
            }
            ASHLAR_MATRIX_BLOCK_ORDER => arguments::ASHLAR_COLUMN_MAJOR.into(),
            ASHLAR_MATRIX_EXPOSED => matrix.is_exposed().into(),
            _ => return Err(arguments::unknown("property", property, "ASHLAR_MATRIX_").into()),
        })
    })
}

/// Gives a new handle to the buffer that an ASHLAR_PART_ constant names.
#[ffi]
pub unsafe fn ashlar_matrix_part(
    matrix: *const AshlarMatrix,
    part: i32,
    buffer: *mut *mut AshlarBuffer,
) -> i32 {
    guard(|| {
        let matrix = handles::get("matrix", matrix)?;
        let name = match part {
            ASHLAR_PART_ROW_OFFSETS => "row_offsets",
            ASHLAR_PART_COL_INDICES => "col_indices",
            ASHLAR_PART_VALUES => "values",
            ASHLAR_PART_COL_OFFSETS => "col_offsets",
            ASHLAR_PART_ROW_INDICES => "row_indices",
            _ => return Err(arguments::unknown("part", part, "ASHLAR_PART_").into()),
        };
        let [first, second] = matrix.format.arrays();
        let parts = [
            (first, &matrix.offsets),
            (second, &matrix.columns),
            ("values", &matrix.values),
        ];
        let missing = || {
            Error::argument(
                "part",
                format!("names {name}, which this format does not have"),
            )
        };
        unsafe { Output::new("buffer", buffer) }?.give(
            parts
                .iter()
                .find(|part| part.0 == name)
                .ok_or_else(missing)?
                .1
                .clone(),
        )
    })
}

/// Checks the offsets and indices now, as the first use would, and waits for that.
#[ffi]
pub fn ashlar_matrix_validate(matrix: *const AshlarMatrix) -> i32 {
    guard(|| Ok(check::validate(&*handles::get("matrix", matrix)?)?))
}

/// Destroys a matrix's handle. Plans made from it keep working.
#[ffi]
pub fn ashlar_matrix_destroy(matrix: *mut AshlarMatrix) -> i32 {
    guard(|| handles::destroy("matrix", matrix))
}
