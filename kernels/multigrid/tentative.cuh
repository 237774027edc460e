// Makes the modes orthogonal on each aggregate, as src/solvers/multigrid/tentative.rs describes.
#pragma once

#include "multigrid/nodes.cuh"

namespace ashlar {

template <class T>
struct ASHLAR_ARGUMENTS FinestModes {
  const T* given;  // if absent, each component of a node has a constant mode
  const double* weights;
  i64 unknowns;
  int mode_count;
  T* modes;
};

// A thread takes an entry.
template <class T>
ASHLAR_FAMILY(256)
start_modes(const FinestModes<T>& p) {
  if (item() >= p.unknowns * p.mode_count) return;
  const i64 unknown = p.mode_count == 1 ? item() : item() / p.mode_count;
  const bool is_own = p.mode_count == 1 || unknown % p.mode_count == item() % p.mode_count;
  p.modes[item()] = p.weights[unknown] == 0 ? T{} : p.given ? p.given[item()] : from_real<T>(is_own);
}

template <class T>
struct ASHLAR_ARGUMENTS ModeProducts {
  NodeRows restriction;  // each row holds an aggregate's nodes, among others
  const int* labels;
  const T* modes;
  const double* sizes;
  int block_dim, mode_count;
  Wide* products;
};

// A group of lanes takes a row of an aggregate's Gram matrix, from the diagonal on.
template <class T>
ASHLAR_FAMILY(256)
multiply_modes(const ModeProducts<T>& p) {
  using D = decltype(in_double(T{}));
  const int k = p.mode_count, lanes = 1 << p.restriction.lanes_log2, lane = threadIdx.x & (lanes - 1);
  const i64 task = item() >> p.restriction.lanes_log2;
  const bool exists = task < p.restriction.nodes * k;
  const unsigned aggregate = exists ? unsigned(task) / k : 0, mode = unsigned(task) % k;
  const unsigned end = exists ? p.restriction.offsets[aggregate + 1] : 0;
  D sums[kLargestNode] = {};
  for (unsigned block = p.restriction.offsets[aggregate] + lane; block < end; block += lanes) {
    const i64 node = p.restriction.columns[block];
    if (p.labels[node] != int(aggregate)) continue;
    for (i64 unknown = node * p.block_dim; unknown < (node + 1) * p.block_dim; ++unknown) {
      const T* const row = p.modes + unknown * k;
      const D left = scaled(p.sizes[unknown], conjugate(in_double(row[mode])));
#pragma unroll
      for (int c = 0; c < kLargestNode; ++c) {
        if (c >= k) break;
        sums[c] = multiply_add(left, in_double(row[c]), sums[c]);
      }
    }
  }
#pragma unroll
  for (int c = 0; c < kLargestNode; ++c) {
    if (c >= k) break;
    const D sum = sum_lanes(sums[c], lanes);
    if (exists && lane == 0) p.products[task * k + c] = to_wide(sum);
  }
}

template <class T>
struct ASHLAR_ARGUMENTS ModeFactors {
  Wide* products;  // each Gram matrix G = U* D U becomes U
  i64 aggregates;
  int mode_count;
  double least_pivot;
  T* coarse_modes;       // U
  T* combinations;       // its inverse
  double* coarse_sizes;  // D
};

// A thread takes an aggregate.
template <class T>
ASHLAR_FAMILY(256)
factorize_modes(const ModeFactors<T>& p) {
  if (item() >= p.aggregates) return;
  const int k = p.mode_count;
  Wide* const u = p.products + item() * k * k;
  double* const d = p.coarse_sizes + item() * k;
  for (int r = 0; r < k; ++r) {
    const double whole = u[r * (k + 1)].re;
    for (int above = 0; above < r; ++above) {
      const Wide factor = scaled(-d[above], conjugate(u[above * k + r]));
      for (int c = r; c < k; ++c) u[r * k + c] = multiply_add(factor, u[above * k + c], u[r * k + c]);
    }
    const double pivot = u[r * (k + 1)].re;
    const bool is_kept = pivot > p.least_pivot * whole;
    d[r] = is_kept ? pivot : 0;
    for (int c = 0; c < k; ++c) {
      u[r * k + c] = !is_kept || c < r ? Wide{} : c == r ? Wide{1, 0} : scaled(1 / pivot, u[r * k + c]);
      from_wide(p.coarse_modes[(item() * k + r) * k + c], u[r * k + c]);
    }
  }
  for (int c = 0; c < k; ++c) {
    Wide column[kLargestNode];
    for (int r = k - 1; r >= 0; --r) {
      column[r] = r == c ? u[c * (k + 1)] : Wide{};
      for (int q = r + 1; q <= c; ++q) column[r] = multiply_add(-u[r * k + q], column[q], column[r]);
      from_wide(p.combinations[(item() * k + r) * k + c], column[r]);
    }
  }
}

}  // namespace ashlar
