// Between CSR and BSR, both with sorted, unique columns. Threads take entries or values, never rows, so
// long rows cost no more than short ones.
//
// The leader of a block is its first entry in CSR order. Within a row, leaders are in the order of their
// blocks, so a block's place is the number of leaders to its left in the rows of its block row.
#pragma once

#include "common/element.cuh"
#include "common/entry_tile.cuh"
#include "common/marks.cuh"

namespace ashlar {

// The first entry of `row` whose column is at least `column`.
__device__ inline int seek(const int* offsets, const int* columns, int row, int column) {
  return lower_bound(columns, offsets[row], offsets[row + 1], column);
}

ASHLAR_KERNEL ashlar_mark_leaders(const int* offsets, const int* columns, i64 rows, i64 count, i64 height, i64 width,
                                  unsigned* bits, int* counts) {
  int row[kTileDepth], column[kTileDepth];
#pragma unroll
  for (int d = 0; d < kTileDepth; ++d) column[d] = columns[min(tile_entry(d), count - 1)];
  find_tile_rows(offsets, rows, count, row);
#pragma unroll
  for (int d = 0; d < kTileDepth; ++d) {
    const i64 entry = tile_entry(d);
    const int left = column[d] - unsigned(column[d]) % unsigned(width);
    bool leads = entry < count && (entry == offsets[row[d]] || columns[entry - 1] < left);
    for (int above = row[d] - unsigned(row[d]) % unsigned(height); leads && above < row[d]; ++above) {
      const int found = seek(offsets, columns, above, left);
      leads = found == offsets[above + 1] || columns[found] - left >= width;
    }
    mark(bits, counts, count, entry, leads);
  }
}

ASHLAR_KERNEL ashlar_place_leaders(const int* offsets, const int* columns, i64 rows, i64 count, i64 height, i64 width,
                                   const unsigned* bits, const int* starts, int* block_columns) {
  int row[kTileDepth];
  find_tile_rows(offsets, rows, count, row);
#pragma unroll
  for (int d = 0; d < kTileDepth; ++d) {
    const i64 entry = tile_entry(d);
    if (entry >= count || !is_marked(bits, entry)) continue;
    const int block_column = unsigned(columns[entry]) / unsigned(width);
    const int top = row[d] - unsigned(row[d]) % unsigned(height), bottom = min(top + height, rows);
    int before = marks_before(bits, starts, offsets[top]), place = before;
    for (int other = top; other < bottom; ++other) {
      const int after = marks_before(bits, starts, offsets[other + 1]);
      if (after > before) {
        const int found = other == row[d] ? entry : seek(offsets, columns, other, block_column * width);
        place += marks_before(bits, starts, found) - before;
      }
      before = after;
    }
    block_columns[place] = block_column;
  }
}

// Turns each entry's row into its block row, and gives its block column.
ASHLAR_KERNEL ashlar_coarsen(int* rows, const int* columns, i64 count, i64 height, i64 width, int* block_columns) {
  if (item() >= count) return;
  rows[item()] /= int(height);
  block_columns[item()] = columns[item()] / int(width);
}

// Mirrors `PIECE` in src/ops/convert/blocks/cuda.rs.
constexpr int kPiece = 4;

// A thread takes up to four columns of one row of one block, and writes them all, zeros too.
ASHLAR_KERNEL ashlar_fill_blocks(const int* offsets, const int* columns, const void* values, i64 rows,
                                 const int* block_rows, const int* block_columns, i64 blocks, i64 height, i64 width,
                                 Flag column_major, ElementBytes bytes, void* block_values) {
  const i64 pieces = (width + kPiece - 1) / kPiece, strip = pieces == 1 ? item() : item() / pieces;
  const i64 block = strip / height, r = strip - block * height, c = (item() - strip * pieces) * kPiece;
  if (block >= blocks) return;
  const i64 row = block_rows[block] * height + r, left = block_columns[block] * width + c;
  const int end = row < rows ? offsets[row + 1] : 0;
  int entry = row < rows ? lower_bound(columns, offsets[row], end, left) : 0;
  with_word(bytes, [&](auto zero) {
    using Word = decltype(zero);
    Word piece[kPiece];
#pragma unroll
    for (int i = 0; i < kPiece; ++i) {
      const bool is_stored = c + i < width && entry < end && columns[entry] == left + i;
      piece[i] = is_stored ? static_cast<const Word*>(values)[entry++] : zero;
    }
    Word* const to = static_cast<Word*>(block_values) + block * height * width;
#pragma unroll
    for (int i = 0; i < kPiece; ++i) {
      if (c + i < width) to[column_major ? (c + i) * height + r : r * width + c + i] = piece[i];
    }
  });
}

ASHLAR_KERNEL ashlar_expand_offsets(const int* block_offsets, i64 rows, i64 height, i64 width, int* offsets) {
  if (item() > rows) return;
  const i64 block_row = item() / height, r = item() % height, first = block_offsets[block_row];
  offsets[item()] = (first * height + (r > 0 ? r * (block_offsets[block_row + 1] - first) : 0)) * width;
}

// A thread takes entries of the result, so stores are contiguous. There are fewer than 2^31.
ASHLAR_KERNEL ashlar_expand_blocks(const int* block_offsets, const int* block_columns, const void* block_values,
                                   i64 block_rows, i64 count, i64 block_height, i64 block_width, Flag column_major,
                                   ElementBytes bytes, int* columns, void* values) {
  const unsigned height = block_height, width = block_width, size = height * width;
  int row[kTileDepth], column[kTileDepth];
  unsigned from[kTileDepth];
  find_tile_rows(block_offsets, block_rows, count, row, size);
#pragma unroll
  for (int d = 0; d < kTileDepth; ++d) {
    const unsigned first = block_offsets[row[d]], length = (block_offsets[row[d] + 1] - first) * width;
    const unsigned within = unsigned(min(tile_entry(d), count - 1)) - first * size;
    const unsigned r = within / length, along = within - r * length;
    const unsigned block = first + along / width, c = along % width;
    column[d] = block_columns[block] * width + c;
    from[d] = block * size + (column_major ? c * height + r : r * width + c);
  }
  with_word(bytes, [&](auto zero) {
    using Word = decltype(zero);
    Word value[kTileDepth];
#pragma unroll
    for (int d = 0; d < kTileDepth; ++d) value[d] = static_cast<const Word*>(block_values)[from[d]];
#pragma unroll
    for (int d = 0; d < kTileDepth; ++d) {
      if (tile_entry(d) >= count) break;
      columns[tile_entry(d)] = column[d];
      static_cast<Word*>(values)[tile_entry(d)] = value[d];
    }
  });
}

}  // namespace ashlar
