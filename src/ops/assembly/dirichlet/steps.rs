//! The passes of a boundary condition, on both devices. Rows and columns play the same part, so CSC
//! needs no special case.

use crate::device::cpu::for_each_chunk;
use crate::device::cuda::kernels;
use crate::device::{Array, Context, OptionalArray, View, ViewMut};
use crate::error::Result;
use crate::matrix::{BlockOrder, BsrShape, Format, Pattern};
use crate::ops::convert::row_of_each_block;
use crate::primitives::check::first_reported;
use crate::scalar::Scalar;

/// The values that one CPU task clears.
const CHUNK: usize = 1 << 16;

/// The fixed unknowns of one valid pattern.
pub(super) struct Fixed {
    /// The row of each block, unless the pattern lists those itself.
    block_rows: Option<Array<i32>>,
    /// For each unknown, its last place in the list plus one; 0 if it is free.
    claims: Array<i32>,
    /// For each fixed unknown, the last stored block that holds its diagonal plus one; 0 if there
    /// is none.
    diagonals: Array<i32>,
}

impl Fixed {
    /// The unknowns are in range.
    pub fn find(
        cx: &Context<'_>,
        format: Format,
        pattern: Pattern<'_>,
        unknowns: View<'_, i32>,
    ) -> Result<Self> {
        let block_rows = row_of_each_block(cx, format, pattern)?.into_copy();
        let BsrShape {
            row_block_dim: height,
            col_block_dim: width,
            ..
        } = pattern.shape;
        let size = pattern.shape.rows().max(pattern.shape.cols());
        let rows = block_rows.view().present().unwrap_or(pattern.offsets);
        let columns = pattern.columns;
        let mut claims = cx.zeros(size)?;
        let mut diagonals = cx.zeros(size)?;
        if cx.is_gpu() {
            let count = unknowns.len();
            let blocks = pattern.blocks();
            cx.launch(
                count,
                kernels::ClaimFixed {
                    unknowns,
                    count,
                    claims: claims.view_mut(),
                },
            )?;
            let find = kernels::FindDiagonal {
                rows,
                columns,
                blocks,
                height,
                width,
                claims: claims.view(),
                diagonals: diagonals.view_mut(),
            };
            cx.launch(blocks * height, find)?;
        } else {
            for (&unknown, claim) in unknowns.host().iter().zip(1..) {
                claims.host_mut()[unknown as usize] = claim;
            }
            let diagonals = diagonals.host_mut();
            for (block, (&row, &column)) in rows.host().iter().zip(columns.host()).enumerate() {
                let top = row as usize * height;
                let left = column as usize * width;
                (top.max(left)..(top + height).min(left + width))
                    .for_each(|i| diagonals[i] = block as i32 + 1);
            }
        }
        Ok(Self {
            block_rows,
            claims,
            diagonals,
        })
    }

    /// Writes the fixed unknowns' values to their places in `target`. Gives the first that has no
    /// diagonal.
    pub fn spread<T: Scalar>(
        &self,
        cx: &Context<'_>,
        values: View<'_, T>,
        target: ViewMut<'_, T>,
    ) -> Result<Option<usize>> {
        let claims = self.claims.view();
        let diagonals = self.diagonals.view();
        let count = claims.len();
        if cx.is_gpu() {
            let [missing] = cx.counters(|missing| {
                cx.launch(
                    count,
                    kernels::SpreadFixed {
                        claims,
                        diagonals,
                        count,
                        values,
                        target,
                        missing,
                    },
                )
            })?;
            return Ok(first_reported(missing));
        }
        let claims = claims.host();
        let target = target.host();
        let mut fixed = (0..count).filter(|&unknown| claims[unknown] != 0);
        for unknown in fixed.clone() {
            target[unknown] = values.host()[claims[unknown] as usize - 1];
        }
        Ok(fixed.find(|&unknown| diagonals.host()[unknown] == 0))
    }

    /// Sets the flag of each block that has a fixed row or column to 1.
    pub fn flag(
        &self,
        cx: &Context<'_>,
        pattern: Pattern<'_>,
        flags: ViewMut<'_, i32>,
    ) -> Result<()> {
        let rows = self.block_rows.view().present().unwrap_or(pattern.offsets);
        let columns = pattern.columns;
        let claims = self.claims.view();
        let BsrShape {
            row_block_dim: height,
            col_block_dim: width,
            ..
        } = pattern.shape;
        if cx.is_gpu() {
            let blocks = pattern.blocks();
            return cx.launch(
                blocks,
                kernels::FlagFixed {
                    rows,
                    columns,
                    blocks,
                    height,
                    width,
                    claims,
                    flags,
                },
            );
        }
        let has_fixed = |block: i32, len: usize| {
            claims.host()[block as usize * len..][..len]
                .iter()
                .any(|&claim| claim != 0)
        };
        for ((flag, &row), &column) in flags.host().iter_mut().zip(rows.host()).zip(columns.host())
        {
            *flag = i32::from(has_fixed(row, height) || has_fixed(column, width));
        }
        Ok(())
    }

    /// Zeroes the fixed rows and columns. The diagonal takes the value that `kept` has for each
    /// listed unknown, or if that is absent, 1.
    pub fn clear<T: Scalar>(
        &self,
        cx: &Context<'_>,
        pattern: Pattern<'_>,
        kept: View<'_, T>,
        values: ViewMut<'_, T>,
    ) -> Result<()> {
        let rows = self.block_rows.view().present().unwrap_or(pattern.offsets);
        if !cx.is_gpu() {
            self.clear_on_host(
                pattern.shape,
                rows.host(),
                pattern.columns.host(),
                kept.host(),
                values.host(),
            );
            return Ok(());
        }
        let threads = values.len();
        let clear = kernels::ClearFixed {
            rows,
            columns: pattern.columns,
            blocks: pattern.blocks(),
            height: pattern.shape.row_block_dim,
            width: pattern.shape.col_block_dim,
            column_major: pattern.shape.order == BlockOrder::ColumnMajor,
            claims: self.claims.view(),
            diagonals: self.diagonals.view(),
            kept,
            values,
        };
        cx.launch(threads, clear)
    }

    fn clear_on_host<T: Scalar>(
        &self,
        shape: BsrShape,
        rows: &[i32],
        columns: &[i32],
        kept: &[T],
        values: &mut [T],
    ) {
        let BsrShape {
            row_block_dim: height,
            col_block_dim: width,
            ..
        } = shape;
        let size = shape.block_size();
        let claims = self.claims.host();
        let diagonals = self.diagonals.host();
        for_each_chunk(values, CHUNK.next_multiple_of(size), |range, chunk| {
            for (block, values) in (range.start / size..).zip(chunk.chunks_mut(size)) {
                let top = rows[block] as usize * height;
                let left = columns[block] as usize * width;
                for (r, c) in (0..height).flat_map(|r| (0..width).map(move |c| (r, c))) {
                    if claims[top + r] != 0 || claims[left + c] != 0 {
                        let is_diagonal =
                            top + r == left + c && diagonals[top + r] as usize == block + 1;
                        values[shape.place(r, c)] = match is_diagonal {
                            true => kept
                                .get(claims[top + r] as usize - 1)
                                .copied()
                                .unwrap_or(T::one()),
                            false => T::zero(),
                        };
                    }
                }
            }
        });
    }
}
