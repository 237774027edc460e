//! The operator that Rust callers hold.

use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use super::{Callback, Dimensions, RawOperator, callback_operator};
use crate::device::{Buffer, Device, RawBuffer, Stream};
use crate::error::{Error, Result};
use crate::matrix::{DenseView, SparseMatrix};
use crate::scalar::Scalar;

/// What an operator's callback returns. An [`Error`] reaches the caller as it is, and any other
/// within [`Error::Callback`].
pub type CallbackResult = Result<(), Box<dyn std::error::Error + Send + Sync>>;

/// A linear map in single or double precision: a matrix, a callback, or the inverse that a solver
/// applies. It can be the matrix or the preconditioner of an [`IterativeSolver`](crate::IterativeSolver).
///
/// It keeps alive what it was made from. A clone is the same operator.
#[derive(Clone)]
pub struct LinearOperator<T> {
    raw: Arc<RawOperator>,
    element: PhantomData<T>,
}

impl<T: Scalar> LinearOperator<T> {
    /// The product with a matrix, whatever values that has when it is applied.
    pub fn from_matrix(matrix: &(impl SparseMatrix<T> + ?Sized)) -> Result<Self> {
        RawOperator::from_matrix(Arc::clone(matrix.storage())).map(Self::from_raw)
    }

    /// `apply(x, y, stream)` must write all of y = A x, on the thread of the call that uses it.
    ///
    /// It may call any part of the library, or queue kernels of its own on the stream, and need not
    /// wait for them. It cannot use the solver that calls it, or that solver's x, or write what that
    /// solver reads. A solver gives it finite vectors only. If it fails then so does the solve,
    /// which leaves its x as it was.
    pub fn from_fn(
        device: Device,
        rows: usize,
        cols: usize,
        apply: impl Fn(&Buffer<T>, &Buffer<T>, &Stream) -> CallbackResult + Send + Sync + 'static,
    ) -> Result<Self> {
        let dimensions = Dimensions {
            device,
            element: T::TYPE,
            rows,
            cols,
        };
        callback_operator(dimensions, erased(apply), None).map(Self::from_raw)
    }

    /// The same, with a second callback for the conjugate transpose.
    pub fn from_fns(
        device: Device,
        rows: usize,
        cols: usize,
        apply: impl Fn(&Buffer<T>, &Buffer<T>, &Stream) -> CallbackResult + Send + Sync + 'static,
        apply_adjoint: impl Fn(&Buffer<T>, &Buffer<T>, &Stream) -> CallbackResult
        + Send
        + Sync
        + 'static,
    ) -> Result<Self> {
        let dimensions = Dimensions {
            device,
            element: T::TYPE,
            rows,
            cols,
        };
        callback_operator(dimensions, erased(apply), Some(erased(apply_adjoint)))
            .map(Self::from_raw)
    }

    /// The length of a result.
    pub fn rows(&self) -> usize {
        self.raw.dimensions.rows
    }

    /// The length of an input.
    pub fn cols(&self) -> usize {
        self.raw.dimensions.cols
    }

    /// The device of its vectors.
    pub fn device(&self) -> Device {
        self.raw.dimensions.device
    }

    /// Queues y = A x. The lengths must match exactly.
    pub fn apply(&self, x: &Buffer<T>, y: &Buffer<T>, stream: Option<&Stream>) -> Result<()> {
        self.raw.apply(x.raw(), y.raw(), false, stream)
    }

    /// Queues y = A* x, with the conjugate transpose.
    ///
    /// # Errors
    /// [`Error::Unsupported`] for an iterative solver's inverse, and for a callback that was given no adjoint.
    pub fn apply_adjoint(
        &self,
        x: &Buffer<T>,
        y: &Buffer<T>,
        stream: Option<&Stream>,
    ) -> Result<()> {
        self.raw.apply(x.raw(), y.raw(), true, stream)
    }

    /// Queues Y = A X, in any layouts.
    pub fn apply_to_columns(
        &self,
        x: &DenseView<T>,
        y: &DenseView<T>,
        stream: Option<&Stream>,
    ) -> Result<()> {
        self.raw.apply_to_columns(x.raw(), y.raw(), stream)
    }

    pub(crate) fn from_raw(raw: RawOperator) -> Self {
        Self::from_shared(Arc::new(raw))
    }

    pub(crate) fn from_shared(raw: Arc<RawOperator>) -> Self {
        Self {
            raw,
            element: PhantomData,
        }
    }

    pub(crate) fn raw(&self) -> &Arc<RawOperator> {
        &self.raw
    }
}

fn erased<T: Scalar>(
    callback: impl Fn(&Buffer<T>, &Buffer<T>, &Stream) -> CallbackResult + Send + Sync + 'static,
) -> Callback {
    Arc::new(move |x: &RawBuffer, y: &RawBuffer, stream: &Stream| {
        let [x, y] = [x, y].map(|buffer| Buffer::from_raw(buffer.clone()));
        callback(&x, &y, stream)
            .map_err(|error| error.downcast().map_or_else(Error::Callback, |own| *own))
    })
}

impl<T> fmt::Debug for LinearOperator<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "LinearOperator({:?})", self.raw)
    }
}
