//! The caller's own source of device memory.

use std::ffi::c_void;
use std::ptr::NonNull;
use std::sync::Arc;

use interoptopus::ffi;

use super::arguments::{Output, device_code, passed_as_pointer};
use super::guard::{Failure, guard};
use super::handles::{self, Handle};
use crate::device::{Allocator, Device, set_default_allocator};

/// A source of memory for buffers.
#[ffi(opaque)]
pub struct AshlarAllocator {}

impl Handle for AshlarAllocator {
    type Object = Callbacks;
    const NOUN: &'static str = "an allocator";
}

/// Returns `bytes` of memory on `device`, aligned to 16 bytes, or null if there is not enough. No
/// queued work may still use the memory, since the library writes to it at once, on a stream of its
/// own.
#[repr(transparent)]
pub struct AshlarAllocate(
    Option<unsafe extern "C" fn(context: *mut c_void, device: i32, bytes: u64) -> *mut c_void>,
);

/// Takes memory back, on any thread. The library's work on it has finished.
#[repr(transparent)]
pub struct AshlarFree(
    Option<
        unsafe extern "C" fn(context: *mut c_void, device: i32, pointer: *mut c_void, bytes: u64),
    >,
);

/// Says, on any thread, that an allocator's context will not be used again.
#[repr(transparent)]
pub struct AshlarRelease(Option<unsafe extern "C" fn(context: *mut c_void)>);

passed_as_pointer!(AshlarAllocate, AshlarFree, AshlarRelease);

pub(super) struct Callbacks {
    context: usize,
    allocate: AshlarAllocate,
    free: AshlarFree,
    release: AshlarRelease,
}

unsafe impl Allocator for Callbacks {
    fn allocate(&self, device: Device, bytes: usize) -> Option<NonNull<c_void>> {
        NonNull::new(unsafe {
            self.allocate.0?(
                self.context as *mut c_void,
                device_code(device),
                bytes as u64,
            )
        })
    }

    unsafe fn free(&self, device: Device, pointer: NonNull<c_void>, bytes: usize) {
        if let Some(free) = self.free.0 {
            unsafe {
                free(
                    self.context as *mut c_void,
                    device_code(device),
                    pointer.as_ptr(),
                    bytes as u64,
                )
            };
        }
    }
}

impl Drop for Callbacks {
    fn drop(&mut self) {
        if let Some(release) = self.release.0 {
            unsafe { release(self.context as *mut c_void) };
        }
    }
}

/// Creates an allocator from callbacks, which may run on several threads at once. `on_release` may
/// be null; it runs once the handle is destroyed, the allocator is not the default, and its last
/// buffer is freed.
#[ffi]
pub unsafe fn ashlar_allocator_create(
    context: *mut c_void,
    on_allocate: AshlarAllocate,
    on_free: AshlarFree,
    on_release: AshlarRelease,
    allocator: *mut *mut AshlarAllocator,
) -> i32 {
    guard(|| {
        let allocator = unsafe { Output::new("allocator", allocator) }?;
        on_allocate.0.ok_or_else(|| Failure::null("on_allocate"))?;
        on_free.0.ok_or_else(|| Failure::null("on_free"))?;
        allocator.give(Callbacks {
            context: context as usize,
            allocate: on_allocate,
            free: on_free,
            release: on_release,
        })
    })
}

/// Sets where new buffers come from, those of returned matrices included. Null is the library's own
/// allocation. A buffer always goes back to where it came from.
#[ffi]
pub fn ashlar_allocator_set_default(allocator: *const AshlarAllocator) -> i32 {
    guard(|| {
        set_default_allocator(
            handles::optional("allocator", allocator)?
                .map(|callbacks| callbacks as Arc<dyn Allocator>),
        );
        Ok(())
    })
}

/// Destroys an allocator's handle.
#[ffi]
pub fn ashlar_allocator_destroy(allocator: *mut AshlarAllocator) -> i32 {
    guard(|| handles::destroy("allocator", allocator))
}
