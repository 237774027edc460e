//! All eigenpairs of a Hermitian matrix, by Householder's reduction and the implicit QL method.

use super::{Small, add_multiple, dot, length, rising_order};
use crate::arithmetic::conjugate;
use crate::dense::number::Number;
use crate::device::cpu::simd::with_fused_multiply_add;
use crate::error::{Result, filled};

/// QL takes about two sweeps for each eigenvalue.
const MOST_SWEEPS: usize = 60;

/// A real tridiagonal T, and the unitary Q for which the matrix is Q T Q*.
struct Tridiagonal<N> {
    diagonal: Vec<f64>,
    /// Element i joins rows i and i + 1. The last is zero.
    links: Vec<f64>,
    basis: Small<N>,
}

impl<N: Number> Small<N> {
    /// The eigenvalues, rising, and their orthonormal vectors. It reads the upper triangle, which is finite.
    pub fn eigenpairs(&self) -> Result<(Vec<f64>, Self)> {
        // With the large entries last, a graded matrix keeps the digits of its small eigenvalues.
        let size = self.rows;
        let order = rising_order((0..size).map(|place| self[(place, place)].size()));
        let graded = Self::from_fn(size, size, |row, column| {
            let [row, column] = [order[row], order[column]];
            match row.cmp(&column) {
                std::cmp::Ordering::Less => self[(row, column)],
                std::cmp::Ordering::Equal => self[(row, column)].real_part(),
                std::cmp::Ordering::Greater => conjugate(self[(column, row)]),
            }
        })?;
        let mut reduced = Tridiagonal::new(graded)?;
        (0..size).for_each(|first| reduced.isolate(first));

        let rising = rising_order(reduced.diagonal.iter().copied());
        let mut vectors = Self::zeros(size, size)?;
        for (column, &source) in rising.iter().enumerate() {
            for (&row, &value) in order.iter().zip(reduced.basis.column(source)) {
                vectors[(row, column)] = value;
            }
        }
        let values = rising.iter().map(|&source| reduced.diagonal[source]);
        Ok((values.collect(), vectors))
    }
}

/// Turns x into the v of a reflection I - tau v v*, whose adjoint maps x to beta times the last unit vector.
/// It gives tau and beta.
fn make_reflection<N: Number>(x: &mut [N]) -> (N, f64) {
    let last = x.len() - 1;
    let alpha = x[last];
    if length(&x[..last]) == 0.0 && alpha == alpha.real_part() {
        return (N::zero(), alpha.real());
    }
    let beta = -length(x).copysign(alpha.real());
    if !beta.is_normal() {
        return (N::zero(), 0.0);
    }
    let unit = (alpha - N::from_real(beta)).reciprocal();
    x.iter_mut().for_each(|value| *value = *value * unit);
    x[last] = N::one();
    ((N::from_real(beta) - alpha).scaled(1.0 / beta), beta)
}

impl<N: Number> Tridiagonal<N> {
    fn new(mut a: Small<N>) -> Result<Self> {
        let size = a.rows;
        let mut links = filled(0.0, size)?;
        let mut factors = filled(N::zero(), size)?;
        let mut w = filled(N::zero(), size)?;
        let mut basis = Small::identity(size)?;
        // Column k is cleared above its link, and keeps its reflection there.
        for k in (1..size).rev() {
            let (leading, rest) = a.values.split_at_mut(k * size);
            let v = &mut rest[..k];
            (factors[k], links[k - 1]) = make_reflection(v);
            with_fused_multiply_add(
                #[inline(always)]
                || reflect_both_sides(leading, size, (factors[k], v), &mut w[..k]),
            );
        }
        for (k, &tau) in factors.iter().enumerate().filter(|(_, tau)| !tau.is_zero()) {
            let v = &a.column(k)[..k];
            for column in 0..k {
                let q = &mut basis.column_mut(column)[..k];
                add_multiple(-tau * dot(v, q), v, q);
            }
        }
        Ok(Self {
            diagonal: (0..size).map(|place| a[(place, place)].real()).collect(),
            links,
            basis,
        })
    }

    /// Sweeps until this row holds an eigenvalue. Those before it do already.
    fn isolate(&mut self, first: usize) {
        for _ in 0..MOST_SWEEPS {
            let d = &self.diagonal;
            let is_negligible = |&row: &usize| {
                self.links[row].abs() <= f64::EPSILON / 2.0 * (d[row].abs() + d[row + 1].abs())
            };
            let last = (first..d.len() - 1)
                .find(is_negligible)
                .unwrap_or(d.len() - 1);
            if last == first {
                return;
            }
            with_fused_multiply_add(
                #[inline(always)]
                || self.sweep(first, last),
            );
        }
    }

    /// One QL step with Wilkinson's shift, which chases a bulge from the last row up to the first.
    #[inline(always)]
    fn sweep(&mut self, first: usize, last: usize) {
        let Self {
            diagonal: d,
            links: e,
            basis,
        } = self;
        let gap = (d[first + 1] - d[first]) / (2.0 * e[first]);
        let shift = d[first] - e[first] / (gap + gap.hypot(1.0).copysign(gap));
        let mut pivot = d[last] - shift;
        let mut sine = 1.0;
        let mut cosine = 1.0;
        let mut moved = 0.0;
        for row in (first..last).rev() {
            let bulge = sine * e[row];
            let link = cosine * e[row];
            let radius = bulge.hypot(pivot);
            e[row + 1] = radius;
            if radius == 0.0 {
                d[row + 1] -= moved;
                e[last] = 0.0;
                return;
            }
            sine = bulge / radius;
            cosine = pivot / radius;
            let lower = d[row + 1] - moved;
            let turn = (d[row] - lower) * sine + 2.0 * cosine * link;
            moved = sine * turn;
            d[row + 1] = lower + moved;
            pivot = cosine * turn - link;

            let (left, right) = basis.two_columns(row, row + 1);
            for (left, right) in left.iter_mut().zip(right) {
                (*left, *right) = (
                    left.scaled(cosine) - right.scaled(sine),
                    left.scaled(sine) + right.scaled(cosine),
                );
            }
        }
        d[first] -= moved;
        e[first] = pivot;
        e[last] = 0.0;
    }
}

/// A = H* A H for H = I - tau v v*, in the corner that is as large as v. `w` is room for one vector.
#[inline(always)]
fn reflect_both_sides<N: Number>(a: &mut [N], stride: usize, (tau, v): (N, &[N]), w: &mut [N]) {
    w.fill(N::zero());
    for (column, &weight) in a.chunks(stride).zip(v) {
        add_multiple(tau * weight, column, w);
    }
    add_multiple(-(tau * dot(w, v)).scaled(0.5), v, w);
    for (place, column) in a.chunks_mut(stride).enumerate() {
        add_multiple(-conjugate(w[place]), v, column);
        add_multiple(-conjugate(v[place]), w, column);
    }
}
