//! Vectors as plain arrays, for every processor.

use num_traits::Zero;

use super::{MAX_LANES, Vector};
use crate::scalar::Scalar;

const LANES: usize = 4;

#[derive(Clone, Copy)]
pub(super) struct LaneArray<T: Scalar>([T::Sum; LANES]);

impl<T: Scalar> Vector for LaneArray<T> {
    type Element = T;
    const LANES: usize = LANES;

    #[inline(always)]
    unsafe fn zero() -> Self {
        Self([Zero::zero(); LANES])
    }

    #[inline(always)]
    unsafe fn load(from: *const T, count: usize) -> Self {
        Self(std::array::from_fn(|lane| {
            if lane < count {
                // SAFETY: the caller promises `count` elements.
                unsafe { *from.add(lane) }.widen()
            } else {
                Zero::zero()
            }
        }))
    }

    #[inline(always)]
    unsafe fn load_sums(from: *const T::Sum, count: usize) -> Self {
        // SAFETY: the caller promises `count` sums.
        Self(unsafe { LaneArray::<T::Sum>::load(from, count) }.0)
    }

    #[inline(always)]
    unsafe fn splat(value: T) -> Self {
        Self([value.widen(); LANES])
    }

    #[inline(always)]
    unsafe fn add(self, other: Self) -> Self {
        Self(std::array::from_fn(|lane| self.0[lane] + other.0[lane]))
    }

    #[inline(always)]
    unsafe fn multiply_add(self, a: Self, b: Self) -> Self {
        Self(std::array::from_fn(|lane| {
            self.0[lane] + a.0[lane] * b.0[lane]
        }))
    }

    #[inline(always)]
    unsafe fn lanes(self) -> [T::Sum; MAX_LANES] {
        std::array::from_fn(|lane| self.0.get(lane).copied().unwrap_or_else(Zero::zero))
    }

    #[inline(always)]
    unsafe fn total(self) -> T::Sum {
        (self.0[0] + self.0[2]) + (self.0[1] + self.0[3])
    }
}
