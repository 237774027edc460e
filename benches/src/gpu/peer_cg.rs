//! Conjugate gradients on cuSPARSE and cuBLAS, with two kernels for what those lack. The scalars stay on
//! the device, and the iterations are replayed from a captured graph.

use std::ptr::null_mut;

use ashlar::Buffer;
use cudarc::driver::sys;
use libloading::Library;

use super::cusparse::{Cusparse, Handle, Matrix};
use super::solvers::TOLERANCE;
use super::{Gpu, address};
use crate::Result;
use crate::peer::{self, call, check};
use crate::timing::{long_call, median, samples};

/// The iterations of the graph. The host looks at the residual after each replay.
const GRAPH_ITERATIONS: usize = 16;
const MOST_ITERATIONS: usize = 10_000;

/// cuBLAS on vectors of one length, with its scalars on the device. Every argument is an address there.
struct Blas {
    library: &'static Library,
    handle: Handle,
    len: i32,
    _workspace: Buffer<u8>,
}

impl Blas {
    fn new(gpu: &Gpu, len: usize) -> Result<Self> {
        const ON_DEVICE: i32 = 1;
        // Unloading it would run its destructors while the context is in use.
        let library = Box::leak(Box::new(peer::load(&peer::CUBLAS)?));
        let workspace = Buffer::zeros(gpu.stream.device(), 32 << 20)?;
        let mut handle = null_mut();
        // SAFETY: the signatures are those of cublas_api.h.
        let statuses = unsafe {
            [
                call!(library, "cublasCreate_v2", &mut handle => *mut Handle),
                call!(library, "cublasSetStream_v2", handle => Handle, gpu.stream.as_raw() => Handle),
                call!(library, "cublasSetPointerMode_v2", handle => Handle, ON_DEVICE => i32),
                call!(library, "cublasSetWorkspace_v2", handle => Handle, address(&workspace) => u64,
                    workspace.len() => usize),
            ]
        };
        statuses
            .into_iter()
            .try_for_each(|status| check("setting up cuBLAS", status))?;
        Ok(Self {
            library,
            handle,
            len: len as i32,
            _workspace: workspace,
        })
    }

    fn dot(&self, x: u64, y: u64, result: u64) -> Result<()> {
        // SAFETY: the signature is that of cublas_api.h, and the vectors have `len` elements.
        check("cublasDdot", unsafe {
            call!(self.library, "cublasDdot_v2", self.handle => Handle, self.len => i32,
                x => u64, 1 => i32, y => u64, 1 => i32, result => u64)
        })
    }

    fn axpy(&self, factor: u64, x: u64, y: u64) -> Result<()> {
        // SAFETY: as for `dot`.
        check("cublasDaxpy", unsafe {
            call!(self.library, "cublasDaxpy_v2", self.handle => Handle, self.len => i32,
                factor => u64, x => u64, 1 => i32, y => u64, 1 => i32)
        })
    }
}

impl Drop for Blas {
    fn drop(&mut self) {
        // SAFETY: the function is the handle's destructor.
        let _ = unsafe {
            (self
                .library
                .get::<unsafe extern "C" fn(Handle) -> i32>("cublasDestroy_v2"))
            .map(|destroy| destroy(self.handle))
        };
    }
}

impl Gpu {
    /// With cuSPARSE's fastest product: its name, the time of the solve, and the iterations.
    pub fn time_peer_cg(
        &self,
        peer: &Cusparse,
        a: &Matrix<f64>,
        [jacobi, b, x]: [&Buffer<f64>; 3],
    ) -> Result<(&'static str, f64, usize)> {
        let device = self.stream.device();
        let vector = || Buffer::<f64>::zeros(device, b.len());
        let (r, z, p, q) = (vector()?, vector()?, vector()?, vector()?);
        p.copy_from(b, None)?;
        let forms = self.peer_forms(a, true)?;
        let mut products = Vec::new();
        for form in &forms {
            if let Some(product) = peer.prepare(form.routine, false, &form.matrix, &p, &q)? {
                products.push((
                    median(samples(&self.stream, || product.run())?),
                    form.name,
                    product,
                ));
            }
        }
        let fastest = products.into_iter().min_by(|a, b| a.0.total_cmp(&b.0));
        let (_, name, product) = fastest.ok_or("cuSPARSE has no product")?;

        let blas = Blas::new(self, b.len())?;
        let scalars = Buffer::<f64>::zeros(device, 6)?;
        let restart = || {
            x.clear(None)?;
            p.clear(None)?;
            r.copy_from(b, None)?;
            Ok(scalars.copy_from_host(&[1.0; 6], None)?)
        };
        let [
            squared_residual,
            rho,
            earlier_rho,
            curvature,
            step,
            minus_step,
        ] = std::array::from_fn(|place| address(&scalars) + 8 * place as u64);
        let len = b.len() as u64;
        let blocks = (len as u32).div_ceil(256).min(self.blocks);
        let [jacobi, x, r, z, p, q] = [jacobi, x, &r, &z, &p, &q].map(address);
        let iterate = || {
            self.launch_on(blocks, c"multiply", &[jacobi, r, z, len])?;
            blas.dot(r, z, rho)?;
            self.launch_on(1, c"divide", &[rho, earlier_rho, step, earlier_rho])?;
            self.launch_on(blocks, c"next_direction", &[z, step, p, len])?;
            product.run()?;
            blas.dot(p, q, curvature)?;
            self.launch_on(1, c"divide", &[rho, curvature, step, 0])?;
            blas.axpy(step, p, x)?;
            blas.axpy(minus_step, q, r)
        };
        let graph = self.capture(|| {
            (0..GRAPH_ITERATIONS).try_for_each(|_| iterate())?;
            blas.dot(r, r, squared_residual)
        })?;

        let mut iterations = 0;
        let ms = long_call(&self.stream, restart, || {
            blas.dot(r, r, squared_residual)?;
            let target = TOLERANCE * TOLERANCE * scalars.to_vec()?[0];
            iterations = 0;
            while iterations == 0 || iterations < MOST_ITERATIONS && scalars.to_vec()?[0] > target {
                // SAFETY: the graph's buffers are alive.
                unsafe { sys::cuGraphLaunch(graph, self.stream.as_raw().cast()).result()? };
                iterations += GRAPH_ITERATIONS;
            }
            Ok(())
        })?;
        // SAFETY: nothing launches it again.
        unsafe { sys::cuGraphExecDestroy(graph).result()? };
        Ok((name, ms, iterations))
    }

    fn capture(&self, work: impl FnOnce() -> Result<()>) -> Result<sys::CUgraphExec> {
        let stream = self.stream.as_raw().cast();
        let mode = sys::CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_RELAXED;
        let (mut graph, mut executable) = (null_mut(), null_mut());
        // SAFETY: the stream is alive, and the pointers are to locals.
        unsafe {
            sys::cuStreamBeginCapture_v2(stream, mode).result()?;
            let outcome = work();
            sys::cuStreamEndCapture(stream, &mut graph).result()?;
            outcome?;
            sys::cuGraphInstantiateWithFlags(&mut executable, graph, 0).result()?;
            sys::cuGraphDestroy(graph).result()?;
        }
        Ok(executable)
    }
}
