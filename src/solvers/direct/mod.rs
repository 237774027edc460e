//! The direct solver. It copies the matrix to the host, and factorises and solves there, with faer.

mod cholesky;
mod host;
mod inverse;
mod lu;
mod operator;
mod options;
mod system;

use std::fmt;
use std::marker::PhantomData;
use std::sync::{Arc, Mutex, MutexGuard};

pub(crate) use inverse::Inverse;
use inverse::download_entries;
pub use options::{DirectSolverOptions, MatrixStructure, MatrixView, Reordering};

use crate::device::{Access, Buffer, Context, RawBuffer, Stream, lock};
use crate::error::{Error, Result};
use crate::matrix::{Parts, SparseMatrix, Storage, check_size};
use crate::operator::{LinearOperator, Operator, expect_solvable, with_solvable};
use crate::ops::convert::converting;
use crate::scalar::Scalar;

/// Solves A x = b by factorising A on the host, in double precision.
///
/// Each stage runs any earlier one that is missing. The factors are a snapshot: they follow changes
/// to the matrix only when [`factorize`](Self::factorize) is called again.
pub struct DirectSolver<T> {
    raw: Arc<RawDirectSolver>,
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
            raw: RawDirectSolver::new(Arc::clone(matrix.storage()), options, stream)?.into(),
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

    /// The operator that solves with these factors, as they are when it is applied.
    pub fn inverse(&self) -> Result<LinearOperator<T>> {
        self.raw.inverse().map(LinearOperator::from_raw)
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
    /// No thread waits for a buffer while it holds this, since an iterative solve takes it with its
    /// own buffers locked.
    state: Mutex<DirectState>,
}

/// A matrix, and its inverse as far as that has been worked out.
struct DirectState {
    matrix: Arc<Storage>,
    inverse: Inverse,
    is_factorised: bool,
}

impl RawDirectSolver {
    pub fn new(
        matrix: Arc<Storage>,
        options: &DirectSolverOptions,
        stream: Option<&Stream>,
    ) -> Result<Self> {
        expect_solvable(matrix.element())?;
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
        self.analyzed().map(drop)
    }

    pub fn factorize(&self) -> Result<()> {
        let mut state = self.analyzed()?;
        state.inverse.host.factorize()?;
        state.is_factorised = true;
        Ok(())
    }

    fn matrix(&self) -> Arc<Storage> {
        Arc::clone(&lock(&self.state).matrix)
    }

    /// The matrix is locked only while it is copied. Another thread may set new values meanwhile.
    fn analyzed(&self) -> Result<MutexGuard<'_, DirectState>> {
        loop {
            let matrix = self.matrix();
            let entries = converting(&matrix, Some(&self.stream), |cx| {
                download_entries(cx, &matrix)
            });
            let mut state = lock(&self.state);
            if Arc::ptr_eq(&matrix, &state.matrix) {
                state.is_factorised = false;
                return state.inverse.host.analyze(entries?).map(|()| state);
            }
        }
    }

    /// The state, once it has factors.
    fn factorized(&self) -> Result<MutexGuard<'_, DirectState>> {
        loop {
            let state = lock(&self.state);
            if state.is_factorised {
                return Ok(state);
            }
            drop(state);
            self.factorize()?;
        }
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
        let matrix = self.matrix();
        let element = matrix.element();
        let len = matrix.rows().saturating_mul(count);
        b.expect("b", matrix.device(), element, len)?;
        x.expect("x", matrix.device(), element, len)?;
        matrix.expect_apart("x", x, len)?;
        // The factorisation is long, so b and x are not locked for it.
        drop(self.factorized()?);
        Context::run_and_wait(&self.stream, [Access::read(b), Access::write(x)], |cx| {
            cx.forbid_capture("run a solver, which waits for the device")?;
            let mut state = self.factorized()?;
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
