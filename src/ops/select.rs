//! Some of a matrix's blocks, as a matrix of their own.

use super::convert::{CanonicalRows, SortedBlocks, Sorting};
use crate::device::cuda::kernels;
use crate::device::{Array, Context, CowArray, View, ViewMut};
use crate::error::Result;
use crate::matrix::{BlockRows, Format, Pattern, check_size};
use crate::primitives::indices::{Gather, rows_from_offsets};
use crate::primitives::scan;
use crate::scalar::Scalar;

/// Where a block lies. Its value is the sign of the block's column less its row.
#[derive(Clone, Copy)]
pub(crate) enum Part {
    Lower = -1,
    Diagonal = 0,
    Upper = 1,
}

/// The chosen blocks of a valid pattern, in their own order and format.
pub(crate) struct Selection {
    pub offsets: Array<i32>,
    pub columns: Array<i32>,
    /// Where each lay among all the blocks.
    pub places: Array<i32>,
}

impl Selection {
    /// `choose` gets a zero for each block, and sets those that it wants to 1. It waits.
    pub fn new(
        cx: &Context<'_>,
        format: Format,
        pattern: Pattern<'_>,
        choose: impl FnOnce(ViewMut<'_, i32>) -> Result<()>,
    ) -> Result<Self> {
        let blocks = pattern.blocks();
        let mut ranks = cx.zeros(blocks + 1)?;
        choose(ranks.view_mut().slice(..blocks))?;
        scan::exclusive(cx, ranks.view_mut())?;
        // The ranks are the offsets of rows that hold one entry or none.
        let places = rows_from_offsets(cx, ranks.view(), cx.get(ranks.view(), blocks)? as usize)?;
        let gathered = |source: View<'_, i32>, order: View<'_, i32>| {
            let mut target = cx.result(order.len())?;
            Gather { order, unit: 1 }
                .run(cx, source, target.view_mut())
                .map(|()| target)
        };
        let offsets = match format {
            Format::Coo => gathered(pattern.offsets, places.view())?,
            _ => gathered(ranks.view(), pattern.offsets)?,
        };
        Ok(Self {
            offsets,
            columns: gathered(pattern.columns, places.view())?,
            places,
        })
    }

    /// One part of compressed rows.
    pub fn of_part(cx: &Context<'_>, pattern: Pattern<'_>, part: Part) -> Result<Self> {
        let rows = rows_from_offsets(cx, pattern.offsets, pattern.blocks())?;
        let columns = pattern.columns;
        Self::new(cx, Format::Bsr, pattern, |flags| {
            if cx.is_gpu() {
                let blocks = columns.len();
                let sign_plus_one = (part as i32 + 1) as usize;
                return cx.launch(
                    blocks,
                    kernels::FlagPart {
                        rows: rows.view(),
                        columns,
                        blocks,
                        sign_plus_one,
                        flags,
                    },
                );
            }
            for ((flag, row), column) in
                flags.host().iter_mut().zip(rows.host()).zip(columns.host())
            {
                *flag = i32::from(column.cmp(row) as i32 == part as i32);
            }
            Ok(())
        })
    }

    /// The pattern, if it came from `whole`.
    pub fn pattern(&self, whole: Pattern<'_>) -> Pattern<'_> {
        Pattern {
            shape: whole.shape,
            offsets: self.offsets.view(),
            columns: self.columns.view(),
        }
    }

    /// The values of the chosen blocks, as a [result](Context::result).
    pub fn values<T: Scalar>(&self, cx: &Context<'_>, whole: BlockRows<'_, T>) -> Result<Array<T>> {
        let unit = whole.shape.block_size();
        let mut values = cx.result(self.places.len() * unit)?;
        Gather {
            order: self.places.view(),
            unit,
        }
        .run(cx, whole.values, values.view_mut())
        .map(|()| values)
    }
}

/// Canonical rows in square blocks, with zeros for any diagonal blocks that they lack. Also gives
/// where each diagonal block lies.
pub(crate) fn with_whole_diagonal<'a, T: Scalar>(
    cx: &Context<'_>,
    rows: CanonicalRows<'a, T>,
) -> Result<(CanonicalRows<'a, T>, Array<i32>)> {
    let old = rows.view();
    let diagonal_blocks = old.shape.block_rows.min(old.shape.block_cols);
    let places = Selection::of_part(cx, old.pattern(), Part::Diagonal)?.places;
    if places.len() == diagonal_blocks {
        return Ok((rows, places));
    }
    let blocks = old.blocks() + diagonal_blocks;
    check_size("the number of blocks, with a whole diagonal,", blocks, 0)?;
    let diagonal = cx.upload(&Vec::from_iter(0..diagonal_blocks as i32))?;
    let with_diagonal = |indices: View<'_, i32>| {
        let mut all = cx.array(blocks)?;
        cx.copy(indices, all.view_mut())?;
        cx.copy(diagonal.view(), all.view_mut().slice(indices.len()..))
            .map(|()| all)
    };
    let block_rows = with_diagonal(rows_from_offsets(cx, old.offsets, old.blocks())?.view())?;
    let columns = with_diagonal(old.columns)?;
    let mut values = cx.zeros(blocks * old.shape.block_size())?;
    cx.copy(old.values, values.view_mut())?;
    let listed = BlockRows {
        shape: old.shape,
        offsets: block_rows.view(),
        columns: columns.view(),
        values: values.view(),
    };
    let sorting = Sorting {
        transposes: false,
        has_sorted_rows: false,
        has_no_repeats: false,
    };
    let rows = SortedBlocks::new(cx, listed, CowArray::Borrowed(block_rows.view()), sorting)?
        .sum_repeats(cx, values.view())?;
    let places = Selection::of_part(cx, rows.view().pattern(), Part::Diagonal)?.places;
    Ok((rows, places))
}
