//! A radix sort by column and then by row.

use super::{Compressed, Entries, Runs};
use crate::device::cuda::kernels;
use crate::device::{Array, Context, View};
use crate::error::Result;
use crate::primitives::indices::{offsets_from_rows, tile_threads};
use crate::primitives::marks::Marks;
use crate::primitives::sort::{Input, Payload, radix_sort};
use crate::scalar::Element;

pub(super) fn sort<T: Element>(
    cx: &Context<'_>,
    entries: &Entries<'_>,
    payload: Payload<'_, T>,
) -> Result<(Compressed, Option<Array<T>>)> {
    let Entries {
        rows,
        columns,
        row_count,
        col_count,
        has_sorted_columns,
    } = *entries;
    let input = if has_sorted_columns || rows.is_empty() {
        Input::Borrowed {
            keys: rows,
            partners: columns,
            payload,
        }
    } else {
        let by_column = radix_sort(
            cx,
            Input::Borrowed {
                keys: columns,
                partners: rows,
                payload,
            },
            col_count,
            false,
        )?;
        Input::Owned(by_column.keyed_by_partners())
    };
    let sorted = radix_sort(cx, input, row_count, true)?;
    let offsets = offsets_from_rows(cx, sorted.keys.view(), row_count)?;
    Ok((
        Compressed {
            offsets,
            columns: sorted.partners,
        },
        sorted.payload,
    ))
}

pub(super) fn runs(
    cx: &Context<'_>,
    offsets: View<'_, i32>,
    columns: View<'_, i32>,
) -> Result<Runs> {
    let rows = offsets.len() - 1;
    let count = columns.len();
    if count == 0 {
        let pattern = Compressed {
            offsets: cx.duplicate(offsets)?,
            columns: cx.result(0)?,
        };
        return Ok(Runs {
            pattern,
            starts: cx.zeros(1)?,
        });
    }
    let marks = Marks::new(cx, count, |bits, counts| {
        cx.launch(
            tile_threads(count + 1),
            kernels::MarkRuns {
                offsets,
                columns,
                rows,
                count,
                bits,
                counts,
            },
        )
    })?;
    let run_count = marks.count.expect("there are no more runs than entries");
    let mut run_columns = cx.result(run_count)?;
    let mut run_starts = cx.array(run_count + 1)?;
    let list = kernels::ListRuns {
        columns,
        count,
        bits: marks.bits.view(),
        starts: marks.starts.view(),
        run_columns: run_columns.view_mut(),
        run_starts: run_starts.view_mut(),
    };
    cx.launch(count + 1, list)?;
    let pattern = Compressed {
        offsets: marks.offsets(cx, offsets, 1, rows)?,
        columns: run_columns,
    };
    Ok(Runs {
        pattern,
        starts: run_starts,
    })
}
