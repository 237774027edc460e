//! What counts as solved.
//!
//! |b - A x| <= tolerance |b| is not enough, since rows of large numbers hide the others. A fixed
//! value, a penalty and a mixture of units all make such rows. So for a matrix:
//!
//! - Decoupled rows, which have only a diagonal, are solved first. Their unknowns move to the
//!   right-hand side, which becomes b'.
//! - With W the reciprocals of the other rows' sizes, |W r| <= 2 tolerance |W b'| must hold too.
//! - So must the plain test of the free rows alone, with the same factor of 2. Their right-hand side
//!   is what remains when the penalised unknowns have moved there as well. It keeps the balance of
//!   forces on a stiff part, which W divides away.
//!
//! One weighted norm makes all three tests: each row gets the largest weight that they give it.
//! No row is held to less than the absolute tolerance.

use super::IterativeSolverOptions;
use super::fused::Fused;
use crate::arithmetic::Precision;
use crate::device::{Context, View, ViewMut};
use crate::error::Result;
use crate::operator::Operator;
use crate::ops::residual::{Residual, Rounding, RowSizes};
use crate::primitives::vectors::typed::{Map, Operand};
use crate::scalar::Scalar;

/// The factor on the tolerance of the scaled test. For rows whose sizes differ by less, the plain
/// test implies it.
pub(super) const SLACK: f64 = 2.0;

/// The bounds on one right-hand side's residual.
#[derive(Clone, Copy)]
pub(super) struct Criterion {
    pub b_norm: f64,
    pub target: f64,
    pub weighted_target: f64,
    /// The least and the greatest weight. With no weights, both are 1.
    pub weight_range: [f64; 2],
    /// The least weight of a free row.
    pub free_weight: f64,
    /// The most that the test of the free rows adds to a row's weight, as a factor.
    free_gain: f64,
    /// |W b'|, if there are weights.
    weighted_load: Option<f64>,
    /// The root of the number of rows, which bounds a norm by the largest element.
    root_of_rows: f64,
}

/// The norms of the right-hand side that the tests beyond the plain one have.
#[derive(Clone, Copy)]
pub(super) struct Loads {
    pub weighted: f64,
    pub free: f64,
}

/// The norms of a true residual.
#[derive(Clone, Copy)]
pub(super) struct Norms {
    pub plain: f64,
    /// These two leave out the decoupled rows.
    pub coupled: f64,
    pub weighted: f64,
    pub rounding: Rounding,
}

impl Criterion {
    pub fn plain(
        options: &IterativeSolverOptions,
        precision: Precision,
        b_norm: f64,
        rows: usize,
    ) -> Self {
        let target =
            (options.relative_tolerance(precision) * b_norm).max(options.absolute_tolerance);
        Self {
            b_norm,
            target,
            weighted_target: target,
            weight_range: [1.0; 2],
            free_weight: 1.0,
            free_gain: 1.0,
            weighted_load: None,
            root_of_rows: (rows as f64).sqrt(),
        }
    }

    /// Adds the scaled test, and that of the free rows.
    pub fn with_weights<T: Scalar>(
        self,
        options: &IterativeSolverOptions,
        sizes: &RowSizes<T>,
        loads: Loads,
    ) -> Self {
        let RowSizes {
            least_weight,
            greatest_weight,
            ..
        } = *sizes;
        let tolerance = SLACK * options.relative_tolerance(Precision::of::<T>());
        let scaled_target =
            (tolerance * loads.weighted).max(options.absolute_tolerance * least_weight);
        // With no load the answer is known, and any target will do.
        let scaled_target = if scaled_target > 0.0 {
            scaled_target
        } else {
            self.target * least_weight
        };
        let weighted_target = scaled_target.min(self.target * greatest_weight);
        let low = (weighted_target / self.target)
            .max(least_weight)
            .min(greatest_weight);
        let high = (weighted_target / options.absolute_tolerance)
            .min(greatest_weight)
            .max(low);
        // However small the free rows' load, none is held to less than the smallest row is.
        let free_weight = (weighted_target / (tolerance * loads.free))
            .min(high)
            .max(low);
        Self {
            weighted_target,
            weight_range: [low, high],
            free_weight,
            free_gain: match free_weight > low {
                true => (free_weight * sizes.largest_free()).max(1.0),
                false => 1.0,
            },
            weighted_load: Some(loads.weighted),
            ..self
        }
    }

    pub fn weight_spread(&self) -> f64 {
        self.weight_range[1] / self.weight_range[0]
    }

    /// What is uncertain in the residual may add half of each target.
    pub fn is_met(&self, norms: &Norms) -> bool {
        let is_certain = |error: f64, target: f64| 2.0 * error * self.root_of_rows <= target;
        let has_weights = self.weight_range != [1.0; 2] || self.weighted_target != self.target;
        norms.plain <= self.target
            && norms.weighted <= self.weighted_target
            && is_certain(norms.rounding.error, self.target)
            && (!has_weights || is_certain(norms.rounding.weighted_error, self.weighted_target))
    }

    /// About the most that rounding x to its type adds to the plain norm.
    pub fn rounding_noise(&self, norms: &Norms, precision: Precision) -> f64 {
        precision.epsilon * self.root_of_rows * norms.rounding.terms.max(self.b_norm)
    }

    /// Whether rounding x to its type could account for every test that fails.
    pub fn is_at_rounding_limit(&self, norms: &Norms, precision: Precision) -> bool {
        let noise = precision.epsilon * self.root_of_rows;
        let Rounding {
            terms,
            weighted_terms,
            ..
        } = norms.rounding;
        let weighted_terms = (self.free_gain * weighted_terms).max(self.weight_range[0] * terms);
        norms.plain <= self.target.max(self.rounding_noise(norms, precision))
            && norms.weighted
                <= self
                    .weighted_target
                    .max(noise * weighted_terms.max(self.weight_range[0] * self.b_norm))
    }

    /// Whether x is so large that the matrix must be singular to working precision.
    pub fn has_blown_up(&self, norms: &Norms, precision: Precision) -> bool {
        let (terms, load) = match self.weighted_load {
            Some(load) => (norms.rounding.weighted_terms, load),
            None => (norms.rounding.terms, self.b_norm),
        };
        terms * self.root_of_rows > largest_condition(precision) * load
    }

    /// Whether most digits of A x cancel. If they do not, a large x shows only a method that diverged.
    pub fn has_cancelled(&self, norms: &Norms, precision: Precision) -> bool {
        norms.plain < precision.epsilon.sqrt() * norms.rounding.terms * self.root_of_rows
    }
}

/// The largest |A| |x| / |b| of a system that is worth solving. Rounding x then leaves a residual of a
/// thousandth of b. In single precision it leaves all of b, since ordinary problems come near that.
pub(super) fn largest_condition(precision: Precision) -> f64 {
    (if precision.is_single { 1.0 } else { 1e-3 }) / precision.epsilon
}

impl Norms {
    pub fn are_finite(&self) -> bool {
        self.plain.is_finite() && self.weighted.is_finite()
    }
}

/// Finds true residuals, one right-hand side at a time.
pub(super) struct Judge<'a, T> {
    pub cx: &'a Context<'a>,
    pub fused: &'a Fused<T>,
    pub a: &'a mut dyn Operator<T>,
    /// There are none if the plain test is enough.
    pub sizes: Option<&'a RowSizes<T>>,
    /// Room for one vector.
    pub scratch: ViewMut<'a, T>,
}

impl<T: Scalar> Judge<'_, T> {
    /// Sets r = b - A x with its decoupled rows cleared, and gives its norms. An absent x is zero.
    pub fn measure(
        &mut self,
        b: View<'_, T>,
        x: View<'_, T>,
        mut r: ViewMut<'_, T>,
        weights: View<'_, T>,
    ) -> Result<Norms> {
        let Self { cx, fused, .. } = *self;
        cx.zero(r.by_ref().slice(b.len()..))?;
        let rounding = match x.present() {
            Some(x) => self.a.residual(
                cx,
                Residual {
                    b,
                    x,
                    r: r.by_ref(),
                },
            )?,
            None => cx.copy(b, r.by_ref()).map(|()| Rounding::default())?,
        };
        let plain = fused.norm(cx, r.view())?;
        let mut norms = Norms {
            plain,
            coupled: plain,
            weighted: plain,
            rounding,
        };
        let Some(sizes) = self.sizes else {
            return Ok(norms);
        };
        if sizes.decoupled.exist() {
            sizes.decoupled.clear(cx, r.by_ref())?;
            norms.coupled = fused.norm(cx, r.view())?;
        }
        let operands = [weights, r.view()].map(Operand::Other);
        Map::Multiply.run(cx, Default::default(), operands, self.scratch.by_ref())?;
        norms.weighted = fused.norm(cx, self.scratch.view())?;
        Ok(norms)
    }
}
