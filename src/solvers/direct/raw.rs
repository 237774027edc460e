//! The direct solver's entry points, and its locks.

use std::cell::RefCell;
use std::panic::RefUnwindSafe;
use std::sync::{Arc, Mutex};

use num_complex::Complex64;
use parking_lot::ReentrantMutex;

use super::pivots::{Determinant, Inertia, PivotSummary};
use super::progress::{Handler, Watch};
use super::stages::{self, Facts, Stage, Stages};
use super::{DirectSolverOptions, MatrixStructure};
use crate::dense::copy_dense;
use crate::device::{Access, Context, RawBuffer, Stream, View, ViewMut, lock};
use crate::error::{Error, Result, collected, filled};
use crate::matrix::{Dense, Parts, RawDense, Storage, check_size};
use crate::operator::{expect_solvable, with_solvable};
use crate::ops::convert::converting;
use crate::ops::spmv::Operation;
use crate::scalar::Scalar;

pub(crate) struct RawDirectSolver {
    stream: Stream,
    options: DirectSolverOptions,
    /// It is replaced only while `stages` is held.
    matrix: Mutex<Arc<Storage>>,
    /// No thread waits for a buffer while it holds this, since an iterative solve takes it with its own
    /// buffers locked. A progress handler that takes it again gets an error.
    stages: ReentrantMutex<RefCell<Box<dyn Stages>>>,
}

// A stage counts only once it is complete, so a panic leaves none half done.
impl RefUnwindSafe for RawDirectSolver {}

impl RawDirectSolver {
    pub fn new(
        matrix: Arc<Storage>,
        options: &DirectSolverOptions,
        stream: Option<&Stream>,
    ) -> Result<Self> {
        expect_solvable(matrix.element())?;
        matrix.expect_exactly_square("matrix")?;
        Ok(Self {
            stream: Stream::resolve(stream, matrix.device())?.clone(),
            options: *options,
            stages: ReentrantMutex::new(RefCell::new(stages::new(matrix.element(), *options))),
            matrix: Mutex::new(matrix),
        })
    }

    pub fn matrix(&self) -> Arc<Storage> {
        Arc::clone(&lock(&self.matrix))
    }

    fn with_stages<R>(
        &self,
        work: impl FnOnce(&mut (dyn Stages + 'static)) -> Result<R>,
    ) -> Result<R> {
        let guard = self.stages.lock();
        let in_handler = |_| {
            Error::InvalidOperation(
                "a direct solver cannot be used from its own progress handler".into(),
            )
        };
        work(&mut **guard.try_borrow_mut().map_err(in_handler)?)
    }

    pub fn analyze(&self, handler: Option<Handler<'_>>) -> Result<()> {
        self.reach(Stage::Analysed, &Watch::new(handler))
    }

    pub fn factorize(&self, handler: Option<Handler<'_>>) -> Result<()> {
        self.reach(Stage::Factorised, &Watch::new(handler))
    }

    /// The matrix is locked only while it is read. Another thread may change it, or the solver, meanwhile.
    fn reach(&self, goal: Stage, watch: &Watch<'_>) -> Result<()> {
        loop {
            let matrix = self.matrix();
            let is_read = converting(&matrix, Some(&self.stream), |cx| {
                self.with_stages(|stages| match Arc::ptr_eq(&matrix, &self.matrix()) {
                    true => stages
                        .read(cx, &matrix, goal == Stage::Factorised)
                        .map(|()| true),
                    false => Ok(false),
                })
            })?;
            let work = |cx: &mut Context<'_>| {
                self.with_stages(|stages| {
                    let done = if stages.stage() < goal {
                        stages.work(cx, watch)
                    } else {
                        Ok(())
                    };
                    // Work that was cancelled must end before another stream can use its arrays.
                    done.and(cx.synchronize()).map(|()| stages.stage() >= goal)
                })
            };
            if is_read && Context::run(&self.stream, [], work)? {
                return Ok(());
            }
        }
    }

    /// Runs `work` on factors, which it makes first if there are none.
    pub(super) fn with_factors<R>(
        &self,
        mut work: impl FnMut(&mut (dyn Stages + 'static)) -> Result<R>,
    ) -> Result<R> {
        loop {
            let attempt = |stages: &mut (dyn Stages + 'static)| {
                (stages.stage() == Stage::Factorised)
                    .then(|| work(stages))
                    .transpose()
            };
            if let Some(result) = self.with_stages(attempt)? {
                return Ok(result);
            }
            self.factorize(None)?;
        }
    }

    /// Makes any missing factors, and then runs `work` in a call on some buffers.
    fn call<R>(
        &self,
        accesses: impl IntoIterator<Item = Access>,
        work: impl FnOnce(&mut Context<'_>) -> Result<R>,
    ) -> Result<R> {
        // The factorisation is long, so the buffers are not locked for it.
        self.with_factors(|_| Ok(()))?;
        Context::run_and_wait(&self.stream, accesses, |cx| {
            cx.forbid_capture("run a solver, which waits for the device")?;
            work(cx)
        })
    }

    pub fn set_values(&self, values: &RawBuffer) -> Result<()> {
        self.with_stages(|stages| {
            let mut matrix = lock(&self.matrix);
            values.expect(
                "values",
                matrix.device(),
                matrix.element(),
                matrix.value_count(),
            )?;
            let parts = Parts {
                offsets: &matrix.offsets,
                columns: &matrix.columns,
                values,
            };
            *matrix = Storage::new(matrix.format, matrix.shape, Some(matrix.blocks), parts)?;
            stages.go_back_to(Stage::Analysed);
            Ok(())
        })
    }

    pub fn set_permutation(&self, permutation: &[i32]) -> Result<()> {
        let rows = self.matrix().rows();
        if permutation.len() != rows {
            let problem = format!(
                "has {} elements, but the matrix has {rows} rows",
                permutation.len()
            );
            return Err(Error::argument("permutation", problem));
        }
        let mut is_named = filled(false, rows)?;
        for (place, &unknown) in permutation.iter().enumerate() {
            let problem = match is_named
                .get_mut(unknown as usize)
                .map(|named| std::mem::replace(named, true))
            {
                Some(false) => continue,
                Some(true) => format!("holds {unknown} for a second time at {place}"),
                None => format!("holds {unknown} at {place}, but the matrix has {rows} rows"),
            };
            return Err(Error::argument("permutation", problem));
        }
        let permutation = collected(permutation.iter().copied())?;
        self.with_stages(|stages| {
            stages.set_permutation(permutation);
            Ok(())
        })
    }

    pub fn solve(&self, b: &RawBuffer, x: &RawBuffer, count: usize) -> Result<()> {
        check_size("nrhs", count, 1)?;
        let matrix = self.matrix();
        let len = matrix.rows().saturating_mul(count);
        b.expect("b", matrix.device(), matrix.element(), len)?;
        x.expect("x", matrix.device(), matrix.element(), len)?;
        let columns = |buffer| RawDense {
            cols: count,
            ..RawDense::column(buffer, matrix.rows())
        };
        self.solve_dense(&columns(b), &columns(x), Operation::None)
    }

    pub fn solve_dense(&self, b: &RawDense, x: &RawDense, operation: Operation) -> Result<()> {
        let matrix = self.matrix();
        b.expect("b", &matrix, matrix.rows(), b.cols)?;
        x.expect("x", &matrix, matrix.rows(), b.cols)?;
        matrix.expect_apart("x", &x.buffer, x.extent())?;
        self.call([Access::read(&b.buffer), Access::write(&x.buffer)], |cx| {
            with_solvable!(matrix.element(), |T| {
                if !x.buffer.overlaps(x.extent(), &b.buffer, b.extent()) {
                    return self.apply::<T>(cx, b.read(cx)?, x.write(cx)?, operation);
                }
                let mut copy = cx.array::<T>(b.rows * b.cols)?;
                copy_dense(
                    cx,
                    b.read(cx)?,
                    Dense::columns_mut(copy.view_mut(), b.rows, b.cols),
                )?;
                cx.end_views();
                self.apply(
                    cx,
                    Dense::columns(copy.view(), b.rows, b.cols),
                    x.write(cx)?,
                    operation,
                )
            })
        })
    }

    /// Gives the solutions for right-hand sides on the host, which lie one after another.
    pub fn solve_host<T: Scalar>(&self, b: &[T]) -> Result<Vec<T>> {
        let rows = self.matrix().rows();
        if !b.len().is_multiple_of(rows) || b.len() < rows {
            let problem = format!(
                "has {} elements, but needs a multiple of the matrix's {rows} rows",
                b.len()
            );
            return Err(Error::argument("b", problem));
        }
        let count = b.len() / rows.max(1);
        self.call([], |cx| {
            let b = cx.import(b)?;
            let mut x = cx.array(rows * count)?;
            let known = Dense::columns(b.view(), rows, count);
            self.apply(
                cx,
                known,
                Dense::columns_mut(x.view_mut(), rows, count),
                Operation::None,
            )?;
            cx.download(x.view())
        })
    }

    pub fn apply<T: Scalar>(
        &self,
        cx: &Context<'_>,
        b: Dense<View<'_, T>>,
        mut x: Dense<ViewMut<'_, T>>,
        operation: Operation,
    ) -> Result<()> {
        self.with_factors(|stages| stages.solve(cx, b, x.by_ref(), operation))
    }

    fn pivots(&self) -> Result<PivotSummary> {
        self.call([], |cx| self.with_factors(|stages| stages.pivots(cx)))
    }

    pub fn inertia(&self) -> Result<Inertia> {
        let is_real_symmetric = self.options.structure != MatrixStructure::General
            && !self.matrix().element().is_complex();
        if !(is_real_symmetric || self.options.is_hermitian()) {
            let problem =
                "only a matrix that is declared Hermitian, or real and symmetric, has an inertia";
            return Err(Error::InvalidOperation(problem.into()));
        }
        Ok(self.pivots()?.inertia)
    }

    pub fn determinant(&self) -> Result<Determinant<Complex64>> {
        Ok(self.pivots()?.determinant)
    }

    pub fn estimate_condition(&self) -> Result<f64> {
        self.call([], |cx| {
            self.with_factors(|stages| stages.estimate_condition(cx))
        })
    }

    pub fn facts(&self) -> Result<Facts> {
        self.with_stages(|stages| Ok(stages.facts()))
    }
}
