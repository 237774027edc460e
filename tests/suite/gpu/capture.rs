//! The library goes on working while its caller captures a CUDA graph in global mode, and leaves
//! the graph whole.

use std::ptr::null_mut;
use std::time::Duration;

use ashlar::{Event, SpmvOptions, SpmvPlan, Stream};
use cudarc::driver::sys::{self, CUstreamCaptureMode};

use super::{enter_primary_context, succeed};
use crate::device::ordering::rotation;
use crate::support::{assert_fails, buffer, device, product};

/// Queries events and streams, waits, allocates and frees. Global mode forbids each of these to
/// every thread.
fn unrelated_work() {
    let source = buffer(&[1.0, 2.0]);
    // With so many readers, the buffer asks which of them have finished.
    let streams = [(); 9].map(|()| Stream::new(device()).unwrap());
    for stream in &streams {
        let target = buffer(&[0.0; 2]);
        target.copy_from(&source, Some(stream)).unwrap();
        let event = Event::new(device()).unwrap();
        event.record(Some(stream)).unwrap();
        assert!(
            event.poll(Duration::from_secs(20)).unwrap()
                && stream.poll(Duration::from_secs(20)).unwrap()
        );
        assert_eq!(target.to_vec().unwrap(), [1.0, 2.0]);
    }
    assert_eq!(
        product(&rotation(2), &[1.0, 2.0, 3.0, 4.0]),
        [3.0, 4.0, 1.0, 2.0]
    );
}

#[test]
#[ignore = "needs a GPU"]
fn other_work_leaves_a_global_capture_valid() {
    enter_primary_context();
    let plan = SpmvPlan::new(&rotation(2), &SpmvOptions::default()).unwrap();
    let (x, y) = (buffer(&[1.0, 2.0, 3.0, 4.0]), buffer(&[0.0; 4]));
    let stream = Stream::new(device()).unwrap();
    let earlier = Event::new(device()).unwrap();
    earlier.record(Some(&stream)).unwrap();
    let handle = stream.as_raw().cast();
    let mut graph = null_mut();
    let mut runnable = null_mut();
    // SAFETY: the pointers are to locals, and the stream and the graph outlive their uses.
    unsafe {
        succeed(sys::cuStreamBeginCapture_v2(
            handle,
            CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_GLOBAL,
        ));
        plan.execute(&x, &y, 1.0, 0.0, Some(&stream)).unwrap();
        std::thread::scope(|scope| {
            scope.spawn(unrelated_work);
            scope.spawn(|| assert!(earlier.poll(Duration::from_secs(20)).unwrap()));
        });
        unrelated_work();
        assert_fails(stream.synchronize(), "being captured cannot be waited for");
        assert_fails(
            stream.poll(Duration::ZERO),
            "being captured cannot be waited for",
        );

        let mut mode = CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_GLOBAL;
        succeed(sys::cuThreadExchangeStreamCaptureMode(&mut mode));
        assert_eq!(
            mode,
            CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_GLOBAL,
            "the thread's mode is as it was"
        );

        succeed(sys::cuStreamEndCapture(handle, &mut graph));
        succeed(sys::cuGraphInstantiateWithFlags(&mut runnable, graph, 0));
        succeed(sys::cuGraphLaunch(runnable, handle));
        stream.synchronize().unwrap();
        succeed(sys::cuGraphExecDestroy(runnable));
        succeed(sys::cuGraphDestroy(graph));
    }
    assert_eq!(y.to_vec().unwrap(), [3.0, 4.0, 1.0, 2.0]);
}
