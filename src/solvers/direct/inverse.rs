//! The inverse of a matrix as an operator, by way of its factors.

use std::time::Duration;

use num_complex::Complex64;

use super::DirectSolverOptions;
use super::host::{self, Host, Solver};
use crate::device::{Context, View, ViewMut};
use crate::error::{Result, collected, filled};
use crate::matrix::Storage;
use crate::matrix::cache::Derived;
use crate::operator::with_solvable;
use crate::operator::{COST_OF_WAITING, Operator};
use crate::ops::convert::HostRows;
use crate::scalar::Scalar;

pub(crate) struct Inverse {
    size: usize,
    pub(super) host: Box<dyn Solver>,
}

impl Inverse {
    /// It cannot be applied until it has taken the matrix's values.
    pub fn new(matrix: &Storage, options: &DirectSolverOptions) -> Self {
        let element = matrix.element();
        let host: Box<dyn Solver> = match element.is_complex() {
            true => Box::new(Host::<Complex64>::new(*options, element)),
            false => Box::new(Host::<f64>::new(*options, element)),
        };
        Self {
            size: matrix.rows(),
            host,
        }
    }
}

/// The matrix as the host's solver takes it.
pub(super) fn download_entries(cx: &Context<'_>, matrix: &Storage) -> Result<HostRows<Complex64>> {
    with_solvable!(matrix.element(), |T| {
        HostRows::<T>::download_entries(cx, matrix)?.map(T::to_complex)
    })
}

impl Derived for Inverse {
    fn uses_values(&self) -> bool {
        true
    }

    fn take_values(&mut self, cx: &Context<'_>, matrix: &Storage) -> Result<()> {
        self.host.analyze(download_entries(cx, matrix)?)?;
        self.host.factorize()
    }
}

impl<T: Scalar> Operator<T> for Inverse {
    fn rows(&self) -> usize {
        self.size
    }

    fn cols(&self) -> usize {
        self.size
    }

    fn apply(&mut self, cx: &Context<'_>, x: View<'_, T>, y: ViewMut<'_, T>) -> Result<()> {
        self.apply_to_columns(cx, x, y, 1)
    }

    /// It writes y last, and only if it succeeds.
    fn apply_to_columns(
        &mut self,
        cx: &Context<'_>,
        x: View<'_, T>,
        y: ViewMut<'_, T>,
        count: usize,
    ) -> Result<()> {
        let size = self.size;
        if size == 0 {
            return Ok(());
        }
        let x_len = x.len() / count;
        let y_len = y.len() / count;
        let right_sides = cx.download(x)?;
        // The parts of y that lie between its columns go back as they were.
        let mut solutions = if y_len == size {
            filled(T::zero(), y.len())?
        } else {
            cx.download(y.view())?
        };
        let batches = right_sides
            .chunks(x_len * host::BATCH)
            .zip(solutions.chunks_mut(y_len * host::BATCH));
        for (right_sides, solutions) in batches {
            let places = 0..right_sides.len() / x_len * size;
            let mut wide = collected(
                places.map(|place| right_sides[place / size * x_len + place % size].to_complex()),
            )?;
            self.host.solve(&mut wide)?;
            let targets = solutions
                .chunks_mut(y_len)
                .flat_map(|column| &mut column[..size]);
            targets
                .zip(wide)
                .for_each(|(target, solved)| *target = T::from_complex(solved));
        }
        cx.copy_from_host(&solutions, y)
    }

    fn cost(&self) -> Duration {
        COST_OF_WAITING
    }
}
