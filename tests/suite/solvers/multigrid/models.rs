//! Model problems, as lists of entries that share no code with the library.

use ashlar::{Complex64, CsrMatrix, Device, Scalar};

use crate::support::{Random, device};

/// Repeats add up.
#[derive(Clone, Default)]
pub struct Model {
    pub size: usize,
    pub entries: Vec<(usize, usize, Complex64)>,
}

/// The pairs of neighbours in a grid, with the axis that joins them.
pub fn links(sides: &[usize]) -> Vec<(usize, usize, usize)> {
    let size = sides.iter().product();
    let mut links = Vec::new();
    let mut step = 1;
    for (axis, &side) in sides.iter().enumerate() {
        let inner = (0..size).filter(|node| node / step % side + 1 < side);
        links.extend(inner.map(|node| (node, node + step, axis)));
        step *= side;
    }
    links
}

impl Model {
    pub fn new(size: usize) -> Self {
        Self {
            size,
            entries: Vec::new(),
        }
    }

    pub fn add(&mut self, row: usize, column: usize, value: impl Into<Complex64>) {
        self.entries.push((row, column, value.into()));
    }

    pub fn connect(&mut self, i: usize, j: usize, conductance: f64) {
        for (row, column) in [(i, j), (j, i)] {
            self.add(row, row, conductance);
            self.add(row, column, -conductance);
        }
    }

    /// A grid's Laplacian with nothing fixed. `conductance` gets a link.
    pub fn floating(sides: &[usize], conductance: impl Fn(usize, usize, usize) -> f64) -> Self {
        let mut model = Self::new(sides.iter().product());
        for (i, j, axis) in links(sides) {
            model.connect(i, j, conductance(i, j, axis));
        }
        model
    }

    /// Ties the first nodes to the ground.
    pub fn grounded(mut self, nodes: usize, conductance: f64) -> Self {
        (0..nodes).for_each(|node| self.add(node, node, conductance));
        self
    }

    /// A grid's Laplacian, with one side grounded.
    pub fn laplace(sides: &[usize]) -> Self {
        let face = sides[..sides.len() - 1].iter().product();
        Self::floating(sides, |_, _, _| 1.0).grounded(face, 1.0)
    }

    /// Laplace's equation on bilinear rectangles with this ratio of their sides, with one edge grounded.
    pub fn stretched(side: usize, aspect: f64) -> Self {
        let mut model = Self::new(side * side);
        let [along, across] = [1.0 / aspect, aspect];
        for cell in (0..side * (side - 1)).filter(|cell| cell % side + 1 < side) {
            let [a, b, c, d] = [cell, cell + 1, cell + side, cell + side + 1];
            for (pairs, conductance) in [
                ([(a, b), (c, d)], 2.0 * along - across),
                ([(a, c), (b, d)], 2.0 * across - along),
                ([(a, d), (b, c)], along + across),
            ] {
                pairs
                    .into_iter()
                    .for_each(|(i, j)| model.connect(i, j, conductance));
            }
        }
        model.grounded(side, 6.0 * aspect)
    }

    /// Upwind transport in a vortex, on a square whose sides are grounded.
    pub fn convection(side: usize, peclet: f64, diffusion: f64) -> Self {
        let mut model = Self::new(side * side);
        for node in 0..side * side {
            let place = [node % side, node / side];
            let [x, y] = place.map(|i| (2 * i + 1) as f64 / side as f64 - 1.0);
            let wind = [y * (1.0 - x * x), -x * (1.0 - y * y)];
            for (axis, step) in [(0, 1), (1, side as isize)] {
                for direction in [-1, 1] {
                    let inflow = (-direction as f64 * peclet * wind[axis]).max(0.0);
                    let weight = diffusion + inflow;
                    model.add(node, node, weight);
                    let is_inside =
                        (0..side as isize).contains(&(place[axis] as isize + direction));
                    if is_inside && weight > 0.0 {
                        model.add(node, node.strict_add_signed(direction * step), -weight);
                    }
                }
            }
        }
        model
    }

    /// Bars between all nodes of each cell of a slightly uneven grid, and the nodes' coordinates. The
    /// nodes at the end of the last axis are tied down by springs of `support`.
    pub fn truss(sides: &[usize], support: f64) -> (Self, Vec<f64>) {
        let dimensions = sides.len();
        let nodes: usize = sides.iter().product();
        let place = |node: usize| {
            let step = |axis: usize| sides[..axis].iter().product::<usize>();
            Vec::from_iter((0..dimensions).map(|axis| node / step(axis) % sides[axis]))
        };
        let shifts = Random(5).fractions(nodes * dimensions);
        let whole = (0..nodes).flat_map(place).zip(shifts);
        let coordinates = Vec::from_iter(whole.map(|(at, by)| at as f64 + 0.2 * f64::from(by)));
        let face = nodes / sides[dimensions - 1];
        let mut model = Self::new(nodes * dimensions);
        for i in 0..nodes {
            for j in i + 1..nodes.min(i + 2 * face + 2) {
                if place(i)
                    .iter()
                    .zip(place(j))
                    .any(|(a, b)| a.abs_diff(b) > 1)
                {
                    continue;
                }
                let along =
                    |axis| coordinates[j * dimensions + axis] - coordinates[i * dimensions + axis];
                for (r, c) in (0..dimensions * dimensions).map(|k| (k / dimensions, k % dimensions))
                {
                    let stiffness = along(r) * along(c);
                    for (row, column, sign) in
                        [(i, i, 1.0), (j, j, 1.0), (i, j, -1.0), (j, i, -1.0)]
                    {
                        model.add(
                            row * dimensions + r,
                            column * dimensions + c,
                            sign * stiffness,
                        );
                    }
                }
            }
        }
        (model.grounded(face * dimensions, support), coordinates)
    }

    /// Both as the blocks of one diagonal.
    pub fn beside(mut self, other: &Self) -> Self {
        let shifted = |&(row, column, value): &(usize, usize, Complex64)| {
            (row + self.size, column + self.size, value)
        };
        let entries = Vec::from_iter(other.entries.iter().map(shifted));
        self.entries.extend(entries);
        self.size += other.size;
        self
    }

    pub fn scaled(mut self, factor: impl Fn(usize, usize) -> Complex64) -> Self {
        for (row, column, value) in &mut self.entries {
            *value *= factor(*row, *column);
        }
        self
    }

    /// Each entry becomes a block, which is Hermitian and definite.
    pub fn in_blocks(&self, dim: usize) -> Self {
        let mut model = Self::new(self.size * dim);
        for &(row, column, value) in &self.entries {
            for (r, c) in (0..dim * dim).map(|place| (place / dim, place % dim)) {
                let factor = if r == c { 2.0 + 0.1 * r as f64 } else { 1.0 };
                model.add(row * dim + r, column * dim + c, value * factor);
            }
        }
        model
    }

    pub fn upload<T: Scalar>(&self) -> CsrMatrix<T> {
        self.upload_to(device())
    }

    pub fn upload_to<T: Scalar>(&self, device: Device) -> CsrMatrix<T> {
        let rows = Vec::from_iter(self.entries.iter().map(|entry| entry.0 as i32));
        let columns = Vec::from_iter(self.entries.iter().map(|entry| entry.1 as i32));
        let values = Vec::from_iter(self.entries.iter().map(|entry| T::from_complex(entry.2)));
        CsrMatrix::from_triplets(device, self.size, self.size, &rows, &columns, &values).unwrap()
    }

    pub fn times<T: Scalar>(&self, x: &[T]) -> Vec<Complex64> {
        let mut y = vec![Complex64::ZERO; self.size];
        for &(row, column, value) in &self.entries {
            y[row] += value * x[column].to_complex();
        }
        y
    }

    /// A right-hand side that even a singular matrix can meet.
    pub fn load<T: Scalar>(&self) -> Vec<T> {
        let x = Random(6).fractions(self.size);
        self.times(&x).into_iter().map(T::from_complex).collect()
    }

    /// |b - A x| / |b|.
    pub fn residual<T: Scalar>(&self, b: &[T], x: &[T]) -> f64 {
        let product = self.times(x);
        let squares = b
            .iter()
            .zip(product)
            .map(|(b, y)| (b.to_complex() - y).norm_sqr());
        let size: f64 = b.iter().map(|b| b.to_complex().norm_sqr()).sum();
        (squares.sum::<f64>() / size).sqrt()
    }
}
