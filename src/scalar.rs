//! Element types: as Rust types, and as run-time tags.

use std::fmt;

use half::{bf16, f16};
use num_complex::{Complex32, Complex64};
use num_traits::Num;

use crate::error::{Error, Result};

/// The run-time tag of an element type.
// kernels/common/element.cuh knows the scalar types by their places here.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ElementType {
    /// `f32`.
    F32,
    /// `f64`.
    F64,
    /// A pair of `f32`: the real part, then the imaginary.
    ComplexF32,
    /// A pair of `f64`: the real part, then the imaginary.
    ComplexF64,
    /// IEEE half precision.
    F16,
    /// bfloat16.
    BF16,
    /// `i32`, the type of offsets and column indices.
    I32,
    /// `i64`.
    I64,
    /// `u8`.
    U8,
}

impl ElementType {
    /// The size of one element in bytes.
    pub const fn size(self) -> usize {
        match self {
            Self::U8 => 1,
            Self::F16 | Self::BF16 => 2,
            Self::F32 | Self::I32 => 4,
            Self::F64 | Self::ComplexF32 | Self::I64 => 8,
            Self::ComplexF64 => 16,
        }
    }

    /// Whether matrices can hold this type.
    pub(crate) const fn is_scalar(self) -> bool {
        !matches!(self, Self::I32 | Self::I64 | Self::U8)
    }

    pub(crate) const fn is_complex(self) -> bool {
        matches!(self, Self::ComplexF32 | Self::ComplexF64)
    }

    /// Refuses a complex factor for a matrix of a real type.
    pub(crate) fn expect_factor(self, parameter: &'static str, factor: Complex64) -> Result<()> {
        if factor.im != 0.0 && !self.is_complex() {
            return Err(Error::argument(
                parameter,
                format!("is complex, but the matrix holds {self}"),
            ));
        }
        Ok(())
    }

    /// The size of the type in which sums are formed.
    pub(crate) fn sum_size(self) -> usize {
        self.size().max(size_of::<f32>())
    }
}

impl fmt::Display for ElementType {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::F32 => "f32",
            Self::F64 => "f64",
            Self::ComplexF32 => "complex f32",
            Self::ComplexF64 => "complex f64",
            Self::F16 => "f16",
            Self::BF16 => "bf16",
            Self::I32 => "i32",
            Self::I64 => "i64",
            Self::U8 => "u8",
        })
    }
}

pub(crate) mod sealed {
    pub trait Sealed {}
}

/// A type that a buffer can hold. It has no padding, and every bit pattern is a value.
pub trait Element: Copy + Default + fmt::Debug + Send + Sync + 'static + sealed::Sealed {
    /// This type's tag.
    const TYPE: ElementType;
}

/// A type that a matrix can hold.
pub trait Scalar: Element + Num + std::ops::Neg<Output = Self> {
    /// The type of sums, and of the factors alpha and beta: `f32` for the 16-bit types, else
    /// `Self`.
    type Sum: Scalar<Sum = Self::Sum>;

    /// This value as a sum, exactly.
    fn widen(self) -> Self::Sum;

    /// The value nearest to a sum.
    fn narrow(sum: Self::Sum) -> Self;

    /// This value in double precision, exactly.
    fn to_complex(self) -> Complex64;

    /// The value nearest to `value`. A real type takes the real part.
    fn from_complex(value: Complex64) -> Self;
}

macro_rules! elements {
    ($($type:ty => $tag:ident),*) => {$(
        impl sealed::Sealed for $type {}
        impl Element for $type {
            const TYPE: ElementType = ElementType::$tag;
        }
    )*};
}

elements!(f32 => F32, f64 => F64, Complex32 => ComplexF32, Complex64 => ComplexF64, f16 => F16,
    bf16 => BF16);
elements!(i32 => I32, i64 => I64, u8 => U8);

macro_rules! scalar {
    ($type:ty, $sum:ty, $narrow:expr, $to_complex:expr, $from_complex:expr) => {
        impl Scalar for $type {
            type Sum = $sum;

            #[inline(always)]
            fn widen(self) -> $sum {
                self.into()
            }

            #[inline(always)]
            fn narrow(sum: $sum) -> Self {
                $narrow(sum)
            }

            fn to_complex(self) -> Complex64 {
                $to_complex(self)
            }

            fn from_complex(value: Complex64) -> Self {
                $from_complex(value)
            }
        }
    };
}

fn real(value: impl Into<f64>) -> Complex64 {
    Complex64::new(value.into(), 0.0)
}

scalar!(f32, f32, From::from, real, |z: Complex64| z.re as f32);
scalar!(f64, f64, From::from, real, |z: Complex64| z.re);
scalar!(f16, f32, f16::from_f32, real, |z: Complex64| f16::from_f64(
    z.re
));
scalar!(bf16, f32, bf16::from_f32, real, |z: Complex64| {
    bf16::from_f64(z.re)
});
scalar!(Complex64, Complex64, From::from, From::from, From::from);
scalar!(
    Complex32,
    Complex32,
    From::from,
    |z: Complex32| Complex64::new(z.re.into(), z.im.into()),
    |z: Complex64| { Complex32::new(z.re as f32, z.im as f32) }
);

/// Evaluates `$body` with `$T` as the scalar type of the tag, which the caller has checked to be
/// one.
macro_rules! with_scalar {
    ($tag:expr, |$T:ident| $body:expr $(,)?) => {
        with_scalar!(@arms $tag, $T, $body, F32 f32, F64 f64, ComplexF32 num_complex::Complex32,
            ComplexF64 num_complex::Complex64, F16 half::f16, BF16 half::bf16)
    };
    (@arms $tag:expr, $T:ident, $body:expr, $($variant:ident $type:ty),*) => {
        match $tag {
            $($crate::scalar::ElementType::$variant => {
                type $T = $type;
                $body
            })*
            other => unreachable!("{other} is not a scalar type"),
        }
    };
}
pub(crate) use with_scalar;

/// The same for a scalar type or a type of integers, but not for bytes.
macro_rules! with_number {
    ($tag:expr, |$T:ident| $body:expr $(,)?) => {
        $crate::scalar::with_scalar!(@arms $tag, $T, $body, F32 f32, F64 f64,
            ComplexF32 num_complex::Complex32, ComplexF64 num_complex::Complex64, F16 half::f16,
            BF16 half::bf16, I32 i32, I64 i64)
    };
}
pub(crate) use with_number;
