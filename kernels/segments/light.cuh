// The light segmented reduction: a group of `lanes` threads folds each segment.
//
// A lane takes every lanes-th position, from the identity on. The lanes are then joined by shuffles, and
// above a warp through shared memory, in an order fixed by their number.
//
// Assumes blocks of 256 threads, a power of two of lanes up to 128, and offsets that never decrease.
#pragma once

#include "common/items.cuh"
#include "common/warp.cuh"

namespace ashlar {

// A reduction with the caller's own functions, whose kernel src/primitives/segments/custom.rs writes.
struct ASHLAR_ARGUMENTS CustomSegments {
  const int* offsets;
  i64 begin, end, lanes;
  u64 buffers[10];  // addresses
};

// `fetch(segment, place in it, global place)` gives a Value, and `keep(segment, result)` takes one.
// `Batch` fetches are made before any is used.
template <int Batch = 4, class Value, class Fetch, class Reduce, class Keep>
__device__ inline void reduce_segments(const int* offsets, i64 begin, i64 end, int lanes, Value identity, Fetch fetch,
                                       Reduce reduce, Keep keep) {
  const i64 segment = begin + (item() >> (31 - __clz(lanes)));
  const int lane = threadIdx.x & (lanes - 1);
  Value result = identity;
  if (segment < end) {
    const int first = offsets[segment];
    const unsigned length = offsets[segment + 1] - first;
    unsigned place = lane;
    for (; place + (Batch - 1) * lanes < length; place += Batch * lanes) {
      Value fetched[Batch];
#pragma unroll
      for (int k = 0; k < Batch; ++k)
        fetched[k] = fetch(int(segment), int(place + k * lanes), int(first + place + k * lanes));
#pragma unroll
      for (int k = 0; k < Batch; ++k) result = reduce(result, fetched[k]);
    }
    for (; place < length; place += lanes) result = reduce(result, fetch(int(segment), int(place), int(first + place)));
  }
  for (int distance = min(lanes, kWarp) / 2; distance > 0; distance /= 2) {
    result = reduce(result, shuffle(result, threadIdx.x ^ distance));
  }
  if (lanes > kWarp) {
    __shared__ alignas(Value) char memory[256 / kWarp * sizeof(Value)];
    Value* const warps = reinterpret_cast<Value*>(memory) + threadIdx.x / kWarp;
    if (threadIdx.x % kWarp == 0) *warps = result;
    __syncthreads();
    for (int warp = 1; lane == 0 && warp < lanes / kWarp; ++warp) result = reduce(result, warps[warp]);
  }
  if (segment < end && lane == 0) keep(int(segment), result);
}

}  // namespace ashlar
