//! Small dense matrices on the host, for the projected problems of eigensolvers.
//!
//! All of it runs on one thread, with every sum in one order.

mod hermitian;
mod singular;

use std::ops::{Index, IndexMut, Range};

use super::number::Number;
use crate::arithmetic::{conjugate, wide_dot};
use crate::error::{Result, filled};

pub(crate) struct Small<N> {
    pub rows: usize,
    pub cols: usize,
    /// Column by column.
    pub values: Vec<N>,
}

impl<N> Index<(usize, usize)> for Small<N> {
    type Output = N;

    fn index(&self, (row, column): (usize, usize)) -> &N {
        &self.values[column * self.rows + row]
    }
}

impl<N> IndexMut<(usize, usize)> for Small<N> {
    fn index_mut(&mut self, (row, column): (usize, usize)) -> &mut N {
        &mut self.values[column * self.rows + row]
    }
}

/// The inner product, which conjugates x.
fn dot<N: Number>(x: &[N], y: &[N]) -> N {
    N::from_complex(wide_dot(x, y))
}

fn length<N: Number>(x: &[N]) -> f64 {
    dot(x, x).real().sqrt()
}

/// y += alpha x.
#[inline(always)]
fn add_multiple<N: Number>(alpha: N, x: &[N], y: &mut [N]) {
    if !alpha.is_zero() {
        y.iter_mut().zip(x).for_each(|(y, &x)| *y += alpha * x);
    }
}

/// The places of some keys, from the least to the greatest. Equal ones keep their order.
pub(crate) fn rising_order(keys: impl Iterator<Item = f64>) -> Vec<usize> {
    let keys = Vec::from_iter(keys);
    let mut order = Vec::from_iter(0..keys.len());
    order.sort_by(|&a, &b| keys[a].total_cmp(&keys[b]));
    order
}

impl<N: Number> Small<N> {
    pub fn zeros(rows: usize, cols: usize) -> Result<Self> {
        let values = filled(N::zero(), rows.saturating_mul(cols))?;
        Ok(Self { rows, cols, values })
    }

    pub fn from_fn(rows: usize, cols: usize, at: impl Fn(usize, usize) -> N) -> Result<Self> {
        let mut matrix = Self::zeros(rows, cols)?;
        for column in 0..cols {
            for (row, value) in matrix.column_mut(column).iter_mut().enumerate() {
                *value = at(row, column);
            }
        }
        Ok(matrix)
    }

    pub fn from_diagonal(size: usize, at: impl Fn(usize) -> N) -> Result<Self> {
        let mut matrix = Self::zeros(size, size)?;
        (0..size).for_each(|place| matrix[(place, place)] = at(place));
        Ok(matrix)
    }

    pub fn identity(size: usize) -> Result<Self> {
        Self::from_diagonal(size, |_| N::one())
    }

    pub fn column(&self, column: usize) -> &[N] {
        &self.values[column * self.rows..][..self.rows]
    }

    fn column_mut(&mut self, column: usize) -> &mut [N] {
        &mut self.values[column * self.rows..][..self.rows]
    }

    /// Two columns, of which the first comes first.
    fn two_columns(&mut self, first: usize, second: usize) -> (&mut [N], &mut [N]) {
        let (before, after) = self.values.split_at_mut(second * self.rows);
        (
            &mut before[first * self.rows..][..self.rows],
            &mut after[..self.rows],
        )
    }

    pub fn column_length(&self, column: usize) -> f64 {
        length(self.column(column))
    }

    pub fn is_finite(&self) -> bool {
        self.values.iter().all(|value| value.size().is_finite())
    }

    pub fn part(&self, rows: Range<usize>, cols: Range<usize>) -> Result<Self> {
        Self::from_fn(rows.len(), cols.len(), |row, column| {
            self[(rows.start + row, cols.start + column)]
        })
    }

    /// Adds another matrix, whose first element goes to this row and column.
    pub fn add_at(&mut self, (top, left): (usize, usize), other: &Self) {
        for column in 0..other.cols {
            let target = &mut self.column_mut(left + column)[top..];
            add_multiple(N::one(), other.column(column), target);
        }
    }

    pub fn select_columns(&self, columns: &[usize]) -> Result<Self> {
        Self::from_fn(self.rows, columns.len(), |row, column| {
            self[(row, columns[column])]
        })
    }

    pub fn adjoint(&self) -> Result<Self> {
        Self::from_fn(self.cols, self.rows, |row, column| {
            conjugate(self[(column, row)])
        })
    }

    pub fn times(&self, other: &Self) -> Result<Self> {
        assert_eq!(self.cols, other.rows);
        let mut product = Self::zeros(self.rows, other.cols)?;
        for column in 0..other.cols {
            for (inner, &weight) in other.column(column).iter().enumerate() {
                add_multiple(weight, self.column(inner), product.column_mut(column));
            }
        }
        Ok(product)
    }

    /// Makes the columns orthonormal, in their order. One that depends on those before it becomes some other
    /// direction. There are no more of them than rows.
    pub fn orthonormalize(&mut self) {
        for column in 0..self.cols {
            if self.project_and_normalize(column) {
                continue;
            }
            // The earlier columns cannot cover the row in which they are smallest.
            let covered = |row| -> f64 {
                (0..column)
                    .map(|earlier| self[(row, earlier)].square())
                    .sum()
            };
            let row = rising_order((0..self.rows).map(covered))[0];
            self.column_mut(column).fill(N::zero());
            self[(row, column)] = N::one();
            self.project_and_normalize(column);
        }
    }

    /// It says whether anything but rounding error was left.
    fn project_and_normalize(&mut self, column: usize) -> bool {
        let mut left = 0.0;
        for _ in 0..2 {
            for earlier in 0..column {
                let (earlier, own) = self.two_columns(earlier, column);
                add_multiple(-dot(earlier, own), earlier, own);
            }
            left = self.column_length(column);
            if !left.is_normal() {
                return false;
            }
            for value in self.column_mut(column) {
                *value = value.scaled(1.0 / left);
            }
        }
        left > 0.5
    }
}
