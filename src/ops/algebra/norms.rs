//! Norms, and the test of symmetry.

use super::{numbered_rows, reading};
use crate::arithmetic::{greater, modulus};
use crate::device::cpu::{map_parts, ranges};
use crate::device::cuda::{instance, kernels};
use crate::device::{Context, OptionalArray, Stream, View};
use crate::error::{Error, Result, filled};
use crate::matrix::{BlockRows, Format, Storage};
use crate::ops::canonical::{HostEntries, gpu_entries};
use crate::primitives::row_spans::RowSpans;
use crate::primitives::vectors::typed;
use crate::scalar::{Scalar, with_scalar};

const TASK_ROWS: usize = 1 << 10;

/// A norm of a matrix.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum MatrixNorm {
    /// The root of the sum of the squared moduli.
    Frobenius,
    /// The largest sum of the moduli in a column.
    One,
    /// The largest sum of the moduli in a row.
    Infinity,
    /// The largest modulus.
    Max,
}

/// What the largest is wanted of.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Measure {
    Entry,
    RowSum,
    ColumnSum,
    /// The modulus of an entry of A - A*.
    Asymmetry,
}

pub(crate) fn norm(a: &Storage, norm: MatrixNorm, stream: Option<&Stream>) -> Result<f64> {
    // CSC is measured as it is stored, which exchanges rows and columns.
    let transposed = a.format == Format::Csc;
    reading(&[("a", a)], stream, |cx| {
        with_scalar!(a.element(), |T| {
            let rows = numbered_rows::<T>(cx, ("a", a), transposed)?;
            let measure = match (norm, transposed) {
                (MatrixNorm::Frobenius, _) => return typed::norm(cx, rows.values.view()),
                (MatrixNorm::Max, _) => Measure::Entry,
                (MatrixNorm::Infinity, false) | (MatrixNorm::One, true) => Measure::RowSum,
                (MatrixNorm::One, false) | (MatrixNorm::Infinity, true) => Measure::ColumnSum,
            };
            largest(cx, rows.view(), measure)
        })
    })
}

pub(crate) fn is_hermitian(a: &Storage, tolerance: f64, stream: Option<&Stream>) -> Result<bool> {
    if tolerance.is_nan() || tolerance < 0.0 {
        return Err(Error::range(
            "tolerance",
            format!("is {tolerance}, but must be at least 0"),
        ));
    }
    reading(&[("a", a)], stream, |cx| {
        with_scalar!(a.element(), |T| {
            let rows = numbered_rows::<T>(cx, ("a", a), a.format == Format::Csc)?;
            if a.rows() != a.cols() {
                return Ok(false);
            }
            let asymmetry = largest(cx, rows.view(), Measure::Asymmetry)?;
            if asymmetry == 0.0 || tolerance == 0.0 {
                return Ok(asymmetry == 0.0);
            }
            // An infinite entry would excuse anything.
            let size = largest(cx, rows.view(), Measure::Entry)?;
            Ok(size.is_finite() && asymmetry <= tolerance * size)
        })
    })
}

/// The largest modulus of an entry of A - A*, for a square matrix.
pub(crate) fn largest_asymmetry<T: Scalar>(cx: &Context<'_>, a: &Storage) -> Result<f64> {
    let rows = numbered_rows::<T>(cx, ("matrix", a), a.format == Format::Csc)?;
    largest(cx, rows.view(), Measure::Asymmetry)
}

/// It is NaN if any is, and zero if there is none.
fn largest<T: Scalar>(cx: &Context<'_>, matrix: BlockRows<'_, T>, measure: Measure) -> Result<f64> {
    if !cx.is_gpu() {
        return largest_on_host(HostEntries::new(matrix), measure);
    }
    let rows = matrix.shape.rows();
    let cols = matrix.shape.cols();
    let mut column_unit = 1.0;
    let mut column_sums = None;
    if measure == Measure::ColumnSum {
        let entry = largest(cx, matrix, Measure::Entry)?;
        if entry == 0.0 || !entry.is_finite() {
            return Ok(entry);
        }
        const EXPONENT: u64 = 0x7ff << 52;
        column_unit = f64::from_bits(entry.max(f64::MIN_POSITIVE).to_bits() & EXPONENT);
        column_sums = Some(cx.zeros(2 * cols)?);
    }
    let block = [matrix.shape.row_block_dim, matrix.shape.col_block_dim];
    let spans = RowSpans::new(cx, matrix.offsets, block, View::default(), rows)?;
    let mut span_sums = (measure == Measure::RowSum)
        .then(|| cx.array(spans.count))
        .transpose()?;
    let [bits] = cx.counters(|mut largest| {
        let arguments = kernels::RowMeasure {
            matrix: gpu_entries(matrix),
            spans: spans.on_gpu(),
            span_sums: span_sums.view_mut(),
            largest: largest.by_ref(),
            column_sums: column_sums.view_mut(),
            column_unit,
            measure: measure as usize,
        };
        cx.launch_kernel(
            instance::<T>(kernels::MEASURE_ROWS),
            spans.threads(),
            &arguments,
        )?;
        match measure {
            Measure::RowSum => cx.launch(
                rows,
                kernels::LargestRow {
                    spans: spans.on_gpu(),
                    span_sums: span_sums.view(),
                    largest,
                },
            ),
            Measure::ColumnSum => cx.launch(
                cols,
                kernels::LargestColumn {
                    column_sums: column_sums.view(),
                    cols,
                    column_unit,
                    largest,
                },
            ),
            Measure::Entry | Measure::Asymmetry => Ok(()),
        }
    })?;
    Ok(f64::from_bits(bits))
}

fn largest_on_host<T: Scalar>(matrix: HostEntries<'_, T>, measure: Measure) -> Result<f64> {
    let rows = matrix.shape.rows();
    if measure == Measure::ColumnSum {
        let mut sums = filled(0.0, matrix.shape.cols())?;
        for row in 0..rows {
            matrix.visit(row, 0..matrix.length(row), |column, value| {
                sums[column] += modulus(value)
            });
        }
        return Ok(sums.into_iter().fold(0.0, greater));
    }
    let of_row = |row: usize| {
        let mut size = 0.0;
        matrix.visit(row, 0..matrix.length(row), |column, value| {
            size = match measure {
                Measure::Entry => greater(size, modulus(value)),
                Measure::Asymmetry => greater(
                    size,
                    asymmetry(value, matrix.find(column, row).unwrap_or_default()),
                ),
                Measure::RowSum | Measure::ColumnSum => size + modulus(value),
            }
        });
        size
    };
    Ok(map_parts(ranges(rows, TASK_ROWS), |part| {
        part.map(of_row).fold(0.0, greater)
    })
    .fold(0.0, greater))
}

/// |a - conj(b)|, which is zero for equal infinities too.
fn asymmetry<T: Scalar>(a: T, b: T) -> f64 {
    let difference = |x: f64, y: f64| if x == y { 0.0 } else { x - y };
    let [a, b] = [a, b].map(T::to_complex);
    difference(a.re, b.re).hypot(difference(a.im, -b.im))
}
