//! The step from one level to the next: its patterns, which are kept, and its values.
//!
//! The coarse matrix is R A P. For a Hermitian matrix R is the adjoint of P. Otherwise it is the
//! adjoint of what P would be for the adjoint of A, as in Sala and Tuminaro's Petrov-Galerkin method.
//! Aggregates lie within ranks where they can, but P is smoothed across them.

use std::ops::ControlFlow::{self, Break, Continue};

use super::aggregates::Aggregates;
use super::description::Stop;
use super::galerkin::Products;
use super::ghosts::LevelRows;
use super::prolongator::{LONGEST_ROW, Neighbourhoods, ProlongatorPattern, Smoothing};
use super::rows::RowMeasures;
use super::spanning::join_across_ranks;
use super::strength::Connections;
use super::tentative::{Modes, Orthogonalization};
use crate::device::{Array, Context, View};
use crate::error::Result;
use crate::matrix::Pattern;
use crate::ranks::Numbering;
use crate::scalar::Scalar;

/// Aggregates span ranks if they would otherwise have fewer nodes than this on average. With 2, a
/// scattered grid's hierarchy on five ranks was three times as large.
const LEAST_SHRINKING: usize = 3;

pub(super) struct Coarsening<T: Scalar> {
    pub labels: Array<i32>,
    prolongator: ProlongatorPattern,
    pub products: Products<T>,
    pub is_smoothed: bool,
    /// Whether an aggregate may have nodes of other ranks.
    spans_ranks: bool,
}

/// A level as its coarsening needs it.
pub(super) struct Fine<'a, T> {
    pub a: LevelRows<'a, T>,
    pub measures: &'a RowMeasures,
    /// They are absent for a Hermitian matrix.
    pub mirrors: View<'a, i32>,
    pub modes: &'a Modes<T>,
    /// That of the diagonal.
    pub sign: f64,
}

/// The values of the two transfers, and what the next level starts from. All but the restriction and the
/// sizes go on with those of ghosts.
pub(super) struct Coarse<T> {
    pub prolongator: Array<T>,
    pub restriction: Array<T>,
    pub values: Array<T>,
    pub modes: Modes<T>,
    pub sizes: Array<f64>,
}

impl<T: Scalar> Coarsening<T> {
    /// Gives the reason instead if a coarser level would not help.
    pub fn attempt(cx: &Context<'_>, fine: &Fine<'_, T>) -> Result<ControlFlow<Stop, Self>> {
        let ranks = fine.a.ranks();
        let mut connections = Connections::new(cx, fine)?;
        let weights = fine.measures.weights.view();
        let mut aggregates = Aggregates::new(cx, fine.a.own_nodes(), weights, &connections)?;
        let total = ranks.sum(aggregates.count)?;
        if total == 0 {
            return Ok(Break(Stop::NoStrongConnection));
        }
        let nodes = fine.a.unknowns() / fine.a.block_dim();
        let spans_ranks = ranks.are_several() && LEAST_SHRINKING * total > nodes;
        let numbering = fine.a.layer.map(|layer| match spans_ranks {
            true => join_across_ranks(cx, fine.a, layer, &mut aggregates, &mut connections),
            false => aggregates.label_ghosts(cx, layer),
        });
        let numbering = numbering.transpose()?;
        let total = numbering
            .as_ref()
            .map_or(total, |own| own.partition.total());
        // An aggregate has two nodes or more, unless its root's connections are strong only one way.
        if 4 * total > 3 * nodes {
            return Ok(Break(Stop::NoShrinking));
        }
        for longest_row in [LONGEST_ROW, 1] {
            let neighbourhoods = Neighbourhoods {
                rows: fine.a.own_nodes(),
                grades: connections.grades.view(),
                labels: aggregates.labels.view(),
                aggregates: numbering
                    .as_ref()
                    .map_or(aggregates.count, Numbering::count),
                longest_row,
            };
            let prolongator = neighbourhoods.pattern(cx, fine.modes.count)?;
            let products =
                Products::new(cx, fine.a, prolongator.pattern.view(), numbering.clone())?;
            if let Some(products) = products {
                return Ok(Continue(Self {
                    labels: aggregates.labels,
                    prolongator,
                    products,
                    is_smoothed: longest_row > 1,
                    spans_ranks,
                }));
            }
        }
        unreachable!("with one block in each row of P, no product has more blocks than A")
    }

    pub fn prolongator(&self) -> Pattern<'_> {
        self.prolongator.pattern.view()
    }

    pub fn bytes(&self) -> usize {
        self.labels.bytes()
            + self.prolongator.pattern.bytes()
            + self.prolongator.slots.bytes()
            + self.products.bytes()
    }

    /// `inverses` are those of the diagonal blocks, and `damping` is omega.
    pub fn values(
        &self,
        cx: &Context<'_>,
        fine: &Fine<'_, T>,
        inverses: View<'_, T>,
        damping: f64,
    ) -> Result<Coarse<T>> {
        let own_sizes = fine.measures.sizes.view();
        let all_sizes = (fine.a.layer.filter(|_| self.spans_ranks))
            .map(|layer| layer.halo.extended(cx, own_sizes, fine.a.block_dim()))
            .transpose()?;
        let orthogonalization = Orthogonalization {
            modes: fine.modes,
            sizes: all_sizes.as_ref().map_or(own_sizes, Array::view),
            labels: self.labels.view(),
            restriction: self.products.restriction.pattern.view(),
        };
        let mut tentative = orthogonalization.run(cx)?;
        if let Some(coarse) = self.products.layer() {
            for own in [
                &mut tentative.combinations,
                &mut tentative.coarse_modes.values,
            ] {
                *own = coarse
                    .halo
                    .extended(cx, own.view(), fine.modes.count.pow(2))?;
            }
        }
        let smoothing = Smoothing {
            a: fine.a,
            mirrors: View::default(),
            inverses,
            labels: self.labels.view(),
            modes: fine.modes,
            combinations: tentative.combinations.view(),
            damping,
            target: &self.prolongator,
        };
        let products = &self.products;
        let smoothed =
            |smoothing: Smoothing<'_, T>| products.with_ghost_rows(cx, smoothing.values(cx)?);
        let prolongator = smoothed(smoothing)?;
        let p = products.with_ghosts(self.prolongator());
        let adjoint = |values: &Array<T>| {
            products
                .restriction
                .adjoint(cx, p.with_values(values.view()))
        };
        let restriction = match fine.mirrors.present() {
            None => adjoint(&prolongator)?,
            Some(mirrors) => adjoint(&smoothed(Smoothing {
                mirrors,
                ..smoothing
            })?)?,
        };
        let p = p.with_values(prolongator.view());
        let values = products.values(cx, restriction.view(), fine.a.own, p)?;
        Ok(Coarse {
            prolongator,
            restriction,
            values,
            modes: tentative.coarse_modes,
            sizes: tentative.coarse_sizes,
        })
    }
}
