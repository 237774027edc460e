// The product for large blocks, of any shape, straight from global memory.
//
// The threads cover a slab of slab_rows x slab_columns values, each thread Width contiguous ones, in as
// many consecutive blocks as there are threads for. A thread keeps its place in the slab and sums in
// registers along the block row; the sums meet in shared memory when the row ends. A thread block takes
// one tile and one strip of slab_rows rows. Without a table, a tile is rows_per_tile whole block rows.
// The order of every sum depends on the tiles and the shape alone.
//
// Assumes a checked pattern, a power of two of threads, and Width dividing a block's contiguous dimension.
#pragma once

#include "common/memory.cuh"
#include "common/overlap.cuh"
#include "common/warp.cuh"
#include "spmv/product.cuh"

namespace ashlar {

// Adds this thread's place (r, c) of the blocks begin, begin + step, ... below end.
template <class T, int Width, bool ColumnMajor, int InFlight, bool Aligned, int Sums>
__device__ inline void stream_blocks(Run<Sum<T>, Sums>& sums, const Product<T>& p, int r, int c, int begin, int count,
                                     int step) {
  const i64 size = i64(p.height.value) * p.width.value;
  const T* values = p.values + begin * size + (ColumnMajor ? i64(c) * p.height.value + r : i64(r) * p.width.value + c);
  const int* columns = p.columns + begin;
  const i64 stride = step * size;
#pragma unroll 1
  for (; count > 0; count -= InFlight * step, values += InFlight * stride, columns += InFlight * step) {
    // Places past the row's end multiply zeros, and so never touch x.
    int column[InFlight] = {};
    Run<T, Width> a[InFlight] = {};
    Run<T, ColumnMajor ? 1 : Width> x[InFlight] = {};
#pragma unroll
    for (int k = 0; k < InFlight; ++k) {
      if (k * step < count) column[k] = columns[k * step];
    }
#pragma unroll
    for (int k = 0; k < InFlight; ++k) {
      if (k * step < count) load_run<Reuse::Streaming>(a[k], values + k * stride, Aligned);
    }
#pragma unroll
    for (int k = 0; k < InFlight; ++k) {
      if (k * step < count) load_run(x[k], p.x + i64(column[k]) * p.width.value + c, Aligned);
    }
#pragma unroll
    for (int k = 0; k < InFlight; ++k) {
#pragma unroll
      for (int i = 0; i < Width; ++i) {
        Sum<T>& sum = sums.at[ColumnMajor ? i : 0];
        sum = multiply_add(widen(a[k].at[i]), widen(x[k].at[ColumnMajor ? 0 : i]), sum);
      }
    }
  }
}

template <class T, int Width, bool ColumnMajor, int InFlight>
__device__ inline void spmv_streaming(const Product<T>& p) {
  constexpr int kSums = ColumnMajor ? Width : 1;
  admit_next_kernel();
  const int height = p.height.value;
  const unsigned strips = (height - 1) / p.slab_rows + 1;
  const int index = blockIdx.x / strips, strip = blockIdx.x % strips * p.slab_rows;
  Tile tile{index, index * p.rows_per_tile, 0, min(p.rows_per_tile, p.block_rows - index * p.rows_per_tile), 0};
  if (p.tiles) tile = load_tile(p, index);

  const unsigned along = (ColumnMajor ? p.slab_rows : p.slab_columns) / Width;
  const unsigned across = ColumnMajor ? p.slab_columns : p.slab_rows;
  const int groups = blockDim.x / (along * across), group = threadIdx.x / (along * across);
  const int place = threadIdx.x % along, line = threadIdx.x / along % across;
  const int slab_row = ColumnMajor ? place * Width : line, slab_column = ColumnMajor ? line : place * Width;
  const bool active = group < groups && slab_row < height - strip;
  const bool aligned = Width == 1 || (is_aligned(p.values) && (ColumnMajor || is_aligned(p.x)));

  // Each row of the slab has `terms` partial sums. Their layout keeps the stores free of bank conflicts.
  Sum<T>* const partials = reinterpret_cast<Sum<T>*>(shared_memory());
  const int terms = groups * (ColumnMajor ? across : along);
  const int slot = ColumnMajor ? threadIdx.x * Width : line * terms + group * along + place;
  const int shift = lanes_log2(p.slab_rows);
  const int output = threadIdx.x >> shift, member = threadIdx.x - (output << shift);
  const bool delivers = output < min(p.slab_rows, height - strip);

  await_earlier_kernels();
#pragma unroll 1
  for (int segment = 0; segment < tile.rows + (p.carries != nullptr); ++segment) {
    const int start = p.offsets[tile.first_row + segment];
    const int begin = max(start, tile.first_block);
    const int end = segment < tile.rows ? p.offsets[tile.first_row + segment + 1] : tile.first_block + tile.blocks;
    Run<Sum<T>, kSums> sums{};
    if (active && group < end - begin) {
#pragma unroll 1
      for (unsigned c = slab_column; c < p.width.value; c += p.slab_columns) {
        const int r = strip + slab_row, count = end - begin - group;
        if (aligned) {
          stream_blocks<T, Width, ColumnMajor, InFlight, true>(sums, p, r, c, begin + group, count, groups);
        } else {
          stream_blocks<T, Width, ColumnMajor, 2, false>(sums, p, r, c, begin + group, count, groups);
        }
      }
    }
    if (segment > 0) __syncthreads();
    if (active) store_run(partials + slot, sums);
    __syncthreads();
    const Sum<T> share = sum_share(partials, ColumnMajor ? output : output * terms, delivers ? terms : 0,
                                   ColumnMajor ? p.slab_rows : 1, member, 1 << shift);
    const Sum<T> sum = sum_lanes(share, 1 << shift);
    if (delivers && member == 0) deliver(p, tile, segment, start < begin, strip + output, sum);
  }
}

}  // namespace ashlar
