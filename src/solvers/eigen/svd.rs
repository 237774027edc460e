//! The largest singular triplets, by Golub and Kahan's bidiagonalisation in blocks, with thick restarts.
//!
//! It keeps A V = U B, with both bases orthonormal. V is on the shorter side, so a tiny problem ends when V is whole.

use super::accuracy::{Accuracy, Demands};
use super::choice::is_tiny;
use super::lanczos::PLAIN_WIDTH;
use super::orthogonal::InnerProduct;
use super::pencil::{Ending, Iterations};
use super::probes::expect_safe_size;
use super::restarts::{Sizes, restart};
use super::space::{Block, Space};
use crate::dense::number::Number;
use crate::dense::small::Small;
use crate::device::{Context, View, ViewMut};
use crate::error::{Error, Result};
use crate::operator::{BoxedOperator, padded_length};
use crate::primitives::vectors::typed::norm;

/// The two sides of the operator, in the order of its vectors U and V.
pub(super) const LEFT: usize = 0;
pub(super) const RIGHT: usize = 1;

/// Up to this size, the projected problem costs less than an iteration.
const CHEAP_SIZE: usize = 12;

pub(super) struct Triplets<N> {
    pub values: Vec<f64>,
    pub vectors: [Block<N>; 2],
}

pub(super) struct Bidiagonalization<'a, N> {
    operator: BoxedOperator<N>,
    pub spaces: [Space<'a>; 2],
    /// The side with the longer vectors, and the other.
    long: usize,
    short: usize,
    demands: Demands,
}

impl<'a, N: Number> Bidiagonalization<'a, N> {
    pub fn new(cx: &'a Context<'a>, operator: BoxedOperator<N>, demands: Demands) -> Result<Self> {
        let spaces = [operator.rows(), operator.cols()].map(|rows| Space::new(cx, rows));
        let long = usize::from(operator.rows() < operator.cols());
        let mut method = Self {
            operator,
            spaces,
            long,
            short: 1 - long,
            demands,
        };
        let probe = method.image(RIGHT, spaces[RIGHT].noise(1, 0)?.all())?;
        match norm(cx, probe.all())? {
            0.0 => Ok(method),
            size if size.is_finite() => expect_safe_size("matrix", size).map(|()| method),
            _ => Err(Error::argument("matrix", "holds an infinity or a NaN")),
        }
    }

    /// Maps vectors of one side to the other.
    fn apply(&mut self, side: usize, x: View<'_, N>, mut y: ViewMut<'_, N>) -> Result<()> {
        let space = self.spaces[side];
        if side == RIGHT {
            return space.apply(&mut *self.operator, x, y);
        }
        let [from, to] = self.spaces.map(|space| padded_length(space.rows));
        (0..space.count(x)).try_for_each(|column| {
            let x = x.slice(column * from..).slice(..from);
            self.operator.apply_adjoint(space.cx, x, y.take_front(to))
        })
    }

    fn image(&mut self, side: usize, x: View<'_, N>) -> Result<Block<N>> {
        let mut y = self.spaces[1 - side].zeros(self.spaces[side].count(x))?;
        self.apply(side, x, y.all_mut()).map(|()| y)
    }

    /// The guess is of right vectors.
    pub fn solve(
        &mut self,
        guess: Option<View<'_, N>>,
        iterations: &mut Iterations<'_>,
    ) -> Result<(Triplets<N>, Ending)> {
        let count = self.demands.count;
        let short = self.spaces[self.short];
        let turned = guess
            .filter(|_| self.short == LEFT)
            .map(|guess| self.image(RIGHT, guess));
        let turned = turned.transpose()?;
        let mut guess = turned.as_ref().map(Block::all).or(guess);
        let mut width = PLAIN_WIDTH;
        loop {
            let mut sizes = Sizes::new(count, width, iterations.left());
            // The long side of a tiny problem may be too long for a basis of that size.
            if is_tiny(short.rows.max(self.spaces[self.long].rows / 1000), count) {
                sizes.width = short.rows;
            }
            let start =
                sizes.first_block(short, guess.take(), iterations.monitor.iterations as u64)?;
            let (triplets, ending) = self.run(sizes, start, iterations)?;
            if ending != Ending::Settled || !sizes.may_have_missed(&self.measure(&triplets)?) {
                return Ok((triplets, ending));
            }
            if iterations.left() == 0 {
                return Ok((triplets, Ending::IterationLimit));
            }
            width = 4 * sizes.width;
        }
    }

    fn run(
        &mut self,
        sizes: Sizes,
        start: Block<N>,
        iterations: &mut Iterations<'_>,
    ) -> Result<(Triplets<N>, Ending)> {
        let [long, short] = [self.long, self.short].map(|side| self.spaces[side]);
        let capacity = sizes.capacity().max(sizes.width).min(short.rows);
        let mut u = long.zeros(capacity)?;
        let mut v = short.zeros(capacity + sizes.width)?;
        let mut u_spare = long.zeros(sizes.width)?;
        let mut v_spare = short.zeros(sizes.width)?;
        let mut b = Small::zeros(capacity, capacity)?;
        short.cx.copy(start.all(), v.part_mut(0..sizes.width))?;
        drop(start);
        InnerProduct::plain(short).extend_fully(&mut v, 0..sizes.width, &mut v_spare, 0)?;
        let mut block = 0..sizes.width;
        let mut checked = 0;
        loop {
            iterations.monitor.count_iteration()?;
            let seed = iterations.monitor.iterations as u64;
            let len = block.end;
            self.apply(self.short, v.part(block.clone()), u.part_mut(block.clone()))?;
            let forth = InnerProduct::plain(long).extend_fully(
                &mut u,
                block.clone(),
                &mut u_spare,
                seed,
            )?;
            b.add_at((0, block.start), &forth.projections);
            b.add_at((block.start, block.start), &forth.coupling);
            let next = len..len + block.len();
            self.apply(self.long, u.part(block.clone()), v.part_mut(next.clone()))?;
            let back = InnerProduct::plain(short).extend_fully(&mut v, next, &mut v_spare, seed)?;
            let last = std::mem::replace(&mut block, len..len + back.coupling.rows);

            let is_full = block.end > capacity;
            let is_over = iterations.left() == 0 && len >= sizes.wanted;
            if !(is_full
                || is_over
                || block.is_empty()
                || sizes.is_check_due(len, checked, CHEAP_SIZE))
            {
                continue;
            }
            checked = len;
            let (mut values, [left, right]) = b.part(0..len, 0..len)?.singular_triplets()?;
            let residuals = back.coupling.times(&left.part(last, 0..sizes.wanted)?)?;
            let estimate = Accuracy {
                demands: self.demands,
                values: values.clone(),
                residuals: (0..sizes.wanted)
                    .map(|pair| 2.0 * residuals.column_length(pair))
                    .collect(),
                terms: vec![values[0]; sizes.wanted],
            };
            iterations.monitor.residual = estimate.worst();
            if estimate.is_settled() || is_over {
                values.truncate(sizes.wanted);
                let mut vectors = [
                    long.combination(u.part(0..len), &left.part(0..len, 0..sizes.wanted)?)?,
                    short.combination(v.part(0..len), &right.part(0..len, 0..sizes.wanted)?)?,
                ];
                vectors.rotate_left(self.long);
                let ending = if estimate.is_settled() {
                    Ending::Settled
                } else {
                    Ending::IterationLimit
                };
                return Ok((Triplets { values, vectors }, ending));
            }
            if is_full {
                let kept = sizes.kept().min(capacity - block.len());
                restart(long, &mut u, &left.part(0..len, 0..kept)?, 0)?;
                restart(short, &mut v, &right.part(0..len, 0..kept)?, block.len())?;
                let diagonal = |place: usize| if place < kept { values[place] } else { 0.0 };
                b = Small::from_diagonal(capacity, |place| N::from_real(diagonal(place)))?;
                block = kept..kept + block.len();
                checked = block.end;
            }
        }
    }

    /// A triplet's residual is the larger of |A v - s u| and |A* u - s v|.
    pub fn measure(&mut self, triplets: &Triplets<N>) -> Result<Accuracy> {
        let Triplets { values, vectors } = triplets;
        let mut residuals = vec![0.0; values.len()];
        for side in [LEFT, RIGHT] {
            let space = self.spaces[side];
            let image = self.image(1 - side, vectors[1 - side].all())?;
            let mut room = space.zeros(values.len())?;
            let lengths = space.residual_lengths(
                [image.all(), vectors[side].all()],
                values,
                room.all_mut(),
            )?;
            (residuals.iter_mut().zip(lengths))
                .for_each(|(largest, length)| *largest = length.max(*largest));
        }
        Ok(Accuracy {
            demands: self.demands,
            values: values.clone(),
            residuals,
            terms: vec![values[0]; values.len()],
        })
    }
}
