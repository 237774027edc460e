// Preconditioners: the inverses of diagonal blocks, and ILU(0). The formulas are in
// src/solvers/preconditioners.
#pragma once

#include "common/arithmetic.cuh"
#include "trisolve/levels.cuh"

namespace ashlar {

constexpr int kRowDone = -1;

template <class T>
struct ASHLAR_ARGUMENTS Factoring {
  Canonical<T> matrix;
  T* pivots;  // room for the diagonal blocks, each row by row
  T* inverses;
  T* remainder;  // ILU: a copy of the values
  T* factors;
  const RowTask* tasks;
  // For each block row, kRowDone or the blocks that earlier launches eliminated. Zeros at first.
  int* progress;
  unsigned* failed;  // the size minus the first row with no pivot, or zero
  Tickets tickets;   // one for each block row
  int block_dim, lanes;
};

template <class T>
__device__ inline bool is_empty_row(const Canonical<T>& matrix, i64 row) {
  if (row >= matrix.size) return true;
  const int first_block = matrix.first_block(row), end = matrix.entries_before(row, matrix.size);
  for (int entry = 0; entry < end; ++entry) {
    if (!is_zero(matrix.value(row, first_block, entry))) return false;
  }
  return true;
}

// Inverts diagonal block number `block`, whose values `at` gives, by Gauss-Jordan elimination with row
// exchanges. One lane or a whole warp does it, a lane on each column.
template <class T, class At>
__device__ inline void invert_block(const Factoring<T>& p, i64 block, int lane, int lanes, At at) {
  const i64 block_dim = p.block_dim;
  T *const a = p.pivots + block * block_dim * block_dim, *const inverse = p.inverses + block * block_dim * block_dim,
           one;
  from_wide(one, {1, 0});
  const auto meet = [&] {
    if (lanes > 1) __syncwarp();
  };
  for (i64 i = lane; i < block_dim * block_dim; i += lanes) {
    const int r = i / block_dim, c = i % block_dim;
    const T value = at(r, c);
    a[i] = r == c && is_zero(value) && is_empty_row(p.matrix, block * block_dim + r) ? one : value;
    inverse[i] = r == c ? one : T{};
  }
  for (int k = 0; k < block_dim; ++k) {
    meet();
    int best = k;
    for (int r = k + 1; r < block_dim; ++r)
      best = magnitude(a[r * block_dim + k]) > magnitude(a[best * block_dim + k]) ? r : best;
    const T pivot = a[best * block_dim + k];
    if (is_zero(pivot)) {
      atomicMax(p.failed, max(1LL, p.matrix.size - block * block_dim - k));
      break;
    }
    // Column k is only read. After the exchange, row `best` has row k's entry of it.
    for (i64 c = k + 1 + lane; c < 2 * block_dim; c += lanes) {
      T* const column = c < block_dim ? a + c : inverse + (c - block_dim);
      const T scaled = column[best * block_dim] / pivot;
      column[best * block_dim] = column[k * block_dim];
      for (int r = 0; r < block_dim; ++r)
        column[r * block_dim] =
            r == k ? scaled : multiply_add(-a[(r == best ? k : r) * block_dim + k], scaled, column[r * block_dim]);
    }
  }
  meet();
}

template <class T>
ASHLAR_FAMILY(256)
invert_diagonal(const Factoring<T>& p) {
  const i64 block = item() / p.lanes, corner = block * p.block_dim;
  if (corner >= p.matrix.size) return;
  invert_block(p, block, item() % p.lanes, p.lanes, [&](int r, int c) {
    T value{};
    if (corner + max(r, c) < p.matrix.size) p.matrix.find(corner + r, corner + c, value);
    return value;
  });
}

// A warp takes a block row, by ticket in the order of the lower triangle's solve, and waits for the rows that
// it needs. If its time runs out, it notes how far it got.
template <class T>
ASHLAR_FAMILY(256)
factor_incompletely(const Factoring<T>& p) {
  const Canonical<T>& m = p.matrix;
  const int lane = threadIdx.x % kWarp, block_dim = p.block_dim;
  const i64 size = i64(block_dim) * block_dim;
  const auto place = [&](i64 block, i64 r, i64 c) { return block * size + r * m.row_step + c * m.col_step; };
  volatile int* const progress = p.progress;
  TimeSlice slice = p.tickets.begin();
  for (;;) {
    const unsigned ticket = p.tickets.draw();
    if (ticket >= p.tickets.count) return;
    if (ticket != p.tickets.first && p.tickets.gives_up(slice, ticket)) return;
    if (p.tasks[i64(ticket) * block_dim].row < 0) continue;
    const int row = p.tasks[i64(ticket) * block_dim].row / block_dim, first = m.offsets[row], end = m.offsets[row + 1];
    const int eliminated = progress[row];
    if (eliminated == kRowDone) continue;
    int left = first + eliminated;
    for (; left < end && m.columns[left] < row; ++left) {
      const int k = m.columns[left], k_end = m.offsets[k + 1],
                k_first = lower_bound(m.columns, m.offsets[k], k_end, k + 1);
      // It walks the shorter of the two rows, and searches the other.
      const bool walks_own = end - left - 1 < k_end - k_first;
      const int start = walks_own ? left + 1 : k_first, count = (walks_own ? end : k_end) - start;
      const int low = walks_own ? k_first : left + 1, high = walks_own ? k_end : end;
      // It looks at the time while it waits, and every 16 steps. The first ticket never waits, so every
      // launch gets further.
      const bool is_due = (left - first - eliminated) % 16 == 15;
      for (;;) {
        const bool is_ready = __all_sync(kAllLanes, progress[k] == kRowDone);
        if ((is_due || !is_ready) && p.tickets.gives_up(slice, ticket)) {
          if (lane == 0) progress[row] = left - first;
          return;
        }
        if (is_ready) break;
      }
      __threadfence();
      for (i64 i = lane; i < count * size; i += kWarp) {
        const int walked = start + i / size, found = lower_bound(m.columns, low, high, m.columns[walked]);
        if (found == high || m.columns[found] != m.columns[walked]) continue;
        const int r = i % size / block_dim, c = i % block_dim;
        T& target = p.remainder[place(walks_own ? walked : found, r, c)];
        T sum = target;
        for (int j = 0; j < block_dim; ++j) {
          Run<T, 1> factor;
          using Word = typename WordOf<sizeof(T)>::Type;
          const Word word = __ldcg(reinterpret_cast<const Word*>(p.factors + place(walks_own ? found : walked, j, c)));
          memcpy(&factor, &word, sizeof(T));
          sum = multiply_add(-p.remainder[place(left, r, j)], factor.at[0], sum);
        }
        target = sum;
      }
      __syncwarp();
    }
    const bool has_diagonal = left < end && m.columns[left] == row;
    invert_block(p, row, lane, kWarp,
                 [&](int r, int c) { return has_diagonal ? p.remainder[place(left, r, c)] : T{}; });
    for (i64 i = lane; i < (end - first) * size; i += kWarp) {
      const int block = first + i / size, r = i % size / block_dim, c = i % block_dim;
      T sum{};
      for (int j = 0; j < block_dim; ++j)
        sum = multiply_add(p.inverses[row * size + r * block_dim + j], p.remainder[place(block, j, c)], sum);
      p.factors[place(block, r, c)] = sum;
    }
    __threadfence();
    __syncwarp();
    if (lane == 0) progress[row] = kRowDone;
  }
}

}  // namespace ashlar
