//! The CPU backend: memory, worker threads and vector arithmetic.

mod memory;
mod parts;
mod pool;
pub(crate) mod simd;
mod workspaces;

pub(super) use memory::HostMemory;
pub(crate) use memory::reserve_huge;
pub(crate) use parts::{Scattered, for_each_range, map_parts, ranges, split_at_offsets};
pub(crate) use pool::{for_each_task, for_each_task_beside};
pub(crate) use workspaces::Workspaces;

/// Asks for the cache line of `items[place]`, which need not exist.
#[inline(always)]
pub(crate) fn prefetch<T>(items: &[T], place: usize) {
    let _address = items.as_ptr().wrapping_add(place);
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 processor has the instruction, and it never faults.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(_address.cast());
    }
}

/// The processor's model, where it tells.
pub(super) fn name() -> String {
    #[cfg(target_arch = "x86_64")]
    {
        use std::arch::x86_64::__cpuid;
        const BRAND: std::ops::RangeInclusive<u32> = 0x8000_0002..=0x8000_0004;
        if __cpuid(0x8000_0000).eax >= *BRAND.end() {
            let words = BRAND.map(__cpuid).flat_map(|leaf| [leaf.eax, leaf.ebx, leaf.ecx, leaf.edx]);
            let bytes: Vec<_> = words.flat_map(u32::to_le_bytes).take_while(|&byte| byte != 0).collect();
            if !bytes.trim_ascii().is_empty() {
                return String::from_utf8_lossy(bytes.trim_ascii()).into_owned();
            }
        }
    }
    format!("{} CPU", std::env::consts::ARCH)
}
