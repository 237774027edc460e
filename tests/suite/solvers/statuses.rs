//! What each status of an iterative solve promises, and the words that go with it.

use std::ops::ControlFlow::{Break, Continue};

use ashlar::KrylovMethod::{BiCgStab, ConjugateGradient, FlexibleGmres, Gmres, Minres};
use ashlar::Preconditioner::{self, Ilu0, Jacobi};
use ashlar::SolveStatus::{Indefinite, IterationLimit, Stagnated};
use ashlar::{Complex64, CsrMatrix, Error, IterativeSolver, IterativeSolverOptions, Scalar};
use proptest::prelude::*;

use super::krylov::{
    METHODS, default_tolerance, grid, options, poisson, reals, small, solve, sparse,
};
use crate::support::exact::relative_residual;
use crate::support::{Random, buffer, for_each_solvable, seeded};

fn free_chain<T: Scalar>(size: usize) -> CsrMatrix<T> {
    sparse(size, |r, c| match r.abs_diff(c) {
        0 if r == 0 || r == size - 1 => 1.0.into(),
        0 => 2.0.into(),
        1 => (-1.0).into(),
        _ => Complex64::ZERO,
    })
}

/// Solves with every method, and holds each result against exact arithmetic. Counts the successes.
fn check_every_method<T: Scalar>(
    a: &CsrMatrix<T>,
    b: &[T],
    guess: &[T],
    preconditioner: Preconditioner,
) -> usize {
    let mut converged = 0;
    for method in METHODS {
        let mut options = options(method, preconditioner);
        options.max_iterations = 200;
        // A singular matrix may have no such preconditioner.
        let solver = match IterativeSolver::new(a, &options, None) {
            Err(Error::InvalidMatrix(_)) => continue,
            other => other.unwrap(),
        };
        let x = buffer(guess);
        let result = solver.solve(&buffer(b), &x).unwrap();
        let x = x.to_vec().unwrap();
        assert!(x.iter().all(|value| value.to_complex().is_finite()));
        let exact = relative_residual(a, b, &x);
        let story = format!("{method:?}, {preconditioner:?}: {result:?}, exactly {exact:e}");
        assert!(
            (result.relative_residual - exact).abs()
                <= 0.01 * exact + 1e-3 * default_tolerance::<T>(),
            "{story}"
        );
        assert!(
            !result.converged() || exact <= 2.0 * default_tolerance::<T>(),
            "{story}"
        );
        if matches!(method, Gmres | FlexibleGmres | Minres) && !result.converged() {
            assert!(
                exact <= (1.0 + 1e-6) * relative_residual(a, b, guess),
                "{story}"
            );
        }
        converged += usize::from(result.converged());
    }
    converged
}

/// U* D U has the rank of U. It may then be nudged, skewed, and scaled on both sides.
fn hard_matrix<T: Scalar>(random: &mut Random, size: usize) -> CsrMatrix<T> {
    let widest = if default_tolerance::<T>() > 1e-6 {
        6
    } else {
        40
    };
    let decades = [0, 3, widest][random.below(3)];
    let lost_rank = random.below(2);
    let nudge = match random.below(20) {
        0..4 => 0.0,
        digits => 10f64.powi(-(digits as i32)),
    };
    let is_skewed = random.below(2) == 0;
    let u = Vec::from_iter(
        random
            .integers::<T>(size * size)
            .into_iter()
            .map(T::to_complex),
    );
    let signs = Vec::from_iter((0..size).map(|_| if random.below(5) == 0 { -1.0 } else { 1.0 }));
    let scales = Vec::from_iter((0..size).map(|_| 10f64.powi(random.below(1 + decades) as i32)));
    sparse(size, |r, c| {
        let terms = (lost_rank..size).map(|k| u[k * size + r].conj() * signs[k] * u[k * size + c]);
        let nudged = terms.sum::<Complex64>() + if r == c { nudge } else { 0.0 };
        nudged * scales[r] * if is_skewed { 1.0 + c as f64 } else { scales[c] }
    })
}

fn converged_means_what_it_says<T: Scalar>() {
    let successes = std::cell::Cell::new(0);
    proptest!(seeded(60), |(seed: u64, size in 2..8_usize)| {
        let mut random = Random(seed);
        let a = hard_matrix::<T>(&mut random, size);
        let mut b = random.integers::<T>(size);
        b[0] = T::one();
        let guess = if seed % 2 == 0 { vec![T::zero(); size] } else { random.integers(size) };
        let preconditioner = [Preconditioner::None, Jacobi, Ilu0][random.below(3)];
        successes.set(successes.get() + check_every_method(&a, &b, &guess, preconditioner));
    });
    assert!(
        (30..270).contains(&successes.get()),
        "{} of 300 converged",
        successes.get()
    );
}
for_each_solvable!(converged_means_what_it_says);

#[test]
fn singular_systems_with_no_solution_never_converge() {
    let none = Preconditioner::None;
    assert_eq!(
        check_every_method(&free_chain(5), &[1.0, 0.0, 0.0, 0.0, 0.0], &[0.0; 5], none),
        0
    );
    assert_eq!(
        check_every_method(
            &small([[42.0, 7.0], [12.0, 2.0]]),
            &[4.0, 2.0],
            &[0.0; 2],
            none
        ),
        0
    );
    // Nothing reads the last unknown, so it could grow unseen.
    let empty_column = small([[1.0, 0.0, 0.0], [-1.0, -3.0, 0.0], [-3.0, -2.0, 0.0]]);
    assert_eq!(
        check_every_method(&empty_column, &[1.0, 2.0, 1.0], &[0.0; 3], none),
        0
    );
    let nearly = sparse::<f32>(2, |r, c| [[1.0, 6.0], [6.0, 36.000034]][r][c].into());
    check_every_method(&nearly, &[4.0, 2.0], &[0.0; 2], none);

    let mut b = vec![0.0; 200];
    b[0] = 1.0;
    for method in METHODS {
        let (result, _) = solve(&free_chain::<f64>(200), &options(method, Jacobi), &b);
        assert!(
            !result.converged() && result.status != IterationLimit,
            "{method:?}: {result:?}"
        );
    }
}

/// Uneven conductances keep the rows' sums from being exactly zero.
fn free_plate(side: usize, period: usize) -> CsrMatrix<f64> {
    let conductance = |r: usize, c: usize| {
        let are_neighbours = r.abs_diff(c) == side || r.abs_diff(c) == 1 && r / side == c / side;
        f64::from(are_neighbours) * (0.3 + (r * c % period) as f64 / 7.0)
    };
    sparse(side * side, |r, c| match r == c {
        true => (0..side * side)
            .map(|other| conductance(r, other))
            .sum::<f64>()
            .into(),
        false => (-conductance(r, c)).into(),
    })
}

#[test]
fn a_plate_with_no_supports_ends_long_before_the_iteration_limit() {
    // Rounding decides the course of each solve, so one plate would prove little.
    for (side, period) in [(14, 7), (17, 5), (20, 13), (24, 11)] {
        let a = free_plate(side, period);
        let b = Vec::from_iter((0..side * side).map(|i| f64::from(i < side)));
        for method in METHODS {
            let (result, words) = explain(&a, &options(method, Jacobi), &b);
            // Restarted GMRES may creep towards the least residual for a while.
            let most = match method {
                Gmres | FlexibleGmres => 8000,
                _ => 2000,
            };
            assert!(
                !result.converged() && result.iterations < most && words.contains("no supports"),
                "{side}, {method:?}: {words}"
            );
        }
    }
}

fn explain<T: Scalar>(
    a: &CsrMatrix<T>,
    options: &IterativeSolverOptions,
    b: &[T],
) -> (ashlar::SolveResult, String) {
    let solver = IterativeSolver::new(a, options, None).unwrap();
    let result = solver
        .solve(&buffer(b), &buffer(&vec![T::zero(); b.len()]))
        .unwrap();
    (result, solver.explanation())
}

#[test]
fn single_precision_stagnates_soon_after_its_last_gain() {
    for (method, most) in [
        (ConjugateGradient, 200),
        (Minres, 300),
        (BiCgStab, 250),
        (Gmres, 900),
    ] {
        let (result, words) = explain(
            &poisson::<f32>(64, 0.0),
            &options(method, Preconditioner::None),
            &[1.0; 4096],
        );
        assert!(
            result.status == Stagnated && result.iterations < most,
            "{method:?}: {result:?}"
        );
        assert!(
            result.relative_residual < 1e-4 && words.contains("limit of rounding"),
            "{method:?}: {words}"
        );
    }
}

#[test]
fn the_explanation_tells_the_matrix_from_the_preconditioner() {
    let words = |a: &CsrMatrix<f64>, method, preconditioner| {
        let mut options = options(method, preconditioner);
        options.max_iterations = 60;
        let mut b = vec![0.0; ashlar::SparseMatrix::rows(a)];
        b[0] = 1.0;
        b[1] = 3.0;
        explain(a, &options, &b).1
    };
    let none = Preconditioner::None;
    let cases = [
        (words(&poisson(4, 0.0), Gmres, none), "Converged after"),
        (words(&free_chain(5), Gmres, none), "matrix is singular"),
        (
            words(&small([[2.0, 0.0], [0.0, 0.0]]), Gmres, none),
            "row 1 is all zeros",
        ),
        (
            words(&poisson(10, 1.0), ConjugateGradient, none),
            "matrix is not definite",
        ),
        (
            words(&grid(400, 20, 3.0), ConjugateGradient, none),
            "matrix is not symmetric",
        ),
        (
            words(&small([[-2.0, 1.0], [1.0, 3.0]]), Minres, Jacobi),
            "preconditioner is not definite",
        ),
        (
            words(&poisson(60, 0.0), ConjugateGradient, none),
            "Try a preconditioner",
        ),
    ];
    for (found, expected) in cases {
        assert!(found.contains(expected), "`{found}` lacks `{expected}`");
    }
}

fn minres_solves_an_indefinite_system<T: Scalar>() {
    let a = poisson::<T>(12, 1.1);
    let b = Random(5).integers::<T>(144);
    assert_eq!(
        solve(&a, &options(ConjugateGradient, Jacobi), &b).0.status,
        Indefinite
    );
    for preconditioner in [Preconditioner::None, Jacobi, Preconditioner::Ic0] {
        let (result, x) = solve(&a, &options(Minres, preconditioner), &b);
        assert!(
            result.converged() && result.iterations < 300,
            "{preconditioner:?}: {result:?}"
        );
        assert!(relative_residual(&a, &b, &x) <= default_tolerance::<T>());
    }
    // A saddle point, whose first step makes no progress.
    let saddle = sparse::<T>(3, |r, c| {
        [[2.0, -1.0, 1.0], [-1.0, 2.0, 0.0], [1.0, 0.0, 0.0]][r][c].into()
    });
    assert!(
        solve(
            &saddle,
            &options(Minres, Preconditioner::None),
            &reals(&[0.0, 0.0, 1.0])
        )
        .0
        .converged()
    );
    // A negative definite preconditioner serves too.
    assert!(
        solve(&poisson::<T>(12, 8.5), &options(Minres, Jacobi), &b)
            .0
            .converged()
    );
}
for_each_solvable!(minres_solves_an_indefinite_system);

#[test]
fn minres_keeps_pace_with_unrestarted_gmres() {
    let a = poisson::<f64>(8, 1.1);
    let b = Random(6).integers::<f64>(64);
    for steps in 1..12 {
        let [minres, gmres] = [Minres, Gmres].map(|method| {
            let mut options = options(method, Preconditioner::None);
            options.max_iterations = steps;
            solve(&a, &options, &b).0.relative_residual
        });
        assert!(
            (minres / gmres - 1.0).abs() < 1e-9,
            "{steps}: {minres} and {gmres}"
        );
    }
}

#[test]
fn cycles_of_one_iteration_report_progress_and_can_be_cancelled() {
    for (preconditioner, restart) in [(Preconditioner::None, 1), (Ilu0, 30)] {
        let mut options = options(Gmres, preconditioner);
        (options.restart, options.tolerance) = (restart, Some(0.0));
        let chain = sparse::<f32>(300, |r, c| [2.5, -1.0, 0.0][r.abs_diff(c).min(2)].into());
        let solver = IterativeSolver::new(&chain, &options, None).unwrap();
        let x = buffer(&[0.0; 300]);
        let mut last = 0;
        let stopped = solver.solve_with_progress(&buffer(&[0.1; 300]), &x, |now| {
            last = now.iterations;
            if last < 5 { Continue(()) } else { Break(()) }
        });
        assert!(
            matches!(stopped, Err(Error::Cancelled)) && last < 10,
            "{stopped:?} after {last}"
        );
        assert_eq!(x.to_vec().unwrap(), [0.0; 300]);
    }
}
