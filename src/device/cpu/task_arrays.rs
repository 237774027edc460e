//! Large arrays that tasks reuse, so that there are only as many as run at once.

use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::sync::Mutex;

use super::HostMemory;
use super::pool::thread_count;
use crate::device::{Pod, lock};
use crate::error::Result;

/// Arrays of one length. A new one holds zeros, and takes memory only where it is touched.
pub(crate) struct TaskArrays<T> {
    len: usize,
    idle: Mutex<Vec<HostMemory>>,
    element: PhantomData<T>,
}

impl<T: Pod> TaskArrays<T> {
    pub fn new(len: usize) -> Self {
        Self {
            len,
            idle: Mutex::default(),
            element: PhantomData,
        }
    }

    /// Makes as many as so many tasks can use at once, so that taking one never allocates.
    pub fn prepare(&self, tasks: usize) -> Result<()> {
        let count = if tasks > 1 {
            tasks.min(thread_count())
        } else {
            tasks
        };
        (0..count)
            .map(|_| self.take())
            .collect::<Result<Vec<_>>>()
            .map(drop)
    }

    /// An array as the last task left it.
    pub fn take(&self) -> Result<TaskArray<'_, T>> {
        let idle = lock(&self.idle).pop();
        Ok(TaskArray {
            memory: Some(idle.map_or_else(|| HostMemory::zeroed(self.len * size_of::<T>()), Ok)?),
            home: self,
        })
    }
}

pub(crate) struct TaskArray<'a, T> {
    memory: Option<HostMemory>,
    home: &'a TaskArrays<T>,
}

impl<T> TaskArray<'_, T> {
    fn elements(&self) -> *mut [T] {
        std::ptr::slice_from_raw_parts_mut(
            self.memory.as_ref().map_or(0, HostMemory::address) as *mut T,
            self.home.len,
        )
    }
}

impl<T> Deref for TaskArray<'_, T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        // SAFETY: the memory holds that many plain values, and is this task's until it is dropped.
        unsafe { &*self.elements() }
    }
}

impl<T> DerefMut for TaskArray<'_, T> {
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: as for `deref`.
        unsafe { &mut *self.elements() }
    }
}

impl<T> Drop for TaskArray<'_, T> {
    fn drop(&mut self) {
        lock(&self.home.idle).extend(self.memory.take());
    }
}
