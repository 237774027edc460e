//! Merges each pair of rows: once to count, and again for every run.

use std::cmp::Ordering;
use std::ops::Range;

use super::{are_alike, shape_of_sum};
use crate::arithmetic::times;
use crate::device::cpu::{Spans, for_each_chunk, for_each_part};
use crate::matrix::{BlockRows, BsrShape, Pattern};
use crate::primitives::indices::{row_parts, span};
use crate::primitives::scan;
use crate::scalar::Scalar;

const TASK_ROWS: usize = 1 << 10;

#[derive(Clone, Copy)]
struct Term<'a> {
    shape: BsrShape,
    offsets: &'a [i32],
    columns: &'a [i32],
}

impl<'a> Term<'a> {
    fn new(pattern: Pattern<'a>) -> Self {
        let (offsets, columns) = pattern.host();
        Self {
            shape: pattern.shape,
            offsets,
            columns,
        }
    }
}

/// Calls `take` with each column of a row of the sum, and where it lies in each term that has it.
/// That is a block if the terms' blocks are alike, and otherwise a value.
#[inline(always)]
fn merge(terms: &[Term<'_>; 2], row: usize, take: impl FnMut(i32, Option<usize>, Option<usize>)) {
    match are_alike([terms[0].shape, terms[1].shape]) {
        true => merge_blocks(terms, row, take),
        false => merge_entries(terms, row, take),
    }
}

#[inline(always)]
fn merge_blocks(
    terms: &[Term<'_>; 2],
    row: usize,
    mut take: impl FnMut(i32, Option<usize>, Option<usize>),
) {
    let [mut a, mut b] = terms.map(|term| span(term.offsets, row));
    let [a_columns, b_columns] = terms.map(|term| term.columns);
    while !a.is_empty() && !b.is_empty() {
        match a_columns[a.start].cmp(&b_columns[b.start]) {
            Ordering::Less => take(a_columns[a.start], a.next(), None),
            Ordering::Equal => take(a_columns[a.start], a.next(), b.next()),
            Ordering::Greater => take(b_columns[b.start], None, b.next()),
        }
    }
    a.for_each(|block| take(a_columns[block], Some(block), None));
    b.for_each(|block| take(b_columns[block], None, Some(block)));
}

#[inline(always)]
fn merge_entries(
    terms: &[Term<'_>; 2],
    row: usize,
    mut take: impl FnMut(i32, Option<usize>, Option<usize>),
) {
    let mut a = EntryCursor::new(&terms[0], row);
    let mut b = EntryCursor::new(&terms[1], row);
    loop {
        match a.column.cmp(&b.column) {
            Ordering::Less => take(a.column, Some(a.advance()), None),
            Ordering::Greater => take(b.column, None, Some(b.advance())),
            Ordering::Equal if a.column == EntryCursor::END => return,
            Ordering::Equal => take(a.column, Some(a.advance()), Some(b.advance())),
        }
    }
}

/// Walks along a row of single entries.
struct EntryCursor<'a> {
    term: &'a Term<'a>,
    /// The blocks after the present one.
    blocks: Range<usize>,
    /// Where the row starts within a block's values, and the distance between its values there.
    line: usize,
    step: usize,
    /// The present entry's column and value, and the column past its block.
    column: i32,
    place: usize,
    block_end: i32,
}

impl<'a> EntryCursor<'a> {
    /// The column of a cursor that has passed the last entry.
    const END: i32 = i32::MAX;

    #[inline(always)]
    fn new(term: &'a Term<'a>, row: usize) -> Self {
        let height = term.shape.row_block_dim;
        let (row_step, step) = term.shape.steps();
        let mut cursor = Self {
            term,
            blocks: span(term.offsets, row / height),
            line: row % height * row_step,
            step,
            column: 0,
            place: 0,
            block_end: 0,
        };
        cursor.enter_next_block();
        cursor
    }

    /// Moves on, and gives the place of the value that it leaves.
    #[inline(always)]
    fn advance(&mut self) -> usize {
        let place = self.place;
        self.column += 1;
        self.place += self.step;
        if self.column == self.block_end {
            self.enter_next_block();
        }
        place
    }

    #[inline(always)]
    fn enter_next_block(&mut self) {
        let Some(block) = self.blocks.next() else {
            self.column = Self::END;
            return;
        };
        let width = self.term.shape.col_block_dim as i32;
        self.column = self.term.columns[block] * width;
        self.block_end = self.column + width;
        self.place = block * self.term.shape.block_size() + self.line;
    }
}

/// Writes each row's count and then a zero, and gives their total.
pub(super) fn count(patterns: [Pattern<'_>; 2], counts: &mut [i32]) -> usize {
    let terms = &patterns.map(Term::new);
    let rows = counts.len() - 1;
    counts.fill(0);
    for_each_chunk(&mut counts[..rows], TASK_ROWS, |rows, counts| {
        rows.zip(counts)
            .for_each(|(row, count)| merge(terms, row, |_, _, _| *count += 1));
    });
    counts.iter().map(|&count| count as usize).sum()
}

pub(super) struct Union {
    /// The rows of each task, and where the tasks' blocks and values start and end.
    parts: Vec<Range<usize>>,
    block_bounds: Vec<usize>,
    value_bounds: Vec<usize>,
    /// Zeros, for a run that writes no columns.
    no_bounds: Vec<usize>,
}

impl Union {
    /// It turns the counts into offsets.
    pub fn new(counts: &mut [i32], block_size: usize) -> Self {
        scan::exclusive_on_host(counts);
        let parts = row_parts(counts);
        let ends = parts.iter().map(|part| counts[part.end] as usize);
        let block_bounds = Vec::from_iter([0].into_iter().chain(ends));
        Self {
            value_bounds: block_bounds
                .iter()
                .map(|bound| bound * block_size)
                .collect(),
            no_bounds: vec![0; block_bounds.len()],
            block_bounds,
            parts,
        }
    }

    /// The columns may be empty.
    pub fn run<T: Scalar>(
        &self,
        [a, b]: [BlockRows<'_, T>; 2],
        [alpha, beta]: [T::Sum; 2],
        columns: &mut [i32],
        values: &mut [T],
    ) {
        let terms = &[a, b].map(|term| Term::new(term.pattern()));
        let [a_values, b_values] = [a, b].map(|term| term.values.host());
        let size = shape_of_sum([a.shape, b.shape]).block_size();
        let sum = |a_place: Option<usize>, b_place: Option<usize>| {
            let first = a_place.map(|place| times(alpha, a_values[place].widen()));
            let second = b_place.map(|place| times(beta, b_values[place].widen()));
            T::narrow(match (first, second) {
                (Some(first), Some(second)) => first + second,
                _ => first.or(second).unwrap_or_default(),
            })
        };
        let column_bounds = if columns.is_empty() {
            &self.no_bounds
        } else {
            &self.block_bounds
        };
        let targets = (
            Spans::new(columns, column_bounds),
            Spans::new(values, &self.value_bounds),
        );
        for_each_part(self.parts.len(), targets, |part, (columns, values)| {
            let mut block = 0;
            for row in self.parts[part].clone() {
                merge(terms, row, |column, in_a, in_b| {
                    if let Some(target) = columns.get_mut(block) {
                        *target = column;
                    }
                    if size == 1 {
                        values[block] = sum(in_a, in_b);
                    } else {
                        for r in 0..a.shape.row_block_dim {
                            for c in 0..a.shape.col_block_dim {
                                let a_place = in_a.map(|block| block * size + a.shape.place(r, c));
                                let b_place = in_b.map(|block| block * size + b.shape.place(r, c));
                                values[block * size + a.shape.place(r, c)] = sum(a_place, b_place);
                            }
                        }
                    }
                    block += 1;
                });
            }
        });
    }
}
