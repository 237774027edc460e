//! The matrix-vector product.

use std::ffi::c_char;

use interoptopus::ffi;

use super::arguments::Output;
use super::buffer::AshlarBuffer;
use super::guard::{Outcome, guard, lend};
use super::handles::{self, Handle};
use super::matrix::AshlarMatrix;
use super::products::{AshlarScalar, plan_property};
use super::spmv_options::{self, AshlarSpmvOptions};
use super::stream::AshlarStream;
use crate::device::Stream;
use crate::error::Result;
use crate::ops::spmv::{Operands, RawPlan, SpmvOptions, multiply};

/// A matrix analysed once, for many products. It renews itself when the library writes to the
/// matrix. Its runs allocate nothing, never wait for a GPU, and can be captured into a CUDA
/// graph; the caller then orders replays, and keeps the plan unchanged and its buffers alive.
#[ffi(opaque)]
pub struct AshlarSpmvPlan {}

impl Handle for AshlarSpmvPlan {
    type Object = RawPlan;
    const NOUN: &'static str = "an SpMV plan";
}

fn with_operands(
    [x, y]: [*const AshlarBuffer; 2],
    factors: [AshlarScalar; 2],
    stream: *const AshlarStream,
    run: impl FnOnce(&Operands<'_>, Option<&Stream>) -> Result<()>,
) -> Outcome {
    let x = handles::get("x", x)?;
    let y = handles::get("y", y)?;
    let stream = handles::optional("stream", stream)?;
    let [alpha, beta] = factors.map(AshlarScalar::to_complex);
    Ok(run(
        &Operands {
            x: &x,
            y: &y,
            alpha,
            beta,
        },
        stream.as_deref(),
    )?)
}

/// Queues y = alpha op(A) x + beta y. x and y hold the matrix's type and may be longer than needed;
/// y overlaps no input, and is not read when beta is zero. The first call checks and analyses the
/// matrix, and waits for that. Later calls reuse the analysis while the offsets and columns are
/// unchanged and not exposed.
#[ffi]
pub fn ashlar_spmv(
    matrix: *const AshlarMatrix,
    x: *const AshlarBuffer,
    y: *const AshlarBuffer,
    alpha: AshlarScalar,
    beta: AshlarScalar,
    operation: i32,
    stream: *const AshlarStream,
) -> i32 {
    guard(|| {
        let matrix = handles::get("matrix", matrix)?;
        let operation = spmv_options::operation(operation)?;
        with_operands([x, y], [alpha, beta], stream, |operands, stream| {
            multiply(&matrix, operands, operation, stream)
        })
    })
}

/// Checks and analyses a matrix, which the plan keeps alive. `options` may be null.
#[ffi]
pub unsafe fn ashlar_spmv_plan_create(
    matrix: *const AshlarMatrix,
    options: *const AshlarSpmvOptions,
    plan: *mut *mut AshlarSpmvPlan,
) -> i32 {
    guard(|| {
        let plan = unsafe { Output::new("plan", plan) }?;
        let options = if options.is_null() {
            SpmvOptions::default()
        } else {
            unsafe { AshlarSpmvOptions::read(options) }?
        };
        plan.give(RawPlan::new(handles::get("matrix", matrix)?, &options)?)
    })
}

/// Queues y = alpha op(A) x + beta y, with the operands of `ashlar_spmv`.
#[ffi]
pub fn ashlar_spmv_plan_execute(
    plan: *const AshlarSpmvPlan,
    x: *const AshlarBuffer,
    y: *const AshlarBuffer,
    alpha: AshlarScalar,
    beta: AshlarScalar,
    stream: *const AshlarStream,
) -> i32 {
    guard(|| {
        let plan = handles::get("plan", plan)?;
        with_operands([x, y], [alpha, beta], stream, |operands, stream| {
            plan.execute(operands, stream)
        })
    })
}

/// Gives a plan that shares this one's analysis and has its own workspace, so that both can run at
/// once.
#[ffi]
pub unsafe fn ashlar_spmv_plan_clone(
    plan: *const AshlarSpmvPlan,
    result: *mut *mut AshlarSpmvPlan,
) -> i32 {
    guard(|| {
        unsafe { Output::new("result", result) }?.give(handles::get("plan", plan)?.try_clone()?)
    })
}

/// Catches up with writes to the matrix through a pointer, and waits for that.
#[ffi]
pub fn ashlar_spmv_plan_refresh(plan: *const AshlarSpmvPlan) -> i32 {
    guard(|| Ok(handles::get("plan", plan)?.refresh()?))
}

/// Gives what the plan chose and why, for people to read.
#[ffi]
pub unsafe fn ashlar_spmv_plan_description(
    plan: *const AshlarSpmvPlan,
    description: *mut *const c_char,
) -> i32 {
    guard(|| {
        unsafe { Output::new("description", description) }?
            .set(lend(&handles::get("plan", plan)?.description()))
    })
}

/// Gives the property that an ASHLAR_PLAN_ constant names.
#[ffi]
pub unsafe fn ashlar_spmv_plan_get(
    plan: *const AshlarSpmvPlan,
    property: i32,
    result: *mut i64,
) -> i32 {
    guard(|| {
        let plan = handles::get("plan", plan)?;
        unsafe { Output::new("result", result) }?.set(plan_property(
            property,
            plan.matrix(),
            plan.workspace_bytes(),
        )?)
    })
}

/// Destroys a plan's handle.
#[ffi]
pub fn ashlar_spmv_plan_destroy(plan: *mut AshlarSpmvPlan) -> i32 {
    guard(|| handles::destroy("plan", plan))
}
