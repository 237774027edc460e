//! Page-locked host memory.

use super::{Buffer, Device, Placement, RawBuffer, Stream};
use crate::error::Result;
use crate::scalar::Element;

/// Host memory that a device can copy to and from while the host goes on.
#[derive(Debug)]
pub struct PinnedBuffer<T: Element>(Buffer<T>);

#[expect(clippy::len_without_is_empty, reason = "no buffer is empty")]
impl<T: Element> PinnedBuffer<T> {
    /// `len` zeros, for copies with `device`.
    pub fn zeros(device: Device, len: usize) -> Result<Self> {
        RawBuffer::zeros(device, T::TYPE, len, Placement::Pinned)
            .map(Buffer::from_raw)
            .map(Self)
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// The contents, once queued copies have finished.
    pub fn as_slice(&self) -> Result<&[T]> {
        self.0.synchronize()?;
        // SAFETY: no copy is pending, and starting one that writes here takes `&mut self`.
        Ok(unsafe { std::slice::from_raw_parts(self.0.expose(), self.len()) })
    }

    /// The contents, for writing, once queued copies have finished.
    pub fn as_mut_slice(&mut self) -> Result<&mut [T]> {
        self.0.synchronize()?;
        // SAFETY: no copy is pending, and the borrow keeps any from starting.
        Ok(unsafe { std::slice::from_raw_parts_mut(self.0.expose(), self.len()) })
    }

    /// Queues a copy of all of this buffer to the start of `destination`.
    pub fn copy_to_device(&self, destination: &Buffer<T>, stream: Option<&Stream>) -> Result<()> {
        destination.copy_from(&self.0, stream)
    }

    /// Queues a copy of all of `source` to the start of this buffer.
    pub fn copy_from_device(&mut self, source: &Buffer<T>, stream: Option<&Stream>) -> Result<()> {
        self.0.copy_from(source, stream)
    }
}
