//! A graph that has captured a product in half storage.

use std::ptr::null_mut;

use ashlar::{BlockOrder, Buffer, SparseMatrix, SpmvOptions, SpmvPlan, Stream};
use cudarc::driver::sys;

use super::{enter_primary_context, succeed};
use crate::ops::spmv::meshes::{hermitian, mesh, unsymmetric};
use crate::support::{Random, buffer, device};

#[test]
#[ignore = "needs a GPU"]
fn a_graph_stays_correct_when_new_values_break_the_symmetry() {
    enter_primary_context();
    for (unknowns, stored_dim) in [(1, 1), (3, 1), (2, 2)] {
        let mut entries = mesh::<f64>(unknowns, true);
        let order = BlockOrder::ColumnMajor;
        let a = entries
            .upload()
            .to_bsr(stored_dim, stored_dim, order)
            .unwrap();
        let plan = SpmvPlan::new(&a, &SpmvOptions::default()).unwrap();
        assert!(plan.description().contains("half storage"), "{plan:?}");
        let x = Random(1).integers::<f64>(a.cols());
        let on_device = buffer(&x);
        let y = Buffer::zeros(device(), a.rows()).unwrap();
        let stream = Stream::new(device()).unwrap();
        let handle = stream.as_raw().cast();
        let (mut graph, mut runnable) = (null_mut(), null_mut());
        let mode = sys::CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_THREAD_LOCAL;
        // SAFETY: the pointers are to locals, and the stream is alive.
        unsafe {
            succeed(sys::cuStreamBeginCapture_v2(handle, mode));
            plan.execute(&on_device, &y, 1.0, 0.0, Some(&stream))
                .unwrap();
            succeed(sys::cuStreamEndCapture(handle, &mut graph));
            succeed(sys::cuGraphInstantiateWithFlags(&mut runnable, graph, 0));
        }
        for round in 0..3 {
            entries = match round {
                1 => entries.with_values(unsymmetric),
                _ => entries.with_values(hermitian(10 + round)),
            };
            let changed = entries
                .upload()
                .to_bsr(stored_dim, stored_dim, order)
                .unwrap();
            a.values().copy_from(&changed.values(), None).unwrap();
            plan.refresh().unwrap();
            // SAFETY: the plan and the buffers are alive.
            succeed(unsafe { sys::cuGraphLaunch(runnable, handle) });
            stream.synchronize().unwrap();
            let exact = entries.times(&x, false).into_iter().map(|exact| exact.re);
            assert!(
                y.to_vec().unwrap().into_iter().eq(exact),
                "round {round}: {plan:?}"
            );
        }
        // SAFETY: nothing uses them again.
        unsafe {
            succeed(sys::cuGraphExecDestroy(runnable));
            succeed(sys::cuGraphDestroy(graph));
        }
    }
}
