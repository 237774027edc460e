//! Turns a matrix's statistics into a kernel and tiles. It knows nothing of free memory or threads,
//! so one device always sums a matrix in one order. The figures quoted were measured on an H100,
//! unless they say otherwise.

mod blocks;
mod entries;
mod subdomains;
#[cfg(test)]
mod tests;

use std::fmt;

pub(super) use blocks::{lookahead, on_copies};
pub(super) use entries::{Packing, packings};
pub(super) use subdomains::{may_fit_half, may_suit_subdomains, node_dim, subdomain_gains};

use super::SpmvAlgorithm;
use super::tiling::{Edges, TileStart, Tiling};
use crate::device::cuda::Limits;
use crate::device::cuda::table::WARP;
use crate::device::cuda::table::{Kernel, MAX_THREADS};
use crate::error::Result;
use crate::matrix::BsrShape;
use crate::scalar::ElementType;

/// The shared memory that every GPU gives a thread block unasked.
const SHARED_BYTES: usize = 48 << 10;

/// Shared memory beside what blocks and rows take: `stage_size` in kernels/common/stage.cuh, two
/// roundings to 16 bytes, and two more offsets.
const STAGE_OVERHEAD: usize = 256 + 2 * 16 + 8;

/// A small matrix is cut into about this many tiles, if they are not then tiny. With 1,000 rows of
/// 7, tiles of 250 entries finish 1.5 us sooner than tiles of 1,000.
const ENOUGH_TILES: usize = 256;

/// A CPU tile takes at least a couple of microseconds, to be worth handing to another thread.
const CPU_TILE_BYTES: std::ops::RangeInclusive<usize> = 32 << 10..=256 << 10;

#[derive(Clone, Copy, Debug)]
pub(super) struct Statistics {
    pub shape: BsrShape,
    pub element: ElementType,
    pub blocks: usize,
    pub longest_row: usize,
    /// Of adjacent blocks, the percentage whose piece of x lies in a sector of its own; 0 if
    /// unknown.
    pub scatter: usize,
}

impl fmt::Display for Statistics {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            shape,
            element,
            longest_row,
            scatter,
            ..
        } = self;
        let height = shape.row_block_dim;
        let width = shape.col_block_dim;
        let mean = self.mean_row();
        write!(
            formatter,
            "{height}x{width} blocks of {element}, {mean} to a row and at most {longest_row}"
        )?;
        if *scatter > 0 {
            write!(formatter, ", {scatter}% scattered")
        } else {
            Ok(())
        }
    }
}

impl Statistics {
    /// Rounded up.
    fn mean_row(&self) -> usize {
        self.blocks.div_ceil(self.shape.block_rows.max(1))
    }

    /// Whether gathering x, more than streaming the matrix, sets the time.
    fn is_scattered(&self) -> bool {
        self.scatter >= 60
    }

    /// The bytes of one block's values. With no block stored, the shape may be absurdly large.
    fn block_bytes(&self) -> usize {
        self.shape
            .block_size()
            .saturating_mul(self.element.size())
            .min(1 << 48)
    }

    fn matrix_bytes(&self) -> usize {
        self.blocks * (self.block_bytes() + size_of::<i32>())
            + (self.shape.block_rows + 1) * size_of::<i32>()
    }

    /// A block weighs as many rows as have their offsets in the same bytes, within reason: a row
    /// also has outputs to write.
    pub fn block_length(&self) -> usize {
        (self.block_bytes() / size_of::<i32>()).clamp(1, 32)
    }

    pub fn path_length(&self) -> usize {
        self.blocks * self.block_length() + self.shape.block_rows
    }

    /// The path's length in blocks.
    fn steps(&self) -> usize {
        self.path_length().div_ceil(self.block_length())
    }

    pub fn carry_bytes_per_tile(&self) -> usize {
        2 * self.shape.row_block_dim * self.element.sum_size()
    }

    /// The most memory that tables and carries may take: just under 2% of the matrix, or 1 KiB.
    fn allowance(&self) -> usize {
        (self.matrix_bytes() / 51).max(1 << 10)
    }

    /// Tiles as long as `blocks`, or longer where their tables and carries would exceed the
    /// allowance.
    fn affordable_tiling(&self, edges: Edges, blocks: usize) -> Tiling {
        let carries = if edges == Edges::Anywhere {
            self.carry_bytes_per_tile()
        } else {
            0
        };
        match (self.allowance() - size_of::<TileStart>()) / (size_of::<TileStart>() + carries) {
            0 | 1 => Tiling::along_path(self, Edges::WholeRows, self.steps().max(1)),
            most => Tiling::along_path(self, edges, blocks.max(self.steps().div_ceil(most)).max(1)),
        }
    }
}

pub(super) fn for_cpu(statistics: &Statistics, algorithm: SpmvAlgorithm) -> Tiling {
    if let SpmvAlgorithm::MergePath(policy) = algorithm {
        return Tiling::merge_path(statistics, policy.tile_steps());
    }
    let bytes = (statistics.matrix_bytes() / ENOUGH_TILES)
        .clamp(*CPU_TILE_BYTES.start(), *CPU_TILE_BYTES.end());
    let blocks = (bytes / (statistics.block_bytes() + size_of::<i32>())).max(1);
    // Carries cost little, but whole rows cost nothing while no row is a large part of the work.
    let whole = matches!(algorithm, SpmvAlgorithm::Light(_))
        || statistics.longest_row <= blocks.max(statistics.blocks / ENOUGH_TILES);
    statistics.affordable_tiling(
        if whole {
            Edges::WholeRows
        } else {
            Edges::Anywhere
        },
        blocks,
    )
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct GpuChoice {
    pub kernel: Kernel,
    pub why: &'static str,
    pub tiling: Tiling,
    pub threads: usize,
    pub shared_bytes: usize,
    pub shared_percent: Option<u32>,
    /// The rows and columns of a block that the threads cover at once: all, unless they stream.
    pub slab: (usize, usize),
    /// The threads on each row, for kernels that fix it; else 0.
    pub lanes: usize,
    /// The number of the load with which tiles are searched for.
    pub search_load: u8,
    /// Whether tiles run in the order of the columns that they use.
    pub orders_tiles: bool,
}

impl GpuChoice {
    fn new(statistics: &Statistics, kernel: Kernel, tiling: Tiling, why: &'static str) -> Self {
        let slab = (
            statistics.shape.row_block_dim,
            statistics.shape.col_block_dim,
        );
        Self {
            kernel,
            why,
            tiling,
            threads: MAX_THREADS,
            shared_bytes: 0,
            shared_percent: None,
            slab,
            lanes: 0,
            search_load: 0,
            orders_tiles: false,
        }
    }

    /// The same choice on 16-bit columns, if its kernel takes them, and how many tiles may stay
    /// wide.
    pub fn narrowed(&self) -> Option<(Self, usize)> {
        match self.kernel {
            Kernel::SpmvFixedShape(shape) if shape.takes_narrow_columns() => {
                Some((*self, self.tiling.count / 4))
            }
            Kernel::SpmvEvenRows { value, .. } => {
                let entries =
                    (self.shared_bytes - 3 * STAGE_OVERHEAD) / (size_of::<i32>() + value.bytes);
                let kernel = Kernel::SpmvEvenRows {
                    value,
                    narrow: true,
                };
                Some((
                    Self {
                        kernel,
                        shared_bytes: self.shared_bytes - 2 * entries,
                        ..*self
                    },
                    0,
                ))
            }
            _ => None,
        }
    }
}

pub(super) fn for_gpu(
    statistics: &Statistics,
    algorithm: SpmvAlgorithm,
    limits: Limits,
) -> Result<GpuChoice> {
    Ok(match algorithm {
        SpmvAlgorithm::MergePath(policy) => entries::merge_path(statistics, &policy, limits)?,
        SpmvAlgorithm::Light(kernel) => {
            let lanes = kernel
                .fitted(statistics.blocks, statistics.shape.block_rows)
                .threads_per_segment();
            entries::light(statistics, lanes, "as asked")
        }
        SpmvAlgorithm::Auto => {
            let by_rows = if statistics.shape.block_size() == 1 {
                entries::by_rows(statistics)
            } else {
                None
            };
            by_rows.unwrap_or_else(|| blocks::equal_tiles(statistics))
        }
    })
}

/// A smaller matrix stays in cache, where launches decide and bytes do not.
pub(super) fn worth_repacking(values: usize) -> bool {
    values >= 1 << 20
}
