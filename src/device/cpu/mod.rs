//! The CPU backend: memory, worker threads and vector arithmetic.

mod memory;
mod parts;
mod pool;
pub(crate) mod simd;
mod task_arrays;

pub(super) use memory::HostMemory;
pub(crate) use memory::{expect_memory, reserve_huge, zeros};
pub(crate) use parts::{
    Chunks, Columns, Scattered, Spans, atomic_counts, for_each_chunk, for_each_item, for_each_part,
    map_parts, ranges, split_at_offsets,
};
pub(crate) use pool::{for_each_task, for_each_task_beside, share_cores, thread_count};
pub(crate) use task_arrays::TaskArrays;

/// Asks for the cache line of `items[place]`, which need not exist.
#[inline(always)]
pub(crate) fn prefetch<T>(items: &[T], place: usize) {
    prefetch_address(items.as_ptr().wrapping_add(place));
}

/// The same for any address.
#[inline(always)]
pub(crate) fn prefetch_address<T>(_address: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 processor has the instruction, and it never faults.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(_address.cast());
    }
}

/// The lowest core that this thread may run on, where the system tells. Ranks that a launcher has bound
/// apart differ in it.
pub(crate) fn first_core() -> usize {
    #[cfg(target_os = "linux")]
    // SAFETY: a set may be all zeros, and the call gets its size.
    unsafe {
        let mut allowed: libc::cpu_set_t = std::mem::zeroed();
        if libc::sched_getaffinity(0, size_of_val(&allowed), &mut allowed) == 0 {
            let mut cores = 0..libc::CPU_SETSIZE as usize;
            return cores
                .find(|&core| libc::CPU_ISSET(core, &allowed))
                .unwrap_or(0);
        }
    }
    0
}

/// The processor's model, where it tells.
pub(super) fn name() -> String {
    #[cfg(target_arch = "x86_64")]
    if let Some(brand) = raw_cpuid::CpuId::new()
        .get_processor_brand_string()
        .filter(|brand| !brand.as_str().is_empty())
    {
        return brand.as_str().into();
    }
    format!("{} CPU", std::env::consts::ARCH)
}
