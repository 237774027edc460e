//! What the public interface cannot reach. tests/mpi/run runs these on several ranks too.

use super::{Given, RawDistributedMatrix};
use crate::device::faults::{LIVE, SUCCESSES_LEFT};
use crate::ranks::Partition;
use crate::scalar::ElementType;
use crate::*;

/// The triplets of a chain's springs from node `first` on, and of a weak one to the ground for each.
fn chain(first: i64, nodes: std::ops::Range<i64>) -> (Vec<i64>, Vec<i64>, Vec<f64>) {
    let of_node = |i: i64| {
        let spring = [
            (i, i, 64.0),
            (i - 1, i - 1, 64.0),
            (i, i - 1, -64.0),
            (i - 1, i, -64.0),
        ];
        spring
            .into_iter()
            .filter(move |_| i > first)
            .chain([(i, i, 1.0)])
    };
    nodes.flat_map(of_node).collect()
}

/// The ranks' rows lie on both sides of each bound. Those below them are never mentioned.
#[test]
fn global_indices_pass_32_bits() {
    const NODES: i64 = 6;
    let world = Communicator::world().unwrap();
    let device = Device::preferred().unwrap();
    let total = NODES * world.size() as i64;
    for bound in [1 << 31, 1 << 32, 1 << 61] {
        let first = bound - total / 2 - 1;
        let own = first + NODES * world.rank() as i64;
        let (rows, columns, values) = chain(first, own..own + NODES);
        let given = Given::Triplets {
            local_rows: NODES as usize,
            rows: &rows,
            columns: &columns,
        };
        let counts = vec![NODES as u64; world.size()];
        let partition = Partition::from_counts(first as u64, &counts, world.rank());
        let make = || {
            let a = RawDistributedMatrix::of_zeros(
                &world.ranks,
                (device, ElementType::F64),
                partition,
                given,
                1,
            )?;
            a.write_values(&values).map(|()| a)
        };
        let a = DistributedMatrix::<f64>::from_raw(world.ranks.call(make).unwrap());

        let places = || own - first..own - first + NODES;
        let x =
            Buffer::from_slice(device, &Vec::from_iter(places().map(|i| (i * i) as f64))).unwrap();
        let y = Buffer::zeros(device, x.len()).unwrap();
        a.operator().apply(&x, &y, None).unwrap();
        let expected = places().map(|i| match i {
            0 => -64,
            _ if i == total - 1 => i * i + 64 * (2 * i - 1),
            _ => i * i - 128,
        });
        assert_eq!(
            y.to_vec().unwrap(),
            Vec::from_iter(expected.map(|value| value as f64))
        );
    }
}

/// The last rank fails each of its allocations in turn, from the assembly to a solve with multigrid.
#[test]
#[ignore = "needs several ranks"]
fn no_memory_on_one_rank_is_an_error_on_all() {
    let world = Communicator::world().unwrap();
    let device = Device::preferred().unwrap();
    let nodes = 4200 / world.size();
    let first = (nodes * world.rank()) as i64;
    let (rows, columns, values) = chain(0, first..first + nodes as i64);
    let b = Buffer::from_slice(device, &vec![1.0; nodes]).unwrap();
    let x = Buffer::<f64>::zeros(device, nodes).unwrap();
    let options = IterativeSolverOptions {
        method: KrylovMethod::ConjugateGradient,
        preconditioner: Preconditioner::Multigrid,
        tolerance: Some(0.5),
        ..Default::default()
    };
    // Each step is tried until it succeeds, so what it leaves after a failure must work too.
    let failures_of = |step: &mut dyn FnMut() -> Result<()>| {
        let fails_after = |&successes: &usize| {
            SUCCESSES_LEFT.set(Some(successes).filter(|_| world.rank() + 1 == world.size()));
            let outcome = step();
            SUCCESSES_LEFT.set(None);
            outcome.is_err_and(|error| {
                assert!(error.to_string().contains("on purpose"), "{error}");
                true
            })
        };
        (0..).take_while(fails_after).count()
    };

    let live = LIVE.get();
    let assemble =
        || DistributedMatrix::from_triplets(&world, device, nodes, &rows, &columns, &values, 1);
    assert!(failures_of(&mut || assemble().map(drop)) > 10);
    let a = assemble().unwrap();
    let solver = IterativeSolver::from_operator(a.operator(), &options, None).unwrap();
    assert!(failures_of(&mut || a.set_values(&values)) > 0);
    assert!(failures_of(&mut || solver.solve(&b, &x).map(drop)) > 100);
    assert!(
        x.to_vec()
            .unwrap()
            .iter()
            .all(|value| (value - 1.0).abs() < 0.5)
    );
    drop((solver, a));
    assert_eq!(LIVE.get(), live);
}
