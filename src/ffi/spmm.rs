//! Products with dense matrices, in either layout.

use std::ffi::c_char;

use interoptopus::ffi;

use super::arguments::{Output, sized_struct};
use super::dense::AshlarDenseView;
use super::guard::{Outcome, guard, lend};
use super::handles::{self, Handle};
use super::matrix::AshlarMatrix;
use super::products::{AshlarScalar, plan_property};
use super::spmv_options::operation as operation_of;
use super::stream::AshlarStream;
use crate::device::Stream;
use crate::error::Result;
use crate::ops::spmm::{Operands, RawSpmmPlan, SpmmOptions, multiply};

/// A matrix analysed once, for many products with dense matrices of any width. It follows the rules
/// of AshlarSpmvPlan, except that its workspace grows when a run needs more than any before it.
/// Such a run allocates, cannot be captured, and spoils graphs that were captured earlier.
#[ffi(opaque)]
pub struct AshlarSpmmPlan {}

impl Handle for AshlarSpmmPlan {
    type Object = RawSpmmPlan;
    const NOUN: &'static str = "an SpMM plan";
}

/// How a plan multiplies by dense matrices. Zero it for the defaults, then set `struct_size`.
#[ffi]
#[derive(Clone, Copy)]
pub struct AshlarSpmmOptions {
    pub struct_size: u64,
    /// An ASHLAR_OPERATION_ constant.
    pub operation: i32,
    /// If not 0, a GPU may round floats to TF32, which keeps 11 of their 24 bits, where the blocks
    /// suit its tensor cores.
    pub allow_tf32: i32,
}

fn with_operands(
    [b, c]: [AshlarDenseView; 2],
    factors: [AshlarScalar; 2],
    stream: *const AshlarStream,
    run: impl FnOnce(&Operands<'_>, Option<&Stream>) -> Result<()>,
) -> Outcome {
    let [alpha, beta] = factors.map(AshlarScalar::to_complex);
    Ok(run(
        &Operands {
            b: &b.checked("b")?,
            c: &c.checked("c")?,
            alpha,
            beta,
        },
        handles::optional("stream", stream)?.as_deref(),
    )?)
}

/// Queues C = alpha op(A) B + beta C. C overlaps no input, and is not read when beta is zero. The
/// matrix is checked and analysed as in `ashlar_spmv`.
#[ffi]
pub fn ashlar_spmm(
    matrix: *const AshlarMatrix,
    b: AshlarDenseView,
    c: AshlarDenseView,
    alpha: AshlarScalar,
    beta: AshlarScalar,
    operation: i32,
    stream: *const AshlarStream,
) -> i32 {
    guard(|| {
        let matrix = handles::get("matrix", matrix)?;
        let operation = operation_of(operation)?;
        with_operands([b, c], [alpha, beta], stream, |operands, stream| {
            multiply(&matrix, operands, operation, stream)
        })
    })
}

/// Checks and analyses a matrix, which the plan keeps alive. `options` may be null.
#[ffi]
pub unsafe fn ashlar_spmm_plan_create(
    matrix: *const AshlarMatrix,
    options: *const AshlarSpmmOptions,
    plan: *mut *mut AshlarSpmmPlan,
) -> i32 {
    guard(|| unsafe {
        let mut chosen = SpmmOptions::default();
        if !options.is_null() {
            let options = sized_struct("options", options)?;
            chosen = SpmmOptions {
                operation: operation_of(options.operation)?,
                allow_tf32: options.allow_tf32 != 0,
            };
        }
        Output::new("plan", plan)?.give(RawSpmmPlan::new(handles::get("matrix", matrix)?, &chosen)?)
    })
}

/// Queues C = alpha op(A) B + beta C, with the operands of `ashlar_spmm`.
#[ffi]
pub fn ashlar_spmm_plan_execute(
    plan: *const AshlarSpmmPlan,
    b: AshlarDenseView,
    c: AshlarDenseView,
    alpha: AshlarScalar,
    beta: AshlarScalar,
    stream: *const AshlarStream,
) -> i32 {
    guard(|| {
        let plan = handles::get("plan", plan)?;
        with_operands([b, c], [alpha, beta], stream, |operands, stream| {
            plan.execute(operands, stream)
        })
    })
}

/// Gives a plan that shares this one's analysis and has its own workspace, so that both can run at
/// once.
#[ffi]
pub unsafe fn ashlar_spmm_plan_clone(
    plan: *const AshlarSpmmPlan,
    result: *mut *mut AshlarSpmmPlan,
) -> i32 {
    guard(|| {
        unsafe { Output::new("result", result) }?
            .give(RawSpmmPlan::try_clone(&*handles::get("plan", plan)?)?)
    })
}

/// Catches up with writes to the matrix through a pointer, and waits for that.
#[ffi]
pub fn ashlar_spmm_plan_refresh(plan: *const AshlarSpmmPlan) -> i32 {
    guard(|| Ok(handles::get("plan", plan)?.refresh()?))
}

/// Gives what the plan chose, for people to read.
#[ffi]
pub unsafe fn ashlar_spmm_plan_description(
    plan: *const AshlarSpmmPlan,
    description: *mut *const c_char,
) -> i32 {
    guard(|| {
        unsafe { Output::new("description", description) }?
            .set(lend(&handles::get("plan", plan)?.description()))
    })
}

/// Gives the property that an ASHLAR_PLAN_ constant names.
#[ffi]
pub unsafe fn ashlar_spmm_plan_get(
    plan: *const AshlarSpmmPlan,
    property: i32,
    result: *mut i64,
) -> i32 {
    guard(|| {
        let plan = handles::get("plan", plan)?;
        unsafe { Output::new("result", result) }?.set(plan_property(
            property,
            &plan.matrix,
            plan.workspace_bytes(),
        )?)
    })
}

/// Destroys a plan's handle.
#[ffi]
pub fn ashlar_spmm_plan_destroy(plan: *mut AshlarSpmmPlan) -> i32 {
    guard(|| handles::destroy("plan", plan))
}
