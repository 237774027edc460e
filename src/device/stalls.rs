//! Turns a deadlock through the caller's own code into an error.
//!
//! A call keeps its locks while it runs a callback. If the callback waits for a thread that needs
//! one of those locks, neither can go on, and the library cannot see why. So a call that has been
//! held up by one callback for too long gives up.

use std::sync::Mutex;
use std::thread::{self, ThreadId};
use std::time::{Duration, Instant};

use super::{Access, lock};
use crate::error::{Error, Result};

/// docs/promises.md states this.
const LIMIT: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Cause {
    /// A progress handler is running, which ought to be quick.
    Handler,
    /// A callback has called the library, and that call is waiting for its turn.
    NestedWait,
}

struct Entry {
    thread: ThreadId,
    since: Instant,
    cause: Cause,
    held: Vec<Access>,
}

/// A thread's entries end in the reverse of the order that they began.
static STALLS: Mutex<Vec<Entry>> = Mutex::new(Vec::new());

/// Notes, until it is dropped, that this thread's calls are standing still.
pub(super) struct Stall(());

impl Stall {
    pub fn begin(cause: Cause, held: Vec<Access>) -> Self {
        lock(&STALLS).push(Entry {
            thread: thread::current().id(),
            since: Instant::now(),
            cause,
            held,
        });
        Self(())
    }
}

impl Drop for Stall {
    fn drop(&mut self) {
        let thread = thread::current().id();
        let mut stalls = lock(&STALLS);
        if let Some(place) = stalls.iter().rposition(|entry| entry.thread == thread) {
            stalls.remove(place);
        }
    }
}

/// Refuses to wait any longer for `wanted`, if another thread has stood still with it for too long.
///
/// A callback may have good reason for a long wait. That counts only against a call from another
/// callback, since the two may be waiting for each other.
pub(super) fn refuse_if_stalled(wanted: &Access, is_nested: bool) -> Result<()> {
    let thread = thread::current().id();
    let blocks = |entry: &Entry| {
        entry.thread != thread
            && entry.since.elapsed() > LIMIT
            && (is_nested || entry.cause == Cause::Handler)
            && entry.held.iter().any(|held| held.is_to(wanted.usage))
    };
    if lock(&STALLS).iter().any(blocks) {
        return Err(Error::InvalidOperation(format!(
            "a solve holds one of this call's arguments, and its callback has been blocked for {} \
             seconds; it may be waiting for this call",
            LIMIT.as_secs()
        )));
    }
    Ok(())
}
