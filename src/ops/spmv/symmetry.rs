//! What lets a product store one triangle.

use crate::scalar::ElementType;

/// How it is known that a matrix equals its transpose, or its conjugate transpose.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Symmetry {
    /// The values are compared, whenever they change.
    Exact,
    /// The same, but they may differ by rounding, as an assembled matrix's do.
    ToRounding,
    /// The caller vouches that it is Hermitian, to rounding. Either triangle may be read.
    Declared,
}

impl Symmetry {
    /// What a row's differences from its twins may add up to, as a share of its values.
    pub fn slack(self, element: ElementType) -> f64 {
        let is_double = matches!(element, ElementType::F64 | ElementType::ComplexF64);
        match self {
            Self::ToRounding if is_double => 4.0 * f64::EPSILON,
            Self::ToRounding => 4.0 * f64::from(f32::EPSILON),
            _ => 0.0,
        }
    }
}
