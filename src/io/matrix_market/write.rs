//! Writing. Everything is checked before the first byte, and lines are formatted on all threads.

use std::fmt::Write as _;
use std::io::{self, Write};
use std::ops::Range;

use flate2::Compression;
use flate2::write::GzEncoder;

use super::header::{Field, Header, MatrixMarketSymmetry as Symmetry};
use crate::device::cpu::{map_parts, ranges};
use crate::error::{Error, Result};
use crate::io::Target;
use crate::matrix::{DenseView, RawDense, SparseMatrix, Storage};
use crate::ops::convert::HostRows;
use crate::primitives::indices::{row_parts, span};
use crate::scalar::{ElementType, Scalar};

/// The parts that are formatted at once, and the values in a part of an array.
const BATCH: usize = 64;
const PART: usize = 1 << 14;

/// How the values of a Matrix Market file are written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum MatrixMarketField {
    /// Real or complex, as the element type is, in the fewest digits that read back exactly.
    #[default]
    Auto,
    /// As integers, which they must be.
    Integer,
    /// Not at all. Only for sparse matrices.
    Pattern,
}

/// How a Matrix Market file is written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct MatrixMarketOptions {
    /// How values are written.
    pub field: MatrixMarketField,
    /// With a symmetry, which the matrix must have exactly, only the lower triangle is written.
    pub symmetry: Symmetry,
    /// Compresses with gzip. A path that ends in `.gz` always is.
    pub gzip: bool,
}

/// Writes a matrix as a coordinate file, row by row, with repeats summed and stored zeros kept.
pub fn write_matrix_market<'a, T: Scalar>(
    target: impl Into<Target<'a>>,
    matrix: &(impl SparseMatrix<T> + ?Sized),
    options: &MatrixMarketOptions,
) -> Result<()> {
    write_sparse::<T>(target.into(), matrix.storage(), options)
}

/// Writes a dense matrix as an array file. A vector is a view of one column.
pub fn write_matrix_market_dense<'a, T: Scalar>(
    target: impl Into<Target<'a>>,
    dense: &DenseView<T>,
    options: &MatrixMarketOptions,
) -> Result<()> {
    write_dense::<T>(target.into(), dense.raw(), options)
}

pub(crate) fn write_sparse<T: Scalar>(
    target: Target<'_>,
    matrix: &Storage,
    options: &MatrixMarketOptions,
) -> Result<()> {
    let header = header::<T>("matrix", matrix.rows(), matrix.cols(), false, options)?;
    let HostRows {
        offsets,
        columns,
        values,
        ..
    } = &HostRows::<T>::entries(matrix, None)?;
    let entries = |rows: Range<usize>| {
        rows.flat_map(|row| {
            span(offsets, row).map(move |entry| (row, columns[entry] as usize, values[entry]))
        })
    };
    let at = |row, column| {
        columns[span(offsets, row)]
            .binary_search(&(column as i32))
            .ok()
            .map(|k| values[offsets[row] as usize + k])
    };
    write(target, header, options, &row_parts(offsets), entries, at)
}

pub(crate) fn write_dense<T: Scalar>(
    target: Target<'_>,
    dense: &RawDense,
    options: &MatrixMarketOptions,
) -> Result<()> {
    let RawDense { rows, cols, .. } = *dense;
    let header = header::<T>("dense", rows, cols, true, options)?;
    let values: &Vec<T> = &if rows * cols == 0 {
        Vec::new()
    } else {
        dense.buffer.slice(0, dense.extent())?.to_vec()?
    };
    let (row_step, col_step) = dense.steps();
    let at = move |row: usize, column: usize| values[row * row_step + column * col_step];
    let entries =
        |part: Range<usize>| part.map(move |i| (i % rows, i / rows, at(i % rows, i / rows)));
    write(
        target,
        header,
        options,
        &ranges(rows * cols, PART).collect::<Vec<_>>(),
        entries,
        |row, column| Some(at(row, column)),
    )
}

/// A header with no entries yet.
fn header<T: Scalar>(
    parameter: &'static str,
    rows: usize,
    cols: usize,
    is_array: bool,
    options: &MatrixMarketOptions,
) -> Result<Header> {
    let field = match options.field {
        MatrixMarketField::Auto if T::TYPE.is_complex() => Field::Complex,
        MatrixMarketField::Auto => Field::Real,
        MatrixMarketField::Integer => Field::Integer,
        MatrixMarketField::Pattern if is_array => {
            return Err(Error::argument(
                "options",
                "asks for a pattern, which an array cannot be",
            ));
        }
        MatrixMarketField::Pattern => Field::Pattern,
    };
    let symmetry = match (options.symmetry, field) {
        (Symmetry::SkewSymmetric, Field::Pattern) => {
            return Err(Error::argument(
                "options",
                "asks for a pattern, which cannot be skew-symmetric",
            ));
        }
        // The format keeps the word for complex files, and otherwise the two are one.
        (Symmetry::Hermitian, field) if field != Field::Complex => Symmetry::Symmetric,
        (symmetry, _) => symmetry,
    };
    if symmetry != Symmetry::General && rows != cols {
        return Err(Error::argument(
            parameter,
            format!("is {rows} x {cols}, so it is not {}", symmetry.word()),
        ));
    }
    Ok(Header {
        is_vector: false,
        is_array,
        field,
        symmetry,
        rows,
        cols,
        entries: 0,
    })
}

/// `entries` gives the row, column and value of each entry of a part, and `at` finds a stored
/// value.
fn write<T: Scalar, I: Iterator<Item = (usize, usize, T)>>(
    target: Target<'_>,
    mut header: Header,
    options: &MatrixMarketOptions,
    parts: &[Range<usize>],
    entries: impl Fn(Range<usize>) -> I + Sync,
    at: impl Fn(usize, usize) -> Option<T> + Sync,
) -> Result<()> {
    let is_written =
        move |&(row, column, _): &(usize, usize, T)| row >= header.symmetry.first_row(column);
    let counts = map_parts(parts, |part| {
        entries(part.clone()).try_fold(0, |count, entry| {
            check(&header, entry, &at).map(|()| count + usize::from(is_written(&entry)))
        })
    });
    header.entries = counts.sum::<Result<usize>>()?;

    let lines = |output: &mut dyn Write| {
        output.write_all(header.lines().as_bytes())?;
        parts.chunks(BATCH).try_for_each(|batch| {
            let format = |part: &Range<usize>| {
                let mut text = String::new();
                entries(part.clone())
                    .filter(is_written)
                    .for_each(|entry| push_line(&mut text, &header, entry));
                text
            };
            map_parts(batch, format).try_for_each(|text| output.write_all(text.as_bytes()))
        })
    };
    let gzip = options.gzip || target.is_named_gz();
    target.write(|output| -> io::Result<()> {
        if !gzip {
            return lines(output);
        }
        let mut encoder = GzEncoder::new(output, Compression::default());
        lines(&mut encoder)?;
        encoder.finish().map(drop)
    })
}

/// Refuses an entry that would not read back as it is.
fn check<T: Scalar>(
    header: &Header,
    (row, column, value): (usize, usize, T),
    at: impl Fn(usize, usize) -> Option<T>,
) -> Result<()> {
    let refuse = |problem: String| {
        Err(Error::argument(
            if header.is_array { "dense" } else { "matrix" },
            problem,
        ))
    };
    let exact = value.to_complex();
    if header.field == Field::Integer
        && (exact.im != 0.0 || exact.re.fract() != 0.0 || exact.re.abs() >= -(i64::MIN as f64))
    {
        return refuse(format!(
            "has {value:?} at ({row}, {column}), which is not a 64-bit integer"
        ));
    }
    if header.symmetry == Symmetry::General {
        return Ok(());
    }
    let across = at(column, row);
    let expected = header.symmetry.mirror(value).to_complex();
    let found = across.unwrap_or_else(T::zero).to_complex();
    let same = |a: f64, b: f64| a == b || a.is_nan() && b.is_nan();
    match header.field {
        Field::Pattern if across.is_some() => Ok(()),
        Field::Pattern => refuse(format!(
            "is not symmetric: it stores ({row}, {column}), but not ({column}, {row})"
        )),
        _ if same(found.re, expected.re) && same(found.im, expected.im) => Ok(()),
        _ => refuse(format!(
            "is not {}: it has {value:?} at ({row}, {column}) and {:?} at ({column}, {row})",
            header.symmetry.word(),
            across.unwrap_or_else(T::zero)
        )),
    }
}

fn push_line<T: Scalar>(
    text: &mut String,
    header: &Header,
    (row, column, value): (usize, usize, T),
) {
    let exact = value.to_complex();
    // Writing to a string cannot fail. The debug form of a float is its shortest, with an exponent
    // if that helps.
    let push_real = |text: &mut String, part: f64| match T::TYPE {
        ElementType::F64 | ElementType::ComplexF64 => _ = write!(text, "{part:?} "),
        _ => _ = write!(text, "{:?} ", part as f32),
    };
    if !header.is_array {
        _ = write!(text, "{} {} ", row + 1, column + 1);
    }
    match header.field {
        Field::Pattern => {}
        Field::Integer => _ = write!(text, "{} ", exact.re as i64),
        Field::Real => push_real(text, exact.re),
        Field::Complex => [exact.re, exact.im]
            .into_iter()
            .for_each(|part| push_real(text, part)),
    }
    text.pop();
    text.push('\n');
}
