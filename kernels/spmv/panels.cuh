// The CSR product for long rows over scattered columns, one panel of columns at a time.
//
// A thread block holds one panel of x in shared memory and takes a group of rows. A warp sums the part
// of a row that lies in the panel, and a last kernel adds up each row's parts, panel by panel. The order
// of every sum depends on the panel's width alone.
//
// Assumes that each row's entries are in the order of their panels.
#pragma once

#include "common/items.cuh"
#include "common/load.cuh"
#include "common/overlap.cuh"
#include "common/warp.cuh"
#include "spmv/product.cuh"

namespace ashlar {

// The product's codes are columns within a panel.
template <class T>
struct ASHLAR_ARGUMENTS PanelProduct {
  Product<T> product;
  const int* splits;  // by panel, then row: where the row's part starts; then the rows' ends
  Sum<T>* parts;      // by panel, then row
  int cols, panel_width, panel_count, group_rows;
};

template <class T>
ASHLAR_FAMILY(1024)
spmv_panel_parts(const PanelProduct<T>& q) {
  constexpr int kBatch = sizeof(T) <= 4 ? 12 : 6;
  const Product<T>& p = q.product;
  admit_next_kernel();
  await_earlier_kernels();
  const int panel = blockIdx.x % q.panel_count, first_row = blockIdx.x / q.panel_count * q.group_rows;
  const int rows = min(q.group_rows, p.block_rows - first_row), lane = threadIdx.x % kWarp;
  const int* const starts = q.splits + i64(panel) * p.block_rows + first_row;
  const int* const ends = starts + p.block_rows;
  T* const x = reinterpret_cast<T*>(shared_memory());
  const int first_column = panel * q.panel_width, width = min(q.panel_width, q.cols - first_column);
#pragma unroll 8
  for (int i = threadIdx.x; i < width; i += blockDim.x) x[i] = p.x[first_column + i];
  int row = threadIdx.x / kWarp;
  int start = starts[min(row, rows - 1)], end = ends[min(row, rows - 1)];
  __syncthreads();

  while (row < rows) {
    const int next = row + blockDim.x / kWarp;
    const int next_start = starts[min(next, rows - 1)], next_end = ends[min(next, rows - 1)];
    const unsigned short* codes = p.codes + start + lane;
    const T* values = p.values + start + lane;
    Sum<T> sum{};
#pragma unroll 1
    for (int left = end - start - lane; left > 0;
         left -= kBatch * kWarp, codes += kBatch * kWarp, values += kBatch * kWarp) {
      unsigned short code[kBatch] = {};
      Run<T, 1> a[kBatch] = {};
#pragma unroll
      for (int k = 0; k < kBatch; ++k) {
        if (k * kWarp < left) {
          code[k] = codes[k * kWarp];
          load_run(a[k], values + k * kWarp);
        }
      }
#pragma unroll
      for (int k = 0; k < kBatch; ++k) {
        if (k * kWarp < left) sum = multiply_add(widen(a[k].at[0]), widen(x[code[k]]), sum);
      }
    }
    sum = sum_lanes(sum, kWarp);
    if (lane == 0) q.parts[i64(panel) * p.block_rows + first_row + row] = sum;
    row = next, start = next_start, end = next_end;
  }
}

// Eight lanes take a row.
template <class T>
ASHLAR_FAMILY(256)
spmv_panel_finish(const PanelProduct<T>& q) {
  admit_next_kernel();
  await_earlier_kernels();
  const i64 row = item() / 8, rows = q.product.block_rows;
  const Sum<T> sum = sum_lanes(sum_share(q.parts, row, row < rows ? q.panel_count : 0, rows, threadIdx.x % 8, 8), 8);
  if (row < rows && threadIdx.x % 8 == 0) update(q.product, row, sum);
}

}  // namespace ashlar
