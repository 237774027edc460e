//! The product of a sparse matrix and a vector: y = alpha op(A) x + beta y.
//!
//! x has at least as many elements as op(A) has columns and y at least as many as it has rows; the
//! rest are not touched. y overlaps neither x nor A. With beta zero, y is not read. The order of
//! every sum depends on the matrix's pattern and, in a plan, on its symmetry. So one device gives
//! the same bits every time.

mod analysis;
mod cpu;
mod cuda;
mod measure;
mod options;
mod plan;
mod planned;
mod policy;
mod select;
mod subdomains;
mod symmetry;
mod tiling;

use num_complex::Complex64;
use num_traits::{One, Zero};

pub(crate) use analysis::SpmvAnalysis;
pub use options::{Operation, SpmvAlgorithm, SpmvOptions};
pub(crate) use plan::RawPlan;
pub use plan::SpmvPlan;
pub use policy::{BlockScanAlgorithm, CacheLoadModifier, MergePathPolicy};
pub(crate) use subdomains::Subdomains;
pub(crate) use symmetry::Symmetry;

use crate::device::cpu::simd::SimdScalar;
use crate::device::{Access, Buffer, Context, Exposed, RawBuffer, Stream, View, ViewMut};
use crate::error::Result;
use crate::matrix::cache::CacheSlot;
use crate::matrix::{SparseMatrix, Storage};
use crate::scalar::{Scalar, with_scalar};

/// Queues y = alpha op(A) x + beta y.
///
/// The first call checks and analyses the matrix, and waits for that. Later calls reuse the
/// analysis until the offsets or columns are written; if those are [exposed](Buffer::expose), every
/// call repeats it. Where the product runs against the stored order, as a transposed one on CSR or
/// any on COO does, the matrix keeps a sorted copy of itself for that.
///
/// # Errors
/// When x or y is too short or on another device, y overlaps an input, or the matrix is malformed.
pub fn spmv<T: Scalar>(
    matrix: &(impl SparseMatrix<T> + ?Sized),
    x: &Buffer<T>,
    y: &Buffer<T>,
    alpha: T::Sum,
    beta: T::Sum,
    operation: Operation,
    stream: Option<&Stream>,
) -> Result<()> {
    multiply(
        matrix.storage(),
        &Operands::new(x, y, alpha, beta),
        operation,
        stream,
    )
}

/// The dense operands of a product.
pub(crate) struct Vectors<'a, T: Scalar> {
    pub x: View<'a, T>,
    pub y: ViewMut<'a, T>,
    pub alpha: T::Sum,
    pub beta: T::Sum,
}

impl<'a, T: Scalar> Vectors<'a, T> {
    /// For y = A x.
    pub fn plain(x: View<'a, T>, y: ViewMut<'a, T>) -> Self {
        Self {
            x,
            y,
            alpha: One::one(),
            beta: Zero::zero(),
        }
    }
}

/// The same as the caller gives them, with the element type erased.
pub(crate) struct Operands<'a> {
    pub x: &'a RawBuffer,
    pub y: &'a RawBuffer,
    pub alpha: Complex64,
    pub beta: Complex64,
}

impl<'a> Operands<'a> {
    fn new<T: Scalar>(x: &'a Buffer<T>, y: &'a Buffer<T>, alpha: T::Sum, beta: T::Sum) -> Self {
        Self {
            x: x.raw(),
            y: y.raw(),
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
        let device = matrix.device();
        let element = matrix.element();
        let (rows, cols) = operation.dimensions(matrix);
        self.x.expect("x", device, element, cols)?;
        self.y.expect("y", device, element, rows)?;
        self.y.expect_apart("y", rows, ("x", self.x, cols))?;
        matrix.expect_apart("y", self.y, rows)?;
        element.expect_factor("alpha", self.alpha)?;
        element.expect_factor("beta", self.beta)?;
        let accesses = matrix
            .reads()
            .into_iter()
            .chain([Access::read(self.x), Access::write(self.y)]);
        Context::run(Stream::resolve(stream, device)?, accesses, |cx| body(cx))
    }

    fn typed<'c, T: Scalar>(
        &self,
        cx: &'c Context<'_>,
        matrix: &Storage,
        operation: Operation,
    ) -> Result<Vectors<'c, T>> {
        let (rows, cols) = operation.dimensions(matrix);
        let [alpha, beta] = [self.alpha, self.beta].map(Scalar::from_complex);
        Ok(Vectors {
            x: cx.read(self.x, cols)?,
            y: cx.write(self.y, rows)?,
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
    operands.run(matrix, operation, stream, |cx| {
        cx.forbid_capture("run a plain product, whose workspace may move; use a plan")?;
        with_scalar!(matrix.element(), |T| multiply_views::<T>(
            cx,
            matrix,
            operands.typed(cx, matrix, operation)?,
            operation
        ))
    })
}

/// The product on the analysis that plain calls share.
pub(crate) fn multiply_views<T: SimdScalar>(
    cx: &Context<'_>,
    matrix: &Storage,
    vectors: Vectors<'_, T>,
    operation: Operation,
) -> Result<()> {
    let operation = operation.on(T::TYPE);
    let stored = matrix.view(cx)?;
    let slots = matrix.cache.get::<[CacheSlot<SpmvAnalysis<T>>; 3]>();
    let analysis = slots[operation as usize].get(cx, matrix, Exposed::Suspect, || {
        let options = SpmvOptions {
            operation,
            repack: false,
            ..SpmvOptions::default()
        };
        SpmvAnalysis::new(cx, matrix.format, stored, &options)
    })?;
    analysis.run_on_scratch(cx, stored, vectors)
}
