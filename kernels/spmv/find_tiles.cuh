// Finds where each tile of a product starts: a thread bisects the row offsets for one tile.
//
// Assumes a checked pattern. `Tiling::start` in src/ops/spmv/tiling.rs is the same search on the host.
#pragma once

#include "common/load.cuh"
#include "spmv/product.cuh"

namespace ashlar {

struct ASHLAR_ARGUMENTS TileSearch {
  const int* offsets;
  TileStart* tiles;
  i64 tile_length;
  int block_length;
  int block_rows;
  int tile_count;
  Flag cut_rows;
};

template <Load kOffsets>
__device__ inline void find_tiles(const TileSearch& s) {
  const i64 tile = i64(blockIdx.x) * blockDim.x + threadIdx.x;
  if (tile > s.tile_count) return;
  const auto row_start = [&](int row) { return i64(load<kOffsets>(s.offsets + row)) * s.block_length + row; };
  const i64 position = min(tile * s.tile_length, row_start(s.block_rows));
  int low = 0, high = s.block_rows;
  while (low < high) {
    const int middle = high - (high - low) / 2;
    if (row_start(middle) <= position) {
      low = middle;
    } else {
      high = middle - 1;
    }
  }
  s.tiles[tile] = {low, s.cut_rows ? int((position - low) / s.block_length) : s.offsets[low]};
}

}  // namespace ashlar
