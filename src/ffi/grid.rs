//! Launch grids.

use interoptopus::ffi;

use super::arguments::Output;
use super::guard::guard;
use crate::device::{Dim3, Grid, Grid1D, Grid2D};

/// An extent in three dimensions, x the fastest.
#[ffi]
#[derive(Clone, Copy)]
pub struct AshlarDim3 {
    pub x: u32,
    pub y: u32,
    pub z: u32,
}

/// The shape of a kernel launch.
#[ffi]
#[derive(Clone, Copy)]
pub struct AshlarGrid {
    pub num_blocks: AshlarDim3,
    pub threads_per_block: AshlarDim3,
}

impl From<Grid> for AshlarGrid {
    fn from(grid: Grid) -> Self {
        let extent = |Dim3 { x, y, z }| AshlarDim3 { x, y, z };
        Self {
            num_blocks: extent(grid.num_blocks),
            threads_per_block: extent(grid.threads_per_block),
        }
    }
}

/// Covers `n` items with blocks of `block_size` threads. A zero block size, an overflow and a count
/// above 2^32 - 1 are errors.
#[ffi]
pub unsafe fn ashlar_grid_1d(n: u64, block_size: u64, grid: *mut AshlarGrid) -> i32 {
    guard(|| unsafe { Output::new("grid", grid) }?.set((*Grid1D::new(n, block_size)?).into()))
}

/// Covers an `m` by `n` matrix, rows in x and columns in y, as `ashlar_grid_1d` covers each.
#[ffi]
pub unsafe fn ashlar_grid_2d(
    m: u64,
    n: u64,
    block_size_x: u64,
    block_size_y: u64,
    grid: *mut AshlarGrid,
) -> i32 {
    guard(|| {
        unsafe { Output::new("grid", grid) }?
            .set((*Grid2D::new(m, n, block_size_x, block_size_y)?).into())
    })
}
