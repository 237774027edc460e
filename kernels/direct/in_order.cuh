// Factorises a diagonal tile with its pivots in order, which is four times as fast as with pivoting.
//
// The lower triangle of each side stays in registers. Each pivot's row operation also acts on the columns before it, so
// the triangle ends as inverse(L). The loops are unrolled so that every index of a register is a constant.
#pragma once

#include "direct/pivots.cuh"

namespace ashlar {

// Unless the matrix is definite, no entry of L or of its inverse may be larger. Otherwise the tile needs pivoting.
constexpr double kLargestMultiplier = 8;

template <class T, int kSides>
struct OrderedTile {
  T at[kSides][kSweepShare][kSweepShare];  // only those with i >= j are used
  int size;
  bool is_hermitian;
  bool is_unstable = false;

  template <class Visit>
  __device__ void for_each_entry(Visit visit) {
#pragma unroll
    for (int side = 0; side < kSides; ++side) {
#pragma unroll
      for (int j = 0; j < kSweepShare; ++j) {
#pragma unroll
        for (int i = 0; i < kSweepShare; ++i) visit(side, sweep_row(i), sweep_column(j), i >= j, at[side][i][j]);
      }
    }
  }

  // `lines` gets each side's row of the pivot before the diagonal, and its column from there on. `block` is that of
  // the pivot, and `within` its place there.
  __device__ __forceinline__ void eliminate(int block, int within, T (&lines)[2][kFrontTile], T* pivots) {
    const int own_row = threadIdx.x % kSweepThreads, own_column = threadIdx.x / kSweepThreads;
#pragma unroll
    for (int side = 0; side < kSides; ++side) {
#pragma unroll
      for (int i = 0; i < kSweepShare; ++i) {
        if (i >= block && own_column == within && (i > block || own_row >= within)) {
          lines[side][sweep_row(i)] = at[side][i][block];
          at[side][i][block] = T{};
        }
        if (i <= block && own_row == within && (i < block || own_column < within))
          lines[side][sweep_column(i)] = at[side][block][i];
      }
    }
    __syncthreads();

    const int step = block * kSweepThreads + within;
    const T pivot = is_hermitian ? real_part(lines[0][step]) : lines[0][step];
    if (threadIdx.x == 0) pivots[step] = pivot;
    const T inverse = -reciprocal(pivot);
#pragma unroll
    for (int side = 0; side < kSides; ++side) {
      T factors[kSweepShare];
#pragma unroll
      for (int i = 0; i < kSweepShare; ++i) {
        if (i < block) continue;
        factors[i] = i > block || own_row > within ? lines[side][sweep_row(i)] * inverse : T{};
        is_unstable |= !(magnitude(factors[i]) <= kLargestMultiplier);
      }
#pragma unroll
      for (int j = 0; j < kSweepShare; ++j) {
        const int column = sweep_column(j);
        const bool is_later = j > block || (j == block && own_column > within);
        T value = conjugate_if(lines[is_later ? kSides - 1 - side : side][column], is_later && is_hermitian);
        if (j == block && own_column == within) value = from_real<T>(1);
#pragma unroll
        for (int i = 0; i < kSweepShare; ++i) {
          if (i >= block && i >= j) at[side][i][j] = multiply_add(factors[i], value, at[side][i][j]);
        }
      }
    }
  }
};

// It leaves the tile as it was, and says so, if that needs pivoting.
template <int kSides, class T>
__device__ inline bool factorize_in_order(const DiagonalWork<T>& work, DiagonalPlace<T> place, PivotLines<T>& lines) {
  __shared__ T pivots[kFrontTile];
  const auto entry = [&](int side, int row, int column) {
    return place.lower + side * work.values.side_factors + i64(column) * place.height + row;
  };
  OrderedTile<T, kSides> tile;
  tile.size = place.size;
  tile.is_hermitian = work.values.is_hermitian;
  tile.for_each_entry([&](int side, int row, int column, bool is_used, T& value) {
    if (is_used) value = row < place.size && row >= column + side ? *entry(side, row, column) : T{};
  });
#pragma unroll
  for (int block = 0; block < kSweepShare; ++block) {
    const int steps = min(kSweepThreads, place.size - block * kSweepThreads);
#pragma unroll 1
    for (int within = 0; within < steps; ++within) tile.eliminate(block, within, lines.of_step[within % 2], pivots);
  }

  __syncthreads();
  const bool has_pivot = threadIdx.x < place.size;
  if (!work.is_definite) {
    tile.is_unstable |= has_pivot && !(magnitude(pivots[threadIdx.x]) >= kTinyPivot);
    tile.for_each_entry([&](int, int row, int column, bool is_used, T& value) {
      if (is_used && row > column) tile.is_unstable |= !(magnitude(value) <= kLargestMultiplier);
    });
    if (__syncthreads_or(tile.is_unstable)) return false;
  }
  if (has_pivot) {
    const int position = place.position + threadIdx.x;
    const double real = to_wide(pivots[threadIdx.x]).re;
    if (work.is_definite && !(real >= kLeastPivot))
      atomicMax(&work.report->breakdown, ~(u64(position) << 32 | __float_as_uint(real)));
    work.values.inverse_pivots[position] = reciprocal(pivots[threadIdx.x]);
  }
  tile.for_each_entry([&](int side, int row, int column, bool is_used, T& value) {
    if (max(row, column) < place.size)
      *entry(side, row, column) = is_used && row > column ? value : from_real<T>(row == column);
  });
  return true;
}

}  // namespace ashlar
