//! A damped, scaled problem as a plain one: the matrix is [A; damping I] S, and x is S times its unknowns.

use super::lsmr::normalize;
use crate::arithmetic::Precision;
use crate::dense::number::Number;
use crate::device::{Array, Context, View, ViewMut};
use crate::error::{Result, collected};
use crate::matrix::Storage;
use crate::operator::BoxedOperator;
use crate::ops::residual::Residual;
use crate::ops::spmv::{Operation, Vectors, multiply_views};
use crate::primitives::vectors::random::set_centred_random;
use crate::primitives::vectors::typed::{Map, Operand, axpby, fill, multiply, norm, scale};
use crate::scalar::Scalar;
use crate::solvers::widened::with_wide_values;

const PROBES: u64 = 4;

/// Those of the plain problem, at one x.
#[derive(Clone, Copy)]
pub(super) struct Norms {
    pub residual: f64,
    /// |A* r| / |r|, which is zero at a solution.
    pub slope: f64,
    /// A lower bound on |A|.
    pub matrix: f64,
}

pub(super) struct Augmented<T> {
    a: BoxedOperator<T>,
    damping: f64,
    scales: Option<Array<T>>,
    /// The vectors of the bidiagonalisation. The rows of the damping follow those of A.
    u: Array<T>,
    pub v: Array<T>,
    /// Room for a product with A, and for one with its adjoint.
    long: Array<T>,
    short: Array<T>,
    column_lengths: Array<T>,
}

impl<T: Scalar> Augmented<T> {
    pub fn new(
        cx: &Context<'_>,
        a: BoxedOperator<T>,
        damping: f64,
        scales: Option<Array<T>>,
    ) -> Result<Self> {
        let damped_rows = if damping > 0.0 { a.cols() } else { 0 };
        Ok(Self {
            u: cx.zeros(a.rows() + damped_rows)?,
            v: cx.zeros(a.cols())?,
            long: cx.zeros(a.rows())?,
            short: cx.zeros(a.cols())?,
            column_lengths: cx.zeros(a.cols())?,
            a,
            damping,
            scales,
        })
    }

    /// Estimates the columns' lengths from products with noise. It gives a first lower bound on the norm.
    pub fn probe(&mut self, cx: &Context<'_>) -> Result<f64> {
        // A product with a unit vector of noise has about a column's length over the root of the rows.
        let weight = (self.u.len() as f64).sqrt() / PROBES as f64;
        fill(
            cx,
            Precision::of::<T>().least_normal,
            self.column_lengths.view_mut(),
        )?;
        for seed in 0..PROBES {
            set_centred_random(cx, self.u.view_mut(), seed)?;
            normalize(cx, self.u.view_mut())?;
            let length = self.next_v(cx, 0.0)?;
            Map::Abs.in_place(cx, self.v.view_mut())?;
            axpby(
                cx,
                weight * length,
                self.v.view(),
                1.0,
                self.column_lengths.view_mut(),
            )?;
        }
        self.next_u(cx, 0.0)
    }

    /// The root mean square of the cosines between the residual and the columns, just after a start. Unlike the slope,
    /// it does not overlook short columns.
    pub fn cosine(&mut self, cx: &Context<'_>, norms: Norms) -> Result<f64> {
        axpby(cx, norms.slope, self.v.view(), 0.0, self.short.view_mut())?;
        let operands = [Operand::InPlace, Operand::Other(self.column_lengths.view())];
        Map::Divide.run(cx, Default::default(), operands, self.short.view_mut())?;
        Ok(norm(cx, self.short.view())? / (self.short.len() as f64).sqrt())
    }

    /// Starts u and v from the true residual of x. It gives |b - A x| too.
    pub fn start(
        &mut self,
        cx: &Context<'_>,
        [b, x]: [View<'_, T>; 2],
        matrix: f64,
    ) -> Result<(Norms, f64)> {
        let (mut r, damped) = self.u.view_mut().split_at(b.len());
        self.a.residual(
            cx,
            Residual {
                b,
                x,
                r: r.by_ref(),
            },
        )?;
        let misfit = norm(cx, r.view())?;
        if self.damping > 0.0 {
            axpby(cx, -self.damping, x, 0.0, damped)?;
        }
        let residual = normalize(cx, self.u.view_mut())?;
        let slope = self.next_v(cx, 0.0)?;
        let norms = Norms {
            residual,
            slope,
            matrix: matrix.max(slope),
        };
        Ok((norms, misfit))
    }

    /// u = A v - alpha u, at length 1. It gives the length that it had.
    pub fn next_u(&mut self, cx: &Context<'_>, alpha: f64) -> Result<f64> {
        let mut x = self.v.view();
        if let Some(scales) = &self.scales {
            multiply(cx, scales.view(), x, self.short.view_mut())?;
            x = self.short.view();
        }
        self.a.apply(cx, x, self.long.view_mut())?;
        let (upper, damped) = self.u.view_mut().split_at(self.long.len());
        axpby(cx, 1.0, self.long.view(), -alpha, upper)?;
        if self.damping > 0.0 {
            axpby(cx, self.damping, x, -alpha, damped)?;
        }
        normalize(cx, self.u.view_mut())
    }

    /// v = A* u - beta v, in the same way.
    pub fn next_v(&mut self, cx: &Context<'_>, beta: f64) -> Result<f64> {
        let rows = self.long.len();
        let u = self.u.view();
        (self.a).apply_adjoint(cx, u.slice(..rows), self.short.view_mut())?;
        if self.damping > 0.0 {
            axpby(
                cx,
                self.damping,
                u.slice(rows..),
                1.0,
                self.short.view_mut(),
            )?;
        }
        rescale(cx, self.scales.as_ref(), self.short.view_mut())?;
        axpby(cx, 1.0, self.short.view(), -beta, self.v.view_mut())?;
        normalize(cx, self.v.view_mut())
    }

    /// x += S correction.
    pub fn correct(
        &self,
        cx: &Context<'_>,
        mut correction: ViewMut<'_, T>,
        x: ViewMut<'_, T>,
    ) -> Result<()> {
        rescale(cx, self.scales.as_ref(), correction.by_ref())?;
        axpby(cx, 1.0, correction.view(), 1.0, x)
    }
}

fn rescale<T: Scalar>(
    cx: &Context<'_>,
    scales: Option<&Array<T>>,
    x: ViewMut<'_, T>,
) -> Result<()> {
    scales.map_or(Ok(()), |scales| {
        let operands = [Operand::Other(scales.view()), Operand::InPlace];
        Map::Multiply.run(cx, Default::default(), operands, x)
    })
}

/// The reciprocal of each column's length, with its damping. A column of zeros gets 1. `N` is `T` in double precision.
pub(super) fn column_scales<T: Scalar, N: Number>(
    cx: &Context<'_>,
    matrix: &Storage,
    damping: f64,
) -> Result<Array<T>> {
    // The values are squared in units of their norm, so that none overflows.
    let mut unit = 1.0;
    let squares = with_wide_values::<N>(matrix, cx.stream(), |cx, mut values| {
        unit = norm(cx, values.view())?.max(f64::MIN_POSITIVE);
        scale(cx, 1.0 / unit, values.by_ref())?;
        Map::Abs.in_place(cx, values.by_ref())?;
        Map::Multiply.in_place(cx, values)
    })?;
    let sums = Context::run(cx.stream(), squares.reads(), |cx| {
        let mut ones = cx.array::<N>(matrix.rows())?;
        fill(cx, 1.0, ones.view_mut())?;
        let mut sums = cx.array::<N>(matrix.cols())?;
        let vectors = Vectors::plain(ones.view(), sums.view_mut());
        multiply_views(cx, &squares, vectors, Operation::Transpose)?;
        cx.download(sums.view())
    })?;
    let scales = sums.iter().map(|sum| {
        let scale = T::from_complex((unit * sum.real().sqrt()).hypot(damping).recip().into());
        if scale.to_complex().is_finite() {
            scale
        } else {
            T::one()
        }
    });
    cx.upload(&collected(scales)?)
}
