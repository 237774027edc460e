// Norms that are the largest of some sizes. A warp takes a span of a canonical row.
//
// Sizes meet in an integer maximum of their bits, where a NaN is the largest. Columns are summed in fixed point, with
// integer atomics. So neither depends on the order of arrival.
#pragma once

#include "common/arithmetic.cuh"
#include "common/canonical.cuh"
#include "common/reals.cuh"
#include "common/row_spans.cuh"

namespace ashlar {

// Mirrors `Measure` in src/ops/algebra/norms.rs.
enum class Measure : int { Entry, RowSum, ColumnSum, Asymmetry };

template <class T>
struct ASHLAR_ARGUMENTS RowMeasure {
  Canonical<T> matrix;
  RowSpans spans;
  double* span_sums;
  u64* largest;        // zero at first
  u64* column_sums;    // two halves for each, of 32 bits of fraction; zeros at first
  double column_unit;  // a power of two that is above half of every modulus
  int measure;
};

// |a - conj(b)|, which is zero for equal infinities too.
__device__ inline double asymmetry(Wide a, Wide b) {
  return hypot(a.re == b.re ? 0 : a.re - b.re, a.im == -b.im ? 0 : a.im + b.im);
}

template <class T>
ASHLAR_FAMILY(256)
measure_rows(const RowMeasure<T>& p) {
  const i64 number = item() / kWarp;
  if (number >= p.spans.count) return;
  const Span span = p.spans.at(number);
  const int row = span.row;
  const Measure measure = Measure(p.measure);
  const int first_block = p.matrix.first_block(row);
  const unsigned end = span.end(p.matrix.length(row));
  double sum = 0;
  u64 most = 0;
  for (unsigned entry = span.first + threadIdx.x % kWarp; entry < end; entry += kWarp) {
    const T value = p.matrix.value(row, first_block, entry);
    if (measure == Measure::Asymmetry) {
      T mirrored{};
      p.matrix.find(p.matrix.column(first_block, entry), row, mirrored);
      most = max(most, size_bits(asymmetry(to_wide(value), to_wide(mirrored))));
    } else if (measure == Measure::ColumnSum) {
      const double fixed = modulus(value) / p.column_unit * 0x1p31, whole = floor(fixed);
      u64* const halves = p.column_sums + 2 * i64(p.matrix.column(first_block, entry));
      atomicAdd(halves, u64(whole));
      if (fixed != whole) atomicAdd(halves + 1, u64((fixed - whole) * 0x1p32));
    } else {
      sum += modulus(value);
      most = max(most, size_bits(modulus(value)));
    }
  }
  if (measure == Measure::RowSum) {
    sum = sum_lanes(sum, kWarp);
    if (threadIdx.x % kWarp == 0) p.span_sums[number] = sum;
  } else if (measure != Measure::ColumnSum) {
    raise_largest(p.largest, most);
  }
}

ASHLAR_KERNEL ashlar_largest_row(RowSpans spans, const double* span_sums, u64* largest) {
  double sum = 0;
  if (item() < spans.rows) {
    for (int span = spans.start(item()), end = spans.start(item() + 1); span < end; ++span) sum += span_sums[span];
  }
  raise_largest(largest, size_bits(sum));
}

ASHLAR_KERNEL ashlar_largest_column(const u64* column_sums, i64 cols, double column_unit, u64* largest) {
  double fixed = 0;
  if (item() < cols) fixed = double(column_sums[2 * item()]) + double(column_sums[2 * item() + 1]) * 0x1p-32;
  raise_largest(largest, size_bits(fixed * 0x1p-31 * column_unit));
}

}  // namespace ashlar
