//! Device and page-locked memory from the driver.

use std::ffi::c_void;
use std::ptr::null_mut;

use cudarc::driver::sys::{self, CUpointer_attribute as Attribute, CUresult};

use super::{Gpu, NativeStream, failed_with};
use crate::error::{Error, Result};

pub(in crate::device) struct GpuMemory {
    gpu: &'static Gpu,
    address: usize,
    pinned: bool,
}

impl GpuMemory {
    /// Device memory; with a stream, from the pool and valid from that point of the stream on.
    pub fn device(gpu: &'static Gpu, bytes: usize, stream: Option<&NativeStream>) -> Result<Self> {
        let (_context, mut address) = (gpu.enter()?, 0);
        // SAFETY: the pointer is to a local, and the stream is live.
        let result = unsafe {
            match stream.filter(|_| gpu.has_memory_pools) {
                Some(stream) => driver!(cuMemAllocAsync(&mut address, bytes, stream.handle())),
                None => driver!(cuMemAlloc_v2(&mut address, bytes)),
            }
        };
        if failed_with(&result, CUresult::CUDA_ERROR_OUT_OF_MEMORY) {
            return Err(Error::OutOfMemory { bytes, place: format!("GPU {}", gpu.ordinal()) });
        }
        result.map(|()| Self { gpu, address: address as usize, pinned: false })
    }

    /// Cached, not write-combined, since callers read it too.
    pub fn pinned(gpu: &'static Gpu, bytes: usize) -> Result<Self> {
        let (_context, mut pointer) = (gpu.enter()?, null_mut());
        // SAFETY: the pointer is to a local.
        let result = unsafe { driver!(cuMemHostAlloc(&mut pointer, bytes, sys::CU_MEMHOSTALLOC_DEVICEMAP)) };
        if failed_with(&result, CUresult::CUDA_ERROR_OUT_OF_MEMORY) {
            return Err(Error::host_memory(bytes));
        }
        result.map(|()| Self { gpu, address: pointer as usize, pinned: true })
    }

    pub fn address(&self) -> usize {
        self.address
    }
}

impl Drop for GpuMemory {
    fn drop(&mut self) {
        let Ok(_context) = self.gpu.enter() else { return };
        let _calm = self.gpu.tolerate_captures();
        // SAFETY: the memory is ours, and its allocation has waited for the work that used it.
        unsafe {
            match self.pinned {
                true => sys::cuMemFreeHost(self.address as *mut c_void),
                false => sys::cuMemFree_v2(self.address as u64),
            };
        }
    }
}

impl Gpu {
    /// Refuses memory from outside that a kernel would fault on.
    pub(in crate::device) fn check_reachable(
        &self,
        parameter: &'static str,
        address: usize,
        bytes: usize,
    ) -> Result<()> {
        let _context = self.enter()?;
        let mut attributes = [
            Attribute::CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
            Attribute::CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
            Attribute::CU_POINTER_ATTRIBUTE_IS_MANAGED,
            Attribute::CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,
            Attribute::CU_POINTER_ATTRIBUTE_RANGE_SIZE,
        ];
        let mut answers = [0usize; 5];
        let mut places = answers.each_mut().map(|answer| std::ptr::from_mut(answer).cast());
        // SAFETY: each answer has room for its attribute. Unknown memory gives zeros, not an error.
        unsafe {
            driver!(cuPointerGetAttributes(5, attributes.as_mut_ptr(), places.as_mut_ptr(), address as u64))?
        };
        let [kind, ordinal, managed, start, size] = answers;
        let on_a_gpu = kind == sys::CUmemorytype::CU_MEMORYTYPE_DEVICE as usize && managed == 0;
        let problem = if kind == 0 {
            "is not memory that CUDA knows".to_owned()
        } else if on_a_gpu && ordinal != self.ordinal() {
            format!("is on GPU {ordinal}, not GPU {}", self.ordinal())
        } else if size > 0 && bytes > (start + size).saturating_sub(address) {
            format!("has {} bytes after it, not {bytes}", (start + size).saturating_sub(address))
        } else {
            return Ok(());
        };
        Err(Error::argument(parameter, format!("gives the address {address:#x}, which {problem}")))
    }
}
