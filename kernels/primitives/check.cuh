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
  if (threadIdx.x % kWarp == 0 && value > *static_cast<volatile unsigned*>(finding)) atomicMax(finding, value);
}

// `findings` is zeroed beforehand. It receives the complement of the place of the first offset that is
// negative or decreases, the same for the first index not below `bound`, the longest row, and the first and
// last offsets.
ASHLAR_KERNEL ashlar_check(const int* offsets, i64 offset_count, const int* indices, i64 index_count, i64 bound,
                           unsigned* findings) {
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

// Adds to `unsorted` the entries that are not past the one before them in their row. The pattern is checked.
// It has `offsets`, or else a row for each entry.
ASHLAR_KERNEL ashlar_count_unsorted(const int* offsets, i64 row_count, const int* rows, const int* columns, i64 count,
                                    int* unsorted) {
  const unsigned first = item() + 1, stride = gridDim.x * blockDim.x;
  int own = 0;
#pragma unroll 8
  for (unsigned i = first; i < unsigned(count); i += stride) {
    const int step = rows ? rows[i] - rows[i - 1] : 0;
    own += (step < 0) | ((step == 0) & (columns[i] <= columns[i - 1]));
  }
  // The first entry of a row may have been counted above, but is never out of order.
  for (unsigned row = first; offsets && row < unsigned(row_count); row += stride) {
    const int start = offsets[row];
    if (start > 0 && start < offsets[row + 1]) own -= columns[start] <= columns[start - 1];
  }
  own = sum_lanes(own, kWarp);
  if (threadIdx.x % kWarp == 0 && own != 0) atomicAdd(unsorted, own);
}

}  // namespace ashlar
