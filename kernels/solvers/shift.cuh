// The shift that makes an incomplete factorisation definite. src/solvers/preconditioners/shift.rs describes it.
// A thread takes one diagonal block. Threads meet only in setting flags.
#pragma once

#include "common/arithmetic.cuh"
#include "common/items.cuh"

namespace ashlar {

template <class T>
struct ASHLAR_ARGUMENTS DiagonalBlocks {
  const int* places;
  const T* original;
  T* values;
  unsigned* flags;  // zeros at first: the fields of `Pivots`, in order
  double factor;    // of the shift, or of the least pivot
  i64 blocks, block_dim;
};

template <class T>
ASHLAR_FAMILY(256)
shift_diagonal(const DiagonalBlocks<T>& p) {
  if (item() >= p.blocks) return;
  T factor;
  from_wide(factor, {p.factor, 0});
  T* const block = p.values + p.places[item()] * p.block_dim * p.block_dim;
  for (i64 k = 0; k < p.block_dim; ++k) block[k * (p.block_dim + 1)] = factor * block[k * (p.block_dim + 1)];
}

// It eliminates within each block, which uses the values up.
template <class T>
ASHLAR_FAMILY(256)
inspect_pivots(const DiagonalBlocks<T>& p) {
  if (item() >= p.blocks) return;
  const i64 n = p.block_dim, start = p.places[item()] * n * n;
  T* const a = p.values + start;
  for (i64 k = 0; k < n; ++k) {
    const double diagonal = to_wide(p.original[start + k * (n + 1)]).re;
    const T pivot = a[k * (n + 1)];
    if (diagonal == 0 && is_zero(pivot)) continue;
    if (!(to_wide(pivot).re / diagonal > p.factor)) p.flags[0] = 1;
    if (diagonal >= 0) p.flags[1] = 1;
    if (diagonal <= 0) p.flags[2] = 1;
    for (i64 r = k + 1; r < n; ++r) {
      const T multiplier = a[r * n + k] / pivot;
      for (i64 c = k + 1; c < n; ++c) a[r * n + c] = multiply_add(-multiplier, a[k * n + c], a[r * n + c]);
    }
  }
}

}  // namespace ashlar
