//! The product of a sparse and a dense matrix, C = alpha op(A) B + beta C.
//!
//! The kernels read B by rows, so a column-major B is first copied into a workspace. They write C
//! where it lies.

mod analysis;
mod cpu;
mod cuda;
mod plan;

pub(crate) use analysis::SpmmAnalysis;
use num_complex::Complex64;
pub(crate) use plan::RawSpmmPlan;
pub use plan::{SpmmOptions, SpmmPlan};

use super::spmv::Operation;
use crate::device::{Access, Context, Exposed, Stream, View, ViewMut};
use crate::error::Result;
use crate::matrix::cache::CacheSlot;
use crate::matrix::{Dense, DenseView, RawDense, SparseMatrix, Storage};
use crate::scalar::{Scalar, with_scalar};

/// Queues C = alpha op(A) B + beta C.
///
/// B and C may have either layout. C overlaps no input, and is not read when beta is zero. The
/// matrix is checked and analysed as in [`spmv`](crate::spmv).
pub fn spmm<T: Scalar>(
    matrix: &(impl SparseMatrix<T> + ?Sized),
    b: &DenseView<T>,
    c: &DenseView<T>,
    alpha: T::Sum,
    beta: T::Sum,
    operation: Operation,
    stream: Option<&Stream>,
) -> Result<()> {
    multiply(
        matrix.storage(),
        &Operands::new(b, c, alpha, beta),
        operation,
        stream,
    )
}

/// The dense operands of a product.
struct Matrices<'a, T: Scalar> {
    b: Dense<View<'a, T>>,
    c: Dense<ViewMut<'a, T>>,
    alpha: T::Sum,
    beta: T::Sum,
}

/// The same as the caller gives them, with the element type erased.
pub(crate) struct Operands<'a> {
    pub b: &'a RawDense,
    pub c: &'a RawDense,
    pub alpha: Complex64,
    pub beta: Complex64,
}

impl<'a> Operands<'a> {
    fn new<T: Scalar>(
        b: &'a DenseView<T>,
        c: &'a DenseView<T>,
        alpha: T::Sum,
        beta: T::Sum,
    ) -> Self {
        Self {
            b: b.raw(),
            c: c.raw(),
            alpha: alpha.to_complex(),
            beta: beta.to_complex(),
        }
    }

    /// Checks the arguments, and runs `body` in a call that has locked them and the matrix.
    fn run(
        &self,
        matrix: &Storage,
        operation: Operation,
        stream: Option<&Stream>,
        body: impl FnOnce(&Context<'_>) -> Result<()>,
    ) -> Result<()> {
        let Self { b, c, .. } = self;
        let (rows, cols) = operation.dimensions(matrix);
        b.expect("b", matrix, cols, b.cols)?;
        c.expect("c", matrix, rows, b.cols)?;
        c.buffer
            .expect_apart("c", c.extent(), ("b", &b.buffer, b.extent()))?;
        matrix.expect_apart("c", &c.buffer, c.extent())?;
        matrix.element().expect_factor("alpha", self.alpha)?;
        matrix.element().expect_factor("beta", self.beta)?;
        let accesses = matrix
            .reads()
            .into_iter()
            .chain([Access::read(&b.buffer), Access::write(&c.buffer)]);
        Context::run(Stream::resolve(stream, matrix.device())?, accesses, |cx| {
            body(cx)
        })
    }

    fn typed<'c, T: Scalar>(&self, cx: &'c Context<'_>) -> Result<Matrices<'c, T>> {
        let [alpha, beta] = [self.alpha, self.beta].map(Scalar::from_complex);
        Ok(Matrices {
            b: self.b.read(cx)?,
            c: self.c.write(cx)?,
            alpha,
            beta,
        })
    }
}

pub(crate) fn multiply(
    matrix: &Storage,
    operands: &Operands<'_>,
    operation: Operation,
    stream: Option<&Stream>,
) -> Result<()> {
    let options = SpmmOptions {
        operation: operation.on(matrix.element()),
        allow_tf32: false,
    };
    operands.run(matrix, operation, stream, |cx| {
        cx.forbid_capture("run a plain product, whose workspace may move; use a plan")?;
        with_scalar!(matrix.element(), |T| {
            let slots = matrix.cache.get::<[CacheSlot<SpmmAnalysis<T>>; 3]>();
            let slot = &slots[options.operation as usize];
            let analysis = slot.get(cx, matrix, Exposed::Suspect, || {
                SpmmAnalysis::new(cx, matrix, options)
            })?;
            let matrices = operands.typed(cx)?;
            let layout = analysis.layout(matrices.b);
            analysis.run(
                cx,
                matrix,
                matrices,
                layout,
                cx.scratch(layout.bytes())?.view_mut(),
            )
        })
    })
}
