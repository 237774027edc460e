//! Answers that must not depend on the units of some rows, or of all.

use ashlar::KrylovMethod::{BiCgStab, ConjugateGradient, Gmres, Minres};
use ashlar::Preconditioner::{self, Ilu0, Jacobi};
use ashlar::{Complex64, CsrMatrix, Scalar, SparseMatrix, apply_dirichlet};

use super::krylov::{
    METHODS, PRECONDITIONERS, default_tolerance, options, poisson, reals, small, solve, sparse,
};
use crate::support::{Random, buffer, for_each_solvable};

/// Springs of one stiffness in a row, with `penalties` on the diagonal at its two ends.
fn bar<T: Scalar>(size: usize, stiffness: f64, penalties: f64) -> CsrMatrix<T> {
    sparse(size, |r, c| match r.abs_diff(c) {
        0 if r == 0 || r == size - 1 => (stiffness + penalties).into(),
        0 => (2.0 * stiffness).into(),
        1 => (-stiffness).into(),
        _ => Complex64::ZERO,
    })
}

#[track_caller]
fn check_all_solvers<T: Scalar>(
    a: &CsrMatrix<T>,
    b: &[T],
    expected: impl Fn(usize) -> f64,
    what: &str,
) {
    for (method, preconditioner) in METHODS
        .into_iter()
        .flat_map(|method| PRECONDITIONERS.map(|other| (method, other)))
    {
        let (result, x) = solve(a, &options(method, preconditioner), b);
        let error = |(i, x): (usize, &T)| {
            (x.to_complex() - expected(i)).norm() / expected(i).abs().max(1.0)
        };
        let worst = x.iter().enumerate().map(error).fold(0.0, f64::max);
        assert!(
            result.converged() && worst < 200.0 * default_tolerance::<T>(),
            "{what}, {method:?}, {preconditioner:?}: {result:?} with an error of {worst:e}"
        );
    }
}

fn a_prescribed_displacement_gives_the_same_bar_for_any_stiffness<T: Scalar>() {
    for (size, stiffness) in [3, 12]
        .into_iter()
        .flat_map(|size| [1e-25, 1e-9, 1.0, 2e11, 1e25].map(|k| (size, k)))
    {
        let a = bar::<T>(size, stiffness, 0.0);
        let b = buffer(&vec![T::zero(); size]);
        apply_dirichlet(
            &a,
            &buffer(&[0, size as i32 - 1]),
            &buffer(&reals(&[0.0, 1.0])),
            &b,
            None,
        )
        .unwrap();
        let what = format!("{size} nodes of stiffness {stiffness:e}");
        check_all_solvers(
            &a,
            &b.to_vec().unwrap(),
            |i| i as f64 / (size - 1) as f64,
            &what,
        );
    }
}
for_each_solvable!(a_prescribed_displacement_gives_the_same_bar_for_any_stiffness);

fn penalties_of_any_size_give_the_right_free_values<T: Scalar>() {
    for penalty in [1e10, 1e20, 1e30] {
        for [left, right] in [[5.0, 16.0], [0.0, 11.0]] {
            let mut b = vec![0.0; 12];
            (b[0], b[11]) = (left * penalty, right * penalty);
            check_all_solvers(
                &bar::<T>(12, 1.0, penalty),
                &reals(&b),
                |i| left + i as f64,
                &format!("{penalty:e}"),
            );
        }
    }
}
for_each_solvable!(penalties_of_any_size_give_the_right_free_values);

#[test]
fn a_large_row_hides_no_other() {
    let held = small([[1.0 + 1e20, -1.0, 0.0], [-1.0, 2.0, -1.0], [0.0, -1.0, 1.0]]);
    check_all_solvers(&held, &[5e20, 0.0, 1.0], |i| 5.0 + i as f64, "a penalty");
    check_all_solvers(&held, &[0.0, 0.0, 1.0], |i| i as f64, "a penalty at zero");
    let apart = small([[1.0, 0.0, 0.0], [0.0, 2.0, -1.0], [0.0, -1.0, 1.0]]);
    check_all_solvers(
        &apart,
        &[1e15, 0.0, 1.0],
        |i| [1e15, 1.0, 2.0][i],
        "a large fixed value",
    );
    check_all_solvers(
        &apart,
        &[1e15, 0.0, 0.0],
        |i| [1e15, 0.0, 0.0][i],
        "no load",
    );

    // The second part has no support, and its load is small beside the penalty's.
    let unsupported = small([
        [1.0 + 1e20, -1.0, 0.0, 0.0],
        [-1.0, 1.0, 0.0, 0.0],
        [0.0, 0.0, 1.0, -1.0],
        [0.0, 0.0, -1.0, 1.0],
    ]);
    for method in METHODS {
        let (result, _) = solve(
            &unsupported,
            &options(method, Jacobi),
            &[5e20, 0.0, 1.0, 0.0],
        );
        assert!(!result.converged(), "{method:?}: {result:?}");
    }
}

#[test]
fn rows_in_other_units_give_the_same_answer() {
    let b = Random(9).integers::<f64>(100);
    let (_, expected) = solve(&poisson(10, 0.0), &options(Gmres, Jacobi), &b);
    for decades in [3, 8, 30] {
        let mut random = Random(10);
        let units = Vec::from_iter((0..100).map(|_| 10f64.powi(random.below(decades + 1) as i32)));
        let a = poisson::<f64>(10, 0.0);
        let rows = a.to_coo().unwrap().row_indices().to_vec().unwrap();
        let values = a
            .values()
            .to_vec()
            .unwrap()
            .into_iter()
            .zip(rows)
            .map(|(value, row)| value * units[row as usize]);
        a.values()
            .copy_from_host(&Vec::from_iter(values), None)
            .unwrap();
        let b = Vec::from_iter(b.iter().zip(&units).map(|(b, unit)| b * unit));
        for (method, preconditioner) in [Gmres, BiCgStab]
            .into_iter()
            .flat_map(|method| PRECONDITIONERS.map(|other| (method, other)))
        {
            let (result, x) = solve(&a, &options(method, preconditioner), &b);
            let is_right = x
                .iter()
                .zip(&expected)
                .all(|(x, expected)| (x - expected).abs() < 1e-5);
            // Without a preconditioner, some of these are too hard to finish.
            let may_fail = preconditioner == Preconditioner::None && decades == 8;
            assert!(
                if result.converged() {
                    is_right
                } else {
                    may_fail
                },
                "{decades}, {method:?}, {preconditioner:?}: {result:?}"
            );
        }
    }
}

fn the_size_of_the_whole_system_changes_nothing<T: Scalar>() {
    let factors = if default_tolerance::<T>() > 1e-6 {
        [1e-30, 1e30]
    } else {
        [1e-200, 1e200]
    };
    for factor in factors {
        let a = sparse::<T>(9, |r, c| {
            (factor * [3.0, -1.0, 0.0][r.abs_diff(c).min(2)]).into()
        });
        let b = Vec::from_iter((0..9).map(|i| factor * if i % 8 == 0 { 2.0 } else { 1.0 }));
        check_all_solvers(&a, &reals(&b), |_| 1.0, &format!("times {factor:e}"));
    }
}
for_each_solvable!(the_size_of_the_whole_system_changes_nothing);

#[test]
fn fixed_rows_cost_no_iterations() {
    let iterations = |stiffness: f64| {
        let a = poisson::<f64>(30, 0.0);
        ashlar::vectors::scale(stiffness, &a.values(), None).unwrap();
        let b = buffer(&vec![0.0; a.rows()]);
        apply_dirichlet(
            &a,
            &buffer(&Vec::from_iter(0..30)),
            &buffer(&[1.0; 30]),
            &b,
            None,
        )
        .unwrap();
        solve(
            &a,
            &options(ConjugateGradient, Preconditioner::None),
            &b.to_vec().unwrap(),
        )
        .0
        .iterations
    };
    let counts = [1e-9, 1.0, 2e11].map(iterations);
    assert!(
        counts.iter().all(|count| count.abs_diff(counts[1]) <= 5),
        "{counts:?}"
    );
}

#[test]
fn a_stiff_part_is_in_balance_however_the_boundary_is_held() {
    // Flow from the first column of cells to the last, past a lens whose pressure is half of theirs.
    const SIDE: usize = 18;
    let is_lens = |i: usize| [i / SIDE, i % SIDE].iter().all(|at| (6..12).contains(at));
    let link = |r: usize, c: usize| {
        let are_neighbours = r.abs_diff(c) == SIDE || r.abs_diff(c) == 1 && r / SIDE == c / SIDE;
        f64::from(are_neighbours) * if is_lens(r) && is_lens(c) { 1e6 } else { 1.0 }
    };
    let is_held = |i: usize| [0, SIDE - 1].contains(&(i % SIDE));
    let pressure = |i: usize| f64::from(i.is_multiple_of(SIDE));
    let cells = || 0..SIDE * SIDE;
    for (unit, penalty) in [(1.0, 1e20), (1e-12, 1e8), (1e-12, 0.0), (2e11, 0.0)] {
        let a = sparse::<f64>(SIDE * SIDE, |r, c| match r == c {
            true => {
                let links: f64 = cells().map(|other| link(r, other)).sum();
                (unit * links + penalty * f64::from(is_held(r))).into()
            }
            false => (-unit * link(r, c)).into(),
        });
        let b = buffer(&Vec::from_iter(cells().map(|i| penalty * pressure(i))));
        if penalty == 0.0 {
            let held = || cells().filter(|&i| is_held(i));
            let unknowns = buffer(&Vec::from_iter(held().map(|i| i as i32)));
            let values = buffer(&Vec::from_iter(held().map(pressure)));
            apply_dirichlet(&a, &unknowns, &values, &b, None).unwrap();
        }
        for method in METHODS {
            let mut options = options(method, Ilu0);
            options.tolerance = Some(1e-6);
            let (result, x) = solve(&a, &options, &b.to_vec().unwrap());
            let found = x[SIDE * SIDE / 2 + SIDE / 2];
            assert!(
                result.converged() && (found - 0.5).abs() < 1e-4,
                "{unit:e}, {penalty:e}, {method:?}: {result:?} with {found}"
            );
        }
    }
}

#[test]
fn unknowns_in_other_units_are_not_taken_for_a_singular_matrix() {
    // Two coupled fields on one chain. Only the second is loaded, and the answer is known.
    const NODES: usize = 100;
    let unit = |i: usize| if i < NODES { 1e6 } else { 1e-6 };
    let entry = |r: usize, c: usize| {
        let stiffness = [2.0, -1.0, 0.0][(r % NODES).abs_diff(c % NODES).min(2)];
        stiffness * if r / NODES == c / NODES { 1.0 } else { 0.25 }
    };
    let a = sparse::<f64>(2 * NODES, |r, c| (unit(r) * entry(r, c) * unit(c)).into());
    let mut b = vec![0.0; 2 * NODES];
    b[NODES] = unit(NODES);
    for method in [ConjugateGradient, Minres] {
        let (result, x) = solve(&a, &options(method, Jacobi), &b);
        let expected = NODES as f64 / (NODES + 1) as f64 / (1.0 - 0.25 * 0.25);
        let found = x[NODES] * unit(NODES);
        assert!(
            (found - expected).abs() < 1e-6,
            "{method:?}: {result:?} with {found}"
        );
    }
}

#[test]
fn conjugate_gradients_keeps_a_right_answer_whose_residual_is_all_rounding() {
    // In single precision, rounding the large unknowns leaves more in the first rows than b has.
    let unit = |i: usize| if i < 20 { 1e4 } else { 1e-4 };
    let a = sparse::<f32>(40, |r, c| {
        let stiffness = [3.0, -1.0, 0.0][(r % 20).abs_diff(c % 20).min(2)];
        (unit(r) * stiffness * unit(c) * if r / 20 == c / 20 { 1.0 } else { 0.3 }).into()
    });
    let mut b = vec![0.0; 40];
    b[20] = 1e-4;
    let (result, x) = solve(&a, &options(ConjugateGradient, Jacobi), &b);
    let expected = (3.0 - 5f32.sqrt()) / 2.0 / (1.0 - 0.3 * 0.3);
    assert!(
        !result.converged() && (x[20] * 1e-4 - expected).abs() < 1e-4,
        "{result:?} with {}",
        x[20]
    );
}
