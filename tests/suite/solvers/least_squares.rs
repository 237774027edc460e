//! Least squares, against the normal equations.

use std::ops::ControlFlow;

use ashlar::{
    Complex64, CsrMatrix, Error, LeastSquaresOptions, Scalar, SolveResult, SolveStatus,
    SparseMatrix, least_squares, least_squares_of_operator,
};

use super::eigen::support::{callback, distance, dot, is_single};
use crate::support::oracle::Dense;
use crate::support::{Random, assert_fails, buffer, device, for_each_solvable};

fn matrix<T: Scalar>(
    rows: usize,
    cols: usize,
    at: impl Fn(usize, usize) -> Complex64,
) -> CsrMatrix<T> {
    let entry = |place: usize| {
        (
            (place / cols) as i32,
            (place % cols) as i32,
            T::from_complex(at(place / cols, place % cols)),
        )
    };
    let (row_indices, col_indices, values): (Vec<_>, Vec<_>, Vec<_>) =
        (0..rows * cols).map(entry).collect();
    CsrMatrix::from_triplets(device(), rows, cols, &row_indices, &col_indices, &values).unwrap()
}

fn options(set: impl FnOnce(&mut LeastSquaresOptions)) -> LeastSquaresOptions {
    let mut options = LeastSquaresOptions::default();
    set(&mut options);
    options
}

fn solved<T: Scalar>(
    a: &CsrMatrix<T>,
    b: &[T],
    guess: &[T],
    options: LeastSquaresOptions,
) -> (SolveResult, Vec<T>) {
    let x = buffer(guess);
    let result = least_squares(a, &buffer(b), &x, &options, None).unwrap();
    (result, x.to_vec().unwrap())
}

fn widened<T: Scalar>(values: &[T]) -> Vec<Complex64> {
    values.iter().map(|value| value.to_complex()).collect()
}

fn any_shape_and_rank_meets_the_normal_equations<T: Scalar>() {
    let noise = Random(8).integers::<T>(60 * 60);
    // Columns repeat with this period, so the shortest solution does too.
    for (rows, cols, period) in [(60, 15, 15), (15, 60, 60), (40, 30, 10)] {
        let at = |row: usize, column: usize| noise[row * 60 + column % period].to_complex();
        let a = matrix::<T>(rows, cols, at);
        let b = Random(9).integers::<T>(rows);
        for (damping, scale_columns) in [(0.0, false), (3.0, false), (3.0, true)] {
            let chosen = options(|own| (own.damping, own.scale_columns) = (damping, scale_columns));
            let (result, x) = solved(&a, &b, &vec![T::zero(); cols], chosen);
            assert!(result.converged(), "{result:?}");
            let [b, x] = [widened(&b), widened(&x)];
            let r = Vec::from_iter(
                Dense::from_fn(rows, cols, at)
                    .times(&x)
                    .iter()
                    .zip(&b)
                    .map(|(ax, b)| b - ax),
            );
            let gradient =
                Dense::from_fn(cols, rows, |row, column| at(column, row).conj()).times(&r);
            let limit = if is_single::<T>() { 1e-3 } else { 1e-6 };
            let b_norm = dot(&b, &b).re.sqrt();
            assert!(
                distance(&gradient, damping * damping, &x) < limit * b_norm,
                "{rows} x {cols}"
            );
            assert!((result.relative_residual - dot(&r, &r).re.sqrt() / b_norm).abs() < 1e-6);
            assert!(distance(&x[period.min(cols)..], 1.0, &x) < limit);
        }
    }
}
for_each_solvable!(any_shape_and_rank_meets_the_normal_equations);

#[test]
fn the_solution_is_the_shortest_unless_columns_are_scaled() {
    let a = matrix::<f64>(1, 2, |_, column| (1.0 + column as f64).into());
    for (scale_columns, guess, exact) in [
        (false, [0.0, 0.0], [1.0, 2.0]),
        (true, [0.0, 0.0], [2.5, 1.25]),
        (false, [2.0, -1.0], [3.0, 1.0]),
    ] {
        let (_, x) = solved(
            &a,
            &[5.0],
            &guess,
            options(|own| own.scale_columns = scale_columns),
        );
        assert!(
            distance(&widened(&x), 1.0, &widened(&exact)) < 1e-14,
            "{x:?}"
        );
    }
    // Damping is of x itself, wherever the guess is.
    let (_, x) = solved(&a, &[6.0], &[50.0, -9.0], options(|own| own.damping = 1.0));
    assert!(
        distance(&widened(&x), 1.0, &widened(&[1.0, 2.0])) < 1e-7,
        "{x:?}"
    );
}

#[test]
fn no_load_or_an_exact_guess_ends_at_once() {
    let a = matrix::<f64>(3, 1, |_, _| 1.0.into());
    for (b, guess, exact) in [
        ([0.0; 3], 7.0, 0.0),
        ([2.0; 3], 2.0, 2.0),
        ([0.1, 0.2, 0.6], 0.3, 0.3),
    ] {
        let (result, x) = solved(&a, &b, &[guess], Default::default());
        assert!(
            result.converged() && result.iterations == 0 && x == [exact],
            "{result:?}"
        );
    }
}

#[test]
fn units_change_nothing_and_scaling_mends_columns_that_differ() {
    let noise = Random(3).fractions(80 * 20);
    let b = Random(4).integers::<f64>(80);
    let solve = |unit: &dyn Fn(usize) -> f64, scale_columns| {
        let a = matrix::<f64>(80, 20, |row, column| {
            (f64::from(noise[row * 20 + column]) * unit(column)).into()
        });
        let (result, x) = solved(
            &a,
            &b,
            &[0.0; 20],
            options(|own| own.scale_columns = scale_columns),
        );
        (
            result.iterations,
            Vec::from_iter((0..20).map(|column| Complex64::from(x[column] * unit(column)))),
        )
    };
    let (plain, exact) = solve(&|_| 1.0, false);
    let graded = |column: usize| 10f64.powi(column as i32 - 10);
    for (iterations, x) in [
        solve(&|_| 1e200, false),
        solve(&|_| 1e-200, false),
        solve(&graded, true),
    ] {
        assert!(iterations <= plain + 2 && distance(&x, 1.0, &exact) < 1e-6);
    }
}

#[test]
fn a_solve_that_cannot_finish_says_why_and_keeps_x() {
    let noise = Random(3).fractions(30 * 20);
    let a = matrix::<f64>(30, 20, |row, column| {
        f64::from(noise[row * 20 + column]).into()
    });
    let status = |b: &[f64], options| solved(&a, b, &[0.0; 20], options).0.status;
    assert_eq!(
        status(&[1.0; 30], options(|own| own.max_iterations = 2)),
        SolveStatus::IterationLimit
    );
    assert_eq!(
        status(&[1.0; 30], options(|own| own.tolerance = Some(0.0))),
        SolveStatus::Stagnated
    );
    let (result, x) = solved(&a, &[f64::NAN; 30], &[7.0; 20], Default::default());
    assert_eq!((result.status, x), (SolveStatus::NotFinite, vec![7.0; 20]));

    let hidden = callback(&a);
    let b = buffer(&[1.0; 30]);
    let x = buffer(&vec![7.0; a.cols()]);
    let solve = |options| {
        least_squares_of_operator(
            &hidden,
            &b,
            &x,
            &options,
            Some(&mut |_| ControlFlow::Break(())),
            None,
        )
    };
    assert!(matches!(solve(Default::default()), Err(Error::Cancelled)));
    assert_fails(
        solve(options(|own| own.scale_columns = true)),
        "needs a matrix's entries",
    );
    assert_fails(solve(options(|own| own.damping = -1.0)), "damping is -1");
    assert_fails(
        least_squares(&a, &b, &b, &Default::default(), None),
        "x has 30 elements",
    );
    assert_eq!(x.to_vec().unwrap(), [7.0; 20]);
}

#[test]
fn a_polynomial_fit_does_not_overlook_its_short_columns() {
    let power = |row: usize, column: usize| (5.0 * row as f64).powi(column as i32);
    let a = matrix::<f64>(200, 4, |row, column| power(row, column).into());
    // The last term is orthogonal to every cubic.
    let misfit = |row: usize| [1.0, -4.0, 6.0, -4.0, 1.0].get(row).copied().unwrap_or(0.0);
    let b = Vec::from_iter(
        (0..200).map(|row| 6.0 + 1e-2 * power(row, 1) - 1e-8 * power(row, 3) + misfit(row)),
    );
    let (result, x) = solved(&a, &b, &[0.0; 4], Default::default());
    assert!(
        result.converged() && (x[0] - 6.0).abs() < 1e-4,
        "{result:?}: {x:?}"
    );
}
