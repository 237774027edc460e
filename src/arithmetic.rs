//! The arithmetic that solvers need beyond products, and sums in double precision.

use num_complex::Complex64;

use crate::scalar::ElementType::{ComplexF32, F32};
use crate::scalar::Scalar;

/// The limits of a type in single or double precision.
#[derive(Clone, Copy)]
pub(crate) struct Precision {
    pub is_single: bool,
    pub epsilon: f64,
    /// The smallest normal number. Its reciprocal is normal too.
    pub least_normal: f64,
}

impl Precision {
    pub fn of<T: Scalar>() -> Self {
        match T::TYPE {
            F32 | ComplexF32 => Self {
                is_single: true,
                epsilon: f32::EPSILON.into(),
                least_normal: f32::MIN_POSITIVE.into(),
            },
            _ => Self {
                is_single: false,
                epsilon: f64::EPSILON,
                least_normal: f64::MIN_POSITIVE,
            },
        }
    }

    /// The nearest number that the type can hold and invert.
    pub fn bounded(self, size: f64) -> f64 {
        size.clamp(self.least_normal, 1.0 / self.least_normal)
    }
}

/// The sum of the moduli of the parts.
#[inline(always)]
pub(crate) fn magnitude<T: Scalar>(value: T) -> f64 {
    value.to_complex().l1_norm()
}

#[inline(always)]
pub(crate) fn conjugate<T: Scalar>(value: T) -> T {
    if T::TYPE.is_complex() {
        T::from_complex(value.to_complex().conj())
    } else {
        value
    }
}

#[inline(always)]
pub(crate) fn modulus<T: Scalar>(value: T) -> f64 {
    match T::TYPE.is_complex() {
        true => value.to_complex().norm(),
        false => value.to_complex().re.abs(),
    }
}

/// The greater of two numbers, or a NaN if either is one.
#[inline(always)]
pub(crate) fn greater(a: f64, b: f64) -> f64 {
    if a.is_nan() || a >= b { a } else { b }
}

/// A factor times a value. Multiplying by a complex 1 would turn an infinity into NaN.
#[inline(always)]
pub(crate) fn times<T: Scalar>(factor: T, value: T) -> T {
    if T::TYPE.is_complex() && factor.is_one() {
        value
    } else {
        factor * value
    }
}

/// The root with no negative real part. That of a negative number of a real type is NaN.
#[inline(always)]
pub(crate) fn square_root<T: Scalar>(value: T) -> T {
    let z = value.to_complex();
    if !T::TYPE.is_complex() {
        return T::from_complex(z.re.sqrt().into());
    }
    if value.is_zero() {
        return T::from_complex(Complex64::new(0.0, z.im));
    }
    // The scaling keeps the sum from overflowing, and the modulus from underflowing.
    let scale = if z.l1_norm() > 1.0 {
        0.5
    } else {
        2f64.powi(30)
    };
    let scaled = z * (scale * scale);
    let larger = ((scaled.re.abs() + scaled.norm()) / 2.0).sqrt() / scale;
    let smaller = z.im.abs() / larger / 2.0;
    T::from_complex(match z.re < 0.0 {
        true => Complex64::new(smaller, larger.copysign(z.im)),
        false => Complex64::new(larger, smaller.copysign(z.im)),
    })
}

/// a / b. Complex numbers go by Smith's method, which overflows only where the quotient does.
#[inline(always)]
pub(crate) fn quotient<T: Scalar>(a: T, b: T) -> T {
    if !T::TYPE.is_complex() {
        return a / b;
    }
    let mut a = a.to_complex();
    let mut b = b.to_complex();
    if b.re.abs() < b.im.abs() {
        [a, b] = [a, b].map(|z| Complex64::new(z.im, -z.re));
    }
    let ratio = b.im / b.re;
    T::from_complex(
        Complex64::new(a.re + a.im * ratio, a.im - a.re * ratio) / (b.re + b.im * ratio),
    )
}

/// The sum of `term` over the pairs of two slices of one length. Separate running sums let the
/// compiler use vectors.
#[inline(always)]
pub(crate) fn wide_sum<T: Scalar>(x: &[T], y: &[T], term: impl Fn(T, T) -> Complex64) -> Complex64 {
    const LANES: usize = 8;
    let (x_runs, x_rest) = x.as_chunks::<LANES>();
    let (y_runs, y_rest) = y.as_chunks::<LANES>();
    let (mut real, mut imaginary) = ([0.0; LANES], [0.0; LANES]);
    let mut add = |x: &[T], y: &[T]| {
        for (lane, (&x, &y)) in x.iter().zip(y).enumerate() {
            let term = term(x, y);
            real[lane] += term.re;
            if T::TYPE.is_complex() {
                imaginary[lane] += term.im;
            }
        }
    };
    x_runs.iter().zip(y_runs).for_each(|(x, y)| add(x, y));
    add(x_rest, y_rest);
    Complex64::new(real.iter().sum(), imaginary.iter().sum())
}

/// conj(a) b.
#[inline(always)]
pub(crate) fn wide_product<T: Scalar>(a: T, b: T) -> Complex64 {
    let a = a.to_complex();
    let b = b.to_complex();
    if T::TYPE.is_complex() {
        a.conj() * b
    } else {
        (a.re * b.re).into()
    }
}

pub(crate) fn wide_dot<T: Scalar>(x: &[T], y: &[T]) -> Complex64 {
    wide_sum(x, y, wide_product)
}
