// For kernels with a thread for each item.
#pragma once

#include "common/scalar.cuh"

namespace ashlar {

__device__ inline i64 item() { return i64(blockIdx.x) * blockDim.x + threadIdx.x; }

// The first place in [low, high) whose value is at least `key`, or else `high`.
__device__ inline int lower_bound(const int* sorted, int low, int high, i64 key) {
  while (low < high) {
    const int middle = low + (high - low) / 2;
    if (sorted[middle] < key) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

// The row that stores entry number `entry`.
__device__ inline int row_of(const int* offsets, int rows, i64 entry) {
  return lower_bound(offsets + 1, 0, rows, entry + 1);
}

}  // namespace ashlar
