//! Least squares by LSMR. Each run starts from the true residual, so runs that follow refine the result.

mod lsmr;
mod system;

use num_complex::Complex64;
use system::{Augmented, Norms, column_scales};

use super::krylov::{SolveResult, SolveStatus, default_tolerance, expect_tolerance};
use super::monitor::{Monitor, SolveProgress};
use crate::arithmetic::Precision;
use crate::device::{Access, Buffer, Context, Exposed, RawBuffer, Stream, View, ViewMut};
use crate::error::{Error, Result};
use crate::matrix::{SparseMatrix, check_size};
use crate::operator::{LinearOperator, RawOperator, Role, with_solvable};
use crate::primitives::vectors::typed::norm;
use crate::scalar::Scalar;

/// How to solve a least-squares problem. Start from the default and set fields.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct LeastSquaresOptions {
    /// The d of |b - A x|^2 + d^2 |x|^2. By default 0.
    pub damping: f64,
    /// A solve ends when |r| / |b|, or else the typical cosine between r and a column, is no larger. By default 1e-8,
    /// or 1e-5 in single precision.
    pub tolerance: Option<f64>,
    /// By default 10,000.
    pub max_iterations: usize,
    /// Whether to iterate on columns of length 1, which is faster if they differ widely. Where there are many
    /// solutions, it then gives the shortest in those units. It needs a matrix's entries.
    pub scale_columns: bool,
}

impl Default for LeastSquaresOptions {
    fn default() -> Self {
        Self {
            damping: 0.0,
            tolerance: None,
            max_iterations: 10_000,
            scale_columns: false,
        }
    }
}

/// Improves the guess in x until |b - A x| is least, for a matrix of any shape and rank, and waits for that. Of many
/// solutions it gives the one nearest to the guess.
///
/// The result has |b - A x| / |b|, which stays large if no x fits b. Not converging is no error.
pub fn least_squares<T: Scalar>(
    matrix: &(impl SparseMatrix<T> + ?Sized),
    b: &Buffer<T>,
    x: &Buffer<T>,
    options: &LeastSquaresOptions,
    stream: Option<&Stream>,
) -> Result<SolveResult> {
    least_squares_of_operator(
        &LinearOperator::from_matrix(matrix)?,
        b,
        x,
        options,
        None,
        stream,
    )
}

/// The same for an operator that has an adjoint, with progress.
pub fn least_squares_of_operator<T: Scalar>(
    matrix: &LinearOperator<T>,
    b: &Buffer<T>,
    x: &Buffer<T>,
    options: &LeastSquaresOptions,
    progress: Option<SolveProgress<'_>>,
    stream: Option<&Stream>,
) -> Result<SolveResult> {
    solve_raw(matrix.raw(), [b.raw(), x.raw()], options, progress, stream)
}

pub(crate) fn solve_raw(
    matrix: &RawOperator,
    [b, x]: [&RawBuffer; 2],
    options: &LeastSquaresOptions,
    progress: Option<SolveProgress<'_>>,
    stream: Option<&Stream>,
) -> Result<SolveResult> {
    matrix.expect_one_rank("least squares")?;
    let dimensions = matrix.dimensions;
    dimensions.reversed().expect_vectors([("b", b), ("x", x)])?;
    x.expect_apart("x", dimensions.cols, ("b", b, dimensions.rows))?;
    expect_tolerance("damping", options.damping)?;
    expect_tolerance("tolerance", options.tolerance.unwrap_or(0.0))?;
    check_size("max_iterations", options.max_iterations, 0)?;
    let entries = matrix.source.matrix();
    entries.map_or(Ok(()), |entries| {
        entries.expect_apart("x", x, dimensions.cols)
    })?;
    if options.scale_columns && entries.is_none() {
        return Err(Error::argument(
            "scale_columns",
            "is set, but needs a matrix's entries",
        ));
    }

    let mut accesses = matrix.source.accesses();
    accesses.extend([Access::read(b), Access::write(x)]);
    Context::run_and_wait(
        Stream::resolve(stream, dimensions.device)?,
        accesses,
        |cx| {
            cx.forbid_capture("run a solver, which waits for the device")?;
            with_solvable!(dimensions.element, |T| {
                let mut a = matrix.source.instantiate(Role::InSolver).into_typed::<T>();
                a.update(cx, Exposed::Trusted)?;
                let scales = entries.filter(|_| options.scale_columns).map(|entries| {
                    match dimensions.element.is_complex() {
                        true => column_scales::<T, Complex64>(cx, entries, options.damping),
                        false => column_scales::<T, f64>(cx, entries, options.damping),
                    }
                });
                let system = Augmented::new(cx, a, options.damping, scales.transpose()?)?;
                let b = cx.read(b, dimensions.rows)?;
                refine(
                    cx,
                    system,
                    b,
                    cx.write(x, dimensions.cols)?,
                    options,
                    Monitor::new(progress),
                )
            })
        },
    )
}

/// It writes x last, and only if that is finite.
fn refine<T: Scalar>(
    cx: &Context<'_>,
    mut system: Augmented<T>,
    b: View<'_, T>,
    x: ViewMut<'_, T>,
    options: &LeastSquaresOptions,
    mut monitor: Monitor<'_>,
) -> Result<SolveResult> {
    let precision = Precision::of::<T>();
    let tolerance = options.tolerance.unwrap_or(default_tolerance(precision));
    let b_norm = norm(cx, b)?;
    let result = |status, iterations, relative_residual| SolveResult {
        status,
        iterations,
        relative_residual,
    };
    if b_norm == 0.0 || x.len() == 0 {
        cx.zero(x)?;
        return Ok(result(SolveStatus::Converged, 0, f64::from(b_norm > 0.0)));
    }
    let relative_slope = |norms: Norms| norms.slope / norms.matrix.max(f64::MIN_POSITIVE);

    let mut solution = cx.duplicate(x.view())?;
    let mut correction = cx.array(x.len())?;
    let mut matrix = system.probe(cx)?;
    let mut earlier_error = f64::INFINITY;
    let mut slope_aim = f64::INFINITY;
    loop {
        let (norms, misfit) = system.start(cx, [b, solution.view()], matrix)?;
        if !(matrix + norms.residual + norms.slope + norm(cx, solution.view())?).is_finite() {
            return Ok(result(SolveStatus::NotFinite, monitor.iterations, f64::NAN));
        }
        let share = norms.residual / b_norm;
        let angle = system.cosine(cx, norms)?.max(relative_slope(norms));
        let error = share.min(angle);
        let is_stuck = error > earlier_error / 2.0 && slope_aim <= precision.epsilon;
        // Rounding x changes A* r in proportion to b, however small r is.
        let is_met_beside_b = angle * share <= tolerance;
        let status = if error <= tolerance {
            SolveStatus::Converged
        } else if monitor.iterations >= options.max_iterations {
            SolveStatus::IterationLimit
        } else if !is_stuck {
            SolveStatus::Running
        } else if is_met_beside_b {
            SolveStatus::Converged
        } else {
            SolveStatus::Stagnated
        };
        if status != SolveStatus::Running {
            cx.copy(solution.view(), x)?;
            return Ok(result(status, monitor.iterations, misfit / b_norm));
        }
        earlier_error = error;
        // A run knows only its slope, so that must fall as far as the angle must, and further each time.
        let needed = relative_slope(norms) * tolerance / angle;
        slope_aim = (needed / 2.0).min(slope_aim / 100.0).max(precision.epsilon);
        lsmr::run(cx, &mut system, norms, correction.view_mut(), |now| {
            matrix = now.matrix;
            monitor.residual = now.residual / b_norm;
            monitor.count_iteration()?;
            let is_met = monitor.residual <= (tolerance / 2.0).max(precision.epsilon)
                || relative_slope(now) <= slope_aim;
            Ok(is_met || monitor.iterations >= options.max_iterations)
        })?;
        system.correct(cx, correction.view_mut(), solution.view_mut())?;
    }
}
