// Copies a matrix's values into its subdomains, and compares each pair of blocks that is stored once.
//
// A thread block takes a subdomain, and a lane a row. Each row notes its lower blocks in its slots. The
// upper row then compares a block with its twin as it copies it, so each value is read once.
#pragma once

#include "common/memory.cuh"
#include "locality/nodes.cuh"
#include "subdomains/layout.cuh"

namespace ashlar {

template <class T>
struct ASHLAR_ARGUMENTS SubdomainValues {
  MeshRows rows;
  const T* stored;
  Subdomains subdomains;
  const unsigned* lower_bits;
  T* values;
  int* state;    // gains the bits of what differs; null if nothing is to be compared
  double slack;  // what a row's differences may add up to, as a share of what it stores off the diagonal
};

// How far some values of a row lie from their twins. A NaN counts as a difference.
template <class Real>
struct Asymmetry {
  Real size = 0, from_symmetric = 0, from_hermitian = 0;

  __device__ void weigh(Real value) { size += fabs(value); }
  __device__ void compare(Real value, Real twin) { from_symmetric = from_hermitian += fabs(value - twin); }
  __device__ int state(double slack) const {
    const Real allowed = slack > 0 ? Real(slack) * size : 0;
    return (from_symmetric <= allowed ? 0 : kNotSymmetric) | (from_hermitian <= allowed ? 0 : kNotHermitian);
  }
};

template <class Real>
struct Asymmetry<Complex<Real>> : Asymmetry<Real> {
  __device__ void weigh(Complex<Real> value) { this->size += fabs(value.re) + fabs(value.im); }
  __device__ void compare(Complex<Real> value, Complex<Real> twin) {
    this->from_symmetric += fabs(value.re - twin.re) + fabs(value.im - twin.im);
    this->from_hermitian += fabs(value.re - twin.re) + fabs(value.im + twin.im);
  }
};

// Steps through those blocks of a row whose bits are set, or those whose bits are not.
class BlockCursor {
 public:
  __device__ BlockCursor(const unsigned* bits, int first_block, bool wants_set)
      : word_(bits + first_block / 32), flip_(wants_set ? 0 : ~0u), base_(-(first_block % 32)) {
    left_ = ((bits ? __ldg(word_) : 0) ^ flip_) >> -base_ << -base_;
    if (!bits) word_ = nullptr;
  }

  // The place in the row of the next, which must exist.
  __device__ int next() {
    for (; left_ == 0; base_ += 32) left_ = (word_ ? __ldg(++word_) : 0) ^ flip_;
    const int place = base_ + __ffs(left_) - 1;
    left_ &= left_ - 1;
    return place;
  }

 private:
  const unsigned* word_;
  unsigned flip_, left_;
  int base_;
};

// The values of a block, by rows. With the steps swapped, it gives those of the transpose.
template <int B, class T>
__device__ inline Run<T, B * B> load_block(const T* corner, int step_down, int step_across) {
  Run<T, B * B> block;
#pragma unroll
  for (int i = 0; i < B * B; ++i) block.at[i] = corner[i / B * step_down + i % B * step_across];
  return block;
}

// What the slots hold while values are compared. A single entry fits there itself. Of a block, they hold where it lies.
template <int B, class T>
class Twins {
 public:
  __device__ Twins(const SubdomainValues<T>& p, int elements)
      : p_(p),
        notes_(reinterpret_cast<Note*>(shared_memory())),
        row_lengths_(reinterpret_cast<u8*>(notes_ + elements)) {}

  // Fills a row's slots from its lower blocks.
  __device__ void note(MeshRow row, int first_slot, int end_slot) const {
    constexpr int kBatch = B == 1 ? 8 : 1;
    BlockCursor lower(p_.lower_bits, p_.rows.first_block(row), true);
#pragma unroll 1
    for (int slot = first_slot; slot < end_slot; slot += kBatch) {
      if constexpr (B == 1) {
        T values[kBatch] = {};
#pragma unroll
        for (int d = 0; d < kBatch; ++d) {
          if (slot + d < end_slot) values[d] = p_.stored[p_.rows.corner(row, lower.next())];
        }
#pragma unroll
        for (int d = 0; d < kBatch; ++d) {
          if (slot + d < end_slot) notes_[slot + d].value = values[d];
        }
      } else {
        notes_[slot].corner = p_.rows.corner(row, lower.next());
        row_lengths_[slot] = row.length;
      }
    }
  }

  __device__ Run<T, B * B> transposed(int slot) const {
    if constexpr (B == 1) {
      return {notes_[slot].value};
    } else {
      return load_block<B>(p_.stored + notes_[slot].corner, p_.rows.col_step, p_.rows.step_down(row_lengths_[slot]));
    }
  }

 private:
  // `take_values` on the host mirrors its size.
  union Note {
    int corner;
    T value;
  };

  const SubdomainValues<T>& p_;
  Note* const notes_;
  u8* const row_lengths_;
};

template <int B, class T>
__device__ inline void fill_subdomain(const SubdomainValues<T>& p) {
  constexpr int kBatch = B == 1 ? 8 : 1;
  const Subdomains& all = p.subdomains;
  const Subdomain own = all.table[blockIdx.x];
  const Twins<B, T> twins(p, own.elements);
  const int lane = threadIdx.x % kWarp, slices = slices_of(own.rows);
  const auto row_of_node = [&](int number) {
    return p.rows.row(all.nodes[own.first_node + min(number, own.rows - 1)]);
  };
  const auto word_in = [&](int slice) { return RowWord{all.words[i64(own.first_slice + slice) * kWarp + lane]}; };

#pragma unroll 1
  for (int slice = threadIdx.x / kWarp; p.state && slice < slices; slice += 256 / kWarp) {
    const RowWord word = word_in(slice);
    twins.note(row_of_node(slice * kWarp + lane), word.first_slot(),
               word.end_slot(all.slices[own.first_slice + slice]));
  }
  __syncthreads();

  int state = 0;
#pragma unroll 1
  for (int slice = threadIdx.x / kWarp; slice < slices; slice += 256 / kWarp) {
    const RowWord word = word_in(slice);
    const MeshRow row = row_of_node(word.ranked_node());
    // The diagonal is not weighed, since a penalty there would excuse any difference.
    Asymmetry<T> asymmetry;
    BlockCursor stored(p.lower_bits, p.rows.first_block(row), false);
    int first = own.first_block + all.slices[own.first_slice + slice].first_block;
#pragma unroll 1
    for (int left = word.ranked_blocks(); __any_sync(kAllLanes, left > 0); left -= kBatch) {
      Run<T, B * B> blocks[kBatch] = {};
      int firsts[kBatch], widths[kBatch], codes[kBatch] = {};
#pragma unroll
      for (int d = 0; d < kBatch; ++d) {
        firsts[d] = first;
        first += widths[d] = step_width(B, left - d);
        if (d >= left) continue;
        const T* const corner = p.stored + p.rows.corner(row, stored.next());
        blocks[d] = load_block<B>(corner, p.rows.step_down(row.length), p.rows.col_step);
        if (p.state) codes[d] = all.codes[firsts[d] + lane];
      }
#pragma unroll
      for (int d = 0; d < kBatch; ++d) {
        if (d >= left) continue;
        const Run<T, B * B> twin = codes[d] >= own.nodes ? twins.transposed(codes[d]) : Run<T, B * B>{};
#pragma unroll
        for (int i = 0; i < B * B; ++i) {
          p.values[i64(firsts[d]) * (B * B) + i * widths[d] + lane] = blocks[d].at[i];
          if (codes[d] != word.ranked_node()) asymmetry.weigh(blocks[d].at[i]);
          if (codes[d] >= own.nodes) asymmetry.compare(blocks[d].at[i], twin.at[i]);
        }
      }
    }
    state |= asymmetry.state(p.slack);
  }
  if (p.state && state != 0 && (state & ~__ldcg(p.state)) != 0) atomicOr(p.state, state);
}

template <class T>
ASHLAR_FAMILY(256)
fill_subdomains_1(const SubdomainValues<T>& p) {
  fill_subdomain<1>(p);
}

template <class T>
ASHLAR_FAMILY(256)
fill_subdomains_2(const SubdomainValues<T>& p) {
  fill_subdomain<2>(p);
}

template <class T>
ASHLAR_FAMILY(256)
fill_subdomains_3(const SubdomainValues<T>& p) {
  fill_subdomain<3>(p);
}

template <class T>
struct ASHLAR_ARGUMENTS SymmetrySample {
  MeshRows rows;
  const T* stored;  // null if only the pattern counts
  int* state;
  double slack;  // as a share of the row's values
  int spacing;
};

// A thread takes the last block of every so many rows, and compares one value of it with its twin's. Most matrices that
// are not symmetric show it here, before any work is spent on them.
template <class T>
ASHLAR_FAMILY(256)
sample_symmetry(const SymmetrySample<T>& p) {
  const i64 node = item() * p.spacing;
  if (node >= p.rows.nodes) return;
  const MeshRow row = p.rows.row(node);
  if (row.length == 0) return;
  const int column = p.rows.column(row, row.length - 1);
  const MeshRow twin_row = p.rows.row(column);
  int k = 0;
#pragma unroll 1
  while (k < twin_row.length && p.rows.column(twin_row, k) != node) ++k;
  int state = k == twin_row.length ? kNeither : 0;
  if (state == 0 && p.stored && column != node) {
    Asymmetry<T> asymmetry;
    asymmetry.compare(p.stored[p.rows.corner(row, row.length - 1)], p.stored[p.rows.corner(twin_row, k)]);
#pragma unroll 1
    for (int block = 0; block < row.length; ++block) asymmetry.weigh(p.stored[p.rows.corner(row, block)]);
    state = asymmetry.state(p.slack);
  }
  if (state != 0) atomicOr(p.state, state);
}

}  // namespace ashlar
