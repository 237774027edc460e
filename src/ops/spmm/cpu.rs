//! A task takes whole block rows. A strip of their rows and a few vectors of columns are summed in registers.

use std::ops::Range;

use num_traits::Zero;

use super::analysis::Product;
use crate::device::cpu::for_each_task;
use crate::device::cpu::simd::{self, Lane, Vector, Vectorised};
use crate::primitives::indices::span;
use crate::scalar::Scalar;

/// The blocks ahead whose rows of B are asked for.
const AHEAD: usize = 8;

/// # Safety
/// The operands suit the pattern, on the CPU, under a turn.
pub(super) unsafe fn run(product: &Product<'_>, parts: &[Range<usize>]) {
    for_each_task(parts.len(), &|part| {
        simd::run(product.values.element(), &Task { product, rows: parts[part].clone() })
    });
}

struct Task<'a> {
    product: &'a Product<'a>,
    rows: Range<usize>,
}

impl Vectorised for Task<'_> {
    #[inline(always)]
    unsafe fn run<V: Vector>(&self) {
        let (height, n) = (self.product.pattern.shape.row_block_dim, self.product.operands.c.cols);
        for row in self.rows.clone() {
            let mut top = 0;
            while top < height {
                // SAFETY: the promise of `run`, and each task writes its own rows.
                top += unsafe {
                    match height - top {
                        1 => self.strip::<V, 1, 4>(row, top, n),
                        2 | 4 => self.strip::<V, 2, 4>(row, top, n),
                        _ => self.strip::<V, 3, 4>(row, top, n),
                    }
                };
            }
        }
    }
}

impl Task<'_> {
    /// Does R rows, N vectors at a time while there are so many. Gives R.
    #[inline(always)]
    unsafe fn strip<V: Vector, const R: usize, const N: usize>(
        &self,
        row: usize,
        top: usize,
        n: usize,
    ) -> usize {
        let mut left = 0;
        // SAFETY: the caller's promise, and the columns exist.
        unsafe {
            while n - left >= N * V::LANES {
                self.tile::<V, R, N>(row, top, left, V::LANES);
                left += N * V::LANES;
            }
            while left < n {
                let count = (n - left).min(V::LANES);
                if n - left >= 2 * V::LANES {
                    self.tile::<V, R, 2>(row, top, left, V::LANES);
                    left += V::LANES;
                } else {
                    self.tile::<V, R, 1>(row, top, left, count);
                }
                left += count;
            }
        }
        R
    }

    /// Each vector has `count` columns.
    #[inline(always)]
    unsafe fn tile<V: Vector, const R: usize, const N: usize>(
        &self,
        row: usize,
        top: usize,
        left: usize,
        count: usize,
    ) {
        let Product { pattern, values, operands, b: (b, stride) } = *self.product;
        let (shape, (row_step, col_step)) = (pattern.shape, pattern.shape.steps());
        // SAFETY: the caller's promise.
        unsafe {
            let ((offsets, columns), b) = (pattern.on_host(), (b as *const V::Element).add(left));
            let mut sums = [[V::zero(); N]; R];
            let mut blocks = span(offsets, row);
            // Single entries need none of the arithmetic of blocks, which would cost more than their products.
            if R == 1 && shape.block_size() == 1 {
                let (values, last) = (values.address() as *const V::Element, columns.len().saturating_sub(1));
                let row_of = |entry: usize| b.add(*columns.get_unchecked(entry) as usize * stride);
                for entry in std::mem::take(&mut blocks) {
                    let (factor, b, ahead) =
                        (V::splat(*values.add(entry)), row_of(entry), row_of((entry + AHEAD).min(last)));
                    for (v, sum) in sums[0].iter_mut().enumerate() {
                        if v % 2 == 0 {
                            V::prefetch(ahead.wrapping_add(v * V::LANES).cast());
                        }
                        *sum = sum.multiply_add(factor, V::load(b.add(v * V::LANES), count));
                    }
                }
            }
            for block in blocks {
                let rows_of = |column: i32| b.wrapping_add(column as usize * shape.col_block_dim * stride);
                let ahead = rows_of(columns[(block + AHEAD).min(columns.len() - 1)]);
                (0..N).step_by(2).for_each(|v| V::prefetch(ahead.wrapping_add(v * V::LANES).cast()));
                let (a, b) = (
                    (values.address() as *const V::Element).add(block * shape.block_size() + top * row_step),
                    rows_of(columns[block]),
                );
                for c in 0..shape.col_block_dim {
                    let mut factors = [V::zero(); R];
                    for (r, factor) in factors.iter_mut().enumerate() {
                        *factor = V::splat(*a.add(r * row_step + c * col_step));
                    }
                    for v in 0..N {
                        let part = V::load(b.add(c * stride + v * V::LANES), count);
                        for (sums, factor) in sums.iter_mut().zip(factors) {
                            sums[v] = sums[v].multiply_add(factor, part);
                        }
                    }
                }
            }
            let ([alpha, beta], (row_step, col_step)) =
                ([operands.alpha, operands.beta].map(Lane::<V>::from_complex), operands.c.steps());
            for (r, sums) in sums.into_iter().enumerate() {
                let c = (operands.c.buffer.address() as *mut V::Element)
                    .add((row * shape.row_block_dim + top + r) * row_step);
                for (v, sums) in sums.into_iter().enumerate() {
                    if col_step == 1 && beta.is_zero() {
                        let results = sums.lanes().map(|sum| <V::Element>::narrow(alpha * sum));
                        c.add(left + v * V::LANES).copy_from_nonoverlapping(results.as_ptr(), count);
                        continue;
                    }
                    for (lane, sum) in sums.lanes().into_iter().enumerate().take(count) {
                        let to = c.add((left + v * V::LANES + lane) * col_step);
                        *to = Scalar::narrow(if beta.is_zero() {
                            alpha * sum
                        } else {
                            alpha * sum + beta * (*to).widen()
                        });
                    }
                }
            }
        }
    }
}
