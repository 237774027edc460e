// Factorises diagonal tiles, a thread block each. Those whose pivots will not do in order get pivoting inside the tile.
//
// The tile then stays in registers, and each pivot sweeps all of it, as in Gauss-Jordan inversion. Just before that,
// the pivot's row holds a row of inverse(L) in the columns that have been swept, and its column one of inverse(U).
// Those are the rows of M. Nothing is exchanged: masks say which rows and columns are left.
//
// A 2x2 pivot is taken as two single ones, after a multiple of the second unknown has been added to the first.
#pragma once

#include "direct/in_order.cuh"

namespace ashlar {

// The share of a column's largest entry that lets its diagonal be the pivot: Bunch and Kaufman's alpha, and LU's.
constexpr double kSymmetricThreshold = 0.4, kUnsymmetricThreshold = 0.25;

__device__ inline bool has_bit(u64 mask, int bit) { return mask >> bit & 1; }

// Whether any of some entries of a line is above a size. Every warp finds this for itself.
template <class T>
__device__ inline bool any_is_above(const T* line, u64 mask, double size) {
  const int lane = threadIdx.x % kWarp;
  const auto is_above = [&](int i) { return has_bit(mask, i) && magnitude(line[i]) > size; };
  return __any_sync(kAllLanes, is_above(lane) || is_above(lane + kWarp));
}

// The place of the largest of some entries, of which there is at least one.
template <class T>
__device__ inline int place_of_largest(const T* line, u64 mask) {
  const int lane = threadIdx.x % kWarp;
  const auto key = [&](int i) {
    return has_bit(mask, i) ? (unsigned(__double2hiint(magnitude(line[i]))) | 0x80000000u) / kFrontTile * kFrontTile + i
                            : 0;
  };
  unsigned largest = max(key(lane), key(lane + kWarp));
  for (int distance = kWarp / 2; distance > 0; distance /= 2) largest = max(largest, exchange(largest, distance));
  return largest % kFrontTile;
}

template <class T>
struct Sweep {
  T at[kSweepShare][kSweepShare];
  int size;

  __device__ void share_column(int wanted, T* line) const {
#pragma unroll
    for (int j = 0; j < kSweepShare; ++j) {
      if (sweep_column(j) != wanted) continue;
#pragma unroll
      for (int i = 0; i < kSweepShare; ++i) line[sweep_row(i)] = at[i][j];
    }
  }

  __device__ void share_row(int wanted, T* line) const {
#pragma unroll
    for (int i = 0; i < kSweepShare; ++i) {
      if (sweep_row(i) != wanted) continue;
#pragma unroll
      for (int j = 0; j < kSweepShare; ++j) line[sweep_column(j)] = at[i][j];
    }
  }

  // `down` is the pivot's column, and `across` its row, or the conjugate of that.
  __device__ void apply(int2 pivot, T inverse, const T* down, const T* across, bool is_conjugated) {
    T factors[kSweepShare];
#pragma unroll
    for (int i = 0; i < kSweepShare; ++i)
      factors[i] = sweep_row(i) == pivot.x ? inverse : -(down[sweep_row(i)] * inverse);
#pragma unroll
    for (int j = 0; j < kSweepShare; ++j) {
      if (j * kSweepThreads >= size) break;
      const bool is_own = sweep_column(j) == pivot.y;
      const T value = is_own ? from_real<T>(-1) : conjugate_if(across[sweep_column(j)], is_conjugated);
#pragma unroll
      for (int i = 0; i < kSweepShare; ++i)
        at[i][j] = multiply_add(factors[i], value, is_own || sweep_row(i) == pivot.x ? T{} : at[i][j]);
    }
  }
};

// The reciprocal of a pivot, which the first thread also records.
template <class T>
__device__ inline T take_pivot(const DiagonalWork<T>& work, T pivot, int position) {
  const double real = to_wide(pivot).re;
  if (work.values.is_hermitian) pivot = real_part(pivot);
  if (magnitude(pivot) < kTinyPivot) {
    if (threadIdx.x == 0) atomicAdd(&work.report->perturbed, 1);
    pivot = from_real<T>(copysign(kPerturbedPivot, real));
  }
  const T inverse = reciprocal(pivot);
  if (threadIdx.x == 0) work.values.inverse_pivots[position] = inverse;
  return inverse;
}

template <class T>
__device__ inline void sweep_symmetric(const DiagonalWork<T>& work, Sweep<T>& tile, PivotLines<T>& lines, int position,
                                       T* result, int height) {
  const bool is_hermitian = work.values.is_hermitian;
  const u64 all = ~u64(0) >> (kFrontTile - tile.size);
  const int own = threadIdx.x;
  u64 left = all;
  int second_of_pair = -1;
  // If this thread's unknown was added to another: that one, and the factor.
  int first_of_own_pair = -1;
  T own_share{};
  for (int step = 0; step < tile.size; ++step) {
    const bool is_free = second_of_pair < 0;
    int pivot = second_of_pair < 0 ? __ffsll(left) - 1 : second_of_pair;
    second_of_pair = -1;
    T* down = lines.of_step[step % 2][0];
    tile.share_column(pivot, down);
    __syncthreads();

    const u64 others = left ^ u64(1) << pivot;
    if (is_free && any_is_above(down, others, magnitude(down[pivot]) / kSymmetricThreshold)) {
      const int partner = place_of_largest(down, others);
      T* const other = lines.of_step[step % 2][1];
      tile.share_column(partner, other);
      __syncthreads();
      const double link = magnitude(down[partner]);
      const double largest = fmax(link, magnitude(other[place_of_largest(other, left ^ u64(1) << partner)]));
      if (magnitude(down[pivot]) * largest >= kSymmetricThreshold * link * link) {
        // The diagonal will do after all.
      } else if (magnitude(other[partner]) >= kSymmetricThreshold * largest) {
        pivot = partner;
        down = other;
      } else {
        const T share = is_hermitian ? scaled(down[partner], 1 / largest) : from_real<T>(link / largest);
        const auto mixed = [&](int i) { return multiply_add(share, other[i], down[i]); };
        T value = own < kFrontTile ? mixed(own) : T{};
        if (own == pivot) value = multiply_add(conjugate_if(share, is_hermitian), mixed(partner), value);
        __syncthreads();
        if (own < kFrontTile) down[own] = value;
        __syncthreads();
        if (own == partner) {
          first_of_own_pair = pivot;
          own_share = conjugate_if(share, is_hermitian);
        }
        second_of_pair = partner;
      }
    }

    left ^= u64(1) << pivot;
    if (own < tile.size) {
      const auto entry = [&](int i) {
        return i == pivot ? from_real<T>(1) : has_bit(left, i) ? T{} : -conjugate_if(down[i], is_hermitian);
      };
      const T value = entry(own);
      result[i64(own) * height + step] =
          first_of_own_pair < 0 ? value : multiply_add(own_share, entry(first_of_own_pair), value);
    }
    tile.apply({pivot, pivot}, take_pivot(work, down[pivot], position + step), down, down, is_hermitian);
  }
}

template <class T>
__device__ inline void sweep_unsymmetric(const DiagonalWork<T>& work, Sweep<T>& tile, PivotLines<T>& lines,
                                         int position, T* result, int height) {
  // The first threads write the M of the lower side, and the next that of the upper.
  const int side = threadIdx.x / kFrontTile;
  const int own = threadIdx.x % kFrontTile;
  // The row that this thread's column was swept with, or the column for its row.
  int swept_with = -1;
  u64 rows_left = ~u64(0) >> (kFrontTile - tile.size);
  unsigned exchanges = 0;
  for (int step = 0; step < tile.size; ++step) {
    T* const down = lines.of_step[step % 2][0];
    T* const across = lines.of_step[step % 2][1];
    int row = has_bit(rows_left, step) ? step : __ffsll(rows_left) - 1;
    tile.share_column(step, down);
    tile.share_row(row, across);
    __syncthreads();
    if (any_is_above(down, rows_left, magnitude(down[row]) / kUnsymmetricThreshold)) {
      row = place_of_largest(down, rows_left);
      tile.share_row(row, across);
      __syncthreads();
    }
    rows_left ^= u64(1) << row;
    exchanges += __popcll(rows_left & ((u64(1) << row) - 1));

    if (side < 2 && own < tile.size) {
      T* const line = result + side * work.values.side_factors + step;
      const bool is_pivot = own == (side == 0 ? step : row);
      if (is_pivot) swept_with = side == 0 ? row : step;
      if (swept_with >= 0)
        line[i64(swept_with) * height] = is_pivot ? from_real<T>(1) : -(side == 0 ? across : down)[own];
      if (side == 0 ? has_bit(rows_left, own) : own > step) line[i64(own) * height] = T{};
    }
    tile.apply({row, step}, take_pivot(work, down[row], position + step), down, across, false);
  }
  if (threadIdx.x == 0 && exchanges % 2 == 1) atomicAdd(&work.report->row_exchanges, 1);
}

template <class T>
ASHLAR_FAMILY(256, 3)
factorize_diagonals(const DiagonalWork<T>& work) {
  __shared__ PivotLines<T> lines;
  const FrontValues<T>& values = work.values;
  const TileTask task = work.tasks[blockIdx.x];
  const FrontLayout front = work.fronts[task.front];
  const int height = front.height(task.column);
  T* const lower = values.factors + front.place(front.start(task.column), task.column);
  const T* const upper = lower + (values.sides - 1) * values.side_factors;

  const int position = front.first + front.start(task.column);
  const DiagonalPlace<T> place = {lower, height, front.size(task.column), position};
  if (values.sides == 1 ? factorize_in_order<1>(work, place, lines) : factorize_in_order<2>(work, place, lines)) return;

  Sweep<T> tile;
  tile.size = place.size;
#pragma unroll
  for (int j = 0; j < kSweepShare; ++j) {
#pragma unroll
    for (int i = 0; i < kSweepShare; ++i) {
      const int row = sweep_row(i), column = sweep_column(j);
      const T* const source = row >= column ? lower + i64(column) * height + row : upper + i64(row) * height + column;
      tile.at[i][j] = max(row, column) < tile.size ? conjugate_if(*source, values.is_hermitian && row < column) : T{};
    }
  }
  if (values.sides == 1) return sweep_symmetric(work, tile, lines, position, lower, height);
  sweep_unsymmetric(work, tile, lines, position, lower, height);
}

}  // namespace ashlar
