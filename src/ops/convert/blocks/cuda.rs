//! The launches of kernels/convert/blocks.cuh.

use super::NewCsr;
use crate::device::cuda::kernels;
use crate::device::{Context, ViewMut};
use crate::error::Result;
use crate::matrix::{BlockOrder, BlockRows, BsrShape, Pattern};
use crate::primitives::compress::{Compressed, Entries};
use crate::primitives::indices::{rows_from_offsets, tile_threads};
use crate::primitives::marks::Marks;
use crate::scalar::Scalar;

/// Finding leaders searches every row of a block row, so taller blocks are found by sorting.
const TALLEST_SEARCHED: usize = 32;

/// The columns of a block's row that one thread fills.
const PIECE: usize = 4;

/// The pattern of the blocks of a matrix that has entries.
pub(super) fn pattern(cx: &Context<'_>, csr: Pattern<'_>, shape: BsrShape) -> Result<Compressed> {
    let BsrShape {
        block_rows,
        row_block_dim: height,
        col_block_dim: width,
        ..
    } = shape;
    if height > TALLEST_SEARCHED {
        return pattern_by_sorting(cx, csr, shape);
    }
    let Pattern {
        offsets, columns, ..
    } = csr;
    let rows = csr.shape.block_rows;
    let count = csr.blocks();
    let leaders = Marks::new(cx, count, |bits, counts| {
        cx.launch(
            tile_threads(count + 1),
            kernels::MarkLeaders {
                offsets,
                columns,
                rows,
                count,
                height,
                width,
                bits,
                counts,
            },
        )
    })?;
    let mut block_columns = cx.result(
        leaders
            .count
            .expect("there are no more blocks than entries"),
    )?;
    let place = kernels::PlaceLeaders {
        offsets,
        columns,
        rows,
        count,
        height,
        width,
        bits: leaders.bits.view(),
        starts: leaders.starts.view(),
        block_columns: block_columns.view_mut(),
    };
    cx.launch(tile_threads(count), place)?;
    Ok(Compressed {
        offsets: leaders.offsets(cx, offsets, height, block_rows)?,
        columns: block_columns,
    })
}

fn pattern_by_sorting(cx: &Context<'_>, csr: Pattern<'_>, shape: BsrShape) -> Result<Compressed> {
    let count = csr.blocks();
    let mut rows = rows_from_offsets(cx, csr.offsets, count)?;
    let mut columns = cx.array(count)?;
    let coarsen = kernels::Coarsen {
        rows: rows.view_mut(),
        columns: csr.columns,
        count,
        height: shape.row_block_dim,
        width: shape.col_block_dim,
        block_columns: columns.view_mut(),
    };
    cx.launch(count, coarsen)?;
    let blocks = Entries {
        rows: rows.view(),
        columns: columns.view(),
        row_count: shape.block_rows,
        col_count: shape.block_cols,
        has_sorted_columns: false,
    };
    blocks.distinct(cx)
}

/// Writes the values of `bsr`, which covers `csr`.
pub(super) fn fill<T: Scalar>(
    cx: &Context<'_>,
    csr: BlockRows<'_, T>,
    bsr: Pattern<'_>,
    block_values: ViewMut<'_, T>,
) -> Result<()> {
    let BsrShape {
        row_block_dim: height,
        col_block_dim: width,
        order,
        ..
    } = bsr.shape;
    let blocks = bsr.blocks();
    let block_rows = rows_from_offsets(cx, bsr.offsets, blocks)?;
    let fill = kernels::FillBlocks {
        offsets: csr.offsets,
        columns: csr.columns,
        values: csr.values,
        rows: csr.shape.block_rows,
        block_rows: block_rows.view(),
        block_columns: bsr.columns,
        blocks,
        height,
        width,
        column_major: order == BlockOrder::ColumnMajor,
        block_values,
    };
    cx.launch(blocks * height * width.div_ceil(PIECE), fill)
}

/// Writes all of `csr`, which has an entry for each value of `bsr`.
pub(super) fn expand<T: Scalar>(
    cx: &Context<'_>,
    bsr: BlockRows<'_, T>,
    csr: NewCsr<'_, T>,
) -> Result<()> {
    let BsrShape {
        block_rows,
        row_block_dim: height,
        col_block_dim: width,
        order,
        ..
    } = bsr.shape;
    let rows = bsr.shape.rows();
    let count = bsr.values.len();
    cx.launch(
        rows + 1,
        kernels::ExpandOffsets {
            block_offsets: bsr.offsets,
            rows,
            height,
            width,
            offsets: csr.offsets,
        },
    )?;
    let expand = kernels::ExpandBlocks {
        block_offsets: bsr.offsets,
        block_columns: bsr.columns,
        block_values: bsr.values,
        block_rows,
        count,
        block_height: height,
        block_width: width,
        column_major: order == BlockOrder::ColumnMajor,
        columns: csr.columns,
        values: csr.values,
    };
    cx.launch(tile_threads(count), expand)
}
