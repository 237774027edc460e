//! What a caller can ask of a product.

use super::policy::MergePathPolicy;
use crate::matrix::{Format, Storage};
use crate::primitives::segments::CsrLightKernel;
use crate::scalar::ElementType;

/// What is done to a matrix before it multiplies.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Operation {
    /// The matrix as it is.
    #[default]
    None,
    /// The transpose.
    Transpose,
    /// The conjugate transpose.
    ConjugateTranspose,
}

impl Operation {
    /// The rows and columns of a matrix after this.
    pub(crate) fn dimensions(self, matrix: &Storage) -> (usize, usize) {
        if self == Self::None {
            (matrix.rows(), matrix.cols())
        } else {
            (matrix.cols(), matrix.rows())
        }
    }

    /// On real numbers the two transposes are one, and share a copy.
    pub(crate) fn on(self, element: ElementType) -> Self {
        if self == Self::None || element.is_complex() {
            self
        } else {
            Self::Transpose
        }
    }
}

/// How a product's work is shared out. All but `Auto` need 1x1 blocks, and never repack.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum SpmvAlgorithm {
    /// Chosen from the matrix's row and column statistics.
    #[default]
    Auto,
    /// Equal stretches of the merge path.
    MergePath(MergePathPolicy),
    /// A group of threads on each row. An automatic mapping is fitted to the matrix.
    Light(CsrLightKernel),
}

/// How a plan is to multiply. Start from the default and set fields.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SpmvOptions {
    /// How the work is shared out.
    pub algorithm: SpmvAlgorithm,
    /// What is done to the matrix first.
    pub operation: Operation,
    /// Whether the plan may keep a lossless copy that is faster to multiply. It may, by default.
    pub repack: bool,
    /// Whether `Auto` times its candidates and takes the fastest. Two such plans may then differ in
    /// the last bits of their results.
    pub measure: bool,
    /// Vouches that the matrix is symmetric, or Hermitian if it is complex, at least to rounding.
    /// Both triangles are stored, and the plan may read either. Exact symmetry is found without it.
    pub symmetric: bool,
}

impl SpmvOptions {
    /// A matrix that is declared Hermitian is its own conjugate transpose. So this gives the
    /// operation that runs along the stored rows, where one is equivalent.
    pub(super) fn without_needless_transpose(&self, matrix: &Storage) -> Self {
        let is_complex = matrix.element().is_complex();
        let operation = match matrix.format {
            _ if !self.symmetric => self.operation,
            Format::Csc if is_complex => self.operation,
            Format::Csc => Operation::Transpose,
            _ if is_complex && self.operation == Operation::Transpose => self.operation,
            _ => Operation::None,
        };
        Self {
            operation,
            ..self.clone()
        }
    }
}

impl Default for SpmvOptions {
    fn default() -> Self {
        Self {
            algorithm: SpmvAlgorithm::Auto,
            operation: Operation::None,
            repack: true,
            measure: false,
            symmetric: false,
        }
    }
}
