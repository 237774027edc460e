//! Systems for the direct solver, and checks that share no code with it.

use ashlar::MatrixStructure::{self, General, Hermitian, HermitianPositiveDefinite};
use ashlar::{Backend, Complex64, DirectSolver, MatrixView, Scalar};

use super::solver;
use crate::solvers::multigrid::models::Model;
use crate::support::{Random, device};

/// Unknowns that bring a matrix enough work for a GPU to take it. The CPU needs none.
pub fn ballast() -> usize {
    if device().backend() == Backend::Cuda {
        500
    } else {
        0
    }
}

/// The model beside an identity matrix of which every entry is stored.
pub fn with_ballast(model: &Model) -> Model {
    let mut identity = Model::new(ballast());
    for place in 0..ballast().pow(2) {
        let [row, column] = [place / ballast(), place % ballast()];
        identity.add(row, column, f64::from(row == column));
    }
    model.clone().beside(&identity)
}

pub fn solver_of<T: Scalar>(model: &Model, structure: MatrixStructure) -> DirectSolver<T> {
    solver(&model.upload::<T>(), structure, MatrixView::Full)
}

#[track_caller]
pub fn assert_on_its_device<T: Scalar>(solver: &DirectSolver<T>) {
    let place = if ballast() > 0 {
        "on the GPU"
    } else {
        "on the host,"
    };
    assert!(
        solver.description().contains(place),
        "{}",
        solver.description()
    );
}

pub fn solved<T: Scalar>(solver: &DirectSolver<T>, b: &[T]) -> Vec<T> {
    let mut x = vec![T::zero(); b.len()];
    solver.solve_slices(b, &mut x).unwrap();
    x
}

/// |b - A x| over |A| |x| + |b|, in the largest row of each.
pub fn backward_error<T: Scalar>(model: &Model, b: &[T], x: &[T]) -> f64 {
    let mut residuals = Vec::from_iter(b.iter().map(|b| b.to_complex()));
    let mut terms = Vec::from_iter(residuals.iter().map(|b| b.norm()));
    for &(row, column, value) in &model.entries {
        let term = T::from_complex(value).to_complex() * x[column].to_complex();
        residuals[row] -= term;
        terms[row] += term.norm();
    }
    let largest = residuals
        .iter()
        .map(|residual| residual.norm())
        .max_by(f64::total_cmp);
    largest.unwrap() / terms.into_iter().fold(0.0, f64::max)
}

#[track_caller]
pub fn assert_solves<T: Scalar>(solver: &DirectSolver<T>, model: &Model) {
    let b = Random(3).integers::<T>(model.size);
    let error = backward_error(model, &b, &solved(solver, &b));
    let limit = if T::from_complex(0.1.into()).to_complex().re == 0.1 {
        4e-15
    } else {
        1e-7
    };
    assert!(error < limit, "{error:e}: {}", solver.description());
}

/// Random entries in sixteenths, about so many in a row, with the symmetry of a structure.
pub fn random_model<T: Scalar>(
    seed: u64,
    size: usize,
    per_row: usize,
    structure: MatrixStructure,
) -> Model {
    let mut random = Random(seed);
    let mut model = Model::new(size);
    let is_hermitian = matches!(structure, Hermitian | HermitianPositiveDefinite);
    for place in 0..size * per_row / 2 {
        let row = place % size;
        let column = (row + 1 + random.below(size - 1)) % size;
        let mut part =
            || (1 + random.below(15)) as f64 / if random.below(2) == 0 { 16.0 } else { -16.0 };
        let [value, other] =
            [(); 2].map(|()| T::from_complex(Complex64::new(part(), part())).to_complex());
        model.add(row, column, value);
        match structure {
            General => model.add(random.below(size), row, other),
            _ if is_hermitian => model.add(column, row, value.conj()),
            _ => model.add(column, row, value),
        }
    }
    model
}

/// The determinant's sign and logarithm, by dense elimination with partial pivoting.
pub fn dense_determinant(model: &Model) -> (Complex64, f64) {
    let size = model.size;
    let mut rows = vec![vec![Complex64::ZERO; size]; size];
    model
        .entries
        .iter()
        .for_each(|&(row, column, value)| rows[row][column] += value);
    let mut sign = Complex64::ONE;
    let mut log = 0.0;
    for step in 0..size {
        let best = (step..size)
            .max_by(|&a, &b| rows[a][step].norm().total_cmp(&rows[b][step].norm()))
            .unwrap();
        rows.swap(step, best);
        let pivot = rows[step].clone();
        sign *= pivot[step] / pivot[step].norm() * if best == step { 1.0 } else { -1.0 };
        log += pivot[step].norm().ln();
        for row in &mut rows[step + 1..] {
            let factor = row[step] / pivot[step];
            row.iter_mut()
                .zip(&pivot)
                .skip(step)
                .for_each(|(value, above)| *value -= factor * above);
        }
    }
    (sign, log)
}

/// A solver for an arrow whose hub comes first, so that its factor is a whole triangle.
pub fn filling_arrow(size: usize) -> (Model, DirectSolver<f64>) {
    let mut model = Model::new(size).grounded(size, 1.0);
    (1..size).for_each(|spoke| model.connect(0, spoke, 1.0));
    let solver = solver_of(&model, MatrixStructure::SymmetricPositiveDefinite);
    solver
        .set_permutation(&Vec::from_iter(0..size as i32))
        .unwrap();
    (model, solver)
}

/// [[H, J'], [J, 0]] for a flow through a square of cells. It has two velocities and a pressure for each.
pub fn saddle_point(side: usize) -> Model {
    let cells = side * side;
    let viscosity = Model::laplace(&[side, side]);
    let mut model = viscosity
        .clone()
        .beside(&viscosity)
        .beside(&Model::new(cells));
    for cell in 0..cells {
        for (axis, step) in [1, side].into_iter().enumerate() {
            let behind = (cell / step % side > 0).then(|| (cell - step, -1.0));
            for (face, flux) in behind.into_iter().chain([(cell, 1.0)]) {
                model.add(2 * cells + cell, axis * cells + face, flux);
                model.add(axis * cells + face, 2 * cells + cell, flux);
            }
        }
    }
    model
}
