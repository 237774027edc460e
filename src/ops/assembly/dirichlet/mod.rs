//! Fixes unknowns of A x = b at given values.
//!
//! A first turn checks everything and writes only temporaries. The product then moves the fixed columns to a
//! copy of b. A last turn writes the matrix and b, so a failure leaves both as they were.

mod steps;

use num_complex::Complex64;
use steps::Fixed;

use crate::device::{Buffer, RawBuffer, Stream, Use, Work};
use crate::error::{Error, Result};
use crate::matrix::{SparseMatrix, Storage, check, check_size};
use crate::ops::convert::Held;
use crate::ops::spmv::{Operands, Operation, multiply};
use crate::primitives::check::{Indices, inspect};
use crate::scalar::{ElementType, Scalar};

/// Changes `matrix` and `rhs` so that the solution has `values[k]` at `unknowns[k]`.
///
/// The fixed columns times their values are taken from `rhs`. Then the fixed rows and columns become zero with
/// 1 on the diagonal, and `rhs` takes the values there. That keeps the pattern, and any symmetry. If an unknown
/// is listed twice, its last value holds. It waits for the device.
///
/// # Errors
/// The matrix must be square, and must store the diagonal of each fixed unknown.
pub fn apply_dirichlet<T: Scalar>(
    matrix: &(impl SparseMatrix<T> + ?Sized),
    unknowns: &Buffer<i32>,
    values: &Buffer<T>,
    rhs: &Buffer<T>,
    stream: Option<&Stream>,
) -> Result<()> {
    apply(matrix.storage(), unknowns.raw(), values.raw(), rhs.raw(), stream)
}

pub(crate) fn apply(
    matrix: &Storage,
    unknowns: &RawBuffer,
    values: &RawBuffer,
    rhs: &RawBuffer,
    stream: Option<&Stream>,
) -> Result<()> {
    check_arguments(matrix, unknowns, values, rhs)?;
    let (stream, rows, cols) = (Stream::resolve(stream, matrix.device())?, matrix.rows(), matrix.cols());
    let [offsets, columns, _] = matrix.reads();

    let work =
        Work::begin(stream, [offsets, columns, Use::read(unknowns), Use::read(values), Use::read(rhs)])?;
    work.forbid_capture("apply boundary conditions")?;
    check::survey(matrix, &work)?;
    let (listed, size) = (Indices::Held(&work, unknowns, unknowns.len()), rows.min(cols));
    if let Some(place) = inspect(listed.emptied(), listed, size)?.bad_index {
        let problem =
            format!("has {} at {place}, which is out of range for {size} unknowns", listed.at(place)?);
        return Err(Error::range("unknowns", problem));
    }
    let (version, block_rows) = (matrix.pattern_version(), Held::rows_of(matrix, &work)?);
    let (solution, moved) = (work.zeros(matrix.element(), cols)?, work.temporary(matrix.element(), rows)?);
    // SAFETY: the pattern and the unknowns are checked, and the temporaries have the matrix's sizes.
    let fixed = unsafe {
        let fixed = Fixed::find(matrix, &block_rows, unknowns, &work)?;
        if let Some(unknown) = fixed.spread(values, &solution, &work)? {
            return Err(Error::argument(
                "matrix",
                format!("stores no diagonal value for the fixed unknown {unknown}"),
            ));
        }
        work.copy(moved.address(), rhs.address(), rhs.extent(rows).len())?;
        fixed
    };
    work.finish()?;

    let operands = Operands { x: &solution, y: &moved, alpha: -Complex64::ONE, beta: Complex64::ONE };
    multiply(matrix, &operands, Operation::None, Some(stream))?;

    let work = Work::begin(
        stream,
        [offsets, columns, Use::read(values), Use::write(&matrix.values), Use::write(rhs)],
    )?;
    if matrix.pattern_version() != version {
        return Err(Error::InvalidOperation(
            "another thread changed the matrix's pattern during the call".into(),
        ));
    }
    // SAFETY: as above, since the pattern is the same.
    unsafe {
        fixed.spread(values, &moved, &work)?;
        fixed.clear(matrix, &block_rows, &work)?;
        work.copy(rhs.address(), moved.address(), rhs.extent(rows).len())?;
    }
    work.complete()
}

fn check_arguments(
    matrix: &Storage,
    unknowns: &RawBuffer,
    values: &RawBuffer,
    rhs: &RawBuffer,
) -> Result<()> {
    let (device, element, rows, cols) = (matrix.device(), matrix.element(), matrix.rows(), matrix.cols());
    matrix.expect_square("matrix")?;
    check_size("the number of unknowns", rows.max(cols).max(unknowns.len()), 0)?;
    unknowns.expect("unknowns", device, ElementType::I32, 0)?;
    values.expect("values", device, element, unknowns.len())?;
    rhs.expect("rhs", device, element, rows)?;
    rhs.expect_apart("rhs", rows, ("values", values, unknowns.len()))?;
    matrix.expect_apart("rhs", rhs, rows)?;
    matrix.expect_apart("values", values, unknowns.len())
}
