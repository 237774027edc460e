//! Jacobi and block Jacobi: the inverse of a matrix's diagonal, or of its diagonal blocks.

use std::time::Duration;

use super::{Preconditioner, cpu, cuda};
use crate::device::cpu::simd::SimdScalar;
use crate::device::{Context, View, ViewMut};
use crate::error::Result;
use crate::matrix::cache::Derived;
use crate::matrix::{BlockRows, Storage};
use crate::operator::padded_length;
use crate::operator::{BlockDiagonalOperator, DiagonalOperator, Operator};
use crate::ops::canonical::{HostEntries, natural_block_dim, square_rows};

pub(super) struct Jacobi<T> {
    /// What the caller asked for, to name in errors.
    kind: Preconditioner,
    inverse: InverseDiagonal<T>,
}

enum InverseDiagonal<T> {
    Entries(DiagonalOperator<T>),
    Blocks(Box<BlockDiagonalOperator<T>>),
}

impl<T: SimdScalar> Jacobi<T> {
    /// Without a `block_dim`, it takes the matrix's own blocks or those that its entries form.
    pub fn new(
        cx: &Context<'_>,
        matrix: &Storage,
        kind: Preconditioner,
        block_dim: Option<usize>,
    ) -> Result<Self> {
        let rows = square_rows(cx, matrix, false)?;
        let size = rows.shape.square_size();
        let block_dim = match block_dim {
            Some(block_dim) => block_dim,
            None => natural_block_dim(cx, rows.view().pattern())?,
        };
        let inverse = match block_dim.min(size) {
            // A solver can fuse a diagonal with its own work only if that is as long as its
            // vectors.
            1 => InverseDiagonal::Entries(DiagonalOperator {
                values: cx.zeros(padded_length(matrix.rows().max(matrix.cols())))?,
            }),
            block_dim => InverseDiagonal::Blocks(
                BlockDiagonalOperator::new(cx, size.div_ceil(block_dim), block_dim)?.into(),
            ),
        };
        let mut jacobi = Self { kind, inverse };
        jacobi.invert(cx, rows.view()).map(|()| jacobi)
    }

    fn invert(&mut self, cx: &Context<'_>, rows: BlockRows<'_, T>) -> Result<()> {
        let (block_dim, inverses) = match &mut self.inverse {
            InverseDiagonal::Entries(entries) => (
                1,
                entries.values.view_mut().slice(..rows.shape.square_size()),
            ),
            InverseDiagonal::Blocks(blocks) => (blocks.block_dim(), blocks.values.view_mut()),
        };
        let mut pivots = cx.array(inverses.len())?;
        let failed_row = if cx.is_gpu() {
            cuda::invert_diagonal(cx, rows, block_dim, pivots.view_mut(), inverses)?
        } else {
            cpu::invert_diagonal(
                HostEntries::new(rows),
                block_dim,
                pivots.host_mut(),
                inverses.host(),
            )
        };
        self.kind.expect_pivots(failed_row)
    }

    fn inverse(&self) -> &dyn Operator<T> {
        match &self.inverse {
            InverseDiagonal::Entries(entries) => entries,
            InverseDiagonal::Blocks(blocks) => &**blocks,
        }
    }
}

impl<T: SimdScalar> Derived for Jacobi<T> {
    fn uses_values(&self) -> bool {
        true
    }

    fn take_values(&mut self, cx: &Context<'_>, matrix: &Storage) -> Result<()> {
        self.invert(cx, square_rows(cx, matrix, false)?.view())
    }
}

impl<T: SimdScalar> Operator<T> for Jacobi<T> {
    fn rows(&self) -> usize {
        self.inverse().rows()
    }

    fn cols(&self) -> usize {
        self.inverse().cols()
    }

    fn apply(&mut self, cx: &Context<'_>, x: View<'_, T>, y: ViewMut<'_, T>) -> Result<()> {
        match &mut self.inverse {
            InverseDiagonal::Entries(entries) => entries.apply(cx, x, y),
            InverseDiagonal::Blocks(blocks) => blocks.apply(cx, x, y),
        }
    }

    fn diagonal(&self) -> Option<View<'_, T>> {
        self.inverse().diagonal()
    }

    fn cost(&self) -> Duration {
        self.inverse().cost()
    }
}
