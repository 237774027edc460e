//! cuSPARSE's products with dense matrices, each after its own preprocessing, and cuBLAS's dense
//! one.

use std::ptr::null_mut;

use ashlar::{Buffer, DenseLayout, DenseView, ElementType, Scalar, f16};

use super::cusparse::{Cusparse, Handle, INDEX_32, Matrix, type_of};
use super::{Gpu, address};
use crate::Result;
use crate::peer::{self, call, check};
use crate::timing::{median, samples};

/// No transpose, and indices from 0.
const ZERO: i32 = 0;
const NOT_SUPPORTED: i32 = 10;

/// cuSPARSE's numbers for the two layouts.
fn order(layout: DenseLayout) -> i32 {
    if layout == DenseLayout::ColumnMajor {
        1
    } else {
        2
    }
}

impl Gpu {
    /// Times SpMM or SDDMM, whose operands are the sparse matrix and the dense ones, the result
    /// last. `None` if cuSPARSE has no such product.
    pub fn time_generic<T: Scalar>(
        &self,
        peer: &Cusparse,
        routine: &str,
        algorithm: i32,
        a: &Matrix<T>,
        dense: [&DenseView<T>; 2],
    ) -> Result<Option<f64>> {
        let library = &peer.library;
        let data_type = type_of::<T>().0;
        let arrays = a.addresses();
        let block_dim = a.shape.row_block_dim;
        let [rows, cols, count] = [a.shape.block_rows, a.shape.block_cols, a.columns.len()];
        let mut descriptors = [null_mut(); 3];
        let [sparse, first, second] = descriptors.each_mut();
        // SAFETY: the signatures are those of cusparse.h, and every array has the size that it asks
        // for.
        unsafe {
            check(
                "describing a matrix to cuSPARSE",
                match block_dim {
                    1 => {
                        call!(library, "cusparseCreateCsr", sparse => *mut Handle, rows => usize,
                            cols => usize, count => usize, arrays[0] => u64,
                    arrays[1] => u64, arrays[2] => u64, INDEX_32 => i32, INDEX_32 => i32,
                        ZERO => i32, data_type => i32)
                    }
                    _ => {
                        call!(library, "cusparseCreateBsr", sparse => *mut Handle, rows => usize,
                            cols => usize, count => usize, block_dim => usize, block_dim => usize,
                    arrays[0] => u64, arrays[1] => u64, arrays[2] => u64, INDEX_32 => i32,
                        INDEX_32 => i32, ZERO => i32, data_type => i32,
                    order(DenseLayout::RowMajor) => i32)
                    }
                },
            )?;
            for (descriptor, view) in [first, second].into_iter().zip(dense) {
                check(
                    "cusparseCreateDnMat",
                    call!(library, "cusparseCreateDnMat", descriptor => *mut Handle,
                        view.rows() => usize, view.cols() => usize,
                    view.leading_dimension() => usize, address(&view.buffer()) => u64,
                        data_type => i32, order(view.layout()) => i32),
                )?;
            }
            let [sparse, first, second] = descriptors;
            let operands = if routine == "SpMM" {
                descriptors
            } else {
                [first, second, sparse]
            };
            let factors = [T::one().widen(), T::zero().widen()];
            let stage = |suffix: &str, last: u64| -> Result<i32> {
                Ok(
                    call!(library, &format!("cusparse{routine}{suffix}"), peer.handle => Handle,
                        ZERO => i32, ZERO => i32, &factors[0] => *const T::Sum,
                    operands[0] => Handle, operands[1] => Handle, &factors[1] => *const T::Sum,
                        operands[2] => Handle, type_of::<T::Sum>().0 => i32,
                    algorithm => i32, last => u64),
                )
            };
            let mut bytes = 0usize;
            let mut ms = None;
            if stage("_bufferSize", &raw mut bytes as u64)? != NOT_SUPPORTED {
                let workspace = Buffer::<u8>::zeros(self.stream.device(), bytes + 16)?;
                // Some algorithms have nothing to do in this step.
                stage("_preprocess", address(&workspace))?;
                if stage("", address(&workspace))? != NOT_SUPPORTED {
                    ms = Some(median(samples(&self.stream, || {
                        check(routine, stage("", address(&workspace))?)
                    })?));
                }
            }
            for (name, descriptor) in [
                "cusparseDestroySpMat",
                "cusparseDestroyDnMat",
                "cusparseDestroyDnMat",
            ]
            .into_iter()
            .zip(descriptors)
            {
                check(name, call!(library, name, descriptor => Handle))?;
            }
            Ok(ms)
        }
    }

    /// The legacy product, which takes only blocks, in f32 or f64, and writes a column-major C.
    pub fn time_bsrmm<T: Scalar>(
        &self,
        peer: &Cusparse,
        a: &Matrix<T>,
        [b, c]: [&DenseView<T>; 2],
    ) -> Result<Option<f64>> {
        if a.shape.row_block_dim == 1
            || T::TYPE == ElementType::F16
            || c.layout() == DenseLayout::RowMajor
        {
            return Ok(None);
        }
        let [rows, cols, count, block_dim, n, b_stride, c_stride] = [
            a.shape.block_rows,
            a.shape.block_cols,
            a.columns.len(),
            a.shape.row_block_dim,
            b.cols(),
            b.leading_dimension(),
            c.leading_dimension(),
        ]
        .map(|size| size as i32);
        let arrays = a.addresses();
        let name = format!("cusparse{}bsrmm", type_of::<T>().1);
        let mut descriptor = null_mut();
        // SAFETY: as in `time_generic`.
        unsafe {
            check(
                "cusparseCreateMatDescr",
                call!(peer.library, "cusparseCreateMatDescr", &mut descriptor => *mut Handle),
            )?;
            let times = samples(&self.stream, || {
                check(
                    &name,
                    call!(peer.library, &name, peer.handle => Handle, ZERO => i32, ZERO => i32,
                        ZERO => i32, rows => i32, n => i32, cols => i32,
                    count => i32, &T::one() => *const T, descriptor => Handle, arrays[2] => u64,
                        arrays[0] => u64, arrays[1] => u64, block_dim => i32,
                    address(&b.buffer()) => u64, b_stride => i32, &T::zero() => *const T,
                        address(&c.buffer()) => u64, c_stride => i32),
                )
            });
            check(
                "cusparseDestroyMatDescr",
                call!(peer.library, "cusparseDestroyMatDescr", descriptor => Handle),
            )?;
            Ok(Some(median(times?)))
        }
    }

    /// C = A B for a square, row-major A, with sums in f32. B and C share a layout.
    pub fn time_cublas(&self, a: &Buffer<f16>, [b, c]: [&DenseView<f16>; 2]) -> Result<f64> {
        const HALF: i32 = 2;
        const COMPUTE_32F: i32 = 68;
        const DEFAULT_ALGORITHM: i32 = -1;
        let library = peer::load(&peer::CUBLAS)?;
        let mut handle = null_mut();
        let size = b.rows() as i32;
        let n = b.cols() as i32;
        let [a, b_values, c_values] = [a, &b.buffer(), &c.buffer()].map(address);
        // cuBLAS is column-major, so for row-major operands it forms the transpose.
        let (turns, height, width, first, first_stride, second) =
            if b.layout() == DenseLayout::RowMajor {
                (0, n, size, b_values, n, a)
            } else {
                (1, size, n, a, size, b_values)
            };
        // SAFETY: the signatures are those of cublas_api.h, and the arrays have these sizes.
        unsafe {
            check(
                "cublasCreate",
                call!(library, "cublasCreate_v2", &mut handle => *mut Handle),
            )?;
            check(
                "cublasSetStream",
                call!(library, "cublasSetStream_v2", handle => Handle,
                    self.stream.as_raw() => Handle),
            )?;
            let times = samples(&self.stream, || {
                check(
                    "cublasGemmEx",
                    call!(library, "cublasGemmEx", handle => Handle, turns => i32, ZERO => i32,
                        height => i32, width => i32, size => i32,
                    &1.0 => *const f32, first => u64, HALF => i32, first_stride => i32,
                        second => u64, HALF => i32, size => i32, &0.0 => *const f32,
                    c_values => u64, HALF => i32, height => i32, COMPUTE_32F => i32,
                        DEFAULT_ALGORITHM => i32),
                )
            });
            check(
                "cublasDestroy",
                call!(library, "cublasDestroy_v2", handle => Handle),
            )?;
            // Unloading it would run its destructors while the context is in use.
            std::mem::forget(library);
            Ok(median(times?))
        }
    }
}
