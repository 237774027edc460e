//! What released programs may do that a list of the public items cannot show: match an enum with no
//! wildcard, write a struct literal, and implement a trait. This file stops compiling if one of
//! them gains a variant, a field or a required method. Add to it, and change nothing that is here.

use std::ffi::c_void;
use std::ptr::NonNull;
use std::sync::Arc;

use ashlar::{
    Allocator, BlockOrder, BlockScanAlgorithm, Buffer, CacheLoadModifier, DenseLayout, Device,
    Diagonal, Dim3, Grid, Grid1D, MatrixView, MergePathPolicy, Triangle,
};

use crate::support::{assert_fails, device};

const _: fn(BlockOrder) = |(BlockOrder::RowMajor | BlockOrder::ColumnMajor)| {};
const _: fn(DenseLayout) = |(DenseLayout::RowMajor | DenseLayout::ColumnMajor)| {};
const _: fn(Diagonal) = |(Diagonal::NonUnit | Diagonal::Unit)| {};
const _: fn(MatrixView) = |(MatrixView::Full | MatrixView::Lower | MatrixView::Upper)| {};
const _: fn(Triangle) = |(Triangle::Lower | Triangle::Upper)| {};

const _: fn(BlockScanAlgorithm, CacheLoadModifier) -> MergePathPolicy =
    |scan, load| MergePathPolicy {
        block_threads: 128,
        items_per_thread: 7,
        direct_load_nonzeros: false,
        scan_algorithm: scan,
        row_offsets_search_load_modifier: load,
        row_offsets_load_modifier: load,
        column_indices_load_modifier: load,
        values_load_modifier: load,
        vector_values_load_modifier: load,
    };

#[test]
fn a_grid_can_be_written_as_a_literal() {
    let grid = Grid {
        num_blocks: Dim3 { x: 2, y: 1, z: 1 },
        threads_per_block: Dim3 { x: 32, y: 1, z: 1 },
    };
    assert_eq!(*Grid1D::new(33, 32).unwrap(), grid);
}

#[test]
fn an_allocator_needs_only_two_methods() {
    struct Exhausted;

    // SAFETY: it gives out no memory.
    unsafe impl Allocator for Exhausted {
        fn allocate(&self, _: Device, _: usize) -> Option<NonNull<c_void>> {
            None
        }

        unsafe fn free(&self, _: Device, _: NonNull<c_void>, _: usize) {}
    }

    assert_fails(
        Buffer::<f32>::zeros_in(device(), 1, Arc::new(Exhausted)),
        "from the caller's allocator",
    );
}
