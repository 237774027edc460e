//! Incomplete factors: their shift, their added diagonal, and sweeps in place of their solves.

use ashlar::BlockOrder::ColumnMajor;
use ashlar::KrylovMethod::{ConjugateGradient, Gmres, Minres};
use ashlar::Preconditioner::{Ic0, Ilu0, Jacobi};
use ashlar::{IterativeSolver, Scalar, SparseMatrix};

use super::krylov::{grid, options, poisson, reals, small, solve, sparse};
use crate::support::{Random, assert_fails, buffer, for_each_solvable};

/// Kershaw's matrix is definite, but the last pivot of its ILU(0) is negative.
const KERSHAW: [[f64; 4]; 4] = [
    [3.0, -2.0, 0.0, 2.0],
    [-2.0, 3.0, -2.0, 0.0],
    [0.0, -2.0, 3.0, -2.0],
    [2.0, 0.0, -2.0, 3.0],
];

fn a_shift_keeps_the_factors_definite<T: Scalar>() {
    for sign in [1.0, -1.0] {
        let entries = sparse::<T>(4, |r, c| (sign * KERSHAW[r][c]).into());
        let pairs = sparse::<T>(8, |r, c| {
            (sign * KERSHAW[r / 2][c / 2] * if r % 2 == c % 2 { 2.0 } else { 1.0 }).into()
        });
        let blocks = pairs.to_bsr(2, 2, ColumnMajor).unwrap();
        for a in [&entries as &dyn SparseMatrix<T>, &blocks] {
            for (method, preconditioner) in [
                (ConjugateGradient, Ilu0),
                (ConjugateGradient, Ic0),
                (Minres, Ilu0),
                (Gmres, Ic0),
            ] {
                let (result, _) = solve(
                    a,
                    &options(method, preconditioner),
                    &reals(&[1.0, 2.0, 3.0, 4.0]),
                );
                assert!(
                    result.converged(),
                    "{sign}, {method:?}, {preconditioner:?}: {result:?}"
                );
            }
        }
    }
}
for_each_solvable!(a_shift_keeps_the_factors_definite);

#[test]
fn ic0_is_not_shifted_without_need_and_refuses_what_no_shift_can_help() {
    let chain = sparse::<f64>(40, |r, c| [2.0, -1.0, 0.0][r.abs_diff(c).min(2)].into());
    assert_eq!(
        solve(&chain, &options(ConjugateGradient, Ic0), &[1.0; 40])
            .0
            .iterations,
        1
    );
    for a in [
        small([[1.0, 1.0], [1.0, -1.0]]),
        small([[1.0, 1.0], [1.0, 0.0]]),
    ] {
        assert_fails(
            IterativeSolver::new(&a, &options(ConjugateGradient, Ic0), None),
            "needs a definite matrix",
        );
        IterativeSolver::new(&a, &options(ConjugateGradient, Ilu0), None).unwrap();
    }
}

#[test]
fn ilu0_adds_the_diagonal_that_a_pattern_lacks() {
    let csr = small([[2.0, -1.0, 1.0], [-1.0, 2.0, 0.0], [1.0, 0.0, 0.0]]);
    let (csc, coo) = (csr.to_csc().unwrap(), csr.to_coo().unwrap());
    for a in [&csr as &dyn SparseMatrix<f64>, &csc, &coo] {
        let (result, x) = solve(a, &options(Gmres, Ilu0), &[3.0, 3.0, 1.0]);
        assert!(
            result.converged()
                && x.iter()
                    .zip([1.0, 2.0, 3.0])
                    .all(|(x, expected)| (x - expected).abs() < 1e-7)
        );
    }
    let solver = IterativeSolver::new(&csr, &options(Gmres, Ilu0), None).unwrap();
    ashlar::vectors::scale(2.0, &csr.values(), None).unwrap();
    let x = buffer(&[0.0; 3]);
    assert!(
        solver
            .solve(&buffer(&[6.0, 6.0, 2.0]), &x)
            .unwrap()
            .converged()
    );
    assert!((x.to_vec().unwrap()[2] - 3.0).abs() < 1e-7);
}

fn sweeps_approach_the_exact_solves<T: Scalar>() {
    let b = Random(3).integers::<T>(400);
    let windy = grid::<T>(400, 20, 0.5).to_bsr(2, 2, ColumnMajor).unwrap();
    for (a, method) in [
        (
            &poisson::<T>(20, 0.0) as &dyn SparseMatrix<T>,
            ConjugateGradient,
        ),
        (&windy, Gmres),
    ] {
        let iterations = |preconditioner, sweeps| {
            let mut options = options(method, preconditioner);
            options.triangular_sweeps = sweeps;
            let (result, _) = solve(a, &options, &b);
            assert!(result.converged(), "{method:?}, {sweeps:?}: {result:?}");
            result.iterations
        };
        let [one, two, many, exact] =
            [Some(1), Some(2), Some(40), None].map(|sweeps| iterations(Ilu0, sweeps));
        let jacobi = iterations(Jacobi, None);
        assert!(
            jacobi > one && one > two && two >= many && many == exact,
            "{jacobi} {one} {two} {many} {exact}"
        );
    }
    let mut options = options(Gmres, Jacobi);
    options.triangular_sweeps = Some(2);
    assert_fails(
        IterativeSolver::new(&windy, &options, None),
        "triangular_sweeps is set, but only",
    );
}
for_each_solvable!(sweeps_approach_the_exact_solves);
