//! GMRES's small problem, on the host: the y that minimises |beta e1 - H y|, for an upper
//! Hessenberg matrix H.
//!
//! Givens rotations turn each new column of H into a column of a triangle R, and act on the
//! right-hand side too.

use num_complex::Complex64;

/// A column whose pivot is below so many epsilons of its largest entry adds nothing to the space
/// that the others span.
const LEAST_PIVOT: f64 = 4.0;

#[derive(Clone, Copy)]
struct Rotation {
    cosine: Complex64,
    sine: f64,
}

impl Rotation {
    fn apply(self, upper: Complex64, lower: Complex64) -> [Complex64; 2] {
        [
            self.cosine * upper + self.sine * lower,
            self.cosine.conj() * lower - self.sine * upper,
        ]
    }
}

pub(super) struct LeastSquares {
    /// The columns of R, whose diagonal is real.
    triangle: Vec<Vec<Complex64>>,
    rotations: Vec<Rotation>,
    /// The rotated right-hand side. Its last entry is what no y can cancel.
    rhs: Vec<Complex64>,
    /// That of the vectors whose inner products H holds.
    epsilon: f64,
}

impl LeastSquares {
    pub fn new(beta: f64, epsilon: f64) -> Self {
        Self {
            triangle: Vec::new(),
            rotations: Vec::new(),
            rhs: vec![beta.into()],
            epsilon,
        }
    }

    pub fn columns(&self) -> usize {
        self.triangle.len()
    }

    pub fn residual(&self) -> f64 {
        self.rhs[self.columns()].norm()
    }

    /// Takes a column down to the diagonal, and the entry below that. It refuses one that is
    /// dependent or not finite.
    pub fn add_column(&mut self, mut column: Vec<Complex64>, below: f64) -> bool {
        let j = self.columns();
        for (i, rotation) in self.rotations.iter().enumerate() {
            [column[i], column[i + 1]] = rotation.apply(column[i], column[i + 1]);
        }
        let largest = column[..j]
            .iter()
            .map(|entry| entry.l1_norm())
            .fold(below, f64::max);
        let pivot = column[j].norm().hypot(below);
        if pivot <= LEAST_PIVOT * self.epsilon * largest || !pivot.is_finite() {
            return false;
        }
        let rotation = Rotation {
            cosine: column[j].conj() / pivot,
            sine: below / pivot,
        };
        column[j] = pivot.into();
        let [cancelled, left] = rotation.apply(self.rhs[j], Complex64::ZERO);
        self.rhs[j] = cancelled;
        self.rhs.push(left);
        self.rotations.push(rotation);
        self.triangle.push(column);
        true
    }

    /// Finds y by back substitution.
    pub fn solve(self) -> Vec<Complex64> {
        let mut y = self.rhs;
        y.pop();
        for (j, column) in self.triangle.iter().enumerate().rev() {
            let known = y[j] / column[j].re;
            y[j] = known;
            y[..j]
                .iter_mut()
                .zip(column)
                .for_each(|(y, entry)| *y -= entry * known);
        }
        y
    }
}
