//! Fixes unknowns of A x = b at given values.
//!
//! The checks and the product that moves the fixed columns to the right-hand side work on copies.
//! The matrix and b are written last, so a failure leaves both as they were.

mod conditions;
mod mark;
mod steps;

pub use conditions::DirichletConditions;
pub(crate) use conditions::RawDirichletConditions;
use mark::Mark;
use num_traits::One;
use steps::Fixed;

use crate::device::cpu::simd::SimdScalar;
use crate::device::{Access, Buffer, Context, RawBuffer, Stream, View};
use crate::error::{Error, Result};
use crate::matrix::{SparseMatrix, Storage, check, check_size};
use crate::ops::spmv::{Operation, Vectors, multiply_views};
use crate::primitives::check::first_out_of_range;
use crate::scalar::{ElementType, Scalar, with_scalar};

/// Changes `matrix` and `rhs` so that the solution has `values[k]` at `unknowns[k]`.
///
/// The fixed columns times their values are taken from `rhs`. Then the fixed rows and columns
/// become zero with 1 on the diagonal, and `rhs` takes the values there. That keeps the pattern,
/// and any symmetry. If an unknown is listed twice, its last value holds. It waits for the device.
///
/// It is for one set of values. The columns are gone afterwards, so a second call with other values
/// gives a wrong right-hand side. Use [`DirichletConditions`] for values that change.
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
    apply(
        matrix.storage(),
        unknowns.raw(),
        values.raw(),
        rhs.raw(),
        stream,
    )
}

pub(crate) fn apply(
    matrix: &Storage,
    unknowns: &RawBuffer,
    values: &RawBuffer,
    rhs: &RawBuffer,
    stream: Option<&Stream>,
) -> Result<()> {
    check_arguments(matrix, unknowns, values, rhs)?;
    let inputs = [&matrix.offsets, &matrix.columns, unknowns, values].map(Access::read);
    let outputs = [&matrix.values, rhs].map(Access::write);
    Context::run_and_wait(
        Stream::resolve(stream, matrix.device())?,
        inputs.into_iter().chain(outputs),
        |cx| {
            cx.forbid_capture("apply boundary conditions")?;
            with_scalar!(matrix.element(), |T| run::<T>(
                cx, matrix, unknowns, values, rhs
            ))
            .inspect_err(|_| Mark::keep(matrix))?;
            Mark::set(matrix, unknowns.len() > 0);
            Ok(())
        },
    )
}

fn run<T: SimdScalar>(
    cx: &mut Context<'_>,
    matrix: &Storage,
    unknowns: &RawBuffer,
    values: &RawBuffer,
    rhs: &RawBuffer,
) -> Result<()> {
    check::validate_once(cx, matrix)?;
    let unknowns = cx.read(unknowns, unknowns.len())?;
    let values = cx.read::<T>(values, unknowns.len())?;
    expect_in_range(cx, matrix, unknowns)?;
    let fixed = Fixed::find(cx, matrix.format, matrix.pattern(cx)?, unknowns)?;
    let mut solution = cx.zeros(matrix.cols())?;
    expect_diagonal("matrix", fixed.spread(cx, values, solution.view_mut())?)?;

    let mut new_rhs = cx.array(matrix.rows())?;
    cx.copy(cx.read(rhs, matrix.rows())?, new_rhs.view_mut())?;
    let vectors = Vectors {
        x: solution.view(),
        y: new_rhs.view_mut(),
        alpha: -T::Sum::one(),
        beta: T::Sum::one(),
    };
    multiply_views(cx, matrix, vectors, Operation::None)?;
    fixed.spread(cx, values, new_rhs.view_mut())?;

    cx.end_views();
    let rhs = cx.write(rhs, matrix.rows())?;
    fixed.clear::<T>(
        cx,
        matrix.pattern(cx)?,
        View::default(),
        cx.write(&matrix.values, matrix.value_count())?,
    )?;
    cx.copy(new_rhs.view(), rhs)
}

fn expect_in_range(cx: &Context<'_>, matrix: &Storage, unknowns: View<'_, i32>) -> Result<()> {
    let size = matrix.shape.square_size();
    match first_out_of_range(cx, unknowns, size)? {
        Some((place, unknown)) => Err(Error::range(
            "unknowns",
            format!("has {unknown} at {place}, which is out of range for {size} unknowns"),
        )),
        None => Ok(()),
    }
}

fn expect_diagonal(parameter: &'static str, first_missing: Option<usize>) -> Result<()> {
    match first_missing {
        Some(unknown) => Err(Error::argument(
            parameter,
            format!("stores no diagonal value for the fixed unknown {unknown}"),
        )),
        None => Ok(()),
    }
}

fn check_arguments(
    matrix: &Storage,
    unknowns: &RawBuffer,
    values: &RawBuffer,
    rhs: &RawBuffer,
) -> Result<()> {
    let device = matrix.device();
    let element = matrix.element();
    let rows = matrix.rows();
    let cols = matrix.cols();
    matrix.expect_square("matrix")?;
    check_size(
        "the number of unknowns",
        rows.max(cols).max(unknowns.len()),
        0,
    )?;
    unknowns.expect("unknowns", device, ElementType::I32, 0)?;
    values.expect("values", device, element, unknowns.len())?;
    rhs.expect("rhs", device, element, rows)?;
    rhs.expect_apart("rhs", rows, ("values", values, unknowns.len()))?;
    matrix.expect_apart("rhs", rhs, rows)?;
    matrix.expect_apart("values", values, unknowns.len())
}
