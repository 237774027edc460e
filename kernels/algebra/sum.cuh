// The sum of two matrices in canonical rows, with blocks of one shape.
//
// The blocks of both are merged by row and column, the larger matrix's first where both have one. One search for each
// block of the smaller gives two sets of marks: its places in the merged order, and which of its blocks repeat one of
// the larger's. Everything else follows from their ranks, so work is shared out by entries, whatever the rows' lengths.
#pragma once

#include "common/entry_tile.cuh"
#include "common/marks.cuh"

namespace ashlar {

struct ASHLAR_ARGUMENTS SumPatterns {
  const int* large_offsets;
  const int* large_columns;
  const int* small_offsets;
  const int* small_columns;
  i64 rows, large_blocks, small_blocks;
};

// `place_bits` are zeros at first. The smaller matrix has a block.
ASHLAR_KERNEL ashlar_merge_patterns(SumPatterns patterns, unsigned* place_bits, unsigned* repeat_bits,
                                    int* repeat_counts) {
  const SumPatterns& p = patterns;
  const int lane = threadIdx.x % kWarp;
  int rows[kTileDepth], columns[kTileDepth], before[kTileDepth], spans[kTileDepth], longest = 0;
  bool repeats[kTileDepth] = {};
  find_tile_rows(p.small_offsets, p.rows, p.small_blocks, rows);
#pragma unroll
  for (int d = 0; d < kTileDepth; ++d) {
    columns[d] = p.small_columns[min(tile_entry(d), p.small_blocks - 1)];
    before[d] = p.large_offsets[rows[d]];
    spans[d] = p.large_offsets[rows[d] + 1] - before[d];
    longest = max(longest, spans[d]);
  }
  // The searches go in step, so that their loads overlap. Each counts the larger's blocks up to its own place.
  for (; longest > 0; longest /= 2) {
#pragma unroll
    for (int d = 0; d < kTileDepth; ++d) {
      const int half = spans[d] / 2;
      const int found = spans[d] > 0 ? p.large_columns[before[d] + half] : 0x7fffffff;
      const bool is_passed = found <= columns[d];
      repeats[d] |= found == columns[d];
      before[d] += is_passed ? half + 1 : 0;
      spans[d] = is_passed ? spans[d] - half - 1 : half;
    }
  }
#pragma unroll
  for (int d = 0; d < kTileDepth; ++d) {
    const bool exists = tile_entry(d) < p.small_blocks;
    mark(repeat_bits, repeat_counts, p.small_blocks, tile_entry(d), exists && repeats[d]);
    // Places rise along the warp. The first lane of each word gathers its bits.
    const unsigned place = tile_entry(d) + before[d], word = exists ? place / kWarp : ~0u;
    const unsigned starts = __ballot_sync(kAllLanes, __shfl_up_sync(kAllLanes, word, 1) != word || lane == 0);
    const int followers = __ffs(starts >> lane >> 1 | 1u << (kWarp - 1 - lane)) - 1;
    unsigned bits = 1u << place % kWarp;
#pragma unroll
    for (int distance = 1; distance < kWarp; distance *= 2) {
      const unsigned later = __shfl_down_sync(kAllLanes, bits, distance);
      if (distance <= followers) bits |= later;
    }
    if (exists && (starts >> lane & 1)) atomicOr(place_bits + word, bits);
  }
}

// `counts` has one more element than there are words.
ASHLAR_KERNEL ashlar_count_bits(const unsigned* bits, i64 words, int* counts) {
  if (item() <= words) counts[item()] = item() < words ? __popc(bits[item()]) : 0;
}

struct ASHLAR_ARGUMENTS SumMarks {
  const unsigned* place_bits;
  const int* place_starts;
  const unsigned* repeat_bits;
  const int* repeat_starts;

  // The blocks of the sum that come before a place in the merged order.
  __device__ int sums_before(unsigned place) const {
    return place - marks_before(repeat_bits, repeat_starts, marks_before(place_bits, place_starts, place));
  }
};

ASHLAR_KERNEL ashlar_sum_offsets(SumPatterns patterns, SumMarks marks, int* offsets) {
  if (item() > patterns.rows) return;
  const int small = patterns.small_offsets[item()];
  const int added = small - marks_before(marks.repeat_bits, marks.repeat_starts, small);
  offsets[item()] = patterns.large_offsets[item()] + added;
}

template <class T>
struct ASHLAR_ARGUMENTS MatrixSum {
  alignas(16) Sum<T> large_factor;
  alignas(16) Sum<T> small_factor;
  alignas(16) SumPatterns patterns;
  SumMarks marks;
  const T* large_values;
  const T* small_values;
  int* columns;  // null if they are known
  T* values;
  i64 block_size;
  // Above 1, that matrix's blocks are in the other order, and the sum's have lines of this length.
  i64 large_line, small_line;
  int tile;  // places in the merged order, up to kSumTile
};

constexpr int kSumTile = 2048;

// Fusing one of two products into their sum would spoil the symmetry of c A + c A'.
__device__ inline float add_unfused(float a, float b) { return __fadd_rn(a, b); }
__device__ inline double add_unfused(double a, double b) { return __dadd_rn(a, b); }
template <class Real>
__device__ inline Complex<Real> add_unfused(Complex<Real> a, Complex<Real> b) {
  return {add_unfused(a.re, b.re), add_unfused(a.im, b.im)};
}

// A thread block lists the sources of its blocks of the sum in shared memory, and then streams their values.
template <class T>
ASHLAR_FAMILY(256)
sum_matrices(const MatrixSum<T>& p) {
  __shared__ int2 sources[kSumTile];  // in the larger and in the smaller; negative for none
  const SumMarks& marks = p.marks;
  const unsigned first = blockIdx.x * p.tile;
  const int places = min(i64(p.tile), p.patterns.large_blocks + p.patterns.small_blocks - first);
  const int first_sum = marks.sums_before(first), sums = marks.sums_before(first + places) - first_sum;
#pragma unroll 4
  for (int i = threadIdx.x; i < places; i += 256) {
    const unsigned place = first + i;
    const int small = marks_before(marks.place_bits, marks.place_starts, place);
    const bool is_small = is_marked(marks.place_bits, place), is_repeat = is_marked(marks.repeat_bits, small);
    const int sum = place - marks_before(marks.repeat_bits, marks.repeat_starts, small) - first_sum;
    const bool has_partner = is_repeat && is_marked(marks.place_bits, place + 1);
    if (!(is_small && is_repeat)) {
      sources[sum] = {is_small ? -1 : int(place - small), is_small || has_partner ? small : -1};
    }
  }
  __syncthreads();

  if (p.columns) {
#pragma unroll 4
    for (int i = threadIdx.x; i < sums; i += 256) {
      const int2 source = sources[i];
      const int* const from = source.x < 0 ? p.patterns.small_columns + source.y : p.patterns.large_columns + source.x;
      p.columns[first_sum + i] = __ldg(from);
    }
  }
  constexpr int kBatch = 4;
  const i64 count = sums * p.block_size;
  T* const values = p.values + first_sum * p.block_size;
  for (i64 start = threadIdx.x; start < count; start += 256 * kBatch) {
    T large[kBatch] = {}, small[kBatch] = {};
    int2 source[kBatch];
#pragma unroll
    for (int k = 0; k < kBatch; ++k) {
      const i64 i = min(start + 256 * k, count - 1);
      // A tile of several blocks has few values.
      const int block = p.block_size == 1 ? i : sums == 1 ? 0 : unsigned(i) / unsigned(p.block_size);
      const i64 within = i - block * p.block_size;
      const auto place = [&](i64 line) {
        return line == 1 ? within : within % line * (p.block_size / line) + within / line;
      };
      source[k] = sources[block];
      if (source[k].x >= 0) large[k] = p.large_values[source[k].x * p.block_size + place(p.large_line)];
      if (source[k].y >= 0) small[k] = p.small_values[source[k].y * p.block_size + place(p.small_line)];
    }
#pragma unroll
    for (int k = 0; k < kBatch; ++k) {
      const Sum<T> first_term = times(p.large_factor, widen(large[k]));
      const Sum<T> second_term = times(p.small_factor, widen(small[k]));
      const Sum<T> both = add_unfused(first_term, second_term);
      const Sum<T> sum = source[k].y < 0 ? first_term : source[k].x < 0 ? second_term : both;
      if (start + 256 * k < count) narrow(values[start + 256 * k], sum);
    }
  }
}

}  // namespace ashlar
