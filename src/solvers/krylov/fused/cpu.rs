//! The fused operations on the CPU, which take the kernels' own arguments.
//!
//! A task runs each part of an operation on a strip that stays in the L1 cache, and then moves on.
//! Tasks and strips have fixed lengths, so no sum depends on the threads.

use std::ops::Range;

use num_complex::Complex64;

use crate::arithmetic::wide_dot;
use crate::device::View;
use crate::device::cpu::{Chunks, for_each_part, ranges};
use crate::device::cuda::kernels::{
    KrylovAdvance, KrylovDot, KrylovProject, KrylovStep, KrylovSubtract, KrylovUpdate,
};
use crate::scalar::Scalar;
use crate::solvers::krylov::scalars::{Sums, first_stop};

const TASK: usize = 4096;
const STRIP: usize = 512;

pub(super) fn task_count(len: usize) -> usize {
    len.div_ceil(TASK)
}

/// An operation that is to run.
struct Running<'a, T> {
    scalars: &'a mut [Complex64],
    partials: &'a mut [Complex64],
    coefficients: [T; 3],
    results: usize,
    len: usize,
}

impl<'a, T: Scalar> Running<'a, T> {
    /// Makes the tests. There is nothing to run if the cycle has stopped before this
    /// iteration.
    fn begin(step: KrylovStep<'a>) -> Option<Self> {
        let scalars = step.scalars.host();
        if let Some(stop) = first_stop(scalars, &step.tests[..step.test_count]) {
            scalars[0].re = f64::from_bits(stop.encode());
            if step.iteration >= stop.iterations {
                return None;
            }
        }
        let coefficients = step
            .coefficients
            .map(|ratio| T::from_complex(ratio.evaluate(scalars)));
        Some(Self {
            scalars,
            partials: step.partials.host(),
            coefficients,
            results: step.results,
            len: step.length,
        })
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
    fn store_sums(self) {
        let values = Sums::values(self.total(0, 2).re, self.total(1, 2));
        self.scalars[self.results..][..Sums::SLOTS].copy_from_slice(&values);
    }
}

/// A strip of a vector. That of an absent vector is empty.
fn strip<'a, T: Scalar>(vector: View<'a, T>, range: &Range<usize>) -> &'a [T] {
    vector.host().get(range.clone()).unwrap_or_default()
}

/// y += factor x.
fn add<T: Scalar>(y: &mut [T], factor: T, x: &[T]) {
    y.iter_mut().zip(x).for_each(|(y, &x)| *y = *y + factor * x);
}

pub(super) fn dot<T: Scalar>(KrylovDot { step, x, y }: KrylovDot<'_, T>) {
    let Some(mut pass) = Running::<T>::begin(step) else {
        return;
    };
    pass.for_each_strip(Default::default(), 2, |range, _, sums| {
        let x = strip(x, &range);
        sums[0] += wide_dot(x, x);
        sums[1] += wide_dot(x, strip(y, &range));
    });
    pass.store_sums();
}

pub(super) fn update<T: Scalar>(arguments: KrylovUpdate<'_, T>) {
    let KrylovUpdate {
        step,
        y,
        u,
        v,
        diagonal,
        scaled,
        other,
        reads_y,
        has_sums,
    } = arguments;
    let Some(mut pass) = Running::<T>::begin(step) else {
        return;
    };
    let [of_y, of_u, of_v] = pass.coefficients;
    pass.for_each_strip([y.host(), scaled.host()], 2, |range, [y, scaled], sums| {
        let [u, v, diagonal, other] = [u, v, diagonal, other].map(|vector| strip(vector, &range));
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
        let z = if diagonal.is_empty() {
            y
        } else {
            let z = if scaled.is_empty() {
                unstored = [T::zero(); STRIP];
                &mut unstored[..y.len()]
            } else {
                scaled
            };
            z.iter_mut()
                .zip(y)
                .zip(diagonal)
                .for_each(|((z, &y), &diagonal)| *z = diagonal * y);
            z
        };
        if has_sums {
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
}

pub(super) fn advance<T: Scalar>(
    KrylovAdvance {
        step,
        x,
        direction,
        z,
        diagonal,
    }: KrylovAdvance<'_, T>,
) {
    let Some(mut pass) = Running::<T>::begin(step) else {
        return;
    };
    let [alpha, beta, _] = pass.coefficients;
    pass.for_each_strip([x.host(), direction.host()], 0, |range, [x, p], _| {
        add(x, alpha, p);
        let pairs = p.iter_mut().zip(strip(z, &range));
        match strip(diagonal, &range) {
            [] => pairs.for_each(|(p, &z)| *p = z + beta * *p),
            diagonal => pairs
                .zip(diagonal)
                .for_each(|((p, &z), &diagonal)| *p = diagonal * z + beta * *p),
        }
    });
}

pub(super) fn project<T: Scalar>(
    KrylovProject {
        step,
        basis,
        y,
        count,
    }: KrylovProject<'_, T>,
) {
    let Some(mut pass) = Running::<T>::begin(step) else {
        return;
    };
    pass.for_each_strip(Default::default(), count, |range, _, sums| {
        for (sum, vector) in sums.iter_mut().zip(basis.host().chunks(y.len())) {
            *sum += wide_dot(&vector[range.clone()], strip(y, &range));
        }
    });
    for place in 0..count {
        pass.scalars[pass.results + place] = pass.total(place, count);
    }
}

pub(super) fn subtract<T: Scalar>(
    KrylovSubtract {
        step,
        basis,
        y,
        count,
        weights,
    }: KrylovSubtract<'_, T>,
) {
    let Some(mut pass) = Running::<T>::begin(step) else {
        return;
    };
    let len = pass.len;
    // The pass does not use the scalars until it stores its sums.
    let scalars = std::mem::take(&mut pass.scalars);
    let weights = &scalars[weights..][..count];
    pass.for_each_strip([y.host(), &mut []], 2, |range, [y, _], sums| {
        for (&weight, vector) in weights.iter().zip(basis.host().chunks(len)) {
            add(y, T::from_complex(-weight), &vector[range.clone()]);
        }
        sums[0] += wide_dot(y, y);
    });
    Running { scalars, ..pass }.store_sums();
}
