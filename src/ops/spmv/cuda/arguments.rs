//! The argument that every kernel of the product takes.

use super::Schedule;
use crate::device::RawBuffer;
use crate::device::cuda::Factor;
use crate::ops::spmv::Operands;

/// Mirrors `Divisor` in kernels/common/divisor.cuh.
#[repr(C)]
struct Divisor {
    value: i32,
    reciprocal: u32,
}

impl Divisor {
    fn new(value: usize) -> Self {
        Self { value: value as i32, reciprocal: (1u32 << 31).div_ceil(value as u32) }
    }
}

/// Mirrors `Product` in kernels/spmv/product.cuh.
#[repr(C)]
pub(super) struct Arguments {
    alpha: Factor,
    beta: Factor,
    offsets: usize,
    columns: usize,
    pub codes: usize,
    pub pages: usize,
    values: usize,
    x: usize,
    y: usize,
    pub tiles: usize,
    pub tile_order: usize,
    pub carries: usize,
    value_count: usize,
    pub tile_length: usize,
    height: Divisor,
    width: Divisor,
    block_rows: i32,
    pub tile_count: i32,
    pub block_length: i32,
    pub rows_per_tile: i32,
    column_major: i32,
    pub allow_bulk_copy: i32,
    pub slab: [i32; 2],
    pub lanes: i32,
}

impl Arguments {
    /// The matrix and the operands. What belongs to one method is zero.
    pub fn new(schedule: &Schedule, values: &RawBuffer, operands: &Operands<'_>) -> Self {
        let shape = &schedule.shape;
        Self {
            alpha: Factor::new(operands.alpha, values.element()),
            beta: Factor::new(operands.beta, values.element()),
            offsets: schedule.offsets.as_ref().map_or(0, RawBuffer::address),
            columns: schedule.columns.as_ref().map_or(0, RawBuffer::address),
            codes: 0,
            pages: 0,
            values: values.address(),
            x: operands.x.address(),
            y: operands.y.address(),
            tiles: 0,
            tile_order: 0,
            carries: 0,
            value_count: schedule.blocks * shape.block_size(),
            tile_length: 0,
            height: Divisor::new(shape.row_block_dim),
            width: Divisor::new(shape.col_block_dim),
            block_rows: shape.block_rows as i32,
            tile_count: 0,
            block_length: 0,
            rows_per_tile: 0,
            column_major: shape.walks_columns().into(),
            allow_bulk_copy: 0,
            slab: [0; 2],
            lanes: 0,
        }
    }
}
