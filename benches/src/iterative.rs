//! Whole iterative solves of the standard problems, on the preferred device. They compare Ashlar's
//! ways with each other, and have no peer.
//!
//! The host's clock times one warm solve to 1e-8, from a matrix and b on the device to x there.

use std::time::Instant;

use ashlar::KrylovMethod::{BiCgStab, ConjugateGradient, Minres};
use ashlar::Preconditioner::{Ic0, Ilu0, Jacobi};
use ashlar::{
    Buffer, CsrMatrix, DenseLayout, DenseView, Device, IterativeSolver, IterativeSolverOptions,
};

use crate::Result;
use crate::problems::{Problem, STANDARD};
use crate::report::{Measurement, Way};
use crate::suites::Runner;

type Suite = fn(&mut Runner) -> Result<()>;

pub const SUITES: [(&str, Suite); 3] = [
    ("preconditioners", preconditioners),
    ("columns", columns),
    ("saddle-point", saddle_point),
];

/// The ways to apply incomplete factors.
const FACTORS: [(&str, Option<usize>); 4] = [
    ("exact", None),
    ("1-sweep", Some(1)),
    ("2-sweeps", Some(2)),
    ("3-sweeps", Some(3)),
];

/// Each case's time is Jacobi's, with its set-up. Its ways are those of incomplete factors.
fn preconditioners(runner: &mut Runner) -> Result<()> {
    let device = Device::preferred()?;
    // The saddle point has no Jacobi preconditioner.
    let names = STANDARD
        .map(|problem| problem.0)
        .into_iter()
        .filter(|name| !name.starts_with("stokes"));
    for name in names {
        if !name.contains(&runner.only) {
            continue;
        }
        let problem = Problem::new(name)?;
        let a = problem.upload(device)?;
        let (method, factors) = if name.starts_with("convection") {
            (BiCgStab, Ilu0)
        } else {
            (ConjugateGradient, Ic0)
        };
        let mut options = IterativeSolverOptions::default();
        options.method = method;
        options.preconditioner = Jacobi;
        let jacobi = time("jacobi", &problem, &a, &options, 1)?;
        options.preconditioner = factors;
        let ways = FACTORS.into_iter().map(|(name, sweeps)| {
            options.triangular_sweeps = sweeps;
            time(name, &problem, &a, &options, 1)
        });
        let ways = ways.collect::<Result<_>>()?;
        report(runner, "preconditioners", name, jacobi, ways)?;
    }
    Ok(())
}

/// Each case's time is that of eight right-hand sides, with Jacobi's preconditioner. Its way is that
/// of one.
fn columns(runner: &mut Runner) -> Result<()> {
    for name in ["beam-50", "beam-50-shuffled", "tets-128"] {
        if !name.contains(&runner.only) {
            continue;
        }
        let problem = Problem::new(name)?;
        let a = problem.upload(Device::preferred()?)?;
        let mut options = IterativeSolverOptions::default();
        options.method = ConjugateGradient;
        options.preconditioner = Jacobi;
        let one = time("one", &problem, &a, &options, 1)?;
        let eight = time("eight", &problem, &a, &options, 8)?;
        report(runner, "columns", name, eight, vec![one])?;
    }
    Ok(())
}

/// MINRES on the saddle point. Its way is restarted GMRES with ILU(0), which must add a diagonal.
fn saddle_point(runner: &mut Runner) -> Result<()> {
    const NAME: &str = "stokes-40";
    if !NAME.contains(&runner.only) {
        return Ok(());
    }
    let problem = Problem::new(NAME)?;
    let a = problem.upload(Device::preferred()?)?;
    let mut options = IterativeSolverOptions::default();
    options.preconditioner = Ilu0;
    let gmres = time("gmres-ilu0", &problem, &a, &options, 1)?;
    options = IterativeSolverOptions::default();
    options.method = Minres;
    let minres = time("minres", &problem, &a, &options, 1)?;
    report(runner, "saddle-point", NAME, minres, vec![gmres])
}

fn report(runner: &mut Runner, suite: &str, case: &str, own: Way, ways: Vec<Way>) -> Result<()> {
    let device = Device::preferred()?;
    let measurement = Measurement {
        case: case.into(),
        device,
        ms: own.ms,
        error: own.error,
        floor_ms: None,
        plan: None,
        ways,
    };
    runner.report.add(suite, measurement)
}

/// Times the set-up and one solve. A solve of one iteration comes first, to load the kernels.
fn time(
    name: &'static str,
    problem: &Problem,
    a: &CsrMatrix<f64>,
    options: &IterativeSolverOptions,
    count: usize,
) -> Result<Way> {
    let device = Device::preferred()?;
    let rows = problem.rows();
    let loads = problem.loads(count);
    let view =
        |values: &Buffer<f64>| DenseView::new(values, rows, count, DenseLayout::ColumnMajor, None);
    let b = view(&Buffer::from_slice(device, &loads)?)?;
    let zeros = || view(&Buffer::zeros(device, loads.len())?);
    let mut brief = *options;
    brief.max_iterations = 1;
    IterativeSolver::new(a, &brief, None)?.solve_columns(&b, &zeros()?)?;

    let x = zeros()?;
    let start = Instant::now();
    let solver = IterativeSolver::new(a, options, None)?;
    let setup_ms = start.elapsed().as_secs_f64() * 1e3;
    let results = solver.solve_columns(&b, &x)?;
    let ms = start.elapsed().as_secs_f64() * 1e3;
    if !results.iter().all(|result| result.converged()) {
        return Err(format!("{name}: {}", solver.explanation()).into());
    }
    let iterations = results
        .iter()
        .map(|result| result.iterations)
        .max()
        .unwrap_or(0);
    println!(
        "  {name}: set-up {setup_ms:.1} ms, solve {:.1} ms, {iterations} iterations",
        ms - setup_ms
    );
    let solutions = x.buffer().to_vec()?;
    let errors = loads
        .chunks(rows)
        .zip(solutions.chunks(rows))
        .map(|(b, x)| problem.residual(b, x));
    Ok(Way {
        name,
        ms,
        error: errors.fold(0.0, f64::max),
        is_peer: false,
    })
}
