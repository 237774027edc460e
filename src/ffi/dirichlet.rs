//! Fixed unknowns.

use std::ffi::c_void;

use interoptopus::ffi;

use super::arguments::{Output, host_slice};
use super::buffer::AshlarBuffer;
use super::guard::guard;
use super::handles::{self, Handle};
use super::matrix::AshlarMatrix;
use super::products::AshlarScalar;
use super::stream::AshlarStream;
use crate::error::collected;
use crate::ops::assembly::dirichlet::{self, RawDirichletConditions};
use crate::scalar::{Scalar, with_scalar};

/// Fixed unknowns of a matrix, whose values may change from one solve to the next.
#[ffi(opaque)]
pub struct AshlarDirichletConditions {}

impl Handle for AshlarDirichletConditions {
    type Object = RawDirichletConditions;
    const NOUN: &'static str = "a set of Dirichlet conditions";
}

/// Changes a square matrix and `rhs` so that the solution has `values[k]` at `unknowns[k]`, and
/// waits. The fixed rows and columns become those of the identity, which keeps the pattern and any
/// symmetry. The matrix must store their diagonal. If an unknown is listed twice, its last value
/// holds. The columns are gone afterwards, so a second call with other values gives a wrong
/// right-hand side; use ashlar_dirichlet_conditions_create for values that change.
#[ffi]
pub fn ashlar_apply_dirichlet(
    matrix: *const AshlarMatrix,
    unknowns: *const AshlarBuffer,
    values: *const AshlarBuffer,
    rhs: *const AshlarBuffer,
    stream: *const AshlarStream,
) -> i32 {
    guard(|| {
        let matrix = handles::get("matrix", matrix)?;
        let unknowns = handles::get("unknowns", unknowns)?;
        let values = handles::get("values", values)?;
        let rhs = handles::get("rhs", rhs)?;
        Ok(dirichlet::apply(
            &matrix,
            &unknowns,
            &values,
            &rhs,
            handles::optional("stream", stream)?.as_deref(),
        )?)
    })
}

/// Zeroes the rows and columns of `count` unknowns of a square matrix, which it keeps alive, and
/// waits. Their diagonal must be stored. It stays, but a zero becomes the median of the others.
/// The matrix must be as it was assembled, so one set of conditions lists all its fixed unknowns.
#[ffi]
pub unsafe fn ashlar_dirichlet_conditions_create(
    matrix: *const AshlarMatrix,
    unknowns: *const i32,
    count: i64,
    stream: *const AshlarStream,
    conditions: *mut *mut AshlarDirichletConditions,
) -> i32 {
    guard(|| unsafe {
        let matrix = handles::get("matrix", matrix)?;
        let unknowns = host_slice("unknowns", unknowns, count)?;
        let stream = handles::optional("stream", stream)?;
        Output::new("conditions", conditions)?.give(RawDirichletConditions::new(
            matrix,
            unknowns,
            stream.as_deref(),
        )?)
    })
}

/// Changes a fresh load so that the solution has these values, and waits. There is one of the
/// matrix's type for each listed unknown. It refuses if the matrix was written since the last refresh.
#[ffi]
pub unsafe fn ashlar_dirichlet_conditions_apply(
    conditions: *const AshlarDirichletConditions,
    values: *const c_void,
    count: i64,
    rhs: *const AshlarBuffer,
    stream: *const AshlarStream,
) -> i32 {
    guard(|| {
        let conditions = handles::get("conditions", conditions)?;
        let values = with_scalar!(conditions.matrix.element(), |T| {
            let values = unsafe { host_slice::<T>("values", values.cast(), count) }?;
            collected(values.iter().map(|value| value.to_complex()))?
        });
        let rhs = handles::get("rhs", rhs)?;
        Ok(conditions.apply(
            &values,
            &rhs,
            handles::optional("stream", stream)?.as_deref(),
        )?)
    })
}

/// Zeroes the same rows and columns of another matrix, such as a mass matrix, sets their diagonal,
/// and waits.
#[ffi]
pub fn ashlar_dirichlet_conditions_eliminate(
    conditions: *const AshlarDirichletConditions,
    other: *const AshlarMatrix,
    diagonal: AshlarScalar,
    stream: *const AshlarStream,
) -> i32 {
    guard(|| {
        let conditions = handles::get("conditions", conditions)?;
        let other = handles::get("other", other)?;
        Ok(conditions.eliminate(
            &other,
            diagonal.to_complex(),
            handles::optional("stream", stream)?.as_deref(),
        )?)
    })
}

/// Changes the matrix again after it has been assembled again, and waits. It refuses if it has not
/// been, since the columns would be lost.
#[ffi]
pub fn ashlar_dirichlet_conditions_refresh(
    conditions: *const AshlarDirichletConditions,
    stream: *const AshlarStream,
) -> i32 {
    guard(|| {
        let conditions = handles::get("conditions", conditions)?;
        Ok(conditions.refresh(handles::optional("stream", stream)?.as_deref())?)
    })
}

/// Destroys the handle. The matrix stays as it is.
#[ffi]
pub fn ashlar_dirichlet_conditions_destroy(conditions: *mut AshlarDirichletConditions) -> i32 {
    guard(|| handles::destroy("conditions", conditions))
}
