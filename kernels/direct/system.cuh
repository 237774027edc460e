// The direct solver's scaled copy of a matrix, and its vectors. src/solvers/direct/host/system.rs does the same on the
// host.
//
// A few lanes take each row. Threads meet only in maxima and minima, so their order changes no bit.
#pragma once

#include "common/items.cuh"
#include "direct/fronts.cuh"

namespace ashlar {

// These mirror `Sizes` on the host.
constexpr int kSystemSizes = 6;
constexpr double kLeastTerms = 1e-292;

struct ASHLAR_ARGUMENTS SystemLines {
  const int* offsets;
  const int* indices;
  const int* sources;  // absent if each value lies at its entry's own place
  int size;
  int lanes_log2;

  __device__ i64 line() const { return item() >> lanes_log2; }
  __device__ int lanes() const { return 1 << lanes_log2; }
  __device__ bool is_first_lane() const { return line() < size && (threadIdx.x & (lanes() - 1)) == 0; }
  __device__ int source(int entry) const { return sources ? sources[entry] : entry; }

  template <class Visit>
  __device__ void for_each_entry(Visit visit) const {
    if (line() >= size) return;
    const unsigned end = offsets[line() + 1];
#pragma unroll 4
    for (unsigned entry = offsets[line()] + (threadIdx.x & (lanes() - 1)); entry < end; entry += lanes())
      visit(int(entry), indices[entry]);
  }
};

template <class T>
__device__ inline bool is_finite(T value) {
  return isfinite(to_wide(value).re) && isfinite(to_wide(value).im);
}

template <class T>
struct SingleOf {
  using Type = float;
};
template <>
struct SingleOf<Wide> {
  using Type = Complex<float>;
};

// An element of the caller's, which holds T or its like in single precision.
template <class T>
__device__ inline T load_given(const char* given, i64 place, bool is_single) {
  using Single = typename SingleOf<T>::Type;
  return is_single ? in_double(reinterpret_cast<const Single*>(given)[place])
                   : reinterpret_cast<const T*>(given)[place];
}

template <class T>
struct ASHLAR_ARGUMENTS SystemValues {
  const char* stored;
  const int* sources;
  i64 count;
  Flag is_single, is_hermitian;
  T* values;
};

template <class T>
ASHLAR_FAMILY(256)
gather_system(const SystemValues<T>& job) {
  if (item() >= job.count) return;
  const int source = job.sources ? job.sources[item()] : item();
  const T value = load_given<T>(job.stored, max(source, ~source), job.is_single);
  job.values[item()] = conjugate_if(value, job.is_hermitian && source < 0);
}

// One round of Ruiz's scaling. It is skipped if the one before changed nothing.
template <class T>
struct ASHLAR_ARGUMENTS SystemScaling {
  SystemLines rows;
  T* values;
  u64* row_keys;
  u64* column_keys;  // zeros at first; absent if columns are scaled as their rows are
  double* scales;    // those of the rows, then those of the columns
  unsigned* changes;
  int round;

  __device__ bool is_skipped() const { return round > 0 && changes[round - 1] == 0; }
};

template <class T>
ASHLAR_FAMILY(256)
measure_system(const SystemScaling<T>& job) {
  if (job.is_skipped()) return;
  u64 largest = 0;
  job.rows.for_each_entry([&](int entry, int column) {
    const u64 key = size_bits(magnitude(job.values[entry]));
    largest = max(largest, key);
    if (job.column_keys && key > __ldcg(job.column_keys + column)) atomicMax(job.column_keys + column, key);
  });
  for (int distance = job.rows.lanes() / 2; distance > 0; distance /= 2)
    largest = max(largest, exchange(largest, distance));
  if (job.rows.is_first_lane()) job.row_keys[job.rows.line()] = largest;
}

// The power of two nearest to 1 that is within a factor of two of a size's reciprocal root.
__device__ inline double scaling_factor(u64 key) {
  const int exponent = int(key >> 52) - 1023;
  if (key == 0 || exponent > 1023) return 1;
  return __hiloint2double((1023 - (exponent < 0 ? exponent + 1 : exponent) / 2) << 20, 0);
}

template <class T>
ASHLAR_FAMILY(256)
scale_system(const SystemScaling<T>& job) {
  const i64 row = job.rows.line();
  if (job.is_skipped() || row >= job.rows.size) return;
  const u64* const column_keys = job.column_keys ? job.column_keys : job.row_keys;
  const double factors[2] = {scaling_factor(job.row_keys[row]), scaling_factor(column_keys[row])};
  job.rows.for_each_entry([&](int entry, int column) {
    const double factor = scaling_factor(column_keys[column]);
    if (factors[0] != 1 || factor != 1) job.values[entry] = scaled(scaled(job.values[entry], factors[0]), factor);
  });
  if (!job.rows.is_first_lane()) return;
  for (int side = 0; side < 2; ++side) {
    double& scale = job.scales[side * i64(job.rows.size) + row];
    scale = (job.round == 0 ? 1 : scale) * factors[side];
  }
  if ((factors[0] != 1 || factors[1] != 1) && __ldcg(job.changes + job.round) == 0)
    atomicOr(job.changes + job.round, 1);
}

template <class T>
struct ASHLAR_ARGUMENTS SystemCheck {
  SystemLines rows;
  const T* values;
  double slack;
  Flag needs_symmetry, is_hermitian;
  u64* firsts;  // the complements of the first entry that is not finite, and of the first that differs from its mirror
};

template <class T>
ASHLAR_FAMILY(256)
check_system(const SystemCheck<T>& job) {
  const SystemLines& rows = job.rows;
  rows.for_each_entry([&](int entry, int column) {
    const T value = job.values[entry];
    if (!is_finite(value)) atomicMax(job.firsts, ~u64(entry));
    if (!job.needs_symmetry) return;
    const int end = rows.offsets[column + 1];
    const int mirror = lower_bound(rows.indices, rows.offsets[column], end, rows.line());
    const T across = mirror < end && rows.indices[mirror] == rows.line() ? job.values[mirror] : T{};
    if (magnitude(value + -conjugate_if(across, job.is_hermitian)) > job.slack) atomicMax(job.firsts + 1, ~u64(entry));
  });
}

template <class T>
struct ASHLAR_ARGUMENTS SystemScatter {
  SystemLines rows;
  const T* values;
  const int* row_positions;
  const int* column_positions;
  const int* front_at;
  FrontTree tree;
  FrontValues<T> fronts;
  Flag takes_real_part;
};

// Puts the entries in their places in factors that hold zeros.
template <class T>
ASHLAR_FAMILY(256)
scatter_system(const SystemScatter<T>& job) {
  job.rows.for_each_entry([&](int entry, int index) {
    const int positions[2] = {job.row_positions[job.rows.line()], job.column_positions[index]};
    const int side = positions[0] < positions[1];
    if (side >= job.fronts.sides) return;
    const int earlier = min(positions[0], positions[1]), later = max(positions[0], positions[1]);
    const FrontLayout front = job.tree.fronts[job.front_at[earlier]];
    const int column = earlier - front.first;
    const int row = later - front.first < front.pivots ? later - front.first
                                                       : front.pivots + lower_bound(job.tree.borders + front.border, 0,
                                                                                    front.rows - front.pivots, later);
    const int panel = column / kFrontTile;
    const i64 place = front.place(row, panel) + i64(column % kFrontTile) * front.height(panel);
    const T value = job.values[entry];
    job.fronts.factors[side * job.fronts.side_factors + place] = job.takes_real_part ? real_part(value) : value;
  });
}

// The caller's vectors, and the scaled ones.
template <class T>
struct ASHLAR_ARGUMENTS SystemVectors {
  const char* given;  // absent for noise
  char* results;
  i64 stride;
  T* scaled_vectors;
  const double* scales;
  i64 size;
  int count;
  Flag is_single, is_conjugated;
};

template <class T>
ASHLAR_FAMILY(256)
load_right_sides(const SystemVectors<T>& job) {
  const i64 row = item();
  if (row >= job.size) return;
  if (!job.given) {
    u64 bits = (row + 1) * 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    job.scaled_vectors[row] = from_real<T>(i64(bits ^ bits >> 31) * 0x1p-63);
    return;
  }
  for (int r = 0; r < job.count; ++r) {
    const T value = conjugate_if(load_given<T>(job.given, r * job.stride + row, job.is_single), job.is_conjugated);
    job.scaled_vectors[r * job.size + row] =
        is_finite(value) ? scaled(value, job.scales[row]) : from_real<T>(__longlong_as_double(-1));
  }
}

template <class T>
ASHLAR_FAMILY(256)
store_solutions(const SystemVectors<T>& job) {
  const i64 row = item();
  if (row >= job.size) return;
  for (int r = 0; r < job.count; ++r) {
    const T value = scaled(conjugate_if(job.scaled_vectors[r * job.size + row], job.is_conjugated), job.scales[row]);
    if (job.is_single) {
      from_wide(reinterpret_cast<typename SingleOf<T>::Type*>(job.results)[r * job.stride + row], to_wide(value));
    } else {
      reinterpret_cast<T*>(job.results)[r * job.stride + row] = value;
    }
  }
}

template <class T>
struct ASHLAR_ARGUMENTS SystemCorrection {
  const T* solved;  // by positions, with `width` right-hand sides together
  const int* positions;
  i64 size;
  int width;
  unsigned columns;  // a bit for each that takes part
  Flag is_first;
  T* x;
};

template <class T>
ASHLAR_FAMILY(256)
correct_solutions(const SystemCorrection<T>& job) {
  if (item() >= job.size) return;
  const T* const solved = job.solved + i64(job.positions[item()]) * job.width;
  for (int r = 0; r < job.width; ++r) {
    if ((job.columns >> r & 1) == 0) continue;
    T& x = job.x[r * job.size + item()];
    x = (job.is_first ? T{} : x) + solved[r];
  }
}

template <class T>
struct ASHLAR_ARGUMENTS SystemResidual {
  SystemLines lines;
  const T* values;
  const T* b;
  const T* x;
  const double* scales;  // those of the unknowns
  int count;
  T* r;
  u64* sizes;
};

template <class T>
ASHLAR_FAMILY(256)
find_residuals(const SystemResidual<T>& job) {
  const SystemLines& lines = job.lines;
  for (int r = 0; r < job.count; ++r) {
    const i64 first = r * i64(lines.size);
    T product{};
    double terms = 0;
    lines.for_each_entry([&](int entry, int index) {
      const T value = job.values[lines.source(entry)], known = job.x[first + index];
      product = multiply_add(value, known, product);
      terms = fma(magnitude(value), magnitude(known), terms);
    });
    product = sum_lanes(product, lines.lanes());
    terms = sum_lanes(terms, lines.lanes());
    double sizes[kSystemSizes] = {};
    if (lines.is_first_lane()) {
      const T b = job.b[first + lines.line()];
      const T residual = job.r[first + lines.line()] = b + -product;
      sizes[0] = magnitude(residual);
      sizes[1] = magnitude(job.x[first + lines.line()]);
      sizes[2] = magnitude(b);
      sizes[3] = terms + sizes[2];
      sizes[4] = sizes[0] / fmax(sizes[3], kLeastTerms);
      sizes[5] = sizes[1] * job.scales[lines.line()];
    }
#pragma unroll
    for (int i = 0; i < kSystemSizes; ++i) {
      u64* const largest = job.sizes + r * kSystemSizes + i;
      if (__any_sync(kAllLanes, size_bits(sizes[i]) > __ldca(largest))) raise_largest(largest, size_bits(sizes[i]));
    }
  }
}

}  // namespace ashlar
