//! The suites of the triangular solve and of conjugate gradients, in f64. An error is the true
//! relative residual.

use std::path::Path;
use std::time::Instant;

use ashlar::{
    BsrMatrix, BsrShape, Buffer, IterativeSolver, IterativeSolverOptions, KrylovMethod,
    Preconditioner, SparseMatrix, Triangular, read_matrix_market, spsv,
};
use rayon::prelude::*;

use super::Gpu;
use super::cusparse::Matrix;
use crate::Result;
use crate::patterns::Generator::{Fem3, Mesh7, Mesh27};
use crate::patterns::{Pattern, mix};
use crate::report::{Measurement, Way};
use crate::suites::{Runner, data_folder};
use crate::timing::{long_call, median, samples};

pub const TOLERANCE: f64 = 1e-8;

/// A symmetric system on the host, in square row-major blocks.
struct System {
    pattern: Pattern,
    block_dim: usize,
    values: Vec<f64>,
    b: Vec<f64>,
}

/// From 0.5 to 1.5.
fn weight(seed: usize) -> f64 {
    0.5 + (mix(seed as u64) >> 11) as f64 / (1u64 << 53) as f64
}

impl System {
    fn new(pattern: Pattern, block_dim: usize, values: Vec<f64>) -> Self {
        Self {
            b: (0..pattern.cols * block_dim)
                .map(|row| weight(row) - 1.0)
                .collect(),
            pattern,
            block_dim,
            values,
        }
    }

    /// Diffusion with random coefficients, held at zero beyond the mesh's boundary.
    fn diffusion(mesh: &Pattern, block_dim: usize) -> Self {
        let lengths = || {
            mesh.offsets
                .windows(2)
                .map(|ends| (ends[1] - ends[0]) as usize)
        };
        let longest = lengths().max().unwrap_or(0);
        let mut values = vec![0.0; mesh.columns.len() * block_dim * block_dim];
        let mut rest = &mut values[..];
        let block_rows: Vec<_> = lengths()
            .filter_map(|length| rest.split_off_mut(..length * block_dim * block_dim))
            .collect();
        block_rows
            .into_par_iter()
            .enumerate()
            .for_each(|(block_row, values)| {
                let columns = &mesh.columns
                    [mesh.offsets[block_row] as usize..mesh.offsets[block_row + 1] as usize];
                for r in 0..block_dim {
                    let row = block_row * block_dim + r;
                    let mut sum = ((longest - columns.len()) * block_dim) as f64;
                    let mut diagonal = 0;
                    for entry in 0..columns.len() * block_dim {
                        let column =
                            columns[entry / block_dim] as usize * block_dim + entry % block_dim;
                        let place =
                            (entry / block_dim * block_dim + r) * block_dim + entry % block_dim;
                        values[place] = -weight(row.min(column) << 32 | row.max(column));
                        if row == column {
                            diagonal = place
                        } else {
                            sum -= values[place]
                        }
                    }
                    values[diagonal] = sum;
                }
            });
        Self::new(mesh.filtered(|_, _| true), block_dim, values)
    }

    fn read(gpu: &Gpu, path: &Path) -> Result<Self> {
        let a = read_matrix_market::<f64>(gpu.stream.device(), path)?;
        let pattern = Pattern {
            cols: a.cols(),
            offsets: a.row_offsets().to_vec()?,
            columns: a.col_indices().to_vec()?,
        };
        Ok(Self::new(pattern, 1, a.values().to_vec()?))
    }

    /// The columns and values of a row.
    fn row(&self, row: usize) -> impl Iterator<Item = (usize, f64)> {
        let block_dim = self.block_dim;
        let Pattern {
            offsets, columns, ..
        } = &self.pattern;
        let blocks = offsets[row / block_dim] as usize..offsets[row / block_dim + 1] as usize;
        blocks.flat_map(move |block| {
            (0..block_dim).map(move |c| {
                (
                    columns[block] as usize * block_dim + c,
                    self.values[(block * block_dim + row % block_dim) * block_dim + c],
                )
            })
        })
    }

    fn residual(&self, x: &Buffer<f64>, is_lower: bool) -> Result<f64> {
        let x = x.to_vec()?;
        let product = |row| {
            self.row(row)
                .filter(|entry| !is_lower || entry.0 <= row)
                .map(|(column, value)| value * x[column])
                .sum::<f64>()
        };
        let wrong: f64 = self
            .b
            .par_iter()
            .enumerate()
            .map(|(row, b)| (b - product(row)).powi(2))
            .sum();
        Ok((wrong / self.b.iter().map(|b| b * b).sum::<f64>()).sqrt())
    }

    fn upload(&self, gpu: &Gpu) -> Result<(Matrix<f64>, [Buffer<f64>; 2])> {
        let device = gpu.stream.device();
        let Pattern {
            cols,
            offsets,
            columns,
        } = &self.pattern;
        let matrix = Matrix {
            shape: BsrShape::new(*cols, *cols, self.block_dim, self.block_dim),
            offsets: Buffer::from_slice(device, offsets)?,
            columns: Buffer::from_slice(device, columns)?,
            values: Buffer::from_slice(device, &self.values)?,
        };
        Ok((
            matrix,
            [
                Buffer::from_slice(device, &self.b)?,
                Buffer::zeros(device, self.b.len())?,
            ],
        ))
    }

    fn upload_own(&self, gpu: &Gpu) -> Result<(BsrMatrix<f64>, [Buffer<f64>; 2])> {
        let (
            Matrix {
                shape,
                offsets,
                columns,
                values,
            },
            vectors,
        ) = self.upload(gpu)?;
        Ok((
            BsrMatrix::new(shape, &offsets, &columns, &values, None)?,
            vectors,
        ))
    }
}

impl Gpu {
    pub fn trisolve(&self, runner: &mut Runner) -> Result<()> {
        for generator in [Mesh7(128), Fem3(48)] {
            let case = format!("{}-lower-f64", generator.name());
            if !case.contains(&runner.only) {
                continue;
            }
            let system = System::diffusion(&runner.pattern(generator), 1);
            let (a, [b, x]) = system.upload_own(self)?;
            let solve = || Ok(spsv(&a, &b, &x, 1.0, Triangular::default(), None)?);
            let first_ms = long_call(
                &self.stream,
                || Ok(a.row_offsets().copy_from_host(&[0], None)?),
                solve,
            )?;
            let ms = median(samples(&self.stream, solve)?);
            let mut ways = Vec::new();
            print!("analysis {:.2} ms", first_ms - ms);
            if let Some(peer) = &self.cusparse {
                let (a, [b, x]) = system.upload(self)?;
                let [analysis_ms, ms] = self.time_spsv(peer, &a, [&b, &x])?;
                print!(", cuSPARSE's {analysis_ms:.2}");
                ways.push(Way {
                    name: "cusparse",
                    ms,
                    error: system.residual(&x, true)?,
                    is_peer: true,
                });
            }
            println!();
            let device = self.stream.device();
            let error = system.residual(&x, true)?;
            runner.report.add(
                "trisolve",
                Measurement {
                    case,
                    device,
                    ms,
                    error,
                    floor_ms: None,
                    plan: None,
                    ways,
                },
            )?;
        }
        runner.report.summarise();
        Ok(())
    }

    /// Each side solves to the tolerance from zero, and its whole time is divided by its own
    /// iterations.
    pub fn cg(&self, runner: &mut Runner) -> Result<()> {
        for (case, mesh) in [
            ("poisson32", Some((Mesh7(32), 1))),
            ("poisson200", Some((Mesh7(200), 1))),
            ("mesh27-3x3", Some((Mesh27(80), 3))),
            ("bcsstk16", None),
        ] {
            if !case.contains(&runner.only) {
                continue;
            }
            let system = match mesh {
                Some((generator, block_dim)) => {
                    System::diffusion(&runner.pattern(generator), block_dim)
                }
                None => System::read(self, &data_folder()?.join("matrices/bcsstk16.mtx.gz"))?,
            };
            let (a, [b, x]) = system.upload_own(self)?;
            let mut options = IterativeSolverOptions::default();
            options.method = KrylovMethod::ConjugateGradient;
            options.preconditioner = Preconditioner::Jacobi;
            options.tolerance = Some(TOLERANCE);
            let start = Instant::now();
            let mut iterations = 0;
            let mut ways = Vec::new();
            let solver = IterativeSolver::new(&a, &options, None)?;
            let setup_ms = start.elapsed().as_secs_f64() * 1e3;
            let ms = long_call(
                &self.stream,
                || Ok(x.clear(None)?),
                || {
                    Ok(solver
                        .solve(&b, &x)
                        .map(|result| iterations = result.iterations)?)
                },
            )?;
            print!("set-up {setup_ms:.1} ms, {iterations} iterations");
            if let Some(peer) = &self.cusparse {
                let inverse = |row| {
                    system
                        .row(row)
                        .find(|entry| entry.0 == row)
                        .map_or(1.0, |entry| 1.0 / entry.1)
                };
                let jacobi = Buffer::from_slice(
                    self.stream.device(),
                    &(0..system.b.len())
                        .into_par_iter()
                        .map(inverse)
                        .collect::<Vec<_>>(),
                )?;
                let (a, [b, x]) = system.upload(self)?;
                let (name, ms, iterations) = self.time_peer_cg(peer, &a, [&jacobi, &b, &x])?;
                print!(", the peer's {iterations}");
                ways.push(Way {
                    name,
                    ms: ms / iterations as f64,
                    error: system.residual(&x, false)?,
                    is_peer: true,
                });
            }
            println!();
            let device = self.stream.device();
            let error = system.residual(&x, false)?;
            let ms = ms / iterations as f64;
            runner.report.add(
                "cg",
                Measurement {
                    case: case.into(),
                    device,
                    ms,
                    error,
                    floor_ms: None,
                    plan: None,
                    ways,
                },
            )?;
        }
        runner.report.summarise();
        Ok(())
    }
}
