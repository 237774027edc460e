//! ILU(0), which writes A ~ D (I + L) (I + U) on A's own pattern, with its whole diagonal.
//!
//! Block row i subtracts `a(i,k) u(k,j)` from each stored `a(i,j)`, for its blocks `k < i` in order
//! and `j > k`. What is then on its diagonal is `d(i)`. The rest of the row, times the inverse of
//! that, is its part of L and U.
//!
//! For a Hermitian matrix this is IC(0) without the square roots, provided that D is definite.

use std::sync::Arc;
use std::time::Duration;

use num_traits::One;

use super::shift::{DiagonalBlocks, LEAST_SHIFTED_PIVOT, SHIFTS};
use super::sweeps::SweptTriangle;
use super::{Preconditioner, Recipe, cpu, cuda};
use crate::arithmetic::Precision;
use crate::device::cpu::simd::SimdScalar;
use crate::device::{Array, Context, View, ViewMut};
use crate::error::{Error, Result};
use crate::matrix::cache::Derived;
use crate::matrix::{BlockRows, Dense, Storage};
use crate::operator::{BlockDiagonalOperator, Operator, streaming_cost};
use crate::ops::canonical::{HostEntries, square_rows};
use crate::ops::convert::{CanonicalRows, KeptRows, entry_rows};
use crate::ops::select::{Part, with_whole_diagonal};
use crate::ops::trisolve::{TriangularSolve, TriangularSystem};
use crate::scalar::Scalar;

/// What one level of a triangular solve takes on an H100.
const LEVEL_COST: Duration = Duration::from_nanos(1500);

/// Without a shift, a pivot of fewer epsilons of its diagonal entry is taken for zero.
const LEAST_PIVOT: f64 = 16.0;

pub(super) struct IluFactors<T> {
    matrix: Arc<Storage>,
    recipe: Recipe,
    size: usize,
    inverse_diagonal: BlockDiagonalOperator<T>,
    /// A GPU also factorises in its order.
    lower: TriangularSolve,
    /// There is none if sweeps stand in for the solves.
    upper: Option<TriangularSolve>,
    /// There are none only while they are being replaced.
    triangles: Option<Triangles<T>>,
}

enum Triangles<T> {
    /// The values of L and U, on the canonical pattern of the matrix.
    Exact(Box<KeptRows<T>>),
    Swept(Box<[SweptTriangle<T>; 2]>),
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
    pub fn new(cx: &Context<'_>, matrix: &Arc<Storage>, recipe: Recipe) -> Result<Self> {
        let (rows, diagonal) = rows_in_square_blocks(cx, matrix)?;
        let pattern = rows.view().pattern();
        let size = pattern.shape.square_size();
        let block_dim = pattern.shape.row_block_dim;
        let mut factors = Self {
            matrix: Arc::clone(matrix),
            recipe,
            size,
            inverse_diagonal: BlockDiagonalOperator::new(cx, size / block_dim, block_dim)?,
            lower: TriangularSolve::new(cx, pattern, false, block_dim)?,
            upper: recipe
                .sweeps
                .is_none()
                .then(|| TriangularSolve::new(cx, pattern, true, block_dim))
                .transpose()?,
            triangles: None,
        };
        factors
            .factorize(cx, rows, diagonal.view())
            .map(|()| factors)
    }

    /// `diagonal` has the place of each diagonal block.
    fn factorize(
        &mut self,
        cx: &Context<'_>,
        rows: CanonicalRows<'_, T>,
        diagonal: View<'_, i32>,
    ) -> Result<()> {
        let matrix = rows.view();
        let mut factors = cx.array(matrix.values.len())?;
        self.eliminate_with_shift(cx, matrix, diagonal, factors.view_mut())?;
        self.triangles = Some(match self.recipe.sweeps {
            Some(sweeps) => {
                let factors = matrix.pattern().with_values(factors.view());
                let triangle = |part| SweptTriangle::new(cx, factors, part, sweeps);
                Triangles::Swept(Box::new([triangle(Part::Lower)?, triangle(Part::Upper)?]))
            }
            None => {
                let mut kept = rows.keep();
                kept.values = Some(factors);
                Triangles::Exact(Box::new(kept))
            }
        });
        Ok(())
    }

    /// Writes L and U, and the inverse of D. If D should be definite, it takes the least shift that
    /// makes it so.
    fn eliminate_with_shift(
        &mut self,
        cx: &Context<'_>,
        matrix: BlockRows<'_, T>,
        places: View<'_, i32>,
        mut factors: ViewMut<'_, T>,
    ) -> Result<()> {
        let Recipe {
            kind,
            should_be_definite,
            ..
        } = self.recipe;
        let diagonal = DiagonalBlocks {
            places,
            block_dim: matrix.shape.row_block_dim,
            original: matrix.values,
        };
        let mut pivots = cx.array(self.inverse_diagonal.values.len())?;
        let mut remainder = cx.array(matrix.values.len())?;
        // It gives the first row that has no pivot.
        let mut eliminate = |shift: f64, mut remainder: ViewMut<'_, T>| {
            cx.copy(matrix.values, remainder.by_ref())?;
            if shift > 0.0 {
                diagonal.shift(cx, remainder.by_ref(), shift)?;
            }
            let elimination = Elimination {
                pivots: pivots.view_mut(),
                inverses: self.inverse_diagonal.values.view_mut(),
                remainder,
                factors: factors.by_ref(),
            };
            match cx.is_gpu() {
                true => cuda::incomplete_lu(cx, matrix, self.lower.tasks(), elimination),
                false => Ok(cpu::incomplete_lu(HostEntries::new(matrix), elimination)),
            }
        };

        if should_be_definite || kind == Preconditioner::Ic0 {
            for shift in std::iter::once(0.0).chain(SHIFTS) {
                let failed_row = eliminate(shift, remainder.view_mut())?;
                let least = if shift > 0.0 {
                    LEAST_SHIFTED_PIVOT
                } else {
                    LEAST_PIVOT * Precision::of::<T>().epsilon
                };
                let found = diagonal.inspect(cx, remainder.view_mut(), least)?;
                if !found.can_be_definite() {
                    break;
                }
                if failed_row.is_none() && !found.has_bad {
                    return Ok(());
                }
            }
        }
        if kind == Preconditioner::Ic0 {
            return Err(Error::InvalidMatrix(
                "the Ic0 preconditioner needs a definite matrix, but no shift makes this one's factors definite: \
                 its diagonal has a zero or both signs, or a value is not finite"
                    .into(),
            ));
        }
        kind.expect_pivots(eliminate(0.0, remainder.view_mut())?)
    }
}

/// The matrix's own blocks if they are square, and else its single entries. Also gives the place of
/// each diagonal block.
fn rows_in_square_blocks<'c, T: Scalar>(
    cx: &'c Context<'_>,
    matrix: &Storage,
) -> Result<(CanonicalRows<'c, T>, Array<i32>)> {
    let mut rows = square_rows(cx, matrix, false)?;
    if rows.shape.row_block_dim != rows.shape.col_block_dim {
        rows = entry_rows(cx, matrix, false)?;
    }
    with_whole_diagonal(cx, rows)
}

impl<T: SimdScalar> Derived for IluFactors<T> {
    fn uses_values(&self) -> bool {
        true
    }

    fn take_values(&mut self, cx: &Context<'_>, matrix: &Storage) -> Result<()> {
        // The old factors make room for the new.
        self.triangles = None;
        let (rows, diagonal) = rows_in_square_blocks(cx, matrix)?;
        self.factorize(cx, rows, diagonal.view())
    }
}

impl<T: SimdScalar> Operator<T> for IluFactors<T> {
    fn rows(&self) -> usize {
        self.size
    }

    fn cols(&self) -> usize {
        self.size
    }

    fn apply(&mut self, cx: &Context<'_>, x: View<'_, T>, y: ViewMut<'_, T>) -> Result<()> {
        self.apply_to_columns(cx, x, y, 1)
    }

    /// y = (I + U)^-1 (I + L)^-1 D^-1 x.
    fn apply_to_columns(
        &mut self,
        cx: &Context<'_>,
        x: View<'_, T>,
        mut y: ViewMut<'_, T>,
        count: usize,
    ) -> Result<()> {
        let size = self.size;
        let len = y.len() / count;
        self.inverse_diagonal
            .apply_to_columns(cx, x, y.by_ref(), count)?;
        let mut scratch = cx.scratch(count.max(2) * len * size_of::<T>())?;
        let mut room = scratch.view_mut().cast::<T>();
        match (&self.triangles, &self.upper) {
            (Some(Triangles::Exact(factors)), Some(upper)) => {
                let rows = factors.view(cx, &self.matrix)?;
                let substitute =
                    |triangle: &TriangularSolve, from: View<'_, T>, to: ViewMut<'_, T>| {
                        let b = Dense::columns(from, size, count);
                        let system = TriangularSystem {
                            rows,
                            is_unit: true,
                            conjugates: false,
                            alpha: One::one(),
                            b,
                        };
                        triangle.run(cx, system, Dense::columns_mut(to, size, count))
                    };
                let mut between = room.take_front(count * size);
                substitute(&self.lower, y.view(), between.by_ref())?;
                substitute(upper, between.view(), y)
            }
            (Some(Triangles::Swept(triangles)), _) => {
                let [lower, upper] = &**triangles;
                let [mut between, mut spare] = [(); 2].map(|()| room.take_front(len));
                (0..count).try_for_each(|_| {
                    let mut y = y.take_front(len);
                    lower.solve(cx, y.view(), between.by_ref(), spare.by_ref())?;
                    upper.solve(cx, between.view(), y.by_ref(), spare.by_ref())
                })
            }
            _ => unreachable!("factors that failed are dropped"),
        }
    }

    fn cost(&self) -> Duration {
        let triangles = match (&self.triangles, &self.upper) {
            (Some(Triangles::Swept(triangles)), _) => {
                triangles.iter().map(SweptTriangle::cost).sum()
            }
            (_, upper) => {
                let levels =
                    self.lower.levels() + upper.as_ref().map_or(0, TriangularSolve::levels);
                streaming_cost(self.matrix.value_count() * size_of::<T>())
                    + LEVEL_COST * levels as u32
            }
        };
        self.inverse_diagonal.cost() + triangles
    }
}
