//! ILU(0), which writes A ~ D (I + L) (I + U) on A's own pattern.
//!
//! Block row i subtracts `a(i,k) u(k,j)` from each stored `a(i,j)`, for its blocks `k < i` in order
//! and `j > k`. What is then on its diagonal is `d(i)`. The rest of the row, times the inverse of
//! that, is its part of L and U.

use std::sync::Arc;
use std::time::Duration;

use num_traits::One;

use super::{Preconditioner, cpu, cuda};
use crate::device::cpu::simd::SimdScalar;
use crate::device::{Array, Context, View, ViewMut};
use crate::error::Result;
use crate::matrix::cache::Derived;
use crate::matrix::{Dense, Storage};
use crate::operator::{BlockDiagonalOperator, LinearOperator, streaming_cost};
use crate::ops::canonical::{HostEntries, square_rows};
use crate::ops::convert::{CanonicalRows, KeptRows, entry_rows};
use crate::ops::trisolve::{TriangularSolve, TriangularSystem};
use crate::scalar::Scalar;

/// What one level of a triangular solve takes on an H100.
const LEVEL_COST: Duration = Duration::from_nanos(1500);

pub(super) struct IluFactors<T> {
    matrix: Arc<Storage>,
    /// The values of L and U, on the canonical pattern of the matrix.
    factors: KeptRows<T>,
    inverse_diagonal: BlockDiagonalOperator<T>,
    lower: TriangularSolve,
    upper: TriangularSolve,
    /// The vector between the two triangular solves.
    intermediate: Array<T>,
}

/// The arrays that a factorisation fills.
pub(super) struct Elimination<'a, T> {
    /// Room for the blocks of D.
    pub pivots: ViewMut<'a, T>,
    pub inverses: ViewMut<'a, T>,
    /// A copy of the matrix's values, which the elimination uses up.
    pub remainder: ViewMut<'a, T>,
    pub factors: ViewMut<'a, T>,
}

impl<T: SimdScalar> IluFactors<T> {
    pub fn new(cx: &Context<'_>, matrix: &Arc<Storage>) -> Result<Self> {
        let rows = rows_in_square_blocks(cx, matrix)?;
        let pattern = rows.view().pattern();
        let size = pattern.shape.square_size();
        let block_dim = pattern.shape.row_block_dim;
        let lower = TriangularSolve::new(cx, pattern, false, block_dim)?;
        let upper = TriangularSolve::new(cx, pattern, true, block_dim)?;
        let mut inverse_diagonal = BlockDiagonalOperator::new(cx, size / block_dim, block_dim)?;
        let factors = factorize(cx, rows, &lower, inverse_diagonal.values.view_mut())?;
        Ok(Self {
            matrix: Arc::clone(matrix),
            factors,
            inverse_diagonal,
            lower,
            upper,
            intermediate: cx.array(size)?,
        })
    }
}

/// The matrix's own blocks if they are square, and else its single entries.
fn rows_in_square_blocks<'c, T: Scalar>(
    cx: &'c Context<'_>,
    matrix: &Storage,
) -> Result<CanonicalRows<'c, T>> {
    let rows = square_rows(cx, matrix, false)?;
    if rows.shape.row_block_dim == rows.shape.col_block_dim {
        Ok(rows)
    } else {
        entry_rows(cx, matrix, false)
    }
}

/// Gives L and U, and writes the inverse of D. A GPU takes the rows in the order of `lower`.
fn factorize<T: Scalar>(
    cx: &Context<'_>,
    rows: CanonicalRows<'_, T>,
    lower: &TriangularSolve,
    inverses: ViewMut<'_, T>,
) -> Result<KeptRows<T>> {
    let matrix = rows.view();
    let mut pivots = cx.array(inverses.len())?;
    let mut remainder = cx.array(matrix.values.len())?;
    let mut factors = cx.array(matrix.values.len())?;
    cx.copy(matrix.values, remainder.view_mut())?;
    let elimination = Elimination {
        pivots: pivots.view_mut(),
        inverses,
        remainder: remainder.view_mut(),
        factors: factors.view_mut(),
    };
    let failed_row = if cx.is_gpu() {
        cuda::incomplete_lu(cx, matrix, lower.tasks(), elimination)?
    } else {
        cpu::incomplete_lu(HostEntries::new(matrix), elimination)
    };
    Preconditioner::Ilu0.expect_pivots(failed_row)?;
    let mut kept = rows.keep();
    kept.values = Some(factors);
    Ok(kept)
}

impl<T: SimdScalar> Derived for IluFactors<T> {
    fn uses_values(&self) -> bool {
        true
    }

    fn take_values(&mut self, cx: &Context<'_>, matrix: &Storage) -> Result<()> {
        // The old factors make room for the new.
        self.factors.values = None;
        let rows = rows_in_square_blocks(cx, matrix)?;
        self.factors = factorize(
            cx,
            rows,
            &self.lower,
            self.inverse_diagonal.values.view_mut(),
        )?;
        Ok(())
    }
}

impl<T: SimdScalar> LinearOperator<T> for IluFactors<T> {
    fn rows(&self) -> usize {
        self.intermediate.len()
    }

    fn cols(&self) -> usize {
        self.intermediate.len()
    }

    /// y = (I + U)^-1 (I + L)^-1 D^-1 x.
    fn apply(&mut self, cx: &Context<'_>, x: View<'_, T>, mut y: ViewMut<'_, T>) -> Result<()> {
        let size = self.rows();
        let rows = self.factors.view(cx, &self.matrix)?;
        let substitute = |triangle: &TriangularSolve, from: View<'_, T>, to: ViewMut<'_, T>| {
            let system = TriangularSystem {
                rows,
                is_unit: true,
                conjugates: false,
                alpha: One::one(),
                b: Dense::column(from, size),
            };
            triangle.run(cx, system, Dense::column_mut(to, size))
        };
        self.inverse_diagonal.apply(cx, x, y.by_ref())?;
        substitute(&self.lower, y.view(), self.intermediate.view_mut())?;
        substitute(&self.upper, self.intermediate.view(), y)
    }

    fn cost(&self) -> Duration {
        let levels = self.lower.levels() + self.upper.levels();
        let factor_bytes = self.factors.values.as_ref().map_or(0, Array::bytes);
        self.inverse_diagonal.cost() + streaming_cost(factor_bytes) + LEVEL_COST * levels as u32
    }
}
