//! Sums runs of blocks, in an order that is the same on every device.

use crate::device::cpu::for_each_chunk;
use crate::device::cuda::kernels;
use crate::device::{Context, View, ViewMut};
use crate::error::Result;
use crate::scalar::Scalar;

/// The values that one CPU task makes.
const CHUNK: usize = 1 << 14;

/// Block i of the target is the sum of the source's blocks `order[starts[i]..starts[i + 1]]`, first
/// to last. No run is empty, and a block that stands alone keeps its bits.
#[derive(Clone, Copy)]
pub(crate) struct Combine<'a> {
    /// If it is absent, blocks are taken as they lie.
    pub order: View<'a, i32>,
    /// If they are absent, every run has one block.
    pub starts: View<'a, i32>,
    /// The values in a block.
    pub unit: usize,
    /// Above 1, blocks are transposed, and the target's have lines of this length.
    pub minor: usize,
}

impl Combine<'_> {
    /// Fills all of `target`.
    pub fn run<T: Scalar>(
        self,
        cx: &Context<'_>,
        source: View<'_, T>,
        target: ViewMut<'_, T>,
    ) -> Result<()> {
        let Self {
            order,
            starts,
            unit,
            minor,
        } = self;
        if cx.is_gpu() {
            let values = target.len();
            return cx.launch(
                values,
                kernels::Combine {
                    source,
                    order,
                    starts,
                    values,
                    unit,
                    minor,
                    target,
                },
            );
        }
        let source = source.host();
        let order = order.present().map(View::host);
        let starts = starts.present().map(View::host);
        let index =
            |indices: Option<&[i32]>, i: usize| indices.map_or(i, |indices| indices[i] as usize);
        for_each_chunk(
            target.host(),
            CHUNK.next_multiple_of(unit),
            |range, chunk| {
                for (block, values) in (range.start / unit..).zip(chunk.chunks_mut(unit)) {
                    let first = index(starts, block);
                    let end = index(starts, block + 1);
                    for (within, value) in values.iter_mut().enumerate() {
                        let place = if minor == 1 {
                            within
                        } else {
                            within % minor * (unit / minor) + within / minor
                        };
                        let term = |i| source[index(order, i) * unit + place];
                        *value = match end - first {
                            1 => term(first),
                            _ => T::narrow(
                                (first + 1..end)
                                    .fold(term(first).widen(), |sum, i| sum + term(i).widen()),
                            ),
                        };
                    }
                }
            },
        );
        Ok(())
    }
}
