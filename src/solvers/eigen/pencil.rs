//! The problem K x = l M x as every method sees it, and the best pairs that a subspace holds.

use super::Wanted;
use super::accuracy::{Accuracy, Demands};
use super::orthogonal::InnerProduct;
use super::probes::RowSizes;
use super::space::{Block, Space};
use crate::dense::number::Number;
use crate::dense::small::{Small, rising_order};
use crate::device::{View, ViewMut};
use crate::error::{Error, Result};
use crate::operator::BoxedOperator;
use crate::primitives::vectors::typed::Map;
use crate::solvers::monitor::Monitor;

/// Why a method ended.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Ending {
    /// Every pair has met its goal, or is as near to it as rounding allows.
    Settled,
    Stalled,
    /// Another method would now be faster.
    Abandoned,
    IterationLimit,
    /// The pairs are accurate, but the inertia shows that some are missing.
    Incomplete,
}

/// Is given the iterations of one method so far, and says whether to abandon it.
pub(super) type Impatience<'a> = &'a dyn Fn(usize, &mut Monitor<'_>) -> Result<bool>;

pub(super) const PATIENT: Impatience<'static> = &|_, _| Ok(false);

/// The iterations of a call, and their limit.
pub(super) struct Iterations<'a> {
    pub monitor: Monitor<'a>,
    pub most: usize,
}

impl Iterations<'_> {
    pub fn left(&self) -> usize {
        self.most.saturating_sub(self.monitor.iterations)
    }

    /// Why a method that has taken so many of them must end, if it must.
    pub fn ending(&mut self, own: usize, impatience: Impatience<'_>) -> Result<Option<Ending>> {
        Ok(match self.left() {
            0 => Some(Ending::IterationLimit),
            _ => impatience(own, &mut self.monitor)?.then_some(Ending::Abandoned),
        })
    }
}

/// Orthonormal vectors and their values, from the most wanted on.
pub(super) struct Pairs<N> {
    pub vectors: Block<N>,
    pub accuracy: Accuracy,
}

pub(super) struct Pencil<'a, N> {
    pub space: Space<'a>,
    pub stiffness: BoxedOperator<N>,
    pub inner: InnerProduct<'a, N>,
    pub row_sizes: RowSizes<N>,
    pub mass_sizes: Option<RowSizes<N>>,
    pub wanted: Wanted,
    pub demands: Demands,
}

impl Wanted {
    /// It is least for the value that is most wanted.
    pub(super) fn rank(self, value: f64) -> f64 {
        match self {
            Self::Lowest => value,
            Self::Highest => -value,
            Self::Nearest(shift) => (value - shift).abs(),
        }
    }

    /// The direction from the wanted end into the spectrum.
    pub(super) fn inwards(self) -> f64 {
        if self == Self::Highest { -1.0 } else { 1.0 }
    }
}

/// The eigenpairs of a Hermitian matrix, from the least rank on.
pub(super) fn ranked_pairs<N: Number>(
    matrix: &Small<N>,
    rank: impl Fn(f64) -> f64,
) -> Result<(Vec<f64>, Small<N>)> {
    let (values, vectors) = matrix.eigenpairs()?;
    let order = rising_order(values.iter().map(|&value| rank(value)));
    let values = order.iter().map(|&pair| values[pair]);
    Ok((values.collect(), vectors.select_columns(&order)?))
}

impl<N: Number> Pencil<'_, N> {
    /// The size of a typical row of K over one of M.
    pub fn typical_value(&self) -> f64 {
        self.row_sizes.median / self.mass_sizes.as_ref().map_or(1.0, |sizes| sizes.median)
    }

    /// M X, unless there is no mass.
    pub fn mass_image(&mut self, x: View<'_, N>) -> Result<Option<Block<N>>> {
        let mass = self.inner.mass.as_mut();
        mass.map(|mass| self.space.image(&mut **mass, x))
            .transpose()
    }

    /// Rayleigh and Ritz's method: at most so many pairs from the span of a block, with their true residuals.
    pub fn ritz_pairs(&mut self, mut basis: Block<N>, most: usize) -> Result<Pairs<N>> {
        let space = self.space;
        self.inner.orthonormalize(&mut basis)?;
        if basis.cols() < self.demands.count {
            let problem = format!(
                "is {}, but the mass is singular and leaves only {} finite eigenvalues",
                self.demands.count,
                basis.cols()
            );
            return Err(Error::argument("count", problem));
        }
        let projected = space.gram(
            basis.all(),
            space.image(&mut *self.stiffness, basis.all())?.all(),
        )?;
        let (mut values, weights) = ranked_pairs(&projected, |value| self.wanted.rank(value))?;
        values.truncate(most);
        let vectors = space.combination(
            basis.all(),
            &weights.part(0..weights.rows, 0..values.len())?,
        )?;
        drop(basis);
        let accuracy = self.measure(values, vectors.all())?;
        Ok(Pairs { vectors, accuracy })
    }

    pub fn measure(&mut self, values: Vec<f64>, x: View<'_, N>) -> Result<Accuracy> {
        let kx = self.space.image(&mut *self.stiffness, x)?;
        let mx = self.mass_image(x)?;
        let mut residuals = self.space.zeros(values.len())?;
        let images = [kx.all(), mx.as_ref().map_or(x, Block::all)];
        self.measure_images(values, x, images, residuals.all_mut())
    }

    /// The same, given K X and M X. It writes the residuals.
    pub fn measure_images(
        &self,
        values: Vec<f64>,
        x: View<'_, N>,
        [kx, mx]: [View<'_, N>; 2],
        mut residuals: ViewMut<'_, N>,
    ) -> Result<Accuracy> {
        let space = self.space;
        space.map_columns(
            Map::Multiply,
            (x, self.row_sizes.view()),
            residuals.by_ref(),
        )?;
        let mut terms = space.lengths(residuals.view())?;
        let mut residuals = space.residual_lengths([kx, mx], &values, residuals)?;
        if self.inner.mass.is_some() {
            for (pair, length) in space.lengths(mx)?.into_iter().enumerate() {
                terms[pair] /= length;
                residuals[pair] /= length;
            }
        }
        Ok(Accuracy {
            demands: self.demands,
            values,
            residuals,
            terms,
        })
    }
}
