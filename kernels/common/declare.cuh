// How kernels and their arguments are declared. This is the only declaration of each: the build script reads
// the markers below, writes a Rust struct with the same fields, and has nvcc assert its layout.
//
// A field or a parameter is one of these:
// - A pointer, which is a view in Rust. An absent view is null. `void` stands for the element type.
// - `int`, `unsigned` or `i64`, which are `usize` in Rust; or `u64`, `double` or `Flag`.
// - `T` or `Sum<T>`. It and the field after it need `alignas(16)`, so that one layout suits every T.
// - Another marked struct.
// - One of the aliases below that follow from the element type. Rust fills those in.
#pragma once

// A kernel that is no template, in thread blocks of up to 256. Its name starts with `ashlar_`.
#define ASHLAR_KERNEL extern "C" __global__ __launch_bounds__(256) void

// The same, with registers for so many thread blocks on a multiprocessor.
#define ASHLAR_KERNEL_WITH_BLOCKS(blocks) extern "C" __global__ __launch_bounds__(256, blocks) void

// A function template of T that takes one marked struct. It becomes a kernel for each element type. The
// parameters are those of __launch_bounds__: the threads of a block, and optionally the blocks on a multiprocessor.
#define ASHLAR_FAMILY(...) __device__ inline void

// A struct of arguments. Its fields come before its methods.
#define ASHLAR_ARGUMENTS

// A struct of numbers with no padding, which arrays may hold.
#define ASHLAR_DATA

namespace ashlar {

// The thread blocks that a family's declaration asks for, or as many as a multiprocessor of Turing's can hold.
__host__ __device__ constexpr int resident_blocks(int threads, int asked) {
#if __CUDA_ARCH__ == 750
  if (threads * asked > 1024) return 1024 / threads;
#endif
  return asked;
}

using i64 = long long;
using u64 = unsigned long long;
using u8 = unsigned char;

// A `bool` in Rust.
using Flag = int;

// The size of the element type, and its place in `ElementType` of src/scalar.rs.
using ElementBytes = i64;
using ElementTag = i64;

// A second element type, for conversions.
using Source = void;
using SourceTag = i64;

}  // namespace ashlar
