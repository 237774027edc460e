//! Preconditioners: operators that approximate the inverse of a matrix.
//!
//! Each starts with the inverse of a block diagonal D. A row of zeros gets a 1 on the diagonal of
//! D.

mod cpu;
mod cuda;
mod ilu;
mod jacobi;

use std::sync::Arc;

use ilu::IluFactors;
use jacobi::Jacobi;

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
    /// LU factors on the matrix's own pattern, by blocks if it has square ones.
    Ilu0,
}

impl Preconditioner {
    /// This preconditioner for a square matrix. `block_dim` is for block Jacobi.
    pub(crate) fn operator<T: SimdScalar>(
        self,
        matrix: &Arc<Storage>,
        block_dim: Option<usize>,
        new_values: NewValues,
    ) -> Option<BoxedOperator<T>> {
        if matrix.rows() == 0 {
            return None;
        }
        let block_dim = if self == Self::Jacobi {
            Some(1)
        } else {
            block_dim
        };
        match self {
            Self::None => None,
            Self::Jacobi | Self::BlockJacobi => Some(Box::new(Tracked::new(
                matrix,
                new_values,
                move |cx, matrix| Jacobi::<T>::new(cx, matrix, self, block_dim),
            ))),
            Self::Ilu0 => Some(Box::new(Tracked::new(
                matrix,
                new_values,
                IluFactors::<T>::new,
            ))),
        }
    }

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
