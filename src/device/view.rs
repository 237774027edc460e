//! Typed, borrowed ranges of a device's memory. On the CPU they are slices.

use std::marker::PhantomData;
use std::ops::{Bound, Range, RangeBounds};

use crate::scalar::Element;

/// Plain data, which can be copied to and from a device as bytes.
///
/// # Safety
/// The type has no padding, and every bit pattern is a value.
pub(crate) unsafe trait Pod: Copy + Send + Sync + 'static {
    fn zeroed() -> Self {
        // SAFETY: every bit pattern is a value.
        unsafe { std::mem::zeroed() }
    }

    fn from_bytes(bytes: &[u8]) -> Self {
        assert_eq!(bytes.len(), size_of::<Self>());
        // SAFETY: there are enough bytes, and every bit pattern is a value.
        unsafe { bytes.as_ptr().cast::<Self>().read_unaligned() }
    }

    fn as_bytes(&self) -> &[u8] {
        // SAFETY: the type has no padding.
        unsafe { std::slice::from_raw_parts(std::ptr::from_ref(self).cast(), size_of::<Self>()) }
    }
}

// SAFETY: `Element` promises the same.
unsafe impl<T: Element> Pod for T {}
// SAFETY: it is an integer.
unsafe impl Pod for u16 {}
// SAFETY: it is an integer.
unsafe impl Pod for u32 {}
// SAFETY: it is an integer.
unsafe impl Pod for u64 {}
// SAFETY: an array adds no padding.
unsafe impl<T: Pod, const N: usize> Pod for [T; N] {}

pub(crate) fn bytes_of<T: Pod>(values: &[T]) -> &[u8] {
    // SAFETY: such a type has no padding.
    unsafe { std::slice::from_raw_parts(values.as_ptr().cast(), size_of_val(values)) }
}

pub(crate) fn bytes_of_mut<T: Pod>(values: &mut [T]) -> &mut [u8] {
    // SAFETY: such a type has no padding, and any bytes make a value of it.
    unsafe { std::slice::from_raw_parts_mut(values.as_mut_ptr().cast(), size_of_val(values)) }
}

/// Elements to read. The default view is absent, which a kernel sees as a null pointer.
pub(crate) struct View<'a, T> {
    start: *const T,
    len: usize,
    is_on_gpu: bool,
    borrow: PhantomData<&'a [T]>,
}

/// Elements to read and write, which no other view reaches meanwhile. The default is absent.
pub(crate) struct ViewMut<'a, T> {
    view: View<'a, T>,
    borrow: PhantomData<&'a mut [T]>,
}

// SAFETY: a view is a shared slice, or an address that the host never follows.
unsafe impl<T: Sync> Send for View<'_, T> {}
// SAFETY: as for `Send`.
unsafe impl<T: Sync> Sync for View<'_, T> {}

impl<T> Clone for View<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for View<'_, T> {}

impl<T> Default for View<'_, T> {
    fn default() -> Self {
        Self {
            start: std::ptr::null(),
            len: 0,
            is_on_gpu: false,
            borrow: PhantomData,
        }
    }
}

impl<T> Default for ViewMut<'_, T> {
    fn default() -> Self {
        Self {
            view: View::default(),
            borrow: PhantomData,
        }
    }
}

impl<'a, T: Pod> From<&'a ViewMut<'_, T>> for View<'a, T> {
    fn from(view: &'a ViewMut<'_, T>) -> Self {
        view.view()
    }
}

impl<'a, T: Pod> View<'a, T> {
    /// # Safety
    /// The address is aligned and holds `len` elements, which nothing writes while the view lives.
    pub(super) unsafe fn new(address: usize, len: usize, is_on_gpu: bool) -> Self {
        Self {
            start: address as *const T,
            len,
            is_on_gpu,
            borrow: PhantomData,
        }
    }

    /// Memory of the host, for work on the CPU.
    pub(super) fn of_slice(slice: &'a [T]) -> Self {
        Self {
            start: slice.as_ptr(),
            len: slice.len(),
            is_on_gpu: false,
            borrow: PhantomData,
        }
    }

    pub fn len(self) -> usize {
        self.len
    }

    pub fn is_empty(self) -> bool {
        self.len == 0
    }

    /// The view, unless it is absent.
    pub fn present(self) -> Option<Self> {
        (!self.start.is_null()).then_some(self)
    }

    /// Whether both are views of the very same elements.
    pub fn is_same(self, other: Self) -> bool {
        self.start == other.start && self.len == other.len
    }

    pub fn is_aligned_to(self, bytes: usize) -> bool {
        self.address().is_multiple_of(bytes)
    }

    pub fn slice(self, range: impl RangeBounds<usize>) -> Self {
        let range = within(range, self.len);
        Self {
            start: self.start.wrapping_add(range.start),
            len: range.len(),
            ..self
        }
    }

    /// The same bytes as elements of another type, as many as fit.
    pub fn cast<U: Pod>(self) -> View<'a, U> {
        assert!(
            self.is_aligned_to(align_of::<U>()),
            "the view is not aligned for the new type"
        );
        let len = self.len * size_of::<T>() / size_of::<U>();
        View {
            start: self.start.cast(),
            len,
            is_on_gpu: self.is_on_gpu,
            borrow: PhantomData,
        }
    }

    /// The elements of a view on the CPU.
    #[inline]
    pub fn host(self) -> &'a [T] {
        assert!(!self.is_on_gpu, "the host cannot read a GPU's memory");
        if self.start.is_null() {
            return &[];
        }
        // SAFETY: the promise of `new`, and the memory is the host's.
        unsafe { std::slice::from_raw_parts(self.start, self.len) }
    }

    pub(super) fn address(self) -> usize {
        self.start as usize
    }

    pub(super) fn bytes(self) -> usize {
        self.len * size_of::<T>()
    }

    /// The address as a kernel's argument.
    pub(super) fn gpu_pointer(self) -> u64 {
        assert!(
            self.is_on_gpu || self.start.is_null(),
            "a kernel cannot read the CPU's memory"
        );
        self.start as u64
    }
}

impl<'a, T: Pod> ViewMut<'a, T> {
    /// # Safety
    /// The address is aligned and holds `len` elements, which nothing else uses while the view
    /// lives.
    pub(super) unsafe fn new(address: usize, len: usize, is_on_gpu: bool) -> Self {
        // SAFETY: the caller's promise.
        Self::exclusive(unsafe { View::new(address, len, is_on_gpu) })
    }

    fn exclusive(view: View<'a, T>) -> Self {
        Self {
            view,
            borrow: PhantomData,
        }
    }

    pub fn len(&self) -> usize {
        self.view.len
    }

    pub fn view(&self) -> View<'_, T> {
        self.view
    }

    pub fn into_view(self) -> View<'a, T> {
        self.view
    }

    /// Lends the view out for a shorter time.
    pub fn by_ref(&mut self) -> ViewMut<'_, T> {
        ViewMut::exclusive(self.view)
    }

    pub fn slice(self, range: impl RangeBounds<usize>) -> Self {
        Self::exclusive(self.view.slice(range))
    }

    pub fn split_at(self, middle: usize) -> (Self, Self) {
        (
            Self::exclusive(self.view.slice(..middle)),
            Self::exclusive(self.view.slice(middle..)),
        )
    }

    /// Cuts `len` elements off the front.
    pub fn take_front(&mut self, len: usize) -> Self {
        let (front, rest) = std::mem::take(self).split_at(len);
        *self = rest;
        front
    }

    /// The same bytes as elements of another type, as many as fit.
    pub fn cast<U: Pod>(self) -> ViewMut<'a, U> {
        ViewMut::exclusive(self.view.cast())
    }

    /// A second view of the same elements, for a kernel that works in place.
    pub fn aliased_on_gpu(self) -> (View<'a, T>, Self) {
        assert!(
            self.view.is_on_gpu,
            "views on the CPU are slices, and cannot alias"
        );
        (self.view, self)
    }

    /// The elements of a view on the CPU.
    #[inline]
    pub fn host(self) -> &'a mut [T] {
        assert!(!self.view.is_on_gpu, "the host cannot write a GPU's memory");
        if self.view.start.is_null() {
            return &mut [];
        }
        // SAFETY: the promise of `new`, and the memory is the host's.
        unsafe { std::slice::from_raw_parts_mut(self.view.start.cast_mut(), self.view.len) }
    }
}

#[inline]
fn within(range: impl RangeBounds<usize>, len: usize) -> Range<usize> {
    let start = match range.start_bound() {
        Bound::Included(&start) => start,
        Bound::Excluded(&before) => before + 1,
        Bound::Unbounded => 0,
    };
    let end = match range.end_bound() {
        Bound::Included(&last) => last + 1,
        Bound::Excluded(&end) => end,
        Bound::Unbounded => len,
    };
    assert!(
        start <= end && end <= len,
        "{start}..{end} is not within a view of {len} elements"
    );
    start..end
}
