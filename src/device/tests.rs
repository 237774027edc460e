//! Calls and their contexts, on the device that `ASHLAR_DEVICE` names.

use std::sync::Barrier;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::mpsc::channel;
use std::thread;
use std::time::Duration;

use super::*;
use crate::error::Result;

fn buffers(count: i32) -> Result<Vec<Buffer<i32>>> {
    let device = Device::preferred()?;
    (0..count)
        .map(|number| Buffer::from_slice(device, &[number; 4]))
        .collect()
}

#[test]
fn a_call_may_use_any_number_of_buffers() -> Result<()> {
    let all = buffers(200)?;
    let accesses = all.iter().map(|buffer| Access::write(buffer.raw()));
    Context::run(&Stream::new(all[0].device())?, accesses, |cx| {
        // Each buffer takes the contents of the next, through a temporary.
        for pair in all.windows(2) {
            let temporary = cx.duplicate(cx.read::<i32>(pair[1].raw(), 4)?)?;
            cx.copy(temporary.view(), cx.write(pair[0].raw(), 4)?)?;
            cx.end_views();
        }
        Ok(())
    })?;
    for (number, buffer) in (1..200).zip(&all) {
        assert_eq!(buffer.to_vec()?, [number; 4]);
    }
    Ok(())
}

#[test]
fn views_that_overlap_a_written_one_are_refused() -> Result<()> {
    let whole = buffers(1)?.remove(0);
    let [front, middle, back] = [whole.slice(0, 2)?, whole.slice(1, 2)?, whole.slice(2, 2)?];
    Context::run(
        whole.device().default_stream()?,
        [Access::write(whole.raw())],
        |cx| {
            cx.write::<i32>(front.raw(), 2)?;
            cx.read::<i32>(back.raw(), 2)?;
            assert!(cx.read::<i32>(middle.raw(), 2).is_err());
            assert!(cx.write::<i32>(back.raw(), 2).is_err());
            Ok(())
        },
    )
}

#[test]
fn a_call_that_waits_for_one_buffer_holds_no_other() -> Result<()> {
    // Whichever of the two is locked first, it is the free one in one round.
    let pair = buffers(2)?;
    let stream = pair[0].device().default_stream()?;
    for (busy, free) in [(&pair[0], &pair[1]), (&pair[1], &pair[0])] {
        let (done, is_done) = channel();
        thread::scope(|scope| {
            Context::run(stream, [Access::write(busy.raw())], |_| {
                scope.spawn(|| free.copy_from(busy, None).unwrap());
                thread::sleep(Duration::from_millis(50));
                scope.spawn(move || done.send(free.clear(None)));
                is_done
                    .recv_timeout(Duration::from_secs(60))
                    .expect("the waiting copy holds its target")
            })
        })?;
    }
    Ok(())
}

#[test]
fn a_call_on_two_busy_buffers_is_not_starved() -> Result<()> {
    const MOST_CALLS: usize = 2000;
    let buffers = buffers(2)?;
    let stream = Device::preferred()?.default_stream()?;
    let writes = || buffers.iter().map(|buffer| Access::write(buffer.raw()));
    let is_done = AtomicBool::new(false);
    let has_started = Barrier::new(3);
    let keep_busy = |access: Access| {
        let mut calls = 0;
        while calls < MOST_CALLS && !is_done.load(SeqCst) {
            Context::run(stream, [access.clone()], |_| {
                if calls == 0 {
                    has_started.wait();
                }
                thread::sleep(Duration::from_millis(5));
                Ok(())
            })?;
            calls += 1;
        }
        Result::Ok(calls)
    };
    thread::scope(|scope| {
        let rivals = Vec::from_iter(writes().map(|access| scope.spawn(|| keep_busy(access))));
        has_started.wait();
        Context::run(stream, writes(), |_| Ok(()))?;
        is_done.store(true, SeqCst);
        for rival in rivals {
            assert!(rival.join().unwrap()? < MOST_CALLS);
        }
        Ok(())
    })
}

#[test]
fn scratch_memory_nests_and_is_reused() -> Result<()> {
    Context::run_and_wait(&Stream::new(Device::preferred()?)?, [], |cx| {
        let mut outer = cx.scratch(64)?;
        let inner_address = || {
            cx.scratch(64)
                .map(|mut inner| inner.view_mut().view().address())
        };
        assert_ne!(inner_address()?, outer.view_mut().view().address());
        // From here on, any allocation would fail.
        faults::SUCCESSES_LEFT.set(Some(0));
        assert_eq!(inner_address()?, inner_address()?);
        assert_eq!(faults::SUCCESSES_LEFT.take(), Some(0));
        Ok(())
    })
}
