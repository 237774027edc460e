//! Merges each pair of rows: once to count, and again for every run.

use std::cmp::Ordering;
use std::ops::Range;

use crate::arithmetic::times;
use crate::device::cpu::{Spans, for_each_chunk, for_each_part};
use crate::matrix::{BlockRows, Pattern};
use crate::primitives::indices::{row_parts, span};
use crate::primitives::scan;
use crate::scalar::Scalar;

const TASK_ROWS: usize = 1 << 10;

/// Calls `take` with each column of a row of the sum, and its block in each term that has one.
#[inline(always)]
fn merge(
    terms: [(&[i32], &[i32]); 2],
    row: usize,
    mut take: impl FnMut(i32, Option<usize>, Option<usize>),
) {
    let [mut a, mut b] = terms.map(|(offsets, _)| span(offsets, row));
    let [a_columns, b_columns] = terms.map(|(_, columns)| columns);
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

/// Writes each row's count and then a zero, and gives their total.
pub(super) fn count(patterns: [Pattern<'_>; 2], counts: &mut [i32]) -> usize {
    let terms = patterns.map(|pattern| pattern.host());
    counts.fill(0);
    for_each_chunk(
        &mut counts[..patterns[0].shape.block_rows],
        TASK_ROWS,
        |rows, counts| {
            rows.zip(counts)
                .for_each(|(row, count)| merge(terms, row, |_, _, _| *count += 1));
        },
    );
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
        let terms = [a, b].map(|term| term.pattern().host());
        let [a_values, b_values] = [a, b].map(|term| term.values.host());
        let size = a.shape.block_size();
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
                merge(terms, row, |column, a_block, b_block| {
                    if let Some(target) = columns.get_mut(block) {
                        *target = column;
                    }
                    if size == 1 {
                        values[block] = sum(a_block, b_block);
                    } else {
                        for r in 0..a.shape.row_block_dim {
                            for c in 0..a.shape.col_block_dim {
                                let a_place =
                                    a_block.map(|block| block * size + a.shape.place(r, c));
                                let b_place =
                                    b_block.map(|block| block * size + b.shape.place(r, c));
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
