//! What a solver needs to judge an answer: the sizes of a matrix's rows, and residuals that
//! rounding cannot falsify.
//!
//! The rows are valid. Their entries may be in any order, and may repeat.

mod cpu;
mod sizes;

pub(crate) use sizes::RowSizes;

use super::canonical::gpu_entries;
use crate::arithmetic::Precision;
use crate::device::cuda::table::WARP;
use crate::device::cuda::{instance, kernels};
use crate::device::{Context, View, ViewMut};
use crate::error::Result;
use crate::matrix::BlockRows;
use crate::ranks::Ranks;
use crate::scalar::Scalar;

/// A matrix's rows. Those of a distributed one have a second part, with the columns of other ranks.
#[derive(Clone, Copy)]
pub(crate) struct SplitRows<'a, T> {
    pub local: BlockRows<'a, T>,
    pub outside: Option<BlockRows<'a, T>>,
}

impl<'a, T> From<BlockRows<'a, T>> for SplitRows<'a, T> {
    fn from(local: BlockRows<'a, T>) -> Self {
        Self {
            local,
            outside: None,
        }
    }
}

/// The operands of r = b - A x.
pub(crate) struct Residual<'a, T> {
    pub b: View<'a, T>,
    pub x: View<'a, T>,
    pub r: ViewMut<'a, T>,
}

/// The most that any row has of each. The weights are those of [`RowSizes`].
#[derive(Clone, Copy, Default)]
pub(crate) struct Rounding {
    /// A bound on the error of r, beyond its own rounding to the element type.
    pub error: f64,
    pub weighted_error: f64,
    /// |A| |x|. Rounding x to the element type changes r by about epsilon times this.
    pub terms: f64,
    pub weighted_terms: f64,
}

impl Rounding {
    /// The most that any rank has.
    pub fn over(self, ranks: &Ranks) -> Result<Self> {
        let mut all = [
            self.error,
            self.weighted_error,
            self.terms,
            self.weighted_terms,
        ];
        ranks.reduce(&mut all, f64::max).map(|()| Self::from(all))
    }
}

impl From<[f64; 4]> for Rounding {
    fn from([error, weighted_error, terms, weighted_terms]: [f64; 4]) -> Self {
        Self {
            error,
            weighted_error,
            terms,
            weighted_terms,
        }
    }
}

/// Sums each row in twice the precision of a double. The ghosts are the x of any outside columns. It
/// waits for the device.
pub(crate) fn accurate_residual<T: Scalar>(
    cx: &Context<'_>,
    split: SplitRows<'_, T>,
    sizes: &RowSizes<T>,
    residual: Residual<'_, T>,
    ghosts: View<'_, T>,
) -> Result<Rounding> {
    let rows = split.local;
    let count = rows.shape.rows();
    assert!(residual.x.len() >= rows.shape.cols());
    assert!(residual.b.len() >= count && residual.r.len() >= count);
    let weights = sizes.weights.view();
    if !cx.is_gpu() {
        return Ok(cpu::accurate_residual(split, weights, residual, ghosts));
    }
    let Residual { b, x, r } = residual;
    let lanes = lanes_of_a_row(rows);
    let largest = cx.counters(|largest| {
        let arguments = kernels::AccurateResidual {
            matrix: gpu_entries(rows),
            outside: split.outside.map(gpu_entries).unwrap_or_default(),
            b,
            x,
            ghosts,
            weights,
            r,
            largest,
            least_normal: Precision::of::<T>().least_normal,
            rows: count,
            lanes,
        };
        cx.launch_kernel(
            instance::<T>(kernels::ACCURATE_RESIDUAL),
            count * lanes,
            &arguments,
        )
    })?;
    Ok(largest.map(f64::from_bits).into())
}

/// Joining the lanes' sums costs as much as a few entries, so each lane gets about eight.
fn lanes_of_a_row<T: Scalar>(rows: BlockRows<'_, T>) -> usize {
    let mean = rows.values.len() / rows.shape.rows().max(1);
    mean.div_ceil(8).next_power_of_two().min(WARP)
}
