// Merge-path CSR product (Merrill and Garland, SC16), shaped by a policy.
//
// A thread block takes a tile of Threads x Items steps of the path, and each thread bisects for its own
// Items steps. A scan across the block hands each thread what earlier threads gathered for its first row.
// Rows cut by the tile's edges leave carries. The order of every sum depends on the tiles and the policy.
//
// Assumes a checked pattern, tiles that cut rows, and whole warps.
#pragma once

#include "common/block_scan.cuh"
#include "common/load.cuh"
#include "common/overlap.cuh"
#include "spmv/product.cuh"

namespace ashlar {

// The sum gathered for the open row by a stretch of the path, and whether that stretch closed a row.
template <class S>
struct OpenRow {
  S sum;
  int closed;
};

template <class T, int Threads, int Items, bool Direct, Scan kScan, Load kOffsets, Load kColumns, Load kValues, Load kX>
__device__ inline void spmv_merge_path(const Product<T>& p) {
  using S = Sum<T>;
  admit_next_kernel();
  const Tile tile = load_tile(p, blockIdx.x);
  await_earlier_kernels();
  const auto product = [&](int entry) {
    const int column = load<kColumns>(p.columns + tile.first_block + entry);
    return widen(load<kValues>(p.values + tile.first_block + entry)) * widen(load<kX>(p.x + column));
  };

  // Mirrored by `MergePathPolicy::shared_bytes`. Products and row ends together number at most the steps.
  OpenRow<S>* const scratch = reinterpret_cast<OpenRow<S>*>(shared_memory());
  S* const products = reinterpret_cast<S*>(scratch + Threads);
  int* const starts = reinterpret_cast<int*>(products + (Direct ? 0 : tile.blocks));
  const int* const ends = starts + 1;
  if constexpr (!Direct) {
    S staged[Items] = {};
#pragma unroll
    for (int i = 0; i < Items; ++i) {
      if (i * Threads + threadIdx.x < tile.blocks) staged[i] = product(i * Threads + threadIdx.x);
    }
#pragma unroll
    for (int i = 0; i < Items; ++i) {
      if (i * Threads + threadIdx.x < tile.blocks) products[i * Threads + threadIdx.x] = staged[i];
    }
  }
  for (int i = threadIdx.x; i <= tile.rows; i += Threads) {
    starts[i] = load<kOffsets>(p.offsets + tile.first_row + i) - tile.first_block;
  }
  __syncthreads();

  // On a tie a row closes before the next entry is taken.
  const int steps = tile.rows + tile.blocks, diagonal = min(int(threadIdx.x) * Items, steps);
  int row = max(diagonal - tile.blocks, 0);
  for (int high = min(diagonal, tile.rows); row < high;) {
    const int middle = (row + high) / 2;
    if (ends[middle] + middle < diagonal) {
      row = middle + 1;
    } else {
      high = middle;
    }
  }

  const int first_row = row;
  int entry = diagonal - row;
  S first_sum{}, sum{};
#pragma unroll
  for (int i = 0; i < Items; ++i) {
    if (diagonal + i >= steps) break;
    if (row == tile.rows || entry < ends[row]) {
      sum = sum + (Direct ? product(entry) : products[entry]);
      ++entry;
    } else {
      if (row == first_row) {
        first_sum = sum;
      } else {
        update(p, tile.first_row + row, sum);
      }
      sum = S{};
      ++row;
    }
  }

  const auto join = [](OpenRow<S> a, OpenRow<S> b) { return b.closed ? b : OpenRow<S>{a.sum + b.sum, a.closed}; };
  const OpenRow<S> own{sum, row > first_row};
  const OpenRow<S> before = scan_block_exclusive<kScan, Threads>(own, OpenRow<S>{}, join, scratch);
  if (own.closed) deliver(p, tile, first_row, starts[first_row] < 0, 0, before.sum + first_sum);
  if (threadIdx.x == Threads - 1) deliver(p, tile, tile.rows, false, 0, join(before, own).sum);
}

}  // namespace ashlar
