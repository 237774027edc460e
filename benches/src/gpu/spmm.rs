//! The suites with dense operands. Errors are taken over an even sample of each result's rows.

use ashlar::DenseLayout::{self, ColumnMajor, RowMajor};
use ashlar::{BsrMatrix, BsrShape, Buffer, DenseView, Scalar, SpmmOptions, SpmmPlan, f16, sddmm, to_dense};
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

const CSR_ALGORITHMS: [(&str, i32); 3] = [("cusparse-csr1", 4), ("cusparse-csr2", 6), ("cusparse-csr3", 12)];

/// A dense matrix on the host, by row and column.
fn download<T: Scalar>(view: &DenseView<T>) -> Result<impl Fn(usize, usize) -> f64 + Sync + use<T>> {
    let (values, stride, layout) = (view.buffer().to_vec()?, view.leading_dimension(), view.layout());
    Ok(move |row: usize, column: usize| {
        values[if layout == RowMajor { row * stride + column } else { column * stride + row }].to_complex().re
    })
}

fn relative_error(found: impl Iterator<Item = f64>, exact: &[f64]) -> f64 {
    let wrong: f64 = found.zip(exact).map(|(found, exact)| (found - exact).powi(2)).sum();
    (wrong / exact.iter().map(|exact| exact * exact).sum::<f64>()).sqrt()
}

fn entries(pattern: &Pattern, row: usize) -> std::ops::Range<usize> {
    pattern.offsets[row] as usize..pattern.offsets[row + 1] as usize
}

impl Gpu {
    pub fn spmm(&self, runner: &mut Runner) -> Result<()> {
        for layout in [RowMajor, ColumnMajor] {
            for (generator, side, n) in
                [(Mesh27(100), 1, 32), (Rmat(20), 1, 32), (Rmat(20), 1, 128), (Mesh27(64), 4, 32)]
            {
                self.spmm_case::<f32>(runner, "spmm", generator, side, n, layout, |_, _| Ok(None))?;
            }
            for (generator, side, n) in [(Mesh27(64), 3, 8), (Mesh27(50), 6, 32)] {
                self.spmm_case::<f64>(runner, "spmm", generator, side, n, layout, |_, _| Ok(None))?;
            }
        }
        runner.report.summarise();
        Ok(())
    }

    pub fn spmm_tensor(&self, runner: &mut Runner) -> Result<()> {
        const SIZE: usize = 16384;
        for (layout, side) in
            [RowMajor, ColumnMajor].into_iter().flat_map(|layout| [16, 32, 64].map(|side| (layout, side)))
        {
            self.spmm_case::<f16>(
                runner,
                "spmm-tensor",
                Pruned((SIZE / side) as u64),
                side,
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
        for (side, n) in [(16, 8), (16, 32), (16, 256), (32, 256)] {
            let generator = Pruned((8192 / side) as u64);
            self.spmm_case::<f64>(runner, "spmm-blocks", generator, side, n, RowMajor, |_, _| Ok(None))?;
            for suite in ["spmm-blocks", TF32_SUITE] {
                self.spmm_case::<f32>(runner, suite, generator, side, n, RowMajor, |_, _| Ok(None))?;
            }
        }
        runner.report.summarise();
        Ok(())
    }

    /// Random values, other than the sparse matrix's.
    fn dense<T: Scalar>(&self, rows: usize, cols: usize, layout: DenseLayout) -> Result<DenseView<T>> {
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
        side: usize,
        n: usize,
        layout: DenseLayout,
        dense_peer: impl Fn(&BsrMatrix<T>, [&DenseView<T>; 2]) -> Result<Option<f64>>,
    ) -> Result<()> {
        let case = format!(
            "{}-{side}x{side}-{}-n{n}-{}",
            generator.name(),
            T::TYPE,
            if layout == RowMajor { "row" } else { "col" }
        );
        if !case.contains(&runner.only) {
            return Ok(());
        }
        let pattern = runner.pattern(generator);
        let (mut source, size) = (self.upload::<T>(&pattern)?, pattern.cols * side);
        (source.shape, source.values) = (
            BsrShape::new(pattern.cols, pattern.cols, side, side),
            self.noise(pattern.columns.len() * side * side)?,
        );
        let Matrix { shape, offsets, columns, values } = source.copied()?;
        let (a, b, c) = (
            BsrMatrix::new(shape, &offsets, &columns, &values, None)?,
            self.dense(size, n, layout)?,
            self.dense(size, n, layout)?,
        );

        let (values, input) = (values.to_vec()?, download(&b)?);
        let sampled: Vec<_> =
            (0..size).step_by(SAMPLE).flat_map(|row| (0..n).map(move |column| (row, column))).collect();
        let exact_at = |&(row, column): &(usize, usize)| -> f64 {
            let term = |block: usize, k: usize| {
                values[(block * side + row % side) * side + k].to_complex().re
                    * input(pattern.columns[block] as usize * side + k, column)
            };
            entries(&pattern, row / side).flat_map(|block| (0..side).map(move |k| term(block, k))).sum()
        };
        let exact: Vec<_> = sampled.par_iter().map(exact_at).collect();
        let judge = || -> Result<f64> {
            let found = download(&c)?;
            c.buffer().clear(None)?;
            Ok(relative_error(sampled.iter().map(|&(row, column)| found(row, column)), &exact))
        };

        let mut options = SpmmOptions::default();
        options.allow_tf32 = suite == TF32_SUITE;
        let plan = SpmmPlan::new(&a, &options)?;
        let ms = median(samples(&self.stream, || {
            Ok(plan.execute(&b, &c, T::one().widen(), T::zero().widen(), None)?)
        })?);
        let (error, mut ways) = (judge()?, Vec::new());
        let mut note = |name, ms: Option<f64>| -> Result<()> {
            ms.map_or(Ok(()), |ms| judge().map(|error| ways.push(Way { name, ms, error, is_peer: true })))
        };
        note("cublas-dense", dense_peer(&a, [&b, &c])?)?;
        if let Some(peer) = &self.cusparse {
            let expanded = (side > 1).then(|| self.expand(&source)).transpose()?;
            // On large 16-bit blocks these are 10 to 1,000 times slower than the dense product, and would take minutes.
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
                    .and_then(|_| self.time_generic(peer, "SpMM", 0, &source, [&b, &c]).transpose())
                    .transpose()?,
            )?;
            note("cusparse-bsrmm", self.time_bsrmm(peer, &source, [&b, &c])?)?;
        }
        runner.report.add(
            suite,
            Measurement { case, device: self.stream.device(), ms, error, floor_ms: None, plan: None, ways },
        )
    }

    /// A is row-major and B column-major, which suits both sides best.
    pub fn sddmm(&self, runner: &mut Runner) -> Result<()> {
        for (generator, k) in [(Rmat(20), 32), (Rmat(20), 128), (Mesh27(100), 32), (Mesh27(100), 128)] {
            let case = format!("{}-f32-k{k}", generator.name());
            if !case.contains(&runner.only) {
                continue;
            }
            let pattern = runner.pattern(generator);
            let (source, a, b) = (
                self.upload::<f32>(&pattern)?,
                self.dense::<f32>(pattern.cols, k, RowMajor)?,
                self.dense(k, pattern.cols, ColumnMajor)?,
            );
            let (c, left, right) = (source.to_csr()?, download(&a)?, download(&b)?);
            let sampled: Vec<_> = (0..pattern.cols)
                .step_by(SAMPLE)
                .flat_map(|row| entries(&pattern, row).map(move |entry| (row, entry)))
                .collect();
            let exact: Vec<f64> = sampled
                .par_iter()
                .map(|&(row, entry)| {
                    (0..k).map(|i| left(row, i) * right(i, pattern.columns[entry] as usize)).sum()
                })
                .collect();
            let judge = |values: &Buffer<f32>| {
                values.to_vec().map(|found| {
                    relative_error(sampled.iter().map(|&(_, entry)| found[entry].into()), &exact)
                })
            };
            let ms = median(samples(&self.stream, || Ok(sddmm(&a, &b, &c, 1.0, 0.0, None)?))?);
            let mut ways = Vec::new();
            if let Some(peer_ms) = self
                .cusparse
                .as_ref()
                .and_then(|peer| self.time_generic(peer, "SDDMM", 0, &source, [&a, &b]).transpose())
            {
                ways.push(Way {
                    name: "cusparse",
                    ms: peer_ms?,
                    error: judge(&source.values)?,
                    is_peer: true,
                });
            }
            let (device, error) = (self.stream.device(), judge(&c.values())?);
            runner
                .report
                .add("sddmm", Measurement { case, device, ms, error, floor_ms: None, plan: None, ways })?;
        }
        runner.report.summarise();
        Ok(())
    }
}
