//! The memory that a call makes for itself during its turn.

use super::allocator::default_allocator;
use super::{Placement, RawBuffer, Stream, Work};
use crate::error::{Result, filled};
use crate::scalar::{Element, ElementType};

/// A buffer that only one stream uses, untracked. Dropping it waits for that stream, so a clone of the
/// buffer that is kept then holds finished contents.
pub(crate) struct Temporary<'a> {
    buffer: RawBuffer,
    stream: &'a Stream,
}

impl Temporary<'_> {
    pub fn keep(self) -> RawBuffer {
        self.buffer.clone()
    }
}

impl std::ops::Deref for Temporary<'_> {
    type Target = RawBuffer;

    fn deref(&self) -> &RawBuffer {
        &self.buffer
    }
}

impl Drop for Temporary<'_> {
    fn drop(&mut self) {
        // If waiting fails the device is lost, which the next call reports.
        let _ = self.stream.synchronize();
    }
}

impl<'a> Work<'a> {
    /// New memory that counts as covered by this turn.
    pub fn temporary(&self, element: ElementType, len: usize) -> Result<Temporary<'a>> {
        self.place(element, len, Placement::Untracked(self.stream()))
    }

    /// The same for memory that the caller will be given, which comes from the default allocator if one is set.
    pub fn result(&self, element: ElementType, len: usize) -> Result<Temporary<'a>> {
        let placement = default_allocator().map_or(Placement::Untracked(self.stream()), Placement::Custom);
        let result = self.place(element, len, placement)?;
        if len == 0 {
            // SAFETY: the buffer has one element, which nothing else will write.
            unsafe { self.zero(result.address(), element.size())? };
        }
        Ok(result)
    }

    /// Whether a temporary of `len` written elements would do as a result.
    pub fn temporaries_can_be_results(&self, len: usize) -> bool {
        len > 0 && default_allocator().is_none()
    }

    fn place(&self, element: ElementType, len: usize, placement: Placement<'_>) -> Result<Temporary<'a>> {
        let buffer = RawBuffer::new(self.stream().device(), element, len.max(1), placement)?;
        Ok(Temporary { buffer, stream: self.stream() })
    }

    /// A result that holds the first `len` elements of a buffer that this turn covers.
    pub fn duplicate(&self, source: &RawBuffer, len: usize) -> Result<Temporary<'a>> {
        let copy = self.result(source.element(), len)?;
        // SAFETY: both have that many elements, under this turn.
        unsafe { self.copy(copy.address(), source.address(), source.extent(len).len())? };
        Ok(copy)
    }

    /// Host values as a buffer to read: a copy on a GPU, and the values themselves on the CPU.
    ///
    /// # Safety
    /// The result must not be written, nor used after `values` is gone.
    pub unsafe fn lend<T: Element>(&self, values: &[T]) -> Result<Temporary<'a>> {
        let pointer = values.as_ptr().cast_mut().cast();
        if self.queue().is_none() && !values.is_empty() {
            // SAFETY: the caller's promise.
            let buffer = unsafe { RawBuffer::wrap(self.stream().device(), T::TYPE, pointer, values.len())? };
            return Ok(Temporary { buffer, stream: self.stream() });
        }
        self.upload(values)
    }

    /// A temporary that holds `values`. It waits.
    pub fn upload<T: Element>(&self, values: &[T]) -> Result<Temporary<'a>> {
        let copy = self.temporary(T::TYPE, values.len())?;
        // SAFETY: the copy has room, and this waits for it.
        unsafe { self.copy(copy.address(), values.as_ptr() as usize, size_of_val(values))? };
        self.stream().synchronize().map(|()| copy)
    }

    /// The first `len` elements of a buffer that this turn covers. It waits.
    pub fn download<T: Element>(&self, buffer: &RawBuffer, len: usize) -> Result<Vec<T>> {
        assert!(buffer.element() == T::TYPE && len <= buffer.len());
        let mut values = filled(T::default(), len)?;
        // SAFETY: both have that many elements, and this waits for the copy.
        unsafe { self.copy(values.as_mut_ptr() as usize, buffer.address(), size_of_val(&*values))? };
        self.stream().synchronize().map(|()| values)
    }

    /// A temporary of `len` zeros.
    pub fn zeros(&self, element: ElementType, len: usize) -> Result<Temporary<'a>> {
        let zeros = self.temporary(element, len)?;
        // SAFETY: the range is the new buffer.
        unsafe { self.zero(zeros.address(), zeros.bytes())? };
        Ok(zeros)
    }

    pub fn indices(&self, len: usize) -> Result<Temporary<'a>> {
        self.temporary(ElementType::I32, len)
    }
}
