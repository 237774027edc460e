//! Subtracts L D U from the later columns of a front. Nearly all of a factorisation's work is here.
//!
//! Both operands are packed for the tile kernel, whose sums run in one order for any threads and any
//! vectors. A complex product is a real one with twice the rows and twice the depth.

use std::ops::Range;

use super::packed::Packed;
use super::slots::Slot;
use crate::dense::number::Number;
use crate::device::cpu::simd::tile::{TILE_COLUMNS, TILE_ROWS, multiply_tile};
use crate::device::cpu::simd::with_fused_multiply_add;
use crate::device::cpu::{for_each_item, prefetch};

/// The most pivots that are packed at once. A strip of the left operand then stays in the L1 cache.
const DEPTH: usize = 128;

/// The columns of one task.
const GROUP: usize = 48;

/// With fewer columns a task takes half as many, so that there are tasks for all threads.
const WIDE: usize = 32 * GROUP;

/// The rows that one task packs.
const PACKED_ROWS: usize = 8 * TILE_ROWS;

/// Fewer multiplications stay on one thread.
const LEAST_SHARED: usize = 1 << 20;

/// The doubles that a front of so many rows needs for packing.
pub(super) fn scratch_len<N: Number>(rows: usize) -> usize {
    (rows + TILE_ROWS) * DEPTH.min(rows) * N::PARTS * (N::PARTS + 1)
}

/// Subtracts some columns from `sums`. `term` gives each, which is at least as long, and its factor.
#[inline(always)]
pub(super) fn subtract_columns<'a, N: Number>(
    sums: &mut [N],
    mut columns: Range<usize>,
    term: impl Fn(usize) -> (&'a [N], N),
) {
    let len = sums.len();
    while columns.len() >= 4 {
        let first = columns.start;
        let [a, b, c, d] = [
            term(first),
            term(first + 1),
            term(first + 2),
            term(first + 3),
        ];
        let values = [&a.0[..len], &b.0[..len], &c.0[..len], &d.0[..len]];
        for (row, sum) in sums.iter_mut().enumerate() {
            *sum -= (values[0][row] * a.1 + values[1][row] * b.1)
                + (values[2][row] * c.1 + values[3][row] * d.1);
        }
        columns.start += 4;
    }
    for (values, factor) in columns.map(term) {
        sums.iter_mut()
            .zip(values)
            .for_each(|(sum, &value)| *sum -= value * factor);
    }
}

/// The eliminated columns of the side that is updated, and of the other side.
pub(super) struct Eliminated<'a, N> {
    pub own: Packed<&'a [N]>,
    pub other: Packed<&'a [N]>,
    pub slots: &'a [Slot<N>],
    pub is_hermitian: bool,
}

impl<N: Number> Eliminated<'_, N> {
    /// Column `pivot` of D U', as the sum of two scaled columns of the other side. The second is that
    /// of its partner in a 2x2 pivot.
    #[inline(always)]
    fn terms(&self, pivot: usize) -> (N, Option<(usize, N)>) {
        let slot = &self.slots[pivot];
        let earlier = pivot
            .checked_sub(1)
            .filter(|&earlier| self.slots[earlier].starts_pair());
        let partner = match earlier {
            Some(earlier) => Some((earlier, self.slots[earlier].below)),
            None if slot.starts_pair() => {
                Some((pivot + 1, slot.below.conjugate_if(self.is_hermitian)))
            }
            None => None,
        };
        (slot.diagonal, partner)
    }

    /// Entry (pivot, column) of D U.
    #[inline(always)]
    pub fn right(&self, pivot: usize, column: usize) -> N {
        let upper = |pivot| self.other.below(column, pivot)[0].conjugate_if(self.is_hermitian);
        match self.terms(pivot) {
            (diagonal, None) => diagonal * upper(pivot),
            (diagonal, Some((partner, link))) => diagonal * upper(pivot) + link * upper(partner),
        }
    }

    /// Subtracts the share of some pivots from some columns.
    pub fn update(
        &self,
        pivots: Range<usize>,
        mut target: Packed<&mut [N]>,
        columns: Range<usize>,
        scratch: &mut [f64],
    ) {
        if columns.is_empty() {
            return;
        }
        let rows = columns.start..target.rows;
        let strip_rows = TILE_ROWS / N::PARTS;
        let step = pivots
            .len()
            .div_ceil(pivots.len().div_ceil(DEPTH).max(1))
            .max(1);
        for first in pivots.clone().step_by(step) {
            let pivots = first..pivots.end.min(first + step);
            let depth = pivots.len() * N::PARTS;
            let is_shared = rows.len() * columns.len() * depth >= LEAST_SHARED;
            let (left, right) =
                scratch.split_at_mut(rows.len().div_ceil(strip_rows) * depth * TILE_ROWS);
            let left = left.as_chunks_mut().0;
            let right =
                &mut right.as_chunks_mut().0[..columns.len().div_ceil(TILE_COLUMNS) * depth];

            let mut rights = right.chunks_mut(PACKED_ROWS / TILE_COLUMNS * depth);
            let lefts = left.chunks_mut(PACKED_ROWS / strip_rows * depth);
            let parts = rows.clone().step_by(PACKED_ROWS).zip(lefts);
            let parts =
                parts.map(move |(row, left)| (row, left, rights.next().unwrap_or_default()));
            let pack = |(row, left, right)| {
                with_fused_multiply_add(
                    #[inline(always)]
                    || self.pack(pivots.clone(), row, left, right),
                );
            };
            match is_shared {
                true => for_each_item(rows.len().div_ceil(PACKED_ROWS), parts, pack),
                false => parts.for_each(pack),
            }

            let (left, right) = (&*left, &*right);
            let width = if is_shared && columns.len() < WIDE {
                GROUP / 2
            } else {
                GROUP
            };
            target.for_each_group(columns.clone(), width, is_shared, |group, target| {
                let skipped = group.start - columns.start;
                let left = &left[skipped / strip_rows * depth..];
                let right = &right[skipped / TILE_COLUMNS * depth..];
                with_fused_multiply_add(
                    #[inline(always)]
                    || subtract_product(left, right, depth, group, target),
                );
            });
        }
    }

    /// Fills strips of both operands, from a row on.
    #[inline(always)]
    fn pack(
        &self,
        pivots: Range<usize>,
        row: usize,
        left: &mut [[f64; TILE_ROWS]],
        right: &mut [[f64; TILE_COLUMNS]],
    ) {
        let depth = pivots.len() * N::PARTS;
        for (place, pivot) in (0..).step_by(N::PARTS).zip(pivots) {
            let values = self.own.below(row, pivot).chunks(TILE_ROWS / N::PARTS);
            for (strip, values) in left.chunks_exact_mut(depth).zip(values) {
                pack_left(values, &mut strip[place..][..N::PARTS]);
            }
            let (diagonal, partner) = self.terms(pivot);
            let values = self.other.below(row, pivot).chunks(TILE_COLUMNS);
            for ((strip, values), column) in right
                .chunks_exact_mut(depth)
                .zip(values)
                .zip((row..).step_by(TILE_COLUMNS))
            {
                let products: [N; TILE_COLUMNS] =
                    match (partner, <&[N; TILE_COLUMNS]>::try_from(values)) {
                        (None, Ok(values)) => {
                            values.map(|value| diagonal * value.conjugate_if(self.is_hermitian))
                        }
                        _ => std::array::from_fn(|within| match within < values.len() {
                            true => self.right(pivot, column + within),
                            false => N::zero(),
                        }),
                    };
                strip[place] = products.map(|product| product.to_complex().re);
                if N::PARTS == 2 {
                    strip[place + 1] = products.map(|product| product.to_complex().im);
                }
            }
        }
    }
}

/// One line for the real part of the right operand, and one for any imaginary part.
#[inline(always)]
fn pack_left<N: Number>(values: &[N], lines: &mut [[f64; TILE_ROWS]]) {
    if let Ok(whole) = <&[N; TILE_ROWS]>::try_from(values) {
        lines[0] = whole.map(|value| value.to_complex().re);
        return;
    }
    lines.fill([0.0; TILE_ROWS]);
    for (row, value) in values.iter().map(|value| value.to_complex()).enumerate() {
        lines[0][N::PARTS * row] = value.re;
        if N::PARTS == 2 {
            lines[0][2 * row + 1] = value.im;
            lines[1][2 * row] = -value.im;
            lines[1][2 * row + 1] = value.re;
        }
    }
}

/// Both operands start at the first of the columns.
#[inline(always)]
fn subtract_product<N: Number>(
    left: &[[f64; TILE_ROWS]],
    right: &[[f64; TILE_COLUMNS]],
    depth: usize,
    columns: Range<usize>,
    mut target: Packed<&mut [N]>,
) {
    let strip_rows = TILE_ROWS / N::PARTS;
    let mut tile = [[0.0; TILE_ROWS]; TILE_COLUMNS];
    for (top, left) in (columns.start..target.rows)
        .step_by(strip_rows)
        .zip(left.chunks_exact(depth))
    {
        let bottom = target.rows.min(top + strip_rows);
        let end = columns.end.min(bottom);
        for (first, right) in (columns.start..end)
            .step_by(TILE_COLUMNS)
            .zip(right.chunks_exact(depth))
        {
            multiply_tile(left, right, &mut tile);
            for (column, sums) in (first..end).zip(&tile) {
                let start = top.max(column);
                let values = &mut target.column_mut(column)[start - column..bottom - column];
                // The next strip starts in the cache line that this one ends in.
                for line in 1..=TILE_ROWS / 8 {
                    prefetch(values, strip_rows + line * 8 / N::PARTS - 1);
                }
                if let Ok(whole) = <&mut [N; TILE_ROWS]>::try_from(&mut *values) {
                    *whole = std::array::from_fn(|row| whole[row] - N::from_parts(&sums[row..]));
                    continue;
                }
                let sums = sums[(start - top) * N::PARTS..].chunks_exact(N::PARTS);
                values
                    .iter_mut()
                    .zip(sums)
                    .for_each(|(value, sum)| *value -= N::from_parts(sum));
            }
        }
    }
}
