//! Streams.

use std::ffi::c_void;

use interoptopus::ffi;

use super::arguments::{self, Output};
use super::event::AshlarEvent;
use super::guard::guard;
use super::handles::{self, Handle};
use crate::device::Stream;

/// A queue of work on one device. Wherever work is queued, null means the device's default stream.
#[ffi(opaque)]
pub struct AshlarStream {}

impl Handle for AshlarStream {
    type Object = Stream;
    const NOUN: &'static str = "a stream";
}

/// Creates a stream. Unless `non_blocking` is nonzero, it stays in order with CUDA's stream 0.
#[ffi]
pub unsafe fn ashlar_stream_create(
    device: i32,
    non_blocking: i32,
    stream: *mut *mut AshlarStream,
) -> i32 {
    guard(|| {
        let stream = unsafe { Output::new("stream", stream) }?;
        let device = arguments::device(device)?;
        stream.give(if non_blocking != 0 {
            Stream::new(device)
        } else {
            Stream::blocking(device)
        }?)
    })
}

/// Borrows a `CUstream` or `cudaStream_t` of the device's primary context. It must be alive
/// whenever a call names the result, and is not destroyed with it.
#[ffi]
pub unsafe fn ashlar_stream_wrap(
    device: i32,
    handle: *mut c_void,
    stream: *mut *mut AshlarStream,
) -> i32 {
    guard(|| unsafe {
        Output::new("stream", stream)?.give(Stream::from_raw(arguments::device(device)?, handle)?)
    })
}

/// Gives a new handle to a device's default stream, which stays in order with CUDA's stream 0.
#[ffi]
pub unsafe fn ashlar_stream_default(device: i32, stream: *mut *mut AshlarStream) -> i32 {
    guard(|| {
        unsafe { Output::new("stream", stream) }?
            .give(arguments::device(device)?.default_stream()?.clone())
    })
}

/// Gives the `CUstream`. On the CPU it is only a number that tells streams apart.
#[ffi]
pub unsafe fn ashlar_stream_handle(stream: *const AshlarStream, handle: *mut *mut c_void) -> i32 {
    guard(|| {
        unsafe { Output::new("handle", handle) }?.set(handles::get("stream", stream)?.as_raw())
    })
}

/// Waits until a stream is idle.
#[ffi]
pub fn ashlar_stream_synchronize(stream: *const AshlarStream) -> i32 {
    guard(|| Ok(handles::get("stream", stream)?.synchronize()?))
}

/// Spins for at most `microseconds` until a stream is idle, and gives 1 if it is, else 0.
#[ffi]
pub unsafe fn ashlar_stream_poll(
    stream: *const AshlarStream,
    microseconds: i64,
    idle: *mut i32,
) -> i32 {
    guard(|| {
        let idle = unsafe { Output::new("idle", idle) }?;
        idle.set(
            handles::get("stream", stream)?
                .poll(arguments::patience(microseconds)?)?
                .into(),
        )
    })
}

/// Makes later work on a stream wait for what an event last recorded.
#[ffi]
pub fn ashlar_stream_wait_event(stream: *const AshlarStream, marker: *const AshlarEvent) -> i32 {
    guard(|| Ok(handles::get("stream", stream)?.wait_event(&*handles::get("marker", marker)?)?))
}

/// Destroys a stream's handle. Its queued work still runs.
#[ffi]
pub fn ashlar_stream_destroy(stream: *mut AshlarStream) -> i32 {
    guard(|| handles::destroy("stream", stream))
}
