//! The product R A P, whose patterns are kept.
//!
//! Across ranks, each fetches its ghosts' rows of P, and then of A P. It can then form its own rows of
//! the product whole, so no sum is split between ranks.

use std::sync::Arc;

use super::ghosts::{GhostRows, Layer, LevelRows, NewColumns};
use super::restriction::Restriction;
use crate::device::{Array, Context, View};
use crate::error::Result;
use crate::matrix::{BlockRows, Pattern};
use crate::ops::spgemm::{KeptProduct, Operands};
use crate::ranks::Numbering;
use crate::scalar::Scalar;

/// A P and the coarse matrix may have so many times the blocks of A. Meshes give about 1.2 and 0.5.
/// Graphs in which all nodes are near each other give far more, and then get a P that is not smoothed.
const MOST_PRODUCT_GROWTH: usize = 3;
const MOST_COARSE_GROWTH: usize = 1;

/// A rank's thin slice coarsens more slowly than the whole would, so it may have this factor more.
const SLICE_GROWTH: usize = 2;

/// Patterns of up to so many blocks cost too little to be worth that.
const SMALL_PATTERN: usize = 1 << 14;

pub(super) struct Products<T: Scalar> {
    pub restriction: Restriction,
    /// A P, and R times that, on the rank's own rows.
    half: KeptProduct<T>,
    coarse: KeptProduct<T>,
    shared: Option<SharedProducts>,
}

/// The coarse level's layer, and three matrices with the rows of ghosts.
struct SharedProducts {
    layer: Arc<Layer>,
    prolongator: GhostRows,
    half: GhostRows,
    coarse: GhostRows,
}

impl<T: Scalar> Products<T> {
    /// Gives none if they would fill in on any rank. The numbering is that of P's columns, if the level is
    /// distributed.
    pub fn new(
        cx: &Context<'_>,
        a: LevelRows<'_, T>,
        p: Pattern<'_>,
        mut numbering: Option<Numbering>,
    ) -> Result<Option<Self>> {
        let ranks = a.ranks();
        let allowance = if ranks.are_several() { SLICE_GROWTH } else { 1 };
        let blocks = allowance * ranks.max(a.own.blocks())?;
        let product = |left: Pattern<'_>, right: Pattern<'_>, growth: usize| {
            let product = KeptProduct::new(cx, left, right, SMALL_PATTERN.max(growth * blocks))?;
            let has_filled_in = ranks.any(product.is_none())?;
            Result::Ok(product.filter(|_| !has_filled_in))
        };
        let aggregates = numbering
            .as_ref()
            .map_or(p.shape.block_cols, Numbering::own_count);
        let mut fetch = |own: Pattern<'_>| {
            let rows = a.layer.zip(numbering.as_mut()).map(|(fine, coarse)| {
                GhostRows::new(cx, own, &fine.halo, NewColumns::Admitted(coarse))
            });
            rows.transpose()
        };

        let p_rows = fetch(p)?;
        let p = p_rows.as_ref().map_or(p, |all| all.pattern.view());
        let Some(half) = product(a.own.pattern(), p, MOST_PRODUCT_GROWTH)? else {
            return Ok(None);
        };
        let restriction = Restriction::new(cx, p, aggregates)?;
        let half_rows = fetch(half.pattern())?;
        let right = half_rows
            .as_ref()
            .map_or(half.pattern(), |all| all.pattern.view());
        let Some(coarse) = product(restriction.pattern.view(), right, MOST_COARSE_GROWTH)? else {
            return Ok(None);
        };
        let mut shared = None;
        if let (Some(numbering), Some(prolongator), Some(half)) = (numbering, p_rows, half_rows) {
            let layer = Layer::new(cx, ranks, numbering)?;
            let columns = NewColumns::Dropped(&layer.numbering);
            shared = Some(SharedProducts {
                coarse: GhostRows::new(cx, coarse.pattern(), &layer.halo, columns)?,
                layer,
                prolongator,
                half,
            });
        }
        Ok(Some(Self {
            restriction,
            half,
            coarse,
            shared,
        }))
    }

    /// That of the coarse level.
    pub fn layer(&self) -> Option<&Arc<Layer>> {
        self.shared.as_ref().map(|shared| &shared.layer)
    }

    /// The rank's own rows of the coarse matrix.
    pub fn own_coarse(&self) -> Pattern<'_> {
        self.coarse.pattern()
    }

    pub fn coarse(&self) -> Pattern<'_> {
        let shared = self.shared.as_ref();
        shared.map_or(self.own_coarse(), |shared| shared.coarse.pattern.view())
    }

    /// The pattern of P with the rows of ghosts, given the rank's own.
    pub fn with_ghosts<'a>(&'a self, p: Pattern<'a>) -> Pattern<'a> {
        (self.shared.as_ref()).map_or(p, |shared| shared.prolongator.pattern.view())
    }

    /// The same for values on that pattern.
    pub fn with_ghost_rows(&self, cx: &Context<'_>, p: Array<T>) -> Result<Array<T>> {
        match &self.shared {
            Some(shared) => shared.prolongator.values(cx, p.view()),
            None => Ok(p),
        }
    }

    /// Those of [`coarse`](Self::coarse). P has the rows of ghosts, and A does not.
    pub fn values(
        &self,
        cx: &Context<'_>,
        restriction: View<'_, T>,
        a: BlockRows<'_, T>,
        p: BlockRows<'_, T>,
    ) -> Result<Array<T>> {
        let mut half = self.half.values(cx, Operands { a, b: p })?;
        let mut pattern = self.half.pattern();
        if let Some(shared) = &self.shared {
            half = shared.half.values(cx, half.view())?;
            pattern = shared.half.pattern.view();
        }
        let operands = Operands {
            a: self.restriction.pattern.view().with_values(restriction),
            b: pattern.with_values(half.view()),
        };
        let own = self.coarse.values(cx, operands)?;
        match &self.shared {
            Some(shared) => shared.coarse.values(cx, own.view()),
            None => Ok(own),
        }
    }

    pub fn bytes(&self) -> usize {
        let shared = self.shared.iter().map(|shared| {
            let rows = [&shared.prolongator, &shared.half, &shared.coarse];
            shared.layer.halo.bytes() + rows.map(GhostRows::bytes).iter().sum::<usize>()
        });
        self.restriction.bytes() + self.half.bytes() + self.coarse.bytes() + shared.sum::<usize>()
    }
}
