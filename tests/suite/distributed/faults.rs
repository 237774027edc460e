//! A fault on one rank is an error on all, and the communicator works afterwards.

use std::fmt::Debug;
use std::ops::{ControlFlow, Range};

use ashlar::KrylovMethod::{ConjugateGradient, Gmres};
use ashlar::Preconditioner::{self, Jacobi};
use ashlar::eigen::{EigenOptions, Wanted, pairs_of_operator, svd_of_operator};
use ashlar::{
    Buffer, DenseLayout, DenseView, DistributedMatrix, Error, FaultKind, IterativeSolver,
    LeastSquaresOptions, LinearOperator, Multigrid, MultigridOptions, Result, SolveStatus,
    least_squares_of_operator, vectors,
};

use super::{Model, Shares, Triplets, World, part, world, zeros};
use crate::solvers::krylov::options;
use crate::support::{assert_fails, device};

/// A system that a test spoils on the last rank.
struct System {
    world: World,
    model: Model,
    own: Range<usize>,
    a: DistributedMatrix<f64>,
    solver: IterativeSolver<f64>,
    b: Buffer<f64>,
    x: Buffer<f64>,
}

impl System {
    fn new() -> Self {
        let world = world();
        let model = Model::laplace(&[65, 65]);
        let own = world.rows(Shares::Even, model.size, 1);
        let a = world.matrix(&model, &own, 1);
        let options = options(ConjugateGradient, Preconditioner::Multigrid);
        Self {
            solver: IterativeSolver::from_operator(a.operator(), &options, None).unwrap(),
            b: part(&model.load(), &own),
            x: zeros(own.len()),
            world,
            model,
            own,
            a,
        }
    }

    fn if_last<V>(&self, spoilt: V, sound: V) -> V {
        if self.world.is_last() { spoilt } else { sound }
    }

    fn spoilt_triplets(&self, spoil: impl FnOnce(&mut Triplets<f64>)) -> Triplets<f64> {
        let mut triplets = self.world.triplets(&self.model, 1);
        if self.world.is_last() {
            spoil(&mut triplets);
        }
        triplets
    }

    /// The others must name the last rank, and have its words.
    #[track_caller]
    fn assert_fault<R: Debug>(&self, outcome: Result<R>, expected: FaultKind, words: &str) {
        match &outcome {
            Err(Error::OnOtherRank { rank, kind, .. }) => {
                assert_eq!((*rank, *kind), (self.world.size() - 1, expected));
            }
            _ => assert!(self.world.is_last(), "{outcome:?}"),
        }
        assert_fails(outcome, words);
        self.assert_sound();
    }

    #[track_caller]
    fn assert_sound(&self) {
        assert_eq!(vectors::norm(&self.x, None).unwrap(), 0.0);
        let x = zeros(self.own.len());
        assert!(self.solver.solve(&self.b, &x).unwrap().converged());
    }
}

#[test]
fn a_bad_index() {
    let system = System::new();
    let System { world, own, .. } = &system;
    for bad in [4225, -1, 1 << 32, i64::MIN] {
        let words = format!("[3] is {bad}, which is out of range for 4225");
        let in_rows = system.spoilt_triplets(|triplets| triplets.rows[3] = bad);
        let in_columns = system.spoilt_triplets(|triplets| triplets.columns[3] = bad);
        for triplets in [in_rows, in_columns] {
            system.assert_fault(
                world.assemble(&triplets, own.len(), 1),
                FaultKind::InvalidMatrix,
                &words,
            );
        }
    }
    let from_rows = |offsets: &[i32], column: i64| {
        let offsets = system.if_last(offsets, &[0, 1]);
        DistributedMatrix::new(
            world,
            device(),
            offsets,
            &[system.if_last(column, 0)],
            &[1.0],
            1,
        )
    };
    system.assert_fault(
        from_rows(&[0, 1], 99),
        FaultKind::InvalidMatrix,
        "global_columns[0] is 99",
    );
    system.assert_fault(
        from_rows(&[1, 1], 0),
        FaultKind::InvalidMatrix,
        "must be 0 on every rank",
    );
    system.assert_fault(
        from_rows(&[0, 1, 0], 0),
        FaultKind::InvalidMatrix,
        "less than the 1 before it",
    );
    system.assert_fault(
        from_rows(&[0, 2], 0),
        FaultKind::InvalidArgument,
        "has 1 elements, but needs 2",
    );
    system.assert_fault(
        from_rows(&[], 0),
        FaultKind::InvalidArgument,
        "row_offsets is empty",
    );
}

#[test]
fn a_wrong_length() {
    let system = System::new();
    let System {
        a, solver, b, x, ..
    } = &system;
    let tiny = zeros(2);
    let short = system.if_last(&tiny, b);
    let kind = FaultKind::InvalidArgument;
    system.assert_fault(solver.solve(short, x), kind, "b has 2 elements");
    system.assert_fault(a.operator().apply(short, x, None), kind, "x has 2 elements");
    let mut triplets = system.spoilt_triplets(|triplets| triplets.values.truncate(5));
    triplets.values.fill(f64::NAN);
    system.assert_fault(
        a.set_values(&triplets.values),
        kind,
        "values has 5 elements",
    );
    let values = system.if_last(&[1.0; 4][..], &[1.0]);
    system.assert_fault(
        DistributedMatrix::new(&system.world, device(), &[0, 1], &[0], values, 1),
        kind,
        "values has 4 elements, but the indices need 1",
    );
}

#[test]
#[ignore = "needs several ranks"]
fn arguments_that_disagree() {
    let system = System::new();
    let System {
        world,
        model,
        own,
        a,
        solver,
        b,
        x,
    } = &system;
    let none = Triplets::<f64>::default();
    assert_fails(
        world.assemble(&none, 1, system.if_last(2, 1)),
        "block_dim must be the same on all ranks",
    );
    let of_floats = || world.assemble(&Triplets::<f32>::default(), 1, 1).map(drop);
    let made = if world.is_last() {
        of_floats()
    } else {
        world.assemble(&none, 1, 1).map(drop)
    };
    assert_fails(made, "the element type must be the same");
    let made = if world.is_last() {
        DistributedMatrix::new(world, device(), &[0, 1], &[0], &[1.0], 1)
    } else {
        world.assemble(&none, 1, 1)
    };
    assert_fails(made, "the choice of rows or triplets must be the same");
    let options = options(system.if_last(Gmres, ConjugateGradient), Jacobi);
    assert_fails(
        IterativeSolver::from_operator(a.operator(), &options, None),
        "options must be the same",
    );
    let columns = system.if_last(0, 1);
    let [b_view, x_view] = [b, x].map(|all| {
        DenseView::new(all, own.len(), columns, DenseLayout::ColumnMajor, None).unwrap()
    });
    assert_fails(
        solver.solve_columns(&b_view, &x_view),
        "the number of columns must be the same",
    );
    let twin = world.matrix::<f64>(model, own, 1);
    assert_fails(
        system.if_last(&twin, a).operator().apply(b, x, None),
        "the operator must be the same",
    );
    let count = system.if_last(1, 2);
    let found = pairs_of_operator(
        a.operator(),
        Wanted::Lowest,
        count,
        None,
        &EigenOptions::default(),
        None,
        None,
    );
    assert_fails(found, "count must be the same");
    let call = if world.is_last() {
        solver.refresh()
    } else {
        solver.solve(b, x).map(drop)
    };
    assert_fails(call, "one is refreshing a solver and another is solving");
    system.assert_sound();
}

#[test]
fn a_nan() {
    let system = System::new();
    let System {
        world,
        model,
        own,
        a,
        solver,
        x,
        ..
    } = &system;
    let mut load = model.load::<f64>();
    load[model.size - 1] = f64::NAN;
    assert_eq!(
        solver.solve(&part(&load, own), x).unwrap().status,
        SolveStatus::NotFinite
    );

    let triplets = system.spoilt_triplets(|triplets| triplets.values[9] = f64::NAN);
    a.set_values(&triplets.values).unwrap();
    let plain =
        IterativeSolver::from_operator(a.operator(), &options(Gmres, Preconditioner::None), None);
    assert_eq!(
        plain.unwrap().solve(&system.b, x).unwrap().status,
        SolveStatus::NotFinite
    );
    assert_fails(solver.solve(&system.b, x), "an infinity or a NaN");
    let found = pairs_of_operator(
        a.operator(),
        Wanted::Lowest,
        1,
        None,
        &EigenOptions::default(),
        None,
        None,
    );
    assert_fails(found, "an infinity or a NaN in row");
    a.set_values(&world.triplets(model, 1).values).unwrap();
    system.assert_sound();
}

#[test]
fn a_zero_pivot() {
    let system = System::new();
    let mut model = system.model.clone();
    model
        .entries
        .retain(|entry| (entry.0, entry.1) != (4224, 4224));
    let a = system.world.matrix::<f64>(&model, &system.own, 1);
    let multigrid = Multigrid::distributed(&a, &MultigridOptions::default(), None);
    system.assert_fault(
        multigrid,
        FaultKind::InvalidMatrix,
        "row 4224 has a zero on the diagonal",
    );
    let solver = IterativeSolver::from_operator(a.operator(), &options(Gmres, Jacobi), None);
    system.assert_fault(solver, FaultKind::InvalidMatrix, "zero or missing pivot");
}

#[test]
fn a_cancellation() {
    let system = System::new();
    for last in [0, 1, 5] {
        let outcome = system
            .solver
            .solve_with_progress(&system.b, &system.x, |now| {
                match system.world.is_last() && now.iterations >= last {
                    true => ControlFlow::Break(()),
                    false => ControlFlow::Continue(()),
                }
            });
        system.assert_fault(outcome, FaultKind::Cancelled, "the call was cancelled");
    }
}

#[test]
fn a_callback_that_fails_or_panics() {
    let system = System::new();
    let System {
        world,
        own,
        a,
        b,
        x,
        ..
    } = &system;
    let solver =
        IterativeSolver::from_operator(a.operator(), &options(Gmres, Jacobi), None).unwrap();
    let is_last = world.is_last();
    for panics in [false, true] {
        let product = a.operator().clone();
        let callback =
            LinearOperator::from_fn(device(), own.len(), own.len(), move |x, y, stream| {
                product.apply(x, y, Some(stream))?;
                assert!(!(is_last && panics), "planted");
                if is_last {
                    Err("planted".into())
                } else {
                    Ok(())
                }
            });
        solver.set_preconditioner(Some(&callback.unwrap())).unwrap();
        let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| solver.solve(b, x)));
        match outcome {
            Ok(outcome) => system.assert_fault(
                outcome,
                FaultKind::Other,
                if panics { "panicked" } else { "planted" },
            ),
            Err(_) => system.assert_sound(),
        }
    }
}

#[test]
#[ignore = "needs several ranks"]
fn a_fault_of_the_caller_s_own() {
    let system = System::new();
    if system.world.is_last() {
        system.world.fail("the mesh is missing");
        return system.assert_sound();
    }
    system.assert_fault(
        system.solver.solve(&system.b, &system.x),
        FaultKind::Other,
        "the mesh is missing",
    );
}

#[test]
#[ignore = "needs several ranks"]
fn what_one_process_alone_can_do_is_refused() {
    let system = System::new();
    let System { own, b, x, .. } = &system;
    let a = system.a.operator();
    let plain = EigenOptions::default();
    let refusal = "cannot take a distributed matrix";
    assert_fails(svd_of_operator(a, 1, &plain, None, None), refusal);
    assert_fails(
        pairs_of_operator(a, Wanted::Nearest(1.0), 1, None, &plain, None, None),
        refusal,
    );
    assert_fails(
        least_squares_of_operator(a, b, x, &LeastSquaresOptions::default(), None, None),
        refusal,
    );
    assert_fails(a.apply_adjoint(b, x, None), "has no adjoint");
    let local = LinearOperator::from_matrix(
        &Model::new(own.len())
            .grounded(own.len(), 1.0)
            .upload::<f64>(),
    )
    .unwrap();
    assert_fails(
        pairs_of_operator(a, Wanted::Lowest, 1, Some(&local), &plain, None, None),
        "mass is not distributed",
    );
    let solver = IterativeSolver::from_operator(&local, &options(Gmres, Jacobi), None).unwrap();
    assert_fails(
        solver.set_preconditioner(Some(a)),
        "is distributed, but the matrix is not",
    );
    let product = a.clone();
    let wrapped = LinearOperator::from_fn(device(), own.len(), own.len(), move |x, y, stream| {
        Ok(product.apply(x, y, Some(stream))?)
    });
    let wrapped = wrapped.unwrap();
    wrapped.apply(b, &zeros(own.len()), None).unwrap();
    let refusal = "its solver is not distributed";
    let solver = IterativeSolver::from_operator(&wrapped, &Default::default(), None).unwrap();
    assert_fails(solver.solve(b, x), refusal);
    assert_fails(
        pairs_of_operator(&wrapped, Wanted::Lowest, 1, None, &plain, None, None),
        refusal,
    );
    system.assert_sound();
}
