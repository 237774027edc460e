// The values of A B at its own sorted pattern, for small blocks or for few rows.
//
// Each block has a group of lanes, which looks up its column in every row of B that A's row names. That searches more
// than there are products, but needs no shared memory, and has far more threads than a warp for each row. The order of
// each sum follows from the patterns alone.
#pragma once

#include "common/block_lanes.cuh"
#include "spgemm/products.cuh"

namespace ashlar {

template <class T>
struct ASHLAR_ARGUMENTS LookupOperands {
  FactorPatterns factors;
  const T* a_values;
  const T* b_values;
  const int* columns;
  T* values;
  BlockLanes lanes;
  int depth;  // the width of A's blocks
};

// The place in B of what an entry of A multiplies for a column, or -1.
__device__ inline int find_factor(const FactorPatterns& f, unsigned a_entry, int column) {
  const int k = f.a_columns[a_entry], end = f.b_offsets[k + 1];
  const int place = lower_bound(f.b_columns, f.b_offsets[k], end, column);
  return place < end && f.b_columns[place] == column ? place : -1;
}

// A group of lanes takes an entry, and shares out the row of A.
template <class T>
ASHLAR_FAMILY(256)
look_up_entries(const LookupOperands<T>& p) {
  const FactorPatterns& f = p.factors;
  const BlockShare share = p.lanes.share();
  const int column = p.columns[share.block];
  const unsigned end = f.a_offsets[share.row + 1];
  Sum<T> sum{};
  for (unsigned entry = f.a_offsets[share.row] + share.lane; entry < end; entry += share.lanes) {
    const int place = find_factor(f, entry, column);
    if (place >= 0) sum = multiply_add(widen(p.a_values[entry]), widen(p.b_values[place]), sum);
  }
  sum = sum_lanes(sum, share.lanes);
  if (share.writes) narrow(p.values[share.block], sum);
}

// A lane takes `kRows` rows, so the lanes' own height is that much less than a block's.
template <bool kIsEven, int kRows, class T>
__device__ inline void look_up_block(const LookupOperands<T>& p, int depth, int width) {
  using Sums = Run<Pair<Sum<T>>, kRows>;
  const FactorPatterns& f = p.factors;
  BlockLanes lanes = p.lanes;
  lanes.width = width;
  const BlockShare share = lanes.share();
  const int column = p.columns[share.block];
  const auto find = [&](unsigned entry) { return find_factor(f, entry, column); };
  const auto add = [&](unsigned entry, unsigned place, Sums sums) {
    const T* const a = p.a_values + (u64(entry) * lanes.height + share.r) * kRows * depth;
    const T* const b = p.b_values + u64(place) * depth * width;
#pragma unroll
    for (int r = 0; r < kRows; ++r) {
      sums.at[r] = add_product<kIsEven>(share, depth, [&](int k) { return a[r * depth + k]; }, b, sums.at[r]);
    }
    return sums;
  };
  const Sums sums = sum_found<Sums>(share, f.a_offsets[share.row], f.a_offsets[share.row + 1], find, add);
#pragma unroll
  for (int r = 0; r < kRows; ++r) {
    share.store(p.values + ((i64(share.block) * lanes.height + share.r) * kRows + r) * width, sums.at[r]);
  }
}

// A group of lanes takes a block. B's values start on 16 bytes.
template <class T>
ASHLAR_FAMILY(256)
look_up_blocks(const LookupOperands<T>& p) {
  if (p.lanes.width == 6 && p.depth == 6) return look_up_block<true, 1>(p, 6, 6);
  look_up_block<false, 1>(p, p.depth, p.lanes.width);
}

// The same where B has blocks of 3 x 6, as on the finest level of elasticity. Three rows to a lane keep more
// products in flight, and were a third faster than one on an H200.
template <class T>
ASHLAR_FAMILY(256, 4)
look_up_blocks_of_solids(const LookupOperands<T>& p) {
  look_up_block<true, 3>(p, 3, 6);
}

}  // namespace ashlar
