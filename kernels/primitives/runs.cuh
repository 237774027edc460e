// Finds the runs of entries that share a row and a column, in sorted rows. A thread takes an entry.
#pragma once

#include "common/entry_tile.cuh"
#include "common/marks.cuh"

namespace ashlar {

// Marks the first entry of each run.
ASHLAR_KERNEL ashlar_mark_runs(const int* offsets, const int* columns, i64 rows, i64 count, unsigned* bits,
                               int* counts) {
  int row[kTileDepth];
  find_tile_rows(offsets, rows, count, row);
#pragma unroll
  for (int d = 0; d < kTileDepth; ++d) {
    const i64 entry = tile_entry(d);
    mark(bits, counts, count, entry,
         entry < count && (entry == offsets[row[d]] || columns[entry] != columns[entry - 1]));
  }
}

// `run_starts` ends with the number of entries.
ASHLAR_KERNEL ashlar_list_runs(const int* columns, i64 count, const unsigned* bits, const int* starts, int* run_columns,
                               int* run_starts) {
  if (item() > count || (item() < count && !is_marked(bits, item()))) return;
  const int run = marks_before(bits, starts, item());
  run_starts[run] = item();
  if (item() < count) run_columns[run] = columns[item()];
}

// Offset i is the number of marks before the start of row i x `stride`. With no `offsets`, rows are
// `stride` items long.
ASHLAR_KERNEL ashlar_rank_offsets(const int* offsets, i64 rows, i64 stride, const unsigned* bits, const int* starts,
                                  i64 ranked_rows, int* ranked) {
  if (item() > ranked_rows) return;
  ranked[item()] = marks_before(bits, starts, offsets ? offsets[min(item() * stride, rows)] : item() * stride);
}

}  // namespace ashlar
