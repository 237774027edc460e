//! Solves across the ranks that mpiexec has started, on each one's device. Rank 0 reports.
//!
//! Every rank makes the whole problem, and gives the library its own rows. The host's clock times warm
//! runs of conjugate gradients to 1e-8. One rank also times the plain solver on the same matrix.

use std::ops::Range;

use ashlar::KrylovMethod::ConjugateGradient;
use ashlar::{
    Buffer, Communicator, DistributedMatrix, IterativeSolver, IterativeSolverOptions,
    LinearOperator, Multigrid, MultigridOptions, Preconditioner, Traffic, rigid_body_modes,
};

use crate::Result;
use crate::problems::Problem;
use crate::report::{Measurement, Way};
use crate::suites::Runner;
use crate::timing::{median, timed};

/// The timed runs, which follow one that warms up.
const RUNS: usize = 5;

/// With Jacobi's preconditioner only so many iterations are timed.
const JACOBI_ITERATIONS: usize = 100;

pub fn measure(runner: &mut Runner, name: &str) -> Result<()> {
    let world = Communicator::world()?;
    let (name, problem) = Problem::named(name)?;
    let system = System::new(&world, &problem)?;
    let plain = (world.size() == 1)
        .then(|| problem.upload(system.b.device()))
        .transpose()?;

    // The plain runs alternate with the others, so that both meet the same clocks.
    let mut runs = Vec::new();
    let mut plain_runs = Vec::new();
    for _ in 0..=RUNS {
        if let Some(a) = &plain {
            let set_up = || Multigrid::new(a, &system.known, None);
            plain_runs.push(system.run(&LinearOperator::from_matrix(a)?, set_up)?);
        }
        let set_up = || Multigrid::distributed(&system.a, &system.known, None);
        runs.push(system.run(system.a.operator(), set_up)?);
    }
    let error = system.error()?;
    let figures = system.figures(&runs[0])?;
    if world.rank() > 0 {
        return Ok(());
    }

    let typical =
        |runs: &[Run], phase: fn(&Run) -> f64| median(runs[1..].iter().map(phase).collect());
    let way = |name, ms| Way {
        name,
        ms,
        error,
        is_peer: false,
    };
    let whole = |run: &Run| run.set_up + run.solve;
    let mut ways = vec![
        way("set-up", typical(&runs, |run| run.set_up)),
        way("solve", typical(&runs, |run| run.solve)),
        way(
            "jacobi-iteration",
            typical(&runs, |run| run.jacobi_iteration),
        ),
    ];
    if plain.is_some() {
        ways.push(way("plain", typical(&plain_runs, whole)));
        ways.push(way(
            "plain-jacobi-iteration",
            typical(&plain_runs, |run| run.jacobi_iteration),
        ));
    }
    let measurement = Measurement {
        case: format!("{name}-on-{}", world.size()),
        device: system.b.device(),
        ms: typical(&runs, whole),
        error,
        floor_ms: None,
        plan: None,
        ways,
    };
    runner.report.add_with("ranks", measurement, &figures)
}

struct System<'a> {
    world: &'a Communicator,
    a: DistributedMatrix<f64>,
    known: MultigridOptions<f64>,
    b: Buffer<f64>,
    x: Buffer<f64>,
}

/// Its times are in milliseconds.
struct Run {
    set_up: f64,
    solve: f64,
    iterations: usize,
    jacobi_iteration: f64,
}

impl<'a> System<'a> {
    fn new(world: &'a Communicator, problem: &Problem) -> Result<Self> {
        let device = world.device()?;
        let node = if problem.coordinates.is_empty() { 1 } else { 3 };
        let start = |rank: usize| problem.rows() / node * rank / world.size() * node;
        let own: Range<usize> = start(world.rank())..start(world.rank() + 1);
        let (offsets, columns, values) = problem.some_rows(own.clone());
        let mut known = MultigridOptions::default();
        if let Some(coordinates) = problem.coordinates.get(own.clone()) {
            known.near_null_space = Some(rigid_body_modes(device, coordinates, 3, false)?);
        }
        Ok(Self {
            world,
            a: DistributedMatrix::new(world, device, &offsets, &columns, values, 1)?,
            known,
            b: Buffer::from_slice(device, &problem.loads(1)[own.clone()])?,
            x: Buffer::zeros(device, own.len())?,
        })
    }

    /// It leaves multigrid's answer in x.
    fn run(
        &self,
        a: &LinearOperator<f64>,
        set_up: impl Fn() -> ashlar::Result<Multigrid<f64>>,
    ) -> Result<Run> {
        let jacobi = IterativeSolver::from_operator(
            a,
            &options(Preconditioner::Jacobi, JACOBI_ITERATIONS),
            None,
        )?;
        let (jacobi_iterations, jacobi_ms) = timed(|| self.solve(&jacobi))?;
        drop(jacobi);
        let (solver, set_up) = timed(|| {
            let solver =
                IterativeSolver::from_operator(a, &options(Preconditioner::None, 500), None)?;
            solver.set_preconditioner(Some(set_up()?.cycle()))?;
            Ok(solver)
        })?;
        let (iterations, solve) = timed(|| self.solve(&solver))?;
        Ok(Run {
            set_up,
            solve,
            iterations,
            jacobi_iteration: jacobi_ms / jacobi_iterations as f64,
        })
    }

    /// From zero. It gives the iterations.
    fn solve(&self, solver: &IterativeSolver<f64>) -> Result<usize> {
        self.x.clear(None)?;
        Ok(solver.solve(&self.b, &self.x)?.iterations)
    }

    /// The relative residual of this rank's rows.
    fn error(&self) -> Result<f64> {
        let r = Buffer::zeros(self.b.device(), self.b.len())?;
        self.a.operator().apply(&self.x, &r, None)?;
        ashlar::vectors::axpby(1.0, &self.b, -1.0, &r, None)?;
        Ok(ashlar::vectors::norm(&r, None)? / ashlar::vectors::norm(&self.b, None)?)
    }

    /// The iterations, and what rank 0 sends in one of each kind. That rank has one neighbour.
    fn figures(&self, run: &Run) -> Result<Vec<(&'static str, f64)>> {
        let multigrid = Multigrid::distributed(&self.a, &self.known, None)?;
        if self.world.rank() == 0 {
            println!("{}", multigrid.description());
        }
        let of_an_iteration = |cycle: Option<&LinearOperator<f64>>| -> Result<[f64; 3]> {
            let sent_in = |iterations| -> Result<[u64; 3]> {
                let options = options(Preconditioner::Jacobi, iterations);
                let solver = IterativeSolver::from_operator(self.a.operator(), &options, None)?;
                solver.set_preconditioner(cycle)?;
                let counts = |sent: Traffic| [sent.messages, sent.bytes, sent.reductions];
                let before = counts(self.world.traffic());
                self.solve(&solver)?;
                let after = counts(self.world.traffic());
                Ok(std::array::from_fn(|kind| after[kind] - before[kind]))
            };
            let (fewer, more) = (sent_in(2)?, sent_in(3)?);
            Ok(std::array::from_fn(|kind| {
                (more[kind] - fewer[kind]) as f64
            }))
        };
        let mut figures = vec![
            ("ranks", self.world.size() as f64),
            ("iterations", run.iterations as f64),
        ];
        let names = ["jacobi_messages", "jacobi_bytes", "jacobi_reductions"];
        figures.extend(names.into_iter().zip(of_an_iteration(None)?));
        let names = ["messages", "bytes", "reductions"];
        figures.extend(
            names
                .into_iter()
                .zip(of_an_iteration(Some(multigrid.cycle()))?),
        );
        Ok(figures)
    }
}

fn options(preconditioner: Preconditioner, max_iterations: usize) -> IterativeSolverOptions {
    let mut options = IterativeSolverOptions::default();
    options.method = ConjugateGradient;
    options.preconditioner = preconditioner;
    options.max_iterations = max_iterations;
    options
}
