//! Host memory that a call's kernels and copies reach, for a host that must not wait for all of them.

use super::cuda::Fence;
use super::{Array, Context, Placement, Pod, View, ViewMut};
use crate::error::Result;

/// Page-locked host memory, which is ordered as an [`Array`] is.
pub(crate) struct Pinned<T>(Array<T>);

/// A point of a call's stream.
pub(crate) struct Mark(Option<Fence>);

impl Context<'_> {
    pub fn pinned<T: Pod>(&self, len: usize) -> Result<Pinned<T>> {
        self.allocate(len, Placement::Pinned).map(Pinned)
    }

    /// The end of the work that is queued so far.
    pub fn mark(&self) -> Result<Mark> {
        let record = |queue| Fence::record(queue, self.stream().id());
        self.call.queue.as_ref().map(record).transpose().map(Mark)
    }
}

impl<T: Pod> Pinned<T> {
    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn view(&self) -> View<'_, T> {
        self.0.view()
    }

    pub fn view_mut(&mut self) -> ViewMut<'_, T> {
        self.0.view_mut()
    }

    /// Waits for a mark, and gives the elements to the host. No later work may use them meanwhile.
    pub fn after(&mut self, mark: Mark) -> Result<&mut [T]> {
        mark.0.map_or(Ok(()), |fence| fence.wait())?;
        let start = self.view().address() as *mut T;
        // SAFETY: the memory is the host's, the work on it is done, and this borrows it exclusively.
        Ok(unsafe { std::slice::from_raw_parts_mut(start, self.len()) })
    }
}
