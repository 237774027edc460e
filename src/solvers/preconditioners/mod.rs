//! Preconditioners: operators that approximate the inverse of a matrix.
//!
//! Each starts with the inverse of a block diagonal D. A row of zeros gets a 1 on the diagonal of
//! D.

mod cpu;
mod cuda;
mod each_rank;
mod ilu;
mod jacobi;
mod shift;
mod sweeps;

use std::sync::Arc;

pub(crate) use each_rank::{OnEachRank, are_local};
use ilu::IluFactors;
use jacobi::Jacobi;

use super::multigrid;
use crate::device::Context;
use crate::device::cpu::simd::SimdScalar;
use crate::error::{Error, Result};
use crate::matrix::Storage;
use crate::operator::{BoxedOperator, NewValues, RankRows, Tracked};

/// What an iterative solver applies to speed its convergence.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Preconditioner {
    /// Nothing.
    #[default]
    None,
    /// The inverse of the diagonal.
    Jacobi,
    /// The inverses of the diagonal blocks.
    BlockJacobi,
    /// LU factors on the matrix's own pattern, by blocks if it has square ones. Under conjugate
    /// gradients and MINRES they are shifted as those of `Ic0` are, where that is possible.
    Ilu0,
    /// Cholesky factors on the pattern of a definite matrix. Its diagonal is increased as far as they
    /// need to be definite too.
    Ic0,
    /// One cycle of algebraic multigrid, for a definite matrix or one of convection and diffusion. It
    /// makes GMRES flexible. Elasticity converges faster with a [`Multigrid`](crate::Multigrid) that
    /// has been given its rigid-body modes.
    Multigrid,
}

/// A preconditioner with its options.
#[derive(Clone, Copy, Default)]
pub(crate) struct Recipe {
    pub kind: Preconditioner,
    /// For block Jacobi and multigrid.
    pub block_dim: Option<usize>,
    /// For incomplete factors.
    pub sweeps: Option<usize>,
    pub should_be_definite: bool,
    /// Whether it stays as it is when the matrix gets new values.
    pub is_reused: bool,
}

impl Recipe {
    /// This preconditioner for a square matrix.
    pub fn operator<T: SimdScalar>(self, matrix: &Arc<Storage>) -> Option<BoxedOperator<T>> {
        let Self { kind, .. } = self;
        let new_values = self.new_values();
        let block_dim = if kind == Preconditioner::Jacobi {
            Some(1)
        } else {
            self.block_dim
        };
        match kind {
            _ if matrix.rows() == 0 => None,
            Preconditioner::None => None,
            Preconditioner::Jacobi | Preconditioner::BlockJacobi => {
                let derive = move |cx: &Context<'_>, matrix: &Arc<Storage>| {
                    Jacobi::<T>::new(cx, matrix, kind, block_dim)
                };
                Some(Box::new(Tracked::new(matrix, new_values, derive)))
            }
            Preconditioner::Ilu0 | Preconditioner::Ic0 => {
                let derive = move |cx: &Context<'_>, matrix: &Arc<Storage>| {
                    IluFactors::<T>::new(cx, matrix, self)
                };
                Some(Box::new(Tracked::new(matrix, new_values, derive)))
            }
            Preconditioner::Multigrid => Some(self.multigrid(matrix, None)),
        }
    }

    /// The same for a distributed matrix. All but multigrid act on each rank's part alone.
    pub fn across_ranks<T: SimdScalar>(self, rows: &RankRows) -> Option<BoxedOperator<T>> {
        let ranks = &rows.neighbours.part.ranks;
        match self.kind {
            Preconditioner::None => None,
            Preconditioner::Multigrid => Some(self.multigrid(&rows.local, Some(rows))),
            _ => Some(OnEachRank::boxed(self.operator(&rows.local), ranks)),
        }
    }

    fn multigrid<T: SimdScalar>(
        self,
        matrix: &Arc<Storage>,
        shared: Option<&RankRows>,
    ) -> BoxedOperator<T> {
        let recipe = multigrid::Recipe::<T>::without_modes(self.block_dim, shared);
        let ranks = recipe.ranks().clone();
        let derive = move |cx: &Context<'_>, matrix: &Arc<Storage>| {
            multigrid::expect_suitable(matrix, self.block_dim)?;
            multigrid::Hierarchy::new(cx, matrix, &recipe)
        };
        Box::new(Tracked::new(matrix, self.new_values(), derive).shared_by(&ranks))
    }

    fn new_values(self) -> NewValues {
        match self.is_reused {
            true => NewValues::Ignore,
            false => NewValues::Follow,
        }
    }
}

impl Preconditioner {
    /// Turns the first row that has no pivot, if there is one, into an error.
    fn expect_pivots(self, failed_row: Option<usize>) -> Result<()> {
        match failed_row {
            Some(row) => Err(Error::InvalidMatrix(format!(
                "the {self:?} preconditioner meets a zero or missing pivot in row {row}"
            ))),
            None => Ok(()),
        }
    }
}
