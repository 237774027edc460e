// C = alpha A B + beta C for tall A and C: each column of C combines the columns of A.
//
// A thread block takes every so many tiles of rows. It gathers a tile's sums in shared memory, from one panel of A at a
// time, and writes them in C's own order. It has read all of the tile by then, so C may be A itself. The order of every
// sum depends on the number of A's columns alone.
#pragma once

#include "dense/patch.cuh"
#include "dense/tiles.cuh"

namespace ashlar {

// B is padded with zeros to whole patches. The 4 x 8 weights that a warp reads at once lie together.
__device__ inline int place_in_patch(unsigned row, int strip, int column) {
  return row / kPatchDepth * kPatchDepth * kPatchCols + (strip * kPatchDepth + row % kPatchDepth) * kStrip + column;
}

template <class T>
struct ASHLAR_ARGUMENTS WeightPacking {
  const T* b;
  unsigned* weights;  // of the type in which the sums are formed
  i64 rows, cols, row_step, col_step, padded_rows, padded_cols;
  Flag uses_tensor_cores;
};

template <class T>
ASHLAR_FAMILY(256)
pack_weights(const WeightPacking<T>& p) {
  const i64 row = item() / p.padded_cols, column = item() % p.padded_cols;
  if (row >= p.padded_rows) return;
  const T value = row < p.rows && column < p.cols ? p.b[row * p.row_step + column * p.col_step] : T{};
  const i64 corner = (column / kPatchCols * p.padded_rows + row / kPatchDepth * kPatchDepth) * kPatchCols;
  const i64 place = corner + place_in_patch(row % kPatchDepth, column % kPatchCols / kStrip, column % kStrip);
  if (p.uses_tensor_cores) {
    reinterpret_cast<InDouble<T>*>(p.weights)[place] = in_double(value);
  } else {
    reinterpret_cast<Sum<T>*>(p.weights)[place] = widen(value);
  }
}

template <class T>
struct ASHLAR_ARGUMENTS ColumnCombination {
  alignas(16) Sum<T> alpha;
  alignas(16) Sum<T> beta;  // if it is zero, C is not read
  alignas(16) const T* a;
  const unsigned* weights;
  T* c;
  TileLayout a_layout;
  TileLayout c_layout;
  Tiling tiling;
  i64 padded_rows;   // of the weights
  int shared_words;  // of the weights, if they are copied to the start of shared memory; or else 0
  int c_start;       // of the tile of C in a stage, if C is read
  int a_cols, c_cols;
  Flag uses_tensor_cores;  // never for narrow operands
};

// The rows that a warp takes at once. Small elements need two patches to hide the latency of each. Mirrors `warp_rows`
// in src/dense/cuda/mod.rs.
template <class T>
constexpr int kWarpRows = sizeof(T) <= 4 ? 2 * kPatchRows : kPatchRows;

// A tile of some columns of A, and the sums of C that it adds to. Those of the first panel start them.
template <class T>
struct Contribution {
  const ColumnCombination<T>& p;
  const T* a;
  Sum<T>* sums;
  int rows, left, cols;

  template <bool kOnTensorCores>
  __device__ void by_patches(const unsigned* all_weights) const {
    using S = typename Patch<T, kOnTensorCores>::S;
    // The warps lie down the tile as far as it has rows, and then across it.
    const int warp = threadIdx.x / kWarp, down_log2 = min(3, 32 - __clz((p.tiling.tile_rows - 1) / kWarpRows<T>));
    for (int first = (warp >> down_log2) * kPatchCols; first < p.c_cols; first += 8 * kPatchCols >> down_log2) {
      const S* const weights = reinterpret_cast<const S*>(all_weights) + first * p.padded_rows + left * kPatchCols;
      with_strips(p.c_cols - first, [&](auto strips) {
#pragma unroll 1
        for (int top = (warp & ((1 << down_log2) - 1)) * kWarpRows<T>; top < rows; top += kWarpRows<T> << down_log2)
          add_patches<kOnTensorCores>(strips, weights, top, first);
      });
    }
  }

  template <bool kOnTensorCores, int kStrips, class S>
  __device__ void add_patches(Strips<kStrips> strips, const S* weights, int top, int first) const {
    using Own = Patch<T, kOnTensorCores>;
    constexpr int kPatches = kWarpRows<T> / kPatchRows;
    const T* own_rows[2 * kPatches];
#pragma unroll
    for (int i = 0; i < 2 * kPatches; ++i) own_rows[i] = a + p.a_layout.place(min(top + Own::row(2 * i), rows - 1), 0);
    Own patches[kPatches];
    const auto add = [&](int from, bool is_whole) {
#pragma unroll
      for (int n = 0; n < kPatches; ++n) {
        const auto of_a = [&](int half, int k) {
          return Own::term(is_whole || k < cols ? own_rows[2 * n + half][k * p.a_layout.tile_col_step] : T{});
        };
        patches[n].add(strips, from, of_a,
                       [&](int k, int strip, int j) { return weights[place_in_patch(k, strip, j)]; });
      }
    };
    const int whole = cols & -kPatchDepth;
#pragma unroll 2
    for (int k = 0; k < whole; k += kPatchDepth) add(k, true);
    if (whole < cols) add(whole, false);

    const int row = top + Own::row(0), column = first + Own::column(0, 0);
    Sum<T>* const corner = sums + p.c_layout.place(row, column);
    // The usual case is compiled apart, without its tests.
    const auto keep = [&](bool starts_whole_rows) {
#pragma unroll
      for (int i = 0; i < 4 * kStrips * kPatches; ++i) {
        const int strip = i / 4 % kStrips, n = i / 4 / kStrips;
        const int down = n * kPatchRows + Own::rows_down(i % 4);
        const int across = Own::columns_across(strip, i % 4);
        const Sum<T> sum = rounded<Sum<T>>(patches[n].sums[strip][i % 4]);
        Sum<T>& to = corner[p.c_layout.place(down, across)];
        if ((starts_whole_rows || down < rows - row) && (strip < kStrips - 1 || across < p.c_cols - column))
          to = starts_whole_rows || left == 0 ? sum : to + sum;
      }
    };
    if (left == 0 && top + kWarpRows<T> <= rows) {
      keep(true);
    } else {
      keep(false);
    }
  }

  template <int kCols>
  __device__ void by_rows(const unsigned* all_weights) const {
    Sum<T> weights[kCols][kCols];
#pragma unroll
    for (int i = 0; i < kCols * kCols; ++i)
      weights[i / kCols][i % kCols] =
          reinterpret_cast<const Sum<T>*>(all_weights)[place_in_patch(i / kCols, 0, i % kCols)];
#pragma unroll 2
    for (int row = threadIdx.x; row < rows; row += 256) {
      Sum<T> own[kCols];
#pragma unroll
      for (int k = 0; k < kCols; ++k) own[k] = widen(k < cols ? a[p.a_layout.place(row, k)] : T{});
#pragma unroll
      for (int column = 0; column < kCols; ++column) {
        Sum<T> sum{};
#pragma unroll
        for (int k = 0; k < kCols; ++k) sum = multiply_add(own[k], weights[k][column], sum);
        if (column < p.c_cols) sums[p.c_layout.place(row, column)] = sum;
      }
    }
  }
};

template <class T, int N>
__device__ inline void store_combined(const ColumnCombination<T>& p, Run<T, N> run, const Sum<T>* from, const T* before,
                                      T* to) {
  Run<Sum<T>, N> sums;
  load_run(sums, from);
  if (is_zero(p.beta)) {
#pragma unroll
    for (int i = 0; i < N; ++i) narrow(run.at[i], times(p.alpha, sums.at[i]));
  } else {
    load_run(run, before);
#pragma unroll
    for (int i = 0; i < N; ++i) narrow(run.at[i], times(p.alpha, sums.at[i]) + times(p.beta, widen(run.at[i])));
  }
  store_run(to, run);
}

template <class T>
ASHLAR_FAMILY(256, 2)
combine_columns(const ColumnCombination<T>& p) {
  const Tiling& tiling = p.tiling;
  const int panels = max(p.a_cols - 1, 0) / kPanel + 1, widest = max(p.a_cols, p.c_cols);

  // A load from global memory would return only after the tile that is on its way.
  unsigned* const shared_weights = reinterpret_cast<unsigned*>(shared_memory());
  for (int i = 4 * threadIdx.x; i < p.shared_words; i += 4 * 256)
    *reinterpret_cast<uint4*>(shared_weights + i) = *reinterpret_cast<const uint4*>(p.weights + i);

  T* const stages = reinterpret_cast<T*>(shared_weights + p.shared_words);
  const auto memory = [&](int stage) { return stages + stage * tiling.stage_size; };
  Sum<T>* const sums = reinterpret_cast<Sum<T>*>(memory(kStages)) + tile_shift(p.c);
  const auto start = [&](Step step, int stage) {
    const i64 top = tiling.top(step.tile);
    const int left = step.panel * kPanel, rows = tiling.rows_of(step.tile);
    const T* const corner = p.a + top * p.a_layout.row_step + left * p.a_layout.col_step;
    start_tile(memory(stage), corner, p.a_layout, rows, min(kPanel, p.a_cols - left));
    if (step.panel == panels - 1 && !is_zero(p.beta))
      start_tile(memory(stage) + p.c_start, p.c + top * p.c_layout.row_step, p.c_layout, rows, p.c_cols);
  };
  const auto use = [&](Step step, int stage) {
    const int left = step.panel * kPanel, rows = tiling.rows_of(step.tile), cols = min(kPanel, p.a_cols - left);
    const Contribution<T> part{p, memory(stage) + tile_shift(p.a), sums, rows, left, cols};
    if (widest == 1) {
      part.template by_rows<1>(shared_weights);
    } else if (widest == 2) {
      part.template by_rows<2>(shared_weights);
    } else if (widest <= kNarrow) {
      part.template by_rows<kNarrow>(shared_weights);
    } else if (!p.uses_tensor_cores) {
      part.template by_patches<false>(p.shared_words > 0 ? shared_weights : p.weights);
    } else if (p.shared_words > 0) {
      part.template by_patches<true>(shared_weights);
    } else {
      part.template by_patches<true>(p.weights);
    }
    if (step.panel < panels - 1) return;
    __syncthreads();
    const T* const before = memory(stage) + p.c_start + tile_shift(p.c);
    T* const corner = p.c + tiling.top(step.tile) * p.c_layout.row_step;
    for_each_run<T>(p.c_layout, tile_shift(p.c), rows, p.c_cols, [&](auto run, int place, i64 target) {
      store_combined(p, run, sums + place, before + place, corner + target);
    });
  };
  run_pipeline(tiling, panels, start, use);
}

}  // namespace ashlar
