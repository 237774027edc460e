//! Solvers of A x = b: Krylov methods on the device, and factorisations on the host.

pub(crate) mod direct;
pub(crate) mod krylov;
mod preconditioners;

pub use preconditioners::Preconditioner;

use crate::error::{Error, Result};
use crate::matrix::Storage;

/// The length of a solver's vectors for so many unknowns. Each vector then starts on a cache line.
fn padded_length(unknowns: usize) -> usize {
    unknowns.max(1).next_multiple_of(32)
}

fn expect_solvable(matrix: &Storage) -> Result<()> {
    match matrix.element() {
        element if element.size() > 2 => Ok(()),
        element => Err(Error::Unsupported(format!(
            "solvers take single or double precision, but the matrix holds {element}"
        ))),
    }
}

/// Evaluates `$body` with `$T` as the type of a matrix that [`expect_solvable`] has passed.
macro_rules! with_solvable {
    ($tag:expr, |$T:ident| $body:expr $(,)?) => {
        $crate::scalar::with_scalar!(@arms $tag, $T, $body, F32 f32, F64 f64,
            ComplexF32 num_complex::Complex32,
            ComplexF64 num_complex::Complex64)
    };
}
use with_solvable;
