// Exclusive scans across a thread block of whole warps, with any associative operator. Every thread must
// make the call. The order of operations depends on the block's size and the algorithm alone.
#pragma once

#include "common/warp.cuh"

namespace ashlar {

enum class Scan { Raking, RakingMemoize, WarpScans };

template <class V, class Join>
__device__ inline V scan_warp_exclusive(V value, V identity, Join join, V& inclusive) {
  const int lane = threadIdx.x % kWarp;
#pragma unroll
  for (int distance = 1; distance < kWarp; distance *= 2) {
    const V before = shuffle(value, lane - distance);
    if (lane >= distance) value = join(before, value);
  }
  inclusive = value;
  const V before = shuffle(value, lane - 1);
  return lane > 0 ? before : identity;
}

// `scratch` is shared memory for Threads values. Synchronise before it is used again.
template <Scan kScan, int Threads, class V, class Join>
__device__ inline V scan_block_exclusive(V value, V identity, Join join, V* scratch) {
  constexpr int kWarps = Threads / kWarp;
  V inclusive;
  if constexpr (kScan == Scan::WarpScans) {
    // Each warp scans, then adds the totals of the warps before it.
    const V within = scan_warp_exclusive(value, identity, join, inclusive);
    if (threadIdx.x % kWarp == kWarp - 1) scratch[threadIdx.x / kWarp] = inclusive;
    __syncthreads();
    V before = identity;
    for (int warp = 0; warp < threadIdx.x / kWarp; ++warp) before = join(before, scratch[warp]);
    return join(before, within);
  } else {
    // One warp rakes: each lane totals a strip, the totals are scanned, and the strip is rewritten.
    scratch[threadIdx.x] = value;
    __syncthreads();
    if (threadIdx.x < kWarp) {
      constexpr bool kMemoize = kScan == Scan::RakingMemoize;
      V* const strip = scratch + threadIdx.x * kWarps;
      V kept[kMemoize ? kWarps : 1], total = identity;
#pragma unroll
      for (int i = 0; i < kWarps; ++i) total = join(total, kept[kMemoize ? i : 0] = strip[i]);
      V running = scan_warp_exclusive(total, identity, join, inclusive);
      __syncwarp();
#pragma unroll
      for (int i = 0; i < kWarps; ++i) {
        const V own = kMemoize ? kept[kMemoize ? i : 0] : strip[i];
        strip[i] = running;
        running = join(running, own);
      }
    }
    __syncthreads();
    return scratch[threadIdx.x];
  }
}

// The sum of the earlier threads' counts, in a block of 256.
__device__ inline int count_before(int count) {
  __shared__ int scratch[256 / kWarp];
  return scan_block_exclusive<Scan::WarpScans, 256>(count, 0, [](int a, int b) { return a + b; }, scratch);
}

}  // namespace ashlar
