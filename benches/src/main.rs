//! Times Ashlar, through its public interface, beside its peers in one process on the same data.

mod automatic;
mod case;
mod cpu;
mod direct;
mod eigen;
mod gpu;
mod iterative;
mod meshes;
mod multigrid;
mod patterns;
mod peer;
mod problems;
mod ranks;
mod report;
mod suites;
mod timing;

use std::process::ExitCode;

use ashlar::{Backend, Device};
use report::Report;
use suites::Runner;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const USAGE: &str = "usage: ashlar-bench [--json FILE] [--only TEXT]
                    [SUITE | KIND:PROBLEM | MATRIX.mtx[.gz]]...

  SUITE        on a GPU: bsr-spmv, bsr-spmv-other, csr-spmv, csr-spmv-planned, csr-spmv-transposed,
               mesh-spmv, convert, spmm, spmm-tensor, spmm-blocks, sddmm, spgemm, spgemm-blocks, sum,
               algebra, dense, triangles, trisolve, cg, direct;
               on the CPU: cpu-bsr, cpu-csr, cpu-spmm, cpu-direct;
               on the preferred device: preconditioners, columns, saddle-point, multigrid, eigen,
               auto and real-spmv (these two need ASHLAR_TEST_DATA)
  KIND         multigrid, direct, eigen, svd, auto, mesh-spmv, or under mpiexec ranks
  PROBLEM      a family and a size, such as poisson-100 or beam-20-shuffled; or the Matrix Market
               file of a matrix. For multigrid that is definite, and for elasticity a comma
               and the file of its nodes follow. mesh-spmv also takes a graph from
               benches/gmsh_graphs.py, and after a comma the unknowns of a node
  MATRIX       a real Matrix Market file, timed in f64 with its suggested block,
               on the preferred device
  --json FILE  also append a line for each case to FILE
  --only TEXT  run only the cases whose names contain TEXT";

fn main() -> ExitCode {
    run().map_or_else(
        |error| {
            eprintln!("ashlar-bench: {error}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}

fn run() -> Result<()> {
    let mut json = None;
    let mut only = String::new();
    let mut targets = Vec::new();
    let mut arguments = std::env::args().skip(1);
    while let Some(argument) = arguments.next() {
        match argument.as_str() {
            "--json" => json = Some(arguments.next().ok_or("--json needs a file")?),
            "--only" => only = arguments.next().ok_or("--only needs a text")?,
            "--help" | "-h" => {
                println!("{USAGE}");
                return Ok(());
            }
            flag if flag.starts_with('-') => {
                return Err(format!("unknown option {flag}\n{USAGE}").into());
            }
            _ => targets.push(argument),
        }
    }
    let on_gpu = Device::preferred()?.backend() == Backend::Cuda;
    if targets.is_empty() {
        targets.push(if on_gpu { "bsr-spmv" } else { "cpu-bsr" }.into());
    }
    let mut runner = Runner {
        report: Report::new(json.as_deref())?,
        only,
        patterns: Default::default(),
    };
    for target in &targets {
        let needs_gpu = target.starts_with("bsr-spmv") || target.starts_with("csr-spmv");
        if let Some((_, suite)) = gpu::SUITES.iter().find(|suite| suite.0 == target) {
            suite(&gpu::Gpu::new()?, &mut runner)?;
        } else if let Some((_, suite)) = iterative::SUITES.iter().find(|suite| suite.0 == target) {
            suite(&mut runner)?;
        } else if target == "multigrid" {
            multigrid::standard(&mut runner)?;
        } else if let Some(problem) = target.strip_prefix("multigrid:") {
            multigrid::other(&mut runner, problem)?;
        } else if let Some(problem) = target.strip_prefix("ranks:") {
            ranks::measure(&mut runner, problem)?;
        } else if target == "eigen" {
            eigen::standard(&mut runner)?;
        } else if let Some(problem) = target.strip_prefix("eigen:") {
            eigen::other(&mut runner, problem)?;
        } else if let Some(problem) = target.strip_prefix("svd:") {
            eigen::singular(&mut runner, problem)?;
        } else if target == "auto" {
            automatic::standard(&mut runner)?;
        } else if let Some(problem) = target.strip_prefix("auto:") {
            automatic::other(&mut runner, problem)?;
        } else if target == "direct" {
            direct::on_gpu(&mut runner)?;
        } else if target == "cpu-direct" {
            direct::on_cpu(&mut runner)?;
        } else if let Some(problem) = target.strip_prefix("direct:") {
            direct::other(&mut runner, problem)?;
        } else if target == "mesh-spmv" {
            meshes::standard(&mut runner, &gpu::Gpu::new()?)?;
        } else if let Some(problem) = target.strip_prefix("mesh-spmv:") {
            match on_gpu {
                true => meshes::other(&mut runner, &gpu::Gpu::new()?, "mesh-spmv-other", problem)?,
                false => meshes::other(&mut runner, &cpu::Cpu::new()?, "cpu-mesh", problem)?,
            }
        } else if target == "cpu-spmm" {
            cpu::Cpu::new()?.spmm(&mut runner)?;
        } else if needs_gpu || on_gpu && !target.starts_with("cpu-") {
            runner.run(&gpu::Gpu::new()?, target)?;
        } else {
            runner.run(&cpu::Cpu::new()?, target)?;
        }
    }
    Ok(())
}
