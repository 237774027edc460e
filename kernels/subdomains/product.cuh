// The product of a matrix in subdomains. subdomains/layout.cuh describes them.
//
// A thread block takes a subdomain, and gathers its x once. A lane takes a row, and adds its stored blocks in the
// matrix's order, and then its slots in that order too. So every sum depends on the subdomains' members alone.
//
// If new values have broken the symmetry of half storage, the same launch multiplies the matrix's own arrays instead.
// That is slower, and is for graphs that were captured before.
#pragma once

#include "common/copies.cuh"
#include "common/overlap.cuh"
#include "spmv/product.cuh"
#include "subdomains/layout.cuh"

namespace ashlar {

// The product's own arrays are the matrix's.
template <class T>
struct ASHLAR_ARGUMENTS SubdomainProduct {
  Product<T> product;
  Subdomains subdomains;
  const T* values;
  const int* state;
  int lookahead;  // in subdomains
};

// A value as its twin has it.
template <class Real>
__device__ inline Real mirrored(Real value, int) {
  return value;
}
template <class Real>
__device__ inline Complex<Real> mirrored(Complex<Real> value, int state) {
  return {value.re, state & kNotSymmetric ? -value.im : value.im};
}

// Eight lanes take a row of single entries.
template <class T>
__device__ inline void multiply_as_stored(const Product<T>& p) {
  constexpr int kLanes = 8;
  const unsigned dim = p.height.value, rows = p.block_rows * dim;
  const int row_step = p.column_major ? 1 : dim, col_step = p.column_major ? dim : 1;
#pragma unroll 1
  for (i64 top = i64(blockIdx.x) * (blockDim.x / kLanes); top < rows; top += i64(gridDim.x) * (blockDim.x / kLanes)) {
    const unsigned row = top + threadIdx.x / kLanes, block_row = min(row, rows - 1) / dim;
    const int first = p.offsets[block_row], length = row < rows ? (p.offsets[block_row + 1] - first) * dim : 0;
    T sum{};
#pragma unroll 1
    for (unsigned k = threadIdx.x % kLanes; k < length; k += kLanes) {
      const int block = first + k / dim;
      const T value = p.values[block * dim * dim + row % dim * row_step + k % dim * col_step];
      sum = multiply_add(value, p.x[p.columns[block] * dim + k % dim], sum);
    }
    sum = sum_lanes(sum, kLanes);
    if (row < rows && threadIdx.x % kLanes == 0) update(p, row, sum);
  }
}

// A thread's share of a subdomain's list of words, 256 apart. Every other round takes the warps' stretches from the far
// end, since rows get shorter along the list.
__device__ inline int number_in(int round) { return round * 256 + (threadIdx.x ^ round % 2 * (256 - kWarp)); }

// Starts data that is read once on its way to L2, on Hopper. Both ends are on 16-byte boundaries.
__device__ inline void prefetch_range(const void* first, unsigned bytes) {
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
  u64 policy;
  asm("createpolicy.fractional.L2::evict_first.b64 %0;" : "=l"(policy));
  asm volatile("cp.async.bulk.prefetch.L2.global.L2::cache_hint [%0], %1, %2;" ::"l"(first), "r"(bytes), "l"(policy));
#endif
}

// Word `number` of a list, or zero past its end. The compiler starts these loads where they stand. Others it puts off
// until their first use, so that they wait for each other.
__device__ inline unsigned load_word(const void* word, int number, int length) {
  unsigned value = 0;
  asm volatile("{ .reg .pred p; setp.lt.s32 p, %2, %3; @p ld.global.u32 %0, [%1]; }"
               : "+r"(value)
               : "l"(word), "r"(number), "r"(length));
  return value;
}

template <int kRounds>
__device__ inline Run<unsigned, kRounds> load_rounds(const void* list, int length) {
  Run<unsigned, kRounds> words;
#pragma unroll
  for (int round = 0; round < kRounds; ++round) {
    const unsigned* first = static_cast<const unsigned*>(list) + number_in(round % 2);
    asm("" : "+l"(first));
    words.at[round] = load_word(first + round / 2 * 512, number_in(round % 2), length - round / 2 * 512);
  }
  return words;
}

// A subdomain's elements in shared memory. Number -1 is zero, and stands for the x of a block that a row lacks.
template <class T, int B>
class Elements {
 public:
  // The shuffle keeps the address in a register. It would otherwise be derived again for each use.
  __device__ Elements() : address_(__shfl_sync(kAllLanes, shared_address(shared_memory()) + kHeaderBytes, 0)) {}

  __device__ Run<T, B> load(int number) const {
    Run<T, B> element;
    load_run(element, at(number));
    return element;
  }
  __device__ void store(int number, Run<T, B> element) const { store_run(at(number), element); }

  __device__ void start_gather(int number, const T* from) const {
#pragma unroll
    for (int r = 0; r < B; ++r) start_copy(at(number) + r, from + r);
  }

 private:
  // Mirrored by `HEADER_BYTES` on the host.
  static constexpr int kHeaderBytes = 128;

  __device__ T* at(int number) const {
    return static_cast<T*>(__cvta_shared_to_generic(address_ + number * unsigned(B * sizeof(T))));
  }

  unsigned address_;
};

// A lane's way along its row's stored blocks. Each of those that has a slot leaves its twin's term there.
template <class T, int B>
struct RowWalk {
  Elements<T, B> elements;
  int first_slot, state;
  const short* codes;
  const T* values;
  int left;
  Run<T, B> own_x, sum;

  template <int kSteps>
  __device__ void take() {
    Run<T, 1> a[kSteps][B * B] = {};
    int code[kSteps];
#pragma unroll
    for (int d = 0; d < kSteps; ++d) {
      const int width = step_width(B, left - d);
      code[d] = -1;
      if (d < left) {
        code[d] = __ldcs(codes);
#pragma unroll
        for (int i = 0; i < B * B; ++i) load_run<Reuse::Streaming>(a[d][i], values + i * width);
      }
      codes += width;
      values += width * (B * B);
    }
    left -= kSteps;
#pragma unroll
    for (int d = 0; d < kSteps; ++d) {
      const Run<T, B> x = elements.load(code[d]);
#pragma unroll
      for (int i = 0; i < B * B; ++i) sum.at[i / B] = multiply_add(a[d][i].at[0], x.at[i % B], sum.at[i / B]);
    }
#pragma unroll
    for (int d = 0; d < kSteps; ++d) {
      Run<T, B> term{};
#pragma unroll
      for (int i = 0; i < B * B; ++i) {
        term.at[i % B] = multiply_add(mirrored(a[d][i].at[0], state), own_x.at[i / B], term.at[i % B]);
      }
      if (code[d] >= first_slot) elements.store(code[d], term);
    }
  }

  // A batch of steps has all of its loads in flight at once, in registers.
  __device__ void take_all(int steps) {
    constexpr int kStepRegisters = B * B * sizeof(T) / 4 + 1;
    constexpr int kRegisters = B == 1 ? 24 : 38, kLong = kRegisters / kStepRegisters;
    // Two shorter batches, where they are shorter, spare the last steps most of their padding.
    constexpr int kMiddle = kLong - kLong / 4, kShort = (kLong + 1) / 2;
    constexpr int kMostLeft = kMiddle < kLong ? kMiddle : kShort < kLong ? kShort : 0;
#pragma unroll 1
    for (; steps > kMostLeft; steps -= kLong) take<kLong>();
    if (kMostLeft > kShort && steps > kShort) {
      take<kMiddle>();
    } else if (kMostLeft > 0 && steps > 0) {
      take<kShort>();
    }
    // Padding turns -0 into 0, and a row's share of that depends on its rank. So all rows do the same.
#pragma unroll
    for (int r = 0; r < B; ++r) sum.at[r] = sum.at[r] + T{};
  }
};

// Calls `visit` with each slot from `first` to `end`, and with a few more that are said not to exist.
template <class Visit>
__device__ inline void for_each_slot(int first, int end, Visit visit) {
  constexpr int kBatch = 4;
#pragma unroll 1
  for (int left = end - first; left > 0; first += kBatch, left -= kBatch) {
#pragma unroll
    for (int d = 0; d < kBatch; ++d) visit(first + d, d < left);
  }
}

template <int B, class T>
__device__ inline void multiply_subdomain(const SubdomainProduct<T>& q) {
  const Product<T>& p = q.product;
  const Subdomains& all = q.subdomains;
  admit_next_kernel();
  const Subdomain own = all.table[blockIdx.x];
  await_earlier_kernels();
  const int state = *q.state;
  if (state == kNeither) return multiply_as_stored(p);

  constexpr int kRounds = most_subdomain_rows(B) / 256, kGatherRounds = B == 3 ? 6 : 8;
  const Elements<T, B> elements;
  const int lane = threadIdx.x % kWarp, rows = own.rows, first_sum = all.is_half ? 0 : own.nodes;
  const int* const all_nodes = all.nodes + own.first_node;
  const auto nodes = load_rounds<kGatherRounds>(all_nodes, own.nodes);
  auto words = load_rounds<kRounds>(all.words + i64(own.first_slice) * kWarp, slices_of(rows) * kWarp);
  const unsigned lanes_slice = load_word(all.slices + own.first_slice + lane, lane, slices_of(rows));
  const auto slice_in = [&](int round) {
    const unsigned word = __shfl_sync(kAllLanes, lanes_slice, number_in(round) / kWarp);
    return Slice{static_cast<unsigned short>(word), static_cast<unsigned short>(word >> 16)};
  };
  // The first blocks travel to L2 while x is gathered. That gained up to 3% on an H200; all of them lost up to 25%.
  constexpr int kPrefetchedBlocks = (24 << 10) / (B * B * sizeof(T) + 2) / kSliceAlignment * kSliceAlignment;
  if (const int blocks = min(own.blocks, kPrefetchedBlocks); threadIdx.x == 0 && blocks > 0) {
    prefetch_range(all.codes + own.first_block, blocks * 2);
    prefetch_range(q.values + i64(own.first_block) * (B * B), blocks * B * B * sizeof(T));
  }
#pragma unroll
  for (int round = 0; round < kGatherRounds; ++round) {
    if (number_in(round) < own.nodes) elements.start_gather(number_in(round), p.x + nodes.at[round] * B);
  }
#pragma unroll 1
  for (int number = kGatherRounds * 256 + threadIdx.x; number < own.nodes; number += 256) {
    elements.start_gather(number, p.x + unsigned(all_nodes[number] * B));
  }
  if (threadIdx.x == 0) elements.store(-1, {});
  // The lists of a later subdomain then wait in L2, which gained 1 to 2% for single entries.
  if (threadIdx.x / kWarp == 2 && blockIdx.x + q.lookahead < gridDim.x) {
    const Subdomain later = all.table[blockIdx.x + q.lookahead];
    prefetch_by_warp(all.nodes + later.first_node, later.nodes);
    prefetch_by_warp(all.words + i64(later.first_slice) * kWarp, later.rows);
    prefetch(all.slices + later.first_slice);
  }
  await_copies();

#pragma unroll
  for (int round = 0; round < kRounds; ++round) {
    if (round * 256 >= rows) break;
    const RowWord word{words.at[round]};
    Run<T, B> x{};
    if (number_in(round) < rows) x = elements.load(number_in(round));
    for_each_slot(word.first_slot(), word.end_slot(slice_in(round)), [&](int slot, bool exists) {
      if (exists) elements.store(slot, x);
    });
  }
  __syncthreads();

  // In half storage no other row reads a row's own x, so its sum takes that place.
#pragma unroll 1
  for (int round = 0; round < kRounds; ++round) {
    // The words go round once, since registers cannot be indexed.
    const RowWord word{words.at[0]};
#pragma unroll
    for (int i = 0; i < kRounds; ++i) words.at[i] = i + 1 < kRounds ? words.at[i + 1] : word.bits;
    if (number_in(round) - lane >= rows) continue;
    const bool is_row = number_in(round) < rows;
    const i64 first = own.first_block + slice_in(round).first_block;
    RowWalk<T, B> walk{elements,
                       own.nodes,
                       state,
                       reinterpret_cast<const short*>(all.codes) + first + lane,
                       q.values + first * (B * B) + lane,
                       word.ranked_blocks(),
                       elements.load(is_row ? word.ranked_node() : -1)};
    walk.take_all(shuffle(word.ranked_blocks(), 0));
    if (is_row) elements.store(first_sum + word.ranked_node(), walk.sum);
  }
  const auto own_nodes = load_rounds<kRounds>(all_nodes, rows);
  __syncthreads();

#pragma unroll
  for (int round = 0; round < kRounds; ++round) {
    if (round * 256 >= rows) break;
    const RowWord word{words.at[round]};
    const bool is_row = number_in(round) < rows;
    Run<T, B> sum = elements.load(is_row ? first_sum + number_in(round) : -1);
    for_each_slot(word.first_slot(), word.end_slot(slice_in(round)), [&](int slot, bool exists) {
      Run<T, B> term{};
      if (exists) term = elements.load(slot);
#pragma unroll
      for (int r = 0; r < B; ++r) sum.at[r] = sum.at[r] + term.at[r];
    });
#pragma unroll
    for (int r = 0; r < B; ++r) {
      if (is_row) update(p, own_nodes.at[round] * B + r, sum.at[r]);
    }
  }
}

template <class T>
ASHLAR_FAMILY(256, 4)
spmv_subdomains_1(const SubdomainProduct<T>& q) {
  multiply_subdomain<1>(q);
}

template <class T>
ASHLAR_FAMILY(256, 3)
spmv_subdomains_2(const SubdomainProduct<T>& q) {
  multiply_subdomain<2>(q);
}

template <class T>
ASHLAR_FAMILY(256, 3)
spmv_subdomains_3(const SubdomainProduct<T>& q) {
  multiply_subdomain<3>(q);
}

}  // namespace ashlar
