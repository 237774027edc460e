//! The memory that a call makes for itself.

use std::marker::PhantomData;

use super::access::Mode;
use super::allocator::default_allocator;
use super::call::release_in_order;
use super::memory::Memory;
use super::{Access, Context, Placement, Pod, RawBuffer, View, ViewMut};
use crate::error::{Error, Result};
use crate::scalar::Element;

/// Elements that the library owns, in the order of one stream. It may be empty.
///
/// Dropping one does not wait for the device, unless its memory is the caller's allocator's. One
/// that outlives its call must lie in [`Shared`](super::Shared) state, or that call must wait for
/// its work.
pub(crate) struct Array<T> {
    /// Taken only when the array becomes a buffer.
    memory: Option<Memory>,
    len: usize,
    element: PhantomData<T>,
}

impl<T: Pod> Array<T> {
    fn memory(&self) -> &Memory {
        self.memory
            .as_ref()
            .expect("an array has memory until it is consumed")
    }

    #[cfg(test)]
    pub(super) fn stop_counting(&mut self) {
        if let Some(memory) = &mut self.memory {
            memory.counted = None;
        }
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn bytes(&self) -> usize {
        self.len * size_of::<T>()
    }

    /// Leaves out the elements from `len` on. Their memory stays until the array is dropped.
    pub fn truncate(&mut self, len: usize) {
        self.len = self.len.min(len);
    }

    pub fn view(&self) -> View<'_, T> {
        let memory = self.memory();
        // SAFETY: the array owns these elements, and the view borrows it.
        unsafe { View::new(memory.address, self.len, memory.device.gpu().is_some()) }
    }

    pub fn view_mut(&mut self) -> ViewMut<'_, T> {
        let memory = self.memory();
        // SAFETY: the array owns these elements, and the view borrows it exclusively.
        unsafe { ViewMut::new(memory.address, self.len, memory.device.gpu().is_some()) }
    }

    /// The elements of an array on the CPU.
    pub fn host(&self) -> &[T] {
        self.view().host()
    }

    pub fn host_mut(&mut self) -> &mut [T] {
        self.view_mut().host()
    }
}

impl<T> Drop for Array<T> {
    fn drop(&mut self) {
        if let Some(memory) = &mut self.memory {
            release_in_order(memory);
        }
    }
}

/// Views of an array that may be missing. The view is then absent.
pub(crate) trait OptionalArray<T> {
    fn view(&self) -> View<'_, T>;

    fn view_mut(&mut self) -> ViewMut<'_, T>;

    fn bytes(&self) -> usize;
}

impl<T: Pod> OptionalArray<T> for Option<Array<T>> {
    fn view(&self) -> View<'_, T> {
        self.as_ref().map(Array::view).unwrap_or_default()
    }

    fn view_mut(&mut self) -> ViewMut<'_, T> {
        self.as_mut().map(Array::view_mut).unwrap_or_default()
    }

    fn bytes(&self) -> usize {
        self.as_ref().map_or(0, Array::bytes)
    }
}

/// Elements that were copied only if they had to change.
pub(crate) enum CowArray<'a, T> {
    Borrowed(View<'a, T>),
    Owned(Array<T>),
}

impl<T: Pod> CowArray<'_, T> {
    pub fn view(&self) -> View<'_, T> {
        match self {
            Self::Borrowed(view) => *view,
            Self::Owned(array) => array.view(),
        }
    }

    /// The array, if there is one. This ends the borrow.
    pub fn into_copy(self) -> Option<Array<T>> {
        match self {
            Self::Borrowed(_) => None,
            Self::Owned(array) => Some(array),
        }
    }

    /// The array, or else a [result](Context::result) with the same elements.
    pub fn into_owned(self, cx: &Context<'_>) -> Result<Array<T>> {
        match self {
            Self::Borrowed(view) => cx.duplicate(view),
            Self::Owned(array) => Ok(array),
        }
    }
}

impl Context<'_> {
    /// An array with unspecified contents.
    pub fn array<T: Pod>(&self, len: usize) -> Result<Array<T>> {
        self.allocate(len, Placement::Ordered(self.stream()))
    }

    pub fn zeros<T: Pod>(&self, len: usize) -> Result<Array<T>> {
        let array = self.array(len)?;
        self.zeroed(array)
    }

    /// An array that the caller may be given. It comes from the default allocator if one is set.
    pub fn result<T: Pod>(&self, len: usize) -> Result<Array<T>> {
        self.allocate(
            len,
            default_allocator().map_or(Placement::Ordered(self.stream()), Placement::Custom),
        )
    }

    pub fn result_of_zeros<T: Pod>(&self, len: usize) -> Result<Array<T>> {
        let array = self.result(len)?;
        self.zeroed(array)
    }

    /// Whether any array would do as a result.
    pub fn arrays_can_be_results(&self) -> bool {
        default_allocator().is_none()
    }

    /// A result that holds the elements of `source`.
    pub fn duplicate<T: Pod>(&self, source: View<'_, T>) -> Result<Array<T>> {
        let mut copy = self.result(source.len())?;
        self.copy(source, copy.view_mut()).map(|()| copy)
    }

    /// An array that holds host values. It waits.
    pub fn upload<T: Pod>(&self, values: &[T]) -> Result<Array<T>> {
        let mut copy = self.array(values.len())?;
        self.copy_from_host(values, copy.view_mut()).map(|()| copy)
    }

    /// Host values for the device to read: a copy on a GPU, and the values themselves on the CPU.
    pub fn import<'v, T: Pod>(&self, values: &'v [T]) -> Result<CowArray<'v, T>> {
        if !self.is_gpu() {
            return Ok(CowArray::Borrowed(View::of_slice(values)));
        }
        self.upload(values).map(CowArray::Owned)
    }

    /// Makes a buffer of a result. No buffer is empty, so an empty array gives one zero.
    pub fn publish<T: Element>(&self, mut array: Array<T>) -> Result<RawBuffer> {
        if array.len == 0 {
            array.len = 1;
            self.zero(array.view_mut())?;
        }
        let buffer = RawBuffer::whole(self.device(), T::TYPE, array.len, || {
            array
                .memory
                .take()
                .expect("an array has memory until it is consumed")
        })?;
        self.call
            .add(Access::new(buffer.resource(), Mode::Create))
            .map(|()| buffer)
    }

    fn zeroed<T: Pod>(&self, mut array: Array<T>) -> Result<Array<T>> {
        if !array.memory().starts_as_zeros() {
            self.zero(array.view_mut())?;
        }
        Ok(array)
    }

    pub(super) fn allocate<T: Pod>(
        &self,
        len: usize,
        placement: Placement<'_>,
    ) -> Result<Array<T>> {
        self.forbid_capture("allocate memory")?;
        // Even an empty array has an address, since kernels tell absent arrays by null.
        let bytes = len.max(1).saturating_mul(size_of::<T>());
        if bytes > isize::MAX as usize {
            return Err(Error::OutOfMemory {
                bytes,
                place: self.device().to_string(),
            });
        }
        let memory = Memory::new(self.device(), bytes, placement)?;
        let alignment = if self.is_gpu() {
            size_of::<T>().next_power_of_two().min(16)
        } else {
            align_of::<T>()
        };
        memory.expect_aligned(alignment, "its type")?;
        Ok(Array {
            memory: Some(memory),
            len,
            element: PhantomData,
        })
    }
}
