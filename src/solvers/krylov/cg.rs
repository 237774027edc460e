//! Preconditioned conjugate gradients, for a Hermitian matrix A and preconditioner M that are both
//! definite.
//!
//! This is algorithm 9.1 of Saad's "Iterative Methods for Sparse Linear Systems", second edition:
//!
//! ```text
//! z = M r;  p = z;  rho = <r, z>
//! repeat
//!     q = A p
//!     alpha = rho / <p, q>
//!     r = r - alpha q
//!     z = M r
//!     beta = <r, z> / rho;  rho = <r, z>
//!     x = x + alpha p
//!     p = z + beta p
//! ```
//!
//! The step in x comes late, so that it shares one pass over p with the new direction. With a
//! diagonal preconditioner, an iteration is a product and three passes over vectors.
//!
//! If M may vary, beta is -<q, z> / <p, q>, as in Notay's flexible method. For a fixed M the two
//! are equal, but this one always makes the next direction conjugate to the last.

use super::cycle::Cycle;
use super::fused::Update;
use super::scalars::End::{IndefiniteMatrix, IndefinitePreconditioner};
use super::scalars::Ratio;
use crate::device::ViewMut;
use crate::error::Result;
use crate::scalar::Scalar;

/// The vectors that it needs beside x and r.
pub(super) const VECTORS: usize = 3;

pub(super) fn run<T: Scalar>(
    cycle: &mut Cycle<'_, T>,
    mut x: ViewMut<'_, T>,
    mut r: ViewMut<'_, T>,
    mut spare: ViewMut<'_, T>,
) -> Result<()> {
    let mut p = spare.take_front(r.len());
    let mut q = spare.take_front(r.len());
    let mut room_for_z = spare.take_front(r.len());

    // z = M r, rho = <r, z>, and p = z, which is a step with alpha = beta = 0.
    cycle.zero(&mut x)?;
    cycle.zero(&mut p)?;
    let first = cycle.update_residual(Update::of(&mut r), &mut room_for_z)?;
    let mut rho = first.rho;
    cycle.require_same_sign(rho, None, IndefinitePreconditioner);
    cycle.advance(&mut x, Ratio::ZERO, &mut p, first.z, Ratio::ZERO)?;

    let mut last_curvature = None;
    while cycle.next_iteration()? {
        cycle.require_bounded(&x)?;

        // q = A p, and alpha = rho / <p, q>.
        cycle.multiply(&p, &mut q)?;
        let curvature = cycle.dot(&p, &q)?.real_part();
        let alpha = rho / curvature;

        // A definite matrix keeps the sign of <p, A p>. It may be negative.
        cycle.require_same_sign(curvature, last_curvature, IndefiniteMatrix);
        last_curvature = Some(curvature);

        // r -= alpha q, and z = M r.
        let next = cycle.update_residual(Update::of(&mut r).plus(-alpha, &q), &mut room_for_z)?;
        cycle.test_convergence(next.norm);

        // A definite preconditioner keeps the sign of <r, M r>.
        cycle.require_same_sign(next.rho, Some(rho), IndefinitePreconditioner);
        let beta = match cycle.if_varying(next.z) {
            None => next.rho / rho,
            Some(z) => -cycle.dot(&q, z)?.inner_product() / curvature,
        };
        rho = next.rho;

        // x += alpha p, and p = z + beta p.
        cycle.advance(&mut x, alpha, &mut p, next.z, beta)?;
    }
    Ok(())
}
