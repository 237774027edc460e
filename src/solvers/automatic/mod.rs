//! One call that solves any square system, and chooses how by itself.

mod nearby;
mod plan;
mod survey;

use std::sync::Arc;

use super::krylov::{SolveResult, SolveStatus, default_tolerance};
use super::monitor::{Monitor, SolveProgress};
use super::multigrid::expect_modes;
use crate::arithmetic::Precision;
use crate::device::cpu::simd::SimdScalar;
use crate::device::{Access, Array, Buffer, Context, RawBuffer, Stream, View};
use crate::error::{Error, Result};
use crate::matrix::{DenseView, RawDense, SparseMatrix, Storage};
use crate::operator::{Dimensions, expect_solvable, with_solvable};
use crate::scalar::Scalar;

/// What [`solve`] cannot learn from a matrix. Start from the default and set fields.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SolveOptions<T: Scalar> {
    /// The largest |b - A x| / |b| that counts as solved. By default 1e-8, or 1e-5 in single precision.
    pub tolerance: Option<f64>,
    /// For multigrid, if that is chosen. See [`MultigridOptions`](crate::MultigridOptions).
    pub near_null_space: Option<DenseView<T>>,
}

impl<T: Scalar> Default for SolveOptions<T> {
    fn default() -> Self {
        Self {
            tolerance: None,
            near_null_space: None,
        }
    }
}

/// What [`solve`] did.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct SolveReport {
    /// It counts the iterations of every method that was tried.
    pub result: SolveResult,
    /// What was chosen, and why, for people to read.
    pub description: String,
}

/// Solves A x = b by Jacobi's preconditioner, multigrid or factors, whichever suits the matrix, and waits. If that
/// stalls, it goes on to the next. The choice follows from the input and the kind of device alone.
///
/// x need not be set, and may be b.
///
/// # Errors
/// [`Error::InvalidOperation`] if the matrix is singular and no x fits b. Missing the tolerance through rounding is
/// no error: look at the result's status.
pub fn solve<T: Scalar>(
    matrix: &(impl SparseMatrix<T> + ?Sized),
    b: &Buffer<T>,
    x: &Buffer<T>,
    options: &SolveOptions<T>,
    stream: Option<&Stream>,
) -> Result<SolveReport> {
    options
        .request(matrix, stream)
        .solve([b.raw(), x.raw()], None)
}

/// The same, with a handler that may cancel it.
pub fn solve_with_progress<T: Scalar>(
    matrix: &(impl SparseMatrix<T> + ?Sized),
    b: &Buffer<T>,
    x: &Buffer<T>,
    options: &SolveOptions<T>,
    progress: SolveProgress<'_>,
    stream: Option<&Stream>,
) -> Result<SolveReport> {
    options
        .request(matrix, stream)
        .solve([b.raw(), x.raw()], Some(progress))
}

/// The same for vectors on the host.
pub fn solve_slices<T: Scalar>(
    matrix: &(impl SparseMatrix<T> + ?Sized),
    b: &[T],
    x: &mut [T],
    options: &SolveOptions<T>,
    stream: Option<&Stream>,
) -> Result<SolveReport> {
    let (report, solution) = options.request(matrix, stream).solve_host(b, x.len())?;
    solution
        .iter()
        .for_each(|solution| x.copy_from_slice(solution));
    Ok(report)
}

impl<T: Scalar> SolveOptions<T> {
    fn request<'a>(
        &self,
        matrix: &(impl SparseMatrix<T> + ?Sized),
        stream: Option<&'a Stream>,
    ) -> Request<'a> {
        Request {
            matrix: Arc::clone(matrix.storage()),
            tolerance: self.tolerance,
            near_null_space: self.near_null_space.as_ref().map(|view| view.raw().clone()),
            stream,
        }
    }
}

/// A call, with the element type erased.
pub(crate) struct Request<'a> {
    pub matrix: Arc<Storage>,
    pub tolerance: Option<f64>,
    pub near_null_space: Option<RawDense>,
    pub stream: Option<&'a Stream>,
}

impl Request<'_> {
    pub fn solve(
        &self,
        [b, x]: [&RawBuffer; 2],
        progress: Option<SolveProgress<'_>>,
    ) -> Result<SolveReport> {
        self.check()?;
        let rows = self.matrix.rows();
        Dimensions::of(&self.matrix).expect_vectors([("b", b), ("x", x)])?;
        self.matrix.expect_apart("x", x, rows)?;
        self.call([Access::read(b), Access::write(x)], |cx| {
            with_solvable!(self.matrix.element(), |T| {
                let (report, solution) = self.run::<T>(cx, cx.read(b, rows)?, progress)?;
                cx.end_views();
                if let Some(solution) = solution {
                    cx.copy(solution.view(), cx.write(x, rows)?)?;
                }
                Ok(report)
            })
        })
    }

    /// It gives the solution too, unless x is to stay as it is. `T` is the matrix's type.
    pub fn solve_host<T: Scalar>(
        &self,
        b: &[T],
        x_len: usize,
    ) -> Result<(SolveReport, Option<Vec<T>>)> {
        self.check()?;
        let rows = self.matrix.rows();
        for (name, len) in [("b", b.len()), ("x", x_len)] {
            if len != rows {
                return Err(Error::argument(
                    name,
                    format!("has {len} elements, but must have {rows}"),
                ));
            }
        }
        self.call([], |cx| {
            let b = cx.import(b)?;
            with_solvable!(T::TYPE, |Known| {
                let (report, x) = self.run::<Known>(cx, b.view().cast(), None)?;
                Ok((report, x.map(|x| cx.download(x.view().cast())).transpose()?))
            })
        })
    }

    fn check(&self) -> Result<()> {
        let matrix = &self.matrix;
        expect_solvable(matrix.element())?;
        if matrix.rows() != matrix.cols() {
            let problem = format!(
                "is {} x {}, but must be square; least squares takes any shape",
                matrix.rows(),
                matrix.cols()
            );
            return Err(Error::argument("matrix", problem));
        }
        if let Some(tolerance) = self
            .tolerance
            .filter(|&tolerance| !(tolerance > 0.0 && tolerance < 1.0))
        {
            return Err(Error::range(
                "tolerance",
                format!("is {tolerance}, but must lie between 0 and 1"),
            ));
        }
        (self.near_null_space.iter()).try_for_each(|modes| expect_modes(matrix, modes))
    }

    fn call<R>(
        &self,
        vectors: impl IntoIterator<Item = Access>,
        work: impl FnOnce(&mut Context<'_>) -> Result<R>,
    ) -> Result<R> {
        let modes = self
            .near_null_space
            .iter()
            .map(|modes| Access::read(&modes.buffer));
        let accesses = self.matrix.reads().into_iter().chain(modes).chain(vectors);
        Context::run_and_wait(
            Stream::resolve(self.stream, self.matrix.device())?,
            accesses,
            |cx| {
                cx.forbid_capture("run a solver, which waits for the device")?;
                work(cx)
            },
        )
    }

    fn run<T: SimdScalar>(
        &self,
        cx: &Context<'_>,
        b: View<'_, T>,
        progress: Option<SolveProgress<'_>>,
    ) -> Result<(SolveReport, Option<Array<T>>)> {
        if b.is_empty() {
            let result = SolveResult {
                status: SolveStatus::Converged,
                iterations: 0,
                relative_residual: 0.0,
            };
            let description = "The matrix has no rows.".into();
            return Ok((
                SolveReport {
                    result,
                    description,
                },
                None,
            ));
        }
        let system = plan::System {
            matrix: &self.matrix,
            b,
            tolerance: self
                .tolerance
                .unwrap_or(default_tolerance(Precision::of::<T>())),
            near_null_space: self.near_null_space.as_ref(),
        };
        plan::solve(cx, system, Monitor::new(progress))
    }
}
