//! Tries the ways to solve a system, from the one that is likely to be fastest to the one that is sure.
//!
//! An iteration is abandoned once its own rate shows that the next way would finish sooner. Rates are counted in
//! iterations and times come from [`Costs`], so the same input always takes the same path.

use std::fmt::Write;
use std::sync::Arc;

use super::SolveReport;
use super::nearby::nearby_factors;
use super::survey::{is_hermitian, likely_jacobi_iterations, preconditioner};
use crate::arithmetic::Precision;
use crate::device::cpu::simd::SimdScalar;
use crate::device::{Array, Context, Exposed, View};
use crate::error::{Error, Result};
use crate::matrix::{Dense, RawDense, Storage};
use crate::operator::{BoxedOperator, matrix_operator};
use crate::ops::residual::Residual;
use crate::ops::spmv::Operation;
use crate::primitives::vectors::typed::norm;
use crate::solvers::Preconditioner;
use crate::solvers::costs::Costs;
use crate::solvers::direct::{DirectSolverOptions, MatrixStructure, RawDirectSolver, SINGULAR};
use crate::solvers::krylov::KrylovMethod::{
    self, BiCgStab, ConjugateGradient, FlexibleGmres, Gmres, Minres,
};
use crate::solvers::krylov::{
    IterativeSolverOptions, KrylovSolver, Observer, SolveResult, SolveStatus, rounding_advice,
};
use crate::solvers::monitor::Monitor;
use crate::solvers::multigrid::{self, Hierarchy};

/// Multigrid usually takes so many iterations.
const USUAL_ITERATIONS: f64 = 15.0;

/// Factors that take under so many seconds are never worth an attempt to avoid them.
const NEGLIGIBLE: f64 = 5e-3;

/// An iteration's rate is trusted after so many steps, and up to so many times the work that it has done.
const LEAST_ITERATIONS: usize = 10;
const FORESIGHT: f64 = 8.0;

/// The iterations that a singular matrix gets, to show that b is consistent with it.
const SINGULAR_ITERATIONS: usize = 2000;
const SINGULAR_ITERATIONS_WITH_FACTORS: usize = 60;

/// Says whether an iteration should give way to the next, given the seconds that it has spent and has left.
type Alternative<'a> = &'a dyn Fn([f64; 2], &mut Monitor<'_>) -> Result<bool>;

const NO_ALTERNATIVE: Alternative<'static> = &|_, _| Ok(false);

/// A solve takes so many passes through the factors, with the one that tests them.
const PASSES: usize = 2;

/// An iterative way.
struct Way<T> {
    method: KrylovMethod,
    preconditioner: Option<BoxedOperator<T>>,
    name: &'static str,
    /// The seconds of one product with the matrix and the preconditioner.
    cost: f64,
}

pub(super) struct System<'a, T> {
    pub matrix: &'a Arc<Storage>,
    pub b: View<'a, T>,
    pub tolerance: f64,
    pub near_null_space: Option<&'a RawDense>,
}

struct Attempts<'a, 'h, T> {
    cx: &'a Context<'a>,
    system: System<'a, T>,
    is_hermitian: bool,
    solver: KrylovSolver<T>,
    x: Array<T>,
    monitor: Monitor<'h>,
    description: String,
}

/// Gives the solution too, unless an input is not finite. The matrix is square, and has rows.
pub(super) fn solve<'a, T: SimdScalar>(
    cx: &'a Context<'a>,
    system: System<'a, T>,
    mut monitor: Monitor<'_>,
) -> Result<(SolveReport, Option<Array<T>>)> {
    monitor.report()?;
    let matrix = system.matrix;
    let mut a = matrix_operator::<T>(matrix);
    a.update(cx, Exposed::Trusted)?;
    let sizes = a.row_sizes(cx)?.expect("a matrix has rows");
    if !(sizes.is_finite() && norm(cx, system.b)?.is_finite()) {
        let result = SolveResult {
            status: SolveStatus::NotFinite,
            iterations: 0,
            relative_residual: f64::NAN,
        };
        let description = "The matrix or b holds an infinity or a NaN. x is unchanged.".into();
        return Ok((
            SolveReport {
                result,
                description,
            },
            None,
        ));
    }
    let is_hermitian = is_hermitian(cx, matrix, &sizes)?;
    let symmetry = match (is_hermitian, T::TYPE.is_complex()) {
        (true, true) => "Hermitian",
        (false, true) => "not Hermitian",
        (true, false) => "symmetric",
        (false, false) => "not symmetric",
    };
    let mut attempts = Attempts {
        cx,
        is_hermitian,
        solver: KrylovSolver::new(a, None, &Default::default()),
        x: cx.array(matrix.rows())?,
        monitor,
        description: format!(
            "The matrix has {} rows and {} entries, and is {symmetry}.",
            matrix.rows(),
            matrix.value_count()
        ),
        system,
    };
    let result = attempts.run()?;
    let report = SolveReport {
        result: SolveResult {
            iterations: attempts.monitor.iterations,
            ..result
        },
        description: attempts.description,
    };
    Ok((report, Some(attempts.x)))
}

impl<T: SimdScalar> Attempts<'_, '_, T> {
    fn tell(&mut self, sentence: impl std::fmt::Display) {
        write!(self.description, " {sentence}").expect("a string takes any text");
    }

    fn direct_options(&self) -> DirectSolverOptions {
        DirectSolverOptions {
            structure: match self.is_hermitian {
                true => MatrixStructure::Hermitian,
                false => MatrixStructure::General,
            },
            ..Default::default()
        }
    }

    fn run(&mut self) -> Result<SolveResult> {
        let costs = Costs::new(self.cx, self.system.matrix);
        let options = self.direct_options();
        let direct = RawDirectSolver::new(
            Arc::clone(self.system.matrix),
            &options,
            Some(self.cx.stream()),
        )?;
        let by_factors = |times, monitor: &mut Monitor<'_>| {
            costs.should_factorize(times, PASSES, || monitor.analyze(&direct))
        };
        if costs.are_factors_within(NEGLIGIBLE, PASSES)? {
            self.tell("It is small, so factors are chosen.");
        } else if let Some(result) = self.try_iterations(&costs, &by_factors)? {
            return Ok(result);
        }
        self.solver.m = None;
        match self.factorize(&direct) {
            Err(Error::InvalidOperation(flaw)) if flaw.starts_with(SINGULAR) => {
                drop(direct);
                self.solve_singular(&costs, &flaw)
            }
            Err(error @ Error::OutOfMemory { .. }) => {
                self.tell(format_args!(
                    "The factors do not fit ({error}), so it iterates again to the end."
                ));
                let result = self.try_iterations(&costs, NO_ALTERNATIVE)?;
                result.map_or_else(|| self.measure(SolveStatus::IterationLimit), Ok)
            }
            other => other,
        }
    }

    /// There is no result if the factors should take over.
    fn try_iterations(
        &mut self,
        costs: &Costs<'_>,
        by_factors: Alternative<'_>,
    ) -> Result<Option<SolveResult>> {
        let cx = self.cx;
        let method = if self.is_hermitian {
            ConjugateGradient
        } else {
            BiCgStab
        };
        let Some(mut jacobi) = preconditioner(cx, self.system.matrix, Preconditioner::Jacobi)?
        else {
            self.tell("Its diagonal has zeros, which rules out Jacobi and multigrid.");
            return self.try_indefinite(costs, by_factors);
        };
        let by_multigrid =
            costs.multigrid_set_up() + USUAL_ITERATIONS * costs.multigrid_iteration();
        let operators = [&mut *self.solver.a as _, &mut *jacobi as _];
        let iterations = likely_jacobi_iterations(cx, operators, self.system.tolerance)?;
        let by_jacobi = iterations * costs.jacobi_iteration();
        if by_factors([0.0, by_jacobi.min(by_multigrid)], &mut self.monitor)? {
            self.tell("Its likely fill is small, so factors are chosen.");
            return Ok(None);
        }
        if by_jacobi < by_multigrid {
            self.tell("Its diagonal is strong.");
            let way = Way {
                method,
                preconditioner: Some(jacobi),
                name: "Jacobi's preconditioner",
                cost: costs.jacobi_iteration(),
            };
            if let Some(result) =
                self.iterate(way, usize::MAX, &|[_, left], _| Ok(by_multigrid < left))?
            {
                return Ok(Some(result));
            }
        }

        let recipe = multigrid::Recipe::without_modes(None, None);
        let recipe = recipe.with_modes(self.system.near_null_space, cx.stream())?;
        let hierarchy = match Hierarchy::new(cx, self.system.matrix, &recipe) {
            Ok(hierarchy) => hierarchy,
            Err(Error::InvalidMatrix(_)) => {
                self.tell("It is indefinite, which rules out multigrid.");
                return self.try_indefinite(costs, by_factors);
            }
            Err(error) => return Err(error),
        };
        let node = hierarchy.block_dim();
        self.tell(format_args!(
            "Its diagonal allows multigrid, on blocks of {node}x{node}, and factors would take longer."
        ));
        let way = Way {
            method,
            preconditioner: Some(Box::new(hierarchy)),
            name: "multigrid",
            cost: costs.multigrid_iteration(),
        };
        self.iterate(way, usize::MAX, by_factors)
    }

    fn try_indefinite(
        &mut self,
        costs: &Costs<'_>,
        by_factors: Alternative<'_>,
    ) -> Result<Option<SolveResult>> {
        let mut way = self.plain_way(costs);
        if by_factors(
            [0.0, FORESIGHT * USUAL_ITERATIONS * way.cost],
            &mut self.monitor,
        )? {
            return Ok(None);
        }
        if !self.is_hermitian
            && let Some(factors) =
                preconditioner(self.cx, self.system.matrix, Preconditioner::Ilu0)?
        {
            way.preconditioner = Some(factors);
            way.name = "incomplete factors";
            way.cost += costs.triangular_solves();
        }
        self.iterate(way, usize::MAX, by_factors)
    }

    /// One that any matrix allows.
    fn plain_way(&self, costs: &Costs<'_>) -> Way<T> {
        let (method, cost) = match self.is_hermitian {
            true => (Minres, costs.of_passes(7, 1, 18)),
            false => (Gmres, costs.of_passes(5, 1, 68)),
        };
        Way {
            method,
            preconditioner: None,
            name: "no preconditioner",
            cost,
        }
    }

    /// It has a result if it converges, or if only rounding stops it.
    fn iterate(
        &mut self,
        way: Way<T>,
        most_iterations: usize,
        should_give_way: Alternative<'_>,
    ) -> Result<Option<SolveResult>> {
        let tolerance = self.system.tolerance;
        let default = IterativeSolverOptions::default();
        self.solver.m = way.preconditioner;
        self.solver.options = IterativeSolverOptions {
            method: way.method,
            tolerance: Some(tolerance),
            max_iterations: most_iterations.min(default.max_iterations),
            ..default
        };
        let (method, cost) = match way.method {
            ConjugateGradient => ("Conjugate gradients", way.cost),
            BiCgStab => ("BiCGStab", 2.0 * way.cost),
            Minres => ("MINRES", way.cost),
            _ => ("GMRES", way.cost),
        };
        self.tell(format_args!("{method} with {}:", way.name));

        let monitor = &mut self.monitor;
        let earlier = monitor.iterations;
        let mut least = 1.0;
        let mut is_abandoned = false;
        let mut report = |now: SolveResult| {
            monitor.iterations = earlier + now.iterations;
            monitor.residual = now.relative_residual;
            monitor.report()?;
            least = now.relative_residual.min(least);
            // At the rate so far, what is left is this share of what was spent.
            let share = (tolerance.ln().abs() / least.ln().abs() - 1.0).clamp(0.5, FORESIGHT);
            let spent = now.iterations as f64 * cost;
            is_abandoned = now.iterations >= LEAST_ITERATIONS
                && should_give_way([spent, share * spent], monitor)?;
            if is_abandoned {
                Err(Error::Cancelled)
            } else {
                Ok(())
            }
        };
        let mut explanation = String::new();
        let observer = Observer {
            report: &mut report,
            explanation: Some(&mut explanation),
        };
        self.cx.zero(self.x.view_mut())?;
        let outcome = (self.solver).solve(self.cx, self.system.b, self.x.view_mut(), 1, observer);
        if is_abandoned {
            let iterations = self.monitor.iterations - earlier;
            self.tell(format_args!(
                "too slow, at a relative residual of {least:.1e} after {iterations} iterations."
            ));
            return Ok(None);
        }
        let result = outcome?[0];
        self.monitor.iterations = earlier + result.iterations;
        let is_final = result.converged() || self.solver.is_at_rounding_limit;
        // The advice for a failure is left out, since the next way follows it.
        let words = match explanation.split_once(". ") {
            Some((outcome, _)) if !is_final => format!("{outcome}."),
            _ => explanation,
        };
        self.tell(format_args!("{}{}", words[..1].to_lowercase(), &words[1..]));
        Ok(is_final.then_some(result))
    }

    fn factorize(&mut self, direct: &RawDirectSolver) -> Result<SolveResult> {
        let cx = self.cx;
        self.monitor.factorize(direct)?;
        let rows = self.x.len();
        let x = Dense::columns_mut(self.x.view_mut(), rows, 1);
        direct.apply(
            cx,
            Dense::columns(self.system.b, rows, 1),
            x,
            Operation::None,
        )?;
        let facts = direct.facts()?;
        self.tell(format_args!("{}.", facts.description));
        facts.warnings.iter().for_each(|warning| self.tell(warning));

        let result = self.measure(SolveStatus::Stagnated)?;
        self.tell(format_args!(
            "The relative residual is {:.1e}.",
            result.relative_residual
        ));
        if !result.converged() {
            let advice = rounding_advice(Precision::of::<T>());
            self.tell(format_args!("That is the limit of rounding. {advice}"));
        }
        Ok(result)
    }

    /// The result for the x that it has, with this status if that misses the tolerance.
    fn measure(&mut self, failure: SolveStatus) -> Result<SolveResult> {
        let mut r = self.cx.array(self.x.len())?;
        let residual = Residual {
            b: self.system.b,
            x: self.x.view(),
            r: r.view_mut(),
        };
        self.solver.a.residual(self.cx, residual)?;
        let relative_residual =
            norm(self.cx, r.view())? / norm(self.cx, self.system.b)?.max(f64::MIN_POSITIVE);
        let is_met = relative_residual <= self.system.tolerance;
        Ok(SolveResult {
            status: if is_met {
                SolveStatus::Converged
            } else {
                failure
            },
            iterations: 0,
            relative_residual,
        })
    }

    /// A matrix that has no factors still has solutions if b is consistent with it.
    fn solve_singular(&mut self, costs: &Costs<'_>, flaw: &str) -> Result<SolveResult> {
        self.tell(format_args!("There are no factors, since {flaw}."));
        let mut way = self.plain_way(costs);
        let mut most_iterations = SINGULAR_ITERATIONS;
        if let Some(factors) = nearby_factors(
            self.cx,
            self.system.matrix,
            self.direct_options(),
            &mut self.monitor,
        )? {
            way.method = FlexibleGmres;
            way.preconditioner = Some(factors);
            way.name = "the factors of a nearby matrix";
            most_iterations = SINGULAR_ITERATIONS_WITH_FACTORS;
        }
        let result = self.iterate(way, most_iterations, NO_ALTERNATIVE)?;
        self.tell("x is one of many solutions.");
        let advice = "No x was found that fits b to the tolerance; least squares finds the one that comes nearest";
        // A b that nearly fits gives a huge x, whose rounding then seems to be the cause.
        (result.filter(SolveResult::converged))
            .ok_or_else(|| Error::InvalidOperation(format!("{flaw}. {advice}")))
    }
}
