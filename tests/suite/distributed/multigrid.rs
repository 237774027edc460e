//! Multigrid across ranks.

use std::ops::Range;

use ashlar::KrylovMethod::{self, BiCgStab, ConjugateGradient};
use ashlar::{
    Complex64, DenseLayout, DenseView, IterativeSolver, Multigrid, MultigridOptions,
    Preconditioner, Scalar, rigid_body_modes,
};

use super::{Model, SHARES, Shares, World, assert_part, is_complex, part, widened, world, zeros};
use crate::solvers::krylov::{default_tolerance, options, reals};
use crate::solvers::multigrid::models::links;
use crate::support::{Random, buffer, device, for_each_solvable};

struct Problem {
    model: Model,
    /// Those of elasticity, in three dimensions.
    coordinates: Vec<f64>,
    method: KrylovMethod,
    block_dim: usize,
}

impl Problem {
    fn new(model: Model) -> Self {
        Self {
            model,
            coordinates: Vec::new(),
            method: ConjugateGradient,
            block_dim: 1,
        }
    }

    fn known<T: Scalar>(&self, own: &Range<usize>) -> MultigridOptions<T> {
        let mut known = MultigridOptions::default();
        if !self.coordinates.is_empty() {
            let coordinates = reals(&self.coordinates[own.clone()]);
            known.near_null_space =
                Some(rigid_body_modes(device(), &coordinates, 3, false).unwrap());
        }
        known
    }

    /// Compares the answer and the iterations with those of one process, and gives both hierarchies.
    #[track_caller]
    fn compare<T: Scalar>(&self, world: &World, shares: Shares) -> [Multigrid<T>; 2] {
        let Self { model, .. } = self;
        let b = model.load::<T>();
        let options = options(self.method, Preconditioner::None);
        let run = |solver: IterativeSolver<T>, multigrid: &Multigrid<T>, own: &Range<usize>| {
            solver.set_preconditioner(Some(multigrid.cycle())).unwrap();
            let x = zeros(own.len());
            let result = solver.solve(&part(&b, own), &x).unwrap();
            assert!(
                result.converged(),
                "{}\n{}",
                solver.explanation(),
                multigrid.description()
            );
            (result.iterations, x.to_vec().unwrap())
        };
        let all = 0..model.size;
        let whole = model.upload::<T>();
        let alone = Multigrid::new(&whole, &self.known(&all), None).unwrap();
        let (least, expected) = run(
            IterativeSolver::new(&whole, &options, None).unwrap(),
            &alone,
            &all,
        );

        let node = if self.coordinates.is_empty() {
            self.block_dim
        } else {
            3
        };
        let own = world.rows(shares, model.size, node);
        let a = world.matrix::<T>(model, &own, self.block_dim);
        let spread = Multigrid::distributed(&a, &self.known(&own), None).unwrap();
        let solver = IterativeSolver::from_operator(a.operator(), &options, None).unwrap();
        let (iterations, x) = run(solver, &spread, &own);
        assert_part(
            &x,
            &widened(&expected),
            &own,
            2e3 * default_tolerance::<T>(),
        );
        assert!(
            3 * iterations <= 4 * least,
            "{iterations}, from {least}\n{}",
            spread.description()
        );
        [spread, alone]
    }
}

#[test]
fn iterations_grow_by_at_most_a_third_on_poisson() {
    let world = world();
    let [spread, alone] =
        Problem::new(Model::laplace(&[40, 40, 48])).compare::<f64>(&world, Shares::Even);
    let description = spread.description();
    assert!(description.contains(" 76800 "), "{description}");
    assert!(spread.operator_complexity() < 1.3 * alone.operator_complexity());
    assert_eq!(description.contains("whole on each rank"), world.size() > 1);
    // A rank holds its own share, its ghosts, and the small last levels.
    assert!(
        spread.bytes() * world.size() < 3 * alone.bytes(),
        "{description}"
    );
}

#[test]
fn iterations_grow_by_at_most_a_third_on_a_beam() {
    let world = world();
    let (model, coordinates) = Model::truss(&[6, 6, 48], 10.0);
    let mut beam = Problem {
        coordinates,
        ..Problem::new(model)
    };
    for (block_dim, shares) in [(3, Shares::Even), (1, Shares::Uneven)] {
        beam.block_dim = block_dim;
        let [spread, _] = beam.compare::<f64>(&world, shares);
        assert!(spread.description().contains("3x3"));
    }
}

fn every_type<T: Scalar>() {
    let turn = if is_complex::<T>() { 1e-4 } else { 0.0 };
    let model = Model::laplace(&[18, 18, 18]).grounded(5832, 0.01);
    let model =
        model.scaled(|row, column| Complex64::from_polar(1.0, turn * (row as f64 - column as f64)));
    Problem::new(model).compare::<T>(&world(), Shares::Uneven);
}
for_each_solvable!(every_type);

/// Without diffusion only the upwind side of each pair is stored.
#[test]
fn convection_is_restricted_by_its_adjoint() {
    let world = world();
    for (diffusion, shares) in [(1.0, Shares::Even), (0.0, Shares::Uneven)] {
        let model = Model::convection(110, 10.0, diffusion).grounded(12_100, 0.02);
        let problem = Problem {
            method: BiCgStab,
            ..Problem::new(model)
        };
        let [spread, _] = problem.compare::<f64>(&world, shares);
        assert!(spread.description().contains("not Hermitian"));
    }
}

/// Each rank has one plane of a grid, whose strong connections all lead to the next.
#[test]
fn aggregates_span_ranks_that_cut_the_strong_direction() {
    let world = world();
    let sides = [70, 70, world.size()];
    let conductance = |_, _, axis| if axis == 2 { 1e2 } else { 1.0 };
    let model = Model::floating(&sides, conductance).grounded(4900, 0.01);
    let problem = Problem::new(model);
    problem.compare::<f64>(&world, Shares::Even);
}

/// Neighbours lie far apart in the numbering, and so mostly on other ranks.
#[test]
fn aggregates_span_ranks_whose_nodes_are_scattered() {
    let world = world();
    let scattered = |node: usize| node * 3079 % 10_000;
    let mut model = Model::new(10_000).grounded(50, 1.0);
    for (i, j, _) in links(&[100, 100]) {
        model.connect(scattered(i), scattered(j), 1.0);
    }
    let problem = Problem::new(model);
    for shares in SHARES {
        problem.compare::<f64>(&world, shares);
    }
}

#[test]
fn small_matrices_are_gathered_and_a_rank_may_have_no_aggregate() {
    let world = world();
    let fixed = Model::new(6000).grounded(6000, 3.0);
    let models = [
        Model::laplace(&[2, 2]),
        Model::laplace(&[30, 30]),
        fixed.clone(),
        Model::laplace(&[70, 70]).beside(&fixed),
    ];
    for model in models {
        let problem = Problem::new(model);
        for shares in SHARES {
            problem.compare::<f64>(&world, shares);
        }
    }
}

#[test]
fn a_refresh_gives_the_cycle_of_a_new_hierarchy_on_every_column() {
    let world = world();
    let model = Model::laplace(&[90, 90]).in_blocks(2);
    let own = world.rows(Shares::Uneven, model.size, 2);
    let a = world.matrix::<f64>(&model, &own, 2);
    let multigrid = Multigrid::distributed(&a, &MultigridOptions::default(), None).unwrap();
    let inputs = [1, 2].map(|seed| Random(seed).integers::<f64>(model.size));
    let before = inputs.each_ref().map(|input| {
        let y = zeros(own.len());
        multigrid
            .cycle()
            .apply(&part(input, &own), &y, None)
            .unwrap();
        y.to_vec().unwrap()
    });

    a.set_values(&world.triplets(&model.scaled(|_, _| 4.0.into()), 2).values)
        .unwrap();
    multigrid.refresh().unwrap();
    let parts = inputs.iter().flat_map(|input| &input[own.clone()]);
    let x = buffer(&Vec::from_iter(parts.copied().chain([0.0])));
    let y = zeros(2 * own.len());
    let [x, view] = [&x, &y]
        .map(|all| DenseView::new(all, own.len(), 2, DenseLayout::ColumnMajor, None).unwrap());
    multigrid.cycle().apply_to_columns(&x, &view, None).unwrap();
    let after = y.to_vec().unwrap();
    for (column, before) in before.iter().enumerate() {
        let quarter = Vec::from_iter(before.iter().map(|value| Complex64::from(value / 4.0)));
        assert_part(
            &after[column * own.len()..],
            &quarter,
            &(0..own.len()),
            1e-6,
        );
    }
}
