//! Distributed matrices.

use std::ffi::c_void;
use std::sync::Arc;

use interoptopus::ffi;

use super::arguments::{self, Output, host_slice, scalar_type, size};
use super::communicator::AshlarCommunicator;
use super::guard::{Outcome, guard, on_all_ranks};
use super::handles::{self, Handle};
use super::operator::AshlarOperator;
use crate::distributed::{Given, RawDistributedMatrix};
use crate::operator::{expect_solvable, with_solvable};
use crate::ranks::Ranks;

/// A square matrix, of which each rank owns a range of rows. The ranges follow the order of the ranks,
/// and may be empty. A rank holds the same range of every vector. With a `block_dim` above 1, offsets,
/// indices and `local_rows` count blocks, and each block's values are row-major. All arrays are the host's.
#[ffi(opaque)]
pub struct AshlarDistributedMatrix {}

impl Handle for AshlarDistributedMatrix {
    type Object = RawDistributedMatrix;
    const NOUN: &'static str = "a distributed matrix";
}

/// The arguments that both ways of making a matrix take.
struct Contents {
    device: i32,
    element_type: i32,
    block_dim: i64,
    values: *const c_void,
    value_count: i64,
}

impl Contents {
    unsafe fn make(
        self,
        ranks: &Ranks,
        given: Given<'_>,
        matrix: *mut *mut AshlarDistributedMatrix,
    ) -> Outcome {
        let matrix = unsafe { Output::new("matrix", matrix) }?;
        let device = arguments::device(self.device)?;
        let element = scalar_type(self.element_type)?;
        expect_solvable(element)?;
        let block_dim = size("block_dim", self.block_dim)?;
        with_solvable!(element, |T| {
            let values =
                unsafe { host_slice::<T>("values", self.values.cast(), self.value_count) }?;
            matrix.give(RawDistributedMatrix::new(
                ranks, device, given, values, block_dim,
            )?)
        })
    }
}

/// Makes a matrix from this rank's rows, with global columns. Those may be in any order, and repeats are
/// summed. Each array comes with its length.
#[ffi]
pub unsafe fn ashlar_distributed_matrix_create(
    communicator: *const AshlarCommunicator,
    device: i32,
    element_type: i32,
    block_dim: i64,
    row_offsets: *const i32,
    offset_count: i64,
    global_columns: *const i64,
    column_count: i64,
    values: *const c_void,
    value_count: i64,
    matrix: *mut *mut AshlarDistributedMatrix,
) -> i32 {
    guard(|| {
        let ranks = &handles::get("communicator", communicator)?.ranks;
        on_all_ranks(ranks, || unsafe {
            let given = Given::Rows {
                offsets: host_slice("row_offsets", row_offsets, offset_count)?,
                columns: host_slice("global_columns", global_columns, column_count)?,
            };
            Contents {
                device,
                element_type,
                block_dim,
                values,
                value_count,
            }
            .make(ranks, given, matrix)
        })
    })
}

/// Makes a matrix from `count` triplets with global indices, each of which any rank may give. Repeats are
/// summed in a fixed order. This rank is to own `local_rows`.
#[ffi]
pub unsafe fn ashlar_distributed_matrix_from_triplets(
    communicator: *const AshlarCommunicator,
    device: i32,
    element_type: i32,
    block_dim: i64,
    local_rows: i64,
    row_indices: *const i64,
    col_indices: *const i64,
    count: i64,
    values: *const c_void,
    value_count: i64,
    matrix: *mut *mut AshlarDistributedMatrix,
) -> i32 {
    guard(|| {
        let ranks = &handles::get("communicator", communicator)?.ranks;
        on_all_ranks(ranks, || unsafe {
            let given = Given::Triplets {
                local_rows: size("local_rows", local_rows)?,
                rows: host_slice("row_indices", row_indices, count)?,
                columns: host_slice("col_indices", col_indices, count)?,
            };
            Contents {
                device,
                element_type,
                block_dim,
                values,
                value_count,
            }
            .make(ranks, given, matrix)
        })
    })
}

/// Replaces the values. They come as they did when the matrix was made, even those for other ranks.
#[ffi]
pub unsafe fn ashlar_distributed_matrix_set_values(
    matrix: *const AshlarDistributedMatrix,
    values: *const c_void,
    value_count: i64,
) -> i32 {
    guard(|| {
        let matrix = handles::get("matrix", matrix)?;
        on_all_ranks(&matrix.part.ranks, || {
            with_solvable!(matrix.operator.dimensions.element, |T| {
                let values = unsafe { host_slice::<T>("values", values.cast(), value_count) }?;
                Ok(matrix.set_values(values)?)
            })
        })
    })
}

/// Gives the rows of all ranks, and the global number of this rank's first. Both count single rows.
#[ffi]
pub unsafe fn ashlar_distributed_matrix_rows(
    matrix: *const AshlarDistributedMatrix,
    global_rows: *mut i64,
    first_row: *mut i64,
) -> i32 {
    guard(|| unsafe {
        let part = &handles::get("matrix", matrix)?.part;
        let global_rows = Output::new("global_rows", global_rows)?;
        let first_row = Output::new("first_row", first_row)?;
        global_rows.set(part.total as i64)?;
        first_row.set(part.first as i64)
    })
}

/// Destroys a distributed matrix's handle. Its operators keep working.
#[ffi]
pub fn ashlar_distributed_matrix_destroy(matrix: *mut AshlarDistributedMatrix) -> i32 {
    guard(|| handles::destroy("matrix", matrix))
}

/// Gives the product, which iterative solvers, multigrid and eigenproblems take. Its sizes and vectors
/// are this rank's part, and all ranks apply it together.
#[ffi]
pub unsafe fn ashlar_operator_from_distributed_matrix(
    matrix: *const AshlarDistributedMatrix,
    result: *mut *mut AshlarOperator,
) -> i32 {
    guard(|| {
        let operator = Arc::clone(&handles::get("matrix", matrix)?.operator);
        unsafe { Output::new("result", result) }?.give(operator)
    })
}
