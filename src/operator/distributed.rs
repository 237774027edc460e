//! One rank's rows of a distributed matrix, as an operator.
//!
//! The rank's own columns make an ordinary square matrix, which is multiplied while the halo
//! travels. The other columns make a second one, whose terms are added when it has arrived.

use std::sync::Arc;
use std::time::Duration;

use super::{
    BoxedOperator, ErasedOperator, NewValues, Operator, Role, Source, Tracked, matrix_operator,
    padded_length, with_solvable,
};
use crate::device::{Access, Context, Exposed, View, ViewMut};
use crate::error::Result;
use crate::matrix::Storage;
use crate::matrix::cache::Derived;
use crate::ops::boundary::{Boundary, BoundaryTerms};
use crate::ops::residual::{Residual, Rounding, RowSizes, SplitRows, accurate_residual};
use crate::ranks::{Columns, Halo, Numbering, Part, Staging};
use crate::scalar::Scalar;

/// Both matrices are canonical, and get new values together.
#[derive(Clone)]
pub(crate) struct RankRows {
    pub local: Arc<Storage>,
    /// It has a column for each ghost.
    pub outside: Arc<Storage>,
    pub neighbours: Arc<Neighbours>,
}

/// What follows from the pattern.
pub(crate) struct Neighbours {
    pub part: Part,
    pub block_dim: usize,
    /// Its ghosts are sorted, so they arrive in their own order.
    pub numbering: Numbering,
    pub halo: Halo,
    pub boundary: Boundary,
}

impl RankRows {
    fn view<'c, T: Scalar>(&self, cx: &'c Context<'_>) -> Result<SplitRows<'c, T>> {
        Ok(SplitRows {
            local: self.local.view(cx)?,
            outside: Some(self.outside.view(cx)?),
        })
    }
}

impl Source for RankRows {
    fn accesses(&self) -> Vec<Access> {
        [self.local.reads(), self.outside.reads()].concat()
    }

    fn instantiate(&self, _role: Role) -> ErasedOperator {
        with_solvable!(self.local.element(), |T| {
            let rows = self.clone();
            let derive = move |_: &Context<'_>, local: &Arc<Storage>| {
                Ok(DistributedProduct::<T> {
                    rows: rows.clone(),
                    local: matrix_operator(local),
                    staging: Staging::default(),
                    sizes: None,
                })
            };
            let product = Tracked::new(&self.local, NewValues::Follow, derive);
            ErasedOperator::new::<T>(Box::new(product))
        })
    }

    fn rank_rows(&self) -> Option<&RankRows> {
        Some(self)
    }

    fn part(&self) -> Option<&Part> {
        Some(&self.neighbours.part)
    }
}

struct DistributedProduct<T> {
    rows: RankRows,
    local: BoxedOperator<T>,
    staging: Staging<T>,
    sizes: Option<Arc<RowSizes<T>>>,
}

impl<T: Scalar> DistributedProduct<T> {
    fn multiply(
        &mut self,
        cx: &Context<'_>,
        x: View<'_, T>,
        mut y: ViewMut<'_, T>,
        count: usize,
        is_frequent: bool,
    ) -> Result<()> {
        let neighbours = &*self.rows.neighbours;
        let mut multiply_local = || match is_frequent {
            _ if self.local.rows() == 0 => Ok(()),
            true => self.local.apply_often(cx, x, y.by_ref()),
            false => self.local.apply_to_columns(cx, x, y.by_ref(), count),
        };
        let columns = Columns {
            values: x,
            unit: neighbours.block_dim,
            count,
        };
        let halo = &neighbours.halo;
        let terms = BoundaryTerms {
            ghosts: halo.exchange(cx, &mut self.staging, columns, &mut multiply_local)?,
            matrix: self.rows.outside.view(cx)?,
            is_in_planes: false,
            factor: 1.0,
            vectors: count,
        };
        neighbours.boundary.add(cx, terms, y)
    }

    fn sizes(&mut self, cx: &Context<'_>) -> Result<Arc<RowSizes<T>>> {
        if let Some(sizes) = &self.sizes {
            return Ok(Arc::clone(sizes));
        }
        let ranks = &self.rows.neighbours.part.ranks;
        let sizes = RowSizes::new(cx, self.rows.view(cx)?, padded_length(self.rows()), ranks)?;
        Ok(Arc::clone(self.sizes.insert(Arc::new(sizes))))
    }
}

impl<T: Scalar> Derived for DistributedProduct<T> {
    fn uses_values(&self) -> bool {
        true
    }

    fn take_values(&mut self, _cx: &Context<'_>, _matrix: &Storage) -> Result<()> {
        self.sizes = None;
        Ok(())
    }
}

impl<T: Scalar> Operator<T> for DistributedProduct<T> {
    fn rows(&self) -> usize {
        self.rows.local.rows()
    }

    fn cols(&self) -> usize {
        self.rows()
    }

    fn part(&self) -> Part {
        self.rows.neighbours.part.clone()
    }

    /// A call that failed may have left the sizes on some ranks alone.
    fn update(&mut self, cx: &Context<'_>, exposed: Exposed) -> Result<()> {
        if self.rows.neighbours.part.ranks.any(self.sizes.is_none())? {
            self.sizes = None;
        }
        self.local.update(cx, exposed)
    }

    fn apply(&mut self, cx: &Context<'_>, x: View<'_, T>, y: ViewMut<'_, T>) -> Result<()> {
        self.multiply(cx, x, y, 1, false)
    }

    fn apply_often(&mut self, cx: &Context<'_>, x: View<'_, T>, y: ViewMut<'_, T>) -> Result<()> {
        self.multiply(cx, x, y, 1, true)
    }

    fn apply_to_columns(
        &mut self,
        cx: &Context<'_>,
        x: View<'_, T>,
        y: ViewMut<'_, T>,
        count: usize,
    ) -> Result<()> {
        self.multiply(cx, x, y, count, false)
    }

    fn residual(&mut self, cx: &Context<'_>, residual: Residual<'_, T>) -> Result<Rounding> {
        let sizes = self.sizes(cx)?;
        let neighbours = &*self.rows.neighbours;
        let x = Columns {
            values: residual.x,
            unit: neighbours.block_dim,
            count: 1,
        };
        let ghosts = (neighbours.halo).exchange(cx, &mut self.staging, x, &mut || Ok(()))?;
        accurate_residual(cx, self.rows.view(cx)?, &sizes, residual, ghosts.values)?
            .over(&neighbours.part.ranks)
    }

    fn row_sizes(&mut self, cx: &Context<'_>) -> Result<Option<Arc<RowSizes<T>>>> {
        self.sizes(cx).map(Some)
    }

    fn cost(&self) -> Duration {
        self.local.cost()
    }
}
