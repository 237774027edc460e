// Solves a triangular system, for any number of right-hand sides. One launch does it, unless that might
// outlast a slice of time. Then each launch draws tickets until its slice is over, and the last takes all
// that are left.
//
// The result starts as all ones, a NaN that is never stored later, and a row polls the unknowns that it
// needs. A warp draws a ticket for a few rows of the order in levels.cuh, and a group of lanes takes each.
// Whatever a warp waits for has an earlier ticket, so it belongs to a running warp, however the GPU schedules
// them. Rows of one warp that need each other are settled by shuffles. The order of every sum depends on the
// pattern alone.
#pragma once

#include "common/arithmetic.cuh"
#include "trisolve/levels.cuh"

namespace ashlar {

// These mirror src/ops/trisolve/cuda.rs.
constexpr int kSolveWarps = 4, kMostWarpRows = 16, kLaneEntries = 8;

template <class T>
struct ASHLAR_ARGUMENTS Substitution {
  alignas(16) Sum<T> alpha;
  alignas(16) Canonical<T> matrix;
  const RowTask* tasks;
  const T* b;
  T* c;
  u64* counters;  // tickets drawn, and the start of a slice of time
  i64 b_row_step, b_col_step, c_row_step, c_col_step;
  i64 task_count, ticket_count;
  int n, lanes_log2, warp_rows;
  Flag is_upper, is_unit, conjugates;
  unsigned launch;  // its number, from 1
  int nanoseconds;
  Flag is_last_launch;
};

// An element as words that the GPU loads and stores whole.
template <class T>
struct Polled {
  using Word = typename WordOf<sizeof(T) == 2 ? 2 : 4>::Type;
  static constexpr int kWords = sizeof(T) / sizeof(Word), kJoined = sizeof(T) < 8 ? 1 : 2;
  Word words[kWords];

  __device__ void load(const T* from) {
    if constexpr (sizeof(T) < 8) {
      words[0] = *reinterpret_cast<const volatile Word*>(from);
    } else {
#pragma unroll
      for (int i = 0; i < kWords; i += 2) {
        u64 pair;
        asm volatile("ld.relaxed.gpu.global.u64 %0, [%1];"
                     : "=l"(pair)
                     : "l"(reinterpret_cast<const Word*>(from) + i)
                     : "memory");
        memcpy(words + i, &pair, 8);
      }
    }
  }

  __device__ bool is_unsolved(int i) const { return (words[i] & words[i + kJoined - 1]) == Word(~0u); }
  __device__ bool is_unsolved() const { return is_unsolved(0) || is_unsolved(kWords - kJoined); }

  __device__ T value() const {
    T result;
    memcpy(&result, words, sizeof(T));
    return result;
  }

  // A NaN that looks like the mark of an unsolved unknown loses its sign.
  __device__ static void store(T* to, T value) {
    Polled bits;
    memcpy(bits.words, &value, sizeof(T));
#pragma unroll
    for (int i = 0; i < kWords; i += kJoined) {
      if (bits.is_unsolved(i)) bits.words[i + kJoined - 1] >>= 1;
      if constexpr (sizeof(T) < 8) {
        *reinterpret_cast<volatile Word*>(to) = bits.words[0];
      } else {
        u64 pair;
        memcpy(&pair, bits.words + i, 8);
        asm volatile("st.relaxed.gpu.global.u64 [%0], %1;" ::"l"(reinterpret_cast<Word*>(to) + i), "l"(pair)
                     : "memory");
      }
    }
  }
};

// How a warp's rows need each other.
template <class S>
struct Neighbours {
  alignas(16) int rows[kMostWarpRows];
  unsigned needs[kMostWarpRows], needed;
  S factors[kMostWarpRows][kMostWarpRows + 1];
};

// One of `lanes` lanes' share of a row's products with unknowns of other warps. It notes the others in
// `near`. Entries close to the diagonal are ready last, so they come last.
template <class T>
__device__ inline Sum<T> await_products(const Substitution<T>& p, const T* c, RowTask task, int slot, int member,
                                        int lanes, Neighbours<Sum<T>>& near) {
  Sum<T> sum{};
  const int length = task.end - task.first, batch = lanes * kLaneEntries;
  for (int nearest = length > 0 ? (length - 1) & -batch : -1; nearest >= 0; nearest -= batch) {
    int columns[kLaneEntries];
    T values[kLaneEntries];
#pragma unroll
    for (int i = 0; i < kLaneEntries; ++i) {
      const int distance = nearest + i * lanes + member,
                entry = p.is_upper ? task.first + distance : task.end - 1 - distance;
      columns[i] = -1;
      if (distance >= length) continue;
      columns[i] = p.matrix.column(task.first_block, entry);
      values[i] = p.matrix.value(task.row, task.first_block, entry);
    }
    const auto factor = [&](int i) { return p.conjugates ? conjugate(widen(values[i])) : widen(values[i]); };
    unsigned awaited = 0;
#pragma unroll
    for (int i = 0; i < kLaneEntries; ++i) {
      if (columns[i] < 0) continue;
      int other = -1;
      for (int j = 0; j < slot; ++j) other = near.rows[j] == columns[i] ? j : other;
      if (other < 0) {
        awaited |= 1u << i;
        continue;
      }
      near.factors[slot][other] = factor(i);
      atomicOr(&near.needs[slot], 1u << other);
      atomicOr(&near.needed, 1u << other);
    }
    Polled<T> unknowns[kLaneEntries];
    for (unsigned missing = awaited; missing;) {
#pragma unroll
      for (int i = 0; i < kLaneEntries; ++i) {
        if (missing >> i & 1) unknowns[i].load(c + columns[i] * p.c_row_step);
      }
#pragma unroll
      for (int i = 0; i < kLaneEntries; ++i) {
        if (missing >> i & 1 && !unknowns[i].is_unsolved()) missing ^= 1u << i;
      }
    }
#pragma unroll
    for (int i = 0; i < kLaneEntries; ++i) {
      if (awaited >> i & 1) sum = multiply_add(factor(i), widen(unknowns[i].value()), sum);
    }
  }
  return sum;
}

template <class T>
ASHLAR_FAMILY(128)
trisolve(const Substitution<T>& p) {
  using S = Sum<T>;
  __shared__ Neighbours<S> neighbours[kSolveWarps];
  Neighbours<S>& near = neighbours[threadIdx.x / kWarp];
  const int lane = threadIdx.x % kWarp, lanes = 1 << p.lanes_log2, slot = lane >> p.lanes_log2,
            member = lane & (lanes - 1);
  TimeSlice slice(p.counters + 1, p.launch, p.nanoseconds);
  for (;;) {
    if (!p.is_last_launch && slice.is_over()) return;
    const i64 ticket = shuffle(lane == 0 ? atomicAdd(p.counters, 1) : 0, 0);
    if (ticket >= p.ticket_count) return;
    const i64 chunk = p.n == 1 ? ticket : ticket / p.n, column = ticket - chunk * p.n,
              place = chunk * p.warp_rows + slot;
    const RowTask task = slot < p.warp_rows && place < p.task_count ? p.tasks[place] : RowTask{-1, 0, 0, 0};
    T* const c = p.c + column * p.c_col_step;
    S rest{}, diagonal{};
    if (task.row >= 0) {
      rest = widen(p.b[task.row * p.b_row_step + column * p.b_col_step]);
      if (!p.is_unit)
        diagonal = widen(p.matrix.value(task.row, task.first_block, p.is_upper ? task.first - 1 : task.end));
    }
    __syncwarp();
    if (member == 0) near.rows[slot] = task.row, near.needs[slot] = 0;
    if (lane == 0) near.needed = 0;
    __syncwarp();

    // The whole warp takes each row that would keep the rest waiting, and then each group takes its own.
    const bool is_long = task.end - task.first > 8 * kLaneEntries * lanes && lanes < kWarp;
    S sum{};
    for (unsigned owners = __ballot_sync(kAllLanes, is_long && member == 0);; owners &= owners - 1) {
      const int owner = owners ? __ffs(owners) - 1 : lane, helpers = owners ? kWarp : lanes;
      RowTask taken = task;
      if (owners) taken = shuffle(task, owner);
      if (!owners && is_long) taken.end = taken.first;
      const S total =
          sum_lanes(await_products(p, c, taken, owner >> p.lanes_log2, lane & (helpers - 1), helpers, near), helpers);
      if (owner >> p.lanes_log2 == slot) sum = sum + total;
      if (!owners) break;
    }
    __syncwarp();

    rest = multiply_add(p.alpha, rest, -sum);
    const unsigned needed = near.needed;
    unsigned needs = near.needs[slot];
    for (bool is_open = task.row >= 0;;) {
      const bool is_ready = is_open && needs == 0;
      T unknown{};
      if (is_ready) {
        narrow(unknown, p.is_unit ? rest : rest / (p.conjugates ? conjugate(diagonal) : diagonal));
        if (member == 0) Polled<T>::store(c + task.row * p.c_row_step, unknown);
        is_open = false;
      }
      if (!__any_sync(kAllLanes, is_open)) break;
      for (unsigned ready = __ballot_sync(kAllLanes, is_ready && member == 0 && needed >> slot & 1); ready;
           ready &= ready - 1) {
        const int source = __ffs(ready) - 1, other = source >> p.lanes_log2;
        const S found = widen(shuffle(unknown, source));
        if (needs >> other & 1) rest = multiply_add(-near.factors[slot][other], found, rest);
        needs &= ~(1u << other);
      }
    }
  }
}

// Marks every unknown as unsolved, and resets the counters.
template <class T>
ASHLAR_FAMILY(256)
trisolve_mark_unsolved(const Substitution<T>& p) {
  if (item() < 2) p.counters[item()] = 0;
  T mark;
  memset(&mark, 0xff, sizeof(T));
  const i64 length = p.c_row_step == 1 ? p.matrix.size : p.n, stride = p.c_row_step == 1 ? p.c_col_step : p.c_row_step;
  for (i64 i = item(); i < i64(p.matrix.size) * p.n; i += i64(gridDim.x) * blockDim.x)
    p.c[stride == length ? i : i / length * stride + i % length] = mark;
}

}  // namespace ashlar
