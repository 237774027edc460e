// Loads from global memory with a chosen cache behaviour.
#pragma once

#include "common/memory.cuh"

namespace ashlar {

enum class Load { Default, Ca, Cg, Cs, Cv, Ldg, Volatile };

#define ASHLAR_LOAD(modifier, instruction)                                                             \
  if constexpr (kLoad == Load::modifier) {                                                             \
    if constexpr (sizeof(T) == 2) asm volatile(instruction ".b16 %0, [%1];" : "=h"(word) : "l"(from)); \
    if constexpr (sizeof(T) == 4) asm volatile(instruction ".b32 %0, [%1];" : "=r"(word) : "l"(from)); \
    if constexpr (sizeof(T) == 8)                                                                      \
      asm volatile(instruction ".v2.b32 {%0, %1}, [%2];" : "=r"(word.x), "=r"(word.y) : "l"(from));    \
    if constexpr (sizeof(T) == 16)                                                                     \
      asm volatile(instruction ".v4.b32 {%0, %1, %2, %3}, [%4];"                                       \
                   : "=r"(word.x), "=r"(word.y), "=r"(word.z), "=r"(word.w)                            \
                   : "l"(from));                                                                       \
  }

template <Load kLoad, class T>
__device__ inline T load(const T* from) {
  if constexpr (kLoad == Load::Default) {
    return *from;
  } else {
    typename WordOf<sizeof(T)>::Type word;
    ASHLAR_LOAD(Ca, "ld.global.ca")
    ASHLAR_LOAD(Cg, "ld.global.cg")
    ASHLAR_LOAD(Cs, "ld.global.cs")
    ASHLAR_LOAD(Cv, "ld.global.cv")
    ASHLAR_LOAD(Ldg, "ld.global.nc")
    ASHLAR_LOAD(Volatile, "ld.volatile.global")
    T value;
    memcpy(&value, &word, sizeof(T));
    return value;
  }
}

#undef ASHLAR_LOAD

}  // namespace ashlar
