// Reductions across the lanes of a warp. Every lane of the warp must make each call. The order of additions
// depends on the arguments alone.
#pragma once

#include "common/scalar.cuh"

namespace ashlar {

constexpr int kWarp = 32;
constexpr unsigned kAllLanes = 0xffffffffu;

template <class Real>
__device__ inline Real exchange(Real value, int distance) {
  return __shfl_xor_sync(kAllLanes, value, distance);
}
template <class Real>
__device__ inline Complex<Real> exchange(Complex<Real> value, int distance) {
  return {exchange(value.re, distance), exchange(value.im, distance)};
}

// Lane `source`'s value, of any plain type. The lane's number counts modulo the warp.
template <class V>
__device__ inline V shuffle(V value, int source) {
  unsigned words[(sizeof(V) + 3) / 4] = {};
  memcpy(words, &value, sizeof(V));
#pragma unroll
  for (unsigned& word : words) word = __shfl_sync(kAllLanes, word, source & (kWarp - 1));
  memcpy(&value, words, sizeof(V));
  return value;
}

// Gives each aligned group of `lanes` lanes, a power of two, the sum of its values.
template <class S>
__device__ inline S sum_lanes(S value, int lanes) {
  for (int distance = lanes / 2; distance > 0; distance /= 2) value = value + exchange(value, distance);
  return value;
}

// Raises a maximum in global memory to the largest of the warp's keys.
__device__ inline void raise_largest(u64* largest, u64 key) {
  for (int distance = kWarp / 2; distance > 0; distance /= 2) key = max(key, exchange(key, distance));
  if (threadIdx.x % kWarp == 0 && key > __ldcg(largest)) atomicMax(largest, key);
}

// The log2 of the most lanes, up to a warp, that each of `outputs` sums can have in this thread block.
__device__ inline int lanes_log2(int outputs) {
  return max(0, min(5, __clz(max(outputs, 1) - 1) - __clz(blockDim.x - 1)));
}

// One lane's share of a run: the terms `lane`, `lane + lanes`, ... below `count`.
template <class S, class Index>
__device__ inline S sum_share(const S* terms, Index first, int count, Index stride, int lane, int lanes) {
  S sum{};
  const S* term = terms + first + lane * stride;
#pragma unroll 4
  for (int left = count - lane; left > 0; left -= lanes, term += lanes * stride) sum = sum + *term;
  return sum;
}

// Each group of `lanes` lanes sums its own run: `count` terms from `terms[first]` on, `stride` apart.
// A run that would keep the rest of the warp waiting is summed by the whole warp instead.
template <class S, class Index>
__device__ inline S sum_runs(const S* terms, Index first, int count, Index stride, int lanes) {
  // Handing a run to the warp costs about as much as this many additions by one lane.
  constexpr int kLongShare = 48;
  const int lane = threadIdx.x % kWarp;
  const int member = lane & (lanes - 1);
  const bool is_long = lanes < kWarp && count > kLongShare * lanes;
  S sum = sum_lanes(sum_share(terms, first, is_long ? 0 : count, stride, member, lanes), lanes);
  for (unsigned owners = __ballot_sync(kAllLanes, is_long && member == 0); owners; owners &= owners - 1) {
    const int owner = __ffs(owners) - 1;
    const Index its_first = __shfl_sync(kAllLanes, first, owner);
    const int its_count = __shfl_sync(kAllLanes, count, owner);
    const S total = sum_lanes(sum_share(terms, its_first, its_count, stride, lane, kWarp), kWarp);
    if (lane - member == owner) sum = total;
  }
  return sum;
}

}  // namespace ashlar
