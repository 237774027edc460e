//! What the pivots say of the matrix: its inertia and its determinant.

use num_complex::Complex64;

/// The numbers of a Hermitian matrix's eigenvalues of each sign.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Inertia {
    /// Those above zero.
    pub positive: usize,
    /// Those below zero.
    pub negative: usize,
    /// Those that are zero. A singular matrix has no factors, so this is 0.
    pub zero: usize,
}

/// A determinant, which is `sign * log.exp()`.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Determinant<T> {
    /// A number of modulus 1.
    pub sign: T,
    /// The natural logarithm of the modulus.
    pub log: f64,
}

pub(super) struct PivotSummary {
    /// It has a meaning only for a Hermitian matrix.
    pub inertia: Inertia,
    pub determinant: Determinant<Complex64>,
}

impl PivotSummary {
    /// Starts from the scaling, and from whether rows were exchanged an odd number of times.
    pub fn new(scales: impl Iterator<Item = f64>, is_odd: bool) -> Self {
        Self {
            inertia: Inertia::default(),
            determinant: Determinant {
                sign: Complex64::from(if is_odd { -1.0 } else { 1.0 }),
                log: -scales.map(f64::log2).sum::<f64>() * std::f64::consts::LN_2,
            },
        }
    }

    pub fn add(&mut self, pivot: Complex64) {
        self.multiply(pivot);
        self.count(pivot.re);
    }

    /// Adds a 2x2 pivot, given its first entry and its determinant.
    pub fn add_pair(&mut self, first: Complex64, determinant: Complex64) {
        self.multiply(determinant);
        let sign = first.re.signum();
        self.count(sign);
        self.count(sign * determinant.re);
    }

    fn multiply(&mut self, factor: Complex64) {
        let product = self.determinant.sign * (factor / factor.norm());
        self.determinant.sign = product / product.norm();
        self.determinant.log += factor.norm().ln();
    }

    fn count(&mut self, eigenvalue: f64) {
        match eigenvalue > 0.0 {
            true => self.inertia.positive += 1,
            false => self.inertia.negative += 1,
        }
    }
}
