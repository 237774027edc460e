// The pattern and the values of the smoothed prolongator, as src/solvers/multigrid/prolongator.rs describes.
#pragma once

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
  int block_dim, mode_count;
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

// One column of one block of the prolongator. The sizes are at most the template's, or exactly those if `kIsExact`.
template <int kDim, int kModes, bool kIsExact, class T>
__device__ inline void smooth_column(const Smoothing<T>& p, int node, int slot, int mode) {
  const int n = kIsExact ? kDim : p.block_dim, k = kIsExact ? kModes : p.mode_count;
  const i64 target = i64(p.offsets[node]) + slot, aggregate = p.columns[target];
  T combination[kModes];
#pragma unroll
  for (int c = 0; c < kModes; ++c) combination[c] = c < k ? p.combinations[(aggregate * k + c) * k + mode] : T{};
  const auto tentative = [&](i64 unknown) {
    T sum{};
#pragma unroll
    for (int c = 0; c < kModes; ++c) {
      if (c < k) sum = multiply_add(p.modes[unknown * k + c], combination[c], sum);
    }
    return sum;
  };

  T sums[kDim] = {};
  const unsigned end = p.rows.offsets[node + 1];
  for (unsigned block = p.rows.offsets[node]; block < end; ++block) {
    if (p.slots[block] != char(slot)) continue;
    const i64 source = p.mirrors ? p.mirrors[block] : block, left = i64(p.rows.columns[block]) * n;
    if (source < 0) continue;
#pragma unroll(kIsExact ? kDim : 1)
    for (int c = 0; c < n; ++c) {
      const T term = tentative(left + c);
#pragma unroll
      for (int r = 0; r < kDim; ++r) {
        if (r < n) sums[r] = multiply_add(entry_of(p.values + source * n * n, n, r, c, p.mirrors), term, sums[r]);
      }
    }
  }
#pragma unroll(kIsExact ? kDim : 1)
  for (int r = 0; r < n; ++r) {
    T step{};
#pragma unroll
    for (int c = 0; c < kDim; ++c) {
      if (c < n) step = multiply_add(entry_of(p.inverses + i64(node) * n * n, n, r, c, p.mirrors), sums[c], step);
    }
    const T start = p.labels[node] == aggregate ? tentative(i64(node) * n + r) : T{};
    p.prolongator[(target * n + r) * k + mode] = start + scaled(-p.damping, step);
  }
}

// The lanes of a node share out the columns of its blocks.
template <int kDim, int kModes, bool kIsExact, class T>
__device__ inline void smooth_row(const Smoothing<T>& p) {
  const i64 node = item() >> p.rows.lanes_log2;
  if (node >= p.rows.nodes) return;
  const int lanes = 1 << p.rows.lanes_log2, k = kIsExact ? kModes : p.mode_count;
  const int count = (p.offsets[node + 1] - p.offsets[node]) * k;
  for (int column = threadIdx.x & (lanes - 1); column < count; column += lanes) {
    smooth_column<kDim, kModes, kIsExact>(p, node, column / k, column % k);
  }
}

template <class T>
ASHLAR_FAMILY(256)
smooth_entries(const Smoothing<T>& p) {
  smooth_row<1, 1, true>(p);
}

template <class T>
ASHLAR_FAMILY(256)
smooth_blocks(const Smoothing<T>& p) {
  if (p.block_dim == 3 && p.mode_count == 6) return smooth_row<3, 6, true>(p);
  smooth_row<kLargestNode, kLargestNode, false>(p);
}

template <class T>
struct ASHLAR_ARGUMENTS AdjointBlocks {
  const T* source;
  const int* order;
  i64 count;          // values
  int height, width;  // of the target's blocks
  T* target;
};

// A thread takes a value.
template <class T>
ASHLAR_FAMILY(256)
gather_adjoints(const AdjointBlocks<T>& p) {
  if (item() >= p.count) return;
  const int size = p.height * p.width;
  const i64 block = size == 1 ? item() : item() / size;
  const int within = item() - block * size;
  p.target[item()] = conjugate(p.source[i64(p.order[block]) * size + within % p.width * p.height + within / p.width]);
}

}  // namespace ashlar
