//! Queues of work on one device.

use std::ffi::c_void;
use std::fmt;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use super::scratch::ScratchBlocks;
use super::{Device, Event, cuda, lock};
use crate::error::Result;

/// A queue of work. Calls on one buffer take effect in the order they were made, whichever streams
/// they name; streams only let unrelated work overlap. A clone is the same stream.
#[derive(Clone)]
pub struct Stream(Arc<StreamState>);

struct StreamState {
    device: Device,
    id: u64,
    native: Option<cuda::NativeStream>,
    /// What stands for the stream on the CPU, when the caller chose it.
    token: Option<usize>,
    scratch: Mutex<ScratchBlocks>,
}

impl Stream {
    /// A stream that does not wait for CUDA's stream 0.
    pub fn new(device: Device) -> Result<Self> {
        Self::with(device, None, |gpu| cuda::NativeStream::create(gpu, false))
    }

    /// A stream that stays in order with CUDA's stream 0.
    pub fn blocking(device: Device) -> Result<Self> {
        Self::with(device, None, |gpu| cuda::NativeStream::create(gpu, true))
    }

    /// Borrows another library's `CUstream` or `cudaStream_t`. On the CPU the handle is only a
    /// name.
    ///
    /// # Safety
    /// On a GPU the handle must be null or a live stream for as long as calls name the result.
    pub unsafe fn from_raw(device: Device, handle: *mut c_void) -> Result<Self> {
        // SAFETY: the caller promises a valid handle.
        Self::with(device, Some(handle as usize), |gpu| unsafe {
            cuda::NativeStream::borrow(gpu, handle)
        })
    }

    fn with(
        device: Device,
        token: Option<usize>,
        native: impl FnOnce(&'static cuda::Gpu) -> Result<cuda::NativeStream>,
    ) -> Result<Self> {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        let native = device.gpu().map(native).transpose()?;
        let id = NEXT_ID.fetch_add(1, Ordering::Relaxed);
        Ok(Self(Arc::new(StreamState {
            device,
            id,
            native,
            token,
            scratch: Mutex::default(),
        })))
    }

    /// The device whose work this stream queues.
    pub fn device(&self) -> Device {
        self.0.device
    }

    /// The `CUstream`. On the CPU it is a number that tells streams apart.
    pub fn as_raw(&self) -> *mut c_void {
        let stand_in = || self.0.token.unwrap_or(Arc::as_ptr(&self.0) as usize) as *mut c_void;
        self.native()
            .map_or_else(stand_in, cuda::NativeStream::as_raw)
    }

    /// Waits until the stream is idle.
    pub fn synchronize(&self) -> Result<()> {
        self.native()
            .map_or(Ok(()), cuda::NativeStream::synchronize)
    }

    /// Whether the stream is idle, or becomes so within `patience`. It spins meanwhile.
    pub fn poll(&self, patience: Duration) -> Result<bool> {
        self.native()
            .map_or(Ok(true), |native| poll(patience, || native.is_idle()))
    }

    /// Makes later work on this stream wait for what `event` last recorded.
    pub fn wait_event(&self, event: &Event) -> Result<()> {
        self.device().expect("event", event.device())?;
        self.native()
            .zip(event.native())
            .map_or(Ok(()), |(stream, event)| stream.wait(event))
    }

    /// The stream that a call on `device` runs on.
    pub(crate) fn resolve(stream: Option<&Self>, device: Device) -> Result<&Self> {
        match stream {
            Some(stream) => device.expect("stream", stream.device()).map(|()| stream),
            None => device.default_stream(),
        }
    }

    pub(super) fn scratch(&self) -> MutexGuard<'_, ScratchBlocks> {
        lock(&self.0.scratch)
    }

    pub(super) fn id(&self) -> u64 {
        self.0.id
    }

    pub(super) fn native(&self) -> Option<&cuda::NativeStream> {
        self.0.native.as_ref()
    }
}

impl fmt::Debug for Stream {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            formatter,
            "Stream({:p} on {})",
            self.as_raw(),
            self.device()
        )
    }
}

/// Asks `is_done` until it says yes or `patience` runs out.
pub(super) fn poll(patience: Duration, is_done: impl Fn() -> Result<bool>) -> Result<bool> {
    let start = Instant::now();
    while !is_done()? {
        if start.elapsed() >= patience {
            return Ok(false);
        }
    }
    Ok(true)
}
