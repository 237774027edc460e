//! Manteuffel's shift, which makes an incomplete factorisation definite.
//!
//! Dropping fill can turn a pivot of a definite matrix negative. With its diagonal times 1 + alpha,
//! a matrix comes ever nearer to diagonal dominance, where that cannot happen.

use crate::arithmetic::quotient;
use crate::device::cuda::{instance, kernels};
use crate::device::{Context, View, ViewMut};
use crate::error::Result;
use crate::scalar::Scalar;

/// The values of alpha that are tried in turn. A definite matrix needs less than its longest row's
/// length.
pub(super) const SHIFTS: [f64; 12] = [
    0.01, 0.03, 0.1, 0.2, 0.4, 1.0, 3.0, 10.0, 30.0, 100.0, 1e3, 1e4,
];

/// Once a shift is needed, each pivot must keep this fraction of its diagonal entry. One that is
/// barely positive makes a poor preconditioner.
pub(super) const LEAST_SHIFTED_PIVOT: f64 = 0.05;

/// The diagonal blocks of a matrix.
#[derive(Clone, Copy)]
pub(super) struct DiagonalBlocks<'a, T> {
    pub places: View<'a, i32>,
    pub block_dim: usize,
    /// All the values of the matrix.
    pub original: View<'a, T>,
}

/// What an elimination left on the diagonal. Rows of zeros count for nothing.
#[derive(Clone, Copy, Default)]
pub(super) struct Pivots {
    /// Whether any is too small, or differs in sign from its diagonal entry.
    pub has_bad: bool,
    /// A zero diagonal entry counts as both.
    has_positive_diagonal: bool,
    has_negative_diagonal: bool,
}

impl Pivots {
    pub fn can_be_definite(self) -> bool {
        !(self.has_positive_diagonal && self.has_negative_diagonal)
    }
}

impl<T: Scalar> DiagonalBlocks<'_, T> {
    /// Multiplies the diagonal entries of a copy of the values by 1 + alpha.
    pub fn shift(self, cx: &Context<'_>, values: ViewMut<'_, T>, alpha: f64) -> Result<()> {
        if cx.is_gpu() {
            let arguments = self.arguments(values, ViewMut::default(), 1.0 + alpha);
            return cx.launch_kernel(
                instance::<T>(kernels::SHIFT_DIAGONAL),
                self.places.len(),
                &arguments,
            );
        }
        let values = values.host();
        let factor = T::from_complex((1.0 + alpha).into());
        for block in self.blocks() {
            for value in values[block].iter_mut().step_by(self.block_dim + 1) {
                *value = factor * *value;
            }
        }
        Ok(())
    }

    /// Eliminates within the diagonal blocks of `remainder`, and compares each pivot with `least`
    /// times its diagonal entry. It waits for the device.
    pub fn inspect(
        self,
        cx: &Context<'_>,
        remainder: ViewMut<'_, T>,
        least: f64,
    ) -> Result<Pivots> {
        if cx.is_gpu() {
            let flags = cx.counters(|flags| {
                let arguments = self.arguments(remainder, flags, least);
                cx.launch_kernel(
                    instance::<T>(kernels::INSPECT_PIVOTS),
                    self.places.len(),
                    &arguments,
                )
            })?;
            let [has_bad, has_positive_diagonal, has_negative_diagonal] =
                flags.map(|flag| flag != 0);
            return Ok(Pivots {
                has_bad,
                has_positive_diagonal,
                has_negative_diagonal,
            });
        }
        let n = self.block_dim;
        let remainder = remainder.host();
        let mut pivots = Pivots::default();
        for block in self.blocks() {
            let original = &self.original.host()[block.clone()];
            let a = &mut remainder[block];
            for k in 0..n {
                let diagonal = original[k * (n + 1)].to_complex().re;
                let pivot = a[k * (n + 1)];
                if diagonal == 0.0 && pivot.is_zero() {
                    continue;
                }
                let is_good = pivot.to_complex().re / diagonal > least;
                pivots.has_bad |= !is_good;
                pivots.has_positive_diagonal |= diagonal >= 0.0;
                pivots.has_negative_diagonal |= diagonal <= 0.0;
                for r in k + 1..n {
                    let multiplier = quotient(a[r * n + k], pivot);
                    (k + 1..n)
                        .for_each(|c| a[r * n + c] = a[r * n + c] - multiplier * a[k * n + c]);
                }
            }
        }
        Ok(pivots)
    }

    /// On the CPU, the values of each block.
    fn blocks(self) -> impl Iterator<Item = std::ops::Range<usize>> {
        let size = self.block_dim * self.block_dim;
        self.places
            .host()
            .iter()
            .map(move |&place| place as usize * size..(place as usize + 1) * size)
    }

    fn arguments<'a>(
        &'a self,
        values: ViewMut<'a, T>,
        flags: ViewMut<'a, u32>,
        factor: f64,
    ) -> kernels::DiagonalBlocks<'a, T> {
        let Self {
            places,
            block_dim,
            original,
        } = *self;
        kernels::DiagonalBlocks {
            places,
            original,
            values,
            flags,
            factor,
            blocks: places.len(),
            block_dim,
        }
    }
}
