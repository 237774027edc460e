//! One run of Fong and Saunders's LSMR, in their notation. It finds the correction that makes a residual least.

use super::system::{Augmented, Norms};
use crate::device::{Context, ViewMut};
use crate::error::Result;
use crate::primitives::vectors::typed::{axpby, norm, scale};
use crate::scalar::Scalar;

/// Gives the length of a vector, and brings that to 1 unless it is zero.
pub(super) fn normalize<T: Scalar>(cx: &Context<'_>, vector: ViewMut<'_, T>) -> Result<f64> {
    let length = norm(cx, vector.view())?;
    if length.is_normal() {
        scale(cx, 1.0 / length, vector)?;
    }
    Ok(length)
}

/// The rotation that maps (a, b) to (radius, 0).
struct Rotation {
    cosine: f64,
    sine: f64,
    radius: f64,
}

impl Rotation {
    fn new(a: f64, b: f64) -> Self {
        let radius = a.hypot(b);
        Self {
            cosine: a / radius,
            sine: b / radius,
            radius,
        }
    }
}

/// The recurrence that gives |r| at no cost, for a first residual of 1.
struct ResidualEstimate {
    beta_two_dots: f64,
    beta_dot: f64,
    rho_dot: f64,
    tau_tilde: f64,
    theta_tilde: f64,
    zeta: f64,
}

impl ResidualEstimate {
    fn new() -> Self {
        Self {
            beta_two_dots: 1.0,
            beta_dot: 0.0,
            rho_dot: 1.0,
            tau_tilde: 0.0,
            theta_tilde: 0.0,
            zeta: 0.0,
        }
    }

    fn next(&mut self, first: &Rotation, theta_bar: f64, rho_bar: f64, zeta: f64) -> f64 {
        let beta_hat = first.cosine * self.beta_two_dots;
        self.beta_two_dots *= -first.sine;
        let third = Rotation::new(self.rho_dot, theta_bar);
        self.tau_tilde = (self.zeta - self.theta_tilde * self.tau_tilde) / third.radius;
        self.theta_tilde = third.sine * rho_bar;
        self.rho_dot = third.cosine * rho_bar;
        self.beta_dot = third.cosine * beta_hat - third.sine * self.beta_dot;
        self.zeta = zeta;
        let tau_dot = (zeta - self.theta_tilde * self.tau_tilde) / self.rho_dot;
        (self.beta_dot - tau_dot).hypot(self.beta_two_dots)
    }
}

/// The system holds the first u and v, which `first` describes. `should_stop` is given each iteration's estimates.
pub(super) fn run<T: Scalar>(
    cx: &Context<'_>,
    system: &mut Augmented<T>,
    first: Norms,
    mut correction: ViewMut<'_, T>,
    mut should_stop: impl FnMut(Norms) -> Result<bool>,
) -> Result<()> {
    let mut h = cx.duplicate(system.v.view())?;
    let mut h_bar = cx.zeros::<T>(h.len())?;
    cx.zero(correction.by_ref())?;
    let mut alpha = first.slope;
    let mut alpha_bar = alpha;
    let mut zeta_bar = alpha;
    let mut rho = 1.0;
    let mut second = Rotation::new(1.0, 0.0);
    let mut estimate = ResidualEstimate::new();
    let mut matrix = first.matrix;
    loop {
        // beta u = A v - alpha u, and alpha v = A* u - beta v.
        let beta = system.next_u(cx, alpha)?;
        matrix = alpha.hypot(beta).max(matrix);
        alpha = system.next_v(cx, beta)?;

        // One rotation makes the bidiagonal matrix triangular, and a second does the same for its transpose.
        let rotation = Rotation::new(alpha_bar, beta);
        let theta = rotation.sine * alpha;
        alpha_bar = rotation.cosine * alpha;
        let theta_bar = second.sine * rotation.radius;
        let turn = (theta_bar / second.radius) * (rotation.radius / rho);
        rho = rotation.radius;
        second = Rotation::new(second.cosine * rho, theta);
        let zeta = second.cosine * zeta_bar;
        zeta_bar *= -second.sine;

        axpby(cx, 1.0, h.view(), -turn, h_bar.view_mut())?;
        let step = zeta / rho / second.radius * first.residual;
        axpby(cx, step, h_bar.view(), 1.0, correction.by_ref())?;
        axpby(cx, 1.0, system.v.view(), -theta / rho, h.view_mut())?;

        let share = estimate.next(&rotation, theta_bar, second.radius, zeta);
        let norms = Norms {
            residual: share * first.residual,
            slope: zeta_bar.abs() / share,
            matrix,
        };
        if should_stop(norms)? || !(alpha.is_normal() && beta.is_normal()) {
            return Ok(());
        }
    }
}
