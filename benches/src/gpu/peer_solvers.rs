//! cuSPARSE's triangular solve, and textbook conjugate gradients on cuSPARSE and cuBLAS.

use std::ptr::null_mut;

use ashlar::Buffer;

use super::cusparse::{Cusparse, Handle, INDEX_32, Matrix, ROUTINES, Routine};
use super::solvers::TOLERANCE;
use super::{Gpu, address};
use crate::Result;
use crate::peer::{self, call, check};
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

    /// With cuSPARSE's fastest product: its name, the time of the solve, and the iterations.
    pub fn time_textbook_cg(
        &self,
        peer: &Cusparse,
        a: &Matrix<f64>,
        [jacobi, b, x]: [&Buffer<f64>; 3],
    ) -> Result<(&'static str, f64, usize)> {
        let vector = || Buffer::<f64>::zeros(self.stream.device(), b.len());
        let r = vector()?;
        let z = vector()?;
        let p = vector()?;
        let q = vector()?;
        let expanded = (a.shape.row_block_dim > 1)
            .then(|| self.expand(a))
            .transpose()?;
        let mut products = Vec::new();
        p.copy_from(b, None)?;
        for (name, routine) in ROUTINES {
            let matrix = expanded
                .as_ref()
                .filter(|_| matches!(routine, Routine::Csr(_)))
                .unwrap_or(a);
            if let Some(product) = peer.prepare(routine, false, matrix, &p, &q)? {
                products.push((
                    median(samples(&self.stream, || product.run())?),
                    name,
                    product,
                ));
            }
        }
        let (_, name, product) = products
            .into_iter()
            .min_by(|a, b| a.0.total_cmp(&b.0))
            .ok_or("cuSPARSE has no product")?;
        let library = peer::load(&peer::CUBLAS)?;
        let mut handle = null_mut();
        let n = b.len() as i32;
        let restart = || {
            Ok([x.clear(None), p.clear(None), r.copy_from(b, None)]
                .into_iter()
                .collect::<ashlar::Result<()>>()?)
        };
        let [jacobi, x, r, z, p, q] = [jacobi, x, &r, &z, &p, &q].map(address);
        // SAFETY: the signatures are those of cublas_api.h, and every vector has n elements.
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
            let dot =
                *library
                    .get::<unsafe extern "C" fn(Handle, i32, u64, i32, u64, i32, &mut f64) -> i32>(
                        "cublasDdot_v2",
                    )?;
            let axpy =
                *library
                    .get::<unsafe extern "C" fn(Handle, i32, &f64, u64, i32, u64, i32) -> i32>(
                        "cublasDaxpy_v2",
                    )?;
            let scal = *library.get::<unsafe extern "C" fn(Handle, i32, &f64, u64, i32) -> i32>(
                "cublasDscal_v2",
            )?;
            let dot = |x, y| {
                let mut sum = 0.0;
                check("cublasDdot", dot(handle, n, x, 1, y, 1, &mut sum)).map(|()| sum)
            };
            let axpy =
                |factor: f64, x, y| check("cublasDaxpy", axpy(handle, n, &factor, x, 1, y, 1));
            let mut iterations = 0;
            let ms = long_call(&self.stream, restart, || {
                let target = TOLERANCE * TOLERANCE * dot(r, r)?;
                let mut rho = 1.0;
                for count in 1..10_000 {
                    self.launch_on(
                        (n as u32).div_ceil(256).min(self.blocks),
                        c"multiply",
                        &[jacobi, r, z, n as u64],
                    )?;
                    let earlier = std::mem::replace(&mut rho, dot(r, z)?);
                    check("cublasDscal", scal(handle, n, &(rho / earlier), p, 1))?;
                    axpy(1.0, z, p)?;
                    product.run()?;
                    let alpha = rho / dot(p, q)?;
                    axpy(alpha, p, x)?;
                    axpy(-alpha, q, r)?;
                    iterations = count;
                    if dot(r, r)? <= target {
                        break;
                    }
                }
                Ok(())
            })?;
            check(
                "cublasDestroy",
                call!(library, "cublasDestroy_v2", handle => Handle),
            )?;
            // Unloading it would run its destructors while the context is in use.
            std::mem::forget(library);
            Ok((name, ms, iterations))
        }
    }
}
