// Copies of single elements from global to shared memory. From Ampere on, they pass through no register and nothing
// waits for them.
#pragma once

#include "common/memory.cuh"

namespace ashlar {

template <class T>
__device__ inline void start_copy(T* to, const T* from) {
#if __CUDA_ARCH__ >= 800
  if constexpr (sizeof(T) >= 4) {
    asm volatile("cp.async.ca.shared.global [%0], [%1], %2;" ::"r"(shared_address(to)), "l"(from), "n"(sizeof(T))
                 : "memory");
  } else {
    *to = *from;
  }
#else
  *to = *from;
#endif
}

// Completes this thread's copies. Other threads see them after a barrier.
__device__ inline void await_copies() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_all;" ::: "memory");
#endif
}

}  // namespace ashlar
