//! Host memory for the CPU's buffers.

use std::alloc::{self, Layout};

use crate::device::Pod;
use crate::error::{Error, Result, reserve};

const CACHE_LINE: usize = 64;
const HUGE_PAGE: usize = 2 << 20;

pub(in crate::device) struct HostMemory {
    start: usize,
    layout: Layout,
    alignment: usize,
}

impl HostMemory {
    pub fn zeroed(bytes: usize) -> Result<Self> {
        let alignment = if bytes >= 2 * HUGE_PAGE {
            HUGE_PAGE
        } else {
            CACHE_LINE
        };
        // Aligning by hand keeps the system's calloc, which does not touch fresh pages.
        let layout = Layout::array::<u8>(bytes.saturating_add(alignment))
            .map_err(|_| Error::host_memory(bytes))?;
        // SAFETY: the size is not zero.
        let start = unsafe { alloc::alloc_zeroed(layout) } as usize;
        if start == 0 {
            return Err(Error::host_memory(bytes));
        }
        let memory = Self {
            start,
            layout,
            alignment,
        };
        advise_huge_pages(memory.address(), bytes);
        Ok(memory)
    }

    pub fn address(&self) -> usize {
        self.start.next_multiple_of(self.alignment)
    }
}

impl Drop for HostMemory {
    fn drop(&mut self) {
        // SAFETY: this is the pointer and layout of the allocation.
        unsafe { alloc::dealloc(self.start as *mut u8, self.layout) };
    }
}

/// Makes room in an empty vector, on pages that take far fewer faults to fill.
pub(crate) fn reserve_huge<T>(vector: &mut Vec<T>, len: usize) -> Result<()> {
    reserve(vector, len).map(|()| advise_huge_pages(vector.as_ptr() as usize, len * size_of::<T>()))
}

/// Refuses a need for more memory than the machine has. Linux would grant it piece by piece, and then end
/// the process.
pub(crate) fn expect_memory(bytes: usize) -> Result<()> {
    #[cfg(target_os = "linux")]
    {
        let mut machine = std::mem::MaybeUninit::<libc::sysinfo>::zeroed();
        // SAFETY: the pointer is to a local, and zeros are a value of the struct.
        let (status, machine) =
            unsafe { (libc::sysinfo(machine.as_mut_ptr()), machine.assume_init()) };
        let total = (machine.totalram + machine.totalswap) * libc::c_ulong::from(machine.mem_unit);
        if status == 0 && bytes as libc::c_ulong > total {
            return Err(Error::host_memory(bytes));
        }
    }
    reserve(&mut Vec::<u8>::new(), bytes)
}

/// A vector of zeros. Unlike `filled`, it leaves fresh pages for the threads that write them.
pub(crate) fn zeros<T: Pod>(len: usize) -> Result<Vec<T>> {
    let bytes = len.saturating_mul(size_of::<T>());
    if bytes == 0 {
        return Ok(Vec::new());
    }
    let layout = Layout::array::<T>(len).map_err(|_| Error::host_memory(bytes))?;
    // SAFETY: the size is not zero.
    let start = unsafe { alloc::alloc_zeroed(layout) };
    if start.is_null() {
        return Err(Error::host_memory(bytes));
    }
    advise_huge_pages(start as usize, bytes);
    // SAFETY: the global allocator gave this layout, and zeros are values of a plain type.
    Ok(unsafe { Vec::from_raw_parts(start.cast(), len, len) })
}

/// The range is memory of the caller's.
#[cfg_attr(
    not(target_os = "linux"),
    expect(unused_variables, reason = "only Linux takes the advice")
)]
fn advise_huge_pages(address: usize, bytes: usize) {
    #[cfg(target_os = "linux")]
    if bytes >= 2 * HUGE_PAGE {
        let start = address.next_multiple_of(HUGE_PAGE);
        let end = (address + bytes) / HUGE_PAGE * HUGE_PAGE;
        // SAFETY: the advice changes no contents.
        unsafe { libc::madvise(start as *mut _, end - start, libc::MADV_HUGEPAGE) };
    }
}
