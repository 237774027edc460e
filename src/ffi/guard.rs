//! Statuses, the per-thread error, and the one guard that every export runs under.

use std::cell::RefCell;
use std::ffi::{CString, c_char};
use std::io::ErrorKind;
use std::panic::{AssertUnwindSafe, catch_unwind};

use interoptopus::ffi;

use crate::error::{Error, FaultKind};
use crate::ranks::{Fault, Ranks, calls_of_this_thread};

/// Status: the call succeeded.
pub const ASHLAR_OK: i32 = 0;
/// Status: a pointer or handle that is needed is null.
pub const ASHLAR_ERROR_NULL: i32 = 1;
/// Status: a number is outside what its parameter allows.
pub const ASHLAR_ERROR_OUT_OF_RANGE: i32 = 2;
/// Status: an argument is too short, of another type or device, or overlaps another.
pub const ASHLAR_ERROR_INVALID_ARGUMENT: i32 = 3;
/// Status: a handle has been destroyed, or never was one.
pub const ASHLAR_ERROR_DESTROYED: i32 = 4;
/// Status: a matrix's offsets or columns are malformed.
pub const ASHLAR_ERROR_INVALID_MATRIX: i32 = 5;
/// Status: a file's contents are malformed.
pub const ASHLAR_ERROR_INVALID_FILE: i32 = 6;
/// Status: a file does not exist.
pub const ASHLAR_ERROR_FILE_NOT_FOUND: i32 = 7;
/// Status: a file or a stream could not be opened, read or written.
pub const ASHLAR_ERROR_IO: i32 = 8;
/// Status: memory ran out. The device stays usable.
pub const ASHLAR_ERROR_OUT_OF_MEMORY: i32 = 9;
/// Status: the device does not exist or cannot be used.
pub const ASHLAR_ERROR_NO_DEVICE: i32 = 10;
/// Status: the CUDA driver reported a failure.
pub const ASHLAR_ERROR_CUDA: i32 = 11;
/// Status: no kernel suits this GPU, and none could be compiled.
pub const ASHLAR_ERROR_NO_KERNEL: i32 = 12;
/// Status: a launch grid cannot be formed.
pub const ASHLAR_ERROR_INVALID_GRID: i32 = 13;
/// Status: the library does not do this.
pub const ASHLAR_ERROR_UNSUPPORTED: i32 = 14;
/// Status: the call is not allowed in the present state of a stream, event or plan.
pub const ASHLAR_ERROR_INVALID_OPERATION: i32 = 15;
/// Status: a fault in the library itself.
pub const ASHLAR_ERROR_INTERNAL: i32 = 16;
/// Status: the caller's CUDA source does not compile. The message holds the compiler's log.
pub const ASHLAR_ERROR_COMPILE: i32 = 17;
/// Status: one of the caller's callbacks asked to stop.
pub const ASHLAR_ERROR_STOPPED: i32 = 18;

#[derive(Default)]
pub(super) struct Failure {
    status: i32,
    parameter: CString,
    message: CString,
    cuda_code: i32,
}

pub(super) type Outcome<T = ()> = Result<T, Failure>;

impl Failure {
    /// A failure whose message is `parameter`, then `problem`.
    pub fn of(status: i32, parameter: &str, problem: &str) -> Self {
        Self {
            status,
            parameter: c_string(parameter),
            message: c_string(&format!("{parameter} {problem}")),
            cuda_code: 0,
        }
    }

    pub fn null(parameter: &str) -> Self {
        Self::of(ASHLAR_ERROR_NULL, parameter, "is null")
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let mut name = "";
        let mut cuda_code = 0;
        let status = match &error {
            Error::OutOfRange { parameter, .. } => {
                name = parameter;
                ASHLAR_ERROR_OUT_OF_RANGE
            }
            Error::InvalidArgument { parameter, .. } => {
                name = parameter;
                ASHLAR_ERROR_INVALID_ARGUMENT
            }
            Error::Cuda { code, .. } => {
                cuda_code = *code as i32;
                ASHLAR_ERROR_CUDA
            }
            Error::InvalidMatrix(_) => ASHLAR_ERROR_INVALID_MATRIX,
            Error::InvalidFile { .. } => ASHLAR_ERROR_INVALID_FILE,
            Error::Io { source, .. } if source.kind() == ErrorKind::NotFound => {
                ASHLAR_ERROR_FILE_NOT_FOUND
            }
            Error::Io { .. } => ASHLAR_ERROR_IO,
            Error::OutOfMemory { .. } => ASHLAR_ERROR_OUT_OF_MEMORY,
            Error::NoDevice(_) => ASHLAR_ERROR_NO_DEVICE,
            Error::NoKernel(_) => ASHLAR_ERROR_NO_KERNEL,
            Error::Compile(_) => ASHLAR_ERROR_COMPILE,
            Error::InvalidGrid(_) => ASHLAR_ERROR_INVALID_GRID,
            Error::Unsupported(_) => ASHLAR_ERROR_UNSUPPORTED,
            Error::Cancelled | Error::Callback(_) => ASHLAR_ERROR_STOPPED,
            Error::InvalidOperation(_) => ASHLAR_ERROR_INVALID_OPERATION,
            Error::OnOtherRank { kind, .. } => {
                let known = STATUSES_OF_FAULTS.iter().find(|(known, _)| known == kind);
                known.map_or(ASHLAR_ERROR_INVALID_OPERATION, |&(_, status)| status)
            }
        };
        Self {
            status,
            parameter: c_string(name),
            message: c_string(&error.to_string()),
            cuda_code,
        }
    }
}

const STATUSES_OF_FAULTS: [(FaultKind, i32); 7] = [
    (FaultKind::OutOfRange, ASHLAR_ERROR_OUT_OF_RANGE),
    (FaultKind::InvalidArgument, ASHLAR_ERROR_INVALID_ARGUMENT),
    (FaultKind::InvalidArgument, ASHLAR_ERROR_NULL),
    (FaultKind::InvalidMatrix, ASHLAR_ERROR_INVALID_MATRIX),
    (FaultKind::OutOfMemory, ASHLAR_ERROR_OUT_OF_MEMORY),
    (FaultKind::Unsupported, ASHLAR_ERROR_UNSUPPORTED),
    (FaultKind::Cancelled, ASHLAR_ERROR_STOPPED),
];

pub(super) fn fault_kind(status: i32) -> FaultKind {
    let known = STATUSES_OF_FAULTS
        .iter()
        .find(|(_, known)| *known == status);
    known.map_or(FaultKind::Other, |&(kind, _)| kind)
}

/// Runs the rest of an export that all ranks call. If that fails before it has reached them, as on a null
/// argument, their call fails too.
pub(super) fn on_all_ranks(ranks: &Ranks, rest: impl FnOnce() -> Outcome) -> Outcome {
    let before = calls_of_this_thread();
    rest().inspect_err(|failure| {
        if calls_of_this_thread() == before {
            ranks.fail(Fault {
                kind: fault_kind(failure.status),
                message: failure.message.to_string_lossy().into(),
            });
        }
    })
}

thread_local! {
    static LAST_FAILURE: RefCell<Failure> = RefCell::default();
    static LAST_TEXT: RefCell<CString> = RefCell::default();
}

/// Runs an export's body, and turns its failure or its panic into a status.
pub(super) fn guard(body: impl FnOnce() -> Outcome) -> i32 {
    let failure = match catch_unwind(AssertUnwindSafe(body)) {
        Ok(Ok(())) => return ASHLAR_OK,
        Ok(Err(failure)) => failure,
        Err(panic) => {
            let text = panic
                .downcast_ref::<String>()
                .map(String::as_str)
                .or_else(|| panic.downcast_ref().copied());
            let message = c_string(&format!("internal error: {}", text.unwrap_or("unknown")));
            Failure {
                status: ASHLAR_ERROR_INTERNAL,
                message,
                ..Failure::default()
            }
        }
    };
    let status = failure.status;
    // A thread that is exiting may have no storage left; its status is still right.
    let _ = LAST_FAILURE.try_with(|last| last.replace(failure));
    status
}

/// A copy of `text` that lasts until this thread next asks for one.
pub(super) fn lend(text: &str) -> *const c_char {
    LAST_TEXT.with_borrow_mut(|last| {
        *last = c_string(text);
        last.as_ptr()
    })
}

fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', "\\0")).unwrap_or_default()
}

/// Describes the last call that failed on this thread: a sentence that names the cause, the
/// parameter at fault (or ""), and CUDA's own error number (or 0). Each output may be null. The
/// strings last until the next failure on this thread.
#[ffi]
pub unsafe fn ashlar_last_error(
    message: *mut *const c_char,
    parameter: *mut *const c_char,
    cuda_code: *mut i32,
) -> i32 {
    guard(|| {
        LAST_FAILURE.with_borrow(|last| {
            for (output, text) in [(message, &last.message), (parameter, &last.parameter)] {
                if !output.is_null() {
                    unsafe { output.write(text.as_ptr()) };
                }
            }
            if !cuda_code.is_null() {
                unsafe { cuda_code.write(last.cuda_code) };
            }
        });
        Ok(())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_becomes_a_status_and_a_message() {
        assert_eq!(guard(|| panic!("planted")), ASHLAR_ERROR_INTERNAL);
        LAST_FAILURE
            .with_borrow(|last| assert_eq!(last.message.as_c_str(), c"internal error: planted"));
    }
}
