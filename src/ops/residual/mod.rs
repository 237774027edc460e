//! What a solver needs to judge an answer: the sizes of a matrix's rows, and residuals that
//! rounding cannot falsify.
//!
//! The rows are valid. Their entries may be in any order, and may repeat.

mod cpu;

use super::canonical::gpu_entries;
use crate::arithmetic::{Precision, quotient};
use crate::device::cpu::for_each_chunk;
use crate::device::cuda::table::WARP;
use crate::device::cuda::{instance, kernels};
use crate::device::{Array, Context, View, ViewMut};
use crate::error::Result;
use crate::matrix::BlockRows;
use crate::scalar::Scalar;

/// The elements that one CPU task takes.
const CHUNK: usize = 1 << 14;

/// The size of a row is that of its largest entry. A row is decoupled if that is on the diagonal and
/// all others are zero, and it is coupled if any other is not.
pub(crate) struct RowSizes<T> {
    /// The reciprocal of each coupled row's size, and zero elsewhere.
    pub weights: Array<T>,
    /// The diagonal of each decoupled row and zero elsewhere, unless there is no such row.
    decoupled: Option<Array<T>>,
    /// The extreme weights of the coupled rows. Without such rows, both are 1.
    pub least_weight: f64,
    pub greatest_weight: f64,
    pub is_finite: bool,
}

/// The extreme sizes of the coupled rows. The largest is zero if there are none.
#[derive(Clone, Copy)]
struct Summary {
    largest: f64,
    smallest: f64,
    has_decoupled: bool,
}

impl<T: Scalar> RowSizes<T> {
    /// Its vectors are padded with zeros to `len`. It waits for the device.
    pub fn new(cx: &Context<'_>, rows: BlockRows<'_, T>, len: usize) -> Result<Self> {
        let precision = Precision::of::<T>();
        let count = rows.shape.rows();
        let mut weights = cx.zeros(len)?;
        let mut decoupled = cx.zeros(len)?;
        let summary = if cx.is_gpu() {
            let lanes = lanes_of_a_row(rows);
            let [largest, smallest, has_decoupled] = cx.counters(|summary| {
                let arguments = kernels::RowSizes {
                    matrix: gpu_entries(rows),
                    weights: weights.view_mut(),
                    decoupled: decoupled.view_mut(),
                    summary,
                    least_size: precision.least_normal,
                    greatest_size: 1.0 / precision.least_normal,
                    rows: count,
                    lanes,
                };
                cx.launch_kernel(instance::<T>(kernels::ROW_SIZES), count * lanes, &arguments)
            })?;
            Summary {
                largest: f64::from_bits(largest),
                smallest: f64::from_bits(!smallest),
                has_decoupled: has_decoupled != 0,
            }
        } else {
            cpu::row_sizes(
                rows,
                &mut weights.host_mut()[..count],
                &mut decoupled.host_mut()[..count],
            )
        };
        let weight = |size| match summary.largest > 0.0 {
            true => 1.0 / precision.bounded(size),
            false => 1.0,
        };
        Ok(Self {
            weights,
            decoupled: summary.has_decoupled.then_some(decoupled),
            least_weight: weight(summary.largest),
            greatest_weight: weight(summary.smallest),
            is_finite: summary.largest.is_finite(),
        })
    }

    /// The size of the largest coupled row over that of the smallest.
    pub fn spread(&self) -> f64 {
        self.greatest_weight / self.least_weight
    }

    pub fn has_decoupled(&self) -> bool {
        self.decoupled.is_some()
    }

    /// Sets x to b over the diagonal in the decoupled rows, and leaves the rest.
    pub fn solve_decoupled(
        &self,
        cx: &Context<'_>,
        b: View<'_, T>,
        x: ViewMut<'_, T>,
    ) -> Result<()> {
        let Some(decoupled) = self.decoupled.as_ref().map(Array::view) else {
            return Ok(());
        };
        let rows = x.len().min(decoupled.len());
        if cx.is_gpu() {
            let arguments = kernels::DecoupledRows {
                decoupled,
                b,
                x,
                rows,
            };
            return cx.launch_kernel(instance::<T>(kernels::SOLVE_DECOUPLED), rows, &arguments);
        }
        for_each_chunk(x.slice(..rows).host(), CHUNK, |range, x| {
            for (row, x) in range.zip(x) {
                let diagonal = decoupled.host()[row];
                if !diagonal.is_zero() {
                    *x = b
                        .host()
                        .get(row)
                        .map_or(T::zero(), |&b| quotient(b, diagonal));
                }
            }
        });
        Ok(())
    }

    /// Sets the decoupled rows of r to zero.
    pub fn clear_decoupled(&self, cx: &Context<'_>, r: ViewMut<'_, T>) -> Result<()> {
        self.solve_decoupled(cx, View::default(), r)
    }

    /// Fills `result` with the weights, each brought within two bounds.
    pub fn clamp_weights(
        &self,
        cx: &Context<'_>,
        [low, high]: [f64; 2],
        result: ViewMut<'_, T>,
    ) -> Result<()> {
        let length = result.len();
        let weights = self.weights.view().slice(..length);
        if cx.is_gpu() {
            let arguments = kernels::ClampWeights {
                weights,
                result,
                low,
                high,
                length,
            };
            return cx.launch_kernel(instance::<T>(kernels::CLAMP_WEIGHTS), length, &arguments);
        }
        for_each_chunk(result.host(), CHUNK, |range, result| {
            for (result, weight) in result.iter_mut().zip(&weights.host()[range]) {
                *result = T::from_complex(weight.to_complex().re.max(low).min(high).into());
            }
        });
        Ok(())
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

/// Sums each row in twice the precision of a double. It waits for the device.
pub(crate) fn accurate_residual<T: Scalar>(
    cx: &Context<'_>,
    rows: BlockRows<'_, T>,
    sizes: &RowSizes<T>,
    residual: Residual<'_, T>,
) -> Result<Rounding> {
    let count = rows.shape.rows();
    assert!(residual.x.len() >= rows.shape.cols());
    assert!(residual.b.len() >= count && residual.r.len() >= count);
    let weights = sizes.weights.view();
    if !cx.is_gpu() {
        return Ok(cpu::accurate_residual(rows, weights, residual));
    }
    let Residual { b, x, r } = residual;
    let lanes = lanes_of_a_row(rows);
    let largest = cx.counters(|largest| {
        let arguments = kernels::AccurateResidual {
            matrix: gpu_entries(rows),
            b,
            x,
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
    let [error, weighted_error, terms, weighted_terms] = largest.map(f64::from_bits);
    Ok(Rounding {
        error,
        weighted_error,
        terms,
        weighted_terms,
    })
}

/// Joining the lanes' sums costs as much as a few entries, so each lane gets about eight.
fn lanes_of_a_row<T: Scalar>(rows: BlockRows<'_, T>) -> usize {
    let mean = rows.values.len() / rows.shape.rows().max(1);
    mean.div_ceil(8).next_power_of_two().min(WARP)
}
