//! The set-up, from the finest level down.
//!
//! One pass serves the first set-up and new values. It makes a level's coarsening where it has none, and
//! otherwise keeps the aggregates and every pattern.

use std::ops::ControlFlow::{Break, Continue};
use std::sync::Arc;

use super::coarsening::{Coarsening, Fine};
use super::coarsest::LARGEST_DENSE;
use super::cycle::{Cycle, new_cycle};
use super::descent::{Descent, Findings, Level};
use super::description::Stop;
use super::diagonal::{Inversion, PivotRules, untreatable};
use super::finest::{finest_rows, with_symmetric_pattern};
use super::ghosts::LevelRows;
use super::recipe::Recipe;
use super::rows::RowMeasures;
use super::shared_finest::shared_rows;
use super::smoother::is_dominant;
use super::symmetry::{Mirrors, is_hermitian};
use super::tentative::Modes;
use crate::arithmetic::Precision;
use crate::device::{Array, Context, View};
use crate::error::Result;
use crate::matrix::Storage;
use crate::ops::convert::KeptRows;
use crate::ops::locality::Renumbering;
use crate::primitives::vectors::typed::power_of_two;
use crate::scalar::Scalar;

/// Rounding to single precision adds an error whose energy is about 1e-7 times the root of the
/// condition number, beside the correction's. So the cycle is narrowed only while no pivot falls below
/// this share of its size, and while the diagonal spans no more than floats can hold beside that.
const LEAST_NARROW_PIVOT: f64 = 1e-10;
const WIDEST_NARROW_DIAGONAL: f64 = 1e16;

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
    /// The block rows of the finest level that are the rank's own, and their blocks.
    pub own_finest: [usize; 2],
    pub findings: Findings,
    least_pivot: f64,
}

/// Forms all values, and whatever the skeleton lacks.
pub(super) fn set_up<T: Scalar>(
    cx: &Context<'_>,
    matrix: &Storage,
    recipe: &Recipe<T>,
    skeleton: &mut Skeleton<T>,
) -> Result<(KeptRows<T>, Values<T>)> {
    let ranks = recipe.ranks();
    let (mut rows, layer) = match &recipe.shared {
        Some(shared) => shared_rows(cx, shared, recipe).map(|(rows, layer)| (rows, Some(layer)))?,
        None => (finest_rows::<T>(cx, matrix, recipe)?, None),
    };
    if skeleton.renumbering.is_none() && layer.is_none() {
        let renumbering = Renumbering::new(cx, rows.view().pattern())?;
        skeleton.renumbering = Some(renumbering);
    }
    let mut given_modes = recipe.modes.clone().map(|(modes, _)| modes);
    if let Some(renumbering) = skeleton.renumbering() {
        rows = renumbering.rows(cx, rows.view())?;
        if let Some(modes) = &mut given_modes {
            let mut moved = cx.array(modes.len())?;
            renumbering.to_new(cx, modes.view(), moved.view_mut())?;
            *modes = moved.into();
        }
    }

    let mut may_narrow = !Precision::of::<T>().is_single;
    loop {
        let a = LevelRows::new(cx, rows.view(), layer.as_ref())?;
        may_narrow &= a.unknowns() > LARGEST_DENSE && a.gathering().is_none();
        let measures = RowMeasures::new(cx, a, None, skeleton.labels(0, a))?;
        let rules = judge_matrix(cx, a, &measures, skeleton.renumbering())?;
        if rules.is_hermitian != skeleton.is_hermitian {
            *skeleton = Skeleton {
                renumbering: skeleton.renumbering.take(),
                ..Skeleton::new(rules.is_hermitian)
            };
        }
        let mirrors = (!rules.is_hermitian).then(|| Mirrors::new(cx, a.all.pattern()));
        let mirrors = mirrors.transpose()?;
        if ranks.any(mirrors.as_ref().is_some_and(|own| !own.are_all_stored))? {
            // The restriction reads each block's mirror image, so start again with all of them.
            drop((measures, mirrors));
            rows = with_symmetric_pattern(cx, a.all)?;
            continue;
        }

        let [least, largest] = measures.diagonal_range();
        let is_narrowed = may_narrow && largest / least <= WIDEST_NARROW_DIAGONAL;
        let unit = power_of_two((least.sqrt() * largest.sqrt()).log2() as i32);
        let given = given_modes.as_ref().map(|modes| modes.view());
        let mode_count = recipe.mode_count(a.all.pattern());
        let weights = measures.weights.view().slice(..a.own.shape.rows());
        let mut modes = Modes::of_finest(cx, given.unwrap_or_default(), mode_count, weights)?;
        modes.values = a.with_ghosts(cx, modes.values, mode_count)?;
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
    a: LevelRows<'_, T>,
    measures: &RowMeasures,
    renumbering: Option<&Renumbering>,
) -> Result<PivotRules> {
    if let Some(mut row) = measures.zero_pivot() {
        if let Some(renumbering) = renumbering {
            let dim = a.block_dim();
            row = renumbering.old_number(cx, row / dim)? * dim + row % dim;
        }
        let row = a.first_unknown() + row;
        let reason = format!("row {row} has a zero on the diagonal, as a saddle point's rows do");
        return Err(untreatable(&reason));
    }
    let is_hermitian = !(a.ranks()).any(!is_hermitian(cx, a.all, measures.weights.view())?)?;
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
            a: finest.a.own,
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
            findings: Findings::default(),
        };
        let LevelRows { own, .. } = finest.a;
        let ranks = finest.a.ranks();
        descent.add(0, finest, &diagonal)?;
        Ok(Values {
            least_pivot: ranks.combined(descent.pivots.least_share(), f64::min)?,
            findings: descent.findings,
            cycle,
            inverses: diagonal.inverses,
            own_finest: [own.shape.block_rows, own.blocks()],
        })
    }

    /// Each node's aggregate, if the level has any. One that is gathered has them only then.
    pub fn labels(&self, depth: usize, a: LevelRows<'_, T>) -> View<'_, i32> {
        let coarsening = self
            .coarsenings
            .get(depth)
            .filter(|_| a.gathering().is_none());
        coarsening.map(|own| own.labels.view()).unwrap_or_default()
    }

    /// That of a level, which is made if it is the first that has been asked for.
    pub fn coarsening(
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
        if is_missing && is_dominant(fine.a.all.pattern(), fine.measures) {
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
