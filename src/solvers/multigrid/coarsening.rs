//! The step from one level to the next: its patterns, which are kept, and its values.
//!
//! The coarse matrix is R A P. For a Hermitian matrix R is the adjoint of P. Otherwise it is the
//! adjoint of what P would be for the adjoint of A, as in Sala and Tuminaro's Petrov-Galerkin method.

use std::ops::ControlFlow::{self, Break, Continue};

use super::aggregates::Aggregates;
use super::description::Stop;
use super::nodes::NodeRows;
use super::prolongator::{LONGEST_ROW, Neighbourhoods, ProlongatorPattern, Smoothing};
use super::restriction::Restriction;
use super::rows::RowMeasures;
use super::strength::Connections;
use super::tentative::{Modes, Orthogonalization};
use crate::device::{Array, Context, View};
use crate::error::Result;
use crate::matrix::{BlockRows, Pattern};
use crate::ops::spgemm::{KeptProduct, Operands};
use crate::scalar::Scalar;

/// A P and the coarse matrix may have so many times the blocks of A. Meshes give about 1.2 and 0.5.
/// Graphs in which all nodes are near each other give far more, and then get a P that is not smoothed.
const MOST_PRODUCT_GROWTH: usize = 3;
const MOST_COARSE_GROWTH: usize = 1;

/// Patterns of up to so many blocks cost too little to be worth that.
const SMALL_PATTERN: usize = 1 << 14;

pub(super) struct Coarsening<T: Scalar> {
    pub labels: Array<i32>,
    prolongator: ProlongatorPattern,
    restriction: Restriction,
    /// A P, and R times that.
    half_product: KeptProduct<T>,
    coarse: KeptProduct<T>,
    pub is_smoothed: bool,
}

/// A level as its coarsening needs it.
pub(super) struct Fine<'a, T> {
    pub a: BlockRows<'a, T>,
    pub measures: &'a RowMeasures,
    /// They are absent for a Hermitian matrix.
    pub mirrors: View<'a, i32>,
    pub modes: &'a Modes<T>,
    /// That of the diagonal.
    pub sign: f64,
}

/// The values of the two transfers, and what the next level starts from.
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
        let a = fine.a.pattern();
        let rows = NodeRows::new(a);
        let connections = Connections::new(cx, fine)?;
        let aggregates = Aggregates::new(cx, rows, fine.measures.weights.view(), &connections)?;
        if aggregates.count == 0 {
            return Ok(Break(Stop::NoStrongConnection));
        }
        // An aggregate has two nodes or more, unless its root's connections are strong only one way.
        if 4 * aggregates.count > 3 * rows.count() {
            return Ok(Break(Stop::NoShrinking));
        }
        for longest_row in [LONGEST_ROW, 1] {
            let neighbourhoods = Neighbourhoods {
                rows,
                grades: connections.grades.view(),
                aggregates: &aggregates,
                longest_row,
            };
            let prolongator = neighbourhoods.pattern(cx, fine.modes.count)?;
            let p = prolongator.pattern.view();
            let limit = |growth: usize| (growth * a.blocks()).max(SMALL_PATTERN);
            let Some(half_product) = KeptProduct::new(cx, a, p, limit(MOST_PRODUCT_GROWTH))? else {
                continue;
            };
            let restriction = Restriction::new(cx, p)?;
            let r = restriction.pattern.view();
            let most = limit(MOST_COARSE_GROWTH);
            let coarse = KeptProduct::new(cx, r, half_product.pattern(), most)?;
            if let Some(coarse) = coarse {
                return Ok(Continue(Self {
                    labels: aggregates.labels,
                    prolongator,
                    restriction,
                    half_product,
                    coarse,
                    is_smoothed: longest_row > 1,
                }));
            }
        }
        unreachable!("with one block in each row of P, no product has more blocks than A")
    }

    pub fn prolongator(&self) -> Pattern<'_> {
        self.prolongator.pattern.view()
    }

    pub fn restriction(&self) -> Pattern<'_> {
        self.restriction.pattern.view()
    }

    pub fn longest_restriction_row(&self) -> usize {
        self.restriction.longest_row
    }

    pub fn coarse(&self) -> Pattern<'_> {
        self.coarse.pattern()
    }

    pub fn bytes(&self) -> usize {
        self.labels.bytes()
            + self.prolongator.pattern.bytes()
            + self.prolongator.slots.bytes()
            + self.restriction.bytes()
            + self.half_product.bytes()
            + self.coarse.bytes()
    }

    /// `inverses` are those of the diagonal blocks, and `damping` is omega.
    pub fn values(
        &self,
        cx: &Context<'_>,
        fine: &Fine<'_, T>,
        inverses: View<'_, T>,
        damping: f64,
    ) -> Result<Coarse<T>> {
        let orthogonalization = Orthogonalization {
            modes: fine.modes,
            sizes: fine.measures.sizes.view(),
            labels: self.labels.view(),
            restriction: self.restriction(),
        };
        let tentative = orthogonalization.run(cx)?;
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
        let prolongator = smoothing.values(cx)?;
        let adjoint = |p: &Array<T>| {
            let p = self.prolongator().with_values(p.view());
            self.restriction.adjoint(cx, p)
        };
        let restriction = match fine.mirrors.present() {
            None => adjoint(&prolongator)?,
            Some(mirrors) => {
                let of_adjoint = Smoothing {
                    mirrors,
                    ..smoothing
                };
                adjoint(&of_adjoint.values(cx)?)?
            }
        };
        let half_product = self.half_product.values(
            cx,
            Operands {
                a: fine.a,
                b: self.prolongator().with_values(prolongator.view()),
            },
        )?;
        let values = self.coarse.values(
            cx,
            Operands {
                a: self.restriction().with_values(restriction.view()),
                b: (self.half_product.pattern()).with_values(half_product.view()),
            },
        )?;
        Ok(Coarse {
            prolongator,
            restriction,
            values,
            modes: tentative.coarse_modes,
            sizes: tentative.coarse_sizes,
        })
    }
}
