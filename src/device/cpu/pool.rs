//! The worker threads.
//!
//! A product may last microseconds and must not allocate, so this is not a general job queue. The caller
//! publishes one job and works on it too. Each thread starts on its own contiguous share of the tasks,
//! the same on every call, which keeps caches warm; then it helps with the others' shares.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicPtr, AtomicU64, AtomicUsize};
use std::sync::{Arc, LazyLock, Mutex, TryLockError};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use crate::device::lock;
use crate::device::settings::Settings;

/// How long a worker looks for the next job before it sleeps. Waking takes tens of microseconds.
const VIGIL: Duration = Duration::from_micros(200);

const MOST_THREADS: usize = 1024;

static POOL: LazyLock<Pool> = LazyLock::new(|| {
    let asked = Settings::get().ok().and_then(|settings| settings.threads);
    Pool::new(asked.or_else(|| thread::available_parallelism().ok()).map_or(1, usize::from))
});

/// Runs `task` once for each number below `count`, on any threads, and returns when all are done.
pub(crate) fn for_each_task(count: usize, task: &(dyn Fn(usize) + Sync)) {
    for_each_task_beside(&mut || (), count, task);
}

/// The same, but this thread first runs `own`, while the others make a start.
pub(crate) fn for_each_task_beside(own: &mut dyn FnMut(), count: usize, task: &(dyn Fn(usize) + Sync)) {
    if count > 1 { POOL.run(own, count, task) } else { run_alone(own, count, task) }
}

fn run_alone(own: &mut dyn FnMut(), count: usize, task: &(dyn Fn(usize) + Sync)) {
    own();
    (0..count).for_each(task);
}

struct Job<'a> {
    count: usize,
    task: &'a (dyn Fn(usize) + Sync),
}

/// The next task of one share, on a cache line of its own.
#[repr(align(128))]
#[derive(Default)]
struct Cursor(AtomicUsize);

#[derive(Default)]
struct Board {
    cursors: Vec<Cursor>,
    job: AtomicPtr<Job<'static>>,
    /// The number of the job that workers may join; 0 when there is none.
    open: AtomicU64,
    joined: AtomicUsize,
    panic: Mutex<Option<Box<dyn Any + Send>>>,
}

struct Pool {
    board: Arc<Board>,
    workers: Vec<Thread>,
    /// The jobs so far. Holding it is the right to publish the next.
    jobs: Mutex<u64>,
}

impl Pool {
    fn new(threads: usize) -> Self {
        let threads = threads.min(MOST_THREADS);
        let board = Arc::new(Board {
            cursors: (0..threads).map(|_| Cursor::default()).collect(),
            ..Board::default()
        });
        // The share of a thread that cannot be started falls to the others.
        let spawn = |share| {
            let board = Arc::clone(&board);
            thread::Builder::new().name(format!("ashlar-{share}")).spawn(move || board.serve(share)).ok()
        };
        let workers = (1..threads).filter_map(spawn).map(|handle| handle.thread().clone()).collect();
        Self { board, workers, jobs: Mutex::new(0) }
    }

    fn run(&self, own: &mut dyn FnMut(), count: usize, task: &(dyn Fn(usize) + Sync)) {
        let mut jobs = match self.jobs.try_lock() {
            Ok(jobs) => jobs,
            Err(TryLockError::Poisoned(jobs)) => jobs.into_inner(),
            // The workers are busy for another caller, so the machine is in use anyway.
            Err(TryLockError::WouldBlock) => return run_alone(own, count, task),
        };
        let (board, job) = (&*self.board, Job { count, task });
        board.cursors.iter().for_each(|cursor| cursor.0.store(0, Relaxed));
        board.job.store(std::ptr::from_ref(&job).cast_mut().cast(), Relaxed);
        *jobs += 1;
        board.open.store(*jobs, SeqCst);
        self.workers.iter().take(count - 1).for_each(Thread::unpark);

        let own_outcome = catch_unwind(AssertUnwindSafe(own));
        board.work(&job, 0);
        board.open.store(0, SeqCst);
        let closed = Instant::now();
        while board.joined.load(SeqCst) > 0 {
            if closed.elapsed() < VIGIL { std::hint::spin_loop() } else { thread::yield_now() }
        }
        if let Some(panic) = lock(&board.panic).take().or(own_outcome.err()) {
            resume_unwind(panic);
        }
    }
}

impl Board {
    fn serve(&self, share: usize) {
        let (mut last, mut idle_since) = (0, Instant::now());
        loop {
            let open = self.open.load(SeqCst);
            if open == 0 || open == last {
                if idle_since.elapsed() < VIGIL {
                    std::hint::spin_loop();
                } else {
                    thread::park();
                    idle_since = Instant::now();
                }
                continue;
            }
            self.joined.fetch_add(1, SeqCst);
            if self.open.load(SeqCst) == open {
                // SAFETY: the job was still open after this thread joined, so its caller waits for it.
                self.work(unsafe { &*self.job.load(Relaxed) }, share);
            }
            self.joined.fetch_sub(1, SeqCst);
            (last, idle_since) = (open, Instant::now());
        }
    }

    fn work(&self, job: &Job<'_>, own: usize) {
        let shares = self.cursors.len().min(job.count);
        let outcome = catch_unwind(AssertUnwindSafe(|| {
            for share in (own..own + shares).map(|share| share % shares) {
                let (first, end) = (share * job.count / shares, (share + 1) * job.count / shares);
                let cursor = &self.cursors[share].0;
                while first + cursor.load(Relaxed) < end {
                    match first + cursor.fetch_add(1, Relaxed) {
                        task if task < end => (job.task)(task),
                        _ => break,
                    }
                }
            }
        }));
        if let Err(panic) = outcome {
            *lock(&self.panic) = Some(panic);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_task_runs_once_however_many_threads_and_callers() {
        for threads in [1, 2, 5] {
            let pool = Pool::new(threads);
            let call = || {
                for count in (1..200).step_by(7) {
                    let runs: Vec<_> = (0..count).map(|_| AtomicUsize::new(0)).collect();
                    pool.run(&mut || (), count, &|task| _ = runs[task].fetch_add(1, Relaxed));
                    assert!(runs.iter().all(|runs| runs.load(Relaxed) == 1));
                }
            };
            thread::scope(|scope| (0..3).for_each(|_| _ = scope.spawn(call)));
        }
    }

    #[test]
    fn a_panic_reaches_the_caller_and_the_pool_goes_on() {
        let pool = Pool::new(3);
        let run = AssertUnwindSafe(|| pool.run(&mut || (), 64, &|task| assert_ne!(task, 63)));
        assert!(catch_unwind(run).is_err());
        let total = AtomicUsize::new(0);
        pool.run(&mut || (), 64, &|task| _ = total.fetch_add(task, Relaxed));
        assert_eq!(total.into_inner(), 63 * 32);
    }
}
