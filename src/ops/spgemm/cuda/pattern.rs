//! The symbolic phase.

use super::{factor_patterns, warps};
use crate::device::cuda::{Shape, kernels};
use crate::device::{Array, Context, View, ViewMut};
use crate::error::Result;
use crate::matrix::Pattern;
use crate::primitives::compress::Compressed;

/// The lanes that add up one row's products.
const WORK_LANES: usize = 8;

/// The most products of a tiny row, which a warp sorts in its registers.
pub(super) const MOST_TINY: usize = 128;

/// The most words in a heavy row's bitmap, and the thread blocks that then fit a multiprocessor.
const WINDOW_WORDS: usize = 8192;
const HEAVY_BLOCKS: usize = 8;

/// The rows, sorted out by their products.
pub(in crate::ops::spgemm) struct Bins {
    pub products: Array<i32>,
    heavy: Array<i32>,
    heavy_rows: usize,
    most_light_products: usize,
    most_light_columns: usize,
}

/// The slots of a warp's hash table for rows of up to so many columns, and the launch that has
/// them.
fn light_shape(rows: usize, most_columns: usize) -> (usize, Shape) {
    let slots = (2 * most_columns).max(128).next_power_of_two();
    (slots, warps(rows, slots * size_of::<i32>()))
}

impl Bins {
    pub fn are_all_tiny(&self) -> bool {
        self.heavy_rows == 0 && self.most_light_products <= MOST_TINY
    }

    /// Writes the product's columns, under its offsets. It leaves out the tiny rows if it
    /// `skips_tiny`.
    pub fn list(
        &self,
        cx: &Context<'_>,
        a: Pattern<'_>,
        b: Pattern<'_>,
        product: &mut Compressed,
        skips_tiny: bool,
    ) -> Result<()> {
        let offsets = product.offsets.view();
        let mut statistics = cx.zeros(1)?;
        let (shape, heavy) = self.heavy_rows(cx, a, b);
        cx.launch(
            shape,
            kernels::HeavyRows {
                offsets,
                columns: product.columns.view_mut(),
                statistics: statistics.view_mut(),
                ..heavy
            },
        )?;

        let rows = a.shape.block_rows;
        let (slots, shape) = light_shape(rows, self.most_light_columns);
        let light = kernels::ListLight {
            factors: factor_patterns(a, b),
            products: self.products.view(),
            rows,
            slots,
            least_work: if skips_tiny { MOST_TINY + 1 } else { 1 },
            offsets,
            columns: product.columns.view_mut(),
        };
        cx.launch(shape, light)
    }

    /// The kernel for the heavy rows, still without its outputs.
    fn heavy_rows<'a>(
        &'a self,
        cx: &Context<'_>,
        a: Pattern<'a>,
        b: Pattern<'a>,
    ) -> (Shape, kernels::HeavyRows<'a>) {
        let window_words = b.shape.block_cols.div_ceil(32).min(WINDOW_WORDS);
        let blocks = self
            .heavy_rows
            .min(HEAVY_BLOCKS * cx.limits().multiprocessors);
        let kernel = kernels::HeavyRows {
            factors: factor_patterns(a, b),
            heavy: self.heavy.view(),
            heavy_rows: self.heavy_rows,
            window_words,
            counts: ViewMut::default(),
            offsets: View::default(),
            columns: ViewMut::default(),
            statistics: ViewMut::default(),
        };
        (
            Shape::blocks(blocks).with_shared_bytes(window_words * size_of::<u32>()),
            kernel,
        )
    }
}

/// Writes each row's count, and gives their total.
pub(in crate::ops::spgemm) fn count(
    cx: &Context<'_>,
    a: Pattern<'_>,
    b: Pattern<'_>,
    mut counts: ViewMut<'_, i32>,
) -> Result<(usize, Bins)> {
    let rows = a.shape.block_rows;
    let mut products = cx.array(rows)?;
    let mut heavy = cx.array(rows)?;
    let [binned] = cx.counters(|statistics| {
        let bin = kernels::BinRows {
            a_offsets: a.offsets,
            a_columns: a.columns,
            b_offsets: b.offsets,
            rows,
            products: products.view_mut(),
            heavy: heavy.view_mut(),
            statistics,
        };
        cx.launch(rows * WORK_LANES, bin)
    })?;
    let bins = Bins {
        products,
        heavy,
        heavy_rows: binned.heavy_rows as usize,
        most_light_products: binned.most_light_products as usize,
        most_light_columns: 0,
    };
    let [counted] = cx.counters(|mut statistics| {
        let products = bins.products.view();
        let (shape, heavy) = bins.heavy_rows(cx, a, b);
        cx.launch(
            shape,
            kernels::HeavyRows {
                counts: counts.by_ref(),
                statistics: statistics.by_ref(),
                ..heavy
            },
        )?;
        let (slots, shape) = light_shape(rows, bins.most_light_products);
        cx.launch(
            shape,
            kernels::CountLight {
                factors: factor_patterns(a, b),
                products,
                rows,
                slots,
                counts: counts.by_ref(),
            },
        )?;
        cx.launch(
            rows.div_ceil(16),
            kernels::TotalCounts {
                counts: counts.view(),
                products,
                rows,
                statistics,
            },
        )
    })?;
    Ok((
        counted.entries as usize,
        Bins {
            most_light_columns: counted.most_light_columns as usize,
            ..bins
        },
    ))
}
