//! The product of two dense matrices at the stored positions of a sparse one, C = alpha A B + beta C.
//!
//! The kernels read A by rows and B by columns, so an operand in the other layout is first copied into a workspace.

mod cpu;
mod cuda;

use num_complex::Complex64;

use super::dense::{RowAccess, VECTOR};
use crate::device::{Stream, Use, Work};
use crate::error::Result;
use crate::matrix::{DenseView, Format, RawDense, SparseMatrix, Storage, check};
use crate::scalar::Scalar;

/// Queues the setting of each stored `c(i, j)` to `alpha (a b)(i, j) + beta c(i, j)`.
///
/// A and B may have either layout, and C any format. Its values are not read when beta is zero. Its first use
/// checks it, and waits for that.
pub fn sddmm<T: Scalar>(
    a: &DenseView<T>,
    b: &DenseView<T>,
    c: &(impl SparseMatrix<T> + ?Sized),
    alpha: T::Sum,
    beta: T::Sum,
    stream: Option<&Stream>,
) -> Result<()> {
    sample(a.raw(), b.raw(), c.storage(), [alpha, beta].map(Scalar::to_complex), stream)
}

/// One run. For each stored row and each stored column of C there are `k` contiguous values.
struct Samples<'a> {
    c: &'a Storage,
    /// The address and the stride of the rows' values, and of the columns'.
    lines: [(usize, usize); 2],
    k: usize,
    factors: [Complex64; 2],
}

pub(crate) fn sample(
    a: &RawDense,
    b: &RawDense,
    c: &Storage,
    factors: [Complex64; 2],
    stream: Option<&Stream>,
) -> Result<()> {
    let (element, k, workspace) = (c.element(), a.cols, &mut None);
    a.expect("a", c, c.rows(), k)?;
    b.expect("b", c, k, c.cols())?;
    c.expect_apart("a", &a.buffer, a.extent())?;
    c.expect_apart("b", &b.buffer, b.extent())?;
    element.expect_factor("alpha", factors[0])?;
    element.expect_factor("beta", factors[1])?;
    let [offsets, columns, _] = c.reads();
    let mut work = Work::begin(
        Stream::resolve(stream, c.device())?,
        [offsets, columns, Use::write(&c.values), Use::read(&a.buffer), Use::read(&b.buffer)],
    )?;
    work.forbid_capture("run a plain product, whose workspace may move")?;
    check::survey(c, &work)?;

    let turned = b.transposed();
    let operands = if c.format == Format::Csc { [&turned, a] } else { [a, &turned] };
    let wide = work.queue().is_some() && (k * element.size()).is_multiple_of(VECTOR);
    let [rows, columns] = operands.map(|dense| RowAccess::new(dense, wide));
    if rows.bytes + columns.bytes > 0 {
        *workspace = Some(work.stream().scratch(rows.bytes + columns.bytes)?);
    }
    let workspace = workspace.as_ref();
    workspace.map_or(Ok(()), |workspace| work.add_private(Use::write(workspace)))?;
    // SAFETY: the pattern and the operands are checked, and the turn covers them and the workspace.
    unsafe {
        let lines = [
            (rows.prepare(operands[0], workspace, 0, &work)?, rows.stride),
            (columns.prepare(operands[1], workspace, rows.bytes, &work)?, columns.stride),
        ];
        let samples = Samples { c, lines, k, factors };
        match work.queue() {
            Some(queue) => cuda::run(&samples, wide, queue)?,
            None => cpu::run(&samples),
        }
    }
    work.finish()
}
