//! Direct solves: on a GPU beside cuDSS, and on the CPU beside MKL's PARDISO.
//!
//! The host's clock times warm runs, from a CSR matrix and b on the device to x there. The suites `direct` and
//! `cpu-direct` have the analysis, the factors and one solve. `direct-refactor` has the factors for new values,
//! and `direct-solve` one more right-hand side.

mod cudss;
mod pardiso;

use std::path::Path;

use ashlar::MatrixStructure::{self, General, Symmetric, SymmetricPositiveDefinite};
use ashlar::{Backend, Buffer, CsrMatrix, Device, DirectSolver, DirectSolverOptions};

use crate::Result;
use crate::gpu::Gpu;
use crate::problems::Problem;
use crate::report::{LARGEST_ERROR, Measurement, Way};
use crate::suites::Runner;
use crate::timing::{median, timed};
use cudss::Cudss;
use pardiso::Pardiso;

const GPU_CASES: [&str; 6] = [
    "plane-1000",
    "poisson-64",
    "poisson-100",
    "beam-30",
    "convection-64",
    "stokes-40",
];
const CPU_CASES: [&str; 5] = [
    "plane-500",
    "poisson-48",
    "beam-16",
    "convection-40",
    "stokes-24",
];

/// The timed runs, which follow one that warms up, and the further solves of each.
const RUNS: usize = 3;
const SOLVES: usize = 5;

/// One solver of one system. Each stage waits for its work.
trait Contender {
    fn analyze(&mut self) -> Result<()>;
    fn factorize(&mut self) -> Result<()>;
    fn refactorize(&mut self) -> Result<()>;
    fn solve(&mut self) -> Result<()>;
}

struct System {
    name: String,
    problem: Problem,
    structure: MatrixStructure,
    loads: Vec<f64>,
    b: Buffer<f64>,
    x: Buffer<f64>,
}

/// Milliseconds, and the relative residual.
#[derive(Clone, Copy)]
struct Times {
    analysis: f64,
    factors: f64,
    whole: f64,
    refactor: f64,
    solve: f64,
    error: f64,
}

pub fn on_gpu(runner: &mut Runner) -> Result<()> {
    standard(runner, &GPU_CASES, Device::cuda(0)?)
}

pub fn on_cpu(runner: &mut Runner) -> Result<()> {
    standard(runner, &CPU_CASES, Device::cpu())
}

fn standard(runner: &mut Runner, names: &[&str], device: Device) -> Result<()> {
    for name in names {
        if name.contains(&runner.only) {
            let system = System::new(name, Problem::new(name)?, device)?;
            system.measure(
                runner,
                if device.backend() == Backend::Cuda {
                    "direct"
                } else {
                    "cpu-direct"
                },
            )?;
        }
    }
    Ok(())
}

/// Any problem, by its name or its file, on the preferred device.
pub fn other(runner: &mut Runner, name: &str) -> Result<()> {
    let (name, problem) = match name.split_once(".mtx") {
        Some((stem, _)) => (
            Path::new(stem)
                .file_name()
                .unwrap_or_default()
                .to_string_lossy(),
            Problem::read(name)?,
        ),
        None => (name.into(), Problem::new(name)?),
    };
    System::new(&name, problem, Device::preferred()?)?.measure(runner, "direct-other")
}

impl System {
    fn new(name: &str, problem: Problem, device: Device) -> Result<Self> {
        let loads = problem.loads(1);
        Ok(Self {
            name: name.into(),
            structure: match (problem.is_symmetric(), problem.has_positive_diagonal()) {
                (false, _) => General,
                (true, false) => Symmetric,
                (true, true) => SymmetricPositiveDefinite,
            },
            b: Buffer::from_slice(device, &loads)?,
            x: Buffer::zeros(device, loads.len())?,
            problem,
            loads,
        })
    }

    fn measure(&self, runner: &mut Runner, suite: &str) -> Result<()> {
        let device = self.b.device();
        let mut figures = self.memory()?;
        let own = self.typical(RUNS, || Ashlar::new(self))?;
        figures.extend([("analysis_ms", own.analysis), ("factors_ms", own.factors)]);
        let peers = self.peers()?;
        if let Some((_, _, best)) = peers
            .iter()
            .filter(|peer| peer.1)
            .min_by(|a, b| a.2.whole.total_cmp(&b.2.whole))
        {
            figures.extend([
                ("peer_analysis_ms", best.analysis),
                ("peer_factors_ms", best.factors),
            ]);
        }
        let measurement = |phase: fn(&Times) -> f64| Measurement {
            case: self.name.clone(),
            device,
            ms: phase(&own),
            error: own.error,
            floor_ms: None,
            plan: None,
            ways: Vec::from_iter(peers.iter().map(|&(name, is_peer, times)| Way {
                name,
                ms: phase(&times),
                error: times.error,
                is_peer,
            })),
        };
        runner
            .report
            .add_with(suite, measurement(|times| times.whole), &figures)?;
        runner.report.add(
            &format!("{suite}-refactor"),
            measurement(|times| times.refactor),
        )?;
        runner
            .report
            .add(&format!("{suite}-solve"), measurement(|times| times.solve))
    }

    /// Each one's name, whether the suite compares with it, and its times.
    fn peers(&self) -> Result<Vec<(&'static str, bool, Times)>> {
        let mut peers = Vec::new();
        let mut add = |name, is_peer, times: Result<Times>| match times {
            Ok(Times { error, .. }) if error.is_nan() || error > LARGEST_ERROR => {
                println!("{name} is left out: its relative residual is {error:.1e}");
            }
            Ok(times) => peers.push((name, is_peer, times)),
            Err(error) => println!("{name} is left out: {error}"),
        };
        if self.b.device().backend() == Backend::Cuda {
            add(
                "cudss",
                true,
                self.typical(RUNS, || Cudss::new(self, false)),
            );
            add(
                "cudss-repeatable",
                false,
                self.typical(1, || Cudss::new(self, true)),
            );
        } else {
            add(
                "pardiso",
                true,
                self.typical(RUNS, || Pardiso::new(self, false)),
            );
            add(
                "pardiso-parallel",
                true,
                self.typical(RUNS, || Pardiso::new(self, true)),
            );
        }
        Ok(peers)
    }

    /// The factors' entries, and on a GPU the peak memory over theirs. It prints the solver's choices.
    fn memory(&self) -> Result<Vec<(&'static str, f64)>> {
        let mut own = Ashlar::new(self)?;
        let mut run = || own.factorize().and_then(|()| own.solve());
        let peak = match self.b.device().backend() {
            Backend::Cuda => Gpu::new()?.peak_memory(run)?.1,
            _ => run().map(|()| own.solver.factor_bytes())?,
        };
        println!("{}", own.solver.description());
        let entries = own.solver.factor_nonzeros() as f64;
        Ok(vec![
            ("factor_entries", entries),
            ("peak_memory", peak as f64 / (8.0 * entries)),
        ])
    }

    fn typical<C: Contender>(&self, count: usize, new: impl Fn() -> Result<C>) -> Result<Times> {
        let runs = (0..=count)
            .map(|_| self.run(new()?))
            .collect::<Result<Vec<_>>>()?;
        let typical = |phase: fn(&Times) -> f64| median(runs[1..].iter().map(phase).collect());
        Ok(Times {
            analysis: typical(|run| run.analysis),
            factors: typical(|run| run.factors),
            whole: typical(|run| run.whole),
            refactor: typical(|run| run.refactor),
            solve: typical(|run| run.solve),
            error: typical(|run| run.error),
        })
    }

    fn run(&self, mut contender: impl Contender) -> Result<Times> {
        self.x.clear(None)?;
        self.x.synchronize()?;
        let analysis = timed(|| contender.analyze())?.1;
        let factors = timed(|| contender.factorize())?.1;
        let first_solve = timed(|| contender.solve())?.1;
        let refactor = timed(|| contender.refactorize())?.1;
        let solves = (0..SOLVES).map(|_| Ok(timed(|| contender.solve())?.1));
        Ok(Times {
            analysis,
            factors,
            whole: analysis + factors + first_solve,
            refactor,
            solve: median(solves.collect::<Result<_>>()?),
            error: self.problem.residual(&self.loads, &self.x.to_vec()?),
        })
    }

    /// What a peer is given: the whole matrix, or the upper triangle of a symmetric one, with all its diagonal.
    fn for_peer(&self) -> Result<CsrMatrix<f64>> {
        match self.structure {
            General => self.problem.upload(self.b.device()),
            _ => self.problem.upper_triangle().upload(self.b.device()),
        }
    }
}

struct Ashlar<'a> {
    system: &'a System,
    solver: DirectSolver<f64>,
}

impl<'a> Ashlar<'a> {
    /// Its matrix is new, and has cached nothing.
    fn new(system: &'a System) -> Result<Self> {
        let mut options = DirectSolverOptions::default();
        options.structure = system.structure;
        let solver = DirectSolver::new(&system.problem.upload(system.b.device())?, &options, None)?;
        Ok(Self { system, solver })
    }
}

impl Contender for Ashlar<'_> {
    fn analyze(&mut self) -> Result<()> {
        Ok(self.solver.analyze()?)
    }

    fn factorize(&mut self) -> Result<()> {
        Ok(self.solver.factorize()?)
    }

    /// It reads, scales and checks the values again, whether or not they are new.
    fn refactorize(&mut self) -> Result<()> {
        self.factorize()
    }

    fn solve(&mut self) -> Result<()> {
        Ok(self.solver.solve(&self.system.b, &self.system.x, 1)?)
    }
}
