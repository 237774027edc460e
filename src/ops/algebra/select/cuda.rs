//! The launches of kernels/algebra/select.cuh.

use super::{Band, Selection};
use crate::device::cuda::{instance, kernels};
use crate::device::{Array, Context, View, ViewMut};
use crate::error::{Result, collected};
use crate::ops::canonical::gpu_entries;
use crate::primitives::compress::{Compressed, Entries, sort_batches};
use crate::primitives::indices::{Gather, rows_from_offsets};
use crate::primitives::row_spans::RowSpans;
use crate::primitives::scan;
use crate::scalar::Scalar;

/// What counting found of one selection: its spans, and the scan of their entries.
pub(super) struct Counted {
    spans: RowSpans,
    places: Array<i32>,
}

impl Counted {
    fn pass(&self, cx: &Context<'_>, cursors: ViewMut<'_, i32>) -> Result<()> {
        let rows = cursors.len();
        cx.launch(
            rows,
            kernels::PassSelected {
                spans: self.spans.on_gpu(),
                places: self.places.view(),
                cursors,
            },
        )
    }
}

/// The arguments that counting and filling share.
fn entry_choice<'a, T: Scalar>(
    selection: &Selection<'a, T>,
    spans: &'a RowSpans,
) -> kernels::EntryChoice<'a, T> {
    let [keeps_lower, keeps_diagonal, keeps_upper] = selection.choice.sides;
    kernels::EntryChoice {
        source: gpu_entries(selection.source),
        spans: spans.on_gpu(),
        source_rows: selection.choice.rows,
        map_offsets: selection.choice.map_offsets,
        new_columns: selection.choice.new_columns,
        least_modulus: selection.choice.least_modulus,
        counts: ViewMut::default(),
        places: View::default(),
        cursors: View::default(),
        columns: ViewMut::default(),
        values: ViewMut::default(),
        first_column: selection.first_column,
        keeps_lower,
        keeps_diagonal,
        keeps_upper,
    }
}

/// Adds each row's entries to its count. It gives what `fill` needs, selection by selection.
pub(super) fn count<T: Scalar>(
    cx: &Context<'_>,
    bands: &[Band<'_, T>],
    mut counts: ViewMut<'_, i32>,
) -> Result<Vec<Counted>> {
    let mut all = Vec::new();
    for band in bands {
        let mut counts = counts.take_front(band.rows);
        for selection in &band.selections {
            let source = selection.source;
            let block = [source.shape.row_block_dim, source.shape.col_block_dim];
            let spans = RowSpans::new(cx, source.offsets, block, selection.choice.rows, band.rows)?;
            let mut places = cx.zeros(spans.count + 1)?;
            let choice = kernels::EntryChoice {
                counts: places.view_mut(),
                ..entry_choice(selection, &spans)
            };
            cx.launch_kernel(
                instance::<T>(kernels::SELECT_ENTRIES),
                spans.threads(),
                &choice,
            )?;
            scan::exclusive(cx, places.view_mut())?;
            let counted = Counted { spans, places };
            counted.pass(cx, counts.by_ref())?;
            all.push(counted);
        }
    }
    Ok(all)
}

pub(super) fn fill<T: Scalar>(
    cx: &Context<'_>,
    bands: &[Band<'_, T>],
    counted: Vec<Counted>,
    pattern: &mut Compressed,
    mut values: ViewMut<'_, T>,
) -> Result<()> {
    let mut cursors = cx.array(pattern.offsets.len())?;
    cx.copy(pattern.offsets.view(), cursors.view_mut())?;
    let mut cursors = cursors.view_mut();
    let mut counted = counted.into_iter();
    for band in bands {
        let mut cursors = cursors.take_front(band.rows);
        for (selection, counted) in band.selections.iter().zip(&mut counted) {
            let choice = kernels::EntryChoice {
                places: counted.places.view(),
                cursors: cursors.view(),
                columns: pattern.columns.view_mut(),
                values: values.by_ref(),
                ..entry_choice(selection, &counted.spans)
            };
            cx.launch_kernel(
                instance::<T>(kernels::SELECT_ENTRIES),
                counted.spans.threads(),
                &choice,
            )?;
            counted.pass(cx, cursors.by_ref())?;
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
    let offsets = cx.download(pattern.offsets.view())?;
    let mut columns = pattern.columns.view_mut();
    for batch in sort_batches(&offsets) {
        let row_count = batch.len();
        let offsets = &offsets[batch.start..=batch.end];
        let own_offsets = collected(offsets.iter().map(|offset| offset - offsets[0]))?;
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
    }
    Ok(())
}
