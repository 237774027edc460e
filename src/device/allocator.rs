//! The caller's own source of device memory.

use std::ffi::c_void;
use std::ptr::NonNull;
use std::sync::{Arc, Mutex};

use super::{Device, lock};

/// A source of memory for buffers, such as a pool shared with another library.
///
/// # Safety
/// `allocate` must return memory of the given device, of at least the given size and aligned to 16
/// bytes, that nothing else uses until `free` gets it back. That includes work that is still
/// queued, since the library writes to the memory at once, on a stream of its own.
pub unsafe trait Allocator: Send + Sync {
    /// Memory for a new buffer, or `None` if there is not enough.
    fn allocate(&self, device: Device, bytes: usize) -> Option<NonNull<c_void>>;

    /// Takes memory back, on any thread. The library's work on it has finished.
    ///
    /// # Safety
    /// The arguments are those of an earlier `allocate`, whose result has not been freed since.
    unsafe fn free(&self, device: Device, pointer: NonNull<c_void>, bytes: usize);
}

static DEFAULT: Mutex<Option<Arc<dyn Allocator>>> = Mutex::new(None);

/// Sets where new buffers come from, those of returned matrices included; `None` is the library's
/// own allocation. A buffer always goes back to where it came from.
pub fn set_default_allocator(allocator: Option<Arc<dyn Allocator>>) {
    // The old one is dropped outside the lock, since dropping it may run the caller's code.
    let _old = std::mem::replace(&mut *lock(&DEFAULT), allocator);
}

pub(super) fn default_allocator() -> Option<Arc<dyn Allocator>> {
    lock(&DEFAULT).clone()
}
