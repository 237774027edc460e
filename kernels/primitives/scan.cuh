// The exclusive prefix sum of 32-bit counts, in place.
//
// A thread block takes a tile of 256 x 16 counts. The first kernel totals each tile; once the totals are
// scanned in the same way, the second scans each tile from its total on.
#pragma once

#include "common/block_scan.cuh"
#include "common/items.cuh"

namespace ashlar {

// Mirrors `TILE` in src/primitives/scan.rs.
constexpr int kScanDepth = 16;

ASHLAR_KERNEL ashlar_scan_totals(const int* counts, i64 length, int* totals) {
  const i64 first = i64(blockIdx.x) * 256 * kScanDepth + threadIdx.x;
  int sum = 0;
#pragma unroll
  for (int d = 0; d < kScanDepth; ++d) sum += first + d * 256 < length ? counts[first + d * 256] : 0;
  const int before = count_before(sum);
  if (threadIdx.x == 255) totals[blockIdx.x] = before + sum;
}

// `starts` is null when there is one tile.
ASHLAR_KERNEL ashlar_scan_tiles(int* counts, i64 length, const int* starts) {
  const i64 first = item() * kScanDepth;
  int own[kScanDepth], sum = 0;
#pragma unroll
  for (int d = 0; d < kScanDepth; ++d) sum += own[d] = first + d < length ? counts[first + d] : 0;
  int running = count_before(sum) + (starts ? starts[blockIdx.x] : 0);
#pragma unroll
  for (int d = 0; d < kScanDepth; ++d) {
    if (first + d < length) counts[first + d] = running;
    running += own[d];
  }
}

}  // namespace ashlar
