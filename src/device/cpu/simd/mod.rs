//! Vectors of sums, behind one small trait, with the instruction set chosen at run time.

#[cfg(target_arch = "x86_64")]
mod avx2;
mod portable;
pub(crate) mod tile;

use std::sync::LazyLock;

use crate::device::settings::{KernelChoice, Settings};
use crate::scalar::Scalar;

/// No vector has more lanes.
pub(crate) const MAX_LANES: usize = 8;

/// The type of a vector's lanes.
pub(crate) type Lane<V> = <<V as Vector>::Element as Scalar>::Sum;

/// `LANES` sums, loaded from elements. Lanes never affect each other.
///
/// Every method needs the instruction set of its implementation, which [`SimdScalar::run`] checks.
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
        // SAFETY: the caller promises valid indices.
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
pub(crate) trait Vectorised<T> {
    /// Implementations are `#[inline(always)]`, as is all that they call with vectors, so that the
    /// code takes on the instruction set of [`SimdScalar::run`].
    ///
    /// # Safety
    /// The processor must have `V`'s instructions.
    unsafe fn run<V: Vector<Element = T>>(&self);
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

/// A scalar type with its vectors. Every scalar is one.
pub(crate) trait SimdScalar: Scalar {
    /// Runs `code` with the best vector that this processor has.
    fn run(code: &impl Vectorised<Self>);
}

#[inline(never)]
fn run_portable<T: Scalar>(code: &impl Vectorised<T>) {
    // SAFETY: portable vectors need no particular instructions.
    unsafe { code.run::<portable::LaneArray<T>>() }
}

macro_rules! simd_scalars {
    ($($type:ty),*) => {$(
        impl SimdScalar for $type {
            fn run(code: &impl Vectorised<Self>) {
                match InstructionSet::best() {
                    InstructionSet::Portable => run_portable(code),
                    #[cfg(target_arch = "x86_64")]
                    // SAFETY: `best` found the instructions.
                    InstructionSet::Avx2 => unsafe { avx2::run::<avx2::Packed<Self>>(code) },
                }
            }
        }
    )*};
}

simd_scalars!(
    f32,
    f64,
    num_complex::Complex32,
    num_complex::Complex64,
    half::f16,
    half::bf16
);

/// Runs `code`, in which `mul_add` is then one instruction on any processor that has it. The
/// results are the same on those that have not. The closure must be `#[inline(always)]`.
#[inline(always)]
pub(crate) fn with_fused_multiply_add<R>(code: impl FnOnce() -> R) -> R {
    #[cfg(target_arch = "x86_64")]
    if InstructionSet::best() == InstructionSet::Avx2 {
        #[target_feature(enable = "avx2,fma")]
        fn run<R>(code: impl FnOnce() -> R) -> R {
            code()
        }
        // SAFETY: the processor has those instructions.
        return unsafe { run(code) };
    }
    code()
}
