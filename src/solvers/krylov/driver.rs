//! The loop around the methods: find the true residual, and while it is too large, solve for a
//! correction.
//!
//! Each cycle gets the residual scaled by a power of two to near unit length, so the size of b
//! cannot overflow a sum. A cycle that stops early, or whose own residual has drifted from the true
//! one, is simply followed by another.

use std::time::Duration;

use super::SolveStatus::{Breakdown, Converged, Indefinite, IterationLimit, NotFinite, Running};
use super::cycle::{Cycle, CycleProgress, Goal, Operators};
use super::fused::Fused;
use super::{IterativeSolverOptions, KrylovMethod, SolveResult, bicgstab, cg, gmres};
use crate::device::{Array, Context, Exposed, View, ViewMut};
use crate::error::Result;
use crate::operator::{BoxedOperator, COST_OF_WAITING, LinearOperator, streaming_cost};
use crate::primitives::vectors::typed::{axpby, power_of_two, scale};
use crate::scalar::ElementType::{ComplexF32, F32};
use crate::scalar::Scalar;
use crate::solvers::padded_length;

/// The breakdowns that may each be followed by a restart without having lowered the residual.
const FRUITLESS_RESTARTS: usize = 3;

/// Room for the scalars of a short recurrence, none of which is needed after two iterations.
const RECURRENCE_SLOTS: usize = 64;

/// The solution, its residual and the correction.
const OWN_VECTORS: usize = 3;

/// A Krylov method on any two operators. It is an operator itself, which approximates the inverse
/// of A.
pub(crate) struct KrylovSolver<T> {
    a: BoxedOperator<T>,
    m: Option<BoxedOperator<T>>,
    /// Those that describe a preconditioner are not used here.
    options: IterativeSolverOptions,
    workspace: Option<KrylovWorkspace<T>>,
}

struct KrylovWorkspace<T> {
    /// The length of a vector.
    len: usize,
    /// The most iterations of a cycle.
    cycle_length: usize,
    vectors: Array<T>,
    fused: Fused<T>,
}

impl<T: Scalar> KrylovWorkspace<T> {
    fn new(
        cx: &Context<'_>,
        options: &IterativeSolverOptions,
        rows: usize,
        len: usize,
    ) -> Result<Self> {
        let restart = options.restart.min(options.max_iterations).min(rows).max(1);
        let (cycle_length, vector_count, fused) = match options.method {
            KrylovMethod::ConjugateGradient => (
                usize::MAX,
                cg::VECTORS,
                Fused::new(cx, len, RECURRENCE_SLOTS, 0)?,
            ),
            KrylovMethod::BiCgStab => (
                usize::MAX,
                bicgstab::VECTORS,
                Fused::new(cx, len, RECURRENCE_SLOTS, 0)?,
            ),
            KrylovMethod::Gmres => (
                restart,
                gmres::vector_count(restart),
                Fused::new(cx, len, gmres::slot_count(restart), restart)?,
            ),
        };
        let vectors = cx.array((OWN_VECTORS + vector_count).saturating_mul(len))?;
        Ok(Self {
            len,
            cycle_length,
            vectors,
            fused,
        })
    }
}

/// The limits of an element type.
struct Precision {
    default_tolerance: f64,
    epsilon: f64,
    /// The largest exponent by which a residual is scaled.
    widest_exponent: f64,
}

impl Precision {
    fn of<T: Scalar>() -> Self {
        match T::TYPE {
            F32 | ComplexF32 => Self {
                default_tolerance: 1e-5,
                epsilon: f32::EPSILON.into(),
                widest_exponent: 120.0,
            },
            _ => Self {
                default_tolerance: 1e-8,
                epsilon: f64::EPSILON,
                widest_exponent: 1000.0,
            },
        }
    }
}

impl<T: Scalar> KrylovSolver<T> {
    pub fn new(
        a: BoxedOperator<T>,
        m: Option<BoxedOperator<T>>,
        options: &IterativeSolverOptions,
    ) -> Self {
        Self {
            a,
            m,
            options: *options,
            workspace: None,
        }
    }

    /// Improves the guess in x, and waits for that. It writes x last, and only if it succeeds.
    pub fn solve(
        &mut self,
        cx: &Context<'_>,
        b: View<'_, T>,
        x: ViewMut<'_, T>,
        report: &mut dyn FnMut(SolveResult) -> Result<()>,
    ) -> Result<SolveResult> {
        let b = b.slice(..self.a.rows());
        let x = x.slice(..self.a.cols());
        let iteration_cost = self.iteration_cost();
        let Self {
            a,
            m,
            options,
            workspace,
        } = self;
        let KrylovWorkspace {
            len,
            cycle_length,
            vectors,
            fused,
        } = workspace
            .as_mut()
            .expect("a solver is updated before it is used");

        let b_norm = fused.norm(cx, b)?;
        if b_norm == 0.0 {
            cx.zero(x)?;
            return Ok(SolveResult {
                status: Converged,
                iterations: 0,
                relative_residual: 0.0,
            });
        }
        let result = |status, iterations, residual: f64| SolveResult {
            status,
            iterations,
            relative_residual: residual / b_norm,
        };

        // What an earlier solve left in the padding need not be finite.
        cx.zero(vectors.view_mut())?;
        let mut spare = vectors.view_mut();
        let mut solution = spare.take_front(*len);
        let mut correction = spare.take_front(*len);
        let mut r = spare.take_front(*len);

        cx.copy(x.view(), solution.by_ref())?;
        let mut residual = true_residual(cx, fused, &mut **a, b, solution.view(), r.by_ref())?;
        if !(b_norm.is_finite() && residual.is_finite() && fused.norm(cx, x.view())?.is_finite()) {
            return Ok(result(NotFinite, 0, f64::NAN));
        }
        report(result(Running, 0, residual))?;

        let precision = Precision::of::<T>();
        let tolerance = options.tolerance.unwrap_or(precision.default_tolerance);
        let target = (tolerance * b_norm).max(options.absolute_tolerance);
        let mut iterations = 0;
        let mut fruitless_restarts = 0;
        let mut failure = None;
        while residual > target && failure.is_none() && iterations < options.max_iterations {
            let unit = power_of_two(
                residual
                    .log2()
                    .clamp(-precision.widest_exponent, precision.widest_exponent)
                    as i32,
            );
            scale(cx, 1.0 / unit, r.by_ref())?;
            let goal = Goal {
                first_residual: residual / unit,
                target_residual: target.max(precision.epsilon * residual) / unit,
                max_iterations: (options.max_iterations - iterations).min(*cycle_length),
            };
            let operators = Operators {
                a: &mut **a,
                m: m.as_mut().map(|m| &mut **m as _),
            };
            let mut report_cycle = |now: CycleProgress| {
                report(result(
                    Running,
                    iterations + now.iterations,
                    now.residual * unit,
                ))
            };
            let mut cycle = Cycle::new(
                cx,
                operators,
                fused,
                goal,
                iteration_cost,
                &mut report_cycle,
            )?;
            let method = match options.method {
                KrylovMethod::ConjugateGradient => cg::run,
                KrylovMethod::BiCgStab => bicgstab::run,
                KrylovMethod::Gmres => gmres::run,
            };
            method(&mut cycle, correction.by_ref(), r.by_ref(), spare.by_ref())?;
            let end = cycle.progress();
            iterations += end.iterations;

            // The corrected solution replaces the old one only if its residual is finite.
            axpby(cx, 1.0, solution.view(), unit, correction.by_ref())?;
            let corrected = true_residual(cx, fused, &mut **a, b, correction.view(), r.by_ref())?;
            if end.status == Breakdown && corrected >= residual {
                fruitless_restarts += 1;
            }
            let is_stuck = end.status == Breakdown
                && (end.iterations == 0 || fruitless_restarts > FRUITLESS_RESTARTS);
            if end.status == Indefinite {
                failure = Some(Indefinite);
            } else if is_stuck || !corrected.is_finite() {
                failure = Some(Breakdown);
            }
            if corrected.is_finite() {
                std::mem::swap(&mut solution, &mut correction);
                residual = corrected;
            }
            if end.status != IterationLimit && residual > target {
                // Iterations that were queued past the cycle's end may have left anything in the
                // padding.
                cx.zero(spare.by_ref())?;
            }
        }
        cx.copy(solution.view().slice(..x.len()), x)?;
        let status = if residual <= target {
            Converged
        } else {
            failure.unwrap_or(IterationLimit)
        };
        Ok(result(status, iterations, residual))
    }

    fn iteration_cost(&self) -> Duration {
        let operators = self.a.cost() + self.m.as_ref().map_or(Duration::ZERO, |m| m.cost());
        let pass = |vectors: usize| streaming_cost(vectors * self.a.rows() * size_of::<T>());
        match self.options.method {
            KrylovMethod::ConjugateGradient => operators + 3 * pass(4),
            KrylovMethod::BiCgStab => 2 * operators + 6 * pass(4),
            // On average, a pass reads half of the basis.
            KrylovMethod::Gmres => {
                operators + 4 * pass(2 + self.options.restart.min(self.a.rows()) / 2)
            }
        }
    }
}

/// Sets r = b - A x, and gives its norm.
fn true_residual<T: Scalar>(
    cx: &Context<'_>,
    fused: &Fused<T>,
    a: &mut dyn LinearOperator<T>,
    b: View<'_, T>,
    x: View<'_, T>,
    r: ViewMut<'_, T>,
) -> Result<f64> {
    let (mut r, padding) = r.split_at(b.len());
    cx.zero(padding)?;
    a.apply(cx, x, r.by_ref())?;
    axpby(cx, 1.0, b, -1.0, r.by_ref())?;
    fused.norm(cx, r.view())
}

impl<T: Scalar> LinearOperator<T> for KrylovSolver<T> {
    fn rows(&self) -> usize {
        self.a.cols()
    }

    fn cols(&self) -> usize {
        self.a.rows()
    }

    fn update(&mut self, cx: &Context<'_>, exposed: Exposed) -> Result<()> {
        let mut longest = 0;
        for operator in std::iter::once(&mut self.a).chain(&mut self.m) {
            operator.update(cx, exposed)?;
            longest = longest.max(operator.rows()).max(operator.cols());
        }
        let len = padded_length(longest);
        self.workspace.take_if(|workspace| workspace.len != len);
        if self.workspace.is_none() {
            self.workspace = Some(KrylovWorkspace::new(cx, &self.options, self.a.rows(), len)?);
        }
        Ok(())
    }

    /// Solves A y = x from a guess of zero, as far as the options say.
    fn apply(&mut self, cx: &Context<'_>, x: View<'_, T>, y: ViewMut<'_, T>) -> Result<()> {
        let mut y = y.slice(..self.rows());
        cx.zero(y.by_ref())?;
        self.solve(cx, x, y, &mut |_| Ok(())).map(drop)
    }

    fn cost(&self) -> Duration {
        COST_OF_WAITING
    }
}
