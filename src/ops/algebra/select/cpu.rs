//! A task takes some rows of a band.

use super::{Band, Selection};
use crate::arithmetic::modulus;
use crate::device::View;
use crate::device::cpu::{for_each_chunk, map_parts, split_at_offsets};
use crate::error::{Result, reserve};
use crate::ops::canonical::HostEntries;
use crate::primitives::compress::Compressed;
use crate::primitives::indices::{row_parts, span};
use crate::scalar::Scalar;

const TASK_ROWS: usize = 1 << 10;

impl<T: Scalar> Selection<'_, T> {
    /// Calls `take` with each chosen value of a row, and the columns that it goes to.
    #[inline(always)]
    fn visit(&self, row: usize, mut take: impl FnMut(&[i32], T)) {
        let choice = &self.choice;
        let source = HostEntries::new(self.source);
        let row = choice
            .rows
            .present()
            .map_or(row, |rows| rows.host()[row] as usize);
        let map_offsets = choice.map_offsets.present().map(View::host);
        let new_columns = choice.new_columns.host();
        source.visit(row, 0..source.length(row), |column, value| {
            let side = usize::from(column >= row) + usize::from(column > row);
            if !choice.sides[side]
                || choice.least_modulus > 0.0 && modulus(value) < choice.least_modulus
            {
                return;
            }
            match map_offsets {
                Some(offsets) => take(&new_columns[span(offsets, column)], value),
                None => take(&[column as i32], value),
            }
        });
    }
}

pub(super) fn count<T: Scalar>(bands: &[Band<'_, T>], mut counts: &mut [i32]) {
    for band in bands {
        let own = counts
            .split_off_mut(..band.rows)
            .expect("each row has a count");
        for_each_chunk(own, TASK_ROWS, |rows, counts| {
            for (row, count) in rows.zip(counts) {
                for selection in &band.selections {
                    selection.visit(row, |columns, _| *count += columns.len() as i32);
                }
            }
        });
    }
}

pub(super) fn fill<T: Scalar>(
    bands: &[Band<'_, T>],
    reorders: bool,
    pattern: &mut Compressed,
    values: &mut [T],
) -> Result<()> {
    let mut offsets = pattern.offsets.host();
    let mut tasks = Vec::new();
    let mut ends = Vec::new();
    for band in bands {
        for part in row_parts(&offsets[..=band.rows]) {
            ends.push(offsets[part.end] as usize);
            tasks.push((band, part));
        }
        offsets = &offsets[band.rows..];
    }
    let columns = split_at_offsets(pattern.columns.host_mut(), ends.iter().copied());
    let targets = columns.zip(split_at_offsets(values, ends.iter().copied()));
    map_parts(
        tasks.into_iter().zip(targets),
        |((band, part), (columns, values))| {
            let mut end = 0;
            let mut entries = Vec::new();
            for row in part {
                let start = end;
                for selection in &band.selections {
                    selection.visit(row, |new_columns, value| {
                        for column in new_columns {
                            columns[end] = selection.first_column as i32 + column;
                            values[end] = value;
                            end += 1;
                        }
                    });
                }
                if reorders {
                    sort_row(
                        &mut columns[start..end],
                        &mut values[start..end],
                        &mut entries,
                    )?;
                }
            }
            Ok(())
        },
    )
    .collect()
}

fn sort_row<T: Scalar>(
    columns: &mut [i32],
    values: &mut [T],
    entries: &mut Vec<(i32, T)>,
) -> Result<()> {
    entries.clear();
    reserve(entries, columns.len())?;
    entries.extend(columns.iter().copied().zip(values.iter().copied()));
    entries.sort_unstable_by_key(|entry| entry.0);
    for (i, &entry) in entries.iter().enumerate() {
        (columns[i], values[i]) = entry;
    }
    Ok(())
}
