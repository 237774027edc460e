//! MKL's inspector-executor product, optimised for many calls. Its arrays live in Ashlar's buffers,
//! so that both sides get the same alignment and page size.

use std::ffi::{CStr, c_void};
use std::ptr::null_mut;

use ashlar::{BlockOrder, Buffer, CsrMatrix, DenseLayout, DenseView, Device, ElementType, Scalar};
use libloading::Library;

use crate::Result;
use crate::case::Case;
use crate::peer::{self, call, check};

type Handle = *mut c_void;
type Multiply<T> = unsafe extern "C" fn(i32, T, Handle, Descriptor, *const T, T, *mut T) -> i32;

const ZERO_BASED: i32 = 0;
const NON_TRANSPOSE: i32 = 10;
const ROW_MAJOR: i32 = 101;
const COLUMN_MAJOR: i32 = 102;
const MEMORY_AGGRESSIVE: i32 = 81;
const NOT_SUPPORTED: i32 = 6;
const EXPECTED_CALLS: i32 = 100_000;

/// `matrix_descr`: the type, the fill mode and the diagonal.
#[derive(Clone, Copy)]
#[repr(C)]
struct Descriptor(i32, i32, i32);

const GENERAL: Descriptor = Descriptor(20, 42, 50);
const SYMMETRIC_UPPER: Descriptor = Descriptor(21, 41, 50);

/// How MKL is given a matrix.
#[derive(Clone, Copy)]
enum Form {
    Csr,
    UpperCsr,
    Bsr { block_dim: usize },
}

pub struct Mkl {
    pub library: Library,
    pub version: String,
}

pub struct Product<'a, T> {
    pub name: &'static str,
    /// Where the case has blocks, MKL's CSR product is only shown beside the peer.
    pub is_peer: bool,
    pub y: Buffer<T>,
    x: Buffer<T>,
    _arrays: (Buffer<i32>, Buffer<i32>, Buffer<T>),
    library: &'a Library,
    handle: Handle,
    descriptor: Descriptor,
    multiply: Multiply<T>,
}

impl<T: Scalar> Product<'_, T> {
    /// C = A B, optimised again for these operands, which share a layout. `None` if MKL has no such
    /// product.
    pub fn with_dense<'a>(
        &'a self,
        b: &'a DenseView<T>,
        c: &'a DenseView<T>,
    ) -> Result<Option<impl Fn() -> Result<()> + 'a>> {
        let layout = if b.layout() == DenseLayout::RowMajor {
            ROW_MAJOR
        } else {
            COLUMN_MAJOR
        };
        let n = b.cols() as i32;
        let name = format!(
            "mkl_sparse_{}_mm",
            if T::TYPE == ElementType::F64 {
                'd'
            } else {
                's'
            }
        );
        // SAFETY: the signatures are those of mkl_spblas.h, and the views have the matrix's sizes.
        unsafe {
            let status = move || -> Result<i32> {
                Ok(
                    call!(self.library, &name, NON_TRANSPOSE => i32, T::one() => T,
                        self.handle => Handle, GENERAL => Descriptor,
                    layout => i32, b.buffer().expose() => *mut T, n => i32,
                        b.leading_dimension() as i32 => i32, T::zero() => T,
                    c.buffer().expose() => *mut T, c.leading_dimension() as i32 => i32),
                )
            };
            let hinted = call!(self.library, "mkl_sparse_set_mm_hint", self.handle => Handle,
                NON_TRANSPOSE => i32,
                GENERAL => Descriptor, layout => i32, n => i32, EXPECTED_CALLS => i32);
            if hinted != NOT_SUPPORTED {
                check("mkl_sparse_set_mm_hint", hinted)?;
                check(
                    "mkl_sparse_optimize",
                    call!(self.library, "mkl_sparse_optimize", self.handle => Handle),
                )?;
            }
            Ok((status()? != NOT_SUPPORTED).then_some(move || check(self.name, status()?)))
        }
    }

    pub fn run(&self) -> Result<()> {
        // SAFETY: the handle's arrays and both vectors are alive, and of the matrix's sizes.
        check(self.name, unsafe {
            (self.multiply)(
                NON_TRANSPOSE,
                T::one(),
                self.handle,
                self.descriptor,
                self.x.expose(),
                T::zero(),
                self.y.expose(),
            )
        })
    }
}

impl<T> Drop for Product<'_, T> {
    fn drop(&mut self) {
        // SAFETY: the signature is that of mkl_spblas.h.
        let _ = unsafe {
            self.library
                .get::<unsafe extern "C" fn(Handle) -> i32>("mkl_sparse_destroy")
                .map(|destroy| destroy(self.handle))
        };
    }
}

impl Mkl {
    pub fn load(threads: usize) -> Result<Self> {
        let library = peer::load(&["libmkl_rt.so.3", "libmkl_rt.so.2", "libmkl_rt.so"])?;
        let mut text = [0u8; 200];
        // SAFETY: the signatures are those of mkl_service.h.
        let granted = unsafe {
            library.get::<unsafe extern "C" fn(i32)>("MKL_Set_Dynamic")?(0);
            library.get::<unsafe extern "C" fn(i32)>("MKL_Set_Num_Threads")?(threads as i32);
            library.get::<unsafe extern "C" fn(*mut u8, i32)>("MKL_Get_Version_String")?(
                text.as_mut_ptr(),
                text.len() as i32 - 1,
            );
            call!(library, "MKL_Get_Max_Threads")
        };
        if granted != threads as i32 {
            return Err(format!("it would use {granted} threads, not {threads}").into());
        }
        let text = CStr::from_bytes_until_nul(&text)?.to_string_lossy();
        let number = text
            .split_whitespace()
            .skip_while(|&word| word != "Version")
            .nth(1)
            .unwrap_or_default();
        Ok(Self {
            version: format!("MKL {}", number.trim_end_matches("-Product")),
            library,
        })
    }

    /// An untransposed case in f32 or f64 as BSR, where MKL takes its blocks, and as CSR. A symmetric
    /// one also goes as its upper triangle, and in any blocks that it holds.
    pub fn prepare<T: Scalar>(&self, case: &Case<T>) -> Result<Vec<Product<'_, T>>> {
        let (offsets, columns, values) = entries_of(case, |_, _| true);
        let mut products = vec![self.optimise(case, Form::Csr, (&offsets, &columns, &values))?];
        let block_dim = case.shape.row_block_dim;
        if block_dim > 1 && block_dim == case.shape.col_block_dim {
            products[0].is_peer = false;
            let pattern = &case.pattern;
            let arrays = (
                &pattern.offsets[..],
                &pattern.columns[..],
                &case.values()[..],
            );
            products.insert(0, self.optimise(case, Form::Bsr { block_dim }, arrays)?);
        }
        if !case.is_symmetric {
            return Ok(products);
        }

        let upper = entries_of(case, |row, column| row <= column);
        products.push(self.optimise(case, Form::UpperCsr, (&upper.0, &upper.1, &upper.2))?);
        let indices = |indices| Buffer::from_slice(Device::cpu(), indices);
        let values = Buffer::from_slice(Device::cpu(), &values)?;
        let size = case.rows();
        let csr = CsrMatrix::new(
            size,
            size,
            &indices(&offsets)?,
            &indices(&columns)?,
            &values,
            None,
        )?;
        let (block_dim, width) = csr.suggest_block_size()?;
        if block_dim > 1 && block_dim == width && size.is_multiple_of(block_dim) {
            let bsr = csr.to_bsr(block_dim, block_dim, case.shape.order)?;
            let offsets = bsr.row_offsets().to_vec()?;
            let columns = bsr.col_indices().to_vec()?;
            let arrays = (&offsets[..], &columns[..], &bsr.values().to_vec()?[..]);
            products.push(self.optimise(case, Form::Bsr { block_dim }, arrays)?);
        }
        Ok(products)
    }

    fn optimise<T: Scalar>(
        &self,
        case: &Case<T>,
        form: Form,
        arrays: (&[i32], &[i32], &[T]),
    ) -> Result<Product<'_, T>> {
        let (name, descriptor, block_dim) = match form {
            Form::Csr => ("mkl-csr", GENERAL, None),
            Form::UpperCsr => ("mkl-symmetric", SYMMETRIC_UPPER, None),
            Form::Bsr { block_dim } => ("mkl-bsr", GENERAL, Some(block_dim as i32)),
        };
        let library = &self.library;
        let device = Device::cpu();
        let letter = if T::TYPE == ElementType::F64 {
            'd'
        } else {
            's'
        };
        let column_major = case.shape.order == BlockOrder::ColumnMajor;
        let arrays = (
            Buffer::from_slice(device, arrays.0)?,
            Buffer::from_slice(device, arrays.1)?,
            Buffer::from_slice(device, arrays.2)?,
        );
        let offsets = arrays.0.expose();
        let columns = arrays.1.expose();
        let values = arrays.2.expose();
        let mut handle = null_mut();
        let [rows, cols] =
            [case.rows(), case.x.len()].map(|size| size as i32 / block_dim.unwrap_or(1));
        // SAFETY: the signatures are those of mkl_spblas.h, and the product keeps the arrays alive.
        unsafe {
            let created = match block_dim {
                Some(block_dim) => {
                    call!(library, &format!("mkl_sparse_{letter}_create_bsr"),
                        &mut handle => *mut Handle,
                    ZERO_BASED => i32, if column_major { COLUMN_MAJOR } else { ROW_MAJOR } => i32,
                        rows => i32, cols => i32,
                    block_dim => i32, offsets => *mut i32, offsets.add(1) => *mut i32,
                        columns => *mut i32, values => *mut T)
                }
                None => {
                    call!(library, &format!("mkl_sparse_{letter}_create_csr"),
                        &mut handle => *mut Handle,
                    ZERO_BASED => i32, rows => i32, cols => i32, offsets => *mut i32,
                        offsets.add(1) => *mut i32,
                    columns => *mut i32, values => *mut T)
                }
            };
            check("describing a matrix to MKL", created)?;
            let hinted = call!(library, "mkl_sparse_set_mv_hint", handle => Handle,
                NON_TRANSPOSE => i32,
                descriptor => Descriptor, EXPECTED_CALLS => i32);
            check("mkl_sparse_set_mv_hint", hinted)?;
            check(
                "mkl_sparse_set_memory_hint",
                call!(library, "mkl_sparse_set_memory_hint", handle => Handle,
                    MEMORY_AGGRESSIVE => i32),
            )?;
            check(
                "mkl_sparse_optimize",
                call!(library, "mkl_sparse_optimize", handle => Handle),
            )?;
            Ok(Product {
                name,
                is_peer: true,
                y: case.poisoned_y(device)?,
                x: Buffer::from_slice(device, &case.x)?,
                _arrays: arrays,
                library,
                handle,
                descriptor,
                multiply: *library.get(format!("mkl_sparse_{letter}_mv"))?,
            })
        }
    }
}

/// The offsets, columns and values of the entries that are kept, by their rows and columns.
fn entries_of<T: Scalar>(
    case: &Case<T>,
    keeps: impl Fn(usize, usize) -> bool,
) -> (Vec<i32>, Vec<i32>, Vec<T>) {
    let mut offsets = vec![0];
    let mut columns = Vec::new();
    let mut values = Vec::new();
    for row in 0..case.rows() {
        for (column, place) in case.entries(row).filter(|&(column, _)| keeps(row, column)) {
            columns.push(column as i32);
            values.push(case.value(place));
        }
        offsets.push(columns.len() as i32);
    }
    (offsets, columns, values)
}
