//! Whole solves with multigrid, on the preferred device.
//!
//! The host's clock times warm solves to 1e-8, from a CSR matrix and b on the device to x there. The
//! suite `multigrid` has the set-up and the solve, and `multigrid-solve` the solve alone.

use ashlar::KrylovMethod::{BiCgStab, ConjugateGradient};
use ashlar::{
    Backend, Buffer, CsrMatrix, Device, IterativeSolver, IterativeSolverOptions, Multigrid,
    MultigridOptions, Preconditioner, SparseMatrix,
};

use crate::Result;
use crate::gpu::Gpu;
use crate::problems::{Problem, STANDARD};
use crate::report::{Measurement, Way};
use crate::suites::Runner;
use crate::timing::{median, timed};

/// The timed runs, which follow those that warm up.
const RUNS: usize = 3;

pub fn standard(runner: &mut Runner) -> Result<()> {
    let names = STANDARD.map(|problem| problem.0);
    for name in names.into_iter().filter(|name| !name.starts_with("stokes")) {
        if name.contains(&runner.only) {
            let system = System::new(name, Problem::new(name)?)?;
            let (whole, solve, figures) = system.measure()?;
            runner.report.add_with("multigrid", whole, &figures)?;
            runner.report.add("multigrid-solve", solve)?;
        }
    }
    Ok(())
}

/// Any problem, by its name or its file, beside Jacobi's preconditioner.
pub fn other(runner: &mut Runner, name: &str) -> Result<()> {
    let (name, problem) = Problem::named(name)?;
    let system = System::new(&name, problem)?;
    let (mut whole, _, mut figures) = system.measure()?;
    if system.b.device().backend() == Backend::Cuda {
        // This loads its kernels.
        system.with_jacobi()?;
    }
    let (jacobi, iterations) = system.with_jacobi()?;
    whole.ways.push(jacobi);
    figures.push(("jacobi_iterations", iterations as f64));
    runner.report.add_with("multigrid-other", whole, &figures)
}

struct System {
    name: String,
    problem: Problem,
    loads: Vec<f64>,
    b: Buffer<f64>,
    x: Buffer<f64>,
    options: IterativeSolverOptions,
    known: MultigridOptions<f64>,
}

/// One run. Its times are in milliseconds.
struct Run {
    set_up: f64,
    solve: f64,
    refresh: f64,
    iterations: usize,
}

type Figures = Vec<(&'static str, f64)>;

impl System {
    fn new(name: &str, problem: Problem) -> Result<Self> {
        let device = Device::preferred()?;
        let loads = problem.loads(1);
        let mut options = IterativeSolverOptions::default();
        options.method = match name.starts_with("convection") {
            true => BiCgStab,
            false => ConjugateGradient,
        };
        let mut known = MultigridOptions::default();
        known.near_null_space = problem.near_null_space(device)?;
        Ok(Self {
            name: name.into(),
            b: Buffer::from_slice(device, &loads)?,
            x: Buffer::zeros(device, loads.len())?,
            problem,
            loads,
            options,
            known,
        })
    }

    /// The whole, the solve alone, and the iterations and memory.
    fn measure(&self) -> Result<(Measurement, Measurement, Figures)> {
        let mut figures = self.memory()?;
        // After the peak was measured, the memory pool needs two runs to settle.
        self.run()?;
        self.run()?;
        let runs = (0..RUNS).map(|_| self.run()).collect::<Result<Vec<_>>>()?;
        figures.push(("iterations", runs[0].iterations as f64));

        let error = self.error()?;
        let typical = |phase: fn(&Run) -> f64| median(runs.iter().map(phase).collect());
        let way = |name, phase| Way {
            name,
            ms: typical(phase),
            error,
            is_peer: false,
        };
        let measurement = |ms, ways| Measurement {
            case: self.name.clone(),
            device: self.b.device(),
            ms,
            error,
            floor_ms: None,
            plan: None,
            ways,
        };
        let ways = vec![
            way("set-up", |run| run.set_up),
            way("refresh", |run| run.refresh),
        ];
        let whole = measurement(typical(|run| run.set_up + run.solve), ways);
        let solve = measurement(typical(|run| run.solve), Vec::new());
        Ok((whole, solve, figures))
    }

    /// The hierarchy's memory, and on a GPU the set-up's peak, over the matrix's. It prints the levels.
    fn memory(&self) -> Result<Figures> {
        let a = self.start()?;
        let set_up = || Ok(Multigrid::new(&a, &self.known, None)?);
        let matrix_bytes = (4 * a.rows() + 12 * a.nnz()) as f64;
        let multigrid = set_up()?;
        println!("{}", multigrid.description());
        let mut figures = vec![("memory", multigrid.bytes() as f64 / matrix_bytes)];
        drop(multigrid);
        if a.device().backend() == Backend::Cuda {
            let (_, peak) = Gpu::new()?.peak_memory(set_up)?;
            figures.push(("peak_memory", peak as f64 / matrix_bytes));
        }
        Ok(figures)
    }

    /// The set-up counts the making of the solver too.
    fn run(&self) -> Result<Run> {
        let a = self.start()?;
        let ((multigrid, solver), set_up) = timed(|| {
            let multigrid = Multigrid::new(&a, &self.known, None)?;
            let solver = IterativeSolver::new(&a, &self.options, None)?;
            solver.set_preconditioner(Some(multigrid.cycle()))?;
            Ok((multigrid, solver))
        })?;
        let (iterations, solve) = timed(|| self.solve(&solver))?;
        ashlar::vectors::scale(1.0, &a.values(), None)?;
        a.values().synchronize()?;
        let ((), refresh) = timed(|| Ok(multigrid.refresh()?))?;
        Ok(Run {
            set_up,
            solve,
            refresh,
            iterations,
        })
    }

    fn with_jacobi(&self) -> Result<(Way, usize)> {
        let a = self.start()?;
        let mut options = self.options;
        options.preconditioner = Preconditioner::Jacobi;
        let (iterations, ms) = timed(|| self.solve(&IterativeSolver::new(&a, &options, None)?))?;
        let way = Way {
            name: "jacobi",
            ms,
            error: self.error()?,
            is_peer: false,
        };
        Ok((way, iterations))
    }

    /// Clears x, and gives a new matrix, which has cached nothing.
    fn start(&self) -> Result<CsrMatrix<f64>> {
        let a = self.problem.upload(self.b.device())?;
        self.x.clear(None)?;
        self.x.synchronize()?;
        Ok(a)
    }

    /// Gives the iterations.
    fn solve(&self, solver: &IterativeSolver<f64>) -> Result<usize> {
        let result = solver.solve(&self.b, &self.x)?;
        match result.converged() {
            true => Ok(result.iterations),
            false => Err(format!("{}: {}", self.name, solver.explanation()).into()),
        }
    }

    fn error(&self) -> Result<f64> {
        Ok(self.problem.residual(&self.loads, &self.x.to_vec()?))
    }
}
