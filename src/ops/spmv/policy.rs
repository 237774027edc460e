//! The tuning of the merge-path product, after CUB's.

use crate::device::cuda::table::MergeShape;
use crate::error::{Error, Result};
use crate::scalar::ElementType;

/// How a GPU load treats the caches.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum CacheLoadModifier {
    /// A plain load.
    #[default]
    Default,
    /// `ld.ca`: cache at all levels.
    Ca,
    /// `ld.cg`: cache in L2 only.
    Cg,
    /// `ld.cs`: streaming, likely to be read once.
    Cs,
    /// `ld.cv`: fetch again each time.
    Cv,
    /// `ld.global.nc`: through the read-only cache.
    Ldg,
    /// `ld.volatile`.
    Volatile,
}

/// How a thread block scans its threads' unfinished sums.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum BlockScanAlgorithm {
    /// One warp scans strips of them in shared memory.
    Raking,
    /// The same, with the strips kept in registers.
    RakingMemoize,
    /// Each warp scans, then adds the totals of earlier warps.
    #[default]
    WarpScans,
}

/// The parameters of the merge-path kernel.
///
/// The default, and the default with 64 x 5 tiles, are built in with any search modifier. Others
/// need NVRTC on a GPU. On the CPU only the tile's size has an effect.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct MergePathPolicy {
    /// The threads of a block: a multiple of 32, up to 1,024. By default 128.
    pub block_threads: usize,
    /// The steps of the path that a thread takes: from 1 to 64. By default 7.
    pub items_per_thread: usize,
    /// Whether threads read entries as they walk. If not, the block first stages products in shared
    /// memory.
    pub direct_load_nonzeros: bool,
    /// The block's scan.
    pub scan_algorithm: BlockScanAlgorithm,
    /// For offsets, while searching for the ends of tiles.
    pub row_offsets_search_load_modifier: CacheLoadModifier,
    /// For a tile's offsets.
    pub row_offsets_load_modifier: CacheLoadModifier,
    /// For columns.
    pub column_indices_load_modifier: CacheLoadModifier,
    /// For the matrix's values.
    pub values_load_modifier: CacheLoadModifier,
    /// For x.
    pub vector_values_load_modifier: CacheLoadModifier,
}

impl Default for MergePathPolicy {
    fn default() -> Self {
        Self {
            block_threads: 128,
            items_per_thread: 7,
            direct_load_nonzeros: false,
            scan_algorithm: BlockScanAlgorithm::WarpScans,
            row_offsets_search_load_modifier: CacheLoadModifier::Default,
            row_offsets_load_modifier: CacheLoadModifier::Default,
            column_indices_load_modifier: CacheLoadModifier::Default,
            values_load_modifier: CacheLoadModifier::Default,
            vector_values_load_modifier: CacheLoadModifier::Default,
        }
    }
}

impl MergePathPolicy {
    /// Refuses what no device can run.
    pub(super) fn check(&self) -> Result<()> {
        let Self {
            block_threads: threads,
            items_per_thread: items,
            ..
        } = *self;
        if !(32..=1024).contains(&threads) || threads % 32 != 0 {
            return Err(Error::range(
                "block_threads",
                format!("is {threads}; it must be a multiple of 32, up to 1024"),
            ));
        }
        if !(1..=64).contains(&items) {
            return Err(Error::range(
                "items_per_thread",
                format!("is {items}; it must be from 1 to 64"),
            ));
        }
        Ok(())
    }

    pub(super) fn tile_steps(&self) -> usize {
        self.block_threads * self.items_per_thread
    }

    /// The scan's scratch, then a product or an offset for each step, and one more offset.
    pub(super) fn shared_bytes(&self, element: ElementType) -> usize {
        let step = if self.direct_load_nonzeros {
            size_of::<i32>()
        } else {
            element.sum_size()
        };
        self.block_threads * 2 * element.sum_size() + self.tile_steps() * step + size_of::<i32>()
    }

    pub(super) fn shape(&self) -> MergeShape {
        let loads = [
            self.row_offsets_load_modifier,
            self.column_indices_load_modifier,
            self.values_load_modifier,
            self.vector_values_load_modifier,
        ];
        MergeShape {
            threads: self.block_threads,
            items: self.items_per_thread,
            direct: self.direct_load_nonzeros,
            scan: self.scan_algorithm as u8,
            loads: loads.map(|load| load as u8),
        }
    }
}

#[cfg(test)]
#[path = "policy_tests.rs"]
mod tests;
