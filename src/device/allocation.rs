//! One piece of memory: where it came from, who is using it, and how often it was written.

use std::ffi::c_void;
use std::ptr::NonNull;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, RwLock};

use super::allocator::default_allocator;
use super::cpu::HostMemory;
use super::cuda::{GpuMemory, History};
use super::{Allocator, Device, Stream, lock};
use crate::error::{Error, Result};

/// Where a new allocation's memory is to come from.
pub(crate) enum Placement<'a> {
    /// The default allocator if one is set, else as `Builtin`.
    Default,
    Builtin,
    /// Page-locked host memory that the device can reach.
    Pinned,
    /// The library's stream-ordered pool.
    Ordered(&'a Stream),
    /// The same for a [`super::Temporary`], whose one stream needs no tracking.
    Untracked(&'a Stream),
    Custom(Arc<dyn Allocator>),
}

enum Owner {
    Host(#[expect(dead_code, reason = "held for its Drop")] HostMemory),
    Gpu(#[expect(dead_code, reason = "held for its Drop")] GpuMemory),
    Custom(Arc<dyn Allocator>, NonNull<c_void>),
    Foreign,
}

// SAFETY: the pointer is only ever handed back to its allocator, which is `Send` and `Sync`.
unsafe impl Send for Owner {}
// SAFETY: as for `Send`.
unsafe impl Sync for Owner {}

/// A question, a range of addresses and a count of writes, then what was derived from the contents they name.
type Memo = (((&'static str, usize), std::ops::Range<usize>, u64), [usize; 2]);

pub(super) struct Allocation {
    pub device: Device,
    pub address: usize,
    bytes: usize,
    owner: Owner,
    /// Held while a call queues its work on a GPU, or does it on the CPU.
    pub gate: RwLock<()>,
    /// The queued work that uses this memory. Empty on the CPU.
    pub history: Mutex<History>,
    pub memo: Mutex<Option<Memo>>,
    writes: AtomicU64,
    exposed: AtomicBool,
    #[cfg(test)]
    _counted: super::faults::Counted,
}

impl Allocation {
    pub fn new(device: Device, bytes: usize, placement: Placement<'_>) -> Result<Self> {
        #[cfg(test)]
        if !matches!(placement, Placement::Default) {
            super::faults::admit(bytes)?;
        }
        let (address, owner) = match (placement, device.gpu()) {
            (Placement::Default, _) => {
                return Self::new(
                    device,
                    bytes,
                    default_allocator().map_or(Placement::Builtin, Placement::Custom),
                );
            }
            (Placement::Custom(allocator), _) => {
                let exhausted =
                    || Error::OutOfMemory { bytes, place: format!("{device}, from the caller's allocator") };
                let pointer = allocator.allocate(device, bytes).ok_or_else(exhausted)?;
                (pointer.as_ptr() as usize, Owner::Custom(allocator, pointer))
            }
            (_, None) => {
                let memory = HostMemory::zeroed(bytes)?;
                (memory.address(), Owner::Host(memory))
            }
            (placement, Some(gpu)) => {
                let memory = match placement {
                    Placement::Pinned => GpuMemory::pinned(gpu, bytes),
                    Placement::Ordered(stream) | Placement::Untracked(stream) => {
                        GpuMemory::device(gpu, bytes, stream.native())
                    }
                    _ => GpuMemory::device(gpu, bytes, None),
                }?;
                (memory.address(), Owner::Gpu(memory))
            }
        };
        Self::own(device, address, bytes, owner)
    }

    /// Memory that the caller keeps alive.
    pub fn foreign(device: Device, address: usize, bytes: usize) -> Result<Self> {
        Self::own(device, address, bytes, Owner::Foreign)
    }

    fn own(device: Device, address: usize, bytes: usize, owner: Owner) -> Result<Self> {
        let outside = match owner {
            Owner::Foreign if bytes > 0 => Some("pointer"),
            Owner::Custom(..) => Some("allocator"),
            _ => None,
        };
        let exposed = AtomicBool::new(matches!(owner, Owner::Foreign));
        let (gate, history, memo, writes) = Default::default();
        let allocation = Self {
            device,
            address,
            bytes,
            owner,
            gate,
            history,
            memo,
            writes,
            exposed,
            #[cfg(test)]
            _counted: Default::default(),
        };
        if let Some(gpu) = device.gpu() {
            lock(&allocation.history).prepare(gpu)?;
            outside.map_or(Ok(()), |parameter| gpu.check_reachable(parameter, address, bytes))?;
        }
        Ok(allocation)
    }

    /// Whether the system gave this memory zeroed.
    pub fn starts_as_zeros(&self) -> bool {
        matches!(self.owner, Owner::Host(_))
    }

    /// The number of library calls that have written here.
    pub fn writes(&self) -> u64 {
        self.writes.load(Ordering::Acquire)
    }

    pub fn count_write(&self) {
        self.writes.fetch_add(1, Ordering::AcqRel);
    }

    pub fn is_exposed(&self) -> bool {
        self.exposed.load(Ordering::Acquire)
    }

    pub fn expose(&self) {
        self.exposed.store(true, Ordering::Release);
    }

    /// Waits for the library's queued work on this memory.
    pub fn settle(&self) -> Result<()> {
        let pending = lock(&self.history).pending();
        pending.iter().try_for_each(|fence| fence.wait())
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        if let Some(gpu) = self.device.gpu() {
            // If waiting fails the device is lost, and no work will touch the memory again.
            let _ = self.settle();
            lock(&self.history).retire(gpu);
        }
        if let Owner::Custom(allocator, pointer) = &self.owner {
            // SAFETY: this allocator returned the pointer for this device and size, and it is freed once.
            unsafe { allocator.free(self.device, *pointer, self.bytes) };
        }
    }
}
