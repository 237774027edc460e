//! Makes canonical rows of blocks in any order: sorts them, and sums repeats.

use super::CanonicalRows;
use super::rows::row_of_each_block;
use crate::device::{Array, Context, CowArray, OptionalArray, View};
use crate::error::Result;
use crate::matrix::check::Valid;
use crate::matrix::{BlockOrder, BlockRows, BsrShape, Format};
use crate::ops::twins::find_twins;
use crate::primitives::combine::Combine;
use crate::primitives::compress::{Compressed, Entries, can_carry, sort_within_rows};
use crate::scalar::Scalar;

/// What a sort is to do, and what it may assume.
#[derive(Clone, Copy)]
pub(crate) struct Sorting {
    pub transposes: bool,
    pub has_sorted_rows: bool,
    pub has_no_repeats: bool,
}

impl Sorting {
    /// What a valid matrix needs for its rows, or those of its transpose, to be canonical.
    pub fn needed(format: Format, valid: Valid, transposed: bool) -> Option<Self> {
        let transposes = transposed != (format == Format::Csc);
        (transposes || !valid.is_canonical).then_some(Self {
            transposes,
            has_sorted_rows: valid.is_canonical || format != Format::Coo,
            has_no_repeats: valid.is_canonical,
        })
    }

    pub fn shape_of_result(self, stored: BsrShape) -> BsrShape {
        match self.transposes {
            true => stored.transposed().with_order(stored.order),
            false => stored,
        }
    }

    /// The rows, the columns and the shape are those of the result.
    pub(super) fn entries(
        self,
        shape: BsrShape,
        [rows, columns]: [View<'_, i32>; 2],
    ) -> Entries<'_> {
        Entries {
            rows,
            columns,
            row_count: shape.block_rows,
            col_count: shape.block_cols,
            has_sorted_columns: self.transposes && self.has_sorted_rows,
        }
    }
}

/// Rows with sorted columns, in which repeats lie side by side.
pub(crate) struct SortedBlocks<T> {
    shape: BsrShape,
    sorting: Sorting,
    pattern: Compressed,
    values: SortedValues<T>,
}

enum SortedValues<T> {
    Moved(Array<T>),
    /// Where each block lies in the source.
    Positions(Array<i32>),
}

impl<T: Scalar> SortedBlocks<T> {
    /// `rows` has the row of each block. The source's offsets are not read.
    pub fn new(
        cx: &Context<'_>,
        source: BlockRows<'_, T>,
        rows: CowArray<'_, i32>,
        sorting: Sorting,
    ) -> Result<Self> {
        let shape = sorting.shape_of_result(source.shape);
        let indices = match sorting.transposes {
            true => [source.columns, rows.view()],
            false => [rows.view(), source.columns],
        };
        let entries = sorting.entries(shape, indices);
        if shape.block_size() == 1 && can_carry::<T>(cx) {
            let (pattern, values) = entries.sort_with_values(cx, source.values)?;
            return Ok(Self {
                shape,
                sorting,
                pattern,
                values: SortedValues::Moved(values),
            });
        }
        let (pattern, positions) = entries.sort_with_positions(cx)?;
        Ok(Self {
            shape,
            sorting,
            pattern,
            values: SortedValues::Positions(positions),
        })
    }

    /// The same for a source as `format` stores it. A symmetric pattern is its own transpose, and
    /// may need no sort.
    pub fn of_stored(
        cx: &Context<'_>,
        format: Format,
        source: BlockRows<'_, T>,
        sorting: Sorting,
    ) -> Result<Self> {
        if sorting.transposes
            && sorting.has_no_repeats
            && format != Format::Coo
            && let Some(twins) = find_twins(cx, source.pattern())?
        {
            let copy = |indices: View<'_, i32>| {
                let mut copy = cx.result(indices.len())?;
                cx.copy(indices, copy.view_mut()).map(|()| copy)
            };
            return Ok(Self {
                shape: sorting.shape_of_result(source.shape),
                sorting,
                pattern: Compressed {
                    offsets: copy(source.offsets)?,
                    columns: copy(source.columns)?,
                },
                values: SortedValues::Positions(twins),
            });
        }
        Self::new(
            cx,
            source,
            row_of_each_block(cx, format, source.pattern())?,
            sorting,
        )
    }

    /// On the CPU, for a source whose rows stay as they are.
    pub fn within_rows(
        cx: &Context<'_>,
        source: BlockRows<'_, T>,
        sorting: Sorting,
    ) -> Result<Self> {
        let BlockRows {
            shape,
            offsets,
            columns,
            values,
        } = source;
        let (pattern, values) = if shape.block_size() == 1 {
            let values = values.host();
            let mut moved = cx.result(values.len())?;
            let value_of = |entry: usize| values[entry];
            let pattern = sort_within_rows(cx, offsets, columns, moved.host_mut(), value_of)?;
            (pattern, SortedValues::Moved(moved))
        } else {
            let mut positions = cx.array(columns.len())?;
            let position_of = |block| block as i32;
            let pattern =
                sort_within_rows(cx, offsets, columns, positions.host_mut(), position_of)?;
            (pattern, SortedValues::Positions(positions))
        };
        Ok(Self {
            shape,
            sorting,
            pattern,
            values,
        })
    }

    /// Sorts some blocks of a source, given their rows and columns in the result, and their
    /// `positions` in the source.
    pub fn of_chosen(
        cx: &Context<'_>,
        shape: BsrShape,
        indices: [View<'_, i32>; 2],
        positions: View<'_, i32>,
        sorting: Sorting,
    ) -> Result<Self> {
        let (pattern, positions) = sorting
            .entries(shape, indices)
            .sort_with_values(cx, positions)?;
        Ok(Self {
            shape,
            sorting,
            pattern,
            values: SortedValues::Positions(positions),
        })
    }

    /// `source` is the values that were sorted. The CPU does not need them if they are single
    /// entries.
    pub fn sum_repeats(
        self,
        cx: &Context<'_>,
        source: View<'_, T>,
    ) -> Result<CanonicalRows<'static, T>> {
        let Self {
            shape,
            sorting,
            pattern,
            values,
        } = self;
        let runs = if sorting.has_no_repeats {
            None
        } else {
            pattern.repeats(cx)?
        };
        let (pattern, starts) =
            runs.map_or((pattern, None), |runs| (runs.pattern, Some(runs.starts)));
        let (source, order) = match values {
            SortedValues::Moved(values) if starts.is_none() => {
                return Ok(CanonicalRows::owned(shape, pattern, values));
            }
            SortedValues::Moved(ref values) => (values.view(), View::default()),
            SortedValues::Positions(ref positions) => (source, positions.view()),
        };
        let minor = match shape.order {
            _ if !sorting.transposes => 1,
            BlockOrder::RowMajor => shape.col_block_dim,
            BlockOrder::ColumnMajor => shape.row_block_dim,
        };
        let unit = shape.block_size();
        let mut sums = cx.result(pattern.columns.len() * unit)?;
        Combine {
            order,
            starts: starts.view(),
            unit,
            minor,
        }
        .run(cx, source, sums.view_mut())?;
        Ok(CanonicalRows::owned(shape, pattern, sums))
    }
}
