//! Prefix sums.

use super::check::inspect_offsets;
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

/// The same for counts that end with a zero and may have any total. Gives that, unless it is past
/// the range of an index. It waits for the device.
pub(crate) fn checked(cx: &Context<'_>, mut counts: ViewMut<'_, i32>) -> Result<Option<usize>> {
    if cx.is_gpu() {
        // A sum that wraps around shows as an offset that decreases.
        exclusive(cx, counts.by_ref())?;
        return Ok(inspect_offsets(cx, counts.view())?.total());
    }
    let counts = counts.host();
    let total: usize = counts.iter().map(|&count| count as usize).sum();
    Ok((total <= i32::MAX as usize).then(|| {
        exclusive_on_host(counts);
        total
    }))
}

pub(crate) fn exclusive_on_host(counts: &mut [i32]) {
    counts
        .iter_mut()
        .fold(0, |before, count| before + std::mem::replace(count, before));
}
