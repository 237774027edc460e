//! Matrices in files.

use interoptopus::ffi;

use super::arguments::{self, Output, choice, sized_struct};
use super::buffer::AshlarBuffer;
use super::channels::{self, AshlarSource, AshlarTarget};
use super::dense::AshlarDenseView;
use super::guard::{Outcome, guard};
use super::handles;
use super::matrix::AshlarMatrix;
use crate::io::matrix_market::{
    self, MatrixMarketField as Field, MatrixMarketOptions, MatrixMarketSymmetry as Symmetry,
};
use crate::io::npz;
use crate::matrix::RawDense;
use crate::scalar::with_scalar;

/// Matrix Market field: real or complex, as the element type is, in the fewest digits that read
/// back exactly.
pub const ASHLAR_FIELD_AUTO: i32 = 0;
/// Matrix Market field: integers, which the values must be.
pub const ASHLAR_FIELD_INTEGER: i32 = 1;
/// Matrix Market field: no values. Only for sparse matrices.
pub const ASHLAR_FIELD_PATTERN: i32 = 2;

/// Matrix Market symmetry: none.
pub const ASHLAR_SYMMETRY_GENERAL: i32 = 0;
/// Matrix Market symmetry: the matrix equals its transpose.
pub const ASHLAR_SYMMETRY_SYMMETRIC: i32 = 1;
/// Matrix Market symmetry: the matrix is the negative of its transpose.
pub const ASHLAR_SYMMETRY_SKEW_SYMMETRIC: i32 = 2;
/// Matrix Market symmetry: the matrix equals its conjugate transpose.
pub const ASHLAR_SYMMETRY_HERMITIAN: i32 = 3;

/// How a Matrix Market file is written. Zero it for the defaults, then set `struct_size`.
#[ffi]
#[derive(Clone, Copy)]
pub struct AshlarMatrixMarketOptions {
    pub struct_size: u64,
    /// An ASHLAR_FIELD_ constant.
    pub value_field: i32,
    /// An ASHLAR_SYMMETRY_ constant. The matrix must have it exactly, and only its lower triangle
    /// is written.
    pub symmetry: i32,
    /// Other than 0 to compress with gzip. A path that ends in ".gz" always is.
    pub gzip: i64,
}

unsafe fn read_options(pointer: *const AshlarMatrixMarketOptions) -> Outcome<MatrixMarketOptions> {
    if pointer.is_null() {
        return Ok(MatrixMarketOptions::default());
    }
    let given = unsafe { sized_struct("options", pointer) }?;
    let symmetries = [
        Symmetry::General,
        Symmetry::Symmetric,
        Symmetry::SkewSymmetric,
        Symmetry::Hermitian,
    ];
    Ok(MatrixMarketOptions {
        field: choice(
            "value_field",
            given.value_field,
            "ASHLAR_FIELD_",
            &[Field::Auto, Field::Integer, Field::Pattern],
        )?,
        symmetry: choice("symmetry", given.symmetry, "ASHLAR_SYMMETRY_", &symmetries)?,
        gzip: given.gzip != 0,
    })
}

/// Reads a Matrix Market file of any format, field and symmetry, gzipped or not, as a CSR matrix.
#[ffi]
pub unsafe fn ashlar_matrix_market_read(
    device: i32,
    element_type: i32,
    source: *const AshlarSource,
    matrix: *mut *mut AshlarMatrix,
) -> i32 {
    guard(|| unsafe {
        let matrix = Output::new("matrix", matrix)?;
        let device = arguments::device(device)?;
        let source = channels::source(source)?;
        matrix.give(with_scalar!(arguments::scalar_type(element_type)?, |T| {
            matrix_market::read_sparse::<T>(device, source)
        })?)
    })
}

unsafe fn read_dense(
    device: i32,
    element_type: i32,
    source: *const AshlarSource,
    as_vector: bool,
) -> Outcome<RawDense> {
    let device = arguments::device(device)?;
    let source = unsafe { channels::source(source) }?;
    Ok(with_scalar!(arguments::scalar_type(element_type)?, |T| {
        matrix_market::read_dense::<T>(device, source, as_vector)
    })?)
}

/// Reads a Matrix Market file into a new buffer, column by column with nothing between.
#[ffi]
pub unsafe fn ashlar_matrix_market_read_dense(
    device: i32,
    element_type: i32,
    source: *const AshlarSource,
    rows: *mut i64,
    cols: *mut i64,
    buffer: *mut *mut AshlarBuffer,
) -> i32 {
    guard(|| unsafe {
        let rows = Output::new("rows", rows)?;
        let cols = Output::new("cols", cols)?;
        let buffer = Output::new("buffer", buffer)?;
        let dense = read_dense(device, element_type, source, false)?;
        rows.set(dense.rows as i64)?;
        cols.set(dense.cols as i64)?;
        buffer.give(dense.buffer)
    })
}

/// Reads a Matrix Market file of one column or one row, such as a right-hand side, into a new
/// buffer.
#[ffi]
pub unsafe fn ashlar_matrix_market_read_vector(
    device: i32,
    element_type: i32,
    source: *const AshlarSource,
    buffer: *mut *mut AshlarBuffer,
) -> i32 {
    guard(|| unsafe {
        Output::new("buffer", buffer)?.give(read_dense(device, element_type, source, true)?.buffer)
    })
}

/// Writes a matrix as a Matrix Market coordinate file. `options` may be null.
#[ffi]
pub unsafe fn ashlar_matrix_market_write(
    matrix: *const AshlarMatrix,
    target: *const AshlarTarget,
    options: *const AshlarMatrixMarketOptions,
) -> i32 {
    guard(|| unsafe {
        let matrix = handles::get("matrix", matrix)?;
        let target = channels::target(target)?;
        let options = read_options(options)?;
        Ok(with_scalar!(matrix.element(), |T| {
            matrix_market::write_sparse::<T>(target, &matrix, &options)
        })?)
    })
}

/// Writes a dense matrix as a Matrix Market array file. `options` may be null.
#[ffi]
pub unsafe fn ashlar_matrix_market_write_dense(
    dense: AshlarDenseView,
    target: *const AshlarTarget,
    options: *const AshlarMatrixMarketOptions,
) -> i32 {
    guard(|| unsafe {
        let dense = dense.checked("dense")?;
        let target = channels::target(target)?;
        let options = read_options(options)?;
        Ok(with_scalar!(dense.buffer.element(), |T| {
            matrix_market::write_dense::<T>(target, &dense, &options)
        })?)
    })
}

/// Reads a file from scipy.sparse.save_npz in the format that it has: CSR, CSC, COO or BSR.
/// Diagonals become CSR.
#[ffi]
pub unsafe fn ashlar_npz_read(
    device: i32,
    element_type: i32,
    source: *const AshlarSource,
    matrix: *mut *mut AshlarMatrix,
) -> i32 {
    guard(|| unsafe {
        let matrix = Output::new("matrix", matrix)?;
        let device = arguments::device(device)?;
        let source = channels::source(source)?;
        matrix.give(with_scalar!(arguments::scalar_type(element_type)?, |T| {
            npz::read::<T>(device, source)
        })?)
    })
}

/// Writes a matrix, in its own format, for scipy.sparse.load_npz. 16-bit values are written as
/// floats.
#[ffi]
pub unsafe fn ashlar_npz_write(
    matrix: *const AshlarMatrix,
    target: *const AshlarTarget,
    compressed: i32,
) -> i32 {
    guard(|| {
        let matrix = handles::get("matrix", matrix)?;
        let target = unsafe { channels::target(target) }?;
        Ok(with_scalar!(matrix.element(), |T| npz::write::<T>(
            target,
            &matrix,
            compressed != 0
        ))?)
    })
}
