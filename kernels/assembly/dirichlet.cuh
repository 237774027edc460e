// Fixes unknowns of a linear system. src/ops/assembly/dirichlet/mod.rs describes the steps and the arrays.
// Threads meet only in integer maxima, which do not depend on the order of arrival.
#pragma once

#include "common/element.cuh"
#include "common/items.cuh"

namespace ashlar {

ASHLAR_KERNEL ashlar_claim_fixed(const int* unknowns, i64 count, int* claims) {
  if (item() < count) atomicMax(claims + unknowns[item()], int(item() + 1));
}

// A thread takes one row of one block.
ASHLAR_KERNEL ashlar_find_diagonal(const int* rows, const int* columns, i64 blocks, i64 height, i64 width,
                                   const int* claims, int* diagonals) {
  const i64 block = item() / height;
  if (block >= blocks) return;
  const i64 row = rows[block] * height + item() % height;
  if (u64(row - columns[block] * width) < u64(width) && claims[row]) atomicMax(diagonals + row, int(block + 1));
}

// Writes each fixed unknown's value to `target`, and leaves the others. In `missing`, which is zeroed
// beforehand, it reports the complement of the first that has no diagonal value.
ASHLAR_KERNEL ashlar_spread_fixed(const int* claims, const int* diagonals, i64 count, const void* values,
                                  ElementBytes bytes, void* target, unsigned* missing) {
  if (item() >= count || !claims[item()]) return;
  if (!diagonals[item()]) atomicMax(missing, ~unsigned(item()));
  with_word(bytes, [&](auto zero) {
    using Word = decltype(zero);
    static_cast<Word*>(target)[item()] = static_cast<const Word*>(values)[claims[item()] - 1];
  });
}

// A thread takes one block, and flags it if any of its rows or columns is fixed.
ASHLAR_KERNEL ashlar_flag_fixed(const int* rows, const int* columns, i64 blocks, i64 height, i64 width,
                                const int* claims, int* flags) {
  if (item() >= blocks) return;
  int claimed = 0;
  for (i64 r = 0; r < height; ++r) claimed |= claims[rows[item()] * height + r];
  for (i64 c = 0; c < width; ++c) claimed |= claims[columns[item()] * width + c];
  flags[item()] = claimed != 0;
}

// A thread takes one stored value. Without `kept`, the diagonal values become ones.
ASHLAR_KERNEL ashlar_clear_fixed(const int* rows, const int* columns, i64 blocks, i64 height, i64 width,
                                 Flag column_major, const int* claims, const int* diagonals, const void* kept,
                                 ElementTag type, void* values) {
  const i64 block = item() / (height * width), within = item() % (height * width);
  if (block >= blocks) return;
  const i64 row = rows[block] * height + (column_major ? within % height : within / width);
  const i64 column = columns[block] * width + (column_major ? within / height : within % width);
  if (!claims[row] && !claims[column]) return;
  with_scalar(type, [&](auto zero) {
    using T = decltype(zero);
    T& value = static_cast<T*>(values)[item()];
    const bool is_diagonal = row == column && diagonals[row] == block + 1;
    narrow(value, is_diagonal ? Sum<T>{1} : Sum<T>{});
    if (is_diagonal && kept) value = static_cast<const T*>(kept)[claims[row] - 1];
  });
}

}  // namespace ashlar
