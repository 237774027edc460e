// Copies a range of a global array to shared memory while the threads do other work: with one bulk
// copy on Hopper and later, and with 16-byte copies by all threads elsewhere. It never reads outside
// the array. Each stage is used once.
#pragma once

#include "common/memory.cuh"

// Where a bulk copy goes. With `shared::cluster`, a GeForce Blackwell runs the copy as a call into the
// driver. Compilers before 12.8 know only that form, so they use it in Hopper's machine code and nowhere
// else.
#if __CUDA_ARCH__ >= 900 && 100 * __CUDACC_VER_MAJOR__ + __CUDACC_VER_MINOR__ >= 1208
#define ASHLAR_BULK_DESTINATION "shared::cta"
#elif defined(__CUDA_ARCH_FEAT_SM90_ALL)
#define ASHLAR_BULK_DESTINATION "shared::cluster"
#endif

namespace ashlar {

// A copy starts at a multiple of this many bytes from the array's start. On an H100, starting on a
// cache line rather than on 16 bytes made products 2 to 4% faster.
constexpr int kStageGrain = 128;

// The copy follows a header that holds the barrier.
constexpr int kStageHeader = 128;

// The shared memory that a stage of `bytes` occupies. Mirrored by `STAGE_OVERHEAD` on the host.
__device__ inline int stage_size(int bytes) { return kStageHeader + kStageGrain + (bytes + 15) / 16 * 16; }

template <class T>
class Stage {
 public:
  // Starts copying `count` elements from `array[first]` on, of `length` in all, to `memory`.
  // An element keeps its offset from a 16-byte boundary as if the array began on one.
  __device__ Stage(char* memory, const T* array, i64 length, i64 first, int count, bool allow_bulk)
      : barrier_(shared_address(memory)) {
    constexpr int kGrain = kStageGrain / sizeof(T);
    constexpr int kWord = 16 / sizeof(T);
    const int lead = first % kGrain;
    T* const to = reinterpret_cast<T*>(memory + kStageHeader);
    const T* const from = array + (first - lead);
    const int wanted = count > 0 ? lead + count : 0;
    const int available = min(length - (first - lead), i64(wanted + kWord - 1));
    const int wide = is_aligned(array) ? available / kWord * kWord : 0;
    data_ = to + lead;
#ifdef ASHLAR_BULK_DESTINATION
    bulk_ = allow_bulk && wide > 0;
#endif
    if (!bulk_) {
      copy_words(to, from, wide * sizeof(T) / 16);
    } else if (threadIdx.x == 0) {
      copy_bulk(to, from, wide * sizeof(T));
    }
    if (wide < wanted) {
#pragma unroll 4
      for (int i = wide + threadIdx.x; i < wanted; i += blockDim.x) to[i] = from[i];
    }
  }

  // Synchronises the thread block and returns the copy of `array[first]`.
  __device__ const T* wait() const {
#if __CUDA_ARCH__ >= 800
    if (!bulk_) asm volatile("cp.async.wait_all;" ::: "memory");
#endif
    __syncthreads();
#ifdef ASHLAR_BULK_DESTINATION
    for (unsigned done = !bulk_; !done;) {
      asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared::cta.b64 p, [%1], 0; selp.u32 %0, 1, 0, p; }"
                   : "=r"(done)
                   : "r"(barrier_)
                   : "memory");
    }
#endif
    return data_;
  }

 private:
  __device__ static void copy_words(T* to, const T* from, int words) {
    uint4* const target = reinterpret_cast<uint4*>(to);
    const uint4* const source = reinterpret_cast<const uint4*>(from);
#pragma unroll 4
    for (int i = threadIdx.x; i < words; i += blockDim.x) {
#if __CUDA_ARCH__ >= 800
      asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(shared_address(target + i)), "l"(source + i)
                   : "memory");
#else
      target[i] = __ldcs(source + i);
#endif
    }
  }

  // The data is read once, so it is marked to leave L2 first and the vectors stay there: up to 8% on an H100.
  __device__ void copy_bulk(T* to, const T* from, unsigned bytes) const {
#ifdef ASHLAR_BULK_DESTINATION
    u64 policy;
    asm("createpolicy.fractional.L2::evict_first.b64 %0;" : "=l"(policy));
    asm volatile(
        "mbarrier.init.shared::cta.b64 [%0], 1;"
        "fence.proxy.async.shared::cta;"
        "mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;"
        "cp.async.bulk." ASHLAR_BULK_DESTINATION
        ".global.mbarrier::complete_tx::bytes.L2::cache_hint"
        " [%2], [%3], %1, [%0], %4;" ::"r"(barrier_),
        "r"(bytes), "r"(shared_address(to)), "l"(from), "l"(policy)
        : "memory");
#endif
  }

  const T* data_;
  unsigned barrier_;
  bool bulk_ = false;
};

}  // namespace ashlar
