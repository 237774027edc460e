// The values of A B for blocks of any conforming shapes, at its own sorted pattern.
//
// A warp takes a block row of the product, or a piece of a long one, and keeps its sums in shared memory. For large
// blocks it takes the same panel of each. It walks A's row in order. For each block of that, a lane takes one column of
// one block of B, so no two lanes meet in a sum, and every sum runs in the order of A's columns.
#pragma once

#include "spgemm/values.cuh"

namespace ashlar {

template <class T>
struct ASHLAR_ARGUMENTS BlockProduct {
  alignas(16) Sum<T> alpha;
  alignas(16) FactorPatterns factors;
  const T* a_values;
  const T* b_values;
  const int* offsets;
  const int* columns;
  T* values;
  const int2* pieces;  // with none, a task is a row, and rows longer than the capacity are left out
  i64 tasks;
  int capacity;              // blocks
  int height, depth, width;  // A's blocks are height x depth, and B's depth x width
  int panel_height, panel_width;
  Flag is_a_column_major, is_b_column_major;  // the product's blocks are in A's order
};

__device__ inline void prefetch_to_l1(const void* address) { asm volatile("prefetch.global.L1 [%0];" ::"l"(address)); }

// Adds a panel of a block of A times one column of a block of B to a column of sums. Sizes that are given as template
// arguments are known to the compiler.
template <int kHeight, int kDepth, class T>
__device__ inline void add_column(const BlockProduct<T>& p, const T* a, const T* b, Sum<T>* sums, int height,
                                  int sum_step) {
  if constexpr (kHeight > 0) {
    const int a_row_step = p.is_a_column_major ? 1 : kDepth, a_col_step = p.is_a_column_major ? kHeight : 1;
    const int b_step = p.is_b_column_major ? 1 : p.width;
    Sum<T> column[kDepth], own[kHeight];
#pragma unroll
    for (int k = 0; k < kDepth; ++k) column[k] = widen(b[k * b_step]);
#pragma unroll
    for (int r = 0; r < kHeight; ++r) {
      own[r] = sums[r * sum_step];
#pragma unroll
      for (int k = 0; k < kDepth; ++k)
        own[r] = multiply_add(widen(a[r * a_row_step + k * a_col_step]), column[k], own[r]);
    }
#pragma unroll
    for (int r = 0; r < kHeight; ++r) sums[r * sum_step] = own[r];
  } else {
    const i64 a_row_step = p.is_a_column_major ? 1 : p.depth, a_col_step = p.is_a_column_major ? p.height : 1;
    const i64 b_step = p.is_b_column_major ? 1 : p.width;
    for (int r = 0; r < height; ++r) {
      Sum<T> sum = sums[r * sum_step];
#pragma unroll 4
      for (int k = 0; k < p.depth; ++k)
        sum = multiply_add(widen(a[r * a_row_step + k * a_col_step]), widen(b[k * b_step]), sum);
      sums[r * sum_step] = sum;
    }
  }
}

template <class T>
ASHLAR_FAMILY(256)
spgemm_blocks(const BlockProduct<T>& p) {
  using S = Sum<T>;
  const FactorPatterns& f = p.factors;
  const int panels_across = (p.width - 1) / p.panel_width + 1;
  const i64 panels = i64((p.height - 1) / p.panel_height + 1) * panels_across;
  const i64 task = item() / kWarp / panels, panel = item() / kWarp % panels;
  if (task >= p.tasks) return;
  const int lane = threadIdx.x % kWarp, row = p.pieces ? p.pieces[task].x : task;
  const int row_start = p.offsets[row], length = p.offsets[row + 1] - row_start;
  const int start = p.pieces ? p.pieces[task].y : row_start, count = min(length - (start - row_start), p.capacity);
  if (length == 0 || (!p.pieces && length > p.capacity)) return;

  const int top = panel / panels_across * p.panel_height, left = panel % panels_across * p.panel_width;
  const int height = min(p.panel_height, p.height - top), width = min(p.panel_width, p.width - left);
  const int warp_bytes = p.capacity * (p.panel_height * p.panel_width * sizeof(S) + sizeof(int));
  // A row of sums runs through all the blocks, so neighbouring lanes have neighbouring sums.
  S* const sums = reinterpret_cast<S*>(shared_memory() + threadIdx.x / kWarp * warp_bytes);
  int* const columns = reinterpret_cast<int*>(sums + p.capacity * p.panel_height * p.panel_width);
  const int sum_step = count * width;
  for (int i = lane; i < count; i += kWarp) columns[i] = __ldcs(p.columns + start + i);
  for (int i = lane; i < sum_step * height; i += kWarp) sums[i] = S{};
  __syncwarp();

  const i64 a_size = i64(p.height) * p.depth, b_size = i64(p.depth) * p.width;
  const T* const a_panel = p.a_values + (p.is_a_column_major ? top : i64(top) * p.depth);
  const i64 b_col_step = p.is_b_column_major ? p.depth : 1;
  const int own_block = lane / width, own_column = lane % width, blocks_at_once = kWarp / width;
  const T* const b_column = p.b_values + (left + own_column) * b_col_step;
  const unsigned a_end = f.a_offsets[row + 1];
  for (unsigned first = f.a_offsets[row]; first < a_end; first += kWarp) {
    // Each lane finds the row of B for one block of A.
    int from = 0, to = 0;
    if (first + lane < a_end) {
      const int k = f.a_columns[first + lane];
      from = f.b_offsets[k];
      to = f.b_offsets[k + 1];
      if (count < length) {
        from = lower_bound(f.b_columns, from, to, columns[0]);
        to = lower_bound(f.b_columns, from, to, i64(columns[count - 1]) + 1);
      }
    }
    // The warp takes these rows one after another. On an H200, this helps only those of one block.
    if (to - from == 1) {
      prefetch_to_l1(a_panel + (first + lane) * a_size);
      prefetch_to_l1(f.b_columns + from);
      prefetch_to_l1(p.b_values + from * b_size);
      prefetch_to_l1(p.b_values + (from + 1) * b_size - 1);
    }
    for (unsigned owners = __ballot_sync(kAllLanes, from < to); owners; owners &= owners - 1) {
      const int owner = __ffs(owners) - 1;
      const T* const a = a_panel + (first + owner) * a_size;
      const unsigned b_first = shuffle(from, owner) + own_block, b_end = shuffle(to, owner);
      for (unsigned block = b_first; own_block < blocks_at_once && block < b_end; block += blocks_at_once) {
        S* const own = sums + find_place(columns, count, f.b_columns[block]) * width + own_column;
        const T* const b = b_column + block * b_size;
        if (p.height == 3 && p.depth == 3) {
          add_column<3, 3>(p, a, b, own, height, sum_step);
        } else if (p.height == 6 && p.depth == 3) {
          add_column<6, 3>(p, a, b, own, height, sum_step);
        } else {
          add_column<0, 0>(p, a, b, own, height, sum_step);
        }
      }
      __syncwarp();
    }
  }

  const i64 size = i64(p.height) * p.width;
  const int line = p.is_a_column_major ? height : width;
  for (int i = lane; i < sum_step * height; i += kWarp) {
    const int block = i / (height * width), within = i % (height * width);
    const int r = p.is_a_column_major ? within % line : within / line;
    const int c = p.is_a_column_major ? within / line : within % line;
    const i64 place = p.is_a_column_major ? i64(left + c) * p.height + top + r : i64(top + r) * p.width + left + c;
    narrow(p.values[(start + block) * size + place], times(p.alpha, sums[r * sum_step + block * width + c]));
  }
}

}  // namespace ashlar
