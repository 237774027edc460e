//! Prefix sums.

use crate::device::cuda::table::MAX_THREADS;
use crate::device::cuda::{Shape, kernels};
use crate::device::{Context, OptionalArray, ViewMut};
use crate::error::Result;

/// The counts that one thread block takes in kernels/primitives/scan.cuh.
const TILE: usize = 16 * MAX_THREADS;

/// Replaces each count with the sum of those before it. The total fits an `i32`.
pub(crate) fn exclusive(cx: &Context<'_>, counts: ViewMut<'_, i32>) -> Result<()> {
    if !cx.is_gpu() {
        exclusive_on_host(counts.host());
        return Ok(());
    }
    let length = counts.len();
    let tiles = length.div_ceil(TILE);
    let mut starts = (tiles > 1).then(|| cx.array(tiles)).transpose()?;
    if let Some(starts) = &mut starts {
        cx.launch(
            Shape::blocks(tiles),
            kernels::ScanTotals {
                counts: counts.view(),
                length,
                totals: starts.view_mut(),
            },
        )?;
        exclusive(cx, starts.view_mut())?;
    }
    cx.launch(
        Shape::blocks(tiles),
        kernels::ScanTiles {
            counts,
            length,
            starts: starts.view(),
        },
    )
}

pub(crate) fn exclusive_on_host(counts: &mut [i32]) {
    counts
        .iter_mut()
        .fold(0, |before, count| before + std::mem::replace(count, before));
}
