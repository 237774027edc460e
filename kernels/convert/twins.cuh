// Transposes a symmetric pattern without a sort: entry (i, j) looks up its twin (j, i) in row j.
//
// That pays where neighbouring rows have neighbouring columns, so that the searches find their rows in cache.
#pragma once

#include "common/entry_tile.cuh"

namespace ashlar {

// The pattern is checked and square, and has `count` entries. It sets `broken` if an entry has
// no twin or is out of order, and looks at nothing more once that is set.
ASHLAR_KERNEL ashlar_find_twins(const int* offsets, const int* columns, i64 rows, i64 count, int* twins, int* broken) {
  if (__syncthreads_or(*static_cast<volatile int*>(broken))) return;
  int row[kTileDepth], place[kTileDepth], span[kTileDepth], longest = 0;
  find_tile_rows(offsets, rows, count, row);
  bool holds = true;
#pragma unroll
  for (int d = 0; d < kTileDepth; ++d) {
    const int entry = min(tile_entry(d), count - 1), column = columns[entry];
    holds &= entry == offsets[row[d]] || columns[entry - 1] < column;
    place[d] = offsets[column];
    span[d] = offsets[column + 1] - place[d];
    longest = max(longest, span[d]);
  }
  // The searches go in step, so that their loads overlap.
#pragma unroll 1
  for (; longest > 1; longest -= longest / 2) {
#pragma unroll
    for (int d = 0; d < kTileDepth; ++d) {
      const int half = span[d] / 2;
      if (half > 0 && columns[place[d] + half] <= row[d]) place[d] += half;
      span[d] -= half;
    }
  }
#pragma unroll
  for (int d = 0; d < kTileDepth; ++d) {
    holds &= span[d] > 0 && columns[place[d]] == row[d];
    if (tile_entry(d) < count) twins[tile_entry(d)] = place[d];
  }
  if (!holds) *broken = 1;
}

}  // namespace ashlar
