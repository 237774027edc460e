//! The spgemm suite. Ashlar's time is the whole call; the peer's is its compute step alone.

use std::ptr::null_mut;

use ashlar::{
    BsrShape, Buffer, CsrMatrix, Operation, Scalar, SparseMatrix, SpgemmPlan, spgemm, spmv,
};

use super::cusparse::{Cusparse, Handle, INDEX_32, Matrix, type_of};
use super::{Gpu, address};
use crate::Result;
use crate::patterns::{Generator, Pattern};
use crate::peer::{call, check};
use crate::report::{Measurement, Way};
use crate::suites::Runner;
use crate::timing::long_call;

/// cuSPARSE's numbers for no transpose, indices from 0, and the default algorithm.
const ZERO: i32 = 0;

impl Gpu {
    pub fn spgemm(&self, runner: &mut Runner) -> Result<()> {
        for generator in [
            Generator::Mesh27(64),
            Generator::ThinUniform,
            Generator::LowerRmat(16),
        ] {
            let case = format!("{}-f32", generator.name());
            let device = self.stream.device();
            if !case.contains(&runner.only) {
                continue;
            }
            let pattern = runner.pattern(generator);
            let source = self.upload::<f32>(&pattern)?;
            let a = source.to_csr()?;
            let values = source.values.to_vec()?;
            let (product, bytes) = self.peak_memory(|| Ok(spgemm(&a, &a, 1.0, None)?))?;
            let entries = product.nnz();
            let error = self.square_error(&pattern, &values, &product)?;
            drop(product);
            let ms = long_call(
                &self.stream,
                || Ok(()),
                || Ok(spgemm(&a, &a, 1.0, None).map(drop)?),
            )?;
            let plan = SpgemmPlan::new(&a, &a)?;
            let again = long_call(&self.stream, || Ok(()), || Ok(plan.execute(1.0, None)?))?;
            let mut ways = vec![Way {
                name: "ashlar-new-values",
                ms: again,
                error: self.square_error(&pattern, &values, &plan.matrix())?,
                is_peer: false,
            }];
            if let Some(cusparse) = &self.cusparse {
                let (ms, product) = self.peer_product(cusparse, &source, &source)?;
                let error = if product.columns.len() == entries {
                    self.square_error(&pattern, &values, &product.to_csr()?)?
                } else {
                    1.0
                };
                ways.push(Way {
                    name: "cusparse-compute",
                    ms,
                    error,
                    is_peer: true,
                });
            }
            println!(
                "{case}: {entries} entries in {} MB; {} MB at the peak",
                8 * entries / 1_000_000,
                bytes / 1_000_000
            );
            runner.report.add(
                "spgemm",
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

    /// How far the square times a random vector is from A (A x) in double precision.
    fn square_error(
        &self,
        pattern: &Pattern,
        values: &[f32],
        square: &CsrMatrix<f32>,
    ) -> Result<f64> {
        let x = self.noise::<f32>(square.cols())?;
        let y = Buffer::zeros(square.device(), square.rows())?;
        spmv(square, &x, &y, 1.0, 0.0, Operation::None, None)?;
        let times = |x: Vec<f64>| -> Vec<f64> {
            let term = |entry: i32| {
                f64::from(values[entry as usize]) * x[pattern.columns[entry as usize] as usize]
            };
            pattern
                .offsets
                .windows(2)
                .map(|ends| (ends[0]..ends[1]).map(term).sum())
                .collect()
        };
        let exact = times(times(x.to_vec()?.into_iter().map(f64::from).collect()));
        let wrong: f64 = y
            .to_vec()?
            .into_iter()
            .zip(&exact)
            .map(|(found, exact)| (f64::from(found) - exact).powi(2))
            .sum();
        Ok((wrong / exact.iter().map(|exact| exact * exact).sum::<f64>()).sqrt())
    }

    /// A B, and the time of its compute step.
    pub fn peer_product<T: Scalar>(
        &self,
        peer: &Cusparse,
        a: &Matrix<T>,
        b: &Matrix<T>,
    ) -> Result<(f64, Matrix<T>)> {
        let library = &peer.library;
        let device = self.stream.device();
        let rows = a.shape.block_rows;
        let shape = BsrShape::new(rows, b.shape.block_cols, 1, 1);
        let data_type = type_of::<T>().0;
        let [mut first, mut second, mut product, mut state] = [null_mut(); 4];
        let offsets = Buffer::<i32>::zeros(device, rows + 1)?;
        // SAFETY: the signatures are those of cusparse.h, and every array has the size that it asks
        // for.
        unsafe {
            for (descriptor, shape, count, arrays) in [
                (&mut first, a.shape, a.columns.len(), a.addresses()),
                (&mut second, b.shape, b.columns.len(), b.addresses()),
                (&mut product, shape, 0, [address(&offsets), 0, 0]),
            ] {
                check(
                    "cusparseCreateCsr",
                    call!(library, "cusparseCreateCsr", descriptor => *mut Handle,
                        shape.block_rows => usize, shape.block_cols => usize, count => usize,
                        arrays[0] => u64, arrays[1] => u64, arrays[2] => u64, INDEX_32 => i32,
                        INDEX_32 => i32, ZERO => i32, data_type => i32),
                )?;
            }
            check(
                "cusparseSpGEMM_createDescr",
                call!(library, "cusparseSpGEMM_createDescr", &mut state => *mut Handle),
            )?;
            // The last step ignores the two arguments that it does not have.
            let step = |name: &str, bytes: &mut usize, workspace: u64| -> Result<()> {
                check(
                    name,
                    call!(library, name, peer.handle => Handle, ZERO => i32, ZERO => i32,
                        &T::one() => *const T, first => Handle, second => Handle,
                        &T::zero() => *const T, product => Handle, data_type => i32, ZERO => i32,
                        state => Handle, bytes => *mut usize, workspace => u64),
                )
            };
            let sized = |name: &str| -> Result<_> {
                let mut bytes = 0;
                step(name, &mut bytes, 0)?;
                let workspace = Buffer::<u8>::zeros(device, bytes + 16)?;
                step(name, &mut bytes, address(&workspace)).map(|()| (bytes, workspace))
            };
            let _estimate = sized("cusparseSpGEMM_workEstimation")?;
            let (mut bytes, workspace) = sized("cusparseSpGEMM_compute")?;
            let ms = long_call(
                &self.stream,
                || Ok(()),
                || step("cusparseSpGEMM_compute", &mut bytes, address(&workspace)),
            )?;

            let mut sizes = [0usize; 3];
            let [height, width, count] = sizes.each_mut();
            check(
                "cusparseSpMatGetSize",
                call!(library, "cusparseSpMatGetSize", product => Handle, height => *mut usize,
                    width => *mut usize, count => *mut usize),
            )?;
            let result = Matrix {
                shape,
                offsets,
                columns: Buffer::zeros(device, sizes[2])?,
                values: Buffer::zeros(device, sizes[2])?,
            };
            let to = result.addresses();
            check(
                "cusparseCsrSetPointers",
                call!(library, "cusparseCsrSetPointers", product => Handle, to[0] => u64,
                    to[1] => u64, to[2] => u64),
            )?;
            step("cusparseSpGEMM_copy", &mut 0, 0)?;
            self.stream.synchronize()?;
            for (name, descriptor) in [
                ("cusparseSpGEMM_destroyDescr", state),
                ("cusparseDestroySpMat", first),
                ("cusparseDestroySpMat", second),
                ("cusparseDestroySpMat", product),
            ] {
                check(name, call!(library, name, descriptor => Handle))?;
            }
            Ok((ms, result))
        }
    }
}
