//! Launch grids whose arithmetic is checked.

use std::ops::Deref;

use crate::error::{Error, Result};

/// An extent in three dimensions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Dim3 {
    /// The fastest dimension.
    pub x: u32,
    /// The second dimension.
    pub y: u32,
    /// The slowest dimension.
    pub z: u32,
}

impl Dim3 {
    /// An extent of `x` by `y` by `z`.
    pub const fn new(x: u32, y: u32, z: u32) -> Self {
        Self { x, y, z }
    }
}

impl Default for Dim3 {
    fn default() -> Self {
        Self::new(1, 1, 1)
    }
}

/// The shape of a kernel launch; by default one block of one thread. A device's own limits are
/// checked at launch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Grid {
    /// The number of thread blocks.
    pub num_blocks: Dim3,
    /// The threads in each.
    pub threads_per_block: Dim3,
}

/// A grid with a thread for each of n items.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Grid1D(Grid);

/// A grid with a thread for each entry of an m by n matrix. Rows go to x and columns to y, which
/// suits column-major data.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Grid2D(Grid);

impl Grid1D {
    /// Covers `n` items with blocks of `block_size` threads. No items give no blocks.
    pub fn new(n: u64, block_size: u64) -> Result<Self> {
        let (blocks, threads) = cover("x", n, block_size)?;
        Ok(Self(Grid {
            num_blocks: Dim3::new(blocks, 1, 1),
            threads_per_block: Dim3::new(threads, 1, 1),
        }))
    }
}

impl Grid2D {
    /// Covers `m` rows and `n` columns with blocks of `block_size_x` by `block_size_y` threads.
    pub fn new(m: u64, n: u64, block_size_x: u64, block_size_y: u64) -> Result<Self> {
        let x = cover("x", m, block_size_x)?;
        let y = cover("y", n, block_size_y)?;
        Ok(Self(Grid {
            num_blocks: Dim3::new(x.0, y.0, 1),
            threads_per_block: Dim3::new(x.1, y.1, 1),
        }))
    }
}

impl Deref for Grid1D {
    type Target = Grid;

    fn deref(&self) -> &Grid {
        &self.0
    }
}

impl Deref for Grid2D {
    type Target = Grid;

    fn deref(&self) -> &Grid {
        &self.0
    }
}

/// The blocks and threads that cover `items` along one axis.
fn cover(axis: &str, items: u64, block_size: u64) -> Result<(u32, u32)> {
    let invalid =
        |problem: String| Error::InvalidGrid(format!("in the grid's {axis} dimension, {problem}"));
    if block_size == 0 {
        return Err(invalid("the block size is zero".into()));
    }
    let Some(rounded) = items.checked_add(block_size - 1) else {
        return Err(invalid(format!(
            "rounding {items} up to blocks of {block_size} overflows"
        )));
    };
    let narrow = |what: &str, value: u64| {
        u32::try_from(value).map_err(|_| invalid(format!("{what} {value} exceeds 2^32 - 1")))
    };
    Ok((
        narrow("the block count", rounded / block_size)?,
        narrow("the block size", block_size)?,
    ))
}
