//! Keeps calls on one allocation in order across streams.
//!
//! Every call records one event, its fence, and leaves it with each allocation that it touched. A
//! later call on another stream waits for the last write, and if it writes, for the reads since. On
//! an H100 the record adds nothing measurable to a launch and its wait. Fences are recycled, so a
//! steady stream of calls allocates nothing.

use std::sync::Arc;

use super::{Gpu, NativeEvent, Queue};
use crate::device::lock;
use crate::error::Result;

/// A call leaves one fence for all its buffers, so this many for each allocation is plenty.
const FENCES_PER_ALLOCATION: usize = 2;

/// Fences beyond those: the fewest that there are, and the most that are kept.
const EXTRA_FENCES: std::ops::Range<usize> = 32..256;

/// Streams that can read an allocation before its history grows.
const USUAL_READERS: usize = 4;

/// A GPU's events for fences.
#[derive(Default)]
pub(super) struct EventPool {
    free: Vec<Arc<NativeEvent>>,
    /// Free or in use. `free` has room for them all.
    total: usize,
    allocations: usize,
}

impl EventPool {
    fn grow(&mut self, gpu: &'static Gpu) -> Result<()> {
        self.free.reserve(self.total + 1 - self.free.len());
        self.free.push(Arc::new(NativeEvent::create(gpu, false)?));
        self.total += 1;
        Ok(())
    }

    fn take(&mut self, gpu: &'static Gpu) -> Result<Arc<NativeEvent>> {
        loop {
            match self.free.pop() {
                Some(event) => return Ok(event),
                None => self.grow(gpu)?,
            }
        }
    }
}

/// The point of a stream at which one call's work is done.
#[derive(Clone)]
pub(in crate::device) struct Fence {
    /// Taken only when the fence is dropped.
    event: Option<Arc<NativeEvent>>,
    stream: u64,
}

impl Fence {
    pub fn record(queue: &Queue<'_>, stream: u64) -> Result<Self> {
        let gpu = queue.stream.gpu;
        let event = lock(&gpu.events).take(gpu)?;
        let recorded = queue.stream.record(&event);
        let fence = Self {
            event: Some(event),
            stream,
        };
        recorded.map(|()| fence)
    }

    pub fn wait(&self) -> Result<()> {
        self.event
            .as_ref()
            .map_or(Ok(()), |event| event.synchronize())
    }

    fn is_passed(&self) -> bool {
        self.event
            .as_ref()
            .is_none_or(|event| matches!(event.is_passed(), Ok(true)))
    }
}

impl Drop for Fence {
    fn drop(&mut self) {
        if let Some(event) = self.event.take() {
            // Under the lock, exactly one of an event's holders finds that it is the last.
            let mut events = lock(&event.gpu.events);
            if Arc::strong_count(&event) == 1 {
                events.free.push(event)
            } else {
                drop(event)
            }
        }
    }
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
        let mut events = write
            .chain(reads)
            .filter(|fence| fence.stream != stream)
            .flat_map(|fence| &fence.event);
        events.try_for_each(|event| queue.stream.wait(event))
    }

    pub fn note(&mut self, fence: &Fence, writes: bool) {
        if writes {
            self.reads.clear();
            self.write = Some(fence.clone());
        } else if let Some(read) = self
            .reads
            .iter_mut()
            .find(|read| read.stream == fence.stream)
        {
            *read = fence.clone();
        } else {
            if self.reads.len() == self.reads.capacity() {
                self.reads.retain(|read| !read.is_passed());
            }
            self.reads.push(fence.clone());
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
