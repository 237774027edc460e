//! What the direct solver refuses, what it must not refuse, and how it is stopped.

use std::ops::ControlFlow;

use ashlar::MatrixStructure::{General, Symmetric, SymmetricPositiveDefinite};
use ashlar::{DirectPhase, DirectSolver, Error, MatrixView, Scalar};

use super::solver;
use super::support::*;
use crate::solvers::krylov::{small, sparse};
use crate::solvers::multigrid::models::Model;
use crate::support::{Random, assert_fails, buffer};

/// The unknown that a factorisation blames.
#[track_caller]
fn undetermined<T: Scalar>(model: &Model, structure: ashlar::MatrixStructure) -> usize {
    let message = solver_of::<T>(&with_ballast(model), structure)
        .factorize()
        .unwrap_err()
        .to_string();
    assert!(message.contains("singular"), "{message}");
    message
        .split_once("unknown ")
        .unwrap()
        .1
        .split_once(',')
        .unwrap()
        .0
        .parse()
        .unwrap()
}

#[test]
fn a_pivot_that_is_only_rounding_error_is_singular() {
    let exact = small([[18.0, 4.0, 16.0], [37.0, 8.0, 34.0], [23.0, 5.0, 21.0]]);
    assert_fails(
        solver(&exact, General, MatrixView::Full).factorize(),
        "singular",
    );
    let springs = [[0.1, -0.1, 0.0], [-0.1, 0.3, -0.2], [0.0, -0.2, 0.2]];
    let springs = sparse::<f32>(3, |row, column| springs[row][column].into());
    for structure in [General, Symmetric, SymmetricPositiveDefinite] {
        assert_fails(
            solver(&springs, structure, MatrixView::Full).factorize(),
            "singular",
        );
    }
}

#[test]
fn the_message_names_an_unknown_of_the_part_that_floats() {
    let shares = Random(4).fractions(4000);
    let held = Model::laplace(&[15, 15]);
    let floating = Model::floating(&[30, 30], |node, _, axis| {
        1.5 + f64::from(shares[2 * node + axis]) / 3.0
    });
    for structure in [General, Symmetric, SymmetricPositiveDefinite] {
        let model = held.clone().beside(&floating).beside(&held);
        assert!((225..1125).contains(&undetermined::<f64>(&model, structure)));
        assert!((225..1125).contains(&undetermined::<f32>(&model, structure)));
        let model = held.clone().beside(&Model::new(1)).beside(&held);
        assert_eq!(undetermined::<f64>(&model, structure), 225);
    }
}

#[test]
fn roundings_that_repeat_over_a_regular_mesh_add_up() {
    let cube = Model::floating(&[16, 16, 16], |_, _, _| 0.1);
    let plane = Model::floating(&[60, 60], |_, _, axis| [0.1, 0.2][axis]);
    for model in [cube, plane] {
        for structure in [General, SymmetricPositiveDefinite] {
            assert_fails(rounded_solver(&model, structure).factorize(), "singular");
        }
    }
}

#[test]
fn roundings_that_may_have_cancelled_do_not_refuse_a_mesh_that_is_held() {
    // Both conductances have all of a float's digits, and their sum is exact.
    let strong = f64::from(0.7f32);
    let mut chain = Model::floating(&[20_001], |node, _, _| [strong, 1.0 - strong][node % 2])
        .grounded(1, 1.0 - strong);
    chain.add(20_000, 20_000, strong);
    let exact = solved(&solver_of::<f64>(&chain, General), &vec![1.0; chain.size]);
    let x = solved(&solver_of::<f32>(&chain, General), &vec![1.0; chain.size]);
    assert!(
        x.iter()
            .zip(exact)
            .all(|(&x, exact)| (f64::from(x) / exact - 1.0).abs() < 1e-6)
    );
}

/// The sums are formed in double precision, and then rounded.
fn rounded_solver(model: &Model, structure: ashlar::MatrixStructure) -> DirectSolver<f32> {
    let sums = model.upload::<f64>().values().to_vec().unwrap();
    let values = Vec::from_iter(sums.into_iter().map(|value| value as f32));
    let solver = solver_of::<f32>(model, structure);
    solver.set_values(&buffer(&values)).unwrap();
    solver
}

#[test]
fn a_piece_that_hangs_by_a_lost_entry_is_singular() {
    let loose = Model::floating(&[60, 60], |_, _, axis| [0.1, 0.2][axis]);
    let mut model = Model::laplace(&[20, 20]).beside(&loose);
    model.connect(399, 400, 1e-9);
    assert_fails(rounded_solver(&model, General).factorize(), "singular");
    assert_solves(&solver_of::<f64>(&model, General), &model);
}

#[test]
fn a_held_mesh_whose_roundings_may_decide_its_solution_gets_a_warning() {
    let strip =
        |length| Model::floating(&[4, length], |_, _, axis| [0.1, 0.2][axis]).grounded(4, 0.2);
    for (length, warnings) in [(300, 0), (10_000, 1)] {
        let solver = rounded_solver(&strip(length), General);
        solver.factorize().unwrap();
        let found = solver.warnings();
        assert_eq!(found.len(), warnings, "{found:?}");
        assert!(found.iter().all(|text| text.contains("nearly singular")));
    }
}

#[test]
fn an_ill_conditioned_part_does_not_hide_a_singular_one() {
    let mut doubling = Model::new(100).grounded(100, 1.0);
    (1..100).for_each(|row| doubling.add(row, row - 1, -2.0));
    let model = doubling.beside(&Model::floating(&[10, 10], |_, _, _| 1.0));
    assert!((100..200).contains(&undetermined::<f64>(&model, General)));
}

#[test]
fn a_matrix_that_is_singular_for_its_zeros_is_refused_without_fill() {
    // With every pivot delayed, the root would take 160 GB.
    let mut star = Model::new(200_000);
    for spoke in 1..star.size {
        star.add(0, spoke, 1.0);
        star.add(spoke, 0, 1.0);
    }
    for structure in [General, Symmetric] {
        assert_fails(solver_of::<f64>(&star, structure).factorize(), "singular");
    }
}

#[test]
fn a_large_condition_number_is_not_singularity() {
    // With a load of 1 everywhere, x is j (n + 1 - j) / 2 over the conductance.
    for (size, conductance) in [(30_000, 1.0), (30_000, f64::from(0.7f32)), (200_000, 1.0)] {
        let mut chain = Model::floating(&[size], |_, _, _| conductance).grounded(1, conductance);
        chain.add(size - 1, size - 1, conductance);
        for structure in [General, SymmetricPositiveDefinite] {
            let x = solved(&solver_of::<f32>(&chain, structure), &vec![1.0; size]);
            let exact = |j: usize| (j * (size + 1 - j)) as f64 / 2.0 / conductance;
            assert!((1..=size).all(|j| (f64::from(x[j - 1]) / exact(j) - 1.0).abs() < 1e-6));
        }
    }
    // The inverse of this one has entries of 2^99.
    let doubling = sparse::<f64>(100, |row, column| {
        (f64::from(row == column) - 2.0 * f64::from(row == column + 1)).into()
    });
    let b = Vec::from_iter((0..100).map(|row| f64::from(row == 0)));
    assert_eq!(
        solved(&solver(&doubling, General, MatrixView::Full), &b)[99],
        2f64.powi(99)
    );
}

#[test]
fn a_solution_that_overflows_is_an_error_and_is_not_written() {
    let mut model = Model::new(1);
    model.add(0, 0, 1e-30);
    let model = with_ballast(&model);
    let solver = solver_of::<f32>(&model, General);
    let mut b = vec![1.0; 20 * model.size];
    b[19 * model.size] = 1e30;
    let x = buffer(&vec![7.0; b.len()]);
    assert_fails(solver.solve(&buffer(&b), &x, 20), "overflows");
    assert!(x.to_vec().unwrap().iter().all(|&x| x == 7.0));
    let identity = super::solver(&small([[1.0]]), General, MatrixView::Full);
    assert_eq!(solved(&identity, &[f64::MAX]), [f64::MAX]);
    assert!(solved(&solver, &vec![f32::NAN; model.size])[0].is_nan());
    assert_fails(
        super::solver(&small([[1e-300]]), General, MatrixView::Full)
            .solve_slices(&[1e300], &mut [0.0]),
        "overflows",
    );
}

#[test]
fn bad_values_are_named_on_every_device() {
    for (row, column, value, expected) in [
        (3, 4, f64::NAN, "a NaN at (3, 4)"),
        (3, 4, 0.5, "compare (3, 4) with (4, 3)"),
        (6, 6, -9.0, "unknown 6 has a negative pivot"),
    ] {
        let mut model = Model::laplace(&[5, 5]);
        model.add(row, column, value);
        assert_fails(
            solver_of::<f64>(&with_ballast(&model), SymmetricPositiveDefinite).factorize(),
            expected,
        );
    }
}

#[test]
fn a_view_without_a_structure_is_ignored_with_a_warning() {
    let a = small([[2.0, 0.0], [-1.0, 2.0]]);
    let ignoring = solver(&a, General, MatrixView::Lower);
    assert_eq!(solved(&ignoring, &[2.0, 1.0]), [1.0, 1.0]);
    assert!(ignoring.warnings()[0].contains("Lower is ignored"));
    assert!(
        solver(&a, Symmetric, MatrixView::Lower)
            .warnings()
            .is_empty()
    );
}

#[test]
fn a_permutation_is_checked_and_followed() {
    // An arrow fills in if its hub comes first.
    let arrow = sparse::<f64>(100, |row, column| {
        if row == column {
            200.0
        } else {
            f64::from(row * column == 0)
        }
        .into()
    });
    let solver = solver(&arrow, SymmetricPositiveDefinite, MatrixView::Full);
    let mut order = Vec::from_iter(0..100);
    let fill = |order: &[i32]| {
        solver
            .set_permutation(order)
            .and_then(|()| solver.analyze())
            .map(|()| solver.factor_nonzeros())
    };
    assert_eq!(fill(&order).unwrap(), 5050);
    order.reverse();
    assert!(fill(&order).unwrap() < 600);
    assert_fails(
        fill(&order[1..]),
        "has 99 elements, but the matrix has 100 rows",
    );
    order[5] = 99;
    assert_fails(fill(&order), "holds 99 for a second time at 5");
    order[5] = -1;
    assert_fails(fill(&order), "holds -1 at 5");
    assert_fails(
        solver.solve_slices(&[1.0; 150], &mut [0.0; 150]),
        "needs a multiple of the matrix's 100 rows",
    );
}

#[test]
fn each_phase_reports_its_progress_and_can_be_cancelled() {
    let model = Model::laplace(&[22, 22, 22]);
    let solver = solver_of::<f64>(&model, SymmetricPositiveDefinite);
    for phase in [DirectPhase::Analysis, DirectPhase::Factorization] {
        let stop = |now: ashlar::DirectProgress| {
            if now.phase == phase {
                ControlFlow::Break(())
            } else {
                ControlFlow::Continue(())
            }
        };
        assert!(matches!(
            solver.factorize_with_progress(stop),
            Err(Error::Cancelled)
        ));
    }
    let mut fractions = Vec::new();
    let record = |now: ashlar::DirectProgress| {
        assert_eq!(now.phase, DirectPhase::Factorization);
        assert_fails(solver.analyze(), "its own progress handler");
        fractions.push(now.fraction);
        ControlFlow::Continue(())
    };
    solver.factorize_with_progress(record).unwrap();
    assert!(
        fractions.is_sorted() && fractions[0] == 0.0 && fractions.last() == Some(&1.0),
        "{fractions:?}"
    );
    assert_solves(&solver, &model);
}

#[test]
fn factors_that_fit_nowhere_are_refused_with_their_size() {
    let (_, solver) = filling_arrow(1 << 20);
    solver.analyze().unwrap();
    assert!(solver.factor_bytes() > 1 << 42);
    assert_eq!(solver.warnings().len(), usize::from(ballast() > 0));
    assert_fails(
        solver.factorize(),
        &format!("{} bytes were needed on the host", solver.factor_bytes()),
    );
}
