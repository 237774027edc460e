//! The dense suite: the inner products A' B, the combinations A S and the updates C + A S of tall,
//! thin matrices, beside cuBLAS.

use std::ptr::null_mut;

use ashlar::DenseLayout::{self, ColumnMajor, RowMajor};
use ashlar::dense::{multiply, multiply_adjoint};
use ashlar::{DenseView, Scalar};

use super::convert::copy;
use super::cusparse::{Handle, type_of};
use super::{Gpu, address, distance};
use crate::Result;
use crate::peer::{self, call, check};
use crate::report::{Measurement, Way};
use crate::suites::Runner;
use crate::timing::{median, samples};

/// A tall operand has so many bytes, which no cache holds.
const TALL_BYTES: usize = 512 << 20;

/// Up to so many columns, memory and not arithmetic should set the time.
const THIN: usize = 32;

impl Gpu {
    pub fn dense_products(&self, runner: &mut Runner) -> Result<()> {
        for (suite, widths) in [
            ("dense", &[1, 2, 4, 7, 8, 12, 16, 21, 24, THIN][..]),
            ("dense-wide", &[64, 256]),
        ] {
            for &cols in widths {
                for layout in [ColumnMajor, RowMajor] {
                    self.dense_as::<f32>(runner, suite, cols, layout)?;
                    self.dense_as::<f64>(runner, suite, cols, layout)?;
                }
            }
            runner.report.summarise();
        }
        Ok(())
    }

    fn dense_as<T: Scalar>(
        &self,
        runner: &mut Runner,
        suite: &str,
        cols: usize,
        layout: DenseLayout,
    ) -> Result<()> {
        // With an odd number of rows, most columns are not aligned.
        let rows = (TALL_BYTES / size_of::<T>() / cols).next_multiple_of(4) + cols % 2;
        let random = |rows: usize, seed: u64| -> Result<_> {
            let values = ashlar::Buffer::<T>::zeros(self.stream.device(), rows * cols)?;
            ashlar::vectors::fill_random(&values, seed, None)?;
            Ok(DenseView::new(&values, rows, cols, layout, None)?)
        };
        for (name, takes_adjoint, beta) in [
            ("inner", true, T::zero()),
            ("combine", false, T::zero()),
            ("update", false, T::one()),
        ] {
            let order = if layout == RowMajor { "rows" } else { "cols" };
            let case = format!("{name}-{cols}-{order}-{}", T::TYPE);
            if !case.contains(&runner.only) || cols == 1 && layout == RowMajor {
                continue;
            }
            let [b_rows, c_rows] = if takes_adjoint {
                [rows, cols]
            } else {
                [cols, rows]
            };
            let [a, b, c] = [random(rows, 1)?, random(b_rows, 2)?, random(c_rows, 3)?];
            let passes = if beta.is_zero() { 2 } else { 3 };
            let own = if takes_adjoint {
                multiply_adjoint
            } else {
                multiply
            };
            let run = || Ok(own(&a, &b, &c, T::one().widen(), beta.widen(), None)?);
            let ms = median(samples(&self.stream, run)?);
            let result = copy(&c.buffer())?;
            ashlar::vectors::fill_random(&c.buffer(), 3, None)?;
            let peer_ms = self.time_gemm([&a, &b, &c], takes_adjoint, beta)?;
            // Both have made as many calls from the same start. Each is held against the other.
            let error = distance(&result, &c.buffer())?;
            let measurement = Measurement {
                case,
                device: self.stream.device(),
                ms,
                error,
                floor_ms: Some(
                    ((passes * rows + cols) * cols * size_of::<T>()) as f64 / self.bytes_per_ms,
                ),
                plan: None,
                ways: vec![Way {
                    name: "cublas-gemm",
                    ms: peer_ms,
                    error,
                    is_peer: true,
                }],
            };
            runner.report.add(suite, measurement)?;
        }
        Ok(())
    }

    /// The operands share a layout.
    fn time_gemm<T: Scalar>(
        &self,
        [a, b, c]: [&DenseView<T>; 3],
        takes_adjoint: bool,
        beta: T,
    ) -> Result<f64> {
        let library = peer::load(&peer::CUBLAS)?;
        let name = format!("cublas{}gemm_v2", type_of::<T>().1);
        let operand = |view: &DenseView<T>, is_transposed: bool| {
            (
                i32::from(is_transposed),
                address(&view.buffer()),
                view.leading_dimension() as i32,
            )
        };
        // cuBLAS is column-major, so for row-major operands it forms the transpose.
        let (first, second, m, n) = match c.layout() {
            RowMajor => (
                operand(b, false),
                operand(a, takes_adjoint),
                c.cols(),
                c.rows(),
            ),
            _ => (
                operand(a, takes_adjoint),
                operand(b, false),
                c.rows(),
                c.cols(),
            ),
        };
        let (_, result, result_step) = operand(c, false);
        let mut handle = null_mut();
        // SAFETY: the signatures are those of cublas_api.h, and the arrays have these sizes.
        unsafe {
            check(
                "cublasCreate",
                call!(library, "cublasCreate_v2", &mut handle => *mut Handle),
            )?;
            let stream = self.stream.as_raw();
            check(
                "cublasSetStream",
                call!(library, "cublasSetStream_v2", handle => Handle, stream => Handle),
            )?;
            let times = samples(&self.stream, || {
                let status = call!(library, &name, handle => Handle, first.0 => i32, second.0 => i32,
                    m as i32 => i32, n as i32 => i32, b.rows() as i32 => i32, &T::one() => *const T,
                    first.1 => u64, first.2 => i32, second.1 => u64, second.2 => i32,
                    &beta => *const T, result => u64, result_step => i32);
                check(&name, status)
            });
            check(
                "cublasDestroy",
                call!(library, "cublasDestroy_v2", handle => Handle),
            )?;
            Ok(median(times?))
        }
    }
}
