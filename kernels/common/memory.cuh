// Wide loads and stores of short runs of elements.
#pragma once

#include "common/scalar.cuh"

namespace ashlar {

// The widest access, in bytes, that is aligned at every multiple of `bytes` from a 16-byte boundary.
__host__ __device__ constexpr int widest_access(int bytes) {
  return bytes % 16 == 0 ? 16 : bytes % 8 == 0 ? 8 : bytes % 4 == 0 ? 4 : 2;
}

template <int Bytes>
struct WordOf;
template <>
struct WordOf<2> {
  using Type = unsigned short;
};
template <>
struct WordOf<4> {
  using Type = unsigned;
};
template <>
struct WordOf<8> {
  using Type = uint2;
};
template <>
struct WordOf<16> {
  using Type = uint4;
};

// N elements in registers. Index it with compile-time constants only.
template <class T, int N>
struct Run {
  T at[N];
};

// Streaming marks data that is read once, so that it does not push reused data out of the caches.
enum class Reuse { Cached, Streaming };

template <int Width, Reuse kReuse, class T, int N>
__device__ inline void load_words(Run<T, N>& run, const T* from) {
  using Word = typename WordOf<Width>::Type;
  constexpr int kWords = sizeof(run) / Width;
  Word words[kWords];
#pragma unroll
  for (int i = 0; i < kWords; ++i) {
    const Word* word = reinterpret_cast<const Word*>(from) + i;
    words[i] = kReuse == Reuse::Streaming ? __ldcs(word) : *word;
  }
  memcpy(&run, words, sizeof(run));
}

// `aligned` says that `from` is a multiple of the run's size past a 16-byte boundary.
template <Reuse kReuse = Reuse::Cached, class T, int N>
__device__ inline void load_run(Run<T, N>& run, const T* from, bool aligned = true) {
  if (aligned) {
    load_words<widest_access(sizeof(run)), kReuse>(run, from);
  } else {
    load_words<sizeof(T), kReuse>(run, from);
  }
}

// `to` is a multiple of the run's size past a 16-byte boundary.
template <class T, int N>
__device__ inline void store_run(T* to, const Run<T, N>& run) {
  using Word = typename WordOf<widest_access(sizeof(run))>::Type;
  constexpr int kWords = sizeof(run) / sizeof(Word);
  Word words[kWords];
  memcpy(words, &run, sizeof(run));
#pragma unroll
  for (int i = 0; i < kWords; ++i) reinterpret_cast<Word*>(to)[i] = words[i];
}

// Moves element i to i ^ mask with selects alone. N is a power of two above the mask.
template <class T, int N>
__device__ inline void swizzle(Run<T, N>& run, int mask) {
#pragma unroll
  for (int bit = 1; bit < N; bit *= 2) {
    const Run<T, N> before = run;
#pragma unroll
    for (int i = 0; i < N; ++i) run.at[i] = mask & bit ? before.at[i ^ bit] : before.at[i];
  }
}

// Starts a cache line on its way to L2.
__device__ inline void prefetch(const void* address) { asm volatile("prefetch.global.L2 [%0];" ::"l"(address)); }

// The same for each line of some items. A whole warp makes the call.
template <class T>
__device__ inline void prefetch_by_warp(const T* first, int count) {
  constexpr int kLanes = 32, kLine = 128 / sizeof(T);
#pragma unroll 1
  for (int at = threadIdx.x % kLanes * kLine; at < count; at += kLanes * kLine) prefetch(first + at);
}

__device__ inline bool is_aligned(const void* pointer) { return reinterpret_cast<u64>(pointer) % 16 == 0; }

// A pointer to shared memory, as instructions take it.
__device__ inline unsigned shared_address(const void* pointer) { return __cvta_generic_to_shared(pointer); }

// The thread block's dynamic shared memory.
__device__ inline char* shared_memory() {
  extern __shared__ __align__(128) char memory[];
  return memory;
}

}  // namespace ashlar
