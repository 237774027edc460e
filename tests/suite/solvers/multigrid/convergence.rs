//! Few iterations, on each kind of matrix that multigrid is for.

use ashlar::BlockOrder::{ColumnMajor, RowMajor};
use ashlar::KrylovMethod::{BiCgStab, ConjugateGradient, Gmres};
use ashlar::{
    Complex64, DenseLayout, DenseView, Multigrid, MultigridOptions, Preconditioner, Scalar,
    SparseMatrix, rigid_body_modes,
};

use super::{Model, assert_at_most, iterations, iterations_with, plain, with_modes, with_one_mode};
use crate::solvers::krylov::{METHODS, options, solve};
use crate::support::{Random, buffer, device, for_each_solvable};

fn every_method_converges_for_either_sign<T: Scalar>() {
    for sign in [1.0, -1.0] {
        let model = Model::laplace(&[12, 11, 10]).scaled(|_, _| sign.into());
        let a = model.upload::<T>();
        let multigrid = plain(&a);
        assert!(multigrid.levels() >= 2);
        for method in METHODS {
            assert_at_most(iterations_with(&model, &a, &multigrid, method), 13);
        }
    }
}
for_each_solvable!(every_method_converges_for_either_sign);

#[test]
fn the_built_in_preconditioner_needs_no_setting_in_any_format() {
    let (model, _) = Model::truss(&[5, 5, 6], 1.0);
    let csr = model.upload::<f64>();
    let b = model.load();
    let formats: [&dyn SparseMatrix<f64>; 7] = [
        &csr,
        &csr.to_csc().unwrap(),
        &csr.to_coo().unwrap(),
        &csr.to_bsr(3, 3, RowMajor).unwrap(),
        &csr.to_bsr(3, 3, ColumnMajor).unwrap(),
        &csr.to_bsr(3, 9, RowMajor).unwrap(),
        &csr.to_bsr(1, 3, RowMajor).unwrap(),
    ];
    for a in formats {
        let (result, x) = solve(a, &options(Gmres, Preconditioner::Multigrid), &b);
        assert!(result.converged() && model.residual(&b, &x) < 2e-8);
        // GMRES is flexible, or it would need a second cycle.
        assert_at_most(result.iterations, 28);
        assert!(plain(a).description().contains("  3x3"));
    }
}

#[test]
fn iterations_hardly_grow_with_the_mesh() {
    let [small, large] = [60, 190].map(|side| iterations(&Model::laplace(&[side, side])));
    assert_at_most(small, 14);
    assert!(2 * large < 3 * small, "{small}, then {large}");
}

#[test]
fn jumps_and_a_weak_direction_cost_little() {
    let level = |node: usize| 10f64.powi(((node % 64 / 8 * 5 + node / 512 * 3) % 7) as i32);
    let jumps = Model::floating(&[64, 64], |i, j, _| level(i).min(level(j)));
    assert_at_most(iterations(&jumps.grounded(64, 1.0)), 18);
    let layers = Model::floating(&[16, 16, 16], |_, _, axis| [1.0, 1e-3, 1.0][axis]);
    let layers = layers.grounded(256, 1.0);
    assert_at_most(iterations(&layers), 14);
    assert!(plain(&layers.upload::<f64>()).operator_complexity() < 1.8);
}

#[test]
fn stretched_elements_are_coarsened_across() {
    for aspect in [1.0, 3.0, 10.0, 100.0] {
        for sign in [1.0, -1.0] {
            let model = Model::stretched(60, aspect).scaled(|_, _| sign.into());
            assert_at_most(iterations(&model), 20);
        }
    }
}

#[test]
fn unknowns_may_have_any_scale_and_sign_if_the_mode_says_so() {
    let exponents = Random(8).fractions(2500);
    let unit = |i: usize| 100f64.powf(exponents[i].into()) * [1.0, -1.0, 1.0][i % 3];
    let model = Model::laplace(&[50, 50]).scaled(|row, column| (unit(row) * unit(column)).into());
    let a = model.upload::<f64>();
    for size in [1.0, 1e-170, 1e170] {
        let mode = Vec::from_iter((0..2500).map(|i| size / unit(i)));
        let multigrid = with_one_mode(&a, &mode);
        assert_at_most(
            iterations_with(&model, &a, &multigrid, ConjugateGradient),
            18,
        );
    }
}

#[test]
fn blocks_that_are_not_nodes_are_coarsened_too() {
    let model = Model::laplace(&[51, 52]);
    for dim in [2, 4] {
        let a = model.upload::<f64>().to_bsr(dim, dim, RowMajor).unwrap();
        assert_at_most(
            iterations_with(&model, &a, &plain(&a), ConjugateGradient),
            32,
        );
    }
}

#[test]
fn two_fields_may_exchange_far_more_than_they_conduct() {
    let model =
        Model::floating(&[2, 50, 50], |_, _, axis| [1e3, 1.0, 1.0][axis]).grounded(100, 1.0);
    let a = model.upload::<f64>().to_bsr(2, 2, RowMajor).unwrap();
    assert_at_most(
        iterations_with(&model, &a, &plain(&a), ConjugateGradient),
        16,
    );
}

#[test]
fn modes_show_the_nodes_where_the_entries_do_not() {
    let (mut model, coordinates) = Model::truss(&[6, 6, 6], 1.0);
    model
        .entries
        .retain(|&(row, column, _)| row % 3 == column % 3);
    let a = model.upload::<f64>();
    assert!(!plain(&a).description().contains("  3x3"));
    assert!(with_modes(&a, &coordinates).description().contains("  3x3"));
}

#[test]
fn a_removed_unknown_does_not_blow_up_the_coarse_levels() {
    let (mut model, coordinates) = Model::truss(&[8, 8, 20], 1.0);
    // Without the first unknown and the last two, no node starts at a multiple of three.
    let kept = 1..model.size - 2;
    model
        .entries
        .retain(|(row, column, _)| kept.contains(row) && kept.contains(column));
    model
        .entries
        .iter_mut()
        .for_each(|own| *own = (own.0 - 1, own.1 - 1, own.2));
    model.size = kept.len();
    let modes = rigid_body_modes(device(), &coordinates, 3, false).unwrap();
    let modes = buffer(&modes.buffer().to_vec().unwrap()[6 * kept.start..6 * kept.end]);
    let mut known = MultigridOptions::default();
    known.near_null_space =
        Some(DenseView::new(&modes, model.size, 6, DenseLayout::RowMajor, None).unwrap());
    let a = model.upload::<f64>();
    let multigrid = Multigrid::new(&a, &known, None).unwrap();
    assert!(
        multigrid.operator_complexity() < 2.0,
        "{}",
        multigrid.description()
    );
    assert_at_most(
        iterations_with(&model, &a, &multigrid, ConjugateGradient),
        35,
    );
}

fn rigid_body_modes_speed_up_elasticity<T: Scalar>() {
    for sides in [&[4, 4, 40][..], &[8, 101]] {
        let (model, coordinates) = Model::truss(sides, 1.0);
        let a = model.upload::<T>();
        let with = iterations_with(&model, &a, &with_modes(&a, &coordinates), ConjugateGradient);
        let without = iterations_with(&model, &a, &plain(&a), ConjugateGradient);
        assert_at_most(with, 26.min(2 * without / 3));
    }
}
for_each_solvable!(rigid_body_modes_speed_up_elasticity);

#[test]
fn a_distant_origin_costs_no_iterations() {
    let (model, near) = Model::truss(&[4, 4, 40], 1.0);
    let far = Vec::from_iter(near.iter().map(|x| x + 1e8));
    let a = model.upload::<f64>();
    let [near, far] = [near, far]
        .map(|nodes| iterations_with(&model, &a, &with_modes(&a, &nodes), ConjugateGradient));
    assert_eq!(far, near);
}

#[test]
fn blocks_are_found_where_zeros_are_not_stored() {
    let (mut model, _) = Model::truss(&[6, 6, 12], 1.0);
    let is_dropped = |row: usize, column: usize| row % 3 + column % 3 == 1;
    model
        .entries
        .retain(|&(row, column, _)| !is_dropped(row, column));
    let shifted = model.grounded(6 * 6 * 12 * 3, 20.0);
    assert!(
        plain(&shifted.upload::<f64>())
            .description()
            .contains("  3x3")
    );
    let scalar = Model::laplace(&[12, 12, 12]).upload::<f64>();
    assert!(!plain(&scalar).description().contains("x2"));
}

#[test]
fn short_rows_that_half_fill_blocks_stay_single() {
    // Two chains side by side, joined at every node.
    let ladder = Model::laplace(&[2, 1000]).upload::<f64>();
    assert!(!plain(&ladder).description().contains("x2"));
}

#[test]
fn a_band_that_fills_blocks_anywhere_stays_single() {
    let mut band = Model::new(1680);
    for node in 0..band.size {
        (node.saturating_sub(12)..node).for_each(|other| band.connect(node, other, 1.0));
    }
    let description = plain(&band.grounded(1, 1.0).upload::<f64>()).description();
    assert_eq!(
        description.matches("  1x1").count(),
        description.lines().count() - 4
    );
}

#[test]
fn convection_converges_at_any_peclet_number() {
    for (peclet, most) in [(0.3, 12), (4.0, 14), (100.0, 20)] {
        let model = Model::convection(70, peclet, 1.0);
        let a = model.upload::<f64>();
        let multigrid = plain(&a);
        assert!(multigrid.description().contains("not Hermitian"));
        assert_at_most(iterations_with(&model, &a, &multigrid, BiCgStab), most);
        assert_at_most(iterations_with(&model, &a, &multigrid, Gmres), 2 * most);
    }
}

#[test]
fn upwinding_alone_has_an_unsymmetric_pattern() {
    let model = Model::convection(50, 1.0, 0.0).grounded(2500, 0.01);
    let a = model.upload::<f64>();
    assert_at_most(iterations_with(&model, &a, &plain(&a), Gmres), 30);
}

#[test]
fn complex_matrices_may_be_hermitian_or_symmetric() {
    let twist = |row: usize, column: usize| {
        Complex64::cis(0.002 * (row as f64 - column as f64).clamp(-1.0, 1.0))
    };
    let hermitian = Model::laplace(&[40, 40]).scaled(twist);
    let a = hermitian.upload::<Complex64>();
    let multigrid = plain(&a);
    assert!(multigrid.description().contains("a Hermitian matrix"));
    assert_at_most(
        iterations_with(&hermitian, &a, &multigrid, ConjugateGradient),
        14,
    );

    let mut damped = Model::laplace(&[40, 40]);
    (0..1600).for_each(|node| damped.add(node, node, Complex64::new(0.0, 0.05)));
    let a = damped.upload::<Complex64>();
    assert_at_most(iterations_with(&damped, &a, &plain(&a), Gmres), 18);
}

#[test]
fn fixed_rows_and_penalties_cost_nothing() {
    let floating = || Model::floating(&[50, 50], |_, _, _| 1.0);
    for penalty in [1e4, 1e12, 1e30] {
        assert_at_most(iterations(&floating().grounded(50, penalty)), 22);
    }
    for clears_columns in [true, false] {
        let mut model = floating();
        let is_fixed = |row: usize, column: usize| row < 50 || clears_columns && column < 50;
        model
            .entries
            .retain(|&(row, column, _)| !is_fixed(row, column));
        let model = model.grounded(50, 1.0);
        assert!(
            plain(&model.upload::<f64>())
                .description()
                .contains("a Hermitian matrix")
        );
        assert_at_most(iterations(&model), 14);
    }
    let (model, coordinates) = Model::truss(&[4, 4, 30], 1e20);
    let a = model.upload::<f64>();
    let multigrid = with_modes(&a, &coordinates);
    assert_at_most(
        iterations_with(&model, &a, &multigrid, ConjugateGradient),
        30,
    );
}

fn singular_problems_converge_if_they_are_consistent<T: Scalar>() {
    let floating = |sides: &[usize]| Model::floating(sides, |_, _, _| 1.0);
    let mut parts = floating(&[30, 30])
        .beside(&Model::new(7))
        .beside(&Model::laplace(&[20, 20]));
    for length in 2..40 {
        parts = parts.beside(&floating(&[length]));
    }
    for model in [floating(&[50, 50]), floating(&[9, 9]), parts] {
        let a = model.upload::<T>();
        assert_at_most(
            iterations_with(&model, &a, &plain(&a), ConjugateGradient),
            16,
        );
    }
    let (model, coordinates) = Model::truss(&[5, 5, 12], 0.0);
    let a = model.upload::<T>();
    let multigrid = with_modes(&a, &coordinates);
    assert_at_most(
        iterations_with(&model, &a, &multigrid, ConjugateGradient),
        18,
    );
}
for_each_solvable!(singular_problems_converge_if_they_are_consistent);

#[test]
fn a_singular_problem_does_not_diverge_at_the_limit_of_rounding() {
    let shares = Random(9).fractions(100_000);
    let mut options = options(ConjugateGradient, Preconditioner::Multigrid);
    options.tolerance = Some(1e-12);
    for first in [0, 1000, 2000, 3000] {
        // Thirds are rounded, so the rows do not add up to exactly zero.
        let share = |i: usize| f64::from(shares[first + i]);
        let model = Model::floating(&[90_000], |i, _, _| 1.25 + share(i) / 3.0);
        let mut b = vec![0.0; model.size];
        (b[0], b[model.size - 1]) = (1.0, -1.0);
        let (result, x) = solve(&model.upload::<f64>(), &options, &b);
        assert!(model.residual(&b, &x) < 2e-7, "{result:?}");
    }

    options.tolerance = Some(1e-7);
    for first in [0, 1000, 2000, 3000] {
        let share = |i: usize, axis: usize| f64::from(shares[first + 2 * i + axis]);
        let model = Model::floating(&[200, 200], |i, _, axis| 1.25 + 0.75 * share(i, axis));
        let b = model.load::<f32>();
        let (result, x) = solve(&model.upload::<f32>(), &options, &b);
        assert!(model.residual(&b, &x) < 1e-5, "{result:?}");
    }
}

#[test]
fn shared_memory_paths_of_dense_rows_cause_no_fill() {
    let mut model = Model::laplace(&[70, 70]).beside(&Model::new(3));
    for (hub, step) in [(4900, 1), (4901, 1), (4902, 3)] {
        for node in (0..4900).step_by(step) {
            model.connect(hub, node, 1e-3);
        }
    }
    assert_at_most(iterations(&model), 18);
    assert!(plain(&model.upload::<f64>()).operator_complexity() < 1.5);
}

#[test]
fn a_graph_with_hubs_does_not_fill_in() {
    // Each new vertex joins the ends of three earlier edges, so the rich get richer.
    let mut random = Random(7);
    let mut ends = vec![0];
    let mut model = Model::new(20_000);
    for vertex in 1..model.size {
        for _ in 0..3 {
            let other = ends[random.below(ends.len())];
            model.connect(vertex, other, 1.0);
            ends.extend([vertex, other]);
        }
    }
    assert_at_most(iterations(&model), 25);
    assert!(plain(&model.upload::<f64>()).operator_complexity() < 2.0);
}

#[test]
fn tiny_matrices_are_solved_at_once() {
    for size in [1, 2, 3, 17, 128] {
        let model = Model::floating(&[size], |_, _, _| 1.0).grounded(1, 1.0);
        assert_at_most(iterations(&model), 1);
        assert_eq!(plain(&model.upload::<f64>()).levels(), 1);
    }
    assert_eq!(plain(&Model::new(0).upload::<f64>()).levels(), 1);
}

#[test]
fn an_identity_gives_b_with_no_dense_matrix() {
    let model = Model::new(100_000).grounded(100_000, 1.0);
    let a = model.upload::<f64>();
    let b = model.load();
    let (result, x) = solve(
        &a,
        &options(ConjugateGradient, Preconditioner::Multigrid),
        &b,
    );
    assert!(result.converged() && x == b);
    let multigrid = plain(&a);
    assert!(multigrid.levels() == 1 && multigrid.bytes() < 30 * model.size);
}

#[test]
fn a_dominant_diagonal_is_only_smoothed() {
    let model = Model::laplace(&[30, 30, 30]).grounded(27_000, 24.0);
    assert_at_most(iterations(&model), 3);
    let description = plain(&model.upload::<f64>()).description();
    assert!(description.contains("so dominant"), "{description}");
}

#[test]
fn a_nearly_singular_matrix_keeps_double_precision() {
    let model = |ground| Model::floating(&[40, 40], |_, _, _| 1.0).grounded(1, ground);
    for (ground, precision) in [(1.0, "Cycle in f32"), (1e-8, "Cycle in f64")] {
        let description = plain(&model(ground).upload::<f64>()).description();
        assert!(description.contains(precision), "{description}");
        assert_at_most(iterations(&model(ground)), 16);
    }
}
