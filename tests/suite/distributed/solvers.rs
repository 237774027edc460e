//! Krylov methods, and preconditioners that act on each rank's part.

use ashlar::KrylovMethod::{self, BiCgStab, ConjugateGradient, FlexibleGmres, Gmres, Minres};
use ashlar::Preconditioner::{self, BlockJacobi, Ic0, Ilu0, Jacobi};
use ashlar::{
    Complex64, DenseLayout, DenseView, IterativeSolver, IterativeSolverOptions, LinearOperator,
    Scalar, SolveResult, SolveStatus, vectors,
};

use super::{Model, SHARES, Shares, World, assert_part, is_complex, part, widened, world, zeros};
use crate::solvers::krylov::{default_tolerance, options, solve};
use crate::support::{Random, bits, buffer, device, for_each_solvable};

const METHODS: [KrylovMethod; 5] = [ConjugateGradient, Minres, BiCgStab, Gmres, FlexibleGmres];

/// It is Hermitian and well conditioned, and complex if the type is.
fn grid<T: Scalar>() -> Model {
    let turn = if is_complex::<T>() { 0.3 } else { 0.0 };
    let model = Model::floating(&[12, 14], |i, _, _| 1.0 + (i % 3) as f64 / 4.0).grounded(168, 0.3);
    model.scaled(|row, column| Complex64::from_polar(1.0, turn * (row as f64 - column as f64)))
}

/// Solves on all ranks and alone, compares the answers, and gives both results.
#[track_caller]
fn compare<T: Scalar>(
    world: &World,
    (model, dim): (&Model, usize),
    shares: Shares,
    options: &IterativeSolverOptions,
) -> [SolveResult; 2] {
    let b = model.load::<T>();
    let (alone, expected) = solve(&model.upload::<T>(), options, &b);
    let own = world.rows(shares, model.size, dim);
    let a = world.matrix::<T>(model, &own, dim);
    let solver = IterativeSolver::from_operator(a.operator(), options, None).unwrap();
    let x = zeros(own.len());
    let result = solver.solve(&part(&b, &own), &x).unwrap();
    assert!(result.converged(), "{options:?}: {}", solver.explanation());
    assert_part(
        &x.to_vec().unwrap(),
        &widened(&expected),
        &own,
        300.0 * default_tolerance::<T>(),
    );
    [result, alone]
}

fn every_method<T: Scalar>() {
    let world = world();
    let model = grid::<T>();
    for method in METHODS {
        for preconditioner in [Preconditioner::None, Jacobi] {
            for shares in SHARES {
                let [spread, alone] = compare::<T>(
                    &world,
                    (&model, 1),
                    shares,
                    &options(method, preconditioner),
                );
                let slack = if method == BiCgStab { 4 } else { 1 };
                assert!(
                    spread.iterations.abs_diff(alone.iterations) <= slack,
                    "{spread:?}, {alone:?}"
                );
            }
        }
    }
}
for_each_solvable!(every_method);

#[test]
fn factors_and_blocks_act_on_each_rank() {
    let world = world();
    let model = grid::<f64>().in_blocks(3);
    for (shares, dim) in [(Shares::Even, 1), (Shares::Uneven, 3)] {
        let iterations = |method, kind| {
            compare::<f64>(&world, (&model, dim), shares, &options(method, kind))[0].iterations
        };
        let with_jacobi = iterations(ConjugateGradient, Jacobi);
        assert!(iterations(ConjugateGradient, BlockJacobi) <= with_jacobi + 5 * (3 - dim));
        assert!(iterations(ConjugateGradient, Ic0) < with_jacobi);
        assert!(iterations(Gmres, Ilu0) < with_jacobi);
    }
}

#[test]
fn a_long_solve_keeps_its_bounds_and_repeats_its_bits() {
    let world = world();
    let model = Model::laplace(&[3, 150]);
    let own = world.rows(Shares::Even, model.size, 1);
    let b = part(&model.load::<f64>(), &own);
    for method in [ConjugateGradient, Minres, BiCgStab] {
        let mut options = options(method, Jacobi);
        options.tolerance = Some(1e-13);
        assert!(compare::<f64>(&world, (&model, 1), Shares::Even, &options)[0].iterations > 128);
        let run = || {
            let a = world.matrix::<f64>(&model, &own, 1);
            let x = zeros(own.len());
            let solver = IterativeSolver::from_operator(a.operator(), &options, None).unwrap();
            (solver.solve(&b, &x).unwrap(), bits(&x.to_vec().unwrap()))
        };
        assert!(run() == run());
    }
}

/// A penalty and a fixed value lie on the last rank alone, and must not hide the others' rows.
#[test]
fn rows_of_other_sizes_on_one_rank_count_on_all() {
    let world = world();
    let mut model = grid::<f64>();
    model.add(160, 160, 1e14);
    model = model.beside(&Model::new(1).grounded(1, 1e9));
    for method in METHODS {
        compare::<f64>(&world, (&model, 1), Shares::Even, &options(method, Jacobi));
    }
}

#[test]
fn each_column_stops_by_itself() {
    let world = world();
    let model = grid::<f64>();
    let hard = model.load::<f64>();
    let noise = Random(8).integers::<f64>(model.size);
    let loads = [hard, vec![0.0; model.size], noise];
    for (method, shares) in METHODS.into_iter().zip(SHARES.into_iter().cycle()) {
        let options = options(method, Jacobi);
        let own = world.rows(shares, model.size, 1);
        let a = world.matrix::<f64>(&model, &own, 1);
        let parts = loads.iter().flat_map(|load| &load[own.clone()]);
        let b = buffer(&Vec::from_iter(parts.copied().chain([0.0])));
        let x = zeros(3 * own.len());
        let [b, view] = [&b, &x]
            .map(|all| DenseView::new(all, own.len(), 3, DenseLayout::ColumnMajor, None).unwrap());
        let solver = IterativeSolver::from_operator(a.operator(), &options, None).unwrap();
        let results = solver.solve_columns(&b, &view).unwrap();
        assert!(results.iter().all(SolveResult::converged) && results[1].iterations == 0);
        for (column, load) in loads.iter().enumerate() {
            let (_, expected) = solve(&model.upload::<f64>(), &options, load);
            assert_part(
                &x.to_vec().unwrap()[column * own.len()..],
                &widened(&expected),
                &own,
                1e-6,
            );
        }
    }
}

#[test]
fn a_solver_follows_new_values_and_takes_any_preconditioner() {
    let world = world();
    let model = grid::<f64>();
    let doubled = model.clone().scaled(|_, _| 2.0.into());
    let b = doubled.load::<f64>();
    let (_, expected) = solve(&doubled.upload::<f64>(), &options(Gmres, Jacobi), &b);
    let own = world.rows(Shares::Uneven, model.size, 1);
    let a = world.matrix::<f64>(&model, &own, 1);
    let solver =
        IterativeSolver::from_operator(a.operator(), &options(FlexibleGmres, Ilu0), None).unwrap();
    let mut rough = options(ConjugateGradient, Jacobi);
    rough.tolerance = Some(1e-3);
    let inner = IterativeSolver::from_operator(a.operator(), &rough, None).unwrap();
    a.set_values(&world.triplets(&doubled, 1).values).unwrap();

    let halve = |x: &_, y: &_, stream: &_| Ok(vectors::axpby(0.5, x, 0.0, y, Some(stream))?);
    let callback = (!own.is_empty())
        .then(|| LinearOperator::from_fn(device(), own.len(), own.len(), halve).unwrap());
    for (preconditioner, most) in [
        (None, 60),
        (callback, 90),
        (Some(inner.inverse().unwrap()), 3),
    ] {
        solver.set_preconditioner(preconditioner.as_ref()).unwrap();
        let x = zeros(own.len());
        let result = solver.solve(&part(&b, &own), &x).unwrap();
        assert!(
            result.converged() && result.iterations <= most,
            "{result:?}"
        );
        assert_part(&x.to_vec().unwrap(), &widened(&expected), &own, 1e-6);
    }
}

#[test]
fn every_rank_explains_a_failure_alike() {
    let world = world();
    let mut unsymmetric = grid::<f64>();
    (1..168).for_each(|row| unsymmetric.add(row, 0, 1.0));
    let with_empty_row = grid::<f64>().beside(&Model::new(1));
    for (model, words) in [
        (unsymmetric, "is not symmetric"),
        (with_empty_row, "row 168 is all zeros"),
    ] {
        let own = world.rows(Shares::Even, model.size, 1);
        let a = world.matrix::<f64>(&model, &own, 1);
        let mut options = options(ConjugateGradient, Preconditioner::None);
        options.max_iterations = 60;
        let solver = IterativeSolver::from_operator(a.operator(), &options, None).unwrap();
        let b = part(&vec![1.0; model.size], &own);
        assert_ne!(
            solver.solve(&b, &zeros(own.len())).unwrap().status,
            SolveStatus::Converged
        );
        assert!(
            solver.explanation().contains(words),
            "{}",
            solver.explanation()
        );
    }
}

#[test]
#[ignore = "needs several ranks"]
fn an_iteration_takes_few_reductions() {
    let world = world();
    let model = Model::laplace(&[5, 60]);
    let own = world.rows(Shares::Even, model.size, 1);
    let a = world.matrix::<f64>(&model, &own, 1);
    let b = part(&model.load::<f64>(), &own);
    for (method, each) in METHODS.into_iter().zip([2, 2, 3, 2, 2]) {
        for preconditioner in [Jacobi, Ic0] {
            let reductions = |iterations| {
                let mut options = options(method, preconditioner);
                options.max_iterations = iterations;
                let solver = IterativeSolver::from_operator(a.operator(), &options, None).unwrap();
                let start = world.traffic().reductions;
                assert_eq!(
                    solver.solve(&b, &zeros(own.len())).unwrap().iterations,
                    iterations
                );
                world.traffic().reductions - start
            };
            assert_eq!(reductions(8) - reductions(3), 5 * each, "{method:?}");
        }
    }
}
