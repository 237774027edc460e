//! A place in program order, for a call that another thread will make later.
//!
//! Reservations are numbered. A call waits for those that were made before it and conflict with it,
//! and holds no lock meanwhile. A reservation ends once its own call has its locks.

use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering};
use std::time::Duration;

use parking_lot::{Condvar, Mutex};

use super::Access;

/// The number and the accesses of each reservation that has not ended.
static PENDING: Mutex<Vec<(u64, Vec<Access>)>> = Mutex::new(Vec::new());
static ONE_HAS_ENDED: Condvar = Condvar::new();

/// These change only under the lock of `PENDING`. They spare most calls that lock.
static PENDING_COUNT: AtomicUsize = AtomicUsize::new(0);
static NEXT_NUMBER: AtomicU64 = AtomicU64::new(0);

/// Dropping it gives up its place.
pub(crate) struct Reservation {
    pub(super) number: u64,
    is_cancelled: AtomicBool,
}

impl Reservation {
    /// It never waits.
    pub fn new(accesses: Vec<Access>) -> Self {
        let mut pending = PENDING.lock();
        let number = NEXT_NUMBER.fetch_add(1, Ordering::AcqRel);
        pending.push((number, accesses));
        PENDING_COUNT.store(pending.len(), Ordering::Release);
        Self {
            number,
            is_cancelled: AtomicBool::new(false),
        }
    }

    /// Asks the call to stop, from any thread, whether it is waiting or running.
    pub fn cancel(&self) {
        self.is_cancelled.store(true, Ordering::Release);
    }

    pub(super) fn is_cancelled(&self) -> bool {
        self.is_cancelled.load(Ordering::Acquire)
    }

    /// Lets later calls go on.
    pub fn end(&self) {
        let mut pending = PENDING.lock();
        let place = pending.iter().position(|entry| entry.0 == self.number);
        let ended = place.map(|place| pending.swap_remove(place));
        PENDING_COUNT.store(pending.len(), Ordering::Release);
        // Dropping the accesses may free memory and call the caller's allocator, so unlock first.
        drop(pending);
        ONE_HAS_ENDED.notify_all();
        drop(ended);
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.end();
    }
}

/// Reservations below this number precede a call that starts now.
#[inline]
pub(super) fn next_number() -> u64 {
    NEXT_NUMBER.load(Ordering::Acquire)
}

#[inline]
pub(super) fn any_are_pending() -> bool {
    PENDING_COUNT.load(Ordering::Acquire) > 0
}

/// Whether no reservation below `number` has an access that `conflicts`. If one has, it waits
/// until some reservation ends, but no longer than `patience`.
pub(super) fn is_turn_of(
    number: u64,
    conflicts: impl Fn(&Access) -> bool,
    patience: Duration,
) -> bool {
    let mut pending = PENDING.lock();
    let must_wait = pending
        .iter()
        .any(|(other, accesses)| *other < number && accesses.iter().any(&conflicts));
    if must_wait {
        ONE_HAS_ENDED.wait_for(&mut pending, patience);
    }
    !must_wait
}
