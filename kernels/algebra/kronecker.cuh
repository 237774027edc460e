// The Kronecker product. Its offsets follow from those of its factors, and a thread then takes a few entries.
#pragma once

#include "common/canonical.cuh"
#include "common/entry_tile.cuh"

namespace ashlar {

template <class T>
struct ASHLAR_ARGUMENTS KroneckerProduct {
  Canonical<T> a;
  Canonical<T> b;
  int* offsets;
  int* columns;
  T* values;
  i64 b_entries, entries;
  int b_rows, b_cols, rows;
};

template <class T>
ASHLAR_FAMILY(256)
kronecker_offsets(const KroneckerProduct<T>& p) {
  if (item() == p.rows) p.offsets[p.rows] = p.entries;
  if (item() >= p.rows) return;
  const int a_row = item() / p.b_rows, b_row = item() % p.b_rows;
  p.offsets[item()] = p.a.entries_above(a_row) * p.b_entries + p.a.length(a_row) * p.b.entries_above(b_row);
}

template <class T>
ASHLAR_FAMILY(256)
kronecker_entries(const KroneckerProduct<T>& p) {
  int rows[kTileDepth];
  find_tile_rows(p.offsets, p.rows, p.entries, rows);
#pragma unroll
  for (int d = 0; d < kTileDepth; ++d) {
    const i64 entry = tile_entry(d);
    if (entry >= p.entries) return;
    const int a_row = rows[d] / p.b_rows, b_row = rows[d] % p.b_rows;
    const int within = entry - p.offsets[rows[d]], b_length = p.b.length(b_row);
    const int a_entry = within / b_length, b_entry = within % b_length;
    const int a_first = p.a.first_block(a_row), b_first = p.b.first_block(b_row);
    p.columns[entry] = p.a.column(a_first, a_entry) * p.b_cols + p.b.column(b_first, b_entry);
    const T a = p.a.value(a_row, a_first, a_entry), b = p.b.value(b_row, b_first, b_entry);
    narrow(p.values[entry], widen(a) * widen(b));
  }
}

}  // namespace ashlar
