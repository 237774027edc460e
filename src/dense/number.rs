//! The numbers that factors and eigenproblems work in: real or complex doubles, whatever the matrix's precision.

use std::ops::{AddAssign, SubAssign};

use num_complex::{Complex32, Complex64};

use crate::arithmetic::{conjugate, quotient};
use crate::device::cpu::simd::SimdScalar;
use crate::scalar::Scalar;

pub(crate) trait Number: SimdScalar + Scalar<Sum = Self> + AddAssign + SubAssign {
    /// Its like in single precision.
    type Single: SimdScalar;

    /// The doubles in one.
    const PARTS: usize;

    fn from_parts(parts: &[f64]) -> Self;

    fn scaled(self, factor: f64) -> Self;

    /// The sum of the moduli of the parts.
    fn size(self) -> f64;

    #[inline(always)]
    fn reciprocal(self) -> Self {
        quotient(Self::one(), self)
    }

    #[inline(always)]
    fn conjugate_if(self, condition: bool) -> Self {
        if condition { conjugate(self) } else { self }
    }

    #[inline(always)]
    fn real_part(self) -> Self {
        Self::from_real(self.real())
    }

    #[inline(always)]
    fn real(self) -> f64 {
        self.to_complex().re
    }

    #[inline(always)]
    fn from_real(value: f64) -> Self {
        Self::from_complex(value.into())
    }

    /// That of the modulus.
    #[inline(always)]
    fn square(self) -> f64 {
        self.to_complex().norm_sqr()
    }
}

impl Number for f64 {
    type Single = f32;
    const PARTS: usize = 1;

    #[inline(always)]
    fn from_parts(parts: &[f64]) -> Self {
        parts[0]
    }

    #[inline(always)]
    fn scaled(self, factor: f64) -> Self {
        self * factor
    }

    #[inline(always)]
    fn size(self) -> f64 {
        self.abs()
    }
}

impl Number for Complex64 {
    type Single = Complex32;
    const PARTS: usize = 2;

    #[inline(always)]
    fn from_parts(parts: &[f64]) -> Self {
        Self::new(parts[0], parts[1])
    }

    #[inline(always)]
    fn scaled(self, factor: f64) -> Self {
        self * factor
    }

    #[inline(always)]
    fn size(self) -> f64 {
        self.re.abs() + self.im.abs()
    }
}

/// The largest size of the values, or NaN if one is.
pub(crate) fn largest<N: Number>(values: &[N]) -> f64 {
    f64::from_bits(
        values
            .iter()
            .map(|value| size_key(value.size()))
            .max()
            .unwrap_or(0),
    )
}

/// Keys are in the order of their sizes, with NaN last.
#[inline(always)]
pub(crate) fn size_key(size: f64) -> u64 {
    size.abs().to_bits()
}
