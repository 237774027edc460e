//! One piece of memory, and where it goes back to.

use std::ffi::c_void;
use std::ptr::NonNull;
use std::sync::Arc;

use super::allocator::default_allocator;
use super::cpu::HostMemory;
use super::cuda::GpuMemory;
use super::{Allocator, Device, Stream};
use crate::error::{Error, Result};

/// Where new memory is to come from.
pub(crate) enum Placement<'a> {
    /// The default allocator if one is set, else as `Builtin`.
    Default,
    Builtin,
    /// Page-locked host memory that the device can reach.
    Pinned,
    /// The library's stream-ordered pool.
    Ordered(&'a Stream),
    Custom(Arc<dyn Allocator>),
}

enum Owner {
    Host(#[expect(dead_code, reason = "held for its Drop")] HostMemory),
    Gpu(GpuMemory),
    Custom(Arc<dyn Allocator>, NonNull<c_void>),
    Foreign,
}

// SAFETY: the pointer is only ever handed back to its allocator, which is `Send` and `Sync`.
unsafe impl Send for Owner {}
// SAFETY: as for `Send`.
unsafe impl Sync for Owner {}

/// Dropping it frees it at once, so its owner must first wait for the work that uses it.
pub(super) struct Memory {
    pub device: Device,
    pub address: usize,
    pub bytes: usize,
    owner: Owner,
    #[cfg(test)]
    pub counted: Option<super::faults::Counted>,
}

impl Memory {
    pub fn new(device: Device, bytes: usize, placement: Placement<'_>) -> Result<Self> {
        let placement = match placement {
            Placement::Default => default_allocator().map_or(Placement::Builtin, Placement::Custom),
            other => other,
        };
        #[cfg(test)]
        super::faults::admit(bytes)?;
        let (address, owner) = match (placement, device.gpu()) {
            (Placement::Custom(allocator), _) => {
                let exhausted = || Error::OutOfMemory {
                    bytes,
                    place: format!("{device}, from the caller's allocator"),
                };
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
                    Placement::Ordered(stream) => GpuMemory::device(gpu, bytes, stream.native()),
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
        let memory = Self {
            device,
            address,
            bytes,
            owner,
            #[cfg(test)]
            counted: Some(Default::default()),
        };
        if let Some((gpu, parameter)) = device.gpu().zip(memory.outside_origin()) {
            gpu.check_reachable(parameter, address, bytes)?;
        }
        Ok(memory)
    }

    /// The parameter through which the caller supplied this memory, if so.
    fn outside_origin(&self) -> Option<&'static str> {
        match self.owner {
            Owner::Foreign => Some("pointer"),
            Owner::Custom(..) => Some("allocator"),
            Owner::Host(_) | Owner::Gpu(_) => None,
        }
    }

    /// Refuses an address that is no multiple of `alignment`, which `what` needs.
    pub fn expect_aligned(&self, alignment: usize, what: impl std::fmt::Display) -> Result<()> {
        if self.address.is_multiple_of(alignment) {
            return Ok(());
        }
        let problem = format!(
            "gives the address {:#x}, but {what} needs a multiple of {alignment}",
            self.address
        );
        Err(Error::argument(
            self.outside_origin().unwrap_or("allocator"),
            problem,
        ))
    }

    /// Whether the system gave this memory zeroed.
    pub fn starts_as_zeros(&self) -> bool {
        matches!(self.owner, Owner::Host(_))
    }

    /// Makes it safe to drop this memory while `stream` still has work on it.
    ///
    /// Memory of the pool goes back in the stream's order. Any other has to wait for the stream.
    pub fn release_after(&mut self, stream: &Stream) {
        let is_released = match (&mut self.owner, stream.native()) {
            (Owner::Gpu(memory), Some(native)) => memory.free_in_order(native),
            _ => false,
        };
        if !is_released {
            // If waiting fails the device is lost, which the next call reports.
            let _ = stream.synchronize();
        }
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        if let Owner::Custom(allocator, pointer) = &self.owner {
            // SAFETY: this allocator returned the pointer for this device and size, and it is freed
            // once.
            unsafe { allocator.free(self.device, *pointer, self.bytes) };
        }
    }
}
