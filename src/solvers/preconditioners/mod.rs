//! Preconditioners: operators that approximate the inverse of a matrix.
//!
//! Each starts with the inverse of a block diagonal D. A row of zeros gets a 1 on the diagonal of
//! D.

mod cpu;
mod cuda;
mod ilu;
mod jacobi;
mod shift;
mod sweeps;

use std::sync::Arc;

use ilu::IluFactors;
use jacobi::Jacobi;

use super::multigrid;
use crate::device::Context;
use crate::device::cpu::simd::SimdScalar;
use crate::error::{Error, Result};
use crate::matrix::Storage;
use crate::operator::{BoxedOperator, NewValues, Tracked};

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
        let new_values = if self.is_reused {
            NewValues::Ignore
        } else {
            NewValues::Follow
        };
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
            Preconditioner::Multigrid => {
                let derive = move |cx: &Context<'_>, matrix: &Arc<Storage>| {
                    multigrid::expect_suitable(matrix, block_dim)?;
                    let recipe = multigrid::Recipe {
                        block_dim,
                        modes: None,
                    };
                    multigrid::Hierarchy::<T>::new(cx, matrix, &recipe)
                };
                Some(Box::new(Tracked::new(matrix, new_values, derive)))
            }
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
