//! Linear elements on a grid whose nodes are each moved by up to 0.15, with six tetrahedra in each
//! cell. The first layer of nodes is fixed, and left out.

use std::array::from_fn;
use std::collections::BTreeMap;

use super::{Problem, Row, noise};

/// Lame's constants for a Young's modulus of 1 and a Poisson's ratio of 0.3.
const LAMBDA: f64 = 0.3 / (1.3 * 0.4);
const MU: f64 = 1.0 / 2.6;

/// Each tetrahedron walks from a cell's first corner to its last, along the axes in one order.
const ORDERS: [[usize; 3]; 6] = [
    [0, 1, 2],
    [0, 2, 1],
    [1, 0, 2],
    [1, 2, 0],
    [2, 0, 1],
    [2, 1, 0],
];

type Vector = [f64; 3];
type Tensor = [Vector; 3];

pub fn laplace(shape: [usize; 3]) -> Problem {
    Problem::from_nodes(free_nodes(shape), |node| {
        [Row::from_iter(
            gradient_products(shape, node).map(|(other, product)| (other, trace(product))),
        )]
    })
}

pub fn elasticity(shape: [usize; 3]) -> Problem {
    let fixed = shape[1] * shape[2];
    let positions = (fixed..fixed + free_nodes(shape)).flat_map(|node| position(shape, node));
    let stiffness = Problem::from_nodes(free_nodes(shape), |node| {
        let mut rows: [Row; 3] = Default::default();
        for (other, product) in gradient_products(shape, node) {
            for (i, j) in (0..9).map(|place| (place / 3, place % 3)) {
                let shear = product[j][i] + if i == j { trace(product) } else { 0.0 };
                rows[i].push((3 * other + j, LAMBDA * product[i][j] + MU * shear));
            }
        }
        rows
    });
    Problem {
        coordinates: positions.collect(),
        ..stiffness
    }
}

/// Where a node lies in the grid. The fixed ones count.
fn grid_place(shape: [usize; 3], node: usize) -> [usize; 3] {
    [
        node / (shape[1] * shape[2]),
        node / shape[2] % shape[1],
        node % shape[2],
    ]
}

fn position(shape: [usize; 3], node: usize) -> Vector {
    from_fn(|axis| grid_place(shape, node)[axis] as f64 + 0.3 * noise(3 * node + axis) - 0.15)
}

fn free_nodes(shape: [usize; 3]) -> usize {
    (shape[0] - 1) * shape[1] * shape[2]
}

fn trace(tensor: Tensor) -> f64 {
    (0..3).map(|i| tensor[i][i]).sum()
}

/// For each free node that shares a tetrahedron with this one, the integral of the outer product
/// of their shape functions' gradients.
fn gradient_products(shape: [usize; 3], free_node: usize) -> impl Iterator<Item = (usize, Tensor)> {
    let steps = [shape[1] * shape[2], shape[2], 1];
    let place = |node: usize| grid_place(shape, node);
    let node = free_node + steps[0];
    let mut products = BTreeMap::<usize, Tensor>::new();
    for (order, own) in ORDERS
        .into_iter()
        .flat_map(|order| (0..4).map(move |own| (order, own)))
    {
        // The node is corner number `own` of the tetrahedron, if that lies in the grid.
        let (behind, ahead) = order.split_at(own);
        if behind.iter().any(|&axis| place(node)[axis] == 0)
            || ahead
                .iter()
                .any(|&axis| place(node)[axis] + 1 == shape[axis])
        {
            continue;
        }
        let walked = |corner: usize| {
            order[..corner]
                .iter()
                .map(|&axis| steps[axis])
                .sum::<usize>()
        };
        let corners: [usize; 4] = from_fn(|corner| node - walked(own) + walked(corner));
        let gradients = scaled_gradients(corners.map(|corner| position(shape, corner)));
        for (&corner, theirs) in corners
            .iter()
            .zip(gradients)
            .filter(|&(&corner, _)| corner >= steps[0])
        {
            let product = products.entry(corner - steps[0]).or_default();
            for (i, j) in (0..9).map(|place| (place / 3, place % 3)) {
                product[i][j] += gradients[own][i] * theirs[j];
            }
        }
    }
    products.into_iter()
}

/// The gradients of a tetrahedron's shape functions, times the root of its volume, but for one sign.
fn scaled_gradients(corners: [Vector; 4]) -> [Vector; 4] {
    let edges: Tensor = from_fn(|k| from_fn(|axis| corners[k + 1][axis] - corners[0][axis]));
    let cross = |a: Vector, b: Vector| {
        from_fn(|i| a[(i + 1) % 3] * b[(i + 2) % 3] - a[(i + 2) % 3] * b[(i + 1) % 3])
    };
    let normals: Tensor = from_fn(|k| cross(edges[(k + 1) % 3], edges[(k + 2) % 3]));
    let determinant: f64 = (0..3).map(|axis| normals[0][axis] * edges[0][axis]).sum();
    let first: Vector = from_fn(|axis| -normals.iter().map(|normal| normal[axis]).sum::<f64>());
    [first, normals[0], normals[1], normals[2]]
        .map(|normal| normal.map(|part| part / (6.0 * determinant.abs()).sqrt()))
}
