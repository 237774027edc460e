//! Device and page-locked memory from the driver.

use std::ffi::c_void;
use std::mem::MaybeUninit;
use std::ptr::null_mut;

use cudarc::driver::sys::{self, CUpointer_attribute as Attribute, CUresult};

use super::{Gpu, NativeStream, Queue, failed_with};
use crate::error::{Error, Result};

/// The pool gives unused memory back to the driver while it holds more than this share of the
/// GPU's.
const POOL_SHARE: usize = 8;

pub(in crate::device) struct GpuMemory {
    gpu: &'static Gpu,
    address: usize,
    origin: Origin,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Origin {
    Device,
    Pool,
    Pinned,
    /// It has gone back to the pool.
    Freed,
}

impl GpuMemory {
    /// Device memory; with a stream, from the pool and valid from that point of the stream on.
    pub fn device(gpu: &'static Gpu, bytes: usize, stream: Option<&NativeStream>) -> Result<Self> {
        let _context = gpu.enter()?;
        let ordered = stream.and_then(|stream| Some((stream, gpu.pool()?)));
        let mut address = 0;
        // SAFETY: the pointer is to a local, and the stream and the pool are live.
        let mut allocate = || unsafe {
            match ordered {
                Some((stream, pool)) => {
                    driver!(cuMemAllocFromPoolAsync(
                        &mut address,
                        bytes,
                        pool,
                        stream.handle()
                    ))
                }
                None => driver!(cuMemAlloc_v2(&mut address, bytes)),
            }
        };
        let mut result = allocate();
        if failed_with(&result, CUresult::CUDA_ERROR_OUT_OF_MEMORY) {
            // Memory that was freed in the stream's order can go back to the driver only once the
            // stream is there.
            stream.map_or(Ok(()), NativeStream::synchronize)?;
            gpu.trim_pool();
            result = allocate();
        }
        if failed_with(&result, CUresult::CUDA_ERROR_OUT_OF_MEMORY) {
            return Err(Error::OutOfMemory {
                bytes,
                place: format!("GPU {}", gpu.ordinal()),
            });
        }
        let origin = if ordered.is_some() {
            Origin::Pool
        } else {
            Origin::Device
        };
        result.map(|()| Self {
            gpu,
            address: address as usize,
            origin,
        })
    }

    /// Cached, not write-combined, since callers read it too.
    pub fn pinned(gpu: &'static Gpu, bytes: usize) -> Result<Self> {
        let _context = gpu.enter()?;
        let mut pointer = null_mut();
        // SAFETY: the pointer is to a local.
        let result = unsafe {
            driver!(cuMemHostAlloc(
                &mut pointer,
                bytes,
                sys::CU_MEMHOSTALLOC_DEVICEMAP
            ))
        };
        if failed_with(&result, CUresult::CUDA_ERROR_OUT_OF_MEMORY) {
            return Err(Error::host_memory(bytes));
        }
        result.map(|()| Self {
            gpu,
            address: pointer as usize,
            origin: Origin::Pinned,
        })
    }

    pub fn address(&self) -> usize {
        self.address
    }

    /// Gives memory of the pool back, from this point of the stream on. Says whether it did.
    pub fn free_in_order(&mut self, stream: &NativeStream) -> bool {
        let free = |_context| {
            // SAFETY: the memory is ours, and only work that is already on this stream uses it.
            unsafe { driver!(cuMemFreeAsync(self.address as u64, stream.handle())) }
        };
        if self.origin == Origin::Pool && self.gpu.enter().and_then(free).is_ok() {
            self.origin = Origin::Freed;
        }
        self.origin == Origin::Freed
    }
}

impl Drop for GpuMemory {
    fn drop(&mut self) {
        if self.origin == Origin::Freed {
            return;
        }
        let Ok(_context) = self.gpu.enter() else {
            return;
        };
        // SAFETY: the memory is ours, and its owner has waited for the work that used it.
        let _ = unsafe {
            match self.origin {
                Origin::Pinned => driver!(cuMemFreeHost(self.address as *mut c_void)),
                _ => driver!(cuMemFree_v2(self.address as u64)),
            }
        };
    }
}

impl Gpu {
    /// Mapping a gigabyte afresh takes longer than sorting it, so scratch and results come from a
    /// pool that keeps some memory. It is not the device's default pool, whose settings belong to
    /// the whole process. The context must be current.
    fn pool(&self) -> Option<sys::CUmemoryPool> {
        // SAFETY: the properties are valid once these fields are set, and the pointers are to
        // locals.
        let create = || unsafe {
            let mut properties = MaybeUninit::<sys::CUmemPoolProps>::zeroed();
            let fields = properties.as_mut_ptr();
            (*fields).allocType = sys::CUmemAllocationType::CU_MEM_ALLOCATION_TYPE_PINNED;
            (*fields).location.type_ = sys::CUmemLocationType::CU_MEM_LOCATION_TYPE_DEVICE;
            (*fields).location.id = self.ordinal() as i32;
            let mut pool = null_mut();
            driver!(cuMemPoolCreate(&mut pool, fields)).ok()?;
            let threshold = sys::CUmemPool_attribute::CU_MEMPOOL_ATTR_RELEASE_THRESHOLD;
            let mut kept = (self.limits.memory_bytes / POOL_SHARE) as u64;
            driver!(cuMemPoolSetAttribute(
                pool,
                threshold,
                (&raw mut kept).cast()
            ))
            .ok()?;
            Some(pool as usize)
        };
        self.pool
            .get_or_init(|| self.has_memory_pools.then(create)?)
            .map(|pool| pool as sys::CUmemoryPool)
    }

    /// Lets another GPU read and write the pool's memory, which peer access between contexts does
    /// not cover.
    pub(super) fn share_pool_with(&self, other: &Self) -> Result<()> {
        let _context = self.enter()?;
        let Some(pool) = self.pool() else {
            return Ok(());
        };
        let access = sys::CUmemAccessDesc {
            location: sys::CUmemLocation {
                type_: sys::CUmemLocationType::CU_MEM_LOCATION_TYPE_DEVICE,
                id: other.ordinal() as i32,
            },
            flags: sys::CUmemAccess_flags::CU_MEM_ACCESS_FLAGS_PROT_READWRITE,
        };
        // SAFETY: the pool is never destroyed, and the pointer is to one description.
        unsafe { driver!(cuMemPoolSetAccess(pool, &access, 1)) }
    }

    /// Gives all of the pool's unused memory back. The context must be current.
    fn trim_pool(&self) {
        if let Some(&Some(pool)) = self.pool.get() {
            // SAFETY: the pool is never destroyed. A failure only leaves the memory where it is.
            let _ = unsafe { driver!(cuMemPoolTrimTo(pool as sys::CUmemoryPool, 0)) };
        }
    }

    /// Zeroes new memory, and waits for that alone.
    ///
    /// # Safety
    /// The range must be memory of this GPU that nothing else is using.
    pub(in crate::device) unsafe fn zero_now(
        &'static self,
        address: usize,
        bytes: usize,
    ) -> Result<()> {
        let stream = match self.zeroing_stream.get() {
            Some(stream) => stream,
            None => {
                let stream = NativeStream::create(self, false)?;
                self.zeroing_stream.get_or_init(|| stream)
            }
        };
        let queue = Queue::open(stream)?;
        // SAFETY: the caller's promise holds until this has waited.
        unsafe { queue.zero(address, bytes)? };
        stream.synchronize()
    }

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
        let mut places = answers
            .each_mut()
            .map(|answer| std::ptr::from_mut(answer).cast());
        // SAFETY: each answer has room for its attribute. Unknown memory gives zeros, not an error.
        unsafe {
            driver!(cuPointerGetAttributes(
                5,
                attributes.as_mut_ptr(),
                places.as_mut_ptr(),
                address as u64
            ))?
        };
        let [kind, ordinal, managed, start, size] = answers;
        let on_a_gpu = kind == sys::CUmemorytype::CU_MEMORYTYPE_DEVICE as usize && managed == 0;
        let problem = if kind == 0 {
            "is not memory that CUDA knows".to_owned()
        } else if on_a_gpu && ordinal != self.ordinal() {
            format!("is on GPU {ordinal}, not GPU {}", self.ordinal())
        } else if size > 0 && bytes > (start + size).saturating_sub(address) {
            format!(
                "has {} bytes after it, not {bytes}",
                (start + size).saturating_sub(address)
            )
        } else {
            return Ok(());
        };
        Err(Error::argument(
            parameter,
            format!("gives the address {address:#x}, which {problem}"),
        ))
    }
}
