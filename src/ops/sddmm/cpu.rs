//! A task takes a run of stored blocks, and forms each dot product in a vector.

use std::cell::Cell;

use num_traits::Zero;

use super::Samples;
use crate::device::cpu::for_each_chunk;
use crate::device::cpu::simd::{SimdScalar, Vector, Vectorised};
use crate::scalar::Scalar;

/// The values that one task takes.
const CHUNK: usize = 1 << 11;

pub(super) fn run<T: SimdScalar>(mut samples: Samples<'_, T>) {
    let values = std::mem::take(&mut samples.values).host();
    let size = samples.pattern.shape.block_size();
    for_each_chunk(values, CHUNK.next_multiple_of(size), |range, chunk| {
        T::run(&Task {
            samples: &samples,
            first_block: range.start / size,
            values: Cell::from_mut(chunk).as_slice_of_cells(),
        });
    });
}

struct Task<'a, T: Scalar> {
    samples: &'a Samples<'a, T>,
    first_block: usize,
    values: &'a [Cell<T>],
}

impl<T: Scalar> Vectorised<T> for Task<'_, T> {
    #[inline(always)]
    unsafe fn run<V: Vector<Element = T>>(&self) {
        let Samples {
            pattern,
            is_coo,
            row_stride,
            column_stride,
            k,
            alpha,
            beta,
            ..
        } = *self.samples;
        let shape = pattern.shape;
        let (offsets, columns) = pattern.host();
        let row_lines = self.samples.row_lines.host();
        let column_lines = self.samples.column_lines.host();
        let mut row = offsets
            .partition_point(|&offset| offset as usize <= self.first_block)
            .saturating_sub(1);
        for (block, values) in
            (self.first_block..).zip(self.values.chunks_exact(shape.block_size()))
        {
            if is_coo {
                row = offsets[block] as usize;
            }
            while !is_coo && offsets[row + 1] as usize <= block {
                row += 1;
            }
            for r in 0..shape.row_block_dim {
                for c in 0..shape.col_block_dim {
                    let a = line(row_lines, row_stride, row * shape.row_block_dim + r, k);
                    let b = line(
                        column_lines,
                        column_stride,
                        columns[block] as usize * shape.col_block_dim + c,
                        k,
                    );
                    // SAFETY: the caller has checked for the instructions.
                    let product = alpha * unsafe { dot::<V>(a, b) };
                    let value = &values[shape.place(r, c)];
                    value.set(T::narrow(if beta.is_zero() {
                        product
                    } else {
                        product + beta * value.get().widen()
                    }));
                }
            }
        }
    }
}

#[inline(always)]
fn line<T>(lines: &[T], stride: usize, number: usize, k: usize) -> &[T] {
    if k == 0 {
        &[]
    } else {
        &lines[number * stride..][..k]
    }
}

/// # Safety
/// The processor has `V`'s instructions.
#[inline(always)]
unsafe fn dot<V: Vector>(a: &[V::Element], b: &[V::Element]) -> <V::Element as Scalar>::Sum {
    let len = a.len().min(b.len());
    let whole = len - len % V::LANES;
    // SAFETY: the caller's promise, and each load lies within the slices.
    unsafe {
        let mut sums = V::zero();
        for at in (0..whole).step_by(V::LANES) {
            sums = sums.multiply_add(
                V::load(a.as_ptr().add(at), V::LANES),
                V::load(b.as_ptr().add(at), V::LANES),
            );
        }
        if whole < len {
            sums = sums.multiply_add(
                V::load(a.as_ptr().add(whole), len - whole),
                V::load(b.as_ptr().add(whole), len - whole),
            );
        }
        sums.total()
    }
}
