// Between the two ways of saying which row an entry is in, and moving items by a list of positions.
// A thread takes one output, or a few.
#pragma once

#include "common/entry_tile.cuh"
#include "common/memory.cuh"

namespace ashlar {

// A thread takes consecutive entries of a tile, which mostly share a row. `row_of_entry` is on a 16-byte boundary.
ASHLAR_KERNEL ashlar_rows_from_offsets(const int* offsets, i64 rows, i64 count, int* row_of_entry) {
  const int2 ends = find_tile_ends(offsets, rows, [&](i64 entry) { return int(min(entry, count - 1)); });
  const i64 first = item() * kTileDepth;
  if (first >= count) return;
  const int present = min(count - first, i64(kTileDepth));
  Run<int, kTileDepth> found;
  int row = ends.x - 1, row_end = 0;
#pragma unroll
  for (int d = 0; d < kTileDepth; ++d) {
    const int entry = int(first) + min(d, present - 1);
    if (entry >= row_end) {
      row_end = offsets[++row + 1];
      if (entry >= row_end) {
        row = lower_bound(offsets + 1, row + 1, ends.y, i64(entry) + 1);
        row_end = offsets[row + 1];
      }
    }
    found.at[d] = row;
  }
  if (present == kTileDepth) return store_run(row_of_entry + first, found);
#pragma unroll
  for (int d = 0; d < kTileDepth; ++d) {
    if (d < present) row_of_entry[first + d] = found.at[d];
  }
}

ASHLAR_KERNEL ashlar_offsets_from_rows(const int* sorted_rows, i64 count, i64 rows, int* offsets) {
  if (item() <= rows) offsets[item()] = lower_bound(sorted_rows, 0, count, item());
}

template <class Word>
__device__ inline void gather_word(const void* source, i64 from, void* target, u64 flip) {
  Word word = static_cast<const Word*>(source)[from];
  if constexpr (sizeof(Word) == 8) word.y ^= flip >> 32;
  if constexpr (sizeof(Word) == 16) word.w ^= flip >> 32;
  static_cast<Word*>(target)[item()] = word;
}

// Item i of the target is item order[i] of the source, or item i with no order. An item is `unit` words
// of `word_bytes`. `flip` is xored into the top 64 bits of a word, which conjugates a complex number.
ASHLAR_KERNEL ashlar_gather(const void* source, const int* order, i64 words, i64 unit, ElementBytes word_bytes,
                            u64 flip, void* target) {
  if (item() >= words) return;
  const i64 index = unit == 1 ? item() : item() / unit;
  const i64 from = order ? item() + (order[index] - index) * unit : item();
  if (word_bytes == 2) gather_word<unsigned short>(source, from, target, flip);
  if (word_bytes == 4) gather_word<unsigned>(source, from, target, flip);
  if (word_bytes == 8) gather_word<uint2>(source, from, target, flip);
  if (word_bytes == 16) gather_word<uint4>(source, from, target, flip);
}

// Flags each block whose column less its row has a given sign.
ASHLAR_KERNEL ashlar_flag_part(const int* rows, const int* columns, i64 blocks, i64 sign_plus_one, int* flags) {
  if (item() >= blocks) return;
  const int row = rows[item()], column = columns[item()];
  flags[item()] = (column >= row) + (column > row) == sign_plus_one;
}

}  // namespace ashlar
