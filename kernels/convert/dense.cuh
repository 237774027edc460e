// Between sparse and dense. A thread takes one dense value. Dense storage is lines of `length` values,
// `stride` apart.
#pragma once

#include "common/element.cuh"
#include "common/items.cuh"
#include "common/marks.cuh"

namespace ashlar {

// Looks each value up in blocks with sorted, unique columns. Lines are rows, or columns if `transposed`. With
// `on_diagonal`, a line starts in the square block of `length` that holds its diagonal value.
ASHLAR_KERNEL ashlar_look_up(const int* offsets, const int* columns, const void* values, i64 block_rows, i64 height,
                             i64 width, Flag column_major, ElementBytes bytes, i64 lines, i64 length, i64 stride,
                             Flag transposed, Flag on_diagonal, void* dense) {
  const i64 line = item() / length, along = item() - line * length;
  if (line >= lines) return;
  const i64 across = along + (on_diagonal ? line - line % length : 0);
  const i64 row = transposed ? across : line, column = transposed ? line : across;
  const i64 block_row = row / height, r = row % height, block_column = column / width, c = column % width;
  const int end = block_row < block_rows ? offsets[block_row + 1] : 0;
  const i64 block = block_row < block_rows ? lower_bound(columns, offsets[block_row], end, block_column) : 0;
  const bool is_stored = block < end && columns[block] == block_column;
  with_word(bytes, [&](auto zero) {
    using Word = decltype(zero);
    const i64 from = block * height * width + (column_major ? c * height + r : r * width + c);
    static_cast<Word*>(dense)[line * stride + along] = is_stored ? static_cast<const Word*>(values)[from] : zero;
  });
}

ASHLAR_KERNEL ashlar_mark_nonzeros(const void* dense, i64 count, i64 length, i64 stride, ElementTag type,
                                   unsigned* bits, int* counts) {
  bool is_kept = false;
  if (item() < count) {
    const i64 from = item() / length * stride + item() % length;
    with_scalar(type, [&](auto zero) { is_kept = !is_zero(widen(static_cast<const decltype(zero)*>(dense)[from])); });
  }
  mark(bits, counts, count, item(), is_kept);
}

ASHLAR_KERNEL ashlar_list_nonzeros(const void* dense, i64 count, i64 length, i64 stride, ElementBytes bytes,
                                   const unsigned* bits, const int* starts, int* columns, void* values) {
  if (item() >= count || !is_marked(bits, item())) return;
  const int entry = marks_before(bits, starts, item());
  columns[entry] = item() % length;
  with_word(bytes, [&](auto zero) {
    using Word = decltype(zero);
    static_cast<Word*>(values)[entry] = static_cast<const Word*>(dense)[item() / length * stride + item() % length];
  });
}

}  // namespace ashlar
