//! One cycle of a method, which solves for a correction to each right-hand side's solution.
//!
//! It gets the residual scaled by a power of two to near unit length, so the size of b cannot
//! overflow a sum. A badly scaled matrix is scaled too.

use super::criterion::largest_condition;
use super::cycle::{Cycle, Operators, Task};
use super::driver::{Driver, Report, Weighing, worst};
use super::monitor::{Goal, Limits, Reading, Track};
use super::scaling::{Equilibration, Scaling, multiply_in_place};
use super::verdict::{Rules, Side};
use super::{KrylovMethod, SolveResult, SolveStatus, bicgstab, cg, gmres, minres};
use crate::device::{Array, OptionalArray, ViewMut};
use crate::error::Result;
use crate::operator::Operator;
use crate::ops::residual::RowSizes;
use crate::primitives::vectors::typed::{Map, Operand, axpby, power_of_two, scale};
use crate::scalar::Scalar;

impl<T: Scalar> Driver<'_, T> {
    /// A power of two near the size of A's entries, if that is far from 1, and else 1.
    pub fn matrix_scale(&mut self, sizes: Option<&RowSizes<T>>, sides: &[Side]) -> Result<f64> {
        let size = match sizes {
            Some(sizes) => 1.0 / (sizes.least_weight.sqrt() * sizes.greatest_weight.sqrt()),
            None => {
                let column = sides
                    .iter()
                    .position(|side| side.verdict.is_none())
                    .unwrap_or(0);
                let own = self.range(column);
                let mut unit_r = self.correction.by_ref().slice(own.clone());
                let factor = 1.0 / nearest_power(sides[column].norms.plain, self.rules);
                axpby(
                    self.cx,
                    factor,
                    self.r.view().slice(own.clone()),
                    0.0,
                    unit_r.by_ref(),
                )?;
                let mut product = self.spare.by_ref().slice(own);
                self.a.apply(self.cx, unit_r.view(), product.by_ref())?;
                self.fused.norm(self.cx, product.view())?
            }
        };
        let widest_exponent = if self.rules.precision.is_single {
            32.0
        } else {
            200.0
        };
        let is_extreme = size.is_normal() && size.log2().abs() > widest_exponent;
        Ok(if is_extreme {
            nearest_power(size, self.rules)
        } else {
            1.0
        })
    }

    /// Solves for the corrections. Gives how the cycle ended for each side that took part.
    pub fn run_cycle(
        &mut self,
        sides: &[Side],
        sizes: Option<&RowSizes<T>>,
        weighing: Option<&Weighing<'_, T>>,
        matrix_scale: f64,
        report: Report<'_>,
    ) -> Result<Vec<Option<CycleEnd>>> {
        let Self { cx, rules, .. } = *self;
        let method = rules.options.method;
        let weighing = weighing.filter(|_| rules.is_weighted);
        // A symmetric method must keep its matrix, so it weighs its residuals instead.
        let row_weights = weighing
            .filter(|_| !method.is_symmetric())
            .map(|weighing| weighing.weights.view());
        let mut norm_weights = match weighing {
            Some(_) if method.is_symmetric() => Some(cx.zeros(self.r.len())?),
            _ => None,
        };
        let matrix_scale = if row_weights.is_some() {
            1.0
        } else {
            matrix_scale
        };
        if let Some(weights) = row_weights {
            multiply_in_place(cx, weights, self.r.by_ref())?;
        }

        let mut goals = Vec::new();
        let mut units = Vec::new();
        for (column, side) in sides.iter().enumerate() {
            let own = self.range(column);
            let r = self.r.by_ref().slice(own.clone());
            let goal = side.verdict.is_none().then(|| side.goal(rules));
            let size = if row_weights.is_some() {
                side.norms.weighted
            } else {
                side.norms.coupled
            };
            let unit = nearest_power(size, rules);
            let mut norm_unit = unit;
            match goal {
                Some(_) => scale(cx, 1.0 / unit, r)?,
                None => cx.zero(r)?,
            }
            if let (Some(_), Some(weighing), Some(scaled)) = (goal, weighing, &mut norm_weights) {
                // These weights keep the length of r near 1.
                let weight_unit = nearest_power(side.norms.weighted / side.norms.coupled, rules);
                let weights = weighing.weights.view().slice(own.clone());
                axpby(
                    cx,
                    1.0 / weight_unit,
                    weights,
                    0.0,
                    scaled.view_mut().slice(own),
                )?;
                norm_unit *= weight_unit;
            }
            goals.push(goal.map(|goal| Goal {
                first_residual: goal.first_residual / norm_unit,
                target_residual: goal.target_residual / norm_unit,
            }));
            units.push(unit);
        }

        let uniform = (matrix_scale != 1.0)
            .then(|| self.filled(1.0 / matrix_scale))
            .transpose()?;
        let left_factors = row_weights.or(uniform.view().present());
        let mut equilibration =
            weighing.map(|weighing| Equilibration(weighing.sizes.weights.view()));
        let mut room = left_factors
            .map(|factors| cx.array(factors.len()))
            .transpose()?;
        let least_row_size = sizes.map_or(0.0, |sizes| match row_weights {
            Some(_) => {
                sides
                    .iter()
                    .map(|side| side.criterion.weight_range[1])
                    .fold(sizes.greatest_weight, f64::min)
                    / sizes.greatest_weight
            }
            None => 1.0 / (sizes.greatest_weight * matrix_scale),
        });
        let limits = self.limits(sides, least_row_size, sizes);
        let (mut scaled_a, mut scaled_m);
        let mut a: &mut dyn Operator<T> = &mut *self.a;
        let mut m: Option<&mut dyn Operator<T>> = match &mut self.m {
            Some(m) => Some(&mut **m),
            None => equilibration
                .as_mut()
                .map(|equilibration| equilibration as _),
        };
        if let Some(factors) = left_factors {
            scaled_a = Scaling::After(a, factors);
            scaled_m = m.map(|m| Scaling::Before(m, factors, room.view_mut()));
            a = &mut scaled_a;
            m = scaled_m.as_mut().map(|m| m as _);
        }

        let mut report_tracks = |tracks: &[Track]| {
            let running = sides
                .iter()
                .zip(tracks)
                .filter(|(_, track)| track.is_running());
            let estimates = running.map(|(side, track)| SolveResult {
                status: SolveStatus::Running,
                iterations: side.iterations + track.reading.iterations,
                relative_residual: side.norms.coupled / side.criterion.b_norm
                    * (track.reading.residual / track.goal.first_residual),
            });
            worst(estimates).map_or(Ok(()), &mut *report)
        };
        let task = Task {
            goals: &goals,
            limits,
            iteration_cost: self.iteration_cost,
            report: &mut report_tracks,
        };
        let operators = Operators {
            a,
            m: m.map(|m| m as _),
            weights: norm_weights.view(),
        };
        let mut cycle = Cycle::new(cx, operators, self.fused, task)?;
        let [x, r, spare] =
            [&mut self.correction, &mut self.r, &mut self.spare].map(ViewMut::by_ref);
        match method {
            KrylovMethod::ConjugateGradient => cg::run(&mut cycle, x, r, spare),
            KrylovMethod::BiCgStab => bicgstab::run(&mut cycle, x, r, spare),
            KrylovMethod::Minres => minres::run(&mut cycle, x, r, spare),
            KrylovMethod::Gmres => gmres::run(&mut cycle, x, r, spare, false),
            KrylovMethod::FlexibleGmres => gmres::run(&mut cycle, x, r, spare, true),
        }?;
        let ends = cycle
            .tracks()
            .iter()
            .zip(&goals)
            .zip(units)
            .map(|((track, goal), unit)| {
                goal.map(|_| CycleEnd {
                    reading: track.reading,
                    unit: unit / matrix_scale,
                })
            });
        Ok(ends.collect())
    }

    /// The size is that of the smallest row of the matrix as the cycle sees it, or zero if that is not
    /// known.
    fn limits(&self, sides: &[Side], least_row_size: f64, sizes: Option<&RowSizes<T>>) -> Limits {
        let Rules {
            options,
            precision,
            cycle_length,
            ..
        } = self.rules;
        let running = sides.iter().filter(|side| side.verdict.is_none());
        let most_taken = running.map(|side| side.iterations).max().unwrap_or(0);
        let patience = match options.method {
            _ if options.has_fixed_steps() => usize::MAX,
            // Its norm falls at least every second iteration.
            KrylovMethod::Minres => 100,
            // Their residuals can rest or rise for long, but in exact arithmetic they would be done by now.
            KrylovMethod::ConjugateGradient | KrylovMethod::BiCgStab => {
                100 + 10 * self.fused.part.total
            }
            // Each restart is judged instead.
            KrylovMethod::Gmres | KrylovMethod::FlexibleGmres => usize::MAX,
        };
        // Mixed units make x and the residual grow, with no loss of accuracy.
        let slack = if options.has_fixed_steps() {
            f64::INFINITY
        } else {
            1.0 / sizes.map_or(1.0, RowSizes::least_pivot)
        };
        Limits {
            x_norm: slack * largest_condition(precision) / least_row_size,
            iterations: (options.max_iterations - most_taken).min(cycle_length),
            patience,
            growth: slack / precision.epsilon,
        }
    }

    fn filled(&self, value: f64) -> Result<Array<T>> {
        let mut array = self.cx.array(self.r.len())?;
        let factors = [T::Sum::from_complex(value.into()); 2];
        Map::Fill.run(self.cx, factors, [Operand::InPlace; 2], array.view_mut())?;
        Ok(array)
    }
}

pub(super) struct CycleEnd {
    pub reading: Reading,
    /// What the correction must be multiplied by.
    pub unit: f64,
}

/// A power of two near a size, whose reciprocal the element type can hold too.
fn nearest_power(size: f64, rules: Rules<'_>) -> f64 {
    power_of_two(rules.precision.bounded(size).log2() as i32)
}
