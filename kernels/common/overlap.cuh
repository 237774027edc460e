// Programmatic dependent launch: on Hopper a kernel may start while the one before it in the stream
// drains. Both calls do nothing on other GPUs, and in a launch that did not ask for the overlap.
#pragma once

namespace ashlar {

// Lets the next kernel's thread blocks take the places that this kernel's leave.
__device__ inline void admit_next_kernel() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}

// Waits until earlier kernels have finished. Before this call a kernel may touch only memory that
// no queued work writes.
__device__ inline void await_earlier_kernels() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

}  // namespace ashlar
