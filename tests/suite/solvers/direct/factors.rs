//! Cholesky, LDL and LU on matrices with many fronts, and what their factors give.

use ashlar::MatrixStructure::{
    General, Hermitian, HermitianPositiveDefinite, Symmetric, SymmetricPositiveDefinite,
};
use ashlar::{
    BlockOrder, Complex64, DenseLayout, DenseView, DirectSolver, DirectSolverOptions, MatrixView,
    Operation, Reordering, Scalar, SparseMatrix,
};

use super::support::*;
use crate::solvers::multigrid::models::Model;
use crate::support::allocations::ALLOCATIONS;
use crate::support::{Random, assert_fails, buffer, for_each_scalar};

fn random_matrices_need_pivoting_and_match_a_dense_determinant<T: Scalar>() {
    for (seed, structure) in
        (0..).zip([General, Symmetric, Hermitian, HermitianPositiveDefinite].repeat(3))
    {
        let size = [23, 130, 260][seed / 4];
        let mut model = random_model::<T>(seed as u64, size, 6, structure);
        match structure {
            HermitianPositiveDefinite => (0..size).for_each(|row| model.add(row, row, 16.0)),
            _ => (0..size)
                .step_by(3)
                .for_each(|row| model.add(row, row, 0.5)),
        }
        let whole = with_ballast(&model);
        let solver = solver_of::<T>(&whole, structure);
        assert_solves(&solver, &whole);
        assert_on_its_device(&solver);
        let (sign, log) = dense_determinant(&model);
        let found = solver.determinant().unwrap();
        assert!(
            (found.sign.to_complex() - sign).norm() < 1e-6,
            "{seed}: {found:?} is not {sign}"
        );
        assert!(
            (found.log - log).abs() < 1e-7,
            "{seed}: {found:?} is not {log}"
        );
    }
}
for_each_scalar!(random_matrices_need_pivoting_and_match_a_dense_determinant: f32 f32, f64 f64, c32 ashlar::Complex32,
    c64 ashlar::Complex64);

fn shared_memory_paths_of_two_by_two_pivots<T: Scalar>() {
    // [[0, B], [B*, 0]] has as many eigenvalues of each sign, and no pivot on its diagonal.
    const HALF: usize = 90;
    let mut model = Model::new(2 * HALF);
    let mut block = random_model::<T>(5, HALF, 8, General);
    (0..HALF).for_each(|row| block.add(row, row, 0.25));
    for (row, column, value) in block.entries {
        model.add(row, HALF + column, value);
        model.add(HALF + column, row, value.conj());
    }
    let model = with_ballast(&model);
    let solver = solver_of::<T>(&model, Hermitian);
    assert_solves(&solver, &model);
    assert_on_its_device(&solver);
    let inertia = solver.inertia().unwrap();
    assert_eq!(
        [inertia.positive, inertia.negative, inertia.zero],
        [HALF + ballast(), HALF, 0]
    );
}
for_each_scalar!(shared_memory_paths_of_two_by_two_pivots: f64 f64, c64 ashlar::Complex64);

#[test]
fn a_saddle_point_is_solved_under_any_ordering() {
    const SIDE: usize = 20;
    let model = with_ballast(&saddle_point(SIDE));
    let a = model.upload::<f64>();
    let constraints_first = Vec::from_iter((0..model.size as i32).rev());
    let orderings = [
        Reordering::Auto,
        Reordering::Colamd,
        Reordering::MinimumDegree,
        Reordering::NestedDissection,
    ];
    for structure in [Symmetric, General] {
        for reordering in orderings.map(Some).into_iter().chain([None]) {
            let mut options = DirectSolverOptions::default();
            options.structure = structure;
            options.reordering = reordering.unwrap_or_default();
            let solver = DirectSolver::new(&a, &options, None).unwrap();
            if reordering.is_none() {
                solver.set_permutation(&constraints_first).unwrap();
            }
            assert_solves(&solver, &model);
            match solver.inertia() {
                Ok(inertia) => assert_eq!(
                    [inertia.positive, inertia.negative],
                    [model.size - SIDE * SIDE, SIDE * SIDE]
                ),
                refusal => assert_fails(
                    refusal.map(|_| assert_eq!(structure, General)),
                    "has an inertia",
                ),
            }
        }
    }
}

#[test]
fn pivots_that_the_analysis_did_not_foresee_are_delayed_or_perturbed() {
    // The analysis sees a strong diagonal, and the factorisation none.
    for (seed, structure) in [(1, General), (2, Symmetric), (3, Hermitian)] {
        let mut model = random_model::<Complex64>(seed, 400, 6, structure);
        let mut dominant = model.clone();
        for row in 0..model.size {
            dominant.add(row, row, 50.0);
            model.add(row, row, 0.0);
        }
        let whole = with_ballast(&model);
        let solver = solver_of::<Complex64>(&with_ballast(&dominant), structure);
        solver.factorize().unwrap();
        solver.set_values(&whole.upload().values()).unwrap();
        assert_solves(&solver, &whole);
        let has_delays = !solver.description().ends_with(" 0 delayed pivots");
        assert!(
            has_delays || solver.perturbed_pivots() > 0,
            "{}",
            solver.description()
        );
        let found = solver.determinant().unwrap();
        let (sign, log) = dense_determinant(&model);
        assert!(
            (found.sign - sign).norm() + (found.log - log).abs() < 1e-7,
            "{found:?} is not {sign} {log}"
        );
    }
}

fn shared_memory_paths_of_every_operation_and_count_give_the_same_bits<T: Scalar>() {
    const COUNT: usize = 11;
    for structure in [General, Symmetric, Hermitian] {
        let mut model = random_model::<T>(8, 300, 4, structure);
        (0..model.size).for_each(|row| model.add(row, row, if row % 5 == 0 { 0.0 } else { 1.5 }));
        let model = with_ballast(&model);
        let size = model.size;
        let solver = solver_of::<T>(&model, structure);
        let b = Random(1).integers::<T>(size * COUNT);
        let view = |values: &[T], layout| {
            DenseView::new(&buffer(values), size, values.len() / size, layout, None).unwrap()
        };
        for operation in [
            Operation::None,
            Operation::Transpose,
            Operation::ConjugateTranspose,
        ] {
            let mut operated = model.clone();
            for (row, column, value) in operated
                .entries
                .iter_mut()
                .filter(|_| operation != Operation::None)
            {
                std::mem::swap(row, column);
                *value = if operation == Operation::Transpose {
                    *value
                } else {
                    value.conj()
                };
            }
            let x = view(&b, DenseLayout::RowMajor);
            solver
                .solve_columns(&view(&b, DenseLayout::ColumnMajor), &x, operation)
                .unwrap();
            let together = x.buffer().to_vec().unwrap();
            for column in [0, 7, 10] {
                let b = &b[column * size..][..size];
                let x = view(b, DenseLayout::ColumnMajor);
                solver.solve_columns(&x, &x, operation).unwrap();
                let alone = x.buffer().to_vec().unwrap();
                assert!(
                    backward_error(&operated, b, &alone) < 1e-7,
                    "{structure:?}, {operation:?}"
                );
                assert!(
                    alone.iter().eq(together[column..].iter().step_by(COUNT)),
                    "{structure:?}, {operation:?}"
                );
            }
        }
        assert_on_its_device(&solver);
    }
}
for_each_scalar!(shared_memory_paths_of_every_operation_and_count_give_the_same_bits: f32 f32, f64 f64,
    c64 ashlar::Complex64);

#[test]
fn every_format_and_triangle_gives_the_same_bits() {
    let (model, _) = Model::truss(&[9, 9, 12], 1.0);
    let a = model.upload::<f64>();
    let b = model.load::<f64>();
    let blocks = a.to_bsr(3, 3, BlockOrder::RowMajor).unwrap();
    let a = blocks.to_csr().unwrap();
    let others: [&dyn SparseMatrix<f64>; 4] = [
        &blocks,
        &a.to_bsr(3, 1, BlockOrder::ColumnMajor).unwrap(),
        &a.to_csc().unwrap(),
        &a.to_coo().unwrap(),
    ];
    for view in [MatrixView::Full, MatrixView::Lower, MatrixView::Upper] {
        let mut options = DirectSolverOptions::default();
        options.structure = SymmetricPositiveDefinite;
        options.view = view;
        let solver = DirectSolver::new(&a, &options, None).unwrap();
        assert_solves(&solver, &model);
        let expected = solved(&solver, &b);
        for other in others {
            assert!(
                solved(&DirectSolver::new(other, &options, None).unwrap(), &b) == expected,
                "{view:?}"
            );
        }
    }
}

#[test]
fn meshes_with_fronts_of_many_tiles_are_solved_and_factorised_again_in_place() {
    let cube = Model::laplace(&[26, 25, 24]);
    let mut windy = cube.clone();
    (1..cube.size)
        .filter(|row| row % 26 > 0)
        .for_each(|row| windy.add(row, row - 1, -0.75));
    (0..cube.size).for_each(|row| windy.add(row, row, 0.75));
    let mut shifted = cube.clone();
    (0..cube.size).for_each(|row| shifted.add(row, row, -0.5));
    for (model, structure) in [
        (cube, SymmetricPositiveDefinite),
        (windy, General),
        (shifted, Symmetric),
    ] {
        let solver = solver_of::<f64>(&model, structure);
        solver.analyze().unwrap();
        let needed = solver.factor_bytes() as f64 / (8 * solver.factor_nonzeros()) as f64;
        assert!((1.0..2.5).contains(&needed), "{needed}");
        assert_solves(&solver, &model);
        assert_on_its_device(&solver);
        let b = model.load::<f64>();
        let first = solved(&solver, &b);
        let x = buffer(&b);
        let load = buffer(&b);
        let before = ALLOCATIONS.get();
        solver.factorize().unwrap();
        solver.solve(&load, &x, 1).unwrap();
        assert_eq!(ALLOCATIONS.get(), before);
        assert!(x.to_vec().unwrap() == first);
        let other = model.scaled(|row, column| f64::from(1 << (row % 3 + column % 3)).into());
        solver.set_values(&other.upload().values()).unwrap();
        assert_solves(&solver, &other);
    }
}

#[test]
fn unsorted_triplets_with_repeats_are_factorised_again_in_place() {
    let model = with_ballast(&Model::convection(30, 10.0, 1.0));
    let (rows, columns): (Vec<_>, Vec<_>) = model
        .entries
        .iter()
        .map(|entry| (entry.0 as i32, entry.1 as i32))
        .unzip();
    let values = |model: &Model| Vec::from_iter(model.entries.iter().map(|entry| entry.2.re));
    let a = ashlar::CooMatrix::new(
        model.size,
        model.size,
        &buffer(&rows),
        &buffer(&columns),
        &buffer(&values(&model)),
        None,
    )
    .unwrap();
    let solver = ashlar::DirectSolver::new(&a, &Default::default(), None).unwrap();
    assert_solves(&solver, &model);
    let other = model.scaled(|row, _| f64::from(1 << (row % 3)).into());
    a.values().copy_from_host(&values(&other), None).unwrap();
    let before = ALLOCATIONS.get();
    solver.factorize().unwrap();
    assert_eq!(ALLOCATIONS.get(), before);
    assert_solves(&solver, &other);
}

#[test]
fn the_inertia_counts_the_eigenvalues_below_a_shift() {
    const SIDE: usize = 40;
    let mut model = Model::floating(&[SIDE, SIDE], |_, _, _| 1.0);
    (0..model.size).for_each(|row| model.add(row, row, -1.3));
    let along = |mode: usize| 2.0 - 2.0 * (std::f64::consts::PI * mode as f64 / SIDE as f64).cos();
    let below = (0..model.size)
        .filter(|mode| along(mode / SIDE) + along(mode % SIDE) < 1.3)
        .count();
    let inertia = solver_of::<f64>(&with_ballast(&model), Symmetric)
        .inertia()
        .unwrap();
    assert_eq!(
        [inertia.negative, inertia.positive],
        [below, model.size + ballast() - below]
    );
}

#[test]
fn the_condition_estimate_is_that_of_the_matrix_as_given() {
    // The columns of the inverse of tridiag(-1, 2, -1) add up to j (n + 1 - j) / 2.
    let mut chain = Model::floating(&[99], |_, _, _| 1.0).grounded(1, 1.0);
    chain.add(98, 98, 1.0);
    let mut skewed = Model::new(2);
    skewed.entries = vec![
        (0, 0, 1.0.into()),
        (0, 1, Complex64::new(0.0, 1e3)),
        (1, 1, 0.5.into()),
    ];
    for (model, structure, expected) in [
        (chain, Hermitian, 4.0 * 1250.0),
        (skewed, General, 1000.5 * 2002.0),
    ] {
        let estimate = solver_of::<Complex64>(&with_ballast(&model), structure)
            .estimate_condition()
            .unwrap();
        assert!(
            (estimate / expected - 1.0).abs() < 1e-10,
            "{estimate} is not {expected}"
        );
    }
}

#[test]
fn the_determinant_is_not_read_from_unstable_factors() {
    let laplacian = Model::laplace(&[10, 10]);
    for (seed, structure) in (0..12).zip([General, Symmetric].into_iter().cycle()) {
        let shares = Random(seed).fractions(10_000);
        let value =
            |row: usize, column: usize| f64::from(shares[row.min(column) * 100 + row.max(column)]);
        let model = laplacian.clone().scaled(|row, column| {
            (value(row, column) * if row == column { 1e-7 } else { 1.0 }).into()
        });
        let solver = solver_of::<f64>(&with_ballast(&laplacian), structure);
        solver.analyze().unwrap();
        solver
            .set_values(&with_ballast(&model).upload().values())
            .unwrap();
        let log = solver.determinant().unwrap().log;
        assert!((log - dense_determinant(&model).1).abs() < 1e-7, "{seed}");
    }
}

#[test]
fn every_row_has_a_small_residual_however_small_its_terms() {
    for seed in 0..300 {
        let exponents = Random(seed).fractions(10);
        let mut model = random_model::<f64>(seed, 10, 4, Symmetric);
        (0..10).for_each(|row| model.add(row, row, 10f64.powf(8.0 * f64::from(exponents[row]))));
        let b = Vec::from_iter(
            exponents
                .iter()
                .rev()
                .map(|&exponent| 10f64.powf(6.0 * f64::from(exponent))),
        );
        let x = solved(&solver_of::<f64>(&model, Symmetric), &b);
        for (row, &load) in b.iter().enumerate() {
            let terms = model
                .entries
                .iter()
                .filter(|entry| entry.0 == row)
                .map(|entry| entry.2.re * x[entry.1]);
            let size = load + terms.clone().map(f64::abs).sum::<f64>();
            assert!((load - terms.sum::<f64>()).abs() < 2e-13 * size, "{seed}");
        }
    }
}

#[test]
fn a_dense_border_adds_little_fill() {
    for conductance in [1.0, 1e-6, 1e-12] {
        let mut model = Model::floating(&[100, 100], |_, _, _| conductance).beside(&Model::new(1));
        for node in 0..10_000 {
            model.add(node, 10_000, 1.0);
            model.add(10_000, node, 1.0);
        }
        for (structure, reordering) in [
            (General, Reordering::Auto),
            (General, Reordering::Colamd),
            (Symmetric, Reordering::Auto),
        ] {
            let mut options = DirectSolverOptions::default();
            options.structure = structure;
            options.reordering = reordering;
            let solver = DirectSolver::new(&model.upload::<f64>(), &options, None).unwrap();
            assert_solves(&solver, &model);
            assert!(
                solver.factor_nonzeros() < 1_500_000,
                "{}",
                solver.description()
            );
            assert!(
                !solver.description().contains("strict"),
                "{}",
                solver.description()
            );
        }
    }
}

/// The scripts select the tests that need a GPU by this name.
mod gpu {
    use super::*;

    #[test]
    #[ignore = "needs a GPU with 18 GB of memory"]
    fn factors_pass_two_billion_entries() {
        crate::support::require_gpu();
        let (model, solver) = filling_arrow(66_000);
        let b = model.load::<f64>();
        assert!(backward_error(&model, &b, &solved(&solver, &b)) < 1e-12);
        assert!(solver.factor_nonzeros() > 1 << 31);
    }
}
