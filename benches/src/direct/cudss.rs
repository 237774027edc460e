//! NVIDIA's cuDSS 1.0, with its threading layer.

use std::ffi::{c_char, c_void};
use std::ptr::{null, null_mut};
use std::sync::LazyLock;

use ashlar::{CsrMatrix, MatrixStructure, SparseMatrix};
use libloading::Library;

use super::{Contender, System};
use crate::Result;
use crate::peer::{self, call, check};

type Handle = *mut c_void;

// From cudss_data_types.h and library_types.h.
const DOUBLE: i32 = 1;
const INT: i32 = 10;
const DETERMINISTIC_MODE: i32 = 24;
const DATA_INFO: i32 = 0;
const ANALYSIS: i32 = 3;
const FACTORIZATION: i32 = 1 << 2;
const REFACTORIZATION: i32 = 1 << 3;
const SOLVE: i32 = 0b11_1111 << 4;

/// It stays loaded, so that only the first run loads its kernels.
static LIBRARY: LazyLock<Option<Library>> = LazyLock::new(|| peer::load(&["libcudss.so.1"]).ok());

pub struct Cudss<'a> {
    system: &'a System,
    library: &'static Library,
    _arrays: CsrMatrix<f64>,
    handle: Handle,
    config: Handle,
    data: Handle,
    /// A, x and b.
    operands: [Handle; 3],
}

impl<'a> Cudss<'a> {
    pub fn new(system: &'a System, is_repeatable: bool) -> Result<Self> {
        let library = LIBRARY.as_ref().ok_or("libcudss.so.1 was not found")?;
        let a = system.for_peer()?;
        let rows = a.rows() as i64;
        // The type of the matrix, and the view.
        let [kind, view] = match system.structure {
            MatrixStructure::General => [0, 0],
            MatrixStructure::Symmetric => [1, 2],
            _ => [3, 2],
        };
        let [mut handle, mut config, mut data, mut matrix, mut x, mut b]: [Handle; 6] =
            [null_mut(); 6];
        // SAFETY: the signatures are those of cudss.h, and the arrays outlive the handles.
        unsafe {
            check(
                "cudssCreate",
                call!(library, "cudssCreate", &mut handle => *mut Handle),
            )?;
            check(
                "cudssSetThreadingLayer",
                call!(library, "cudssSetThreadingLayer", handle => Handle,
                c"libcudss_mtlayer_gomp.so.1".as_ptr() => *const c_char),
            )?;
            check(
                "cudssConfigCreate",
                call!(library, "cudssConfigCreate", &mut config => *mut Handle),
            )?;
            check(
                "cudssConfigSet",
                call!(library, "cudssConfigSet", config => Handle, DETERMINISTIC_MODE => i32,
                &i32::from(is_repeatable) => *const i32, size_of::<i32>() => usize),
            )?;
            check(
                "cudssDataCreate",
                call!(library, "cudssDataCreate", handle => Handle, &mut data => *mut Handle),
            )?;
            check(
                "cudssMatrixCreateCsr",
                call!(library, "cudssMatrixCreateCsr", &mut matrix => *mut Handle,
                rows => i64, rows => i64, a.nnz() as i64 => i64, a.row_offsets().expose() => *mut i32,
                null() => *const i32, a.col_indices().expose() => *mut i32, a.values().expose() => *mut f64,
                INT => i32, INT => i32, DOUBLE => i32, kind => i32, view => i32, 0 => i32),
            )?;
            for (dense, buffer) in [(&mut x, &system.x), (&mut b, &system.b)] {
                check(
                    "cudssMatrixCreateDn",
                    call!(library, "cudssMatrixCreateDn", dense => *mut Handle,
                    rows => i64, 1 => i64, rows => i64, buffer.expose() => *mut f64, DOUBLE => i32, 0 => i32),
                )?;
            }
        }
        Ok(Self {
            system,
            library,
            _arrays: a,
            handle,
            config,
            data,
            operands: [matrix, x, b],
        })
    }

    fn execute(&self, phase: i32) -> Result<()> {
        let [a, x, b] = self.operands;
        // SAFETY: the signature is that of cudss.h.
        check("cudssExecute", unsafe {
            call!(self.library, "cudssExecute", self.handle => Handle, phase => i32, self.config => Handle,
                self.data => Handle, a => Handle, x => Handle, b => Handle)
        })?;
        Ok(self.system.x.device().synchronize()?)
    }

    /// A factorisation reports its failure only when asked.
    fn execute_checked(&self, phase: i32) -> Result<()> {
        self.execute(phase)?;
        let mut info = 0;
        // SAFETY: the signature is that of cudss.h, and the pointers are to locals.
        check("cudssDataGet", unsafe {
            call!(self.library, "cudssDataGet", self.handle => Handle, self.data => Handle, DATA_INFO => i32,
                &mut info => *mut i32, size_of::<i32>() => usize, &mut 0 => *mut usize)
        })?;
        check("cuDSS's factorisation", info)
    }

    fn destroy(&self) -> Result<()> {
        // SAFETY: the signatures are those of cudss.h, and each handle is destroyed once.
        unsafe {
            for operand in self.operands {
                call!(self.library, "cudssMatrixDestroy", operand => Handle);
            }
            call!(self.library, "cudssDataDestroy", self.handle => Handle, self.data => Handle);
            call!(self.library, "cudssConfigDestroy", self.config => Handle);
            call!(self.library, "cudssDestroy", self.handle => Handle);
        }
        Ok(())
    }
}

impl Contender for Cudss<'_> {
    fn analyze(&mut self) -> Result<()> {
        self.execute(ANALYSIS)
    }

    fn factorize(&mut self) -> Result<()> {
        self.execute_checked(FACTORIZATION)
    }

    fn refactorize(&mut self) -> Result<()> {
        self.execute_checked(REFACTORIZATION)
    }

    fn solve(&mut self) -> Result<()> {
        self.execute(SOLVE)
    }
}

impl Drop for Cudss<'_> {
    fn drop(&mut self) {
        let _ = self.destroy();
    }
}
