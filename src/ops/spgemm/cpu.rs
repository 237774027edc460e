//! Gustavson's method. The pattern is a union of bitmaps, for which B's rows are packed into words
//! of 64 columns. Values gather in a dense window that slides along the columns.

use std::ops::Range;
use std::sync::Mutex;

use num_traits::{One, Zero};

use super::Operands;
use crate::device::cpu::{
    Spans, TaskArrays, for_each_part, map_parts, prefetch, ranges, reserve_huge,
};
use crate::device::lock;
use crate::error::{Result, append, reserve};
use crate::matrix::Pattern;
use crate::primitives::compress::Compressed;
use crate::primitives::indices::{row_parts, span, split_by_rows};
use crate::scalar::Scalar;

/// The most columns whose sums a thread holds at once.
const WINDOW: usize = 1 << 22;

/// Looking up one column of a mask in a row of B takes about as long as walking so many.
const SEARCH_COST: usize = 16;

/// The rows that one task counts.
const TASK_ROWS: usize = 256;

/// Asks for the offset of the row of B that comes 16 entries of A later, and gives the start of the
/// one 8 later.
#[inline(always)]
fn look_ahead(a_columns: &[i32], entry: usize, b_offsets: &[i32]) -> usize {
    let row = |ahead: usize| a_columns.get(entry + ahead).map_or(0, |&row| row as usize);
    prefetch(b_offsets, row(16));
    b_offsets[row(8)] as usize
}

/// Rows as the numbers and the bits of the words in which they have columns.
pub(super) struct Packed {
    cols: usize,
    offsets: Vec<i32>,
    words: Vec<(u32, u64)>,
}

impl Packed {
    pub fn new(b: Pattern<'_>) -> Result<Self> {
        let (offsets, columns) = b.host();
        let pack = |part: Range<usize>| -> Result<_> {
            let mut ends = Vec::with_capacity(part.len());
            let mut words = Vec::new();
            reserve(
                &mut words,
                (offsets[part.end] - offsets[part.start]) as usize,
            )?;
            for row in part {
                let runs = columns[span(offsets, row)].chunk_by(|a, b| a >> 6 == b >> 6);
                words.extend(runs.map(|run| {
                    (
                        run[0] as u32 >> 6,
                        run.iter().fold(0, |bits, column| bits | 1 << (column & 63)),
                    )
                }));
                ends.push(words.len() as i32);
            }
            Ok((ends, words))
        };
        let parts = map_parts(row_parts(offsets), pack).collect::<Result<Vec<_>>>()?;
        let mut packed = Self {
            cols: b.shape.block_cols,
            offsets: vec![0],
            words: Vec::new(),
        };
        reserve(&mut packed.offsets, offsets.len())?;
        reserve_huge(
            &mut packed.words,
            parts.iter().map(|part| part.1.len()).sum(),
        )?;
        for (ends, words) in parts {
            packed
                .offsets
                .extend(ends.iter().map(|end| end + packed.words.len() as i32));
            append(&mut packed.words, &words)?;
        }
        Ok(packed)
    }
}

/// Calls `emit` for each row of each part, with the numbers of the words in which the product has
/// columns. It must take those words from the bitmap, leaving zeros.
fn for_each_union<P: Send>(
    a: Pattern<'_>,
    b: &Packed,
    parts: impl Iterator<Item = (Range<usize>, P)>,
    emit: impl Fn(&mut P, &mut [u32], &mut [u64]) + Sync,
) -> Result<()> {
    let (offsets, columns) = a.host();
    let words = b.cols.div_ceil(64);
    let bitmaps = TaskArrays::<u64>::new(words);
    let lists = TaskArrays::<u32>::new(words + 1);
    map_parts(parts, |(rows, mut part)| {
        let mut bitmap = bitmaps.take()?;
        let mut used = lists.take()?;
        let bitmap = &mut *bitmap;
        let used = &mut *used;
        for row in rows {
            let mut count = 0;
            for entry in span(offsets, row) {
                let ahead = look_ahead(columns, entry, &b.offsets);
                [0, 4, 7]
                    .into_iter()
                    .for_each(|word| prefetch(&b.words, ahead + word));
                for &(word, bits) in &b.words[span(&b.offsets, columns[entry] as usize)] {
                    let held = &mut bitmap[word as usize];
                    used[count] = word;
                    count += usize::from(*held == 0);
                    *held |= bits;
                }
            }
            emit(&mut part, &mut used[..count], bitmap);
        }
        Ok(())
    })
    .collect()
}

/// Writes each row's count, and gives their total.
pub(super) fn count(a: Pattern<'_>, b: &Packed, counts: &mut [i32]) -> Result<usize> {
    let parts =
        ranges(counts.len(), TASK_ROWS).zip(counts.chunks_mut(TASK_ROWS).map(<[i32]>::iter_mut));
    for_each_union(a, b, parts, |counts, used, bitmap| {
        let columns = used
            .iter()
            .map(|&word| std::mem::take(&mut bitmap[word as usize]).count_ones());
        *counts.next().expect("there is a count for each row") = columns.sum::<u32>() as i32;
    })?;
    Ok(counts.iter().map(|&count| count as usize).sum())
}

/// Writes the product's columns, under its offsets.
pub(super) fn list(a: Pattern<'_>, b: &Packed, product: &mut Compressed) -> Result<()> {
    let offsets = product.offsets.host();
    let columns = product.columns.host_mut();
    let parts = row_parts(offsets);
    let targets = split_by_rows(columns, offsets, &parts, 1).map(<[i32]>::iter_mut);
    for_each_union(
        a,
        b,
        parts.iter().cloned().zip(targets),
        |columns, used, bitmap| {
            used.sort_unstable();
            for &word in &*used {
                let mut bits = std::mem::take(&mut bitmap[word as usize]);
                while bits != 0 {
                    *columns.next().expect("the columns were counted") =
                        (64 * word + bits.trailing_zeros()) as i32;
                    bits &= bits - 1;
                }
            }
        },
    )
}

pub(super) struct Schedule<T: Scalar> {
    /// The rows of each task, and where the tasks' entries start and end.
    parts: Vec<Range<usize>>,
    bounds: Vec<usize>,
    windows: TaskArrays<T::Sum>,
    is_masked: bool,
}

impl<T: Scalar> Schedule<T> {
    pub fn new(product: Pattern<'_>, is_masked: bool) -> Self {
        let offsets = product.offsets.host();
        let parts = row_parts(offsets);
        let bounds = [0]
            .into_iter()
            .chain(parts.iter().map(|part| offsets[part.end] as usize))
            .collect();
        Self {
            parts,
            bounds,
            windows: TaskArrays::new(product.shape.block_cols.min(WINDOW)),
            is_masked,
        }
    }

    pub fn run(
        &self,
        operands: Operands<'_, T>,
        product: Pattern<'_>,
        values: &mut [T],
        alpha: T::Sum,
    ) -> Result<()> {
        let (a_offsets, a_columns, a_values) = operands.a.host();
        let (b_offsets, b_columns, b_values) = operands.b.host();
        let (offsets, columns) = product.host();
        let is_masked = self.is_masked;
        // `values` starts at the entry `first`.
        let fill_row = |row: usize, sums: &mut [T::Sum], values: &mut [T], first: usize| {
            let whole = span(offsets, row);
            let mut left = span(offsets, row);
            while let [low, ..] = columns[left.clone()] {
                let fits = |&column: &i32| ((column - low) as usize) < sums.len();
                let piece = if fits(&columns[left.end - 1]) {
                    left.clone()
                } else {
                    left.start..left.start + columns[left.clone()].partition_point(fits)
                };
                let high = columns[piece.end - 1];
                let cuts = is_masked || piece != whole;
                // Sums at other columns may hold anything, since they are never read out.
                columns[piece.clone()]
                    .iter()
                    .for_each(|&column| sums[(column - low) as usize] = Zero::zero());
                for a_entry in span(a_offsets, row) {
                    let a = a_values[a_entry].widen();
                    let mut terms = span(b_offsets, a_columns[a_entry] as usize);
                    let ahead = look_ahead(a_columns, a_entry, b_offsets);
                    for term in [ahead, ahead + 7] {
                        prefetch(b_columns, term);
                        prefetch(b_values, term);
                    }
                    if cuts {
                        let from = |bound: i64| {
                            terms.start
                                + b_columns[terms.clone()]
                                    .partition_point(|&column| i64::from(column) < bound)
                        };
                        terms = from(low.into())..from(i64::from(high) + 1);
                    }
                    if is_masked && terms.len() > SEARCH_COST * piece.len() {
                        for &column in &columns[piece.clone()] {
                            if let Ok(term) = b_columns[terms.clone()].binary_search(&column) {
                                let sum = &mut sums[(column - low) as usize];
                                *sum = *sum + a * b_values[terms.start + term].widen();
                            }
                        }
                        continue;
                    }
                    for (&column, &b) in b_columns[terms.clone()].iter().zip(&b_values[terms]) {
                        let sum = &mut sums[(column - low) as usize];
                        *sum = *sum + a * b.widen();
                    }
                }
                for entry in piece.clone() {
                    let sum = sums[(columns[entry] - low) as usize];
                    values[entry - first] =
                        T::narrow(if alpha.is_one() { sum } else { alpha * sum });
                }
                left.start = piece.end;
            }
        };
        let outcome = Mutex::new(Ok(()));
        for_each_part(
            self.parts.len(),
            Spans::new(values, &self.bounds),
            |part, values| match self.windows.take() {
                Ok(mut sums) => self.parts[part]
                    .clone()
                    .for_each(|row| fill_row(row, &mut sums, values, self.bounds[part])),
                Err(error) => *lock(&outcome) = Err(error),
            },
        );
        std::mem::replace(&mut lock(&outcome), Ok(()))
    }
}
