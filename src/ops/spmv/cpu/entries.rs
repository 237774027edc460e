//! A stretch of single entries times x, row by row.
//!
//! Short and uneven rows make a loop over each row mispredict, and each misprediction stops the
//! gathers from x that were in flight. So products are formed a batch at a time, with no regard to
//! rows, and the rows are then summed from the batch.

use num_traits::Zero;

use super::rows::Prefetcher;
use crate::device::cpu::simd::{Lane, Vector};
use crate::scalar::Scalar;

/// The products of a batch stay in L1.
const BATCH: usize = 512;

/// Vectors that a row takes at a time, each into a sum of its own.
const CHAINS: usize = 4;

/// How many entries ahead x is asked for. A prefetch, unlike a load, does not hold up what follows
/// it.
const X_DISTANCE: usize = 48;

/// A batch whose sampled columns lie within so many bytes of x is taken to find them in cache.
const LOCAL_SPREAD: usize = 128 << 10;

pub(super) struct Entries<'a, V: Vector> {
    columns: &'a [i32],
    values: *const V::Element,
    x: *const V::Element,
    products: [Lane<V>; BATCH],
    /// The entries that `products` holds.
    batch: std::ops::Range<usize>,
}

impl<'a, V: Vector> Entries<'a, V> {
    /// The entries from `first` to the end of `columns`.
    #[inline(always)]
    pub fn new(
        columns: &'a [i32],
        values: *const V::Element,
        x: *const V::Element,
        first: usize,
    ) -> Self {
        Self {
            columns,
            values,
            x,
            products: [Zero::zero(); BATCH],
            batch: first..first,
        }
    }

    /// The sum of the products from `begin`, where the last call ended, to `end`.
    ///
    /// # Safety
    /// `V` is usable, there is a value for every column, and x has an element for every column.
    #[inline(always)]
    pub unsafe fn sum(&mut self, mut begin: usize, end: usize) -> Lane<V> {
        // SAFETY: the caller's promises, and each load lies within the batch.
        unsafe {
            let mut sums = [V::zero(); CHAINS];
            loop {
                let mut from = self.products.as_ptr().add(begin - self.batch.start);
                let mut left = end.min(self.batch.end) - begin;
                while left > CHAINS * V::LANES {
                    for (chain, sum) in sums.iter_mut().enumerate() {
                        *sum = sum.add(V::load_sums(from.add(chain * V::LANES), V::LANES));
                    }
                    from = from.add(CHAINS * V::LANES);
                    left -= CHAINS * V::LANES;
                }
                // Most rows, the empty ones too, end here without a branch on their length.
                for (chain, sum) in sums.iter_mut().enumerate() {
                    let count = left.saturating_sub(chain * V::LANES).min(V::LANES);
                    *sum = sum.add(V::load_sums(from.wrapping_add(chain * V::LANES), count));
                }
                if end <= self.batch.end {
                    return sums[0].add(sums[1]).add(sums[2].add(sums[3])).total();
                }
                begin = self.batch.end;
                self.next_batch();
            }
        }
    }

    #[inline(always)]
    unsafe fn next_batch(&mut self) {
        let first = self.batch.end;
        self.batch = first..self.columns.len().min(first + BATCH);
        let count = self.batch.len();
        let columns = self.columns[first..].as_ptr();
        let values = self.values.wrapping_add(first);
        let mut ahead = Prefetcher::before(values, 0);
        let [a, b, c] = [0, count / 2, count - 1].map(|entry| self.columns[first + entry]);
        let spread = (a.max(b).max(c) - a.min(b).min(c)) as usize * size_of::<V::Element>();
        let prefetches_x =
            spread > LOCAL_SPREAD && self.batch.end + X_DISTANCE <= self.columns.len();
        // SAFETY: as for `sum`.
        unsafe {
            for entry in (0..count / V::LANES).map(|vector| vector * V::LANES) {
                ahead.advance::<V>(V::LANES);
                if prefetches_x {
                    for lane in 0..V::LANES {
                        V::prefetch(
                            self.x
                                .add(*columns.add(entry + X_DISTANCE + lane) as usize)
                                .cast(),
                        );
                    }
                }
                V::prefetch(columns.wrapping_add(entry + BATCH).cast());
                let products = V::zero().multiply_add(
                    V::load(values.add(entry), V::LANES),
                    V::gather(self.x, columns.add(entry)),
                );
                self.products
                    .as_mut_ptr()
                    .add(entry)
                    .copy_from_nonoverlapping(products.lanes().as_ptr(), V::LANES);
            }
            for entry in count - count % V::LANES..count {
                self.products[entry] = (*values.add(entry)).widen()
                    * (*self.x.add(*columns.add(entry) as usize)).widen();
            }
        }
    }
}
