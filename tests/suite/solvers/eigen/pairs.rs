//! No mode is missed or doubled.

use std::f64::consts::PI;

use ashlar::eigen::Wanted::{Highest, Lowest, Nearest};
use ashlar::eigen::{self, EigenOptions};
use ashlar::{DirichletConditions, Multigrid, Scalar, rigid_body_modes};

use super::support::{Problem, Route, diagonal};
use crate::solvers::multigrid::models::Model;
use crate::support::{device, for_each_solvable};

fn every_method_finds_the_repeated_values_of_a_cube<T: Scalar>() {
    // The lowest are single, then triple; the seventeenth ends a run of six.
    let cube = Problem::grid(&[7, 7, 7]).shifted(0.25).twisted::<T>();
    for (wanted, route, method) in [
        (Lowest, Route::Matrices, "shift-invert"),
        (Lowest, Route::Multigrid, "preconditioned LOBPCG"),
        (Lowest, Route::Callbacks, "block Lanczos"),
        (Highest, Route::Matrices, "Lanczos"),
        (Nearest(2.1), Route::Matrices, "shift-invert"),
    ] {
        let found = cube.check::<T>(wanted, 18, route);
        assert!(found.description.contains(method), "{}", found.description);
    }
}
for_each_solvable!(every_method_finds_the_repeated_values_of_a_cube);

fn a_consistent_mass_gives_the_values_of_linear_elements<T: Scalar>() {
    let mut bar = Problem::chain(120).shifted(0.5);
    let mut mass = diagonal(120, |_| 6.0);
    (1..120).for_each(|node| mass.connect(node - 1, node, -1.0));
    mass.add(0, 0, -1.0);
    mass.add(119, 119, -1.0);
    bar.mass = Some(mass);
    bar.values
        .iter_mut()
        .for_each(|value| *value /= 6.5 - *value);
    let bar = bar.twisted::<T>();
    for wanted in [Lowest, Highest, Nearest(0.7)] {
        bar.check::<T>(wanted, 4, Route::Matrices);
    }
    bar.check::<T>(Highest, 4, Route::Callbacks);
}
for_each_solvable!(a_consistent_mass_gives_the_values_of_linear_elements);

#[test]
fn a_tiny_problem_goes_dense() {
    let mut cycle = Model::floating(&[20], |_, _, _| 0.5);
    cycle.connect(0, 19, 0.5);
    let problem = Problem {
        stiffness: cycle,
        mass: None,
        values: (0..20)
            .map(|mode| 1.0 - (PI * f64::from(mode) / 10.0).cos())
            .collect(),
    };
    for route in [Route::Matrices, Route::Callbacks] {
        let found = problem.check::<f64>(Lowest, 5, route);
        let rounded = Vec::from_iter(
            found
                .values
                .iter()
                .map(|value| (value * 1e5).round() as i32),
        );
        assert_eq!(rounded, [0, 4894, 4894, 19098, 19098]);
        assert!(found.description.contains("dense") && found.iterations == 0);
        problem.check::<f64>(Highest, 20, route);
    }
    Problem::chain(1).check::<f32>(Nearest(2.0), 1, Route::Matrices);
}

#[test]
fn values_that_are_clustered_are_told_apart() {
    let copy = |number: i32| Problem::chain(20).shifted(1e-5 * f64::from(number % 5));
    let problem = (1..10).fold(copy(0), |all, number| all.beside(&copy(number)));
    for route in [Route::Matrices, Route::Callbacks, Route::Multigrid] {
        problem.check::<f64>(Lowest, 13, route);
    }
}

#[test]
fn a_graph_has_a_zero_for_each_of_many_components() {
    let component = |number: usize| Problem::grid(&[1 + number % 7]);
    let graph = (1..40).fold(component(0), |all, number| all.beside(&component(number)));
    let graph = graph.beside(&Problem::chain(100));
    for route in [Route::Matrices, Route::Callbacks] {
        graph.check::<f64>(Lowest, 12, route);
        graph.check::<f64>(Lowest, 44, route);
    }
    graph.check::<f64>(Nearest(0.0), 42, Route::Matrices);
}

#[test]
fn a_free_body_has_six_zero_modes() {
    let (stiffness, coordinates) = Model::truss(&[4, 4, 7], 0.0);
    let mut body = Problem {
        mass: Some(diagonal(stiffness.size, |row| (1 + row / 3 % 2) as f64)),
        stiffness,
        values: vec![0.0; 6],
    };
    let found = body.check::<f64>(Lowest, 9, Route::Matrices);
    assert!(found.values[5].abs() < 1e-12 && found.values[6] > 1e-2);
    body.values = found.values;
    body.check::<f32>(Lowest, 9, Route::Matrices);
    body.check::<f64>(Lowest, 9, Route::Multigrid);

    let mut options = EigenOptions::default();
    options.near_null_space = Some(rigid_body_modes(device(), &coordinates, 3, false).unwrap());
    let found = body
        .solve::<f64>((Lowest, 9), Route::Matrices, options)
        .unwrap();
    body.assert_found(&found, Lowest, "with rigid-body modes");
}

#[test]
fn unknowns_without_mass_add_no_modes() {
    // Springs in series halve the stiffness between the masses.
    for (masses, count) in [(150, 6), (3, 3)] {
        let mut chain = Problem::chain(2 * masses + 1);
        chain.mass = Some(diagonal(2 * masses + 1, |row| (row % 2) as f64));
        chain.values = Problem::chain(masses)
            .values
            .iter()
            .map(|value| value / 2.0)
            .collect();
        chain.check::<f64>(Lowest, count, Route::Matrices);
        chain.check::<f64>(Nearest(0.9), count, Route::Matrices);
        if masses > 3 {
            chain.check::<f64>(Lowest, count, Route::Multigrid);
        }
    }
}

#[test]
fn constrained_unknowns_add_no_modes() {
    for nodes in [30, 300] {
        let values = Problem::chain(nodes - 2).values;
        let ends = [0, nodes as i32 - 1];
        let k = Problem::grid(&[nodes]).stiffness.upload::<f64>();
        let m = diagonal(nodes, |_| 1.0).upload::<f64>();
        let conditions = DirichletConditions::new(&k, &ends, None).unwrap();
        conditions.eliminate(&m, 0.0, None).unwrap();
        let found = eigen::lowest(&k, 12, Some(&m), &Default::default(), None).unwrap();
        assert!(found.converged());
        assert!(
            found
                .values
                .iter()
                .zip(&values)
                .all(|(own, exact)| (own / exact - 1.0).abs() < 1e-9)
        );

        let mut penalised = Problem::grid(&[nodes]);
        ends.iter()
            .for_each(|&end| penalised.stiffness.add(end as usize, end as usize, 1e20));
        penalised.values = values;
        penalised.check::<f64>(Lowest, 5, Route::Matrices);
        penalised.check::<f64>(Lowest, 5, Route::Multigrid);
    }
}

#[test]
fn a_shift_may_be_an_eigenvalue() {
    // The value 4 has fifteen copies.
    let square = Problem::grid(&[16, 16]);
    for (shift, count) in [
        (4.0, 21),
        (4.0, 3),
        (square.values[19], 7),
        (0.0, 4),
        (-3.0, 4),
    ] {
        square.check::<f64>(Nearest(shift), count, Route::Matrices);
    }
}

#[test]
fn the_lowest_values_may_be_negative() {
    for shift in [-0.5, -20.0] {
        Problem::grid(&[19, 17])
            .shifted(shift)
            .check::<f64>(Lowest, 5, Route::Matrices);
    }
}

#[test]
fn a_hundred_modes_are_all_found() {
    let cube = Problem::grid(&[9, 9, 8]);
    cube.check::<f64>(Lowest, 100, Route::Matrices);
    cube.check::<f64>(Lowest, 100, Route::Multigrid);
}

#[test]
fn every_vector_of_an_identity_or_of_zero_is_a_mode() {
    for value in [1.0, 0.0] {
        let problem = Problem {
            stiffness: diagonal(200, |_| value),
            mass: None,
            values: vec![value; 200],
        };
        for route in [Route::Matrices, Route::Callbacks] {
            problem.check::<f64>(Lowest, 7, route);
        }
    }
}

#[test]
fn a_large_mesh_gets_multigrid_and_a_positive_first_mode() {
    let found = Problem::grid(&[46, 45, 44]).check::<f64>(Lowest, 2, Route::Matrices);
    assert!(
        found.description.contains("preconditioned LOBPCG. "),
        "{}",
        found.description
    );
    assert!(found.iterations < 40 && found.vectors.buffer().to_vec().unwrap()[0] > 0.0);
}

#[test]
fn a_mode_that_multigrid_barely_sees_is_not_missed() {
    // A small, stiff part that is loose, has a mechanism, or is unstable.
    for (link, lowest) in [(-1e4, 0.0), (1e4, 0.0), (1.0001e4, -1.0)] {
        let mut part = Problem {
            stiffness: diagonal(2, |_| 1e4),
            mass: None,
            values: vec![lowest],
        };
        part.stiffness.add(0, 1, link);
        part.stiffness.add(1, 0, link);
        let plate = Problem::grid(&[40, 41]).shifted(0.02);
        let stable = Problem::grid(&[2]).shifted(1e4);
        let nearby = plate
            .clone()
            .beside(if lowest < 0.0 { &stable } else { &part });
        let multigrid =
            Multigrid::new(&nearby.stiffness.upload(), &Default::default(), None).unwrap();
        let mut options = EigenOptions::default();
        options.preconditioner = Some(multigrid.cycle().clone());
        let whole = plate.beside(&part);
        let found = whole
            .solve::<f64>((Lowest, 2), Route::Matrices, options)
            .unwrap();
        whole.assert_found(&found, Lowest, &found.description);
    }
}

#[test]
fn a_mass_may_be_singular_off_its_diagonal() {
    // Each pair of nodes has one mass, between them.
    let mut chain = Problem::chain(300);
    let mut mass = Model::new(300);
    for (row, column) in (0..300).flat_map(|row| [(row, row), (row, row ^ 1)]) {
        mass.add(row, column, [1.0, 0.7][row % 2] * [1.0, 0.7][column % 2]);
    }
    chain.mass = Some(mass);
    chain.values = chain
        .solve::<f64>((Lowest, 150), Route::Matrices, Default::default())
        .unwrap()
        .values;
    for (wanted, count) in [(Lowest, 150), (Lowest, 90), (Nearest(5.0), 10)] {
        chain.check::<f64>(wanted, count, Route::Matrices);
    }
}

#[test]
fn lagrange_multipliers_add_no_modes() {
    // They hold both ends of a free chain.
    let mut held = Problem::grid(&[202])
        .beside(&Problem::grid(&[1]))
        .beside(&Problem::grid(&[1]));
    for (end, multiplier) in [(0, 202), (201, 203)] {
        held.stiffness.add(end, multiplier, 1.0);
        held.stiffness.add(multiplier, end, 1.0);
    }
    held.mass = Some(diagonal(204, |row| f64::from(row < 202)));
    held.values = Problem::chain(200).values;
    held.check::<f64>(Lowest, 5, Route::Matrices);
}
