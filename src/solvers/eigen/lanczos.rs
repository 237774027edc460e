//! Block Lanczos with thick restarts, on K itself or on inverse(K - s M) M.
//!
//! Each new block is made orthogonal to the whole basis, and what that removes is a block column of the projected
//! matrix. So a restart needs no special case, and no value is found twice.

use super::orthogonal::InnerProduct;
use super::pencil::{Ending, Impatience, Iterations, Pairs, Pencil, ranked_pairs};
use super::restarts::{Sizes, restart};
use super::space::Block;
use crate::dense::number::Number;
use crate::dense::small::Small;
use crate::device::{View, ViewMut};
use crate::error::Result;
use crate::ops::spmv::Operation;
use crate::solvers::direct::RawDirectSolver;

/// The block of a run on K itself. Most symmetries repeat a value three times at most.
pub(super) const PLAIN_WIDTH: usize = 4;

/// Up to this size, the projected problem costs less than an iteration.
const CHEAP_SIZE: usize = 48;

pub(super) struct Lanczos<'a, 'p, N> {
    pub pencil: &'a mut Pencil<'p, N>,
    /// The operator is Hermitian in it.
    pub inner: &'a mut InnerProduct<'p, N>,
    /// Those of K - s M.
    pub factors: Option<&'a RawDirectSolver>,
    pub sizes: Sizes,
    /// Of the estimated residuals, relative to the Ritz values.
    pub tolerance: f64,
    pub impatience: Impatience<'a>,
}

/// The lowest or the highest pairs of a problem without a mass, from products alone.
pub(super) fn extreme_pairs<N: Number>(
    pencil: &mut Pencil<'_, N>,
    mut guess: Option<View<'_, N>>,
    iterations: &mut Iterations<'_>,
    impatience: Impatience<'_>,
) -> Result<(Pairs<N>, Ending)> {
    let mut width = PLAIN_WIDTH;
    loop {
        let sizes = Sizes::new(pencil.demands.count, width, iterations.left());
        let lanczos = Lanczos {
            tolerance: pencil.demands.tolerance / 4.0,
            inner: &mut InnerProduct::plain(pencil.space),
            pencil,
            factors: None,
            sizes,
            impatience,
        };
        let (pairs, ending) = lanczos.solve(guess.take(), iterations)?;
        if ending != Ending::Settled || !sizes.may_have_missed(&pairs.accuracy) {
            return Ok((pairs, ending));
        }
        if iterations.left() == 0 {
            return Ok((pairs, Ending::IterationLimit));
        }
        width = 4 * sizes.width;
    }
}

impl<N: Number> Lanczos<'_, '_, N> {
    /// It has settled if its own estimates say so. The pairs have their true residuals.
    pub fn solve(
        mut self,
        guess: Option<View<'_, N>>,
        iterations: &mut Iterations<'_>,
    ) -> Result<(Pairs<N>, Ending)> {
        let seed = iterations.monitor.iterations as u64;
        let start = self.sizes.first_block(self.pencil.space, guess, seed)?;
        let start = self.purified(start)?;
        let (vectors, ending) = self.run(start, iterations)?;
        let vectors = self.purified(vectors)?;
        let count = self.pencil.demands.count;
        Ok((self.pencil.ritz_pairs(vectors, count)?, ending))
    }

    /// One more solve removes what the mass does not see, and the rough errors that K would magnify.
    fn purified(&mut self, x: Block<N>) -> Result<Block<N>> {
        if self.factors.is_none() {
            return Ok(x);
        }
        let mut y = self.pencil.space.zeros(x.cols())?;
        self.apply(x.all(), y.all_mut()).map(|()| y)
    }

    fn apply(&mut self, x: View<'_, N>, y: ViewMut<'_, N>) -> Result<()> {
        let space = self.pencil.space;
        let Some(factors) = self.factors else {
            return space.apply(&mut *self.pencil.stiffness, x, y);
        };
        let mx = self.pencil.mass_image(x)?;
        let b = space.dense(mx.as_ref().map_or(x, Block::all));
        factors.apply(space.cx, b, space.dense_mut(y), Operation::None)
    }

    /// Gives the wanted Ritz vectors.
    fn run(
        &mut self,
        start: Block<N>,
        iterations: &mut Iterations<'_>,
    ) -> Result<(Block<N>, Ending)> {
        let space = self.pencil.space;
        let sizes = self.sizes;
        let capacity = sizes.capacity().min(space.dimension + sizes.width);
        let mut basis = space.zeros(capacity + sizes.width)?;
        let mut spare = space.zeros(sizes.width)?;
        let mut projected = Small::zeros(capacity, capacity)?;
        space.cx.copy(start.all(), basis.part_mut(0..sizes.width))?;
        drop(start);
        let first = self
            .inner
            .extend_fully(&mut basis, 0..sizes.width, &mut spare, 0)?;
        let mut block = 0..first.coupling.rows;
        let mut checked = 0;
        let mut steps = 0;
        loop {
            steps += 1;
            iterations.monitor.count_iteration()?;
            let [x, y] = basis.part_and_next(block.clone());
            self.apply(x.view(), y)?;
            let len = block.end;
            let next = len..len + block.len();
            let extension = self
                .inner
                .extend_fully(&mut basis, next, &mut spare, steps as u64)?;
            projected.add_at((0, block.start), &extension.projections);
            let last = std::mem::replace(&mut block, len..len + extension.coupling.rows);

            let is_full = block.end > capacity;
            let forced = iterations.ending(steps, self.impatience)?;
            let forced = forced.filter(|_| len >= sizes.wanted);
            if !(is_full
                || block.is_empty()
                || forced.is_some()
                || sizes.is_check_due(len, checked, CHEAP_SIZE))
            {
                continue;
            }
            checked = len;
            let (values, ritz) =
                ranked_pairs(&projected.part(0..len, 0..len)?, |value| self.rank(value))?;
            let wanted = sizes.wanted.min(len);
            let residuals = extension.coupling.times(&ritz.part(last, 0..wanted)?)?;
            let is_settled = self.judge(&values, &residuals, iterations);
            if let Some(ending) = is_settled.then_some(Ending::Settled).or(forced) {
                let weights = ritz.part(0..len, 0..wanted)?;
                return Ok((space.combination(basis.part(0..len), &weights)?, ending));
            }
            if is_full {
                let kept = sizes.kept().min(len - block.len());
                restart(space, &mut basis, &ritz.part(0..len, 0..kept)?, block.len())?;
                let diagonal = |place: usize| if place < kept { values[place] } else { 0.0 };
                projected = Small::from_diagonal(capacity, |place| N::from_real(diagonal(place)))?;
                block = kept..kept + block.len();
                checked = block.end;
            }
        }
    }

    /// The inverse's largest values are those nearest to the shift.
    fn rank(&self, value: f64) -> f64 {
        match self.factors {
            Some(_) => -value.abs(),
            None => self.pencil.wanted.rank(value),
        }
    }

    /// Whether each column of the residuals is small, beside its value or beside the rounding of the largest.
    fn judge(&self, values: &[f64], residuals: &Small<N>, iterations: &mut Iterations<'_>) -> bool {
        let largest = values.iter().map(|value| value.abs()).fold(0.0, f64::max);
        let least_size = self.pencil.demands.working_epsilon * largest / self.tolerance;
        let relative =
            |pair: usize| residuals.column_length(pair) / values[pair].abs().max(least_size);
        iterations.monitor.residual = (0..residuals.cols).map(relative).fold(0.0, f64::max);
        iterations.monitor.residual <= self.tolerance
    }
}
