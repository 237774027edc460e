// The CSR product with the most used elements of x held in shared memory.
//
// One thread block stays on each multiprocessor. A warp takes chunks of 256 entries, a lane four adjacent
// ones at a time. An entry's code says whether its row ends there, and where its x is. Rows that end in
// a chunk leave their sums, packed, and the open row leaves a tail; a last kernel adds those up into y.
// The order of every sum depends on the entries' positions alone.
#pragma once

#include "common/items.cuh"
#include "common/load.cuh"
#include "common/overlap.cuh"
#include "common/warp.cuh"
#include "spmv/product.cuh"

namespace ashlar {

template <class T>
struct ASHLAR_ARGUMENTS HotProduct {
  Product<T> product;
  const unsigned* codes;   // padded to whole chunks
  const int* hot_columns;  // the column of each hot element
  const int* row_ranks;    // the rows with entries before each row
  const int* chunk_ranks;  // the rows that end before each chunk
  T* hot_x;
  Sum<T>* sums;
  Sum<T>* tails;
  i64 hot_count;
};

template <class T>
ASHLAR_FAMILY(256)
spmv_hot_gather(const HotProduct<T>& h) {
  admit_next_kernel();
  const int column = item() < h.hot_count ? h.hot_columns[item()] : 0;
  await_earlier_kernels();
  if (item() < h.hot_count) h.hot_x[item()] = h.product.x[column];
}

// Sums 128 adjacent entries by rows. `open` and `rank` carry on from one call to the next.
template <class S>
__device__ inline void sum_by_rows(const Run<unsigned, 4>& codes, const Run<S, 4>& terms, S* sums, S& open, int& rank) {
  const int lane = threadIdx.x % kWarp;
  const unsigned below = (1u << lane) - 1;
  unsigned enders = 0;
  int own_rank = rank;
  S tail = lane == 0 ? open : S{};
#pragma unroll
  for (int k = 0; k < 4; ++k) {
    const unsigned ends = __ballot_sync(kAllLanes, codes.at[k] & kEndsRow);
    enders |= ends;
    own_rank += __popc(ends & below);
    rank += __popc(ends);
    tail = codes.at[k] & kEndsRow ? S{} : tail + terms.at[k];
  }
  // A scan of the tails, each back to the nearest lane in which a row ended.
  const int reach = lane - (31 - __clz((enders & (2 * below + 1)) | 1));
#pragma unroll
  for (int distance = 1; distance < kWarp; distance *= 2) {
    const S before = shuffle(tail, lane - distance);
    if (distance <= reach) tail = before + tail;
  }
  const S previous = shuffle(tail, lane - 1);
  S sum = lane == 0 ? open : previous;
  open = previous;  // Only lane 0 uses it, and has received the last lane's.
#pragma unroll
  for (int k = 0; k < 4; ++k) {
    sum = sum + terms.at[k];
    if (codes.at[k] & kEndsRow) {
      sums[own_rank++] = sum;
      sum = S{};
    }
  }
}

template <class T>
ASHLAR_FAMILY(1024)
spmv_hot_sums(const HotProduct<T>& h) {
  const Product<T>& p = h.product;
  admit_next_kernel();
  await_earlier_kernels();
  T* const hot = reinterpret_cast<T*>(shared_memory());
#pragma unroll 4
  for (int i = threadIdx.x; i < h.hot_count * sizeof(T) / 16; i += blockDim.x) {
    reinterpret_cast<uint4*>(hot)[i] = __ldcg(reinterpret_cast<const uint4*>(h.hot_x) + i);
  }
  __syncthreads();

  const int lane = threadIdx.x % kWarp;
  const bool aligned = is_aligned(p.values);
  for (i64 chunk = item() / kWarp; chunk * kChunk < p.value_count; chunk += gridDim.x * blockDim.x / kWarp) {
    const i64 first = chunk * kChunk + 4 * lane;
    int rank = h.chunk_ranks[chunk];
    Run<unsigned, 4> codes[2];
    Run<T, 4> a[2] = {}, x[2];
#pragma unroll
    for (int half = 0; half < 2; ++half) load_run<Reuse::Streaming>(codes[half], h.codes + first + half * kChunk / 2);
    if (aligned && (chunk + 1) * kChunk <= p.value_count) {
#pragma unroll
      for (int half = 0; half < 2; ++half) load_run<Reuse::Streaming>(a[half], p.values + first + half * kChunk / 2);
    } else {
#pragma unroll
      for (int i = 0; i < 8; ++i) {
        const i64 entry = first + i / 4 * kChunk / 2 + i % 4;
        if (entry < p.value_count) a[i / 4].at[i % 4] = p.values[entry];
      }
    }
#pragma unroll
    for (int i = 0; i < 8; ++i) {
      const unsigned code = codes[i / 4].at[i % 4];
      x[i / 4].at[i % 4] = code & kIsHot ? hot[code % kIsHot] : load<Load::Cg>(p.x + code % kIsHot);
    }
    // Padding comes after the last row's end, so it reaches only a tail that nothing reads.
    Sum<T> open{};
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      Run<Sum<T>, 4> terms;
#pragma unroll
      for (int k = 0; k < 4; ++k) terms.at[k] = widen(a[half].at[k]) * widen(x[half].at[k]);
      sum_by_rows(codes[half], terms, h.sums, open, rank);
    }
    if (lane == 0) h.tails[chunk] = open;
  }
}

template <class T>
ASHLAR_FAMILY(256)
spmv_hot_finish(const HotProduct<T>& h) {
  const Product<T>& p = h.product;
  admit_next_kernel();
  await_earlier_kernels();
  const i64 row = min(item(), i64(p.block_rows - 1));
  const int start = p.offsets[row], end = p.offsets[row + 1], rank = h.row_ranks[row];
  const bool has_entries = item() == row && start < end;
  const Sum<T> last = has_entries ? h.sums[rank] : Sum<T>{};
  const Sum<T> tails = sum_runs(h.tails, start / kChunk, has_entries ? (end - 1) / kChunk - start / kChunk : 0, 1, 1);
  if (item() == row) update(p, row, tails + last);
}

}  // namespace ashlar
