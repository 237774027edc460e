//! The singular value decomposition, by one-sided Jacobi rotations.

use super::{Small, dot, rising_order};
use crate::arithmetic::{conjugate, modulus};
use crate::dense::number::Number;
use crate::error::Result;

/// The method converges quadratically, in about ten sweeps.
const MOST_SWEEPS: usize = 40;

impl<N: Number> Small<N> {
    /// The singular values, falling, with their left and their right vectors. The matrix is finite, and has no
    /// more columns than rows.
    pub fn singular_triplets(mut self) -> Result<(Vec<f64>, [Self; 2])> {
        let mut right = Self::identity(self.cols)?;
        let mut lengths: Vec<_> = (0..self.cols)
            .map(|column| self.column_length(column))
            .collect();
        for _ in 0..MOST_SWEEPS {
            let mut has_rotated = false;
            for second in 0..self.cols {
                for first in 0..second {
                    let pair = [first, second];
                    if self.make_orthogonal(pair, pair.map(|column| lengths[column]), &mut right) {
                        [lengths[first], lengths[second]] =
                            pair.map(|column| self.column_length(column));
                        has_rotated = true;
                    }
                }
            }
            if !has_rotated {
                break;
            }
        }
        let falling = rising_order(lengths.iter().map(|length| -length));
        let values = falling.iter().map(|&column| lengths[column]);
        let mut left = self.select_columns(&falling)?;
        left.orthonormalize();
        Ok((values.collect(), [left, right.select_columns(&falling)?]))
    }

    /// Rotates two columns of these lengths, and the same of `right`, unless they are orthogonal already.
    fn make_orthogonal(
        &mut self,
        [first, second]: [usize; 2],
        lengths: [f64; 2],
        right: &mut Self,
    ) -> bool {
        let product = dot(self.column(first), self.column(second));
        let size = modulus(product);
        if size <= 4.0 * f64::EPSILON * lengths[0] * lengths[1] || !size.is_normal() {
            return false;
        }
        let gap = (lengths[1] - lengths[0]) * (lengths[1] + lengths[0]) / (2.0 * size);
        let tangent = 1.0 / (gap + gap.hypot(1.0).copysign(gap));
        let cosine = 1.0 / tangent.hypot(1.0);
        let sine = product.scaled(1.0 / size).scaled(cosine * tangent);
        for matrix in [self, right] {
            let (x, y) = matrix.two_columns(first, second);
            for (x, y) in x.iter_mut().zip(y) {
                (*x, *y) = (
                    x.scaled(cosine) - conjugate(sine) * *y,
                    sine * *x + y.scaled(cosine),
                );
            }
        }
        true
    }
}
