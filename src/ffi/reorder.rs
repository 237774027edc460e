//! Orders and components of the graph of a square matrix. Vertices i and j are neighbours if either
//! of the entries (i, j) and (j, i) is stored.

use interoptopus::ffi;

use super::arguments::host_length;
use super::guard::guard;
use super::handles;
use super::matrix::AshlarMatrix;
use super::stream::AshlarStream;
use crate::device::Stream;
use crate::error::{Error, Result};
use crate::matrix::Storage;
use crate::reorder;

unsafe fn for_each_row(
    find: fn(&Storage, Option<&Stream>) -> Result<Vec<i32>>,
    a: *const AshlarMatrix,
    stream: *const AshlarStream,
    result: *mut i32,
    length: i64,
) -> i32 {
    guard(|| {
        let a = handles::get("a", a)?;
        if host_length("result", result.cast(), length)? != a.rows() {
            let problem = format!(
                "has {length} elements, but the matrix has {} rows",
                a.rows()
            );
            return Err(Error::argument("result", problem).into());
        }
        let found = find(&a, handles::optional("stream", stream)?.as_deref())?;
        for (row, value) in found.into_iter().enumerate() {
            unsafe { result.add(row).write_unaligned(value) };
        }
        Ok(())
    })
}

/// Writes to the host an order of the rows and columns that brings the entries near the diagonal.
/// Element i is the row that goes to place i, as `ashlar_matrix_submatrix` takes it.
#[ffi]
pub unsafe fn ashlar_reverse_cuthill_mckee(
    a: *const AshlarMatrix,
    stream: *const AshlarStream,
    result: *mut i32,
    length: i64,
) -> i32 {
    unsafe { for_each_row(reorder::order, a, stream, result, length) }
}

/// The same for an order that keeps a factorisation sparse, as the direct solver finds it.
#[ffi]
pub unsafe fn ashlar_nested_dissection(
    a: *const AshlarMatrix,
    stream: *const AshlarStream,
    result: *mut i32,
    length: i64,
) -> i32 {
    unsafe { for_each_row(reorder::dissection::order, a, stream, result, length) }
}

/// Writes to the host, for each vertex, the lowest vertex of its connected component.
#[ffi]
pub unsafe fn ashlar_connected_components(
    a: *const AshlarMatrix,
    stream: *const AshlarStream,
    result: *mut i32,
    length: i64,
) -> i32 {
    unsafe { for_each_row(reorder::components, a, stream, result, length) }
}
