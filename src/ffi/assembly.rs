//! Building a system from triplets, element blocks and boundary conditions. Repeats are summed in
//! the order given.

use std::ffi::c_void;
use std::sync::Arc;

use interoptopus::ffi;

use super::arguments::{self, Output, host_slice};
use super::buffer::AshlarBuffer;
use super::guard::guard;
use super::handles::{self, Handle};
use super::matrix::{AshlarBsrShape, AshlarMatrix, csr_shape};
use super::stream::AshlarStream;
use crate::matrix::{Format, Parts, Storage};
use crate::ops::assembly::plan::RawAssembly;
use crate::ops::assembly::triplets;
use crate::scalar::with_scalar;

/// The pattern of a list of blocks, and where each goes in it. A triplet is a block row, a block
/// column and a block of values. Triplets come in any order; one with a negative index is skipped.
#[ffi(opaque)]
pub struct AshlarAssemblyPlan {}

impl Handle for AshlarAssemblyPlan {
    type Object = RawAssembly;
    const NOUN: &'static str = "an assembly plan";
}

/// Gives a new CSR matrix from `count` entries on the host, in any order.
#[ffi]
pub unsafe fn ashlar_csr_from_host_triplets(
    device: i32,
    element_type: i32,
    rows: i64,
    cols: i64,
    count: i64,
    row_indices: *const i32,
    col_indices: *const i32,
    values: *const c_void,
    matrix: *mut *mut AshlarMatrix,
) -> i32 {
    guard(|| unsafe {
        let matrix = Output::new("matrix", matrix)?;
        let device = arguments::device(device)?;
        let shape = csr_shape(rows, cols)?;
        let rows = host_slice("row_indices", row_indices, count)?;
        let columns = host_slice("col_indices", col_indices, count)?;
        with_scalar!(arguments::scalar_type(element_type)?, |T| {
            let values = host_slice::<T>("values", values.cast(), count)?;
            matrix.give(triplets::from_host(
                device,
                shape,
                (rows.into(), columns.into(), values.into()),
            )?)
        })
    })
}

/// The same from buffers, without leaving their device. They may be longer than needed.
#[ffi]
pub unsafe fn ashlar_csr_from_triplets(
    rows: i64,
    cols: i64,
    count: i64,
    row_indices: *const AshlarBuffer,
    col_indices: *const AshlarBuffer,
    values: *const AshlarBuffer,
    stream: *const AshlarStream,
    matrix: *mut *mut AshlarMatrix,
) -> i32 {
    guard(|| {
        let matrix = unsafe { Output::new("matrix", matrix) }?;
        let stream = handles::optional("stream", stream)?;
        let parts = Parts {
            offsets: &*handles::get("row_indices", row_indices)?,
            columns: &*handles::get("col_indices", col_indices)?,
            values: &*handles::get("values", values)?,
        };
        let list = Storage::new(
            Format::Coo,
            csr_shape(rows, cols)?,
            Some(arguments::size("count", count)?),
            parts,
        )?;
        matrix.give(triplets::from_device(&list, stream.as_deref())?)
    })
}

/// Creates a plan for `count` triplets whose indices are on the host.
#[ffi]
pub unsafe fn ashlar_assembly_plan_from_host(
    device: i32,
    element_type: i32,
    shape: AshlarBsrShape,
    count: i64,
    row_indices: *const i32,
    col_indices: *const i32,
    plan: *mut *mut AshlarAssemblyPlan,
) -> i32 {
    guard(|| unsafe {
        let plan = Output::new("plan", plan)?;
        let device = arguments::device(device)?;
        let element = arguments::scalar_type(element_type)?;
        let rows = host_slice("row_indices", row_indices, count)?;
        let columns = host_slice("col_indices", col_indices, count)?;
        plan.give(RawAssembly::from_host(
            device,
            element,
            shape.checked()?,
            rows,
            columns,
        )?)
    })
}

/// Creates a plan with a triplet for each element of two buffers of one length.
#[ffi]
pub unsafe fn ashlar_assembly_plan_create(
    element_type: i32,
    shape: AshlarBsrShape,
    row_indices: *const AshlarBuffer,
    col_indices: *const AshlarBuffer,
    plan: *mut *mut AshlarAssemblyPlan,
) -> i32 {
    guard(|| {
        let plan = unsafe { Output::new("plan", plan) }?;
        let element = arguments::scalar_type(element_type)?;
        let rows = handles::get("row_indices", row_indices)?;
        let columns = handles::get("col_indices", col_indices)?;
        plan.give(RawAssembly::from_device(
            element,
            shape.checked()?,
            &rows,
            &columns,
        )?)
    })
}

/// Gives a new handle to the BSR matrix that the plan writes. Its values are zero until the first
/// assembly.
#[ffi]
pub unsafe fn ashlar_assembly_plan_matrix(
    plan: *const AshlarAssemblyPlan,
    matrix: *mut *mut AshlarMatrix,
) -> i32 {
    guard(|| {
        unsafe { Output::new("matrix", matrix) }?
            .give(Arc::clone(&handles::get("plan", plan)?.matrix))
    })
}

/// Queues one pass that replaces the matrix's values with the sums of `blocks`. That has a block
/// for each triplet, skipped ones too, in the matrix's block order.
#[ffi]
pub fn ashlar_assembly_plan_assemble(
    plan: *const AshlarAssemblyPlan,
    blocks: *const AshlarBuffer,
    stream: *const AshlarStream,
) -> i32 {
    guard(|| {
        let plan = handles::get("plan", plan)?;
        let blocks = handles::get("blocks", blocks)?;
        Ok(plan.assemble(&blocks, handles::optional("stream", stream)?.as_deref())?)
    })
}

/// The same from `length` values of the matrix's type on the host. It waits.
#[ffi]
pub unsafe fn ashlar_assembly_plan_assemble_from_host(
    plan: *const AshlarAssemblyPlan,
    blocks: *const c_void,
    length: i64,
) -> i32 {
    guard(|| {
        let plan = handles::get("plan", plan)?;
        with_scalar!(plan.matrix.element(), |T| Ok(plan.assemble_from_host(
            unsafe { host_slice::<T>("blocks", blocks.cast(), length) }?
        )?))
    })
}

/// Queues the setting of the matrix's values to zero, to start an assembly in batches.
#[ffi]
pub fn ashlar_assembly_plan_clear(
    plan: *const AshlarAssemblyPlan,
    stream: *const AshlarStream,
) -> i32 {
    guard(
        || Ok(handles::get("plan", plan)?.clear(handles::optional("stream", stream)?.as_deref())?),
    )
}

/// Queues the adding of all of `blocks` to the matrix. They are those of the triplets from number
/// `first` on, skipped ones too.
#[ffi]
pub fn ashlar_assembly_plan_add(
    plan: *const AshlarAssemblyPlan,
    first: i64,
    blocks: *const AshlarBuffer,
    stream: *const AshlarStream,
) -> i32 {
    guard(|| {
        let plan = handles::get("plan", plan)?;
        let blocks = handles::get("blocks", blocks)?;
        let stream = handles::optional("stream", stream)?;
        Ok(plan.add(arguments::size("first", first)?, &blocks, stream.as_deref())?)
    })
}

/// The same from `length` values of the matrix's type on the host. It waits.
#[ffi]
pub unsafe fn ashlar_assembly_plan_add_from_host(
    plan: *const AshlarAssemblyPlan,
    first: i64,
    blocks: *const c_void,
    length: i64,
    stream: *const AshlarStream,
) -> i32 {
    guard(|| {
        let plan = handles::get("plan", plan)?;
        let first = arguments::size("first", first)?;
        let stream = handles::optional("stream", stream)?;
        with_scalar!(plan.matrix.element(), |T| {
            let blocks = unsafe { host_slice::<T>("blocks", blocks.cast(), length) }?;
            Ok(plan.add_from_host(first, blocks, stream.as_deref())?)
        })
    })
}

/// Destroys a plan's handle. Its matrix keeps working.
#[ffi]
pub fn ashlar_assembly_plan_destroy(plan: *mut AshlarAssemblyPlan) -> i32 {
    guard(|| handles::destroy("plan", plan))
}
