//! The whole matrix on the host, by columns, scaled by powers of two so that its rows and columns
//! are of like size.

use faer::sparse::{SparseColMatRef, SymbolicSparseColMatRef};
use num_complex::Complex64;

use super::host::Number;
use super::{DirectSolverOptions, MatrixStructure, MatrixView};
use crate::error::{Error, Result, filled};
use crate::ops::convert::HostRows;
use crate::primitives::indices::span;
use crate::primitives::vectors::typed::power_of_two;

/// The most rounds of scaling. Each halves the exponents that are left.
const SCALING_ROUNDS: usize = 8;

pub(super) struct System<T> {
    pub offsets: Vec<usize>,
    pub rows: Vec<usize>,
    pub values: Vec<T>,
    /// What the rows, and the columns, were multiplied by.
    pub scales: [Vec<f64>; 2],
}

impl DirectSolverOptions {
    fn is_hermitian(&self) -> bool {
        matches!(
            self.structure,
            MatrixStructure::Hermitian | MatrixStructure::HermitianPositiveDefinite
        )
    }

    /// What the structure puts across the diagonal from a value.
    fn mirror(&self, value: Complex64) -> Complex64 {
        if self.is_hermitian() {
            value.conj()
        } else {
            value
        }
    }
}

impl<T: Number> System<T> {
    pub fn new(matrix: &HostRows<Complex64>, options: &DirectSolverOptions) -> Result<Self> {
        let size = matrix.shape.block_rows;
        let view = if options.structure == MatrixStructure::General {
            MatrixView::Full
        } else {
            options.view
        };
        // Rows are in order, and so are columns within them, so the entries of each column arrive
        // in order.
        let visit = |visitor: &mut dyn FnMut(usize, usize, Complex64)| {
            for (row, entry) in
                (0..size).flat_map(|row| span(&matrix.offsets, row).map(move |entry| (row, entry)))
            {
                let column = matrix.columns[entry] as usize;
                let value = matrix.values[entry];
                if view == MatrixView::Full || row == column {
                    visitor(row, column, value);
                } else if (column < row) == (view == MatrixView::Lower) {
                    visitor(row, column, value);
                    visitor(column, row, options.mirror(value));
                }
            }
        };
        let mut offsets = filled(0, size + 2)?;
        visit(&mut |_, column, _| offsets[column + 2] += 1);
        (2..size + 2).for_each(|column| offsets[column] += offsets[column - 1]);
        let mut rows = filled(0, offsets[size + 1])?;
        let mut values = filled(T::default(), offsets[size + 1])?;
        visit(&mut |row, column, value| {
            rows[offsets[column + 1]] = row;
            values[offsets[column + 1]] = T::from_complex(value);
            offsets[column + 1] += 1;
        });
        offsets.pop();
        Ok(Self {
            offsets,
            rows,
            values,
            scales: [filled(1.0, size)?, filled(1.0, size)?],
        })
    }

    pub fn size(&self) -> usize {
        self.offsets.len() - 1
    }

    pub fn pattern(&self) -> SymbolicSparseColMatRef<'_, usize> {
        SymbolicSparseColMatRef::new_checked(
            self.size(),
            self.size(),
            &self.offsets,
            None,
            &self.rows,
        )
    }

    pub fn matrix(&self) -> SparseColMatRef<'_, usize, T> {
        SparseColMatRef::new(self.pattern(), &self.values)
    }

    /// The rows and values of a column.
    pub fn column(&self, column: usize) -> impl Iterator<Item = (usize, T)> {
        let entries = self.offsets[column]..self.offsets[column + 1];
        self.rows[entries.clone()]
            .iter()
            .copied()
            .zip(self.values[entries].iter().copied())
    }

    pub fn entries(&self) -> impl Iterator<Item = (usize, usize, T)> {
        (0..self.size()).flat_map(|column| {
            self.column(column)
                .map(move |(row, value)| (row, column, value))
        })
    }

    pub fn at(&self, row: usize, column: usize) -> T {
        let first = self.offsets[column];
        self.rows[first..self.offsets[column + 1]]
            .binary_search(&row)
            .map_or(T::default(), |entry| self.values[first + entry])
    }

    /// Refuses values that are not finite, or that lack the declared symmetry by more than `slack`
    /// once they are scaled.
    pub fn check(&self, options: &DirectSolverOptions, slack: f64) -> Result<()> {
        if let Some((row, column, _)) = self
            .entries()
            .find(|entry| !entry.2.to_complex().is_finite())
        {
            return Err(Error::InvalidOperation(format!(
                "the matrix holds an infinity or a NaN at ({row}, {column})"
            )));
        }
        let differs = |&(row, column, value): &(usize, usize, T)| {
            let [rows, columns] = &self.scales;
            let across = options.mirror(self.at(column, row).to_complex())
                * (rows[row] / rows[column] * (columns[column] / columns[row]));
            (value.to_complex() - across).l1_norm() > slack
        };
        let may_differ = options.structure != MatrixStructure::General
            && (options.view == MatrixView::Full || T::TYPE.is_complex());
        match may_differ.then(|| self.entries().find(differs)).flatten() {
            Some((row, column, _)) => Err(Error::InvalidOperation(format!(
                "the matrix is not {} as declared: compare ({row}, {column}) with ({column}, \
                 {row}), or name the triangle that is stored as the view",
                if options.is_hermitian() {
                    "Hermitian"
                } else {
                    "symmetric"
                }
            ))),
            None => Ok(()),
        }
    }

    /// Ruiz's scaling, which brings the largest value of each row and column near 1. With `alike`,
    /// a row and its column get the same factor.
    pub fn equilibrate(&mut self, alike: bool) -> Result<()> {
        let mut factors = [filled(0.0f64, self.size())?, filled(0.0, self.size())?];
        for _ in 0..SCALING_ROUNDS {
            let [rows, columns] = &mut factors;
            rows.fill(0.0);
            columns.fill(0.0);
            self.entries().for_each(|(row, column, value)| {
                let size = value.to_complex().l1_norm();
                rows[row] = rows[row].max(size);
                columns[column] = columns[column].max(size);
            });
            for largest in rows.iter_mut().chain(&mut *columns) {
                *largest = if *largest > 0.0 && largest.is_finite() {
                    power_of_two((largest.log2() / -2.0) as i32)
                } else {
                    1.0
                };
            }
            if alike {
                rows.copy_from_slice(columns);
            }
            if rows.iter().chain(&*columns).all(|&factor| factor == 1.0) {
                break;
            }
            for (column, factor) in columns.iter().enumerate() {
                for entry in self.offsets[column]..self.offsets[column + 1] {
                    self.values[entry] = self.values[entry]
                        .scaled(rows[self.rows[entry]])
                        .scaled(*factor);
                }
            }
            self.scales
                .iter_mut()
                .flatten()
                .zip(factors.iter().flatten())
                .for_each(|(scale, factor)| *scale *= factor);
        }
        Ok(())
    }
}
