//! The cpu-spmm suite. B's columns are multiples of one random vector, and the last column of C is
//! checked.

use std::thread;

use ashlar::DenseLayout::{self, ColumnMajor, RowMajor};
use ashlar::{
    BlockOrder, BsrMatrix, Buffer, Complex64, DenseView, Device, Scalar, SpmmOptions, SpmmPlan,
};

use super::{Cpu, PAUSE};
use crate::Result;
use crate::case::{Call, Case};
use crate::patterns::Generator::{self, Mesh27, Rmat};
use crate::report::{Measurement, Way};
use crate::suites::Runner;
use crate::timing::long_call;

impl Cpu {
    pub fn spmm(&self, runner: &mut Runner) -> Result<()> {
        for layout in [RowMajor, ColumnMajor] {
            for (generator, block_dim) in [(Mesh27(46), 1), (Rmat(17), 1), (Mesh27(30), 4)] {
                self.spmm_case::<f32>(runner, generator, block_dim, 32, layout)?;
            }
            self.spmm_case::<f64>(runner, Mesh27(30), 3, 8, layout)?;
            self.spmm_case::<f64>(runner, Mesh27(23), 6, 32, layout)?;
        }
        runner.report.summarise();
        Ok(())
    }

    fn spmm_case<T: Scalar>(
        &self,
        runner: &mut Runner,
        generator: Generator,
        block_dim: usize,
        n: usize,
        layout: DenseLayout,
    ) -> Result<()> {
        let name = format!(
            "{}-{block_dim}x{block_dim}-{}-n{n}-{}",
            generator.name(),
            T::TYPE,
            if layout == RowMajor { "row" } else { "col" }
        );
        if !name.contains(&runner.only) {
            return Ok(());
        }
        let device = Device::cpu();
        let case = Case::<T>::new(
            name,
            Call::Planned,
            runner.pattern(generator),
            (block_dim, block_dim, BlockOrder::RowMajor),
            None,
        );
        let size = case.rows();
        let split = |i: usize| {
            if layout == RowMajor {
                (i / n, i % n)
            } else {
                (i % size, i / size)
            }
        };
        let scaled = |(row, column): (usize, usize)| {
            case.x[row] * T::from_complex(Complex64::from((column + 1) as f64 / n as f64))
        };
        let view = |values: Vec<T>| {
            DenseView::new(&Buffer::from_slice(device, &values)?, size, n, layout, None)
        };
        let b = view((0..size * n).map(split).map(scaled).collect())?;
        let c = view(vec![T::zero(); size * n])?;
        let time = |call: &dyn Fn() -> Result<()>| -> Result<(f64, f64)> {
            c.buffer().clear(None)?;
            thread::sleep(PAUSE);
            let ms = long_call(&self.stream, || Ok(()), call)?;
            let last: Vec<_> = c
                .buffer()
                .to_vec()?
                .into_iter()
                .enumerate()
                .filter(|&(i, _)| split(i).1 == n - 1)
                .map(|found| found.1)
                .collect();
            Ok((ms, case.error(&Buffer::from_slice(device, &last)?)?))
        };

        let a = BsrMatrix::from_slices(
            device,
            case.shape,
            &case.pattern.offsets,
            &case.pattern.columns,
            &case.values(),
        )?;
        let plan = SpmmPlan::new(&a, &SpmmOptions::default())?;
        let (ms, error) =
            time(&|| Ok(plan.execute(&b, &c, T::one().widen(), T::zero().widen(), None)?))?;
        let mut ways = Vec::new();
        for product in self
            .mkl
            .as_ref()
            .map_or(Ok(Vec::new()), |mkl| mkl.prepare(&case))?
        {
            if let Some(multiply) = product.with_dense(&b, &c)? {
                let (ms, error) = time(&multiply)?;
                ways.push(Way {
                    name: product.name,
                    ms,
                    error,
                    is_peer: true,
                });
            }
        }
        runner.report.add(
            "cpu-spmm",
            Measurement {
                case: case.name.clone(),
                device,
                ms,
                error,
                floor_ms: None,
                plan: None,
                ways,
            },
        )
    }
}
