//! Events.

use std::ffi::c_void;

use interoptopus::ffi;

use super::arguments::{self, Output};
use super::guard::guard;
use super::handles::{self, Handle};
use super::stream::AshlarStream;
use crate::device::Event;

/// A mark that a stream passes. One that was never recorded counts as passed.
#[ffi(opaque)]
pub struct AshlarEvent {}

impl Handle for AshlarEvent {
    type Object = Event;
    const NOUN: &'static str = "an event";
}

/// Creates an event, which notes the time at which it is passed if `timed` is nonzero.
#[ffi]
pub unsafe fn ashlar_event_create(device: i32, timed: i32, marker: *mut *mut AshlarEvent) -> i32 {
    guard(|| {
        let marker = unsafe { Output::new("marker", marker) }?;
        let device = arguments::device(device)?;
        marker.give(if timed != 0 {
            Event::with_timing(device)
        } else {
            Event::new(device)
        }?)
    })
}

/// Gives the `CUevent`. On the CPU it is only a number that tells events apart.
#[ffi]
pub unsafe fn ashlar_event_handle(marker: *const AshlarEvent, handle: *mut *mut c_void) -> i32 {
    guard(|| {
        unsafe { Output::new("handle", handle) }?.set(handles::get("marker", marker)?.as_raw())
    })
}

/// Places an event after the work now queued on a stream.
#[ffi]
pub fn ashlar_event_record(marker: *const AshlarEvent, stream: *const AshlarStream) -> i32 {
    guard(|| {
        Ok(handles::get("marker", marker)?
            .record(handles::optional("stream", stream)?.as_deref())?)
    })
}

/// Waits until an event is passed.
#[ffi]
pub fn ashlar_event_synchronize(marker: *const AshlarEvent) -> i32 {
    guard(|| Ok(handles::get("marker", marker)?.synchronize()?))
}

/// Spins for at most `microseconds` until an event is passed, and gives 1 if it is, else 0.
#[ffi]
pub unsafe fn ashlar_event_poll(
    marker: *const AshlarEvent,
    microseconds: i64,
    passed: *mut i32,
) -> i32 {
    guard(|| {
        let passed = unsafe { Output::new("passed", passed) }?;
        passed.set(
            handles::get("marker", marker)?
                .poll(arguments::patience(microseconds)?)?
                .into(),
        )
    })
}

/// Waits for two timed, recorded events, and gives the time from `start` to `marker`.
#[ffi]
pub unsafe fn ashlar_event_elapsed(
    marker: *const AshlarEvent,
    start: *const AshlarEvent,
    milliseconds: *mut f32,
) -> i32 {
    guard(|| {
        let milliseconds = unsafe { Output::new("milliseconds", milliseconds) }?;
        milliseconds
            .set(handles::get("marker", marker)?.elapsed_ms(&*handles::get("start", start)?)?)
    })
}

/// Destroys an event's handle.
#[ffi]
pub fn ashlar_event_destroy(marker: *mut AshlarEvent) -> i32 {
    guard(|| handles::destroy("marker", marker))
}
