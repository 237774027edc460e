//! The passes on the CPU. A task runs each part of a pass on a strip that stays in the L1 cache, and then moves on.

use std::ops::Range;
use std::slice::{from_raw_parts, from_raw_parts_mut};

use num_complex::Complex64;

use super::SolveStatus;
use super::pass::{Kind, Pass};
use super::rules::{COEFFICIENTS, R, Rule, Scalars};
use crate::arithmetic::wide_dot;
use crate::device::cpu::for_each_range;
use crate::scalar::Scalar;

/// The elements of a task, and of a strip. They are fixed, so no sum depends on the threads.
pub(super) const TASK: usize = 4096;
const STRIP: usize = 512;

/// # Safety
/// As for [`Passes::run`](super::pass::Passes::run), on the CPU, with `T` as the element type.
pub(super) unsafe fn run<T: Scalar>(kind: Kind, pass: &Pass) {
    let (line, count, head) = (pass.line as usize, pass.count as usize, pass.scalars as *mut Scalars);
    // SAFETY: the lines follow the scalars.
    let (scalars, lines) =
        unsafe { (&mut *head, from_raw_parts_mut(head.add(1).cast::<Complex64>(), (R + line - 1) * line)) };
    if pass.always == 0 && scalars.status != SolveStatus::Running {
        return;
    }
    let factors = [pass.a, pass.b, pass.c, pass.e].map(|slot| T::from_complex(scalars.get(slot)));
    let width = if kind == Kind::Project { count } else { 2 };
    // SAFETY: the caller's promises, and each task has its own elements and sums.
    for_each_range(pass.len, TASK, |task| unsafe {
        let sums =
            from_raw_parts_mut((pass.partials as *mut Complex64).add(task.start / TASK * width), width);
        sums.fill(Complex64::ZERO);
        for first in task.clone().step_by(STRIP) {
            let strip = Strip(first..task.end.min(first + STRIP));
            let basis = (0..count).map(|k| strip.read::<T>(pass.w + k * pass.len * size_of::<T>()));
            match kind {
                Kind::Update => strip.update(pass, factors, sums),
                Kind::Project => {
                    sums.iter_mut().zip(basis).for_each(|(sum, v)| *sum += wide_dot(v, strip.read(pass.y)))
                }
                Kind::Subtract => {
                    let y = strip.write(pass.y);
                    basis
                        .zip(&lines[COEFFICIENTS * line..])
                        .for_each(|(v, &factor)| add(y, T::from_complex(-factor), v));
                    sums[0] += wide_dot(y, y);
                }
            }
        }
    });
    // SAFETY: every task has left its sums.
    let partials =
        unsafe { from_raw_parts(pass.partials as *const Complex64, pass.len.div_ceil(TASK) * width) };
    let total = |k: usize| partials[k..].iter().step_by(width).sum::<Complex64>();
    if kind != Kind::Project {
        return scalars.apply(pass.rule, total(0).re, total(1), lines, line);
    }
    for k in 0..count {
        let (sum, entry) = (total(k), (R + count - 1) * line + k);
        (lines[COEFFICIENTS * line + k], lines[entry]) =
            (sum, if pass.adds == 0 { sum } else { lines[entry] + sum });
    }
}

/// y += factor x.
fn add<T: Scalar>(y: &mut [T], factor: T, x: &[T]) {
    y.iter_mut().zip(x).for_each(|(y, &x)| *y = *y + factor * x);
}

struct Strip(Range<usize>);

impl Strip {
    /// These elements of a vector, or none if its address is 0.
    ///
    /// # Safety
    /// Nothing writes them meanwhile.
    unsafe fn read<'a, T>(&self, vector: usize) -> &'a [T] {
        if vector == 0 {
            return &[];
        }
        // SAFETY: the caller's promise.
        unsafe { from_raw_parts((vector as *const T).add(self.0.start), self.0.len()) }
    }

    /// # Safety
    /// Nothing else uses them meanwhile.
    unsafe fn write<'a, T>(&self, vector: usize) -> &'a mut [T] {
        if vector == 0 {
            return &mut [];
        }
        // SAFETY: the caller's promise.
        unsafe { from_raw_parts_mut((vector as *mut T).add(self.0.start), self.0.len()) }
    }

    /// # Safety
    /// These elements of the pass's vectors are this task's alone.
    unsafe fn update<T: Scalar>(&self, pass: &Pass, [a, b, c, e]: [T; 4], sums: &mut [Complex64]) {
        let mut buffer = [T::zero(); STRIP];
        // SAFETY: the caller's promise. u, which may be y or z, is done with before they are borrowed.
        let (y, z, [w, s, t, d]) = unsafe {
            add(self.write(pass.x), a, self.read(pass.u));
            (
                self.write::<T>(pass.y),
                self.write::<T>(pass.z),
                [pass.w, pass.s, pass.t, pass.d].map(|vector| self.read::<T>(vector)),
            )
        };
        if pass.scales_w != 0 {
            y.iter_mut().zip(w).zip(d).for_each(|((y, &w), &d)| *y = b * *y + c * (d * w));
        } else if pass.writes_y != 0 && w.is_empty() {
            y.iter_mut().for_each(|y| *y = b * *y);
        } else if pass.writes_y != 0 {
            y.iter_mut().zip(w).for_each(|(y, &w)| *y = b * *y + c * w);
        }
        add(y, e, s);
        let scaled = if z.is_empty() { &mut buffer[..y.len()] } else { z };
        if pass.z != 0 || pass.rule != Rule::None {
            scaled.iter_mut().zip(&*y).zip(d).for_each(|((z, &y), &d)| *z = d * y);
        }
        if pass.rule != Rule::None {
            let square = wide_dot(y, y);
            sums[0] += square;
            sums[1] += match (t, d) {
                ([], []) => square,
                ([], _) => wide_dot(y, scaled),
                _ => wide_dot(t, y),
            };
        }
    }
}
