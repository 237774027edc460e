//! Paige and Saunders's MINRES, for a Hermitian matrix A, definite or not, and a definite Hermitian
//! preconditioner M.
//!
//! Lanczos's process makes A tridiagonal, with alpha on the diagonal and beta beside it. One
//! reflection (c, s) each iteration makes that triangular, with the diagonals gamma, delta and
//! epsilon. The names are those of Choi's thesis, "Iterative Methods for Singular Linear Equations
//! and Least-Squares Problems".
//!
//! ```text
//! u = r;  z = M u;  beta = phi = sqrt <u, z>;  c = -1;  s = 0
//! repeat
//!     v = z / beta;  q = A v;  alpha = <v, q>
//!     u' = q - (alpha / beta) u - (beta / last beta) last u
//!     z' = M u';  beta' = sqrt <u', z'>
//!     delta = c delta0 + s alpha;  gamma0 = s delta0 - c alpha;  gamma = hypot(gamma0, beta')
//!     d = (v - delta last d - epsilon the d before) / gamma
//!     epsilon = s beta';  delta0 = -c beta';  c = gamma0 / gamma;  s = beta' / gamma
//!     x = x + c phi d;  phi = s phi
//!     r = s s r - (c phi / beta') u'
//! ```
//!
//! phi is the residual in the norm of M. The last line gives the residual itself, for the stopping
//! test. A negative definite M is used with its sign reversed.

use std::mem::swap;

use super::cycle::Cycle;
use super::fused::Update;
use super::scalars::End::{Breakdown, IndefinitePreconditioner};
use super::scalars::Ratio;
use crate::arithmetic::Precision;
use crate::device::ViewMut;
use crate::error::Result;
use crate::scalar::Scalar;

/// The vectors that it needs beside x and r.
pub(super) const VECTORS: usize = 7;

/// A gamma below so many epsilons of delta shows that the tridiagonal matrix is singular.
const LEAST_PIVOT: f64 = 4.0;

pub(super) fn run<T: Scalar>(
    cycle: &mut Cycle<'_, T>,
    mut x: ViewMut<'_, T>,
    mut r: ViewMut<'_, T>,
    mut spare: ViewMut<'_, T>,
) -> Result<()> {
    let mut u = spare.take_front(r.len());
    let mut other_u = spare.take_front(r.len());
    let mut z = spare.take_front(r.len());
    let mut next_z = spare.take_front(r.len());
    let mut d = spare.take_front(r.len());
    let mut other_d = spare.take_front(r.len());
    let mut q = spare.take_front(r.len());
    let least_pivot = LEAST_PIVOT * Precision::of::<T>().epsilon;

    cycle.zero(&mut x)?;
    cycle.zero(&mut d)?;
    cycle.copy(&r, &mut u)?;
    let mut rho = cycle
        .update_with_preconditioned(Update::of(&mut u), &mut z)?
        .real_part();
    cycle.require_same_sign(rho, None, IndefinitePreconditioner);
    let mut beta = cycle.root(rho);
    let mut phi = beta;
    let mut beta_ratio = Ratio::ZERO;
    let (mut c, mut s) = (-Ratio::ONE, Ratio::ZERO);
    let (mut delta0, mut epsilon) = (Ratio::ZERO, Ratio::ZERO);

    while cycle.next_iteration()? {
        cycle.require_bounded(&x)?;

        // v is never stored: it is z times this, which has the sign of M.
        let scale = beta / rho;

        // The next Lanczos vector takes the place of the last.
        cycle.multiply(&z, &mut q)?;
        let alpha = cycle.dot(&z, &q)?.real_part() / (beta * beta);
        let lanczos = Update::scaling(&mut other_u, -beta_ratio)
            .plus(scale, &q)
            .plus(-alpha / beta, &u);
        let next_rho = cycle
            .update_with_preconditioned(lanczos, &mut next_z)?
            .real_part();
        let next_beta = cycle.root(next_rho);

        // The last reflection acts on the new column, and a new one cancels its beta.
        let delta = cycle.sum(c * delta0, s * alpha);
        let gamma0 = cycle.sum(s * delta0, -c * alpha);
        let gamma = cycle.hypot(gamma0, next_beta);
        let column_norm = cycle.hypot(gamma, delta);
        cycle.require_above(gamma / column_norm, least_pivot, Breakdown);
        let next_phi = cycle.keep(next_beta / gamma * phi);

        // The next direction takes the place of the one before the last.
        let direction = Update::scaling(&mut other_d, -epsilon / gamma)
            .plus(scale / gamma, &z)
            .plus(-delta / gamma, &d);
        cycle.update(direction)?;
        (delta0, epsilon) = (-c * next_beta, s * next_beta);
        (c, s) = (gamma0 / gamma, next_beta / gamma);

        cycle.update(Update::of(&mut x).plus(c * phi, &other_d))?;
        let norm = cycle
            .update_and_measure(Update::scaling(&mut r, s * s).plus(-c * phi / gamma, &other_u))?;
        cycle.test_convergence_later(norm);
        cycle.watch(next_phi);

        // A definite preconditioner keeps the sign of <u, M u>.
        cycle.require_same_sign(next_rho, Some(rho), IndefinitePreconditioner);
        beta_ratio = next_beta / beta;
        (rho, beta, phi) = (next_rho, next_beta, next_phi);
        swap(&mut u, &mut other_u);
        swap(&mut z, &mut next_z);
        swap(&mut d, &mut other_d);
    }
    Ok(())
}
