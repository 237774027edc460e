//! What the eigensolvers refuse, and how they end when they do not converge.

use std::ops::ControlFlow;

use ashlar::eigen::Wanted::{Highest, Lowest, Nearest};
use ashlar::eigen::{self, EigenOptions};
use ashlar::{DenseLayout, DenseView, Error, LinearOperator, SolveResult, SolveStatus};

use super::support::{Problem, Route, diagonal};
use crate::support::{assert_fails, buffer};

const ROUTES: [Route; 3] = [Route::Matrices, Route::Callbacks, Route::Multigrid];

fn options(set: impl FnOnce(&mut EigenOptions<f64>)) -> EigenOptions<f64> {
    let mut options = EigenOptions::default();
    set(&mut options);
    options
}

fn plate() -> Problem {
    Problem::grid(&[17, 13]).shifted(0.1)
}

#[test]
fn a_tolerance_below_rounding_gives_the_best_pairs_and_a_status() {
    for route in ROUTES {
        let strict = options(|options| options.tolerance = Some(1e-17));
        let found = plate().solve((Lowest, 3), route, strict).unwrap();
        assert_eq!(found.status, SolveStatus::Stagnated, "{route:?}");
        assert!(
            found.description.contains("rounding"),
            "{}",
            found.description
        );
        assert!(found.residuals.iter().all(|&residual| residual < 1e-11) && found.iterations < 500);
    }
}

#[test]
fn the_iteration_limit_gives_pairs_with_their_true_residuals() {
    for route in ROUTES {
        let brief = options(|options| options.max_iterations = 2);
        let found = plate().solve((Lowest, 10), route, brief).unwrap();
        assert_eq!(
            (found.status, found.iterations),
            (SolveStatus::IterationLimit, 2),
            "{route:?}"
        );
        assert!(
            found.values.len() == 10 && found.residuals.iter().any(|&residual| residual > 1e-4)
        );
    }
}

#[test]
fn a_guess_helps_and_one_of_other_modes_does_not_mislead() {
    let plate = plate();
    let rows = plate.stiffness.size;
    for route in ROUTES {
        let cold = plate.check::<f64>(Lowest, 6, route);
        let solve_from = |first: usize, count: usize, wanted: usize| {
            let columns = cold
                .vectors
                .buffer()
                .slice(first * rows, count * rows)
                .unwrap();
            let guess = DenseView::new(&columns, rows, count, DenseLayout::ColumnMajor, None);
            let found = plate.solve(
                (Lowest, wanted),
                route,
                options(|options| options.guess = guess.ok()),
            );
            found
                .inspect(|found| plate.assert_found(found, Lowest, "from a guess"))
                .unwrap()
        };
        solve_from(1, 5, 5);
        solve_from(1, 3, 1);
        let warm = solve_from(0, 6, 6);
        assert!(
            warm.iterations <= cold.iterations,
            "{route:?}: {}",
            warm.description
        );
    }
}

#[test]
fn a_problem_that_is_not_hermitian_or_has_an_indefinite_mass_is_refused() {
    for route in [Route::Matrices, Route::Callbacks] {
        for rows in [12, 3000] {
            let refuses = |change: &dyn Fn(&mut Problem), wanted, expected| {
                let mut problem = Problem::chain(rows);
                problem.stiffness.add(0, 0, 1e20);
                change(&mut problem);
                assert_fails(
                    problem.solve::<f64>((wanted, 2), route, Default::default()),
                    expected,
                );
            };
            refuses(
                &|own| own.stiffness.add(5, 6, 0.01),
                Lowest,
                "matrix is not symmetric",
            );
            refuses(
                &|own| own.stiffness.add(7, 7, f64::NAN),
                Lowest,
                "a NaN in row 7",
            );
            let mass = |own: &mut Problem, entries: &[(usize, usize, f64)]| {
                let mass = own.mass.insert(diagonal(rows, |_| 1.0));
                entries
                    .iter()
                    .for_each(|&(row, column, value)| mass.add(row, column, value));
            };
            refuses(
                &|own| mass(own, &[(4, 5, 0.5)]),
                Lowest,
                "mass is not symmetric",
            );
            refuses(
                &|own| mass(own, &[(4, 4, -1.001)]),
                Lowest,
                "mass is indefinite",
            );
            refuses(
                &|own| mass(own, &[(4, 5, 1.5), (5, 4, 1.5)]),
                Lowest,
                "mass is indefinite",
            );
            refuses(
                &|own| mass(own, &[(4, 4, -1.0)]),
                Highest,
                "highest value infinite",
            );
        }
    }
}

#[test]
fn requests_that_have_no_answer_name_the_cause() {
    let solve = |problem: &Problem, wanted, count, route, options| {
        problem.solve::<f64>((wanted, count), route, options)
    };
    let mut chain = Problem::chain(200);
    for count in [0, 201] {
        assert_fails(
            solve(&chain, Lowest, count, Route::Matrices, Default::default()),
            "count is",
        );
    }
    assert_fails(
        solve(
            &chain,
            Nearest(f64::NAN),
            1,
            Route::Matrices,
            Default::default(),
        ),
        "shift is NaN",
    );
    assert_fails(
        solve(
            &chain,
            Nearest(1.0),
            1,
            Route::Callbacks,
            Default::default(),
        ),
        "need their factors",
    );
    assert_fails(
        solve(
            &chain,
            Nearest(1.0),
            1,
            Route::Multigrid,
            Default::default(),
        ),
        "preconditioner is set",
    );
    let ones = DenseView::new(&buffer(&[1.0; 200]), 200, 1, DenseLayout::ColumnMajor, None);
    let hinted = options(|options| options.near_null_space = ones.ok());
    assert_fails(
        solve(&chain, Highest, 1, Route::Matrices, hinted),
        "serves only the lowest",
    );

    chain.mass = Some(diagonal(200, |row| f64::from(row % 50 == 0)));
    assert_fails(
        solve(&chain, Lowest, 5, Route::Matrices, Default::default()),
        "only 4 finite",
    );
    chain.stiffness = chain.stiffness.scaled(|_, _| 1e-200.into());
    assert_fails(
        solve(&chain, Lowest, 1, Route::Matrices, Default::default()),
        "scale it",
    );
}

#[test]
fn progress_is_reported_and_can_cancel() {
    let k = LinearOperator::from_matrix(&plate().stiffness.upload::<f64>()).unwrap();
    let mut counts = Vec::new();
    let mut handler = |now: SolveResult| {
        counts.push(now.iterations);
        if now.iterations < 3 {
            ControlFlow::Continue(())
        } else {
            ControlFlow::Break(())
        }
    };
    let outcome = eigen::pairs_of_operator(
        &k,
        Lowest,
        5,
        None,
        &Default::default(),
        Some(&mut handler),
        None,
    );
    assert!(matches!(outcome, Err(Error::Cancelled)));
    counts.dedup();
    assert_eq!(counts, [0, 1, 2, 3]);
}

#[test]
fn a_small_value_is_not_taken_for_zero_to_excuse_its_residual() {
    let found = Problem::chain(10_000)
        .solve::<f32>((Lowest, 2), Route::Matrices, Default::default())
        .unwrap();
    assert_eq!(found.status, SolveStatus::Stagnated);
    assert!(found.residuals[1] > 0.01 && (found.values[0] / 9.8676e-8 - 1.0).abs() < 1e-4);
}
