//! Eigenproblems with known values, and checks that share no code with the solvers.

use std::f64::consts::PI;

use ashlar::eigen::{self, EigenOptions, EigenResult, Wanted};
use ashlar::{Complex64, DenseView, LinearOperator, Multigrid, Result, Scalar, SparseMatrix};

use crate::solvers::multigrid::models::Model;
use crate::support::device;

/// How a problem is given, which decides the methods that can run.
#[derive(Clone, Copy, Debug)]
pub enum Route {
    Matrices,
    Callbacks,
    Multigrid,
}

#[derive(Clone)]
pub struct Problem {
    pub stiffness: Model,
    pub mass: Option<Model>,
    /// All the finite eigenvalues, or all that a test can want, in any order.
    pub values: Vec<f64>,
}

pub fn is_single<T: Scalar>() -> bool {
    T::from_complex(0.1.into()).to_complex().re != 0.1
}

pub fn diagonal(size: usize, at: impl Fn(usize) -> f64) -> Model {
    let mut model = Model::new(size);
    (0..size).for_each(|row| model.add(row, row, at(row)));
    model
}

/// An operator that hides its matrix.
pub fn callback<T: Scalar>(a: &impl SparseMatrix<T>) -> LinearOperator<T> {
    let forth = LinearOperator::from_matrix(a).unwrap();
    let back = forth.clone();
    LinearOperator::from_fns(
        device(),
        a.rows(),
        a.cols(),
        move |x, y, stream| Ok(forth.apply(x, y, Some(stream))?),
        move |x, y, stream| Ok(back.apply_adjoint(x, y, Some(stream))?),
    )
    .unwrap()
}

pub fn columns<T: Scalar>(vectors: &DenseView<T>) -> Vec<Vec<Complex64>> {
    let values = vectors.buffer().to_vec().unwrap();
    let widened = |column: &[T]| column.iter().map(|value| value.to_complex()).collect();
    values.chunks(vectors.rows()).map(widened).collect()
}

pub fn dot(x: &[Complex64], y: &[Complex64]) -> Complex64 {
    x.iter().zip(y).map(|(x, y)| x.conj() * y).sum()
}

/// |y - value x|.
pub fn distance(y: &[Complex64], value: f64, x: &[Complex64]) -> f64 {
    let squares = y.iter().zip(x).map(|(y, x)| (y - value * x).norm_sqr());
    squares.sum::<f64>().sqrt()
}

#[track_caller]
pub fn assert_orthonormal<T: Scalar>(x: &[Vec<Complex64>], weighted: &[Vec<Complex64>]) {
    let limit = if is_single::<T>() { 1e-5 } else { 1e-11 };
    for (i, x) in x.iter().enumerate() {
        for (j, y) in weighted.iter().enumerate() {
            let error = (dot(x, y) - f64::from(i == j)).norm();
            assert!(error < limit, "columns {i} and {j}: {error:e}");
        }
    }
}

impl Problem {
    /// A grid's Laplacian with nothing fixed. Its symmetries repeat most values.
    pub fn grid(sides: &[usize]) -> Self {
        let mut values = vec![0.0];
        for &side in sides {
            let along = |mode: usize| 2.0 - 2.0 * (PI * mode as f64 / side as f64).cos();
            let sums = values
                .iter()
                .flat_map(|sum| (0..side).map(move |mode| sum + along(mode)));
            values = sums.collect();
        }
        Self {
            stiffness: Model::floating(sides, |_, _, _| 1.0),
            mass: None,
            values,
        }
    }

    /// So many unit springs between two walls.
    pub fn chain(nodes: usize) -> Self {
        let mut stiffness = Model::laplace(&[nodes]);
        stiffness.add(nodes - 1, nodes - 1, 1.0);
        let value = |mode: usize| 2.0 - 2.0 * (PI * mode as f64 / (nodes + 1) as f64).cos();
        Self {
            stiffness,
            mass: None,
            values: (1..=nodes).map(value).collect(),
        }
    }

    pub fn shifted(mut self, shift: f64) -> Self {
        self.stiffness = self.stiffness.clone().grounded(self.stiffness.size, shift);
        self.values.iter_mut().for_each(|value| *value += shift);
        self
    }

    pub fn beside(mut self, other: &Self) -> Self {
        self.stiffness = self.stiffness.beside(&other.stiffness);
        self.values.extend(&other.values);
        self
    }

    /// For a complex type, the same values with a quarter turn more in each unknown.
    pub fn twisted<T: Scalar>(mut self) -> Self {
        if T::from_complex(Complex64::I).to_complex() == Complex64::I {
            let phase =
                |row: usize, column: usize| Complex64::I.powu(((row + 3 * column) % 4) as u32);
            self.stiffness = self.stiffness.scaled(phase);
            self.mass = self.mass.map(|mass| mass.scaled(phase));
        }
        self
    }

    pub fn solve<T: Scalar>(
        &self,
        (wanted, count): (Wanted, usize),
        route: Route,
        mut options: EigenOptions<T>,
    ) -> Result<EigenResult<T>> {
        let operator = |model: &Model| match route {
            Route::Callbacks => callback(&model.upload::<T>()),
            _ => LinearOperator::from_matrix(&model.upload::<T>()).unwrap(),
        };
        if let Route::Multigrid = route {
            let multigrid =
                Multigrid::new(&self.stiffness.upload::<T>(), &Default::default(), None)?;
            options.preconditioner = Some(multigrid.cycle().clone());
        }
        let mass = self.mass.as_ref().map(operator);
        let k = operator(&self.stiffness);
        eigen::pairs_of_operator(&k, wanted, count, mass.as_ref(), &options, None, None)
    }

    /// Solves, and checks the values, the vectors and the residuals that are claimed.
    #[track_caller]
    pub fn check<T: Scalar>(&self, wanted: Wanted, count: usize, route: Route) -> EigenResult<T> {
        let found = self
            .solve::<T>((wanted, count), route, Default::default())
            .unwrap();
        self.assert_found(
            &found,
            wanted,
            &format!("{wanted:?}, {route:?}: {}", found.description),
        );
        found
    }

    #[track_caller]
    pub fn assert_found<T: Scalar>(&self, found: &EigenResult<T>, wanted: Wanted, what: &str) {
        let tolerance = if is_single::<T>() { 1e-3 } else { 1e-6 };
        assert!(found.converged() && found.values.is_sorted(), "{what}");
        let rank = |value: &f64| match wanted {
            Wanted::Lowest => *value,
            Wanted::Nearest(shift) => (value - shift).abs(),
            _ => -value,
        };
        let ranks = |values: &[f64]| {
            let mut ranks = Vec::from_iter(values.iter().map(rank));
            ranks.sort_by(f64::total_cmp);
            ranks
        };
        let largest = found
            .values
            .iter()
            .map(|value| value.abs())
            .fold(0.0, f64::max);
        let size = if largest > 1e-6 { largest } else { 1.0 };
        for (own, exact) in ranks(&found.values).into_iter().zip(ranks(&self.values)) {
            assert!(
                (own - exact).abs() <= tolerance * size,
                "{own} is not {exact}; {what}"
            );
        }

        let x = columns(&found.vectors);
        let weigh = |x: &Vec<Complex64>| self.mass.as_ref().map_or(x.clone(), |mass| mass.times(x));
        let weighted = Vec::from_iter(x.iter().map(weigh));
        assert_orthonormal::<T>(&x, &weighted);
        for (pair, (x, mx)) in x.iter().zip(&weighted).enumerate() {
            let value = found.values[pair];
            let own = if value.abs() > 1e-5 * size {
                value.abs()
            } else {
                size
            };
            let residual =
                distance(&self.stiffness.times(x), value, mx) / (own * dot(mx, mx).re.sqrt());
            assert!(
                residual <= tolerance,
                "pair {pair} has {residual:e}; {what}"
            );
            let claimed = found.residuals[pair];
            let slack = if is_single::<T>() { 3e-4 } else { 1e-9 };
            assert!(
                (claimed - residual).abs() <= slack,
                "{claimed:e} is not {residual:e}; {what}"
            );
        }
    }
}
