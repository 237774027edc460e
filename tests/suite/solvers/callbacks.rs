//! Operators from matrices, callbacks and solvers, and what a callback may do.

use std::ops::ControlFlow::Continue;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Barrier};
use std::thread;

use ashlar::KrylovMethod::{ConjugateGradient, FlexibleGmres, Gmres};
use ashlar::Preconditioner::{self, Jacobi};
use ashlar::{
    Complex64, CsrMatrix, DenseLayout, DenseView, DirectSolver, Error, IterativeSolver,
    LinearOperator, Operation, Scalar, SolveResult, SparseMatrix, Stream, spmv, vectors,
};
use num_traits::{One, Zero};

use super::krylov::{METHODS, default_tolerance, grid, options, poisson, solve};
use crate::support::exact::relative_residual;
use crate::support::{Random, assert_fails, buffer, device, for_each_solvable, multiply_into};

/// The product, which fails if it is given a vector that is not finite.
fn as_callback<T: Scalar>(a: &CsrMatrix<T>) -> LinearOperator<T> {
    let a = a.clone();
    let other_stream = Stream::new(device()).unwrap();
    LinearOperator::<T>::from_fn(device(), a.rows(), a.cols(), move |x, y, _| {
        assert!(
            x.to_vec()?
                .iter()
                .all(|value| value.to_complex().is_finite())
        );
        Ok(spmv(
            &a,
            x,
            y,
            One::one(),
            Zero::zero(),
            Operation::None,
            Some(&other_stream),
        )?)
    })
    .unwrap()
}

fn from_zero<T: Scalar>(solver: &IterativeSolver<T>, b: &[T]) -> (SolveResult, Vec<T>) {
    let x = buffer(&vec![T::zero(); b.len()]);
    (solver.solve(&buffer(b), &x).unwrap(), x.to_vec().unwrap())
}

fn any_operator_is_the_matrix_or_the_preconditioner_of_any_method<T: Scalar>() {
    let a = grid::<T>(120, 11, 0.0);
    let b = Random(40).integers::<T>(120);
    let mut inexact = options(ConjugateGradient, Jacobi);
    inexact.tolerance = Some(0.1 * default_tolerance::<T>());
    let inverses = [
        DirectSolver::new(&a, &Default::default(), None)
            .unwrap()
            .inverse()
            .unwrap(),
        IterativeSolver::new(&a, &inexact, None)
            .unwrap()
            .inverse()
            .unwrap(),
    ];
    for method in METHODS {
        let options = options(method, Preconditioner::None);
        for matrix in [as_callback(&a), LinearOperator::from_matrix(&a).unwrap()] {
            let solver = IterativeSolver::from_operator(&matrix, &options, None).unwrap();
            for preconditioner in inverses.iter().map(Some).chain([None]) {
                solver.set_preconditioner(preconditioner).unwrap();
                let (result, x) = from_zero(&solver, &b);
                assert!(
                    result.converged() && (result.iterations <= 2) == preconditioner.is_some(),
                    "{method:?}: {result:?}"
                );
                assert!(relative_residual(&a, &b, &x) <= 2.0 * default_tolerance::<T>());
            }
        }
    }
}
for_each_solvable!(any_operator_is_the_matrix_or_the_preconditioner_of_any_method);

#[test]
fn flexible_methods_take_a_rough_inner_solve() {
    let a = poisson::<f64>(40, 0.0);
    let b = Random(41).integers::<f64>(1600);
    let mut rough = options(ConjugateGradient, Jacobi);
    rough.tolerance = Some(0.1);
    let inner = IterativeSolver::new(&a, &rough, None)
        .unwrap()
        .inverse()
        .unwrap();
    for method in [ConjugateGradient, FlexibleGmres] {
        let solver =
            IterativeSolver::new(&a, &options(method, Preconditioner::None), None).unwrap();
        solver.set_preconditioner(Some(&inner)).unwrap();
        let (result, _) = from_zero(&solver, &b);
        assert!(
            result.converged() && result.iterations <= 9,
            "{method:?}: {result:?}"
        );
    }
}

#[test]
fn a_callback_reads_what_the_solve_reads_and_its_failure_leaves_x() {
    let a = poisson::<f64>(20, 0.0);
    let b = buffer(&[1.0; 400]);
    let x = buffer(&[0.5; 400]);
    let calls = Arc::new(AtomicUsize::new(0));
    let preconditioner = LinearOperator::from_fn(device(), 400, 400, {
        let (a, b, x, calls) = (a.clone(), b.clone(), x.clone(), Arc::clone(&calls));
        move |r, z, stream| {
            multiply_into(&a, &b, z)?;
            assert_fails(x.to_vec(), "a callback cannot use");
            assert_fails(b.clear(None), "a callback cannot use");
            if calls.fetch_add(1, Relaxed) == 7 {
                return Err("the eighth call".into());
            }
            Ok(z.copy_from(r, Some(stream))?)
        }
    });
    let solver = IterativeSolver::new(&a, &options(Gmres, Preconditioner::None), None).unwrap();
    solver
        .set_preconditioner(Some(&preconditioner.unwrap()))
        .unwrap();
    assert!(
        matches!(solver.solve(&b, &x), Err(Error::Callback(cause)) if cause.to_string() == "the eighth call")
    );
    assert_eq!(x.to_vec().unwrap(), [0.5; 400]);
    assert!(solver.solve(&b, &x).unwrap().converged());
}

#[test]
fn a_bad_preconditioner_is_named_and_never_shows_the_matrix_a_nan() {
    let matrix = as_callback(&poisson::<f64>(10, 0.0));
    let b = Random(42).integers::<f64>(100);
    let half = Vec::from_iter((0..100).map(|i| f64::from(i % 2)));
    for (factors, expected) in [
        (vec![f64::NAN; 100], "preconditioner gives an infinity"),
        (vec![0.0; 100], "preconditioner is singular"),
        (half, ""),
    ] {
        let factors = buffer(&factors);
        let bad = LinearOperator::<f64>::from_fn(device(), 100, 100, move |r, z, _| {
            assert!(
                r.to_vec()?
                    .iter()
                    .all(|value| value.to_complex().is_finite())
            );
            Ok(vectors::multiply(&factors, r, z, None)?)
        });
        let bad = bad.unwrap();
        for method in METHODS {
            let solver = IterativeSolver::from_operator(
                &matrix,
                &options(method, Preconditioner::None),
                None,
            )
            .unwrap();
            solver.set_preconditioner(Some(&bad)).unwrap();
            let (result, x) = from_zero(&solver, &b);
            let words = solver.explanation();
            assert!(
                !result.converged() && result.iterations < 2000 && x.iter().all(|x| x.is_finite()),
                "{words}"
            );
            assert!(
                words.contains(expected) && words.contains("preconditioner"),
                "{method:?}: {words}"
            );
        }
    }
}

#[test]
fn a_callback_of_tiny_entries_is_solved() {
    let a = poisson::<f64>(6, 0.0);
    let (_, expected) = solve(&a, &options(Gmres, Jacobi), &[1.0; 36]);
    vectors::scale(1e-200, &a.values(), None).unwrap();
    for method in METHODS {
        let solver = IterativeSolver::from_operator(
            &as_callback(&a),
            &options(method, Preconditioner::None),
            None,
        );
        let (result, x) = from_zero(&solver.unwrap(), &[1e-200; 36]);
        assert!(
            result.converged() && (x[20] - expected[20]).abs() < 1e-6,
            "{method:?}: {result:?}"
        );
    }
}

#[test]
fn operators_apply_themselves_and_refuse_what_does_not_fit() {
    let i = Complex64::I;
    let a = CsrMatrix::from_triplets(device(), 1, 2, &[0, 0], &[0, 1], &[i, 2.0.into()]).unwrap();
    let by = |operation| {
        let a = a.clone();
        move |x: &_, y: &_, stream: &Stream| {
            Ok(spmv(
                &a,
                x,
                y,
                One::one(),
                Zero::zero(),
                operation,
                Some(stream),
            )?)
        }
    };
    let callbacks = LinearOperator::from_fns(
        device(),
        1,
        2,
        by(Operation::None),
        by(Operation::ConjugateTranspose),
    );
    for operator in [LinearOperator::from_matrix(&a).unwrap(), callbacks.unwrap()] {
        let (long, short) = (buffer(&[i, i]), buffer(&[i]));
        operator.apply(&long, &short, None).unwrap();
        assert_eq!(short.to_vec().unwrap(), [2.0 * i - 1.0]);
        operator.apply_adjoint(&short, &long, None).unwrap();
        assert_eq!(long.to_vec().unwrap(), [2.0 + i, 4.0 * i - 2.0]);
        let x = DenseView::new(
            &buffer(&[1.0, 2.0, 3.0, 4.0].map(Complex64::from)),
            2,
            2,
            DenseLayout::RowMajor,
            None,
        );
        let y = DenseView::new(&long, 1, 2, DenseLayout::ColumnMajor, None).unwrap();
        operator.apply_to_columns(&x.unwrap(), &y, None).unwrap();
        assert_eq!(long.to_vec().unwrap(), [6.0 + i, 8.0 + 2.0 * i]);
        assert_fails(
            operator.apply(&buffer(&[i; 3]), &short, None),
            "x has 3 elements, but must have 2",
        );
        assert_fails(
            IterativeSolver::from_operator(&operator, &Default::default(), None),
            "must be square",
        );
    }

    let a = poisson::<f64>(3, 0.0);
    assert_fails(
        IterativeSolver::from_operator(&as_callback(&a), &options(Gmres, Jacobi), None),
        "needs a matrix's entries",
    );
    let [first, second] =
        [(); 2].map(|()| IterativeSolver::new(&a, &Default::default(), None).unwrap());
    first
        .set_preconditioner(Some(&second.inverse().unwrap()))
        .unwrap();
    assert_fails(
        second.set_preconditioner(Some(&first.inverse().unwrap())),
        "would then call itself",
    );
    assert_fails(
        first.set_preconditioner(Some(&as_callback(&poisson(2, 0.0)))),
        "is 4 x 4 of f64, but must be 9 x 9",
    );
    assert_fails(
        first
            .inverse()
            .unwrap()
            .apply_adjoint(&buffer(&[0.0; 9]), &buffer(&[0.0; 9]), None),
        "no adjoint",
    );
}

#[test]
fn handlers_that_wait_for_each_other_or_for_a_reader_of_x_get_an_error() {
    let a = poisson::<f64>(5, 0.0);
    let solutions = [(); 3].map(|()| buffer(&[0.0; 25]));
    let both_are_solving = Barrier::new(2);
    let outcomes = thread::scope(|scope| {
        let solves = [0, 1, 2].map(|own| {
            let (a, solutions, both_are_solving) = (&a, &solutions, &both_are_solving);
            scope.spawn(move || {
                let solver = IterativeSolver::new(a, &Default::default(), None).unwrap();
                let mut read = None;
                let result =
                    solver.solve_with_progress(&buffer(&[1.0; 25]), &solutions[own], |_| {
                        read.get_or_insert_with(|| match own {
                            2 => scope.spawn(|| solutions[2].to_vec()).join().unwrap(),
                            _ => {
                                both_are_solving.wait();
                                solutions[1 - own].to_vec()
                            }
                        });
                        Continue(())
                    });
                assert!(result.unwrap().converged());
                read.unwrap()
            })
        });
        solves.map(|solve| solve.join().unwrap())
    });
    let [first, second, third] = outcomes;
    assert_fails(first.and(second), "its callback has been blocked");
    assert_fails(third, "its callback has been blocked");
}
