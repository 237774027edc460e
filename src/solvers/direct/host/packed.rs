//! Some columns of a lower triangle, each from its diagonal down, one after another.
//!
//! A front is such a triangle for each side. LU's second holds the transpose of the upper triangle, and
//! does not use its diagonal.

use std::ops::{Deref, DerefMut, Range};

use crate::device::cpu::{for_each_item, ranges};

/// The entries of the first `columns` columns.
#[inline(always)]
pub(super) const fn entries(columns: usize, rows: usize) -> usize {
    columns * (2 * rows + 1 - columns) / 2
}

#[derive(Clone, Copy, Default)]
pub(super) struct Packed<S> {
    values: S,
    pub rows: usize,
    /// The entries of the triangle that come before these.
    skipped: usize,
}

impl<N, S: Deref<Target = [N]>> Packed<S> {
    /// `values` starts with column `first`.
    pub fn new(values: S, rows: usize, first: usize) -> Self {
        Self {
            values,
            rows,
            skipped: entries(first, rows),
        }
    }

    #[inline(always)]
    fn start(&self, column: usize) -> usize {
        entries(column, self.rows) - self.skipped
    }

    #[inline(always)]
    pub fn column(&self, column: usize) -> &[N] {
        &self.values[self.start(column)..][..self.rows - column]
    }

    /// A column from some row on.
    #[inline(always)]
    pub fn below(&self, row: usize, column: usize) -> &[N] {
        &self.column(column)[row - column..]
    }

    pub fn view(&self) -> Packed<&[N]> {
        Packed {
            values: &self.values,
            rows: self.rows,
            skipped: self.skipped,
        }
    }
}

impl<N: Send, S: DerefMut<Target = [N]>> Packed<S> {
    #[inline(always)]
    pub fn column_mut(&mut self, column: usize) -> &mut [N] {
        let start = self.start(column);
        &mut self.values[start..][..self.rows - column]
    }

    #[inline(always)]
    pub fn at(&mut self, row: usize, column: usize) -> &mut N {
        &mut self.column_mut(column)[row - column]
    }

    #[inline(always)]
    pub fn values_mut(&mut self) -> &mut [N] {
        &mut self.values
    }

    pub fn by_ref(&mut self) -> Packed<&mut [N]> {
        Packed {
            values: &mut self.values,
            rows: self.rows,
            skipped: self.skipped,
        }
    }

    /// The columns before this one, and the rest.
    pub fn split(&mut self, column: usize) -> (Packed<&[N]>, Packed<&mut [N]>) {
        let start = self.start(column);
        let (before, after) = self.values.split_at_mut(start);
        let before = Packed {
            values: &*before,
            rows: self.rows,
            skipped: self.skipped,
        };
        (before, Packed::new(after, self.rows, column))
    }

    /// Runs `task` on some columns in groups of `width`, on any threads if `is_shared`.
    pub fn for_each_group(
        &mut self,
        columns: Range<usize>,
        width: usize,
        is_shared: bool,
        task: impl Fn(Range<usize>, Packed<&mut [N]>) + Sync,
    ) {
        let rows = self.rows;
        let start = self.start(columns.start);
        let mut rest = &mut self.values[start..];
        let groups = ranges(columns.len(), width).map(move |group| {
            let group = columns.start + group.start..columns.start + group.end;
            let len = entries(group.end, rows) - entries(group.start, rows);
            let values = rest.split_off_mut(..len).expect("the columns are stored");
            (group.clone(), Packed::new(values, rows, group.start))
        });
        match is_shared {
            true => for_each_item(groups.size_hint().0, groups, |(group, part)| {
                task(group, part)
            }),
            false => groups.for_each(|(group, part)| task(group, part)),
        }
    }
}
