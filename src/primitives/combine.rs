//! Sums runs of blocks, in an order that is the same on every device.

use super::sort::address;
use crate::device::cpu::for_each_range;
use crate::device::cuda::table::Plain;
use crate::device::{RawBuffer, Work};
use crate::error::Result;
use crate::scalar::{Scalar, with_scalar};

/// The values that one CPU task makes.
const CHUNK: usize = 1 << 14;

/// Block i of the target is the sum of the source's blocks `order[starts[i]..starts[i + 1]]`, first to last.
/// No run is empty, and a block that stands alone keeps its bits.
#[derive(Clone, Copy)]
pub(crate) struct Combine<'a> {
    /// With none, blocks are taken as they lie.
    pub order: Option<&'a RawBuffer>,
    /// With none, every run has one block.
    pub starts: Option<&'a RawBuffer>,
    pub blocks: usize,
    /// The values in a block.
    pub unit: usize,
    /// Above 1, blocks are transposed, and the target's have lines of this length.
    pub minor: usize,
}

impl Combine<'_> {
    /// # Safety
    /// The runs name blocks of `source`. `target` is apart from it, of its type, with room for all. The turn
    /// covers every array.
    pub unsafe fn run(&self, work: &Work<'_>, source: &RawBuffer, target: &RawBuffer) -> Result<()> {
        let Self { order, starts, blocks, unit, minor } = *self;
        let (values, element) = (blocks * unit, source.element());
        let (source, order, starts, target) =
            (source.address(), address(order), address(starts), target.address());
        // SAFETY: the caller's promises.
        unsafe {
            if let Some(queue) = work.queue() {
                let arguments = [source, order, starts, values, unit, minor, element as usize, target];
                return queue.run(Plain::Combine, values, arguments);
            }
            with_scalar!(element, T => self.on_host::<T>([source, order, starts, target]));
        }
        Ok(())
    }

    /// # Safety
    /// As for `run`, with the addresses of the arrays on the CPU.
    unsafe fn on_host<T: Scalar>(&self, [source, order, starts, target]: [usize; 4]) {
        let Self { blocks, unit, minor, .. } = *self;
        // SAFETY: the caller's promises, and each task writes its own blocks.
        for_each_range(blocks, CHUNK.div_ceil(unit), |part| unsafe {
            let index = |array, i| if array == 0 { i } else { *(array as *const i32).add(i) as usize };
            for block in part {
                let (first, end) = (index(starts, block), index(starts, block + 1));
                for within in 0..unit {
                    let place =
                        if minor == 1 { within } else { within % minor * (unit / minor) + within / minor };
                    let term = |i| *(source as *const T).add(index(order, i) * unit + place);
                    *(target as *mut T).add(block * unit + within) = match end - first {
                        1 => term(first),
                        _ => T::narrow(
                            (first + 1..end).fold(term(first).widen(), |sum, i| sum + term(i).widen()),
                        ),
                    };
                }
            }
        });
    }
}
