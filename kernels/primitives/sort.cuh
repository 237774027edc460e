// One pass of a stable radix sort on up to eight bits of 32-bit keys. A 32-bit partner and 0, 4 or 8 bytes
// of payload move with each key, so nothing has to be gathered afterwards.
//
// A thread block takes a tile of 256 x 16 keys, and each warp a contiguous part of that. The first kernel
// counts each tile's digits. Scanned digit by digit, the counts say where a tile's keys of a digit go. The
// second kernel ranks the keys by ballots, which keeps their order, and sorts the tile in shared memory
// so that its stores are contiguous.
#pragma once

#include "common/block_scan.cuh"
#include "common/items.cuh"
#include "common/memory.cuh"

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

ASHLAR_KERNEL ashlar_sort_count(const unsigned* keys, i64 length, i64 shift, i64 digits, int* counts) {
  __shared__ int histogram[kDigits];
  histogram[threadIdx.x] = 0;
  const i64 first = i64(blockIdx.x) * kSortTile + threadIdx.x;
  unsigned key[kSortDepth];
#pragma unroll
  for (int d = 0; d < kSortDepth; ++d) key[d] = first + d * 256 < length ? keys[first + d * 256] : 0;
  __syncthreads();
#pragma unroll
  for (int d = 0; d < kSortDepth; ++d) {
    if (first + d * 256 < length) atomicAdd(histogram + (key[d] >> shift & unsigned(digits - 1)), 1);
  }
  __syncthreads();
  if (threadIdx.x < digits) counts[i64(threadIdx.x) * gridDim.x + blockIdx.x] = histogram[threadIdx.x];
}

// Starts a tile's part of an array on its way to the L2 cache, while the keys are ranked.
__device__ inline void prefetch_tile(const void* array, i64 first, int count, int bytes) {
  constexpr int kLine = 128;
  if (array && threadIdx.x * kLine < count * bytes)
    prefetch(static_cast<const char*>(array) + first * bytes + threadIdx.x * kLine);
}

// Where `partners` or `payload` is null, a key's position stands in.
struct ASHLAR_ARGUMENTS SortPass {
  const unsigned* keys;
  const unsigned* partners;
  const void* payload;
  i64 length, shift, digits;
  const int* starts;
  unsigned* sorted_keys;
  unsigned* sorted_partners;
  void* sorted_payload;
};

template <int kPayloadBytes>
__device__ inline void sort_scatter(const SortPass& p) {
  constexpr int kWarps = 256 / kWarp;
  __shared__ int seen[kWarps][kDigits], destination[kDigits];
  __shared__ uint2 staged[kSortTile];
  const int warp = threadIdx.x / kWarp, lane = threadIdx.x % kWarp;
  const i64 tile = i64(blockIdx.x) * kSortTile;
  const int count = min(p.length - tile, i64(kSortTile)), own = warp * kWarp * kSortDepth + lane;
  const unsigned first = tile + own;
  const int left = count - own;
  const auto digit_of = [&](unsigned key) { return key >> unsigned(p.shift) & unsigned(p.digits - 1); };

  // Places past the end get the largest key, so they sort to the end of the tile.
  uint2 held[kSortDepth];
  int rank[kSortDepth];
#pragma unroll
  for (int d = 0; d < kSortDepth; ++d) held[d].x = d * kWarp < left ? (p.keys + first)[d * kWarp] : ~0u;
  prefetch_tile(p.partners, tile, count, 4);
  prefetch_tile(p.payload, tile, count, kPayloadBytes);
  const int start = threadIdx.x < p.digits ? p.starts[i64(threadIdx.x) * gridDim.x + blockIdx.x] : 0;
  for (int w = 0; w < kWarps; ++w) seen[w][threadIdx.x] = 0;
  __syncthreads();
#pragma unroll
  for (int d = 0; d < kSortDepth; ++d) {
    const unsigned digit = digit_of(held[d].x), peers = same_digit(digit);
    const int earlier = __popc(peers & ((1u << lane) - 1));
    rank[d] = seen[warp][digit] + earlier;
    __syncwarp();
    if (earlier == 0) seen[warp][digit] = rank[d] + __popc(peers);
    __syncwarp();
  }
#pragma unroll
  for (int d = 0; d < kSortDepth; ++d) {
    held[d].y = p.partners && d * kWarp < left ? (p.partners + first)[d * kWarp] : first + d * kWarp;
  }
  __syncthreads();

  // A thread takes a digit, and turns each warp's count into its place in the sorted tile.
  int total = 0;
  for (int w = 0; w < kWarps; ++w) total += seen[w][threadIdx.x];
  int place = count_before(total);
  destination[threadIdx.x] = start - place;
  for (int w = 0; w < kWarps; ++w) {
    const int its_count = seen[w][threadIdx.x];
    seen[w][threadIdx.x] = place;
    place += its_count;
  }
  __syncthreads();
#pragma unroll
  for (int d = 0; d < kSortDepth; ++d) {
    rank[d] += seen[warp][digit_of(held[d].x)];
    staged[rank[d]] = held[d];
  }
  // The payload takes the registers of the keys, and arrives while those are stored.
#pragma unroll
  for (int d = 0; d < kSortDepth; ++d) {
    held[d] = {first + d * kWarp, 0};
    if (p.payload && d * kWarp < left) {
      if (kPayloadBytes == 4) held[d].x = (static_cast<const unsigned*>(p.payload) + first)[d * kWarp];
      if (kPayloadBytes == 8) held[d] = (static_cast<const uint2*>(p.payload) + first)[d * kWarp];
    }
  }
  __syncthreads();
  unsigned packed_digits[kSortDepth / 4] = {};
#pragma unroll
  for (int d = 0; d < kSortDepth; ++d) {
    const int i = d * 256 + threadIdx.x;
    const uint2 pair = staged[i];
    packed_digits[d / 4] |= digit_of(pair.x) << d % 4 * 8;
    if (i < count) {
      const int to = destination[digit_of(pair.x)] + i;
      p.sorted_keys[to] = pair.x;
      p.sorted_partners[to] = pair.y;
    }
  }
  if (kPayloadBytes == 0) return;
  __syncthreads();
#pragma unroll
  for (int d = 0; d < kSortDepth; ++d) staged[rank[d]] = held[d];
  __syncthreads();
#pragma unroll
  for (int d = 0; d < kSortDepth; ++d) {
    const int i = d * 256 + threadIdx.x;
    if (i < count) {
      const int to = destination[packed_digits[d / 4] >> d % 4 * 8 & 255] + i;
      if (kPayloadBytes == 4) static_cast<unsigned*>(p.sorted_payload)[to] = staged[i].x;
      if (kPayloadBytes == 8) static_cast<uint2*>(p.sorted_payload)[to] = staged[i];
    }
  }
}

ASHLAR_KERNEL_WITH_BLOCKS(3) ashlar_sort_scatter_0(const __grid_constant__ SortPass pass) { sort_scatter<0>(pass); }
ASHLAR_KERNEL_WITH_BLOCKS(3) ashlar_sort_scatter_4(const __grid_constant__ SortPass pass) { sort_scatter<4>(pass); }
ASHLAR_KERNEL_WITH_BLOCKS(3) ashlar_sort_scatter_8(const __grid_constant__ SortPass pass) { sort_scatter<8>(pass); }

}  // namespace ashlar
