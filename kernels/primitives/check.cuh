// Checks offsets and indices, and finds the longest row, in one pass.
//
// Threads stride over both arrays, and trust nothing but their lengths. Results meet in integer maxima,
// which do not depend on the order of arrival.
#pragma once

#include "common/items.cuh"
#include "common/warp.cuh"

namespace ashlar {

__device__ inline void report_maximum(unsigned* finding, unsigned value) {
  for (int distance = kWarp / 2; distance > 0; distance /= 2) value = max(value, exchange(value, distance));
  if (threadIdx.x % kWarp == 0 && value > *static_cast<volatile unsigned*>(finding))
    atomicMax(finding, value);
}

// `findings` is zeroed beforehand. It receives the complement of the place of the first offset that is
// negative or falls, the same for the first index not below `bound`, the longest row, and the first and
// last offsets.
ASHLAR_KERNEL ashlar_check(const int* offsets, i64 offset_count, const int* indices, i64 index_count,
                           i64 bound, unsigned* findings) {
  const unsigned first = item(), stride = gridDim.x * blockDim.x;
  unsigned bad_offset = 0, bad_index = 0, longest = 0;
#pragma unroll 4
  for (unsigned i = first; i < unsigned(offset_count); i += stride) {
    const int offset = offsets[i], before = i > 0 ? offsets[i - 1] : 0;
    bad_offset = max(bad_offset, offset < before ? ~i : 0);
    longest = max(longest, i > 0 ? unsigned(offset) - unsigned(before) : 0);
  }
#pragma unroll 8
  for (unsigned i = first; i < unsigned(index_count); i += stride) {
    bad_index = max(bad_index, unsigned(indices[i]) >= unsigned(bound) ? ~i : 0);
  }
  report_maximum(findings, bad_offset);
  report_maximum(findings + 1, bad_index);
  report_maximum(findings + 2, longest);
  if (first < 2 && offset_count > 0) findings[3 + first] = offsets[first * (offset_count - 1)];
}

}  // namespace ashlar
