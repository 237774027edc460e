//! Who is using a buffer or a piece of shared state, and how often it was written.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use parking_lot::RwLock;

use super::cuda::{Fence, History, Queue};
use super::{Device, lock};
use crate::error::Result;

/// Something that calls lock, and order their queued work on.
pub(super) trait Resource: Send + Sync {
    fn usage(&self) -> &Usage;
}

/// Dropping it waits for the queued work, so it must be declared before the memory that it guards.
pub(super) struct Usage {
    device: Device,
    /// Held while a call queues its work on a GPU, or does it on the CPU. Unlike the standard
    /// library's lock, it is fair, and a wait for it can time out.
    pub lock: RwLock<()>,
    /// The queued work. Empty on the CPU.
    history: Mutex<History>,
    /// The latest use in the history, from [`use_code`]. It spares most calls the history's lock.
    last_use: AtomicU64,
    writes: AtomicU64,
    is_exposed: AtomicBool,
}

/// A buffer's contents at one time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Version(u64);

impl Version {
    /// The version after one more call has written the buffer.
    pub fn next(self) -> Self {
        Self(self.0 + 1)
    }
}

/// What to assume of memory that the caller can write through a pointer, unseen.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Exposed {
    /// It is unchanged. Plans assume so, until they are refreshed.
    Trusted,
    /// It may have changed. Plain calls assume so.
    Suspect,
}

impl Usage {
    pub fn new(device: Device) -> Result<Self> {
        let usage = Self {
            device,
            lock: RwLock::default(),
            history: Mutex::default(),
            last_use: AtomicU64::new(u64::MAX),
            writes: AtomicU64::new(0),
            is_exposed: AtomicBool::new(false),
        };
        if let Some(gpu) = device.gpu() {
            lock(&usage.history).prepare(gpu)?;
        }
        Ok(usage)
    }

    pub fn version(&self) -> Version {
        Version(self.writes.load(Ordering::Acquire))
    }

    /// Whether what was derived from the contents at `version` is stale. Every cache asks this.
    pub fn has_changed_since(&self, version: Version, exposed: Exposed) -> bool {
        self.version() != version || exposed == Exposed::Suspect && self.is_exposed()
    }

    pub fn count_write(&self) {
        self.writes.fetch_add(1, Ordering::AcqRel);
    }

    pub fn is_exposed(&self) -> bool {
        self.is_exposed.load(Ordering::Acquire)
    }

    pub fn expose(&self) {
        self.is_exposed.store(true, Ordering::Release);
    }

    /// Makes `queue`, which is the stream numbered `stream`, wait for what must precede its use.
    #[inline(always)]
    pub fn order_before(&self, queue: &Queue<'_>, stream: u64, writes: bool) -> Result<()> {
        // A stream's write came after all earlier work, and its read after the last write.
        let last_use = self.last_use.load(Ordering::Acquire);
        if last_use == use_code(stream, true) || last_use == use_code(stream, writes) {
            return Ok(());
        }
        lock(&self.history).order_before(queue, stream, writes)
    }

    /// Adds a call's work to the history. The call still holds the lock.
    #[inline]
    pub fn note(&self, fence: Fence, writes: bool) {
        let code = use_code(fence.stream(), writes);
        lock(&self.history).note(fence, writes);
        self.last_use.store(code, Ordering::Release);
    }

    /// Waits for the library's queued work.
    pub fn synchronize(&self) -> Result<()> {
        let pending = lock(&self.history).pending();
        pending.iter().try_for_each(|fence| fence.wait())
    }
}

fn use_code(stream: u64, writes: bool) -> u64 {
    stream << 1 | u64::from(writes)
}

impl Drop for Usage {
    fn drop(&mut self) {
        if let Some(gpu) = self.device.gpu() {
            // If waiting fails the device is lost, and no work will touch the memory again.
            let _ = self.synchronize();
            lock(&self.history).retire(gpu);
        }
    }
}
