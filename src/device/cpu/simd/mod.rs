//! Vectors of sums, behind one small trait, with the instruction set chosen at run time.

#[cfg(target_arch = "x86_64")]
mod avx2;
mod portable;

use std::sync::LazyLock;

use crate::device::settings::{KernelChoice, Settings};
use crate::scalar::{Scalar, with_scalar};

/// No vector has more lanes.
pub(crate) const MAX_LANES: usize = 8;

/// The type of a vector's lanes.
pub(crate) type Lane<V> = <<V as Vector>::Element as Scalar>::Sum;

/// `LANES` sums, loaded from elements. Lanes never affect each other.
///
/// Every method needs the instruction set of its implementation, which [`run`] checks.
pub(crate) trait Vector: Copy {
    type Element: Scalar;
    const LANES: usize;

    unsafe fn zero() -> Self;

    /// Reads `count` elements, from 1 to `LANES`, and nothing after them. The other lanes are zero.
    unsafe fn load(from: *const Self::Element, count: usize) -> Self;

    /// The same, from sums. The count may also be 0.
    unsafe fn load_sums(from: *const Lane<Self>, count: usize) -> Self;

    unsafe fn splat(value: Self::Element) -> Self;

    unsafe fn add(self, other: Self) -> Self;

    /// `self + a b`.
    unsafe fn multiply_add(self, a: Self, b: Self) -> Self;

    /// The lanes, then zeros.
    unsafe fn lanes(self) -> [Lane<Self>; MAX_LANES];

    /// The sum of all lanes, in a fixed order.
    unsafe fn total(self) -> Lane<Self>;

    /// The elements of `from` at `LANES` indices.
    #[inline(always)]
    unsafe fn gather(from: *const Self::Element, indices: *const i32) -> Self {
        let mut elements = [Self::Element::default(); MAX_LANES];
        // SAFETY: the caller vouches for the indices.
        unsafe {
            for (lane, element) in elements.iter_mut().enumerate().take(Self::LANES) {
                *element = *from.add(*indices.add(lane) as usize);
            }
            Self::load(elements.as_ptr(), Self::LANES)
        }
    }

    /// Asks for the cache line at `address`, which need not be valid.
    #[inline(always)]
    unsafe fn prefetch(_address: *const u8) {}
}

/// Code that is generic in its vector. It is compiled for each element type and instruction set.
pub(crate) trait Vectorised {
    /// Implementations are `#[inline(always)]`, as is all that they call with vectors, so that the code
    /// takes on the instruction set of [`run`].
    ///
    /// # Safety
    /// The processor must have `V`'s instructions.
    unsafe fn run<V: Vector>(&self);
}

/// The instructions that CPU kernels use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum InstructionSet {
    /// What the compiler makes of plain arrays: SSE2 or NEON.
    Portable,
    #[cfg(target_arch = "x86_64")]
    Avx2,
}

impl InstructionSet {
    pub fn best() -> Self {
        static BEST: LazyLock<InstructionSet> = LazyLock::new(|| {
            if Settings::get().is_ok_and(|settings| settings.kernels == KernelChoice::Portable) {
                return InstructionSet::Portable;
            }
            #[cfg(target_arch = "x86_64")]
            if avx2::is_available() {
                return InstructionSet::Avx2;
            }
            InstructionSet::Portable
        });
        *BEST
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Portable => "portable vectors",
            #[cfg(target_arch = "x86_64")]
            Self::Avx2 => "AVX2",
        }
    }
}

/// Runs `code` with the best vector of `element`, a scalar type, that this processor has.
pub(crate) fn run(element: crate::ElementType, code: &impl Vectorised) {
    #[inline(never)]
    fn run_portable<T: Scalar>(code: &impl Vectorised) {
        // SAFETY: portable vectors need no particular instructions.
        unsafe { code.run::<portable::Array<T>>() }
    }
    match InstructionSet::best() {
        InstructionSet::Portable => with_scalar!(element, T => run_portable::<T>(code)),
        #[cfg(target_arch = "x86_64")]
        // SAFETY: `best` found the instructions.
        InstructionSet::Avx2 => with_scalar!(element, T => unsafe { avx2::run::<avx2::Packed<T>>(code) }),
    }
}
