//! One block row times x, in vector registers.
//!
//! Sums stay in registers along the whole row and are reduced once at its end. A tall block is
//! taken in strips, one pass over the row for each.

use crate::device::cpu::simd::{Lane, Vector};

/// How far ahead of the loads, in bytes, values are asked for.
pub(super) const PREFETCH_DISTANCE: usize = 1536;

/// The part of the next row that is asked for while this one is read in several passes. It fits in
/// L2.
const PREFETCH_WINDOW: usize = 128 << 10;

pub(super) const CACHE_LINE: usize = 64;

/// Independent chains of additions that hide the latency of a multiply-add.
const CHAINS: usize = 4;

#[derive(Clone, Copy)]
pub(super) struct Block {
    pub height: usize,
    pub width: usize,
    pub by_columns: bool,
}

pub(super) struct BlockRow<'a, V: Vector> {
    pub block: Block,
    pub columns: &'a [i32],
    /// The values of the first block.
    pub values: *const V::Element,
    pub x: *const V::Element,
}

/// Asks for values in the order they lie in memory, at the pace they are used.
pub(super) struct Prefetcher(*const u8);

impl Prefetcher {
    /// Starts the usual distance, and `extra` bytes more, ahead of `values`.
    #[inline(always)]
    pub fn before<T>(values: *const T, extra: usize) -> Self {
        Self(values.cast::<u8>().wrapping_add(PREFETCH_DISTANCE + extra))
    }

    #[inline(always)]
    pub unsafe fn advance<V: Vector>(&mut self, elements: usize) {
        let bytes = elements * size_of::<V::Element>();
        for line in 0..bytes.div_ceil(CACHE_LINE) {
            // SAFETY: a prefetch may name any address.
            unsafe { V::prefetch(self.0.wrapping_add(line * CACHE_LINE)) };
        }
        self.0 = self.0.wrapping_add(bytes);
    }
}

impl<V: Vector> BlockRow<'_, V> {
    /// Gives `deliver` the number and the sum of each row of the block.
    ///
    /// # Safety
    /// `V` is usable, there are values for every column, and x has a piece for every column.
    #[inline(always)]
    pub unsafe fn multiply(&self, deliver: impl Fn(usize, Lane<V>) + Copy) {
        let Block {
            height,
            width,
            by_columns,
        } = self.block;
        let one_pass = if by_columns {
            height <= 2 * V::LANES
        } else {
            matches!(height, 1..=6 | 8)
        };
        let row_bytes = self.columns.len() * height * width * size_of::<V::Element>();
        let ahead = &mut Prefetcher::before(
            self.values,
            if one_pass {
                0
            } else {
                row_bytes.min(PREFETCH_WINDOW)
            },
        );
        // SAFETY: the caller's promises, and every strip lies within the block.
        unsafe {
            let mut first = 0;
            while first < height {
                first += match (by_columns, height - first) {
                    (true, left) if left > V::LANES => {
                        self.column_strip::<2>(first, ahead, deliver)
                    }
                    (true, _) => self.column_strip::<1>(first, ahead, deliver),
                    (false, 1) => self.row_strip::<1>(first, ahead, deliver),
                    (false, 2) => self.row_strip::<2>(first, ahead, deliver),
                    (false, 3) => self.row_strip::<3>(first, ahead, deliver),
                    (false, 4 | 7) => self.row_strip::<4>(first, ahead, deliver),
                    (false, 5) => self.row_strip::<5>(first, ahead, deliver),
                    (false, 6) => self.row_strip::<6>(first, ahead, deliver),
                    (false, _) => self.row_strip::<8>(first, ahead, deliver),
                };
            }
        }
    }

    /// `ROWS` rows of row-major blocks, from `first` on: each times x, lane by lane. Returns
    /// `ROWS`.
    #[inline(always)]
    unsafe fn row_strip<const ROWS: usize>(
        &self,
        first: usize,
        ahead: &mut Prefetcher,
        deliver: impl Fn(usize, Lane<V>),
    ) -> usize {
        let Block { height, width, .. } = self.block;
        // SAFETY: as for `multiply`; no load goes past the end of a block's row.
        unsafe {
            let mut sums = [V::zero(); ROWS];
            let mut values = self.values.wrapping_add(first * width);
            for &column in self.columns {
                let x = self.x.add(column as usize * width);
                ahead.advance::<V>(ROWS * width);
                for vector in 0..width.div_ceil(V::LANES) {
                    let c = vector * V::LANES;
                    let count = V::LANES.min(width - c);
                    let piece = V::load(x.add(c), count);
                    for (r, sum) in sums.iter_mut().enumerate() {
                        *sum = sum.multiply_add(V::load(values.add(r * width + c), count), piece);
                    }
                }
                values = values.wrapping_add(height * width);
            }
            for (r, sum) in sums.into_iter().enumerate() {
                deliver(first + r, sum.total());
            }
        }
        ROWS
    }

    /// Up to `VECTORS` vectors of rows of column-major blocks, from `first` on: each column times
    /// one element of x. Returns the number of rows.
    #[inline(always)]
    unsafe fn column_strip<const VECTORS: usize>(
        &self,
        first: usize,
        ahead: &mut Prefetcher,
        deliver: impl Fn(usize, Lane<V>),
    ) -> usize {
        let Block { height, width, .. } = self.block;
        let rows = (height - first).min(VECTORS * V::LANES);
        let count = |vector: usize| {
            if vector + 1 < VECTORS {
                V::LANES
            } else {
                rows - vector * V::LANES
            }
        };
        // SAFETY: as for `multiply`; no load goes past the end of a block's column.
        unsafe {
            let mut chains = [[V::zero(); VECTORS]; CHAINS];
            let mut values = self.values.wrapping_add(first);
            for &column in self.columns {
                let x = self.x.add(column as usize * width);
                ahead.advance::<V>(rows * width);
                for round in 0..width.div_ceil(CHAINS) {
                    for (chain, sums) in chains.iter_mut().enumerate() {
                        let c = round * CHAINS + chain;
                        if c < width {
                            let factor = V::splat(*x.add(c));
                            for (vector, sum) in sums.iter_mut().enumerate() {
                                let part = V::load(
                                    values.add(c * height + vector * V::LANES),
                                    count(vector),
                                );
                                *sum = sum.multiply_add(part, factor);
                            }
                        }
                    }
                }
                values = values.wrapping_add(height * width);
            }
            let [a, b, c, d] = chains;
            for vector in 0..VECTORS {
                let lanes = a[vector]
                    .add(b[vector])
                    .add(c[vector].add(d[vector]))
                    .lanes();
                for (lane, &sum) in lanes[..count(vector)].iter().enumerate() {
                    deliver(first + vector * V::LANES + lane, sum);
                }
            }
        }
        rows
    }
}
