//! Eigenpairs across ranks.

use ashlar::eigen::{EigenOptions, Wanted, pairs_of_operator};
use ashlar::{LinearOperator, Scalar};

use super::{Model, SHARES, Shares, World, assert_part, widened, world};

/// Compares three pairs with those of one process, and gives the description.
#[track_caller]
fn compare<T: Scalar>(
    world: &World,
    shares: Shares,
    wanted: Wanted,
    model: &Model,
    mass: Option<&Model>,
) -> String {
    let find = |k: &LinearOperator<T>, m: Option<&LinearOperator<T>>| {
        let found =
            pairs_of_operator(k, wanted, 3, m, &EigenOptions::default(), None, None).unwrap();
        assert!(found.converged(), "{}", found.description);
        found
    };
    let whole = |model: &Model| LinearOperator::from_matrix(&model.upload::<T>()).unwrap();
    let alone = find(&whole(model), mass.map(whole).as_ref());
    let own = world.rows(shares, model.size, 1);
    let spread = |model: &Model| world.matrix::<T>(model, &own, 1).operator().clone();
    let found = find(&spread(model), mass.map(spread).as_ref());

    let tolerance = if size_of::<T>() == 4 { 3e-2 } else { 1e-3 };
    let [vectors, expected] =
        [&found, &alone].map(|pairs| pairs.vectors.buffer().to_vec().unwrap());
    for (pair, (value, exact)) in found.values.iter().zip(&alone.values).enumerate() {
        assert!(
            (value / exact - 1.0).abs() < 1e-3 * tolerance,
            "{value}, not {exact}"
        );
        let whole = widened(&expected[pair * model.size..][..model.size]);
        assert_part(&vectors[pair * own.len()..], &whole, &own, tolerance);
    }
    found.description
}

#[test]
fn the_lowest_modes_use_multigrid() {
    let world = world();
    let model = Model::laplace(&[50, 90]);
    let mass = Model::floating(&[50, 90], |_, _, _| -0.1).grounded(4500, 1.0);
    for description in [
        compare::<f64>(&world, Shares::Uneven, Wanted::Lowest, &model, Some(&mass)),
        compare::<f32>(&world, Shares::Even, Wanted::Lowest, &model, None),
    ] {
        assert!(
            description.contains("preconditioned LOBPCG") || world.size() == 1,
            "{description}"
        );
    }
}

#[test]
fn tiny_problems_and_the_highest_values_work_too() {
    let world = world();
    for shares in SHARES {
        compare::<f64>(
            &world,
            shares,
            Wanted::Lowest,
            &Model::laplace(&[2, 5]),
            None,
        );
        compare::<f64>(
            &world,
            shares,
            Wanted::Highest,
            &Model::laplace(&[9, 16]),
            None,
        );
    }
}

#[test]
fn a_tiny_problem_may_have_a_singular_mass() {
    let mut mass = Model::new(28);
    (0..28).step_by(2).for_each(|row| mass.add(row, row, 1.0));
    compare::<f64>(
        &world(),
        Shares::Even,
        Wanted::Lowest,
        &Model::laplace(&[4, 7]),
        Some(&mass),
    );
}

/// Only the last rank meets the negative diagonal, which multigrid refuses.
#[test]
fn all_ranks_turn_from_multigrid_together() {
    let mut model = Model::laplace(&[9, 16]);
    model.add(140, 140, -6.0);
    compare::<f64>(&world(), Shares::Even, Wanted::Lowest, &model, None);
}
