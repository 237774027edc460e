// Lays out subdomains from groups of nodes, as subdomains/layout.cuh describes them.
//
// A thread block takes a group. It makes that one subdomain or, if it does not fit, halves it until its pieces do.
// Atomics decide where a subdomain lies in the arrays, and the order of its halo and of its rows of one length. No sum
// depends on any of those.
//
// Assumes rows of at most 255 blocks, and room for the elements of any one row but for fewer than 2^14.
#pragma once

#include "common/block_scan.cuh"
#include "locality/nodes.cuh"
#include "subdomains/layout.cuh"

namespace ashlar {

// How much of each array is used, or how much there is. src/ops/spmv/cuda/subdomains/layout.rs reads the first.
struct ASHLAR_DATA SubdomainTotals {
  int subdomains, slices, nodes, blocks;
  int most_elements;  // of one subdomain
  int has_failed;     // an array is too short, or half storage has met a block with no twin
};

struct ASHLAR_ARGUMENTS SubdomainBuild {
  MeshRows rows;
  const int* group_offsets;
  const int* members;  // the nodes, by group and then by number
  const int* places;   // of each node among those
  Subdomain* table;
  Slice* slices;
  int* nodes;
  unsigned* words;
  unsigned short* codes;
  unsigned* lower_bits;  // zeroed; one for each block of the matrix, which is set if its twin stands for it
  SubdomainTotals* used;
  SubdomainTotals room;
  Flag is_half;
};

constexpr int kHaloPlaces = 2048, kMostHalo = kHaloPlaces - 2 * 256;
constexpr int kRowsPerBuilder = kMostSubdomainRows / 256;

// While a piece is built, each of its blocks has 16 bits. They first hold its row. From `classify_blocks` on, they hold
// one of these kinds in the top two bits, above a number.
enum BlockKind : unsigned short {
  kElement = 0,        // the final code
  kOwn = 1 << 14,      // a row of the piece, in the order of the members
  kHalo = 2 << 14,     // a place in the halo's hash table
  kTwinned = 3 << 14,  // a row that stores the twin of this block, and later the twin's own place
  kKindMask = 3 << 14,
};

// Holds a piece, which is a candidate for a subdomain, in shared memory. Every thread makes each call.
class SubdomainBuilder {
 public:
  // False if the piece is too large.
  __device__ bool build(const SubdomainBuild& p, int first, int rows) {
    if (!read_rows(p, first, rows)) return false;
    if (!classify_blocks(p, first, rows)) return false;
    const int halo_before = count_before(own_halo());
    rank_rows(rows);
    if (!place(p, rows)) return false;
    if (subdomain_.rows == 0) return true;
    list_nodes(p, first, rows, halo_before);
    if (p.is_half) {
      find_twins(p, first, rows);
      assign_slots(rows);
    }
    write_codes(p, rows);
    return true;
  }

 private:
  __device__ bool read_rows(const SubdomainBuild& p, int first, int rows) {
    __syncthreads();
    int lengths[kRowsPerBuilder], total = 0;
#pragma unroll
    for (int d = 0; d < kRowsPerBuilder; ++d) {
      const int row = threadIdx.x * kRowsPerBuilder + d;
      const MeshRow stored = row < rows ? p.rows.row(p.members[first + row]) : MeshRow{};
      stored_firsts_[row] = stored.first;
      total += lengths[d] = stored.length;
    }
    int start = count_before(total);
    if (__syncthreads_or(start + total > kMostSubdomainBlocks)) return false;
    if (threadIdx.x == 255) starts_[kMostSubdomainRows] = start + total;
#pragma unroll
    for (int d = 0; d < kRowsPerBuilder; ++d) {
      const int row = threadIdx.x * kRowsPerBuilder + d;
      starts_[row] = start;
#pragma unroll 1
      for (int k = 0; k < lengths[d]; ++k) blocks_[start++] = row;
    }
    for (int i = threadIdx.x; i < kHaloPlaces; i += 256) halo_table_[i] = -1;
    lengths_[threadIdx.x] = 0;
    if (threadIdx.x == 0) halo_ = 0;
    __syncthreads();
    return true;
  }

  // Replaces each block's row with its kind and number.
  __device__ bool classify_blocks(const SubdomainBuild& p, int first, int rows) {
    constexpr int kBatch = 4;
    const int blocks = starts_[rows];
#pragma unroll 1
    for (int base = threadIdx.x; base - int(threadIdx.x) < blocks; base += kBatch * 256) {
      int own_rows[kBatch], columns[kBatch] = {}, places[kBatch];
#pragma unroll
      for (int d = 0; d < kBatch; ++d) {
        const int block = base + d * 256;
        if (block >= blocks) continue;
        const int row = own_rows[d] = blocks_[block];
        columns[d] = p.rows.column({stored_firsts_[row]}, block - starts_[row]);
      }
#pragma unroll
      for (int d = 0; d < kBatch; ++d) places[d] = __ldg(p.places + columns[d]) - first;
#pragma unroll
      for (int d = 0; d < kBatch; ++d) {
        const int block = base + d * 256;
        const bool is_own = unsigned(places[d]) < rows;
        const int place = insert_in_halo(columns[d], block < blocks && !is_own);
        const bool is_twinned = block < blocks && is_own && p.is_half && stores_pair(places[d], own_rows[d]);
        const unsigned twinned = __ballot_sync(kAllLanes, is_twinned);
        if (block >= blocks) continue;
        if (block % kWarp == 0) twinned_[block / kWarp] = twinned;
        blocks_[block] = !is_own ? kHalo | place : (is_twinned ? kTwinned : kOwn) | places[d];
      }
    }
    __syncthreads();
    return halo_ <= kMostHalo;
  }

  // Whether the pair of two rows goes to the first. A much shorter row takes it, since the longest rows set a thread
  // block's time. That gained 15% for quadratic tetrahedra on an H200. Otherwise the earlier row does.
  __device__ bool stores_pair(int row, int other) const {
    const int length = starts_[row + 1] - starts_[row], other_length = starts_[other + 1] - starts_[other];
    return 3 * length < 2 * other_length || (row < other && 3 * other_length >= 2 * length);
  }

  __device__ bool is_twinned(int block) const { return twinned_[block / kWarp] >> block % kWarp & 1; }

  // The whole warp makes the call, and stays in step. Once the halo is too large, no more than one node for each thread
  // gets in, so the table never fills. Eight neighbours in x tend to stay together.
  __device__ int insert_in_halo(int node, bool is_wanted) {
    unsigned noise = unsigned(node) / 8 * 0x9e3779b1u;
    noise = (noise ^ noise >> 15) * 0x85ebca6bu;
    unsigned place = (noise >> 12 << 3 | node & 7) % kHaloPlaces;
    bool is_searching = is_wanted && *static_cast<volatile int*>(&halo_) <= kMostHalo, is_new = false;
#pragma unroll 1
    while (__any_sync(kAllLanes, is_searching)) {
      if (!is_searching) continue;
      const int found = atomicCAS(halo_table_ + place, -1, node);
      is_new = found == -1;
      is_searching = !is_new && found != node;
      if (is_searching) place = (place + (noise >> 24 | 1)) % kHaloPlaces;
    }
    const int added = __popc(__ballot_sync(kAllLanes, is_new));
    if (added > 0 && threadIdx.x % kWarp == 0) atomicAdd(&halo_, added);
    __syncwarp();
    return place;
  }

  // The halo's nodes in this thread's stretch of the table.
  __device__ int own_halo() const {
    int count = 0;
#pragma unroll
    for (int i = 0; i < kHaloPlaces / 256; ++i) count += halo_table_[threadIdx.x * (kHaloPlaces / 256) + i] >= 0;
    return count;
  }

  // Gives each row its slots, and ranks the rows by the blocks that they store.
  __device__ void rank_rows(int rows) {
    int ranks[kRowsPerBuilder];
#pragma unroll
    for (int d = 0; d < kRowsPerBuilder; ++d) {
      const int row = d * 256 + threadIdx.x;
      int twinned = 0;
#pragma unroll 4
      for (int block = starts_[row]; block < starts_[row + 1]; ++block) twinned += blocks_[block] >= kTwinned;
      ranking_.first_slots[row] = twinned;
      stored_[row] = starts_[row + 1] - starts_[row] - twinned;
      if (row < rows) ranks[d] = atomicAdd(lengths_ + 255 - stored_[row], 1);
    }
    __syncthreads();
    unsigned short* const own_slots = ranking_.first_slots + threadIdx.x * kRowsPerBuilder;
    int slots = 0;
#pragma unroll
    for (int d = 0; d < kRowsPerBuilder; ++d) slots += own_slots[d];
    const int before = count_before(slots << 16 | lengths_[threadIdx.x]);
    lengths_[threadIdx.x] = before & 0xffff;
    int slot = rows + halo_ + (before >> 16);
#pragma unroll
    for (int d = 0; d < kRowsPerBuilder; ++d) {
      const int count = own_slots[d];
      own_slots[d] = slot;
      slot += count;
    }
    if (threadIdx.x == 255) ranking_.first_slots[kMostSubdomainRows] = slot;
    __syncthreads();
#pragma unroll
    for (int d = 0; d < kRowsPerBuilder; ++d) {
      const int row = d * 256 + threadIdx.x;
      if (row < rows) ranking_.rows[ranks[d] + lengths_[255 - stored_[row]]] = row;
    }
    __syncthreads();
  }

  __device__ int stored_at(int rank, int rows) const { return rank < rows ? stored_[ranking_.rows[rank]] : 0; }

  // Lays out the slices, and takes room in the arrays. If there is none, the subdomain has no rows.
  __device__ bool place(const SubdomainBuild& p, int rows) {
    if (threadIdx.x < kWarp) {
      const int top = threadIdx.x * kWarp, nodes = rows + halo_;
      int size = kWarp * stored_at(top, rows), end;
      if (p.rows.dim > 1) {
        size = kSliceAlignment - 1;
#pragma unroll 8
        for (int i = 0; i < kWarp; ++i) size += stored_at(top + (i + threadIdx.x) % kWarp, rows);
        size &= -kSliceAlignment;
      }
      const unsigned short first = scan_warp_exclusive(size, 0, [](int a, int b) { return a + b; }, end);
      slices_[threadIdx.x] = {first, ranking_.first_slots[top + kWarp]};
      if (threadIdx.x == kWarp - 1) {
        // Whole storage keeps the rows' sums apart from x.
        const int elements = p.is_half ? ranking_.first_slots[kMostSubdomainRows] : nodes + rows;
        subdomain_ = {0, 0, 0, 0, static_cast<unsigned short>(nodes), end, elements};
        if (elements <= p.room.most_elements) reserve(p, rows);
      }
    }
    __syncthreads();
    return subdomain_.elements <= p.room.most_elements;
  }

  __device__ void reserve(const SubdomainBuild& p, int rows) {
    const int number = atomicAdd(&p.used->subdomains, 1);
    subdomain_.first_slice = atomicAdd(&p.used->slices, slices_of(rows));
    subdomain_.first_node = atomicAdd(&p.used->nodes, subdomain_.nodes);
    subdomain_.first_block = atomicAdd(&p.used->blocks, subdomain_.blocks);
    atomicMax(&p.used->most_elements, subdomain_.elements);
    const auto fits = [](unsigned first, int count, int room) { return i64(first) + count <= room; };
    if (fits(number, 1, p.room.subdomains) && fits(subdomain_.first_slice, slices_of(rows), p.room.slices) &&
        fits(subdomain_.first_node, subdomain_.nodes, p.room.nodes) &&
        fits(subdomain_.first_block, subdomain_.blocks, p.room.blocks)) {
      subdomain_.rows = rows;
      p.table[number] = subdomain_;
    } else {
      p.used->has_failed = 1;
    }
  }

  // Writes the nodes, and leaves in the halo's table the number of each among them.
  __device__ void list_nodes(const SubdomainBuild& p, int first, int rows, int halo_before) {
    int* const nodes = p.nodes + subdomain_.first_node;
    for (int row = threadIdx.x; row < rows; row += 256) nodes[row] = p.members[first + row];
    int number = rows + halo_before;
#pragma unroll 1
    for (int i = 0; i < kHaloPlaces / 256; ++i) {
      int& node = halo_table_[threadIdx.x * (kHaloPlaces / 256) + i];
      if (node < 0) continue;
      nodes[number] = node;
      node = number++;
    }
    if (threadIdx.x < slices_of(rows)) p.slices[subdomain_.first_slice + threadIdx.x] = slices_[threadIdx.x];
    __syncthreads();
  }

  // Finds the twin of each lower block, and marks those blocks in the matrix's bits. The search passes over the
  // other row's twinned blocks, which another thread writes meanwhile.
  __device__ void find_twins(const SubdomainBuild& p, int first, int rows) {
#pragma unroll 1
    for (int row = threadIdx.x; row < rows; row += 256) {
      const unsigned first_bit = p.rows.first_block(p.rows.row(p.members[first + row])) - starts_[row];
      unsigned word = 0, word_number = 0;
      int block = starts_[row];
#pragma unroll 1
      for (int left = ranking_.first_slots[row + 1] - ranking_.first_slots[row]; left > 0; --left, ++block) {
        while (blocks_[block] < kTwinned) ++block;
        const int upper_row = blocks_[block] - kTwinned, start = starts_[upper_row];
        int twin = starts_[upper_row + 1] - 1;
#pragma unroll 1
        while (twin >= start && (is_twinned(twin) || blocks_[twin] != (kOwn | row))) --twin;
        blocks_[block] = kTwinned | (twin < start ? block : twin);
        const unsigned bit = first_bit + block;
        if (word != 0 && bit / 32 != word_number) atomicOr(p.lower_bits + word_number, word), word = 0;
        word_number = bit / 32;
        word |= 1u << bit % 32;
      }
      if (word != 0) atomicOr(p.lower_bits + word_number, word);
    }
    __syncthreads();
  }

  // Gives each twin the code of its slot.
  __device__ void assign_slots(int rows) {
#pragma unroll 1
    for (int row = threadIdx.x; row < rows; row += 256) {
      int slot = ranking_.first_slots[row];
#pragma unroll 1
      for (int block = starts_[row], end = ranking_.first_slots[row + 1]; slot < end; ++block) {
        if (!is_twinned(block)) continue;
        const int twin = blocks_[block] - kTwinned;
        if (twin != block) blocks_[twin] = kElement | slot;
        ++slot;
      }
    }
    __syncthreads();
  }

  // Half storage fails unless the upper blocks and the slots pair off.
  __device__ void write_codes(const SubdomainBuild& p, int rows) {
    const int lane = threadIdx.x % kWarp;
    int paired = 0;
    bool lacks_twin = false;
    for (int slice = threadIdx.x / kWarp; slice < slices_of(rows); slice += 256 / kWarp) {
      const int rank = slice * kWarp + lane, row = rank < rows ? ranking_.rows[rank] : 0;
      const int stored = stored_at(rank, rows), steps = stored_at(slice * kWarp, rows);
      p.words[i64(subdomain_.first_slice) * kWarp + rank] = RowWord::of(ranking_.first_slots[rank], row, stored).bits;
      unsigned short* code = p.codes + subdomain_.first_block + slices_[slice].first_block + lane;
      const unsigned short* block = blocks_ + starts_[row];
#pragma unroll 1
      for (int step = 0, width; step < steps; ++step, code += width) {
        width = step_width(p.rows.dim, stored - step);
        if (step >= stored) continue;
        while (*block >= kTwinned) ++block;
        const int kind = *block & kKindMask, number = *block++ & ~kKindMask;
        *code = kind == kHalo ? halo_table_[number] : number;
        paired += kind == kElement;
        lacks_twin |= kind == kOwn && number != row;
      }
    }
    const int slots = ranking_.first_slots[kMostSubdomainRows] - subdomain_.nodes;
    const int all_paired = count_before(paired) + paired;
    if (threadIdx.x == 255 && all_paired != slots) p.used->has_failed = 1;
    if (p.is_half && lacks_twin) p.used->has_failed = 1;
  }

  struct Ranking {
    unsigned short rows[kMostSubdomainRows], first_slots[kMostSubdomainRows + 2];
  };

  unsigned short blocks_[kMostSubdomainBlocks];
  unsigned twinned_[kMostSubdomainBlocks / kWarp];  // a bit for each block of that kind
  int halo_table_[kHaloPlaces];
  union {
    int stored_firsts_[kMostSubdomainRows];  // until the blocks are classified
    Ranking ranking_;
  };
  int lengths_[256];  // how many rows store each number of blocks, most first; and then the rank of the first
  unsigned short starts_[kMostSubdomainRows + 2];
  u8 stored_[kMostSubdomainRows];  // the blocks that each row stores
  Slice slices_[kMostSubdomainRows / kWarp];
  Subdomain subdomain_;
  int halo_;
};

ASHLAR_KERNEL_WITH_BLOCKS(4) ashlar_build_subdomains(const __grid_constant__ SubdomainBuild build) {
  __shared__ SubdomainBuilder builder;
  int first = build.group_offsets[blockIdx.x];
  const int end = build.group_offsets[blockIdx.x + 1];
  for (int rows = most_subdomain_rows(build.rows.dim); first < end;) {
    rows = min(rows, end - first);
    if (builder.build(build, first, rows)) {
      first += rows;
    } else {
      rows = (rows + 1) / 2;
    }
  }
}

}  // namespace ashlar
