// Inverts the diagonal blocks of a level, as src/solvers/multigrid/diagonal.rs describes. A thread takes a node.
#pragma once

#include "multigrid/nodes.cuh"

namespace ashlar {

// Each is a maximum over the pivots.
struct ASHLAR_DATA PivotSummary {
  unsigned least_share;  // the complement of a size key
  unsigned has_wrong_sign;
};

// `PivotRules` on the host explains these.
struct ASHLAR_DATA PivotLimits {
  double sign, noise, wrong_sign_noise;
};

template <class T>
struct ASHLAR_ARGUMENTS DiagonalInverse {
  NodeRows rows;
  const T* values;
  const double* sizes;
  const double* weights;
  const double* couplings;
  int block_dim;
  Flag is_finest, is_hermitian;
  PivotLimits limits;
  double inflation, empty_inverse;
  T* blocks;
  T* inverses;
  PivotSummary* summary;
};

// Nodes have at most `kMost` unknowns. With one, the loops vanish.
template <int kMost, class T>
__device__ inline PivotSummary invert_node(const DiagonalInverse<T>& p, i64 node) {
  const int n = kMost == 1 ? 1 : p.block_dim;
  const i64 own = p.rows.find(node, node);
  T* const block = p.blocks + node * n * n;
  T a[kMost * kMost];
  for (int i = 0; i < n * n; ++i) a[i] = own < 0 ? T{} : p.values[own * n * n + i];
  for (int r = 0; r < n && !p.is_hermitian; ++r) {
    const Wide entry = to_wide(a[r * (n + 1)]);
    const double lack = p.inflation * p.couplings[node * n + r] - fmax(p.limits.sign * entry.re, fabs(entry.im));
    if (lack > 0 && p.weights[node * n + r] != 0) a[r * (n + 1)] = a[r * (n + 1)] + from_real<T>(p.limits.sign * lack);
  }
  for (int i = 0; i < n * n; ++i) block[i] = a[i];

  PivotSummary found = {};
  for (int k = 0; k < n; ++k) {
    const T pivot = a[k * (n + 1)];
    const double size = p.sizes[node * n + k], share = modulus(pivot) / size;
    const bool has_sign = p.is_hermitian && (!p.is_finest || p.weights[node * n + k] != 0);
    const bool is_wrong = has_sign && p.limits.sign * to_wide(pivot).re < 0;
    if (size == 0 || share <= (is_wrong ? p.limits.wrong_sign_noise : p.limits.noise)) {
      for (int i = 0; i < n; ++i) a[k * n + i] = a[i * n + k] = T{};
      if (p.is_finest && size == 0) a[k * (n + 1)] = from_real<T>(p.empty_inverse);
      continue;
    }
    found.least_share = max(found.least_share, ~size_key(share));
    found.has_wrong_sign |= is_wrong;

    // One step of Gauss-Jordan elimination, in place.
    const T reciprocal = from_real<T>(1) / pivot;
    a[k * (n + 1)] = from_real<T>(1);
    for (int c = 0; c < n; ++c) a[k * n + c] = a[k * n + c] * reciprocal;
    for (int r = 0; r < n; ++r) {
      if (r == k) continue;
      const T factor = -a[r * n + k];
      a[r * n + k] = T{};
      for (int c = 0; c < n; ++c) a[r * n + c] = multiply_add(factor, a[k * n + c], a[r * n + c]);
    }
  }
  for (int i = 0; i < n * n; ++i) p.inverses[node * n * n + i] = a[i];
  return found;
}

template <class T>
ASHLAR_FAMILY(256)
invert_nodes(const DiagonalInverse<T>& p) {
  PivotSummary found = {};
  if (item() < p.rows.nodes)
    found = p.block_dim == 1 ? invert_node<1>(p, item()) : invert_node<kLargestNode>(p, item());
  raise_maxima(p.summary, found);
}

}  // namespace ashlar
