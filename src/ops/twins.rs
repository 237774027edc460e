//! The transpose of a symmetric pattern, which needs no sort. Most meshes' matrices have one.

use super::locality::scatter;
use crate::device::cuda::kernels;
use crate::device::{Array, Context};
use crate::error::Result;
use crate::matrix::Pattern;
use crate::primitives::indices::tile_threads;

/// A search beats a sort while few of its loads miss the cache.
const MOST_SCATTER: usize = 30;

/// Below this, the waits for the device would cost more than a search saves.
const FEWEST_BLOCKS: usize = 1 << 20;

/// For each block (i, j) of a valid pattern, the place of block (j, i). `None` unless the pattern is
/// canonical and symmetric, and a sort would be slower.
pub(super) fn find_twins(cx: &Context<'_>, pattern: Pattern<'_>) -> Result<Option<Array<i32>>> {
    let rows = pattern.shape.block_rows;
    let count = pattern.blocks();
    if !cx.is_gpu() || rows != pattern.shape.block_cols || count < FEWEST_BLOCKS {
        return Ok(None);
    }
    if scatter(cx, pattern, size_of::<i32>())? > MOST_SCATTER {
        return Ok(None);
    }
    let mut twins = cx.array(count)?;
    let [broken] = cx.counters(|broken| {
        let find = kernels::FindTwins {
            offsets: pattern.offsets,
            columns: pattern.columns,
            rows,
            count,
            twins: twins.view_mut(),
            broken,
        };
        cx.launch(tile_threads(count), find)
    })?;
    Ok((broken == 0).then_some(twins))
}
