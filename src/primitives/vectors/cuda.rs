//! The launches of kernels/vectors.

use num_complex::Complex64;

use super::raw::{Map, Reduction};
use crate::device::cuda::table::{Family, Kernel, MAX_THREADS, Plain};
use crate::device::cuda::{Factor, Launch, Queue, kernel_value};
use crate::device::{RawBuffer, Use, Work};
use crate::error::Result;
use crate::scalar::ElementType;

const TILE: usize = 4 * MAX_THREADS;

/// Mirrors `Vectors`.
#[repr(C)]
struct Arguments {
    factors: [Factor; 2],
    vectors: [usize; 3],
    len: usize,
    operation: i32,
}

impl Arguments {
    /// # Safety
    /// The vectors suit the family's kernel.
    unsafe fn launch(
        &self,
        family: Family,
        element: ElementType,
        blocks: usize,
        queue: &Queue<'_>,
    ) -> Result<()> {
        let function = queue.function(Kernel::Typed(family, kernel_value(element)))?;
        // SAFETY: the caller's promise.
        unsafe { queue.launch(&Launch::new(function, blocks * MAX_THREADS, MAX_THREADS)?, self) }
    }
}

/// # Safety
/// As for [`Map::run`].
pub(super) unsafe fn map(
    map: Map,
    factors: [Complex64; 2],
    vectors: [&RawBuffer; 3],
    len: usize,
    queue: &Queue<'_>,
) -> Result<()> {
    let (element, [x, y, result]) = (vectors[0].element(), vectors.map(RawBuffer::address));
    let vectors = match map {
        Map::Fill => [0, 0, result],
        Map::Scale => [x, 0, result],
        _ => [x, y, result],
    };
    let arguments = Arguments {
        factors: factors.map(|factor| Factor::new(factor, element)),
        vectors,
        len,
        operation: map as i32,
    };
    // SAFETY: the caller's promises.
    unsafe { arguments.launch(Family::VectorMap, element, len.div_ceil(TILE), queue) }
}

/// Each thread block's sums.
///
/// # Safety
/// As for [`Reduction::run`].
pub(super) unsafe fn reduce(
    reduction: Reduction,
    x: &RawBuffer,
    y: &RawBuffer,
    len: usize,
    work: &Work<'_>,
    queue: &Queue<'_>,
) -> Result<Vec<[f64; 3]>> {
    let mut parts = vec![[0.0; 3]; len.div_ceil(TILE).clamp(1, 4 * queue.limits().multiprocessors)];
    let sums = work.stream().scratch(size_of_val(&*parts))?;
    let own = Work::begin(work.stream(), [Use::write(&sums)])?;
    let arguments = Arguments {
        factors: [Factor::new(Complex64::ZERO, x.element()); 2],
        vectors: [x.address(), if reduction == Reduction::Dot { y.address() } else { 0 }, sums.address()],
        len,
        operation: reduction as i32,
    };
    // SAFETY: the caller's promise; the scratch has the bytes of the parts, and this waits for the copy.
    unsafe {
        arguments.launch(Family::VectorReduce, x.element(), parts.len(), queue)?;
        own.copy(parts.as_mut_ptr() as usize, sums.address(), size_of_val(&*parts))?;
    }
    own.complete().map(|()| parts)
}

/// # Safety
/// The result has room for the source, and is the same memory or apart from it.
pub(super) unsafe fn convert(source: &RawBuffer, result: &RawBuffer, queue: &Queue<'_>) -> Result<()> {
    let arguments = [
        source.address(),
        source.element() as usize,
        source.len(),
        result.element() as usize,
        result.address(),
    ];
    // SAFETY: the caller's promise.
    unsafe { queue.run(Plain::ConvertVector, source.len(), arguments) }
}
