// A bitonic sort in the registers of a warp.
#pragma once

#include "common/warp.cuh"

namespace ashlar {

// Sorts 32 N values of a warp, of which lane l holds l, l + 32, and so on.
template <int N>
__device__ inline void sort_in_registers(int (&values)[N]) {
  const int lane = threadIdx.x % kWarp;
#pragma unroll
  for (int size = 2; size <= N * kWarp; size *= 2) {
#pragma unroll
    for (int distance = size / 2; distance > 0; distance /= 2) {
#pragma unroll
      for (int i = 0; i < N; ++i) {
        const bool is_ascending = ((i * kWarp + lane) & size) == 0;
        if (distance < kWarp) {
          const int other = exchange(values[i], distance);
          values[i] = is_ascending == ((lane & distance) == 0) ? min(values[i], other) : max(values[i], other);
        } else if (const int j = i ^ distance / kWarp; j > i) {
          const int least = min(values[i], values[j]), most = max(values[i], values[j]);
          values[i] = is_ascending ? least : most;
          values[j] = is_ascending ? most : least;
        }
      }
    }
  }
}

}  // namespace ashlar
