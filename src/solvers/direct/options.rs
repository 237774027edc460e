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

/// How the unknowns are ordered, so that the factors stay sparse.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Reordering {
    /// Nested dissection for large meshes. Other matrices get minimum degree, unless nested dissection
    /// then proves better.
    #[default]
    Auto,
    /// COLAMD for LU, and minimum degree for symmetric factors.
    Colamd,
    /// Approximate minimum degree.
    MinimumDegree,
    /// Multilevel nested dissection.
    NestedDissection,
}

/// How to factorise. Start from the default and set fields.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct DirectSolverOptions {
    /// What is known of the matrix. Definite ones get Cholesky's factors, other symmetric ones LDL's, and the
    /// rest LU's.
    pub structure: MatrixStructure,
    /// The part that is read.
    pub view: MatrixView,
    /// How the unknowns are ordered.
    pub reordering: Reordering,
    /// A solve refines its result until the residual is at the level of rounding. If this is not 0, it goes on
    /// for up to so many steps and two more, while they help.
    pub refinement_steps: usize,
}

impl DirectSolverOptions {
    pub(super) fn view_in_effect(&self) -> MatrixView {
        match self.structure {
            MatrixStructure::General => MatrixView::Full,
            _ => self.view,
        }
    }

    /// Whether a value is conjugated across the diagonal.
    pub(super) fn is_hermitian(&self) -> bool {
        matches!(
            self.structure,
            MatrixStructure::Hermitian | MatrixStructure::HermitianPositiveDefinite
        )
    }

    pub(super) fn is_definite(&self) -> bool {
        matches!(
            self.structure,
            MatrixStructure::SymmetricPositiveDefinite | MatrixStructure::HermitianPositiveDefinite
        )
    }

    /// Whether values could lack the symmetry that was declared. Under a triangular view, only a
    /// complex diagonal can.
    pub(super) fn needs_symmetry_check(&self, is_complex: bool) -> bool {
        self.structure != MatrixStructure::General && (self.view == MatrixView::Full || is_complex)
    }
}
