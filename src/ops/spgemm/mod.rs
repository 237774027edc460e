//! The product of two sparse matrices, C = alpha A B.
//!
//! A symbolic phase counts each row's columns and then lists them, sorted. A numeric phase fills
//! any sorted pattern, so it serves new values and masks too. Each sum runs in the order of A's
//! columns. Scratch grows with the rows, never with the products.

mod blocks;
mod cpu;
mod cuda;
mod kept;
mod phases;
mod plan;

use std::sync::Arc;

pub(crate) use kept::KeptProduct;
use num_complex::Complex64;
pub(crate) use phases::{Operands, count_rows};
pub(crate) use plan::RawSpgemmPlan;
pub use plan::{BsrSpgemmPlan, SpgemmPlan};

use crate::device::{Context, CowArray, Stream};
use crate::error::{Error, Result};
use crate::matrix::{BsrMatrix, CsrMatrix, Format, Storage, Stored};
use crate::ops::convert::CanonicalRows;
use crate::scalar::{Scalar, with_scalar};

/// alpha A B, with sorted, unique columns. A sum that cancels stays as a stored zero. It waits for
/// the device.
///
/// # Errors
/// A result of more than 2^31 - 1 entries is refused before it is allocated.
pub fn spgemm<T: Scalar>(
    a: &CsrMatrix<T>,
    b: &CsrMatrix<T>,
    alpha: T::Sum,
    stream: Option<&Stream>,
) -> Result<CsrMatrix<T>> {
    multiply(a.storage(), b.storage(), None, alpha.to_complex(), stream)
        .map(CsrMatrix::from_storage)
}

/// The same by blocks, of which B's have as many rows as A's have columns. The product's blocks are
/// in A's order.
pub fn spgemm_bsr<T: Scalar>(
    a: &BsrMatrix<T>,
    b: &BsrMatrix<T>,
    alpha: T::Sum,
    stream: Option<&Stream>,
) -> Result<BsrMatrix<T>> {
    multiply(a.storage(), b.storage(), None, alpha.to_complex(), stream)
        .map(BsrMatrix::from_storage)
}

/// A B at the stored positions of `mask`, whose values play no part. The result has that pattern,
/// sorted, with zeros where A B has no entry. It waits for the device.
pub fn masked_spgemm<T: Scalar>(
    a: &CsrMatrix<T>,
    b: &CsrMatrix<T>,
    mask: &CsrMatrix<T>,
    stream: Option<&Stream>,
) -> Result<CsrMatrix<T>> {
    multiply(
        a.storage(),
        b.storage(),
        Some(mask.storage()),
        Complex64::ONE,
        stream,
    )
    .map(CsrMatrix::from_storage)
}

pub(crate) fn multiply(
    a: &Storage,
    b: &Storage,
    mask: Option<&Storage>,
    alpha: Complex64,
    stream: Option<&Stream>,
) -> Result<Arc<Storage>> {
    a.element().expect_factor("alpha", alpha)?;
    reading(a, b, mask, stream, |cx| {
        with_scalar!(a.element(), |T| multiply_typed::<T>(
            cx,
            a,
            b,
            mask,
            Scalar::from_complex(alpha)
        ))
    })
}

fn multiply_typed<T: Scalar>(
    cx: &Context<'_>,
    a: &Storage,
    b: &Storage,
    mask: Option<&Storage>,
    alpha: T::Sum,
) -> Result<Arc<Storage>> {
    let format = a.format;
    let a = CanonicalRows::<T>::of(cx, a, false)?;
    let b = CanonicalRows::of(cx, b, false)?;
    let operands = Operands {
        a: a.view(),
        b: b.view(),
    };
    let Some(mask) = mask else {
        return operands.product(cx, alpha)?.publish(cx, format);
    };
    let mask = CanonicalRows::<T>::of(cx, mask, false)?;
    let values = operands.values_at(cx, mask.view().pattern(), alpha)?;
    CanonicalRows {
        values: CowArray::Owned(values),
        ..mask
    }
    .publish(cx, Format::Csr)
}

/// Checks the arguments, runs a call that reads them, and waits for its work.
fn reading<R>(
    a: &Storage,
    b: &Storage,
    mask: Option<&Storage>,
    stream: Option<&Stream>,
    body: impl FnOnce(&Context<'_>) -> Result<R>,
) -> Result<R> {
    let format = match (a.format, mask) {
        (Format::Bsr, None) => Format::Bsr,
        _ => Format::Csr,
    };
    for (parameter, matrix) in [("a", a), ("b", b), ("mask", mask.unwrap_or(a))] {
        if matrix.format != format {
            let name = if format == Format::Bsr {
                "BSR matrix, as a is"
            } else {
                "CSR matrix"
            };
            return Err(Error::argument(parameter, format!("must be a {name}")));
        }
        matrix
            .values
            .expect(parameter, a.device(), a.element(), 0)?;
    }
    if a.cols() != b.rows() {
        return Err(Error::argument(
            "b",
            format!("has {} rows, but a has {} columns", b.rows(), a.cols()),
        ));
    }
    if a.shape.col_block_dim != b.shape.row_block_dim {
        let problem = format!(
            "has blocks of {} rows, but those of a have {} columns",
            b.shape.row_block_dim, a.shape.col_block_dim
        );
        return Err(Error::argument("b", problem));
    }
    if let Some(mask) = mask.filter(|mask| (mask.rows(), mask.cols()) != (a.rows(), b.cols())) {
        let problem = format!(
            "is {} x {}, but the product is {} x {}",
            mask.rows(),
            mask.cols(),
            a.rows(),
            b.cols()
        );
        return Err(Error::argument("mask", problem));
    }
    let accesses = [a, b].into_iter().chain(mask).flat_map(Storage::reads);
    Context::run_and_wait(Stream::resolve(stream, a.device())?, accesses, |cx| {
        cx.forbid_capture("form a sparse product")?;
        body(cx)
    })
}
