// The columns of the heavy rows of A B. A thread block takes a row, and sets bits in a window in shared
// memory that slides along the columns. The result does not depend on the order of arrival.
#pragma once

#include "common/memory.cuh"
#include "spgemm/bins.cuh"

namespace ashlar {

// The least column of a row's products from `low` on, and their greatest. The whole thread block calls it.
__device__ inline int2 column_bounds(const FactorPatterns& f, int row, int low) {
  __shared__ int2 bounds;
  if (threadIdx.x == 0) bounds = {kNoColumn, 0};
  __syncthreads();
  int least = kNoColumn, most = 0;
  for (unsigned entry = f.a_offsets[row] + threadIdx.x; entry < unsigned(f.a_offsets[row + 1]); entry += 256) {
    const int k = f.a_columns[entry], end = f.b_offsets[k + 1];
    const int from = low > 0 ? lower_bound(f.b_columns, f.b_offsets[k], end, low) : f.b_offsets[k];
    if (from < end) {
      least = min(least, f.b_columns[from]);
      most = max(most, f.b_columns[end - 1]);
    }
  }
  if (least != kNoColumn) {
    atomicMin(&bounds.x, least);
    atomicMax(&bounds.y, most);
  }
  __syncthreads();
  return bounds;
}

// Thread blocks take the heavy rows one by one. It writes either each row's count, or its columns under `offsets`.
ASHLAR_KERNEL ashlar_heavy_rows(FactorPatterns factors, const int* heavy, i64 heavy_rows, i64 window_words, int* counts,
                                const int* offsets, int* columns, BinStatistics* statistics) {
  constexpr int kWarps = 256 / kWarp;
  __shared__ int ticket, window_count;
  const FactorPatterns& f = factors;
  unsigned* const bitmap = reinterpret_cast<unsigned*>(shared_memory());
  while (true) {
    if (threadIdx.x == 0) ticket = atomicAdd(&statistics->next_heavy, 1);
    __syncthreads();
    if (ticket >= heavy_rows) return;
    const int row = heavy[ticket], warp = threadIdx.x / kWarp;
    const Share share =
        f.a_offsets[row + 1] - f.a_offsets[row] >= 256 ? Share{warp, kWarps, 0, 1} : Share{0, 1, warp, kWarps};
    int count = 0;
    for (int low = 0; low != kNoColumn;) {
      const int2 bounds = column_bounds(f, row, low);
      const int high = min(i64(bounds.y), bounds.x + 32 * window_words - 1), words = (high - bounds.x) / 32 + 1;
      for (int i = threadIdx.x; i < words; i += 256) bitmap[i] = 0;
      __syncthreads();
      for_each_product(
          f, row, {bounds.x, high, low > 0 || high < bounds.y}, share,
          [&](int, int b_entry) { return f.b_columns[b_entry]; },
          [&](bool, int column, int) {
            atomicOr(bitmap + unsigned(column - bounds.x) / 32, 1u << unsigned(column - bounds.x) % 32);
          });
      __syncthreads();
      // An odd number of words a thread keeps their banks apart.
      const int each = (words + 255) / 256 | 1, first = threadIdx.x * each, end = min(first + each, words);
      int own = 0;
      for (int i = first; i < end; ++i) own += __popc(bitmap[i]);
      const int before = count_before(own);
      if (threadIdx.x == 255) window_count = before + own;
      if (columns) {
        int* to = columns + offsets[row] + count + before;
        for (int i = first; i < end; ++i) {
          for (unsigned word = bitmap[i]; word; word &= word - 1) *to++ = bounds.x + 32 * i + __ffs(word) - 1;
        }
      }
      __syncthreads();
      count += window_count;
      low = high < bounds.y ? high + 1 : kNoColumn;
    }
    if (counts && threadIdx.x == 0) counts[row] = count;
  }
}

}  // namespace ashlar
