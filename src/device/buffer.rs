//! Typed device memory.

use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use super::{Allocator, Device, Placement, RawBuffer, Stream};
use crate::error::{Error, Result};
use crate::scalar::Element;

/// An array of at least one `T` on a device.
///
/// A clone or a slice is another name for the same memory, which lives until the last of them is
/// dropped and the work queued on it has finished. Calls take `&self` even to write: the library
/// orders them, across streams and threads.
#[derive(Clone)]
pub struct Buffer<T> {
    raw: RawBuffer,
    element: PhantomData<T>,
}

#[expect(clippy::len_without_is_empty, reason = "no buffer is empty")]
impl<T: Element> Buffer<T> {
    /// `len` zeros, which are in place when this returns.
    pub fn zeros(device: Device, len: usize) -> Result<Self> {
        RawBuffer::zeros(device, T::TYPE, len, Placement::Default).map(Self::from_raw)
    }

    /// `len` zeros in memory from `allocator`.
    pub fn zeros_in(device: Device, len: usize, allocator: Arc<dyn Allocator>) -> Result<Self> {
        RawBuffer::zeros(device, T::TYPE, len, Placement::Custom(allocator)).map(Self::from_raw)
    }

    /// `len` zeros from the stream-ordered pool of `stream`'s device, without waiting for the
    /// device. The memory exists, and is zero, from this point of the stream on.
    pub fn zeros_on(stream: &Stream, len: usize) -> Result<Self> {
        RawBuffer::zeros(stream.device(), T::TYPE, len, Placement::Ordered(stream))
            .map(Self::from_raw)
    }

    /// A copy of `values`, which must not be empty.
    pub fn from_slice(device: Device, values: &[T]) -> Result<Self> {
        if values.is_empty() {
            return Err(Error::argument(
                "values",
                "is empty, but a buffer has at least one element",
            ));
        }
        RawBuffer::upload(device, values).map(Self::from_raw)
    }

    /// Borrows another library's memory. The buffer is [exposed](Self::expose).
    ///
    /// # Safety
    /// `pointer` must be valid for `len` elements on `device` until the buffer, its clones and the
    /// matrices and plans made from it are dropped. The caller orders other uses of the memory.
    pub unsafe fn wrap(device: Device, pointer: *mut T, len: usize) -> Result<Self> {
        // SAFETY: the caller's promise.
        unsafe { RawBuffer::wrap(device, T::TYPE, pointer.cast(), len) }.map(Self::from_raw)
    }

    /// The `len` elements from `offset` on.
    pub fn slice(&self, offset: usize, len: usize) -> Result<Self> {
        self.raw.slice(offset, len).map(Self::from_raw)
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.raw.len()
    }

    /// The device that holds the memory.
    pub fn device(&self) -> Device {
        self.raw.device()
    }

    /// The address on the device. From then on the memory can change unseen, so each plain product
    /// checks exposed offsets and columns again, and a plan must be told with `refresh`.
    pub fn expose(&self) -> *mut T {
        self.raw.expose().cast()
    }

    /// Whether the address was handed out, or the memory is foreign.
    pub fn is_exposed(&self) -> bool {
        self.raw.is_exposed()
    }

    /// Fills the start of the buffer from the host, and waits.
    pub fn copy_from_host(&self, source: &[T], stream: Option<&Stream>) -> Result<()> {
        self.raw.write(source, stream)
    }

    /// Copies the whole buffer to the start of `destination`, and waits.
    pub fn copy_to_host(&self, destination: &mut [T], stream: Option<&Stream>) -> Result<()> {
        // SAFETY: the slice holds that many elements of the buffer's type.
        unsafe {
            self.raw
                .read_into(destination.as_mut_ptr().cast(), destination.len(), stream)
        }
    }

    /// Queues a copy of all of `source` to the start of this buffer.
    pub fn copy_from(&self, source: &Self, stream: Option<&Stream>) -> Result<()> {
        self.raw.copy_from(&source.raw, stream)
    }

    /// Queues the zeroing of the whole buffer.
    pub fn clear(&self, stream: Option<&Stream>) -> Result<()> {
        self.raw.clear(stream)
    }

    /// The contents, once earlier calls have taken effect.
    pub fn to_vec(&self) -> Result<Vec<T>> {
        self.raw.to_vec()
    }

    /// Waits for the library's queued work on this buffer, on every stream.
    pub fn synchronize(&self) -> Result<()> {
        self.raw.synchronize()
    }

    pub(crate) fn from_raw(raw: RawBuffer) -> Self {
        debug_assert_eq!(raw.element(), T::TYPE);
        Self {
            raw,
            element: PhantomData,
        }
    }

    pub(crate) fn raw(&self) -> &RawBuffer {
        &self.raw
    }
}

impl<T: Element> fmt::Debug for Buffer<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            formatter,
            "Buffer({} of {} on {})",
            self.len(),
            T::TYPE,
            self.device()
        )
    }
}
