// The benchmark's own kernels: the bandwidth ceiling, random values, and the peer's CSR copy. Each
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

// The same numbers as `noise` in case.rs.
extern "C" __global__ void fill(void* values, u64 count, u64 seed, u64 value_bytes) {
  FOR_EACH(i, count) {
    u64 z = seed + i + 0x9e3779b97f4a7c15;
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
    z = (z ^ z >> 27) * 0x94d049bb133111eb;
    const double value = double((z ^ z >> 31) >> 11) * 0x1p-52 - 1;
    if (value_bytes == 2) {
      static_cast<__half*>(values)[i] = __double2half(value);
    } else if (value_bytes == 4) {
      static_cast<float*>(values)[i] = value;
    } else {
      static_cast<double*>(values)[i] = value;
    }
  }
}

// Writes every value of a BSR matrix as a CSR entry. A warp takes a row; a value is `words` half-words.
extern "C" __global__ void expand(const int* offsets, const int* columns, const unsigned short* values,
                                  int* csr_offsets, int* csr_columns, unsigned short* csr_values, u64 rows,
                                  u64 height, u64 width, u64 column_major, u64 words) {
  FOR_EACH(thread, rows * 32) {
    const u64 row = thread / 32, r = row % height;
    const u64 first = offsets[row / height], length = (offsets[row / height + 1] - first) * width;
    const u64 start = first * height * width + r * length;
    if (thread % 32 == 0) csr_offsets[row + 1] = start + length;
    for (u64 i = thread % 32; i < length; i += 32) {
      const u64 block = first + i / width, c = i % width;
      const u64 source = block * height * width + (column_major ? c * height + r : r * width + c);
      csr_columns[start + i] = columns[block] * width + c;
      for (u64 word = 0; word < words; ++word)
        csr_values[(start + i) * words + word] = values[source * words + word];
    }
  }
}
