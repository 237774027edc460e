//! 256-bit vectors with fused multiply-add.
#![allow(
    unsafe_op_in_unsafe_fn,
    reason = "every line is an intrinsic under the contract of `Vector`"
)]

use std::arch::x86_64::*;
use std::marker::PhantomData;

use half::{bf16, f16};
use num_complex::{Complex32, Complex64};
use num_traits::Zero;

use super::{MAX_LANES, Vector, Vectorised};
use crate::scalar::Scalar;

pub(super) fn is_available() -> bool {
    is_x86_feature_detected!("avx2")
        && is_x86_feature_detected!("fma")
        && is_x86_feature_detected!("f16c")
}

#[target_feature(enable = "avx2,fma,f16c")]
#[inline(never)]
pub(super) unsafe fn run<V: Vector>(code: &impl Vectorised<V::Element>) {
    code.run::<V>();
}

/// The sums of `T` that fill a register. Doubles are held in it as they are, bit for bit.
#[derive(Clone, Copy)]
pub(super) struct Packed<T>(__m256, PhantomData<T>);

/// What differs between element types.
pub(super) trait Packing: Scalar {
    /// Whether the parts of a sum are doubles.
    const DOUBLE: bool = false;

    #[inline(always)]
    unsafe fn load(from: *const Self, count: usize) -> __m256 {
        load_words(from.cast(), count * size_of::<Self>() / 4)
    }

    unsafe fn splat(self) -> __m256;

    #[inline(always)]
    unsafe fn multiply_add(a: __m256, b: __m256, sum: __m256) -> __m256 {
        match Self::DOUBLE {
            true => _mm256_castpd_ps(_mm256_fmadd_pd(doubles(a), doubles(b), doubles(sum))),
            false => _mm256_fmadd_ps(a, b, sum),
        }
    }
}

#[inline(always)]
unsafe fn doubles(bits: __m256) -> __m256d {
    _mm256_castps_pd(bits)
}

/// Reads 1 to 8 words and no more.
#[inline(always)]
unsafe fn load_words(from: *const f32, words: usize) -> __m256 {
    match words {
        8 => _mm256_loadu_ps(from),
        4 => _mm256_zextps128_ps256(_mm_loadu_ps(from)),
        _ => load_masked(from, words),
    }
}

/// The same without a branch, for counts that vary.
#[inline(always)]
unsafe fn load_masked(from: *const f32, words: usize) -> __m256 {
    const MASKS: [i32; 16] = [-1, -1, -1, -1, -1, -1, -1, -1, 0, 0, 0, 0, 0, 0, 0, 0];
    _mm256_maskload_ps(
        from,
        _mm256_loadu_si256(MASKS.as_ptr().add(8 - words).cast()),
    )
}

/// Reads 1 to 8 half-words and no more.
#[inline(always)]
unsafe fn load_halves(from: *const u16, count: usize) -> __m128i {
    let pairs = if count > 1 {
        load_words(from.cast(), count / 2)
    } else {
        _mm256_setzero_ps()
    };
    let pairs = _mm256_castsi256_si128(_mm256_castps_si256(pairs));
    if count.is_multiple_of(2) {
        return pairs;
    }
    let last = _mm_cmpeq_epi16(
        _mm_setr_epi16(1, 2, 3, 4, 5, 6, 7, 8),
        _mm_set1_epi16(count as i16),
    );
    _mm_or_si128(
        pairs,
        _mm_and_si128(last, _mm_set1_epi16(*from.add(count - 1) as i16)),
    )
}

impl Packing for f32 {
    #[inline(always)]
    unsafe fn splat(self) -> __m256 {
        _mm256_set1_ps(self)
    }
}

impl Packing for f64 {
    const DOUBLE: bool = true;

    #[inline(always)]
    unsafe fn splat(self) -> __m256 {
        _mm256_castpd_ps(_mm256_set1_pd(self))
    }
}

impl Packing for f16 {
    #[inline(always)]
    unsafe fn load(from: *const Self, count: usize) -> __m256 {
        _mm256_cvtph_ps(load_halves(from.cast(), count))
    }

    #[inline(always)]
    unsafe fn splat(self) -> __m256 {
        _mm256_cvtph_ps(_mm_set1_epi16(self.to_bits() as i16))
    }
}

impl Packing for bf16 {
    #[inline(always)]
    unsafe fn load(from: *const Self, count: usize) -> __m256 {
        _mm256_castsi256_ps(_mm256_slli_epi32::<16>(_mm256_cvtepu16_epi32(load_halves(
            from.cast(),
            count,
        ))))
    }

    #[inline(always)]
    unsafe fn splat(self) -> __m256 {
        _mm256_set1_ps(f32::from_bits(u32::from(self.to_bits()) << 16))
    }
}

impl Packing for Complex32 {
    #[inline(always)]
    unsafe fn splat(self) -> __m256 {
        let Self { re, im } = self;
        _mm256_setr_ps(re, im, re, im, re, im, re, im)
    }

    #[inline(always)]
    unsafe fn multiply_add(a: __m256, b: __m256, sum: __m256) -> __m256 {
        let crossed = _mm256_mul_ps(_mm256_permute_ps::<0b1011_0001>(a), _mm256_movehdup_ps(b));
        _mm256_add_ps(sum, _mm256_fmaddsub_ps(a, _mm256_moveldup_ps(b), crossed))
    }
}

impl Packing for Complex64 {
    const DOUBLE: bool = true;

    #[inline(always)]
    unsafe fn splat(self) -> __m256 {
        _mm256_castpd_ps(_mm256_setr_pd(self.re, self.im, self.re, self.im))
    }

    #[inline(always)]
    unsafe fn multiply_add(a: __m256, b: __m256, sum: __m256) -> __m256 {
        let a = doubles(a);
        let b = doubles(b);
        let crossed = _mm256_mul_pd(
            _mm256_permute_pd::<0b0101>(a),
            _mm256_permute_pd::<0b1111>(b),
        );
        _mm256_castpd_ps(_mm256_add_pd(
            doubles(sum),
            _mm256_fmaddsub_pd(a, _mm256_movedup_pd(b), crossed),
        ))
    }
}

impl<T: Packing> Vector for Packed<T> {
    type Element = T;
    const LANES: usize = size_of::<__m256>() / size_of::<T::Sum>();

    #[inline(always)]
    unsafe fn zero() -> Self {
        Self(_mm256_setzero_ps(), PhantomData)
    }

    #[inline(always)]
    unsafe fn load(from: *const T, count: usize) -> Self {
        Self(T::load(from, count), PhantomData)
    }

    #[inline(always)]
    unsafe fn load_sums(from: *const T::Sum, count: usize) -> Self {
        Self(
            load_masked(from.cast(), count * size_of::<T::Sum>() / 4),
            PhantomData,
        )
    }

    #[inline(always)]
    unsafe fn splat(value: T) -> Self {
        Self(value.splat(), PhantomData)
    }

    #[inline(always)]
    unsafe fn add(self, other: Self) -> Self {
        let sum = match T::DOUBLE {
            true => _mm256_castpd_ps(_mm256_add_pd(doubles(self.0), doubles(other.0))),
            false => _mm256_add_ps(self.0, other.0),
        };
        Self(sum, PhantomData)
    }

    #[inline(always)]
    unsafe fn multiply_add(self, a: Self, b: Self) -> Self {
        Self(T::multiply_add(a.0, b.0, self.0), PhantomData)
    }

    #[inline(always)]
    unsafe fn lanes(self) -> [T::Sum; MAX_LANES] {
        let mut lanes = [T::Sum::zero(); MAX_LANES];
        _mm256_storeu_ps(lanes.as_mut_ptr().cast(), self.0);
        lanes
    }

    #[inline(always)]
    unsafe fn total(self) -> T::Sum {
        let mut sum = self.add(Self(
            _mm256_permute2f128_ps::<1>(self.0, self.0),
            PhantomData,
        ));
        if Self::LANES >= 4 {
            sum = sum.add(Self(_mm256_permute_ps::<0b0100_1110>(sum.0), PhantomData));
        }
        if Self::LANES == 8 {
            sum = sum.add(Self(_mm256_movehdup_ps(sum.0), PhantomData));
        }
        sum.lanes()[0]
    }

    #[inline(always)]
    unsafe fn prefetch(address: *const u8) {
        _mm_prefetch::<_MM_HINT_T0>(address.cast());
    }
}
