// The CSR product as one instance of the light segmented reduction.
//
// With a warp on each of many long rows, the warps of a multiprocessor sweep x side by side and share
// what L1 holds of it.
#pragma once

#include "common/load.cuh"
#include "common/overlap.cuh"
#include "segments/light.cuh"
#include "spmv/product.cuh"

namespace ashlar {

template <class T>
ASHLAR_FAMILY(256)
spmv_light(const Product<T>& p) {
  admit_next_kernel();
  await_earlier_kernels();
  const auto fetch = [&](int, int, int entry) {
    Run<T, 1> a;
    load_run<Reuse::Streaming>(a, p.values + entry);
    return widen(a.at[0]) * widen(p.x[__ldcs(p.columns + entry)]);
  };
  reduce_segments<sizeof(T) <= 8 ? 8 : 4>(
      p.offsets, 0, p.block_rows, p.lanes, Sum<T>{}, fetch, [](Sum<T> a, Sum<T> b) { return a + b; },
      [&](int row, Sum<T> sum) { update(p, row, sum); });
}

}  // namespace ashlar
