//! The launches of kernels/convert/blocks.cuh.

use crate::device::cuda::Queue;
use crate::device::cuda::table::Plain;
use crate::device::{Temporary, Work};
use crate::error::Result;
use crate::matrix::{BlockOrder, BsrShape};
use crate::ops::convert::Rows;
use crate::primitives::compress::Entries;
use crate::primitives::indices::{rows_from_offsets, tile_threads};
use crate::primitives::marks::Marks;
use crate::scalar::ElementType::I32;

/// Finding leaders searches every row of a block row, so taller blocks are found by sorting.
const TALLEST_SEARCHED: usize = 32;

/// The columns of a block's row that one thread fills.
const PIECE: usize = 4;

/// The offsets, the columns and the number of the blocks of a matrix that has entries.
pub(super) fn pattern<'a>(
    csr: &Rows<'a>,
    shape: BsrShape,
    work: &Work<'a>,
    queue: &Queue<'a>,
) -> Result<(Temporary<'a>, Temporary<'a>, usize)> {
    let BsrShape { block_rows, block_cols, row_block_dim: height, col_block_dim: width, .. } = shape;
    let (offsets, columns, rows, count) =
        (csr.offsets.address(), csr.columns.address(), csr.shape.block_rows, csr.blocks);
    // SAFETY: the rows are canonical, and each new array has a place for each entry or each leader.
    unsafe {
        if height > TALLEST_SEARCHED {
            let (rows, coarse) = (rows_from_offsets(work, &csr.offsets, rows, count)?, work.indices(count)?);
            queue.run(
                Plain::Coarsen,
                count,
                [rows.address(), columns, count, height, width, coarse.address()],
            )?;
            let (rows, columns) = (&*rows, &*coarse);
            return Entries {
                rows,
                columns,
                count,
                row_count: block_rows,
                col_count: block_cols,
                columns_rise: false,
            }
            .distinct(work);
        }
        let leaders = Marks::new(work, count, |bits, counts| {
            let arguments = [offsets, columns, rows, count, height, width, bits, counts];
            queue.run(Plain::MarkLeaders, tile_threads(count + 1), arguments)
        })?;
        let blocks = leaders.count.expect("there are no more blocks than entries");
        let block_columns = work.result(I32, blocks)?;
        let [bits, starts, to] =
            [&leaders.bits, &leaders.starts, &block_columns].map(|array| array.address());
        let arguments = [offsets, columns, rows, count, height, width, bits, starts, to];
        queue.run(Plain::PlaceLeaders, tile_threads(count), arguments)?;
        let block_offsets = leaders.offsets((work, queue), Some((&csr.offsets, rows)), height, block_rows)?;
        Ok((block_offsets, block_columns, blocks))
    }
}

fn block_arguments(bsr: &Rows<'_>) -> [usize; 4] {
    let BsrShape { row_block_dim, col_block_dim, order, .. } = bsr.shape;
    [row_block_dim, col_block_dim, usize::from(order == BlockOrder::ColumnMajor), bsr.values.element().size()]
}

/// Writes the values of `bsr`, whose pattern covers `csr`.
pub(super) fn fill(csr: &Rows<'_>, bsr: &Rows<'_>, work: &Work<'_>, queue: &Queue<'_>) -> Result<()> {
    let [height, width, column_major, bytes] = block_arguments(bsr);
    let block_rows = rows_from_offsets(work, &bsr.offsets, bsr.shape.block_rows, bsr.blocks)?;
    let [offsets, columns, values, block_columns, to] =
        [&csr.offsets, &csr.columns, &csr.values, &bsr.columns, &bsr.values].map(|array| array.address());
    let (rows, block_rows, blocks) = (csr.shape.block_rows, block_rows.address(), bsr.blocks);
    let arguments = [
        offsets,
        columns,
        values,
        rows,
        block_rows,
        block_columns,
        blocks,
        height,
        width,
        column_major,
        bytes,
        to,
    ];
    // SAFETY: both patterns are canonical, and the blocks have their values.
    unsafe { queue.run(Plain::FillBlocks, blocks * height * width.div_ceil(PIECE), arguments) }
}

/// Writes all of `csr`, which has an entry for each value of `bsr`.
pub(super) fn expand(bsr: &Rows<'_>, csr: &Rows<'_>, queue: &Queue<'_>) -> Result<()> {
    let [height, width, column_major, bytes] = block_arguments(bsr);
    let [from, to] =
        [bsr, csr].map(|rows| [&rows.offsets, &rows.columns, &rows.values].map(|array| array.address()));
    let (rows, block_rows, count) = (csr.shape.block_rows, bsr.shape.block_rows, csr.blocks);
    // SAFETY: the blocks are canonical, and the new arrays have their sizes.
    unsafe {
        queue.run(Plain::ExpandOffsets, rows + 1, [from[0], rows, height, width, to[0]])?;
        let arguments =
            [from[0], from[1], from[2], block_rows, count, height, width, column_major, bytes, to[1], to[2]];
        queue.run(Plain::ExpandBlocks, tile_threads(count), arguments)
    }
}
