// The product for blocks of any shape that are small enough for several to fit in shared memory.
//
// A thread block takes one tile. While its values travel to shared memory the threads copy the pieces
// of x that they need there too. A thread then takes one row of one block at a time and leaves its
// partial sum, and RowSums adds those up. The order of every sum depends on the tiles alone.
//
// Assumes a checked pattern and a power of two of threads, at least a warp.
#pragma once

#include "common/overlap.cuh"
#include "common/stage.cuh"
#include "spmv/lookahead.cuh"
#include "spmv/row_sums.cuh"

namespace ashlar {

template <class T>
__device__ inline void stage_x(T* pieces, const Product<T>& p, const Tile& tile) {
  constexpr int kInFlight = 4;
  const int count = tile.blocks * p.width.value;
  for (int first = threadIdx.x; first < count; first += kInFlight * blockDim.x) {
    int columns[kInFlight], within[kInFlight];
    T x[kInFlight];
#pragma unroll
    for (int k = 0; k < kInFlight; ++k) {
      const int i = min(first + k * int(blockDim.x), count - 1), block = p.width.quotient(i);
      columns[k] = p.columns[tile.first_block + block];
      within[k] = i - block * p.width.value;
    }
#pragma unroll
    for (int k = 0; k < kInFlight; ++k) x[k] = p.x[i64(columns[k]) * p.width.value + within[k]];
#pragma unroll
    for (int k = 0; k < kInFlight; ++k) {
      if (first + k * blockDim.x < count) pieces[first + k * blockDim.x] = x[k];
    }
  }
}

template <class T>
ASHLAR_FAMILY(256)
spmv_any_shape(const Product<T>& p) {
  admit_next_kernel();
  const Tile tile = load_tile(p, blockIdx.x);
  await_earlier_kernels();
  const int height = p.height.value, width = p.width.value, size = height * width;
  const Stage<T> stage(shared_memory(), p.values, p.value_count, i64(tile.first_block) * size, tile.blocks * size,
                       p.allow_bulk_copy);
  char* const after_stage = shared_memory() + stage_size(tile.blocks * size * sizeof(T));
  T* const pieces = reinterpret_cast<T*>(after_stage);
  const RowSums<T, Divisor> rows(after_stage + (tile.blocks * width * sizeof(T) + 15) / 16 * 16, p, tile, p.height);
  prefetch_later_tile<true>(p, tile);
  stage_x(pieces, p, tile);
  rows.store_offsets();

  const T* const values = stage.wait();
  const int row_stride = p.column_major ? 1 : width, column_stride = p.column_major ? height : 1;
  for (int i = threadIdx.x; i < tile.blocks * height; i += blockDim.x) {
    const int block = p.height.quotient(i);
    const T* const a = values + block * size + (i - block * height) * row_stride;
    const T* const x = pieces + block * width;
    Sum<T> sum{};
    if (width % 4 != 0) {
#pragma unroll 4
      for (int c = 0; c < width; ++c) sum = multiply_add(widen(a[c * column_stride]), widen(x[c]), sum);
    } else {
      // Neighbouring threads would read from the same banks, so they start on different columns.
      const int rotation = p.column_major ? block : i;
      int c = rotation - p.width.quotient(rotation) * width;
#pragma unroll 4
      for (int left = width; left > 0; --left, c = c + 1 == width ? 0 : c + 1) {
        sum = multiply_add(widen(a[c * column_stride]), widen(x[c]), sum);
      }
    }
    rows.partials()[i] = sum;
  }
  rows.finish();
}

}  // namespace ashlar
