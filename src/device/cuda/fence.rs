//! Keeps calls on one allocation in order across streams.
//!
//! Every call records one event, its fence, and leaves it with each allocation that it touched. A
//! later call on another stream waits for the last write, and if it writes, for the reads since. On
//! an H100 the record adds nothing measurable to a launch and its wait. Fences are recycled, so a
//! steady stream of calls allocates nothing.

use std::ptr::NonNull;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::{Gpu, NativeEvent, Queue};
use crate::device::lock;
use crate::error::Result;

/// A call leaves one fence for all its buffers, so this many for each allocation is plenty.
const FENCES_PER_ALLOCATION: usize = 2;

/// Fences beyond those: the fewest that there are, and the most that are kept.
const EXTRA_FENCES: std::ops::Range<usize> = 32..256;

/// Streams that can read an allocation before its history grows.
const USUAL_READERS: usize = 4;

/// An event, and the fences that share it. Unlike an `Arc`, it goes back to the pool whole when the
/// last of them is dropped, and only that one takes the pool's lock.
struct PooledEvent {
    event: NativeEvent,
    holders: AtomicUsize,
}

/// A GPU's events for fences.
#[derive(Default)]
pub(super) struct EventPool {
    #[expect(clippy::vec_box, reason = "fences point to the boxes")]
    free: Vec<Box<PooledEvent>>,
    /// Free or in use. `free` has room for them all.
    total: usize,
    allocations: usize,
}

impl EventPool {
    fn grow(&mut self, gpu: &'static Gpu) -> Result<()> {
        self.free.reserve(self.total + 1 - self.free.len());
        self.free.push(Box::new(PooledEvent {
            event: NativeEvent::create(gpu, false)?,
            holders: AtomicUsize::new(0),
        }));
        self.total += 1;
        Ok(())
    }

    fn take(&mut self, gpu: &'static Gpu) -> Result<Box<PooledEvent>> {
        loop {
            match self.free.pop() {
                Some(event) => return Ok(event),
                None => self.grow(gpu)?,
            }
        }
    }
}

/// The point of a stream at which one call's work is done.
pub(in crate::device) struct Fence {
    /// A box from the pool, which counts this fence among its holders.
    pooled: NonNull<PooledEvent>,
    stream: u64,
}

// SAFETY: a fence is a shared reference to an event and an atomic count.
unsafe impl Send for Fence {}
// SAFETY: as for `Send`.
unsafe impl Sync for Fence {}

impl Fence {
    pub fn record(queue: &Queue<'_>, stream: u64) -> Result<Self> {
        let gpu = queue.stream.gpu;
        let mut pooled = lock(&gpu.events).take(gpu)?;
        *pooled.holders.get_mut() = 1;
        let fence = Self {
            pooled: NonNull::from(Box::leak(pooled)),
            stream,
        };
        queue.record(&fence.pooled().event).map(|()| fence)
    }

    /// So many clones, for the cost of one. All must be taken, or the event is never recycled.
    pub fn clones(&self, count: usize) -> impl Iterator<Item = Self> {
        self.pooled().holders.fetch_add(count, Ordering::Relaxed);
        (0..count).map(|_| Self { ..*self })
    }

    pub fn stream(&self) -> u64 {
        self.stream
    }

    pub fn wait(&self) -> Result<()> {
        self.pooled().event.synchronize()
    }

    fn is_passed(&self) -> bool {
        matches!(self.pooled().event.is_passed(), Ok(true))
    }

    fn pooled(&self) -> &PooledEvent {
        // SAFETY: the box stays until its last holder is dropped.
        unsafe { self.pooled.as_ref() }
    }
}

impl Clone for Fence {
    fn clone(&self) -> Self {
        self.pooled().holders.fetch_add(1, Ordering::Relaxed);
        Self { ..*self }
    }
}

impl Drop for Fence {
    #[inline]
    fn drop(&mut self) {
        if self.pooled().holders.fetch_sub(1, Ordering::AcqRel) == 1 {
            // SAFETY: the pointer came from a box, and this was its last holder.
            recycle(unsafe { Box::from_raw(self.pooled.as_ptr()) });
        }
    }
}

#[inline(never)]
fn recycle(pooled: Box<PooledEvent>) {
    lock(&pooled.event.gpu.events).free.push(pooled);
}

/// The last write to an allocation, and each stream's last read since.
#[derive(Default)]
pub(in crate::device) struct History {
    write: Option<Fence>,
    reads: Vec<Fence>,
}

impl History {
    /// Allocates now what calls would otherwise allocate later.
    pub fn prepare(&mut self, gpu: &'static Gpu) -> Result<()> {
        self.reads.reserve(USUAL_READERS);
        let mut events = lock(&gpu.events);
        events.allocations += 1;
        while events.total < events.allocations * FENCES_PER_ALLOCATION + EXTRA_FENCES.start {
            events.grow(gpu)?;
        }
        Ok(())
    }

    /// Makes `queue`, which is the stream numbered `stream`, wait for what must precede its use.
    pub fn order_before(&self, queue: &Queue<'_>, stream: u64, writes: bool) -> Result<()> {
        // A stream that has read since the write has already waited for it.
        let write = self
            .write
            .iter()
            .filter(|_| self.reads.iter().all(|read| read.stream != stream));
        let reads = self.reads.iter().filter(|_| writes);
        write
            .chain(reads)
            .filter(|fence| fence.stream != stream)
            .try_for_each(|fence| queue.stream.wait(&fence.pooled().event))
    }

    #[inline]
    pub fn note(&mut self, fence: Fence, writes: bool) {
        if writes {
            self.reads.clear();
            self.write = Some(fence);
        } else if let Some(read) = self
            .reads
            .iter_mut()
            .find(|read| read.stream == fence.stream)
        {
            *read = fence;
        } else {
            if self.reads.len() == self.reads.capacity() {
                self.reads.retain(|read| !read.is_passed());
            }
            self.reads.push(fence);
        }
    }

    pub fn pending(&self) -> Vec<Fence> {
        self.write.iter().chain(&self.reads).cloned().collect()
    }

    /// Undoes `prepare`, and lets go of every fence.
    pub fn retire(&mut self, gpu: &'static Gpu) {
        *self = Self::default();
        let mut events = lock(&gpu.events);
        events.allocations -= 1;
        while events.total > events.allocations * FENCES_PER_ALLOCATION + EXTRA_FENCES.end
            && events.free.pop().is_some()
        {
            events.total -= 1;
        }
    }
}
