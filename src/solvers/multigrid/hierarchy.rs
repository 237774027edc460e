//! A hierarchy as an operator, which follows its matrix.

use std::sync::Arc;
use std::time::Duration;

use super::cycle::{LevelPatterns, new_cycle};
use super::descent::Findings;
use super::description::Description;
use super::nodes::OwnedPattern;
use super::recipe::Recipe;
use super::set_up::{Skeleton, Values, set_up};
use crate::device::{Array, Context, OptionalArray, View, ViewMut};
use crate::error::Result;
use crate::matrix::cache::Derived;
use crate::matrix::{Pattern, Storage};
use crate::operator::{Operator, streaming_cost};
use crate::ops::convert::KeptRows;
use crate::ops::locality::Renumbering;
use crate::scalar::Scalar;

pub(crate) struct Hierarchy<T: Scalar> {
    matrix: Arc<Storage>,
    recipe: Recipe<T>,
    /// The finest level's pattern, where it is not the matrix's own.
    finest: KeptRows<T>,
    skeleton: Skeleton<T>,
    values: Values<T>,
    /// If the nodes are renumbered, room for a cycle's inputs and then its results.
    renumbered_vectors: Option<Array<T>>,
}

impl<T: Scalar> Hierarchy<T> {
    /// The matrix is square, and the recipe suits it.
    pub fn new(cx: &Context<'_>, matrix: &Arc<Storage>, recipe: &Recipe<T>) -> Result<Self> {
        let mut skeleton = Skeleton::new(true);
        let (finest, values) = set_up(cx, matrix, recipe, &mut skeleton)?;
        let mut hierarchy = Self {
            matrix: Arc::clone(matrix),
            recipe: Recipe {
                block_dim: Some(finest.shape.row_block_dim),
                ..recipe.clone()
            },
            finest,
            skeleton,
            values,
            renumbered_vectors: None,
        };
        hierarchy.reserve(cx)?;
        Ok(hierarchy)
    }

    /// The unknowns of a node of the matrix.
    pub fn block_dim(&self) -> usize {
        self.finest.shape.row_block_dim
    }

    pub fn description(&self, cx: &Context<'_>) -> Result<Description> {
        let finest = self.finest.view(cx, &self.matrix)?.pattern();
        Ok(Description {
            levels: self.values.findings.levels.clone(),
            ranks: self.recipe.ranks().count(),
            stop: self.skeleton.stop.expect("the set-up has ended"),
            is_renumbered: self.skeleton.renumbering().is_some(),
            is_hermitian: self.skeleton.is_hermitian,
            mode_count: self.recipe.mode_count(finest),
            cycle_type: self.values.cycle.element(),
            bytes: self.bytes(),
        })
    }

    fn bytes(&self) -> usize {
        let coarsenings = self.skeleton.coarsenings.iter();
        let Findings {
            dense, gathered, ..
        } = &self.values.findings;
        self.finest.bytes()
            + self
                .recipe
                .modes
                .as_ref()
                .map_or(0, |(modes, _)| modes.bytes())
            + coarsenings.map(|own| own.bytes()).sum::<usize>()
            + self.skeleton.renumbering().map_or(0, Renumbering::bytes)
            + self.renumbered_vectors.bytes()
            + self.values.cycle.bytes()
            + self.values.inverses.bytes()
            + dense.as_ref().map_or(0, OwnedPattern::bytes)
            + gathered.as_ref().map_or(0, |(_, pattern)| pattern.bytes())
    }

    /// Makes room for a cycle on one right-hand side.
    fn reserve(&mut self, cx: &Context<'_>) -> Result<()> {
        self.reserve_renumbered(cx, 1)?;
        let [nodes, blocks] = self.values.own_finest;
        let finest = self
            .finest
            .view(cx, &self.matrix)?
            .pattern()
            .first_rows(nodes, blocks);
        let patterns = level_patterns(finest, &self.skeleton, &self.values.findings);
        self.values.cycle.reserve(cx, &patterns, 1)
    }

    fn reserve_renumbered(&mut self, cx: &Context<'_>, count: usize) -> Result<()> {
        let length = 2 * count * self.rows();
        self.renumbered_vectors.take_if(|own| own.len() != length);
        if self.skeleton.renumbering().is_some() && self.renumbered_vectors.is_none() {
            self.renumbered_vectors = Some(cx.array(length)?);
        }
        Ok(())
    }
}

fn level_patterns<'a, T: Scalar>(
    finest: Pattern<'a>,
    skeleton: &'a Skeleton<T>,
    findings: &'a Findings,
) -> Vec<LevelPatterns<'a>> {
    let mut a = finest;
    let mut patterns = Vec::with_capacity(skeleton.coarsenings.len() + 1);
    for coarsening in &skeleton.coarsenings {
        let restriction = coarsening.products.restriction.pattern.view();
        let transfers = Some([coarsening.prolongator(), restriction]);
        patterns.push(LevelPatterns { a, transfers });
        a = coarsening.products.own_coarse();
    }
    patterns.push(LevelPatterns { a, transfers: None });
    if let Some((depth, whole)) = &findings.gathered {
        patterns[*depth].a = whole.view();
    }
    if let Some(inverse) = &findings.dense {
        patterns[skeleton.coarsenings.len()].a = inverse.view();
    }
    patterns
}

impl<T: Scalar> Derived for Hierarchy<T> {
    fn uses_values(&self) -> bool {
        true
    }

    fn take_values(&mut self, cx: &Context<'_>, matrix: &Storage) -> Result<()> {
        // The old values go first, since both at once could double the memory. If this fails, the
        // hierarchy is dropped.
        self.values.cycle = new_cycle(false, 1.0);
        (self.finest, self.values) = set_up(cx, matrix, &self.recipe, &mut self.skeleton)?;
        self.reserve(cx)
    }
}

impl<T: Scalar> Operator<T> for Hierarchy<T> {
    fn rows(&self) -> usize {
        self.matrix.rows()
    }

    fn cols(&self) -> usize {
        self.matrix.rows()
    }

    fn apply(&mut self, cx: &Context<'_>, x: View<'_, T>, y: ViewMut<'_, T>) -> Result<()> {
        self.apply_to_columns(cx, x, y, 1)
    }

    fn apply_to_columns(
        &mut self,
        cx: &Context<'_>,
        x: View<'_, T>,
        mut y: ViewMut<'_, T>,
        count: usize,
    ) -> Result<()> {
        let rows = self.rows();
        if rows == 0 && self.recipe.shared.is_none() {
            return Ok(());
        }
        self.reserve_renumbered(cx, count)?;
        let [nodes, blocks] = self.values.own_finest;
        let finest = self
            .finest
            .view(cx, &self.matrix)?
            .pattern()
            .first_rows(nodes, blocks);
        let patterns = level_patterns(finest, &self.skeleton, &self.values.findings);
        let inverses = self.values.inverses.view();
        let cycle = &mut self.values.cycle;
        cycle.reserve(cx, &patterns, count)?;
        let (Some(renumbering), Some(vectors)) =
            (self.skeleton.renumbering(), &mut self.renumbered_vectors)
        else {
            return cycle.apply(cx, &patterns, inverses, x, y);
        };

        // The caller's vectors may each be longer than the rows.
        let column = |number: usize, length: usize| {
            let first = number * (length / count);
            first..first + rows
        };
        let (mut inputs, mut results) = vectors.view_mut().split_at(count * rows);
        for number in 0..count {
            let input = inputs.by_ref().slice(column(number, count * rows));
            renumbering.to_new(cx, x.slice(column(number, x.len())), input)?;
        }
        cycle.apply(cx, &patterns, inverses, inputs.view(), results.by_ref())?;
        for number in 0..count {
            let result = results.view().slice(column(number, count * rows));
            let place = column(number, y.len());
            renumbering.to_old(cx, result, y.by_ref().slice(place))?;
        }
        Ok(())
    }

    fn is_rounded(&self) -> bool {
        true
    }

    fn describe(&self, cx: &Context<'_>) -> Result<String> {
        Ok(self.description(cx)?.to_string())
    }

    /// A cycle reads most of the hierarchy about twice, in six launches a level.
    fn cost(&self) -> Duration {
        let launches = 6 * (self.skeleton.coarsenings.len() as u32 + 1);
        streaming_cost(2 * self.bytes()) + streaming_cost(0) * launches
    }
}
