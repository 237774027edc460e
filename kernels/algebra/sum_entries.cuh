// The sum of two matrices whose blocks differ in shape, as single entries. The blocks are read where they lie.
//
// Each entry is looked up in its row of the other term, which counts the other's entries before it. Its place in the
// sum is that count plus its own number, less the entries before it that both terms have. Those are marked in the
// smaller term. Work is shared out by entries, whatever the rows' lengths.
#pragma once

#include "algebra/sum.cuh"
#include "common/canonical.cuh"

namespace ashlar {

// An entry of one term, and how it lies among those of the other.
struct Comparison {
  int row, column;
  int entry, other_entry;  // along the row; the other's is its first that is not further left
  int others_before;       // in the whole matrix
  bool is_common;
};

// `number` counts the entries of all rows, and the entry lies in `block_row`.
template <class T>
__device__ inline Comparison compare_entry(const Canonical<T>& own, const Canonical<T>& other, int block_row,
                                           int number) {
  const int top = block_row * own.height, length = own.length(top);
  const int within = number - own.entries_above(top);
  const int row = top + within / length, entry = within % length;
  const int column = own.column(own.offsets[block_row], entry);
  const int other_entry = other.entries_before(row, column);
  const bool is_common = other_entry < other.length(row) && other.column(other.first_block(row), other_entry) == column;
  return {row, column, entry, other_entry, int(other.entries_above(row)) + other_entry, is_common};
}

// The smaller term has `entries`, at least one.
ASHLAR_KERNEL ashlar_mark_common_entries(Canonical<char> large, Canonical<char> small, int rows, int entries,
                                         unsigned* bits, int* counts) {
  int block_rows[kTileDepth];
  find_tile_rows(small.offsets, rows / small.height, entries, block_rows, small.height * small.width);
#pragma unroll
  for (int d = 0; d < kTileDepth; ++d) {
    const i64 number = tile_entry(d);
    mark(bits, counts, entries, number,
         number < entries && compare_entry(small, large, block_rows[d], number).is_common);
  }
}

// A thread takes a row, and writes where it ends.
ASHLAR_KERNEL ashlar_entry_sum_offsets(Canonical<char> large, Canonical<char> small, int rows, const unsigned* bits,
                                       const int* starts, int* offsets) {
  if (item() == 0) offsets[0] = 0;
  if (item() >= rows) return;
  const int row = item();
  const i64 in_large = large.entries_above(row) + large.length(row);
  const i64 in_small = small.entries_above(row) + small.length(row);
  offsets[row + 1] = in_large + in_small - marks_before(bits, starts, in_small);
}

template <class T>
struct ASHLAR_ARGUMENTS EntrySum {
  alignas(16) Sum<T> own_factor;
  alignas(16) Sum<T> other_factor;
  alignas(16) Canonical<T> own;
  Canonical<T> other;
  const unsigned* common_bits;
  const int* common_starts;
  int* columns;  // null if they are known
  T* values;
  int rows, entries;  // of `own`, which has an entry
  Flag is_smaller;
};

// It is launched for each term. The larger term's launch writes the entries that both have.
template <class T>
ASHLAR_FAMILY(256)
sum_entries(const EntrySum<T>& p) {
  int block_rows[kTileDepth];
  find_tile_rows(p.own.offsets, p.rows / p.own.height, p.entries, block_rows, p.own.height * p.own.width);
#pragma unroll
  for (int d = 0; d < kTileDepth; ++d) {
    const i64 number = tile_entry(d);
    if (number >= p.entries || (p.is_smaller && is_marked(p.common_bits, number))) continue;
    const Comparison found = compare_entry(p.own, p.other, block_rows[d], number);
    const int common_before = marks_before(p.common_bits, p.common_starts, p.is_smaller ? number : found.others_before);
    const i64 place = number + found.others_before - common_before;
    Sum<T> sum = times(p.own_factor, widen(p.own.value(found.row, p.own.first_block(found.row), found.entry)));
    if (found.is_common) {
      const T partner = p.other.value(found.row, p.other.first_block(found.row), found.other_entry);
      sum = add_unfused(sum, times(p.other_factor, widen(partner)));
    }
    if (p.columns) p.columns[place] = found.column;
    narrow(p.values[place], sum);
  }
}

}  // namespace ashlar
