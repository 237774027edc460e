//! Communicators.

use std::ffi::{c_char, c_void};

use interoptopus::ffi;

use super::arguments::{Output, device_code, text};
use super::guard::{Failure, fault_kind, guard};
use super::handles::{self, Handle};
use crate::ranks::{Communicator, Fault, calls_of_this_thread};

/// The processes that share a distributed matrix. All ranks must make the same calls on it, and on what
/// is made from it, in the same order. Such a call succeeds on all of them or fails on all, and the
/// message names the rank that was at fault. It can be used again after that.
#[ffi(opaque)]
pub struct AshlarCommunicator {}

impl Handle for AshlarCommunicator {
    type Object = Communicator;
    const NOUN: &'static str = "a communicator";
}

/// Gives all processes that mpiexec started. It loads an MPI with the standard ABI, or the library that
/// ASHLAR_MPI_LIBRARY names. It initialises that unless the caller has, and then finalises it when the
/// process exits. With no MPI it gives a world of one, unless mpiexec started the process.
#[ffi]
pub unsafe fn ashlar_communicator_world(communicator: *mut *mut AshlarCommunicator) -> i32 {
    guard(|| unsafe { Output::new("communicator", communicator) }?.give(Communicator::world()?))
}

/// Gives the ranks of the caller's own MPI_Comm, from the MPI that ashlar_communicator_world would load.
/// They talk on a copy of it.
#[ffi]
pub unsafe fn ashlar_communicator_from_handle(
    handle: i64,
    communicator: *mut *mut AshlarCommunicator,
) -> i32 {
    guard(|| unsafe {
        let communicator = Output::new("communicator", communicator)?;
        communicator.give(Communicator::from_handle(handle as isize)?)
    })
}

/// The same for any MPI, whose table of functions ashlar_mpi.h fills in. That header's
/// ashlar_communicator_from_mpi calls this.
#[ffi]
pub unsafe fn ashlar_communicator_from_table(
    functions: *const c_void,
    handle: i64,
    communicator: *mut *mut AshlarCommunicator,
) -> i32 {
    guard(|| unsafe {
        let communicator = Output::new("communicator", communicator)?;
        if functions.is_null() {
            return Err(Failure::null("functions"));
        }
        communicator.give(Communicator::from_table(functions, handle as isize)?)
    })
}

/// Gives this process's number, from 0, and the number of processes.
#[ffi]
pub unsafe fn ashlar_communicator_rank(
    communicator: *const AshlarCommunicator,
    rank: *mut i32,
    size: *mut i32,
) -> i32 {
    guard(|| unsafe {
        let communicator = handles::get("communicator", communicator)?;
        let rank = Output::new("rank", rank)?;
        let size = Output::new("size", size)?;
        rank.set(communicator.rank() as i32)?;
        size.set(communicator.size() as i32)
    })
}

/// Gives this rank's device. The ranks of a host take its GPUs in turn, unless ASHLAR_DEVICE names one
/// or the CPU.
#[ffi]
pub unsafe fn ashlar_communicator_device(
    communicator: *const AshlarCommunicator,
    device: *mut i32,
) -> i32 {
    guard(|| {
        let own = handles::get("communicator", communicator)?.device()?;
        unsafe { Output::new("device", device) }?.set(device_code(own))
    })
}

/// Takes the place of a call that this rank cannot make. The other ranks' call then fails with this
/// status and message, where it would have waited for ever.
#[ffi]
pub unsafe fn ashlar_communicator_fail(
    communicator: *const AshlarCommunicator,
    status: i32,
    message: *const c_char,
) -> i32 {
    guard(|| {
        let fault = Fault {
            kind: fault_kind(status),
            message: unsafe { text("message", message) }?.into(),
        };
        handles::get("communicator", communicator)?
            .ranks
            .fail(fault);
        Ok(())
    })
}

/// Gives the number of calls on several ranks that this thread has made or queued. A wrapper that fails
/// before the number has grown must call ashlar_communicator_fail.
#[ffi]
pub unsafe fn ashlar_collective_call_count(count: *mut i64) -> i32 {
    guard(|| unsafe { Output::new("count", count) }?.set(calls_of_this_thread() as i64))
}

/// Destroys a communicator's handle. What was made from it keeps working.
#[ffi]
pub fn ashlar_communicator_destroy(communicator: *mut AshlarCommunicator) -> i32 {
    guard(|| handles::destroy("communicator", communicator))
}
