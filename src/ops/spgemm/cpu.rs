//! Gustavson's method. The pattern is a union of bitmaps, for which B's rows are packed into words of 64
//! columns. Values gather in a dense window that slides along the columns.

use std::ops::Range;
use std::sync::Mutex;

use num_traits::{One, Zero};

use super::Factors;
use crate::device::cpu::{Scattered, Workspaces, for_each_task, map_parts, prefetch, ranges, reserve_huge};
use crate::device::{RawBuffer, lock};
use crate::error::{Result, append, reserve};
use crate::ops::convert::Rows;
use crate::primitives::indices::{row_parts, span, split_by_rows};
use crate::scalar::Scalar;

/// The most columns whose sums a thread holds at once.
const WINDOW: usize = 1 << 22;

/// The rows that one task counts.
const TASK_ROWS: usize = 256;

/// Asks for the offset of the row of B that comes 16 entries of A later, and gives the start of the one 8 later.
#[inline(always)]
fn look_ahead(a_columns: &[i32], entry: usize, b_offsets: &[i32]) -> usize {
    let row = |ahead: usize| a_columns.get(entry + ahead).map_or(0, |&row| row as usize);
    prefetch(b_offsets, row(16));
    b_offsets[row(8)] as usize
}

/// Rows as the numbers and the bits of the words in which they have columns.
pub(super) struct Packed {
    offsets: Vec<i32>,
    words: Vec<(u32, u64)>,
}

impl Packed {
    pub fn new(b: &Rows<'_>) -> Result<Self> {
        // SAFETY: the turn is on the CPU.
        let (offsets, columns) = unsafe { b.on_host() };
        let pack = |part: Range<usize>| -> Result<_> {
            let (mut ends, mut words) = (Vec::with_capacity(part.len()), Vec::new());
            reserve(&mut words, (offsets[part.end] - offsets[part.start]) as usize)?;
            for row in part {
                let runs = columns[span(offsets, row)].chunk_by(|a, b| a >> 6 == b >> 6);
                words.extend(runs.map(|run| {
                    (run[0] as u32 >> 6, run.iter().fold(0, |bits, column| bits | 1 << (column & 63)))
                }));
                ends.push(words.len() as i32);
            }
            Ok((ends, words))
        };
        let parts = map_parts(row_parts(offsets), pack).collect::<Result<Vec<_>>>()?;
        let mut packed = Self { offsets: vec![0], words: Vec::new() };
        reserve(&mut packed.offsets, offsets.len())?;
        reserve_huge(&mut packed.words, parts.iter().map(|part| part.1.len()).sum())?;
        for (ends, words) in parts {
            packed.offsets.extend(ends.iter().map(|end| end + packed.words.len() as i32));
            append(&mut packed.words, &words)?;
        }
        Ok(packed)
    }
}

/// Calls `emit` for each row of each part, with the numbers of the words in which the product has columns. It
/// must take those words from the bitmap, leaving zeros.
fn for_each_union<P: Send>(
    factors: Factors<'_, '_>,
    b: &Packed,
    parts: impl Iterator<Item = (Range<usize>, P)>,
    emit: impl Fn(&mut P, &mut [u32], &mut [u64]) + Sync,
) -> Result<()> {
    // SAFETY: the turn is on the CPU.
    let (offsets, columns) = unsafe { factors.a.on_host() };
    let words = factors.b.shape.block_cols.div_ceil(64);
    let (bitmaps, lists) = (Workspaces::<u64>::new(words), Workspaces::<u32>::new(words + 1));
    map_parts(parts, |(rows, mut part)| {
        let (mut bitmap, mut used) = (bitmaps.take()?, lists.take()?);
        let (bitmap, used) = (&mut *bitmap, &mut *used);
        for row in rows {
            let mut count = 0;
            for entry in span(offsets, row) {
                let ahead = look_ahead(columns, entry, &b.offsets);
                [0, 4, 7].into_iter().for_each(|word| prefetch(&b.words, ahead + word));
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
pub(super) fn count(factors: Factors<'_, '_>, b: &Packed, counts: &RawBuffer) -> Result<usize> {
    // SAFETY: the turn is on the CPU, and there is a count for each row.
    let counts = unsafe { counts.host_slice_mut::<i32>(factors.rows()) };
    let parts = ranges(factors.rows(), TASK_ROWS).zip(counts.chunks_mut(TASK_ROWS).map(<[i32]>::iter_mut));
    for_each_union(factors, b, parts, |counts, used, bitmap| {
        let columns = used.iter().map(|&word| std::mem::take(&mut bitmap[word as usize]).count_ones());
        *counts.next().expect("there is a count for each row") = columns.sum::<u32>() as i32;
    })?;
    Ok(counts.iter().map(|&count| count as usize).sum())
}

/// Writes the product's columns, under its offsets.
pub(super) fn list(factors: Factors<'_, '_>, b: &Packed, product: &Rows<'_>) -> Result<()> {
    // SAFETY: the turn is on the CPU, and the arrays have these lengths.
    let (offsets, columns) = unsafe {
        (
            product.offsets.host_slice(factors.rows() + 1),
            product.columns.host_slice_mut::<i32>(product.blocks),
        )
    };
    let parts = row_parts(offsets);
    let targets = split_by_rows(columns, offsets, &parts, 1).map(<[i32]>::iter_mut);
    for_each_union(factors, b, parts.iter().cloned().zip(targets), |columns, used, bitmap| {
        used.sort_unstable();
        for &word in &*used {
            let mut bits = std::mem::take(&mut bitmap[word as usize]);
            while bits != 0 {
                *columns.next().expect("the columns were counted") =
                    (64 * word + bits.trailing_zeros()) as i32;
                bits &= bits - 1;
            }
        }
    })
}

pub(super) struct Schedule {
    parts: Vec<Range<usize>>,
    /// Windows of sums, in units that suit any type.
    windows: Workspaces<u64>,
}

impl Schedule {
    pub fn new(product: &Rows<'_>) -> Self {
        let bytes = product.shape.block_cols.min(WINDOW) * product.values.element().sum_size();
        // SAFETY: the turn is on the CPU.
        let (offsets, _) = unsafe { product.on_host() };
        Self { parts: row_parts(offsets), windows: Workspaces::new(bytes.div_ceil(size_of::<u64>())) }
    }

    pub fn run<T: Scalar>(
        &self,
        factors: Factors<'_, '_>,
        product: &Rows<'_>,
        alpha: T::Sum,
        is_masked: bool,
    ) -> Result<()> {
        // SAFETY: the turn is on the CPU, and the arrays have these lengths.
        let (
            [(a_offsets, a_columns), (b_offsets, b_columns), (offsets, columns)],
            [a_values, b_values],
            values,
        ) = unsafe {
            (
                [factors.a, factors.b, product].map(|rows| rows.on_host()),
                [factors.a, factors.b].map(|rows| rows.values.host_slice::<T>(rows.blocks)),
                Scattered::new(product.values.host_slice_mut::<T>(product.blocks)),
            )
        };
        let fill_row = |row: usize, sums: &mut [T::Sum]| {
            let (whole, mut left) = (span(offsets, row), span(offsets, row));
            while let [low, ..] = columns[left.clone()] {
                let fits = |&column: &i32| ((column - low) as usize) < sums.len();
                let piece = if fits(&columns[left.end - 1]) {
                    left.clone()
                } else {
                    left.start..left.start + columns[left.clone()].partition_point(fits)
                };
                let (high, cuts) = (columns[piece.end - 1], is_masked || piece != whole);
                // Sums at other columns may hold anything, since they are never read out.
                columns[piece.clone()]
                    .iter()
                    .for_each(|&column| sums[(column - low) as usize] = Zero::zero());
                for a_entry in span(a_offsets, row) {
                    let (a, mut terms) =
                        (a_values[a_entry].widen(), span(b_offsets, a_columns[a_entry] as usize));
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
                    for (&column, &b) in b_columns[terms.clone()].iter().zip(&b_values[terms]) {
                        let sum = &mut sums[(column - low) as usize];
                        *sum = *sum + a * b.widen();
                    }
                }
                for entry in piece.clone() {
                    let sum = sums[(columns[entry] - low) as usize];
                    // SAFETY: each task writes its own rows.
                    unsafe { values.set(entry, T::narrow(if alpha.is_one() { sum } else { alpha * sum })) };
                }
                left.start = piece.end;
            }
        };
        let outcome = Mutex::new(Ok(()));
        for_each_task(self.parts.len(), &|part| match self.windows.take() {
            Ok(mut window) => {
                // SAFETY: every bit pattern is a sum.
                let (_, sums, _) = unsafe { window.align_to_mut::<T::Sum>() };
                self.parts[part].clone().for_each(|row| fill_row(row, sums));
            }
            Err(error) => *lock(&outcome) = Err(error),
        });
        std::mem::replace(&mut lock(&outcome), Ok(()))
    }
}
