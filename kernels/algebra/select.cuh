// Copies chosen entries of a matrix into rows of another. src/ops/algebra/select/mod.rs states the choices.
//
// A warp takes a row of the result, and walks its source 32 entries at a time. Entries keep their order.
#pragma once

#include "common/arithmetic.cuh"
#include "common/block_scan.cuh"
#include "common/canonical.cuh"

namespace ashlar {

template <class T>
struct ASHLAR_ARGUMENTS EntryChoice {
  Canonical<T> source;
  const int* source_rows;  // null for all, in order
  // Column j becomes each of `new_columns` from map_offsets[j] to map_offsets[j + 1]. If they are null it stays.
  const int* map_offsets;
  const int* new_columns;
  double least_modulus;
  int* cursors;  // each row's is moved past its entries
  int* columns;  // null when it only counts, as are the values
  T* values;
  i64 rows, first_column;
  Flag keeps_lower, keeps_diagonal, keeps_upper;
};

template <class T>
ASHLAR_FAMILY(256)
select_entries(const EntryChoice<T>& p) {
  const i64 row = item() / kWarp;
  if (row >= p.rows) return;
  const int source_row = p.source_rows ? p.source_rows[row] : row;
  const int first_block = p.source.first_block(source_row);
  const unsigned length = p.source.length(source_row);
  int cursor = p.cursors[row];
  for (unsigned first = 0; first < length; first += kWarp) {
    const unsigned entry = first + threadIdx.x % kWarp;
    int column = 0, copies = 0;
    T value{};
    if (entry < length) {
      column = p.source.column(first_block, entry);
      copies = column < source_row ? p.keeps_lower : column > source_row ? p.keeps_upper : p.keeps_diagonal;
      if (p.map_offsets) copies *= p.map_offsets[column + 1] - p.map_offsets[column];
      if (copies > 0 && (p.values || p.least_modulus > 0)) value = p.source.value(source_row, first_block, entry);
      if (p.least_modulus > 0 && modulus(value) < p.least_modulus) copies = 0;
    }
    int through;
    const int place = cursor + scan_warp_exclusive(copies, 0, [](int a, int b) { return a + b; }, through);
    for (int copy = 0; p.values && copy < copies; ++copy) {
      const int new_column = p.map_offsets ? p.new_columns[p.map_offsets[column] + copy] : column;
      p.columns[place + copy] = p.first_column + new_column;
      p.values[place + copy] = value;
    }
    cursor += shuffle(through, kWarp - 1);
  }
  __syncwarp();
  if (threadIdx.x % kWarp == 0) p.cursors[row] = cursor;
}

}  // namespace ashlar
