//! The sum suite. Ashlar's time includes making its result and its scratch; the peer's does not.

use std::ptr::null_mut;

use ashlar::algebra::{self, MatrixSum};
use ashlar::{Buffer, CsrMatrix, Scalar, SparseMatrix, vectors};

use super::cusparse::{Cusparse, Handle, Matrix, type_of};
use super::{Gpu, address, distance, times};
use crate::Result;
use crate::patterns::Generator;
use crate::peer::{call, check};
use crate::report::{Measurement, Way};
use crate::suites::Runner;
use crate::timing::long_call;

fn factors<T: Scalar>() -> [T; 2] {
    [2.0, -0.5].map(|factor| T::from_complex(factor.into()))
}

impl Gpu {
    pub fn sum(&self, runner: &mut Runner) -> Result<()> {
        self.sum_as::<f32>(runner)?;
        self.sum_as::<f64>(runner)?;
        runner.report.summarise();
        Ok(())
    }

    fn sum_as<T: Scalar>(&self, runner: &mut Runner) -> Result<()> {
        let mut matrix = |generator| self.upload::<T>(&runner.pattern(generator))?.to_csr();
        let stiffness = matrix(Generator::Mesh27(100))?;
        let mass = matrix(Generator::Mesh27(100))?;
        let star = matrix(Generator::Mesh7(100))?;
        let uniform = matrix(Generator::ThinUniform)?;
        let graph = matrix(Generator::Rmat(20))?;
        let identity = algebra::identity(graph.device(), graph.rows(), None)?;
        for (name, a, b) in [
            ("mesh27+mesh27", &stiffness, &mass),
            ("mesh27+mesh7", &stiffness, &star),
            ("uniform+transpose", &uniform, &uniform.transpose()?),
            ("rmat20+identity", &graph, &identity),
            ("rmat20+uniform", &graph, &uniform),
        ] {
            let case = format!("{name}-{}", T::TYPE);
            if case.contains(&runner.only) {
                runner.report.add("sum", self.measure_sum(case, a, b)?)?;
            }
        }
        Ok(())
    }

    fn measure_sum<T: Scalar>(
        &self,
        case: String,
        a: &CsrMatrix<T>,
        b: &CsrMatrix<T>,
    ) -> Result<Measurement> {
        let [alpha, beta] = factors::<T>().map(T::widen);
        let x = self.noise(a.cols())?;
        let exact = times(b, &x)?;
        vectors::axpby(alpha, &times(a, &x)?, beta, &exact, None)?;
        let error = |sum: &dyn SparseMatrix<T>| distance(&times(sum, &x)?, &exact);
        let add = || Ok(algebra::add(alpha, a, beta, b, None)?);
        let (sum, peak) = self.peak_memory(add)?;
        let bytes = |matrix: &CsrMatrix<T>| 4 * matrix.rows() + (4 + size_of::<T>()) * matrix.nnz();
        println!(
            "{case}: a result of {} MB; {} MB at the peak",
            bytes(&sum) / 1_000_000,
            peak / 1_000_000
        );
        let ms = long_call(&self.stream, || Ok(()), || add().map(drop))?;
        let plan = MatrixSum::new(a, b)?;
        let mut ways = vec![Way {
            name: "ashlar-new-values",
            ms: long_call(
                &self.stream,
                || Ok(()),
                || Ok(plan.execute(alpha, beta, None)?),
            )?,
            error: error(&plan.matrix())?,
            is_peer: false,
        }];
        if let Some(cusparse) = &self.cusparse {
            let [a, b] = [a, b].map(|term| Matrix::of_csr(term).copied());
            let (ms, result) = self.peer_sum(cusparse, &a?, &b?, sum.nnz())?;
            ways.push(Way {
                name: "cusparse-csrgeam2",
                ms,
                error: error(&result.to_csr()?)?,
                is_peer: true,
            });
        }
        Ok(Measurement {
            case,
            device: a.device(),
            ms,
            error: error(&sum)?,
            floor_ms: Some((bytes(a) + bytes(b) + bytes(&sum)) as f64 / self.bytes_per_ms),
            plan: None,
            ways,
        })
    }

    /// The sum of so many entries, and the time of counting them and computing them.
    fn peer_sum<T: Scalar>(
        &self,
        peer: &Cusparse,
        a: &Matrix<T>,
        b: &Matrix<T>,
        entries: usize,
    ) -> Result<(f64, Matrix<T>)> {
        let device = self.stream.device();
        let library = &peer.library;
        let result = Matrix {
            shape: a.shape,
            offsets: Buffer::zeros(device, a.offsets.len())?,
            columns: Buffer::zeros(device, entries)?,
            values: Buffer::zeros(device, entries)?,
        };
        let [m, n, in_a, in_b] = [
            a.shape.block_rows,
            a.shape.block_cols,
            a.columns.len(),
            b.columns.len(),
        ]
        .map(|size| size as i32);
        let [a, b, c] = [a, b, &result].map(Matrix::addresses);
        let [alpha, beta] = factors::<T>();
        let mut general = null_mut();
        // SAFETY: the signatures are those of cusparse.h, and every array has the size that it asks
        // for.
        unsafe {
            check(
                "cusparseCreateMatDescr",
                call!(library, "cusparseCreateMatDescr", &mut general => *mut Handle),
            )?;
            let stage = |suffix: &str, last: u64| -> Result<()> {
                let name = format!("cusparse{}csrgeam2{suffix}", type_of::<T>().1);
                let status = call!(library, &name, peer.handle => Handle, m => i32, n => i32,
                    &alpha => *const T, general => Handle, in_a => i32,
                    a[2] => u64, a[0] => u64, a[1] => u64,
                    &beta => *const T, general => Handle, in_b => i32,
                    b[2] => u64, b[0] => u64, b[1] => u64,
                    general => Handle, c[2] => u64, c[0] => u64, c[1] => u64, last => u64);
                check(&name, status)
            };
            let mut bytes = 0usize;
            stage("_bufferSizeExt", &raw mut bytes as u64)?;
            let workspace = Buffer::<u8>::zeros(device, bytes + 16)?;
            let scratch = address(&workspace);
            let both_stages = || {
                let mut found = 0;
                let status = call!(library, "cusparseXcsrgeam2Nnz", peer.handle => Handle,
                    m => i32, n => i32, general => Handle, in_a => i32, a[0] => u64, a[1] => u64,
                    general => Handle, in_b => i32, b[0] => u64, b[1] => u64,
                    general => Handle, c[0] => u64, &mut found => *mut i32, scratch => u64);
                check("cusparseXcsrgeam2Nnz", status)?;
                if found as usize != entries {
                    return Err(
                        format!("cuSPARSE finds {found} entries, and Ashlar {entries}").into(),
                    );
                }
                stage("", scratch)
            };
            let ms = long_call(&self.stream, || Ok(()), both_stages)?;
            check(
                "cusparseDestroyMatDescr",
                call!(library, "cusparseDestroyMatDescr", general => Handle),
            )?;
            Ok((ms, result))
        }
    }
}
