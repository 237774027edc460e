//! What the fused operations take.

use crate::device::{View, ViewMut};
use crate::scalar::Scalar;
use crate::solvers::krylov::scalars::Ratio;

/// y = c0 y + c1 u + c2 v, built up term by term.
pub(in crate::solvers::krylov) struct Update<'y, 'terms, T> {
    pub(super) y: ViewMut<'y, T>,
    /// u and v. The terms that are not used are absent.
    pub(super) terms: [View<'terms, T>; 2],
    pub(super) coefficients: [Ratio; 3],
}

impl<'y, 'terms, T: Scalar> Update<'y, 'terms, T> {
    /// y = y.
    pub fn of(y: &'y mut ViewMut<'_, T>) -> Self {
        Self::scaling(y, Ratio::ONE)
    }

    /// y = factor y. With [`Ratio::ZERO`], y is not read.
    pub fn scaling(y: &'y mut ViewMut<'_, T>, factor: Ratio) -> Self {
        Self {
            y: y.by_ref(),
            terms: Default::default(),
            coefficients: [factor, Ratio::ZERO, Ratio::ZERO],
        }
    }

    /// Adds factor x.
    pub fn plus(mut self, factor: Ratio, x: impl Into<View<'terms, T>>) -> Self {
        let free = self
            .terms
            .iter()
            .position(|term| term.present().is_none())
            .expect("an update has two terms");
        self.terms[free] = x.into();
        self.coefficients[1 + free] = factor;
        self
    }

    /// Lends the update out, so that its result can be used afterwards.
    pub fn by_ref(&mut self) -> Update<'_, 'terms, T> {
        Update {
            y: self.y.by_ref(),
            terms: self.terms,
            coefficients: self.coefficients,
        }
    }

    pub fn into_result(self) -> View<'y, T> {
        self.y.into_view()
    }
}

/// What else an update does while it has y at hand. The default is nothing.
#[derive(Default)]
pub(in crate::solvers::krylov) struct Extras<'a, T> {
    /// It forms z = diagonal y, element by element. Without a diagonal, z is y.
    pub diagonal: View<'a, T>,
    /// Where it stores z.
    pub scaled: ViewMut<'a, T>,
    /// Whether it sums <y, y>, and <other, z>.
    pub has_sums: bool,
    /// Without it, y stands in.
    pub other: View<'a, T>,
    /// They multiply y in the first sum. They cannot come with `other`.
    pub weights: View<'a, T>,
}

/// A vector that is yet to be multiplied by a diagonal, if there is one. That saves storing the
/// product.
#[derive(Clone, Copy)]
pub(in crate::solvers::krylov) struct Scaled<'a, T> {
    pub vector: View<'a, T>,
    pub diagonal: View<'a, T>,
}
