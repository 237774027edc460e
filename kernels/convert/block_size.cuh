// Counts the blocks that a CSR pattern with sorted, unique columns would have, for every candidate shape.
//
// A thread takes an entry and walks up the rows above it, noting the widths at which one of them already
// has its block. At the top of a block row of some height, the entry leads the blocks of the other widths.
#pragma once

#include "common/entry_tile.cuh"

namespace ashlar {

// Mirrors `BLOCK_DIMS` in src/ops/convert/block_size.rs.
constexpr int kBlockDims = 12;
__device__ constexpr unsigned block_dim_at(int i) { return i < 9 ? i + 1 : i == 9 ? 12 : i == 10 ? 16 : 32; }

// A bit for each width at which two columns share a block.
__device__ inline unsigned shared_widths(unsigned column, unsigned other) {
  unsigned widths = 0;
  if (other - column + 31 > 62) return 0;
#pragma unroll
  for (int w = 0; w < kBlockDims; ++w)
    widths |= unsigned(other - (column - column % block_dim_at(w)) < block_dim_at(w)) << w;
  return widths;
}

// `totals` is zeroed beforehand, and has a row of widths for each height.
ASHLAR_KERNEL ashlar_count_blocks(const int* offsets, const int* columns, i64 rows, i64 count, int* totals) {
  constexpr unsigned kAllWidths = (1 << kBlockDims) - 1;
  __shared__ int counts[kBlockDims * kBlockDims];
  if (threadIdx.x < kBlockDims * kBlockDims) counts[threadIdx.x] = 0;
  int tile_rows[kTileDepth];
  find_tile_rows(offsets, rows, count, tile_rows);
#pragma unroll 1
  for (int d = 0; d < kTileDepth; ++d) {
    const int entry = min(tile_entry(d), count - 1), row = tile_rows[d], column = columns[entry];
    unsigned covered = entry > offsets[row] ? shared_widths(column, columns[entry - 1]) : 0;
    if (tile_entry(d) >= count) covered = kAllWidths;
    // The rows up to the first that covers each width.
    unsigned reach[kBlockDims], furthest = 0;
#pragma unroll
    for (int s = 0; s < kBlockDims; ++s) {
      reach[s] = !(covered >> s & 1);
      furthest = max(furthest, row % block_dim_at(s));
    }
    for (int up = 1; up <= furthest && covered != kAllWidths; ++up) {
      const int first = offsets[row - up], end = offsets[row - up + 1];
      const int found = lower_bound(columns, first, end, column);
      if (found < end) covered |= shared_widths(column, columns[found]);
      if (found > first) covered |= shared_widths(column, columns[found - 1]);
#pragma unroll
      for (int w = 0; w < kBlockDims; ++w) reach[w] += !(covered >> w & 1);
    }
#pragma unroll
    for (int h = 0; h < kBlockDims; ++h) {
      int own = 0;
#pragma unroll
      for (int w = 0; w < kBlockDims; ++w) {
        const int leaders = __popc(__ballot_sync(kAllLanes, row % block_dim_at(h) < reach[w]));
        if (threadIdx.x % kWarp == w) own = leaders;
      }
      if (own > 0) atomicAdd(counts + h * kBlockDims + threadIdx.x % kWarp, own);
    }
  }
  __syncthreads();
  if (threadIdx.x < kBlockDims * kBlockDims) atomicAdd(totals + threadIdx.x, counts[threadIdx.x]);
}

}  // namespace ashlar
