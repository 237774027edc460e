//! How a product is cut into tiles. kernels/spmv/product.cuh describes the path that they divide.

use super::select::Statistics;
pub(super) use crate::device::cuda::kernels::TileStart;

/// Where tiles begin and end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Edges {
    /// At equal distances along the path, moved back to the start of the row.
    WholeRows,
    /// At equal distances along the path. Each tile leaves two carries.
    Anywhere,
    /// After equal numbers of block rows. No table is needed.
    RowCount,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Tiling {
    pub edges: Edges,
    /// The length of a stored block on the path, where closing a row has length 1.
    pub block_length: usize,
    /// The length of a tile on the path; with [`Edges::RowCount`], its block rows.
    pub length: usize,
    pub count: usize,
}

impl std::fmt::Display for Tiling {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(
            formatter,
            "{} tile(s) {}",
            self.count,
            if self.cuts_rows() {
                "that cut rows"
            } else {
                "of whole rows"
            }
        )
    }
}

impl Tiling {
    /// Tiles that are each as long as `blocks` stored blocks.
    pub fn along_path(statistics: &Statistics, edges: Edges, blocks: usize) -> Self {
        let block_length = statistics.block_length();
        let length = blocks * block_length;
        Self {
            edges,
            block_length,
            length,
            count: statistics.path_length().div_ceil(length),
        }
    }

    /// Tiles of so many steps, each of which takes one block or closes one row.
    pub fn merge_path(statistics: &Statistics, steps: usize) -> Self {
        let count = (statistics.blocks + statistics.shape.block_rows).div_ceil(steps);
        Self {
            edges: Edges::Anywhere,
            block_length: 1,
            length: steps,
            count,
        }
    }

    pub fn by_rows(statistics: &Statistics, rows: usize) -> Self {
        Self {
            edges: Edges::RowCount,
            block_length: 0,
            length: rows,
            count: statistics.shape.block_rows.div_ceil(rows),
        }
    }

    pub fn cuts_rows(&self) -> bool {
        self.edges == Edges::Anywhere
    }

    pub fn table_bytes(&self) -> usize {
        if self.edges == Edges::RowCount {
            0
        } else {
            (self.count + 1) * size_of::<TileStart>()
        }
    }

    pub fn carry_bytes(&self, statistics: &Statistics) -> usize {
        if self.cuts_rows() {
            self.count * statistics.carry_bytes_per_tile()
        } else {
            0
        }
    }

    /// Where tile number `tile` starts, or with the tile count, where the last one ends.
    pub fn start(&self, offsets: &[i32], tile: usize) -> TileStart {
        let row_start = |row: usize| offsets[row] as usize * self.block_length + row;
        let (mut low, mut high) = (0, offsets.len() - 1);
        let position = (tile * self.length).min(row_start(high));
        while low < high {
            let middle = high - (high - low) / 2;
            if row_start(middle) <= position {
                low = middle
            } else {
                high = middle - 1
            }
        }
        let block = if self.cuts_rows() {
            ((position - low) / self.block_length) as i32
        } else {
            offsets[low]
        };
        TileStart {
            row: low as i32,
            block,
        }
    }
}
