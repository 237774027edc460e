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

// A's rows and B's columns are contiguous.
template <class T>
struct ASHLAR_ARGUMENTS Samples {
  alignas(16) Sum<T> alpha;
  alignas(16) Sum<T> beta;
  alignas(16) const int* offsets;  // null if `rows` lists each block's row
  const int* rows;
  const int* columns;
  T* values;
  const T* a;
  const T* b;
  i64 a_stride, b_stride, count, block_rows, height, width, k, warp_values;
  Flag column_major;
};

// V divides k. Single entries have 32-bit places, which saves the registers of a third thread block.
template <class T, int V, class Place>
__device__ inline void sample_run(const Samples<T>& p, Place first, Place end, Place size) {
  using S = Sum<T>;
  constexpr int kLanes = 8;
  const unsigned lane = threadIdx.x % kWarp, member = lane % kLanes, k = p.k;
  const unsigned a_stride = p.a_stride, b_stride = p.b_stride;
  const auto block_of = [&](Place value) { return int(min(value, end - 1) / size); };
  int block_row = p.offsets ? row_by_warp(p.offsets, p.block_rows, block_of(first)) : 0;
  const int last_row = p.offsets ? row_by_warp(p.offsets, p.block_rows, block_of(end)) : 0;
  int next_column = p.columns[block_of(first + lane)];
#pragma unroll 1
  for (Place start = first; start < end; start += kWarp) {
    const Place value = min(start + lane, end - 1);
    const int block = block_of(value);
    int column = next_column;
    next_column = p.columns[block_of(value + kWarp)];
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
    const unsigned first_row = __shfl_sync(kAllLanes, row, 0, kLanes),
                   final_row = __shfl_sync(kAllLanes, row, kLanes - 1, kLanes);
    const unsigned in_first = __ballot_sync(kAllLanes, row == first_row) >> (lane - member);
    const bool has_two_rows = __all_sync(kAllLanes, row == first_row || row == final_row);
    S sums[kLanes] = {};
#pragma unroll 1
    for (unsigned from = 0; from < k; from += kLanes * V) {
      // A lane past the end repeats the last vector, and adds nothing.
      const unsigned at = min(from + member * V, k - V);
      const bool is_active = from + member * V < k;
      const auto load_line = [&](const T* lines, unsigned stride, unsigned number) {
        Run<T, V> run;
        load_run(run, lines + at + u64(number) * stride);
        return run;
      };
      const auto of_member = [](unsigned own, int i) { return __shfl_sync(kAllLanes, own, i, kLanes); };
      const auto add = [&](int i, const Run<T, V>& a, const Run<T, V>& b) {
#pragma unroll
        for (int v = 0; v < V; ++v) {
          if (is_active) sums[i] = multiply_add(widen(a.at[v]), widen(b.at[v]), sums[i]);
        }
      };
      // Neighbours mostly lie in one or two rows, which are then loaded once.
      if (has_two_rows) {
        const Run<T, V> first_a = load_line(p.a, a_stride, first_row), final_a = load_line(p.a, a_stride, final_row);
        Run<T, V> b[kLanes];
#pragma unroll
        for (int i = 0; i < kLanes; ++i) b[i] = load_line(p.b, b_stride, of_member(column, i));
#pragma unroll
        for (int i = 0; i < kLanes; ++i) {
          if (in_first >> i & 1) {
            add(i, first_a, b[i]);
          } else {
            add(i, final_a, b[i]);
          }
        }
      } else {
#pragma unroll
        for (int i = 0; i < kLanes; ++i)
          add(i, load_line(p.a, a_stride, of_member(row, i)), load_line(p.b, b_stride, of_member(column, i)));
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
    if (start + lane < end) {
      T& to = p.values[value];
      narrow(to, is_zero(p.beta) ? p.alpha * sums[0] : multiply_add(p.beta, widen(to), p.alpha * sums[0]));
    }
  }
}

template <class T, int V>
__device__ inline void sddmm(const Samples<T>& p) {
  const i64 first = item() / kWarp * p.warp_values, end = min(first + p.warp_values, p.count),
            size = p.height * p.width;
  if (first >= p.count) return;
  if (size == 1) {
    sample_run<T, V, unsigned>(p, first, end, 1);
  } else {
    sample_run<T, V, i64>(p, first, end, size);
  }
}

}  // namespace ashlar
