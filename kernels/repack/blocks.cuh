// Finds full, aligned square blocks in a checked CSR pattern.
// src/ops/rearrange/blocks.rs states the rule, and has the same on the host.
#pragma once

#include "common/items.cuh"
#include "common/warp.cuh"

namespace ashlar {

// Sets `broken` unless the first `block_rows` follow the rule. It looks at nothing more once that is set. Half a warp
// takes a block row.
ASHLAR_KERNEL ashlar_test_blocks(const int* offsets, const int* columns, i64 block_rows, unsigned dim, int* broken) {
  constexpr int kLanes = kWarp / 2;
  const i64 block_row = item() / kLanes;
  if (block_row >= block_rows) return;
  const int* const starts = offsets + block_row * dim;
  const unsigned lane = threadIdx.x % kLanes, first = starts[0], length = starts[1] - first;
  if (*static_cast<volatile int*>(broken)) return;
  const unsigned own_row = min(lane, dim - 1);
  bool holds =
      length % dim == 0 && starts[own_row + 1] - starts[own_row] == length && starts[dim] - first == i64(dim) * length;
#pragma unroll 2
  for (unsigned k = lane; holds && k < length; k += kLanes) {
    const int* const column = columns + first + k;
    const unsigned within = k % dim, corner = *(column - within);
    holds = corner % dim == 0;
#pragma unroll 3
    for (unsigned r = 0; r < dim; ++r) holds &= column[r * length] == corner + within;
  }
  if (!holds) *broken = 1;
}

// Writes the BSR pattern, and for each value of its row-major blocks the entry that it comes from, seen
// through `earlier_order` if there is one. A warp takes a row.
ASHLAR_KERNEL ashlar_form_blocks(const int* offsets, const int* columns, i64 rows, i64 block_dim,
                                 const int* earlier_order, int* block_offsets, int* block_columns, int* order) {
  const i64 row = item() / kWarp;
  if (row >= rows) return;
  const unsigned dim = block_dim, r = row % dim;
  const int start = offsets[row], first = offsets[row - r];
  const unsigned length = offsets[row + 1] - start;
  if (threadIdx.x % kWarp == 0 && row == 0) block_offsets[0] = 0;
  if (threadIdx.x % kWarp == 0 && r == dim - 1) block_offsets[row / dim + 1] = (start + length) / (dim * dim);
  for (unsigned k = threadIdx.x % kWarp; k < length; k += kWarp) {
    const unsigned block = k / dim, c = k % dim;
    if (r == 0 && c == 0) block_columns[first / (dim * dim) + block] = columns[start + k] / dim;
    order[first + (block * dim + r) * dim + c] = earlier_order ? earlier_order[start + k] : start + k;
  }
}

}  // namespace ashlar
