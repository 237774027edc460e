//! The scalars of an iteration, which live on the device, and how they change after each pass.
//!
//! kernels/krylov/rules.cuh mirrors this file. Scalars are complex and double, whatever the vectors hold.

use num_complex::Complex64;

use super::SolveStatus::{self, Breakdown, Converged, Indefinite, IterationLimit, Running};
use crate::arithmetic::quotient;

#[derive(Clone, Copy, Default)]
#[repr(i32)]
pub(super) enum Slot {
    #[default]
    Zero,
    One,
    Alpha,
    MinusAlpha,
    Beta,
    Omega,
    MinusOmega,
    /// -beta omega.
    Mix,
    Rho,
    /// p* A p.
    Curvature,
    /// What makes the newest basis vector a unit one.
    Scale,
}

/// What a pass's two sums, a squared norm and a dot product, mean.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
#[repr(i32)]
pub(super) enum Rule {
    #[default]
    None,
    /// alpha = rho / (p* A p).
    CgStep,
    /// The norm is the residual's.
    CgTest,
    /// rho' = r* z, and beta = rho' / rho.
    CgDirection,
    CgTestAndDirection,
    /// rho = r0* r.
    BiStart,
    /// alpha = rho / (r0* v).
    BiStep,
    /// The norm is that of the residual after half an iteration.
    BiHalf,
    /// omega = (t* s) / (t* t).
    BiOmega,
    /// The norm is the residual's; rho' = r0* r, and beta = (rho' / rho) (alpha / omega).
    BiTest,
    /// The norm is the first residual's.
    ArnoldiStart,
    /// The norm ends a column of the Hessenberg matrix, which Givens rotations make a column of R.
    Arnoldi,
    /// The coefficients become -R^-1 times the rotated right-hand side.
    BackSubstitute,
}

/// How one cycle of a method stands.
#[derive(Clone, Copy)]
#[repr(C, align(16))]
pub(super) struct Scalars {
    pub status: SolveStatus,
    pub iterations: i32,
    limit: i32,
    /// The thread blocks that have ended their share of a pass.
    arrived: u32,
    pub residual: f64,
    target: f64,
    slots: [Complex64; Slot::Scale as usize + 1],
}

/// The lines of numbers that follow the scalars for GMRES. Column j of R is line `R + j`.
pub(super) const COEFFICIENTS: usize = 0;
const COSINES: usize = 1;
const SINES: usize = 2;
const RHS: usize = 3;
pub(super) const R: usize = 4;

impl Scalars {
    pub fn new(target: f64, limit: usize) -> Self {
        let mut slots = [Complex64::ZERO; _];
        slots[Slot::One as usize] = Complex64::ONE;
        Self { status: Running, iterations: 0, limit: limit as i32, arrived: 0, residual: 0.0, target, slots }
    }

    pub fn get(&self, slot: Slot) -> Complex64 {
        self.slots[slot as usize]
    }

    fn set(&mut self, slot: Slot, value: impl Into<Complex64>) {
        self.slots[slot as usize] = value.into();
    }

    /// The next slot holds the negative.
    fn set_with_negative(&mut self, slot: Slot, value: Complex64) {
        self.slots[slot as usize..][..2].copy_from_slice(&[value, -value]);
    }

    fn stop_if(&mut self, condition: bool, status: SolveStatus) {
        if condition {
            self.status = status;
        }
    }

    fn count_iteration(&mut self, residual: f64) {
        (self.residual, self.iterations) = (residual, self.iterations + 1);
        self.stop_if(self.iterations >= self.limit, IterationLimit);
        self.stop_if(!residual.is_finite(), Breakdown);
        self.stop_if(residual <= self.target, Converged);
    }

    /// Replaces a number that a definite system keeps on one side of zero, and says whether it stayed there.
    fn keep_sign(&mut self, slot: Slot, value: f64) -> bool {
        let earlier = self.get(slot).re;
        self.set(slot, value);
        self.stop_if(value == 0.0 || earlier != 0.0 && (value < 0.0) != (earlier < 0.0), Indefinite);
        self.stop_if(!value.is_finite(), Breakdown);
        self.status == Running
    }

    /// `lines` are `line` long each.
    pub fn apply(&mut self, rule: Rule, square: f64, dot: Complex64, lines: &mut [Complex64], line: usize) {
        let (norm, rho) = (square.sqrt(), self.get(Slot::Rho));
        match rule {
            Rule::None => {}
            Rule::CgStep => {
                let alpha = if self.keep_sign(Slot::Curvature, dot.re) { rho.re / dot.re } else { 0.0 };
                self.set_with_negative(Slot::Alpha, alpha.into());
            }
            Rule::CgTest | Rule::CgTestAndDirection => {
                self.count_iteration(norm);
                if rule == Rule::CgTestAndDirection && self.status == Running {
                    self.apply(Rule::CgDirection, square, dot, lines, line);
                }
            }
            Rule::CgDirection => {
                self.set(Slot::Beta, if rho.re == 0.0 { 0.0 } else { dot.re / rho.re });
                self.keep_sign(Slot::Rho, dot.re);
            }
            Rule::BiStart => self.set(Slot::Rho, dot),
            Rule::BiStep | Rule::BiOmega => {
                let (slot, step) = if rule == Rule::BiStep {
                    (Slot::Alpha, quotient(rho, dot))
                } else {
                    (Slot::Omega, dot.conj() / square)
                };
                self.stop_if(!step.is_finite() || step == Complex64::ZERO, Breakdown);
                self.set_with_negative(slot, step);
            }
            Rule::BiHalf if norm <= self.target => self.count_iteration(norm),
            Rule::BiHalf => {}
            Rule::BiTest => {
                self.count_iteration(norm);
                self.stop_if(self.status == Running && dot.norm() <= 1e-17 * norm, Breakdown);
                self.set(
                    Slot::Beta,
                    quotient(dot, rho) * quotient(self.get(Slot::Alpha), self.get(Slot::Omega)),
                );
                self.set(Slot::Mix, self.get(Slot::Beta) * self.get(Slot::MinusOmega));
                self.set(Slot::Rho, dot);
            }
            Rule::ArnoldiStart => {
                self.set(Slot::Scale, 1.0 / norm);
                lines[RHS * line] = norm.into();
            }
            Rule::Arnoldi => self.add_arnoldi_column(norm, lines, line),
            Rule::BackSubstitute => {
                for i in (0..self.iterations as usize).rev() {
                    let known = (i + 1..self.iterations as usize)
                        .map(|j| lines[(R + j) * line + i] * lines[COEFFICIENTS * line + j]);
                    lines[COEFFICIENTS * line + i] =
                        -(lines[RHS * line + i] + known.sum::<Complex64>()) / lines[(R + i) * line + i].re;
                }
            }
        }
    }

    fn add_arnoldi_column(&mut self, norm: f64, lines: &mut [Complex64], line: usize) {
        let j = self.iterations as usize;
        let [cosines, sines, rhs, column] = [COSINES, SINES, RHS, R + j].map(|number| number * line);
        let (mut last, mut largest) = (lines[column], norm);
        for i in 0..j {
            let (cosine, sine, next) = (lines[cosines + i], lines[sines + i], lines[column + i + 1]);
            (lines[column + i], last) = (cosine * last + sine * next, cosine.conj() * next - sine * last);
            largest = largest.max(lines[column + i].l1_norm());
        }
        let length = last.norm().hypot(norm);
        // The new vector adds nothing to the space that the earlier ones' products span.
        if length <= 1e-15 * largest || !length.is_finite() {
            return self.status = Breakdown;
        }
        let (cosine, sine) = (last.conj() / length, Complex64::from(norm / length));
        (lines[cosines + j], lines[sines + j], lines[column + j]) = (cosine, sine, length.into());
        (lines[rhs + j], lines[rhs + j + 1]) = (cosine * lines[rhs + j], -sine * lines[rhs + j]);
        self.set(Slot::Scale, 1.0 / norm);
        self.count_iteration(lines[rhs + j + 1].norm());
    }
}
