//! A buffer whose element type is known only at run time. [`super::Buffer`] and the C ABI both wrap it.

use std::ffi::c_void;
use std::ops::Range;
use std::sync::Arc;

use super::allocation::{Allocation, Placement};
use super::{Device, Stream, Use, Work};
use crate::error::{Error, Result, filled};
use crate::scalar::{Element, ElementType};

/// A clone or a slice shares the memory, its lifetime and its count of writes.
#[derive(Clone)]
pub(crate) struct RawBuffer {
    allocation: Arc<Allocation>,
    address: usize,
    len: usize,
    element: ElementType,
}

impl RawBuffer {
    /// A buffer with unspecified contents.
    pub fn new(device: Device, element: ElementType, len: usize, placement: Placement<'_>) -> Result<Self> {
        let bytes = size_in_bytes(element, len)?;
        let ordered = match placement {
            Placement::Ordered(stream) => Some(Work::begin(stream, [])?),
            _ => None,
        };
        ordered.as_ref().map_or(Ok(()), |work| work.forbid_capture("allocate a buffer"))?;
        let buffer = Self::whole(Allocation::new(device, bytes, placement)?, element, len, "allocator")?;
        if let Some(work) = ordered {
            // The memory exists only from this point of the stream on, which is like a write there.
            Work::begin(work.stream(), [Use::write(&buffer)])?.finish()?;
        }
        Ok(buffer)
    }

    /// A buffer of zeros. They are there when this returns, so a caller's own kernel may write the memory at once.
    /// Stream-ordered memory exists only in its stream's order, and is zeroed in that order.
    pub fn zeros(device: Device, element: ElementType, len: usize, placement: Placement<'_>) -> Result<Self> {
        let is_pinned = matches!(placement, Placement::Pinned);
        let ordering_stream = if let Placement::Ordered(stream) = placement { Some(stream) } else { None };
        let buffer = Self::new(device, element, len, placement)?;
        match (device.gpu().filter(|_| !is_pinned), ordering_stream) {
            _ if buffer.allocation.starts_as_zeros() => {}
            (Some(_), Some(stream)) => buffer.clear(Some(stream))?,
            // SAFETY: the memory is new, and of this size.
            (Some(gpu), None) => unsafe { gpu.zero_now(buffer.address, buffer.bytes())? },
            // SAFETY: as above, and it is on the host.
            (None, _) => unsafe { std::ptr::write_bytes(buffer.address as *mut u8, 0, buffer.bytes()) },
        }
        Ok(buffer)
    }

    /// Bytes for the library's own use.
    pub fn private(device: Device, bytes: usize) -> Result<Self> {
        Self::new(device, ElementType::U8, bytes, Placement::Builtin)
    }

    /// A buffer with no memory, which stands in a turn for others that are always used together.
    pub fn token(device: Device) -> Result<Self> {
        Self::whole(Allocation::foreign(device, 0, 0)?, ElementType::U8, 0, "token")
    }

    /// A copy of `values`, or one zero if there are none: no buffer is empty.
    pub fn upload<T: Element>(device: Device, values: &[T]) -> Result<Self> {
        let buffer = Self::new(device, T::TYPE, values.len().max(1), Placement::Default)?;
        let zero = [T::default()];
        buffer.write(if values.is_empty() { &zero } else { values }, None)?;
        Ok(buffer)
    }

    /// # Safety
    /// `pointer` must be valid for `len` elements on `device` while the buffer or a clone of it lives.
    pub unsafe fn wrap(
        device: Device,
        element: ElementType,
        pointer: *mut c_void,
        len: usize,
    ) -> Result<Self> {
        let bytes = size_in_bytes(element, len)?;
        if pointer.is_null() || (pointer as usize).checked_add(bytes).is_none() {
            return Err(Error::argument(
                "pointer",
                format!("is {pointer:p}, which cannot hold {bytes} bytes"),
            ));
        }
        Self::whole(Allocation::foreign(device, pointer as usize, bytes)?, element, len, "pointer")
    }

    fn whole(allocation: Allocation, element: ElementType, len: usize, origin: &'static str) -> Result<Self> {
        // A GPU loads a complex number in one piece; the host, part by part.
        let in_parts = element.is_complex() && allocation.device.gpu().is_none();
        let (address, alignment) = (allocation.address, element.size() / if in_parts { 2 } else { 1 });
        if address % alignment != 0 {
            let problem =
                format!("gives the address {address:#x}, but {element} needs a multiple of {alignment}");
            return Err(Error::argument(origin, problem));
        }
        Ok(Self { allocation: Arc::new(allocation), address, len, element })
    }

    pub fn slice(&self, offset: usize, len: usize) -> Result<Self> {
        if offset >= self.len {
            return Err(Error::range(
                "offset",
                format!("is {offset}, but the buffer has {} elements", self.len),
            ));
        }
        if len == 0 || len > self.len - offset {
            return Err(Error::range(
                "length",
                format!("is {len}; it must be from 1 to {}", self.len - offset),
            ));
        }
        Ok(Self { address: self.address + offset * self.element.size(), len, ..self.clone() })
    }

    pub fn device(&self) -> Device {
        self.allocation.device
    }

    pub fn element(&self) -> ElementType {
        self.element
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn bytes(&self) -> usize {
        self.len * self.element.size()
    }

    /// The address, for the library's own use under a [`Work`].
    pub fn address(&self) -> usize {
        self.address
    }

    /// The address, for a caller, who may then write without the library seeing it.
    pub fn expose(&self) -> *mut c_void {
        self.allocation.expose();
        self.address as *mut c_void
    }

    pub fn is_exposed(&self) -> bool {
        self.allocation.is_exposed()
    }

    /// The number of library calls that have written to this buffer or one that shares its memory.
    pub fn writes(&self) -> u64 {
        self.allocation.writes()
    }

    /// Waits for the library's queued work on this buffer.
    pub fn synchronize(&self) -> Result<()> {
        self.allocation.settle()
    }

    pub(super) fn allocation(&self) -> &Allocation {
        &self.allocation
    }

    /// The addresses of the first `len` elements.
    pub fn extent(&self, len: usize) -> Range<usize> {
        self.address..self.address + len * self.element.size()
    }

    /// Whether the first `len` elements lie partly in `other`.
    pub fn overlaps(&self, len: usize, other: &Range<usize>) -> bool {
        let own = self.extent(len);
        own.start.max(other.start) < own.end.min(other.end)
    }

    /// Refuses a buffer that is not on `device`, or does not hold at least `needed` of `element`.
    pub fn expect(
        &self,
        parameter: &'static str,
        device: Device,
        element: ElementType,
        needed: usize,
    ) -> Result<()> {
        device.expect(parameter, self.device())?;
        if self.element != element {
            return Err(Error::argument(
                parameter,
                format!("holds {}, but must hold {element}", self.element),
            ));
        }
        if self.len < needed {
            return Err(Error::argument(parameter, format!("has {} elements, but needs {needed}", self.len)));
        }
        Ok(())
    }

    /// Refuses an output whose first `len` elements overlap the first `other_len` of the input `name`.
    pub fn expect_apart(
        &self,
        parameter: &'static str,
        len: usize,
        (name, other, other_len): (&str, &Self, usize),
    ) -> Result<()> {
        if self.overlaps(len, &other.extent(other_len)) {
            return Err(Error::argument(parameter, format!("overlaps {name}")));
        }
        Ok(())
    }

    /// The first `len` elements of a CPU buffer.
    ///
    /// # Safety
    /// The buffer must be on the CPU, hold `len` of `T`, and stay under a [`Work`] while the slice lives.
    pub unsafe fn host_slice<T>(&self, len: usize) -> &[T] {
        debug_assert!(self.device().gpu().is_none() && len * size_of::<T>() <= self.bytes());
        // SAFETY: the caller's promises; alignment was checked when the buffer was made.
        unsafe { std::slice::from_raw_parts(self.address as *const T, len) }
    }

    /// The first `len` elements of a CPU buffer, for writing.
    ///
    /// # Safety
    /// As for [`Self::host_slice`], and nothing else may use them meanwhile.
    #[expect(clippy::mut_from_ref, reason = "a turn, not a borrow, gives the right to write")]
    pub unsafe fn host_slice_mut<T>(&self, len: usize) -> &mut [T] {
        debug_assert!(self.device().gpu().is_none() && len * size_of::<T>() <= self.bytes());
        // SAFETY: the caller's promises.
        unsafe { std::slice::from_raw_parts_mut(self.address as *mut T, len) }
    }

    /// What `derive` gives for this buffer, which a turn covers. The last question's answer is kept until the memory
    /// is written or exposed.
    pub fn remember(
        &self,
        question: (&'static str, usize),
        derive: impl FnOnce() -> Result<[usize; 2]>,
    ) -> Result<[usize; 2]> {
        let (key, mut memo) =
            ((question, self.extent(self.len), self.writes()), super::lock(&self.allocation.memo));
        match &*memo {
            Some((known, answer)) if *known == key && !self.is_exposed() => Ok(*answer),
            _ => Ok(memo.insert((key, derive()?)).1),
        }
    }

    /// Fills the start of the buffer from the host, and waits.
    pub fn write<T: Element>(&self, source: &[T], stream: Option<&Stream>) -> Result<()> {
        assert_eq!(T::TYPE, self.element);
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
        // SAFETY: the caller vouches for the source, and the buffer was checked to have room.
        unsafe { self.host_copy(Use::write(self), self.address, source as usize, bytes, stream) }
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
        if len < self.len {
            return Err(Error::argument(
                "destination",
                format!("has {len} elements, but needs {}", self.len),
            ));
        }
        self.check_apart("destination", destination as usize, self.len)?;
        // SAFETY: the caller vouches for the destination, which was checked to have room.
        unsafe { self.host_copy(Use::read(self), destination as usize, self.address, self.bytes(), stream) }
    }

    pub fn to_vec<T: Element>(&self) -> Result<Vec<T>> {
        assert_eq!(T::TYPE, self.element);
        let mut values = filled(T::default(), self.len)?;
        // SAFETY: the vector holds that many elements of the buffer's type.
        unsafe { self.read_into(values.as_mut_ptr().cast(), values.len(), None)? };
        Ok(values)
    }

    /// # Safety
    /// As for [`Work::copy`], until this call returns.
    unsafe fn host_copy(
        &self,
        used: Use<'_>,
        to: usize,
        from: usize,
        bytes: usize,
        stream: Option<&Stream>,
    ) -> Result<()> {
        let stream = Stream::resolve(stream, self.device())?;
        Work::begin(stream, [])?.forbid_capture("copy to or from the host")?;
        let work = Work::begin(stream, [used])?;
        // SAFETY: the caller's promise holds until the copy has run, since this waits for it.
        unsafe { work.copy(to, from, bytes)? };
        work.complete()
    }

    /// Queues a copy of all of `source` to the start of this buffer.
    pub fn copy_from(&self, source: &Self, stream: Option<&Stream>) -> Result<()> {
        source.expect("source", self.device(), self.element, 0)?;
        let bytes = self.check_source(source.address, source.len)?;
        let work =
            Work::begin(Stream::resolve(stream, self.device())?, [Use::write(self), Use::read(source)])?;
        // SAFETY: both ranges lie in buffers under this turn, and were checked to be apart.
        unsafe { work.copy(self.address, source.address, bytes)? };
        work.finish()
    }

    /// As [`Self::copy_from`], but the source may be on another GPU. The stream may be of any GPU, and is the source's by default.
    pub fn copy_from_peer(&self, source: &Self, stream: Option<&Stream>) -> Result<()> {
        let Some((to_gpu, from_gpu)) = self.device().gpu().zip(source.device().gpu()) else {
            return self.copy_from(source, stream);
        };
        source.expect("source", source.device(), self.element, 0)?;
        let bytes = self.check_source(source.address, source.len)?;
        let stream = stream.map_or_else(|| source.device().default_stream(), Ok)?;
        let work = Work::begin(stream, [Use::write(self), Use::read(source)])?;
        let queue = work
            .queue()
            .ok_or_else(|| Error::argument("stream", "is on the CPU, but the buffers are not"))?;
        // SAFETY: both ranges lie in buffers that `work` has locked, and were checked to be apart.
        unsafe { queue.copy_between((to_gpu, self.address), (from_gpu, source.address), bytes)? };
        work.finish()
    }

    /// Queues the zeroing of the whole buffer.
    pub fn clear(&self, stream: Option<&Stream>) -> Result<()> {
        let work = Work::begin(Stream::resolve(stream, self.device())?, [Use::write(self)])?;
        // SAFETY: the range is this buffer, under this turn.
        unsafe { work.zero(self.address, self.bytes())? };
        work.finish()
    }

    /// The bytes that a copy from `source` moves, if it fits and does not overlap.
    fn check_source(&self, source: usize, len: usize) -> Result<usize> {
        if len > self.len {
            return Err(Error::argument(
                "source",
                format!("has {len} elements, but there is room for {}", self.len),
            ));
        }
        self.check_apart("source", source, len).map(|()| len * self.element.size())
    }

    fn check_apart(&self, parameter: &'static str, other: usize, len: usize) -> Result<()> {
        if self.overlaps(len, &(other..other.saturating_add(len * self.element.size()))) {
            return Err(Error::argument(parameter, "overlaps the other side of the copy"));
        }
        Ok(())
    }
}

fn size_in_bytes(element: ElementType, len: usize) -> Result<usize> {
    let most = isize::MAX as usize / element.size();
    if !(1..=most).contains(&len) {
        return Err(Error::range("length", format!("is {len}; it must be from 1 to {most}")));
    }
    Ok(len * element.size())
}
