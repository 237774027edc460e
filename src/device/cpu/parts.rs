//! Sharing out work that is not on the hot path, and so may allocate.

use std::marker::PhantomData;
use std::ops::Range;
use std::sync::Mutex;

use super::for_each_task;
use crate::device::lock;

/// `0..len` in pieces of `size`.
pub(crate) fn ranges(len: usize, size: usize) -> impl Iterator<Item = Range<usize>> + Clone {
    (0..len).step_by(size).map(move |first| first..len.min(first + size))
}

/// Runs `task` on `0..len` in pieces of `size`, on any threads.
pub(crate) fn for_each_range(len: usize, size: usize, task: impl Fn(Range<usize>) + Sync) {
    for_each_task(len.div_ceil(size), &|piece| task(piece * size..len.min((piece + 1) * size)));
}

/// Runs `task` on each part, on any threads, and gives the results in order.
pub(crate) fn map_parts<P: Send, R: Send>(
    parts: impl IntoIterator<Item = P>,
    task: impl Fn(P) -> R + Sync,
) -> impl Iterator<Item = R> {
    let slots: Vec<_> = parts.into_iter().map(|part| Mutex::new((Some(part), None))).collect();
    for_each_task(slots.len(), &|slot| {
        let mut slot = lock(&slots[slot]);
        slot.1 = slot.0.take().map(&task);
    });
    let results: Vec<_> = slots.iter().map(|slot| lock(slot).1.take().expect("every task ran")).collect();
    results.into_iter()
}

/// Cuts `items` at each of `ends`, which rise.
pub(crate) fn split_at_offsets<T>(
    mut items: &mut [T],
    ends: impl IntoIterator<Item = usize>,
) -> impl Iterator<Item = &mut [T]> {
    let mut start = 0;
    ends.into_iter().map(move |end| {
        items.split_off_mut(..end - std::mem::replace(&mut start, end)).expect("the ends lie in the items")
    })
}

/// An array that several threads write, each at places of its own.
pub(crate) struct Scattered<'a, T>(*mut T, usize, PhantomData<&'a mut [T]>);

// SAFETY: it only ever moves values into the array, and `set` leaves races to its caller.
unsafe impl<T: Send> Sync for Scattered<'_, T> {}

impl<'a, T: Copy> Scattered<'a, T> {
    pub fn new(items: &'a mut [T]) -> Self {
        Self(items.as_mut_ptr(), items.len(), PhantomData)
    }

    /// # Safety
    /// No other thread writes this place.
    #[inline(always)]
    pub unsafe fn set(&self, place: usize, value: T) {
        assert!(place < self.1);
        // SAFETY: the place is in the array, and the caller's alone.
        unsafe { self.0.add(place).write(value) };
    }
}
