// Keeps a launch short. Windows resets a GPU that spends two seconds on one, and a chain of rows that need
// each other can take longer than that.
//
// Such kernels draw their work by ticket. When the launch's slice of time is over its warps stop, and the
// next launch goes on from there. Where a launch ends changes no result. src/device/cuda/time_slice.rs is the
// host's side.
#pragma once

#include "common/items.cuh"
#include "common/warp.cuh"

namespace ashlar {

class TimeSlice {
 public:
  // The first thread notes the launch's number and its time in `start`. The number is not zero.
  __device__ TimeSlice(u64* start, unsigned launch, int nanoseconds)
      : start_(start), launch_(launch), nanoseconds_(nanoseconds) {
    if (item() == 0) *start_ = u64(launch) << 32 | now();
  }

  // The whole warp asks, and gets one answer.
  __device__ bool is_over() {
    if (deadline_ == 0) {
      const u64 start = *start_;
      if (start >> 32 == launch_) deadline_ = (unsigned(start) + nanoseconds_) | 1;
    }
    return __any_sync(kAllLanes, deadline_ != 0 && int(now() - deadline_) >= 0);
  }

 private:
  __device__ static unsigned now() {
    unsigned nanoseconds;
    asm volatile("mov.u32 %0, %%globaltimer_lo;" : "=r"(nanoseconds));
    return nanoseconds;
  }

  volatile u64* start_;
  unsigned launch_;
  int nanoseconds_;
  unsigned deadline_ = 0;  // zero until the start has been seen
};

struct ASHLAR_DATA TicketCounters {
  u64 start;
  unsigned drawn;
  unsigned unfinished;  // `count` minus the first ticket that was given up, or zero
};

// The host launches again until every ticket is finished.
struct ASHLAR_ARGUMENTS Tickets {
  TicketCounters* counters;  // zeros at the start of each launch
  unsigned first, count;
  int nanoseconds;

  __device__ TimeSlice begin() const { return {&counters->start, 1, nanoseconds}; }

  // The warp's next ticket. There are no more once this reaches `count`.
  __device__ unsigned draw() const {
    return first + shuffle(threadIdx.x % kWarp == 0 ? atomicAdd(&counters->drawn, 1) : 0, 0);
  }

  // Whether the time is over. If so the next launch draws this ticket again, and all later ones.
  __device__ bool gives_up(TimeSlice& slice, unsigned ticket) const {
    if (!slice.is_over()) return false;
    if (threadIdx.x % kWarp == 0) atomicMax(&counters->unfinished, count - ticket);
    return true;
  }
};

}  // namespace ashlar
