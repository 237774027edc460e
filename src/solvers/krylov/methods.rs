//! The methods, written once for both devices. A cycle of one solves A x = r from x = 0, where r is near unit length.

use num_complex::Complex64;

use super::KrylovMethod::{self, BiCgStab, ConjugateGradient, Gmres};
use super::pass::{Kind, Pass, Passes};
use super::rules::Rule;
use super::rules::Slot::{Alpha, Beta, MinusAlpha, MinusOmega, Mix, Omega, One, Scale};
use crate::device::{RawBuffer, Work};
use crate::error::Result;
use crate::ops::spmv::Operator;
use crate::solvers::preconditioner::Inverse;

/// The places of the vectors. GMRES's basis starts at r, and takes the places of those after it.
pub(super) const X: usize = 0;
const Z: usize = 1;
const SPARE: usize = 2;
pub(super) const RESIDUAL: usize = 3;
const P: usize = 4;
const Q: usize = 5;
const SHADOW: usize = 6;
const T: usize = 7;

/// The vectors that a method needs, with a basis of `columns`.
pub(super) fn vector_count(method: KrylovMethod, columns: usize) -> usize {
    match method {
        ConjugateGradient => Q + 1,
        BiCgStab => T + 1,
        Gmres => RESIDUAL + columns + 1,
    }
}

pub(super) struct Cycle<'a> {
    method: KrylovMethod,
    operator: &'a Operator,
    inverse: Option<&'a Inverse>,
    /// The address of a preconditioner that passes apply themselves, or 0.
    diagonal: usize,
    passes: &'a Passes,
    vectors: &'a [RawBuffer],
    work: &'a Work<'a>,
}

impl<'a> Cycle<'a> {
    /// # Safety
    /// All were made for one matrix and are current. The vectors lie end to end, and the turn covers everything. The
    /// scalars are reset, and GMRES takes no more iterations than its basis has columns.
    pub unsafe fn new(
        method: KrylovMethod,
        operator: &'a Operator,
        inverse: Option<&'a Inverse>,
        passes: &'a Passes,
        vectors: &'a [RawBuffer],
        work: &'a Work<'a>,
    ) -> Self {
        let diagonal = inverse.and_then(Inverse::diagonal).map_or(0, RawBuffer::address);
        Self { method, operator, inverse, diagonal, passes, vectors, work }
    }

    pub fn start(&self) -> Result<()> {
        let (r, d) = (self.at(RESIDUAL), self.diagonal);
        self.clear(X)?;
        match self.method {
            ConjugateGradient => {
                self.clear(P)?;
                self.cg_direction(Pass { y: r, d, ..Pass::default() }, [Rule::None, Rule::CgDirection])
            }
            BiCgStab => {
                [P, Q, SHADOW].into_iter().try_for_each(|vector| self.clear(vector))?;
                self.update(Pass {
                    x: self.at(SHADOW),
                    a: One,
                    u: r,
                    y: r,
                    rule: Rule::BiStart,
                    ..Pass::default()
                })
            }
            Gmres => self.update(Pass { y: r, rule: Rule::ArnoldiStart, ..Pass::default() }),
        }
    }

    /// Queues the cycle's iteration of this number.
    pub fn step(&self, number: usize) -> Result<()> {
        match self.method {
            ConjugateGradient => self.cg_step(),
            BiCgStab => self.bicgstab_step(),
            Gmres => self.gmres_step(number),
        }
    }

    /// Completes x after so many iterations, and gives the vector that holds it.
    pub fn finish(&self, iterations: usize) -> Result<&'a RawBuffer> {
        let always = Pass { always: 1, ..Pass::default() };
        match self.method {
            ConjugateGradient => self.update(Pass { x: self.at(X), a: Alpha, u: self.at(P), ..always })?,
            BiCgStab => {}
            // x = M^-1 V y, where y minimises the residual.
            Gmres => {
                self.update(Pass { rule: Rule::BackSubstitute, ..always })?;
                self.run(
                    Kind::Subtract,
                    Pass { y: self.at(X), w: self.at(RESIDUAL), count: iterations as i32, ..always },
                )?;
                return Ok(&self.vectors[self.precondition(X, always)?]);
            }
        }
        Ok(&self.vectors[X])
    }

    fn cg_step(&self) -> Result<()> {
        let ([x, r, p, q], d, none) =
            ([X, RESIDUAL, P, Q].map(|vector| self.at(vector)), self.diagonal, Pass::default());
        // x += alpha p, left over from the iteration before; p = z + beta p.
        let z = if self.full_inverse().is_some() { self.at(Z) } else { r };
        self.update(Pass {
            x,
            a: Alpha,
            u: p,
            y: p,
            b: Beta,
            c: One,
            w: z,
            d,
            scales_w: (d != 0).into(),
            writes_y: 1,
            ..none
        })?;
        // q = A p; alpha = rho / (p* q).
        self.multiply(P, Q)?;
        self.update(Pass { y: q, t: p, rule: Rule::CgStep, ..none })?;
        // r -= alpha q.
        self.cg_direction(
            Pass { y: r, b: One, c: MinusAlpha, w: q, d, writes_y: 1, ..none },
            [Rule::CgTest, Rule::CgTestAndDirection],
        )
    }

    /// Runs a pass on r, and finds z = M^-1 r and rho = r* z. The pass has the second rule if it can do all that itself.
    fn cg_direction(&self, pass: Pass, [alone, joined]: [Rule; 2]) -> Result<()> {
        if self.full_inverse().is_none() {
            return self.update(Pass { rule: joined, ..pass });
        }
        let z = self.at(self.precondition(RESIDUAL, Pass { rule: alone, ..pass })?);
        self.update(Pass { y: z, t: pass.y, rule: Rule::CgDirection, ..Pass::default() })
    }

    fn bicgstab_step(&self) -> Result<()> {
        let ([x, r, v, shadow, t], none) =
            ([X, RESIDUAL, Q, SHADOW, T].map(|vector| self.at(vector)), Pass::default());
        // p = r + beta (p - omega v); z = M^-1 p; v = A z; alpha = rho / (r0* v).
        let z = self.precondition(P, Pass { b: Beta, c: One, w: r, e: Mix, s: v, writes_y: 1, ..none })?;
        self.multiply(z, Q)?;
        self.update(Pass { y: v, t: shadow, rule: Rule::BiStep, ..none })?;
        // x += alpha z; r -= alpha v; z = M^-1 r; t = A z; omega = (t* r) / (t* t).
        let half = Pass {
            x,
            a: Alpha,
            u: self.at(z),
            b: One,
            c: MinusAlpha,
            w: v,
            writes_y: 1,
            rule: Rule::BiHalf,
            ..none
        };
        let z = self.precondition(RESIDUAL, half)?;
        self.multiply(z, T)?;
        self.update(Pass { y: t, t: r, rule: Rule::BiOmega, ..none })?;
        // x += omega z; r -= omega t.
        self.update(Pass {
            x,
            a: Omega,
            u: self.at(z),
            y: r,
            b: One,
            c: MinusOmega,
            w: t,
            t: shadow,
            writes_y: 1,
            rule: Rule::BiTest,
            ..none
        })
    }

    fn gmres_step(&self, j: usize) -> Result<()> {
        // v(j) becomes a unit vector; v(j + 1) = A M^-1 v(j).
        let z = self.precondition(RESIDUAL + j, Pass { b: Scale, writes_y: 1, ..Pass::default() })?;
        self.multiply(z, RESIDUAL + j + 1)?;
        // Classical Gram-Schmidt, twice, is as accurate as the modified kind and needs four passes however long the basis is.
        let basis = Pass {
            y: self.at(RESIDUAL + j + 1),
            w: self.at(RESIDUAL),
            count: j as i32 + 1,
            ..Pass::default()
        };
        [(0, Rule::None), (1, Rule::Arnoldi)].into_iter().try_for_each(|(adds, rule)| {
            self.run(Kind::Project, Pass { adds, ..basis })?;
            self.run(Kind::Subtract, Pass { rule, ..basis })
        })
    }

    /// Runs an update of `vector`, and gives the place of M^-1 times the result.
    fn precondition(&self, vector: usize, pass: Pass) -> Result<usize> {
        let z = if self.diagonal == 0 { 0 } else { self.at(Z) };
        self.update(Pass { y: self.at(vector), d: self.diagonal, z, ..pass })?;
        if let Some(inverse) = self.full_inverse() {
            // SAFETY: the promises of `new`.
            unsafe {
                inverse.apply(&self.vectors[vector], &self.vectors[Z], &self.vectors[SPARE], self.work)?
            };
        }
        Ok(if self.inverse.is_some() { Z } else { vector })
    }

    /// A preconditioner that passes cannot apply themselves.
    fn full_inverse(&self) -> Option<&Inverse> {
        self.inverse.filter(|_| self.diagonal == 0)
    }

    fn multiply(&self, from: usize, to: usize) -> Result<()> {
        // SAFETY: the promises of `new`.
        unsafe {
            self.operator.apply(
                &self.vectors[from],
                &self.vectors[to],
                [Complex64::ONE, Complex64::ZERO],
                self.work,
            )
        }
    }

    fn clear(&self, vector: usize) -> Result<()> {
        // SAFETY: the promises of `new`.
        unsafe { self.work.zero(self.at(vector), self.vectors[vector].bytes()) }
    }

    fn update(&self, pass: Pass) -> Result<()> {
        self.run(Kind::Update, pass)
    }

    fn run(&self, kind: Kind, pass: Pass) -> Result<()> {
        // SAFETY: the promises of `new`.
        unsafe { self.passes.run(kind, pass, self.work) }
    }

    fn at(&self, vector: usize) -> usize {
        self.vectors[vector].address()
    }
}
