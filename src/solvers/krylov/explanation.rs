//! Why a solve ended, in words, and what to try.
//!
//! After a failure, a few more products tell a fault of the matrix from one of the preconditioner.

use super::KrylovMethod;
use super::driver::Driver;
use super::verdict::{Rules, Side, Verdict};
use crate::arithmetic::Precision;
use crate::device::{Context, View};
use crate::error::Result;
use crate::operator::Operator;
use crate::primitives::vectors::typed::{axpby, dot, norm};
use crate::ranks::Ranks;
use crate::scalar::Scalar;

const SINGULAR_ADVICE: &str = "Check for a part with no supports or boundary values, and that \
    b is consistent with the matrix.";

/// A solve that reaches a limit of fewer iterations is not probed, since that would add much to its
/// cost. It may well be a smoother.
const LEAST_PROBED_LIMIT: usize = 50;

/// What an operator does to one vector u.
struct Probe {
    /// |A u| / |u|.
    gain: f64,
    /// How far <u, A v> is from <A u, v>, for v = A u, as a fraction of their bound.
    asymmetry: f64,
}

impl Probe {
    /// The vector has the solver's length.
    fn new<T: Scalar>(
        cx: &Context<'_>,
        ranks: &Ranks,
        operator: &mut dyn Operator<T>,
        vector: View<'_, T>,
    ) -> Result<Self> {
        let norm = |vector: View<'_, T>| ranks.norm(norm(cx, vector)?);
        let mut vectors = cx.zeros::<T>(3 * vector.len())?;
        let mut room = vectors.view_mut();
        let [mut u, mut v, mut w] = [(); 3].map(|()| room.take_front(vector.len()));
        axpby(cx, 1.0 / norm(vector)?, vector, 0.0, u.by_ref())?;
        operator.apply(cx, u.view(), w.by_ref())?;
        let gain = norm(w.view())?;
        if !gain.is_normal() {
            return Ok(Self {
                gain,
                asymmetry: 0.0,
            });
        }
        axpby(cx, 1.0 / gain, w.view(), 0.0, v.by_ref())?;
        operator.apply(cx, v.view(), w.by_ref())?;
        let difference = ranks.combined(dot(cx, u.view(), w.view())?, |a, b| a + b)? - gain;
        Ok(Self {
            gain,
            asymmetry: difference.norm() / norm(w.view())?,
        })
    }
}

/// What the probes found.
#[derive(Clone, Copy)]
enum Fault {
    MatrixNotFinite,
    MatrixNotHermitian,
    MatrixSingular,
    EmptyRow(usize),
    PreconditionerNotFinite,
    PreconditionerNotHermitian,
    PreconditionerSingular,
}

/// What a caller can do when rounding keeps a residual above the tolerance.
pub(crate) fn rounding_advice(precision: Precision) -> &'static str {
    match precision.is_single {
        true => "Ask for a larger tolerance, or solve in double precision.",
        false => "Ask for a larger tolerance.",
    }
}

impl<T: Scalar> Driver<'_, T> {
    /// For a solve that has run.
    pub fn explain(&mut self, column: usize, side: &Side) -> Result<String> {
        let Rules {
            options, precision, ..
        } = self.rules;
        let verdict = side.verdict.expect("the solve has ended");
        let result = side.result();
        let state = format!(
            "after {} iterations, at a relative residual of {:.1e}",
            result.iterations, result.relative_residual
        );
        let outcome = match verdict {
            Verdict::Converged => return Ok(format!("Converged {state}.")),
            Verdict::NotFinite => {
                return Ok("The matrix, b or the first guess holds an infinity or a NaN, or their product overflows. \
                           x is unchanged. Check the assembly and the loads."
                    .into());
            }
            Verdict::IterationLimit if options.has_fixed_steps() || options.max_iterations == 0 => {
                return Ok(format!(
                    "Took the steps that were asked for, and ended {state}."
                ));
            }
            Verdict::RoundingLimit => {
                let advice = rounding_advice(precision);
                return Ok(format!(
                    "Stagnated {state}. That is the limit of rounding: storing x in this precision changes the \
                     residual by as much. {advice}"
                ));
            }
            Verdict::IterationLimit => "Reached the iteration limit",
            Verdict::Breakdown => "Broke down",
            Verdict::IndefiniteMatrix | Verdict::IndefinitePreconditioner => "Stopped",
            Verdict::Stagnated => "Stagnated",
        };
        let scaled_test = match side.norms.plain <= side.criterion.target {
            true => {
                " That meets the tolerance only because some rows have far larger numbers than the others, \
                      which are not solved yet."
            }
            false => "",
        };
        let is_brief = verdict == Verdict::IterationLimit && side.iterations < LEAST_PROBED_LIMIT;
        let fault = if is_brief {
            None
        } else {
            self.find_fault(column, side)?
        };
        let cause = match fault {
            Some(fault) => describe(fault),
            None => self.likely_cause(verdict),
        };
        Ok(format!("{outcome} {state}.{scaled_test} {cause}"))
    }

    fn find_fault(&mut self, column: usize, side: &Side) -> Result<Option<Fault>> {
        let Self { cx, rules, .. } = *self;
        let is_symmetric = rules.options.method.is_symmetric();
        let threshold = rules.precision.epsilon.sqrt();
        let part = self.fused.part.clone();
        if let Some(sizes) = self.a.row_sizes(cx)? {
            let own = sizes.first_loaded_empty_row(cx, self.right_side(column))?;
            let own = own.map_or(u64::MAX, |row| (part.first + row) as u64);
            let row = part.ranks.combined(own, u64::min)?;
            if row != u64::MAX {
                return Ok(Some(Fault::EmptyRow(row as usize)));
            }
        }
        let mut b = cx.zeros(self.fused.len())?;
        cx.copy(self.right_side(column), b.view_mut())?;
        let r = self.r.view().slice(self.range(column));
        let has_residual = self.fused.norm(cx, r)?.is_normal();
        // A residual that an operator all but annihilates lies in its null space.
        let probe = |operator: &mut dyn Operator<T>| {
            let of_b = Probe::new(cx, &part.ranks, operator, b.view())?;
            let of_r = if has_residual {
                Probe::new(cx, &part.ranks, operator, r)?.gain
            } else {
                of_b.gain
            };
            Result::Ok((of_r <= threshold * of_b.gain, of_b))
        };

        let (matrix_annihilates, matrix) = probe(self.a)?;
        if !matrix.gain.is_finite() {
            return Ok(Some(Fault::MatrixNotFinite));
        }
        if is_symmetric && matrix.asymmetry > threshold {
            return Ok(Some(Fault::MatrixNotHermitian));
        }
        if let Some(m) = &mut self.m {
            let (annihilates, preconditioner) = probe(*m)?;
            if !preconditioner.gain.is_finite() {
                return Ok(Some(Fault::PreconditionerNotFinite));
            }
            if annihilates && !side.has_blown_up {
                return Ok(Some(Fault::PreconditionerSingular));
            }
            if is_symmetric && preconditioner.asymmetry > threshold {
                return Ok(Some(Fault::PreconditionerNotHermitian));
            }
        }
        let is_definite = side.verdict != Some(Verdict::IndefinitePreconditioner);
        Ok((is_definite && (matrix_annihilates || side.has_blown_up))
            .then_some(Fault::MatrixSingular))
    }

    fn likely_cause(&self, verdict: Verdict) -> String {
        let method = self.rules.options.method;
        let is_gmres = matches!(method, KrylovMethod::Gmres | KrylovMethod::FlexibleGmres);
        let may_vary = self.m.as_ref().is_some_and(|m| m.may_vary());
        let helper = if self.m.is_some() {
            "a stronger preconditioner"
        } else {
            "a preconditioner"
        };
        let restart = if is_gmres { "a larger Restart, " } else { "" };
        match verdict {
            Verdict::IndefiniteMatrix => format!(
                "The matrix is not definite, as conjugate gradients needs it to be. Use Minres if it is meant to be \
                 indefinite. {SINGULAR_ADVICE}"
            ),
            Verdict::IndefinitePreconditioner => "The preconditioner is not definite, as this method needs it to be. \
                 One that is made from an indefinite matrix seldom is. Try another or none, or use Gmres."
                .into(),
            _ if may_vary && method != KrylovMethod::FlexibleGmres => format!(
                "If the preconditioner is not the same linear map each time, use FlexibleGmres. Otherwise try \
                 {restart}{helper}, or more iterations."
            ),
            Verdict::IterationLimit => {
                format!("Try {restart}{helper}, or a larger MaxIterations.")
            }
            _ if method == KrylovMethod::BiCgStab => format!(
                "The matrix may be singular, but BiCgStab also fails on some that are not: try Gmres. {SINGULAR_ADVICE}"
            ),
            _ if is_gmres => format!(
                "Restarted GMRES can stall on a hard matrix. Try {restart}{helper}, or another method. The matrix may \
                 also be singular. {SINGULAR_ADVICE}"
            ),
            _ => format!(
                "The matrix may be singular, or too ill-conditioned for this method. {SINGULAR_ADVICE} Otherwise try \
                 {helper}, or the direct solver."
            ),
        }
    }
}

fn describe(fault: Fault) -> String {
    match fault {
        Fault::MatrixNotFinite => "The matrix gives an infinity or a NaN for a finite vector.".into(),
        Fault::MatrixNotHermitian => "The matrix is not symmetric (Hermitian, if complex), as this method needs it to \
             be. Store both triangles, or use Gmres or BiCgStab."
            .into(),
        Fault::MatrixSingular => format!("The matrix is singular to working precision, or nearly. {SINGULAR_ADVICE}"),
        Fault::EmptyRow(row) => format!(
            "The matrix is singular: row {row} is all zeros, but b is not zero there. Check for a node that is in no \
             element."
        ),
        Fault::PreconditionerNotFinite => {
            "The preconditioner gives an infinity or a NaN for a finite vector. Try another, or none.".into()
        }
        Fault::PreconditionerNotHermitian => "The preconditioner is not symmetric, or varies too much for this \
             method. Use FlexibleGmres, or try another."
            .into(),
        Fault::PreconditionerSingular => "The preconditioner is singular, or nearly: it maps the residual to almost \
             nothing. Try another, or none."
            .into(),
    }
}
