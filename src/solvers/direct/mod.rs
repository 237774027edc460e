//! The direct solver. It copies the matrix to the host, and factorises and solves there, with faer.

mod cholesky;
mod host;
mod lu;
mod system;

use std::fmt;
use std::marker::PhantomData;
use std::sync::{Arc, Mutex};

use host::{Host, Solver};
use num_complex::Complex64;

use super::{expect_solvable, with_solvable};
use crate::device::{Buffer, RawBuffer, Stream, Use, Work, lock};
use crate::error::{Error, Result, collected};
use crate::matrix::{Parts, SparseMatrix, Storage, check_size};
use crate::ops::convert::HostRows;
use crate::scalar::Scalar;

/// What is known of a matrix.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum MatrixStructure {
    /// Nothing. The whole matrix is read, whatever the view.
    #[default]
    General,
    /// It equals its transpose, even if it is complex.
    Symmetric,
    /// It equals its conjugate transpose.
    Hermitian,
    /// Symmetric and positive definite. For a complex matrix, whose real part is then definite.
    SymmetricPositiveDefinite,
    /// Hermitian and positive definite.
    HermitianPositiveDefinite,
}

/// The part of a symmetric or Hermitian matrix that is read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum MatrixView {
    /// All of it, which must have the declared symmetry.
    #[default]
    Full,
    /// The diagonal and what lies below it.
    Lower,
    /// The diagonal and what lies above it.
    Upper,
}

/// How LU orders a matrix's columns. Cholesky always uses approximate minimum degree.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Reordering {
    /// Approximate minimum degree where the diagonal is strong and the factors stay very sparse, and else COLAMD.
    #[default]
    Auto,
    /// COLAMD, whose fill is bounded whichever pivots are taken.
    Colamd,
}

/// How to factorise. Start from the default and set fields.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct DirectSolverOptions {
    /// What is known of the matrix. Definite ones get Cholesky's factors, and the others LU's.
    pub structure: MatrixStructure,
    /// The part that is read.
    pub view: MatrixView,
    /// How LU orders the columns.
    pub reordering: Reordering,
    /// The steps of iterative refinement that a solve may take beyond the two that it always may. It stops when they no longer help.
    pub refinement_steps: usize,
}

/// Solves A x = b by factorising A on the host, in double precision.
///
/// Each stage runs any earlier one that is missing. The factors are a snapshot: they follow changes to the matrix only
/// when [`factorize`](Self::factorize) is called again.
pub struct DirectSolver<T> {
    raw: RawDirectSolver,
    element: PhantomData<T>,
}

impl<T: Scalar> DirectSolver<T> {
    /// A solver for a square matrix, which it keeps alive. The stream is for its copies.
    pub fn new(
        matrix: &(impl SparseMatrix<T> + ?Sized),
        options: &DirectSolverOptions,
        stream: Option<&Stream>,
    ) -> Result<Self> {
        Ok(Self {
            raw: RawDirectSolver::new(Arc::clone(matrix.storage()), options, stream)?,
            element: PhantomData,
        })
    }

    /// Orders the matrix, and finds the structure of its factors.
    pub fn analyze(&self) -> Result<()> {
        self.raw.analyze()
    }

    /// Factorises the matrix as it is now. The analysis is kept while the pattern is the same.
    ///
    /// # Errors
    /// [`Error::InvalidOperation`] if the matrix is singular to working precision, or not as it was declared.
    pub fn factorize(&self) -> Result<()> {
        self.raw.factorize()
    }

    /// Uses these values in place of the matrix's own, from the next solve on, which factorises again.
    pub fn set_values(&self, values: &Buffer<T>) -> Result<()> {
        self.raw.set_values(values.raw())
    }

    /// Solves for `count` right-hand sides, which lie one after another in b and in x, and waits for that. x may be b.
    pub fn solve(&self, b: &Buffer<T>, x: &Buffer<T>, count: usize) -> Result<()> {
        self.raw.solve(b.raw(), x.raw(), count)
    }

    /// The numbers that the factors hold; for LU, the analysis's estimate of them. It is 0 before the analysis.
    pub fn factor_nonzeros(&self) -> usize {
        self.raw.factor_nonzeros()
    }
}

impl<T> fmt::Debug for DirectSolver<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "DirectSolver({:?})", lock(&self.raw.state).matrix)
    }
}

pub(crate) struct RawDirectSolver {
    stream: Stream,
    state: Mutex<State>,
}

struct State {
    matrix: Arc<Storage>,
    host: Box<dyn Solver>,
    is_factorised: bool,
}

impl State {
    fn load(&mut self, stream: &Stream) -> Result<()> {
        self.is_factorised = false;
        let rows = with_solvable!(self.matrix.element(), T => HostRows::<T>::entries(&self.matrix, Some(stream))?.map(T::to_complex)?);
        self.host.analyze(rows)
    }

    fn factorize(&mut self, stream: &Stream) -> Result<()> {
        self.load(stream)?;
        self.host.factorize().map(|()| self.is_factorised = true)
    }
}

impl RawDirectSolver {
    pub fn new(matrix: Arc<Storage>, options: &DirectSolverOptions, stream: Option<&Stream>) -> Result<Self> {
        expect_solvable(&matrix)?;
        matrix.expect_exactly_square("matrix")?;
        let stream = Stream::resolve(stream, matrix.device())?.clone();
        let host: Box<dyn Solver> = match matrix.element().is_complex() {
            true => Box::new(Host::<Complex64>::new(*options, matrix.element())),
            false => Box::new(Host::<f64>::new(*options, matrix.element())),
        };
        Ok(Self { stream, state: Mutex::new(State { matrix, host, is_factorised: false }) })
    }

    pub fn analyze(&self) -> Result<()> {
        lock(&self.state).load(&self.stream)
    }

    pub fn factorize(&self) -> Result<()> {
        lock(&self.state).factorize(&self.stream)
    }

    pub fn set_values(&self, values: &RawBuffer) -> Result<()> {
        let state = &mut *lock(&self.state);
        let Storage { format, shape, blocks, offsets, columns, .. } = &*state.matrix;
        values.expect("values", state.matrix.device(), state.matrix.element(), state.matrix.value_count())?;
        state.matrix = Storage::new(*format, *shape, Some(*blocks), Parts { offsets, columns, values })?;
        state.is_factorised = false;
        Ok(())
    }

    pub fn solve(&self, b: &RawBuffer, x: &RawBuffer, count: usize) -> Result<()> {
        check_size("nrhs", count, 1)?;
        let state = &mut *lock(&self.state);
        let (device, element, len) =
            (state.matrix.device(), state.matrix.element(), state.matrix.rows().saturating_mul(count));
        b.expect("b", device, element, len)?;
        x.expect("x", device, element, len)?;
        state.matrix.expect_apart("x", x, len)?;
        if !state.is_factorised {
            state.factorize(&self.stream)?;
        }
        let work = Work::begin(&self.stream, [Use::read(b), Use::write(x)])?;
        work.forbid_capture("run a solver, which waits for the device")?;
        with_solvable!(element, T => {
            let mut values = work.download::<T>(b, len)?;
            for column in values.chunks_mut(state.matrix.rows().max(1).saturating_mul(host::BATCH)) {
                let mut wide = collected(column.iter().map(|value| value.to_complex()))?;
                state.host.solve(&mut wide)?;
                column.iter_mut().zip(wide).for_each(|(value, solved)| *value = T::from_complex(solved));
            }
            // SAFETY: x has room under the turn, and this waits for the copy.
            unsafe { work.copy(x.address(), values.as_ptr() as usize, size_of_val(&*values))? };
            work.complete()
        })
    }

    pub fn factor_nonzeros(&self) -> usize {
        lock(&self.state).host.factor_nonzeros()
    }
}

fn singular() -> Error {
    Error::InvalidOperation("the matrix is singular to working precision".into())
}
