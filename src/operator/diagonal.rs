//! Diagonal and block-diagonal matrices as operators.

use std::time::Duration;

use super::{Operator, streaming_cost};
use crate::device::cpu::simd::SimdScalar;
use crate::device::{Array, Context, View, ViewMut};
use crate::error::{Result, collected};
use crate::matrix::{BlockRows, BsrShape, Format};
use crate::ops::spmv::{SpmvAnalysis, SpmvOptions, Vectors};
use crate::primitives::vectors::typed::multiply;
use crate::scalar::Scalar;

pub(crate) struct DiagonalOperator<T> {
    pub values: Array<T>,
}

impl<T: Scalar> Operator<T> for DiagonalOperator<T> {
    fn rows(&self) -> usize {
        self.values.len()
    }

    fn cols(&self) -> usize {
        self.values.len()
    }

    fn apply(&mut self, cx: &Context<'_>, x: View<'_, T>, y: ViewMut<'_, T>) -> Result<()> {
        multiply(
            cx,
            self.values.view(),
            x.slice(..self.cols()),
            y.slice(..self.rows()),
        )
    }

    fn diagonal(&self) -> Option<View<'_, T>> {
        Some(self.values.view())
    }

    fn cost(&self) -> Duration {
        streaming_cost(3 * self.values.bytes())
    }
}

/// Square blocks of one size on the diagonal, multiplied as a BSR matrix.
pub(crate) struct BlockDiagonalOperator<T> {
    /// Each block, row by row. The owner may write new ones at any time.
    pub values: Array<T>,
    shape: BsrShape,
    /// 0, 1, 2 and so on, which are both the offsets and the columns.
    indices: Array<i32>,
    analysis: SpmvAnalysis<T>,
}

impl<T: SimdScalar> BlockDiagonalOperator<T> {
    /// The values are unspecified.
    pub fn new(cx: &Context<'_>, blocks: usize, block_dim: usize) -> Result<Self> {
        let shape = BsrShape::new(blocks, blocks, block_dim, block_dim);
        let values = cx.array(blocks.saturating_mul(shape.block_size()))?;
        let indices = cx.upload(&collected((0..blocks + 1).map(|index| index as i32))?)?;
        // Without repacking, the analysis keeps no copy of the values.
        let options = SpmvOptions {
            repack: false,
            ..SpmvOptions::default()
        };
        let analysis = SpmvAnalysis::new(
            cx,
            Format::Bsr,
            block_rows(shape, &indices, &values),
            &options,
        )?;
        Ok(Self {
            values,
            shape,
            indices,
            analysis,
        })
    }

    pub fn block_dim(&self) -> usize {
        self.shape.row_block_dim
    }
}

fn block_rows<'a, T: Scalar>(
    shape: BsrShape,
    indices: &'a Array<i32>,
    values: &'a Array<T>,
) -> BlockRows<'a, T> {
    BlockRows {
        shape,
        offsets: indices.view(),
        columns: indices.view().slice(..shape.block_rows),
        values: values.view(),
    }
}

impl<T: SimdScalar> Operator<T> for BlockDiagonalOperator<T> {
    fn rows(&self) -> usize {
        self.shape.rows()
    }

    fn cols(&self) -> usize {
        self.shape.cols()
    }

    fn apply(&mut self, cx: &Context<'_>, x: View<'_, T>, y: ViewMut<'_, T>) -> Result<()> {
        let rows = block_rows(self.shape, &self.indices, &self.values);
        self.analysis.run_on_scratch(cx, rows, Vectors::plain(x, y))
    }

    fn cost(&self) -> Duration {
        streaming_cost(self.values.bytes() + 2 * self.rows() * size_of::<T>())
    }
}
