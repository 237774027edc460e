//! Measurements on a GPU, beside cuSPARSE.

mod algebra;
mod convert;
mod cusparse;
mod cusparse_convert;
mod dense;
mod peer_cg;
mod peer_dense;
mod peer_forms;
mod peer_trisolve;
mod solvers;
mod spgemm;
mod spgemm_blocks;
mod spmm;
mod sum;
mod triangles;

use std::ffi::{CStr, CString};
use std::ptr::null_mut;

use ashlar::{Buffer, Device, Element, Operation, Scalar, SparseMatrix, Stream, spmv, vectors};
use cudarc::driver::sys;

use crate::Result;
use crate::case::{Call, Case, VALUE_SEED};
use crate::report::{Measurement, Way};
use crate::suites::{Bench, Runner};
use crate::timing::{median, samples};
use cusparse::{Cusparse, Matrix};
use peer_forms::Form;

const PTX: &str = include_str!(concat!(env!("OUT_DIR"), "/kernels.ptx"));

type Suite = fn(&Gpu, &mut Runner) -> Result<()>;

/// The suites that time something other than the product with a vector.
pub const SUITES: [(&str, Suite); 13] = [
    ("convert", Gpu::convert),
    ("spgemm", Gpu::spgemm),
    ("spgemm-blocks", Gpu::spgemm_blocks),
    ("sum", Gpu::sum),
    ("algebra", Gpu::algebra),
    ("dense", Gpu::dense_products),
    ("triangles", Gpu::triangles),
    ("spmm", Gpu::spmm),
    ("spmm-blocks", Gpu::spmm_blocks),
    ("spmm-tensor", Gpu::spmm_tensor),
    ("sddmm", Gpu::sddmm),
    ("trisolve", Gpu::trisolve),
    ("cg", Gpu::cg),
];

pub struct Gpu {
    stream: Stream,
    module: sys::CUmodule,
    blocks: u32,
    bytes_per_ms: f64,
    cusparse: Option<Cusparse>,
}

fn address<T: Element>(buffer: &Buffer<T>) -> u64 {
    buffer.expose() as u64
}

fn times<T: Scalar>(a: &(impl SparseMatrix<T> + ?Sized), x: &Buffer<T>) -> Result<Buffer<T>> {
    let y = Buffer::zeros(x.device(), a.rows())?;
    spmv(
        a,
        x,
        &y,
        T::one().widen(),
        T::zero().widen(),
        Operation::None,
        None,
    )?;
    Ok(y)
}

/// The norm of the difference, over that of `exact`.
fn distance<T: Scalar>(found: &Buffer<T>, exact: &Buffer<T>) -> Result<f64> {
    let difference = convert::copy(found)?;
    vectors::axpby(
        Scalar::from_complex((-1.0).into()),
        exact,
        T::one().widen(),
        &difference,
        None,
    )?;
    Ok(vectors::norm(&difference, None)? / vectors::norm(exact, None)?)
}

impl Gpu {
    pub fn new() -> Result<Self> {
        let device = Device::preferred()?;
        let ordinal = device.ordinal().ok_or(format!(
            "this suite needs a GPU: {}",
            Device::selection_reason()?
        ))? as i32;
        if PTX.is_empty() {
            return Err("the benchmark was built without nvcc, so it has no GPU suites".into());
        }
        let ptx = CString::new(PTX)?;
        let mut context = null_mut();
        let mut module = null_mut();
        let mut multiprocessors = 0;
        // SAFETY: the pointers are to locals, and the PTX ends in a zero.
        unsafe {
            sys::cuDevicePrimaryCtxRetain(&mut context, ordinal).result()?;
            sys::cuCtxSetCurrent(context).result()?;
            sys::cuModuleLoadData(&mut module, ptx.as_ptr().cast()).result()?;
            let count = sys::CUdevice_attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT;
            sys::cuDeviceGetAttribute(&mut multiprocessors, count, ordinal).result()?;
        }
        // The peers work through raw pointers, so everything runs on the one stream.
        let stream = device.default_stream()?.clone();
        let cusparse = Cusparse::load(&stream)
            .inspect_err(|error| println!("cuSPARSE is left out: {error}"))
            .ok();
        let mut gpu = Self {
            stream,
            module,
            blocks: 32 * multiprocessors as u32,
            bytes_per_ms: 0.0,
            cusparse,
        };

        const BYTES: usize = 2 << 30;
        let data = gpu.noise::<f32>(BYTES / size_of::<f32>())?;
        let read = || gpu.launch(c"read_only", &[address(&data), BYTES as u64 / 16]);
        gpu.bytes_per_ms = BYTES as f64 / median(samples(&gpu.stream, read)?);
        let peer = gpu
            .cusparse
            .as_ref()
            .map_or(String::new(), |peer| format!(", cuSPARSE {}", peer.version));
        println!(
            "{}: reads {:.0} GB/s{peer}",
            device.name(),
            gpu.bytes_per_ms / 1e6
        );
        Ok(gpu)
    }

    /// Every parameter of the benchmark's kernels is eight bytes.
    fn launch(&self, name: &CStr, arguments: &[u64]) -> Result<()> {
        self.launch_on(self.blocks, name, arguments)
    }

    fn launch_on(&self, blocks: u32, name: &CStr, arguments: &[u64]) -> Result<()> {
        let mut pointers: Vec<_> = arguments
            .iter()
            .map(|argument| std::ptr::from_ref(argument).cast_mut().cast())
            .collect();
        let mut function = null_mut();
        let stream = self.stream.as_raw().cast();
        // SAFETY: each caller passes what its kernel takes.
        unsafe {
            sys::cuModuleGetFunction(&mut function, self.module, name.as_ptr()).result()?;
            Ok(sys::cuLaunchKernel(
                function,
                blocks,
                1,
                1,
                256,
                1,
                1,
                0,
                stream,
                pointers.as_mut_ptr(),
                null_mut(),
            )
            .result()?)
        }
    }

    fn noise<T: Scalar>(&self, count: usize) -> Result<Buffer<T>> {
        let values = Buffer::zeros(self.stream.device(), count)?;
        // A complex double is filled as two doubles.
        let part = size_of::<T>().min(8);
        self.launch(
            c"fill",
            &[
                address(&values),
                (count * size_of::<T>() / part) as u64,
                VALUE_SEED,
                part as u64,
            ],
        )?;
        Ok(values)
    }

    /// A transposed product is timed with the transpose flag, and then on a transposed copy.
    fn time_peer<T: Scalar>(
        &self,
        cusparse: &Cusparse,
        case: &Case<T>,
        values: Buffer<T>,
    ) -> Result<Vec<Way>> {
        let device = self.stream.device();
        let given = Matrix {
            shape: case.shape,
            offsets: Buffer::from_slice(device, &case.pattern.offsets)?,
            columns: Buffer::from_slice(device, &case.pattern.columns)?,
            values,
        };
        let x = Buffer::from_slice(device, &case.x)?;
        let time = |forms: Vec<Form<T>>, transposes: bool| -> Result<Vec<Way>> {
            let mut ways = Vec::new();
            for form in forms {
                let y = case.poisoned_y(device)?;
                if let Some(product) =
                    cusparse.prepare(form.routine, transposes, &form.matrix, &x, &y)?
                {
                    ways.push(Way {
                        name: form.name,
                        ms: median(samples(&self.stream, || product.run())?),
                        error: case.error(&y)?,
                        is_peer: true,
                    });
                }
            }
            Ok(ways)
        };
        let transposes = case.call == Call::Transposed;
        let mut ways = time(
            self.peer_forms(&given, case.call == Call::Planned)?,
            transposes,
        )?;
        if transposes {
            let copy = Matrix::of_csr(&self.as_csr(&given)?.to_csr()?.transpose()?);
            ways.extend(
                time(self.peer_forms(&copy, true)?, false)?
                    .into_iter()
                    .map(|way| Way {
                        name: format!("{}-copy", way.name).leak(),
                        is_peer: false,
                        ..way
                    }),
            );
        }
        Ok(ways)
    }

    /// The most GPU memory that `call` takes. Ashlar's pool keeps what was used, and a request that
    /// no GPU can meet empties it beforehand.
    pub fn peak_memory<R>(&self, call: impl FnOnce() -> Result<R>) -> Result<(R, usize)> {
        let free = || -> Result<usize> {
            let mut free = 0;
            let mut total = 0;
            self.stream.synchronize()?;
            // SAFETY: the pointers are to locals.
            unsafe { sys::cuMemGetInfo_v2(&mut free, &mut total).result()? };
            Ok(free)
        };
        let _ = Buffer::<u8>::zeros(self.stream.device(), 1 << 44);
        let before = free()?;
        let result = call()?;
        Ok((result, before.saturating_sub(free()?)))
    }
}

impl Bench for Gpu {
    fn measure<T: Scalar>(&self, case: &Case<T>) -> Result<Measurement> {
        let device = self.stream.device();
        let peers_values = match &case.given_values {
            Some(values) => Buffer::from_slice(device, values)?,
            None => self.noise(case.value_count())?,
        };
        let values = Buffer::zeros(device, case.value_count())?;
        values.copy_from(&peers_values, None)?;
        let own = case.contender(&values)?;
        let ms = median(samples(&self.stream, || own.run())?);
        Ok(Measurement {
            case: case.name.clone(),
            device,
            ms,
            error: case.error(&own.y)?,
            floor_ms: Some(case.floor_bytes() as f64 / self.bytes_per_ms),
            plan: Some(own.planning),
            ways: self.cusparse.as_ref().map_or(Ok(Vec::new()), |cusparse| {
                self.time_peer(cusparse, case, peers_values)
            })?,
        })
    }
}
