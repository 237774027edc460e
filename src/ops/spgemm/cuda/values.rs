//! The numeric phase.

use super::pattern::{Bins, MOST_TINY};
use super::{factor_patterns, warps};
use crate::device::cuda::table::WARP;
use crate::device::cuda::{instance, kernels};
use crate::device::{Array, Context, View, ViewMut};
use crate::error::Result;
use crate::matrix::Pattern;
use crate::ops::spgemm::Operands;
use crate::primitives::compress::Compressed;
use crate::scalar::{ElementType, Scalar};

/// Longer rows of the result are cut into pieces. On an H100, pieces of 1,024 were 5% slower on an
/// R-MAT graph.
const LONGEST_WHOLE: usize = 256;
const PIECE: usize = 512;

/// The rows of a product, sorted into those that a warp takes whole and those that are cut.
pub(super) struct Pieces {
    /// Each piece's row and first entry.
    pieces: Array<[i32; 2]>,
    piece_count: usize,
    piece: usize,
    longest_whole: usize,
}

impl Pieces {
    /// Rows that are longer than `longest_whole` are cut into pieces of `piece`, which is no less. It
    /// reads only the product's offsets.
    pub fn new(
        cx: &Context<'_>,
        product: Pattern<'_>,
        longest_whole: usize,
        piece: usize,
    ) -> Result<Self> {
        let rows = product.shape.block_rows;
        // Each row that is cut may end in a piece that is not full.
        let mut pieces = cx.array(product.blocks() / piece + product.blocks() / longest_whole)?;
        let [piece_count, longest_whole] = cx.counters(|found| {
            let cut = kernels::CutRows {
                offsets: product.offsets,
                rows,
                longest_whole,
                piece,
                pieces: pieces.view_mut(),
                found,
            };
            cx.launch(rows, cut)
        })?;
        Ok(Self {
            pieces,
            piece_count: piece_count as usize,
            piece,
            longest_whole: longest_whole as usize,
        })
    }

    /// That of a product, unless it is longer than the limit.
    pub fn longest_row(
        cx: &Context<'_>,
        product: Pattern<'_>,
        limit: usize,
    ) -> Result<Option<usize>> {
        let pieces = Self::new(cx, product, limit, limit)?;
        Ok((pieces.piece_count == 0).then_some(pieces.longest_whole))
    }

    /// The pieces, the tasks and a warp's capacity: for the cut rows, and then for the whole ones.
    pub fn launches(
        &self,
        product: Pattern<'_>,
        capacity_step: usize,
    ) -> [(View<'_, [i32; 2]>, usize, usize); 2] {
        let capacity = self.longest_whole.next_multiple_of(capacity_step);
        [
            (self.pieces.view(), self.piece_count, self.piece),
            (View::default(), product.shape.block_rows, capacity),
        ]
    }
}

pub(in crate::ops::spgemm) struct Schedule {
    pieces: Pieces,
    is_masked: bool,
}

impl Schedule {
    /// It reads only the product's offsets.
    pub fn new(cx: &Context<'_>, product: Pattern<'_>, is_masked: bool) -> Result<Self> {
        Pieces::new(cx, product, LONGEST_WHOLE, PIECE).map(|pieces| Self { pieces, is_masked })
    }

    /// Writes the values of the pattern that this was made for. With `bins`, it leaves out the tiny
    /// rows.
    pub fn run<T: Scalar>(
        &self,
        cx: &Context<'_>,
        operands: Operands<'_, T>,
        product: Pattern<'_>,
        mut values: ViewMut<'_, T>,
        alpha: T::Sum,
        bins: Option<&Bins>,
    ) -> Result<()> {
        for (pieces, tasks, capacity) in self.pieces.launches(product, WARP) {
            let arguments = kernels::SparseProduct {
                offsets: product.offsets,
                columns: product.columns,
                values: values.by_ref(),
                products: bins.map(|bins| bins.products.view()).unwrap_or_default(),
                pieces,
                tasks,
                capacity,
                is_masked: self.is_masked,
                ..inputs(operands, alpha)
            };
            let shape = warps(tasks, capacity * (size_of::<T::Sum>() + size_of::<i32>()));
            cx.launch_kernel(instance::<T>(kernels::SPGEMM_VALUES), shape, &arguments)?;
        }
        Ok(())
    }
}

/// Writes the columns and the values of the tiny rows, under the product's offsets.
pub(in crate::ops::spgemm) fn tiny_rows<T: Scalar>(
    cx: &Context<'_>,
    operands: Operands<'_, T>,
    bins: &Bins,
    product: &mut Compressed,
    values: ViewMut<'_, T>,
    alpha: T::Sum,
) -> Result<()> {
    let tasks = operands.a.shape.block_rows;
    let arguments = kernels::SparseProduct {
        offsets: product.offsets.view(),
        new_columns: product.columns.view_mut(),
        values,
        products: bins.products.view(),
        tasks,
        ..inputs(operands, alpha)
    };
    cx.launch_kernel(
        instance::<T>(kernels::SPGEMM_TINY),
        warps(tasks, tiny_bytes(T::TYPE)),
        &arguments,
    )
}

fn inputs<T: Scalar>(
    Operands { a, b }: Operands<'_, T>,
    alpha: T::Sum,
) -> kernels::SparseProduct<'_, T> {
    let factors = factor_patterns(a.pattern(), b.pattern());
    kernels::SparseProduct {
        alpha,
        factors,
        a_values: a.values,
        b_values: b.values,
        ..Default::default()
    }
}

/// A sum, two factors and two columns for each product.
fn tiny_bytes(element: ElementType) -> usize {
    MOST_TINY * (element.sum_size() + 2 * element.size() + 2 * size_of::<i32>())
}
