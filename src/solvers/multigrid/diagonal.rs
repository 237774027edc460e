//! The diagonal blocks D of a level, and their inverses. The smoothers are polynomials in D^-1 A.
//!
//! A pivot that is only rounding noise belongs to a null vector, such as that of a floating part which
//! has shrunk to one node. Its row and column of the inverse are zero.
//!
//! If the matrix is not Hermitian, D is raised to a share of its row's coupling. Coarse levels of
//! convection lose the dominant diagonal that upwinding gave, and Jacobi would diverge on them.

use super::nodes::{LARGEST_NODE, NodeRows, TASK_NODES, from_real, size_key, size_of_key};
use super::rows::RowMeasures;
use crate::arithmetic::{Precision, modulus, quotient};
use crate::device::cpu::map_parts;
use crate::device::cuda::instance;
use crate::device::cuda::kernels::{self, PivotSummary};
use crate::device::{Array, Context};
use crate::error::{Error, Result};
use crate::matrix::BlockRows;
use crate::scalar::Scalar;

/// On five problems of convection, a share of 1 took up to 5% more cycles, and none up to 30% more.
const INFLATION: f64 = 0.75;

/// What all levels of a hierarchy go by.
#[derive(Clone, Copy)]
pub(super) struct PivotRules {
    /// If it is, its pivots must have the diagonal's sign.
    pub is_hermitian: bool,
    pub sign: f64,
    /// A pivot up to this share of its unknown's size is noise.
    noise: f64,
    /// So is one of the wrong sign up to this share. A singular matrix that has passed through a file
    /// of a few digits has those.
    wrong_sign_noise: f64,
}

impl PivotRules {
    pub fn new<T: Scalar>(is_hermitian: bool, sign: f64) -> Self {
        let precision = Precision::of::<T>();
        let (noise, wrong_sign_noise) = match precision.is_single {
            true => (4.0 * precision.epsilon, 1e-5),
            false => (64.0 * precision.epsilon, 1e-6),
        };
        Self {
            is_hermitian,
            sign,
            noise,
            wrong_sign_noise,
        }
    }

    /// What a pivot shows, or nothing if it is noise. Its sign counts only if it `is_signed`.
    pub fn judge<T: Scalar>(&self, pivot: T, size: f64, is_signed: bool) -> Option<Pivots> {
        let share = modulus(pivot) / size;
        let is_wrong = self.is_hermitian && is_signed && self.sign * pivot.to_complex().re < 0.0;
        let noise = if is_wrong {
            self.wrong_sign_noise
        } else {
            self.noise
        };
        let is_noise = size == 0.0 || share <= noise;
        (!is_noise).then_some(Pivots(PivotSummary {
            least_share: !size_key(share),
            has_wrong_sign: is_wrong.into(),
        }))
    }
}

/// What some pivots have shown.
#[derive(Clone, Copy, Default)]
pub(super) struct Pivots(PivotSummary);

impl Pivots {
    pub fn merge(self, other: Self) -> Self {
        Self(PivotSummary {
            least_share: self.0.least_share.max(other.0.least_share),
            has_wrong_sign: self.0.has_wrong_sign | other.0.has_wrong_sign,
        })
    }

    /// The least share of its size that a pivot has. The matrix's condition number is at least about
    /// its inverse.
    pub fn least_share(self) -> f64 {
        match self.0.least_share {
            0 => 1.0,
            key => size_of_key(!key),
        }
    }

    pub fn expect_definite(self) -> Result<Self> {
        match self.0.has_wrong_sign {
            0 => Ok(self),
            _ => Err(untreatable("this one is indefinite")),
        }
    }
}

pub(super) fn untreatable(reason: &str) -> Error {
    Error::InvalidMatrix(format!(
        "multigrid needs a definite matrix, or one of convection and diffusion, but {reason}; \
         use the direct solver, or Minres or Gmres with another preconditioner"
    ))
}

/// Both arrays have a row-major block for each node.
pub(super) struct Diagonal<T> {
    pub blocks: Array<T>,
    pub inverses: Array<T>,
    pub pivots: Pivots,
}

/// A level whose diagonal is to be inverted.
pub(super) struct Inversion<'a, T> {
    pub a: BlockRows<'a, T>,
    pub measures: &'a RowMeasures,
    pub rules: PivotRules,
    pub is_finest: bool,
}

impl<T: Scalar> Inversion<'_, T> {
    pub fn run(&self, cx: &Context<'_>) -> Result<Diagonal<T>> {
        let shape = self.a.shape;
        let mut blocks = cx.array(shape.block_rows * shape.block_size())?;
        let mut inverses = cx.array(blocks.len())?;
        let pivots = match cx.is_gpu() {
            true => self.on_gpu(cx, &mut blocks, &mut inverses)?,
            false => self.on_cpu(blocks.host_mut(), inverses.host_mut()),
        };
        Ok(Diagonal {
            blocks,
            inverses,
            pivots: pivots.expect_definite()?,
        })
    }

    /// An empty row of the finest level gets a typical inverse, which keeps the cycle definite.
    fn empty_inverse(&self) -> f64 {
        self.rules.sign / self.measures.diagonal_range()[1]
    }

    fn on_gpu(
        &self,
        cx: &Context<'_>,
        blocks: &mut Array<T>,
        inverses: &mut Array<T>,
    ) -> Result<Pivots> {
        let (threads, rows) = NodeRows::whole(self.a.pattern()).with_lanes(1);
        let [summary] = cx.counters(|summary| {
            let arguments = kernels::DiagonalInverse {
                rows,
                values: self.a.values,
                sizes: self.measures.sizes.view(),
                weights: self.measures.weights.view(),
                couplings: self.measures.couplings.view(),
                block_dim: self.a.shape.row_block_dim,
                is_finest: self.is_finest,
                is_hermitian: self.rules.is_hermitian,
                limits: kernels::PivotLimits {
                    sign: self.rules.sign,
                    noise: self.rules.noise,
                    wrong_sign_noise: self.rules.wrong_sign_noise,
                },
                inflation: INFLATION,
                empty_inverse: self.empty_inverse(),
                blocks: blocks.view_mut(),
                inverses: inverses.view_mut(),
                summary,
            };
            cx.launch_kernel(instance::<T>(kernels::INVERT_NODES), threads, &arguments)
        })?;
        Ok(Pivots(summary))
    }

    fn on_cpu(&self, blocks: &mut [T], inverses: &mut [T]) -> Pivots {
        let size = self.a.shape.block_size();
        let [blocks, inverses] = [blocks, inverses].map(|all| all.chunks_mut(TASK_NODES * size));
        let parts = blocks.zip(inverses).enumerate();
        let found = map_parts(parts, |(part, (blocks, inverses))| {
            let pairs = blocks.chunks_mut(size).zip(inverses.chunks_mut(size));
            let found = (part * TASK_NODES..).zip(pairs).map(|(node, pair)| {
                let (block, inverse) = pair;
                self.load(node, block);
                inverse.copy_from_slice(block);
                self.invert(node, inverse)
            });
            found.fold(Pivots::default(), Pivots::merge)
        });
        found.fold(Pivots::default(), Pivots::merge)
    }

    fn load(&self, node: usize, block: &mut [T]) {
        let n = self.a.shape.row_block_dim;
        match NodeRows::whole(self.a.pattern()).host().find(node, node) {
            Some(own) => block.copy_from_slice(&self.a.values.host()[own * n * n..][..n * n]),
            None => block.fill(T::zero()),
        }
        if self.rules.is_hermitian {
            return;
        }
        let sign = self.rules.sign;
        for (unknown, entry) in (node * n..).zip(block.iter_mut().step_by(n + 1)) {
            let own = entry.to_complex();
            let lack = INFLATION * self.measures.couplings.host()[unknown]
                - (sign * own.re).max(own.im.abs());
            if lack > 0.0 && self.measures.weights.host()[unknown] != 0.0 {
                *entry = *entry + from_real(sign * lack);
            }
        }
    }

    fn invert(&self, node: usize, a: &mut [T]) -> Pivots {
        let n = self.a.shape.row_block_dim;
        let mut found = Pivots::default();
        let mut pivot_row = [T::zero(); LARGEST_NODE];
        for k in 0..n {
            let size = self.measures.sizes.host()[node * n + k];
            let is_signed = !self.is_finest || self.measures.weights.host()[node * n + k] != 0.0;
            if let Some(pivot) = self.rules.judge(a[k * (n + 1)], size, is_signed) {
                found = found.merge(pivot);
                eliminate(a, k, &mut pivot_row[..n]);
                continue;
            }
            clear_unknown(a, n, k);
            if self.is_finest && size == 0.0 {
                a[k * (n + 1)] = from_real(self.empty_inverse());
            }
        }
        found
    }
}

/// One step of Gauss-Jordan inversion in place, on pivot k. The scratch is as long as a row.
#[inline(always)]
pub(super) fn eliminate<T: Scalar>(a: &mut [T], k: usize, pivot_row: &mut [T]) {
    let n = pivot_row.len();
    let reciprocal = quotient(T::one(), std::mem::replace(&mut a[k * (n + 1)], T::one()));
    for (scaled, &value) in pivot_row.iter_mut().zip(&a[k * n..]) {
        *scaled = value * reciprocal;
    }
    for row in a.chunks_exact_mut(n) {
        let factor = std::mem::replace(&mut row[k], T::zero());
        for (value, &scaled) in row.iter_mut().zip(&*pivot_row) {
            *value = *value - factor * scaled;
        }
    }
    a[k * n..][..n].copy_from_slice(pivot_row);
}

/// Zeroes row and column k of an n x n matrix, so that the inverse leaves that unknown out.
pub(super) fn clear_unknown<T: Scalar>(a: &mut [T], n: usize, k: usize) {
    for i in 0..n {
        a[k * n + i] = T::zero();
        a[i * n + k] = T::zero();
    }
}
