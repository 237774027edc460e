//! The product of a sparse and a dense matrix, C = alpha op(A) B + beta C.
//!
//! The kernels read B by rows, so a column-major B is first copied into a workspace. They write C where it lies.

mod analysis;
mod cpu;
mod cuda;
mod plan;

use std::sync::{Arc, Mutex};

use analysis::Analysis;
use num_complex::Complex64;
pub(crate) use plan::RawSpmmPlan;
pub use plan::{SpmmOptions, SpmmPlan};

use super::spmv::Operation;
use crate::device::{Stream, Use, Work, lock};
use crate::error::Result;
use crate::matrix::{DenseView, RawDense, SparseMatrix, Storage};
use crate::scalar::Scalar;

/// Queues C = alpha op(A) B + beta C.
///
/// B and C may have either layout. C overlaps no input, and is not read when beta is zero. The matrix is checked
/// and analysed as in [`spmv`](crate::spmv).
pub fn spmm<T: Scalar>(
    matrix: &(impl SparseMatrix<T> + ?Sized),
    b: &DenseView<T>,
    c: &DenseView<T>,
    alpha: T::Sum,
    beta: T::Sum,
    operation: Operation,
    stream: Option<&Stream>,
) -> Result<()> {
    multiply(matrix.storage(), &Operands::new(b, c, alpha, beta), operation, stream)
}

pub(crate) struct Operands<'a> {
    pub b: &'a RawDense,
    pub c: &'a RawDense,
    pub alpha: Complex64,
    pub beta: Complex64,
}

impl<'a> Operands<'a> {
    fn new<T: Scalar>(b: &'a DenseView<T>, c: &'a DenseView<T>, alpha: T::Sum, beta: T::Sum) -> Self {
        Self { b: b.raw(), c: c.raw(), alpha: alpha.to_complex(), beta: beta.to_complex() }
    }

    /// Checks the arguments, and takes a turn on them and on the matrix.
    fn begin(
        &self,
        matrix: &'a Storage,
        operation: Operation,
        stream: Option<&'a Stream>,
    ) -> Result<Work<'a>> {
        let (Self { b, c, .. }, (rows, cols)) = (self, operation.dimensions(matrix));
        b.expect("b", matrix, cols, b.cols)?;
        c.expect("c", matrix, rows, b.cols)?;
        c.buffer.expect_apart("c", c.extent(), ("b", &b.buffer, b.extent()))?;
        matrix.expect_apart("c", &c.buffer, c.extent())?;
        matrix.element().expect_factor("alpha", self.alpha)?;
        matrix.element().expect_factor("beta", self.beta)?;
        let [offsets, columns, values] = matrix.reads();
        Work::begin(
            Stream::resolve(stream, matrix.device())?,
            [offsets, columns, values, Use::read(&b.buffer), Use::write(&c.buffer)],
        )
    }
}

/// The analyses that plain calls on a matrix share, one for each operation.
#[derive(Default)]
struct Cached([Mutex<Option<Arc<Analysis>>>; 3]);

pub(crate) fn multiply(
    matrix: &Storage,
    operands: &Operands<'_>,
    operation: Operation,
    stream: Option<&Stream>,
) -> Result<()> {
    let (analysis, workspace, operation) = (&mut None, &mut None, operation.on(matrix.element()));
    let work = operands.begin(matrix, operation, stream)?;
    work.forbid_capture("run a plain product, whose workspace may move; use a plan")?;
    let analysis = analysis.insert(Analysis::renew(
        &mut lock(&matrix.derived::<Cached>().0[operation as usize]),
        matrix,
        SpmmOptions { operation, allow_tf32: false },
        true,
        &work,
    )?);
    let layout = analysis.layout(operands);
    *workspace = (layout.bytes() > 0).then(|| work.stream().scratch(layout.bytes())).transpose()?;
    analysis.run(operands, layout, workspace.as_ref(), work)
}
