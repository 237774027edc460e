//! The product of a sparse matrix and a vector: y = alpha op(A) x + beta y.
//!
//! x has at least as many elements as op(A) has columns and y at least as many as it has rows; the rest are
//! not touched. y overlaps neither x nor A. With beta zero, y is not read. The order of every sum depends
//! on the matrix's pattern alone, so one device gives the same bits every time.

mod analysis;
mod cpu;
mod cuda;
mod measure;
mod operator;
mod options;
mod plan;
mod policy;
mod select;
mod tiling;

use std::sync::{Arc, Mutex};

use num_complex::Complex64;

use analysis::Analysis;
pub(crate) use operator::Operator;
pub use options::{Operation, SpmvAlgorithm, SpmvOptions};
pub(crate) use plan::RawPlan;
pub use plan::SpmvPlan;
pub use policy::{BlockScanAlgorithm, CacheLoadModifier, MergePathPolicy};

use crate::device::{Buffer, RawBuffer, Stream, Use, Work, lock};
use crate::error::Result;
use crate::matrix::{SparseMatrix, Storage};
use crate::scalar::Scalar;

/// Queues y = alpha op(A) x + beta y.
///
/// The first call checks and analyses the matrix, and waits for that. Later calls reuse the analysis
/// until the offsets or columns are written; if those are [exposed](Buffer::expose), every call repeats it.
/// Where the product runs against the stored order, as a transposed one on CSR or any on COO does, the
/// matrix keeps a sorted copy of itself for that.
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
    multiply(matrix.storage(), &Operands::new(x, y, alpha, beta), operation, stream)
}

/// The dense side of a product, with its element type erased.
pub(crate) struct Operands<'a> {
    pub x: &'a RawBuffer,
    pub y: &'a RawBuffer,
    pub alpha: Complex64,
    pub beta: Complex64,
}

impl<'a> Operands<'a> {
    fn new<T: Scalar>(x: &'a Buffer<T>, y: &'a Buffer<T>, alpha: T::Sum, beta: T::Sum) -> Self {
        Self { x: x.raw(), y: y.raw(), alpha: alpha.to_complex(), beta: beta.to_complex() }
    }

    /// Checks the arguments, and takes a turn on them and on the matrix.
    fn begin(
        &self,
        matrix: &'a Storage,
        operation: Operation,
        stream: Option<&'a Stream>,
    ) -> Result<Work<'a>> {
        let (device, element) = (matrix.device(), matrix.element());
        let (rows, cols) = operation.dimensions(matrix);
        self.x.expect("x", device, element, cols)?;
        self.y.expect("y", device, element, rows)?;
        self.y.expect_apart("y", rows, ("x", self.x, cols))?;
        matrix.expect_apart("y", self.y, rows)?;
        element.expect_factor("alpha", self.alpha)?;
        element.expect_factor("beta", self.beta)?;
        let [offsets, columns, values, x] =
            [&matrix.offsets, &matrix.columns, &matrix.values, self.x].map(Use::read);
        Work::begin(Stream::resolve(stream, device)?, [offsets, columns, values, x, Use::write(self.y)])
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
    let operation = operation.on(matrix.element());
    let (analysis, workspace);
    let work = operands.begin(matrix, operation, stream)?;
    work.forbid_capture("run a plain product, whose workspace may move; use a plan")?;
    analysis = {
        let cached = matrix.derived::<Cached>();
        let mut cached = lock(&cached.0[operation as usize]);
        let current = match cached.take() {
            Some(analysis) if analysis.values.is_current(matrix) && !matrix.pattern_is_exposed() => {
                analysis.values.update(matrix, matrix.values.is_exposed(), &work)?;
                analysis
            }
            stale => {
                let options = SpmvOptions { operation, repack: false, ..SpmvOptions::default() };
                Arc::new(Analysis::new(matrix, &options, &work, stale.and_then(Arc::into_inner))?)
            }
        };
        Arc::clone(cached.insert(current))
    };
    workspace = analysis.workspace_bytes().map(|bytes| work.stream().scratch(bytes)).transpose()?;
    analysis.run(operands, workspace.as_ref(), work)
}
