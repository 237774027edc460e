//! Triangular solves: op(A) C = alpha B, where A is one triangle of a square matrix.
//!
//! They run on canonical rows, so a matrix that lacks them, or is transposed, keeps a sorted copy of itself.

mod cpu;
mod cuda;
mod sweep;

use std::sync::{Arc, Mutex};

use num_complex::Complex64;
pub(crate) use sweep::{Sweep, System};

use super::canonical::Canonical;
use super::spmv::Operation;
use crate::device::{Buffer, RawBuffer, Stream, Use, Work, lock};
use crate::error::{Error, Result};
use crate::matrix::{DenseLayout, DenseView, RawDense, SparseMatrix, Storage};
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
        Self { triangle, diagonal, operation }
    }
}

/// Queues the solve of op(A) y = alpha x for y.
///
/// The first call analyses the triangle, and waits for that. Later calls reuse the analysis until the offsets or
/// columns are written, and check a stored diagonal again when the values are.
///
/// # Errors
/// [`Error::InvalidMatrix`] names the first row whose diagonal entry is needed, and is missing or zero.
pub fn spsv<T: Scalar>(
    matrix: &(impl SparseMatrix<T> + ?Sized),
    x: &Buffer<T>,
    y: &Buffer<T>,
    alpha: T::Sum,
    system: Triangular,
    stream: Option<&Stream>,
) -> Result<()> {
    solve_vector(matrix.storage(), x.raw(), y.raw(), alpha.to_complex(), system, stream)
}

/// Queues the solve of op(A) C = alpha B for C, under the rules of [`spsv`]. B and C may have either layout.
pub fn spsm<T: Scalar>(
    matrix: &(impl SparseMatrix<T> + ?Sized),
    b: &DenseView<T>,
    c: &DenseView<T>,
    alpha: T::Sum,
    system: Triangular,
    stream: Option<&Stream>,
) -> Result<()> {
    solve(matrix.storage(), [("b", b.raw()), ("c", c.raw())], alpha.to_complex(), system, stream)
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
    solve(matrix, [("x", &column("x", x)?), ("y", &column("y", y)?)], alpha, system, stream)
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
    c.buffer.expect_apart(c_name, c.extent(), (b_name, &b.buffer, b.extent()))?;
    matrix.expect_apart(c_name, &c.buffer, c.extent())?;
    matrix.element().expect_factor("alpha", alpha)?;
    let (analysis, tickets);
    let [offsets, columns, values] = matrix.reads();
    let mut work = Work::begin(
        Stream::resolve(stream, matrix.device())?,
        [offsets, columns, values, Use::read(&b.buffer), Use::write(&c.buffer)],
    )?;
    work.forbid_capture("run a triangular solve, whose analysis may move")?;
    analysis = Analysis::current(matrix, system, &work)?;
    tickets = work.stream().scratch(Sweep::TICKET_BYTES)?;
    work.add_private(Use::read(&analysis.token))?;
    if work.queue().is_some() {
        work.add_private(Use::write(&tickets))?;
    }
    let (is_unit, conjugates) =
        (system.diagonal == Diagonal::Unit, system.operation == Operation::ConjugateTranspose);
    // SAFETY: the operands and the diagonal are checked, and the turn covers everything.
    unsafe {
        analysis.sweep.run(
            &System { rows: &analysis.rows, is_unit, conjugates, alpha, b, c },
            &tickets,
            &work,
        )?
    };
    work.finish()
}

/// The analyses that calls on a matrix share, by transposition and then triangle.
#[derive(Default)]
struct Cached([[Mutex<Option<Arc<Analysis>>>; 2]; 2]);

#[derive(Clone)]
struct Analysis {
    /// Stands for the other buffers in a turn. It is dropped first, which waits for every run that uses them.
    token: RawBuffer,
    rows: Canonical,
    sweep: Arc<Sweep>,
    pattern_version: [u64; 2],
    values_version: u64,
    has_diagonal: bool,
}

impl Analysis {
    fn current(matrix: &Storage, system: Triangular, work: &Work<'_>) -> Result<Arc<Self>> {
        let (transposed, cached) = (system.operation != Operation::None, matrix.derived::<Cached>());
        let mut kept = lock(&cached.0[usize::from(transposed)][system.triangle as usize]);
        let (pattern_version, values_version) = (matrix.pattern_version(), matrix.values.writes());
        let same_pattern = kept
            .take()
            .filter(|kept| kept.pattern_version == pattern_version && !matrix.pattern_is_exposed());
        let analysis = kept.insert(match same_pattern {
            Some(same) if same.values_version == values_version && !matrix.values.is_exposed() => same,
            earlier => {
                let sweep = earlier.map(|earlier| Arc::clone(&earlier.sweep));
                let (rows, is_upper) = (
                    Canonical::of(matrix, transposed, work)?,
                    (system.triangle == Triangle::Upper) != transposed,
                );
                let sweep = sweep.map_or_else(|| Sweep::new(&rows, is_upper, 1, work).map(Arc::new), Ok)?;
                let token = RawBuffer::token(matrix.device())?;
                Arc::new(Self { token, rows, sweep, pattern_version, values_version, has_diagonal: false })
            }
        });
        if system.diagonal == Diagonal::NonUnit && !analysis.has_diagonal {
            check_diagonal(&analysis.rows, work)?;
            Arc::make_mut(analysis).has_diagonal = true;
        }
        Ok(Arc::clone(analysis))
    }
}

fn check_diagonal(rows: &Canonical, work: &Work<'_>) -> Result<()> {
    let first_bad = match work.queue() {
        Some(queue) => cuda::first_bad_diagonal(rows, work, queue)?,
        // SAFETY: the turn is on the CPU.
        None => unsafe {
            with_scalar!(rows.values.element(), T => cpu::first_bad_diagonal(rows.on_host::<T>()))
        },
    };
    first_bad.map_or(Ok(()), |(row, is_stored)| {
        let problem = if is_stored { "is zero" } else { "is missing" };
        Err(Error::InvalidMatrix(format!(
            "the diagonal entry of row {row} {problem}, so the triangle is singular"
        )))
    })
}
