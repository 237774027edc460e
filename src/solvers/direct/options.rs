//! What a caller can tell the direct solver.

/// What is known of a matrix.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum MatrixStructure {
    /// Nothing. The whole matrix is read, whatever the view.
    #[default]
    General,
    /// It equals its transpose, even if it is complex.
    Symmetric,
    /// It equals its conjugate transpose.
    Hermitian,
    /// Symmetric and positive definite. For a complex matrix, whose real part is then definite.
    SymmetricPositiveDefinite,
    /// Hermitian and positive definite.
    HermitianPositiveDefinite,
}

/// The part of a symmetric or Hermitian matrix that is read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum MatrixView {
    /// All of it, which must have the declared symmetry.
    #[default]
    Full,
    /// The diagonal and what lies below it.
    Lower,
    /// The diagonal and what lies above it.
    Upper,
}

/// How LU orders a matrix's columns. Cholesky always uses approximate minimum degree.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Reordering {
    /// Approximate minimum degree where the diagonal is strong and the factors stay very sparse,
    /// and else COLAMD.
    #[default]
    Auto,
    /// COLAMD, whose fill is bounded whichever pivots are taken.
    Colamd,
}

/// How to factorise. Start from the default and set fields.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct DirectSolverOptions {
    /// What is known of the matrix. Definite ones get Cholesky's factors, and the others LU's.
    pub structure: MatrixStructure,
    /// The part that is read.
    pub view: MatrixView,
    /// How LU orders the columns.
    pub reordering: Reordering,
    /// The steps of iterative refinement that a solve may take beyond the two that it always may.
    /// It stops when they no longer help.
    pub refinement_steps: usize,
}
