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
