//! What becomes of one right-hand side after each cycle: whether its x is kept, and whether it goes
//! on.

use super::criterion::{Criterion, Norms};
use super::monitor::{Goal, Reading};
use super::scalars::End;
use super::{IterativeSolverOptions, KrylovMethod, SolveResult, SolveStatus};
use crate::arithmetic::Precision;

/// The cycles in a row that may fail to make progress.
const MOST_FAILURES: i32 = 3;

/// A cycle that converged or stalled by its own residual must cut the true one by this factor. For
/// any other, a small gain is progress.
const EXPECTED_GAIN: f64 = 0.5;
const LEAST_GAIN: f64 = 1.0 - 1e-5;

/// After each failure a cycle aims so much lower, so that rounding has less to hide.
const AIM_FACTOR: f64 = 0.25;

/// A cycle that is run again must be able to cut the residual by this factor.
const HIGHEST_AIM: f64 = 0.1;

/// Weights that differ by less than this are left out of the iteration, and only judge its result.
pub(super) const MILD_SPREAD: f64 = 100.0;

/// Why a solve ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Verdict {
    Converged,
    IterationLimit,
    Breakdown,
    IndefiniteMatrix,
    IndefinitePreconditioner,
    NotFinite,
    Stagnated,
    /// It stagnated where the rounding of x accounts for the residual.
    RoundingLimit,
}

/// What all right-hand sides of a cycle share.
#[derive(Clone, Copy)]
pub(super) struct Rules<'a> {
    pub options: &'a IterativeSolverOptions,
    pub precision: Precision,
    /// The iterations between restarts.
    pub cycle_length: usize,
    /// Whether cycles iterate in the weighted norm, and whether they could start to.
    pub is_weighted: bool,
    pub can_weigh: bool,
}

/// The state of one right-hand side.
pub(super) struct Side {
    pub criterion: Criterion,
    /// Those of the x that is kept.
    pub norms: Norms,
    pub iterations: usize,
    pub verdict: Option<Verdict>,
    /// Whether only an iteration in the weighted norm can help it.
    pub needs_weights: bool,
    /// Whether any cycle gave an x so large that the matrix must be nearly singular.
    pub has_blown_up: bool,
    lowest: f64,
    failures: i32,
    /// If the next cycle repeats one that aimed too low, the share of its first residual that it must not
    /// aim below.
    repeated_aim: Option<f64>,
    has_repeated: bool,
}

impl Side {
    pub fn new(criterion: Criterion, norms: Norms) -> Self {
        Self {
            criterion,
            norms,
            iterations: 0,
            verdict: None,
            needs_weights: false,
            has_blown_up: false,
            lowest: f64::INFINITY,
            failures: 0,
            repeated_aim: None,
            has_repeated: false,
        }
    }

    pub fn result(&self) -> SolveResult {
        let status = match self.verdict {
            None => SolveStatus::Running,
            Some(Verdict::Converged) => SolveStatus::Converged,
            Some(Verdict::IterationLimit) => SolveStatus::IterationLimit,
            Some(Verdict::Breakdown) => SolveStatus::Breakdown,
            Some(Verdict::IndefiniteMatrix | Verdict::IndefinitePreconditioner) => {
                SolveStatus::Indefinite
            }
            Some(Verdict::NotFinite) => SolveStatus::NotFinite,
            Some(Verdict::Stagnated | Verdict::RoundingLimit) => SolveStatus::Stagnated,
        };
        let relative_residual = match self.verdict {
            Some(Verdict::NotFinite) => f64::NAN,
            _ if self.norms.plain == 0.0 => 0.0,
            _ => self.norms.plain / self.criterion.b_norm,
        };
        SolveResult {
            status,
            iterations: self.iterations,
            relative_residual,
        }
    }

    /// Ends the solve if it needs no cycle, or can have none.
    pub fn review(&mut self, rules: Rules<'_>) {
        if self.verdict != Some(Verdict::NotFinite) && self.criterion.is_met(&self.norms) {
            self.verdict = Some(Verdict::Converged);
        }
        if self.verdict.is_some() {
            return;
        }
        if self.iterations >= rules.options.max_iterations {
            self.verdict = Some(Verdict::IterationLimit);
        } else if self.norms.coupled == 0.0 || self.norms.weighted == 0.0 {
            self.give_up(Verdict::Stagnated, rules);
        } else if self.criterion.weight_spread() > MILD_SPREAD
            && self.norms.coupled <= self.criterion.target
        {
            self.needs_weights = true;
        }
    }

    /// Starts afresh, since cycles now iterate in another norm.
    pub fn forget_failures(&mut self) {
        self.lowest = f64::INFINITY;
        self.failures = 0;
    }

    /// The goal of the next cycle, in the norm that it iterates in.
    pub fn goal(&self, rules: Rules<'_>) -> Goal {
        let Self {
            criterion, norms, ..
        } = self;
        let first_residual = rules.norm(norms);
        let target = if rules.is_weighted || criterion.weight_spread() <= MILD_SPREAD {
            first_residual * (criterion.weighted_target / norms.weighted)
        } else {
            criterion.target
        };
        // A recurrence says nothing of the true residual beyond a factor of epsilon.
        let least_aim = self.repeated_aim.unwrap_or(rules.precision.epsilon);
        let target_residual =
            (target * AIM_FACTOR.powi(self.failures)).max(least_aim * first_residual);
        Goal {
            first_residual,
            target_residual,
        }
    }

    /// Takes the reading with which a cycle ended, and the norms of its x. Says whether to keep that x.
    pub fn conclude(&mut self, reading: Reading, candidate: Norms, rules: Rules<'_>) -> bool {
        let mut end = reading.end.expect("the cycle has ended");
        self.iterations += reading.iterations;
        // Rounding can leave a singular matrix a little indefinite. A cycle that aims below the rounding
        // of x then passes its best iterate and diverges. It is run again, and aims at that rounding.
        if end == End::IndefiniteMatrix && !self.criterion.is_met(&candidate) {
            let aim = self.criterion.rounding_noise(&candidate, rules.precision) / self.norms.plain;
            if self.may_repeat_with(aim, rules) {
                self.repeated_aim = Some(aim);
                return false;
            }
            let has_cycled = self.iterations > reading.iterations;
            let is_near_rounding = has_cycled
                && aim >= HIGHEST_AIM
                && !self.criterion.has_blown_up(&candidate, rules.precision);
            if is_near_rounding || self.has_repeated || self.is_rounding(&self.norms, rules) {
                end = End::Stalled;
            }
        }
        self.has_repeated |= self.repeated_aim.take().is_some();
        let has_fixed_steps = rules.options.has_fixed_steps();
        let before = rules.norm(&self.norms);
        let after = rules.norm(&candidate);
        self.has_blown_up |= self.criterion.has_blown_up(&candidate, rules.precision)
            && (rules.options.method != KrylovMethod::BiCgStab
                || self.criterion.has_cancelled(&candidate, rules.precision));

        // The residuals of the other methods may rise on the way, and their last iterate is wanted.
        let claims_gain = matches!(end, End::Converged | End::Stalled);
        // Even the best x that the type can hold may have a larger residual than the guess.
        let is_best_possible = end == End::Converged
            && self.is_rounding(&candidate, rules)
            && !self.is_rounding(&self.norms, rules);
        let may_rise = !rules.options.method.minimises_residual()
            && (has_fixed_steps || !claims_gain || is_best_possible);
        let is_kept = candidate.are_finite()
            && (after < before || may_rise || self.criterion.is_met(&candidate));
        if is_kept {
            self.norms = candidate;
        }

        self.lowest = self.lowest.min(before);
        let has_gained = after
            < self.lowest
                * if claims_gain {
                    EXPECTED_GAIN
                } else {
                    LEAST_GAIN
                };
        let is_restart = end == End::Limit && reading.iterations == rules.cycle_length;
        let is_excused = match end {
            End::Limit => {
                has_fixed_steps || !is_restart || self.iterations >= rules.options.max_iterations
            }
            _ => has_fixed_steps && claims_gain,
        };
        self.failures = if has_gained || is_excused {
            0
        } else {
            self.failures + 1
        };
        // From the same x, only a cycle with a lower aim could end in another way.
        let would_repeat = !is_kept && !is_excused && end != End::Converged;
        let is_stuck = would_repeat || reading.iterations == 0 || self.failures >= MOST_FAILURES;

        match end {
            End::IndefiniteMatrix => self.verdict = Some(Verdict::IndefiniteMatrix),
            End::IndefinitePreconditioner => self.verdict = Some(Verdict::IndefinitePreconditioner),
            _ if rules.can_weigh
                && !rules.is_weighted
                && (end != End::Limit || self.failures > 0) =>
            {
                self.needs_weights = true
            }
            _ if !candidate.are_finite() => self.verdict = Some(Verdict::Breakdown),
            End::Breakdown if is_stuck => self.give_up(Verdict::Breakdown, rules),
            _ if is_stuck => self.give_up(Verdict::Stagnated, rules),
            _ => {}
        }
        self.review(rules);
        is_kept
    }

    /// Whether the last cycle aimed below this share of its first residual, and can be run again.
    fn may_repeat_with(&self, aim: f64, rules: Rules<'_>) -> bool {
        let goal = self.goal(rules);
        let aimed_too_low = goal.target_residual < aim * goal.first_residual && aim < HIGHEST_AIM;
        aimed_too_low
            && self.repeated_aim.is_none()
            && self.iterations < rules.options.max_iterations
            && !rules.options.has_fixed_steps()
    }

    /// Whether the rounding of an x of ordinary size accounts for its residual.
    fn is_rounding(&self, norms: &Norms, rules: Rules<'_>) -> bool {
        self.criterion.is_at_rounding_limit(norms, rules.precision)
            && !self.criterion.has_blown_up(norms, rules.precision)
    }

    fn give_up(&mut self, verdict: Verdict, rules: Rules<'_>) {
        let is_rounding = self.is_rounding(&self.norms, rules);
        self.verdict = Some(match (rules.options.has_fixed_steps(), is_rounding) {
            (true, _) => Verdict::Breakdown,
            (false, true) => Verdict::RoundingLimit,
            (false, false) => verdict,
        });
    }
}

impl Rules<'_> {
    /// The norm that cycles iterate in.
    pub fn norm(&self, norms: &Norms) -> f64 {
        if self.is_weighted {
            norms.weighted
        } else {
            norms.coupled
        }
    }
}
