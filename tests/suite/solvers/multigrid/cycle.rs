//! The cycle as an operator, and refreshing it.

use ashlar::KrylovMethod::{ConjugateGradient, Gmres};
use ashlar::{
    Buffer, Complex64, DenseLayout, DenseView, Device, IterativeSolver, Multigrid,
    MultigridOptions, Preconditioner, Scalar, SparseMatrix, rigid_body_modes,
};

use super::{Model, assert_at_most, iterations_with, plain, with_modes};
use crate::solvers::krylov::options;
use crate::support::{Random, bits, buffer, device, for_each_solvable, nan, require_gpu};

pub fn cycled<T: Scalar>(multigrid: &Multigrid<T>, x: &[T]) -> Vec<T> {
    let y = buffer(&vec![nan(); x.len()]);
    multigrid.cycle().apply(&buffer(x), &y, None).unwrap();
    y.to_vec().unwrap()
}

/// The bits of cycles that are long enough for several threads.
pub fn long_results() -> Vec<[u64; 2]> {
    let scalar = Model::convection(100, 4.0, 1.0);
    let (truss, coordinates) = Model::truss(&[5, 5, 100], 1.0);
    let mut results = cycled(&plain(&scalar.upload::<f64>()), &scalar.load());
    results.extend(cycled(
        &with_modes(&truss.upload(), &coordinates),
        &truss.load::<f64>(),
    ));
    bits(&results)
}

#[test]
fn two_set_ups_give_the_same_hierarchy_and_bits() {
    let model = Model::laplace(&[20, 20, 20]);
    let [first, second] = [(); 2].map(|()| plain(&model.upload::<f64>()));
    assert_eq!(first.description(), second.description());
    let b = model.load();
    assert!(bits(&cycled(&first, &b)) == bits(&cycled(&second, &b)));
}

#[test]
fn the_cycle_of_a_hermitian_matrix_is_hermitian_and_definite() {
    let (model, coordinates) = Model::truss(&[4, 4, 20], 1.0);
    let turn =
        |row: usize, column: usize| Complex64::cis(0.1 * ((row % 3) as f64 - (column % 3) as f64));
    let multigrid = with_modes(
        &model.clone().scaled(turn).upload::<Complex64>(),
        &coordinates,
    );
    let mut random = Random(1);
    let [x, y] = [(); 2].map(|()| random.integers::<Complex64>(model.size));
    let form = |x: &[Complex64], y: &[Complex64]| -> Complex64 {
        x.iter()
            .zip(cycled(&multigrid, y))
            .map(|(x, y)| x.conj() * y)
            .sum()
    };
    assert!(form(&x, &x).re > 0.0 && form(&y, &y).re > 0.0);
    let size = (form(&x, &x) * form(&y, &y)).norm().sqrt();
    assert!((form(&x, &y) - form(&y, &x).conj()).norm() < 1e-4 * size);
}

fn shared_memory_paths_of_several_vectors_match_those_of_one<T: Scalar>() {
    let (truss, coordinates) = Model::truss(&[3, 3, 12], 1.0);
    let scalar = Model::laplace(&[18, 18]);
    let multigrids = [
        with_modes(&truss.upload::<T>(), &coordinates),
        plain(&scalar.upload::<T>()),
    ];
    for multigrid in multigrids {
        let size = multigrid.cycle().rows();
        let x = Random(2).integers::<T>(3 * size);
        let view = |values: &[T]| {
            DenseView::new(&buffer(values), size, 3, DenseLayout::ColumnMajor, None).unwrap()
        };
        let y = view(&vec![nan(); x.len()]);
        multigrid
            .cycle()
            .apply_to_columns(&view(&x), &y, None)
            .unwrap();
        let expected = Vec::from_iter(x.chunks(size).flat_map(|x| cycled(&multigrid, x)));
        assert!(bits(&y.buffer().to_vec().unwrap()) == bits(&expected));
    }
}
for_each_solvable!(shared_memory_paths_of_several_vectors_match_those_of_one);

#[test]
fn nodes_of_every_size_converge() {
    for dim in 1..=8 {
        let model = Model::laplace(&[20, 20]).in_blocks(dim);
        let a = model.upload::<f64>();
        let multigrid = plain(&a);
        assert!(multigrid.description().contains(&format!("  {dim}x{dim}")));
        assert_at_most(
            iterations_with(&model, &a, &multigrid, ConjugateGradient),
            13,
        );
    }
}

#[test]
#[ignore = "needs a GPU"]
fn a_gpu_s_cycle_is_the_cpu_s_for_every_shape_of_blocks() {
    require_gpu();
    let turn = |row: usize, column: usize| {
        Complex64::cis(0.01 * ((row as f64).sin() - (column as f64).sin()))
    };
    let shapes = [
        (1, 1),
        (1, 3),
        (2, 3),
        (3, 3),
        (3, 6),
        (5, 2),
        (6, 6),
        (7, 7),
        (8, 8),
        (4, 1),
    ];
    let mut failures = Vec::new();
    for ((dim, modes), peclet) in shapes.into_iter().flat_map(|own| [(own, 0.0), (own, 0.7)]) {
        let model = Model::convection(50, peclet, 1.0)
            .beside(&Model::stretched(12, 5.0))
            .in_blocks(dim)
            .scaled(turn);
        let noise = Random(3).fractions(model.size * modes);
        let near_null_space = noise.iter().enumerate().map(|(place, &noise)| {
            let is_constant = place / modes % dim == place % modes;
            0.1 * f64::from(noise) + f64::from(is_constant)
        });
        let near_null_space = Vec::from_iter(near_null_space.map(Complex64::from));
        let b = model.load::<Complex64>();
        let [on_gpu, on_cpu] = [device(), Device::cpu()].map(|device| {
            let upload = |values: &[Complex64]| Buffer::from_slice(device, values).unwrap();
            let view = DenseView::new(
                &upload(&near_null_space),
                model.size,
                modes,
                DenseLayout::RowMajor,
                None,
            );
            let mut known = MultigridOptions::default();
            known.block_size = Some(dim);
            known.near_null_space = Some(view.unwrap());
            let multigrid = Multigrid::new(&model.upload_to(device), &known, None).unwrap();
            let y = upload(&b);
            multigrid.cycle().apply(&upload(&b), &y, None).unwrap();
            y.to_vec().unwrap()
        });
        let largest = on_cpu.iter().map(|y| y.norm()).fold(0.0, f64::max);
        let is_close = |(x, y): (&Complex64, &Complex64)| (x - y).norm() < 1e-3 * largest;
        if !on_gpu.iter().zip(&on_cpu).all(is_close) {
            failures.push((dim, modes, peclet));
        }
    }
    assert_eq!(failures, []);
}

#[test]
fn the_units_of_the_matrix_and_the_vector_change_no_digit() {
    let model = Model::laplace(&[30, 30]);
    let b = model.load::<f64>();
    let expected = cycled(&plain(&model.upload()), &b);
    for [of_matrix, of_vector] in [[0, 600], [0, -600], [400, 0], [-400, -500]] {
        let [matrix_unit, vector_unit] = [of_matrix, of_vector].map(|power| 2f64.powi(power));
        let multigrid = plain(&model.clone().scaled(|_, _| matrix_unit.into()).upload());
        let y = cycled(
            &multigrid,
            &Vec::from_iter(b.iter().map(|b| b * vector_unit)),
        );
        assert!(
            y.iter()
                .zip(&expected)
                .all(|(y, x)| y / vector_unit * matrix_unit == *x)
        );
    }
}

#[test]
fn a_refresh_takes_new_values_on_the_same_levels() {
    let model = Model::laplace(&[50, 50]);
    let a = model.upload::<f64>();
    let multigrid = plain(&a);
    let b = model.load();
    let before = cycled(&multigrid, &b);
    let description = multigrid.description();

    let stiffer = Model::floating(&[50, 50], |i, _, _| 1.0 + i as f64 / 50.0).grounded(50, 9.0);
    a.values()
        .copy_from(&stiffer.upload().values(), None)
        .unwrap();
    assert!(bits(&cycled(&multigrid, &b)) == bits(&before));
    let stale = iterations_with(&stiffer, &a, &multigrid, ConjugateGradient);
    multigrid.refresh().unwrap();
    assert_eq!(multigrid.description(), description);
    assert_at_most(
        iterations_with(&stiffer, &a, &multigrid, ConjugateGradient),
        14.min(stale / 2),
    );

    a.values()
        .copy_from(&model.upload().values(), None)
        .unwrap();
    multigrid.refresh().unwrap();
    assert!(bits(&cycled(&multigrid, &b)) == bits(&before));
}

#[test]
fn a_refresh_takes_in_nodes_that_a_penalty_has_released() {
    let free = Model::laplace(&[50, 50]);
    let a = free.clone().grounded(1500, 1e12).upload::<f64>();
    let multigrid = plain(&a);
    a.values().copy_from(&free.upload().values(), None).unwrap();
    multigrid.refresh().unwrap();
    let b = free.load();
    assert!(bits(&cycled(&multigrid, &b)) == bits(&cycled(&plain(&a), &b)));
}

#[test]
fn a_solver_follows_values_of_another_kind() {
    let diffusion = Model::convection(40, 0.0, 1.0);
    let a = diffusion.clone().grounded(1600, 100.0).upload::<f64>();
    let solver =
        IterativeSolver::new(&a, &options(Gmres, Preconditioner::Multigrid), None).unwrap();
    for model in [diffusion, Model::convection(40, 20.0, 1.0)] {
        a.values()
            .copy_from(&model.upload().values(), None)
            .unwrap();
        let b = model.load();
        let x = buffer(&[0.0; 1600]);
        assert_at_most(solver.solve(&buffer(&b), &x).unwrap().iterations, 25);
        assert!(model.residual(&b, &x.to_vec().unwrap()) < 2e-8);
    }
}

#[test]
fn rigid_body_modes_strain_nothing() {
    for sides in [&[3, 4][..], &[2, 3, 2]] {
        let (model, mut coordinates) = Model::truss(sides, 0.0);
        coordinates.iter_mut().for_each(|x| *x += 1e3);
        let modes = rigid_body_modes(device(), &coordinates, sides.len(), false).unwrap();
        assert_eq!(
            (modes.rows(), modes.cols()),
            (model.size, 3 * (sides.len() - 1))
        );
        let values = modes.buffer().to_vec().unwrap();
        for mode in 0..modes.cols() {
            let motion = Vec::from_iter(values[mode..].iter().step_by(modes.cols()).copied());
            assert!(motion.iter().any(|x| x.abs() > 0.4));
            assert!(
                model
                    .times(&motion)
                    .iter()
                    .all(|force| force.norm() < 1e-10)
            );
        }
    }
}

#[test]
fn a_shell_s_rotations_follow_the_right_hand_rule() {
    let modes = rigid_body_modes(device(), &[1.0, 2.0, 3.0, -1.0, -2.0, -3.0], 3, true).unwrap();
    let first_node = [
        [1.0, 0.0, 0.0, 0.0, 3.0, -2.0],
        [0.0, 1.0, 0.0, -3.0, 0.0, 1.0],
        [0.0, 0.0, 1.0, 2.0, -1.0, 0.0],
        [0.0, 0.0, 0.0, 1.0, 0.0, 0.0],
        [0.0, 0.0, 0.0, 0.0, 1.0, 0.0],
        [0.0, 0.0, 0.0, 0.0, 0.0, 1.0],
    ];
    assert_eq!(modes.rows(), 12);
    assert_eq!(
        modes.buffer().to_vec().unwrap()[..36],
        *first_node.as_flattened()
    );
}

#[test]
fn modes_that_repeat_do_no_harm() {
    let model = Model::laplace(&[40, 40]);
    let a = model.upload::<f64>();
    let mut known = MultigridOptions::default();
    let ones = buffer(&vec![1.0; 2 * a.rows()]);
    known.near_null_space =
        Some(DenseView::new(&ones, a.rows(), 2, DenseLayout::ColumnMajor, None).unwrap());
    let multigrid = Multigrid::new(&a, &known, None).unwrap();
    assert_at_most(
        iterations_with(&model, &a, &multigrid, ConjugateGradient),
        14,
    );
}
