// For kernels with a warp for each row, whose long rows would keep the rest of the GPU waiting. Rows are cut into
// spans, and a warp takes one. src/primitives/row_spans.rs holds the array.
#pragma once

#include "common/items.cuh"
#include "common/warp.cuh"

namespace ashlar {

// A warp walks so many entries in about the time of a few launches. Mirrors `SPAN_ENTRIES` on the host.
constexpr int kSpanEntries = 512;

// The entries of a row from `first` on.
struct ASHLAR_DATA Span {
  int row;
  unsigned first;

  __device__ unsigned end(unsigned length) const { return min(length, first + kSpanEntries); }
};

struct ASHLAR_ARGUMENTS RowSpans {
  const int* starts;  // each row's first span, and then their number; null if each row is one
  i64 rows, count;

  __device__ int start(i64 row) const { return starts ? starts[row] : row; }

  __device__ Span at(i64 span) const {
    if (!starts) return {int(span), 0};
    // Every row has a span, which narrows the search.
    const int row = lower_bound(starts, max(span - (count - rows), 0LL), min(span + 1, rows), span + 1) - 1;
    return {row, unsigned(span - starts[row]) * kSpanEntries};
  }
};

}  // namespace ashlar
