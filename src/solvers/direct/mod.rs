//! The direct solver. It copies the matrix to the host, and factorises and solves there, with faer.

mod cholesky;
mod host;
mod inverse;
mod lu;
mod options;
mod system;

use std::fmt;
use std::marker::PhantomData;
use std::sync::{Arc, Mutex};

pub(crate) use inverse::Inverse;
use inverse::download_entries;
pub use options::{DirectSolverOptions, MatrixStructure, MatrixView, Reordering};

use super::{expect_solvable, with_solvable};
use crate::device::{Access, Buffer, Context, RawBuffer, Stream, lock};
use crate::error::{Error, Result};
use crate::matrix::{Parts, SparseMatrix, Storage, check_size};
use crate::operator::LinearOperator;
use crate::ops::convert::converting;
use crate::scalar::Scalar;

/// Solves A x = b by factorising A on the host, in double precision.
///
/// Each stage runs any earlier one that is missing. The factors are a snapshot: they follow changes
/// to the matrix only when [`factorize`](Self::factorize) is called again.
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
    /// [`Error::InvalidOperation`] if the matrix is singular to working precision, or not as it was
    /// declared.
    pub fn factorize(&self) -> Result<()> {
        self.raw.factorize()
    }

    /// Uses these values in place of the matrix's own, from the next solve on, which factorises
    /// again.
    pub fn set_values(&self, values: &Buffer<T>) -> Result<()> {
        self.raw.set_values(values.raw())
    }

    /// Solves for `count` right-hand sides, which lie one after another in b and in x, and waits
    /// for that. x may be b.
    pub fn solve(&self, b: &Buffer<T>, x: &Buffer<T>, count: usize) -> Result<()> {
        self.raw.solve(b.raw(), x.raw(), count)
    }

    /// The numbers that the factors hold; for LU, the analysis's estimate of them. It is 0 before
    /// the analysis.
    pub fn factor_nonzeros(&self) -> usize {
        self.raw.factor_nonzeros()
    }
}

impl<T> fmt::Debug for DirectSolver<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            formatter,
            "DirectSolver({:?})",
            lock(&self.raw.state).matrix
        )
    }
}

pub(crate) struct RawDirectSolver {
    stream: Stream,
    state: Mutex<DirectState>,
}

/// A matrix, and its inverse as far as that has been worked out.
struct DirectState {
    matrix: Arc<Storage>,
    inverse: Inverse,
    is_factorised: bool,
}

impl DirectState {
    /// The matrix is locked only while it is copied.
    fn analyze(&mut self, stream: &Stream) -> Result<()> {
        self.is_factorised = false;
        let matrix = &self.matrix;
        let entries = converting(matrix, Some(stream), |cx| download_entries(cx, matrix))?;
        self.inverse.host.analyze(entries)
    }

    fn factorize(&mut self, stream: &Stream) -> Result<()> {
        self.analyze(stream)?;
        self.inverse.host.factorize()?;
        self.is_factorised = true;
        Ok(())
    }
}

impl RawDirectSolver {
    pub fn new(
        matrix: Arc<Storage>,
        options: &DirectSolverOptions,
        stream: Option<&Stream>,
    ) -> Result<Self> {
        expect_solvable(&matrix)?;
        matrix.expect_exactly_square("matrix")?;
        let stream = Stream::resolve(stream, matrix.device())?.clone();
        Ok(Self {
            stream,
            state: Mutex::new(DirectState {
                inverse: Inverse::new(&matrix, options),
                matrix,
                is_factorised: false,
            }),
        })
    }

    pub fn analyze(&self) -> Result<()> {
        lock(&self.state).analyze(&self.stream)
    }

    pub fn factorize(&self) -> Result<()> {
        lock(&self.state).factorize(&self.stream)
    }

    pub fn set_values(&self, values: &RawBuffer) -> Result<()> {
        let state = &mut *lock(&self.state);
        let Storage {
            format,
            shape,
            blocks,
            offsets,
            columns,
            ..
        } = &*state.matrix;
        values.expect(
            "values",
            state.matrix.device(),
            state.matrix.element(),
            state.matrix.value_count(),
        )?;
        state.matrix = Storage::new(
            *format,
            *shape,
            Some(*blocks),
            Parts {
                offsets,
                columns,
                values,
            },
        )?;
        state.is_factorised = false;
        Ok(())
    }

    pub fn solve(&self, b: &RawBuffer, x: &RawBuffer, count: usize) -> Result<()> {
        check_size("nrhs", count, 1)?;
        let state = &mut *lock(&self.state);
        let device = state.matrix.device();
        let element = state.matrix.element();
        let len = state.matrix.rows().saturating_mul(count);
        b.expect("b", device, element, len)?;
        x.expect("x", device, element, len)?;
        state.matrix.expect_apart("x", x, len)?;
        if !state.is_factorised {
            state.factorize(&self.stream)?;
        }
        Context::run_and_wait(&self.stream, [Access::read(b), Access::write(x)], |cx| {
            cx.forbid_capture("run a solver, which waits for the device")?;
            with_solvable!(element, |T| {
                if !x.overlaps(len, b, len) {
                    return state.inverse.apply_to_columns(
                        cx,
                        cx.read::<T>(b, len)?,
                        cx.write(x, len)?,
                        count,
                    );
                }
                let mut copy = cx.array::<T>(len)?;
                cx.copy(cx.read(b, len)?, copy.view_mut())?;
                cx.end_views();
                state
                    .inverse
                    .apply_to_columns(cx, copy.view(), cx.write(x, len)?, count)
            })
        })
    }

    pub fn factor_nonzeros(&self) -> usize {
        lock(&self.state).inverse.host.factor_nonzeros()
    }
}

fn singular() -> Error {
    Error::InvalidOperation("the matrix is singular to working precision".into())
}
