//! The suites, as lists of workloads.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{env, fs};

use ashlar::BlockOrder::{self, ColumnMajor, RowMajor};
use ashlar::ElementType::{self, ComplexF64, F16, F32, F64};
use ashlar::{Complex64, Scalar, f16};

use crate::Result;
use crate::case::{Call, Case};
use crate::patterns::Generator::{self, Circuit, Fem3, Mesh7, Mesh27, Rmat, Uniform, Wide};
use crate::patterns::Pattern;
use crate::report::{Measurement, Report, Way};

/// A device with its peer and its measured bandwidth.
pub trait Bench {
    fn measure<T: Scalar>(&self, case: &Case<T>) -> Result<Measurement>;
}

struct Workload(Generator, (usize, usize, BlockOrder), ElementType, Call);

/// Every pattern and block in both orders, in f32 and f64.
fn blocked(list: &[(Generator, usize, usize)]) -> Vec<Workload> {
    let variants = [
        (RowMajor, F32),
        (RowMajor, F64),
        (ColumnMajor, F32),
        (ColumnMajor, F64),
    ];
    let expand = |&(generator, height, width)| {
        variants.map(|(order, element)| {
            Workload(generator, (height, width, order), element, Call::Planned)
        })
    };
    list.iter().flat_map(expand).collect()
}

fn csr(list: &[Generator], call: Call) -> Vec<Workload> {
    list.iter()
        .flat_map(|&generator| {
            [F32, F64].map(|element| Workload(generator, (1, 1, RowMajor), element, call))
        })
        .collect()
}

/// GPU workloads have about 10^8 values, and CPU workloads a tenth of that.
fn workloads(suite: &str) -> Option<Vec<Workload>> {
    let large = [
        Mesh7(256),
        Mesh27(160),
        Fem3(80),
        Rmat(22),
        Uniform,
        Circuit,
        Wide,
    ];
    let other = |side, height, width, element, call| {
        Workload(Mesh27(side), (height, width, RowMajor), element, call)
    };
    Some(match suite {
        "bsr-spmv" => blocked(&[
            (Mesh27(100), 2, 2),
            (Mesh27(80), 3, 3),
            (Mesh27(64), 4, 4),
            (Mesh27(56), 5, 5),
            (Mesh27(50), 6, 6),
            (Mesh27(40), 8, 8),
            (Mesh27(26), 16, 16),
            (Mesh27(17), 32, 32),
            (Mesh27(88), 2, 3),
            (Mesh7(120), 3, 3),
            (Rmat(18), 4, 4),
        ]),
        "bsr-spmv-other" => [
            (43, 7, 7),
            (36, 9, 9),
            (30, 12, 12),
            (108, 3, 1),
            (98, 1, 4),
            (48, 5, 7),
            (10, 64, 64),
        ]
        .map(|(side, height, width)| other(side, height, width, F32, Call::Planned))
        .into_iter()
        .chain([
            other(75, 3, 3, ComplexF64, Call::Planned),
            other(62, 4, 4, F16, Call::Planned),
            other(75, 3, 3, F64, Call::Transposed),
        ])
        .collect(),
        "csr-spmv" => csr(&large, Call::Plain),
        "csr-spmv-planned" => csr(&large, Call::Planned),
        "csr-spmv-transposed" => csr(&large, Call::Transposed),
        "cpu-bsr" => blocked(&[(Mesh27(37), 3, 3), (Mesh27(30), 4, 4), (Mesh27(23), 6, 6)]),
        "cpu-csr" => csr(&[Mesh7(119), Mesh27(74), Rmat(19)], Call::Planned),
        _ => return None,
    })
}

pub struct Runner {
    pub report: Report,
    /// Only cases whose names contain this are run.
    pub only: String,
    /// Suites share their patterns, which take longer to make than to time.
    pub patterns: HashMap<Generator, Arc<Pattern>>,
}

impl Runner {
    /// Runs a suite, or else a file.
    pub fn run(&mut self, bench: &impl Bench, target: &str) -> Result<()> {
        if let Some(workloads) = workloads(target) {
            for workload in workloads {
                match workload.2 {
                    F32 => self.generated::<f32>(bench, target, workload, "f32"),
                    F64 => self.generated::<f64>(bench, target, workload, "f64"),
                    F16 => self.generated::<f16>(bench, target, workload, "f16"),
                    _ => self.generated::<Complex64>(bench, target, workload, "c64"),
                }?;
            }
        } else if target == "real-spmv" {
            for path in real_matrices()?
                .iter()
                .filter(|path| path.to_string_lossy().contains(&self.only))
            {
                let measurement = bench.measure(&Case::from_file(path, false)?)?;
                // They fit in cache, where the bandwidth of memory sets no floor.
                self.report.add(
                    target,
                    Measurement {
                        floor_ms: None,
                        ..measurement
                    },
                )?;
            }
        } else if fs::exists(target)? {
            self.report.add(
                "files",
                bench.measure(&Case::from_file(Path::new(target), true)?)?,
            )?;
        } else {
            return Err(format!("{target} is neither a suite nor a file; see --help").into());
        }
        self.report.summarise();
        Ok(())
    }

    pub fn pattern(&mut self, generator: Generator) -> Arc<Pattern> {
        Arc::clone(
            self.patterns
                .entry(generator)
                .or_insert_with(|| Arc::new(generator.generate())),
        )
    }

    fn generated<T: Scalar>(
        &mut self,
        bench: &impl Bench,
        suite: &str,
        workload: Workload,
        element: &str,
    ) -> Result<()> {
        let Workload(generator, block @ (height, width, order), _, call) = workload;
        let mut name = generator.name();
        if height * width > 1 {
            name += &format!(
                "-{height}x{width}-{}",
                if order == RowMajor { "row" } else { "col" }
            );
        }
        name += &format!(
            "-{element}{}",
            if call == Call::Transposed { "-t" } else { "" }
        );
        if !name.contains(&self.only) {
            return Ok(());
        }
        let pattern = self.pattern(generator);
        let measurement = bench.measure(&Case::<T>::new(name, call, pattern, block, None))?;
        if suite == "csr-spmv-transposed" {
            // The plan keeps a transposed copy. In this line of the results the peer may too.
            let ways = measurement.ways.iter().map(|&way| Way {
                is_peer: true,
                ..way
            });
            let fair = Measurement {
                case: measurement.case.clone(),
                plan: None,
                ways: ways.collect(),
                ..measurement
            };
            self.report.add_aside("csr-spmv-transposed-fair", fair)?;
        }
        self.report.add(suite, measurement)
    }
}

/// The files that matrices.tsv lists with a field other than complex.
fn real_matrices() -> Result<Vec<PathBuf>> {
    let folder = data_folder()?;
    let table = fs::read_to_string(folder.join("matrices.tsv"))?;
    let rows = table
        .lines()
        .skip(1)
        .filter(|row| !row.split('\t').any(|cell| cell == "complex"));
    Ok(rows
        .filter_map(|row| row.split('\t').next())
        .map(|file| folder.join(file))
        .collect())
}

pub fn data_folder() -> Result<PathBuf> {
    Ok(env::var_os("ASHLAR_TEST_DATA")
        .ok_or("this suite needs ASHLAR_TEST_DATA to name the data folder")?
        .into())
}
