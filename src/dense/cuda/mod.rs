//! The launches of kernels/dense.

mod tiles;

use num_complex::Complex64;
use num_traits::Zero;

use super::Combination;
use crate::device::cpu::ranges;
use crate::device::cuda::table::WARP;
use crate::device::cuda::{Shape, instance, kernels};
use crate::device::{Context, View, ViewMut};
use crate::error::{Error, Result};
use crate::matrix::Dense;
use crate::scalar::Scalar;
use tiles::{PANEL, STAGES, Tile, tile_rows};

/// The sizes of a warp's patch, and the most columns that need none.
const PATCH_ROWS: usize = 16;
const PATCH_COLS: usize = 32;
const PATCH_DEPTH: usize = 4;
const NARROW: usize = 4;

/// A tile of so many columns of C fits any GPU's shared memory, with its sums.
const COLUMNS_AT_ONCE: usize = 256;

/// Weights of up to so many bytes are kept in shared memory.
const SHARED_WEIGHT_BYTES: usize = 32 << 10;

const RESIDENT_BLOCKS: usize = 2;

/// What the warps of inner products need to add up their sums.
const MEETING_BYTES: usize = 256 * size_of::<Complex64>();

/// The rows of a combination that a warp takes at once.
fn warp_rows<T>() -> usize {
    if size_of::<T>() <= 4 {
        2 * PATCH_ROWS
    } else {
        PATCH_ROWS
    }
}

fn uses_tensor_cores(cx: &Context<'_>, cols: [usize; 2]) -> bool {
    cols[0].max(cols[1]) > NARROW && cx.limits().has_fast_doubles()
}

pub(super) fn inner_products<T: Scalar, C: Scalar>(
    cx: &Context<'_>,
    a: Dense<View<'_, T>>,
    b: Dense<View<'_, T>>,
    [alpha, beta]: [Complex64; 2],
    c: Dense<ViewMut<'_, C>>,
) -> Result<()> {
    let are_same = a.values.is_same(b.values)
        && (a.cols, a.row_step, a.col_step) == (b.cols, b.row_step, b.col_step);
    let [a_panels, b_panels] = [a, b].map(|matrix| matrix.cols.div_ceil(PANEL));
    let tiles = |rows| {
        [a, b].map(|matrix| Tile::new::<T>(matrix.with_values(()), rows, matrix.cols.min(PANEL)))
    };
    let stage_size = |rows| match tiles(rows) {
        [only, _] if are_same && a_panels == 1 => only.size,
        [first, second] => first.size + second.size,
    };
    let shared_bytes = |rows| STAGES * stage_size(rows) * size_of::<T>();
    let tile_rows = tile_rows(cx, a.rows, 8, PATCH_ROWS, shared_bytes);
    let [a_tile, b_tile] = tiles(tile_rows);

    // A thread block has enough rows that its sums take less memory than they do.
    let resident = RESIDENT_BLOCKS * cx.limits().multiprocessors / (a_panels * b_panels);
    let blocks = a
        .rows
        .div_ceil(tile_rows.max(4 * a.cols.min(b.cols)))
        .min(resident)
        .max(1);
    let elements = c.rows * c.cols;
    let bytes = elements.checked_mul(blocks * size_of::<Complex64>());
    let mut partials = cx.scratch(bytes.ok_or_else(|| Error::argument("c", "is too large"))?)?;
    let shape = Shape::blocks(blocks).with_shared_bytes(shared_bytes(tile_rows).max(MEETING_BYTES));
    let mut launch = cx.prepare(instance::<T>(kernels::INNER_PRODUCTS), shape)?;
    launch.grid.num_blocks.y = a_panels as u32;
    launch.grid.num_blocks.z = b_panels as u32;
    let products = kernels::InnerProducts {
        a: a.values,
        b: b.values,
        partials: partials.view_mut().cast(),
        a_layout: a_tile.layout,
        b_layout: b_tile.layout,
        tiling: kernels::Tiling {
            rows: a.rows,
            tile_rows,
            stage_size: stage_size(tile_rows),
        },
        a_cols: a.cols,
        b_cols: b.cols,
        b_start: a_tile.size,
        are_same,
        uses_tensor_cores: uses_tensor_cores(cx, [a.cols, b.cols]),
    };
    cx.launch_prepared(&launch, &products)?;
    let finish = kernels::FinishInnerProducts {
        partials: products.partials.view(),
        parts: blocks,
        alpha_re: alpha.re,
        alpha_im: alpha.im,
        beta_re: beta.re,
        beta_im: beta.im,
        c: c.values,
        rows: c.rows,
        cols: c.cols,
        row_step: c.row_step,
        col_step: c.col_step,
    };
    cx.launch(elements * WARP, finish)
}

pub(super) fn combine_columns<T: Scalar>(
    cx: &Context<'_>,
    combination: Combination<'_, T>,
    factors: [T::Sum; 2],
    mut c: Dense<ViewMut<'_, T>>,
) -> Result<()> {
    match combination {
        Combination::Of([a, b]) => ranges(c.cols, COLUMNS_AT_ONCE).try_for_each(|columns| {
            let b = if b.rows == 0 {
                b
            } else {
                b.slice_columns(columns.clone())
            };
            combine(cx, a, b, factors, c.slice_columns(columns))
        }),
        Combination::InPlace(square) => {
            let square = cx.import(square)?;
            let b = Dense::columns(square.view(), c.cols, c.cols).transposed();
            let sizes = c.with_values(());
            let (a, c) = c.values.aliased_on_gpu();
            combine(cx, sizes.with_values(a), b, factors, sizes.with_values(c))
        }
    }
}

/// B holds `T` or its sums.
fn combine<T: Scalar, B: Scalar>(
    cx: &Context<'_>,
    a: Dense<View<'_, T>>,
    b: Dense<View<'_, B>>,
    [alpha, beta]: [T::Sum; 2],
    c: Dense<ViewMut<'_, T>>,
) -> Result<()> {
    let uses_tensor_cores = uses_tensor_cores(cx, [a.cols, c.cols]);
    let padded_rows = a.cols.max(1).next_multiple_of(PATCH_DEPTH);
    let padded_cols = c.cols.next_multiple_of(PATCH_COLS);
    let weight_bytes = padded_rows
        * padded_cols
        * match (uses_tensor_cores, T::TYPE.is_complex()) {
            (true, true) => size_of::<Complex64>(),
            (true, false) => size_of::<f64>(),
            (false, _) => size_of::<T::Sum>(),
        };
    let mut weights = cx.scratch(weight_bytes)?;
    let packing = kernels::WeightPacking {
        b: b.values,
        weights: weights.view_mut().cast(),
        rows: b.rows,
        cols: b.cols,
        row_step: b.row_step,
        col_step: b.col_step,
        padded_rows,
        padded_cols,
        uses_tensor_cores,
    };
    cx.launch_kernel(
        instance::<B>(kernels::PACK_WEIGHTS),
        padded_rows * padded_cols,
        &packing,
    )?;

    let a_tile = |rows| Tile::new::<T>(a.with_values(()), rows, a.cols.min(PANEL));
    let c_tile = |rows| Tile::new::<T>(c.with_values(()), rows, c.cols);
    let stage_size = |rows| a_tile(rows).size + if beta.is_zero() { 0 } else { c_tile(rows).size };
    let shared_weight_bytes =
        if weight_bytes <= SHARED_WEIGHT_BYTES.min(cx.limits().shared_bytes / 4) {
            weight_bytes
        } else {
            0
        };
    let shared_bytes = |rows| {
        shared_weight_bytes
            + STAGES * stage_size(rows) * size_of::<T>()
            + c_tile(rows).size * size_of::<T::Sum>()
    };
    let tile_rows = tile_rows(
        cx,
        c.rows,
        16 / size_of::<T>(),
        warp_rows::<T>(),
        shared_bytes,
    );
    let blocks = c
        .rows
        .div_ceil(tile_rows)
        .min(RESIDENT_BLOCKS * cx.limits().multiprocessors);
    let shape = Shape::blocks(blocks).with_shared_bytes(shared_bytes(tile_rows));
    let combination = kernels::ColumnCombination {
        alpha,
        beta,
        a: a.values,
        weights: packing.weights.view(),
        a_layout: a_tile(tile_rows).layout,
        c_layout: c_tile(tile_rows).layout,
        tiling: kernels::Tiling {
            rows: c.rows,
            tile_rows,
            stage_size: stage_size(tile_rows),
        },
        padded_rows,
        shared_words: shared_weight_bytes / size_of::<u32>(),
        c_start: a_tile(tile_rows).size,
        a_cols: a.cols,
        c_cols: c.cols,
        uses_tensor_cores,
        c: c.values,
    };
    cx.launch_kernel(instance::<T>(kernels::COMBINE_COLUMNS), shape, &combination)
}
