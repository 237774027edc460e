// Finds full, aligned square blocks in a checked CSR pattern. A warp takes one row.
// src/ops/spmv/rearrange/blocks.rs states the rule, and has the same on the host.
#pragma once

#include "common/items.cuh"
#include "common/warp.cuh"

namespace ashlar {

// Sets `broken` unless the first `rows` rows follow the rule. It looks at nothing more once that is set.
ASHLAR_KERNEL ashlar_test_blocks(const int* offsets, const int* columns, i64 rows, i64 block_dim, int* broken) {
  const i64 row = item() / kWarp;
  if (row >= rows || *static_cast<volatile int*>(broken)) return;
  const unsigned dim = block_dim;
  const int top = row - row % dim, start = offsets[row], first = offsets[top];
  const unsigned length = offsets[row + 1] - start;
  bool holds = length % dim == 0 && length == offsets[top + 1] - first;
  for (unsigned k = threadIdx.x % kWarp; holds && k < length; k += kWarp) {
    const unsigned corner = columns[first + k - k % dim];
    holds = corner % dim == 0 && columns[start + k] == corner + k % dim;
  }
  if (!holds) *broken = 1;
}

// Writes the BSR pattern, and for each value of its row-major blocks the entry that it comes from, seen
// through `earlier_order` if there is one.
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
