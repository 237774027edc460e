//! Measurements on a GPU, beside cuSPARSE.

mod algebra;
mod convert;
mod cusparse;
mod cusparse_convert;
mod dense;
mod peer_dense;
mod peer_solvers;
mod solvers;
mod spgemm;
mod spgemm_blocks;
mod spmm;
mod sum;
mod triangles;

use std::ffi::{CStr, CString};
use std::ptr::null_mut;

use ashlar::{
    BlockOrder, BsrShape, Buffer, Device, Element, Operation, Scalar, SparseMatrix, Stream, spmv,
    vectors,
};
use cudarc::driver::sys;

use crate::Result;
use crate::case::{Call, Case, VALUE_SEED};
use crate::report::{Measurement, Way};
use crate::suites::{Bench, Runner};
use crate::timing::{median, samples};
use cusparse::{Cusparse, Matrix, Routine};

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

    fn expand<T: Scalar>(&self, bsr: &Matrix<T>) -> Result<Matrix<T>> {
        let device = self.stream.device();
        let count = bsr.values.len();
        let BsrShape {
            row_block_dim: height,
            col_block_dim: width,
            ..
        } = bsr.shape;
        let shape = BsrShape::new(
            bsr.shape.block_rows * height,
            bsr.shape.block_cols * width,
            1,
            1,
        );
        let offsets = Buffer::zeros(device, shape.block_rows + 1)?;
        let columns = Buffer::zeros(device, count)?;
        let csr = Matrix {
            shape,
            offsets,
            columns,
            values: Buffer::zeros(device, count)?,
        };
        let arrays = [bsr, &csr].map(|matrix| {
            [
                address(&matrix.offsets),
                address(&matrix.columns),
                address(&matrix.values),
            ]
        });
        let sizes = [
            shape.block_rows,
            height,
            width,
            usize::from(bsr.shape.order == BlockOrder::ColumnMajor),
            size_of::<T>() / 2,
        ];
        self.launch(
            c"expand",
            &[arrays.as_flattened(), &sizes.map(|size| size as u64)].concat(),
        )?;
        Ok(csr)
    }

    fn time_peer<T: Scalar>(
        &self,
        cusparse: &Cusparse,
        case: &Case<T>,
        values: Buffer<T>,
    ) -> Result<Vec<Way>> {
        let device = self.stream.device();
        let offsets = Buffer::from_slice(device, &case.pattern.offsets)?;
        let columns = Buffer::from_slice(device, &case.pattern.columns)?;
        let bsr = Matrix {
            shape: case.shape,
            offsets,
            columns,
            values,
        };
        let expanded = (bsr.values.len() > bsr.columns.len())
            .then(|| self.expand(&bsr))
            .transpose()?;
        let csr = expanded.as_ref().unwrap_or(&bsr);
        let x = Buffer::from_slice(device, &case.x)?;
        let mut ways = Vec::new();
        for (name, routine) in cusparse::ROUTINES {
            let matrix = if matches!(routine, Routine::Csr(_)) {
                csr
            } else {
                &bsr
            };
            let y = case.poisoned_y(device)?;
            if let Some(product) =
                cusparse.prepare(routine, case.call == Call::Transposed, matrix, &x, &y)?
            {
                let ms = median(samples(&self.stream, || product.run())?);
                ways.push(Way {
                    name,
                    ms,
                    error: case.error(&y)?,
                    is_peer: true,
                });
            }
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
