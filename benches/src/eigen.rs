//! The lowest eigenpairs and the largest singular triplets, on the preferred device.
//!
//! The host's clock times a whole warm call, from a CSR matrix on the device to the vectors there.

use ashlar::eigen::{self, EigenOptions};
use ashlar::{Backend, CsrMatrix, Device, SparseMatrix};

use crate::Result;
use crate::gpu::Gpu;
use crate::problems::Problem;
use crate::report::Measurement;
use crate::suites::Runner;
use crate::timing::{median, timed};

const COUNT: usize = 10;

/// The timed runs, which follow one that warms up.
const RUNS: usize = 3;

pub fn standard(runner: &mut Runner) -> Result<()> {
    for name in ["plane-1000", "poisson-100", "beam-30"] {
        if name.contains(&runner.only) {
            lowest(runner, "eigen", name)?;
        }
    }
    Ok(())
}

pub fn other(runner: &mut Runner, problem: &str) -> Result<()> {
    lowest(runner, "eigen-other", problem)
}

/// The last result, and the median time. Each run has a new matrix, which has cached nothing.
fn measure<R>(problem: &Problem, call: impl Fn(&CsrMatrix<f64>) -> Result<R>) -> Result<(R, f64)> {
    let run = || {
        let a = problem.upload(Device::preferred()?)?;
        timed(|| call(&a))
    };
    let (result, _) = run()?;
    let times = (0..RUNS).map(|_| Ok(run()?.1)).collect::<Result<_>>()?;
    Ok((result, median(times)))
}

/// The largest |A x - l y| / |l y| over the columns of X and Y.
fn largest_residual(problem: &Problem, values: &[f64], [x, y]: [&[f64]; 2]) -> f64 {
    let columns = x.chunks(x.len() / COUNT).zip(y.chunks(y.len() / COUNT));
    let residual = |((x, y), value): ((&[f64], &[f64]), &f64)| {
        problem.residual(&Vec::from_iter(y.iter().map(|y| value * y)), x)
    };
    columns.zip(values).map(residual).fold(0.0, f64::max)
}

fn measurement(case: String, ms: f64, error: f64) -> Result<Measurement> {
    Ok(Measurement {
        case,
        device: Device::preferred()?,
        ms,
        error,
        floor_ms: None,
        plan: None,
        ways: Vec::new(),
    })
}

fn lowest(runner: &mut Runner, suite: &str, text: &str) -> Result<()> {
    let (name, problem) = Problem::named(text)?;
    let device = Device::preferred()?;
    let mut options = EigenOptions::default();
    options.near_null_space = problem.near_null_space(device)?;
    let call = |a: &CsrMatrix<f64>| Ok(eigen::lowest(a, COUNT, None, &options, None)?);
    let mut figures = vec![("rows", problem.rows() as f64)];
    if device.backend() == Backend::Cuda {
        let a = problem.upload(device)?;
        let (_, peak) = Gpu::new()?.peak_memory(|| call(&a))?;
        figures.push(("peak_memory", peak as f64 / (8 * COUNT * a.rows()) as f64));
    }
    let (found, ms) = measure(&problem, call)?;
    println!("{}", found.description);
    let x = found.vectors.buffer().to_vec()?;
    let error = largest_residual(&problem, &found.values, [&x, &x]);
    figures.push(("iterations", found.iterations as f64));
    figures.push(("last_value", found.values[COUNT - 1]));
    (runner.report).add_with(suite, measurement(name, ms, error)?, &figures)
}

pub fn singular(runner: &mut Runner, text: &str) -> Result<()> {
    let (name, problem) = Problem::named(text)?;
    let (found, ms) = measure(&problem, |a| {
        Ok(eigen::svd(a, COUNT, &Default::default(), None)?)
    })?;
    println!("{}", found.description);
    let vectors = [found.v.buffer().to_vec()?, found.u.buffer().to_vec()?];
    let error = largest_residual(&problem, &found.values, [&vectors[0], &vectors[1]]);
    let figures = [
        ("rows", problem.rows() as f64),
        ("iterations", found.iterations as f64),
        ("last_value", found.values[COUNT - 1]),
    ];
    (runner.report).add_with("svd", measurement(name, ms, error)?, &figures)
}
