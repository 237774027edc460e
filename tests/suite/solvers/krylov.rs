//! The iterative solver.

use std::ops::ControlFlow::{Break, Continue};

use ashlar::BlockOrder::{ColumnMajor, RowMajor};
use ashlar::KrylovMethod::{self, BiCgStab, ConjugateGradient, FlexibleGmres, Gmres, Minres};
use ashlar::Preconditioner::{self, BlockJacobi, Ilu0, Jacobi};
use ashlar::SolveStatus::{
    Breakdown, Converged, Indefinite, IterationLimit, NotFinite, Running, Stagnated,
};
use ashlar::{
    Complex64, CsrMatrix, Error, IterativeSolver, IterativeSolverOptions, Scalar, SolveResult,
    SparseMatrix, f16,
};

use crate::support::oracle::Dense;
use crate::support::{Random, assert_fails, bits, buffer, device, for_each_solvable, require_gpu};

pub const METHODS: [KrylovMethod; 5] = [ConjugateGradient, BiCgStab, Gmres, Minres, FlexibleGmres];
pub const PRECONDITIONERS: [Preconditioner; 4] = [Preconditioner::None, Jacobi, BlockJacobi, Ilu0];

pub fn options(method: KrylovMethod, preconditioner: Preconditioner) -> IterativeSolverOptions {
    let mut options = IterativeSolverOptions::default();
    (options.method, options.preconditioner) = (method, preconditioner);
    options
}

/// The entries of a small dense matrix that are not zero.
pub fn sparse<T: Scalar>(size: usize, entry: impl Fn(usize, usize) -> Complex64) -> CsrMatrix<T> {
    let places = || {
        (0..size * size)
            .map(|i| (i / size, i % size))
            .filter(|&(r, c)| entry(r, c) != Complex64::ZERO)
    };
    let (rows, columns): (Vec<_>, Vec<_>) = places().map(|(r, c)| (r as i32, c as i32)).unzip();
    let values: Vec<_> = places()
        .map(|(r, c)| T::from_complex(entry(r, c)))
        .collect();
    CsrMatrix::from_triplets(device(), size, size, &rows, &columns, &values).unwrap()
}

pub fn small<const N: usize>(rows: [[f64; N]; N]) -> CsrMatrix<f64> {
    sparse(N, |r, c| rows[r][c].into())
}

/// A grid `width` wide with uneven rows. It is Hermitian and definite, until `wind` blows along it.
pub fn grid<T: Scalar>(size: usize, width: i32, wind: f64) -> CsrMatrix<T> {
    let stencil = [
        (-width, -1.0, 0.25),
        (-1, -1.0 - wind, 0.0),
        (0, 4.25, 0.0),
        (1, wind - 1.0, 0.0),
        (width, -1.0, -0.25),
    ];
    let mut rows = Vec::new();
    let mut columns = Vec::new();
    let mut values = Vec::new();
    for (row, (step, re, im)) in (0..size as i32).flat_map(|row| stencil.map(|entry| (row, entry)))
    {
        if (0..size as i32).contains(&(row + step)) {
            rows.push(row);
            columns.push(row + step);
            values.push(T::from_complex(
                Complex64::new(re, im) * f64::from((1 + row % 3) * (1 + (row + step) % 3)),
            ));
        }
    }
    CsrMatrix::from_triplets(device(), size, size, &rows, &columns, &values).unwrap()
}

/// The five-point Laplacian on a square, less `shift` on its diagonal.
pub fn poisson<T: Scalar>(side: i32, shift: f64) -> CsrMatrix<T> {
    let mut entries = (Vec::new(), Vec::new(), Vec::new());
    for row in 0..side * side {
        let neighbours = [
            (row % side > 0, -1),
            (row % side < side - 1, 1),
            (row >= side, -side),
            (row < side * (side - 1), side),
        ];
        let steps = neighbours
            .into_iter()
            .filter(|&(exists, _)| exists)
            .map(|(_, step)| (step, -1.0));
        for (step, value) in steps.chain([(0, 4.0 - shift)]) {
            entries.extend([(row, row + step, T::from_complex(value.into()))]);
        }
    }
    let size = (side * side) as usize;
    CsrMatrix::from_triplets(device(), size, size, &entries.0, &entries.1, &entries.2).unwrap()
}

pub fn default_tolerance<T: Scalar>() -> f64 {
    if T::from_complex((1.0 + 1e-10).into()) == T::one() {
        1e-5
    } else {
        1e-8
    }
}

pub fn reals<T: Scalar>(values: &[f64]) -> Vec<T> {
    values
        .iter()
        .map(|&value| T::from_complex(value.into()))
        .collect()
}

/// From a guess of zero.
pub fn solve<T: Scalar>(
    a: &dyn SparseMatrix<T>,
    options: &IterativeSolverOptions,
    b: &[T],
) -> (SolveResult, Vec<T>) {
    let x = buffer(&vec![T::zero(); a.cols()]);
    let mut b = b.to_vec();
    b.resize(a.rows(), T::zero());
    (
        IterativeSolver::new(a, options, None)
            .unwrap()
            .solve(&buffer(&b), &x)
            .unwrap(),
        x.to_vec().unwrap(),
    )
}

fn every_method_converges_in_every_format<T: Scalar>() {
    let b = Random(220).integers::<T>(151);
    let norm = |values: &mut dyn Iterator<Item = Complex64>| {
        values.map(|value| value.norm_sqr()).sum::<f64>().sqrt()
    };
    let tolerance = default_tolerance::<T>();
    for method in METHODS {
        let csr = grid::<T>(
            b.len(),
            12,
            if matches!(method, ConjugateGradient | Minres) {
                0.0
            } else {
                0.5
            },
        );
        let oracle = Dense::from_csr(&csr);
        let csc = csr.to_csc().unwrap();
        let coo = csr.to_coo().unwrap();
        // Each is padded, and the last is no longer square.
        let blocked = [
            (3, 3, RowMajor),
            (6, 6, ColumnMajor),
            (20, 20, RowMajor),
            (2, 3, RowMajor),
        ]
        .map(|(height, width, order)| csr.to_bsr(height, width, order).unwrap());
        let formats = [&csr as &dyn SparseMatrix<T>, &csc, &coo]
            .into_iter()
            .chain(blocked.iter().map(|a| a as &dyn SparseMatrix<T>));
        for (format, a) in formats.enumerate() {
            let iterations = PRECONDITIONERS.map(|preconditioner| {
                let (result, x) = solve(a, &options(method, preconditioner), &b);
                let residual = norm(
                    &mut oracle
                        .times(&x)
                        .into_iter()
                        .zip(&b)
                        .map(|(ax, b)| b.to_complex() - ax),
                ) / norm(&mut b.iter().map(|b| b.to_complex()));
                let is_true = (result.relative_residual - residual).abs() < 0.1 * tolerance;
                assert!(
                    result.converged() && result.relative_residual <= tolerance && is_true,
                    "{method:?}, {preconditioner:?}, {format}: {result:?}, {residual}"
                );
                result.iterations
            });
            assert!(
                iterations[1] < iterations[0] && 2 * iterations[3] <= iterations[1],
                "{method:?}, {format}: {iterations:?}"
            );
        }
    }
}
for_each_solvable!(every_method_converges_in_every_format);

/// Solutions whose bits depend on the order of many sums.
pub fn long_solutions() -> Vec<Vec<[u64; 2]>> {
    let a = grid::<f32>(30_000, 170, 0.0);
    let b = Random(221).fractions(30_000);
    let solution = |(method, preconditioner)| {
        let (result, x) = solve(&a, &options(method, preconditioner), &b);
        assert!(result.converged(), "{method:?}: {result:?}");
        bits(&x)
    };
    METHODS
        .into_iter()
        .zip([Jacobi, Ilu0, BlockJacobi, Jacobi, Jacobi])
        .map(solution)
        .collect()
}

#[test]
fn two_iterations_end_at_the_limit_and_halve_the_residual() {
    for method in METHODS {
        let mut options = options(method, Ilu0);
        options.max_iterations = 2;
        let (result, _) = solve(&grid::<f64>(1100, 33, 0.0), &options, &[1.0; 1100]);
        assert_eq!((result.status, result.iterations), (IterationLimit, 2));
        assert!(result.relative_residual < 0.5);
    }
}

#[test]
#[ignore = "needs a GPU"]
fn shared_memory_paths_of_the_passes() {
    require_gpu();
    two_iterations_end_at_the_limit_and_halve_the_residual();
}

#[test]
fn an_exact_preconditioner_needs_one_iteration() {
    // Blocks on three diagonals have no fill, and these need row exchanges.
    let block = |r: usize, c: usize| {
        Complex64::new(
            if (r + 1) % 5 == c % 5 {
                9.0
            } else {
                (r % 5 != c % 5).into()
            },
            0.0,
        )
    };
    for (reach, preconditioner) in [(0, BlockJacobi), (1, Ilu0)] {
        let csr = sparse::<f64>(50, |r, c| match (r / 5).abs_diff(c / 5) {
            0 => block(r, c),
            distance => (f64::from(distance <= reach) * ((r + 2 * c) % 3) as f64 / 4.0).into(),
        });
        for order in [RowMajor, ColumnMajor] {
            assert_eq!(
                solve(
                    &csr.to_bsr(5, 5, order).unwrap(),
                    &options(Gmres, preconditioner),
                    &[1.0; 50]
                )
                .0
                .iterations,
                1
            );
        }
        assert_fails(
            IterativeSolver::new(&csr, &options(Gmres, preconditioner), None),
            "zero or missing pivot in row 0",
        );
    }
    let mut options = options(BiCgStab, BlockJacobi);
    options.block_size = Some(2);
    assert_eq!(
        solve(
            &small([[0.0, 1.0, 0.0], [2.0, 0.0, 0.0], [0.0, 0.0, 3.0]]),
            &options,
            &[1.0; 3]
        )
        .0
        .iterations,
        1
    );
    // An arrow that points down has no fill either, and one long row.
    let arrow = sparse::<f64>(300, |r, c| {
        if r == c {
            400.0
        } else {
            f64::from(r.max(c) == 299)
        }
        .into()
    });
    assert_eq!(
        solve(&arrow, &self::options(ConjugateGradient, Ilu0), &[1.0; 300])
            .0
            .iterations,
        1
    );
}

#[test]
fn each_way_of_stopping_is_told_apart() {
    let status = |a: &CsrMatrix<f64>, method, b: &[f64]| {
        solve(a, &options(method, Preconditioner::None), b).0.status
    };
    assert_eq!(
        status(
            &small([[1.0, 0.5], [0.5, -2.0]]),
            ConjugateGradient,
            &[2.0, 1.0]
        ),
        Indefinite
    );
    assert_eq!(
        status(
            &small([[-1.0, 0.5], [0.5, -2.0]]),
            ConjugateGradient,
            &[2.0, 1.0]
        ),
        Converged
    );
    let turn = small([[0.0, 1.0], [-1.0, 0.0]]);
    assert_eq!(
        [BiCgStab, Gmres].map(|method| status(&turn, method, &[1.0, 0.0])),
        [Breakdown, Converged]
    );
    let (result, x) = solve(
        &small([[1.0, 1.0], [1.0, 1.0]]),
        &options(Gmres, Jacobi),
        &[1.0, 0.0],
    );
    assert!(
        result.status == Breakdown && x.iter().all(|x| x.is_finite()),
        "{result:?}"
    );

    let a = grid::<f64>(40, 6, 0.0);
    for method in METHODS {
        let solver = IterativeSolver::new(&a, &options(method, Jacobi), None).unwrap();
        let run = |b: f64, guess: f64| {
            let x = buffer(&[guess; 40]);
            let result = solver.solve(&buffer(&[b; 40]), &x).unwrap();
            (result.status, result.iterations > 0, x.to_vec().unwrap()[0])
        };
        assert_eq!(run(f64::NAN, 5.0), (NotFinite, false, 5.0));
        assert_eq!(run(1.0, f64::INFINITY), (NotFinite, false, f64::INFINITY));
        assert_eq!(run(0.0, f64::NAN), (Converged, false, 0.0));
        let (_, _, plain) = run(1.0, 0.0);
        for size in [2f64.powi(-900), 2f64.powi(900)] {
            let (status, _, scaled) = run(size, 0.0);
            assert!(status == Converged && (scaled / size / plain - 1.0).abs() < 1e-12);
        }
        assert_eq!(status(&small([[f64::NAN]]), method, &[1.0]), NotFinite);

        // Its own residual falls below this tolerance, but the true one cannot.
        let mut strict = options(method, Jacobi);
        (strict.tolerance, strict.max_iterations) = (Some(1e-30), 300);
        let (result, _) = solve(&a, &strict, &[0.1; 40]);
        assert!(
            result.status == Stagnated
                && result.iterations < 300
                && result.relative_residual < 1e-13,
            "{result:?}"
        );
        strict.tolerance = Some(0.0);
        let (result, _) = solve(&a, &strict, &[0.1; 40]);
        assert_eq!(
            (result.status, result.iterations),
            (IterationLimit, 300),
            "{method:?}"
        );
        strict.absolute_tolerance = 1e-3;
        assert!(solve(&a, &strict, &[0.1; 40]).0.converged());
    }
}

#[test]
fn a_solver_follows_new_values_and_may_keep_its_preconditioner() {
    for reuse in [false, true] {
        let a = small([[2.0, 1.0], [1.0, 3.0]]);
        let mut options = options(Gmres, Ilu0);
        options.reuse_preconditioner = reuse;
        let solver = IterativeSolver::new(&a, &options, None).unwrap();
        let b = buffer(&[5.0, 5.0]);
        let run = |expected: [f64; 2]| {
            let x = buffer(&[0.0; 2]);
            let iterations = solver.solve(&b, &x).unwrap().iterations;
            assert!(
                x.to_vec()
                    .unwrap()
                    .iter()
                    .zip(expected)
                    .all(|(x, expected)| (x - expected).abs() < 1e-9)
            );
            assert_eq!(solver.solve(&b, &x).unwrap().iterations, 0);
            iterations
        };
        assert_eq!(run([2.0, 1.0]), 1);
        a.values()
            .copy_from_host(&[3.0, 1.0, 1.0, 2.0], None)
            .unwrap();
        assert_eq!(run([1.0, 2.0]), 1 + usize::from(reuse));
        solver.refresh().unwrap();
        assert_eq!(run([1.0, 2.0]), 1);
        a.col_indices().copy_from_host(&[9], None).unwrap();
        assert_fails(solver.solve(&b, &buffer(&[0.0; 2])), "col_indices[0] is 9");
        a.col_indices().copy_from_host(&[0], None).unwrap();
        assert_eq!(run([1.0, 2.0]), 1);
    }
}

#[test]
fn progress_is_reported_and_can_stop_the_solve() {
    let a = grid::<f64>(2000, 45, 0.0);
    let b = buffer(&[1.0; 2000]);
    let x = buffer(&[0.0; 2000]);
    let solver =
        IterativeSolver::new(&a, &options(ConjugateGradient, Preconditioner::None), None).unwrap();
    let stopped = solver.solve_with_progress(&b, &x, |now| {
        assert_fails(x.to_vec(), "a callback cannot use");
        assert_fails(solver.refresh(), "a callback cannot use");
        if now.iterations > 3 {
            Break(())
        } else {
            Continue(())
        }
    });
    assert!(matches!(stopped, Err(Error::Cancelled)) && x.to_vec().unwrap() == [0.0; 2000]);
    let mut reports = Vec::new();
    let result = solver.solve_with_progress(&b, &x, |now| {
        reports.push(now);
        Continue(())
    });
    assert!(
        result.unwrap().converged()
            && reports.len() > 3
            && reports.iter().all(|now| now.status == Running)
    );
    assert_eq!(
        (reports[0].iterations, reports[0].relative_residual),
        (0, 1.0)
    );
    assert!(
        reports.is_sorted_by(|a, b| a.iterations < b.iterations)
            && reports[reports.len() - 1].relative_residual < 0.1
    );
}

#[test]
fn bad_systems_are_refused_and_an_empty_one_is_solved() {
    let a = small([[1.0]]);
    let mut options = options(Gmres, Jacobi);
    let solver = IterativeSolver::new(&a, &options, None).unwrap();
    let x = buffer(&[1.0]);
    assert_fails(solver.solve(&x, &x), "x overlaps b");
    assert_fails(
        IterativeSolver::new(&sparse::<f16>(1, |_, _| Complex64::ONE), &options, None),
        "the matrix holds f16",
    );
    let empty = |cols| CsrMatrix::<f64>::from_triplets(device(), 0, cols, &[], &[], &[]).unwrap();
    assert_fails(
        IterativeSolver::new(&empty(1), &options, None),
        "must be square",
    );
    assert!(
        IterativeSolver::new(&empty(0), &options, None)
            .unwrap()
            .solve(&x, &buffer(&[0.0]))
            .unwrap()
            .converged()
    );
    options.tolerance = Some(f64::NAN);
    assert_fails(IterativeSolver::new(&a, &options, None), "tolerance is NaN");
}
