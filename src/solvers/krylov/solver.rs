//! A Krylov method on any two operators, with its workspace.

use std::time::Duration;

use super::driver::{Driver, OWN_VECTORS, Report};
use super::fused::Fused;
use super::verdict::{Rules, Verdict};
use super::{
    IterativeSolverOptions, KrylovMethod, SolveResult, SolveStatus, bicgstab, cg, gmres, minres,
};
use crate::arithmetic::Precision;
use crate::device::{Array, Context, Exposed, View, ViewMut};
use crate::error::Result;
use crate::operator::{BoxedOperator, COST_OF_WAITING, Operator, padded_length, streaming_cost};
use crate::primitives::vectors::typed::scale;
use crate::ranks::Part;
use crate::scalar::Scalar;

/// Room for the scalars of a short recurrence, none of which is needed after three iterations.
const RECURRENCE_SLOTS: usize = 128;

/// The most right-hand sides that share a product. Beyond it, their vectors take far longer to read
/// than the matrix does, and more would only cost memory.
const LARGEST_GROUP: usize = 32;

/// It is an operator itself, which approximates the inverse of A.
pub(crate) struct KrylovSolver<T> {
    pub a: BoxedOperator<T>,
    pub m: Option<BoxedOperator<T>>,
    /// Those that describe a preconditioner are not used here.
    pub options: IterativeSolverOptions,
    /// Whether the rounding of x stopped any right-hand side of the last group.
    pub is_at_rounding_limit: bool,
    workspace: Option<Workspace<T>>,
}

struct Workspace<T> {
    method: KrylovMethod,
    /// The most iterations of a cycle.
    cycle_length: usize,
    vectors: Array<T>,
    fused: Fused<T>,
}

impl<T: Scalar> Workspace<T> {
    fn new(
        cx: &Context<'_>,
        options: &IterativeSolverOptions,
        part: Part,
        len: usize,
        columns: usize,
    ) -> Result<Self> {
        let short = |vectors| {
            Fused::new(cx, part.clone(), len, columns, RECURRENCE_SLOTS, 0)
                .map(|fused| (usize::MAX, vectors, fused))
        };
        let (cycle_length, vector_count, fused) = match options.method {
            KrylovMethod::ConjugateGradient => short(cg::VECTORS)?,
            KrylovMethod::BiCgStab => short(bicgstab::VECTORS)?,
            KrylovMethod::Minres => short(minres::VECTORS)?,
            method @ (KrylovMethod::Gmres | KrylovMethod::FlexibleGmres) => {
                let restart = options
                    .restart
                    .min(options.max_iterations)
                    .min(part.total)
                    .max(1);
                let vectors = gmres::vector_count(restart, method == KrylovMethod::FlexibleGmres);
                (
                    restart,
                    vectors,
                    Fused::new(
                        cx,
                        part.clone(),
                        len,
                        columns,
                        gmres::slot_count(restart),
                        restart,
                    )?,
                )
            }
        };
        let vectors = cx.array((OWN_VECTORS + vector_count).saturating_mul(len * columns))?;
        Ok(Self {
            method: options.method,
            cycle_length,
            vectors,
            fused,
        })
    }
}

/// What a caller wants of a solve beside its results.
pub(crate) struct Observer<'a> {
    pub report: Report<'a>,
    /// It gets the words for the first right-hand side that fails, or else for the last.
    pub explanation: Option<&'a mut String>,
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
            is_at_rounding_limit: false,
            workspace: None,
        }
    }

    /// Improves `count` guesses, which lie end to end in x as their right-hand sides do in b.
    ///
    /// It writes each group's x last, and only if that group has met no error on any rank.
    pub fn solve(
        &mut self,
        cx: &Context<'_>,
        b: View<'_, T>,
        mut x: ViewMut<'_, T>,
        count: usize,
        mut observer: Observer<'_>,
    ) -> Result<Vec<SolveResult>> {
        let b_len = b.len() / count;
        let x_len = x.len() / count;
        let group_size = count.div_ceil(count.div_ceil(LARGEST_GROUP));
        let mut results = Vec::new();
        while results.len() < count {
            let first = results.len();
            let columns = group_size.min(count - first);
            let b = b.slice(first * b_len..(first + columns) * b_len);
            let group = Group {
                b,
                x: x.take_front(columns * x_len),
                first,
                columns,
                total: count,
            };
            results.extend(self.solve_group(cx, group, &mut observer)?);
        }
        Ok(results)
    }

    fn solve_group(
        &mut self,
        cx: &Context<'_>,
        group: Group<'_, T>,
        observer: &mut Observer<'_>,
    ) -> Result<Vec<SolveResult>> {
        let Group {
            b,
            mut x,
            first,
            columns,
            total,
        } = group;
        let iteration_cost = self.iteration_cost() * columns as u32;
        self.fit_workspace(cx, columns)?;
        let options = self.options_in_force();
        let Workspace {
            cycle_length,
            vectors,
            fused,
            ..
        } = self.workspace.as_mut().expect("it was just made");
        // What an earlier solve left in the padding need not be finite.
        cx.zero(vectors.view_mut())?;
        let mut spare = vectors.view_mut();
        let [solution, correction, r] =
            [(); OWN_VECTORS].map(|()| spare.take_front(fused.len() * columns));
        let mut driver = Driver {
            cx,
            a: &mut *self.a,
            m: self.m.as_mut().map(|m| &mut **m as _),
            fused,
            rules: Rules {
                options: &options,
                precision: Precision::of::<T>(),
                cycle_length: *cycle_length,
                is_weighted: false,
                can_weigh: false,
            },
            iteration_cost,
            b,
            solution,
            correction,
            r,
            spare,
        };
        let sides = driver.run(x.view(), observer.report)?;

        self.is_at_rounding_limit =
            (sides.iter()).any(|side| side.verdict == Some(Verdict::RoundingLimit));
        let failed = sides
            .iter()
            .position(|side| side.verdict != Some(Verdict::Converged));
        if let Some(explanation) = &mut observer.explanation {
            let column = failed.unwrap_or(columns - 1);
            let words = driver.explain(column, &sides[column])?;
            **explanation = match failed {
                _ if total == 1 => words,
                Some(_) => format!(
                    "Column {} is the first that did not converge. {words}",
                    first + column
                ),
                None => format!("All {total} columns converged."),
            };
        }
        observer.explanation.take_if(|_| failed.is_some());

        cx.check_cancelled()?;
        driver.fused.part.ranks.barrier()?;
        let x_len = x.len() / columns;
        for (column, side) in sides.iter().enumerate() {
            let x = x.take_front(x_len);
            if side.verdict != Some(Verdict::NotFinite) {
                cx.copy(
                    driver
                        .solution
                        .view()
                        .slice(driver.range(column))
                        .slice(..driver.a.cols()),
                    x,
                )?;
            }
        }
        Ok(sides.iter().map(|side| side.result()).collect())
    }

    /// Plain GMRES applies the preconditioner once more to form x, which a rounded one would spoil.
    fn options_in_force(&self) -> IterativeSolverOptions {
        let is_rounded = self.m.as_ref().is_some_and(|m| m.is_rounded());
        let method = match self.options.method {
            KrylovMethod::Gmres if is_rounded => KrylovMethod::FlexibleGmres,
            method => method,
        };
        IterativeSolverOptions {
            method,
            ..self.options
        }
    }

    fn fit_workspace(&mut self, cx: &Context<'_>, columns: usize) -> Result<()> {
        let operators = std::iter::once(&self.a).chain(&self.m);
        let longest = operators
            .map(|operator| operator.rows().max(operator.cols()))
            .max();
        let len = padded_length(longest.unwrap_or(0));
        let options = self.options_in_force();
        self.workspace.take_if(|own| {
            (own.method, own.fused.len(), own.fused.columns()) != (options.method, len, columns)
        });
        if self.workspace.is_none() {
            self.workspace = Some(Workspace::new(cx, &options, self.a.part(), len, columns)?);
        }
        Ok(())
    }

    fn iteration_cost(&self) -> Duration {
        let operators = self.a.cost() + self.m.as_ref().map_or(Duration::ZERO, |m| m.cost());
        let pass = |vectors: usize| streaming_cost(vectors * self.a.rows() * size_of::<T>());
        match self.options.method {
            KrylovMethod::ConjugateGradient => operators + 3 * pass(4),
            KrylovMethod::BiCgStab => 2 * operators + 6 * pass(4),
            KrylovMethod::Minres => operators + 6 * pass(3),
            // On average, a pass reads half of the basis.
            KrylovMethod::Gmres | KrylovMethod::FlexibleGmres => {
                operators + 4 * pass(2 + self.options.restart.min(self.a.rows()) / 2)
            }
        }
    }
}

/// Right-hand sides that are solved together, from number `first` of `total` on.
struct Group<'a, T> {
    b: View<'a, T>,
    x: ViewMut<'a, T>,
    first: usize,
    columns: usize,
    total: usize,
}

impl<T: Scalar> Operator<T> for KrylovSolver<T> {
    fn rows(&self) -> usize {
        self.a.cols()
    }

    fn cols(&self) -> usize {
        self.a.rows()
    }

    fn part(&self) -> Part {
        self.a.part()
    }

    fn update(&mut self, cx: &Context<'_>, exposed: Exposed) -> Result<()> {
        for operator in std::iter::once(&mut self.a).chain(&mut self.m) {
            operator.update(cx, exposed)?;
        }
        self.a.row_sizes(cx)?;
        let columns = self
            .workspace
            .as_ref()
            .map_or(1, |workspace| workspace.fused.columns());
        self.fit_workspace(cx, columns)
    }

    fn apply(&mut self, cx: &Context<'_>, x: View<'_, T>, y: ViewMut<'_, T>) -> Result<()> {
        self.apply_to_columns(cx, x, y, 1)
    }

    /// Solves A y = x from a guess of zero, as far as the options say. An x that is not finite
    /// gives NaNs, which no caller can take for an answer.
    fn apply_to_columns(
        &mut self,
        cx: &Context<'_>,
        x: View<'_, T>,
        mut y: ViewMut<'_, T>,
        count: usize,
    ) -> Result<()> {
        let y_len = y.len() / count;
        let rows = self.rows();
        let own = |column: usize| column * y_len..column * y_len + rows;
        (0..count).try_for_each(|column| cx.zero(y.by_ref().slice(own(column))))?;
        let observer = Observer {
            report: &mut |_| Ok(()),
            explanation: None,
        };
        for (column, result) in self
            .solve(cx, x, y.by_ref(), count, observer)?
            .iter()
            .enumerate()
        {
            if result.status == SolveStatus::NotFinite {
                scale(cx, f64::NAN, y.by_ref().slice(own(column)))?;
            }
        }
        Ok(())
    }

    fn may_vary(&self) -> bool {
        true
    }

    fn cost(&self) -> Duration {
        COST_OF_WAITING
    }
}
