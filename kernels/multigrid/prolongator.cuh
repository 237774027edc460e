// The pattern and the values of the smoothed prolongator, as src/solvers/multigrid/prolongator.rs describes.
#pragma once

#include "common/block_lanes.cuh"
#include "multigrid/nodes.cuh"

namespace ashlar {

// These mirror the constants on the host.
constexpr int kLongestProlongatorRow = 16;
constexpr unsigned char kNoSlot = 255;

struct ASHLAR_ARGUMENTS NearbyAggregates {
  NodeRows rows;  // a thread takes a node
  const char* grades;
  const int* labels;
  unsigned least_grade;
  int most;

  // Lists the node's own aggregate and those that it is connected to, sorted, and gives their number.
  __device__ int list(const RowShare& row, int (&sorted)[kLongestProlongatorRow]) const {
    sorted[0] = labels[row.node];
    if (sorted[0] < 0) return 0;
    int count = 1;
    for (unsigned block = row.first; block < row.end && count < most; ++block) {
      const int label = labels[rows.columns[block]];
      if (label < 0 || static_cast<unsigned char>(grades[block]) < least_grade) continue;
      int place = 0;
      while (place < count && sorted[place] < label) ++place;
      if (place < count && sorted[place] == label) continue;
      for (int later = count++; later > place; --later) sorted[later] = sorted[later - 1];
      sorted[place] = label;
    }
    return count;
  }
};

// `counts` has one more element than there are nodes.
ASHLAR_KERNEL ashlar_count_prolongator(NearbyAggregates nearby, int* counts) {
  int sorted[kLongestProlongatorRow];
  if (item() <= nearby.rows.nodes)
    counts[item()] = item() < nearby.rows.nodes ? nearby.list(nearby.rows.share(), sorted) : 0;
}

ASHLAR_KERNEL ashlar_list_prolongator(NearbyAggregates nearby, const int* offsets, int* columns, char* slots) {
  if (item() >= nearby.rows.nodes) return;
  const RowShare row = nearby.rows.share();
  int sorted[kLongestProlongatorRow];
  const int count = nearby.list(row, sorted);
  int own_slot = 0;
  for (int slot = 0; slot < count; ++slot) {
    columns[offsets[row.node] + slot] = sorted[slot];
    if (sorted[slot] == nearby.labels[row.node]) own_slot = slot;
  }
  for (unsigned block = row.first; block < row.end; ++block) {
    const int label = nearby.labels[nearby.rows.columns[block]];
    int slot = own_slot;
    for (int i = 0; i < count; ++i) slot = sorted[i] == label ? i : slot;
    slots[block] = label < 0 ? kNoSlot : slot;
  }
}

template <class T>
struct ASHLAR_ARGUMENTS Smoothing {
  NodeRows rows;
  const T* values;
  const int* mirrors;  // if present, the adjoint of the matrix smooths
  const char* slots;
  const T* inverses;
  const int* labels;
  const T* modes;
  const T* combinations;
  BlockLanes lanes;  // absent for single entries
  double damping;
  const int* offsets;
  const int* columns;
  T* prolongator;
};

// Entry (r, c) of a square block, or of its adjoint.
template <class T>
__device__ inline T entry_of(const T* block, int n, int r, int c, bool is_adjoint) {
  return is_adjoint ? conjugate(block[c * n + r]) : block[r * n + c];
}

// The lanes of a node share out its row of A, and each keeps a sum for several slots at once.
template <class T>
ASHLAR_FAMILY(256)
smooth_entries(const Smoothing<T>& p) {
  constexpr int kSlots = 8;
  const RowShare row = p.rows.share();
  const int lane = threadIdx.x & (row.lanes - 1), start = p.offsets[row.node];
  const int count = item() >> p.rows.lanes_log2 < p.rows.nodes ? p.offsets[row.node + 1] - start : 0;
  const T inverse = entry_of(p.inverses + row.node, 1, 0, 0, p.mirrors), own_mode = p.modes[row.node];
  const int label = p.labels[row.node];
  for (int first_slot = 0; __any_sync(kAllLanes, first_slot < count); first_slot += kSlots) {
    T sums[kSlots] = {};
#pragma unroll 4
    for (unsigned entry = row.first; entry < row.end; entry += row.lanes) {
      const int source = p.mirrors ? p.mirrors[entry] : entry;
      const int slot = source < 0 ? -1 : static_cast<unsigned char>(p.slots[entry]) - first_slot;
      const T term = entry_of(p.values + max(source, 0), 1, 0, 0, p.mirrors) * p.modes[p.rows.columns[entry]];
#pragma unroll
      for (int i = 0; i < kSlots; ++i) {
        if (slot == i) sums[i] = sums[i] + term;
      }
    }
    for (int distance = row.lanes / 2; distance > 0; distance /= 2) {
#pragma unroll
      for (T& sum : sums) sum = sum + exchange(sum, distance);
    }
    for (int i = lane; i < min(kSlots, count - first_slot); i += row.lanes) {
      T sum = sums[0];
#pragma unroll
      for (int other = 1; other < kSlots; ++other) sum = other == i ? sums[other] : sum;
      const int aggregate = p.columns[start + first_slot + i];
      const T smoothed = (label == aggregate ? own_mode : T{}) + scaled(-p.damping, inverse * sum);
      p.prolongator[start + first_slot + i] = smoothed * p.combinations[aggregate];
    }
  }
}

// Blocks of A are n x n, and those of the prolongator n x k.
template <bool kIsEven, class T>
__device__ inline void smooth_block(const Smoothing<T>& p, int n, int k) {
  BlockLanes lanes = p.lanes;
  lanes.width = k;
  const BlockShare share = lanes.share();
  const i64 node = share.row, aggregate = p.columns[share.block];
  const char slot = share.block - p.offsets[node];

  // This block's part of A B.
  const auto find = [&](unsigned block) {
    return p.slots[block] != slot ? -1 : p.mirrors ? p.mirrors[block] : int(block);
  };
  const auto add = [&](unsigned block, i64 source, Pair<T> sum) {
    const auto left = [&](int q) { return entry_of(p.values + source * n * n, n, share.r, q, p.mirrors); };
    return add_product<kIsEven>(share, n, left, p.modes + i64(p.rows.columns[block]) * n * k, sum);
  };
  const Pair<T> product = sum_found<Pair<T>>(share, p.rows.offsets[node], p.rows.offsets[node + 1], find, add);

  // B - omega D^-1 A B.
  Pair<T> smoothed = {};
  if (p.labels[node] == aggregate) smoothed = share.load<kIsEven>(p.modes + (node * n + share.r) * k);
  for (int q = 0; q < n; ++q) {
    const T factor = scaled(-p.damping, entry_of(p.inverses + node * n * n, n, share.r, q, p.mirrors));
    smoothed = multiply_add(factor, share.from(product, q, share.c / 2), smoothed);
  }

  // The aggregate's combinations make its modes orthogonal.
  Pair<T> result = {};
  for (int q = 0; q < k; ++q) {
    const T factor = share.from(q % 2 == 0 ? smoothed.at[0] : smoothed.at[1], share.r, q / 2);
    result = multiply_add(factor, share.load<kIsEven>(p.combinations + (aggregate * k + q) * k), result);
  }
  share.store(p.prolongator + (i64(share.block) * n + share.r) * k, result);
}

// A group of lanes takes a block.
template <class T>
ASHLAR_FAMILY(256, 4)
smooth_blocks(const Smoothing<T>& p) {
  if (p.lanes.width == 6 && p.lanes.height == 6) return smooth_block<true>(p, 6, 6);
  smooth_block<false>(p, p.lanes.height, p.lanes.width);
}

// The same for blocks of 3 x 6, as on the finest level of elasticity. Alone, this takes fewer registers.
template <class T>
ASHLAR_FAMILY(256, 5)
smooth_blocks_of_solids(const Smoothing<T>& p) {
  smooth_block<true>(p, 3, 6);
}

}  // namespace ashlar
