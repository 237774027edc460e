//! Times Ashlar, through its public interface, beside its peers in one process on the same data.

mod case;
mod cpu;
mod gpu;
mod patterns;
mod peer;
mod report;
mod suites;
mod timing;

use std::process::ExitCode;

use ashlar::{Backend, Device};
use report::Report;
use suites::Bench;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const USAGE: &str = "usage: ashlar-bench [--json FILE] [--only TEXT] [SUITE | MATRIX.mtx[.gz]]...

  SUITE        bsr-spmv (needs a GPU) or cpu-bsr; by default, the one for the preferred device
  MATRIX       a real Matrix Market file, timed in f64 with its suggested block on the preferred device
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
    let (mut json, mut only, mut targets) = (None, String::new(), Vec::new());
    let mut arguments = std::env::args().skip(1);
    while let Some(argument) = arguments.next() {
        match argument.as_str() {
            "--json" => json = Some(arguments.next().ok_or("--json needs a file")?),
            "--only" => only = arguments.next().ok_or("--only needs a text")?,
            "--help" | "-h" => {
                println!("{USAGE}");
                return Ok(());
            }
            flag if flag.starts_with('-') => return Err(format!("unknown option {flag}\n{USAGE}").into()),
            _ => targets.push(argument),
        }
    }
    let on_gpu = Device::preferred()?.backend() == Backend::Cuda;
    if targets.is_empty() {
        targets.push(if on_gpu { "bsr-spmv" } else { "cpu-bsr" }.into());
    }
    let mut report = Report::new(json.as_deref())?;
    for target in &targets {
        match target.as_str() {
            "bsr-spmv" => suites::run(&gpu::Gpu::new()?, target, &suites::BSR_SPMV, &only, &mut report)?,
            "cpu-bsr" => suites::run(&cpu::Cpu::new()?, target, &suites::CPU_BSR, &only, &mut report)?,
            path if !std::fs::exists(path)? => {
                return Err(format!("{path} is neither a suite nor a file\n{USAGE}").into());
            }
            path if on_gpu => {
                report.add("files", gpu::Gpu::new()?.measure(&case::Case::from_file(path)?)?)?
            }
            path => report.add("files", cpu::Cpu::new()?.measure(&case::Case::from_file(path)?)?)?,
        }
        report.summarise();
    }
    Ok(())
}
