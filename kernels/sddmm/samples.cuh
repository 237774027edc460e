// Sets each stored value to alpha times a dot product of a row of A and a column of B, plus beta times
// itself.
//
// A warp takes a run of values, 32 at a time and one to a lane. Eight lanes work through their eight
// dot products together, V elements a lane, and exchange partial sums so that each ends with its own. The
// order of additions depends on k alone.
#pragma once

#include "common/entry_tile.cuh"
#include "common/memory.cuh"

namespace ashlar {

// Mirrors `Arguments` in src/ops/sddmm/cuda.rs. A's rows and B's columns are contiguous.
template <class T>
struct Samples {
  alignas(16) Sum<T> alpha;
  alignas(16) Sum<T> beta;
  alignas(16) const int* offsets;  // null if `rows` lists each block's row
  const int* rows;
  const int* columns;
  T* values;
  const T* a;
  const T* b;
  i64 a_stride, b_stride, count, block_rows, height, width, column_major, k, warp_values;
};

// V divides k.
template <class T, int V>
__device__ inline void sddmm(const Samples<T>& p) {
  using S = Sum<T>;
  constexpr int kLanes = 8;
  const i64 first = item() / kWarp * p.warp_values, end = min(first + p.warp_values, p.count),
            size = p.height * p.width;
  if (first >= p.count) return;
  const int lane = threadIdx.x % kWarp, member = lane % kLanes, k = p.k;
  const unsigned a_stride = p.a_stride, b_stride = p.b_stride;
  const auto block_of = [&](i64 value) { return int(size == 1 ? value : value / size); };
  int block_row = p.offsets ? row_by_warp(p.offsets, p.block_rows, block_of(first)) : 0;
  const int last_row = p.offsets ? row_by_warp(p.offsets, p.block_rows, block_of(end - 1)) : 0;
  int next_column = p.columns[block_of(min(first + lane, end - 1))];
#pragma unroll 1
  for (i64 start = first; start < end; start += kWarp) {
    const i64 value = min(start + lane, p.count - 1);
    const int block = block_of(value);
    int column = next_column;
    next_column = p.columns[block_of(min(value + kWarp, end - 1))];
    if (!p.offsets) {
      block_row = p.rows[block];
    } else {
      // The row is mostly one of the next few, whose ends can be loaded at once.
      constexpr int kNear = 3;
      int passed = 0;
#pragma unroll
      for (int i = 0; i < kNear; ++i)
        passed += p.offsets[min(unsigned(block_row) + i, unsigned(last_row)) + 1] <= block;
      block_row += passed;
      if (passed == kNear) block_row = lower_bound(p.offsets + 1, block_row, last_row, block + 1);
    }
    int row = block_row;
    if (size > 1) {
      const i64 within = value - block * size, line = p.column_major ? p.height : p.width;
      row = row * p.height + (p.column_major ? within % line : within / line);
      column = column * p.width + (p.column_major ? within / line : within % line);
    }
    unsigned rows[kLanes], columns[kLanes];
#pragma unroll
    for (int i = 0; i < kLanes; ++i) {
      rows[i] = __shfl_sync(kAllLanes, row, i, kLanes);
      columns[i] = __shfl_sync(kAllLanes, column, i, kLanes);
    }
    S sums[kLanes] = {};
#pragma unroll 1
    for (unsigned at = member * V; at < k; at += kLanes * V) {
      // Neighbours mostly lie in one or two rows, whose loads can then be issued with the rest.
      Run<T, V> first_a, last_a, b[kLanes];
      load_run(first_a, p.a + at + u64(rows[0]) * a_stride);
      load_run(last_a, p.a + at + u64(rows[kLanes - 1]) * a_stride);
#pragma unroll
      for (int i = 0; i < kLanes; ++i) load_run(b[i], p.b + at + u64(columns[i]) * b_stride);
#pragma unroll
      for (int i = 0; i < kLanes; ++i) {
        Run<T, V> a = rows[i] == rows[0] ? first_a : last_a;
        if (rows[i] != rows[0] && rows[i] != rows[kLanes - 1])
          load_run(a, p.a + at + u64(rows[i]) * a_stride);
#pragma unroll
        for (int v = 0; v < V; ++v) sums[i] = multiply_add(widen(a.at[v]), widen(b[i].at[v]), sums[i]);
      }
    }
#pragma unroll
    for (int half = kLanes / 2; half > 0; half /= 2) {
#pragma unroll
      for (int i = 0; i < half; ++i) {
        const bool is_upper = member & half;
        sums[i] = (is_upper ? sums[i + half] : sums[i]) + exchange(is_upper ? sums[i] : sums[i + half], half);
      }
    }
    if (start + lane < p.count) {
      T& to = p.values[value];
      narrow(to, is_zero(p.beta) ? p.alpha * sums[0] : multiply_add(p.beta, widen(to), p.alpha * sums[0]));
    }
  }
}

}  // namespace ashlar
