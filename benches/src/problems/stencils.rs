//! Finite differences and finite volumes on a square or a cube of side n. The last axis runs fastest.

use super::{Problem, Row, noise};

/// The row of `cell` on a grid of so many axes. `weight(axis, neighbour, is_forward)` couples it to
/// the neighbour, or if there is none, to the boundary.
fn row(
    n: usize,
    axes: usize,
    cell: usize,
    weight: impl Fn(usize, Option<usize>, bool) -> f64,
) -> Row {
    let mut row = vec![(cell, 0.0)];
    for axis in 0..axes {
        for (is_forward, neighbour) in [false, true]
            .into_iter()
            .zip(neighbours(n, axes, axis, cell))
        {
            let weight = weight(axis, neighbour, is_forward);
            row[0].1 += weight;
            row.extend(neighbour.map(|neighbour| (neighbour, -weight)));
        }
    }
    row
}

/// The cells before and after one along an axis.
fn neighbours(n: usize, axes: usize, axis: usize, cell: usize) -> [Option<usize>; 2] {
    let step = n.pow((axes - 1 - axis) as u32);
    let place = cell / step % n;
    [
        (place > 0).then(|| cell - step),
        (place < n - 1).then_some(cell + step),
    ]
}

/// It has a weight for each axis.
pub fn laplace(n: usize, weights: &[f64]) -> Problem {
    let axes = weights.len();
    Problem::from_nodes(n.pow(axes as u32), |cell| {
        [row(n, axes, cell, |axis, _, _| weights[axis])]
    })
}

/// The conductivity runs from 1 to 10^4, and is constant on cubes of 8^3 cells.
pub fn jumps(n: usize) -> Problem {
    let conductivity = |cell: usize| {
        let [i, j, k] = [cell / (n * n), cell / n % n, cell % n].map(|place| place / 8);
        10f64.powf(4.0 * noise((i * n + j) * n + k))
    };
    Problem::from_nodes(n.pow(3), |cell| {
        let own = conductivity(cell);
        [row(n, 3, cell, |_, neighbour, _| {
            2.0 / (1.0 / own + 1.0 / neighbour.map_or(own, conductivity))
        })]
    })
}

/// Upwind transport in a vortex, with cell Peclet numbers up to 4.
pub fn convection(n: usize) -> Problem {
    Problem::from_nodes(n.pow(3), |cell| {
        let [x, y] =
            [cell / (n * n), cell / n % n].map(|place| (place as f64 + 0.5) / n as f64 * 2.0 - 1.0);
        let velocity = [4.0 * y * (1.0 - x * x), -4.0 * x * (1.0 - y * y), 0.0];
        let inflow = |axis: usize, is_forward| {
            if is_forward {
                -velocity[axis]
            } else {
                velocity[axis]
            }
        };
        [row(n, 3, cell, |axis, _, is_forward| {
            1.0 + inflow(axis, is_forward).max(0.0)
        })]
    })
}

/// A saddle point: three velocities, and then the pressure, which has no stored diagonal.
pub fn stokes(n: usize) -> Problem {
    let cells = n.pow(3);
    Problem::from_nodes(4 * cells, |unknown| {
        let (field, cell) = (unknown / cells, unknown % cells);
        let difference = |axis: usize, is_forward: bool, field: usize| {
            let neighbour = neighbours(n, 3, axis, cell)[usize::from(is_forward)];
            let entries = [
                Some((cell, 1.0)),
                neighbour.map(|neighbour| (neighbour, -1.0)),
            ];
            entries
                .into_iter()
                .flatten()
                .map(move |(cell, value)| (field * cells + cell, value))
        };
        if field == 3 {
            return [Row::from_iter(
                (0..3).flat_map(|axis| difference(axis, false, axis)),
            )];
        }
        let viscosity = row(n, 3, cell, |_, _, _| 1.0)
            .into_iter()
            .map(|(cell, value)| (field * cells + cell, value));
        [Row::from_iter(viscosity.chain(difference(field, true, 3)))]
    })
}
