//! Buffers, pinned buffers, allocators and events.

use std::ffi::c_void;
use std::ptr::NonNull;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use ashlar::{Allocator, Buffer, Device, Error, Event, PinnedBuffer, Stream};

use crate::support::{assert_fails, buffer, device};

#[test]
fn copies_fill_a_prefix_and_read_the_whole() {
    let all = buffer(&[1, 2, 3, 4, 5]);
    all.copy_from_host(&[9], None).unwrap();
    all.slice(1, 3)
        .unwrap()
        .copy_from(&buffer(&[7, 8]), None)
        .unwrap();
    all.slice(4, 1).unwrap().clear(None).unwrap();
    let mut host = [-1; 6];
    all.copy_to_host(&mut host, None).unwrap();
    assert_eq!(host, [9, 7, 8, 4, 0, -1]);

    assert_fails(
        all.copy_from_host(&[0; 6], None),
        "source has 6 elements, but there is room for 5",
    );
    assert_fails(
        all.copy_to_host(&mut [0; 4], None),
        "destination has 4 elements, but needs 5",
    );
    assert_fails(
        all.copy_from(&all.slice(1, 2).unwrap(), None),
        "source overlaps",
    );
    assert_fails(all.slice(5, 1), "offset is 5");
    assert_fails(all.slice(2, 4), "length is 4; it must be from 1 to 3");
}

#[test]
fn impossible_sizes_are_errors_and_the_device_goes_on() {
    assert_fails(Buffer::<f64>::zeros(device(), 0), "length is 0");
    assert_fails(Buffer::<f64>::zeros(device(), usize::MAX / 4), "length is");
    assert!(matches!(
        Buffer::<u8>::zeros(device(), 1 << 50),
        Err(Error::OutOfMemory { .. })
    ));
    assert_eq!(
        Buffer::<i64>::zeros(device(), 2).unwrap().to_vec().unwrap(),
        [0, 0]
    );
}

#[test]
fn foreign_pointers_must_be_aligned() {
    let owner = buffer(&[1.0f64, 2.0]);
    // SAFETY: the owner outlives every wrapper.
    let wrap = |pointer: *mut f64| unsafe { Buffer::wrap(device(), pointer, 1) };
    assert_eq!(
        wrap(owner.expose().wrapping_add(1))
            .unwrap()
            .to_vec()
            .unwrap(),
        [2.0]
    );
    assert_fails(
        wrap(owner.expose().wrapping_byte_add(4)),
        "f64 needs a multiple of 8",
    );
    assert_fails(wrap(std::ptr::null_mut()), "pointer is 0x0");
}

#[test]
fn pinned_memory_makes_the_round_trip() {
    let there = Stream::new(device()).unwrap();
    let back = Stream::new(device()).unwrap();
    let [mut source, mut target] =
        [(); 2].map(|()| PinnedBuffer::<i32>::zeros(device(), 1 << 20).unwrap());
    source
        .as_mut_slice()
        .unwrap()
        .iter_mut()
        .zip(0..)
        .for_each(|(slot, value)| *slot = value);
    let middle = Buffer::zeros_on(&back, source.len()).unwrap();
    source.copy_to_device(&middle, Some(&there)).unwrap();
    target.copy_from_device(&middle, Some(&back)).unwrap();
    assert!(target.as_slice().unwrap() == source.as_slice().unwrap());
}

/// Lends one block, and counts how often it is out.
struct Lender(Buffer<u8>, AtomicUsize);

// SAFETY: the block is on the device, aligned, and lent to one buffer at a time.
unsafe impl Allocator for Lender {
    fn allocate(&self, _: Device, bytes: usize) -> Option<NonNull<c_void>> {
        let free = bytes <= self.0.len() && self.1.compare_exchange(0, 1, SeqCst, SeqCst).is_ok();
        NonNull::new(self.0.expose().cast()).filter(|_| free)
    }

    unsafe fn free(&self, _: Device, _: NonNull<c_void>, _: usize) {
        self.1.fetch_sub(1, SeqCst);
    }
}

#[test]
fn memory_goes_back_to_its_allocator_after_the_last_slice() {
    let lender = Arc::new(Lender(
        Buffer::zeros(device(), 64).unwrap(),
        AtomicUsize::new(0),
    ));
    let slice = Buffer::<f32>::zeros_in(device(), 16, lender.clone())
        .unwrap()
        .slice(3, 2)
        .unwrap();
    assert_fails(
        Buffer::<f32>::zeros_in(device(), 1, lender.clone()),
        "out of memory: 4 bytes",
    );
    assert_eq!(
        (slice.to_vec().unwrap(), lender.1.load(SeqCst)),
        (vec![0.0; 2], 1)
    );
    drop(slice);
    assert_eq!(lender.1.load(SeqCst), 0);
}

#[test]
fn new_buffers_are_zero_in_memory_that_was_used() {
    let lender = Arc::new(Lender(buffer(&[0xff; 64]), AtomicUsize::new(0)));
    assert_eq!(
        Buffer::<i32>::zeros_in(device(), 16, lender)
            .unwrap()
            .to_vec()
            .unwrap(),
        [0; 16]
    );
    let stream = Stream::new(device()).unwrap();
    for _ in 0..3 {
        let mut pinned = PinnedBuffer::<i32>::zeros(device(), 16).unwrap();
        assert_eq!(pinned.as_slice().unwrap(), [0; 16]);
        pinned.as_mut_slice().unwrap().fill(-1);
        for new in [
            Buffer::zeros(device(), 16).unwrap(),
            Buffer::zeros_on(&stream, 16).unwrap(),
        ] {
            assert_eq!(new.to_vec().unwrap(), [0; 16]);
            pinned.copy_to_device(&new, None).unwrap();
        }
    }
}

#[test]
fn events_measure_time_once_recorded() {
    let stream = Stream::new(device()).unwrap();
    let untimed = Event::new(device()).unwrap();
    let [start, end] = [(); 2].map(|()| Event::with_timing(device()).unwrap());
    assert!(end.poll(Duration::ZERO).unwrap());
    assert_fails(end.elapsed_ms(&start), "must be recorded");
    start.record(Some(&stream)).unwrap();
    start.synchronize().unwrap();
    std::thread::sleep(Duration::from_millis(5));
    end.record(None).unwrap();
    stream.wait_event(&end).unwrap();
    assert!(end.elapsed_ms(&start).unwrap() > 4.0);
    assert_fails(untimed.elapsed_ms(&start), "timing enabled");
    assert!(!stream.as_raw().is_null() && !end.as_raw().is_null());
}
