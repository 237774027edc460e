//! The one call that solves any system, beside the best of the solvers that a caller could choose by hand.
//!
//! The host's clock times each from a CSR matrix and b on the device to x there, with its set-up.

use ashlar::KrylovMethod::{self, BiCgStab, ConjugateGradient, Gmres, Minres};
use ashlar::MatrixStructure::{self, General, Symmetric, SymmetricPositiveDefinite};
use ashlar::{
    Buffer, CsrMatrix, DenseView, Device, DirectSolver, DirectSolverOptions, IterativeSolver,
    IterativeSolverOptions, Multigrid, MultigridOptions, Preconditioner, SolveOptions,
};

use crate::Result;
use crate::problems::{Problem, STANDARD};
use crate::report::{Measurement, Way};
use crate::suites::Runner;
use crate::timing::{median, timed};

const TOLERANCE: f64 = 1e-8;

/// The timed runs, which follow one that warms up. A way that takes so many times the best so far gets only one.
const RUNS: usize = 5;
const HOPELESS: f64 = 5.0;

/// Larger problems are not factorised, since their ordering alone takes many times what an iteration does.
const MOST_FACTORISED_ROWS: usize = 300_000;

#[derive(Clone, Copy)]
enum Choice {
    Iterate(KrylovMethod, Preconditioner),
    Factorize(MatrixStructure),
}

pub fn standard(runner: &mut Runner) -> Result<()> {
    let folder = std::env::var("ASHLAR_TEST_DATA").map_err(|_| "auto needs ASHLAR_TEST_DATA")?;
    let files =
        ["bcsstk18", "memplus", "sherman2"].map(|name| format!("{folder}/matrices/{name}.mtx.gz"));
    let generated = STANDARD
        .iter()
        .map(|problem| problem.0)
        .chain(["poisson-100"]);
    for text in generated.chain(files.iter().map(String::as_str)) {
        if text.contains(&runner.only) {
            compare(runner, "auto", text)?;
        }
    }
    Ok(())
}

pub fn other(runner: &mut Runner, problem: &str) -> Result<()> {
    compare(runner, "auto-other", problem)
}

fn choices(problem: &Problem) -> Vec<(&'static str, Choice)> {
    use Choice::{Factorize, Iterate};
    use Preconditioner::{BlockJacobi, Ilu0, Jacobi, Multigrid};
    let mut choices = match (problem.is_symmetric(), problem.has_positive_diagonal()) {
        (true, true) => vec![
            ("cg-multigrid", Iterate(ConjugateGradient, Multigrid)),
            ("cg-jacobi", Iterate(ConjugateGradient, Jacobi)),
            ("cholesky", Factorize(SymmetricPositiveDefinite)),
        ],
        (true, false) => vec![
            ("minres", Iterate(Minres, Preconditioner::None)),
            ("gmres-ilu0", Iterate(Gmres, Ilu0)),
            ("ldl", Factorize(Symmetric)),
        ],
        (false, _) => vec![
            ("bicgstab-multigrid", Iterate(BiCgStab, Multigrid)),
            ("gmres-multigrid", Iterate(Gmres, Multigrid)),
            ("lu", Factorize(General)),
            ("bicgstab-block-jacobi", Iterate(BiCgStab, BlockJacobi)),
            ("bicgstab-ilu0", Iterate(BiCgStab, Ilu0)),
        ],
    };
    choices
        .retain(|choice| matches!(choice.1, Iterate(..)) || problem.rows() <= MOST_FACTORISED_ROWS);
    choices
}

struct System {
    problem: Problem,
    modes: Option<DenseView<f64>>,
    loads: Vec<f64>,
    b: Buffer<f64>,
    x: Buffer<f64>,
}

fn compare(runner: &mut Runner, suite: &str, text: &str) -> Result<()> {
    let device = Device::preferred()?;
    let (case, problem) = Problem::named(text)?;
    let loads = problem.loads(1);
    let system = System {
        modes: problem.near_null_space(device)?,
        b: Buffer::from_slice(device, &loads)?,
        x: Buffer::zeros(device, loads.len())?,
        problem,
        loads,
    };
    let mut options = SolveOptions::default();
    options.near_null_space = system.modes.clone();
    let mut description = String::new();
    let (ms, error) = system.measure(f64::INFINITY, |a| {
        description = ashlar::solve(a, &system.b, &system.x, &options, None)?.description;
        Ok(())
    })?;
    println!("{description}");

    let mut ways: Vec<Way> = Vec::new();
    for (name, choice) in choices(&system.problem) {
        let best = ways.iter().map(|way| way.ms).fold(f64::INFINITY, f64::min);
        match system.measure(best, |a| system.solve_by(a, choice)) {
            Ok((ms, error)) if error <= 2.0 * TOLERANCE => ways.push(Way {
                name,
                ms,
                error,
                is_peer: true,
            }),
            _ => println!("{name} does not solve it."),
        }
    }
    let measurement = Measurement {
        case,
        device,
        ms,
        error,
        floor_ms: None,
        plan: None,
        ways,
    };
    runner.report.add(suite, measurement)
}

impl System {
    /// The median time, and the residual. Each run has a new matrix, which has cached nothing.
    fn measure(
        &self,
        best: f64,
        mut solve: impl FnMut(&CsrMatrix<f64>) -> Result<()>,
    ) -> Result<(f64, f64)> {
        let mut run = || -> Result<f64> {
            let a = self.problem.upload(self.b.device())?;
            self.x.clear(None)?;
            self.x.synchronize()?;
            Ok(timed(|| solve(&a))?.1)
        };
        run()?;
        let mut times = vec![run()?];
        while times.len() < RUNS && times[0] < HOPELESS * best {
            times.push(run()?);
        }
        Ok((
            median(times),
            self.problem.residual(&self.loads, &self.x.to_vec()?),
        ))
    }

    fn solve_by(&self, a: &CsrMatrix<f64>, choice: Choice) -> Result<()> {
        match choice {
            Choice::Factorize(structure) => {
                let mut options = DirectSolverOptions::default();
                options.structure = structure;
                DirectSolver::new(a, &options, None)?.solve(&self.b, &self.x, 1)?;
            }
            Choice::Iterate(method, preconditioner) => {
                let has_modes = preconditioner == Preconditioner::Multigrid && self.modes.is_some();
                let mut options = IterativeSolverOptions::default();
                options.method = method;
                options.preconditioner = if has_modes {
                    Preconditioner::None
                } else {
                    preconditioner
                };
                let solver = IterativeSolver::new(a, &options, None)?;
                if has_modes {
                    let mut known = MultigridOptions::default();
                    known.near_null_space = self.modes.clone();
                    solver.set_preconditioner(Some(Multigrid::new(a, &known, None)?.cycle()))?;
                }
                solver.solve(&self.b, &self.x)?;
            }
        }
        Ok(())
    }
}
