// Walks the products of one row of A B, where both have sorted, unique columns.
//
// A warp takes 32 entries of A's row at a time, and lays the rows of B that they name end to end. It then
// takes 32 products a step, so short and long rows of B fill its lanes alike. Products come in the order of
// A's entries: by step, and within a step by lane.
#pragma once

#include "common/block_scan.cuh"
#include "common/items.cuh"

namespace ashlar {

struct ASHLAR_ARGUMENTS FactorPatterns {
  const int* a_offsets;
  const int* a_columns;
  const int* b_offsets;
  const int* b_columns;
};

// The columns from `low` to `high` are wanted. Unless it `cuts`, no product lies outside them.
struct ColumnRange {
  int low, high;
  bool cuts;
};

// The part of the walk that one of several warps takes: every so many batches, or every so many steps.
struct Share {
  int batch = 0, batches = 1, step = 0, steps = 1;
};

// The whole warp calls `use(is_active, load(a_entry, b_entry), owner)` for each step. Inactive lanes come
// last. Lanes with one `owner` have one entry of A, and so different columns.
template <class Load, class Use>
__device__ inline void for_each_product(const FactorPatterns& f, int row, ColumnRange range, Share share, Load load,
                                        Use use) {
  const int lane = threadIdx.x % kWarp;
  const unsigned end = f.a_offsets[row + 1];
  for (unsigned first = f.a_offsets[row] + share.batch * kWarp; first < end; first += share.batches * kWarp) {
    int from = 0, to = 0, reach;
    if (first + lane < end) {
      const int k = f.a_columns[first + lane];
      from = f.b_offsets[k];
      to = f.b_offsets[k + 1];
      if (range.cuts && from < to) {
        const int least = f.b_columns[from], most = f.b_columns[to - 1];
        if (most < range.low || least > range.high) to = from;
        if (least < range.low) from = lower_bound(f.b_columns, from, to, range.low);
        if (most > range.high) to = lower_bound(f.b_columns, from, to, i64(range.high) + 1);
      }
    }
    const int shift = from - scan_warp_exclusive(to - from, 0, [](int a, int b) { return a + b; }, reach);
    const unsigned total = __shfl_sync(kAllLanes, reach, kWarp - 1), stride = share.steps * kWarp;
    const auto fetch = [&](unsigned step, int& owner) {
      const int product = min(step + lane, total - 1);
      owner = 0;
#pragma unroll
      for (int half = kWarp / 2; half > 0; half /= 2) {
        owner += __shfl_sync(kAllLanes, reach, owner + half - 1) <= product ? half : 0;
      }
      return load(first + owner, __shfl_sync(kAllLanes, shift, owner) + product);
    };
    unsigned step = share.step * kWarp;
    if (step >= total) continue;
    // Each step's loads are issued before the step before it is used.
    int owner, next_owner;
    auto item = fetch(step, owner);
    for (; step + stride < total; step += stride) {
      const auto next = fetch(step + stride, next_owner);
      use(true, item, owner);
      item = next;
      owner = next_owner;
    }
    use(step + lane < total, item, owner);
  }
}

}  // namespace ashlar
