//! Living beside other users of CUDA in one process.

mod capture;
mod half_storage;

use std::ffi::c_void;
use std::ptr::null_mut;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};

use ashlar::{Buffer, Device, Operation, SparseMatrix, SpmvOptions, SpmvPlan, Stream, spmv};
use cudarc::driver::sys::{self, CUresult};

use crate::device::ordering::rotation;
use crate::ops::spmv::repacking;
use crate::repeatability::{CHILD, in_child};
use crate::support::shapes::Sample;
use crate::support::{
    Random, assert_fails, buffer, device, multiply_into, options, product, require_gpu,
};

#[track_caller]
fn succeed(result: CUresult) {
    assert_eq!(result, CUresult::CUDA_SUCCESS);
}

fn current_context() -> sys::CUcontext {
    let mut context = null_mut();
    // SAFETY: the pointer is to a local.
    succeed(unsafe { sys::cuCtxGetCurrent(&mut context) });
    context
}

fn enter_primary_context() {
    let ordinal = device().ordinal().expect("these tests need a GPU");
    let mut context = null_mut();
    // SAFETY: the pointer is to a local.
    unsafe {
        succeed(sys::cuDevicePrimaryCtxRetain(&mut context, ordinal as i32));
        succeed(sys::cuCtxSetCurrent(context));
    }
}

/// Holds up a stream until it is dropped, or for 20 seconds.
struct Stall(&'static AtomicBool);

impl Stall {
    fn new(stream: &Stream) -> Self {
        extern "C" fn wait(released: *mut c_void) {
            // SAFETY: this is the flag that `new` leaked.
            let released = unsafe { &*released.cast::<AtomicBool>() };
            let start = Instant::now();
            while !released.load(SeqCst) && start.elapsed() < Duration::from_secs(20) {
                std::thread::yield_now();
            }
        }
        let released: &AtomicBool = Box::leak(Box::default());
        // SAFETY: the function touches only the flag, which is never freed.
        succeed(unsafe {
            sys::cuLaunchHostFunc(stream.as_raw().cast(), Some(wait), released.as_ptr().cast())
        });
        Self(released)
    }
}

impl Drop for Stall {
    fn drop(&mut self) {
        self.0.store(true, SeqCst);
    }
}

/// `scripts/test` runs this first, to learn whether there is a GPU and how much of it is free.
#[test]
#[ignore = "needs a GPU"]
fn is_present() {
    require_gpu();
    enter_primary_context();
    println!("free GiB: {}", free_bytes() >> 30);
}

#[test]
#[ignore = "needs a GPU"]
fn zeroing_neither_waits_for_queued_work_nor_lands_on_the_callers() {
    enter_primary_context();
    let own = Stream::new(device()).unwrap();
    let default = device().default_stream().unwrap();
    let warm_up = Buffer::<u8>::zeros(device(), 1 << 20).unwrap();
    let stall = Stall::new(default);
    let new = Buffer::<u8>::zeros(device(), warm_up.len()).unwrap();
    // SAFETY: the range is the buffer, which outlives the write.
    succeed(unsafe {
        sys::cuMemsetD8Async(new.expose() as u64, 7, new.len(), own.as_raw().cast())
    });
    own.synchronize().unwrap();
    assert!(!default.poll(Duration::ZERO).unwrap());
    drop(stall);
    assert!(new.to_vec().unwrap().iter().all(|&byte| byte == 7));
}

#[test]
#[ignore = "needs a GPU"]
fn the_callers_context_is_left_as_it_was() {
    let work = || {
        assert_eq!(
            product(&rotation(2), &[1.0, 2.0, 3.0, 4.0]),
            [3.0, 4.0, 1.0, 2.0]
        )
    };
    work();
    assert!(current_context().is_null());
    let mut own = null_mut();
    // SAFETY: the pointer is to a local.
    succeed(unsafe { sys::cuCtxCreate_v2(&mut own, 0, 0) });
    work();
    assert_eq!(current_context(), own);
    // SAFETY: nothing else uses the context.
    succeed(unsafe { sys::cuCtxDestroy_v2(own) });
}

#[test]
#[ignore = "needs a GPU"]
fn devices_and_their_memory_do_not_mix() {
    let a = rotation(1);
    let on_cpu = Buffer::zeros(Device::cpu(), 2).unwrap();
    assert_fails(
        multiply_into(&a, &on_cpu, &buffer(&[0.0; 2])),
        "x is on the CPU, but the other arguments are on GPU",
    );
    assert_fails(
        buffer(&[0.0]).clear(Some(&Stream::new(Device::cpu()).unwrap())),
        "stream is on the CPU",
    );
    // SAFETY: both calls are refused, so the memory is never used.
    unsafe {
        assert_fails(
            Buffer::wrap(device(), on_cpu.expose(), 2),
            "is not memory that CUDA knows",
        );
        assert_fails(
            Buffer::wrap(device(), a.values().expose(), 1 << 30),
            "bytes after it",
        );
    }
}

#[test]
#[ignore = "needs a GPU"]
fn a_plan_is_captured_in_the_callers_graph() {
    enter_primary_context();
    let sample = Sample::<f64>::uneven(&mut Random(12));
    let a = sample.upload();
    let ones = vec![1.0; a.cols()];
    let x = buffer(&ones);
    let y = buffer(&vec![0.0; a.rows()]);
    let garbage = buffer(&[0]);
    let plan = SpmvPlan::new(&a, &SpmvOptions::default()).unwrap();
    let stale = SpmvPlan::new(&a, &SpmvOptions::default()).unwrap();
    a.row_offsets()
        .copy_from_host(&sample.offsets, None)
        .unwrap();
    plan.refresh().unwrap();

    let mut handle = null_mut();
    let mut graph = null_mut();
    let mut runnable = null_mut();
    // SAFETY: the pointers are to locals, and the stream and the graph outlive their uses.
    unsafe {
        succeed(sys::cuStreamCreate(&mut handle, 1));
        let stream = Stream::from_raw(device(), handle.cast()).unwrap();
        succeed(sys::cuStreamBeginCapture_v2(
            handle,
            sys::CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_THREAD_LOCAL,
        ));
        plan.execute(&x, &y, 1.0, 1.0, Some(&stream)).unwrap();
        assert_fails(
            stale.execute(&x, &y, 1.0, 1.0, Some(&stream)),
            "refresh it first",
        );
        assert_fails(
            spmv(&a, &x, &y, 1.0, 1.0, Operation::None, Some(&stream)),
            "use a plan",
        );
        assert_fails(x.copy_from_host(&ones, Some(&stream)), "cannot copy");
        drop(garbage);
        succeed(sys::cuStreamEndCapture(handle, &mut graph));
        succeed(sys::cuGraphInstantiateWithFlags(&mut runnable, graph, 0));
        (0..3).for_each(|_| succeed(sys::cuGraphLaunch(runnable, handle)));
        stream.synchronize().unwrap();
        succeed(sys::cuGraphExecDestroy(runnable));
        succeed(sys::cuGraphDestroy(graph));
        succeed(sys::cuStreamDestroy_v2(handle));
    }
    assert!(y.is_exposed() && !x.is_exposed());
    assert_eq!(y.to_vec().unwrap(), sample.times(&vec![3.0; a.cols()]));
}

#[test]
#[ignore = "needs a GPU"]
fn reads_pass_a_stalled_read_and_writes_do_not() {
    enter_primary_context();
    let sample = Sample::<f64>::uneven(&mut Random(13));
    let a = sample.upload();
    let [stalled, free] = [(); 2].map(|()| Stream::new(device()).unwrap());
    let ones = vec![1.0; a.cols()];
    let x = buffer(&ones);
    let [early, late] = [(); 2].map(|()| buffer(&vec![0.0; a.rows()]));
    let run = |y, stream| spmv(&a, &x, y, 1.0, 0.0, Operation::None, Some(stream)).unwrap();
    run(&late, &stalled);
    run(&early, &free);

    let stall = Stall::new(&stalled);
    run(&late, &stalled);
    run(&early, &free);
    let read_passed = free.poll(Duration::from_secs(10)).unwrap();
    x.clear(Some(&free)).unwrap();
    let write_passed = free.poll(Duration::from_millis(50)).unwrap();
    drop(stall);
    assert_eq!((read_passed, write_passed), (true, false));
    assert_eq!(late.to_vec().unwrap(), sample.times(&ones));
}

#[test]
#[ignore = "needs a GPU"]
fn a_plan_with_no_room_to_repack_says_what_to_do() {
    require_gpu();
    let a = repacking::hidden_blocks::<f64>(3, 200_000).upload();
    let unpacked = options(|options| options.repack = false);
    drop((
        SpmvPlan::new(&a, &unpacked).unwrap(),
        SpmvPlan::new(&a, &SpmvOptions::default()).unwrap(),
    ));
    let spare = Buffer::<u8>::zeros(device(), 8 << 20).unwrap();
    let mut ballast = Vec::new();
    for bytes in [4 << 30, 256 << 20, 8 << 20] {
        ballast.extend(std::iter::from_fn(|| {
            Buffer::<u8>::zeros(device(), bytes).ok()
        }));
    }
    drop(spare);
    assert_fails(SpmvPlan::new(&a, &SpmvOptions::default()), "Repack = false");
    SpmvPlan::new(&a, &unpacked).unwrap();
}

#[test]
#[ignore = "needs a GPU"]
fn dense_operands_may_pass_two_billion_elements() {
    use ashlar::{DenseLayout, DenseView, f16, sddmm, spmm};
    require_gpu();
    const ROWS: usize = (1 << 22) + 1;
    const N: usize = 512;
    let last = ROWS as i32 - 1;
    let [zero, one, two] = [0.0, 1.0, 2.0].map(f16::from_f32);
    let [b, c] = [(); 2].map(|()| Buffer::<f16>::zeros(device(), ROWS * N).unwrap());
    let end = |buffer: &Buffer<f16>| buffer.slice(ROWS * N - 1, 1).unwrap();
    end(&b).copy_from_host(&[one], None).unwrap();
    for (layout, turned) in [
        (DenseLayout::RowMajor, DenseLayout::ColumnMajor),
        (DenseLayout::ColumnMajor, DenseLayout::RowMajor),
    ] {
        let a = ashlar::CsrMatrix::from_triplets(
            device(),
            ROWS,
            ROWS,
            &[0, last],
            &[0, last],
            &[two, two],
        )
        .unwrap();
        let [input, output] =
            [&b, &c].map(|buffer| DenseView::new(buffer, ROWS, N, layout, None).unwrap());
        c.clear(None).unwrap();
        spmm(&a, &input, &output, 1.0, 0.0, ashlar::Operation::None, None).unwrap();
        assert_eq!(end(&c).to_vec().unwrap(), [two]);
        sddmm(
            &input,
            &DenseView::new(&b, N, ROWS, turned, None).unwrap(),
            &a,
            1.0,
            0.0,
            None,
        )
        .unwrap();
        assert_eq!(a.values().to_vec().unwrap(), [zero, one]);
    }
}

fn free_bytes() -> usize {
    let mut free = 0;
    let mut total = 0;
    // SAFETY: the pointers are to locals.
    succeed(unsafe { sys::cuMemGetInfo_v2(&mut free, &mut total) });
    free
}

/// The driver gives at least 512 bytes, so a leak of one allocation a round would take 10 MB.
#[test]
#[ignore = "needs a GPU"]
fn many_rounds_leave_the_cards_memory_flat() {
    enter_primary_context();
    let after = |rounds| {
        let keeps_pages_mapped = buffer(&[0]);
        for _ in 0..rounds {
            let a = rotation(2);
            let y = buffer(&[0.0; 4]);
            spmv(
                &a,
                &buffer(&[1.0, 2.0, 3.0, 4.0]),
                &y,
                1.0,
                0.0,
                Operation::Transpose,
                None,
            )
            .unwrap();
            assert_eq!(y.to_vec().unwrap(), [3.0, 4.0, 1.0, 2.0]);
        }
        drop(keeps_pages_mapped);
        free_bytes()
    };
    let before = after(100);
    assert!(after(20_000) + (4 << 20) >= before);
}

#[test]
#[ignore = "needs a GPU"]
fn work_goes_on_after_the_cards_memory_has_run_out() {
    require_gpu();
    let a = crate::solvers::krylov::small([[2.0]]);
    let b = buffer(&[4.0]);
    let x = buffer(&[0.0]);
    let large = repacking::hidden_blocks::<f64>(3, 200_000).upload();
    let mut ballast = Vec::new();
    for bytes in [4 << 30, 256 << 20, 2 << 20] {
        ballast.extend(std::iter::from_fn(|| {
            Buffer::<u8>::zeros(device(), bytes).ok()
        }));
    }
    assert_fails(large.transpose(), "out of memory");
    assert_fails(
        large.to_bsr(2, 2, ashlar::BlockOrder::RowMajor),
        "out of memory",
    );
    drop(ballast);
    large.transpose().unwrap();
    assert!(
        ashlar::IterativeSolver::new(&a, &Default::default(), None)
            .unwrap()
            .solve(&b, &x)
            .unwrap()
            .converged()
    );
}

/// After a kernel has trapped, the driver fails every call. So this runs in a process of its own.
#[test]
#[ignore = "needs a GPU"]
fn a_lost_device_is_an_error_and_everything_can_still_be_dropped() {
    if std::env::var_os(CHILD).is_none() {
        return assert_eq!(in_child(&[]), "survived");
    }
    const TRAP: &std::ffi::CStr =
        c".version 7.0\n.target sm_75\n.address_size 64\n.entry fault() { trap; }";
    enter_primary_context();
    let a = rotation(2);
    let x = buffer(&[1.0; 4]);
    let y = buffer(&[0.0; 4]);
    let stream = Stream::new(device()).unwrap();
    let plan = SpmvPlan::new(&a, &SpmvOptions::default()).unwrap();
    let mut module = null_mut();
    let mut function = null_mut();
    plan.execute(&x, &y, 1.0, 0.0, Some(&stream)).unwrap();
    // SAFETY: the pointers are to locals, and the kernel takes no arguments.
    unsafe {
        succeed(sys::cuModuleLoadData(&mut module, TRAP.as_ptr().cast()));
        succeed(sys::cuModuleGetFunction(
            &mut function,
            module,
            c"fault".as_ptr(),
        ));
        succeed(sys::cuLaunchKernel(
            function,
            1,
            1,
            1,
            1,
            1,
            1,
            0,
            stream.as_raw().cast(),
            null_mut(),
            null_mut(),
        ));
    }
    let results = [
        stream.synchronize(),
        plan.execute(&x, &y, 1.0, 0.0, None),
        y.to_vec().map(drop),
        a.transpose().map(drop),
    ];
    let codes = results.map(|result| {
        if let Err(ashlar::Error::Cuda { code, .. }) = result {
            code
        } else {
            0
        }
    });
    assert!(codes[0] != 0 && codes == [codes[0]; 4], "{codes:?}");
    drop((plan, a, x, y, stream));
    println!("answer: survived");
}
