//! Triangular solves: op(A) C = alpha B, where A is one triangle of a square matrix.
//!
//! They run on canonical rows, so a matrix that lacks them, or is transposed, keeps a sorted copy
//! of itself.

mod cpu;
mod cuda;
mod substitution;

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use num_complex::Complex64;
pub(crate) use substitution::{TriangularSolve, TriangularSystem};

use super::canonical::{HostEntries, square_rows};
use super::convert::KeptRows;
use super::spmv::Operation;
use crate::device::{Access, Buffer, Context, Exposed, RawBuffer, Stream};
use crate::error::{Error, Result};
use crate::matrix::cache::{CacheSlot, Derived};
use crate::matrix::{BlockRows, DenseLayout, DenseView, RawDense, SparseMatrix, Storage};
use crate::scalar::{Scalar, with_scalar};

/// A part of a square matrix, with its diagonal.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Triangle {
    /// On and below the diagonal.
    #[default]
    Lower,
    /// On and above the diagonal.
    Upper,
}

/// What a triangle has on its diagonal.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Diagonal {
    /// The stored values.
    #[default]
    NonUnit,
    /// Ones, whatever is stored.
    Unit,
}

/// Which system a triangular solve takes from a matrix.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Triangular {
    /// The part as it is stored. The other is ignored.
    pub triangle: Triangle,
    /// Its diagonal.
    pub diagonal: Diagonal,
    /// What is then done to it.
    pub operation: Operation,
}

impl Triangular {
    /// These three choices.
    pub const fn new(triangle: Triangle, diagonal: Diagonal, operation: Operation) -> Self {
        Self {
            triangle,
            diagonal,
            operation,
        }
    }
}

/// Queues the solve of op(A) y = alpha x for y.
///
/// The first call analyses the triangle, and waits for that. Later calls reuse the analysis until
/// the offsets or columns are written, and check a stored diagonal again when the values are.
///
/// # Errors
/// [`Error::InvalidMatrix`] names the first row whose diagonal entry is needed, and is missing or
/// zero.
pub fn spsv<T: Scalar>(
    matrix: &(impl SparseMatrix<T> + ?Sized),
    x: &Buffer<T>,
    y: &Buffer<T>,
    alpha: T::Sum,
    system: Triangular,
    stream: Option<&Stream>,
) -> Result<()> {
    solve_vector(
        matrix.storage(),
        x.raw(),
        y.raw(),
        alpha.to_complex(),
        system,
        stream,
    )
}

/// Queues the solve of op(A) C = alpha B for C, under the rules of [`spsv`]. B and C may have
/// either layout.
pub fn spsm<T: Scalar>(
    matrix: &(impl SparseMatrix<T> + ?Sized),
    b: &DenseView<T>,
    c: &DenseView<T>,
    alpha: T::Sum,
    system: Triangular,
    stream: Option<&Stream>,
) -> Result<()> {
    solve(
        matrix.storage(),
        [("b", b.raw()), ("c", c.raw())],
        alpha.to_complex(),
        system,
        stream,
    )
}

pub(crate) fn solve_vector(
    matrix: &Storage,
    x: &RawBuffer,
    y: &RawBuffer,
    alpha: Complex64,
    system: Triangular,
    stream: Option<&Stream>,
) -> Result<()> {
    matrix.expect_exactly_square("matrix")?;
    let column = |name, vector: &RawBuffer| {
        vector.expect(name, matrix.device(), matrix.element(), matrix.rows())?;
        RawDense::new(vector, matrix.rows(), 1, DenseLayout::ColumnMajor, None)
    };
    solve(
        matrix,
        [("x", &column("x", x)?), ("y", &column("y", y)?)],
        alpha,
        system,
        stream,
    )
}

/// The operands come with the names of their parameters.
pub(crate) fn solve(
    matrix: &Storage,
    [(b_name, b), (c_name, c)]: [(&'static str, &RawDense); 2],
    alpha: Complex64,
    system: Triangular,
    stream: Option<&Stream>,
) -> Result<()> {
    matrix.expect_exactly_square("matrix")?;
    b.expect(b_name, matrix, matrix.rows(), b.cols)?;
    c.expect(c_name, matrix, matrix.rows(), b.cols)?;
    c.buffer
        .expect_apart(c_name, c.extent(), (b_name, &b.buffer, b.extent()))?;
    matrix.expect_apart(c_name, &c.buffer, c.extent())?;
    matrix.element().expect_factor("alpha", alpha)?;
    let accesses = matrix
        .reads()
        .into_iter()
        .chain([Access::read(&b.buffer), Access::write(&c.buffer)]);
    Context::run(Stream::resolve(stream, matrix.device())?, accesses, |cx| {
        cx.forbid_capture("run a triangular solve, whose analysis may move")?;
        with_scalar!(matrix.element(), |T| run::<T>(
            cx,
            matrix,
            b,
            c,
            Scalar::from_complex(alpha),
            system
        ))
    })
}

fn run<T: Scalar>(
    cx: &Context<'_>,
    matrix: &Storage,
    b: &RawDense,
    c: &RawDense,
    alpha: T::Sum,
    system: Triangular,
) -> Result<()> {
    let transposed = system.operation != Operation::None;
    let slots = matrix
        .cache
        .get::<[[CacheSlot<TriangleAnalysis<T>>; 2]; 2]>();
    let slot = &slots[usize::from(transposed)][system.triangle as usize];
    let analysis = slot.get(cx, matrix, Exposed::Suspect, || {
        TriangleAnalysis::new(cx, matrix, transposed, system.triangle)
    })?;
    let rows = analysis.rows.view(cx, matrix)?;
    let is_unit = system.diagonal == Diagonal::Unit;
    if !is_unit && !analysis.has_diagonal.load(Relaxed) {
        check_diagonal(cx, rows)?;
        analysis.has_diagonal.store(true, Relaxed);
    }
    let conjugates = system.operation == Operation::ConjugateTranspose;
    analysis.solve.run(
        cx,
        TriangularSystem {
            rows,
            is_unit,
            conjugates,
            alpha,
            b: b.read(cx)?,
        },
        c.write(cx)?,
    )
}

struct TriangleAnalysis<T> {
    transposed: bool,
    rows: KeptRows<T>,
    solve: TriangularSolve,
    /// Whether the present values were found to have no zero on the diagonal.
    has_diagonal: AtomicBool,
}

impl<T: Scalar> TriangleAnalysis<T> {
    fn new(
        cx: &Context<'_>,
        matrix: &Storage,
        transposed: bool,
        triangle: Triangle,
    ) -> Result<Self> {
        let rows = square_rows(cx, matrix, transposed)?;
        let is_upper = (triangle == Triangle::Upper) != transposed;
        let solve = TriangularSolve::new(cx, rows.view().pattern(), is_upper, 1)?;
        Ok(Self {
            transposed,
            rows: rows.keep(),
            solve,
            has_diagonal: AtomicBool::new(false),
        })
    }
}

impl<T: Scalar> Derived for TriangleAnalysis<T> {
    fn uses_values(&self) -> bool {
        true
    }

    fn take_values(&mut self, cx: &Context<'_>, matrix: &Storage) -> Result<()> {
        self.rows = square_rows(cx, matrix, self.transposed)?.keep();
        self.has_diagonal = AtomicBool::new(false);
        Ok(())
    }
}

fn check_diagonal<T: Scalar>(cx: &Context<'_>, rows: BlockRows<'_, T>) -> Result<()> {
    let first_bad = if cx.is_gpu() {
        cuda::first_bad_diagonal(cx, rows)?
    } else {
        cpu::first_bad_diagonal(HostEntries::new(rows))
    };
    first_bad.map_or(Ok(()), |(row, is_stored)| {
        let problem = if is_stored { "is zero" } else { "is missing" };
        Err(Error::InvalidMatrix(format!(
            "the diagonal entry of row {row} {problem}, so the triangle is singular"
        )))
    })
}
