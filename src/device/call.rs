//! One public call's hold on its buffers.
//!
//! A call locks everything that it touches at its entry, so that calls from different threads take
//! effect one after another and a checked pattern cannot change before it is used. It takes all of
//! those locks or none, so it is in nobody's way while it waits. On a GPU the locks are held only
//! while the work is queued, and events carry the order on to the device.

use std::cell::{Cell, RefCell};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::{RwLockReadGuard, RwLockWriteGuard};
use smallvec::SmallVec;

use super::cuda::{Fence, Queue};
use super::memory::Memory;
use super::usage::{Resource, Usage};
use super::{RawBuffer, Stream};
use crate::error::{Error, Result};

/// A call that touches no more than this allocates nothing for its lists.
pub(super) const USUAL_ACCESSES: usize = 12;

/// How a call uses a buffer, or a piece of shared state.
#[derive(Clone)]
pub(crate) struct Access {
    /// It lies in `_owner`, and must not be used for longer than that is kept.
    usage: &'static Usage,
    mode: Mode,
    _owner: Arc<dyn Resource>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Mode {
    Write,
    /// The call made it. Its first contents count as no change.
    Create,
    Read,
}

impl Access {
    pub fn read(buffer: &RawBuffer) -> Self {
        Self::new(buffer.resource(), Mode::Read)
    }

    pub fn write(buffer: &RawBuffer) -> Self {
        Self::new(buffer.resource(), Mode::Write)
    }

    #[inline]
    pub(super) fn new(owner: Arc<impl Resource + 'static>, mode: Mode) -> Self {
        Self {
            // SAFETY: the usage lives in the `Arc`, which this keeps. Only `Held` derives anything
            // from the reference, and it drops that first.
            usage: unsafe { &*std::ptr::from_ref(owner.usage()) },
            mode,
            _owner: owner,
        }
    }

    fn is_to(&self, usage: &Usage) -> bool {
        std::ptr::eq(self.usage, usage)
    }

    fn is_exclusive(&self) -> bool {
        self.mode != Mode::Read
    }
}

#[expect(dead_code, reason = "the guards are held for their Drop")]
enum Guard {
    Read(RwLockReadGuard<'static, ()>),
    Write(RwLockWriteGuard<'static, ()>),
}

struct Held {
    /// None until the lock is taken. It borrows from `access`, and so is declared first.
    guard: Option<Guard>,
    access: Access,
}

impl Held {
    fn unlocked(access: Access) -> Self {
        Self {
            guard: None,
            access,
        }
    }

    fn wait_for_lock(&mut self) {
        let lock = &self.access.usage.lock;
        self.guard = Some(match self.access.is_exclusive() {
            true => Guard::Write(lock.write()),
            false => Guard::Read(lock.read()),
        });
    }

    fn try_lock(&mut self, patience: Duration) -> bool {
        let lock = &self.access.usage.lock;
        self.guard = match self.access.is_exclusive() {
            true => lock.try_write_for(patience).map(Guard::Write),
            false => lock.try_read_for(patience).map(Guard::Read),
        };
        self.guard.is_some()
    }
}

/// Tries every lock. If one is busy, it lets go of all, waits for that one, and tries the others.
///
/// Two threads that each keep one buffer busy could starve a call that needs both. So after every
/// round that fails, a try lasts longer. It always ends, which rules out a deadlock.
fn lock_all(all: &mut [Held]) {
    const FIRST_PATIENCE: Duration = Duration::from_micros(100);
    let mut patience = Duration::ZERO;
    while let Some(busy) = all
        .iter_mut()
        .position(|held| held.guard.is_none() && !held.try_lock(patience))
    {
        all.iter_mut().for_each(|held| held.guard = None);
        all[busy].wait_for_lock();
        patience = FIRST_PATIENCE.max(4 * patience);
    }
}

thread_local! {
    /// The innermost call that this thread is in. A caller's callback can start one within another.
    static CURRENT: Cell<*const Call<'static>> = const { Cell::new(std::ptr::null()) };
}

pub(super) struct Call<'a> {
    pub stream: &'a Stream,
    /// Where GPU work goes. The CPU has none.
    pub queue: Option<Queue<'a>>,
    pub has_used_scratch: Cell<bool>,
    held: RefCell<SmallVec<[Held; USUAL_ACCESSES]>>,
    outer: *const Call<'static>,
}

impl<'a> Call<'a> {
    /// Runs `body` after everything that earlier calls queued on `accesses`. Gives its result, and
    /// the point of the stream at which its work is done.
    pub fn run<R>(
        stream: &'a Stream,
        accesses: impl IntoIterator<Item = Access>,
        body: impl FnOnce(&Self) -> Result<R>,
    ) -> (Result<R>, Result<Option<Fence>>) {
        let queue = match stream.native().map(Queue::open).transpose() {
            Ok(queue) => queue,
            Err(error) => return (Err(error), Ok(None)),
        };
        let call = Self {
            stream,
            queue,
            has_used_scratch: Cell::new(false),
            held: RefCell::default(),
            outer: CURRENT.get(),
        };
        CURRENT.set(std::ptr::from_ref(&call).cast());
        accesses.into_iter().for_each(|access| call.list(access));
        let result = call.acquire().and_then(|()| body(&call));
        (result, call.release())
    }

    /// Of two accesses to one resource, a write covers both.
    fn list(&self, access: Access) {
        let mut held = self.held.borrow_mut();
        match held.iter_mut().find(|held| held.access.is_to(access.usage)) {
            Some(same) => same.access.mode = access.mode.min(same.access.mode),
            None => held.push(Held::unlocked(access)),
        }
    }

    /// Locks all that is listed.
    fn acquire(&self) -> Result<()> {
        let mut held = self.held.borrow_mut();
        held.iter()
            .try_for_each(|held| self.refuse_if_held_outside(&held.access))
            .inspect_err(|_| held.clear())?;
        lock_all(&mut held);
        held.iter()
            .try_for_each(|held| self.order_after_earlier_work(&held.access))
    }

    /// Adds state of the library's own, unless the call already holds it.
    ///
    /// Such state is locked after the caller's buffers, and a cached analysis before a workspace.
    /// So whoever holds it waits for nothing that this call holds.
    pub fn add(&self, access: Access) -> Result<()> {
        if self.holds(access.usage, access.is_exclusive()) {
            return Ok(());
        }
        assert!(
            !self.holds(access.usage, false),
            "a call cannot start to write what it has locked for reading"
        );
        self.refuse_if_held_outside(&access)?;
        let mut held = Held::unlocked(access);
        held.wait_for_lock();
        let ordered = self.order_after_earlier_work(&held.access);
        self.held.borrow_mut().push(held);
        ordered
    }

    #[inline]
    pub fn holds(&self, usage: &Usage, exclusively: bool) -> bool {
        let is_enough =
            |access: &Access| access.is_to(usage) && (access.is_exclusive() || !exclusively);
        self.held
            .borrow()
            .iter()
            .any(|held| is_enough(&held.access))
    }

    pub fn is_capturing(&self) -> bool {
        self.queue.as_ref().is_some_and(Queue::is_capturing)
    }

    /// A call from a callback would wait for ever for what the call around it holds.
    #[inline]
    fn refuse_if_held_outside(&self, access: &Access) -> Result<()> {
        // SAFETY: an outer call lives on this thread's stack, for longer than the calls within it.
        let follow = |call: *const Call<'static>| unsafe { call.as_ref() };
        let mut outer_calls = std::iter::successors(follow(self.outer), |call| follow(call.outer));
        if outer_calls.any(|call| call.holds(access.usage, false)) {
            return Err(Error::InvalidOperation(
                "a callback cannot use the buffers of the call that it reports on".into(),
            ));
        }
        Ok(())
    }

    fn order_after_earlier_work(&self, access: &Access) -> Result<()> {
        match &self.queue {
            Some(queue) if !queue.is_capturing() => {
                access
                    .usage
                    .order_before(queue, self.stream.id(), access.is_exclusive())
            }
            _ => Ok(()),
        }
    }

    /// Leaves a fence with everything that the call held, and unlocks it. Work may be queued even
    /// if the call failed.
    fn release(&self) -> Result<Option<Fence>> {
        let held = self.held.take();
        let has_used_scratch = self.has_used_scratch.take();
        let fence = match &self.queue {
            Some(queue) if !queue.is_capturing() && (has_used_scratch || !held.is_empty()) => {
                // The scratch stays locked meanwhile, so that it ends up with the latest fence.
                let mut scratch = has_used_scratch.then(|| self.stream.scratch());
                let fence = Fence::record(queue, self.stream.id());
                if let (Some(scratch), Ok(fence)) = (&mut scratch, &fence) {
                    scratch.last_use = Some(fence.clone());
                }
                fence.map(Some)
            }
            _ => Ok(None),
        };
        if fence.is_err() {
            // With no fence to leave behind, only an idle stream makes the buffers safe to reuse.
            let _ = self.stream.synchronize();
        }
        for Held { access, .. } in &held {
            if access.mode == Mode::Write {
                access.usage.count_write();
                if self.is_capturing() {
                    access.usage.expose();
                }
            }
            if let Ok(Some(fence)) = &fence {
                access.usage.note(fence, access.is_exclusive());
            }
        }
        fence
    }
}

impl Drop for Call<'_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let _ = self.release();
        }
        CURRENT.set(self.outer);
    }
}

/// Prepares for dropping an array's memory, which the current call's queued work may still use.
///
/// Outside a call there is no such work: an array outlives its call only if that call waited, or
/// within [`Shared`](super::Shared) state, which waits before it drops anything.
pub(super) fn release_in_order(memory: &mut Memory) {
    // SAFETY: the current call lives on this thread's stack, and unsets the pointer before it goes.
    let call = unsafe { CURRENT.get().as_ref() };
    if let Some(call) =
        call.filter(|call| call.stream.device() == memory.device && !call.is_capturing())
    {
        memory.release_after(call.stream);
    }
}
