//! A buffer whose element type is known only at run time. [`super::Buffer`] and the C ABI both wrap
//! it.

use std::ffi::c_void;
use std::ops::Range;
use std::sync::{Arc, Mutex};

use super::memory::{Memory, Placement};
use super::usage::{Resource, Usage};
use super::{Access, Context, Device, Exposed, Version, lock};
use crate::error::{Error, Result};
use crate::scalar::{Element, ElementType};

/// A clone or a slice shares the memory, its lifetime and its count of writes.
#[derive(Clone)]
pub(crate) struct RawBuffer {
    allocation: Arc<Allocation>,
    address: usize,
    len: usize,
    element: ElementType,
}

struct Allocation {
    usage: Usage,
    memory: Memory,
    last_check: Mutex<Option<CheckResult>>,
}

impl Resource for Allocation {
    fn usage(&self) -> &Usage {
        &self.usage
    }
}

/// What a check of some indices found, and which contents it saw.
struct CheckResult {
    check: IndexCheck,
    addresses: Range<usize>,
    version: Version,
    found: Range<usize>,
}

/// What a buffer of indices can be checked for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum IndexCheck {
    Offsets,
    Below(usize),
}

impl RawBuffer {
    /// A buffer with unspecified contents.
    pub fn new(
        device: Device,
        element: ElementType,
        len: usize,
        placement: Placement<'_>,
    ) -> Result<Self> {
        let bytes = size_in_bytes(element, len)?;
        let Placement::Ordered(stream) = placement else {
            return Self::checked(Memory::new(device, bytes, placement)?, element, len);
        };
        Context::run(stream, [], |cx| {
            cx.forbid_capture("allocate a buffer")?;
            let buffer = Self::checked(Memory::new(device, bytes, placement)?, element, len)?;
            // The memory exists only from this point of the stream on, which is like a write there.
            cx.call.add(Access::write(&buffer)).map(|()| buffer)
        })
    }

    /// A buffer of zeros. They are there when this returns, so a caller's own kernel may write the
    /// memory at once. Stream-ordered memory exists only in its stream's order, and is zeroed in
    /// that order.
    pub fn zeros(
        device: Device,
        element: ElementType,
        len: usize,
        placement: Placement<'_>,
    ) -> Result<Self> {
        let is_pinned = matches!(placement, Placement::Pinned);
        let ordering_stream = if let Placement::Ordered(stream) = placement {
            Some(stream)
        } else {
            None
        };
        let buffer = Self::new(device, element, len, placement)?;
        match (device.gpu().filter(|_| !is_pinned), ordering_stream) {
            _ if buffer.allocation.memory.starts_as_zeros() => {}
            (Some(_), Some(stream)) => buffer.clear(Some(stream))?,
            // SAFETY: the memory is new, and of this size.
            (Some(gpu), None) => unsafe { gpu.zero_now(buffer.address, buffer.bytes())? },
            // SAFETY: as above, and it is on the host.
            (None, _) => unsafe {
                std::ptr::write_bytes(buffer.address as *mut u8, 0, buffer.bytes())
            },
        }
        Ok(buffer)
    }

    /// A copy of `values`, or one zero if there are none: no buffer is empty.
    pub fn upload<T: Element>(device: Device, values: &[T]) -> Result<Self> {
        let buffer = Self::new(device, T::TYPE, values.len().max(1), Placement::Default)?;
        let zero = [T::default()];
        buffer.write(if values.is_empty() { &zero } else { values }, None)?;
        Ok(buffer)
    }

    /// # Safety
    /// `pointer` must be valid for `len` elements on `device` while the buffer or a clone of it
    /// lives.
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
        let buffer = Self::checked(
            Memory::foreign(device, pointer as usize, bytes)?,
            element,
            len,
        )?;
        buffer.usage().expose();
        Ok(buffer)
    }

    fn checked(memory: Memory, element: ElementType, len: usize) -> Result<Self> {
        // A GPU loads a complex number in one piece; the host, part by part.
        let in_parts = element.is_complex() && memory.device.gpu().is_none();
        memory.expect_aligned(element.size() / if in_parts { 2 } else { 1 }, element)?;
        Self::whole(memory.device, element, len, || memory)
    }

    /// It takes the memory only once nothing can fail.
    pub(super) fn whole(
        device: Device,
        element: ElementType,
        len: usize,
        take_memory: impl FnOnce() -> Memory,
    ) -> Result<Self> {
        let allocation = Allocation {
            usage: Usage::new(device)?,
            memory: take_memory(),
            last_check: Mutex::default(),
        };
        Ok(Self {
            address: allocation.memory.address,
            allocation: Arc::new(allocation),
            len,
            element,
        })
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
        Ok(Self {
            address: self.address + offset * self.element.size(),
            len,
            ..self.clone()
        })
    }

    pub fn device(&self) -> Device {
        self.allocation.memory.device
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

    pub(super) fn address(&self) -> usize {
        self.address
    }

    /// The address, for a caller, who may then write without the library seeing it.
    pub fn expose(&self) -> *mut c_void {
        self.usage().expose();
        self.address as *mut c_void
    }

    pub fn is_exposed(&self) -> bool {
        self.usage().is_exposed()
    }

    /// Changes when a library call writes to this buffer, or to one that shares its memory.
    pub fn version(&self) -> Version {
        self.usage().version()
    }

    pub fn has_changed_since(&self, version: Version, exposed: Exposed) -> bool {
        self.usage().has_changed_since(version, exposed)
    }

    /// Waits for the library's queued work on this buffer.
    pub fn synchronize(&self) -> Result<()> {
        self.usage().synchronize()
    }

    pub(super) fn usage(&self) -> &Usage {
        &self.allocation.usage
    }

    pub(super) fn resource(&self) -> Arc<impl Resource + use<>> {
        self.allocation.clone()
    }

    /// The addresses of the first `len` elements.
    pub(super) fn extent(&self, len: usize) -> Range<usize> {
        self.address..self.address + len * self.element.size()
    }

    /// Whether the first `len` elements share memory with the first `other_len` of another buffer.
    pub fn overlaps(&self, len: usize, other: &Self, other_len: usize) -> bool {
        self.overlaps_addresses(len, &other.extent(other_len))
    }

    pub(super) fn overlaps_addresses(&self, len: usize, other: &Range<usize>) -> bool {
        let own = self.extent(len);
        own.start.max(other.start) < own.end.min(other.end)
    }

    /// Whether the first `len` elements of both are the same bytes.
    pub fn coincides(&self, other: &Self, len: usize) -> bool {
        self.extent(len) == other.extent(len)
    }

    /// Whether the first `len` elements share memory with a slice of the host.
    pub fn overlaps_host<T>(&self, len: usize, host: &[T]) -> bool {
        let addresses = host.as_ptr_range();
        self.overlaps_addresses(len, &(addresses.start as usize..addresses.end as usize))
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
            return Err(Error::argument(
                parameter,
                format!("has {} elements, but needs {needed}", self.len),
            ));
        }
        Ok(())
    }

    /// Refuses an output whose first `len` elements overlap the first `other_len` of the input
    /// `name`.
    pub fn expect_apart(
        &self,
        parameter: &'static str,
        len: usize,
        (name, other, other_len): (&str, &Self, usize),
    ) -> Result<()> {
        if self.overlaps(len, other, other_len) {
            return Err(Error::argument(parameter, format!("overlaps {name}")));
        }
        Ok(())
    }

    /// Runs a check of this buffer, which the call has locked, and gives the range that it found.
    /// The last check's result is kept until the buffer changes.
    pub fn check_once(
        &self,
        check: IndexCheck,
        run: impl FnOnce() -> Result<Range<usize>>,
    ) -> Result<Range<usize>> {
        let addresses = self.extent(self.len);
        let mut last = lock(&self.allocation.last_check);
        let is_current = |last: &&CheckResult| {
            last.check == check
                && last.addresses == addresses
                && !self.has_changed_since(last.version, Exposed::Suspect)
        };
        if let Some(last) = last.as_ref().filter(is_current) {
            return Ok(last.found.clone());
        }
        let found = run()?;
        *last = Some(CheckResult {
            check,
            addresses,
            version: self.version(),
            found: found.clone(),
        });
        Ok(found)
    }
}

fn size_in_bytes(element: ElementType, len: usize) -> Result<usize> {
    let most = isize::MAX as usize / element.size();
    if !(1..=most).contains(&len) {
        return Err(Error::range(
            "length",
            format!("is {len}; it must be from 1 to {most}"),
        ));
    }
    Ok(len * element.size())
}
