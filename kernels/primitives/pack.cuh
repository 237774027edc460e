// Copies a dense matrix into contiguous rows. A thread block takes a tile of 32 x 32, or of more rows if
// there are fewer columns, and turns it in shared memory so that both its loads and its stores are
// contiguous.
#pragma once

#include "common/element.cuh"
#include "common/items.cuh"

namespace ashlar {

// A tile has 2^`width_log2` columns and 1,024 values.
ASHLAR_KERNEL ashlar_pack_rows(const void* source, i64 rows, i64 cols, i64 row_step, i64 col_step, i64 bytes,
                               i64 width_log2, i64 stride, void* target) {
  const int width = 1 << width_log2, height_log2 = 10 - width_log2, height = 1 << height_log2;
  const unsigned across = (cols + width - 1) >> width_log2;
  const i64 top = i64(blockIdx.x / across) << height_log2, left = i64(blockIdx.x % across) << width_log2;
  with_word(bytes, [&](auto zero) {
    using Word = decltype(zero);
    Word* const tile = reinterpret_cast<Word*>(shared_memory());
#pragma unroll
    for (int i = threadIdx.x; i < 1024; i += 256) {
      const int r = col_step == 1 ? i >> width_log2 : i & (height - 1),
                c = col_step == 1 ? i & (width - 1) : i >> height_log2;
      if (top + r < rows && left + c < cols)
        tile[c * (height + 1) + r] =
            static_cast<const Word*>(source)[(top + r) * row_step + (left + c) * col_step];
    }
    __syncthreads();
#pragma unroll
    for (int i = threadIdx.x; i < 1024; i += 256) {
      const int r = i >> width_log2, c = i & (width - 1);
      if (top + r < rows && left + c < cols)
        static_cast<Word*>(target)[(top + r) * stride + left + c] = tile[c * (height + 1) + r];
    }
  });
}

}  // namespace ashlar
