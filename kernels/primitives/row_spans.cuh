// Counts the spans that rows are cut into. A thread takes a row.
#pragma once

#include "common/row_spans.cuh"

namespace ashlar {

// Rows are those of single entries, in blocks of `height` x `width`. `chosen` lists them, or is null for all.
ASHLAR_KERNEL ashlar_count_spans(const int* offsets, const int* chosen, i64 rows, int height, int width, int* counts) {
  if (item() >= rows) return;
  const int block_row = (chosen ? chosen[item()] : item()) / height;
  const i64 length = i64(offsets[block_row + 1] - offsets[block_row]) * width;
  counts[item()] = max((length + kSpanEntries - 1) / kSpanEntries, 1LL);
}

}  // namespace ashlar
