//! The dense inverse of the coarsest level, which the host forms in double precision.
//!
//! Each pivot is the largest that is left on the diagonal. So the null vectors of a singular matrix
//! come last, and are left out. They are then projected from both sides. Otherwise the part of a residual
//! that no x can remove would act as a point load, and conjugate gradients would diverge on rounding.

use num_complex::Complex64;

use super::diagonal::{Diagonal, PivotRules, Pivots, clear_unknown, eliminate};
use super::nodes::{OwnedPattern, from_real, sum_of};
use super::rows::{RowMeasures, not_finite};
use crate::arithmetic::{conjugate, modulus};
use crate::device::{Array, Context};
use crate::error::Result;
use crate::matrix::{BlockRows, BsrShape};
use crate::primitives::compress::Compressed;
use crate::primitives::indices::span;
use crate::scalar::Scalar;

/// The host inverts so many unknowns in about the time that a GPU takes to set up one more level.
pub(super) const LARGEST_DENSE: usize = 128;

/// A^-1 D, as CSR. The cycle gives each level D^-1 b.
pub(super) struct DenseInverse<T> {
    pub pattern: OwnedPattern,
    pub values: Array<T>,
    pub pivots: Pivots,
}

/// The coarsest level on the host.
struct HostLevel<T> {
    n: usize,
    entries: Vec<T>,
    block_dim: usize,
    diagonal: Vec<T>,
    sizes: Vec<f64>,
    is_signed: Vec<bool>,
}

impl<T: Scalar> DenseInverse<T> {
    pub fn new(
        cx: &Context<'_>,
        a: BlockRows<'_, T>,
        (measures, diagonal): (&RowMeasures, &Diagonal<T>),
        rules: PivotRules,
        is_finest: bool,
    ) -> Result<Self> {
        let n = a.shape.rows();
        let is_signed = match is_finest {
            true => Vec::from_iter(
                (cx.download(measures.weights.view())?.iter()).map(|&weight| weight != 0.0),
            ),
            false => vec![true; n],
        };
        let level = HostLevel {
            n,
            entries: download_dense(cx, a)?,
            block_dim: a.shape.row_block_dim,
            diagonal: cx.download(diagonal.blocks.view())?,
            sizes: cx.download(measures.sizes.view())?,
            is_signed,
        };
        if !level.entries.iter().all(|&x| modulus(x).is_finite()) {
            return Err(not_finite());
        }
        let (values, pivots) = match T::TYPE.is_complex() {
            true => level.invert::<Complex64>(rules),
            false => level.invert::<f64>(rules),
        };
        let offsets = Vec::from_iter((0..=n).map(|row| (row * n) as i32));
        let columns = Vec::from_iter((0..n * n).map(|entry| (entry % n) as i32));
        let rows = Compressed {
            offsets: cx.upload(&offsets)?,
            columns: cx.upload(&columns)?,
        };
        let shape = BsrShape::csr(n, n);
        Ok(Self {
            pattern: OwnedPattern { shape, rows },
            values: cx.upload(&values)?,
            pivots: pivots.expect_definite()?,
        })
    }
}

fn download_dense<T: Scalar>(cx: &Context<'_>, a: BlockRows<'_, T>) -> Result<Vec<T>> {
    let n = a.shape.rows();
    let dim = a.shape.row_block_dim;
    let offsets = cx.download(a.offsets)?;
    let columns = cx.download(a.columns)?;
    let values = cx.download(a.values)?;
    let mut dense = vec![T::zero(); n * n];
    for node in 0..a.shape.block_rows {
        for block in span(&offsets, node) {
            for r in 0..dim {
                let corner = (node * dim + r) * n + columns[block] as usize * dim;
                dense[corner..][..dim].copy_from_slice(&values[(block * dim + r) * dim..][..dim]);
            }
        }
    }
    Ok(dense)
}

impl<T: Scalar> HostLevel<T> {
    /// It works in `W`.
    fn invert<W: Scalar>(&self, rules: PivotRules) -> (Vec<T>, Pivots) {
        let Self { n, block_dim, .. } = *self;
        let widen = |value: &T| W::from_complex(value.to_complex());
        let mut a = Vec::from_iter(self.entries.iter().map(widen));
        let mut pivots = Pivots::default();
        let mut pivot_row = vec![W::zero(); n];
        let mut left = Vec::from_iter(0..n);
        let mut left_out = Vec::new();
        while !left.is_empty() {
            let share = |place: usize| modulus(a[left[place] * (n + 1)]) / self.sizes[left[place]];
            let best = (0..left.len()).max_by(|&i, &j| share(i).total_cmp(&share(j)));
            let k = left.remove(best.expect("an unknown is left"));
            match rules.judge(a[k * (n + 1)], self.sizes[k], self.is_signed[k]) {
                Some(pivot) => {
                    pivots = pivots.merge(pivot);
                    eliminate(&mut a, k, &mut pivot_row);
                }
                None => {
                    clear_unknown(&mut a, n, k);
                    left_out.extend((self.sizes[k] > 0.0).then_some(k));
                }
            }
        }
        if !left_out.is_empty() {
            let matrix = Vec::from_iter(self.entries.iter().map(widen));
            self.project_null_vectors(&matrix, &left_out, &mut a);
            let mut of_adjoint = adjoint(&a, n);
            self.project_null_vectors(&adjoint(&matrix, n), &left_out, &mut of_adjoint);
            a = adjoint(&of_adjoint, n);
        }
        let product = (0..n * n).map(|entry| {
            let (row, column) = (entry / n, entry % n);
            let corner = column - column % block_dim;
            let terms = (corner..corner + block_dim).map(|inner| {
                a[row * n + inner] * widen(&self.diagonal[inner * block_dim + column - corner])
            });
            T::from_complex(terms.fold(W::zero(), |sum, term| sum + term).to_complex())
        });
        (product.collect(), pivots)
    }

    /// Makes each column of an inverse orthogonal to the matrix's null vectors, under the sizes. Each
    /// unknown that was left out has one: its own unit vector, less the solution for its column.
    fn project_null_vectors<W: Scalar>(&self, matrix: &[W], left_out: &[usize], inverse: &mut [W]) {
        let n = self.n;
        let inner = |x: &[W], y: &dyn Fn(usize) -> W| {
            sum_of(n, |i| conjugate(x[i]) * y(i) * from_real(self.sizes[i]))
        };
        // The inverse already lacks the earlier ones, but the unit vector does not.
        let mut earlier: Vec<Vec<W>> = Vec::new();
        for &k in left_out {
            let solution = |i: usize| sum_of(n, |j| inverse[i * n + j] * matrix[j * n + k]);
            let mut null =
                Vec::from_iter((0..n).map(|i| from_real::<W>((i == k).into()) - solution(i)));
            for other in &earlier {
                let part = inner(other, &|i| null[i]);
                (0..n).for_each(|i| null[i] = null[i] - part * other[i]);
            }
            let length = modulus(inner(&null, &|i| null[i])).sqrt();
            null.iter_mut()
                .for_each(|value| *value = *value * from_real(length.recip()));
            for column in 0..n {
                let part = inner(&null, &|i| inverse[i * n + column]);
                (0..n).for_each(|i| {
                    inverse[i * n + column] = inverse[i * n + column] - part * null[i]
                });
            }
            earlier.push(null);
        }
    }
}

fn adjoint<W: Scalar>(matrix: &[W], n: usize) -> Vec<W> {
    Vec::from_iter((0..n * n).map(|entry| conjugate(matrix[entry % n * n + entry / n])))
}
