//! MKL's PARDISO, on as many threads as Ashlar has.

use std::ffi::c_void;
use std::ptr::{null, null_mut};
use std::sync::LazyLock;

use ashlar::{CsrMatrix, MatrixStructure, SparseMatrix};

use super::{Contender, System};
use crate::Result;
use crate::cpu::{Mkl, threads};
use crate::peer::check;

const ANALYSIS: i32 = 11;
const FACTORIZATION: i32 = 22;
const SOLVE: i32 = 33;
const RELEASE: i32 = -1;

type Int = *const i32;
type Solver = unsafe extern "C" fn(
    *mut *mut c_void,
    Int,
    Int,
    Int,
    Int,
    Int,
    *const f64,
    Int,
    Int,
    Int,
    Int,
    *mut i32,
    Int,
    *mut f64,
    *mut f64,
    *mut i32,
);

/// It stays loaded, with its threads.
static MKL: LazyLock<std::result::Result<Mkl, String>> = LazyLock::new(|| {
    threads()
        .and_then(Mkl::load)
        .map_err(|error| error.to_string())
});

pub struct Pardiso<'a> {
    system: &'a System,
    a: CsrMatrix<f64>,
    solver: Solver,
    kind: i32,
    state: [*mut c_void; 64],
    settings: [i32; 64],
}

impl<'a> Pardiso<'a> {
    /// With `is_parallel`, it takes the threaded ordering, and the factorisation that is meant for many threads.
    pub fn new(system: &'a System, is_parallel: bool) -> Result<Self> {
        let library = &MKL.as_ref().map_err(String::as_str)?.library;
        let kind = match system.structure {
            MatrixStructure::General => 11,
            MatrixStructure::Symmetric => -2,
            _ => 2,
        };
        let mut state = [null_mut(); 64];
        let mut settings = [0; 64];
        // SAFETY: the signatures are those of mkl_pardiso.h, and both arrays have the length that it asks for.
        let solver = unsafe {
            let initialise = library
                .get::<unsafe extern "C" fn(*mut *mut c_void, Int, *mut i32)>("pardisoinit")?;
            initialise(state.as_mut_ptr(), &kind, settings.as_mut_ptr());
            *library.get::<Solver>("pardiso")?
        };
        // Indices count from zero.
        settings[34] = 1;
        if is_parallel {
            settings[1] = 3;
            settings[23] = i32::from(system.structure != MatrixStructure::General);
        }
        Ok(Self {
            system,
            a: system.for_peer()?,
            solver,
            kind,
            state,
            settings,
        })
    }

    fn execute(&mut self, phase: i32) -> Result<()> {
        let Self { a, system, .. } = self;
        let mut status = 0;
        // SAFETY: the signature is that of mkl_pardiso.h, and the arrays have the matrix's sizes.
        unsafe {
            (self.solver)(
                self.state.as_mut_ptr(),
                &1,
                &1,
                &self.kind,
                &phase,
                &(a.rows() as i32),
                a.values().expose(),
                a.row_offsets().expose(),
                a.col_indices().expose(),
                null(),
                &1,
                self.settings.as_mut_ptr(),
                &0,
                system.b.expose(),
                system.x.expose(),
                &mut status,
            );
        }
        check("pardiso", status)
    }
}

impl Contender for Pardiso<'_> {
    fn analyze(&mut self) -> Result<()> {
        self.execute(ANALYSIS)
    }

    fn factorize(&mut self) -> Result<()> {
        self.execute(FACTORIZATION)
    }

    fn refactorize(&mut self) -> Result<()> {
        self.execute(FACTORIZATION)
    }

    fn solve(&mut self) -> Result<()> {
        self.execute(SOLVE)
    }
}

impl Drop for Pardiso<'_> {
    fn drop(&mut self) {
        let _ = self.execute(RELEASE);
    }
}
