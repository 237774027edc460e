//! The one call that solves any system.

use std::ops::ControlFlow;

use ashlar::MatrixStructure::{General, Hermitian};
use ashlar::{
    Error, Scalar, SolveOptions, SolveReport, SolveResult, SolveStatus, rigid_body_modes, solve,
    solve_slices, solve_with_progress,
};

use super::direct::support::{random_model, saddle_point};
use super::eigen::support::is_single;
use super::multigrid::models::Model;
use crate::support::{Random, assert_fails, buffer, device, for_each_solvable};

fn solved<T: Scalar>(model: &Model, b: &[T], options: &SolveOptions<T>) -> (SolveReport, Vec<T>) {
    let mut x = vec![T::from_complex(f64::NAN.into()); b.len()];
    let report = solve_slices(&model.upload::<T>(), b, &mut x, options, None);
    (report.unwrap(), x)
}

#[track_caller]
fn assert_solved_by<T: Scalar>(model: &Model, words: &[&str]) {
    let b = model.load::<T>();
    let (report, x) = solved(model, &b, &Default::default());
    let limit = if is_single::<T>() { 2e-5 } else { 2e-8 };
    assert!(
        report.result.converged() && model.residual(&b, &x) < limit,
        "{report:?}"
    );
    assert!(
        words.iter().all(|word| report.description.contains(word)),
        "{report:?}"
    );
}

fn each_kind_of_matrix_gets_its_method<T: Scalar>() {
    let cube = Model::laplace(&[30, 30, 30]);
    assert_solved_by::<T>(&cube, &["Conjugate gradients with multigrid: converged"]);
    assert_solved_by::<T>(
        &cube.clone().grounded(cube.size, 2.0),
        &["Jacobi's preconditioner: converged"],
    );
    assert_solved_by::<T>(
        &Model::convection(200, 10.0, 1.0),
        &["is not", "BiCGStab with multigrid: converged"],
    );
    assert_solved_by::<T>(&saddle_point(10), &["small", "LDL"]);
    assert_solved_by::<T>(&random_model::<T>(1, 200, 8, General), &["small", "LU"]);
}
for_each_solvable!(each_kind_of_matrix_gets_its_method);

#[test]
fn an_iteration_that_stalls_gives_way_to_factors_and_does_so_every_time() {
    for structure in [General, Hermitian] {
        // Blocks of random entries leave little fill, and eigenvalues all around zero.
        let block = |seed| random_model::<f64>(seed, 100, 8, structure);
        let model = (1..200).fold(block(0), |all, seed| all.beside(&block(seed)));
        assert_solved_by::<f64>(&model, &["rules out", "ordered by"]);
        let run = || solved(&model, &model.load::<f64>(), &Default::default());
        assert_eq!(run(), run());
    }
}

#[test]
fn rounding_is_named_and_no_other_method_is_tried() {
    for (side, method) in [(40, "ordered by"), (200, "multigrid")] {
        let model = Model::laplace(&[side, side]);
        let mut options = SolveOptions::default();
        options.tolerance = Some(1e-7);
        let (report, _) = solved(&model, &vec![0.1f32; model.size], &options);
        assert_eq!(report.result.status, SolveStatus::Stagnated);
        let (before, _) = report.description.split_once("limit of rounding").unwrap();
        assert!(
            before.contains(method) && before.contains("ordered by") == (side == 40),
            "{report:?}"
        );
    }
}

#[test]
fn a_singular_matrix_is_solved_if_b_fits_and_is_explained_if_not() {
    let body = Model::floating(&[20, 20], |_, _, _| 1.0);
    assert_solved_by::<f64>(&body, &["singular", "one of many solutions"]);
    // Fourth differences, as in a free beam, are beyond plain iteration.
    let mut beam = Model::new(400);
    for (node, i, j) in (0..398 * 9).map(|k| (k / 9, k % 9 / 3, k % 3)) {
        beam.add(
            node + i,
            node + j,
            [1.0, -2.0, 1.0][i] * [1.0, -2.0, 1.0][j],
        );
    }
    let mut b = vec![0.0; 400];
    [b[0], b[199], b[398]] = [1.0, -2.0, 1.0];
    let mut loose = SolveOptions::default();
    loose.tolerance = Some(1e-6);
    let (report, x) = solved::<f64>(&beam, &b, &loose);
    assert!(
        report.result.converged() && beam.residual(&b, &x) < 2e-6,
        "{report:?}"
    );
    for side in [20, 110] {
        let a = Model::floating(&[side, side], |_, _, _| 1.0).upload::<f64>();
        let x = buffer(&vec![1.0; side * side]);
        assert_fails(
            solve(&a, &x, &x, &Default::default(), None),
            "does not determine unknown",
        );
        assert!(x.to_vec().unwrap().iter().all(|&x| x == 1.0));
    }
}

#[test]
fn a_load_that_is_only_nearly_balanced_is_not_blamed_on_rounding() {
    fn check<T: Scalar>(excess: f64) {
        let a = Model::floating(&[15, 15], |_, _, _| 1.0).upload::<T>();
        let mut b = vec![excess; 225];
        b[0] += 1.0;
        b[224] -= 1.0;
        let b = Vec::from_iter(b.into_iter().map(|load| T::from_complex(load.into())));
        let x = buffer(&b);
        assert_fails(
            solve(&a, &x, &x, &Default::default(), None),
            "No x was found that fits b",
        );
    }
    for excess in [1e-3, 1e-4, 1e-5] {
        check::<f32>(excess);
        check::<f64>(excess / 100.0);
    }
}

#[test]
fn rigid_body_modes_reach_multigrid() {
    let (truss, coordinates) = Model::truss(&[9, 9, 60], 10.0);
    let b = Random(2).integers::<f64>(truss.size);
    let mut options = SolveOptions::default();
    options.near_null_space = Some(rigid_body_modes(device(), &coordinates, 3, false).unwrap());
    let (report, x) = solved(&truss, &b, &options);
    assert!(
        report.description.contains("blocks of 3x3") && report.result.iterations < 40,
        "{report:?}"
    );
    assert!(truss.residual(&b, &x) < 2e-8);
}

#[test]
fn bad_input_and_cancelling_leave_x_as_it_was() {
    let model = Model::laplace(&[120, 120]);
    let a = model.upload::<f64>();
    let x = buffer(&vec![7.0; model.size]);
    let default = SolveOptions::default();
    let report = solve(&a, &buffer(&vec![f64::NAN; model.size]), &x, &default, None).unwrap();
    assert_eq!(report.result.status, SolveStatus::NotFinite);
    let mut stop = |now: SolveResult| match now.iterations {
        0 => ControlFlow::Continue(()),
        _ => ControlFlow::Break(()),
    };
    assert!(matches!(
        solve_with_progress(&a, &x, &x, &default, &mut stop, None),
        Err(Error::Cancelled)
    ));
    assert_fails(
        solve(&a, &buffer(&[1.0]), &x, &default, None),
        "b has 1 elements",
    );
    assert_fails(
        solve_slices(&a, &model.load(), &mut [0.0], &default, None),
        "x has 1 elements",
    );
    assert!(x.to_vec().unwrap().iter().all(|&x| x == 7.0));
    assert!(
        solved::<f64>(&Model::new(0), &[], &default)
            .0
            .result
            .converged()
    );
}
