//! A job, and the slot through which other threads find it.
//!
//! Each thread starts on its own contiguous share of the tasks, the same on every call, which keeps
//! caches warm. Then it helps with the others' shares.

use std::any::Any;
use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Mutex;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicUsize};
use std::time::{Duration, Instant};

use super::Padded;
use crate::device::lock;

thread_local! {
    /// The job that this thread is working on.
    static CURRENT: Cell<*const Job<'static>> = const { Cell::new(std::ptr::null()) };
}

pub(super) struct Job<'a> {
    count: usize,
    task: &'a (dyn Fn(usize) + Sync),
    /// The job whose task made this one, or null. It outlives this one.
    parent: *const Job<'static>,
    panic: Mutex<Option<Box<dyn Any + Send>>>,
}

impl<'a> Job<'a> {
    pub fn new(count: usize, task: &'a (dyn Fn(usize) + Sync)) -> Self {
        Self {
            count,
            task,
            parent: CURRENT.get(),
            panic: Mutex::default(),
        }
    }

    pub fn is_nested(&self) -> bool {
        !self.parent.is_null()
    }

    pub fn is_below(&self, ancestor: &Job<'_>) -> bool {
        // SAFETY: a job waits for its tasks, and so for every job below it.
        let parent = unsafe { self.parent.as_ref() };
        parent
            .is_some_and(|parent| std::ptr::addr_eq(parent, ancestor) || parent.is_below(ancestor))
    }

    /// Runs `work` as a part of this job. A panic is kept for the job's owner.
    pub fn run_part(&self, work: &mut dyn FnMut()) {
        let outer = CURRENT.replace(std::ptr::from_ref(self).cast());
        if let Err(panic) = catch_unwind(AssertUnwindSafe(work)) {
            *lock(&self.panic) = Some(panic);
        }
        CURRENT.set(outer);
    }

    pub fn resume_any_panic(&self) {
        let panic = lock(&self.panic).take();
        if let Some(panic) = panic {
            resume_unwind(panic);
        }
    }
}

#[repr(align(128))]
pub(super) struct JobSlot {
    is_taken: AtomicBool,
    /// Whether the job may have tasks left.
    is_open: AtomicBool,
    job: AtomicPtr<Job<'static>>,
    /// The threads that are helping, or are about to see whether they can.
    helpers: Padded<AtomicUsize>,
    /// For each share, how many of its tasks have been taken.
    cursors: Vec<Padded<AtomicUsize>>,
}

impl JobSlot {
    pub fn new(shares: usize) -> Self {
        Self {
            is_taken: AtomicBool::new(false),
            is_open: AtomicBool::new(false),
            job: AtomicPtr::default(),
            helpers: Padded::default(),
            cursors: (0..shares).map(|_| Padded::default()).collect(),
        }
    }

    pub fn is_open(&self) -> bool {
        self.is_open.load(SeqCst)
    }

    /// If the slot is free, publishes the job, runs `own`, and works until the job is done.
    ///
    /// While helpers finish, it calls `wait` with the time so far. Neither that nor `announce` may
    /// panic.
    pub fn try_run(
        &self,
        job: &Job<'_>,
        announce: impl FnOnce(),
        own: &mut dyn FnMut(),
        wait: impl Fn(Duration),
    ) -> bool {
        if self.is_taken.load(Relaxed) || self.is_taken.swap(true, Acquire) {
            return false;
        }
        self.cursors
            .iter()
            .take(job.count)
            .for_each(|cursor| cursor.0.store(0, Relaxed));
        self.job
            .store(std::ptr::from_ref(job).cast_mut().cast(), Relaxed);
        self.is_open.store(true, SeqCst);
        announce();

        job.run_part(own);
        self.work(job, 0, || false);
        self.is_open.store(false, SeqCst);
        let closed = Instant::now();
        while self.helpers.0.load(SeqCst) > 0 {
            wait(closed.elapsed());
        }
        self.is_taken.store(false, Release);
        true
    }

    /// Works on the slot's job, if there is one that it `accepts`, until it has no tasks left or
    /// `should_leave`.
    pub fn try_help(
        &self,
        share: usize,
        accepts: impl Fn(&Job<'_>) -> bool,
        should_leave: impl Fn() -> bool,
    ) -> bool {
        if !self.is_open() {
            return false;
        }
        self.helpers.0.fetch_add(1, SeqCst);
        // SAFETY: the slot was still open after this thread was counted, so the job's owner waits
        // for it.
        let job = self.is_open().then(|| unsafe { &*self.job.load(Relaxed) });
        let has_helped = job
            .filter(|job| accepts(job))
            .map(|job| self.work(job, share, should_leave))
            .is_some();
        self.helpers.0.fetch_sub(1, SeqCst);
        has_helped
    }

    fn work(&self, job: &Job<'_>, own_share: usize, should_leave: impl Fn() -> bool) {
        let shares = self.cursors.len().min(job.count);
        job.run_part(&mut || {
            for share in (own_share..own_share + shares).map(|share| share % shares) {
                let first = share * job.count / shares;
                let end = (share + 1) * job.count / shares;
                let cursor = &self.cursors[share].0;
                while first + cursor.load(Relaxed) < end {
                    let task = first + cursor.fetch_add(1, Relaxed);
                    if task < end {
                        (job.task)(task);
                    }
                    if should_leave() {
                        return;
                    }
                }
            }
            if self.is_open() {
                self.is_open.store(false, SeqCst);
            }
        });
    }
}
