//! Copies into, out of and between buffers. Each is a public call of its own.

use std::ffi::c_void;

use super::{Access, Context, RawBuffer, Stream};
use crate::error::{Error, Result, filled};
use crate::scalar::Element;

impl RawBuffer {
    /// Fills the start of the buffer from the host, and waits.
    pub fn write<T: Element>(&self, source: &[T], stream: Option<&Stream>) -> Result<()> {
        assert_eq!(T::TYPE, self.element());
        // SAFETY: the slice holds that many elements of the buffer's type.
        unsafe { self.write_from(source.as_ptr().cast(), source.len(), stream) }
    }

    /// # Safety
    /// `source` must be readable for `len` elements.
    pub unsafe fn write_from(
        &self,
        source: *const c_void,
        len: usize,
        stream: Option<&Stream>,
    ) -> Result<()> {
        let bytes = self.check_source(source as usize, len)?;
        // SAFETY: the caller promises a valid source, and the buffer was checked to have room.
        unsafe {
            self.host_copy(
                Access::write(self),
                self.address(),
                source as usize,
                bytes,
                stream,
            )
        }
    }

    /// Copies the whole buffer to the host, and waits.
    ///
    /// # Safety
    /// `destination` must be writable for `len` elements.
    pub unsafe fn read_into(
        &self,
        destination: *mut c_void,
        len: usize,
        stream: Option<&Stream>,
    ) -> Result<()> {
        if len < self.len() {
            return Err(Error::argument(
                "destination",
                format!("has {len} elements, but needs {}", self.len()),
            ));
        }
        self.check_apart("destination", destination as usize, self.len())?;
        // SAFETY: the caller promises a valid destination, which was checked to have room.
        unsafe {
            self.host_copy(
                Access::read(self),
                destination as usize,
                self.address(),
                self.bytes(),
                stream,
            )
        }
    }

    pub fn to_vec<T: Element>(&self) -> Result<Vec<T>> {
        assert_eq!(T::TYPE, self.element());
        let mut values = filled(T::default(), self.len())?;
        // SAFETY: the vector holds that many elements of the buffer's type.
        unsafe { self.read_into(values.as_mut_ptr().cast(), values.len(), None)? };
        Ok(values)
    }

    /// # Safety
    /// The ranges must be apart, and valid until this returns.
    unsafe fn host_copy(
        &self,
        access: Access,
        to: usize,
        from: usize,
        bytes: usize,
        stream: Option<&Stream>,
    ) -> Result<()> {
        let stream = Stream::resolve(stream, self.device())?;
        // A refused copy must not count as a write, so this comes before the buffer is locked.
        Context::run(stream, [], |cx| {
            cx.forbid_capture("copy to or from the host")
        })?;
        // SAFETY: the caller's promise holds until the copy has run, since this waits for it.
        Context::run_and_wait(stream, [access], |cx| unsafe {
            cx.copy_bytes(from, to, bytes)
        })
    }

    /// Queues a copy of all of `source` to the start of this buffer.
    pub fn copy_from(&self, source: &Self, stream: Option<&Stream>) -> Result<()> {
        source.expect("source", self.device(), self.element(), 0)?;
        let bytes = self.check_source(source.address(), source.len())?;
        let stream = Stream::resolve(stream, self.device())?;
        Context::run(stream, [Access::write(self), Access::read(source)], |cx| {
            // SAFETY: both ranges lie in locked buffers, and were checked to be apart.
            unsafe { cx.copy_bytes(source.address(), self.address(), bytes) }
        })
    }

    /// As [`Self::copy_from`], but the source may be on another GPU. The stream may be of any GPU,
    /// and is the source's by default.
    pub fn copy_from_peer(&self, source: &Self, stream: Option<&Stream>) -> Result<()> {
        let Some((to_gpu, from_gpu)) = self.device().gpu().zip(source.device().gpu()) else {
            return self.copy_from(source, stream);
        };
        source.expect("source", source.device(), self.element(), 0)?;
        let bytes = self.check_source(source.address(), source.len())?;
        let stream = stream.map_or_else(|| source.device().default_stream(), Ok)?;
        Context::run(stream, [Access::write(self), Access::read(source)], |cx| {
            let on_cpu = || Error::argument("stream", "is on the CPU, but the buffers are not");
            let queue = cx.call.queue.as_ref().ok_or_else(on_cpu)?;
            // SAFETY: both ranges lie in locked buffers, and were checked to be apart.
            unsafe {
                queue.copy_between(
                    (to_gpu, self.address()),
                    (from_gpu, source.address()),
                    bytes,
                )
            }
        })
    }

    /// Queues the zeroing of the whole buffer.
    pub fn clear(&self, stream: Option<&Stream>) -> Result<()> {
        Context::run(
            Stream::resolve(stream, self.device())?,
            [Access::write(self)],
            |cx| {
                // SAFETY: the range is this buffer, which the call has locked and has no other view
                // of.
                cx.zero(unsafe {
                    super::ViewMut::<u8>::new(self.address(), self.bytes(), cx.is_gpu())
                })
            },
        )
    }

    /// The bytes that a copy from `source` moves, if it fits and does not overlap.
    fn check_source(&self, source: usize, len: usize) -> Result<usize> {
        if len > self.len() {
            return Err(Error::argument(
                "source",
                format!("has {len} elements, but there is room for {}", self.len()),
            ));
        }
        self.check_apart("source", source, len)
            .map(|()| len * self.element().size())
    }

    fn check_apart(&self, parameter: &'static str, other: usize, len: usize) -> Result<()> {
        if self.overlaps_addresses(
            len,
            &(other..other.saturating_add(len * self.element().size())),
        ) {
            return Err(Error::argument(
                parameter,
                "overlaps the other side of the copy",
            ));
        }
        Ok(())
    }
}
