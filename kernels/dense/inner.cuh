// A* B for tall A and B: the inner products of all their columns.
//
// The grid's second and third dimensions cut the result into panels. A thread block takes every so many tiles of rows.
// A warp has one patch of the panel, over a slice of the rows of each tile. The thread blocks' sums are then added in
// double precision. The order of every sum depends on the sizes, the layouts and the grid alone.
#pragma once

#include "common/element.cuh"
#include "dense/patch.cuh"
#include "dense/tiles.cuh"

namespace ashlar {

template <class T>
struct ASHLAR_ARGUMENTS InnerProducts {
  const T* a;
  const T* b;
  Wide* partials;  // for each element of the result, column by column, that of each thread block
  TileLayout a_layout;
  TileLayout b_layout;
  Tiling tiling;  // a tile's rows are a multiple of kPatchDepth
  int a_cols, b_cols;
  int b_start;    // of B's tile in a stage
  Flag are_same;  // then a panel on the diagonal reads its tiles once
  Flag uses_tensor_cores;
};

// One thread block's panel.
template <class T>
struct InnerPanel {
  const InnerProducts<T>& p;
  const int a_left = blockIdx.y * kPanel, a_cols = min(kPanel, p.a_cols - a_left);
  const int b_left = blockIdx.z * kPanel, b_cols = min(kPanel, p.b_cols - b_left);

  // Calls `use(tile of A, tile of B, rows)`. Zeros follow those rows.
  template <class Use>
  __device__ void for_each_tile(Use use) const {
    const Tiling& tiling = p.tiling;
    const int b_start = p.are_same && a_left == b_left ? 0 : p.b_start;
    const auto memory = [&](int stage) { return reinterpret_cast<T*>(shared_memory()) + stage * tiling.stage_size; };
    const auto start = [&](Step step, int stage) {
      const int rows = tiling.rows_of(step.tile);
      if (rows % kPatchDepth != 0) {
        for (int i = threadIdx.x; i < tiling.stage_size; i += 256) memory(stage)[i] = T{};
        __syncthreads();
      }
      const T* const a = p.a + tiling.top(step.tile) * p.a_layout.row_step + a_left * p.a_layout.col_step;
      const T* const b = p.b + tiling.top(step.tile) * p.b_layout.row_step + b_left * p.b_layout.col_step;
      start_tile(memory(stage), a, p.a_layout, rows, a_cols);
      if (b_start > 0) start_tile(memory(stage) + b_start, b, p.b_layout, rows, b_cols);
    };
    run_pipeline(tiling, 1, start, [&](Step step, int stage) {
      use(memory(stage) + tile_shift(p.a), memory(stage) + b_start + tile_shift(p.b), tiling.rows_of(step.tile));
    });
  }

  // Adds a value of each of the warps that are `apart` from one another, and has the first of them write the sum.
  template <class S>
  __device__ void finish(S value, int apart, bool is_wanted, int a_column, int b_column) const {
    S* const terms = reinterpret_cast<S*>(shared_memory());
    __syncthreads();
    terms[threadIdx.x] = value;
    __syncthreads();
    if (!is_wanted || threadIdx.x >= apart * kWarp || a_column >= a_cols || b_column >= b_cols) return;
    Wide sum{};
    for (int i = threadIdx.x; i < 8 / apart * apart * kWarp; i += apart * kWarp) sum = sum + to_wide(terms[i]);
    const i64 element = i64(b_left + b_column) * p.a_cols + a_left + a_column;
    p.partials[element * gridDim.x + blockIdx.x] = sum;
  }

  template <bool kOnTensorCores>
  __device__ void by_patches() const {
    Patch<T, kOnTensorCores> patch;
    const int down = (a_cols - 1) / kPatchRows + 1, patches = down * ((b_cols - 1) / kPatchCols + 1);
    const int warp = threadIdx.x / kWarp, slice = warp / patches, slices = 8 / patches;
    const int top = warp % patches % down * kPatchRows, left = warp % patches / down * kPatchCols;
    for_each_tile([&](const T* a, const T* b, int rows) {
      const auto of_a = [&](int half, int k) {
        return conjugate(patch.term(a[p.a_layout.place(k, min(top + patch.row(2 * half), a_cols - 1))]));
      };
      const auto of_b = [&](int k, int strip, int j) {
        return patch.term(b[p.b_layout.place(k, min(left + strip * kStrip + j, b_cols - 1))]);
      };
      if (slice >= slices) return;
      with_strips(b_cols - left, [&](auto strips) {
#pragma unroll 4
        for (int k = slice * kPatchDepth; k < rows; k += slices * kPatchDepth) patch.add(strips, k, of_a, of_b);
      });
    });
#pragma unroll
    for (int i = 0; i < 16; ++i)
      finish(patch.sums[i / 4][i % 4], patches, true, top + patch.row(i % 4), left + patch.column(i / 4, i % 4));
  }

  template <int kCols>
  __device__ void by_rows() const {
    Sum<T> sums[kCols][kCols] = {};
    for_each_tile([&](const T* a, const T* b, int rows) {
#pragma unroll 2
      for (int row = threadIdx.x; row < rows; row += 256) {
#pragma unroll
        for (int i = 0; i < kCols * kCols; ++i) {
          const Sum<T> x = widen(a[p.a_layout.place(row, min(i / kCols, a_cols - 1))]);
          const Sum<T> y = widen(b[p.b_layout.place(row, min(i % kCols, b_cols - 1))]);
          sums[i / kCols][i % kCols] = multiply_add(conjugate(x), y, sums[i / kCols][i % kCols]);
        }
      }
    });
    // Lane i keeps its warp's sum number i.
    const int lane = threadIdx.x % kWarp;
    Sum<T> own{};
#pragma unroll
    for (int i = 0; i < kCols * kCols; ++i) {
      const Sum<T> sum = sum_lanes(sums[i / kCols][i % kCols], kWarp);
      if (lane == i) own = sum;
    }
    finish(own, 1, lane < kCols * kCols, lane / kCols, lane % kCols);
  }
};

template <class T>
ASHLAR_FAMILY(256, 2)
inner_products(const InnerProducts<T>& p) {
  const InnerPanel<T> panel{p};
  const int cols = max(p.a_cols, p.b_cols);
  if (cols == 1) return panel.template by_rows<1>();
  if (cols == 2) return panel.template by_rows<2>();
  if (cols <= kNarrow) return panel.template by_rows<kNarrow>();
  if (p.uses_tensor_cores) return panel.template by_patches<true>();
  panel.template by_patches<false>();
}

// C = alpha (the sum of the `parts` partial sums) + beta C. A warp takes an element. When beta is zero, C is not read.
ASHLAR_KERNEL ashlar_finish_inner_products(const Wide* partials, i64 parts, double alpha_re, double alpha_im,
                                           double beta_re, double beta_im, ElementTag type, void* c, i64 rows, i64 cols,
                                           i64 row_step, i64 col_step) {
  const i64 element = item() / kWarp;
  if (element >= rows * cols) return;
  Wide sum{};
  for (i64 part = threadIdx.x % kWarp; part < parts; part += kWarp) sum = sum + partials[element * parts + part];
  sum = sum_lanes(sum, kWarp);
  if (threadIdx.x % kWarp > 0) return;
  with_scalar(type, [&](auto zero) {
    auto& to = static_cast<decltype(zero)*>(c)[element % rows * row_step + element / rows * col_step];
    decltype(in_double(zero)) alpha, beta, value;
    from_wide(alpha, {alpha_re, alpha_im});
    from_wide(beta, {beta_re, beta_im});
    from_wide(value, sum);
    value = times(alpha, value);
    from_wide(to, to_wide(is_zero(beta) ? value : value + times(beta, in_double(to))));
  });
}

}  // namespace ashlar
