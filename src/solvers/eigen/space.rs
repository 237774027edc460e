//! Blocks of long vectors on the device, and their products with small matrices on the host.
//!
//! The vectors of a block lie end to end, as operators take them. So a view of some of them is a plain view.

use std::ops::Range;

use num_complex::Complex64;

use crate::dense::number::Number;
use crate::dense::small::Small;
use crate::dense::{Combination, combine_columns, inner_products};
use crate::device::{Array, Context, View, ViewMut};
use crate::error::{Error, Result};
use crate::matrix::Dense;
use crate::operator::{Operator, RawOperator, padded_length};
use crate::primitives::vectors::random::set_centred_random;
use crate::primitives::vectors::typed::{Map, Operand, dot};
use crate::ranks::Ranks;

/// The vectors of one length, on a call's stream.
#[derive(Clone, Copy)]
pub(super) struct Space<'a> {
    pub cx: &'a Context<'a>,
    pub ranks: &'a Ranks,
    /// This rank's rows, the global number of its first, and the rows of all ranks.
    pub rows: usize,
    pub first: usize,
    pub dimension: usize,
    stride: usize,
}

pub(super) struct Block<N> {
    values: Array<N>,
    stride: usize,
}

impl<N: Number> Block<N> {
    pub fn cols(&self) -> usize {
        self.values.len() / self.stride
    }

    pub fn all(&self) -> View<'_, N> {
        self.values.view()
    }

    pub fn all_mut(&mut self) -> ViewMut<'_, N> {
        self.values.view_mut()
    }

    pub fn part(&self, columns: Range<usize>) -> View<'_, N> {
        self.all()
            .slice(columns.start * self.stride..columns.end * self.stride)
    }

    pub fn part_mut(&mut self, columns: Range<usize>) -> ViewMut<'_, N> {
        let places = columns.start * self.stride..columns.end * self.stride;
        self.all_mut().slice(places)
    }

    /// Some columns, and as many that follow them.
    pub fn part_and_next(&mut self, columns: Range<usize>) -> [ViewMut<'_, N>; 2] {
        let middle = columns.len() * self.stride;
        let both = self.part_mut(columns.start..columns.end + columns.len());
        both.split_at(middle).into()
    }

    pub fn truncate(&mut self, cols: usize) {
        self.values.truncate(cols * self.stride);
    }
}

impl<'a> Space<'a> {
    pub fn new(cx: &'a Context<'a>, rows: usize) -> Self {
        Self {
            cx,
            ranks: Ranks::alone(),
            rows,
            first: 0,
            dimension: rows,
            stride: padded_length(rows),
        }
    }

    /// That of an operator's rows, which other ranks may share.
    pub fn of(cx: &'a Context<'a>, operator: &'a RawOperator) -> Self {
        let part = operator.part();
        Self {
            ranks: operator.ranks(),
            first: part.first,
            dimension: part.total,
            ..Self::new(cx, operator.dimensions.rows)
        }
    }

    pub fn zeros<N: Number>(self, cols: usize) -> Result<Block<N>> {
        Ok(Block {
            values: self.cx.zeros(cols.saturating_mul(self.stride))?,
            stride: self.stride,
        })
    }

    pub fn noise<N: Number>(self, cols: usize, seed: u64) -> Result<Block<N>> {
        let mut block = self.zeros(cols)?;
        self.set_noise(block.all_mut(), seed).map(|()| block)
    }

    /// Each rank draws other numbers.
    pub fn set_noise<N: Number>(self, vectors: ViewMut<'_, N>, seed: u64) -> Result<()> {
        set_centred_random(self.cx, vectors, seed + ((self.ranks.own() as u64) << 32))
    }

    /// The real part of the inner product of two vectors.
    pub fn dot<N: Number>(self, x: View<'_, N>, y: View<'_, N>) -> Result<f64> {
        self.ranks.combined(dot(self.cx, x, y)?.re, |a, b| a + b)
    }

    pub fn count<N: Number>(self, vectors: View<'_, N>) -> usize {
        vectors.len() / self.stride
    }

    pub fn dense<N: Number>(self, vectors: View<'_, N>) -> Dense<View<'_, N>> {
        Dense::columns(vectors, self.rows, self.count(vectors))
    }

    pub fn dense_mut<N: Number>(self, vectors: ViewMut<'_, N>) -> Dense<ViewMut<'_, N>> {
        let cols = self.count(vectors.view());
        Dense::columns_mut(vectors, self.rows, cols)
    }

    /// Y = A X, where X is in this space.
    pub fn apply<N: Number>(
        self,
        operator: &mut dyn Operator<N>,
        x: View<'_, N>,
        y: ViewMut<'_, N>,
    ) -> Result<()> {
        match self.count(x) {
            0 => Ok(()),
            count => operator.apply_to_columns(self.cx, x, y, count),
        }
    }

    /// The same into a new block, for a square operator.
    pub fn image<N: Number>(
        self,
        operator: &mut dyn Operator<N>,
        x: View<'_, N>,
    ) -> Result<Block<N>> {
        let mut y = self.zeros(self.count(x))?;
        self.apply(operator, x, y.all_mut()).map(|()| y)
    }

    /// A* B, which is finite. It waits for the device.
    pub fn gram<N: Number>(self, a: View<'_, N>, b: View<'_, N>) -> Result<Small<N>> {
        let mut products = Small::zeros(self.count(a), self.count(b))?;
        if products.values.is_empty() {
            return Ok(products);
        }
        if self.rows > 0 {
            let mut on_device = self.cx.array::<N>(products.values.len())?;
            let target = Dense::columns_mut(on_device.view_mut(), products.rows, products.cols);
            let factors = [Complex64::ONE, Complex64::ZERO];
            inner_products(self.cx, [self.dense(a), self.dense(b)], factors, target)?;
            self.cx
                .copy_to_host(on_device.view(), &mut products.values)?;
        }
        self.ranks.reduce(&mut products.values, |a, b| a + b)?;
        match products.is_finite() {
            true => Ok(products),
            false => Err(Error::InvalidOperation(
                "a product with the matrix, the mass or the preconditioner is not finite".into(),
            )),
        }
    }

    /// The Euclidean norm of each vector.
    pub fn lengths<N: Number>(self, vectors: View<'_, N>) -> Result<Vec<f64>> {
        let gram = self.gram(vectors, vectors)?;
        let lengths = (0..gram.cols).map(|column| gram[(column, column)].real().sqrt());
        Ok(lengths.collect())
    }

    /// Y = X W + kept Y, where `kept` is 0 or 1.
    pub fn combine<N: Number>(
        self,
        (x, weights): (View<'_, N>, &Small<N>),
        kept: f64,
        y: ViewMut<'_, N>,
    ) -> Result<()> {
        if weights.cols == 0 || self.rows == 0 {
            return Ok(());
        }
        let on_device = self.cx.import(&weights.values)?;
        let weights = Dense::columns(on_device.view(), weights.rows, weights.cols);
        let combination = Combination::Of([self.dense(x), weights]);
        let factors = [N::one(), N::from_real(kept)];
        combine_columns(self.cx, combination, factors, self.dense_mut(y))
    }

    /// X W, as a new block.
    pub fn combination<N: Number>(self, x: View<'_, N>, weights: &Small<N>) -> Result<Block<N>> {
        let mut y = self.zeros(weights.cols)?;
        self.combine((x, weights), 0.0, y.all_mut()).map(|()| y)
    }

    /// The length of each column of Y - X diag(values). It leaves those columns in `residuals`.
    pub fn residual_lengths<N: Number>(
        self,
        [y, x]: [View<'_, N>; 2],
        values: &[f64],
        mut residuals: ViewMut<'_, N>,
    ) -> Result<Vec<f64>> {
        for (column, &value) in values.iter().enumerate() {
            let own = || column * self.stride..column * self.stride + self.rows;
            let operands = [y, x].map(|block| Operand::Other(block.slice(own())));
            let factors = [N::one(), N::from_real(-value)];
            Map::Axpby.run(self.cx, factors, operands, residuals.by_ref().slice(own()))?;
        }
        self.lengths(residuals.view())
    }

    /// Combines each column of X with one vector, element by element, into Y.
    pub fn map_columns<N: Number>(
        self,
        map: Map,
        (x, vector): (View<'_, N>, View<'_, N>),
        mut y: ViewMut<'_, N>,
    ) -> Result<()> {
        (0..self.count(x)).try_for_each(|column| {
            let operands = [x.slice(column * self.stride..), vector];
            let operands = operands.map(|operand| Operand::Other(operand.slice(..self.rows)));
            let result = y.take_front(self.stride).slice(..self.rows);
            map.run(self.cx, Default::default(), operands, result)
        })
    }
}
