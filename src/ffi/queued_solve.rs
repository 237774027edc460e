//! Iterative solves that one thread queues and another runs.

use std::ffi::c_void;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use interoptopus::ffi;

use super::arguments::Output;
use super::buffer::AshlarBuffer;
use super::dense::AshlarDenseView;
use super::guard::{Outcome, guard, on_all_ranks};
use super::handles::{self, Handle};
use super::iterative::{AshlarIterativeSolver, AshlarSolveProgress, AshlarSolveResult, run};
use crate::error::Error;
use crate::matrix::RawDense;
use crate::solvers::krylov::{PlaceInOrder, RawIterativeSolver};

/// A solve that has its place in program order. Later calls that conflict with it wait until it has
/// been run or destroyed, so the thread that is to run it must make none first.
#[ffi(opaque)]
pub struct AshlarQueuedSolve {}

impl Handle for AshlarQueuedSolve {
    type Object = QueuedSolve;
    const NOUN: &'static str = "a queued solve";
}

pub(super) struct QueuedSolve {
    place: PlaceInOrder,
    solver: Arc<RawIterativeSolver>,
    operands: [RawDense; 2],
    has_run: AtomicBool,
}

unsafe fn queue(
    solver: &Arc<RawIterativeSolver>,
    operands: [RawDense; 2],
    solve: *mut *mut AshlarQueuedSolve,
) -> Outcome {
    unsafe { Output::new("solve", solve) }?.give(QueuedSolve {
        place: solver.reserve(&operands[0], &operands[1])?,
        solver: Arc::clone(solver),
        operands,
        has_run: AtomicBool::new(false),
    })
}

/// Checks the arguments of a solve and queues it. It never waits, even if the solver is busy.
#[ffi]
pub unsafe fn ashlar_iterative_solver_queue(
    solver: *const AshlarIterativeSolver,
    b: *const AshlarBuffer,
    x: *const AshlarBuffer,
    solve: *mut *mut AshlarQueuedSolve,
) -> i32 {
    guard(|| {
        let solver = handles::get("solver", solver)?;
        on_all_ranks(solver.ranks(), || {
            let operands = solver.columns(&*handles::get("b", b)?, &*handles::get("x", x)?);
            unsafe { queue(&solver, operands, solve) }
        })
    })
}

/// The same for each column of b.
#[ffi]
pub unsafe fn ashlar_iterative_solver_queue_columns(
    solver: *const AshlarIterativeSolver,
    b: AshlarDenseView,
    x: AshlarDenseView,
    solve: *mut *mut AshlarQueuedSolve,
) -> i32 {
    guard(|| {
        let solver = handles::get("solver", solver)?;
        on_all_ranks(solver.ranks(), || unsafe {
            queue(&solver, [b.checked("b")?, x.checked("x")?], solve)
        })
    })
}

/// Waits for a queued solve's turn and runs it, once, as ashlar_iterative_solver_solve_columns does.
#[ffi]
pub unsafe fn ashlar_queued_solve_run(
    solve: *const AshlarQueuedSolve,
    on_progress: AshlarSolveProgress,
    context: *mut c_void,
    results: *mut AshlarSolveResult,
) -> i32 {
    guard(|| {
        let solve = handles::get("solve", solve)?;
        if solve.has_run.swap(true, Ordering::AcqRel) {
            return Err(Error::InvalidOperation("the solve has been run already".into()).into());
        }
        let QueuedSolve {
            place,
            solver,
            operands,
            ..
        } = &*solve;
        on_all_ranks(solver.ranks(), || {
            let outcome =
                unsafe { run(solver, operands, Some(place), on_progress, context, results) };
            // A solve that never took its locks must not hold up later calls.
            place.give_up();
            outcome
        })
    })
}

/// Makes the run fail with ASHLAR_ERROR_STOPPED and leave x unchanged, unless it is past its last
/// iteration. Any thread may call this, before the run or during it.
#[ffi]
pub fn ashlar_queued_solve_cancel(solve: *const AshlarQueuedSolve) -> i32 {
    guard(|| {
        handles::get("solve", solve)?.place.reservation.cancel();
        Ok(())
    })
}

/// Destroys the handle. A solve that has not been run gives up its place.
#[ffi]
pub fn ashlar_queued_solve_destroy(solve: *mut AshlarQueuedSolve) -> i32 {
    guard(|| handles::destroy("solve", solve))
}
