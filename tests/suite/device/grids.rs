//! Launch grids.

use ashlar::{Dim3, Grid1D, Grid2D};

use crate::support::assert_fails;

#[test]
fn rows_go_to_x_and_columns_to_y() {
    let grid = Grid2D::new(33, 16, 16, 8).unwrap();
    assert_eq!(
        (grid.num_blocks, grid.threads_per_block),
        (Dim3::new(3, 2, 1), Dim3::new(16, 8, 1))
    );
    assert_eq!(
        Grid2D::new(0, 5, 16, 16).unwrap().num_blocks,
        Dim3::new(0, 1, 1)
    );
    assert_eq!(
        Grid1D::new(257, 256).unwrap().num_blocks,
        Dim3::new(2, 1, 1)
    );
    assert_eq!(
        (
            Grid2D::default().num_blocks,
            Grid1D::default().threads_per_block
        ),
        (Dim3::new(1, 1, 1), Dim3::new(1, 1, 1))
    );
}

#[test]
fn each_impossible_grid_has_its_own_message() {
    assert_fails(
        Grid2D::new(1, 1, 1, 0),
        "y dimension, the block size is zero",
    );
    assert_fails(Grid1D::new(u64::MAX, 2), "overflows");
    assert_fails(
        Grid1D::new(1 << 32, 1),
        "the block count 4294967296 exceeds",
    );
    assert_fails(Grid1D::new(1, 1 << 32), "the block size 4294967296 exceeds");
    assert_eq!(
        Grid1D::new(u32::MAX.into(), 1).unwrap().num_blocks.x,
        u32::MAX
    );
}
