//! One call's turn on its buffers.
//!
//! A call locks every allocation it touches, in address order, so that calls from different threads
//! take effect one after another and a checked pattern cannot change before it is used. On a GPU the
//! locks are held only while the work is queued, and events carry the order on to the device.

use std::sync::{PoisonError, RwLockReadGuard, RwLockWriteGuard};

use super::allocation::Allocation;
use super::cuda::{Fence, Queue};
use super::lent::{is_lent, while_lent};
use super::{RawBuffer, Stream, lock};
use crate::error::{Error, Result};

/// How a call uses a buffer.
#[derive(Clone, Copy)]
pub(crate) struct Use<'a> {
    allocation: &'a Allocation,
    writes: bool,
}

impl<'a> Use<'a> {
    pub fn read(buffer: &'a RawBuffer) -> Self {
        Self { allocation: buffer.allocation(), writes: false }
    }

    pub fn write(buffer: &'a RawBuffer) -> Self {
        Self { allocation: buffer.allocation(), writes: true }
    }
}

#[expect(dead_code, reason = "the guards are held for their Drop")]
enum Guard<'a> {
    Read(RwLockReadGuard<'a, ()>),
    Write(RwLockWriteGuard<'a, ()>),
}

/// The most allocations that one call touches.
pub(crate) const MAX_USES: usize = 12;

pub(crate) struct Work<'a> {
    stream: &'a Stream,
    held: [Option<(Use<'a>, Guard<'a>)>; MAX_USES],
    count: usize,
    queue: Option<Queue<'a>>,
}

impl<'a> Work<'a> {
    /// Takes a turn on `uses`, after everything that earlier calls queued on them.
    pub fn begin(stream: &'a Stream, mut uses: impl AsMut<[Use<'a>]>) -> Result<Self> {
        let queue = stream.native().map(Queue::open).transpose()?;
        let mut work = Self { stream, held: Default::default(), count: 0, queue };
        work.acquire(uses.as_mut())?;
        Ok(work)
    }

    /// Adds a buffer of the library's own. Those are always locked after the caller's, and an analysis's token
    /// before a workspace, so the locks cannot cross.
    pub fn add_private(&mut self, private: Use<'a>) -> Result<()> {
        self.acquire(&mut [private])
    }

    fn acquire(&mut self, uses: &mut [Use<'a>]) -> Result<()> {
        // Of two uses of one allocation, the write comes first and covers both.
        uses.sort_unstable_by_key(|used| (std::ptr::from_ref(used.allocation), !used.writes));
        for group in uses.chunk_by(|a, b| std::ptr::eq(a.allocation, b.allocation)) {
            let used = group[0];
            if is_lent(used.allocation) {
                return Err(Error::InvalidOperation(
                    "a callback cannot use the buffers of the call that it reports on".into(),
                ));
            }
            let gate = &used.allocation.gate;
            let guard = match used.writes {
                true => Guard::Write(gate.write().unwrap_or_else(PoisonError::into_inner)),
                false => Guard::Read(gate.read().unwrap_or_else(PoisonError::into_inner)),
            };
            if let Some(queue) = self.queue.as_ref().filter(|queue| !queue.is_capturing()) {
                lock(&used.allocation.history).order_before(queue, self.stream.id(), used.writes)?;
            }
            self.held[self.count] = Some((used, guard));
            self.count += 1;
        }
        Ok(())
    }

    /// Runs the caller's code in the middle of this turn. Calls that would wait for the turn's end fail instead.
    pub fn call_back<R>(&self, callback: impl FnOnce() -> R) -> R {
        let held = self
            .held
            .each_ref()
            .map(|held| held.as_ref().map_or(std::ptr::null(), |held| std::ptr::from_ref(held.0.allocation)));
        while_lent(held, callback)
    }

    pub fn stream(&self) -> &'a Stream {
        self.stream
    }

    /// Where GPU work goes; `None` on the CPU.
    pub fn queue(&self) -> Option<&Queue<'a>> {
        self.queue.as_ref()
    }

    /// Refuses to go on while the stream is being captured into a CUDA graph.
    pub fn forbid_capture(&self, what: &str) -> Result<()> {
        if self.queue().is_some_and(Queue::is_capturing) {
            return Err(Error::InvalidOperation(format!("a stream that is being captured cannot {what}")));
        }
        Ok(())
    }

    /// Copies between any two places that the device or the host can reach.
    ///
    /// # Safety
    /// The ranges must be apart, covered by this turn or else the caller's own, and valid until the copy
    /// has run.
    pub unsafe fn copy(&self, to: usize, from: usize, bytes: usize) -> Result<()> {
        match self.queue() {
            _ if bytes == 0 => {}
            // SAFETY: the caller vouches for both ranges.
            Some(queue) => unsafe { queue.copy(to, from, bytes)? },
            // SAFETY: as above.
            None => unsafe { std::ptr::copy_nonoverlapping(from as *const u8, to as *mut u8, bytes) },
        }
        Ok(())
    }

    /// Reads `N` 32-bit words, from number `first` on, of a buffer that this turn covers. It waits.
    pub fn read_words<const N: usize>(&self, buffer: &RawBuffer, first: usize) -> Result<[i32; N]> {
        let mut words = [0; N];
        assert!((first + N) * size_of::<i32>() <= buffer.bytes());
        let from = buffer.address() + first * size_of::<i32>();
        // SAFETY: the range was just checked, and this waits for the copy.
        unsafe { self.copy(words.as_mut_ptr() as usize, from, size_of_val(&words))? };
        self.stream.synchronize()?;
        Ok(words)
    }

    /// Runs `launch` on the address of `N` zeroed 32-bit counters on the GPU, waits, and reads them.
    pub fn count<const N: usize>(&self, launch: impl FnOnce(usize) -> Result<()>) -> Result<[i32; N]> {
        let counters = self.stream.scratch(size_of::<[i32; N]>())?;
        let work = Work::begin(self.stream, [Use::write(&counters)])?;
        // SAFETY: the scratch has these bytes, under this turn.
        unsafe { work.zero(counters.address(), size_of::<[i32; N]>())? };
        launch(counters.address())?;
        work.read_words(&counters, 0)
    }

    /// The same with one 64-bit counter.
    pub fn total(&self, launch: impl FnOnce(usize) -> Result<()>) -> Result<u64> {
        self.count(launch).map(|[low, high]| (high as u64) << 32 | u64::from(low as u32))
    }

    /// # Safety
    /// The range must be covered by this turn.
    pub unsafe fn zero(&self, address: usize, bytes: usize) -> Result<()> {
        match self.queue() {
            // SAFETY: the caller's promise.
            Some(queue) => unsafe { queue.zero(address, bytes)? },
            // SAFETY: as above.
            None => unsafe { std::ptr::write_bytes(address as *mut u8, 0, bytes) },
        }
        Ok(())
    }

    /// Ends the turn and leaves the work queued.
    pub fn finish(mut self) -> Result<()> {
        self.release().map(drop)
    }

    /// Ends the turn and waits for the work.
    pub fn complete(mut self) -> Result<()> {
        self.release()?.map_or(Ok(()), |fence| fence.wait())
    }

    fn release(&mut self) -> Result<Option<Fence>> {
        let count = std::mem::take(&mut self.count);
        let tracked = self.queue().filter(|queue| count > 0 && !queue.is_capturing());
        let fence = tracked.map(|queue| Fence::record(queue, self.stream.id())).transpose();
        if fence.is_err() {
            // With no fence to leave behind, only an idle stream makes the buffers safe to reuse.
            let _ = self.stream.synchronize();
        }
        let capturing = self.queue().is_some_and(Queue::is_capturing);
        for (used, _guard) in self.held[..count].iter_mut().filter_map(Option::take) {
            if used.writes {
                used.allocation.count_write();
                if capturing {
                    used.allocation.expose();
                }
            }
            if let Ok(Some(fence)) = &fence {
                lock(&used.allocation.history).note(fence, used.writes);
            }
        }
        fence
    }
}

impl Drop for Work<'_> {
    fn drop(&mut self) {
        // A call that failed may have queued part of its work. Its own error is the one to report.
        let _ = self.release();
    }
}
