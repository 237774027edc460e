// Prepares block triplets for sorting. A thread takes one.
#pragma once

#include "common/items.cuh"

namespace ashlar {

// A triplet with a negative index moves to a spare row after the last. `too_large` is zeroed beforehand,
// and receives the complement of the place of the first row index, and column index, that is too large.
ASHLAR_KERNEL ashlar_skip_negative(const int* rows, const int* columns, i64 count, i64 row_bound, i64 column_bound,
                                   int* kept_rows, int* kept_columns, unsigned* too_large) {
  if (item() >= count) return;
  const int row = rows[item()], column = columns[item()];
  if (row >= row_bound) atomicMax(too_large, ~unsigned(item()));
  if (column >= column_bound) atomicMax(too_large + 1, ~unsigned(item()));
  const bool is_skipped = row < 0 || column < 0;
  kept_rows[item()] = is_skipped ? row_bound : row;
  kept_columns[item()] = is_skipped ? 0 : column;
}

}  // namespace ashlar
