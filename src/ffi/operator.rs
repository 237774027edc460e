//! Linear operators.

use std::ffi::c_void;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use interoptopus::ffi;

use super::arguments::{self, Output, passed_as_pointer, scalar_type, size};
use super::buffer::AshlarBuffer;
use super::dense::AshlarDenseView;
use super::direct::AshlarDirectSolver;
use super::guard::{Failure, Outcome, guard, on_all_ranks};
use super::handles::{self, Handle, Lent};
use super::iterative::AshlarIterativeSolver;
use super::matrix::AshlarMatrix;
use super::stream::AshlarStream;
use crate::device::{RawBuffer, Stream};
use crate::error::Error;
use crate::operator::{Callback, Dimensions, RawOperator, callback_operator};

/// A linear map in single or double precision: a matrix, a callback, or the inverse that a solver
/// applies. It keeps alive what it was made from.
#[ffi(opaque)]
pub struct AshlarOperator {}

impl Handle for AshlarOperator {
    type Object = RawOperator;
    const NOUN: &'static str = "an operator";
}

/// Writes all of y = A x, on the thread of the call that uses the operator. The three handles last
/// until it returns. It may call any function, or queue kernels of its own on the stream, and need
/// not wait for them. It cannot use the solver that calls it, or that solver's x, or write what that
/// solver reads. A solver gives it finite vectors only. A result other than 0 fails the call with
/// ASHLAR_ERROR_STOPPED, and leaves a solve's x unchanged.
#[repr(transparent)]
#[derive(Clone, Copy)]
pub struct AshlarOperatorApply(
    Option<
        unsafe extern "C" fn(
            context: *mut c_void,
            x: *const AshlarBuffer,
            y: *const AshlarBuffer,
            stream: *const AshlarStream,
        ) -> i32,
    >,
);

passed_as_pointer!(AshlarOperatorApply);

/// Is called once, on any thread, when nothing uses an operator's callbacks any more.
#[repr(transparent)]
#[derive(Clone, Copy)]
pub struct AshlarOperatorRelease(Option<unsafe extern "C" fn(context: *mut c_void)>);

passed_as_pointer!(AshlarOperatorRelease);

/// The caller's context, which all copies of an operator's callbacks share.
struct CallerContext {
    pointer: *mut c_void,
    release: AshlarOperatorRelease,
    /// It stays the caller's if the operator cannot be made.
    is_owned: AtomicBool,
}

// The header says that the callbacks may run on any thread.
unsafe impl Send for CallerContext {}
unsafe impl Sync for CallerContext {}

impl Drop for CallerContext {
    fn drop(&mut self) {
        if let Some(release) = self.release.0.filter(|_| *self.is_owned.get_mut()) {
            unsafe { release(self.pointer) };
        }
    }
}

impl AshlarOperatorApply {
    fn with(self, context: &Arc<CallerContext>) -> Option<Callback> {
        let function = self.0?;
        let context = Arc::clone(context);
        Some(Arc::new(
            move |x: &RawBuffer, y: &RawBuffer, stream: &Stream| {
                let [x, y] = [x, y].map(|buffer| Lent::<AshlarBuffer>::new(buffer.clone()));
                let stream = Lent::<AshlarStream>::new(stream.clone());
                match unsafe { function(context.pointer, x.0, y.0, stream.0) } {
                    0 => Ok(()),
                    code => Err(Error::Callback(format!("it returned {code}").into())),
                }
            },
        ))
    }
}

/// Makes an operator of callbacks. `apply_adjoint`, for the conjugate transpose, and `release` may be
/// null. If this fails, `release` is not called.
#[ffi]
pub unsafe fn ashlar_operator_create(
    device: i32,
    element_type: i32,
    rows: i64,
    cols: i64,
    apply: AshlarOperatorApply,
    apply_adjoint: AshlarOperatorApply,
    release: AshlarOperatorRelease,
    context: *mut c_void,
    result: *mut *mut AshlarOperator,
) -> i32 {
    guard(|| {
        let result = unsafe { Output::new("result", result) }?;
        let dimensions = Dimensions {
            device: arguments::device(device)?,
            element: scalar_type(element_type)?,
            rows: size("rows", rows)?,
            cols: size("cols", cols)?,
        };
        let context = Arc::new(CallerContext {
            pointer: context,
            release,
            is_owned: AtomicBool::new(false),
        });
        let apply = apply.with(&context).ok_or_else(|| Failure::null("apply"))?;
        let operator = callback_operator(dimensions, apply, apply_adjoint.with(&context))?;
        context.is_owned.store(true, Ordering::Relaxed);
        result.give(operator)
    })
}

/// Makes the operator that multiplies by a matrix, whatever values that has when it is applied.
#[ffi]
pub unsafe fn ashlar_operator_from_matrix(
    matrix: *const AshlarMatrix,
    result: *mut *mut AshlarOperator,
) -> i32 {
    guard(|| {
        unsafe { Output::new("result", result) }?
            .give(RawOperator::from_matrix(handles::get("matrix", matrix)?)?)
    })
}

/// Makes the operator that solves from a guess of zero, as far as the solver's options say.
#[ffi]
pub unsafe fn ashlar_operator_from_iterative_solver(
    solver: *const AshlarIterativeSolver,
    result: *mut *mut AshlarOperator,
) -> i32 {
    guard(|| {
        unsafe { Output::new("result", result) }?.give(handles::get("solver", solver)?.inverse()?)
    })
}

/// Makes the operator that solves with a solver's factors, as they are when it is applied.
#[ffi]
pub unsafe fn ashlar_operator_from_direct_solver(
    solver: *const AshlarDirectSolver,
    result: *mut *mut AshlarOperator,
) -> i32 {
    guard(|| {
        unsafe { Output::new("result", result) }?.give(handles::get("solver", solver)?.inverse()?)
    })
}

/// Gives the lengths of an operator's results and of its inputs, and its device.
#[ffi]
pub unsafe fn ashlar_operator_dimensions(
    map: *const AshlarOperator,
    rows: *mut i64,
    cols: *mut i64,
    device: *mut i32,
) -> i32 {
    guard(|| unsafe {
        let dimensions = handles::get("map", map)?.dimensions;
        let outputs = (
            Output::new("rows", rows)?,
            Output::new("cols", cols)?,
            Output::new("device", device)?,
        );
        outputs.0.set(dimensions.rows as i64)?;
        outputs.1.set(dimensions.cols as i64)?;
        outputs.2.set(arguments::device_code(dimensions.device))
    })
}

/// Queues y = A x. The lengths must match exactly.
#[ffi]
pub fn ashlar_operator_apply(
    map: *const AshlarOperator,
    x: *const AshlarBuffer,
    y: *const AshlarBuffer,
    stream: *const AshlarStream,
) -> i32 {
    guard(|| apply(map, [x, y], false, stream))
}

/// Queues y = A* x, with the conjugate transpose. A solver's inverse has none.
#[ffi]
pub fn ashlar_operator_apply_adjoint(
    map: *const AshlarOperator,
    x: *const AshlarBuffer,
    y: *const AshlarBuffer,
    stream: *const AshlarStream,
) -> i32 {
    guard(|| apply(map, [x, y], true, stream))
}

fn apply(
    map: *const AshlarOperator,
    [x, y]: [*const AshlarBuffer; 2],
    is_adjoint: bool,
    stream: *const AshlarStream,
) -> Outcome {
    let map = handles::get("map", map)?;
    on_all_ranks(map.ranks(), || {
        let x = handles::get("x", x)?;
        let y = handles::get("y", y)?;
        let stream = handles::optional("stream", stream)?;
        Ok(map.apply(&x, &y, is_adjoint, stream.as_deref())?)
    })
}

/// Queues Y = A X, in any layouts.
#[ffi]
pub fn ashlar_operator_apply_to_columns(
    map: *const AshlarOperator,
    x: AshlarDenseView,
    y: AshlarDenseView,
    stream: *const AshlarStream,
) -> i32 {
    guard(|| {
        let map = handles::get("map", map)?;
        on_all_ranks(map.ranks(), || {
            let stream = handles::optional("stream", stream)?;
            Ok(map.apply_to_columns(&x.checked("x")?, &y.checked("y")?, stream.as_deref())?)
        })
    })
}

/// Destroys an operator's handle. Solvers that use it keep working.
#[ffi]
pub fn ashlar_operator_destroy(map: *mut AshlarOperator) -> i32 {
    guard(|| handles::destroy("map", map))
}
