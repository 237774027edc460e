//! The smoother of a level: two steps x += w D^-1 (b - A x), each with a weight of its own.

use std::f64::consts::PI;

use super::rows::RowMeasures;
use crate::error::Result;
use crate::matrix::Pattern;

/// The estimate of the spectral radius may fall short. The polynomial itself tolerates a quarter.
const MARGIN: f64 = 1.1;

/// Gershgorin's bound is near the spectral radius for stencils of up to so many points, if it is no
/// more than this.
const NARROW_STENCIL: usize = 7;
const STENCIL_BOUND: f64 = 2.1;

/// If no row's coupling passes this share of its diagonal, smoothing alone solves the level.
const DOMINANT: f64 = 0.5;

/// Convection has complex eigenvalues, in a disc from 0 to about this. Chebyshev's polynomials grow off
/// the real line, so it gets damped Jacobi. These are its weight and P's, times the radius. On five
/// problems, 4/3 for P took a fifth more cycles.
const DISC_RADIUS: f64 = 2.0;
const JACOBI_WEIGHT: f64 = 1.6;
const DISC_DAMPING: f64 = 1.7;

#[derive(Clone, Copy)]
pub(super) struct Smoother {
    pub weights: [f64; 2],
    /// The weight of the step that smooths the prolongator.
    pub damping: f64,
}

/// Whether a level needs no coarser one.
pub(super) fn is_dominant(a: Pattern<'_>, measures: &RowMeasures) -> bool {
    has_bound(a, measures) && measures.dominance() <= DOMINANT
}

/// Whether the dominance bounds the spectrum.
fn has_bound(a: Pattern<'_>, measures: &RowMeasures) -> bool {
    a.shape.block_size() == 1 && !measures.has_dense_rows()
}

impl Smoother {
    /// `estimate` gives about the spectral radius of D^-1 A, and is called only if that is needed.
    pub fn new(
        a: Pattern<'_>,
        measures: &RowMeasures,
        is_hermitian: bool,
        estimate: impl FnOnce() -> Result<f64>,
    ) -> Result<Self> {
        if is_dominant(a, measures) {
            // The roots of Chebyshev's polynomial on all of the spectrum.
            let offset = measures.dominance() * (PI / 4.0).cos();
            return Ok(Self {
                weights: [1.0 + offset, 1.0 - offset].map(f64::recip),
                damping: 1.0,
            });
        }
        let bound = match has_bound(a, measures) {
            true => 1.0 + measures.dominance(),
            false => f64::INFINITY,
        };
        if !is_hermitian {
            let radius = match bound.is_finite() {
                true => DISC_RADIUS,
                false => DISC_RADIUS.max(estimate()?),
            };
            return Ok(Self {
                weights: [JACOBI_WEIGHT / radius; 2],
                damping: DISC_DAMPING / radius,
            });
        }
        let is_narrow = measures.mean_row_length <= NARROW_STENCIL;
        let radius = match is_narrow && bound <= STENCIL_BOUND {
            true => bound,
            false => bound.min(estimate()?),
        };
        // The roots of Chebyshev's polynomial of the fourth kind, after Lottes, which needs no lower
        // end of the spectrum.
        let upper = bound.min(MARGIN * radius);
        let root = |number: f64| upper * (number * PI / 5.0).sin().powi(2);
        Ok(Self {
            weights: [root(2.0), root(1.0)].map(f64::recip),
            damping: 4.0 / 3.0 / radius,
        })
    }
}
