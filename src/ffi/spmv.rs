//! The matrix-vector product.

use std::ffi::c_char;

use interoptopus::ffi;
use num_complex::Complex64;

use super::arguments::{self, Output};
use super::buffer::AshlarBuffer;
use super::guard::{Outcome, guard, lend};
use super::handles::{self, Handle};
use super::matrix::AshlarMatrix;
use super::stream::AshlarStream;
use crate::device::Stream;
use crate::error::Result;
use crate::ops::spmv::{Operands, Operation, RawPlan, SpmvOptions, multiply};

/// Operation: the matrix as it is.
pub const ASHLAR_OPERATION_NONE: i32 = 0;
/// Operation: the transpose. Products refuse it with ASHLAR_ERROR_UNSUPPORTED.
pub const ASHLAR_OPERATION_TRANSPOSE: i32 = 1;
/// Operation: the conjugate transpose. Products refuse it with ASHLAR_ERROR_UNSUPPORTED.
pub const ASHLAR_OPERATION_CONJUGATE_TRANSPOSE: i32 = 2;

/// Plan property: the memory that it holds beside the matrix.
pub const ASHLAR_PLAN_WORKSPACE_BYTES: i32 = 1;
/// Plan property: 1 if any buffer of its matrix is exposed, else 0.
pub const ASHLAR_PLAN_MATRIX_EXPOSED: i32 = 2;

/// A factor for any element type, rounded to the type of its sums. `im` is 0 unless that is complex.
#[ffi]
#[derive(Clone, Copy)]
pub struct AshlarScalar {
    pub re: f64,
    pub im: f64,
}

/// How a plan is to multiply. Zero it, set `struct_size` to its sizeof, then set fields.
#[ffi]
#[derive(Clone, Copy)]
pub struct AshlarSpmvOptions {
    pub struct_size: u64,
    /// An ASHLAR_OPERATION_ constant.
    pub operation: i32,
    /// Zero.
    pub reserved: i32,
}

/// A matrix analysed once, for many products. It renews itself when the library writes to the matrix's
/// offsets or columns. Its runs allocate nothing, never wait for a GPU, and can be captured into a CUDA
/// graph; the caller then orders replays, and keeps the plan unchanged and its buffers alive.
#[ffi(opaque)]
pub struct AshlarSpmvPlan {}

impl Handle for AshlarSpmvPlan {
    type Object = RawPlan;
    const NOUN: &'static str = "an SpMV plan";
}

fn operation(code: i32) -> Result<Operation> {
    match code {
        ASHLAR_OPERATION_NONE => Ok(Operation::None),
        ASHLAR_OPERATION_TRANSPOSE => Ok(Operation::Transpose),
        ASHLAR_OPERATION_CONJUGATE_TRANSPOSE => Ok(Operation::ConjugateTranspose),
        _ => Err(arguments::unknown("operation", code, "ASHLAR_OPERATION_")),
    }
}

fn with_operands(
    [x, y]: [*const AshlarBuffer; 2],
    factors: [AshlarScalar; 2],
    stream: *const AshlarStream,
    run: impl FnOnce(&Operands<'_>, Option<&Stream>) -> Result<()>,
) -> Outcome {
    let (x, y, stream) = (handles::get("x", x)?, handles::get("y", y)?, handles::optional("stream", stream)?);
    let [alpha, beta] = factors.map(|AshlarScalar { re, im }| Complex64::new(re, im));
    Ok(run(&Operands { x: &x, y: &y, alpha, beta }, stream.as_deref())?)
}

/// Queues y = alpha op(A) x + beta y. x and y hold the matrix's type and may be longer than needed; y
/// overlaps no input, and is not read when beta is zero. The first call checks and analyses the matrix,
/// and waits for that. Later calls reuse the analysis while the offsets and columns are unchanged and
/// not exposed.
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
        let (matrix, operation) = (handles::get("matrix", matrix)?, self::operation(operation)?);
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
        let (plan, mut chosen) = (unsafe { Output::new("plan", plan) }?, SpmvOptions::default());
        if !options.is_null() {
            let options = unsafe { arguments::sized_struct("options", options) }?;
            if options.reserved != 0 {
                return Err(crate::Error::argument("options", "has a reserved field that is not zero").into());
            }
            chosen.operation = operation(options.operation)?;
        }
        plan.give(RawPlan::new(handles::get("matrix", matrix)?, &chosen)?)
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
        with_operands([x, y], [alpha, beta], stream, |operands, stream| plan.execute(operands, stream))
    })
}

/// Gives a plan that shares this one's analysis and has its own workspace, so that both can run at once.
#[ffi]
pub unsafe fn ashlar_spmv_plan_clone(plan: *const AshlarSpmvPlan, result: *mut *mut AshlarSpmvPlan) -> i32 {
    guard(|| unsafe { Output::new("result", result) }?.give(handles::get("plan", plan)?.try_clone()?))
}

/// Checks and analyses the matrix again. Call it after writing offsets or columns through a pointer.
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
pub unsafe fn ashlar_spmv_plan_get(plan: *const AshlarSpmvPlan, property: i32, result: *mut i64) -> i32 {
    guard(|| {
        let plan = handles::get("plan", plan)?;
        unsafe { Output::new("result", result) }?.set(match property {
            ASHLAR_PLAN_WORKSPACE_BYTES => plan.workspace_bytes() as i64,
            ASHLAR_PLAN_MATRIX_EXPOSED => plan.matrix().is_exposed().into(),
            _ => return Err(arguments::unknown("property", property, "ASHLAR_PLAN_").into()),
        })
    })
}

/// Destroys a plan's handle.
#[ffi]
pub fn ashlar_spmv_plan_destroy(plan: *mut AshlarSpmvPlan) -> i32 {
    guard(|| handles::destroy("plan", plan))
}
