//! What the products share: their factors, and the properties of their plans.

use interoptopus::ffi;
use num_complex::Complex64;

use super::arguments;
use crate::error::Result;
use crate::matrix::Storage;

/// Plan property: the memory that it holds beside the matrix.
pub const ASHLAR_PLAN_WORKSPACE_BYTES: i32 = 1;
/// Plan property: 1 if any buffer of its matrix is exposed, else 0.
pub const ASHLAR_PLAN_MATRIX_EXPOSED: i32 = 2;

/// A factor for any element type, rounded to the type of its sums. `im` is 0 unless that is
/// complex.
#[ffi]
#[derive(Clone, Copy)]
pub struct AshlarScalar {
    pub re: f64,
    pub im: f64,
}

impl AshlarScalar {
    pub(super) fn to_complex(self) -> Complex64 {
        Complex64::new(self.re, self.im)
    }
}

pub(super) fn plan_property(
    property: i32,
    matrix: &Storage,
    workspace_bytes: usize,
) -> Result<i64> {
    match property {
        ASHLAR_PLAN_WORKSPACE_BYTES => Ok(workspace_bytes as i64),
        ASHLAR_PLAN_MATRIX_EXPOSED => Ok(matrix.is_exposed().into()),
        _ => Err(arguments::unknown("property", property, "ASHLAR_PLAN_")),
    }
}
