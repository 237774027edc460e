// One pass of a stable radix sort of 32-bit keys with 32-bit values, on eight bits of the key.
//
// A thread block takes a tile of 256 x 16 keys, and each warp a contiguous part of that. The first kernel
// counts each tile's digits. Scanned digit by digit, the counts say where a tile's keys of a digit go. The
// second kernel ranks the keys by ballots, which keeps their order, and sorts the tile in shared memory
// so that its stores are contiguous.
#pragma once

#include "common/block_scan.cuh"
#include "common/items.cuh"

namespace ashlar {

// Mirrors `TILE` in src/primitives/sort.rs.
constexpr int kSortDepth = 16, kSortTile = 256 * kSortDepth, kDigits = 256;

// The lanes of this warp that have the same digit.
__device__ inline unsigned same_digit(unsigned digit) {
  unsigned lanes = kAllLanes;
#pragma unroll
  for (int bit = 1; bit < kDigits; bit *= 2) {
    const unsigned set = __ballot_sync(kAllLanes, digit & bit);
    lanes &= digit & bit ? set : ~set;
  }
  return lanes;
}

ASHLAR_KERNEL ashlar_sort_count(const unsigned* keys, i64 length, i64 shift, int* counts) {
  __shared__ int histogram[kDigits];
  histogram[threadIdx.x] = 0;
  __syncthreads();
  const i64 first = i64(blockIdx.x) * kSortTile + threadIdx.x;
#pragma unroll
  for (int d = 0; d < kSortDepth; ++d) {
    if (first + d * 256 < length) atomicAdd(histogram + (keys[first + d * 256] >> shift) % kDigits, 1);
  }
  __syncthreads();
  counts[i64(threadIdx.x) * gridDim.x + blockIdx.x] = histogram[threadIdx.x];
}

// With no `values`, a key's value is its position.
ASHLAR_KERNEL ashlar_sort_scatter(const unsigned* keys, const int* values, i64 length, i64 shift,
                                  const int* starts, unsigned* sorted_keys, int* sorted_values) {
  constexpr int kWarps = 256 / kWarp;
  __shared__ int seen[kWarps][kDigits], destination[kDigits], tile_values[kSortTile];
  __shared__ unsigned tile_keys[kSortTile];
  const int warp = threadIdx.x / kWarp, lane = threadIdx.x % kWarp;
  const i64 tile = i64(blockIdx.x) * kSortTile, first = tile + warp * kWarp * kSortDepth + lane;
  const auto digit_of = [&](unsigned key) { return (key >> shift) % kDigits; };
  for (int w = 0; w < kWarps; ++w) seen[w][threadIdx.x] = 0;

  // Places past the end get the largest key, so they sort to the end of the tile.
  unsigned key[kSortDepth];
  int rank[kSortDepth];
#pragma unroll
  for (int d = 0; d < kSortDepth; ++d) key[d] = first + d * kWarp < length ? keys[first + d * kWarp] : ~0u;
  __syncthreads();
#pragma unroll
  for (int d = 0; d < kSortDepth; ++d) {
    const unsigned peers = same_digit(digit_of(key[d]));
    const int earlier = __popc(peers & ((1u << lane) - 1));
    rank[d] = seen[warp][digit_of(key[d])] + earlier;
    __syncwarp();
    if (earlier == 0) seen[warp][digit_of(key[d])] = rank[d] + __popc(peers);
    __syncwarp();
  }
  __syncthreads();

  // A thread takes a digit, and turns each warp's count into its place in the sorted tile.
  int total = 0;
  for (int w = 0; w < kWarps; ++w) total += seen[w][threadIdx.x];
  int place = count_before(total);
  destination[threadIdx.x] = starts[i64(threadIdx.x) * gridDim.x + blockIdx.x] - place;
  for (int w = 0; w < kWarps; ++w) {
    const int count = seen[w][threadIdx.x];
    seen[w][threadIdx.x] = place;
    place += count;
  }
  __syncthreads();
#pragma unroll
  for (int d = 0; d < kSortDepth; ++d) {
    const i64 from = first + d * kWarp;
    const int to = seen[warp][digit_of(key[d])] + rank[d];
    tile_keys[to] = key[d];
    tile_values[to] = values && from < length ? values[from] : int(from);
  }
  __syncthreads();
  for (int i = threadIdx.x; i < kSortTile && tile + i < length; i += 256) {
    const int to = destination[digit_of(tile_keys[i])] + i;
    sorted_keys[to] = tile_keys[i];
    sorted_values[to] = tile_values[i];
  }
}

}  // namespace ashlar
