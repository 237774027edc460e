//! The worker threads.
//!
//! A product may last microseconds and must not allocate, so jobs live on their callers' stacks and
//! are published in a fixed table of slots. A caller works on its own job too.
//!
//! - Callers on several threads share the workers evenly. Each worker has a home among the callers'
//!   slots, helps elsewhere while its home is empty, and returns between two tasks. One worker
//!   rests for each further caller, so the threads that run never outnumber the cores.
//! - A task may publish a job of its own, so recursion runs a tree of tasks. A thread that waits
//!   for its job helps only with jobs below that one, and so never waits behind another caller's
//!   work.

mod job;
#[cfg(test)]
mod tests;

use std::cell::Cell;
use std::ops::Range;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::sync::{Arc, LazyLock};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use job::{Job, JobSlot};

use crate::device::settings::Settings;

/// How long a thread spins for the next event before it sleeps or yields. Waking takes tens of
/// microseconds.
const SPIN_TIME: Duration = Duration::from_micros(200);

/// How long a caller still counts after its job, since it will probably bring another.
const CALLER_MEMORY: Duration = Duration::from_millis(5);

const MOST_THREADS: usize = 1024;

/// The callers that get a slot with workers of its own. Further ones take the slots for nested
/// jobs.
const CALLER_SLOTS: usize = 16;

/// A job that finds no free slot runs on its own thread.
const NESTED_SLOTS_PER_THREAD: usize = 16;

static POOL: LazyLock<Pool> = LazyLock::new(|| {
    let asked = Settings::get().ok().and_then(|settings| settings.threads);
    Pool::new(
        asked
            .or_else(|| thread::available_parallelism().ok())
            .map_or(1, usize::from)
            .min(SHARE_OF_CORES.load(Relaxed)),
    )
});

/// The most cores that this process keeps busy.
static SHARE_OF_CORES: AtomicUsize = AtomicUsize::new(usize::MAX);

/// Leaves the rest of this process's cores to the others of so many ranks, unless `ASHLAR_THREADS` is set.
pub(crate) fn share_cores(ranks: usize) {
    if Settings::get().is_ok_and(|settings| settings.threads.is_none()) {
        let cores = thread::available_parallelism().map_or(1, usize::from);
        SHARE_OF_CORES.fetch_min((cores / ranks).max(1), Relaxed);
    }
}

thread_local! {
    /// The caller slot that this thread had last. The same slot brings the same workers, whose
    /// caches are warm.
    static LAST_SLOT: Cell<usize> = const { Cell::new(0) };
}

/// Runs `task` once for each number below `count`, on any threads, and returns when all are done. A
/// task may call this.
pub(crate) fn for_each_task(count: usize, task: &(dyn Fn(usize) + Sync)) {
    for_each_task_beside(&mut || (), count, task);
}

/// The same, but this thread first runs `own`, while the others make a start.
pub(crate) fn for_each_task_beside(
    own: &mut dyn FnMut(),
    count: usize,
    task: &(dyn Fn(usize) + Sync),
) {
    if count > 1 {
        POOL.run(own, count, task)
    } else {
        run_alone(own, count, task)
    }
}

/// The most threads that work on one caller's tasks.
pub(crate) fn thread_count() -> usize {
    POOL.workers.len() + 1
}

fn run_alone(own: &mut dyn FnMut(), count: usize, task: &(dyn Fn(usize) + Sync)) {
    own();
    (0..count).for_each(task);
}

/// A value on a cache line of its own.
#[repr(align(128))]
#[derive(Default)]
struct Padded<T>(T);

/// What callers and workers share.
struct Board {
    caller_slots: Vec<JobSlot>,
    nested_slots: Vec<JobSlot>,
    /// The nested slots that are taken.
    nested_jobs: Padded<AtomicUsize>,
    /// The jobs so far. Idle workers watch it.
    published: Padded<AtomicU64>,
    callers: Callers,
    /// For each worker.
    is_asleep: Vec<AtomicBool>,
}

/// Counts the threads that are using the pool from outside.
struct Callers {
    present: Padded<AtomicUsize>,
    /// The most that have lately been present at once.
    recent: AtomicUsize,
    /// When that was, in nanoseconds from `start`.
    recent_at: Padded<AtomicU64>,
    start: Instant,
}

impl Callers {
    fn arrive(&self) {
        let present = self.present.0.fetch_add(1, SeqCst) + 1;
        let recent = self.recent();
        if present == 1 && recent == 1 {
            return;
        }
        if present >= recent {
            let now = self.start.elapsed().as_nanos() as u64;
            self.recent_at.0.store(now, Relaxed);
        }
        if present > recent {
            self.recent.fetch_max(present, SeqCst);
        }
        if present < recent {
            self.forget_the_departed();
        }
    }

    fn leave(&self) {
        self.present.0.fetch_sub(1, SeqCst);
    }

    /// Stops counting the callers that have been away for `CALLER_MEMORY`.
    fn forget_the_departed(&self) {
        let last_seen = Duration::from_nanos(self.recent_at.0.load(Relaxed));
        let present = self.present.0.load(SeqCst).max(1);
        if present < self.recent() && self.start.elapsed() > last_seen + CALLER_MEMORY {
            self.recent.store(present, SeqCst);
            // One may have arrived meanwhile.
            self.recent.fetch_max(self.present.0.load(SeqCst), SeqCst);
        }
    }

    fn recent(&self) -> usize {
        self.recent.load(SeqCst)
    }
}

struct Pool {
    board: Arc<Board>,
    /// One that could not be started is missing, and its share falls to the others.
    workers: Vec<Option<Thread>>,
}

impl Pool {
    fn new(threads: usize) -> Self {
        let threads = threads.min(MOST_THREADS);
        let board = Arc::new(Board {
            caller_slots: (0..CALLER_SLOTS).map(|_| JobSlot::new(threads)).collect(),
            nested_slots: (0..NESTED_SLOTS_PER_THREAD * threads)
                .map(|_| JobSlot::new(1))
                .collect(),
            nested_jobs: Padded::default(),
            published: Padded::default(),
            callers: Callers {
                present: Padded::default(),
                recent: AtomicUsize::new(1),
                recent_at: Padded::default(),
                start: Instant::now(),
            },
            is_asleep: (1..threads).map(|_| AtomicBool::new(false)).collect(),
        });
        let spawn = |worker| {
            let board = Arc::clone(&board);
            let started = thread::Builder::new()
                .name(format!("ashlar-{}", worker + 1))
                .spawn(move || board.serve(worker));
            started.ok().map(|handle| handle.thread().clone())
        };
        Self {
            workers: (0..threads - 1).map(spawn).collect(),
            board,
        }
    }

    fn run(&self, own: &mut dyn FnMut(), count: usize, task: &(dyn Fn(usize) + Sync)) {
        let board = &*self.board;
        let job = Job::new(count, task);
        let wait = |waited: Duration| {
            if board.help_with_nested(0, |other| other.is_below(&job), || false) {
                return;
            }
            if waited < SPIN_TIME {
                std::hint::spin_loop()
            } else {
                thread::yield_now()
            }
        };
        let mut run_in = |slot: &JobSlot, candidates: usize| {
            let announce = || {
                board.published.0.fetch_add(1, SeqCst);
                self.wake(candidates, count - 1);
            };
            slot.try_run(&job, announce, own, wait)
        };

        let is_caller = !job.is_nested();
        let mut has_run = false;
        if is_caller {
            board.callers.arrive();
            let callers = board.callers.recent();
            let mut numbers =
                std::iter::once(LAST_SLOT.get().min(callers - 1)).chain(0..CALLER_SLOTS);
            // A small job always goes to the first few workers, so that the others can sleep.
            let taken = numbers.find(|&number| {
                run_in(
                    &board.caller_slots[number],
                    (count - 1).saturating_mul(callers),
                )
            });
            has_run = taken.map(|number| LAST_SLOT.set(number)).is_some();
        }
        if !has_run {
            board.nested_jobs.0.fetch_add(1, SeqCst);
            has_run = board
                .nested_slots
                .iter()
                .any(|slot| run_in(slot, usize::MAX));
            board.nested_jobs.0.fetch_sub(1, SeqCst);
        }
        if !has_run {
            job.run_part(&mut || run_alone(own, count, task));
        }
        if is_caller {
            board.callers.leave();
        }
        job.resume_any_panic();
    }

    /// Wakes up to `wanted` of the first `candidates` workers. It also wakes those that are now to
    /// rest, since they must watch for a caller's departure.
    fn wake(&self, candidates: usize, wanted: usize) {
        let wake_among = |workers: Range<usize>, wanted: usize| {
            let sleepers = workers.filter(|&worker| {
                let is_asleep = &self.board.is_asleep[worker];
                is_asleep.load(SeqCst) && is_asleep.swap(false, SeqCst)
            });
            sleepers
                .filter_map(|worker| self.workers[worker].as_ref())
                .take(wanted)
                .for_each(Thread::unpark);
        };
        let active = self.board.active_workers();
        wake_among(0..candidates.min(active), wanted);
        wake_among(active..self.workers.len(), usize::MAX);
    }
}

impl Board {
    /// The workers that, together with the callers, fill the cores.
    fn active_workers(&self) -> usize {
        let cores = (self.is_asleep.len() + 1).min(SHARE_OF_CORES.load(Relaxed));
        cores.saturating_sub(self.callers.recent())
    }

    fn serve(&self, worker: usize) {
        let mut idle_since = Instant::now();
        loop {
            let published = self.published.0.load(SeqCst);
            if worker >= self.active_workers() {
                thread::sleep(CALLER_MEMORY);
                self.callers.forget_the_departed();
                idle_since = Instant::now();
                continue;
            }
            if self.help(worker) {
                idle_since = Instant::now();
                continue;
            }
            let is_quiet = || self.published.0.load(SeqCst) == published;
            while is_quiet() {
                if idle_since.elapsed() < SPIN_TIME {
                    std::hint::spin_loop();
                } else {
                    self.sleep(worker, is_quiet);
                    idle_since = Instant::now();
                }
            }
        }
    }

    /// Whoever publishes a job then looks for sleepers, so no job is missed.
    fn sleep(&self, worker: usize, should_sleep: impl Fn() -> bool) {
        self.is_asleep[worker].store(true, SeqCst);
        if should_sleep() {
            thread::park();
        }
        self.is_asleep[worker].store(false, SeqCst);
    }

    /// Works on one job, if there is any.
    fn help(&self, worker: usize) -> bool {
        let home = || &self.caller_slots[worker % self.callers.recent().min(CALLER_SLOTS)];
        // Share 0 is the caller's.
        let share = worker + 1;
        let should_leave = |slot: Option<&JobSlot>| {
            let is_at_home = slot.is_some_and(|slot| std::ptr::eq(slot, home()));
            worker >= self.active_workers() || !is_at_home && home().is_open()
        };
        let help_in = |slot: &JobSlot| slot.try_help(share, |_| true, || should_leave(Some(slot)));
        help_in(home())
            || self.help_with_nested(share, |_| true, || should_leave(None))
            // The last slots are the ones that may be no worker's home.
            || self.caller_slots.iter().rev().any(help_in)
    }

    /// The earliest slots hold the jobs nearest the root of a tree, whose tasks are the largest.
    fn help_with_nested(
        &self,
        share: usize,
        accepts: impl Fn(&Job<'_>) -> bool,
        should_leave: impl Fn() -> bool,
    ) -> bool {
        self.nested_jobs.0.load(SeqCst) > 0
            && self
                .nested_slots
                .iter()
                .any(|slot| slot.try_help(share, &accepts, &should_leave))
    }
}
