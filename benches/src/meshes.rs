//! The planned product on symmetric matrices of meshes, from CSR.

use std::path::Path;
use std::sync::Arc;

use ashlar::{AnyMatrix, BlockOrder, Device, Scalar};

use crate::Result;
use crate::case::{Call, Case};
use crate::problems::Problem;
use crate::suites::{Bench, Runner};

const STANDARD: [&str; 4] = [
    "tets-128",
    "tets-128-shuffled",
    "beam-50",
    "beam-50-shuffled",
];

pub fn standard(runner: &mut Runner, bench: &impl Bench) -> Result<()> {
    for name in STANDARD {
        if name.contains(&runner.only) {
            measure(runner, bench, "mesh-spmv", name, &Problem::new(name)?)?;
        }
    }
    runner.report.summarise();
    Ok(())
}

/// `text` names a problem; or it is the .npz file of a graph's strict upper triangle, and after a
/// comma the unknowns of a node.
pub fn other(runner: &mut Runner, bench: &impl Bench, suite: &str, text: &str) -> Result<()> {
    let (path, unknowns) = text.split_once(',').unwrap_or((text, "1"));
    let (name, problem) = if path.ends_with(".npz") {
        let AnyMatrix::Csr(upper) = ashlar::read_npz::<f64>(Device::cpu(), path)? else {
            return Err(format!("{path} does not hold CSR").into());
        };
        let stem = Path::new(path).file_prefix().unwrap_or_default().display();
        (
            format!("{stem}-{unknowns}"),
            Problem::on_graph(&upper, unknowns.parse()?)?,
        )
    } else {
        Problem::named(text)?
    };
    measure(runner, bench, suite, &name, &problem)
}

fn measure(
    runner: &mut Runner,
    bench: &impl Bench,
    suite: &str,
    name: &str,
    problem: &Problem,
) -> Result<()> {
    let single = bench.measure(&case::<f32>(format!("{name}-f32"), problem))?;
    runner.report.add(suite, single)?;
    let double = bench.measure(&case::<f64>(format!("{name}-f64"), problem))?;
    runner.report.add(suite, double)
}

fn case<T: Scalar>(name: String, problem: &Problem) -> Case<T> {
    let (pattern, values) = problem.to_arrays();
    let values = values.iter().map(|&value| T::from_complex(value.into()));
    let block = (1, 1, BlockOrder::RowMajor);
    let mut case = Case::new(
        name,
        Call::Planned,
        Arc::new(pattern),
        block,
        Some(values.collect()),
    );
    case.is_symmetric = problem.is_symmetric();
    case
}
