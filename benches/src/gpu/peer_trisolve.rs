//! cuSPARSE's triangular solve.

use std::ptr::null_mut;

use ashlar::Buffer;

use super::cusparse::{Cusparse, Handle, INDEX_32, Matrix};
use super::{Gpu, address};
use crate::Result;
use crate::peer::{call, check};
use crate::timing::{long_call, median, samples};

/// No transpose, indices from 0, the lower triangle, and the default algorithm.
const ZERO: i32 = 0;
const DOUBLE: i32 = 1;

impl Gpu {
    /// The times of the analysis and of the solve, with the lower triangle of CSR.
    pub fn time_spsv(
        &self,
        peer: &Cusparse,
        a: &Matrix<f64>,
        vectors: [&Buffer<f64>; 2],
    ) -> Result<[f64; 2]> {
        let library = &peer.library;
        let size = a.shape.block_rows;
        let arrays = a.addresses();
        let [mut matrix, mut input, mut output, mut analysis] = [null_mut(); 4];
        // SAFETY: the signatures are those of cusparse.h, and every array has the size that it asks
        // for.
        unsafe {
            check(
                "cusparseCreateCsr",
                call!(library, "cusparseCreateCsr", &mut matrix => *mut Handle, size => usize,
                    size => usize,
                a.columns.len() => usize, arrays[0] => u64, arrays[1] => u64, arrays[2] => u64,
                    INDEX_32 => i32, INDEX_32 => i32,
                ZERO => i32, DOUBLE => i32),
            )?;
            check(
                "cusparseSpMatSetAttribute",
                call!(library, "cusparseSpMatSetAttribute", matrix => Handle, ZERO => i32,
                    &ZERO => *const i32, 4 => usize),
            )?;
            for (descriptor, vector) in [&mut input, &mut output].into_iter().zip(vectors) {
                check(
                    "cusparseCreateDnVec",
                    call!(library, "cusparseCreateDnVec", descriptor => *mut Handle, size => usize,
                        address(vector) => u64, DOUBLE => i32),
                )?;
            }
            check(
                "cusparseSpSV_createDescr",
                call!(library, "cusparseSpSV_createDescr", &mut analysis => *mut Handle),
            )?;
            let stage = |name: &str, last: u64| {
                check(
                    name,
                    call!(library, name, peer.handle => Handle, ZERO => i32, &1.0 => *const f64,
                        matrix => Handle, input => Handle,
                    output => Handle, DOUBLE => i32, ZERO => i32, analysis => Handle, last => u64),
                )
            };
            let mut bytes = 0usize;
            stage("cusparseSpSV_bufferSize", &raw mut bytes as u64)?;
            let workspace = Buffer::<u8>::zeros(self.stream.device(), bytes + 16)?;
            let analysis_ms = long_call(
                &self.stream,
                || Ok(()),
                || stage("cusparseSpSV_analysis", address(&workspace)),
            )?;
            let solve = || {
                check(
                    "cusparseSpSV_solve",
                    call!(library, "cusparseSpSV_solve", peer.handle => Handle, ZERO => i32,
                        &1.0 => *const f64,
                    matrix => Handle, input => Handle, output => Handle, DOUBLE => i32,
                        ZERO => i32, analysis => Handle),
                )
            };
            let ms = median(samples(&self.stream, solve)?);
            for (name, descriptor) in [
                ("cusparseSpSV_destroyDescr", analysis),
                ("cusparseDestroySpMat", matrix),
                ("cusparseDestroyDnVec", input),
                ("cusparseDestroyDnVec", output),
            ] {
                check(name, call!(library, name, descriptor => Handle))?;
            }
            Ok([analysis_ms, ms])
        }
    }
}
