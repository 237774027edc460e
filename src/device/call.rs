//! One public call's hold on its buffers.
//!
//! A call locks everything that it touches at its entry, so that calls from different threads take
//! effect one after another and a checked pattern cannot change before it is used. It takes all of
//! those locks or none, so it is in nobody's way while it waits. On a GPU the locks are held only
//! while the work is queued, and events carry the order on to the device.

use std::cell::{Cell, RefCell};
use std::time::Duration;

use parking_lot::{RwLockReadGuard, RwLockWriteGuard};
use smallvec::SmallVec;

use super::access::Mode;
use super::cuda::{Fence, Queue};
use super::memory::Memory;
use super::stalls::{Cause, Stall, refuse_if_stalled};
use super::usage::Usage;
use super::{Access, Reservation, Stream, reservation};
use crate::error::{Error, Result};

/// A call that touches no more than this allocates nothing for its lists.
pub(super) const USUAL_ACCESSES: usize = 12;

#[expect(dead_code, reason = "the guards are held for their Drop")]
enum Guard {
    Read(RwLockReadGuard<'static, ()>),
    Write(RwLockWriteGuard<'static, ()>),
    /// A call around this one has the lock for reading.
    Inherited,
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

    #[inline(always)]
    fn try_lock(&mut self) -> bool {
        let lock = &self.access.usage.lock;
        self.guard = match self.access.is_exclusive() {
            true => lock.try_write().map(Guard::Write),
            false => lock.try_read().map(Guard::Read),
        };
        self.guard.is_some()
    }

    fn try_lock_for(&mut self, patience: Duration) -> bool {
        let lock = &self.access.usage.lock;
        self.guard = match self.access.is_exclusive() {
            true => lock.try_write_for(patience).map(Guard::Write),
            false => lock.try_read_for(patience).map(Guard::Read),
        };
        self.guard.is_some()
    }
}

type HeldList = SmallVec<[Held; USUAL_ACCESSES]>;

/// Of two accesses to one resource, a write covers both.
#[inline(always)]
fn list(held: &mut HeldList, access: Access) {
    match held.iter_mut().find(|held| held.access.is_to(access.usage)) {
        Some(same) => same.access.mode = access.mode.min(same.access.mode),
        None => held.push(Held::unlocked(access)),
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
    held: RefCell<HeldList>,
    outer: *const Call<'static>,
    reservation: Option<&'a Reservation>,
    /// Reservations below this number come first. A callback's calls share their outer call's.
    place_in_order: u64,
}

impl<'a> Call<'a> {
    /// Runs `body` after everything that earlier calls queued on `accesses`. Gives its result, and
    /// the point of the stream at which its work is done.
    pub fn run<R>(
        stream: &'a Stream,
        reservation: Option<&'a Reservation>,
        accesses: impl IntoIterator<Item = Access>,
        body: impl FnOnce(&Self) -> Result<R>,
    ) -> (Result<R>, Result<Option<Fence>>) {
        let queue = match stream.native().map(Queue::open).transpose() {
            Ok(queue) => queue,
            Err(error) => return (Err(error), Ok(None)),
        };
        let mut call = Self {
            stream,
            queue,
            has_used_scratch: Cell::new(false),
            held: RefCell::default(),
            outer: CURRENT.get(),
            reservation,
            place_in_order: reservation.map_or_else(reservation::next_number, |own| own.number),
        };
        let outer_place = call.outer_calls().next().map(|outer| outer.place_in_order);
        call.place_in_order = outer_place.unwrap_or(call.place_in_order);
        CURRENT.set(std::ptr::from_ref(&call).cast());
        let held = call.held.get_mut();
        accesses.into_iter().for_each(|access| list(held, access));
        let result = call.acquire().and_then(|()| body(&call));
        (result, call.release())
    }

    /// Locks all that is listed.
    fn acquire(&self) -> Result<()> {
        let mut held = self.held.borrow_mut();
        let is_alone = self.outer.is_null() && !reservation::any_are_pending();
        if !(is_alone && held.iter_mut().all(Held::try_lock)) {
            self.acquire_in_turn(&mut held)?;
        }
        held.iter()
            .try_for_each(|held| self.order_after_earlier_work(&held.access))
    }

    /// The same among rivals, reservations or outer calls.
    #[cold]
    fn acquire_in_turn(&self, held: &mut HeldList) -> Result<()> {
        held.iter_mut().for_each(|held| held.guard = None);
        let locked = held
            .iter()
            .try_for_each(|held| self.refuse_if_held_outside(&held.access))
            .and_then(|()| self.wait_for_reservations(held))
            .and_then(|()| self.lock_all(held));
        if let Some(reservation) = self.reservation {
            reservation.end();
        }
        locked.inspect_err(|_| held.clear())
    }

    fn wait_for_reservations(&self, all: &[Held]) -> Result<()> {
        if !reservation::any_are_pending() {
            return Ok(());
        }
        let conflicts = |other: &Access| all.iter().any(|own| own.access.conflicts_with(other));
        let _stall = self.note_nested_wait();
        while !reservation::is_turn_of(self.place_in_order, conflicts, self.polling_period()) {
            self.check_cancelled()?;
        }
        Ok(())
    }

    /// Tries every lock. If one is busy, it lets go of all, waits for that one, and tries the
    /// others.
    ///
    /// Two threads that each keep one buffer busy could starve a call that needs both. So after
    /// every round that fails, a try lasts longer. It always ends, which rules out a deadlock.
    fn lock_all(&self, all: &mut [Held]) -> Result<()> {
        const FIRST_PATIENCE: Duration = Duration::from_micros(100);
        let mut patience = Duration::ZERO;
        while let Some(busy) = all
            .iter_mut()
            .position(|held| held.guard.is_none() && !self.try_lock(held, patience))
        {
            all.iter_mut().for_each(|held| held.guard = None);
            self.wait_for_lock(&mut all[busy])?;
            patience = FIRST_PATIENCE.max(4 * patience);
        }
        Ok(())
    }

    /// Locking again what an outer call reads would queue behind a writer, who waits for that call.
    #[inline]
    fn try_lock(&self, held: &mut Held, patience: Duration) -> bool {
        let usage = held.access.usage;
        if self.outer_calls().any(|call| call.holds(usage, false)) {
            held.guard = Some(Guard::Inherited);
            return true;
        }
        held.try_lock_for(patience)
    }

    #[cold]
    fn wait_for_lock(&self, held: &mut Held) -> Result<()> {
        let _stall = self.note_nested_wait();
        while !held.try_lock_for(self.polling_period()) {
            self.check_cancelled()?;
            refuse_if_stalled(&held.access, !self.outer.is_null())?;
        }
        Ok(())
    }

    /// How often a call that is waiting looks for a reason to give up.
    fn polling_period(&self) -> Duration {
        Duration::from_millis(if self.reservation.is_some() { 2 } else { 250 })
    }

    fn note_nested_wait(&self) -> Option<Stall> {
        let outer = self.outer_calls().next()?;
        Some(outer.note_stall(Cause::NestedWait))
    }

    /// Notes that this call, and those around it, stand still with all that they hold.
    pub fn note_stall(&self, cause: Cause) -> Stall {
        let mut accesses = Vec::new();
        for call in std::iter::once(self).chain(self.outer_calls()) {
            accesses.extend(call.held.borrow().iter().map(|held| held.access.clone()));
        }
        Stall::begin(cause, accesses)
    }

    /// Fails if this call, or one around it, has been cancelled.
    pub fn check_cancelled(&self) -> Result<()> {
        let mut calls = std::iter::once(self).chain(self.outer_calls());
        if calls.any(|call| call.reservation.is_some_and(Reservation::is_cancelled)) {
            return Err(Error::Cancelled);
        }
        Ok(())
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
        if !self.try_lock(&mut held, Duration::ZERO) {
            self.wait_for_lock(&mut held)?;
        }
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

    /// The calls whose callbacks made this one, from the innermost on.
    #[inline]
    fn outer_calls(&self) -> impl Iterator<Item = &Call<'a>> {
        // SAFETY: an outer call lives on this thread's stack, for longer than the calls within it.
        let follow = |call: *const Call<'static>| unsafe { call.cast::<Call<'a>>().as_ref() };
        std::iter::successors(follow(self.outer), move |call| follow(call.outer))
    }

    /// A call from a callback may read what the calls around it read. Any other use of what they
    /// hold would wait for ever.
    #[inline]
    fn refuse_if_held_outside(&self, access: &Access) -> Result<()> {
        let conflicts = |call: &Self| call.holds(access.usage, !access.is_exclusive());
        if self.outer_calls().any(conflicts) {
            return Err(Error::InvalidOperation(
                "a callback cannot use the solver or the x of the solve that calls it, or write \
                 what that solve reads"
                    .into(),
            ));
        }
        Ok(())
    }

    #[inline(always)]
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
        let mut held = self.held.borrow_mut();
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
        for Held { access, .. } in held.iter() {
            if access.mode == Mode::Write {
                access.usage.count_write();
                if self.is_capturing() {
                    access.usage.expose();
                }
            }
        }
        if let Ok(Some(fence)) = &fence {
            for (fence, Held { access, .. }) in fence.clones(held.len()).zip(held.iter()) {
                access.usage.note(fence, access.is_exclusive());
            }
        }
        held.iter_mut().for_each(|held| held.guard = None);
        fence
    }
}

impl Drop for Call<'_> {
    fn drop(&mut self) {
        let is_locked = |held: &Held| held.guard.is_some();
        if std::thread::panicking()
            && (self.has_used_scratch.get() || self.held.get_mut().iter().any(is_locked))
        {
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
