// C = alpha A B + beta C on tensor cores, for 16-bit blocks whose sides are multiples of 16. It needs sm_80.
//
// Four warps take M rows of a block row and 128 columns of B, 32 each. The row is a sequence of slices of 16
// columns. Two slices and their rows of B make a stage, and asynchronous copies keep several stages on their
// way to shared memory. Sums are single, and run in the order of the slices.
#pragma once

#include "common/memory.cuh"
#include "common/warp.cuh"
#include "spmm/product.cuh"

namespace ashlar {

#if __CUDA_ARCH__ >= 800
// Copies so many of 16 bytes, and zeroes the rest.
__device__ inline void copy_async(unsigned to, const void* from, int bytes) {
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(to), "l"(from), "r"(bytes) : "memory");
}

template <bool kTransposed>
__device__ inline void load_fragments(unsigned (&to)[4], unsigned from) {
  if (kTransposed) {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3])
                 : "r"(from)
                 : "memory");
  } else {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3])
                 : "r"(from)
                 : "memory");
  }
}

#define ASHLAR_MMA(Type, name)                                                                        \
  __device__ inline void multiply_fragments(Type, float (&c)[4], const unsigned (&a)[4], unsigned b0, \
                                            unsigned b1) {                                            \
    asm("mma.sync.aligned.m16n8k16.row.col.f32." name "." name                                        \
        ".f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"                        \
        : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])                                              \
        : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1));                              \
  }
ASHLAR_MMA(Half, "f16")
ASHLAR_MMA(BFloat16, "bf16")
#endif

// A's values and B's rows start on multiples of 16 bytes.
template <class T, int M>
__device__ inline void spmm_tensor(const DenseProduct<T>& p) {
#if __CUDA_ARCH__ >= 800
  // Lines in shared memory are padded by 16 bytes, which keeps the banks of eight of them apart.
  constexpr int kColumns = 128, kSlices = 2, kStages = M == 64 ? 3 : 4, kBLine = 2 * kColumns + 16;
  constexpr int kSliceBytes = 16 * kBLine + 48 * M, kStageBytes = kSlices * kSliceBytes;
  __shared__ __align__(16) char memory[kStages * kStageBytes];
  const unsigned base = __cvta_generic_to_shared(memory), slabs = (unsigned(p.n) + kColumns - 1) / kColumns;
  const unsigned strips = p.height / M, per_block = p.width / 16, strip = blockIdx.x / slabs;
  const int left = blockIdx.x % slabs * kColumns, row = strip / strips, top = strip % strips * M;
  const int lane = threadIdx.x % kWarp, warp = threadIdx.x / kWarp, end = p.offsets[row + 1];
  const bool by_rows = p.col_step == 1;

  // What this thread copies of each slice: two parts of B, and one of A.
  const int b_column = threadIdx.x % 16 * 8, b_bytes = 2 * max(0, min(p.n - left - b_column, 8));
  const T* const from_b = p.b + u64(threadIdx.x / 16) * p.b_stride + (b_bytes > 0 ? left + b_column : 0);
  const unsigned to_b = base + threadIdx.x / 16 * kBLine + 2 * b_column;
  const int a_line = threadIdx.x / (by_rows ? 2 : M / 8), a_part = threadIdx.x % (by_rows ? 2 : M / 8);
  const T* const from_a =
      p.values + i64(top) * p.row_step + i64(a_line) * (by_rows ? p.width : p.height) + 8 * a_part;
  const unsigned to_a = base + 16 * kBLine + a_line * (by_rows ? 48 : 2 * M + 16) + 16 * a_part;

  int block = p.offsets[row], slice = 0, column = block < end ? p.columns[block] : 0;
  const i64 stages = (i64(end - block) * per_block + kSlices - 1) / kSlices;
  const auto fetch = [&](int stage) {
    if (block < end) {
#pragma unroll
      for (int s = 0; s < kSlices; ++s) {
        // Past the row's end both sides are zeros.
        const bool exists = block < end;
        const unsigned to = stage * kStageBytes + s * kSliceBytes;
        const T* const b = from_b + u64(unsigned(column * p.width + 16 * slice)) * p.b_stride;
        copy_async(to_b + to, b, exists ? b_bytes : 0);
        copy_async(to_b + to + 8 * kBLine, b + u64(8) * p.b_stride, exists ? b_bytes : 0);
        const i64 a = i64(min(block, end - 1)) * p.height * p.width + i64(16 * slice) * p.col_step;
        if (threadIdx.x < 2 * M) copy_async(to_a + to, from_a + a, exists ? 16 : 0);
        if (exists && ++slice == per_block) {
          slice = 0;
          if (++block < end) column = p.columns[block];
        }
      }
    }
    asm volatile("cp.async.commit_group;" ::: "memory");
  };

  const unsigned b_fragment = base + lane % 16 * kBLine + 2 * (32 * warp + lane / 16 * 8);
  const unsigned a_fragment = base + 16 * kBLine +
                              (by_rows ? lane % 16 * 48 + lane / 16 * 16
                                       : (lane / 16 * 8 + lane % 8) * (2 * M + 16) + lane / 8 % 2 * 16);
  float sums[M / 16][4][4] = {};
  for (int stage = 0; stage < kStages - 1; ++stage) fetch(stage);
  int stage = 0;
  for (i64 done = 0; done < stages; ++done, stage = stage + 1 == kStages ? 0 : stage + 1) {
    asm volatile("cp.async.wait_group %0;" ::"n"(kStages - 2) : "memory");
    __syncthreads();
    fetch(stage == 0 ? kStages - 1 : stage - 1);
#pragma unroll
    for (int s = 0; s < kSlices; ++s) {
      const unsigned from = stage * kStageBytes + s * kSliceBytes;
      unsigned a[4], b[2][4];
      load_fragments<true>(b[0], b_fragment + from);
      load_fragments<true>(b[1], b_fragment + from + 32);
#pragma unroll
      for (int m = 0; m < M / 16; ++m) {
        if (by_rows) {
          load_fragments<false>(a, a_fragment + from + m * 16 * 48);
        } else {
          load_fragments<true>(a, a_fragment + from + m * 32);
        }
#pragma unroll
        for (int j = 0; j < 4; ++j)
          multiply_fragments(T{}, sums[m][j], a, b[j / 2][j % 2 * 2], b[j / 2][j % 2 * 2 + 1]);
      }
    }
  }

  // The sums pass through shared memory, so that stores are contiguous in either layout of C.
  float* const tile = reinterpret_cast<float*>(memory);
  __syncthreads();
#pragma unroll
  for (int i = 0; i < M; ++i) {
    const int m = i / 16, j = i / 4 % 4, k = i % 4;
    tile[(16 * m + lane / 4 + k / 2 * 8) * (kColumns + 1) + 32 * warp + 8 * j + lane % 4 * 2 + k % 2] =
        sums[m][j][k];
  }
  __syncthreads();
#pragma unroll 4
  for (unsigned i = threadIdx.x; i < M * kColumns; i += 4 * kWarp) {
    const int r = p.c_col_step == 1 ? i / kColumns : i % M, c = p.c_col_step == 1 ? i % kColumns : i / M;
    if (c < p.n - left)
      store_result(p, i64(row) * p.height + top + r, left + c, tile[r * (kColumns + 1) + c]);
  }
#endif
}

}  // namespace ashlar
