// C = alpha A B + beta C on tensor cores, for blocks whose dimensions are multiples of 16. It needs sm_80.
//
// A thread block takes M rows of a block row, and each of its warps 128 bytes of B's columns. Sums run in the
// order of the blocks. A's values and B's rows start on multiples of 16 bytes. Floats are rounded to TF32.
#pragma once

#include "spmm/product.cuh"
#if __CUDA_ARCH__ >= 800
#include "spmm/tensor_warps.cuh"
#endif
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
#include "spmm/tensor_groups.cuh"
#endif

namespace ashlar {

template <class T, int M, int K>
__device__ inline void spmm_tensor(const DenseProduct<T>& p) {
#if __CUDA_ARCH__ >= 800
  const TensorStages<T, M, K> stages(p);
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
  // On an H200, groups were 1.3 times as fast as warps on 64 rows, and no faster on 32.
  if constexpr (M == 64) {
    if (p.allow_groups && blockDim.x % (4 * kWarp) == 0)
      return p.col_step == 1 ? multiply_by_groups<true>(stages) : multiply_by_groups<false>(stages);
  }
#endif
  multiply_by_warps(stages);
#endif
}

}  // namespace ashlar
