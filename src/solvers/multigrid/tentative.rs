//! The modes B of a level, and the tentative prolongator T, which holds them exactly.
//!
//! On each aggregate B = T U, where U is unit upper triangular, and T's columns are orthogonal under
//! the unknowns' sizes. U is then the coarse node's part of the coarse modes. It comes from the factors
//! U* D U of the Gram matrix, in double precision, and D gives the coarse sizes. A mode that depends on
//! the earlier ones there, as a rotation about the line of two nodes does, gets a column of zeros.
//!
//! T is never stored. Its rows are those of B times the inverse of U.

use num_complex::Complex64;

use super::nodes::{LARGEST_NODE, NodeRows, TASK_NODES, for_each_node};
use crate::arithmetic::wide_product;
use crate::device::cpu::map_parts;
use crate::device::cuda::{instance, kernels};
use crate::device::{Array, Context, View};
use crate::error::Result;
use crate::matrix::Pattern;
use crate::scalar::Scalar;

/// A mode is dependent if less than this share of its squared length is left.
const LEAST_PIVOT: f64 = 1e-12;

/// A row of `count` values for each unknown.
pub(super) struct Modes<T> {
    pub values: Array<T>,
    pub count: usize,
}

impl<T: Scalar> Modes<T> {
    /// Those that are given, or else a constant for each of a node's `count` components. They are zero
    /// in the rows that are not coupled.
    pub fn of_finest(
        cx: &Context<'_>,
        given: View<'_, T>,
        count: usize,
        weights: View<'_, f64>,
    ) -> Result<Self> {
        let mut values = cx.array(weights.len() * count)?;
        if cx.is_gpu() {
            let threads = values.len();
            let arguments = kernels::FinestModes {
                given,
                weights,
                unknowns: weights.len(),
                mode_count: count,
                modes: values.view_mut(),
            };
            cx.launch_kernel(instance::<T>(kernels::START_MODES), threads, &arguments)?;
            return Ok(Self { values, count });
        }
        let weights = weights.host();
        let given = given.present().map(View::host);
        for_each_node(values.host_mut(), count, |unknown, row| {
            row.fill(T::zero());
            match given {
                _ if weights[unknown] == 0.0 => {}
                Some(given) => row.copy_from_slice(&given[unknown * count..][..count]),
                None => row[unknown % count] = T::one(),
            }
        });
        Ok(Self { values, count })
    }
}

pub(super) struct Tentative<T> {
    /// The inverse of each aggregate's U, row-major.
    pub combinations: Array<T>,
    pub coarse_modes: Modes<T>,
    pub coarse_sizes: Array<f64>,
}

/// A level's modes, and the aggregates to cut them into.
pub(super) struct Orthogonalization<'a, T> {
    pub modes: &'a Modes<T>,
    pub sizes: View<'a, f64>,
    pub labels: View<'a, i32>,
    /// Each of its rows holds an aggregate's nodes, among others.
    pub restriction: Pattern<'a>,
}

impl<T: Scalar> Orthogonalization<'_, T> {
    pub fn run(&self, cx: &Context<'_>) -> Result<Tentative<T>> {
        let k = self.modes.count;
        let aggregates = self.restriction.shape.block_rows;
        let mut tentative = Tentative {
            combinations: cx.array(aggregates * k * k)?,
            coarse_modes: Modes {
                values: cx.array(aggregates * k * k)?,
                count: k,
            },
            coarse_sizes: cx.array(aggregates * k)?,
        };
        match cx.is_gpu() {
            true => self.on_gpu(cx, &mut tentative)?,
            false => self.on_cpu(&mut tentative),
        }
        Ok(tentative)
    }

    fn on_gpu(&self, cx: &Context<'_>, tentative: &mut Tentative<T>) -> Result<()> {
        let mode_count = self.modes.count;
        let aggregates = self.restriction.shape.block_rows;
        let mut products = cx.array(tentative.combinations.len())?;
        let (threads, restriction) = NodeRows::whole(self.restriction).shared(8);
        let multiply = kernels::ModeProducts {
            restriction,
            labels: self.labels,
            modes: self.modes.values.view(),
            sizes: self.sizes,
            block_dim: self.restriction.shape.col_block_dim,
            mode_count,
            products: products.view_mut(),
        };
        let kernel = instance::<T>(kernels::MULTIPLY_MODES);
        cx.launch_kernel(kernel, threads * mode_count, &multiply)?;
        let factorize = kernels::ModeFactors {
            products: products.view_mut(),
            aggregates,
            mode_count,
            least_pivot: LEAST_PIVOT,
            coarse_modes: tentative.coarse_modes.values.view_mut(),
            combinations: tentative.combinations.view_mut(),
            coarse_sizes: tentative.coarse_sizes.view_mut(),
        };
        let kernel = instance::<T>(kernels::FACTORIZE_MODES);
        cx.launch_kernel(kernel, aggregates, &factorize)
    }

    fn on_cpu(&self, tentative: &mut Tentative<T>) {
        let k = self.modes.count;
        let [combinations, modes] = [
            &mut tentative.combinations,
            &mut tentative.coarse_modes.values,
        ]
        .map(|array| array.host_mut().chunks_mut(TASK_NODES * k * k));
        let sizes = tentative.coarse_sizes.host_mut().chunks_mut(TASK_NODES * k);
        let parts = combinations.zip(modes).zip(sizes).enumerate();
        map_parts(parts, |(part, ((combinations, modes), sizes))| {
            let mut room = [Complex64::ZERO; LARGEST_NODE * LARGEST_NODE];
            let u = &mut room[..k * k];
            for (i, sizes) in sizes.chunks_mut(k).enumerate() {
                self.gram(part * TASK_NODES + i, u);
                factorize(u, sizes);
                for (mode, &value) in modes[i * k * k..].iter_mut().zip(&*u) {
                    *mode = T::from_complex(value);
                }
                invert_unit_triangle(u, k, &mut combinations[i * k * k..]);
            }
        })
        .for_each(drop);
    }

    /// Writes the upper triangle of an aggregate's Gram matrix.
    fn gram(&self, aggregate: usize, products: &mut [Complex64]) {
        let k = self.modes.count;
        let n = self.restriction.shape.col_block_dim;
        let labels = self.labels.host();
        let sizes = self.sizes.host();
        let modes = self.modes.values.host();
        products.fill(Complex64::ZERO);
        for (_, node) in NodeRows::whole(self.restriction).host().blocks(aggregate) {
            if labels[node] != aggregate as i32 {
                continue;
            }
            for unknown in node * n..(node + 1) * n {
                let row = &modes[unknown * k..][..k];
                for r in 0..k {
                    for c in r..k {
                        products[r * k + c] += wide_product(row[r], row[c]) * sizes[unknown];
                    }
                }
            }
        }
    }
}

/// Turns a Gram matrix U* D U into U.
fn factorize(u: &mut [Complex64], d: &mut [f64]) {
    let k = d.len();
    for r in 0..k {
        let whole = u[r * (k + 1)].re;
        for above in 0..r {
            let factor = u[above * k + r].conj() * d[above];
            for c in r..k {
                u[r * k + c] -= factor * u[above * k + c];
            }
        }
        let pivot = u[r * (k + 1)].re;
        let row = &mut u[r * k..][..k];
        if pivot > LEAST_PIVOT * whole {
            d[r] = pivot;
            row.iter_mut().for_each(|value| *value /= pivot);
            row[r] = Complex64::ONE;
        } else {
            d[r] = 0.0;
            row.fill(Complex64::ZERO);
        }
    }
}

/// A row of zeros gives a row and a column of zeros.
fn invert_unit_triangle<T: Scalar>(u: &[Complex64], k: usize, inverse: &mut [T]) {
    for c in 0..k {
        let mut column = [Complex64::ZERO; LARGEST_NODE];
        column[c] = u[c * (k + 1)];
        for r in (0..k).rev() {
            for q in r + 1..=c {
                column[r] -= u[r * k + q] * column[q];
            }
            inverse[r * k + c] = T::from_complex(column[r]);
        }
    }
}
