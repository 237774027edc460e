//! The fused operations on the CPU, which take the kernels' own arguments.
//!
//! A task runs each part of an operation on a strip that stays in the L1 cache, and then moves on.
//! Tasks and strips have fixed lengths, so no sum depends on the threads.

use std::ops::Range;

use num_complex::Complex64;

use crate::arithmetic::wide_dot;
use crate::device::cpu::{Chunks, for_each_part, ranges};
use crate::device::cuda::kernels::{
    EncodedFormula, KrylovAdvance, KrylovDot, KrylovProject, KrylovStep, KrylovSubtract,
    KrylovUpdate,
};
use crate::device::{View, ViewMut};
use crate::scalar::Scalar;
use crate::solvers::krylov::scalars::{Scalars, Sums, first_stop};

const TASK: usize = 4096;
const STRIP: usize = 512;

pub(super) fn task_count(len: usize) -> usize {
    len.div_ceil(TASK)
}

/// An operation that is to run, on one right-hand side.
struct Running<'a, T> {
    scalars: &'a mut [Complex64],
    partials: &'a mut [Complex64],
    coefficients: [T; 3],
    results: usize,
    len: usize,
    column: usize,
    columns: usize,
}

/// Makes the tests, and runs `operation` on each column that has not stopped before this iteration.
fn for_each_column<T: Scalar>(
    step: KrylovStep<'_>,
    columns: usize,
    mut operation: impl FnMut(Running<'_, T>),
) {
    let scalars = step.scalars.host();
    let partials = step.partials.host();
    for column in 0..columns {
        let own = Scalars {
            all: scalars,
            column,
            columns,
        };
        let stop = first_stop(own, &step.tests[..step.test_count]);
        let coefficients = step
            .coefficients
            .map(|ratio| T::from_complex(ratio.evaluate(own)));
        if let Some(stop) = stop {
            scalars[column] = stop.to_scalar();
            if step.iteration >= stop.iterations {
                continue;
            }
        }
        operation(Running {
            scalars,
            partials,
            coefficients,
            results: step.results,
            len: step.length,
            column,
            columns,
        });
    }
}

impl<T: Scalar> Running<'_, T> {
    /// This column's vector of an operand. That of an absent operand is empty.
    fn own<'v>(&self, operand: View<'v, T>) -> &'v [T] {
        strip(operand.host(), &self.range())
    }

    fn own_mut<'v>(&self, operand: &'v mut ViewMut<'_, T>) -> &'v mut [T] {
        operand
            .by_ref()
            .host()
            .get_mut(self.range())
            .unwrap_or_default()
    }

    fn range(&self) -> Range<usize> {
        self.column * self.len..(self.column + 1) * self.len
    }

    /// This column's vectors of a basis.
    fn basis<'v>(&self, basis: View<'v, T>) -> impl Iterator<Item = &'v [T]> + Clone + use<'v, T> {
        basis
            .host()
            .chunks(self.len)
            .skip(self.column)
            .step_by(self.columns)
    }

    fn set_result(&mut self, offset: usize, value: Complex64) {
        self.scalars[(self.results + offset) * self.columns + self.column] = value;
    }

    /// Runs `body` on each strip, with its range, its parts of the two outputs and its task's
    /// `width` running sums.
    fn for_each_strip(
        &mut self,
        outputs: [&mut [T]; 2],
        width: usize,
        body: impl Fn(Range<usize>, [&mut [T]; 2], &mut [Complex64]) + Sync,
    ) {
        let len = self.len;
        let [first, second] = outputs.map(|output| Chunks::new(output, TASK));
        let parts = ((first, second), Chunks::new(self.partials, width));
        for_each_part(task_count(len), parts, |task, ((first, second), sums)| {
            sums.fill(Complex64::ZERO);
            let start = task * TASK;
            for strip in ranges(TASK.min(len - start), STRIP) {
                let outputs = [&mut *first, &mut *second]
                    .map(|output| output.get_mut(strip.clone()).unwrap_or_default());
                body(start + strip.start..start + strip.end, outputs, sums);
            }
        });
    }

    /// Sum number `place` of `width`, over all tasks.
    fn total(&self, place: usize, width: usize) -> Complex64 {
        self.partials[place..task_count(self.len) * width]
            .iter()
            .step_by(width)
            .sum()
    }

    /// For a pass whose two sums were a square and an inner product.
    fn store_sums(mut self) {
        let values = Sums::values(self.total(0, 2).re, self.total(1, 2));
        for (offset, value) in values.into_iter().enumerate() {
            self.set_result(offset, value);
        }
    }
}

/// A strip of a vector. That of an absent vector is empty.
fn strip<'a, T>(vector: &'a [T], range: &Range<usize>) -> &'a [T] {
    vector.get(range.clone()).unwrap_or_default()
}

/// y += factor x.
fn add<T: Scalar>(y: &mut [T], factor: T, x: &[T]) {
    y.iter_mut().zip(x).for_each(|(y, &x)| *y = *y + factor * x);
}

/// result = factors y, element by element.
fn multiply<'r, T: Scalar>(factors: &[T], y: &[T], result: &'r mut [T]) -> &'r [T] {
    let result = &mut result[..y.len()];
    for ((result, &factor), &y) in result.iter_mut().zip(factors).zip(y) {
        *result = factor * y;
    }
    result
}

pub(super) fn formulas(scalars: &mut [Complex64], columns: usize, formulas: &[EncodedFormula]) {
    for formula in formulas {
        for column in 0..columns {
            let value = formula.evaluate(Scalars {
                all: scalars,
                column,
                columns,
            });
            scalars[formula.result as usize * columns + column] = value.into();
        }
    }
}

pub(super) fn dot<T: Scalar>(KrylovDot { step, x, y }: KrylovDot<'_, T>, columns: usize) {
    for_each_column(step, columns, |mut pass| {
        let [x, y] = [x, y].map(|operand| pass.own(operand));
        pass.for_each_strip(Default::default(), 2, |range, _, sums| {
            let x = strip(x, &range);
            sums[0] += wide_dot(x, x);
            sums[1] += wide_dot(x, strip(y, &range));
        });
        pass.store_sums();
    });
}

pub(super) fn update<T: Scalar>(arguments: KrylovUpdate<'_, T>, columns: usize) {
    let KrylovUpdate {
        step,
        mut y,
        u,
        v,
        diagonal,
        mut scaled,
        other,
        reads_y,
        has_sums,
        other_is_weights,
    } = arguments;
    for_each_column(step, columns, |mut pass| {
        let [of_y, of_u, of_v] = pass.coefficients;
        let inputs = [pass.own(u), pass.own(v), diagonal.host(), pass.own(other)];
        let outputs = [pass.own_mut(&mut y), pass.own_mut(&mut scaled)];
        pass.for_each_strip(outputs, 2, |range, [y, scaled], sums| {
            let [u, v, diagonal, other] = inputs.map(|vector| strip(vector, &range));
            if !reads_y {
                y.fill(T::zero());
            }
            if u.is_empty() {
                y.iter_mut().for_each(|y| *y = of_y * *y);
            }
            y.iter_mut()
                .zip(u)
                .for_each(|(y, &u)| *y = of_y * *y + of_u * u);
            add(y, of_v, v);

            let y = &*y;
            let mut unstored;
            let z = match (diagonal, scaled) {
                ([], []) => y,
                ([], scaled) => {
                    scaled.copy_from_slice(y);
                    y
                }
                (_, []) => {
                    unstored = [T::zero(); STRIP];
                    multiply(diagonal, y, &mut unstored)
                }
                (_, scaled) => multiply(diagonal, y, scaled),
            };
            if has_sums && other_is_weights {
                let mut room = [T::zero(); STRIP];
                let weighted = multiply(other, y, &mut room);
                sums[0] += wide_dot(weighted, weighted);
                sums[1] += wide_dot(y, z);
            } else if has_sums {
                let square = wide_dot(y, y);
                sums[0] += square;
                sums[1] += match (other, diagonal) {
                    ([], []) => square,
                    ([], _) => wide_dot(y, z),
                    _ => wide_dot(other, z),
                };
            }
        });
        if has_sums {
            pass.store_sums();
        }
    });
}

pub(super) fn advance<T: Scalar>(arguments: KrylovAdvance<'_, T>, columns: usize) {
    let KrylovAdvance {
        step,
        mut x,
        mut direction,
        z,
        diagonal,
    } = arguments;
    for_each_column(step, columns, |mut pass| {
        let [alpha, beta, _] = pass.coefficients;
        let z = pass.own(z);
        let outputs = [pass.own_mut(&mut x), pass.own_mut(&mut direction)];
        pass.for_each_strip(outputs, 0, |range, [x, p], _| {
            add(x, alpha, p);
            let pairs = p.iter_mut().zip(strip(z, &range));
            match strip(diagonal.host(), &range) {
                [] => pairs.for_each(|(p, &z)| *p = z + beta * *p),
                diagonal => pairs
                    .zip(diagonal)
                    .for_each(|((p, &z), &diagonal)| *p = diagonal * z + beta * *p),
            }
        });
    });
}

pub(super) fn project<T: Scalar>(arguments: KrylovProject<'_, T>, columns: usize) {
    let KrylovProject {
        step,
        basis,
        y,
        count,
    } = arguments;
    for_each_column(step, columns, |mut pass| {
        let basis = pass.basis(basis);
        let y = pass.own(y);
        pass.for_each_strip(Default::default(), count, |range, _, sums| {
            for (sum, vector) in sums.iter_mut().zip(basis.clone()) {
                *sum += wide_dot(strip(vector, &range), strip(y, &range));
            }
        });
        for place in 0..count {
            pass.set_result(place, pass.total(place, count));
        }
    });
}

pub(super) fn subtract<T: Scalar>(arguments: KrylovSubtract<'_, T>, columns: usize) {
    let KrylovSubtract {
        step,
        basis,
        mut y,
        weights,
        ..
    } = arguments;
    for_each_column(step, columns, |mut pass| {
        let basis = pass.basis(basis);
        // The pass does not use the scalars until it stores its sums.
        let scalars = std::mem::take(&mut pass.scalars);
        let own = Scalars {
            all: scalars,
            column: pass.column,
            columns,
        };
        pass.for_each_strip([pass.own_mut(&mut y), &mut []], 2, |range, [y, _], sums| {
            for (place, vector) in (weights..).zip(basis.clone()) {
                if own.at(place) != Complex64::ZERO {
                    add(y, T::from_complex(-own.at(place)), strip(vector, &range));
                }
            }
            sums[0] += wide_dot(y, y);
        });
        Running { scalars, ..pass }.store_sums();
    });
}
