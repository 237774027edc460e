// The benchmark's own kernels: the bandwidth ceiling, random values, inputs and checks. Each
// strides over its items, so any grid will do.

#include <cuda_fp16.h>

using u64 = unsigned long long;

#define FOR_EACH(i, count) \
  for (u64 i = u64(blockIdx.x) * blockDim.x + threadIdx.x; i < (count); i += u64(gridDim.x) * blockDim.x)

// Only reads. The store never happens in practice, but keeps the loads alive.
extern "C" __global__ void read_only(uint4* data, u64 count) {
  unsigned folded = 0;
#pragma unroll 8
  FOR_EACH(i, count) {
    const uint4 words = __ldcs(data + i);
    folded ^= words.x ^ words.y ^ words.z ^ words.w;
  }
  if (folded == 0x2545f491) data->x = folded;
}

__device__ u64 mix(u64 seed) {
  u64 z = seed + 0x9e3779b97f4a7c15;
  z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
  z = (z ^ z >> 27) * 0x94d049bb133111eb;
  return z ^ z >> 31;
}

// The same numbers as `noise` in case.rs.
extern "C" __global__ void fill(void* values, u64 count, u64 seed, u64 value_bytes) {
  FOR_EACH(i, count) {
    const double value = double(mix(seed + i) >> 11) * 0x1p-52 - 1;
    if (value_bytes == 2) {
      static_cast<__half*>(values)[i] = __double2half(value);
    } else if (value_bytes == 4) {
      static_cast<float*>(values)[i] = value;
    } else {
      static_cast<double*>(values)[i] = value;
    }
  }
}

// The Jacobi step of the peer's conjugate gradients.
extern "C" __global__ void multiply(const double* __restrict__ x, const double* __restrict__ y,
                                    double* __restrict__ result, u64 count) {
#pragma unroll 4
  FOR_EACH(i, count) result[i] = x[i] * y[i];
}

// Its p = z + beta p.
extern "C" __global__ void next_direction(const double* __restrict__ z, const double* __restrict__ beta,
                                          double* __restrict__ p, u64 count) {
#pragma unroll 4
  FOR_EACH(i, count) p[i] = fma(*beta, p[i], z[i]);
}

// A scalar step of the same. It writes a quotient and its negative, and then keeps the numerator in `kept`, if any.
extern "C" __global__ void divide(const double* numerator, const double* denominator, double* results, double* kept) {
  if (threadIdx.x != 0) return;
  results[0] = *numerator / *denominator;
  results[1] = -results[0];
  if (kept) *kept = *numerator;
}

// Writes CSR as sliced ELL, whose values are zeroed. A thread takes a row; a value is `words` half-words.
extern "C" __global__ void slice(const int* offsets, const int* columns, const unsigned short* values,
                                 const int* slice_offsets, int* ell_columns, unsigned short* ell_values, u64 rows,
                                 u64 height, u64 words) {
  FOR_EACH(row, (rows + height - 1) / height * height) {
    u64 entry = offsets[min(row, rows)];
    const u64 end = offsets[min(row + 1, rows)];
    for (u64 to = slice_offsets[row / height] + row % height; to < slice_offsets[row / height + 1]; to += height) {
      ell_columns[to] = entry < end ? columns[entry] : -1;
      for (u64 word = 0; entry < end && word < words; ++word)
        ell_values[to * words + word] = values[entry * words + word];
      ++entry;
    }
  }
}

// Writes every value of a BSR matrix as a CSR entry. A warp takes a row; a value is `words` half-words.
extern "C" __global__ void expand(const int* offsets, const int* columns, const unsigned short* values,
                                  int* csr_offsets, int* csr_columns, unsigned short* csr_values, u64 rows, u64 height,
                                  u64 width, u64 column_major, u64 words) {
  FOR_EACH(thread, rows * 32) {
    const u64 row = thread / 32, r = row % height;
    const u64 first = offsets[row / height], length = (offsets[row / height + 1] - first) * width;
    const u64 start = first * height * width + r * length;
    if (thread % 32 == 0) csr_offsets[row + 1] = start + length;
    for (u64 i = thread % 32; i < length; i += 32) {
      const u64 block = first + i / width, c = i % width;
      const u64 source = block * height * width + (column_major ? c * height + r : r * width + c);
      csr_columns[start + i] = columns[block] * width + c;
      for (u64 word = 0; word < words; ++word) csr_values[(start + i) * words + word] = values[source * words + word];
    }
  }
}

// Lists a CSR matrix's entries in a random order. A warp takes a row; a value is `words` 32-bit words.
extern "C" __global__ void shuffle(const int* offsets, const int* columns, const unsigned* values, int* to_rows,
                                   int* to_columns, unsigned* to_values, u64 rows, u64 words) {
  const u64 count = offsets[rows], half = (65 - __clzll(count)) / 2, mask = (1ull << half) - 1;
  FOR_EACH(thread, rows * 32) {
    for (u64 entry = offsets[thread / 32] + thread % 32; entry < offsets[thread / 32 + 1]; entry += 32) {
      // A Feistel network, repeated until it lands in range.
      u64 to = entry;
      do {
        for (u64 round = 0; round < 4; ++round)
          to = (to & mask) << half | (to >> half ^ (mix((to & mask) * 4 + round) & mask));
      } while (to >= count);
      to_rows[to] = thread / 32;
      to_columns[to] = columns[entry];
      for (u64 word = 0; word < words; ++word) to_values[to * words + word] = values[entry * words + word];
    }
  }
}

// Adds to findings[0] a hash of the place and the bits of each value that is not zero, and to findings[1] the
// columns that are out of order. Blocks are square and row-major. A warp takes a block row.
extern "C" __global__ void audit(const int* offsets, const int* columns, const unsigned* values, u64 rows,
                                 u64 block_dim, u64 words, u64 transposed, u64* findings) {
  u64 hash = 0, disorder = 0;
  FOR_EACH(thread, rows * 32) {
    const u64 first = offsets[thread / 32], end = offsets[thread / 32 + 1];
    for (u64 block = first + thread % 32; block < end; block += 32) {
      disorder += block > first && columns[block] <= columns[block - 1];
      for (u64 i = 0; i < block_dim * block_dim; ++i) {
        const unsigned* value = values + (block * block_dim * block_dim + i) * words;
        const u64 bits = value[0] | (words == 2 ? u64(value[1]) << 32 : 0);
        const u64 row = thread / 32 * block_dim + i / block_dim, column = columns[block] * block_dim + i % block_dim;
        if (bits != 0) hash += mix(mix(transposed ? column << 32 | row : row << 32 | column) + bits);
      }
    }
  }
  if (hash != 0) atomicAdd(findings, hash);
  if (disorder != 0) atomicAdd(findings + 1, disorder);
}

// The peer of the triangle count. A warp takes an oriented edge, which has its source in its high half, and
// looks each neighbour of one end up among the longer list of the other's.
extern "C" __global__ void plain_triangles(u64 count, const u64* edges, const int* offsets, const int* columns,
                                           u64* total) {
  u64 found = 0;
  FOR_EACH(thread, count * 32) {
    const int source = edges[thread / 32] >> 32, target = edges[thread / 32];
    const bool swaps = offsets[source + 1] - offsets[source] > offsets[target + 1] - offsets[target];
    const int shorter = swaps ? target : source, longer = swaps ? source : target;
    const int first = offsets[longer], end = offsets[longer + 1];
    for (int i = offsets[shorter] + threadIdx.x % 32; i < offsets[shorter + 1]; i += 32) {
      int low = first;
      for (int high = end; low < high;) {
        const int middle = low + (high - low) / 2;
        if (columns[middle] < columns[i]) {
          low = middle + 1;
        } else {
          high = middle;
        }
      }
      found += low < end && columns[low] == columns[i];
    }
  }
  if (found != 0) atomicAdd(total, found);
}
