// Multiplies each stored value by a factor of its row and one of its column, in place.
//
// A thread block finds the rows of a tile of blocks. Their values are shared out along the grid's second dimension.
// Assumes a checked pattern, in any order, with at least one block.
#pragma once

#include "common/arithmetic.cuh"
#include "common/entry_tile.cuh"

namespace ashlar {

template <class T>
struct ASHLAR_ARGUMENTS Scaling {
  const int* offsets;  // or the row of each entry, if they are listed
  const int* columns;
  T* values;
  const T* row_factors;  // either may be null
  const T* column_factors;
  i64 blocks, height, width;
  int block_rows;
  Flag are_rows_listed, column_major;
};

// The two factors meet first, so that a symmetric scaling keeps a symmetry exactly.
template <class W>
__device__ inline W scale_twice(W value, W row_factor, W column_factor) {
  const W both = row_factor * column_factor;
  const bool is_normal = magnitude(both) >= 0x1p-1022 && isfinite(magnitude(both));
  return is_normal ? value * both : value * row_factor * column_factor;
}

template <class T>
ASHLAR_FAMILY(256)
scale_values(const Scaling<T>& p) {
  constexpr int kTile = 256 * kTileDepth;
  __shared__ int tile_rows[kTile];
  const i64 first_block = i64(blockIdx.x) * kTile, block_size = p.height * p.width;
  if (!p.are_rows_listed) {
    int rows[kTileDepth];
    find_tile_rows(p.offsets, p.block_rows, p.blocks, rows);
#pragma unroll
    for (int d = 0; d < kTileDepth; ++d) tile_rows[d * 256 + threadIdx.x] = rows[d];
    __syncthreads();
  }
  const i64 count = min(i64(kTile), p.blocks - first_block) * block_size;
  T* const values = p.values + first_block * block_size;
  for (i64 i = blockIdx.y * 256 + threadIdx.x; i < count; i += gridDim.y * 256) {
    i64 block = i, r = 0, c = 0;
    if (block_size > 1) {
      block = i / block_size;
      const i64 within = i - block * block_size, line = p.column_major ? p.height : p.width;
      r = p.column_major ? within % line : within / line;
      c = p.column_major ? within / line : within % line;
    }
    const i64 row = (p.are_rows_listed ? p.offsets[first_block + block] : tile_rows[block]) * p.height + r;
    const i64 column = p.columns[first_block + block] * p.width + c;
    auto value = in_double(values[i]);
    if (p.row_factors && p.column_factors) {
      value = scale_twice(value, in_double(p.row_factors[row]), in_double(p.column_factors[column]));
    } else {
      value = value * in_double(p.row_factors ? p.row_factors[row] : p.column_factors[column]);
    }
    from_wide(values[i], to_wide(value));
  }
}

}  // namespace ashlar
