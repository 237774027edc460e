//! Van der Vorst's BiCGStab, with the preconditioner on the right.

use super::cycle::Cycle;
use super::fused::Update;
use super::scalars::End::Breakdown;
use super::scalars::Ratio;
use crate::arithmetic::Precision;
use crate::device::ViewMut;
use crate::error::Result;
use crate::scalar::Scalar;

/// The vectors that it needs beside x and r.
pub(super) const VECTORS: usize = 6;

/// Below a cosine of so many epsilons, the residual counts as orthogonal to the shadow residual,
/// whose length is near 1.
const LEAST_COSINE: f64 = 0.05;

pub(super) fn run<T: Scalar>(
    cycle: &mut Cycle<'_, T>,
    mut x: ViewMut<'_, T>,
    mut r: ViewMut<'_, T>,
    mut spare: ViewMut<'_, T>,
) -> Result<()> {
    let mut shadow = spare.take_front(r.len());
    let mut p = spare.take_front(r.len());
    let mut v = spare.take_front(r.len());
    let mut t = spare.take_front(r.len());
    let mut room_for_y = spare.take_front(r.len());
    let mut room_for_z = spare.take_front(r.len());

    let least_cosine = LEAST_COSINE * Precision::of::<T>().epsilon;
    cycle.zero(&mut x)?;
    cycle.zero(&mut v)?;
    cycle.copy(&r, &mut shadow)?;
    let mut rho = cycle.dot(&shadow, &r)?.inner_product();
    let mut beta = Ratio::ZERO;
    let mut omega = Ratio::ONE;

    while cycle.next_iteration()? {
        cycle.require_bounded(&x)?;

        // p = r + beta (p - omega v), y = M p, and v = A y.
        let direction = Update::scaling(&mut p, beta)
            .plus(Ratio::ONE, &r)
            .plus(-beta * omega, &v);
        let (_, y) = cycle.update_and_precondition(direction, &mut room_for_y)?;
        cycle.multiply(y, &mut v)?;

        // alpha = rho / <shadow, v>.
        let alpha = rho / cycle.dot(&shadow, &v)?.inner_product();
        cycle.require_above(alpha, 0.0, Breakdown);

        // s = r - alpha v, in the place of r. Then z = M s, and t = A z.
        let (s, z) =
            cycle.update_and_precondition(Update::of(&mut r).plus(-alpha, &v), &mut room_for_z)?;
        cycle.multiply(z, &mut t)?;

        // omega = <t, s> / <t, t>. If s is zero then so is omega, and this iteration converges.
        let sums = cycle.dot(&t, s)?;
        omega = sums.inner_product() / sums.square();

        // x += alpha y + omega z, and r = s - omega t.
        cycle.update(Update::of(&mut x).plus(alpha, y).plus(omega, z))?;
        let sums = cycle.update_and_dot(Update::of(&mut r).plus(-omega, &t), &shadow)?;
        cycle.test_convergence(sums.norm());

        // beta = (<shadow, r> / rho) (alpha / omega).
        let next_rho = sums.inner_product();
        cycle.require_above(omega, 0.0, Breakdown);
        cycle.require_above(next_rho / sums.norm(), least_cosine, Breakdown);
        beta = next_rho / rho * (alpha / omega);
        rho = next_rho;
    }
    Ok(())
}
