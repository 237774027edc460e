// Copies a dense matrix into contiguous rows. A thread block takes a square tile, or one of more rows if
// there are fewer columns, and transposes it in shared memory so that both its loads and its stores are
// contiguous.
#pragma once

#include "common/element.cuh"
#include "common/items.cuh"

namespace ashlar {

// A tile has 2^`width_log2` columns, and 1,024 values, or 4,096 of 16 bits. Padding within it is zeroed.
ASHLAR_KERNEL ashlar_pack_rows(const void* source, i64 rows, i64 cols, i64 row_step, i64 col_step, ElementBytes bytes,
                               i64 width_log2, i64 stride, void* target) {
  with_word(bytes, [&](auto zero) {
    using Word = decltype(zero);
    constexpr int kTileLog2 = sizeof(Word) == 2 ? 12 : 10, kEach = (1 << kTileLog2) / 256;
    const int width = 1 << width_log2, height_log2 = kTileLog2 - width_log2, height = 1 << height_log2;
    const unsigned across = (cols + width - 1) >> width_log2;
    const i64 top = i64(blockIdx.x / across) << height_log2, left = i64(blockIdx.x % across) << width_log2;
    const int used_rows = min(rows - top, i64(height)), used_cols = min(cols - left, i64(width));
    Word* const tile = reinterpret_cast<Word*>(shared_memory());
    const Word* const from = static_cast<const Word*>(source) + top * row_step + left * col_step;
    Word* const to = static_cast<Word*>(target) + top * stride + left;
    const auto place = [&](int k, bool by_rows) {
      const int i = threadIdx.x + 256 * k;
      return by_rows ? int2{i >> int(width_log2), i & (width - 1)} : int2{i & (height - 1), i >> height_log2};
    };
    Word held[kEach];
#pragma unroll
    for (int k = 0; k < kEach; ++k) {
      const auto [r, c] = place(k, col_step == 1);
      held[k] = r < used_rows && c < used_cols ? from[r * row_step + c * col_step] : zero;
    }
#pragma unroll
    for (int k = 0; k < kEach; ++k) {
      const auto [r, c] = place(k, col_step == 1);
      tile[c * (height + 1) + r] = held[k];
    }
    __syncthreads();
#pragma unroll
    for (int k = 0; k < kEach; ++k) {
      const auto [r, c] = place(k, true);
      if (r < used_rows && c < stride - left) to[r * stride + c] = tile[c * (height + 1) + r];
    }
  });
}

// Between any two layouts, with a thread for each value.
ASHLAR_KERNEL ashlar_copy_dense(const void* source, i64 source_row_step, i64 source_col_step, void* target,
                                i64 target_row_step, i64 target_col_step, i64 rows, i64 cols, ElementBytes bytes) {
  if (item() >= rows * cols) return;
  const i64 column = item() / rows, row = item() - column * rows;
  with_word(bytes, [&](auto zero) {
    using Word = decltype(zero);
    static_cast<Word*>(target)[row * target_row_step + column * target_col_step] =
        static_cast<const Word*>(source)[row * source_row_step + column * source_col_step];
  });
}

}  // namespace ashlar
