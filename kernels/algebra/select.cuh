// Copies chosen entries of a matrix into rows of another. src/ops/algebra/select/mod.rs states the choices.
//
// A warp takes a span of a row of the source, and walks it 32 entries at a time. Entries keep their order.
#pragma once

#include "common/arithmetic.cuh"
#include "common/block_scan.cuh"
#include "common/canonical.cuh"
#include "common/row_spans.cuh"

namespace ashlar {

template <class T>
struct ASHLAR_ARGUMENTS EntryChoice {
  Canonical<T> source;
  RowSpans spans;
  const int* source_rows;  // null for all, in order
  // Column j becomes each of `new_columns` from map_offsets[j] to map_offsets[j + 1]. If they are null it stays.
  const int* map_offsets;
  const int* new_columns;
  double least_modulus;
  int* counts;         // of each span; null once they are known
  const int* places;   // their scan; null until then, as is the rest
  const int* cursors;  // where each row's entries go
  int* columns;
  T* values;
  i64 first_column;
  Flag keeps_lower, keeps_diagonal, keeps_upper;
};

template <class T>
ASHLAR_FAMILY(256)
select_entries(const EntryChoice<T>& p) {
  const i64 number = item() / kWarp;
  if (number >= p.spans.count) return;
  const Span span = p.spans.at(number);
  const int source_row = p.source_rows ? p.source_rows[span.row] : span.row;
  const int first_block = p.source.first_block(source_row);
  const unsigned end = span.end(p.source.length(source_row));
  int cursor = p.counts ? 0 : p.cursors[span.row] + (p.places[number] - p.places[p.spans.start(span.row)]);
  for (unsigned first = span.first; first < end; first += kWarp) {
    const unsigned entry = first + threadIdx.x % kWarp;
    int column = 0, copies = 0;
    T value{};
    if (entry < end) {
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
  if (p.counts && threadIdx.x % kWarp == 0) p.counts[number] = cursor;
}

// Moves each row's cursor past its entries. The scan may have wrapped around, but no row's count does.
ASHLAR_KERNEL ashlar_pass_selected(RowSpans spans, const int* places, int* cursors) {
  if (item() < spans.rows) cursors[item()] += unsigned(places[spans.start(item() + 1)]) - places[spans.start(item())];
}

}  // namespace ashlar
