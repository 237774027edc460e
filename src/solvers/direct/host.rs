//! The stages of a direct solve on the host, for real or complex doubles.
//!
//! faer runs on one thread, since its bits could otherwise depend on how many there are.

use faer::MatMut;
use faer::dyn_stack::{MemBuffer, StackReq};
use faer::sparse::FaerError;
use faer::traits::ComplexField;
use num_complex::Complex64;

use super::cholesky::CholeskyFactor;
use super::lu::LuFactors;
use super::system::System;
use super::{DirectSolverOptions, MatrixStructure, singular};
use crate::error::{Error, Result, collected, filled};
use crate::ops::convert::HostRows;
use crate::scalar::{ElementType, Scalar};

/// The right-hand sides that are solved together.
pub(super) const BATCH: usize = 32;

/// The steps of refinement that any solve may take.
const FREE_REFINEMENTS: usize = 2;

pub(super) trait Number: Scalar + ComplexField<Real = f64> {
    fn scaled(self, factor: f64) -> Self {
        Self::from_complex(self.to_complex() * factor)
    }
}

impl Number for f64 {}
impl Number for Complex64 {}

/// The factors of one pattern.
pub(super) trait Factorization<T>: Send + Sync {
    fn factorize(&mut self, system: &System<T>) -> Result<()>;

    fn solve(&self, columns: MatMut<'_, T>) -> Result<()>;

    fn nonzeros(&self) -> usize;
}

pub(super) fn scratch(request: StackReq) -> Result<MemBuffer> {
    MemBuffer::try_new(request).map_err(|_| Error::host_memory(request.size_bytes()))
}

pub(super) fn too_large(_: FaerError) -> Error {
    Error::OutOfMemory {
        bytes: 0,
        place: "the host, for the factors".into(),
    }
}

/// [`Host`] with its type erased.
pub(super) trait Solver: Send + Sync {
    /// Takes the matrix, and analyses it unless it has the pattern of the last.
    fn analyze(&mut self, matrix: HostRows<Complex64>) -> Result<()>;

    /// Only after `analyze`.
    fn factorize(&mut self) -> Result<()>;

    /// Replaces whole columns with their solutions. Only after `factorize`.
    fn solve(&self, columns: &mut [Complex64]) -> Result<()>;

    fn factor_nonzeros(&self) -> usize;
}

pub(super) struct Host<T> {
    options: DirectSolverOptions,
    /// The rounding error of the caller's values.
    precision: f64,
    analysed: Option<(System<T>, Box<dyn Factorization<T>>)>,
}

impl<T: Number> Host<T> {
    pub fn new(options: DirectSolverOptions, element: ElementType) -> Self {
        let precision = if element == T::TYPE {
            f64::EPSILON
        } else {
            f32::EPSILON.into()
        };
        Self {
            options,
            precision,
            analysed: None,
        }
    }
}

impl<T: Number> Solver for Host<T> {
    fn analyze(&mut self, matrix: HostRows<Complex64>) -> Result<()> {
        let earlier = self.analysed.take();
        let mut system = System::new(&matrix, &self.options)?;
        drop(matrix);
        system.equilibrate(self.options.structure != MatrixStructure::General)?;
        // Cholesky's method conjugates, so a complex symmetric matrix goes to LU.
        let is_definite = self.options.structure == MatrixStructure::HermitianPositiveDefinite
            || self.options.structure == MatrixStructure::SymmetricPositiveDefinite
                && !T::TYPE.is_complex();
        let factors: Box<dyn Factorization<T>> = match earlier
            .filter(|(old, _)| old.offsets == system.offsets && old.rows == system.rows)
        {
            Some((_, factors)) => factors,
            None if is_definite => Box::new(CholeskyFactor::new(&system)?),
            None => Box::new(LuFactors::new(&system, self.options.reordering)?),
        };
        self.analysed = Some((system, factors));
        Ok(())
    }

    fn factorize(&mut self) -> Result<()> {
        let (system, factors) = self.analysed.as_mut().expect("the analysis comes first");
        system.check(&self.options, self.precision.sqrt())?;
        if T::TYPE.is_complex()
            && self.options.structure == MatrixStructure::SymmetricPositiveDefinite
        {
            let real = System {
                offsets: collected(system.offsets.iter().copied())?,
                rows: collected(system.rows.iter().copied())?,
                values: collected(system.values.iter().map(|value| value.to_complex().re))?,
                scales: Default::default(),
            };
            CholeskyFactor::new(&real)?.factorize(&real)?;
        }
        factors.factorize(system)?;

        // faer does not report a pivot that is zero, or is only rounding error. Inverse iteration
        // finds one: with values near 1, a vector grows by about the condition number.
        let size = system.size();
        let mut probe =
            collected((0..size).map(|i| {
                T::from_complex((0.5 + (i as f64 * 0.618_033_988_749_895).fract()).into())
            }))?;
        for _ in 0..2 {
            factors.solve(MatMut::from_column_major_slice_mut(&mut probe, size, 1))?;
            let growth = largest(&probe);
            if growth.is_nan() || growth > 1.0 / f64::EPSILON {
                return Err(singular());
            }
            probe
                .iter_mut()
                .for_each(|value| *value = value.scaled(1.0 / growth));
        }
        Ok(())
    }

    fn solve(&self, columns: &mut [Complex64]) -> Result<()> {
        let (system, factors) = self.analysed.as_ref().expect("the factors come first");
        let size = system.size();
        let [row_scales, column_scales] = &system.scales;
        let solve = |values: &mut [T]| {
            factors.solve(MatMut::from_column_major_slice_mut(
                values,
                size,
                values.len() / size,
            ))
        };
        let b = collected(
            columns
                .iter()
                .enumerate()
                .map(|(i, &value)| T::from_complex(value * row_scales[i % size])),
        )?;
        let mut x = collected(b.iter().copied())?;
        let mut residual = filled(T::default(), size)?;
        solve(&mut x)?;
        for (x, b) in x.chunks_mut(size).zip(b.chunks(size)) {
            let mut earlier = f64::INFINITY;
            for _ in 0..FREE_REFINEMENTS.saturating_add(self.options.refinement_steps) {
                residual.copy_from_slice(b);
                system
                    .entries()
                    .for_each(|(row, column, value)| residual[row] -= value * x[column]);
                let error = largest(&residual);
                let is_enough = self.options.refinement_steps == 0
                    && error <= 8.0 * self.precision * largest(x).max(largest(b));
                if is_enough || !(error > 0.0 && error < earlier / 2.0) {
                    break;
                }
                earlier = error;
                solve(&mut residual)?;
                x.iter_mut()
                    .zip(&residual)
                    .for_each(|(x, &correction)| *x += correction);
            }
        }
        columns
            .iter_mut()
            .zip(x)
            .enumerate()
            .for_each(|(i, (value, x))| *value = x.to_complex() * column_scales[i % size]);
        Ok(())
    }

    fn factor_nonzeros(&self) -> usize {
        self.analysed
            .as_ref()
            .map_or(0, |(_, factors)| factors.nonzeros())
    }
}

/// The largest size of the values, or NaN if one is.
fn largest<T: Number>(values: &[T]) -> f64 {
    values
        .iter()
        .map(|value| value.to_complex().l1_norm().abs())
        .max_by(f64::total_cmp)
        .unwrap_or(0.0)
}
