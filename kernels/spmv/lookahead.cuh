// A thread block loads its tile's bounds, then its columns, and only then x. While each of those waits on DRAM, its
// shared memory streams nothing. So its last warp asks for the indices of a tile that will start a little later.
//
// On an H200 that gained 5% for small blocks on average. Asking for the values too lost 10%, and for x gained nothing.
// Older GPUs have not been measured, and do without.
#pragma once

#include "common/memory.cuh"
#include "common/warp.cuh"
#include "spmv/product.cuh"

namespace ashlar {

// A later tile is taken to be like this one. Its columns are left out if a bulk copy will bring them.
template <bool WithColumns, class T>
__device__ inline void prefetch_later_tile(const Product<T>& p, const Tile& tile) {
#if __CUDA_ARCH__ >= 900
  const Lookahead& ahead = p.lookahead;
  if (threadIdx.x < blockDim.x - kWarp || tile.index >= p.tile_count - ahead.tiles) return;
  prefetch(p.tiles + tile.index + ahead.tiles);
  if (p.codes) prefetch_by_warp(p.pages + i64(tile.index + ahead.tiles) * kPages, kPages);
  if (tile.first_row + tile.rows <= p.block_rows - ahead.rows) {
    prefetch_by_warp(p.offsets + tile.first_row + ahead.rows, tile.rows);
  }
  if (!WithColumns || tile.first_block + tile.blocks > ahead.last_block) return;
  if (p.codes) {
    prefetch_by_warp(p.codes + tile.first_block + ahead.blocks, tile.blocks);
  } else {
    prefetch_by_warp(p.columns + tile.first_block + ahead.blocks, tile.blocks);
  }
#endif
}

}  // namespace ashlar
