//! The product of two dense matrices at the stored positions of a sparse one, C = alpha A B + beta
//! C.
//!
//! The kernels read A by rows and B by columns, so an operand in the other layout is first copied
//! into a workspace.

mod cpu;
mod cuda;

use num_complex::Complex64;

use super::dense::{RowAccess, VECTOR};
use crate::device::cpu::simd::SimdScalar;
use crate::device::{Access, Context, Stream, View, ViewMut};
use crate::error::Result;
use crate::matrix::{DenseView, Format, Pattern, RawDense, SparseMatrix, Storage, check};
use crate::scalar::{Scalar, with_scalar};

/// Queues the setting of each stored `c(i, j)` to `alpha (a b)(i, j) + beta c(i, j)`.
///
/// A and B may have either layout, and C any format. Its values are not read when beta is zero. Its
/// first use checks it, and waits for that.
pub fn sddmm<T: Scalar>(
    a: &DenseView<T>,
    b: &DenseView<T>,
    c: &(impl SparseMatrix<T> + ?Sized),
    alpha: T::Sum,
    beta: T::Sum,
    stream: Option<&Stream>,
) -> Result<()> {
    sample(
        a.raw(),
        b.raw(),
        c.storage(),
        [alpha, beta].map(Scalar::to_complex),
        stream,
    )
}

/// One run. For each stored row and each stored column of C there are `k` contiguous values.
struct Samples<'a, T: Scalar> {
    /// Valid, and as it is stored.
    pattern: Pattern<'a>,
    is_coo: bool,
    values: ViewMut<'a, T>,
    row_lines: View<'a, T>,
    row_stride: usize,
    column_lines: View<'a, T>,
    column_stride: usize,
    k: usize,
    alpha: T::Sum,
    beta: T::Sum,
}

pub(crate) fn sample(
    a: &RawDense,
    b: &RawDense,
    c: &Storage,
    factors: [Complex64; 2],
    stream: Option<&Stream>,
) -> Result<()> {
    let element = c.element();
    let k = a.cols;
    a.expect("a", c, c.rows(), k)?;
    b.expect("b", c, k, c.cols())?;
    c.expect_apart("a", &a.buffer, a.extent())?;
    c.expect_apart("b", &b.buffer, b.extent())?;
    element.expect_factor("alpha", factors[0])?;
    element.expect_factor("beta", factors[1])?;
    let inputs = [&c.offsets, &c.columns, &a.buffer, &b.buffer].map(Access::read);
    Context::run(
        Stream::resolve(stream, c.device())?,
        inputs.into_iter().chain([Access::write(&c.values)]),
        |cx| {
            cx.forbid_capture("run a plain product, whose workspace may move")?;
            check::validate_once(cx, c)?;
            let b_transposed = b.transposed();
            let operands = if c.format == Format::Csc {
                [&b_transposed, a]
            } else {
                [a, &b_transposed]
            };
            with_scalar!(element, |T| run::<T>(
                cx,
                operands,
                c,
                factors.map(Scalar::from_complex)
            ))
        },
    )
}

/// The first operand has a row for each stored row of C, and the second one for each stored column.
fn run<T: SimdScalar>(
    cx: &Context<'_>,
    [rows, columns]: [&RawDense; 2],
    c: &Storage,
    [alpha, beta]: [T::Sum; 2],
) -> Result<()> {
    let k = rows.cols;
    let is_wide = cx.is_gpu() && (k * size_of::<T>()).is_multiple_of(VECTOR);
    let rows = rows.read::<T>(cx)?;
    let columns = columns.read::<T>(cx)?;
    let row_access = RowAccess::new(rows, is_wide);
    let column_access = RowAccess::new(columns, is_wide);
    let mut scratch = cx.scratch(row_access.bytes + column_access.bytes)?;
    let mut workspace = scratch.view_mut();
    let samples = Samples {
        pattern: c.pattern(cx)?,
        is_coo: c.format == Format::Coo,
        values: cx.write(&c.values, c.value_count())?,
        row_lines: row_access.prepare(cx, rows, &mut workspace)?,
        row_stride: row_access.stride,
        column_lines: column_access.prepare(cx, columns, &mut workspace)?,
        column_stride: column_access.stride,
        k,
        alpha,
        beta,
    };
    match cx.is_gpu() {
        true => cuda::run(cx, samples, is_wide)?,
        false => cpu::run(samples),
    }
    Ok(())
}
