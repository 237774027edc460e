// The test of symmetry that src/solvers/multigrid/symmetry.rs describes, and the search for each block's mirror image.
// Threads meet only in sums of integers, so their order does not matter.
#pragma once

#include "common/entry_tile.cuh"
#include "multigrid/nodes.cuh"

namespace ashlar {

template <class T>
struct ASHLAR_ARGUMENTS SymmetryProbe {
  NodeRows rows;
  const T* values;
  const double* weights;
  int block_dim;
  double quantum;  // the inverse of the unit in which terms are counted
  u64* sums;       // one for each lane of a warp
};

// From -1 to 1, and the same for both orders of the unknowns.
__device__ inline double pair_noise(unsigned row, unsigned column) {
  unsigned hash = min(row, column) * 0x9e3779b1u + max(row, column);
  hash = (hash ^ hash >> 16) * 0x85ebca6bu;
  hash = (hash ^ hash >> 13) * 0xc2b2ae35u;
  return int(hash) * 0x1p-31;
}

template <class T>
ASHLAR_FAMILY(256)
probe_symmetry(const SymmetryProbe<T>& p) {
  const RowShare row = p.rows.share();
  const int n = p.block_dim;
  u64 sum = 0;
  for (unsigned block = row.first; block < row.end; block += row.lanes) {
    const unsigned top = row.node * n, left = p.rows.columns[block] * n;
    for (int r = 0; r < n; ++r) {
      for (int c = 0; c < n; ++c) {
        const unsigned i = top + r, j = left + c;
        const Wide value = to_wide(p.values[(i64(block) * n + r) * n + c]);
        const double odd_part = (i < j ? value.re : i > j ? -value.re : 0) + value.im;
        const double term = fmin(fmax(odd_part * (p.weights[i] * p.weights[j]), -4.0), 4.0);
        sum += __double2ll_rn(term * pair_noise(i, j) * p.quantum);
      }
    }
  }
  __shared__ u64 of_block;
  if (threadIdx.x == 0) of_block = 0;
  __syncthreads();
  sum = sum_lanes(sum, kWarp);
  if (threadIdx.x % kWarp == 0) atomicAdd(&of_block, sum);
  __syncthreads();
  if (threadIdx.x == 0) atomicAdd(p.sums + blockIdx.x % kWarp, of_block);
}

// A thread takes a few blocks. One with no mirror image gets -1.
ASHLAR_KERNEL ashlar_find_mirrors(NodeRows rows, i64 blocks, int* mirrors, unsigned* any_missing) {
  int nodes[kTileDepth];
  find_tile_rows(rows.offsets, rows.nodes, blocks, nodes);
#pragma unroll
  for (int d = 0; d < kTileDepth; ++d) {
    if (tile_entry(d) >= blocks) return;
    const int mirror = rows.find(rows.columns[tile_entry(d)], nodes[d]);
    mirrors[tile_entry(d)] = mirror;
    if (mirror < 0) *any_missing = 1;
  }
}

}  // namespace ashlar
