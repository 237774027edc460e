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

/// docs/solvers.md states both. The unit test would take too long with a minute.
const SHORT_LIMIT: Duration = Duration::from_secs(5);
const LONG_LIMIT: Duration = Duration::from_secs(if cfg!(test) { 6 } else { 60 });

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Cause {
    /// A progress handler is running, which ought to be quick.
    Handler,
    /// An operator's callback is running, which may have much to do.
    Operator,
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
/// A callback may have good reason for a long wait. That soon counts against a call from another
/// callback, since the two may be waiting for each other.
pub(super) fn refuse_if_stalled(wanted: &Access, is_nested: bool) -> Result<()> {
    let thread = thread::current().id();
    let limit_of = |entry: &Entry| match entry.cause {
        Cause::Handler => Some(SHORT_LIMIT),
        Cause::Operator => Some(LONG_LIMIT),
        Cause::NestedWait => is_nested.then_some(SHORT_LIMIT),
    };
    let passed = lock(&STALLS)
        .iter()
        .filter(|entry| entry.thread != thread)
        .filter(|entry| entry.held.iter().any(|held| held.is_to(wanted.usage)))
        .find_map(|entry| limit_of(entry).filter(|&limit| entry.since.elapsed() > limit));
    match passed {
        None => Ok(()),
        Some(limit) => Err(Error::InvalidOperation(format!(
            "a solve holds one of this call's arguments, and its callback has been blocked for {} \
             seconds; it may be waiting for this call",
            limit.as_secs()
        ))),
    }
}

#[cfg(test)]
mod tests {
    use std::thread;

    use crate::{Buffer, Device, IterativeSolver, LinearOperator};

    #[test]
    fn an_operator_that_waits_for_a_reader_of_x_gets_an_error() {
        let device = Device::preferred().unwrap();
        let [b, x] = [1.0, 0.0].map(|value| Buffer::<f64>::from_slice(device, &[value]).unwrap());
        let shared = x.clone();
        let operator = LinearOperator::<f64>::from_fn(device, 1, 1, move |_, _, _| {
            thread::scope(|scope| scope.spawn(|| shared.to_vec()).join().unwrap())?;
            Ok(())
        });
        let solver = IterativeSolver::from_operator(&operator.unwrap(), &Default::default(), None);
        let error = solver.unwrap().solve(&b, &x).unwrap_err();
        assert!(error.to_string().contains("has been blocked"), "{error}");
    }
}
