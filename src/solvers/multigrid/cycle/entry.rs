//! The way into a cycle and out of it.
//!
//! A cycle in single precision cannot hold all that doubles can. So each vector is scaled by a power of
//! two that its largest element gives, and the diagonal by another. Those change no digit.

use super::super::nodes::{
    TASK_NODES, for_each_node, from_real, size_key, sum_of, with_known_size,
};
use crate::device::cpu::map_parts;
use crate::device::cuda::table::MAX_THREADS;
use crate::device::cuda::{Shape, instance, kernels};
use crate::device::{Context, View, ViewMut};
use crate::error::Result;
use crate::ranks::Ranks;
use crate::scalar::Scalar;

/// The elements that a GPU's thread measures.
const THREAD_ELEMENTS: usize = 16;

/// Vectors of one length, which lie evenly spaced.
#[derive(Clone, Copy)]
pub(super) struct Vectors<'a, T> {
    pub values: View<'a, T>,
    pub length: usize,
    pub count: usize,
}

impl<'a, T: Scalar> Vectors<'a, T> {
    fn step(&self) -> usize {
        self.values.len() / self.count
    }

    fn host(&self, vector: usize) -> &'a [T] {
        &self.values.host()[vector * self.step()..][..self.length]
    }

    /// Writes the size key of each one's largest part on any rank.
    pub fn measure_across(
        &self,
        cx: &Context<'_>,
        ranks: &Ranks,
        mut keys: ViewMut<'_, u32>,
    ) -> Result<()> {
        self.measure(cx, keys.by_ref())?;
        if !ranks.are_several() {
            return Ok(());
        }
        let mut largest = cx.download(keys.view())?;
        ranks.reduce(&mut largest, u32::max)?;
        cx.copy_from_host(&largest, keys)
    }

    /// The same on this rank alone.
    pub fn measure(&self, cx: &Context<'_>, mut keys: ViewMut<'_, u32>) -> Result<()> {
        if cx.is_gpu() {
            cx.zero(keys.by_ref())?;
            let blocks_per_vector = self.length.div_ceil(THREAD_ELEMENTS * MAX_THREADS);
            let arguments = kernels::VectorSizes {
                x: self.values,
                length: self.length,
                step: self.step(),
                blocks_per_vector,
                keys,
            };
            let shape = Shape::blocks(blocks_per_vector * self.count);
            return cx.launch_kernel(instance::<T>(kernels::MEASURE_VECTORS), shape, &arguments);
        }
        let key_of = |value: &T| {
            let value = value.to_complex();
            size_key(value.re).max(size_key(value.im))
        };
        for (vector, key) in keys.host().iter_mut().enumerate() {
            let parts = self.host(vector).chunks(8 * TASK_NODES);
            *key = map_parts(parts, |part| part.iter().map(key_of).fold(0, u32::max))
                .fold(0, u32::max);
        }
        Ok(())
    }
}

/// The power of two near a key's size. It is 1 for what cannot be scaled.
fn size_factor(key: u32) -> f64 {
    match key >> 20 {
        0 | 2046.. => 1.0,
        exponent => f64::from_bits(u64::from(exponent) << 52),
    }
}

/// How vectors are scaled. The keys are absent if the cycle keeps their precision.
#[derive(Clone, Copy)]
pub(super) struct Scaling<'a> {
    pub keys: View<'a, u32>,
    /// A power of two near the size of the diagonal.
    pub unit: f64,
}

impl Scaling<'_> {
    fn factor(&self, vector: usize) -> f64 {
        self.keys
            .host()
            .get(vector)
            .map_or(1.0, |&key| size_factor(key))
    }

    /// Writes D^-1 x, scaled, given the inverses of D's blocks.
    pub fn enter<T: Scalar, W: Scalar>(
        &self,
        cx: &Context<'_>,
        x: Vectors<'_, T>,
        inverses: View<'_, T>,
        target: ViewMut<'_, W>,
    ) -> Result<()> {
        let Some(n) = inverses.len().checked_div(x.length) else {
            return Ok(());
        };
        if cx.is_gpu() {
            let blocks_per_vector = x.length.div_ceil(MAX_THREADS);
            let arguments = kernels::CycleInput {
                x: x.values,
                inverses,
                keys: self.keys,
                unit: self.unit,
                length: x.length,
                step: x.step(),
                block_dim: n,
                blocks_per_vector,
                target: target.cast(),
            };
            let shape = Shape::blocks(blocks_per_vector * x.count);
            return cx.launch_kernel(instance::<T>(kernels::ENTER_CYCLE), shape, &arguments);
        }
        let inverses = inverses.host();
        let unit = from_real::<T>(self.unit);
        for (vector, target) in target.host().chunks_mut(x.length).enumerate() {
            let factor = from_real::<T>(self.factor(vector).recip());
            let x = x.host(vector);
            for_each_node(target, n, |node, target| {
                for (unknown, target) in (node * n..).zip(target) {
                    let term = |c| unit * inverses[unknown * n + c] * (factor * x[node * n + c]);
                    *target = W::from_complex(with_known_size!(n, sum_of(n, term)).to_complex());
                }
            });
        }
        Ok(())
    }

    /// Scales results back, on the CPU. A GPU does that in its last step.
    pub fn leave<T: Scalar, W: Scalar>(&self, results: Vectors<'_, W>, y: &mut [T]) {
        let step = y.len() / results.count;
        for vector in 0..results.count {
            let source = results.host(vector);
            let factor = self.factor(vector);
            let unit = self.unit.recip();
            for_each_node(&mut y[vector * step..][..results.length], 1, |i, y| {
                y[0] = T::from_complex(source[i].to_complex() * unit * factor);
            });
        }
    }
}
