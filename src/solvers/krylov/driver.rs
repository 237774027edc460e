//! The loop around the methods: find the true residual, and while it is too large, solve for a
//! correction.
//!
//! A cycle that stops early, or whose own residual has drifted from the true one, is simply followed
//! by another. Since the true residual is found in higher precision, that is iterative refinement.

use std::time::Duration;

use super::correction::CycleEnd;
use super::criterion::{Criterion, Judge, Loads, Norms, SLACK};
use super::fused::Fused;
use super::scalars::End;
use super::verdict::{MILD_SPREAD, Rules, Side, Verdict};
use super::{SolveResult, SolveStatus};
use crate::device::{Array, Context, View, ViewMut};
use crate::error::Result;
use crate::operator::Operator;
use crate::ops::residual::RowSizes;
use crate::primitives::vectors::typed::axpby;
use crate::scalar::Scalar;

/// The solution, its residual and the correction.
pub(super) const OWN_VECTORS: usize = 3;

/// Is told how a solve is going. An error stops it.
pub(super) type Report<'a> = &'a mut dyn FnMut(SolveResult) -> Result<()>;

/// One solve of a group of right-hand sides. Each operand has a vector for every one of them.
pub(super) struct Driver<'a, T> {
    pub cx: &'a Context<'a>,
    pub a: &'a mut dyn Operator<T>,
    pub m: Option<&'a mut dyn Operator<T>>,
    pub fused: &'a mut Fused<T>,
    pub rules: Rules<'a>,
    pub iteration_cost: Duration,
    pub b: View<'a, T>,
    pub solution: ViewMut<'a, T>,
    pub correction: ViewMut<'a, T>,
    pub r: ViewMut<'a, T>,
    pub spare: ViewMut<'a, T>,
}

/// What the rows count for, if the plain test is not enough.
pub(super) struct Weighing<'a, T> {
    pub sizes: &'a RowSizes<T>,
    pub weights: Array<T>,
}

impl<T: Scalar> Driver<'_, T> {
    /// Leaves each answer in `solution`, and its residual in `r`.
    pub fn run(&mut self, guesses: View<'_, T>, report: Report<'_>) -> Result<Vec<Side>> {
        let options = self.rules.options;
        let sizes = self.a.row_sizes(self.cx)?;
        let sizes = sizes.as_deref();
        let is_judged = !options.has_fixed_steps() && options.max_iterations > 0;
        let mut weighing = match sizes {
            Some(sizes) if is_judged && (sizes.decoupled.exist() || sizes.spread() > SLACK) => {
                Some(Weighing {
                    sizes,
                    weights: self.cx.array(self.r.len())?,
                })
            }
            _ => None,
        };
        self.rules.can_weigh =
            weighing.is_some() && sizes.is_some_and(|sizes| sizes.spread() > SLACK);

        let columns = 0..self.fused.columns();
        let mut sides = columns
            .map(|column| self.start(column, guesses, sizes, weighing.as_mut()))
            .collect::<Result<Vec<_>>>()?;
        if let Some(now) = worst(
            sides
                .iter()
                .filter(|side| side.verdict.is_none())
                .map(Side::result),
        ) {
            report(now)?;
        }
        let weighing = weighing.as_ref();
        for side in &mut sides {
            side.needs_weights = self.should_weigh_at_once(side, weighing);
            side.review(self.rules);
        }

        let mut matrix_scale = None;
        while sides.iter().any(|side| side.verdict.is_none()) {
            let wants_weights = sides
                .iter()
                .any(|side| side.verdict.is_none() && side.needs_weights);
            if wants_weights && self.rules.can_weigh && !self.rules.is_weighted {
                self.rules.is_weighted = true;
                sides.iter_mut().for_each(Side::forget_failures);
            }
            let known_scale = match matrix_scale {
                Some(known) => known,
                None => *matrix_scale.insert(self.matrix_scale(sizes, &sides)?),
            };
            let ends = self.run_cycle(&sides, sizes, weighing, known_scale, report)?;
            for (column, (side, end)) in sides.iter_mut().zip(&ends).enumerate() {
                if let Some(end) = end {
                    self.correct(column, side, end, sizes, weighing)?;
                }
            }
            if let Some(now) = worst(
                sides
                    .iter()
                    .filter(|side| side.verdict.is_none())
                    .map(Side::result),
            ) {
                report(now)?;
                // Iterations that were queued past a cycle's end may have left anything in the padding.
                if ends
                    .iter()
                    .flatten()
                    .any(|end| end.reading.end != Some(End::Limit))
                {
                    self.cx.zero(self.spare.by_ref())?;
                }
            }
        }
        if options.method.minimises_residual() && weighing.is_some() {
            for (column, side) in sides.iter_mut().enumerate() {
                self.keep_guess_if_better(column, side, guesses, weighing)?;
            }
        }
        Ok(sides)
    }

    /// Sets one right-hand side's first solution and residual.
    fn start(
        &mut self,
        column: usize,
        guesses: View<'_, T>,
        sizes: Option<&RowSizes<T>>,
        mut weighing: Option<&mut Weighing<'_, T>>,
    ) -> Result<Side> {
        let Rules {
            options, precision, ..
        } = self.rules;
        let cx = self.cx;
        let own = self.range(column);
        let b = self.right_side(column);
        let guess = self.guess(column, guesses);
        let b_norm = self.fused.norm(cx, b)?;
        let mut criterion = Criterion::plain(options, precision, b_norm, self.fused.part.total);
        let ended = |verdict| {
            let norms = Norms {
                plain: 0.0,
                coupled: 0.0,
                weighted: 0.0,
                rounding: Default::default(),
            };
            let mut side = Side::new(criterion, norms);
            side.verdict = Some(verdict);
            side
        };
        if criterion.b_norm == 0.0 {
            return Ok(ended(Verdict::Converged));
        }
        let not_finite = ended(Verdict::NotFinite);
        let guess_norm = self.fused.norm(cx, guess)?;
        if !(criterion.b_norm.is_finite()
            && guess_norm.is_finite()
            && sizes.is_none_or(|sizes| sizes.is_finite()))
        {
            return Ok(not_finite);
        }

        let mut is_zero = sizes.is_some() && guess_norm == 0.0;
        let mut keeps_guess = true;
        if let Some(Weighing { sizes, weights }) = weighing.as_deref_mut() {
            let loads = self.loads(column, sizes)?;
            criterion = criterion.with_weights(options, sizes, loads);
            sizes.clamp_weights(
                cx,
                criterion.weight_range,
                criterion.free_weight,
                weights.view_mut().slice(own.clone()),
            )?;
            is_zero &= !sizes.decoupled.exist();
            keeps_guess = loads.weighted != 0.0;
        }
        if keeps_guess {
            let mut solution = self.solution.by_ref().slice(own);
            cx.copy(guess, solution.by_ref())?;
            weighing.iter().try_for_each(|weighing| {
                weighing.sizes.decoupled.solve(cx, b, solution.by_ref())
            })?;
        }
        let which = if is_zero {
            Iterate::Zero
        } else {
            Iterate::Solution
        };
        let norms = self.measure(column, which, self.weights(column, weighing.as_deref()))?;
        Ok(if norms.are_finite() {
            Side::new(criterion, norms)
        } else {
            not_finite
        })
    }

    /// A load is the residual of the fixed unknowns alone. It leaves the decoupled ones in the solution.
    fn loads(&mut self, column: usize, sizes: &RowSizes<T>) -> Result<Loads> {
        let cx = self.cx;
        let own = self.range(column);
        let b = self.right_side(column);
        let weights = Some((sizes, sizes.weights.view()));
        let which = match sizes.decoupled.exist() {
            true => Iterate::Solution,
            false => Iterate::Zero,
        };
        sizes
            .decoupled
            .solve(cx, b, self.solution.by_ref().slice(own.clone()))?;
        let norms = self.measure(column, which, weights)?;
        let mut free = norms.coupled;
        if sizes.penalised.exist() {
            let penalised = &sizes.penalised;
            penalised.solve(cx, b, self.solution.by_ref().slice(own.clone()))?;
            self.measure(column, Iterate::Solution, weights)?;
            penalised.clear(cx, self.solution.by_ref().slice(own.clone()))?;
            penalised.clear(cx, self.r.by_ref().slice(own.clone()))?;
            free = self.fused.norm(cx, self.r.view().slice(own))?;
        }
        Ok(Loads {
            weighted: norms.weighted,
            free,
        })
    }

    /// With a preconditioner, weights change only the norm. Without one they also act as one, which
    /// the caller has not asked for. So they wait until plain cycles have failed, unless those must.
    fn should_weigh_at_once(&self, side: &Side, weighing: Option<&Weighing<'_, T>>) -> bool {
        match (&self.m, weighing) {
            (Some(_), _) => side.criterion.weight_spread() > MILD_SPREAD,
            (None, Some(weighing)) => {
                weighing.sizes.spread() > self.rules.precision.epsilon.powf(-0.75)
            }
            (None, None) => false,
        }
    }

    /// Adds a cycle's correction to the solution, unless the verdict is against that.
    fn correct(
        &mut self,
        column: usize,
        side: &mut Side,
        end: &CycleEnd,
        sizes: Option<&RowSizes<T>>,
        weighing: Option<&Weighing<'_, T>>,
    ) -> Result<()> {
        let cx = self.cx;
        let own = self.range(column);
        let b = self.right_side(column);
        let mut candidate = self.correction.by_ref().slice(own.clone());
        cx.zero(candidate.by_ref().slice(self.a.cols()..))?;
        axpby(
            cx,
            1.0,
            self.solution.view().slice(own.clone()),
            end.unit,
            candidate.by_ref(),
        )?;
        // A preconditioner may have moved the decoupled unknowns.
        weighing
            .iter()
            .try_for_each(|weighing| weighing.sizes.decoupled.solve(cx, b, candidate.by_ref()))?;

        let weights = self.weights(column, weighing);
        let mut norms = self.measure(column, Iterate::Candidate, weights)?;
        // A callback is given zeros for what is not finite, and an empty column never reads it.
        let may_hide = sizes.is_none_or(RowSizes::lacks_a_diagonal);
        let candidate = self.correction.view().slice(own.clone());
        if may_hide && !self.fused.norm(cx, candidate)?.is_finite() {
            norms.plain = f64::NAN;
        }
        if side.conclude(end.reading, norms, self.rules) {
            return cx.copy(candidate, self.solution.by_ref().slice(own));
        }
        self.measure(column, Iterate::Solution, weights).map(drop)
    }

    /// Lowering the weighted norm, or solving the decoupled rows, may have raised the plain one.
    fn keep_guess_if_better(
        &mut self,
        column: usize,
        side: &mut Side,
        guesses: View<'_, T>,
        weighing: Option<&Weighing<'_, T>>,
    ) -> Result<()> {
        if matches!(side.verdict, Some(Verdict::Converged | Verdict::NotFinite)) {
            return Ok(());
        }
        let own = self.range(column);
        let guess = self.guess(column, guesses);
        let weights = self.weights(column, weighing);
        self.cx
            .copy(guess, self.correction.by_ref().slice(own.clone()))?;
        let norms = self.measure(column, Iterate::Candidate, weights)?;
        if norms.plain < side.norms.plain {
            side.norms = norms;
            return self.cx.copy(guess, self.solution.by_ref().slice(own));
        }
        self.measure(column, Iterate::Solution, weights).map(drop)
    }

    /// Sets one side's r to the true residual of an iterate.
    fn measure(
        &mut self,
        column: usize,
        iterate: Iterate,
        weights: Option<(&RowSizes<T>, View<'_, T>)>,
    ) -> Result<Norms> {
        let own = self.range(column);
        let b = self.right_side(column);
        let x = match iterate {
            Iterate::Zero => View::default(),
            Iterate::Solution => self.solution.view().slice(own.clone()),
            Iterate::Candidate => self.correction.view().slice(own.clone()),
        };
        let mut judge = Judge {
            cx: self.cx,
            fused: self.fused,
            a: &mut *self.a,
            sizes: weights.map(|(sizes, _)| sizes),
            scratch: self.spare.by_ref().slice(own.clone()),
        };
        let weights = weights.map(|(_, weights)| weights).unwrap_or_default();
        judge.measure(b, x, self.r.by_ref().slice(own), weights)
    }

    fn weights<'w>(
        &self,
        column: usize,
        weighing: Option<&'w Weighing<'w, T>>,
    ) -> Option<(&'w RowSizes<T>, View<'w, T>)> {
        weighing.map(|weighing| {
            (
                weighing.sizes,
                weighing.weights.view().slice(self.range(column)),
            )
        })
    }
}

impl<'a, T: Scalar> Driver<'a, T> {
    /// Where one side's vector lies in each of the solver's own operands.
    pub fn range(&self, column: usize) -> std::ops::Range<usize> {
        column * self.fused.len()..(column + 1) * self.fused.len()
    }

    pub fn right_side(&self, column: usize) -> View<'a, T> {
        self.b
            .slice(column * (self.b.len() / self.fused.columns())..)
            .slice(..self.a.rows())
    }

    fn guess<'g>(&self, column: usize, guesses: View<'g, T>) -> View<'g, T> {
        guesses
            .slice(column * (guesses.len() / self.fused.columns())..)
            .slice(..self.a.cols())
    }
}

#[derive(Clone, Copy)]
enum Iterate {
    Zero,
    Solution,
    /// The solution with a cycle's correction, in the place of that correction.
    Candidate,
}

/// One report for several right-hand sides: the most iterations, and the largest residual.
pub(super) fn worst(results: impl Iterator<Item = SolveResult>) -> Option<SolveResult> {
    results.reduce(|all, one| SolveResult {
        status: SolveStatus::Running,
        iterations: all.iterations.max(one.iterations),
        relative_residual: all.relative_residual.max(one.relative_residual),
    })
}
