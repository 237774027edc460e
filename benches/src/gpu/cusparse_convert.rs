//! cuSPARSE's ways to convert, each with its result and its workspace made beforehand.

use std::ptr::null_mut;

use ashlar::{Buffer, Scalar, Stream};

use super::address;
use super::convert::BLOCK_DIM;
use super::cusparse::{Cusparse, Handle, INDEX_32, Matrix, type_of};
use crate::Result;
use crate::peer::{call, check};
use crate::timing::long_call;

const BY_ROW: &str = "cusparse-coosort";
const TWICE: &str = "cusparse-coosort-twice";
const THEN_CSR: &str = "cusparse-coosort-csrsort";
const CSR2CSC: &str = "cusparse-csr2csc";
const CSR2BSR: &str = "cusparse-csr2bsr";
const CSR2GEBSR: &str = "cusparse-csr2gebsr";
const BSR2CSR: &str = "cusparse-bsr2csr";
const GEBSR2CSR: &str = "cusparse-gebsr2csr";

/// Row-major blocks, indices from 0.
const ZERO: i32 = 0;

#[derive(Clone, Copy, PartialEq)]
pub enum Conversion {
    Triplets,
    Transpose,
    ToBsr,
    FromBsr,
}

impl Conversion {
    pub fn ways(self) -> &'static [&'static str] {
        match self {
            Self::Triplets => &[BY_ROW, TWICE, THEN_CSR],
            Self::Transpose => &[CSR2CSC],
            Self::ToBsr => &[CSR2BSR, CSR2GEBSR],
            Self::FromBsr => &[BSR2CSR, GEBSR2CSR],
        }
    }
}

/// Calls a function of cuSPARSE on its handle, as `call!` does, and checks its status.
macro_rules! checked {
    ($peer:expr, $name:expr $(, $argument:expr => $type:ty)* $(,)?) => {
        check(&$name, call!($peer.library, &*$name, $peer.handle => Handle $(,
            $argument => $type)*))
    };
}

pub struct Converter<'a, T> {
    pub cusparse: &'a Cusparse,
    pub stream: &'a Stream,
    pub input: &'a Matrix<T>,
    /// A result, for its sizes alone.
    pub like: &'a Matrix<T>,
}

impl<T: Scalar> Converter<'_, T> {
    pub fn time(&self, way: &str) -> Result<(f64, Matrix<T>)> {
        let device = self.stream.device();
        let Matrix {
            shape,
            offsets,
            columns,
            values,
        } = self.like;
        let offsets = Buffer::zeros(device, offsets.len())?;
        let columns = Buffer::zeros(device, columns.len())?;
        let result = Matrix {
            shape: *shape,
            offsets,
            columns,
            values: Buffer::zeros(device, values.len())?,
        };
        let mut descriptor = null_mut();
        // SAFETY: the signatures are those of cusparse.h, and every array has the size that it asks
        // for.
        let ms = unsafe {
            check(
                "cusparseCreateMatDescr",
                call!(self.cusparse.library, "cusparseCreateMatDescr",
                    &mut descriptor => *mut Handle),
            )?;
            let ms = match way {
                BY_ROW | TWICE | THEN_CSR => self.sort(way, descriptor, &result),
                CSR2CSC => self.transpose(&result),
                CSR2BSR | CSR2GEBSR => self.form_blocks(way == CSR2GEBSR, descriptor, &result),
                _ => self.expand(way == GEBSR2CSR, descriptor, &result),
            };
            check(
                "cusparseDestroyMatDescr",
                call!(self.cusparse.library, "cusparseDestroyMatDescr", descriptor => Handle),
            )?;
            ms?
        };
        Ok((ms, result))
    }

    fn sizes(&self) -> [i32; 3] {
        [
            self.input.shape.block_rows,
            self.input.shape.block_cols,
            self.input.columns.len(),
        ]
        .map(|size| size as i32)
    }

    fn workspace(&self, bytes: usize) -> Result<Buffer<u8>> {
        Ok(Buffer::zeros(self.stream.device(), bytes + 16)?)
    }

    /// The sorts work in place, so their input is restored, untimed, before each call.
    unsafe fn sort(&self, way: &str, descriptor: Handle, result: &Matrix<T>) -> Result<f64> {
        let [m, n, nnz] = self.sizes();
        let peer = self.cusparse;
        let device = self.stream.device();
        let row_list = Buffer::zeros(device, nnz as usize)?;
        let permutation = Buffer::<i32>::zeros(device, nnz as usize)?;
        let [offsets, columns, values] = result.addresses();
        let rows = address(&row_list);
        let order = address(&permutation);
        let mut bytes = [0usize; 2];
        let [mut dense, mut sparse] = [null_mut(); 2];
        let data_type = type_of::<T>().0;
        // SAFETY: as in `time`.
        unsafe {
            for (name, first, bytes) in [
                ("cusparseXcoosort_bufferSizeExt", rows, &raw mut bytes[0]),
                ("cusparseXcsrsort_bufferSizeExt", offsets, &raw mut bytes[1]),
            ] {
                checked!(peer, name, m => i32, n => i32, nnz => i32, first => u64, columns => u64,
                    bytes => *mut usize)?;
            }
            let workspace = self.workspace(bytes[0].max(bytes[1]))?;
            check(
                "cusparseCreateDnVec",
                call!(peer.library, "cusparseCreateDnVec", &mut dense => *mut Handle,
                    nnz.into() => i64,
                address(&self.input.values) => u64, data_type => i32),
            )?;
            check(
                "cusparseCreateSpVec",
                call!(peer.library, "cusparseCreateSpVec", &mut sparse => *mut Handle,
                    nnz.into() => i64,
                nnz.into() => i64, order => u64, values => u64, INDEX_32 => i32, ZERO => i32,
                    data_type => i32),
            )?;
            let restore = || {
                row_list.copy_from(&self.input.offsets, None)?;
                Ok(result.columns.copy_from(&self.input.columns, None)?)
            };
            let ms = long_call(self.stream, restore, || {
                let scratch = address(&workspace);
                checked!(peer, "cusparseCreateIdentityPermutation", nnz => i32, order => u64)?;
                for name in ["cusparseXcoosortByColumn", "cusparseXcoosortByRow"]
                    .into_iter()
                    .skip(usize::from(way != TWICE))
                {
                    checked!(peer, name, m => i32, n => i32, nnz => i32, rows => u64,
                        columns => u64, order => u64, scratch => u64)?;
                }
                checked!(peer, "cusparseXcoo2csr", rows => u64, nnz => i32, m => i32,
                    offsets => u64, ZERO => i32)?;
                if way == THEN_CSR {
                    checked!(peer, "cusparseXcsrsort", m => i32, n => i32, nnz => i32,
                        descriptor => Handle, offsets => u64,
                        columns => u64, order => u64, scratch => u64)?;
                }
                checked!(peer, "cusparseGather", dense => Handle, sparse => Handle)
            });
            check(
                "cusparseDestroyDnVec",
                call!(peer.library, "cusparseDestroyDnVec", dense => Handle),
            )?;
            check(
                "cusparseDestroySpVec",
                call!(peer.library, "cusparseDestroySpVec", sparse => Handle),
            )?;
            ms
        }
    }

    unsafe fn transpose(&self, result: &Matrix<T>) -> Result<f64> {
        const NUMERIC: i32 = 1;
        const ALGORITHM: i32 = 1;
        let [m, n, nnz] = self.sizes();
        let from = self.input.addresses();
        let to = result.addresses();
        // SAFETY: as in `time`.
        let stage = |name: &str, last: u64| unsafe {
            checked!(self.cusparse, name, m => i32, n => i32, nnz => i32, from[2] => u64,
                from[0] => u64, from[1] => u64,
                to[2] => u64, to[0] => u64, to[1] => u64, type_of::<T>().0 => i32, NUMERIC => i32,
                    ZERO => i32,
                ALGORITHM => i32, last => u64)
        };
        let mut bytes = 0usize;
        stage("cusparseCsr2cscEx2_bufferSize", &raw mut bytes as u64)?;
        let workspace = self.workspace(bytes)?;
        long_call(
            self.stream,
            || Ok(()),
            || stage("cusparseCsr2cscEx2", address(&workspace)),
        )
    }

    unsafe fn form_blocks(
        &self,
        general: bool,
        descriptor: Handle,
        result: &Matrix<T>,
    ) -> Result<f64> {
        let [m, n, _] = self.sizes();
        let from = self.input.addresses();
        let to = result.addresses();
        let peer = self.cusparse;
        let letter = type_of::<T>().1;
        let block_dim = BLOCK_DIM as i32;
        let mut bytes = 0;
        // SAFETY: as in `time`.
        unsafe {
            checked!(peer, format!("cusparse{letter}csr2gebsr_bufferSize"), ZERO => i32, m => i32,
                n => i32, descriptor => Handle,
                from[2] => u64, from[0] => u64, from[1] => u64, block_dim => i32, block_dim => i32,
                    &mut bytes => *mut i32)?;
            let workspace = self.workspace(bytes as usize)?;
            long_call(
                self.stream,
                || Ok(()),
                || {
                    let scratch = address(&workspace);
                    let mut blocks = 0;
                    if general {
                        checked!(peer, "cusparseXcsr2gebsrNnz", ZERO => i32, m => i32, n => i32,
                            descriptor => Handle, from[0] => u64,
                        from[1] => u64, descriptor => Handle, to[0] => u64, block_dim => i32,
                            block_dim => i32, &mut blocks => *mut i32, scratch => u64)?;
                    } else {
                        checked!(peer, "cusparseXcsr2bsrNnz", ZERO => i32, m => i32, n => i32,
                            descriptor => Handle, from[0] => u64,
                        from[1] => u64, block_dim => i32, descriptor => Handle, to[0] => u64,
                            &mut blocks => *mut i32)?;
                    }
                    if blocks as usize != result.columns.len() {
                        return Err(format!(
                            "cuSPARSE finds {blocks} blocks, and Ashlar {}",
                            result.columns.len()
                        )
                        .into());
                    }
                    if general {
                        checked!(peer, format!("cusparse{letter}csr2gebsr"), ZERO => i32, m => i32,
                            n => i32, descriptor => Handle, from[2] => u64,
                        from[0] => u64, from[1] => u64, descriptor => Handle, to[2] => u64,
                            to[0] => u64, to[1] => u64, block_dim => i32,
                        block_dim => i32, scratch => u64)
                    } else {
                        checked!(peer, format!("cusparse{letter}csr2bsr"), ZERO => i32, m => i32,
                            n => i32, descriptor => Handle, from[2] => u64,
                        from[0] => u64, from[1] => u64, block_dim => i32, descriptor => Handle,
                            to[2] => u64, to[0] => u64, to[1] => u64)
                    }
                },
            )
        }
    }

    unsafe fn expand(&self, general: bool, descriptor: Handle, result: &Matrix<T>) -> Result<f64> {
        let [m, n, _] = self.sizes();
        let from = self.input.addresses();
        let to = result.addresses();
        let peer = self.cusparse;
        let letter = type_of::<T>().1;
        let block_dim = BLOCK_DIM as i32;
        // SAFETY: as in `time`.
        long_call(
            self.stream,
            || Ok(()),
            || unsafe {
                if general {
                    checked!(peer, format!("cusparse{letter}gebsr2csr"), ZERO => i32, m => i32,
                        n => i32, descriptor => Handle, from[2] => u64,
                    from[0] => u64, from[1] => u64, block_dim => i32, block_dim => i32,
                        descriptor => Handle,
                        to[2] => u64, to[0] => u64, to[1] => u64)
                } else {
                    checked!(peer, format!("cusparse{letter}bsr2csr"), ZERO => i32, m => i32,
                        n => i32, descriptor => Handle, from[2] => u64,
                    from[0] => u64, from[1] => u64, block_dim => i32, descriptor => Handle,
                        to[2] => u64, to[0] => u64, to[1] => u64)
                }
            },
        )
    }
}
