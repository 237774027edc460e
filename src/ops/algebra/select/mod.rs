//! Matrices of chosen entries of others: submatrices, triangles, and what is left after dropping.
//!
//! Each row's entries are first counted and then copied. Blocks are read where they lie.

mod cpu;
mod cuda;

use std::sync::Arc;

use super::{numbered_rows, reading};
use crate::device::{Context, Stream, View};
use crate::error::{Error, Result};
use crate::matrix::{BlockRows, BsrShape, Format, MAX_INDEX, Storage, check_size};
use crate::ops::convert::CanonicalRows;
use crate::ops::trisolve::Triangle;
use crate::primitives::check::inspect_on_host;
use crate::primitives::compress::Compressed;
use crate::primitives::indices::offsets_from_rows;
use crate::primitives::{scan, sort};
use crate::scalar::{Scalar, with_scalar};

/// Which entries of a matrix are taken. The default is all.
#[derive(Clone, Copy)]
pub(super) struct Choice<'a> {
    /// The row that each of the result's comes from. If it is absent, all come in order.
    rows: View<'a, i32>,
    /// Column j becomes each of `new_columns` from `map_offsets[j]` to `map_offsets[j + 1]`. If they
    /// are absent it stays.
    map_offsets: View<'a, i32>,
    new_columns: View<'a, i32>,
    /// Whether the new columns are in another order than the old.
    reorders: bool,
    /// Whether entries left of the diagonal, on it, and right of it are taken.
    sides: [bool; 3],
    least_modulus: f64,
}

impl Default for Choice<'_> {
    fn default() -> Self {
        Self {
            rows: View::default(),
            map_offsets: View::default(),
            new_columns: View::default(),
            reorders: false,
            sides: [true; 3],
            least_modulus: 0.0,
        }
    }
}

/// Canonical rows, some of whose entries go to a range of the result's columns.
pub(super) struct Selection<'a, T> {
    pub source: BlockRows<'a, T>,
    pub choice: Choice<'a>,
    pub first_column: usize,
}

/// Some rows of the result, with their selections from left to right.
pub(super) struct Band<'a, T> {
    pub rows: usize,
    pub selections: Vec<Selection<'a, T>>,
}

/// The matrix of these bands, from top to bottom. If it is too large, `parameter` is blamed.
pub(super) fn collect<T: Scalar>(
    cx: &Context<'_>,
    parameter: &'static str,
    bands: &[Band<'_, T>],
    cols: usize,
) -> Result<CanonicalRows<'static, T>> {
    let rows = bands.iter().map(|band| band.rows).sum();
    let mut offsets = cx.result_of_zeros(rows + 1)?;
    let mut counted = Vec::new();
    match cx.is_gpu() {
        true => counted = cuda::count(cx, bands, offsets.view_mut())?,
        false => cpu::count(bands, offsets.host_mut()),
    }
    let Some(total) = scan::checked(cx, offsets.view_mut())? else {
        let problem =
            format!("gives a result of more than {MAX_INDEX} entries, which no matrix holds");
        return Err(Error::argument(parameter, problem));
    };
    let mut pattern = Compressed {
        offsets,
        columns: cx.result(total)?,
    };
    let mut values = cx.result(total)?;
    let reorders = bands
        .iter()
        .flat_map(|band| &band.selections)
        .any(|selection| selection.choice.reorders);
    if cx.is_gpu() {
        cuda::fill(cx, bands, counted, &mut pattern, values.view_mut())?;
        if reorders {
            cuda::sort_rows(cx, cols, &mut pattern, values.view_mut())?;
        }
    } else {
        cpu::fill(bands, reorders, &mut pattern, values.host_mut())?;
    }
    Ok(CanonicalRows::owned(
        BsrShape::csr(rows, cols),
        pattern,
        values,
    ))
}

fn choose(
    cx: &Context<'_>,
    a: &Storage,
    choice: Choice<'_>,
    [rows, cols]: [usize; 2],
) -> Result<Arc<Storage>> {
    with_scalar!(a.element(), |T| {
        let source = numbered_rows::<T>(cx, ("a", a), false)?;
        let selections = vec![Selection {
            source: source.view(),
            choice,
            first_column: 0,
        }];
        collect(cx, "a", &[Band { rows, selections }], cols)?.publish(cx, Format::Csr)
    })
}

pub(crate) fn triangle(
    a: &Storage,
    triangle: Triangle,
    includes_diagonal: bool,
    stream: Option<&Stream>,
) -> Result<Arc<Storage>> {
    let sides = [
        triangle == Triangle::Lower,
        includes_diagonal,
        triangle == Triangle::Upper,
    ];
    let choice = Choice {
        sides,
        ..Choice::default()
    };
    reading(&[("a", a)], stream, |cx| {
        choose(cx, a, choice, [a.rows(), a.cols()])
    })
}

pub(crate) fn drop_below(
    a: &Storage,
    magnitude: f64,
    stream: Option<&Stream>,
) -> Result<Arc<Storage>> {
    if magnitude.is_nan() || magnitude < 0.0 {
        return Err(Error::range(
            "magnitude",
            format!("is {magnitude}, but must be at least 0"),
        ));
    }
    let choice = Choice {
        least_modulus: magnitude,
        ..Choice::default()
    };
    reading(&[("a", a)], stream, |cx| {
        choose(cx, a, choice, [a.rows(), a.cols()])
    })
}

pub(crate) fn submatrix(
    a: &Storage,
    rows: &[i32],
    cols: &[i32],
    stream: Option<&Stream>,
) -> Result<Arc<Storage>> {
    expect_indices("rows", rows, a.rows(), "rows")?;
    expect_indices("cols", cols, a.cols(), "columns")?;
    reading(&[("a", a)], stream, |cx| {
        let source_rows = cx.import(rows)?;
        let bound = a.cols().min(MAX_INDEX);
        let by_column = sort::stable(cx, cx.import(cols)?.view(), bound)?;
        let map_offsets = offsets_from_rows(cx, by_column.keys.view(), bound)?;
        let choice = Choice {
            rows: source_rows.view(),
            map_offsets: map_offsets.view(),
            new_columns: by_column.partners.view(),
            reorders: !cols.is_sorted(),
            ..Choice::default()
        };
        choose(cx, a, choice, [rows.len(), cols.len()])
    })
}

fn expect_indices(
    parameter: &'static str,
    indices: &[i32],
    bound: usize,
    noun: &str,
) -> Result<()> {
    check_size(parameter, indices.len(), 0)?;
    match inspect_on_host(&[], indices, bound.min(MAX_INDEX)).bad_index {
        None => Ok(()),
        Some(place) => {
            let problem = format!(
                "has {} at {place}, but the matrix has {bound} {noun}",
                indices[place]
            );
            Err(Error::range(parameter, problem))
        }
    }
}
