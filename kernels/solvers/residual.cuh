// The sizes of a matrix's rows, and residuals in twice the precision of a double. src/ops/residual states each.
//
// A group of lanes takes a row, whose entries may be in any order and may repeat. Shuffles join the lanes' sums in a
// fixed order. Rows meet only in maxima and flags, which do not depend on the order of arrival.
#pragma once

#include "common/canonical.cuh"
#include "common/dot.cuh"

namespace ashlar {

// Numbers that are not negative sort as their bits do. Most rows change nothing, and only read.
__device__ inline void raise_to(u64* largest, u64 bits) {
  if (bits > __ldcg(largest)) atomicMax(largest, bits);
}

// Calls `visit(column, value)` for this lane's share of a row.
template <int kUnrolled, class T, class Visit>
__device__ inline void visit_share(const Canonical<T>& matrix, i64 row, int lane, int lanes, Visit visit) {
  const int block_row = unsigned(row) / matrix.height, first = matrix.offsets[block_row];
  const unsigned width = matrix.width, entries = (matrix.offsets[block_row + 1] - first) * width;
  const i64 size = i64(matrix.height) * width;
  const T* const line = matrix.values + first * size + (row - i64(block_row) * matrix.height) * matrix.row_step;
#pragma unroll kUnrolled
  for (unsigned entry = lane; entry < entries; entry += lanes) {
    const unsigned block = width == 1 ? entry : entry / width, within = entry - block * width;
    visit(i64(matrix.columns[first + block]) * width + within, line[block * size + i64(within) * matrix.col_step]);
  }
}

// The kinds of row, as `Summary` in src/ops/residual/sizes.rs numbers them.
constexpr u64 kDecoupled = 1, kPenalised = 2, kCoupledWithoutDiagonal = 4, kEmpty = 8;

template <class T>
struct ASHLAR_ARGUMENTS RowSizes {
  Canonical<T> matrix;
  Canonical<T> outside;  // the columns of other ranks, if it has offsets
  T* weights;
  T* decoupled;
  T* penalised;
  // Zeros at first: the fields of `Summary`, in order. A minimum is kept as the complement of its bits.
  u64* summary;
  double least_size, greatest_size, least_penalty;
  i64 rows;
  int lanes;
};

template <class T>
ASHLAR_FAMILY(256)
row_sizes(const RowSizes<T>& p) {
  const i64 row = item() / p.lanes;
  const int lane = threadIdx.x & (p.lanes - 1);
  T diagonal{};
  double others = 0;
  const double infinity = __longlong_as_double(0x7ffLL << 52);
  const auto size_of = [&](T value) { return isnan(magnitude(value)) ? infinity : magnitude(value); };
  if (row < p.rows) {
    visit_share<4>(p.matrix, row, lane, p.lanes, [&](i64 column, T value) {
      if (column == row) diagonal = diagonal + value;
      if (column != row) others = fmax(others, size_of(value));
    });
    if (p.outside.offsets)
      visit_share<1>(p.outside, row, lane, p.lanes, [&](i64, T value) { others = fmax(others, size_of(value)); });
  }
  diagonal = sum_lanes(diagonal, p.lanes);
  for (int distance = p.lanes / 2; distance > 0; distance /= 2) others = fmax(others, exchange(others, distance));
  if (row >= p.rows || lane > 0) return;

  const double size = fmax(others, size_of(diagonal));
  const bool is_coupled = others > 0 || isinf(size);
  const double bounded = fmin(fmax(size, p.least_size), p.greatest_size);
  from_wide(p.weights[row], {is_coupled ? 1 / bounded : 0, 0});
  p.decoupled[row] = is_coupled ? T{} : diagonal;
  const bool is_penalised = is_coupled && size > p.least_penalty * others;
  p.penalised[row] = is_penalised ? diagonal : T{};

  u64 kinds = size > 0 ? kDecoupled : kEmpty;
  if (is_coupled) {
    raise_to(p.summary, __double_as_longlong(size));
    raise_to(p.summary + 1, ~u64(__double_as_longlong(size)));
    if (!is_penalised) raise_to(p.summary + 2, __double_as_longlong(size));
    if (!is_zero(diagonal)) raise_to(p.summary + 3, ~u64(__double_as_longlong(size_of(diagonal))));
    kinds = is_penalised ? kPenalised : is_zero(diagonal) ? kCoupledWithoutDiagonal : 0;
  }
  if (kinds & ~__ldcg(p.summary + 4)) atomicOr(p.summary + 4, kinds);
}

// A sum, with the rounding errors of its terms and additions beside it: Dot2 of Ogita, Rump and Oishi.
struct CompensatedSum {
  double high, low;
  double low_sizes;  // the sum of the magnitudes of what went into `low`

  // The intrinsics keep the compiler from fusing a product into these sums.
  __device__ void add(double term, double error) {
    const double sum = __dadd_rn(high, term), from_term = __dsub_rn(sum, high);
    const double lost = __dadd_rn(__dsub_rn(high, __dsub_rn(sum, from_term)), __dsub_rn(term, from_term));
    high = sum;
    low += lost + error;
    low_sizes += fabs(lost) + fabs(error);
  }

  __device__ void add_product(double a, double b) {
    const double product = __dmul_rn(a, b);
    add(product, fma(a, b, -product));
  }

  __device__ void join_lanes(int lanes) {
    for (int distance = lanes / 2; distance > 0; distance /= 2) {
      const double their_high = exchange(high, distance), their_low = exchange(low, distance);
      low_sizes += exchange(low_sizes, distance);
      add(their_high, their_low);
    }
  }
};

template <class T>
struct ASHLAR_ARGUMENTS AccurateResidual {
  Canonical<T> matrix;
  Canonical<T> outside;  // the columns of other ranks, if it has offsets
  const T* b;
  const T* x;
  const T* ghosts;
  const T* weights;
  T* r;
  u64* largest;  // zeros at first: the fields of `Rounding`, in order
  double least_normal;
  i64 rows;
  int lanes;
};

template <class T>
ASHLAR_FAMILY(256)
accurate_residual(const AccurateResidual<T>& p) {
  constexpr bool kIsComplex = sizeof(T) != sizeof(typename RealOf<T>::Type);
  const i64 row = item() / p.lanes;
  const int lane = threadIdx.x & (p.lanes - 1);
  CompensatedSum re{}, im{};
  double sizes = 0;
  const auto terms_with = [&](const T* vector) {
    return [&, vector](i64 column, T value) {
      const Wide a = to_wide(value), x = to_wide(vector[column]);
      re.add_product(-a.re, x.re);
      if (kIsComplex) {
        re.add_product(a.im, x.im);
        im.add_product(-a.re, x.im);
        im.add_product(-a.im, x.re);
      }
      sizes += kIsComplex ? magnitude(a) * magnitude(x) : fabs(a.re * x.re);
    };
  };
  if (row < p.rows) {
    visit_share<4>(p.matrix, row, lane, p.lanes, terms_with(p.x));
    if (p.outside.offsets) visit_share<1>(p.outside, row, lane, p.lanes, terms_with(p.ghosts));
  }
  re.join_lanes(p.lanes);
  if (kIsComplex) im.join_lanes(p.lanes);
  sizes = sum_lanes(sizes, p.lanes);
  if (row >= p.rows || lane > 0) return;

  const Wide b = to_wide(p.b[row]);
  re.add(b.re, 0);
  if (kIsComplex) im.add(b.im, 0);
  const Wide exact{re.high + re.low, im.high + im.low};
  T rounded;
  from_wide(rounded, exact);
  p.r[row] = rounded;

  // Mirrored by `error_bound` in src/ops/residual/cpu.rs.
  const int block_row = unsigned(row) / p.matrix.height;
  double blocks = p.matrix.offsets[block_row + 1] - p.matrix.offsets[block_row];
  if (p.outside.offsets) blocks += p.outside.offsets[block_row + 1] - p.outside.offsets[block_row];
  const double terms = blocks * p.matrix.width + 8;
  double error = terms * 0x1p-51 * (re.low_sizes + im.low_sizes);
  if (sizes > 0 && sizes < 0x1p-960) error += terms * 0x1p-1073;
  if (magnitude(rounded) < p.least_normal) error += magnitude(exact + -to_wide(rounded));
  const double weight = to_wide(p.weights[row]).re;
  raise_to(p.largest, __double_as_longlong(error));
  raise_to(p.largest + 1, __double_as_longlong(weight * error));
  raise_to(p.largest + 2, __double_as_longlong(sizes));
  raise_to(p.largest + 3, __double_as_longlong(weight * sizes));
}

template <class T>
struct ASHLAR_ARGUMENTS FixedRows {
  const T* diagonals;  // zeros in the other rows
  const T* b;          // null for zeros
  T* x;
  i64 rows;
};

template <class T>
ASHLAR_FAMILY(256)
solve_fixed_rows(const FixedRows<T>& p) {
  if (item() >= p.rows || is_zero(p.diagonals[item()])) return;
  p.x[item()] = p.b ? p.b[item()] / p.diagonals[item()] : T{};
}

template <class T>
struct ASHLAR_ARGUMENTS ClampWeights {
  const T* weights;
  const T* penalised;  // null if no row is
  T* result;
  double low, free_low, high;
  i64 length;
};

template <class T>
ASHLAR_FAMILY(256)
clamp_weights(const ClampWeights<T>& p) {
  if (item() >= p.length) return;
  const double low = p.penalised && !is_zero(p.penalised[item()]) ? p.low : p.free_low;
  from_wide(p.result[item()], {fmin(fmax(to_wide(p.weights[item()]).re, low), p.high), 0});
}

}  // namespace ashlar
