use std::panic::{AssertUnwindSafe, catch_unwind};

use super::*;

/// Returns when `expected` threads have called it.
fn meet(arrived: &AtomicUsize, expected: usize) {
    arrived.fetch_add(1, SeqCst);
    let start = Instant::now();
    while arrived.load(SeqCst) < expected {
        assert!(
            start.elapsed() < Duration::from_secs(60),
            "too few threads came"
        );
        thread::yield_now();
    }
}

fn for_each_leaf(pool: &Pool, depth: u32, node: usize, leaf: &(dyn Fn(usize) + Sync)) {
    if depth == 0 {
        return leaf(node);
    }
    pool.run(&mut || (), 2, &|child| {
        for_each_leaf(pool, depth - 1, 2 * node + child, leaf)
    });
}

#[test]
fn every_task_runs_once_however_many_threads_and_callers() {
    for (threads, callers) in [(1, 3), (2, 3), (5, 3), (3, CALLER_SLOTS + 4)] {
        let pool = Pool::new(threads);
        let call = || {
            for count in (1..200).step_by(7) {
                let runs: Vec<_> = (0..count).map(|_| AtomicUsize::new(0)).collect();
                pool.run(&mut || (), count, &|task| {
                    _ = runs[task].fetch_add(1, Relaxed)
                });
                assert!(runs.iter().all(|runs| runs.load(Relaxed) == 1));
            }
        };
        thread::scope(|scope| (0..callers).for_each(|_| _ = scope.spawn(call)));
    }
}

#[test]
fn a_second_caller_gets_half_of_the_threads() {
    let pool = Pool::new(6);
    let is_done = AtomicBool::new(false);
    let has_started = std::sync::Barrier::new(2);
    thread::scope(|scope| {
        // This job has a task for every thread until the other is done.
        scope.spawn(|| {
            pool.run(&mut || _ = has_started.wait(), 1_000_000, &|_| {
                if !is_done.load(SeqCst) {
                    thread::sleep(Duration::from_millis(1));
                }
            });
        });
        has_started.wait();
        let arrived = AtomicUsize::new(0);
        let outcome = catch_unwind(AssertUnwindSafe(|| {
            pool.run(&mut || (), 3, &|_| meet(&arrived, 3))
        }));
        is_done.store(true, SeqCst);
        assert!(outcome.is_ok());
    });
}

#[test]
fn a_long_job_gets_its_threads_back_when_another_caller_has_gone() {
    let pool = Pool::new(4);
    let call_from_another_thread = || {
        thread::scope(|scope| _ = scope.spawn(|| pool.run(&mut || (), 2, &|_| ())));
    };
    let has_been_called = AtomicBool::new(false);
    let mut interrupt = || {
        call_from_another_thread();
        has_been_called.store(true, SeqCst);
    };
    let arrived = AtomicUsize::new(0);
    pool.run(&mut interrupt, 1_000_000, &|_| {
        if !has_been_called.load(SeqCst) {
            thread::sleep(Duration::from_millis(1));
        } else if arrived.load(SeqCst) < 4 {
            meet(&arrived, 4);
        }
    });
    assert!(arrived.into_inner() >= 4);
}

#[test]
fn the_leaves_of_a_tree_run_at_once() {
    let arrived = AtomicUsize::new(0);
    for_each_leaf(&Pool::new(8), 3, 0, &|_| meet(&arrived, 8));
    assert_eq!(arrived.into_inner(), 8);
}

#[test]
fn a_tree_that_is_deeper_than_the_slots_runs_each_leaf_once() {
    for threads in [1, 3] {
        let pool = Pool::new(threads);
        let runs: Vec<_> = (0..1 << 10).map(|_| AtomicUsize::new(0)).collect();
        // A chain of 40 jobs leads to the tree.
        fn descend(pool: &Pool, levels: usize, runs: &[AtomicUsize]) {
            if levels == 0 {
                return for_each_leaf(pool, 10, 0, &|leaf| _ = runs[leaf].fetch_add(1, Relaxed));
            }
            pool.run(&mut || descend(pool, levels - 1, runs), 2, &|_| ());
        }
        descend(&pool, 40, &runs);
        assert!(runs.iter().all(|runs| runs.load(Relaxed) == 1));
    }
}

#[test]
fn a_panic_reaches_the_caller_and_the_pool_goes_on() {
    let pool = Pool::new(3);
    let run = AssertUnwindSafe(|| for_each_leaf(&pool, 6, 0, &|leaf| assert_ne!(leaf, 63)));
    assert!(catch_unwind(run).is_err());
    let total = AtomicUsize::new(0);
    pool.run(&mut || (), 64, &|task| _ = total.fetch_add(task, Relaxed));
    assert_eq!(total.into_inner(), 63 * 32);
}
