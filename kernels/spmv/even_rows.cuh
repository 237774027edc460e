// The CSR product for short rows of about one length, as meshes have.
//
// A thread block takes a tile of whole rows, and brings their columns and values to shared memory. A group
// of lanes then sums each row in registers, a lane one contiguous piece of it. Neighbouring groups have
// neighbouring rows, so on a mesh their loads of x fall in the same cache lines. The order of a sum
// depends on its row's length alone.
//
// Assumes a checked pattern and a power of two of lanes, up to a warp. With 16-bit columns, every tile
// is narrow.
#pragma once

#include "common/overlap.cuh"
#include "common/stage.cuh"
#include "common/warp.cuh"
#include "spmv/lookahead.cuh"

namespace ashlar {

// Adds from 1 to `Most` entries. All of x is asked for before any is used.
template <int Most, class T, class Column>
__device__ inline void add_entries(Sum<T>& sum, const Column* columns, const T* values, const int* pages, const T* x,
                                   int count) {
  T factors[Most] = {};
#pragma unroll
  for (int k = 0; k < Most; ++k) {
    if (k == 0 || k < count) {
      const unsigned code = columns[k];
      factors[k] = x[sizeof(Column) == 2 ? pages[code / kPageSize] + code : code];
    }
  }
#pragma unroll
  for (int k = 0; k < Most; ++k) {
    if (k == 0 || k < count) sum = multiply_add(widen(values[k]), widen(factors[k]), sum);
  }
}

template <class T, class Column>
__device__ inline void spmv_even_rows(const Product<T>& p) {
  constexpr bool kNarrow = sizeof(Column) == 2;
  constexpr int kBatch = 7;
  admit_next_kernel();
  const Tile tile = load_tile(p, blockIdx.x);
  await_earlier_kernels();
  int* const pages = reinterpret_cast<int*>(shared_memory());
  char* const memory = shared_memory() + kPages * sizeof(int);
  const void* const stored = kNarrow ? static_cast<const void*>(p.codes) : p.columns;
  const Stage<Column> column_stage(memory, static_cast<const Column*>(stored), p.value_count, tile.first_block,
                                   tile.blocks, p.allow_bulk_copy);
  const int skip = (stage_size(tile.blocks * sizeof(Column)) + kStageGrain - 1) / kStageGrain * kStageGrain;
  const Stage<T> value_stage(memory + skip, p.values, p.value_count, tile.first_block, tile.blocks, p.allow_bulk_copy);

  const int shift = 31 - __clz(p.lanes), lane = threadIdx.x & (p.lanes - 1), rows_at_once = blockDim.x >> shift;
  const int* const offsets = p.offsets + tile.first_row;
  int row = threadIdx.x >> shift;
  int start = offsets[min(row, tile.rows)], end = offsets[min(row + 1, tile.rows)];
  // Less its page's number, so that adding a whole code gives the column.
  if (kNarrow && threadIdx.x < kPages) {
    pages[threadIdx.x] = p.pages[i64(tile.index) * kPages + threadIdx.x] - threadIdx.x * kPageSize;
  }
  prefetch_later_tile<false>(p, tile);
  const Column* const columns = column_stage.wait();
  const T* const values = value_stage.wait();

#pragma unroll 1
  for (int left = tile.rows; left > 0; left -= rows_at_once, row += rows_at_once) {
    // An odd piece keeps the lanes of a row on different banks.
    const int piece = ((end - start + p.lanes - 1) >> shift) | 1;
    int entry = start - tile.first_block + lane * piece, count = min(piece, end - start - lane * piece);
    if (left > rows_at_once) {
      start = offsets[min(row + rows_at_once, tile.rows)];
      end = offsets[min(row + rows_at_once + 1, tile.rows)];
    }
    Sum<T> sum{};
#pragma unroll 1
    for (; count >= kBatch; count -= kBatch, entry += kBatch) {
      add_entries<kBatch>(sum, columns + entry, values + entry, pages, p.x, kBatch);
    }
    if (count > 0) add_entries<kBatch - 1>(sum, columns + entry, values + entry, pages, p.x, count);
    sum = sum_lanes(sum, p.lanes);
    if (row < tile.rows && lane == 0) update(p, tile.first_row + row, sum);
  }
}

}  // namespace ashlar
