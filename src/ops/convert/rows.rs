//! Canonical rows: compressed, with sorted and unique columns. Every conversion passes through them.

use std::ops::Deref;
use std::sync::Arc;

use crate::device::{RawBuffer, Temporary, Work};
use crate::error::Result;
use crate::matrix::{BlockOrder, BsrShape, Format, Parts, Storage, check};
use crate::primitives::combine::Combine;
use crate::primitives::compress::{Entries, can_carry};
use crate::primitives::indices::{offsets_from_rows, rows_from_offsets};
use crate::primitives::sort::Cargo;

/// An array that the turn covers.
pub(crate) enum Held<'a> {
    Borrowed(&'a RawBuffer),
    Made(Temporary<'a>),
}

impl Deref for Held<'_> {
    type Target = RawBuffer;

    fn deref(&self) -> &RawBuffer {
        match self {
            Self::Borrowed(buffer) => buffer,
            Self::Made(buffer) => buffer,
        }
    }
}

impl<'a> Held<'a> {
    /// The row of each stored block of a checked matrix.
    pub fn rows_of(matrix: &'a Storage, work: &Work<'a>) -> Result<Self> {
        Ok(match matrix.format {
            Format::Coo => Self::Borrowed(&matrix.offsets),
            _ => {
                Self::Made(rows_from_offsets(work, &matrix.offsets, matrix.shape.block_rows, matrix.blocks)?)
            }
        })
    }

    fn into_result(self, work: &Work<'a>, len: usize) -> Result<RawBuffer> {
        match self {
            Self::Borrowed(buffer) => work.duplicate(buffer, len).map(Temporary::keep),
            Self::Made(buffer) => Ok(buffer.keep()),
        }
    }
}

/// Arrays that were made are [results](Work::result).
pub(crate) struct Rows<'a> {
    pub shape: BsrShape,
    pub blocks: usize,
    pub offsets: Held<'a>,
    pub columns: Held<'a>,
    pub values: Held<'a>,
}

impl<'a> Rows<'a> {
    pub fn made(shape: BsrShape, blocks: usize, arrays: [Temporary<'a>; 3]) -> Self {
        let [offsets, columns, values] = arrays.map(Held::Made);
        Self { shape, blocks, offsets, columns, values }
    }

    /// The arrays of a matrix as they are. They are rows only if it is canonical, and not COO.
    pub fn borrowed(matrix: &'a Storage) -> Self {
        let [offsets, columns, values] =
            [&matrix.offsets, &matrix.columns, &matrix.values].map(Held::Borrowed);
        Self { shape: matrix.shape, blocks: matrix.blocks, offsets, columns, values }
    }

    /// The rows of a matrix that `work` covers, or with `transposed` those of its transpose, in the same block
    /// order. It checks the matrix, and borrows what needs no change.
    pub fn of(matrix: &'a Storage, transposed: bool, work: &Work<'a>) -> Result<Self> {
        Self::releasing(matrix, transposed, work, || ())
    }

    /// The same. If it is done with the matrix before its memory peaks, it calls `release` then.
    pub fn releasing(
        matrix: &'a Storage,
        transposed: bool,
        work: &Work<'a>,
        release: impl FnOnce(),
    ) -> Result<Self> {
        let (Storage { shape, blocks, format, .. }, flips) =
            (matrix, transposed != (matrix.format == Format::Csc));
        let is_canonical = check::survey(matrix, work)?;
        let mut stored = Self::borrowed(matrix);
        if is_canonical && !flips && *format == Format::Coo {
            stored.offsets = Held::Made(offsets_from_rows(work, &matrix.offsets, *blocks, shape.block_rows)?);
        }
        if is_canonical && !flips {
            return Ok(stored);
        }
        let rows_rise = is_canonical || *format != Format::Coo;
        stored.sorted(
            Held::rows_of(matrix, work)?,
            Sorting { flips, rows_rise, is_unique: is_canonical },
            work,
            release,
        )
    }

    /// The transpose, in the same block order.
    pub fn transposed(&self, work: &Work<'a>) -> Result<Self> {
        let rows = rows_from_offsets(work, &self.offsets, self.shape.block_rows, self.blocks)?;
        self.sorted(Held::Made(rows), Sorting { flips: true, rows_rise: true, is_unique: true }, work, || ())
    }

    /// Sorts blocks whose rows are `rows`, and sums repeats. It does not read the offsets.
    fn sorted(&self, rows: Held<'a>, how: Sorting, work: &Work<'a>, release: impl FnOnce()) -> Result<Self> {
        let shape = if how.flips { self.shape.transposed().with_order(self.shape.order) } else { self.shape };
        let unit = shape.block_size();
        let is_carried = unit == 1 && can_carry(work, &self.values);
        let (keys, columns) = if how.flips { (&*self.columns, &*rows) } else { (&*rows, &*self.columns) };
        let sorted = Entries {
            rows: keys,
            columns,
            count: self.blocks,
            row_count: shape.block_rows,
            col_count: shape.block_cols,
            columns_rise: how.flips && how.rows_rise,
        }
        .sort(work, if is_carried { Cargo::Values(&self.values) } else { Cargo::Positions })?;
        drop(rows);
        if is_carried {
            release();
        }

        let runs = if how.is_unique { None } else { sorted.repeats(work)? };
        let cargo = sorted.cargo.expect("the sort had a cargo");
        let (offsets, columns, starts, blocks) = match runs {
            Some(runs) => (runs.offsets, runs.columns, Some(runs.starts), runs.count),
            None if is_carried => {
                return Ok(Self::made(shape, self.blocks, [sorted.offsets, sorted.columns, cargo]));
            }
            None => (sorted.offsets, sorted.columns, None, self.blocks),
        };
        let values = work.result(self.values.element(), blocks * unit)?;
        let (source, order) = if is_carried { (&*cargo, None) } else { (&*self.values, Some(&*cargo)) };
        let minor = match shape.order {
            _ if !how.flips => 1,
            BlockOrder::RowMajor => shape.col_block_dim,
            BlockOrder::ColumnMajor => shape.row_block_dim,
        };
        // SAFETY: the runs cover the sorted blocks, and the order is a permutation of the source's.
        unsafe {
            Combine { order, starts: starts.as_deref(), blocks, unit, minor }.run(work, source, &values)?
        };
        Ok(Self::made(shape, blocks, [offsets, columns, values]))
    }

    /// The offsets and the columns.
    ///
    /// # Safety
    /// The turn is on the CPU.
    pub unsafe fn on_host(&self) -> (&[i32], &[i32]) {
        // SAFETY: the caller's promise.
        unsafe { (self.offsets.host_slice(self.shape.block_rows + 1), self.columns.host_slice(self.blocks)) }
    }

    /// A matrix with finished arrays of its own, which `format` reads as these rows.
    pub fn publish(self, format: Format, work: &Work<'a>) -> Result<Arc<Storage>> {
        let Self { shape, blocks, offsets, columns, values } = self;
        let offsets = if format == Format::Coo {
            work.duplicate(&*rows_from_offsets(work, &offsets, shape.block_rows, blocks)?, blocks)?.keep()
        } else {
            offsets.into_result(work, shape.block_rows + 1)?
        };
        let (columns, values) =
            (columns.into_result(work, blocks)?, values.into_result(work, blocks * shape.block_size())?);
        // Keeping an array waits too, but cannot report a failure.
        work.stream().synchronize()?;
        let parts = Parts { offsets: &offsets, columns: &columns, values: &values };
        Storage::new(format, shape, Some(blocks), parts).inspect(|matrix| check::vouch_for(matrix))
    }
}

/// What a sort is to do, and what it may assume.
#[derive(Clone, Copy)]
struct Sorting {
    flips: bool,
    rows_rise: bool,
    is_unique: bool,
}
