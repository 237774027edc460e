// A bit for each item, and for each word of bits the number set before it. That ranks the marked items
// with a scan a thirty-second of their length. src/primitives/marks.rs holds the arrays.
#pragma once

#include "common/warp.cuh"

namespace ashlar {

// The lanes of a warp call this together, for the items of one word. Marks reach one past the last item.
__device__ inline void mark(unsigned* bits, int* counts, i64 length, i64 place, bool is_marked) {
  const unsigned word = __ballot_sync(kAllLanes, is_marked);
  if (place % kWarp == 0 && place <= length) {
    bits[place / kWarp] = word;
    counts[place / kWarp] = __popc(word);
  }
}

__device__ inline bool is_marked(const unsigned* bits, u64 place) { return bits[place / kWarp] >> place % kWarp & 1; }

__device__ inline int marks_before(const unsigned* bits, const int* starts, u64 place) {
  return starts[place / kWarp] + __popc(bits[place / kWarp] & ((1u << place % kWarp) - 1));
}

}  // namespace ashlar
