//! The driver's streams and events.

use std::ffi::c_void;
use std::ptr::null_mut;

use cudarc::driver::sys::{self, CUevent_flags, CUresult, CUstream_flags};

use super::driver::check;
use super::{Gpu, failed_with};
use crate::error::{Error, Result};

/// `CU_STREAM_PER_THREAD`.
const PER_THREAD: usize = 2;

pub(in crate::device) struct NativeStream {
    pub(super) gpu: &'static Gpu,
    handle: usize,
    owned: bool,
}

impl NativeStream {
    pub fn create(gpu: &'static Gpu, blocking: bool) -> Result<Self> {
        let flags = if blocking {
            CUstream_flags::CU_STREAM_DEFAULT
        } else {
            CUstream_flags::CU_STREAM_NON_BLOCKING
        };
        let _context = gpu.enter()?;
        let mut handle = null_mut();
        // SAFETY: the pointer is to a local.
        unsafe { driver!(cuStreamCreate(&mut handle, flags as u32))? };
        Ok(Self {
            gpu,
            handle: handle as usize,
            owned: true,
        })
    }

    /// # Safety
    /// `handle` must be null or a live stream while the result is used.
    pub unsafe fn borrow(gpu: &'static Gpu, handle: *mut c_void) -> Result<Self> {
        if handle as usize == PER_THREAD {
            let problem = "is CUDA's per-thread stream, which is another stream on each thread; \
             create a stream";
            return Err(Error::argument("handle", problem));
        }
        let _context = gpu.enter()?;
        let mut context = null_mut();
        // SAFETY: the caller promises a valid handle, and the pointer is to a local.
        unsafe { driver!(cuStreamGetCtx(handle.cast(), &mut context))? };
        if context != gpu.context()? {
            let problem = format!(
                "is not a stream of the primary context of GPU {}",
                gpu.ordinal()
            );
            return Err(Error::argument("handle", problem));
        }
        Ok(Self {
            gpu,
            handle: handle as usize,
            owned: false,
        })
    }

    pub fn as_raw(&self) -> *mut c_void {
        self.handle as *mut c_void
    }

    pub(super) fn handle(&self) -> sys::CUstream {
        self.handle as sys::CUstream
    }

    /// Whether work goes into a CUDA graph instead of running. The context must be current.
    pub(super) fn is_capturing(&self) -> Result<bool> {
        let mut status = 0u32;
        // SAFETY: the stream is live, and the pointer is to a local of the size of the driver's
        // enum.
        unsafe { driver!(cuStreamIsCapturing(self.handle(), (&raw mut status).cast()))? };
        Ok(status != sys::CUstreamCaptureStatus::CU_STREAM_CAPTURE_STATUS_NONE as u32)
    }

    /// The driver refuses to wait for such a stream too, but invalidates the graph as it does.
    fn forbid_capture(&self) -> Result<()> {
        if self.is_capturing()? {
            return Err(Error::InvalidOperation(
                "a stream that is being captured cannot be waited for".into(),
            ));
        }
        Ok(())
    }

    pub fn synchronize(&self) -> Result<()> {
        let _context = self.gpu.enter()?;
        self.forbid_capture()?;
        // SAFETY: the stream is live.
        unsafe { driver!(cuStreamSynchronize(self.handle())) }
    }

    pub fn is_idle(&self) -> Result<bool> {
        let _context = self.gpu.enter()?;
        self.forbid_capture()?;
        // SAFETY: the stream is live.
        readiness("cuStreamQuery", unsafe {
            driver!(@code cuStreamQuery(self.handle()))
        })
    }

    pub fn record(&self, event: &NativeEvent) -> Result<()> {
        let _context = self.gpu.make_current()?;
        // SAFETY: the stream and the event are live.
        unsafe { driver!(cuEventRecord(event.handle(), self.handle())) }
    }

    pub fn wait(&self, event: &NativeEvent) -> Result<()> {
        let _context = self.gpu.enter()?;
        // SAFETY: the stream and the event are live.
        unsafe { driver!(cuStreamWaitEvent(self.handle(), event.handle(), 0)) }
    }
}

impl Drop for NativeStream {
    fn drop(&mut self) {
        if self.owned
            && let Ok(_context) = self.gpu.enter()
        {
            // SAFETY: the stream is ours. The driver lets its queued work finish.
            let _ = unsafe { driver!(cuStreamDestroy_v2(self.handle())) };
        }
    }
}

pub(in crate::device) struct NativeEvent {
    pub(super) gpu: &'static Gpu,
    handle: usize,
}

impl NativeEvent {
    pub fn create(gpu: &'static Gpu, timed: bool) -> Result<Self> {
        let flags = if timed {
            CUevent_flags::CU_EVENT_DEFAULT
        } else {
            CUevent_flags::CU_EVENT_DISABLE_TIMING
        };
        let _context = gpu.enter()?;
        let mut handle = null_mut();
        // SAFETY: the pointer is to a local.
        unsafe { driver!(cuEventCreate(&mut handle, flags as u32))? };
        Ok(Self {
            gpu,
            handle: handle as usize,
        })
    }

    pub fn as_raw(&self) -> *mut c_void {
        self.handle as *mut c_void
    }

    pub(super) fn handle(&self) -> sys::CUevent {
        self.handle as sys::CUevent
    }

    pub fn synchronize(&self) -> Result<()> {
        let _context = self.gpu.enter()?;
        // SAFETY: the event is live.
        unsafe { driver!(cuEventSynchronize(self.handle())) }
    }

    pub fn is_passed(&self) -> Result<bool> {
        let _context = self.gpu.enter()?;
        // SAFETY: the event is live.
        readiness("cuEventQuery", unsafe {
            driver!(@code cuEventQuery(self.handle()))
        })
    }

    /// Waits for both events. `None` if one was never recorded.
    pub fn elapsed_ms(&self, start: &Self) -> Result<Option<f32>> {
        let _context = self.gpu.enter()?;
        let mut elapsed = 0.0;
        start.synchronize()?;
        self.synchronize()?;
        // SAFETY: the events are live, and the pointer is to a local.
        let result = unsafe {
            driver!(cuEventElapsedTime(
                &mut elapsed,
                start.handle(),
                self.handle()
            ))
        };
        if failed_with(&result, CUresult::CUDA_ERROR_INVALID_HANDLE) {
            return Ok(None);
        }
        result.map(|()| Some(elapsed))
    }
}

impl Drop for NativeEvent {
    fn drop(&mut self) {
        if let Ok(_context) = self.gpu.enter() {
            // SAFETY: the event is ours. The driver keeps it for as long as queued work needs it.
            let _ = unsafe { driver!(cuEventDestroy_v2(self.handle())) };
        }
    }
}

fn readiness(call: &'static str, code: u32) -> Result<bool> {
    if code == CUresult::CUDA_ERROR_NOT_READY as u32 {
        Ok(false)
    } else {
        check(call, code).map(|()| true)
    }
}
