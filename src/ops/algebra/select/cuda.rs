//! The launches of kernels/algebra/select.cuh.

use super::Band;
use crate::device::cuda::table::WARP;
use crate::device::cuda::{instance, kernels};
use crate::device::{Context, ViewMut};
use crate::error::{Result, collected};
use crate::ops::canonical::gpu_entries;
use crate::primitives::compress::{Compressed, Entries};
use crate::primitives::indices::{Gather, rows_from_offsets};
use crate::scalar::Scalar;

/// A sort needs several times the memory of its entries, so rows are sorted in so many batches,
/// unless those would be too small to fill the GPU.
const SORT_BATCHES: usize = 8;
const LEAST_BATCH: usize = 1 << 20;

pub(super) fn count<T: Scalar>(
    cx: &Context<'_>,
    bands: &[Band<'_, T>],
    counts: ViewMut<'_, i32>,
) -> Result<()> {
    walk(cx, bands, counts, ViewMut::default(), ViewMut::default())
}

pub(super) fn fill<T: Scalar>(
    cx: &Context<'_>,
    bands: &[Band<'_, T>],
    pattern: &mut Compressed,
    values: ViewMut<'_, T>,
) -> Result<()> {
    let mut cursors = cx.array(pattern.offsets.len())?;
    cx.copy(pattern.offsets.view(), cursors.view_mut())?;
    walk(
        cx,
        bands,
        cursors.view_mut(),
        pattern.columns.view_mut(),
        values,
    )
}

fn walk<T: Scalar>(
    cx: &Context<'_>,
    bands: &[Band<'_, T>],
    mut cursors: ViewMut<'_, i32>,
    mut columns: ViewMut<'_, i32>,
    mut values: ViewMut<'_, T>,
) -> Result<()> {
    for band in bands {
        let mut cursors = cursors.take_front(band.rows);
        for piece in &band.pieces {
            let [keeps_lower, keeps_diagonal, keeps_upper] = piece.choice.sides;
            let choice = kernels::EntryChoice {
                source: gpu_entries(piece.source),
                source_rows: piece.choice.rows,
                map_offsets: piece.choice.map_offsets,
                new_columns: piece.choice.new_columns,
                least_modulus: piece.choice.least_modulus,
                cursors: cursors.by_ref(),
                columns: columns.by_ref(),
                values: values.by_ref(),
                rows: band.rows,
                first_column: piece.first_column,
                keeps_lower,
                keeps_diagonal,
                keeps_upper,
            };
            cx.launch_kernel(
                instance::<T>(kernels::SELECT_ENTRIES),
                band.rows * WARP,
                &choice,
            )?;
        }
    }
    Ok(())
}

/// Sorts each row by its columns, in place.
pub(super) fn sort_rows<T: Scalar>(
    cx: &Context<'_>,
    cols: usize,
    pattern: &mut Compressed,
    mut values: ViewMut<'_, T>,
) -> Result<()> {
    let batch = values.len().div_ceil(SORT_BATCHES).max(LEAST_BATCH);
    let offsets = cx.download(pattern.offsets.view())?;
    let mut offsets = &offsets[..];
    let mut columns = pattern.columns.view_mut();
    while values.len() > 0 {
        let start = offsets[0];
        let row_count = offsets[1..]
            .partition_point(|&end| (end - start) as usize <= batch)
            .max(1);
        let own_offsets = collected(offsets[..=row_count].iter().map(|offset| offset - start))?;
        let count = own_offsets[row_count] as usize;
        let own_columns = columns.take_front(count);
        let own_values = values.take_front(count);
        let rows = rows_from_offsets(cx, cx.upload(&own_offsets)?.view(), count)?;
        let entries = Entries {
            rows: rows.view(),
            columns: own_columns.view(),
            row_count,
            col_count: cols,
            has_sorted_columns: false,
        };
        let (sorted, positions) = entries.sort_with_positions(cx)?;
        cx.copy(sorted.columns.view(), own_columns)?;
        drop((rows, sorted));
        let mut moved = cx.array(count)?;
        Gather {
            order: positions.view(),
            unit: 1,
        }
        .run(cx, own_values.view(), moved.view_mut())?;
        cx.copy(moved.view(), own_values)?;
        offsets = &offsets[row_count..];
    }
    Ok(())
}
