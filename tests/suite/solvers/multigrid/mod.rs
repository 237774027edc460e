//! Algebraic multigrid.

mod convergence;
mod cycle;
pub mod models;
mod refusals;
mod scattered;

use ashlar::KrylovMethod::{self, ConjugateGradient};
use ashlar::{
    DenseLayout, DenseView, IterativeSolver, Multigrid, MultigridOptions, Preconditioner, Scalar,
    SparseMatrix, rigid_body_modes,
};

use super::krylov::{default_tolerance, options, reals};
use crate::support::{buffer, device};
pub use cycle::long_results;
use models::Model;

fn plain<T: Scalar>(a: &dyn SparseMatrix<T>) -> Multigrid<T> {
    Multigrid::new(a, &MultigridOptions::default(), None).unwrap()
}

fn with_modes<T: Scalar>(a: &dyn SparseMatrix<T>, coordinates: &[f64]) -> Multigrid<T> {
    let dimensions = if coordinates.len().is_multiple_of(3) {
        3
    } else {
        2
    };
    let mut known = MultigridOptions::default();
    let modes = rigid_body_modes(device(), &reals(coordinates), dimensions, false);
    known.near_null_space = Some(modes.unwrap());
    Multigrid::new(a, &known, None).unwrap()
}

fn with_one_mode(a: &dyn SparseMatrix<f64>, mode: &[f64]) -> Multigrid<f64> {
    let mut known = MultigridOptions::default();
    let view = DenseView::new(&buffer(mode), mode.len(), 1, DenseLayout::RowMajor, None);
    known.near_null_space = Some(view.unwrap());
    Multigrid::new(a, &known, None).unwrap()
}

/// Solves, checks the answer, and gives the iterations.
#[track_caller]
fn iterations_with<T: Scalar>(
    model: &Model,
    a: &dyn SparseMatrix<T>,
    multigrid: &Multigrid<T>,
    method: KrylovMethod,
) -> usize {
    let mut options = options(method, Preconditioner::None);
    options.max_iterations = 300;
    let solver = IterativeSolver::new(a, &options, None).unwrap();
    solver.set_preconditioner(Some(multigrid.cycle())).unwrap();
    let b = model.load::<T>();
    let x = buffer(&vec![T::zero(); model.size]);
    let result = solver.solve(&buffer(&b), &x).unwrap();
    let description = multigrid.description();
    assert!(
        result.converged(),
        "{}\n{description}",
        solver.explanation()
    );
    let residual = model.residual(&b, &x.to_vec().unwrap());
    assert!(residual <= 2.0 * default_tolerance::<T>(), "{residual:e}");
    result.iterations
}

/// The same for conjugate gradients in double precision, with no options.
#[track_caller]
fn iterations(model: &Model) -> usize {
    let a = model.upload::<f64>();
    iterations_with(model, &a, &plain(&a), ConjugateGradient)
}

#[track_caller]
fn assert_at_most(iterations: usize, most: usize) {
    assert!(iterations <= most, "{iterations} iterations, over {most}");
}
