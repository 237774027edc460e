//! One pass down the levels, which fills a cycle.

use super::coarsening::{Coarse, Fine};
use super::coarsest::{DenseInverse, LARGEST_DENSE};
use super::cycle::{Cycle, Scaled};
use super::description::{LevelSummary, Stop};
use super::diagonal::{Diagonal, Inversion, PivotRules, Pivots};
use super::gathering::Gathering;
use super::ghosts::{Layer, LevelRows};
use super::nodes::OwnedPattern;
use super::prolongator::LONGEST_ROW;
use super::rows::RowMeasures;
use super::set_up::Skeleton;
use super::smoother::Smoother;
use super::symmetry::Mirrors;
use super::tentative::Modes;
use crate::device::{Array, Context, OptionalArray};
use crate::error::Result;
use crate::scalar::Scalar;

/// A level's matrix, and what is known of it before it is added to the cycle.
pub(super) struct Level<'a, T> {
    pub a: LevelRows<'a, T>,
    pub measures: RowMeasures,
    pub mirrors: Option<Array<i32>>,
    pub modes: Modes<T>,
}

/// What a pass leaves beside the cycle.
#[derive(Default)]
pub(super) struct Findings {
    pub levels: Vec<LevelSummary>,
    /// The depth and the whole pattern of the level that was gathered, if one was.
    pub gathered: Option<(usize, OwnedPattern)>,
    /// The pattern of the last level's inverse, if it has one.
    pub dense: Option<OwnedPattern>,
}

pub(super) struct Descent<'a, T: Scalar> {
    pub cx: &'a Context<'a>,
    pub skeleton: &'a mut Skeleton<T>,
    pub rules: PivotRules,
    pub cycle: &'a mut dyn Cycle<T>,
    pub pivots: Pivots,
    pub findings: Findings,
}

impl<T: Scalar> Descent<'_, T> {
    /// Adds a level and all below it.
    pub fn add(&mut self, depth: usize, level: Level<'_, T>, diagonal: &Diagonal<T>) -> Result<()> {
        let Self { cx, rules, .. } = *self;
        cx.check_cancelled()?;
        let a = level.a;
        if let Some((gathering, layer)) = a.gathering().zip(a.layer) {
            return self.add_gathered(depth, level, gathering, layer);
        }
        self.findings.levels.push(LevelSummary {
            rows: a.unknowns(),
            block_dim: a.block_dim(),
            entries: a.ranks().sum(a.own.pattern().entries())?,
            is_distributed: a.layer.is_some(),
            is_smoothed: true,
        });
        if a.unknowns() <= LARGEST_DENSE {
            let inverse =
                DenseInverse::new(cx, a.all, (&level.measures, diagonal), rules, depth == 0)?;
            self.pivots = self.pivots.merge(inverse.pivots);
            self.skeleton.stop = Some(Stop::Small);
            let rows = inverse.pattern.view().with_values(inverse.values.view());
            self.cycle.add_inverse(cx, rows)?;
            self.findings.dense = Some(inverse.pattern);
            return Ok(());
        }

        let inverses = diagonal.inverses.view();
        let scaled = Scaled {
            left: inverses,
            columns: a.layer,
            ..Scaled::plain(a.own, level.measures.longest_row())
        };
        self.cycle.add_level(cx, scaled)?;
        let smoother = Smoother::new(a.own.pattern(), &level.measures, rules.is_hermitian, || {
            self.cycle.estimate_radius(cx, a.own.pattern())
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
            return Ok(());
        };
        self.findings.levels[depth].is_smoothed = coarsening.is_smoothed;
        let Coarse {
            prolongator,
            restriction,
            values,
            modes,
            sizes,
        } = coarsening.values(cx, &fine, inverses, smoother.damping)?;
        drop(level);

        let products = &coarsening.products;
        let coarse = LevelRows::new(
            cx,
            products.coarse().with_values(values.view()),
            products.layer(),
        )?;
        let (coarse, coarse_diagonal) = self.measure(depth + 1, coarse, modes, Some(sizes))?;
        let p = coarsening.prolongator().with_values(prolongator.view());
        let p = Scaled {
            columns: products.layer(),
            ..Scaled::plain(p, LONGEST_ROW)
        };
        let unit = a.all.shape.block_size();
        let blocks = a
            .layer
            .map(|layer| layer.halo.extended(cx, diagonal.blocks.view(), unit));
        let blocks = blocks.transpose()?;
        let r = Scaled {
            left: coarse_diagonal.inverses.view(),
            matrix: products
                .restriction
                .pattern
                .view()
                .with_values(restriction.view()),
            right: blocks.as_ref().unwrap_or(&diagonal.blocks).view(),
            longest_row: products.restriction.longest_row,
            columns: a.layer,
        };
        self.cycle.add_transfers(cx, p, r)?;
        drop((prolongator, restriction, blocks));
        self.add(depth + 1, coarse, &coarse_diagonal)
    }

    fn add_gathered(
        &mut self,
        depth: usize,
        level: Level<'_, T>,
        gathering: Gathering,
        layer: &Layer,
    ) -> Result<()> {
        let cx = self.cx;
        let (pattern, values) = gathering.matrix(cx, level.a, layer)?;
        let modes = Modes {
            values: gathering.items(cx, level.modes.values.view(), level.modes.count)?,
            count: level.modes.count,
        };
        let sizes = (depth > 0).then(|| gathering.items(cx, level.measures.sizes.view(), 1));
        drop(level);
        let whole = LevelRows::new(cx, pattern.view().with_values(values.view()), None)?;
        let (whole, diagonal) = self.measure(depth, whole, modes, sizes.transpose()?)?;
        self.cycle.gather_next_level(gathering);
        self.add(depth, whole, &diagonal)?;
        self.findings.gathered = Some((depth, pattern));
        Ok(())
    }

    /// The finest level comes without sizes.
    fn measure<'a>(
        &mut self,
        depth: usize,
        a: LevelRows<'a, T>,
        modes: Modes<T>,
        sizes: Option<Array<f64>>,
    ) -> Result<(Level<'a, T>, Diagonal<T>)> {
        let Self { cx, rules, .. } = *self;
        let measures = RowMeasures::new(cx, a, sizes, self.skeleton.labels(depth, a))?;
        let inversion = Inversion {
            a: a.own,
            measures: &measures,
            rules,
            is_finest: depth == 0,
        };
        let diagonal = inversion.run(cx)?;
        self.pivots = self.pivots.merge(diagonal.pivots);
        let mirrors = (!rules.is_hermitian).then(|| Mirrors::new(cx, a.all.pattern()));
        let level = Level {
            a,
            measures,
            mirrors: mirrors.transpose()?.map(|own| own.places),
            modes,
        };
        Ok((level, diagonal))
    }
}
