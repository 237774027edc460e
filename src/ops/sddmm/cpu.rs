//! A task takes a run of stored blocks, and forms each dot product in a vector.

use std::ops::Range;

use num_traits::Zero;

use super::Samples;
use crate::device::cpu::for_each_range;
use crate::device::cpu::simd::{self, Lane, Vector, Vectorised};
use crate::matrix::Format;
use crate::scalar::Scalar;

/// The values that one task takes.
const CHUNK: usize = 1 << 11;

/// # Safety
/// The samples are checked, on the CPU, under the turn.
pub(super) unsafe fn run(samples: &Samples<'_>) {
    let c = samples.c;
    for_each_range(c.blocks, CHUNK.div_ceil(c.shape.block_size()), |blocks| {
        simd::run(c.element(), &Task { samples, blocks })
    });
}

struct Task<'a> {
    samples: &'a Samples<'a>,
    blocks: Range<usize>,
}

impl Vectorised for Task<'_> {
    #[inline(always)]
    unsafe fn run<V: Vector>(&self) {
        let Samples { c, lines, k, factors } = *self.samples;
        let (shape, [alpha, beta]) = (c.shape, factors.map(Lane::<V>::from_complex));
        // SAFETY: the promise of `run`, and each task writes its own blocks.
        unsafe {
            let (first, columns) =
                (c.offsets.host_slice::<i32>(c.offset_count()), c.columns.host_slice::<i32>(c.blocks));
            let line = |side: usize, number: usize| {
                (lines[side].0 as *const V::Element).wrapping_add(number * lines[side].1)
            };
            let mut row =
                first.partition_point(|&offset| offset as usize <= self.blocks.start).saturating_sub(1);
            for block in self.blocks.clone() {
                if c.format == Format::Coo {
                    row = first[block] as usize;
                }
                while c.format != Format::Coo && first[row + 1] as usize <= block {
                    row += 1;
                }
                for r in 0..shape.row_block_dim {
                    for column in 0..shape.col_block_dim {
                        let (a, b) = (
                            line(0, row * shape.row_block_dim + r),
                            line(1, columns[block] as usize * shape.col_block_dim + column),
                        );
                        let (mut sums, whole) = (V::zero(), k - k % V::LANES);
                        for at in (0..whole).step_by(V::LANES) {
                            sums =
                                sums.multiply_add(V::load(a.add(at), V::LANES), V::load(b.add(at), V::LANES));
                        }
                        if whole < k {
                            sums = sums.multiply_add(
                                V::load(a.add(whole), k - whole),
                                V::load(b.add(whole), k - whole),
                            );
                        }
                        let to = (c.values.address() as *mut V::Element)
                            .add(block * shape.block_size() + shape.place(r, column));
                        *to = Scalar::narrow(if beta.is_zero() {
                            alpha * sums.total()
                        } else {
                            alpha * sums.total() + beta * (*to).widen()
                        });
                    }
                }
            }
        }
    }
}
