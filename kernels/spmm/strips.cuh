// C = alpha A B + beta C for any block shape.
//
// A group of lanes takes a strip: R rows of a block row, or of a piece of one, in a slab of B's columns.
// Lanes differ in their V columns and in which blocks they take; shuffles join the latter in a fixed order.
// For a column-major C, a thread block's results pass through shared memory, so that its stores are
// contiguous.
#pragma once

#include "common/memory.cuh"
#include "common/warp.cuh"
#include "spmm/product.cuh"

namespace ashlar {

// Adds every `step`-th block from `first` to `end`. `a` and `b` are at the strip's first row and column.
template <class T, int R, int V>
__device__ inline void add_blocks(const DenseProduct<T>& p, const T* a, const T* b, int rows, unsigned first,
                                  unsigned end, int step, Sum<T> (&sums)[R][V]) {
  const auto add = [&](int r, T value, const Run<T, V>& row) {
#pragma unroll
    for (int v = 0; v < V; ++v) sums[r][v] = multiply_add(widen(value), widen(row.at[v]), sums[r][v]);
  };
  if (R == 1 && p.width == 1) {
    // Every load of a batch is issued before any is used, and the next batch's entries before those.
    constexpr int kBatch = 4;
    if (first >= end) return;
    const unsigned last = first + (end - 1 - first & -step);
    unsigned column[kBatch];
    T value[kBatch];
    const auto fetch = [&] {
#pragma unroll
      for (int i = 0; i < kBatch; ++i) column[i] = p.columns[min(first + i * step, last)];
    };
    for (fetch(); first < end;) {
      Run<T, V> row[kBatch];
      const unsigned ahead = last - first;
#pragma unroll
      for (int i = 0; i < kBatch; ++i) {
        load_run(row[i], b + u64(column[i]) * p.b_stride);
        value[i] = a[min(first + i * step, last)];
      }
      first += kBatch * step;
      fetch();
#pragma unroll
      for (int i = 0; i < kBatch; ++i) {
        if (i * step <= ahead) add(0, value[i], row[i]);
      }
    }
    return;
  }
  const i64 size = i64(p.height) * p.width;
  for (int column = first < end ? p.columns[first] : 0; first < end; first += step) {
    const T *from_a = a + first * size, *from_b = b + u64(unsigned(column * p.width)) * p.b_stride;
    if (first + step < end) column = p.columns[first + step];
    // A square row-major block has its values at constant places.
    if (p.width == R && p.height == R && p.col_step == 1) {
      Run<T, V> row[R];
#pragma unroll
      for (int c = 0; c < R; ++c) load_run(row[c], from_b + u64(c) * p.b_stride);
#pragma unroll
      for (int r = 0; r < R; ++r) {
        Run<T, R> values;
        load_run(values, from_a + r * R, is_aligned(p.values));
#pragma unroll
        for (int c = 0; c < R; ++c) add(r, values.at[c], row[c]);
      }
      continue;
    }
#pragma unroll 2
    for (int c = 0; c < p.width; ++c, from_a += p.col_step, from_b += p.b_stride) {
      Run<T, V> row;
      load_run(row, from_b);
#pragma unroll
      for (int r = 0; r < R; ++r) add(r, from_a[i64(min(r, rows - 1)) * p.row_step], row);
    }
  }
}

// Stores V neighbours in a row of C, or of the pieces' sums.
template <class T, int V>
__device__ inline void store_line(const DenseProduct<T>& p, bool is_piece, i64 row, int column,
                                  const Sum<T> (&sums)[V]) {
  T* const to = p.c + row * p.c_row_step + column;
  if (!is_piece && V > 1 && is_aligned(to) && is_zero(p.beta)) {
    Run<T, V> results;
#pragma unroll
    for (int v = 0; v < V; ++v) narrow(results.at[v], p.alpha * sums[v]);
    return store_run(to, results);
  }
#pragma unroll
  for (int v = 0; v < V; ++v) {
    if (is_piece) {
      p.partials[row * p.n + column + v] = sums[v];
    } else {
      store_result(p, row, column + v, sums[v]);
    }
  }
}

// The grid has, for each slab, thread blocks for the pieces and then for the block rows. V divides n.
template <class T, int R, int V>
__device__ inline void spmm_strips(const DenseProduct<T>& p) {
  using S = Sum<T>;
  const int lanes_log2 = p.column_lanes_log2 + p.block_lanes_log2, groups = blockDim.x >> lanes_log2;
  const int slab = V << p.column_lanes_log2, group = threadIdx.x >> lanes_log2;
  const unsigned strips = R == 1 ? 1 : (p.height + R - 1) / R, piece_blocks = p.piece_blocks;
  const unsigned slab_number = blockIdx.x < p.slab_blocks ? 0 : blockIdx.x / p.slab_blocks,
                 block = blockIdx.x - slab_number * p.slab_blocks;
  const bool is_piece = block < piece_blocks;
  const int left = slab_number * slab, own_left = (threadIdx.x & ((1 << p.column_lanes_log2) - 1)) * V;
  const i64 strip = i64(is_piece ? block : block - piece_blocks) * groups + group,
            task = strips == 1 ? strip : strip / strips;
  const int top = (strip - task * strips) * R;

  int first = 0, end = 0, rows = 0;
  if (task < (is_piece ? p.pieces : p.block_rows)) {
    const int row = is_piece ? p.piece_rows[task] : task;
    first = p.offsets[row];
    end = p.offsets[row + 1];
    rows = min(p.height - top, R);
    if (is_piece) {
      first += (task - p.piece_offsets[row]) * p.piece_length;
      end = first + min(end - first, p.piece_length);
    } else if (end - first > p.longest_whole) {
      rows = 0;
    }
  }
  S sums[R][V] = {};
  const int block_lane = threadIdx.x >> p.column_lanes_log2 & ((1 << p.block_lanes_log2) - 1);
  if (rows > 0 && own_left < p.n - left) {
    add_blocks(p, p.values + i64(top) * p.row_step, p.b + left + own_left, rows, unsigned(first) + block_lane, end,
               1 << p.block_lanes_log2, sums);
  }
  for (int distance = 1 << p.column_lanes_log2; distance < 1 << lanes_log2; distance *= 2) {
#pragma unroll
    for (int i = 0; i < R * V; ++i) sums[i / V][i % V] = sums[i / V][i % V] + exchange(sums[i / V][i % V], distance);
  }

  if (is_piece || p.c_col_step == 1) {
    if (block_lane > 0 || own_left >= p.n - left) return;
#pragma unroll
    for (int r = 0; r < R; ++r) {
      if (r < rows) store_line(p, is_piece, task * p.height + top + r, left + own_left, sums[r]);
    }
    return;
  }

  // Mirrored by `shared_bytes` in src/ops/spmm/cuda/strips.rs: where each strip's rows go, and then the tile.
  longlong2* const places = reinterpret_cast<longlong2*>(shared_memory());
  S* const tile = reinterpret_cast<S*>(places + groups);
  if (block_lane == 0) {
    if (own_left == 0) places[group] = {task * p.height + top, rows};
#pragma unroll
    for (int i = 0; i < R * V; ++i) tile[(group * R + i / V) * (slab + 1) + own_left + i % V] = sums[i / V][i % V];
  }
  __syncthreads();
  const int groups_log2 = __ffs(groups) - 1;
  for (unsigned i = threadIdx.x; i < groups * R * slab; i += blockDim.x) {
    const unsigned c = (i >> groups_log2) / R, r = i - c * groups * R;
    const longlong2 place = places[r / R];
    if (r % R < place.y && c < p.n - left) store_result(p, place.x + r % R, left + c, tile[r * (slab + 1) + c]);
  }
}

}  // namespace ashlar
