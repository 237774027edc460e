//! Shares out work, and the slices that it writes, among the threads.

use std::marker::PhantomData;
use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::AtomicU64;

use super::for_each_task;
use crate::device::lock;

/// `0..len` in pieces of `size`.
pub(crate) fn ranges(len: usize, size: usize) -> impl Iterator<Item = Range<usize>> + Clone {
    (0..len)
        .step_by(size)
        .map(move |first| first..len.min(first + size))
}

/// Runs `task` on each part, on any threads, and gives the results in order. It allocates.
pub(crate) fn map_parts<P: Send, R: Send>(
    parts: impl IntoIterator<Item = P>,
    task: impl Fn(P) -> R + Sync,
) -> impl Iterator<Item = R> {
    let slots: Vec<_> = parts
        .into_iter()
        .map(|part| Mutex::new((Some(part), None)))
        .collect();
    for_each_task(slots.len(), &|slot| {
        let mut slot = lock(&slots[slot]);
        slot.1 = slot.0.take().map(&task);
    });
    let results: Vec<_> = slots
        .iter()
        .map(|slot| lock(slot).1.take().expect("every task ran"))
        .collect();
    results.into_iter()
}

/// Runs `task` on the first `count` items, on any threads, which draw them in order. It allocates
/// nothing.
pub(crate) fn for_each_item<I: Iterator + Send>(
    count: usize,
    mut items: I,
    task: impl Fn(I::Item) + Sync,
) {
    if count == 1 {
        return items.next().into_iter().for_each(task);
    }
    let items = Mutex::new(items);
    for_each_task(count, &|_| {
        let item = lock(&items).next();
        item.into_iter().for_each(&task);
    });
}

/// Cuts `items` at each of `ends`, which are sorted.
pub(crate) fn split_at_offsets<T>(
    mut items: &mut [T],
    ends: impl IntoIterator<Item = usize>,
) -> impl Iterator<Item = &mut [T]> {
    let mut start = 0;
    ends.into_iter().map(move |end| {
        items
            .split_off_mut(..end - std::mem::replace(&mut start, end))
            .expect("the ends lie in the items")
    })
}

/// Disjoint parts of some slices, one for each task. A tuple gives each task a part of both
/// members.
///
/// # Safety
/// Parts with different numbers must not overlap.
pub(crate) unsafe trait Parts: Sync {
    type Part;

    /// # Safety
    /// Each number is asked for once.
    unsafe fn part(&self, number: usize) -> Self::Part;
}

/// Runs `task` on the first `count` parts, on any threads. It allocates nothing.
pub(crate) fn for_each_part<P: Parts>(
    count: usize,
    parts: P,
    task: impl Fn(usize, P::Part) + Sync,
) {
    // SAFETY: each task runs once.
    for_each_task(count, &|number| task(number, unsafe { parts.part(number) }));
}

/// Runs `task` on `items` in pieces of `size`, on any threads, with the range of each piece.
pub(crate) fn for_each_chunk<T: Send>(
    items: &mut [T],
    size: usize,
    task: impl Fn(Range<usize>, &mut [T]) + Sync,
) {
    for_each_part(
        items.len().div_ceil(size),
        Chunks::new(items, size),
        |number, chunk| {
            task(number * size..number * size + chunk.len(), chunk);
        },
    );
}

// SAFETY: both members keep their parts apart.
unsafe impl<A: Parts, B: Parts> Parts for (A, B) {
    type Part = (A::Part, B::Part);

    unsafe fn part(&self, number: usize) -> Self::Part {
        // SAFETY: the caller's promise.
        unsafe { (self.0.part(number), self.1.part(number)) }
    }
}

/// Pieces of one size. Past the end of the slice they are empty.
pub(crate) struct Chunks<'a, T>(Scattered<'a, T>, usize);

impl<'a, T> Chunks<'a, T> {
    pub fn new(items: &'a mut [T], size: usize) -> Self {
        Self(Scattered::new(items), size)
    }
}

// SAFETY: each piece ends where the next starts.
unsafe impl<'a, T: Send> Parts for Chunks<'a, T> {
    type Part = &'a mut [T];

    unsafe fn part(&self, number: usize) -> Self::Part {
        let bound = |number: usize| number.saturating_mul(self.1).min(self.0.len);
        // SAFETY: the caller's promise.
        unsafe { self.0.range(bound(number)..bound(number + 1)) }
    }
}

/// Pieces between given bounds.
pub(crate) struct Spans<'a, T>(Scattered<'a, T>, &'a [usize]);

impl<'a, T> Spans<'a, T> {
    pub fn new(items: &'a mut [T], bounds: &'a [usize]) -> Self {
        assert!(bounds.is_sorted(), "the spans overlap");
        Self(Scattered::new(items), bounds)
    }
}

// SAFETY: the bounds are sorted.
unsafe impl<'a, T: Send> Parts for Spans<'a, T> {
    type Part = &'a mut [T];

    unsafe fn part(&self, number: usize) -> Self::Part {
        // SAFETY: the caller's promise.
        unsafe { self.0.range(self.1[number]..self.1[number + 1]) }
    }
}

/// The columns of a dense matrix in either layout.
pub(crate) struct Columns<'a, T> {
    items: Scattered<'a, T>,
    rows: usize,
    cols: usize,
    row_step: usize,
    col_step: usize,
}

impl<'a, T> Columns<'a, T> {
    pub fn new(
        items: &'a mut [T],
        [rows, cols]: [usize; 2],
        [row_step, col_step]: [usize; 2],
    ) -> Self {
        if rows > 0 && cols > 0 {
            let are_apart = cols == 1
                || col_step > (rows - 1) * row_step
                || col_step > 0 && row_step > (cols - 1) * col_step;
            assert!(are_apart && (rows - 1) * row_step + (cols - 1) * col_step < items.len());
        }
        Self {
            items: Scattered::new(items),
            rows,
            cols,
            row_step,
            col_step,
        }
    }
}

// SAFETY: `new` checked that no two columns share an element.
unsafe impl<'a, T: Send> Parts for Columns<'a, T> {
    type Part = Column<'a, T>;

    unsafe fn part(&self, number: usize) -> Self::Part {
        assert!(number < self.cols);
        let start = self.items.start.wrapping_add(number * self.col_step);
        Column {
            start,
            len: self.rows,
            step: self.row_step,
            borrow: PhantomData,
        }
    }
}

pub(crate) struct Column<'a, T> {
    start: *mut T,
    len: usize,
    step: usize,
    borrow: PhantomData<&'a mut [T]>,
}

impl<T> Column<'_, T> {
    #[inline(always)]
    pub fn at(&mut self, row: usize) -> &mut T {
        assert!(row < self.len);
        // SAFETY: the element is in the matrix, and belongs to this column alone.
        unsafe { &mut *self.start.add(row * self.step) }
    }
}

/// A slice that several threads write, each at places of its own that form no simple parts.
pub(crate) struct Scattered<'a, T> {
    start: *mut T,
    len: usize,
    borrow: PhantomData<&'a mut [T]>,
}

// SAFETY: every way to reach the elements is unsafe, and leaves races to its caller.
unsafe impl<T: Send> Sync for Scattered<'_, T> {}

impl<'a, T> Scattered<'a, T> {
    pub fn new(items: &'a mut [T]) -> Self {
        Self {
            start: items.as_mut_ptr(),
            len: items.len(),
            borrow: PhantomData,
        }
    }

    /// The first element, for vector code.
    #[inline(always)]
    pub fn as_mut_ptr(&self) -> *mut T {
        self.start
    }

    /// # Safety
    /// No other thread uses this place.
    #[inline(always)]
    pub unsafe fn set(&self, place: usize, value: T) {
        assert!(place < self.len);
        // SAFETY: the place is in the slice, and the caller's alone.
        unsafe { self.start.add(place).write(value) };
    }

    /// # Safety
    /// Nothing else uses these elements for as long as the result lives.
    unsafe fn range(&self, range: Range<usize>) -> &'a mut [T] {
        assert!(range.start <= range.end && range.end <= self.len);
        // SAFETY: the range is in the slice, and the caller's alone.
        unsafe { std::slice::from_raw_parts_mut(self.start.add(range.start), range.len()) }
    }
}

/// Counts that several threads add to.
pub(crate) fn atomic_counts(counts: &mut [u64]) -> &[AtomicU64] {
    assert!(counts.is_empty() || counts.as_ptr().cast::<AtomicU64>().is_aligned());
    // SAFETY: the two types have the same size, the slice is aligned, and it is borrowed
    // exclusively.
    unsafe { std::slice::from_raw_parts(counts.as_mut_ptr().cast(), counts.len()) }
}
