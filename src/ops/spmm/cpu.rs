//! A task takes whole block rows. A strip of their rows and a few vectors of columns are summed in
//! registers.

use std::ops::Range;

use num_traits::Zero;

use super::analysis::Product;
use crate::device::cpu::simd::{SimdScalar, Vector, Vectorised};
use crate::device::cpu::{Scattered, for_each_task};
use crate::matrix::{BsrShape, Dense};
use crate::primitives::indices::span;
use crate::scalar::Scalar;

/// The blocks ahead whose rows of B are asked for.
const AHEAD: usize = 8;

/// The pattern is valid, and the operands suit it.
pub(super) fn run<T: SimdScalar>(product: Product<'_, T>, parts: &[Range<usize>]) {
    let Product {
        a,
        b,
        b_stride,
        c,
        alpha,
        beta,
    } = product;
    let (offsets, columns, values) = a.host();
    let Dense {
        rows,
        cols,
        row_step,
        col_step,
        ..
    } = c;
    let c = Dense {
        values: Scattered::new(c.values.host()),
        rows,
        cols,
        row_step,
        col_step,
    };
    let operands = Operands {
        shape: a.shape,
        offsets,
        columns,
        values,
        b: b.host(),
        b_stride,
        c,
        alpha,
        beta,
    };
    for_each_task(parts.len(), &|part| {
        T::run(&Task {
            operands: &operands,
            rows: parts[part].clone(),
        })
    });
}

/// A product as the threads share it.
struct Operands<'a, T: Scalar> {
    shape: BsrShape,
    offsets: &'a [i32],
    columns: &'a [i32],
    values: &'a [T],
    b: &'a [T],
    b_stride: usize,
    c: Dense<Scattered<'a, T>>,
    alpha: T::Sum,
    beta: T::Sum,
}

struct Task<'a, T: Scalar> {
    operands: &'a Operands<'a, T>,
    rows: Range<usize>,
}

impl<T: Scalar> Vectorised<T> for Task<'_, T> {
    #[inline(always)]
    unsafe fn run<V: Vector<Element = T>>(&self) {
        let height = self.operands.shape.row_block_dim;
        let n = self.operands.c.cols;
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

impl<T: Scalar> Task<'_, T> {
    /// Does R rows, N vectors at a time while there are so many. Gives R.
    #[inline(always)]
    unsafe fn strip<V: Vector<Element = T>, const R: usize, const N: usize>(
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
    unsafe fn tile<V: Vector<Element = T>, const R: usize, const N: usize>(
        &self,
        row: usize,
        top: usize,
        left: usize,
        count: usize,
    ) {
        let Operands {
            shape,
            offsets,
            columns,
            values,
            b,
            b_stride: stride,
            ref c,
            alpha,
            beta,
        } = *self.operands;
        let (row_step, col_step) = shape.steps();
        let values = values.as_ptr();
        let b = b.as_ptr().wrapping_add(left);
        // SAFETY: the caller's promise.
        unsafe {
            let mut sums = [[V::zero(); N]; R];
            let mut blocks = span(offsets, row);
            // Single entries need none of the arithmetic of blocks, which would cost more than
            // their products.
            if R == 1 && shape.block_size() == 1 {
                let last = columns.len().saturating_sub(1);
                let row_of = |entry: usize| b.add(*columns.get_unchecked(entry) as usize * stride);
                for entry in std::mem::take(&mut blocks) {
                    let factor = V::splat(*values.add(entry));
                    let b = row_of(entry);
                    let ahead = row_of((entry + AHEAD).min(last));
                    for (v, sum) in sums[0].iter_mut().enumerate() {
                        if v % 2 == 0 {
                            V::prefetch(ahead.wrapping_add(v * V::LANES).cast());
                        }
                        *sum = sum.multiply_add(factor, V::load(b.add(v * V::LANES), count));
                    }
                }
            }
            for block in blocks {
                let rows_of =
                    |column: i32| b.wrapping_add(column as usize * shape.col_block_dim * stride);
                let ahead = rows_of(columns[(block + AHEAD).min(columns.len() - 1)]);
                (0..N)
                    .step_by(2)
                    .for_each(|v| V::prefetch(ahead.wrapping_add(v * V::LANES).cast()));
                let a = values.add(block * shape.block_size() + top * row_step);
                let b = rows_of(columns[block]);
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
            let Dense {
                row_step, col_step, ..
            } = *c;
            for (r, sums) in sums.into_iter().enumerate() {
                let c = c
                    .values
                    .as_mut_ptr()
                    .add((row * shape.row_block_dim + top + r) * row_step);
                for (v, sums) in sums.into_iter().enumerate() {
                    if col_step == 1 && beta.is_zero() {
                        let results = sums.lanes().map(|sum| T::narrow(alpha * sum));
                        c.add(left + v * V::LANES)
                            .copy_from_nonoverlapping(results.as_ptr(), count);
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
