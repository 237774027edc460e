//! The calls on one communicator run one after another, in the order in which they were made. A
//! solve that another thread will run takes its turn when it is queued.

use std::cell::Cell;
use std::collections::VecDeque;
use std::sync::{Arc, Condvar, Mutex, PoisonError};

use super::Ranks;
use super::link::Link;
use crate::device::lock;
use crate::error::{Error, Result};

#[derive(Default)]
pub(super) struct Turns {
    queue: Mutex<Queue>,
    has_moved: Condvar,
}

#[derive(Default)]
struct Queue {
    next_number: u64,
    waiting: VecDeque<u64>,
    /// The thread that is in a call.
    thread: Option<usize>,
}

/// A place in the order, which is given up when this is dropped.
pub(crate) struct Turn {
    link: Arc<Link>,
    number: u64,
}

thread_local! {
    static CALLS: Cell<u64> = const { Cell::new(0) };
    /// The calls that it is within, on any communicators.
    static DEPTH: Cell<usize> = const { Cell::new(0) };
}

/// The calls on several ranks that this thread has made or queued.
pub(crate) fn calls_of_this_thread() -> u64 {
    CALLS.get()
}

/// Runs the caller's operator for a solver. If the solver is one process's, its inner products would
/// leave out the other ranks, so the operator must not reach them.
pub(crate) fn run_for_solver(callback: impl FnOnce() -> Result<()>) -> Result<()> {
    let calls_before = CALLS.get();
    callback()?;
    if DEPTH.get() == 0 && CALLS.get() != calls_before {
        return Err(Error::Unsupported(
            "a callback uses a distributed operator, but its solver is not distributed. Give the \
             solver a DistributedMatrix"
                .into(),
        ));
    }
    Ok(())
}

/// Runs the body of a call, which must not unwind.
pub(super) fn within_call<R>(body: impl FnOnce() -> R) -> R {
    DEPTH.set(DEPTH.get() + 1);
    let result = body();
    DEPTH.set(DEPTH.get() - 1);
    result
}

pub(super) fn count_call() {
    CALLS.set(CALLS.get() + 1);
}

/// Unlike a thread's id, this can still be had while the process exits.
fn this_thread() -> usize {
    CALLS.with(|calls| std::ptr::from_ref(calls).addr())
}

impl Ranks {
    /// It does not wait.
    pub fn take_turn(&self) -> Option<Turn> {
        self.0.as_ref().map(Turn::new)
    }
}

impl Turns {
    pub fn is_this_thread_in_a_call(&self) -> bool {
        lock(&self.queue).thread == Some(this_thread())
    }
}

impl Turn {
    pub(super) fn new(link: &Arc<Link>) -> Self {
        count_call();
        let mut queue = lock(&link.turns.queue);
        let number = queue.next_number;
        queue.next_number += 1;
        queue.waiting.push_back(number);
        Self {
            link: Arc::clone(link),
            number,
        }
    }

    pub(super) fn wait(&self) {
        let turns = &self.link.turns;
        let is_early = |queue: &mut Queue| queue.waiting.front() != Some(&self.number);
        let queue = turns.has_moved.wait_while(lock(&turns.queue), is_early);
        queue.unwrap_or_else(PoisonError::into_inner).thread = Some(this_thread());
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        let turns = &self.link.turns;
        let mut queue = lock(&turns.queue);
        if queue.waiting.front() == Some(&self.number) {
            queue.thread = None;
        }
        queue.waiting.retain(|&number| number != self.number);
        turns.has_moved.notify_all();
    }
}
