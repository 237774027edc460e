//! The products on the CPU. A task copies a tile of rows into columns of sums, which stay in cache.
//! Tasks follow from the sizes alone.

use std::ops::Range;

use num_complex::Complex64;
use num_traits::Zero;

use super::Combination;
use crate::arithmetic::{conjugate, times};
use crate::device::cpu::simd::with_fused_multiply_add;
use crate::device::cpu::{map_parts, ranges};
use crate::device::{View, ViewMut};
use crate::error::{Result, collected, filled};
use crate::matrix::Dense;
use crate::scalar::Scalar;

const TILE_ROWS: usize = 128;

/// Separate running sums let the compiler use vectors.
const LANES: usize = 16;

/// Each task has all the sums, or a slice of every column, so there are not many.
const MOST_TASKS: usize = 64;

/// A task multiplies at least so many pairs.
const TASK_PRODUCTS: usize = 1 << 16;

type Tile<S> = Vec<[S; TILE_ROWS]>;

/// The rows of one task. It is a whole number of tiles, and for inner products no fewer than the
/// sums that the task keeps for each column.
fn task_rows(rows: usize, cols: [usize; 2]) -> usize {
    let least = TASK_PRODUCTS / (cols[0] * cols[1]).max(1);
    let rows = rows
        .div_ceil(MOST_TASKS)
        .max(least)
        .max(8 * cols[0].min(cols[1]));
    rows.max(1).next_multiple_of(TILE_ROWS)
}

/// Copies some rows into a tile, with zeros after them.
fn load<S: Scalar>(tile: &mut Tile<S>, rows: Range<usize>, at: impl Fn(usize, usize) -> S) {
    for (column, values) in tile.iter_mut().enumerate() {
        let (present, rest) = values.split_at_mut(rows.len());
        present
            .iter_mut()
            .zip(rows.clone())
            .for_each(|(value, row)| *value = at(row, column));
        rest.fill(S::zero());
    }
}

/// The same from a matrix, with each value mapped. Contiguous columns are read as slices.
fn load_dense<T: Scalar>(
    tile: &mut Tile<T::Sum>,
    rows: Range<usize>,
    matrix: Dense<View<'_, T>>,
    map: impl Fn(T::Sum) -> T::Sum,
) {
    let values = matrix.values.host();
    if matrix.row_step != 1 {
        return load(tile, rows, |r, c| map(values[matrix.place(r, c)].widen()));
    }
    for (column, target) in tile.iter_mut().enumerate() {
        let (present, rest) = target.split_at_mut(rows.len());
        let source = &values[matrix.place(rows.start, column)..][..rows.len()];
        (present.iter_mut().zip(source)).for_each(|(value, source)| *value = map(source.widen()));
        rest.fill(Zero::zero());
    }
}

fn new_tile<S: Scalar>(cols: usize) -> Result<Tile<S>> {
    filled([S::zero(); TILE_ROWS], cols)
}

#[inline(always)]
fn dot<S: Scalar>(x: &[S; TILE_ROWS], y: &[S; TILE_ROWS]) -> S {
    let mut sums = [S::zero(); LANES];
    for (x, y) in x
        .as_chunks::<LANES>()
        .0
        .iter()
        .zip(y.as_chunks::<LANES>().0)
    {
        for lane in 0..LANES {
            sums[lane] = sums[lane] + x[lane] * y[lane];
        }
    }
    (0..LANES / 4)
        .map(|i| (sums[i] + sums[i + 8]) + (sums[i + 4] + sums[i + 12]))
        .fold(S::zero(), |total, sum| total + sum)
}

/// The inner products, column by column, in double precision.
fn sum_products<T: Scalar>(a: Dense<View<'_, T>>, b: Dense<View<'_, T>>) -> Result<Vec<Complex64>> {
    let parts = map_parts(
        ranges(a.rows, task_rows(a.rows, [a.cols, b.cols])),
        |part| {
            let mut sums = filled(Complex64::ZERO, a.cols * b.cols)?;
            let mut a_tile = new_tile(a.cols)?;
            let mut b_tile = new_tile(b.cols)?;
            for top in part.clone().step_by(TILE_ROWS) {
                let rows = top..part.end.min(top + TILE_ROWS);
                load_dense(&mut a_tile, rows.clone(), a, conjugate);
                load_dense(&mut b_tile, rows, b, |value| value);
                with_fused_multiply_add(
                    #[inline(always)]
                    || {
                        for (sums, y) in sums.chunks_mut(a.cols).zip(&b_tile) {
                            for (sum, x) in sums.iter_mut().zip(&a_tile) {
                                *sum += dot(x, y).to_complex();
                            }
                        }
                    },
                );
            }
            Result::<_>::Ok(sums)
        },
    );
    let mut totals = filled(Complex64::ZERO, a.cols * b.cols)?;
    for sums in parts {
        totals
            .iter_mut()
            .zip(sums?)
            .for_each(|(total, sum)| *total += sum);
    }
    Ok(totals)
}

pub(super) fn inner_products<T: Scalar, C: Scalar>(
    a: Dense<View<'_, T>>,
    b: Dense<View<'_, T>>,
    [alpha, beta]: [Complex64; 2],
    c: Dense<ViewMut<'_, C>>,
) -> Result<()> {
    let sums = sum_products(a, b)?;
    let sizes = c.with_values(());
    let values = c.values.host();
    for (element, sum) in sums.into_iter().enumerate() {
        let value = &mut values[sizes.place(element % a.cols, element / a.cols)];
        let kept = if beta.is_zero() {
            Complex64::ZERO
        } else {
            times(beta, value.to_complex())
        };
        *value = C::from_complex(times(alpha, sum) + kept);
    }
    Ok(())
}

/// Some rows of a matrix, for one task to write.
enum RowBand<'a, T> {
    Columns(Vec<&'a mut [T]>),
    /// With the distance from one row to the next.
    Rows(&'a mut [T], usize),
}

impl<'a, T: Scalar> RowBand<'a, T> {
    fn split(matrix: Dense<ViewMut<'a, T>>, band_rows: usize) -> Vec<Self> {
        let values = matrix.values.host();
        if matrix.row_step > 1 || matrix.cols == 1 {
            let bands = values.chunks_mut(band_rows * matrix.row_step);
            return bands
                .map(|band| Self::Rows(band, matrix.row_step))
                .collect();
        }
        let mut bands = Vec::from_iter(ranges(matrix.rows, band_rows).map(|_| Vec::new()));
        for column in values.chunks_mut(matrix.col_step) {
            let pieces = column[..matrix.rows].chunks_mut(band_rows);
            bands
                .iter_mut()
                .zip(pieces)
                .for_each(|(band, piece)| band.push(piece));
        }
        bands.into_iter().map(Self::Columns).collect()
    }

    #[inline(always)]
    fn get(&self, row: usize, column: usize) -> T {
        match self {
            Self::Columns(columns) => columns[column][row],
            Self::Rows(values, step) => values[row * step + column],
        }
    }

    #[inline(always)]
    fn set(&mut self, row: usize, column: usize, value: T) {
        match self {
            Self::Columns(columns) => columns[column][row] = value,
            Self::Rows(values, step) => values[row * *step + column] = value,
        }
    }
}

pub(super) fn combine_columns<T: Scalar>(
    combination: Combination<'_, T>,
    [alpha, beta]: [T::Sum; 2],
    c: Dense<ViewMut<'_, T>>,
) -> Result<()> {
    let Dense { rows, cols, .. } = c;
    let (a, weights) = match combination {
        Combination::InPlace(square) => (None, collected(square.iter().copied())?),
        Combination::Of([a, b]) => {
            let weight = |i| b.values.host()[b.place(i / cols, i % cols)].widen();
            (Some(a), collected((0..b.rows * cols).map(weight))?)
        }
    };
    let depth = weights.len() / cols;
    let band_rows = task_rows(rows, [depth, cols]);
    // All memory is taken before anything is written.
    let bands = ranges(rows, band_rows).zip(RowBand::split(c, band_rows));
    let tasks = bands.map(|(part, band)| Ok((part, band, new_tile(depth)?)));
    map_parts(
        tasks.collect::<Result<Vec<_>>>()?,
        |(part, mut band, mut tile)| {
            for rows in ranges(part.len(), TILE_ROWS) {
                match a {
                    Some(a) => {
                        let own = part.start + rows.start..part.start + rows.end;
                        load_dense(&mut tile, own, a, |value| value);
                    }
                    None => load(&mut tile, rows.clone(), |r, c| band.get(r, c).widen()),
                }
                for column in 0..cols {
                    let sums = with_fused_multiply_add(
                        #[inline(always)]
                        || combine(&tile, weights.iter().skip(column).step_by(cols)),
                    );
                    for (row, sum) in rows.clone().zip(sums) {
                        let mut value = times(alpha, sum);
                        if !beta.is_zero() {
                            value = value + times(beta, band.get(row, column).widen());
                        }
                        band.set(row, column, T::narrow(value));
                    }
                }
            }
        },
    )
    .for_each(drop);
    Ok(())
}

/// The sum of a tile's columns, each times its weight.
#[inline(always)]
fn combine<'a, S: Scalar>(
    tile: &Tile<S>,
    weights: impl Iterator<Item = &'a S> + Clone,
) -> [S; TILE_ROWS] {
    let mut all = [S::zero(); TILE_ROWS];
    for (run, target) in all.as_chunks_mut::<LANES>().0.iter_mut().enumerate() {
        let mut sums = [S::zero(); LANES];
        for (column, &weight) in tile.iter().zip(weights.clone()) {
            let values = &column.as_chunks::<LANES>().0[run];
            for lane in 0..LANES {
                sums[lane] = sums[lane] + values[lane] * weight;
            }
        }
        *target = sums;
    }
    all
}
