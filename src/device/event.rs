//! Marks in a stream, for waiting and timing.

use std::ffi::c_void;
use std::fmt;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use super::stream::poll;
use super::{Device, Stream, cuda, lock};
use crate::error::{Error, Result};

/// A mark that a stream passes. One that was never recorded counts as passed. A clone is the same
/// event.
#[derive(Clone)]
pub struct Event(Arc<EventState>);

struct EventState {
    device: Device,
    timed: bool,
    native: Option<cuda::NativeEvent>,
    recorded: Mutex<Option<Instant>>,
}

impl Event {
    /// An event for waiting only.
    pub fn new(device: Device) -> Result<Self> {
        Self::create(device, false)
    }

    /// An event that also notes the time at which it is passed.
    pub fn with_timing(device: Device) -> Result<Self> {
        Self::create(device, true)
    }

    fn create(device: Device, timed: bool) -> Result<Self> {
        let native = device
            .gpu()
            .map(|gpu| cuda::NativeEvent::create(gpu, timed))
            .transpose()?;
        Ok(Self(Arc::new(EventState {
            device,
            timed,
            native,
            recorded: Mutex::new(None),
        })))
    }

    /// The device whose streams can record this event.
    pub fn device(&self) -> Device {
        self.0.device
    }

    /// The `CUevent`. On the CPU it is a number that tells events apart.
    pub fn as_raw(&self) -> *mut c_void {
        self.native().map_or(
            Arc::as_ptr(&self.0).cast_mut().cast(),
            cuda::NativeEvent::as_raw,
        )
    }

    /// Places the mark after the work now queued on `stream`.
    pub fn record(&self, stream: Option<&Stream>) -> Result<()> {
        let stream = Stream::resolve(stream, self.device())?;
        match stream.native().zip(self.native()) {
            Some((stream, event)) => stream.record(event)?,
            None => *lock(&self.0.recorded) = Some(Instant::now()),
        }
        Ok(())
    }

    /// Waits until the mark is passed.
    pub fn synchronize(&self) -> Result<()> {
        self.native().map_or(Ok(()), cuda::NativeEvent::synchronize)
    }

    /// Whether the mark is passed, now or within `patience`. It spins meanwhile.
    pub fn poll(&self, patience: Duration) -> Result<bool> {
        self.native()
            .map_or(Ok(true), |native| poll(patience, || native.is_passed()))
    }

    /// Waits for both events, and gives the milliseconds from `start` to this one.
    ///
    /// # Errors
    /// Unless both were made with timing and have been recorded.
    pub fn elapsed_ms(&self, start: &Self) -> Result<f32> {
        self.device().expect("start", start.device())?;
        if !(self.0.timed && start.0.timed) {
            return Err(Error::InvalidOperation(
                "both events must be created with timing enabled".into(),
            ));
        }
        let elapsed = match self.native().zip(start.native()) {
            Some((end, start)) => end.elapsed_ms(start)?,
            None => {
                let [from, to] = [start, self].map(|event| *lock(&event.0.recorded));
                from.zip(to)
                    .map(|(from, to)| ((to - from).as_secs_f32() - (from - to).as_secs_f32()) * 1e3)
            }
        };
        elapsed.ok_or_else(|| Error::InvalidOperation("both events must be recorded first".into()))
    }

    pub(super) fn native(&self) -> Option<&cuda::NativeEvent> {
        self.0.native.as_ref()
    }
}

impl fmt::Debug for Event {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Event({:p} on {})", self.as_raw(), self.device())
    }
}
