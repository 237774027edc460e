//! The product of two CSR or two BSR matrices. Results have sorted, unique columns, and repeat to the bit.

use std::sync::Arc;

use interoptopus::ffi;

use super::arguments::Output;
use super::guard::guard;
use super::handles::{self, Handle};
use super::matrix::AshlarMatrix;
use super::products::AshlarScalar;
use super::stream::AshlarStream;
use crate::ops::spgemm::{self, RawSpgemmPlan};

/// The pattern of A B, for factors whose values change and whose patterns do not.
#[ffi(opaque)]
pub struct AshlarSpgemmPlan {}

impl Handle for AshlarSpgemmPlan {
    type Object = RawSpgemmPlan;
    const NOUN: &'static str = "an SpGEMM plan";
}

/// Gives alpha A B as a new matrix, and waits. Two CSR matrices give CSR, and with a `mask`, which
/// may be null, only the mask's stored positions. Two BSR matrices whose blocks conform give BSR, in
/// A's block order. A result of more than 2^31 - 1 entries or blocks is refused before it is
/// allocated.
#[ffi]
pub unsafe fn ashlar_spgemm(
    a: *const AshlarMatrix,
    b: *const AshlarMatrix,
    mask: *const AshlarMatrix,
    alpha: AshlarScalar,
    stream: *const AshlarStream,
    result: *mut *mut AshlarMatrix,
) -> i32 {
    guard(|| {
        let result = unsafe { Output::new("result", result) }?;
        let a = handles::get("a", a)?;
        let b = handles::get("b", b)?;
        let mask = handles::optional("mask", mask)?;
        let stream = handles::optional("stream", stream)?;
        result.give(spgemm::multiply(
            &a,
            &b,
            mask.as_deref(),
            alpha.to_complex(),
            stream.as_deref(),
        )?)
    })
}

/// Finds the pattern of A B, and keeps the factors alive.
#[ffi]
pub unsafe fn ashlar_spgemm_plan_create(
    a: *const AshlarMatrix,
    b: *const AshlarMatrix,
    plan: *mut *mut AshlarSpgemmPlan,
) -> i32 {
    guard(|| {
        unsafe { Output::new("plan", plan) }?.give(RawSpgemmPlan::new(
            handles::get("a", a)?,
            handles::get("b", b)?,
        )?)
    })
}

/// Gives a new handle to the matrix that the plan writes. Its values are zero until the first run.
#[ffi]
pub unsafe fn ashlar_spgemm_plan_matrix(
    plan: *const AshlarSpgemmPlan,
    matrix: *mut *mut AshlarMatrix,
) -> i32 {
    guard(|| {
        unsafe { Output::new("matrix", matrix) }?
            .give(Arc::clone(&handles::get("plan", plan)?.product))
    })
}

/// Queues the replacing of that matrix's values with those of alpha A B, from the factors' values
/// as they are now. It fails if the offsets or columns of any of the three have been written since
/// the plan was made.
#[ffi]
pub fn ashlar_spgemm_plan_execute(
    plan: *const AshlarSpgemmPlan,
    alpha: AshlarScalar,
    stream: *const AshlarStream,
) -> i32 {
    guard(|| {
        Ok(handles::get("plan", plan)?.execute(
            alpha.to_complex(),
            handles::optional("stream", stream)?.as_deref(),
        )?)
    })
}

/// Destroys a plan's handle. Its matrix keeps working.
#[ffi]
pub fn ashlar_spgemm_plan_destroy(plan: *mut AshlarSpgemmPlan) -> i32 {
    guard(|| handles::destroy("plan", plan))
}
