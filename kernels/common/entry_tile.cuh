// For kernels with a thread for every few entries of compressed rows, which need each entry's row.
//
// A thread block takes 256 x 8 consecutive entries. Two warps find the rows at its ends, and that narrows
// every thread's own search.
#pragma once

#include "common/items.cuh"
#include "common/warp.cuh"

namespace ashlar {

// Mirrors `ENTRIES_PER_THREAD` in kernels/table.rs.
constexpr int kTileDepth = 8;

__device__ inline i64 tile_entry(int depth) { return (i64(blockIdx.x) * kTileDepth + depth) * 256 + threadIdx.x; }

// As `row_of`, by a whole warp: each step cuts the range into 32.
__device__ inline int row_by_warp(const int* offsets, int rows, int entry) {
  i64 low = 0;
  for (i64 span = rows; span > 1;) {
    span = (span + kWarp - 1) / kWarp;
    const i64 probe = low + threadIdx.x % kWarp * span;
    low += span * (__popc(__ballot_sync(kAllLanes, probe < rows && offsets[probe] <= entry)) - 1);
  }
  return low;
}

// The rows of the first and the last entry of this thread block's tile. `block_of` gives an entry's stored block.
template <class BlockOf>
__device__ inline int2 find_tile_ends(const int* offsets, int rows, BlockOf block_of) {
  __shared__ int ends[2];
  if (threadIdx.x < 2 * kWarp) {
    const int end = threadIdx.x / kWarp;
    const int found = row_by_warp(offsets, rows, block_of((i64(blockIdx.x) + end) * kTileDepth * 256 - end));
    if (threadIdx.x % kWarp == 0) ends[end] = found;
  }
  __syncthreads();
  return {ends[0], ends[1]};
}

// Gives the rows of this thread's entries, of which there are `count` in all, at least one. Past the end
// it gives the last entry's row. Where `unit` entries stand for each stored block, it gives block rows.
__device__ inline void find_tile_rows(const int* offsets, int rows, i64 count, int (&row)[kTileDepth],
                                      unsigned unit = 1) {
  const auto block_of = [&](i64 entry) { return int(unsigned(min(entry, count - 1)) / unit); };
  const int2 ends = find_tile_ends(offsets, rows, block_of);
  int block[kTileDepth];
#pragma unroll
  for (int d = 0; d < kTileDepth; ++d) {
    block[d] = block_of(tile_entry(d));
    row[d] = ends.x;
  }
  // The searches go in step, so that their loads overlap.
  for (int span = ends.y - ends.x + 1; span > 1; span -= span / 2) {
#pragma unroll
    for (int d = 0; d < kTileDepth; ++d) row[d] += offsets[row[d] + span / 2] <= block[d] ? span / 2 : 0;
  }
}

}  // namespace ashlar
