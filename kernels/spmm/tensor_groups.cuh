// Tensor-core products by groups of four warps, with Hopper's wgmma, for 16-bit strips of 64 rows.
//
// A group forms the transposed product of the slice and each of its warps' lines of B, straight from shared
// memory.
#pragma once

#include "spmm/tensor_stages.cuh"

namespace ashlar {

#define ASHLAR_FOUR(i) "+f"(c[i]), "+f"(c[i + 1]), "+f"(c[i + 2]), "+f"(c[i + 3])
#define ASHLAR_WGMMA(Type, name)                                                                                      \
  template <bool kByRows>                                                                                             \
  __device__ inline void multiply_tiles(Type, float (&c)[32], u64 b, u64 a) {                                         \
    asm volatile("wgmma.mma_async.sync.aligned.m64n64k16.f32." name "." name                                          \
                 " {%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, %16, %17, %18,"             \
                 " %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31},"                                 \
                 " %32, %33, 1, 1, 1, 1, %34;"                                                                        \
                 : ASHLAR_FOUR(0), ASHLAR_FOUR(4), ASHLAR_FOUR(8), ASHLAR_FOUR(12), ASHLAR_FOUR(16), ASHLAR_FOUR(20), \
                   ASHLAR_FOUR(24), ASHLAR_FOUR(28)                                                                   \
                 : "l"(b), "l"(a), "n"(kByRows ? 0 : 1));                                                             \
  }
ASHLAR_WGMMA(Half, "f16")
ASHLAR_WGMMA(BFloat16, "bf16")

// Describes an operand by the bytes between its 8 x 8 tiles, along the sum and across it.
__device__ inline u64 tile_descriptor(unsigned address, unsigned along, unsigned across, bool is_swizzled) {
  return (address >> 4 & 0x3fff) | along << 12 | u64(across) << 28 | u64(is_swizzled) << 62;
}

template <bool kByRows, class T, int K>
__device__ inline void multiply_by_groups(const TensorStages<T, 64, K>& stages) {
  using Stages = TensorStages<T, 64, K>;
  constexpr int kAlong = kByRows ? 128 : 1024, kAcross = kByRows ? 16 * K : 128;
  const int lane = threadIdx.x % kWarp, warp = threadIdx.x / kWarp, first = warp / 4 * 4;
  float sums[4][32] = {};
  const auto start = [&](unsigned stage) {
    const unsigned a = __cvta_generic_to_shared(stages.memory) + stage,
                   b = a + Stages::kSliceBytes + first * Stages::kWarpBytes;
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
    __syncthreads();
    asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
#pragma unroll
    for (int i = 0; i < K / 4; ++i) {
      multiply_tiles<kByRows>(T{}, sums[i % 4],
                              tile_descriptor(b + i % 4 * Stages::kWarpBytes + i / 4 * 2048, 1024, 1024, true),
                              tile_descriptor(a + i / 4 * 2 * kAlong, kAlong, kAcross, false));
    }
    asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
  };
  stages.for_each(start, [](unsigned) { asm volatile("wgmma.wait_group.sync.aligned 0;" ::: "memory"); });
#pragma unroll
  for (int w = 0; w < 4; ++w) {
    stages.template store<64, 16>(0, (first + w) * 64 + warp % 4 * 16, [&](auto put) {
#pragma unroll
      for (int i = 0; i < 32; ++i) put(i / 4 * 8 + lane % 4 * 2 + i % 2, lane / 4 + i / 2 % 2 * 8, sums[w][i]);
    });
  }
}

}  // namespace ashlar
