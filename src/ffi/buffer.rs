//! Buffers.

use std::ffi::c_void;

use interoptopus::ffi;

use super::allocator::AshlarAllocator;
use super::arguments::{self, Output, host_length, size};
use super::guard::{Failure, Outcome, guard};
use super::handles::{self, Handle};
use super::stream::AshlarStream;
use crate::device::{Device, Placement, RawBuffer};
use crate::error::Result;
use crate::scalar::ElementType;

/// An array of at least one element on a device. Its memory lives until its last handle, slice,
/// matrix and plan are destroyed and the work queued on it has finished.
#[ffi(opaque)]
pub struct AshlarBuffer {}

impl Handle for AshlarBuffer {
    type Object = RawBuffer;
    const NOUN: &'static str = "a buffer";
}

/// Memory: from the default allocator.
pub const ASHLAR_MEMORY_DEFAULT: i32 = 0;
/// Memory: from the library's own allocation, whatever the default allocator.
pub const ASHLAR_MEMORY_BUILTIN: i32 = 1;
/// Memory: on the host, page-locked, for copies that do not hold the host up.
pub const ASHLAR_MEMORY_PINNED: i32 = 2;
/// Memory: added to one of the others, it skips the zeroing, for a buffer that is written before it
/// is read.
pub const ASHLAR_MEMORY_UNINITIALIZED: i32 = 256;

/// Buffer property: the number of elements.
pub const ASHLAR_BUFFER_LENGTH: i32 = 1;
/// Buffer property: an ASHLAR_TYPE_ constant.
pub const ASHLAR_BUFFER_ELEMENT_TYPE: i32 = 2;
/// Buffer property: the device.
pub const ASHLAR_BUFFER_DEVICE: i32 = 3;
/// Buffer property: 1 if its address was handed out or its memory is foreign, else 0.
pub const ASHLAR_BUFFER_EXPOSED: i32 = 4;

/// [`RawBuffer::zeros`] or [`RawBuffer::new`].
type Constructor = fn(Device, ElementType, usize, Placement<'_>) -> Result<RawBuffer>;

unsafe fn create(
    constructor: Constructor,
    device: Device,
    element_type: i32,
    length: i64,
    placement: Placement<'_>,
    buffer: *mut *mut AshlarBuffer,
) -> Outcome {
    let buffer = unsafe { Output::new("buffer", buffer) }?;
    buffer.give(constructor(
        device,
        arguments::element_type(element_type)?,
        size("length", length)?,
        placement,
    )?)
}

/// Creates a buffer of zeros, which are in place when it returns. `memory` is an ASHLAR_MEMORY_
/// constant.
#[ffi]
pub unsafe fn ashlar_buffer_create(
    device: i32,
    element_type: i32,
    length: i64,
    memory: i32,
    buffer: *mut *mut AshlarBuffer,
) -> i32 {
    guard(|| {
        let constructor = if memory & ASHLAR_MEMORY_UNINITIALIZED == 0 {
            RawBuffer::zeros
        } else {
            RawBuffer::new
        };
        let placement = match memory & !ASHLAR_MEMORY_UNINITIALIZED {
            ASHLAR_MEMORY_DEFAULT => Placement::Default,
            ASHLAR_MEMORY_BUILTIN => Placement::Builtin,
            ASHLAR_MEMORY_PINNED => Placement::Pinned,
            _ => return Err(arguments::unknown("memory", memory, "ASHLAR_MEMORY_").into()),
        };
        unsafe {
            create(
                constructor,
                arguments::device(device)?,
                element_type,
                length,
                placement,
                buffer,
            )
        }
    })
}

/// Creates a buffer of zeros in an allocator's memory. They are in place when it returns.
#[ffi]
pub unsafe fn ashlar_buffer_create_in(
    device: i32,
    element_type: i32,
    length: i64,
    allocator: *const AshlarAllocator,
    buffer: *mut *mut AshlarBuffer,
) -> i32 {
    guard(|| {
        let placement = Placement::Custom(handles::get("allocator", allocator)?);
        unsafe {
            create(
                RawBuffer::zeros,
                arguments::device(device)?,
                element_type,
                length,
                placement,
                buffer,
            )
        }
    })
}

/// Creates a buffer of zeros from the stream-ordered pool of a stream's device, without waiting.
/// The memory exists, and is zero, from this point of the stream on.
#[ffi]
pub unsafe fn ashlar_buffer_create_on(
    stream: *const AshlarStream,
    element_type: i32,
    length: i64,
    buffer: *mut *mut AshlarBuffer,
) -> i32 {
    guard(|| {
        let stream = handles::get("stream", stream)?;
        unsafe {
            create(
                RawBuffer::zeros,
                stream.device(),
                element_type,
                length,
                Placement::Ordered(&stream),
                buffer,
            )
        }
    })
}

/// Borrows memory of the device, aligned to its element. The caller keeps it alive as long as the
/// buffer lives, and orders its own uses of it. The buffer is exposed.
#[ffi]
pub unsafe fn ashlar_buffer_wrap(
    device: i32,
    element_type: i32,
    pointer: *mut c_void,
    length: i64,
    buffer: *mut *mut AshlarBuffer,
) -> i32 {
    guard(|| {
        if pointer.is_null() {
            return Err(Failure::null("pointer"));
        }
        let device = arguments::device(device)?;
        let element = arguments::element_type(element_type)?;
        unsafe {
            Output::new("buffer", buffer)?.give(RawBuffer::wrap(
                device,
                element,
                pointer,
                size("length", length)?,
            )?)
        }
    })
}

/// Gives a new buffer that is `length` elements of another, from `offset` on.
#[ffi]
pub unsafe fn ashlar_buffer_slice(
    buffer: *const AshlarBuffer,
    offset: i64,
    length: i64,
    slice: *mut *mut AshlarBuffer,
) -> i32 {
    guard(|| {
        let slice = unsafe { Output::new("slice", slice) }?;
        slice.give(
            handles::get("buffer", buffer)?
                .slice(size("offset", offset)?, size("length", length)?)?,
        )
    })
}

/// Gives the property that an ASHLAR_BUFFER_ constant names.
#[ffi]
pub unsafe fn ashlar_buffer_get(
    buffer: *const AshlarBuffer,
    property: i32,
    result: *mut i64,
) -> i32 {
    guard(|| {
        let buffer = handles::get("buffer", buffer)?;
        unsafe { Output::new("result", result) }?.set(match property {
            ASHLAR_BUFFER_LENGTH => buffer.len() as i64,
            ASHLAR_BUFFER_ELEMENT_TYPE => arguments::type_code(buffer.element()).into(),
            ASHLAR_BUFFER_DEVICE => arguments::device_code(buffer.device()).into(),
            ASHLAR_BUFFER_EXPOSED => buffer.is_exposed().into(),
            _ => return Err(arguments::unknown("property", property, "ASHLAR_BUFFER_").into()),
        })
    })
}

/// Gives a buffer's address, and marks it exposed: it can now change unseen, so each plain product
/// checks exposed offsets and columns again, and a plan must be refreshed after such a change.
#[ffi]
pub unsafe fn ashlar_buffer_expose(buffer: *const AshlarBuffer, pointer: *mut *mut c_void) -> i32 {
    guard(|| {
        unsafe { Output::new("pointer", pointer) }?.set(handles::get("buffer", buffer)?.expose())
    })
}

/// Fills the start of a buffer with `length` elements of its own type from the host, and waits.
#[ffi]
pub unsafe fn ashlar_buffer_copy_from_host(
    buffer: *const AshlarBuffer,
    element_type: i32,
    source: *const c_void,
    length: i64,
    stream: *const AshlarStream,
) -> i32 {
    guard(|| {
        let buffer = handles::get("buffer", buffer)?;
        let stream = handles::optional("stream", stream)?;
        buffer.expect(
            "buffer",
            buffer.device(),
            arguments::element_type(element_type)?,
            0,
        )?;
        Ok(unsafe {
            buffer.write_from(
                source,
                host_length("source", source, length)?,
                stream.as_deref(),
            )
        }?)
    })
}

/// Copies a whole buffer to a host array with room for `length` elements of its type, and waits.
#[ffi]
pub unsafe fn ashlar_buffer_copy_to_host(
    buffer: *const AshlarBuffer,
    element_type: i32,
    destination: *mut c_void,
    length: i64,
    stream: *const AshlarStream,
) -> i32 {
    guard(|| {
        let buffer = handles::get("buffer", buffer)?;
        let stream = handles::optional("stream", stream)?;
        buffer.expect(
            "buffer",
            buffer.device(),
            arguments::element_type(element_type)?,
            0,
        )?;
        Ok(unsafe {
            buffer.read_into(
                destination,
                host_length("destination", destination, length)?,
                stream.as_deref(),
            )
        }?)
    })
}

/// Queues a copy of all of `source` to the start of `buffer`.
#[ffi]
pub fn ashlar_buffer_copy(
    buffer: *const AshlarBuffer,
    source: *const AshlarBuffer,
    stream: *const AshlarStream,
) -> i32 {
    guard(|| {
        let buffer = handles::get("buffer", buffer)?;
        let source = handles::get("source", source)?;
        Ok(buffer.copy_from(&source, handles::optional("stream", stream)?.as_deref())?)
    })
}

/// Queues a copy of all of `source` to the start of `buffer`, which may be on another GPU. The
/// stream may be of any GPU; null means the source's default.
#[ffi]
pub fn ashlar_buffer_copy_peer(
    buffer: *const AshlarBuffer,
    source: *const AshlarBuffer,
    stream: *const AshlarStream,
) -> i32 {
    guard(|| {
        let buffer = handles::get("buffer", buffer)?;
        let source = handles::get("source", source)?;
        Ok(buffer.copy_from_peer(&source, handles::optional("stream", stream)?.as_deref())?)
    })
}

/// Queues the zeroing of a whole buffer.
#[ffi]
pub fn ashlar_buffer_clear(buffer: *const AshlarBuffer, stream: *const AshlarStream) -> i32 {
    guard(|| {
        Ok(handles::get("buffer", buffer)?
            .clear(handles::optional("stream", stream)?.as_deref())?)
    })
}

/// Waits for the library's queued work on a buffer, on every stream.
#[ffi]
pub fn ashlar_buffer_synchronize(buffer: *const AshlarBuffer) -> i32 {
    guard(|| Ok(handles::get("buffer", buffer)?.synchronize()?))
}

/// Destroys a buffer's handle. If nothing else holds the memory, this waits for its work and frees
/// it.
#[ffi]
pub fn ashlar_buffer_destroy(buffer: *mut AshlarBuffer) -> i32 {
    guard(|| handles::destroy("buffer", buffer))
}
