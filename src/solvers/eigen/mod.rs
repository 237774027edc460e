//! Eigenpairs of Hermitian problems K x = l M x, and the largest singular triplets.
//!
//! The work is in double precision, whatever the matrix's. One device gives the same bits every time.

// Start with choice.rs, which runs the methods.
mod accuracy;
mod choice;
mod lanczos;
mod lobpcg;
mod orthogonal;
mod pencil;
mod probes;
mod raw;
mod restarts;
mod results;
mod search;
mod shift_invert;
mod shifted_factors;
mod space;
mod svd;
mod whole_space;

use std::sync::Arc;

pub(crate) use raw::{DEFAULT_MAX_ITERATIONS, Request};
pub(crate) use results::RawSpectrum;

use super::krylov::SolveStatus;
use super::monitor::SolveProgress;
use crate::device::Stream;
use crate::error::Result;
use crate::matrix::{DenseView, SparseMatrix};
use crate::operator::LinearOperator;
use crate::scalar::Scalar;

/// The part of the spectrum to find.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Wanted {
    /// The values furthest to the left.
    Lowest,
    /// The values furthest to the right.
    Highest,
    /// The values nearest to this shift, on either side. They need matrices, not callbacks.
    Nearest(f64),
}

/// How far to go, and what may help. Start from the default and set fields.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct EigenOptions<T: Scalar> {
    /// The largest relative residual that counts as converged. By default 1e-6, or 1e-3 in single precision.
    pub tolerance: Option<f64>,
    /// Each applies an operator to a block of vectors. By default 10,000.
    pub max_iterations: usize,
    /// A definite operator for LOBPCG, which is then the only method. For the lowest values it approximates the
    /// inverse of the matrix.
    pub preconditioner: Option<LinearOperator<T>>,
    /// Columns near the wanted eigenvectors, or the right singular vectors.
    pub guess: Option<DenseView<T>>,
    /// For the lowest values, if multigrid is chosen. See [`MultigridOptions`](crate::MultigridOptions).
    pub near_null_space: Option<DenseView<T>>,
}

impl<T: Scalar> Default for EigenOptions<T> {
    fn default() -> Self {
        Self {
            tolerance: None,
            max_iterations: DEFAULT_MAX_ITERATIONS,
            preconditioner: None,
            guess: None,
            near_null_space: None,
        }
    }
}

/// Eigenpairs. If they have not converged, they are the best that were found.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct EigenResult<T: Scalar> {
    /// Rising.
    pub values: Vec<f64>,
    /// The true |K x - l M x| / |l M x| of each. For a value that is zero but for rounding, the largest takes the
    /// place of l, or if all are zero in double precision the size of the matrix's rows does.
    pub residuals: Vec<f64>,
    /// A column for each, on the matrix's device. They are orthonormal under the mass.
    pub vectors: DenseView<T>,
    /// Why the work stopped.
    pub status: SolveStatus,
    /// Over all methods.
    pub iterations: usize,
    /// The methods that ran and how they ended, for people to read.
    pub description: String,
}

/// Singular triplets, with A V = U S. If they have not converged, they are the best that were found.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SvdResult<T: Scalar> {
    /// Falling.
    pub values: Vec<f64>,
    /// The larger of the true |A v - s u| and |A* u - s v|, over s, or for a zero over the largest value.
    pub residuals: Vec<f64>,
    /// The left vectors, as orthonormal columns on the matrix's device.
    pub u: DenseView<T>,
    /// The right vectors, in the same way.
    pub v: DenseView<T>,
    /// Why the work stopped.
    pub status: SolveStatus,
    /// Each applies the matrix and its adjoint to a block of vectors.
    pub iterations: usize,
    /// How the work ended, for people to read.
    pub description: String,
}

impl<T: Scalar> EigenResult<T> {
    /// Whether every residual meets the tolerance.
    pub fn converged(&self) -> bool {
        self.status == SolveStatus::Converged
    }
}

impl<T: Scalar> SvdResult<T> {
    /// Whether every residual meets the tolerance.
    pub fn converged(&self) -> bool {
        self.status == SolveStatus::Converged
    }
}

/// The `count` lowest eigenpairs, such as the first modes of a structure.
///
/// # Errors
/// The matrix and any mass must be Hermitian, and the mass semidefinite. Not converging is no error: look at the
/// result's status.
pub fn lowest<T: Scalar>(
    matrix: &(impl SparseMatrix<T> + ?Sized),
    count: usize,
    mass: Option<&dyn SparseMatrix<T>>,
    options: &EigenOptions<T>,
    stream: Option<&Stream>,
) -> Result<EigenResult<T>> {
    of_matrices(matrix, (Wanted::Lowest, count), mass, options, stream)
}

/// The same for the highest. A mass must be definite.
pub fn highest<T: Scalar>(
    matrix: &(impl SparseMatrix<T> + ?Sized),
    count: usize,
    mass: Option<&dyn SparseMatrix<T>>,
    options: &EigenOptions<T>,
    stream: Option<&Stream>,
) -> Result<EigenResult<T>> {
    of_matrices(matrix, (Wanted::Highest, count), mass, options, stream)
}

/// The same for those nearest to a shift, which may be an eigenvalue itself.
pub fn nearest<T: Scalar>(
    matrix: &(impl SparseMatrix<T> + ?Sized),
    shift: f64,
    count: usize,
    mass: Option<&dyn SparseMatrix<T>>,
    options: &EigenOptions<T>,
    stream: Option<&Stream>,
) -> Result<EigenResult<T>> {
    of_matrices(
        matrix,
        (Wanted::Nearest(shift), count),
        mass,
        options,
        stream,
    )
}

fn of_matrices<T: Scalar>(
    matrix: &(impl SparseMatrix<T> + ?Sized),
    (wanted, count): (Wanted, usize),
    mass: Option<&dyn SparseMatrix<T>>,
    options: &EigenOptions<T>,
    stream: Option<&Stream>,
) -> Result<EigenResult<T>> {
    let matrix = LinearOperator::from_matrix(matrix)?;
    let mass = mass.map(LinearOperator::from_matrix).transpose()?;
    pairs_of_operator(&matrix, wanted, count, mass.as_ref(), options, None, stream)
}

/// Any of those three for operators, with progress. Operators that were made from matrices count as matrices.
pub fn pairs_of_operator<T: Scalar>(
    matrix: &LinearOperator<T>,
    wanted: Wanted,
    count: usize,
    mass: Option<&LinearOperator<T>>,
    options: &EigenOptions<T>,
    progress: Option<SolveProgress<'_>>,
    stream: Option<&Stream>,
) -> Result<EigenResult<T>> {
    let request = options.request(matrix, count, stream);
    let found = request.eigenpairs(wanted, mass.map(LinearOperator::raw), progress)?;
    Ok(EigenResult {
        values: found.values,
        residuals: found.residuals,
        vectors: DenseView::from_raw(found.vectors[0].clone()),
        status: found.status,
        iterations: found.iterations,
        description: found.description,
    })
}

/// The `count` largest singular triplets of a matrix of any shape.
pub fn svd<T: Scalar>(
    matrix: &(impl SparseMatrix<T> + ?Sized),
    count: usize,
    options: &EigenOptions<T>,
    stream: Option<&Stream>,
) -> Result<SvdResult<T>> {
    svd_of_operator(
        &LinearOperator::from_matrix(matrix)?,
        count,
        options,
        None,
        stream,
    )
}

/// The same for an operator that has an adjoint, with progress.
pub fn svd_of_operator<T: Scalar>(
    matrix: &LinearOperator<T>,
    count: usize,
    options: &EigenOptions<T>,
    progress: Option<SolveProgress<'_>>,
    stream: Option<&Stream>,
) -> Result<SvdResult<T>> {
    let found = options
        .request(matrix, count, stream)
        .singular_triplets(progress)?;
    Ok(SvdResult {
        values: found.values,
        residuals: found.residuals,
        u: DenseView::from_raw(found.vectors[svd::LEFT].clone()),
        v: DenseView::from_raw(found.vectors[svd::RIGHT].clone()),
        status: found.status,
        iterations: found.iterations,
        description: found.description,
    })
}

impl<T: Scalar> EigenOptions<T> {
    fn request<'a>(
        &self,
        matrix: &LinearOperator<T>,
        count: usize,
        stream: Option<&'a Stream>,
    ) -> Request<'a> {
        let raw = |view: &Option<DenseView<T>>| view.as_ref().map(|view| view.raw().clone());
        Request {
            matrix: Arc::clone(matrix.raw()),
            count,
            tolerance: self.tolerance,
            max_iterations: self.max_iterations,
            preconditioner: self
                .preconditioner
                .as_ref()
                .map(|own| Arc::clone(own.raw())),
            guess: raw(&self.guess),
            near_null_space: raw(&self.near_null_space),
            stream,
        }
    }
}
