//! What the host and a GPU each provide: a scaled copy of the matrix, its factors, and vectors to solve on.

use super::analysis::Analysis;
use super::pivots::PivotSummary;
use super::progress::Watch;
use crate::dense::number::Number;
use crate::device::{Context, View, ViewMut};
use crate::error::Result;

/// The right-hand sides that share a pass over the factors. Mirrored in kernels/direct/solve.cuh.
pub(super) const BATCH: usize = 8;

/// The most rounds of scaling. Each halves the exponents that are left.
pub(super) const SCALING_ROUNDS: usize = 8;

/// How pivots are chosen.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Pivoting {
    /// In order, and each must be positive.
    Positive,
    /// The same for the real part of the matrix.
    PositiveRealPart,
    /// Within the fronts where that is at all possible. Refinement makes up for the growth.
    Relaxed,
    /// For stability, whatever fill that takes. Only the host does this.
    Strict,
}

impl Pivoting {
    pub fn is_positive(self) -> bool {
        matches!(self, Self::Positive | Self::PositiveRealPart)
    }
}

/// Why a factorisation stopped.
#[derive(Clone, Copy)]
pub(super) struct Breakdown {
    pub position: usize,
    /// The pivot there, which is zero or negative.
    pub pivot: f64,
}

/// What is wrong with the values. Each names its first entry.
pub(super) struct Faults {
    pub not_finite: Option<usize>,
    pub not_symmetric: Option<usize>,
}

impl Faults {
    /// The largest number stands for none.
    pub fn from_firsts(firsts: [u64; 2]) -> Self {
        let [not_finite, not_symmetric] =
            firsts.map(|first| (first != u64::MAX).then_some(first as usize));
        Self {
            not_finite,
            not_symmetric,
        }
    }
}

/// Vectors of the caller's, in the matrix's own type, with the start of each `stride` elements on.
#[derive(Clone, Copy)]
pub(super) struct Vectors<V> {
    pub bytes: V,
    pub stride: usize,
}

/// The systems that are being solved.
#[derive(Clone, Copy)]
pub(super) struct Batch {
    pub count: usize,
    /// Only LU factors are ever transposed.
    pub is_transposed: bool,
    /// Whether the caller's vectors are conjugated on their way in and out.
    pub is_conjugated: bool,
}

impl Batch {
    pub fn single(is_transposed: bool) -> Self {
        Self {
            count: 1,
            is_transposed,
            is_conjugated: false,
        }
    }
}

/// The largest sizes in one system, after a step. All but the last are scaled.
#[derive(Clone, Copy, Default)]
pub(super) struct Sizes {
    pub residual: f64,
    pub solution: f64,
    /// It is NaN if the caller's was not finite, and infinite if only the scaled one is not.
    pub right_side: f64,
    /// That of |A| |x| + |b|.
    pub terms: f64,
    /// That of a residual over its own row of those terms.
    pub row_error: f64,
    pub result: f64,
}

impl Sizes {
    // Both are mirrored in kernels/direct/system.cuh.
    pub const COUNT: usize = 6;

    /// Below this, terms lose digits as they underflow.
    pub const LEAST_TERMS: f64 = 1e-292;

    pub fn from_keys(keys: [u64; Self::COUNT]) -> Self {
        let [residual, solution, right_side, terms, row_error, result] = keys.map(f64::from_bits);
        Self {
            residual,
            solution,
            right_side,
            terms,
            row_error,
            result,
        }
    }
}

pub(super) trait Engine<N: Number> {
    /// Takes and scales the stored values of the matrix, and waits.
    fn take_values(
        &mut self,
        cx: &Context<'_>,
        analysis: &Analysis,
        stored: View<'_, u8>,
    ) -> Result<()>;

    fn check_values(&mut self, cx: &Context<'_>, analysis: &Analysis, slack: f64)
    -> Result<Faults>;

    fn factorize(
        &mut self,
        cx: &Context<'_>,
        analysis: &Analysis,
        pivoting: Pivoting,
        watch: &Watch<'_>,
    ) -> Result<Option<Breakdown>>;

    fn pivots(&self, cx: &Context<'_>, analysis: &Analysis) -> Result<PivotSummary>;

    /// Takes and scales right-hand sides.
    fn load(&mut self, cx: &Context<'_>, b: Vectors<View<'_, u8>>, batch: Batch) -> Result<()>;

    /// Takes one right-hand side of the scaled system, or else makes one of noise.
    fn load_scaled(&mut self, cx: &Context<'_>, b: Option<&[N]>) -> Result<()>;

    /// Solves for the right-hand sides, or adds a correction to the solutions whose bits are set. It then
    /// finds the residuals, and waits.
    fn step(
        &mut self,
        cx: &Context<'_>,
        analysis: &Analysis,
        batch: Batch,
        corrected: Option<u32>,
    ) -> Result<[Sizes; BATCH]>;

    /// Writes the solutions, unscaled, and waits.
    fn store(&mut self, cx: &Context<'_>, x: Vectors<ViewMut<'_, u8>>, batch: Batch) -> Result<()>;

    /// The first solution of the scaled system.
    fn store_scaled(&self, cx: &Context<'_>, x: &mut [N]) -> Result<()>;
}
