//! The vector operations on views, on either device.

use num_complex::Complex64;
use num_traits::Zero;

use super::{cpu, cuda};
use crate::device::cpu::for_each_chunk;
use crate::device::cuda::{instance, kernels};
use crate::device::{Context, View, ViewMut};
use crate::error::Result;
use crate::scalar::Scalar;

/// What becomes of x\[i\] and y\[i\].
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Map {
    /// alpha.
    Fill,
    /// alpha x.
    Scale,
    /// alpha x + beta y.
    Axpby,
    Multiply,
    Divide,
    Abs,
    Sqrt,
    Reciprocal,
    /// These two take real numbers alone, and keep a NaN.
    Minimum,
    Maximum,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Reduction {
    Dot,
    Sum,
    Norm,
    Norm1,
}

/// The bounds of the numbers whose squares are summed as they are, and the factor that brings the
/// others near 1.
pub(super) const USUAL: [f64; 2] = [power_of_two(-480), power_of_two(480)];
pub(super) const RESCALE: f64 = power_of_two(600);

/// The exponent is that of a normal number.
pub(crate) const fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(((1023 + exponent) as u64) << 52)
}

/// An input of an operation that may work in place.
#[derive(Clone, Copy)]
pub(crate) enum Operand<'a, T> {
    Other(View<'a, T>),
    /// What the result held before.
    InPlace,
}

impl Map {
    /// For an operation of one operand and no factors.
    pub fn in_place<T: Scalar>(self, cx: &Context<'_>, x: ViewMut<'_, T>) -> Result<()> {
        self.run(cx, Default::default(), [Operand::InPlace; 2], x)
    }

    /// Fills all of `result`. An operand that the operation lacks is ignored.
    pub fn run<T: Scalar>(
        self,
        cx: &Context<'_>,
        factors: [T::Sum; 2],
        operands: [Operand<'_, T>; 2],
        result: ViewMut<'_, T>,
    ) -> Result<()> {
        let map = if self == Self::Axpby && factors[1].is_zero() {
            Self::Scale
        } else {
            self
        };
        if cx.is_gpu() {
            return cuda::map(cx, map, factors, operands, result);
        }
        cpu::map(map, factors, operands, result.host());
        Ok(())
    }
}

impl Reduction {
    /// With one operand, `y` repeats it. It waits for the device.
    pub fn run<T: Scalar>(
        self,
        cx: &Context<'_>,
        x: View<'_, T>,
        y: View<'_, T>,
    ) -> Result<Complex64> {
        let parts = if cx.is_gpu() {
            cuda::reduce(cx, self, x, y)?
        } else {
            cpu::reduce(self, x.host(), y.host())
        };
        let sums = [0, 1, 2].map(|i| parts.iter().fold(0.0, |sum, part| sum + part[i]));
        if self != Self::Norm {
            return Ok(Complex64::new(sums[0], sums[1]));
        }
        let [tiny, usual, huge] = sums.map(f64::sqrt);
        Ok((tiny / RESCALE).hypot(usual).hypot(huge * RESCALE).into())
    }
}

/// The Euclidean norm. It waits for the device.
pub(crate) fn norm<T: Scalar>(cx: &Context<'_>, x: View<'_, T>) -> Result<f64> {
    Reduction::Norm.run(cx, x, x).map(|norm| norm.re)
}

/// y = alpha x + beta y, for real factors.
pub(crate) fn axpby<T: Scalar>(
    cx: &Context<'_>,
    alpha: f64,
    x: View<'_, T>,
    beta: f64,
    y: ViewMut<'_, T>,
) -> Result<()> {
    let factors = [alpha, beta].map(|factor| T::Sum::from_complex(factor.into()));
    Map::Axpby.run(cx, factors, [Operand::Other(x), Operand::InPlace], y)
}

/// x = alpha x, for a real factor.
pub(crate) fn scale<T: Scalar>(cx: &Context<'_>, alpha: f64, x: ViewMut<'_, T>) -> Result<()> {
    Map::Scale.run(
        cx,
        [T::Sum::from_complex(alpha.into()); 2],
        [Operand::InPlace; 2],
        x,
    )
}

/// Sets every element to a real value.
pub(crate) fn fill<T: Scalar>(cx: &Context<'_>, value: f64, x: ViewMut<'_, T>) -> Result<()> {
    let factors = [T::Sum::from_complex(value.into()); 2];
    Map::Fill.run(cx, factors, [Operand::InPlace; 2], x)
}

/// The inner product, which conjugates x. It waits for the device.
pub(crate) fn dot<T: Scalar>(
    cx: &Context<'_>,
    x: View<'_, T>,
    y: View<'_, T>,
) -> Result<Complex64> {
    Reduction::Dot.run(cx, x, y)
}

/// result\[i\] = x\[i\] y\[i\].
pub(crate) fn multiply<T: Scalar>(
    cx: &Context<'_>,
    x: View<'_, T>,
    y: View<'_, T>,
    result: ViewMut<'_, T>,
) -> Result<()> {
    Map::Multiply.run(cx, Default::default(), [x, y].map(Operand::Other), result)
}

/// Copies all of `source` to the start of `target`, with zeros for infinities and NaNs.
pub(crate) fn copy_finite<T: Scalar>(
    cx: &Context<'_>,
    source: View<'_, T>,
    target: ViewMut<'_, T>,
) -> Result<()> {
    const CHUNK: usize = 1 << 15;
    let length = source.len();
    let target = target.slice(..length);
    if cx.is_gpu() {
        let arguments = kernels::FiniteCopy {
            source,
            target,
            length,
        };
        return cx.launch_kernel(instance::<T>(kernels::COPY_FINITE), length, &arguments);
    }
    for_each_chunk(target.host(), CHUNK, |range, target| {
        for (target, &value) in target.iter_mut().zip(&source.host()[range]) {
            *target = if value.to_complex().is_finite() {
                value
            } else {
                T::zero()
            };
        }
    });
    Ok(())
}
