//! Knyazev's locally optimal block preconditioned conjugate gradients, on an orthonormal basis, after Duersch, Shao,
//! Yang and Gu.
//!
//! The basis is [X, P, W]: the pairs so far, the steps that led to them, and their preconditioned residuals. The
//! leading pairs that have settled stay in X, but have no P or W. X has a few guards beyond the wanted pairs.

use std::ops::Range;

use super::Wanted;
use super::accuracy::Accuracy;
use super::pencil::{Ending, Impatience, Iterations, Pairs, Pencil, ranked_pairs};
use super::search::missed_mode;
use super::space::Block;
use crate::dense::number::Number;
use crate::dense::small::Small;
use crate::device::View;
use crate::error::Result;
use crate::operator::Operator;
use crate::primitives::vectors::typed::Map;

/// A run has stalled after so many iterations in which neither the residuals nor the values improve.
const PATIENCE: usize = 20;

/// The columns of X for so many wanted pairs.
pub(super) fn block_width(count: usize) -> usize {
    count + (count / 4).max(3)
}

pub(super) struct Lobpcg<'a, 'p, N> {
    pub pencil: &'a mut Pencil<'p, N>,
    /// Without one, a residual is divided by the sizes of the mass's rows.
    pub preconditioner: Option<&'a mut dyn Operator<N>>,
    pub impatience: Impatience<'a>,
}

/// The basis, its products with K and M, and room for one more such block.
struct Subspace<N> {
    s: Block<N>,
    ks: Block<N>,
    ms: Option<Block<N>>,
    spare: Block<N>,
}

impl<N: Number> Lobpcg<'_, '_, N> {
    /// A mode that proves to have been missed joins the pairs, and they converge again.
    pub fn solve(
        mut self,
        guess: Option<View<'_, N>>,
        iterations: &mut Iterations<'_>,
    ) -> Result<(Pairs<N>, Ending)> {
        let first_iteration = iterations.monitor.iterations;
        let start = self.start(guess)?;
        let mut pairs = self.pencil.ritz_pairs(start, usize::MAX)?;
        loop {
            let ending;
            (pairs, ending) = self.converge(pairs, first_iteration, iterations)?;
            if ending != Ending::Settled {
                return Ok((pairs, ending));
            }
            let preconditioner = self.preconditioner.as_deref_mut();
            let Some(missed) =
                missed_mode(self.pencil, preconditioner, &pairs, &mut iterations.monitor)?
            else {
                return Ok((pairs, ending));
            };
            let space = self.pencil.space;
            let width = pairs.vectors.cols();
            let mut both = space.zeros(width + 1)?;
            space
                .cx
                .copy(pairs.vectors.all(), both.part_mut(0..width))?;
            space
                .cx
                .copy(missed.all(), both.part_mut(width..width + 1))?;
            pairs = self.pencil.ritz_pairs(both, width)?;
            if iterations.left() == 0 {
                return Ok((pairs, Ending::IterationLimit));
            }
            iterations.monitor.count_iteration()?;
        }
    }

    /// Recurrences drift, so each run starts and ends with true residuals. Runs go on while those improve.
    fn converge(
        &mut self,
        mut pairs: Pairs<N>,
        first_iteration: usize,
        iterations: &mut Iterations<'_>,
    ) -> Result<(Pairs<N>, Ending)> {
        let mut least_excess = f64::INFINITY;
        loop {
            let (x, ending) = self.run(pairs, first_iteration, iterations)?;
            pairs = self.pencil.ritz_pairs(x, usize::MAX)?;
            let excess = pairs.accuracy.excess();
            let ending = match ending {
                Ending::IterationLimit | Ending::Abandoned => ending,
                _ if pairs.accuracy.is_settled() => Ending::Settled,
                _ if excess < least_excess / 2.0 => {
                    least_excess = excess;
                    continue;
                }
                _ if pairs.accuracy.is_near_rounding() => Ending::Settled,
                _ => Ending::Stalled,
            };
            return Ok((pairs, ending));
        }
    }

    /// Any guess, and noise. For the lowest pairs that is small in stiff rows, so that no penalty swamps the rest.
    fn start(&mut self, guess: Option<View<'_, N>>) -> Result<Block<N>> {
        let Pencil { space, .. } = *self.pencil;
        let count = self.pencil.demands.count;
        let guessed = guess.map_or(0, |guess| space.count(guess));
        let width = block_width(count.max(guessed));
        let noise = space.noise(width, 4)?;
        let mut start = space.zeros(width)?;
        match self.pencil.wanted {
            Wanted::Lowest => {
                let operands = (noise.all(), self.pencil.row_sizes.view());
                space.map_columns(Map::Divide, operands, start.all_mut())?;
            }
            _ => space.cx.copy(noise.all(), start.all_mut())?,
        }
        if let Some(guess) = guess {
            space.cx.copy(guess, start.part_mut(0..guessed))?;
            let mut spare = noise;
            let inner = &mut self.pencil.inner;
            let found = inner.extend_fully(&mut start, 0..width, &mut spare, 5)?;
            start.truncate(found.coupling.rows);
        }
        Ok(start)
    }

    fn run(
        &mut self,
        pairs: Pairs<N>,
        first_iteration: usize,
        iterations: &mut Iterations<'_>,
    ) -> Result<(Block<N>, Ending)> {
        let space = self.pencil.space;
        let width = pairs.vectors.cols();
        let mut values = pairs.accuracy.values;
        let mut s = space.zeros(3 * width)?;
        space.cx.copy(pairs.vectors.all(), s.part_mut(0..width))?;
        drop(pairs.vectors);
        let has_mass = self.pencil.inner.mass.is_some();
        let mut basis = Subspace {
            s,
            ks: space.zeros(3 * width)?,
            ms: has_mass.then(|| space.zeros(3 * width)).transpose()?,
            spare: space.zeros(3 * width)?,
        };
        self.multiply(&mut basis, 0..width)?;

        let mut steps = 0;
        let mut record = Record::default();
        let ending = loop {
            let Subspace { s, ks, ms, spare } = &mut basis;
            let images = [&*ks, ms.as_ref().unwrap_or(s)].map(|image| image.part(0..width));
            let residuals = spare.part_mut(0..width);
            let accuracy =
                (self.pencil).measure_images(values, s.part(0..width), images, residuals)?;
            iterations.monitor.residual = accuracy.worst();
            if accuracy.is_settled() {
                break Ending::Settled;
            }
            let own = iterations.monitor.iterations - first_iteration;
            if let Some(ending) = iterations.ending(own, self.impatience)? {
                break ending;
            }
            if record.has_stalled(&accuracy, self.pencil.wanted) {
                break Ending::Stalled;
            }
            iterations.monitor.count_iteration()?;

            let active = accuracy.settled()..width;
            let end = self.add_directions(&mut basis, active.clone(), width + steps)?;
            if end == width + steps {
                break Ending::Stalled;
            }
            (values, steps) = self.advance(&mut basis, end, active)?;
        };
        basis.s.truncate(width);
        Ok((basis.s, ending))
    }

    /// Sets K S and M S in some columns.
    fn multiply(&mut self, basis: &mut Subspace<N>, columns: Range<usize>) -> Result<()> {
        let space = self.pencil.space;
        let x = basis.s.part(columns.clone());
        space.apply(
            &mut *self.pencil.stiffness,
            x,
            basis.ks.part_mut(columns.clone()),
        )?;
        match (&mut self.pencil.inner.mass, &mut basis.ms) {
            (Some(mass), Some(ms)) => space.apply(&mut **mass, x, ms.part_mut(columns)),
            _ => Ok(()),
        }
    }

    /// Puts W after the first `used` columns, from the active residuals in the spare block. It gives the new end.
    fn add_directions(
        &mut self,
        basis: &mut Subspace<N>,
        active: Range<usize>,
        used: usize,
    ) -> Result<usize> {
        let space = self.pencil.space;
        let new = used..used + active.len();
        let residuals = basis.spare.part(active);
        let w = basis.s.part_mut(new.clone());
        match (&mut self.preconditioner, &self.pencil.mass_sizes) {
            (Some(preconditioner), _) => space.apply(*preconditioner, residuals, w)?,
            (None, Some(sizes)) => space.map_columns(Map::Divide, (residuals, sizes.view()), w)?,
            (None, None) => space.cx.copy(residuals, w)?,
        }
        let extension = (self.pencil.inner).extend(&mut basis.s, new, &mut basis.spare)?;
        let end = used + extension.coupling.rows;
        self.multiply(basis, used..end).map(|()| end)
    }

    /// Replaces X with the best pairs of the first `end` columns. The new P is what the active columns of the old X
    /// have outside it. It gives the values, and the columns of P.
    fn advance(
        &self,
        basis: &mut Subspace<N>,
        end: usize,
        active: Range<usize>,
    ) -> Result<(Vec<f64>, usize)> {
        let space = self.pencil.space;
        let width = active.end;
        let projected = space.gram(basis.s.part(0..end), basis.ks.part(0..end))?;
        let (mut values, ritz) = ranked_pairs(&projected, |value| self.pencil.wanted.rank(value))?;
        values.truncate(width);

        let steps = active.len().min(end - width);
        let mut outside = (ritz.part(active.start..active.start + steps, width..end)?).adjoint()?;
        outside.orthonormalize();
        let mut weights = Small::zeros(end, width + steps)?;
        weights.add_at((0, 0), &ritz.part(0..end, 0..width)?);
        weights.add_at((0, width), &ritz.part(0..end, width..end)?.times(&outside)?);

        let Subspace { s, ks, ms, spare } = basis;
        for block in [s, ks].into_iter().chain(ms) {
            let target = spare.part_mut(0..weights.cols);
            space.combine((block.part(0..end), &weights), 0.0, target)?;
            std::mem::swap(block, spare);
        }
        Ok((values, steps))
    }
}

/// The best that a run has reached.
#[derive(Default)]
struct Record {
    /// The largest ratio of a residual to its goal, and the sum of the values' ranks.
    best: Option<[f64; 2]>,
    idle_iterations: usize,
}

impl Record {
    fn has_stalled(&mut self, accuracy: &Accuracy, wanted: Wanted) -> bool {
        let ranks: f64 = accuracy
            .values
            .iter()
            .map(|&value| wanted.rank(value))
            .sum();
        let rounding = 16.0 * accuracy.demands.working_epsilon * accuracy.terms.iter().sum::<f64>();
        let excess = accuracy.excess();
        // The guards go on improving after the wanted pairs have reached the limit of rounding.
        let are_values_moving = |best: f64| ranks < best - rounding && !accuracy.is_near_rounding();
        match self.best {
            Some([least, best]) if excess > 0.9 * least && !are_values_moving(best) => {
                self.idle_iterations += 1;
            }
            _ => {
                let least = self.best.map_or(excess, |[least, _]| least.min(excess));
                self.best = Some([least, ranks]);
                self.idle_iterations = 0;
            }
        }
        self.idle_iterations >= PATIENCE
    }
}
