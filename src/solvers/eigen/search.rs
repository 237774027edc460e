//! Looks for a mode that LOBPCG has missed.
//!
//! A preconditioner may barely see a mode, such as that of a small, stiff, loose part, and a guess may leave one out.
//! The other pairs then converge without it. But K - l M is definite outside the vectors that were found only if
//! nothing there is more wanted than l. Conjugate gradients on noise meet negative curvature otherwise.
//!
//! The guards have not converged, and may hold a part of the mode. So the search is on their Schur complement.

use super::pencil::{Pairs, Pencil};
use super::space::Block;
use crate::dense::number::Number;
use crate::device::View;
use crate::error::Result;
use crate::operator::Operator;
use crate::primitives::vectors::typed::{Map, axpby};
use crate::solvers::monitor::Monitor;

/// The search ends when the squared residual has fallen so far. Noise gives one mode among 10^9 far more than that.
const LEAST_RESIDUAL: f64 = 1e-14;

/// Multigrid needs about 25 steps.
const MOST_STEPS: usize = 1000;

/// A vector that, with the pairs' span, gives one more value that is more wanted than the last, if one is found.
pub(super) fn missed_mode<N: Number>(
    pencil: &mut Pencil<'_, N>,
    mut preconditioner: Option<&mut (dyn Operator<N> + '_)>,
    pairs: &Pairs<N>,
    monitor: &mut Monitor<'_>,
) -> Result<Option<Block<N>>> {
    let space = pencil.space;
    let cx = space.cx;
    let last = pencil.demands.count - 1;
    let sign = pencil.wanted.inwards();
    let margin = pairs.accuracy.resolution(last);
    let shift = pairs.accuracy.values[last] - sign * margin;

    let x = pairs.vectors.all();
    let mx = pencil.mass_image(x)?;
    let mx = mx.as_ref().map_or(x, Block::all);
    // v -= along (across* v).
    let project = |[along, across]: [View<'_, N>; 2], v: &mut Block<N>| {
        let mut parts = space.gram(across, v.all())?;
        parts.values.iter_mut().for_each(|part| *part = -*part);
        space.combine((along, &parts), 1.0, v.all_mut())
    };
    // sign (K - shift M) v, and M v.
    let shifted = |pencil: &mut Pencil<'_, N>, v: View<'_, N>, image: &mut Block<N>| {
        let mv = pencil.mass_image(v)?;
        space.apply(&mut *pencil.stiffness, v, image.all_mut())?;
        let mass_image = mv.as_ref().map_or(v, Block::all);
        axpby(cx, -sign * shift, mass_image, sign, image.all_mut()).map(|()| mv)
    };
    let guards = last + 1..pairs.vectors.cols();
    let mut guard_images = space.zeros(guards.len())?;
    shifted(
        pencil,
        pairs.vectors.part(guards.clone()),
        &mut guard_images,
    )?;
    let guard_values = &pairs.accuracy.values[guards];

    let mut r = pencil
        .row_sizes
        .noise(space, Map::Multiply, 1, monitor.iterations as u64)?;
    let mut z = space.zeros(1)?;
    let mut p = space.zeros(1)?;
    let mut q = space.zeros(1)?;
    let mut first = None;
    let mut rho = f64::INFINITY;
    for _ in 0..MOST_STEPS {
        monitor.report()?;
        // Jacobi's share lets it see what the preconditioner does not.
        project([mx, x], &mut r)?;
        space.map_columns(Map::Divide, (r.all(), pencil.row_sizes.view()), z.all_mut())?;
        if let Some(preconditioner) = &mut preconditioner {
            space.apply(*preconditioner, r.all(), q.all_mut())?;
            axpby(cx, 1.0, q.all(), 1.0, z.all_mut())?;
        }
        project([x, mx], &mut z)?;
        let next = space.dot(r.all(), z.all())?;
        if next <= LEAST_RESIDUAL * *first.get_or_insert(next) {
            break;
        }
        axpby(cx, 1.0, z.all(), next / rho, p.all_mut())?;
        rho = next;

        let mp = shifted(pencil, p.all(), &mut q)?;
        let mp = mp.as_ref().map_or(p.all(), Block::all);
        let mut parts = space.gram(guard_images.all(), p.all())?;
        for (part, value) in parts.values.iter_mut().zip(guard_values) {
            let pivot = sign * (value - shift);
            *part = part.scaled(if pivot > 0.0 { -1.0 / pivot } else { 0.0 });
        }
        space.combine((guard_images.all(), &parts), 1.0, q.all_mut())?;
        let curvature = space.dot(p.all(), q.all())?;
        if curvature < 0.0 {
            return Ok(Some(p));
        }
        // It has come down to further copies of the last value, which a lower one would have come before.
        if curvature <= 2.0 * margin * space.dot(p.all(), mp)? {
            break;
        }
        axpby(cx, -rho / curvature, q.all(), 1.0, r.all_mut())?;
    }
    Ok(None)
}
