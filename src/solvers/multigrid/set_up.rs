//! The set-up, from the finest level down.
//!
//! One pass serves the first set-up and new values. It makes a level's coarsening where it has none, and
//! otherwise keeps the aggregates and every pattern.

use std::ops::ControlFlow::{Break, Continue};
use std::sync::Arc;

use super::coarsening::{Coarse, Coarsening, Fine};
use super::coarsest::{DenseInverse, LARGEST_DENSE};
use super::cycle::{Cycle, Scaled, new_cycle};
use super::description::Stop;
use super::diagonal::{Diagonal, Inversion, PivotRules, Pivots, untreatable};
use super::finest::{finest_rows, with_symmetric_pattern};
use super::nodes::OwnedPattern;
use super::rows::RowMeasures;
use super::smoother::{Smoother, is_dominant};
use super::symmetry::{Mirrors, is_hermitian};
use super::tentative::Modes;
use crate::arithmetic::Precision;
use crate::device::{Array, Context, OptionalArray, View};
use crate::error::Result;
use crate::matrix::{BlockRows, Pattern, Storage};
use crate::ops::convert::KeptRows;
use crate::ops::locality::Renumbering;
use crate::primitives::vectors::typed::power_of_two;
use crate::scalar::Scalar;

/// Rounding to single precision adds an error whose energy is about 1e-7 times the root of the
/// condition number, beside the correction's. So the cycle is narrowed only while no pivot falls below
/// this share of its size, and while the diagonal spans no more than floats can hold beside that.
const LEAST_NARROW_PIVOT: f64 = 1e-10;
const WIDEST_NARROW_DIAGONAL: f64 = 1e16;

/// What the caller has said about the matrix.
#[derive(Clone)]
pub(crate) struct Recipe<T> {
    pub block_dim: Option<usize>,
    /// The near-null space, row by row.
    pub modes: Option<Arc<Array<T>>>,
}

/// What new values leave as it is.
pub(super) struct Skeleton<T: Scalar> {
    /// Of the finest level's nodes, once that has been decided. Most matrices keep their own numbers.
    renumbering: Option<Option<Renumbering>>,
    pub is_hermitian: bool,
    pub coarsenings: Vec<Arc<Coarsening<T>>>,
    /// Why there are no more, once that is known.
    pub stop: Option<Stop>,
}

/// What they replace.
pub(super) struct Values<T> {
    pub cycle: Box<dyn Cycle<T>>,
    /// Those of the finest level's diagonal blocks.
    pub inverses: Array<T>,
    /// The pattern of the last level's inverse, if it has one.
    pub dense: Option<OwnedPattern>,
    pub least_pivot: f64,
}

/// A level's matrix, and what is known of it before it is added to the cycle.
struct Level<'a, T> {
    a: BlockRows<'a, T>,
    measures: RowMeasures,
    mirrors: Option<Array<i32>>,
    modes: Modes<T>,
}

impl<T: Scalar> Recipe<T> {
    pub(super) fn mode_count(&self, finest: Pattern<'_>) -> usize {
        match &self.modes {
            Some(modes) if modes.len() > 0 => modes.len() / finest.shape.rows(),
            _ => finest.shape.row_block_dim,
        }
    }
}

/// Forms all values, and whatever the skeleton lacks.
pub(super) fn set_up<T: Scalar>(
    cx: &Context<'_>,
    matrix: &Storage,
    recipe: &Recipe<T>,
    skeleton: &mut Skeleton<T>,
) -> Result<(KeptRows<T>, Values<T>)> {
    let mut rows = finest_rows::<T>(cx, matrix, recipe)?;
    if skeleton.renumbering.is_none() {
        let renumbering = Renumbering::new(cx, rows.view().pattern())?;
        skeleton.renumbering = Some(renumbering);
    }
    let mut given_modes = recipe.modes.clone();
    if let Some(renumbering) = skeleton.renumbering() {
        rows = renumbering.rows(cx, rows.view())?;
        if let Some(modes) = &mut given_modes {
            let mut moved = cx.array(modes.len())?;
            renumbering.to_new(cx, modes.view(), moved.view_mut())?;
            *modes = moved.into();
        }
    }

    let mut may_narrow = !Precision::of::<T>().is_single && matrix.rows() > LARGEST_DENSE;
    loop {
        let a = rows.view();
        let measures = RowMeasures::new(cx, a, None, skeleton.labels(0))?;
        let rules = judge_matrix(cx, a, &measures, skeleton.renumbering())?;
        if rules.is_hermitian != skeleton.is_hermitian {
            *skeleton = Skeleton {
                renumbering: skeleton.renumbering.take(),
                ..Skeleton::new(rules.is_hermitian)
            };
        }
        let mirrors = (!rules.is_hermitian).then(|| Mirrors::new(cx, a.pattern()));
        let mirrors = mirrors.transpose()?;
        if mirrors.as_ref().is_some_and(|own| !own.are_all_stored) {
            // The restriction reads each block's mirror image, so start again with all of them.
            drop((measures, mirrors));
            rows = with_symmetric_pattern(cx, a)?;
            continue;
        }

        let [least, largest] = measures.diagonal_range();
        let is_narrowed = may_narrow && largest / least <= WIDEST_NARROW_DIAGONAL;
        let unit = power_of_two((least.sqrt() * largest.sqrt()).log2() as i32);
        let given = given_modes.as_ref().map(|modes| modes.view());
        let mode_count = recipe.mode_count(a.pattern());
        let weights = measures.weights.view();
        let modes = Modes::of_finest(cx, given.unwrap_or_default(), mode_count, weights)?;
        let level = Level {
            a,
            measures,
            mirrors: mirrors.map(|own| own.places),
            modes,
        };
        let values = skeleton.values(cx, level, rules, new_cycle(is_narrowed, unit))?;
        if is_narrowed && values.least_pivot < LEAST_NARROW_PIVOT {
            // Only the coarse levels show how ill-conditioned it is. Start again in double precision.
            may_narrow = false;
            continue;
        }
        let mut finest = rows.keep();
        finest.values = None;
        return Ok((finest, values));
    }
}

/// Refuses a matrix whose diagonal shows that multigrid cannot treat it.
fn judge_matrix<T: Scalar>(
    cx: &Context<'_>,
    a: BlockRows<'_, T>,
    measures: &RowMeasures,
    renumbering: Option<&Renumbering>,
) -> Result<PivotRules> {
    if let Some(mut row) = measures.zero_pivot() {
        if let Some(renumbering) = renumbering {
            let dim = a.shape.row_block_dim;
            row = renumbering.old_number(cx, row / dim)? * dim + row % dim;
        }
        let reason = format!("row {row} has a zero on the diagonal, as a saddle point's rows do");
        return Err(untreatable(&reason));
    }
    let is_hermitian = is_hermitian(cx, a, measures.weights.view())?;
    match measures.sign() {
        Some(sign) => Ok(PivotRules::new::<T>(is_hermitian, sign)),
        None if T::TYPE.is_complex() && !is_hermitian => Ok(PivotRules::new::<T>(false, 1.0)),
        None => Err(untreatable("this one's diagonal has both signs")),
    }
}

impl<T: Scalar> Skeleton<T> {
    pub fn new(is_hermitian: bool) -> Self {
        Self {
            renumbering: None,
            is_hermitian,
            coarsenings: Vec::new(),
            stop: None,
        }
    }

    pub fn renumbering(&self) -> Option<&Renumbering> {
        self.renumbering.as_ref()?.as_ref()
    }

    fn values(
        &mut self,
        cx: &Context<'_>,
        finest: Level<'_, T>,
        rules: PivotRules,
        mut cycle: Box<dyn Cycle<T>>,
    ) -> Result<Values<T>> {
        let inversion = Inversion {
            a: finest.a,
            measures: &finest.measures,
            rules,
            is_finest: true,
        };
        let diagonal = inversion.run(cx)?;
        let mut descent = Descent {
            cx,
            skeleton: self,
            rules,
            cycle: &mut *cycle,
            pivots: diagonal.pivots,
        };
        let dense = descent.add(0, finest, &diagonal)?;
        Ok(Values {
            least_pivot: descent.pivots.least_share(),
            cycle,
            inverses: diagonal.inverses,
            dense,
        })
    }

    /// Each node's aggregate, if the level has any.
    fn labels(&self, depth: usize) -> View<'_, i32> {
        let coarsening = self.coarsenings.get(depth);
        coarsening.map(|own| own.labels.view()).unwrap_or_default()
    }

    /// That of a level, which is made if it is the first that has been asked for.
    fn coarsening(
        &mut self,
        cx: &Context<'_>,
        depth: usize,
        fine: &Fine<'_, T>,
    ) -> Result<Option<Arc<Coarsening<T>>>> {
        // No aggregate holds a node that new values have released, as from a penalty.
        if fine.measures.has_released_nodes() {
            self.coarsenings.truncate(depth);
        }
        // New values may have made a level need the coarser ones that it did without.
        let is_missing = depth == self.coarsenings.len();
        if is_missing && is_dominant(fine.a.pattern(), fine.measures) {
            self.stop = Some(Stop::Dominant);
        } else if is_missing {
            match Coarsening::attempt(cx, fine)? {
                Continue(coarsening) => self.coarsenings.push(coarsening.into()),
                Break(stop) => self.stop = Some(stop),
            }
        }
        Ok(self.coarsenings.get(depth).cloned())
    }
}

/// One pass down the levels, which fills a cycle.
struct Descent<'a, T: Scalar> {
    cx: &'a Context<'a>,
    skeleton: &'a mut Skeleton<T>,
    rules: PivotRules,
    cycle: &'a mut dyn Cycle<T>,
    pivots: Pivots,
}

impl<T: Scalar> Descent<'_, T> {
    /// Adds a level and all below it. Gives the pattern of the last one's inverse, if it has one.
    fn add(
        &mut self,
        depth: usize,
        level: Level<'_, T>,
        diagonal: &Diagonal<T>,
    ) -> Result<Option<OwnedPattern>> {
        let Self { cx, rules, .. } = *self;
        cx.check_cancelled()?;
        let a = level.a;
        if a.shape.rows() <= LARGEST_DENSE {
            let inverse = DenseInverse::new(cx, a, (&level.measures, diagonal), rules, depth == 0)?;
            self.pivots = self.pivots.merge(inverse.pivots);
            self.skeleton.stop = Some(Stop::Small);
            let rows = inverse.pattern.view().with_values(inverse.values.view());
            self.cycle.add_inverse(cx, rows)?;
            return Ok(Some(inverse.pattern));
        }

        let inverses = diagonal.inverses.view();
        let scaled = Scaled {
            left: inverses,
            ..Scaled::plain(a, level.measures.longest_row())
        };
        self.cycle.add_level(cx, scaled)?;
        let smoother = Smoother::new(a.pattern(), &level.measures, rules.is_hermitian, || {
            self.cycle.estimate_radius(cx, a.pattern())
        })?;
        self.cycle.set_weights(smoother.weights);

        let fine = Fine {
            a,
            measures: &level.measures,
            mirrors: level.mirrors.view(),
            modes: &level.modes,
            sign: rules.sign,
        };
        let Some(coarsening) = self.skeleton.coarsening(cx, depth, &fine)? else {
            return Ok(None);
        };
        let Coarse {
            prolongator,
            restriction,
            values,
            modes,
            sizes,
        } = coarsening.values(cx, &fine, inverses, smoother.damping)?;
        drop(level);

        let a = coarsening.coarse().with_values(values.view());
        let measures = RowMeasures::new(cx, a, Some(sizes), self.skeleton.labels(depth + 1))?;
        let inversion = Inversion {
            a,
            measures: &measures,
            rules,
            is_finest: false,
        };
        let coarse_diagonal = inversion.run(cx)?;
        self.pivots = self.pivots.merge(coarse_diagonal.pivots);
        let p = coarsening.prolongator().with_values(prolongator.view());
        let r = Scaled {
            left: coarse_diagonal.inverses.view(),
            matrix: coarsening.restriction().with_values(restriction.view()),
            right: diagonal.blocks.view(),
            longest_row: coarsening.longest_restriction_row(),
        };
        self.cycle.add_transfers(cx, p, r)?;
        drop((prolongator, restriction));

        let mirrors = (!rules.is_hermitian).then(|| Mirrors::new(cx, a.pattern()));
        let coarse = Level {
            a,
            measures,
            mirrors: mirrors.transpose()?.map(|own| own.places),
            modes,
        };
        self.add(depth + 1, coarse, &coarse_diagonal)
    }
}
