// Measures the rows of a level. src/solvers/multigrid/rows.rs says what the results mean.
// Threads meet only in maxima and in sums of integers, so their order does not matter.
#pragma once

#include "multigrid/nodes.cuh"

namespace ashlar {

// Each is a maximum over the rows.
struct ASHLAR_DATA RowSummary {
  unsigned dominance, largest_diagonal;  // size keys
  unsigned least_diagonal;               // the complement of a size key
  unsigned zero_pivot;                   // the complement of a row
  unsigned has_positive, has_negative, has_dense, has_released;
  unsigned length;  // in blocks
};

template <class T>
struct ASHLAR_ARGUMENTS RowCouplings {
  NodeRows rows;
  const T* values;
  const int* labels;  // only for new values
  int block_dim;
  double least_coupling;
  double* couplings;
  double* weights;
  double* sizes;  // only on the finest level
  RowSummary* summary;
};

template <class T>
__device__ inline bool has_entries(const RowCouplings<T>& p, int node, int r) {
  const int n = p.block_dim;
  for (i64 block = p.rows.offsets[node]; block < p.rows.offsets[node + 1]; ++block) {
    for (int c = 0; c < n; ++c) {
      if (!is_zero(p.values[(block * n + r) * n + c])) return true;
    }
  }
  return false;
}

// Whether the moduli off the diagonal of a row add up to enough, once the matrix has a unit diagonal.
template <class T>
__device__ inline bool is_coupled_when_scaled(const RowCouplings<T>& p, int node, int r, double size) {
  const int n = p.block_dim;
  const double least = p.least_coupling * sqrt(size);
  double sum = 0;
  for (i64 block = p.rows.offsets[node]; block < p.rows.offsets[node + 1] && sum <= least; ++block) {
    const int other = p.rows.columns[block];
    const i64 diagonal = p.rows.find(other, other);
    for (int c = 0; c < n && diagonal >= 0; ++c) {
      const double its_size = modulus(p.values[(diagonal * n + c) * n + c]);
      if (its_size > 0 && (other != node || c != r))
        sum += modulus(p.values[(block * n + r) * n + c]) * rsqrt(its_size);
    }
  }
  return sum > least;
}

template <class T>
ASHLAR_FAMILY(256)
measure_couplings(const RowCouplings<T>& p) {
  const RowShare row = p.rows.share();
  const int n = p.block_dim;
  RowSummary found = {};
  found.has_dense = row.is_dense;
  found.length = p.rows.offsets[row.node + 1] - p.rows.offsets[row.node];
  for (int r = 0; r < n; ++r) {
    double coupling = 0;
    T diagonal{};
    for (unsigned block = row.first; block < row.end; block += row.lanes) {
      const T value = p.values[(i64(block) * n + r) * n + r];
      if (p.rows.columns[block] == row.node) {
        diagonal = value;
      } else {
        coupling += modulus(value);
      }
    }
    coupling = sum_lanes(coupling, row.lanes);
    diagonal = sum_lanes(diagonal, row.lanes);
    if (!row.leads) continue;
    if (row.is_dense) {
      const i64 own = p.rows.find(row.node, row.node);
      if (own >= 0) diagonal = p.values[(own * n + r) * n + r];
    }

    const i64 unknown = i64(row.node) * n + r;
    const double size = modulus(diagonal);
    const bool is_coupled = size > 0 && !row.is_dense &&
                            (coupling > p.least_coupling * size || is_coupled_when_scaled(p, row.node, r, size));
    p.couplings[unknown] = coupling;
    p.weights[unknown] = is_coupled ? rsqrt(size) : 0;
    if (p.sizes) p.sizes[unknown] = size;
    if (size != 0) {
      found.dominance = max(found.dominance, size_key(coupling / size));
      found.largest_diagonal = max(found.largest_diagonal, size_key(size));
      found.least_diagonal = max(found.least_diagonal, ~size_key(size));
    } else if (p.sizes && has_entries(p, row.node, r)) {
      found.zero_pivot = max(found.zero_pivot, ~unsigned(unknown));
    }
    found.has_released |= is_coupled && p.labels && p.labels[row.node] == kUncoupled;
    found.has_positive |= is_coupled && to_wide(diagonal).re > 0;
    found.has_negative |= is_coupled && to_wide(diagonal).re < 0;
  }
  raise_maxima(p.summary, found);
}

}  // namespace ashlar
