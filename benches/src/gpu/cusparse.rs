//! cuSPARSE's ways to multiply, each after its own preprocessing.

use std::ffi::c_void;
use std::ptr::null_mut;

use ashlar::{BlockOrder, BsrShape, Buffer, ElementType, Scalar, Stream};
use libloading::Library;

use crate::Result;
use crate::peer::{self, call, check};

pub type Handle = *mut c_void;

const DEFAULT_ALGORITHM: i32 = 0;
pub const INDEX_32: i32 = 2;
const NOT_SUPPORTED: i32 = 10;

/// CUDA's number for a type, and its letter in the names of legacy routines.
pub fn type_of<T: Scalar>() -> (i32, char) {
    match T::TYPE {
        ElementType::F32 => (0, 'S'),
        ElementType::F64 => (1, 'D'),
        ElementType::F16 => (2, 'H'),
        ElementType::ComplexF64 => (5, 'Z'),
        other => unreachable!("no suite has {other}"),
    }
}

/// cuSPARSE reads a complex factor as one aligned piece.
#[derive(Clone, Copy)]
#[repr(align(16))]
struct Aligned<T>(T);

impl<T> Aligned<T> {
    fn pointer(&self) -> *const T {
        &self.0
    }
}

#[derive(Clone)]
pub struct Matrix<T> {
    pub shape: BsrShape,
    pub offsets: Buffer<i32>,
    pub columns: Buffer<i32>,
    pub values: Buffer<T>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Routine {
    GenericBsr,
    LegacyBsr,
    Csr(i32),
    /// With the rows of a slice, and the entries that are not padding.
    SlicedEll {
        height: usize,
        entries: usize,
    },
}

pub struct Cusparse {
    pub library: Library,
    pub handle: Handle,
    pub version: i32,
}

/// y = A x, ready to run.
pub struct Product<'a> {
    library: &'a Library,
    run: Box<dyn Fn() -> i32 + 'a>,
    /// Each descriptor, with the function that destroys it.
    descriptors: Vec<(&'static str, Handle)>,
}

impl Product<'_> {
    pub fn run(&self) -> Result<()> {
        check("a cuSPARSE product", (self.run)())
    }
}

impl Drop for Product<'_> {
    fn drop(&mut self) {
        for &(destroy, descriptor) in &self.descriptors {
            // SAFETY: the function is the descriptor's destructor.
            let _ = unsafe {
                self.library
                    .get::<unsafe extern "C" fn(Handle) -> i32>(destroy)
                    .map(|destroy| destroy(descriptor))
            };
        }
    }
}

impl Cusparse {
    pub fn load(stream: &Stream) -> Result<Self> {
        let library = peer::load(&["libcusparse.so.12", "libcusparse.so"])?;
        let mut handle = null_mut();
        let mut version = 0;
        // SAFETY: the signatures are those of cusparse.h.
        unsafe {
            check(
                "cusparseCreate",
                call!(library, "cusparseCreate", &mut handle => *mut Handle),
            )?;
            check(
                "cusparseSetStream",
                call!(library, "cusparseSetStream", handle => Handle, stream.as_raw() => Handle),
            )?;
            check(
                "cusparseGetVersion",
                call!(library, "cusparseGetVersion", handle => Handle, &mut version => *mut i32),
            )?;
        }
        Ok(Self {
            library,
            handle,
            version,
        })
    }

    /// `None` where cuSPARSE has no such product.
    pub fn prepare<'a, T: Scalar>(
        &'a self,
        routine: Routine,
        transpose: bool,
        a: &'a Matrix<T>,
        x: &'a Buffer<T>,
        y: &'a Buffer<T>,
    ) -> Result<Option<Product<'a>>> {
        match routine {
            Routine::Csr(_) | Routine::SlicedEll { .. } => {
                self.generic(routine, transpose, a, x, y)
            }
            _ if a.shape.row_block_dim != a.shape.col_block_dim || a.shape.row_block_dim == 1 => {
                Ok(None)
            }
            _ if transpose => Ok(None),
            Routine::GenericBsr => self.generic(routine, transpose, a, x, y),
            Routine::LegacyBsr if T::TYPE == ElementType::F16 => Ok(None),
            Routine::LegacyBsr => self.legacy(a, x, y).map(Some),
        }
    }

    fn generic<'a, T: Scalar>(
        &'a self,
        routine: Routine,
        transpose: bool,
        a: &'a Matrix<T>,
        x: &'a Buffer<T>,
        y: &'a Buffer<T>,
    ) -> Result<Option<Product<'a>>> {
        type Stage<T> = unsafe extern "C" fn(
            Handle,
            i32,
            *const T,
            Handle,
            Handle,
            *const T,
            Handle,
            i32,
            i32,
            *mut c_void,
        ) -> i32;
        let library = &self.library;
        let data_type = type_of::<T>().0;
        let sum_type = type_of::<T::Sum>().0;
        let one = Aligned(T::one().widen());
        let zero = Aligned(T::zero().widen());
        let [rows, cols, count, block_dim] = [
            a.shape.block_rows,
            a.shape.block_cols,
            a.columns.len(),
            a.shape.row_block_dim,
        ]
        .map(|size| size as i64);
        let offsets = a.offsets.expose();
        let columns = a.columns.expose();
        let values = a.values.expose();
        let [mut matrix, mut input, mut output] = [null_mut(); 3];
        // SAFETY: the signatures are those of cusparse.h, and the product borrows every buffer.
        unsafe {
            let (created, algorithm) = if let Routine::Csr(algorithm) = routine {
                let status = call!(library, "cusparseCreateCsr", &mut matrix => *mut Handle,
                    rows => i64, cols => i64,
                    count => i64, offsets => *mut i32, columns => *mut i32, values => *mut T,
                        INDEX_32 => i32,
                    INDEX_32 => i32, 0 => i32, data_type => i32);
                (status, algorithm)
            } else if let Routine::SlicedEll { height, entries } = routine {
                let status = call!(library, "cusparseCreateSlicedEll", &mut matrix => *mut Handle,
                    rows => i64, cols => i64, entries => usize, count => i64, height => usize,
                    offsets => *mut i32, columns => *mut i32, values => *mut T,
                    INDEX_32 => i32, INDEX_32 => i32, 0 => i32, data_type => i32);
                (status, DEFAULT_ALGORITHM)
            } else {
                let order = if a.shape.order == BlockOrder::ColumnMajor {
                    1
                } else {
                    2
                };
                let status = call!(library, "cusparseCreateBsr", &mut matrix => *mut Handle,
                    rows => i64, cols => i64,
                    count => i64, block_dim => i64, block_dim => i64, offsets => *mut i32,
                        columns => *mut i32, values => *mut T,
                    INDEX_32 => i32, INDEX_32 => i32, 0 => i32, data_type => i32, order => i32);
                (status, DEFAULT_ALGORITHM)
            };
            check("describing a matrix to cuSPARSE", created)?;
            for (descriptor, vector) in [(&mut input, x), (&mut output, y)] {
                let status = call!(library, "cusparseCreateDnVec", descriptor => *mut Handle,
                    vector.len() as i64 => i64,
                    vector.expose() => *mut T, data_type => i32);
                check("cusparseCreateDnVec", status)?;
            }
            let descriptors = vec![
                ("cusparseDestroySpMat", matrix),
                ("cusparseDestroyDnVec", input),
                ("cusparseDestroyDnVec", output),
            ];
            let mut product = Product {
                library,
                run: Box::new(|| NOT_SUPPORTED),
                descriptors,
            };
            let stage = move |function: Stage<T::Sum>, last| {
                function(
                    self.handle,
                    transpose.into(),
                    one.pointer(),
                    matrix,
                    input,
                    zero.pointer(),
                    output,
                    sum_type,
                    algorithm,
                    last,
                )
            };

            let mut bytes = 0usize;
            match stage(
                *library.get("cusparseSpMV_bufferSize")?,
                (&raw mut bytes).cast(),
            ) {
                NOT_SUPPORTED => return Ok(None),
                status => check("cusparseSpMV_bufferSize", status)?,
            }
            let workspace = Buffer::<u8>::zeros(x.device(), bytes + 16)?;
            // Older versions lack the step, and some formats have nothing to do in it.
            match library
                .get("cusparseSpMV_preprocess")
                .map(|preprocess| stage(*preprocess, workspace.expose().cast()))
            {
                Ok(NOT_SUPPORTED) | Err(_) => {}
                Ok(status) => check("cusparseSpMV_preprocess", status)?,
            }
            let multiply = *library.get("cusparseSpMV")?;
            product.run = Box::new(move || stage(multiply, workspace.expose().cast()));
            Ok(((product.run)() != NOT_SUPPORTED).then_some(product))
        }
    }

    fn legacy<'a, T: Scalar>(
        &'a self,
        a: &'a Matrix<T>,
        x: &'a Buffer<T>,
        y: &'a Buffer<T>,
    ) -> Result<Product<'a>> {
        #[rustfmt::skip]
        type Bsrmv<T> = unsafe extern "C" fn(
            Handle, i32, i32, i32, i32, i32, *const T, Handle, *mut T, *mut i32, *mut i32, i32,
                *mut T, *const T, *mut T,
        ) -> i32;
        let [rows, cols, count, block_dim] = [
            a.shape.block_rows,
            a.shape.block_cols,
            a.columns.len(),
            a.shape.row_block_dim,
        ]
        .map(|size| size as i32);
        let direction = i32::from(a.shape.order == BlockOrder::ColumnMajor);
        let mut descriptor = null_mut();
        let offsets = a.offsets.expose();
        let columns = a.columns.expose();
        let values = a.values.expose();
        let x = x.expose();
        let y = y.expose();
        // SAFETY: the signatures are those of cusparse.h, and the product borrows every buffer.
        unsafe {
            let bsrmv: Bsrmv<T> = *self
                .library
                .get(format!("cusparse{}bsrmv", type_of::<T>().1))?;
            check(
                "cusparseCreateMatDescr",
                call!(self.library, "cusparseCreateMatDescr", &mut descriptor => *mut Handle),
            )?;
            let run = move || {
                bsrmv(
                    self.handle,
                    direction,
                    0,
                    rows,
                    cols,
                    count,
                    Aligned(T::one()).pointer(),
                    descriptor,
                    values,
                    offsets,
                    columns,
                    block_dim,
                    x,
                    Aligned(T::zero()).pointer(),
                    y,
                )
            };
            Ok(Product {
                library: &self.library,
                run: Box::new(run),
                descriptors: vec![("cusparseDestroyMatDescr", descriptor)],
            })
        }
    }
}
