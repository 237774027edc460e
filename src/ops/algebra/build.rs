//! Diagonal matrices, and matrices that are made of others.

use std::sync::Arc;

use num_traits::One;

use super::select::{Band, Choice, Selection, collect};
use super::{expect_fits, numbered_rows, reading};
use crate::device::{Access, Array, Context, Device, RawBuffer, Stream};
use crate::error::{Error, Result};
use crate::matrix::{BsrShape, Format, Storage, check_size};
use crate::ops::convert::CanonicalRows;
use crate::primitives::compress::Compressed;
use crate::primitives::indices::count_from;
use crate::primitives::vectors::raw::expect_scalars;
use crate::primitives::vectors::typed::{Map, Operand};
use crate::scalar::{ElementType, Scalar, with_scalar};

pub(crate) fn identity(
    device: Device,
    element: ElementType,
    n: usize,
    stream: Option<&Stream>,
) -> Result<Arc<Storage>> {
    check_size("n", n, 0)?;
    Context::run_and_wait(Stream::resolve(stream, device)?, [], |cx| {
        with_scalar!(element, |T| {
            let mut ones = cx.result::<T>(n)?;
            Map::Fill.run(cx, [One::one(); 2], [Operand::InPlace; 2], ones.view_mut())?;
            with_diagonal(cx, ones)
        })
    })
}

pub(crate) fn diagonal(values: &RawBuffer, stream: Option<&Stream>) -> Result<Arc<Storage>> {
    expect_scalars("values", values)?;
    let element = values.element();
    let n = expect_fits("values", values.len() as u128, "rows")?;
    Context::run_and_wait(
        Stream::resolve(stream, values.device())?,
        [Access::read(values)],
        |cx| {
            with_scalar!(element, |T| with_diagonal(
                cx,
                cx.duplicate::<T>(cx.read(values, n)?)?
            ))
        },
    )
}

pub(crate) fn with_diagonal<T: Scalar>(cx: &Context<'_>, values: Array<T>) -> Result<Arc<Storage>> {
    let n = values.len();
    let mut pattern = Compressed {
        offsets: cx.result(n + 1)?,
        columns: cx.result(n)?,
    };
    count_from(cx, 0, 1, pattern.offsets.view_mut())?;
    count_from(cx, 0, 1, pattern.columns.view_mut())?;
    CanonicalRows::owned(BsrShape::csr(n, n), pattern, values).publish(cx, Format::Csr)
}

pub(crate) fn block(
    blocks: &[Vec<Option<&Storage>>],
    stream: Option<&Stream>,
) -> Result<Arc<Storage>> {
    let across = blocks.first().map_or(0, Vec::len);
    if across == 0 {
        return Err(Error::argument("blocks", "has no matrix"));
    }
    if let Some(row) = blocks.iter().position(|row| row.len() != across) {
        let problem = format!(
            "has {} items in row {row}, but {across} in row 0",
            blocks[row].len()
        );
        return Err(Error::argument("blocks", problem));
    }
    let size_of_row = |i| common_size(blocks, (0..across).map(|j| (i, j)), "row", i, Storage::rows);
    let size_of_column = |j| {
        common_size(
            blocks,
            (0..blocks.len()).map(|i| (i, j)),
            "column",
            j,
            Storage::cols,
        )
    };
    let heights = (0..blocks.len())
        .map(size_of_row)
        .collect::<Result<Vec<_>>>()?;
    let widths = (0..across)
        .map(size_of_column)
        .collect::<Result<Vec<_>>>()?;
    let total = |sizes: &[usize]| sizes.iter().map(|&size| size as u128).sum();
    expect_fits("blocks", total(&heights), "rows")?;
    let cols = expect_fits("blocks", total(&widths), "columns")?;

    let present = Vec::from_iter(
        blocks
            .iter()
            .flatten()
            .flatten()
            .map(|&matrix| ("blocks", matrix)),
    );
    reading(&present, stream, |cx| {
        with_scalar!(present[0].1.element(), |T| {
            let sources = present
                .iter()
                .map(|&matrix| numbered_rows::<T>(cx, matrix, false));
            let sources = sources.collect::<Result<Vec<_>>>()?;
            let entries = sources
                .iter()
                .map(|source| source.values.view().len() as u128);
            expect_fits("blocks", entries.sum(), "entries")?;
            let mut sources = sources.iter();
            let mut bands = Vec::new();
            for (row, &rows) in blocks.iter().zip(&heights) {
                let mut selections = Vec::new();
                let mut first_column = 0;
                for (block, width) in row.iter().zip(&widths) {
                    if let Some(source) = block.and_then(|_| sources.next()) {
                        selections.push(Selection {
                            source: source.view(),
                            choice: Choice::default(),
                            first_column,
                        });
                    }
                    first_column += width;
                }
                bands.push(Band { rows, selections });
            }
            collect(cx, "blocks", &bands, cols)?.publish(cx, Format::Csr)
        })
    })
}

/// The size that the matrices at these places share. They are one row or column of `blocks`.
fn common_size(
    blocks: &[Vec<Option<&Storage>>],
    places: impl Iterator<Item = (usize, usize)>,
    line: &str,
    number: usize,
    size_of: fn(&Storage) -> usize,
) -> Result<usize> {
    let mut sizes = places.filter_map(|(i, j)| Some((i, j, size_of(blocks[i][j]?))));
    let Some((i, j, size)) = sizes.next() else {
        let problem = format!("has no matrix in {line} {number}, so its size is unknown");
        return Err(Error::argument("blocks", problem));
    };
    match sizes.find(|other| other.2 != size) {
        None => Ok(size),
        Some((k, l, other)) => {
            let problem = format!(
                "has a matrix of {other} {line}s at [{k}][{l}], but one of {size} at [{i}][{j}]"
            );
            Err(Error::argument("blocks", problem))
        }
    }
}
