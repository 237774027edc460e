//! Whole solves with multigrid, on the preferred device.
//!
//! The host's clock times warm solves to 1e-8, from a CSR matrix and b on the device to x there. The
//! suite `multigrid` has the set-up and the solve, and `multigrid-solve` the solve alone.

use std::time::Instant;

use ashlar::KrylovMethod::{BiCgStab, ConjugateGradient};
use ashlar::{
    Buffer, Device, IterativeSolver, IterativeSolverOptions, Multigrid, MultigridOptions,
    SparseMatrix, rigid_body_modes,
};

use crate::Result;
use crate::problems::{Problem, STANDARD};
use crate::report::{Measurement, Way};
use crate::suites::Runner;
use crate::timing::median;

/// The timed runs, which follow one that warms up.
const RUNS: usize = 3;

pub fn standard(runner: &mut Runner) -> Result<()> {
    let names = STANDARD.map(|problem| problem.0);
    for name in names.into_iter().filter(|name| !name.starts_with("stokes")) {
        if name.contains(&runner.only) {
            measure(runner, ["multigrid", "multigrid-solve"], name)?;
        }
    }
    Ok(())
}

/// Any problem, by its name.
pub fn other(runner: &mut Runner, name: &str) -> Result<()> {
    measure(runner, ["multigrid-other", "multigrid-other-solve"], name)
}

/// The milliseconds of each phase of one run.
struct Phases {
    set_up: f64,
    solver: f64,
    solve: f64,
    refresh: f64,
}

fn measure(runner: &mut Runner, [whole, solve]: [&str; 2], name: &str) -> Result<()> {
    let device = Device::preferred()?;
    let problem = Problem::new(name)?;
    let loads = problem.loads(1);
    let b = Buffer::from_slice(device, &loads)?;
    let x = Buffer::zeros(device, loads.len())?;
    let mut options = IterativeSolverOptions::default();
    options.method = match name.starts_with("convection") {
        true => BiCgStab,
        false => ConjugateGradient,
    };
    let mut known = MultigridOptions::default();
    if !problem.coordinates.is_empty() {
        known.near_null_space = Some(rigid_body_modes(device, &problem.coordinates, 3, false)?);
    }

    let mut runs = Vec::new();
    for run in 0..=RUNS {
        // A new matrix has cached nothing.
        let a = problem.upload(device)?;
        x.clear(None)?;
        x.synchronize()?;
        let (multigrid, set_up) = timed(|| Ok(Multigrid::new(&a, &known, None)?))?;
        let (solver, solver_ms) = timed(|| {
            let solver = IterativeSolver::new(&a, &options, None)?;
            solver.set_preconditioner(Some(multigrid.cycle()))?;
            Ok(solver)
        })?;
        let (result, solve) = timed(|| Ok(solver.solve(&b, &x)?))?;
        if !result.converged() {
            return Err(format!("{name}: {}", solver.explanation()).into());
        }
        ashlar::vectors::scale(1.0, &a.values(), None)?;
        a.values().synchronize()?;
        let ((), refresh) = timed(|| Ok(multigrid.refresh()?))?;
        if run == 0 {
            let matrix_bytes = 4 * a.rows() + 12 * a.nnz();
            let share = multigrid.bytes() as f64 / matrix_bytes as f64;
            println!("{}", multigrid.description());
            println!(
                "{} iterations; {share:.2} times the matrix's memory",
                result.iterations
            );
            continue;
        }
        runs.push(Phases {
            set_up,
            solver: solver_ms,
            solve,
            refresh,
        });
    }

    let error = problem.residual(&loads, &x.to_vec()?);
    let typical = |phase: fn(&Phases) -> f64| median(runs.iter().map(phase).collect());
    let way = |name, phase| Way {
        name,
        ms: typical(phase),
        error,
        is_peer: false,
    };
    let measurement = |ms, ways| Measurement {
        case: name.into(),
        device,
        ms,
        error,
        floor_ms: None,
        plan: None,
        ways,
    };
    let ways = vec![
        way("set-up", |run| run.set_up),
        way("solver", |run| run.solver),
        way("refresh", |run| run.refresh),
    ];
    let total = typical(|run| run.set_up + run.solver + run.solve);
    runner.report.add(whole, measurement(total, ways))?;
    (runner.report).add(solve, measurement(typical(|run| run.solve), Vec::new()))
}

fn timed<R>(work: impl FnOnce() -> Result<R>) -> Result<(R, f64)> {
    let start = Instant::now();
    let result = work()?;
    Ok((result, start.elapsed().as_secs_f64() * 1e3))
}
