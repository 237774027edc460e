//! Finding GPUs, and entering their primary contexts.

use std::ffi::CStr;
use std::marker::PhantomData;
use std::ptr::null_mut;
use std::sync::{Mutex, OnceLock};

use cudarc::driver::sys::{self, CUdevice_attribute as Attribute};

use super::NativeStream;
use super::driver::{self, version_name};
use super::fence::EventPool;
use super::modules::{Modules, embedded_target};
use super::target::Target;
use crate::device::settings::{KernelChoice, Settings};
use crate::error::Result;

const OLDEST_DRIVER: u32 = 12000;
const OLDEST_ARCHITECTURE: u32 = 75;

/// What a GPU has room for.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Limits {
    pub multiprocessors: usize,
    /// All of its memory, whether free or not.
    pub memory_bytes: usize,
    pub l2_bytes: usize,
    /// The most shared memory of one thread block.
    pub shared_bytes: usize,
    /// The compute capability, as 90 for 9.0; or that of its kernels, if they lack what it can do.
    pub architecture: u32,
}

impl Limits {
    /// Whether its tensor cores multiply doubles about as fast as its other cores multiply floats.
    pub fn has_fast_doubles(self) -> bool {
        let is_portable =
            Settings::get().is_ok_and(|settings| settings.kernels == KernelChoice::Portable);
        matches!(self.architecture, 80 | 90 | 100) && !is_portable
    }
}

pub(crate) struct Gpu {
    ordinal: usize,
    pub(super) handle: sys::CUdevice,
    name: String,
    /// The compute capability, as 90 for 9.0.
    pub(super) capability: u32,
    /// The embedded kernels that suit it best, if any run on it.
    pub(super) target: Option<Target>,
    pub(super) has_memory_pools: bool,
    pub(super) limits: Limits,
    pub(super) max_blocks: [u32; 3],
    /// Retained on first use and never released, so that nothing depends on the order of exit.
    context: OnceLock<usize>,
    /// The library's own `CUmemoryPool`, if the GPU has pools. Made on first use.
    pub(super) pool: OnceLock<Option<usize>>,
    /// Zeroes new buffers, and so never has other work to wait for. Made on first use.
    pub(super) zeroing_stream: OnceLock<NativeStream>,
    pub(super) events: Mutex<EventPool>,
    pub(super) modules: Mutex<Modules>,
}

/// 0 with no driver.
pub(in crate::device) fn driver_version() -> u32 {
    driver::version().unwrap_or(0)
}

/// Every GPU, or why there are none.
pub(in crate::device) fn discover() -> Result<Vec<Gpu>, String> {
    let version = driver::version()?;
    if version < OLDEST_DRIVER {
        return Err(format!(
            "the NVIDIA driver supports CUDA {}, and 12.0 is needed",
            version_name(version)
        ));
    }
    let mut count = 0;
    // SAFETY: the driver is present, and the pointer is to a local.
    let started =
        unsafe { driver!(cuInit(0)).and_then(|()| driver!(cuDeviceGetCount(&mut count))) };
    let gpus = started.and_then(|()| (0..count).map(Gpu::describe).collect());
    gpus.map_err(|error| format!("the NVIDIA driver is not usable: {error}"))
}

impl Gpu {
    fn describe(ordinal: i32) -> Result<Self> {
        let mut handle = 0;
        let mut name = [0u8; 256];
        let mut memory_bytes = 0;
        // SAFETY: the pointers are to locals, and the name's length is given.
        unsafe {
            driver!(cuDeviceGet(&mut handle, ordinal))?;
            driver!(cuDeviceTotalMem_v2(&mut memory_bytes, handle))?;
            driver!(cuDeviceGetName(
                name.as_mut_ptr().cast(),
                name.len() as i32 - 1,
                handle
            ))?;
        }
        let attribute = |which| {
            let mut value = 0;
            // SAFETY: the pointer is to a local.
            unsafe { driver!(cuDeviceGetAttribute(&mut value, which, handle)) }
                .map(|()| value as u32)
        };
        let capability = 10 * attribute(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?
            + attribute(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?;
        let target = embedded_target(capability);
        Ok(Self {
            capability,
            target,
            ordinal: ordinal as usize,
            handle,
            name: CStr::from_bytes_until_nul(&name)
                .unwrap_or_default()
                .to_string_lossy()
                .into_owned(),
            has_memory_pools: attribute(Attribute::CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED)?
                != 0,
            limits: Limits {
                memory_bytes,
                l2_bytes: attribute(Attribute::CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE)? as usize,
                architecture: match target {
                    Some(Target::Ptx(older @ ..90)) => older,
                    _ => capability,
                },
                multiprocessors: attribute(Attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?
                    as usize,
                shared_bytes: attribute(
                    Attribute::CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN,
                )? as usize,
            },
            max_blocks: [
                attribute(Attribute::CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X)?,
                attribute(Attribute::CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y)?,
                attribute(Attribute::CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z)?,
            ],
            context: OnceLock::new(),
            pool: OnceLock::new(),
            zeroing_stream: OnceLock::new(),
            events: Mutex::default(),
            modules: Mutex::default(),
        })
    }

    pub fn ordinal(&self) -> usize {
        self.ordinal
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// Why the library cannot use this GPU at all, if it cannot.
    pub(in crate::device) fn shortcoming(&self) -> Option<String> {
        (self.capability < OLDEST_ARCHITECTURE)
            .then(|| format!("{}, and 7.5 is needed", self.introduction()))
    }

    /// How a message about this GPU's kernels begins.
    pub(super) fn introduction(&self) -> String {
        format!(
            "{} has compute capability {}.{}",
            self.name,
            self.capability / 10,
            self.capability % 10
        )
    }

    /// Whether this GPU can read and write the memory of another.
    pub(in crate::device) fn can_access(&self, peer: &Self) -> Result<bool> {
        let mut answer = 0;
        // SAFETY: the pointer is to a local.
        unsafe { driver!(cuDeviceCanAccessPeer(&mut answer, self.handle, peer.handle))? };
        Ok(answer != 0)
    }

    /// Lets this GPU reach the memory of another, which it can access.
    pub(in crate::device) fn enable_access(&self, peer: &Self) -> Result<()> {
        let _context = self.enter()?;
        // SAFETY: the peer's context is never released.
        let result = unsafe { driver!(cuCtxEnablePeerAccess(peer.context()?, 0)) };
        if !driver::failed_with(
            &result,
            sys::CUresult::CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED,
        ) {
            result?;
        }
        peer.share_pool_with(self)
    }

    pub(super) fn context(&self) -> Result<sys::CUcontext> {
        if let Some(&context) = self.context.get() {
            return Ok(context as sys::CUcontext);
        }
        let mut context = null_mut();
        // SAFETY: the pointer is to a local. Threads that race here get the same context.
        unsafe { driver!(cuDevicePrimaryCtxRetain(&mut context, self.handle))? };
        Ok(*self.context.get_or_init(|| context as usize) as sys::CUcontext)
    }

    /// Makes this GPU's context current on this thread, until the result is dropped. That is enough
    /// for launches, and for recording events.
    pub(super) fn make_current(&self) -> Result<Current> {
        let context = self.context()?;
        let mut current = null_mut();
        // SAFETY: the pointer is to a local, and the context is never released.
        unsafe {
            driver!(cuCtxGetCurrent(&mut current))?;
            if current != context {
                driver!(cuCtxPushCurrent_v2(context))?;
            }
        }
        Ok(Current {
            pushed: current != context,
            on_one_thread: PhantomData,
        })
    }

    /// The same, and meanwhile the thread's capture mode is relaxed. Otherwise querying an event,
    /// waiting, allocating or freeing would invalidate any graph that the process is capturing in
    /// global mode, even on another thread and stream.
    pub(in crate::device) fn enter(&self) -> Result<Entered> {
        let context = self.make_current()?;
        let mut capture_mode = sys::CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_RELAXED;
        // SAFETY: the pointer is to a local.
        unsafe { driver!(cuThreadExchangeStreamCaptureMode(&mut capture_mode))? };
        Ok(Entered {
            capture_mode,
            _context: context,
        })
    }
}

pub(super) struct Current {
    pushed: bool,
    on_one_thread: PhantomData<*const ()>,
}

impl Drop for Current {
    fn drop(&mut self) {
        if self.pushed {
            // SAFETY: this undoes what `make_current` did on this thread.
            let _ = unsafe { driver!(cuCtxPopCurrent_v2(&mut null_mut())) };
        }
    }
}

pub(in crate::device) struct Entered {
    /// The thread's mode before.
    capture_mode: sys::CUstreamCaptureMode,
    _context: Current,
}

impl Entered {
    pub fn synchronize(&self) -> Result<()> {
        // SAFETY: it takes no arguments, and the context is current.
        unsafe { driver!(cuCtxSynchronize()) }
    }
}

impl Drop for Entered {
    fn drop(&mut self) {
        // SAFETY: this undoes what `enter` did on this thread.
        let _ = unsafe { driver!(cuThreadExchangeStreamCaptureMode(&mut self.capture_mode)) };
    }
}
