//! Finding GPUs, and entering their primary contexts.

use std::ffi::CStr;
use std::marker::PhantomData;
use std::ptr::null_mut;
use std::sync::{Mutex, OnceLock};

use cudarc::driver::sys::{self, CUdevice_attribute as Attribute};

use super::fence::Spares;
use super::kernels::Modules;
use crate::error::Result;

const OLDEST_DRIVER: u32 = 12000;
const OLDEST_ARCHITECTURE: u32 = 75;

/// What a GPU has room for.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Limits {
    pub multiprocessors: usize,
    /// The most shared memory of one thread block.
    pub shared_bytes: usize,
    /// The compute capability, as 90 for 9.0.
    pub architecture: u32,
}

pub(crate) struct Gpu {
    ordinal: usize,
    pub(super) handle: sys::CUdevice,
    name: String,
    pub(super) has_memory_pools: bool,
    pub(super) limits: Limits,
    pub(super) max_blocks: [u32; 3],
    /// Retained on first use and never released, so that nothing depends on the order of exit.
    context: OnceLock<usize>,
    /// The library's own `CUmemoryPool`, if the GPU has pools. Made on first use.
    pub(super) pool: OnceLock<Option<usize>>,
    pub(super) spares: Mutex<Spares>,
    pub(super) modules: Mutex<Modules>,
}

/// 0 with no driver.
pub(in crate::device) fn driver_version() -> u32 {
    static VERSION: OnceLock<u32> = OnceLock::new();
    *VERSION.get_or_init(|| {
        let mut version = 0;
        // SAFETY: the driver is called only if it loads, and this function needs no initialisation.
        let found = unsafe { sys::is_culib_present() && driver!(cuDriverGetVersion(&mut version)).is_ok() };
        if found { version as u32 } else { 0 }
    })
}

/// Every GPU, or why there are none.
pub(in crate::device) fn discover() -> Result<Vec<Gpu>, String> {
    match driver_version() {
        0 => return Err("no NVIDIA driver was found".into()),
        version @ ..OLDEST_DRIVER => {
            let (major, minor) = (version / 1000, version % 1000 / 10);
            return Err(format!("the NVIDIA driver supports CUDA {major}.{minor}, and 12.0 is needed"));
        }
        _ => {}
    }
    let mut count = 0;
    // SAFETY: the driver is present, and the pointer is to a local.
    let started = unsafe { driver!(cuInit(0)).and_then(|()| driver!(cuDeviceGetCount(&mut count))) };
    let gpus = started.and_then(|()| (0..count).map(Gpu::describe).collect());
    gpus.map_err(|error| format!("the NVIDIA driver is not usable: {error}"))
}

impl Gpu {
    fn describe(ordinal: i32) -> Result<Self> {
        let (mut handle, mut name) = (0, [0u8; 256]);
        // SAFETY: the pointers are to locals, and the name's length is given.
        unsafe {
            driver!(cuDeviceGet(&mut handle, ordinal))?;
            driver!(cuDeviceGetName(name.as_mut_ptr().cast(), name.len() as i32 - 1, handle))?;
        }
        let attribute = |which| {
            let mut value = 0;
            // SAFETY: the pointer is to a local.
            unsafe { driver!(cuDeviceGetAttribute(&mut value, which, handle)) }.map(|()| value as u32)
        };
        Ok(Self {
            ordinal: ordinal as usize,
            handle,
            name: CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy().into_owned(),
            has_memory_pools: attribute(Attribute::CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED)? != 0,
            limits: Limits {
                architecture: 10 * attribute(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?
                    + attribute(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?,
                multiprocessors: attribute(Attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)? as usize,
                shared_bytes: attribute(Attribute::CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)?
                    as usize,
            },
            max_blocks: [
                attribute(Attribute::CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X)?,
                attribute(Attribute::CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y)?,
                attribute(Attribute::CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z)?,
            ],
            context: OnceLock::new(),
            pool: OnceLock::new(),
            spares: Mutex::default(),
            modules: Mutex::default(),
        })
    }

    pub fn ordinal(&self) -> usize {
        self.ordinal
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// Why the kernels cannot run here, if they cannot.
    pub(in crate::device) fn shortcoming(&self) -> Option<String> {
        let (name, major, minor) = (&self.name, self.limits.architecture / 10, self.limits.architecture % 10);
        (self.limits.architecture < OLDEST_ARCHITECTURE)
            .then(|| format!("{name} has compute capability {major}.{minor}, and 7.5 is needed"))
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

    /// Makes this GPU's context current on this thread, until the result is dropped.
    pub(in crate::device) fn enter(&self) -> Result<Entered> {
        let (context, mut current) = (self.context()?, null_mut());
        // SAFETY: the pointer is to a local, and the context is never released.
        unsafe {
            driver!(cuCtxGetCurrent(&mut current))?;
            if current != context {
                driver!(cuCtxPushCurrent_v2(context))?;
            }
        }
        Ok(Entered { pushed: current != context, on_one_thread: PhantomData })
    }

    /// Lets this thread wait and free, until the result is dropped, without spoiling a graph that the
    /// process is capturing. A finalizer can run at any time.
    pub(in crate::device) fn tolerate_captures(&self) -> Option<CaptureMode> {
        let mut mode = sys::CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_RELAXED;
        // SAFETY: the pointer is to a local.
        unsafe { driver!(cuThreadExchangeStreamCaptureMode(&mut mode)) }.ok()?;
        Some(CaptureMode(mode, PhantomData))
    }
}

pub(in crate::device) struct Entered {
    pushed: bool,
    on_one_thread: PhantomData<*const ()>,
}

impl Entered {
    pub fn synchronize(&self) -> Result<()> {
        // SAFETY: it takes no arguments, and the context is current.
        unsafe { driver!(cuCtxSynchronize()) }
    }
}

impl Drop for Entered {
    fn drop(&mut self) {
        if self.pushed {
            // SAFETY: this pops what `enter` pushed on this thread.
            unsafe { sys::cuCtxPopCurrent_v2(&mut null_mut()) };
        }
    }
}

pub(in crate::device) struct CaptureMode(sys::CUstreamCaptureMode, PhantomData<*const ()>);

impl Drop for CaptureMode {
    fn drop(&mut self) {
        // SAFETY: the pointer is to the mode that this thread had before.
        unsafe { sys::cuThreadExchangeStreamCaptureMode(&mut self.0) };
    }
}
