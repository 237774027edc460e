//! Extends an orthonormal basis by a block of vectors, in the inner product of the mass.
//!
//! A pass finds the block's products with the basis and with itself. From those it projects the block off the basis
//! and makes it orthonormal at once, by an eigendecomposition, as Stathopoulos and Wu's SVQB does. Passes go on until
//! one has little to remove. A direction that is lost in rounding is magnified once, and dropped if it is lost again.

use std::ops::Range;

use super::space::{Block, Space};
use crate::arithmetic::conjugate;
use crate::dense::number::Number;
use crate::dense::small::Small;
use crate::error::Result;
use crate::operator::BoxedOperator;

/// A pass is the last if every direction keeps this share of its squared length.
const ENOUGH_LEFT: f64 = 0.5;

/// A direction is lost if it keeps less than so many units of rounding.
const LEAST_LEFT: f64 = 256.0;

const MOST_PASSES: usize = 5;

pub(super) struct InnerProduct<'a, N> {
    pub space: Space<'a>,
    pub mass: Option<BoxedOperator<N>>,
    /// That of the mass's products.
    pub epsilon: f64,
}

/// The block as it was given is (basis) `projections` + (new vectors) `coupling`.
pub(super) struct Extension<N> {
    pub projections: Small<N>,
    /// It has a row for each new vector.
    pub coupling: Small<N>,
}

impl<'a, N: Number> InnerProduct<'a, N> {
    pub fn plain(space: Space<'a>) -> Self {
        Self {
            space,
            mass: None,
            epsilon: f64::EPSILON,
        }
    }

    /// The columns before `new` are orthonormal. `spare` has as many as that.
    pub fn extend(
        &mut self,
        basis: &mut Block<N>,
        new: Range<usize>,
        spare: &mut Block<N>,
    ) -> Result<Extension<N>> {
        let space = self.space;
        let old = new.start;
        let least = LEAST_LEFT * self.epsilon;
        let mut projections = Small::zeros(old, new.len())?;
        let mut coupling = Small::identity(new.len())?;
        for pass in 0..MOST_PASSES {
            let width = coupling.rows;
            let end = old + width;
            let mut weighted = basis.part(old..end);
            if let Some(mass) = &mut self.mass {
                space.apply(&mut **mass, weighted, spare.part_mut(0..width))?;
                weighted = spare.part(0..width);
            }
            let gram = space.gram(basis.part(0..end), weighted)?;
            let overlaps = gram.part(0..old, 0..width)?;
            projections.add_at((0, 0), &overlaps.times(&coupling)?);

            // What is left of the block has the Gram matrix D U S U* D, where D has the lengths that it had.
            let length = |column: usize| gram[(old + column, column)].real().max(0.0).sqrt();
            let unit = |column: usize| Some(1.0 / length(column)).filter(|unit| unit.is_finite());
            let unit = |column: usize| unit(column).unwrap_or(0.0);
            let removed = overlaps.adjoint()?.times(&overlaps)?;
            let left = Small::from_fn(width, width, |i, j| {
                (gram[(old + i, j)] - removed[(i, j)])
                    .scaled(unit(i))
                    .scaled(unit(j))
            })?;
            let (shares, directions) = left.eigenpairs()?;
            let lost = shares.partition_point(|&share| pass > 0 && share < least);
            let kept = (width - lost).min(space.dimension - old);
            let source = |column: usize| width - 1 - column;
            let root = |column: usize| shares[source(column)].max(least).sqrt();

            let transform = Small::from_fn(width, kept, |i, j| {
                directions[(i, source(j))].scaled(unit(i) / root(j))
            })?;
            let inverse = Small::from_fn(kept, width, |i, j| {
                conjugate(directions[(j, source(i))]).scaled(root(i) * length(j))
            })?;
            coupling = inverse.times(&coupling)?;
            let of_basis = overlaps.times(&transform)?;
            let weights = Small::from_fn(end, kept, |i, j| match i.checked_sub(old) {
                None => -of_basis[(i, j)],
                Some(own) => transform[(own, j)],
            })?;
            space.combine((basis.part(0..end), &weights), 0.0, spare.part_mut(0..kept))?;
            space
                .cx
                .copy(spare.part(0..kept), basis.part_mut(old..old + kept))?;
            if kept == 0 || shares[source(kept - 1)] >= ENOUGH_LEFT {
                break;
            }
        }
        Ok(Extension {
            projections,
            coupling,
        })
    }

    /// The same, but noise takes the place of what is dropped, until the space is full.
    pub fn extend_fully(
        &mut self,
        basis: &mut Block<N>,
        new: Range<usize>,
        spare: &mut Block<N>,
        seed: u64,
    ) -> Result<Extension<N>> {
        let mut extension = self.extend(basis, new.clone(), spare)?;
        let found = extension.coupling.rows;
        let missing = new.start + found..new.end.min(self.space.dimension);
        if !missing.is_empty() {
            self.space
                .set_noise(basis.part_mut(missing.clone()), seed)?;
            let added = self.extend(basis, missing, spare)?.coupling.rows;
            let mut coupling = Small::zeros(found + added, new.len())?;
            coupling.add_at((0, 0), &extension.coupling);
            extension.coupling = coupling;
        }
        Ok(extension)
    }

    /// Leaves an orthonormal basis of a block's columns.
    pub fn orthonormalize(&mut self, block: &mut Block<N>) -> Result<()> {
        let mut spare = self.space.zeros(block.cols())?;
        let extension = self.extend(block, 0..block.cols(), &mut spare)?;
        block.truncate(extension.coupling.rows);
        Ok(())
    }
}
