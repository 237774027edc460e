//! Canonical rows: compressed, with sorted and unique columns. Every conversion passes through
//! them.

use std::sync::Arc;

use super::batches::BatchSort;
use super::sorting::{SortedBlocks, Sorting};
use crate::device::{Array, Context, CowArray, OptionalArray};
use crate::error::Result;
use crate::matrix::check::{Valid, mark_canonical, validate_once};
use crate::matrix::{BlockRows, BsrShape, Format, Parts, Pattern, Storage};
use crate::primitives::compress::{Compressed, LEAST_BATCH};
use crate::primitives::indices::{offsets_from_rows, rows_from_offsets};
use crate::scalar::Scalar;

/// The arrays that it owns are [results](Context::result).
pub(crate) struct CanonicalRows<'a, T> {
    pub shape: BsrShape,
    pub offsets: CowArray<'a, i32>,
    pub columns: CowArray<'a, i32>,
    pub values: CowArray<'a, T>,
}

/// The row of each block of a valid pattern, as `format` stores it.
pub(crate) fn row_of_each_block<'a>(
    cx: &Context<'_>,
    format: Format,
    pattern: Pattern<'a>,
) -> Result<CowArray<'a, i32>> {
    match format {
        Format::Coo => Ok(CowArray::Borrowed(pattern.offsets)),
        _ => rows_from_offsets(cx, pattern.offsets, pattern.blocks()).map(CowArray::Owned),
    }
}

impl<'a, T: Scalar> CanonicalRows<'a, T> {
    pub fn owned(shape: BsrShape, pattern: Compressed, values: Array<T>) -> Self {
        let Compressed { offsets, columns } = pattern;
        Self {
            shape,
            offsets: CowArray::Owned(offsets),
            columns: CowArray::Owned(columns),
            values: CowArray::Owned(values),
        }
    }

    /// Rows that are canonical already.
    pub fn borrowed(rows: BlockRows<'a, T>) -> Self {
        Self {
            shape: rows.shape,
            offsets: CowArray::Borrowed(rows.offsets),
            columns: CowArray::Borrowed(rows.columns),
            values: CowArray::Borrowed(rows.values),
        }
    }

    /// The rows of a matrix, or with `transposed` those of its transpose, in the same block order.
    /// It validates the matrix, and borrows what needs no change.
    pub fn of(cx: &'a Context<'_>, matrix: &Storage, transposed: bool) -> Result<Self> {
        let valid = validate_once(cx, matrix)?;
        Self::from_stored(cx, matrix.format, matrix.view(cx)?, valid, transposed)
    }

    /// The same, for rows that are only read. It spends time to save memory.
    pub fn in_little_memory(
        cx: &'a Context<'_>,
        matrix: &Storage,
        transposed: bool,
    ) -> Result<Self> {
        let valid = validate_once(cx, matrix)?;
        let format = matrix.format;
        let stored = matrix.view(cx)?;
        match Sorting::needed(format, valid, transposed) {
            Some(sorting) if cx.is_gpu() && stored.blocks() > LEAST_BATCH => BatchSort {
                format,
                stored,
                sorting,
            }
            .run(cx),
            _ => Self::from_stored(cx, format, stored, valid, transposed),
        }
    }

    /// The rows of valid arrays, as `format` stores them.
    pub fn from_stored(
        cx: &Context<'_>,
        format: Format,
        stored: BlockRows<'a, T>,
        valid: Valid,
        transposed: bool,
    ) -> Result<Self> {
        let Some(sorting) = Sorting::needed(format, valid, transposed) else {
            let mut rows = Self::borrowed(stored);
            if format == Format::Coo {
                rows.offsets = CowArray::Owned(offsets_from_rows(
                    cx,
                    stored.offsets,
                    stored.shape.block_rows,
                )?);
            }
            return Ok(rows);
        };
        let sorted = if cx.is_gpu() || sorting.transposes || format == Format::Coo {
            SortedBlocks::of_stored(cx, format, stored, sorting)?
        } else {
            SortedBlocks::within_rows(cx, stored, sorting)?
        };
        sorted.sum_repeats(cx, stored.values)
    }

    /// The transpose, in the same block order.
    pub fn transposed(&self, cx: &Context<'_>) -> Result<CanonicalRows<'static, T>> {
        let view = self.view();
        let sorting = Sorting {
            transposes: true,
            has_sorted_rows: true,
            has_no_repeats: true,
        };
        SortedBlocks::of_stored(cx, Format::Bsr, view, sorting)?.sum_repeats(cx, view.values)
    }

    pub fn view(&self) -> BlockRows<'_, T> {
        BlockRows {
            shape: self.shape,
            offsets: self.offsets.view(),
            columns: self.columns.view(),
            values: self.values.view(),
        }
    }

    /// For rows of a matrix that are to outlive the call.
    pub fn keep(self) -> KeptRows<T> {
        KeptRows {
            shape: self.shape,
            offsets: self.offsets.into_copy(),
            columns: self.columns.into_copy(),
            values: self.values.into_copy(),
        }
    }

    /// A matrix with arrays of its own, which `format` reads as these rows.
    pub fn publish(self, cx: &Context<'_>, format: Format) -> Result<Arc<Storage>> {
        let Self {
            shape,
            offsets,
            columns,
            values,
        } = self;
        let blocks = columns.view().len();
        let offsets = match format {
            Format::Coo => cx.duplicate(rows_from_offsets(cx, offsets.view(), blocks)?.view())?,
            _ => offsets.into_owned(cx)?,
        };
        let parts = Parts {
            offsets: &cx.publish(offsets)?,
            columns: &cx.publish(columns.into_owned(cx)?)?,
            values: &cx.publish(values.into_owned(cx)?)?,
        };
        let matrix = Storage::new(format, shape, Some(blocks), parts)?;
        mark_canonical(cx, &matrix).map(|()| matrix)
    }
}

/// Copies of those arrays of a matrix that had to change to make its rows canonical.
pub(crate) struct KeptRows<T> {
    pub shape: BsrShape,
    offsets: Option<Array<i32>>,
    columns: Option<Array<i32>>,
    pub values: Option<Array<T>>,
}

impl<T: Scalar> KeptRows<T> {
    pub fn bytes(&self) -> usize {
        self.offsets.bytes() + self.columns.bytes() + self.values.bytes()
    }

    /// The matrix is the one that they came from, with the same pattern.
    pub fn view<'a>(&'a self, cx: &'a Context<'_>, matrix: &Storage) -> Result<BlockRows<'a, T>> {
        let stored = matrix.view(cx)?;
        Ok(BlockRows {
            shape: self.shape,
            offsets: self.offsets.view().present().unwrap_or(stored.offsets),
            columns: self.columns.view().present().unwrap_or(stored.columns),
            values: self.values.view().present().unwrap_or(stored.values),
        })
    }
}
