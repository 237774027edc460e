// Picks out the stored blocks that belong to a batch of canonical rows, so that a matrix can be sorted a batch at a
// time. The blocks keep their order. A thread takes a few of them.
#pragma once

#include "common/entry_tile.cuh"
#include "common/marks.cuh"

namespace ashlar {

struct ASHLAR_ARGUMENTS StoredPattern {
  const int* offsets;  // for COO, the row of each block
  const int* columns;
  i64 rows, blocks;  // there is a block
  Flag is_coo, transposes;

  // The canonical row of each of this thread's blocks, or the column. The whole thread block calls them.
  // At most one of the two searches the offsets, so they need no barrier between them.
  __device__ void find_rows(int (&found)[kTileDepth]) const { find_stored(!transposes, found); }
  __device__ void find_columns(int (&found)[kTileDepth]) const { find_stored(transposes, found); }

  __device__ void find_stored(bool wants_rows, int (&found)[kTileDepth]) const {
    if (wants_rows && !is_coo) return find_tile_rows(offsets, rows, blocks, found);
    const int* const indices = wants_rows ? offsets : columns;
#pragma unroll
    for (int d = 0; d < kTileDepth; ++d) found[d] = indices[min(tile_entry(d), blocks - 1)];
  }
};

// `counts` are zeros at first.
ASHLAR_KERNEL ashlar_count_row_blocks(StoredPattern stored, int* counts) {
  int rows[kTileDepth];
  stored.find_rows(rows);
#pragma unroll
  for (int d = 0; d < kTileDepth; ++d) {
    if (tile_entry(d) < stored.blocks) atomicAdd(counts + rows[d], 1);
  }
}

ASHLAR_KERNEL ashlar_mark_batch(StoredPattern stored, int first_row, int end_row, unsigned* bits, int* counts) {
  int rows[kTileDepth];
  stored.find_rows(rows);
#pragma unroll
  for (int d = 0; d < kTileDepth; ++d) {
    const bool belongs = tile_entry(d) < stored.blocks && first_row <= rows[d] && rows[d] < end_row;
    mark(bits, counts, stored.blocks, tile_entry(d), belongs);
  }
}

// Lists each marked block's row within the batch, its column, and where it is stored.
ASHLAR_KERNEL ashlar_list_batch(StoredPattern stored, int first_row, const unsigned* bits, const int* starts,
                                int* batch_rows, int* batch_columns, int* positions) {
  int rows[kTileDepth], columns[kTileDepth];
  stored.find_rows(rows);
  stored.find_columns(columns);
#pragma unroll
  for (int d = 0; d < kTileDepth; ++d) {
    if (tile_entry(d) >= stored.blocks || !is_marked(bits, tile_entry(d))) continue;
    const int place = marks_before(bits, starts, tile_entry(d));
    batch_rows[place] = rows[d] - first_row;
    batch_columns[place] = columns[d];
    positions[place] = tile_entry(d);
  }
}

ASHLAR_KERNEL ashlar_shift_offsets(const int* offsets, i64 length, int shift, int* shifted) {
  if (item() < length) shifted[item()] = offsets[item()] + shift;
}

}  // namespace ashlar
