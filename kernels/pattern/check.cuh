// Checks a compressed pattern and finds its longest row, in one pass over offsets and columns.
//
// Threads stride over both arrays, and trust nothing but their lengths. Results meet in integer maxima,
// which do not depend on the order of arrival.
#pragma once

#include "common/warp.cuh"

namespace ashlar {

// Mirrors `Arguments` in src/matrix/check/cuda.rs.
struct PatternCheck {
  const int* offsets;
  const int* columns;
  // Zeroed beforehand. It receives the complement of the first bad offset's index, the same for the
  // columns, and the longest row.
  unsigned* findings;
  int block_rows, block_cols, block_count;
};

__device__ inline void report_maximum(unsigned* finding, unsigned value) {
  for (int distance = kWarp / 2; distance > 0; distance /= 2) value = max(value, exchange(value, distance));
  if (threadIdx.x % kWarp == 0 && value > *static_cast<volatile unsigned*>(finding))
    atomicMax(finding, value);
}

__device__ inline void check_pattern(const PatternCheck& p) {
  const unsigned first = blockIdx.x * blockDim.x + threadIdx.x, stride = gridDim.x * blockDim.x;
  unsigned bad_offset = 0, bad_column = 0, longest = 0;
#pragma unroll 4
  for (unsigned i = first; i <= p.block_rows; i += stride) {
    const int offset = p.offsets[i], before = i > 0 ? p.offsets[i - 1] : 0;
    const bool bad =
        offset < before || (i == 0 && offset != 0) || (i == p.block_rows && offset != p.block_count);
    bad_offset = max(bad_offset, bad ? ~i : 0);
    longest = max(longest, unsigned(offset) - unsigned(before));
  }
#pragma unroll 8
  for (unsigned i = first; i < p.block_count; i += stride) {
    bad_column = max(bad_column, unsigned(p.columns[i]) >= p.block_cols ? ~i : 0);
  }
  report_maximum(p.findings, bad_offset);
  report_maximum(p.findings + 1, bad_column);
  report_maximum(p.findings + 2, longest);
}

}  // namespace ashlar
