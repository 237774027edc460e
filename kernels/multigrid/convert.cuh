// Brings matrices and vectors from the set-up's precision to the cycle's. src/solvers/multigrid/cycle describes it.
#pragma once

#include "common/divisor.cuh"
#include "common/entry_tile.cuh"
#include "multigrid/nodes.cuh"

namespace ashlar {

// The room for a tile of blocks, each padded to an odd size. Mirrors `TILE_VALUES` on the host.
constexpr int kTileValues = kWarp * (kLargestNode * kLargestNode + 1);

// The power of two that brings the size of a key near 1. It is 1 for what cannot be scaled.
__device__ inline double unit_factor(unsigned key) {
  const int exponent = key >> 20;
  return exponent == 0 || exponent >= 2046 ? 1 : __hiloint2double((2046 - exponent) << 20, 0);
}

// Its inverse.
__device__ inline double size_factor(unsigned key) {
  const int exponent = key >> 20;
  return exponent == 0 || exponent >= 2046 ? 1 : __hiloint2double(exponent << 20, 0);
}

// `target` holds T, or its like in single precision.
template <class Real>
__device__ inline void store_for_cycle(char* target, i64 place, Real value, bool is_narrowed) {
  if (is_narrowed) {
    reinterpret_cast<float*>(target)[place] = value;
  } else {
    reinterpret_cast<Real*>(target)[place] = value;
  }
}
template <class Real>
__device__ inline void store_for_cycle(char* target, i64 place, Complex<Real> value, bool is_narrowed) {
  if (is_narrowed) {
    reinterpret_cast<Complex<float>*>(target)[place] = {float(value.re), float(value.im)};
  } else {
    reinterpret_cast<Complex<Real>*>(target)[place] = value;
  }
}

template <class T>
struct ASHLAR_ARGUMENTS CycleValues {
  const int* offsets;
  const int* columns;
  const T* values;
  const T* left;   // a block for each row, or none
  const T* right;  // a block for each column, or none
  i64 rows, blocks;
  const int* block_rows;  // the row of each block, unless they are single entries
  int height;
  Divisor line, size, tile;  // the values in a block's row and in a block, and the blocks in a tile
  Flag is_narrowed;
  char* target;  // in planes: the first value of every block, then the second, and so on
};

// Each entry becomes left entry right. A thread takes a few.
template <class T>
ASHLAR_FAMILY(256)
convert_cycle_entries(const CycleValues<T>& p) {
  int rows[kTileDepth];
  if (p.left) find_tile_rows(p.offsets, p.rows, p.blocks, rows);
  T values[kTileDepth];
#pragma unroll
  for (int d = 0; d < kTileDepth; ++d) {
    const i64 entry = min(tile_entry(d), p.blocks - 1);
    values[d] = p.left ? p.left[rows[d]] * p.values[entry] : p.values[entry];
    if (p.right) values[d] = values[d] * p.right[p.columns[entry]];
  }
#pragma unroll
  for (int d = 0; d < kTileDepth; ++d) {
    if (tile_entry(d) < p.blocks) store_for_cycle(p.target, tile_entry(d), values[d], p.is_narrowed);
  }
}

// The same for blocks. A thread block takes a tile of them, which it reads block by block and writes plane by plane.
template <class T>
ASHLAR_FAMILY(256)
convert_cycle_blocks(const CycleValues<T>& p) {
  __shared__ T tile[kTileValues];
  const int h = p.height, w = p.line.value, size = p.size.value, pitch = size | 1;
  const i64 first = i64(blockIdx.x) * p.tile.value;
  const int count = min(i64(p.tile.value), p.blocks - first);
  const T* const values = p.values + first * size;
#pragma unroll 4
  for (int i = threadIdx.x; i < count * size; i += blockDim.x) {
    const int block = p.size.quotient(i), c = i - p.line.quotient(i) * w;
    T value = values[i];
    if (p.right) {
      const T* const column = p.right + i64(p.columns[first + block]) * w * w + c;
      value = T{};
      for (int q = 0; q < w; ++q) value = multiply_add(values[i - c + q], column[q * w], value);
    }
    tile[i + block * (pitch - size)] = value;
  }
  __syncthreads();
  for (int i = threadIdx.x; i < p.tile.value * size; i += blockDim.x) {
    const int plane = p.tile.quotient(i), block = i - plane * p.tile.value;
    if (block >= count) continue;
    const int r = p.line.quotient(plane), c = plane - r * w;
    T value = tile[block * pitch + plane];
    if (p.left) {
      const T* const line = p.left + (i64(p.block_rows[first + block]) * h + r) * h;
      value = T{};
      for (int q = 0; q < h; ++q) value = multiply_add(line[q], tile[block * pitch + q * w + c], value);
    }
    store_for_cycle(p.target, plane * p.blocks + first + block, value, p.is_narrowed);
  }
}

template <class T>
struct ASHLAR_ARGUMENTS VectorSizes {
  const T* x;
  i64 length, step;
  int blocks_per_vector;
  unsigned* keys;  // zeros at first
};

// The size key of the largest part in each vector.
template <class T>
ASHLAR_FAMILY(256)
measure_vectors(const VectorSizes<T>& p) {
  const int vector = blockIdx.x / p.blocks_per_vector;
  const i64 stride = i64(p.blocks_per_vector) * blockDim.x;
  unsigned key = 0;
#pragma unroll 4
  for (i64 i = item() - vector * stride; i < p.length; i += stride) {
    const Wide value = to_wide(p.x[vector * p.step + i]);
    key = max(key, max(size_key(value.re), size_key(value.im)));
  }
  raise_maxima(p.keys + vector, key);
}

template <class T>
struct ASHLAR_ARGUMENTS CycleInput {
  const T* x;
  const T* inverses;
  const unsigned* keys;  // absent if the cycle keeps the precision
  double unit;
  unsigned length;
  i64 step;
  int block_dim, blocks_per_vector;
  char* target;
};

// Multiplies each vector by the inverse of the diagonal, and scales it into range. A thread takes an element.
template <class T>
ASHLAR_FAMILY(256)
enter_cycle(const CycleInput<T>& p) {
  const int vector = blockIdx.x / p.blocks_per_vector, n = p.block_dim;
  const unsigned unknown = blockIdx.x % p.blocks_per_vector * blockDim.x + threadIdx.x;
  if (unknown >= p.length) return;
  const double factor = p.keys ? unit_factor(p.keys[vector]) : 1;
  const T* const x = p.x + vector * p.step + (n == 1 ? unknown : unknown / n * n);
  T sum{};
  for (int c = 0; c < n; ++c) {
    sum = multiply_add(scaled(p.unit, p.inverses[i64(unknown) * n + c]), scaled(factor, x[c]), sum);
  }
  store_for_cycle(p.target, i64(vector) * p.length + unknown, sum, p.keys);
}

}  // namespace ashlar
