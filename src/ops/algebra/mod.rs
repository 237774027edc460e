//! Matrix algebra, on the device that holds the operands.
//!
//! Operands may be in any format. Results are new, finished matrices with sorted, unique columns.
//! Stored zeros are kept, and so are sums that cancel. All but [`scale`] and [`MatrixSum::execute`]
//! wait for the device.

pub(crate) mod build;
pub(crate) mod kronecker;
pub(crate) mod norms;
mod public;
pub(crate) mod scale;
pub(crate) mod select;
pub(crate) mod sum;

pub use norms::MatrixNorm;
pub use public::*;
pub use sum::plan::MatrixSum;

use crate::device::{Context, Stream};
use crate::error::{Error, Result};
use crate::matrix::{MAX_INDEX, Storage};
use crate::ops::convert::CanonicalRows;
use crate::scalar::Scalar;

/// Checks that the named matrices have one device and type, runs a call that reads them, and waits.
/// There is at least one.
fn reading<R>(
    matrices: &[(&'static str, &Storage)],
    stream: Option<&Stream>,
    body: impl FnOnce(&Context<'_>) -> Result<R>,
) -> Result<R> {
    let first = matrices[0].1;
    for (parameter, matrix) in matrices {
        matrix
            .values
            .expect(parameter, first.device(), first.element(), 0)?;
    }
    let accesses = matrices.iter().flat_map(|(_, matrix)| matrix.reads());
    Context::run_and_wait(Stream::resolve(stream, first.device())?, accesses, |cx| {
        cx.forbid_capture("form a new matrix, or a norm")?;
        body(cx)
    })
}

/// A matrix's canonical rows in its own blocks, whose single entries can be numbered.
pub(crate) fn numbered_rows<'a, T: Scalar>(
    cx: &'a Context<'_>,
    (parameter, matrix): (&'static str, &Storage),
    transposed: bool,
) -> Result<CanonicalRows<'a, T>> {
    if matrix.rows().max(matrix.cols()) > MAX_INDEX {
        let problem = format!("has more than {MAX_INDEX} rows or columns");
        return Err(Error::argument(parameter, problem));
    }
    CanonicalRows::in_little_memory(cx, matrix, transposed)
}

/// Refuses a result that would have too many of something.
fn expect_fits(parameter: &'static str, count: u128, noun: &str) -> Result<usize> {
    if count > MAX_INDEX as u128 {
        let problem =
            format!("gives a result of {count} {noun}, and a matrix holds at most {MAX_INDEX}");
        return Err(Error::argument(parameter, problem));
    }
    Ok(count as usize)
}
