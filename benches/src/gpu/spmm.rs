//! The suites with dense operands. Errors are taken over an even sample of each result's rows.

use ashlar::DenseLayout::{self, ColumnMajor, RowMajor};
use ashlar::{
    BsrMatrix, BsrShape, Buffer, DenseView, Scalar, SpmmOptions, SpmmPlan, f16, sddmm, to_dense,
};
use rayon::prelude::*;

use super::Gpu;
use super::convert::copy;
use super::cusparse::Matrix;
use crate::Result;
use crate::patterns::Generator::{self, Mesh27, Pruned, Rmat};
use crate::patterns::Pattern;
use crate::report::{Measurement, Way};
use crate::suites::Runner;
use crate::timing::{median, samples};

/// Every so many rows are checked.
const SAMPLE: usize = 61;

/// The one suite whose plans may round.
const TF32_SUITE: &str = "spmm-tf32";

const CSR_ALGORITHMS: [(&str, i32); 3] = [
    ("cusparse-csr1", 4),
    ("cusparse-csr2", 6),
    ("cusparse-csr3", 12),
];

/// A dense matrix on the host, by row and column.
fn download<T: Scalar>(
    view: &DenseView<T>,
) -> Result<impl Fn(usize, usize) -> f64 + Sync + use<T>> {
    let values = view.buffer().to_vec()?;
    let stride = view.leading_dimension();
    let layout = view.layout();
    Ok(move |row: usize, column: usize| {
        values[if layout == RowMajor {
            row * stride + column
        } else {
            column * stride + row
        }]
        .to_complex()
        .re
    })
}

fn relative_error(found: impl Iterator<Item = f64>, exact: &[f64]) -> f64 {
    let wrong: f64 = found
        .zip(exact)
        .map(|(found, exact)| (found - exact).powi(2))
        .sum();
    (wrong / exact.iter().map(|exact| exact * exact).sum::<f64>()).sqrt()
}

fn entries(pattern: &Pattern, row: usize) -> std::ops::Range<usize> {
    pattern.offsets[row] as usize..pattern.offsets[row + 1] as usize
}

impl Gpu {
    pub fn spmm(&self, runner: &mut Runner) -> Result<()> {
        for layout in [RowMajor, ColumnMajor] {
            for (generator, block_dim, n) in [
                (Mesh27(100), 1, 32),
                (Rmat(20), 1, 32),
                (Rmat(20), 1, 128),
                (Mesh27(64), 4, 32),
            ] {
                self.spmm_case::<f32>(runner, "spmm", generator, block_dim, n, layout, |_, _| {
                    Ok(None)
                })?;
            }
            for (generator, block_dim, n) in [(Mesh27(64), 3, 8), (Mesh27(50), 6, 32)] {
                self.spmm_case::<f64>(runner, "spmm", generator, block_dim, n, layout, |_, _| {
                    Ok(None)
                })?;
            }
        }
        runner.report.summarise();
        Ok(())
    }

    pub fn spmm_tensor(&self, runner: &mut Runner) -> Result<()> {
        const SIZE: usize = 16384;
        for (layout, block_dim) in [RowMajor, ColumnMajor]
            .into_iter()
            .flat_map(|layout| [16, 32, 64].map(|block_dim| (layout, block_dim)))
        {
            self.spmm_case::<f16>(
                runner,
                "spmm-tensor",
                Pruned((SIZE / block_dim) as u64),
                block_dim,
                512,
                layout,
                |a, dense| {
                    let whole = self.dense(SIZE, SIZE, RowMajor)?;
                    to_dense(a, &whole, None)?;
                    self.time_cublas(&whole.buffer(), dense).map(Some)
                },
            )?;
        }
        runner.report.summarise();
        Ok(())
    }

    /// Large blocks of floats and doubles, which have no target.
    pub fn spmm_blocks(&self, runner: &mut Runner) -> Result<()> {
        for (block_dim, n) in [(16, 8), (16, 32), (16, 256), (32, 256)] {
            let generator = Pruned((8192 / block_dim) as u64);
            self.spmm_case::<f64>(
                runner,
                "spmm-blocks",
                generator,
                block_dim,
                n,
                RowMajor,
                |_, _| Ok(None),
            )?;
            for suite in ["spmm-blocks", TF32_SUITE] {
                self.spmm_case::<f32>(runner, suite, generator, block_dim, n, RowMajor, |_, _| {
                    Ok(None)
                })?;
            }
        }
        runner.report.summarise();
        Ok(())
    }

    /// Random values, other than the sparse matrix's.
    fn dense<T: Scalar>(
        &self,
        rows: usize,
        cols: usize,
        layout: DenseLayout,
    ) -> Result<DenseView<T>> {
        Ok(DenseView::new(
            &copy(&self.noise(rows * cols + 99)?.slice(99, rows * cols)?)?,
            rows,
            cols,
            layout,
            None,
        )?)
    }

    #[expect(clippy::too_many_arguments, reason = "they are the columns of a case")]
    fn spmm_case<T: Scalar>(
        &self,
        runner: &mut Runner,
        suite: &str,
        generator: Generator,
        block_dim: usize,
        n: usize,
        layout: DenseLayout,
        dense_peer: impl Fn(&BsrMatrix<T>, [&DenseView<T>; 2]) -> Result<Option<f64>>,
    ) -> Result<()> {
        let case = format!(
            "{}-{block_dim}x{block_dim}-{}-n{n}-{}",
            generator.name(),
            T::TYPE,
            if layout == RowMajor { "row" } else { "col" }
        );
        if !case.contains(&runner.only) {
            return Ok(());
        }
        let pattern = runner.pattern(generator);
        let mut source = self.upload::<T>(&pattern)?;
        let size = pattern.cols * block_dim;
        source.shape = BsrShape::new(pattern.cols, pattern.cols, block_dim, block_dim);
        source.values = self.noise(pattern.columns.len() * block_dim * block_dim)?;
        let Matrix {
            shape,
            offsets,
            columns,
            values,
        } = source.copied()?;
        let a = BsrMatrix::new(shape, &offsets, &columns, &values, None)?;
        let b = self.dense(size, n, layout)?;
        let c = self.dense(size, n, layout)?;

        let values = values.to_vec()?;
        let input = download(&b)?;
        let sampled: Vec<_> = (0..size)
            .step_by(SAMPLE)
            .flat_map(|row| (0..n).map(move |column| (row, column)))
            .collect();
        let exact_at = |&(row, column): &(usize, usize)| -> f64 {
            let term = |block: usize, k: usize| {
                values[(block * block_dim + row % block_dim) * block_dim + k]
                    .to_complex()
                    .re
                    * input(pattern.columns[block] as usize * block_dim + k, column)
            };
            entries(&pattern, row / block_dim)
                .flat_map(|block| (0..block_dim).map(move |k| term(block, k)))
                .sum()
        };
        let exact: Vec<_> = sampled.par_iter().map(exact_at).collect();
        let judge = || -> Result<f64> {
            let found = download(&c)?;
            c.buffer().clear(None)?;
            Ok(relative_error(
                sampled.iter().map(|&(row, column)| found(row, column)),
                &exact,
            ))
        };

        let mut options = SpmmOptions::default();
        options.allow_tf32 = suite == TF32_SUITE;
        let plan = SpmmPlan::new(&a, &options)?;
        let ms = median(samples(&self.stream, || {
            Ok(plan.execute(&b, &c, T::one().widen(), T::zero().widen(), None)?)
        })?);
        let error = judge()?;
        let mut ways = Vec::new();
        let mut note = |name, ms: Option<f64>| -> Result<()> {
            ms.map_or(Ok(()), |ms| {
                judge().map(|error| {
                    ways.push(Way {
                        name,
                        ms,
                        error,
                        is_peer: true,
                    })
                })
            })
        };
        note("cublas-dense", dense_peer(&a, [&b, &c])?)?;
        if let Some(peer) = &self.cusparse {
            let expanded = (block_dim > 1).then(|| self.expand(&source)).transpose()?;
            // On large 16-bit blocks these are 10 to 1,000 times slower than the dense product, and
            // would take minutes.
            for (name, algorithm) in CSR_ALGORITHMS.into_iter().filter(|_| size_of::<T>() > 2) {
                note(
                    name,
                    self.time_generic(
                        peer,
                        "SpMM",
                        algorithm,
                        expanded.as_ref().unwrap_or(&source),
                        [&b, &c],
                    )?,
                )?;
            }
            note(
                "cusparse-bsr",
                expanded
                    .and_then(|_| {
                        self.time_generic(peer, "SpMM", 0, &source, [&b, &c])
                            .transpose()
                    })
                    .transpose()?,
            )?;
            note("cusparse-bsrmm", self.time_bsrmm(peer, &source, [&b, &c])?)?;
        }
        runner.report.add(
            suite,
            Measurement {
                case,
                device: self.stream.device(),
                ms,
                error,
                floor_ms: None,
                plan: None,
                ways,
            },
        )
    }

    /// A is row-major and B column-major, which suits both sides best.
    pub fn sddmm(&self, runner: &mut Runner) -> Result<()> {
        for (generator, k) in [
            (Rmat(20), 32),
            (Rmat(20), 128),
            (Mesh27(100), 32),
            (Mesh27(100), 128),
        ] {
            let case = format!("{}-f32-k{k}", generator.name());
            if !case.contains(&runner.only) {
                continue;
            }
            let pattern = runner.pattern(generator);
            let source = self.upload::<f32>(&pattern)?;
            let a = self.dense::<f32>(pattern.cols, k, RowMajor)?;
            let b = self.dense(k, pattern.cols, ColumnMajor)?;
            let c = source.to_csr()?;
            let left = download(&a)?;
            let right = download(&b)?;
            let sampled: Vec<_> = (0..pattern.cols)
                .step_by(SAMPLE)
                .flat_map(|row| entries(&pattern, row).map(move |entry| (row, entry)))
                .collect();
            let exact: Vec<f64> = sampled
                .par_iter()
                .map(|&(row, entry)| {
                    (0..k)
                        .map(|i| left(row, i) * right(i, pattern.columns[entry] as usize))
                        .sum()
                })
                .collect();
            let judge = |values: &Buffer<f32>| {
                values.to_vec().map(|found| {
                    relative_error(
                        sampled.iter().map(|&(_, entry)| found[entry].into()),
                        &exact,
                    )
                })
            };
            let ms = median(samples(&self.stream, || {
                Ok(sddmm(&a, &b, &c, 1.0, 0.0, None)?)
            })?);
            let mut ways = Vec::new();
            if let Some(peer_ms) = self.cusparse.as_ref().and_then(|peer| {
                self.time_generic(peer, "SDDMM", 0, &source, [&a, &b])
                    .transpose()
            }) {
                ways.push(Way {
                    name: "cusparse",
                    ms: peer_ms?,
                    error: judge(&source.values)?,
                    is_peer: true,
                });
            }
            let device = self.stream.device();
            let error = judge(&c.values())?;
            runner.report.add(
                "sddmm",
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
}
