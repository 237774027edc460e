//! Chooses the methods for an eigenproblem, and goes on to the next if one is too slow.

use std::sync::Arc;

use super::Wanted;
use super::lanczos::{self, PLAIN_WIDTH};
use super::lobpcg::{Lobpcg, block_width};
use super::pencil::{Ending, Impatience, Iterations, PATIENT, Pairs, Pencil};
use super::shift_invert::{self, ShiftInvert};
use super::shifted_factors::ShiftedFactors;
use crate::dense::number::Number;
use crate::device::View;
use crate::error::{Error, Result};
use crate::matrix::{RawDense, Storage};
use crate::operator::{BoxedOperator, Operator, RankRows};
use crate::scalar::Scalar;
use crate::solvers::costs::Costs;
use crate::solvers::monitor::Monitor;
use crate::solvers::multigrid::{Hierarchy, Recipe};
use crate::solvers::widened::Widened;

/// A problem goes dense with up to so many rows, or if a basis would fill most of its space. Past a few hundred rows
/// the dense way takes seconds, in which it cannot be cancelled.
const TINY_ROWS: usize = 100;
const SMALL_ROWS: usize = 500;

/// LOBPCG takes about so many iterations with multigrid, and Lanczos so many solves for each pair.
const USUAL_ITERATIONS: f64 = 30.0;
const SOLVES_PER_PAIR: usize = 10;

/// A method is not abandoned sooner, however cheap the factors are.
const LEAST_ITERATIONS: usize = 8;

pub(super) fn is_tiny(rows: usize, count: usize) -> bool {
    rows <= (4 * count).clamp(TINY_ROWS, SMALL_ROWS) || 2 * rows <= 3 * count
}

/// The entries of a problem, if neither operator is a callback.
#[derive(Clone, Copy)]
pub(super) struct Entries<'a> {
    /// These two are in double precision.
    pub stiffness: &'a Arc<Storage>,
    pub mass: Option<&'a Arc<Storage>>,
    /// Multigrid takes this one, whose precision tells it what counts as singular.
    pub given: &'a Arc<Storage>,
}

pub(super) struct Chooser<'a, 'h, N> {
    pub pencil: Pencil<'a, N>,
    pub entries: Option<Entries<'a>>,
    /// The rows as they were given, if the matrix is distributed. It then has no entries.
    pub shared: Option<&'a RankRows>,
    pub near_null_space: Option<&'a RawDense>,
    pub preconditioner: Option<BoxedOperator<N>>,
    /// Whether the matrix is positive on average.
    pub may_be_semidefinite: bool,
    pub iterations: Iterations<'h>,
    /// The methods that have run, in order.
    pub methods: Vec<&'static str>,
}

type Found<N> = (Pairs<N>, Ending);

impl<'a, 'h, N: Number> Chooser<'a, 'h, N> {
    pub fn solve(&mut self, guess: Option<View<'_, N>>) -> Result<Found<N>> {
        if is_tiny(self.pencil.space.dimension, self.pencil.demands.count) {
            if let Some(pairs) = self.dense()? {
                return Ok((pairs, Ending::Settled));
            }
            // LOBPCG's basis would soon be the whole space again.
            self.preconditioner.take_if(|_| self.entries.is_some());
        }
        match (self.pencil.wanted, self.entries) {
            (Wanted::Nearest(target), Some(entries)) => {
                let factors = self.factors(entries)?;
                let (method, monitor) = self.shift_of(&factors);
                method.start_at(target, monitor)?;
                self.shift_invert(&factors, guess)
            }
            (_, Some(entries)) if self.preconditioner.is_none() => self.at_an_end(entries, guess),
            (Wanted::Lowest, None) if self.preconditioner.is_none() && self.may_be_semidefinite => {
                if let Some(rows) = self.shared {
                    self.preconditioner = self.multigrid(&rows.local)?;
                }
                self.iterate(guess, PATIENT)
            }
            _ => self.iterate(guess, PATIENT),
        }
    }

    /// Rayleigh and Ritz's method on the whole space. A very wide spectrum is beyond it, and factors do
    /// better with a singular mass.
    fn dense(&mut self) -> Result<Option<Pairs<N>>> {
        let may_condense = self.entries.is_none() && self.pencil.wanted == Wanted::Lowest;
        let Some(basis) = self.pencil.whole_basis(may_condense)? else {
            return Ok(None);
        };
        self.methods.push("a dense eigendecomposition");
        let pairs = self.pencil.ritz_pairs(basis, self.pencil.demands.count)?;
        Ok(pairs.accuracy.is_near_rounding().then_some(pairs))
    }

    fn at_an_end(&mut self, entries: Entries<'_>, guess: Option<View<'_, N>>) -> Result<Found<N>> {
        let space = self.pencil.space;
        let count = self.pencil.demands.count;
        let costs = Costs::new(space.cx, entries.stiffness);
        let passes = (SOLVES_PER_PAIR * count).div_ceil(shift_invert::WIDTH) + 10;
        let factors = self.factors(entries)?;
        if self.pencil.wanted == Wanted::Lowest && self.may_be_semidefinite {
            let iteration = lobpcg_iteration(&costs, count, true);
            let by_multigrid = costs.multigrid_set_up() + USUAL_ITERATIONS * iteration;
            if !costs.are_factors_within(by_multigrid, passes)? {
                self.preconditioner = self.multigrid(entries.given)?;
            }
            if self.preconditioner.is_none() {
                let (method, monitor) = self.shift_of(&factors);
                match method.start_below_zero(monitor) {
                    Ok(true) => return self.shift_invert(&factors, guess),
                    Ok(false) | Err(Error::OutOfMemory { .. }) => {}
                    Err(error) => return Err(error),
                }
            }
        }

        // An iteration goes on until it has cost twice what the factors would.
        let iteration = match self.preconditioner.is_some() || entries.mass.is_some() {
            true => lobpcg_iteration(&costs, count, self.preconditioner.is_some()),
            false => lanczos_step(&costs, count),
        };
        let guide = -self.pencil.typical_value();
        let impatience = |steps: usize, monitor: &mut Monitor<'_>| {
            let spent = steps as f64 * iteration;
            let analyze = || factors.analyze(guide, monitor);
            Ok(steps >= LEAST_ITERATIONS
                && costs.should_factorize([spent, spent / 2.0], passes, analyze)?)
        };
        let (rough, ending) = self.iterate(guess, &impatience)?;
        let is_done = ending == Ending::Settled && rough.accuracy.is_near_rounding();
        if is_done || self.iterations.left() == 0 {
            return Ok((rough, ending));
        }
        let vectors = Some(rough.vectors.all());
        let (method, monitor) = self.shift_of(&factors);
        match method.start_beyond(&rough.accuracy, monitor) {
            Ok(()) => self.shift_invert(&factors, vectors),
            Err(Error::OutOfMemory { .. }) => {
                drop(factors);
                self.iterate(vectors, PATIENT)
            }
            Err(error) => Err(error),
        }
    }

    /// There is none for a matrix that it cannot treat.
    fn multigrid(&self, given: &Arc<Storage>) -> Result<Option<BoxedOperator<N>>> {
        self.pencil.space.ranks.attempt(|| {
            Ok(match given.element() == N::TYPE {
                true => self.hierarchy::<N>(given)?,
                false => Box::new(Widened::<N>(self.hierarchy(given)?)),
            })
        })
    }

    fn hierarchy<T: Scalar>(&self, given: &Arc<Storage>) -> Result<BoxedOperator<T>> {
        let cx = self.pencil.space.cx;
        let recipe = Recipe::<T>::without_modes(None, self.shared);
        let recipe = recipe.with_modes(self.near_null_space, cx.stream())?;
        Ok(Box::new(Hierarchy::new(cx, given, &recipe)?))
    }

    fn factors(&self, entries: Entries<'_>) -> Result<ShiftedFactors> {
        ShiftedFactors::new(
            entries.stiffness,
            entries.mass,
            self.pencil.space.cx.stream(),
        )
    }

    fn shift_of<'s>(
        &'s mut self,
        factors: &'s ShiftedFactors,
    ) -> (ShiftInvert<'s, 'a, N>, &'s mut Monitor<'h>) {
        let pencil = &mut self.pencil;
        (
            ShiftInvert { pencil, factors },
            &mut self.iterations.monitor,
        )
    }

    fn shift_invert(
        &mut self,
        factors: &ShiftedFactors,
        guess: Option<View<'_, N>>,
    ) -> Result<Found<N>> {
        self.methods
            .push("shift-invert Lanczos with a count by inertia");
        let method = ShiftInvert {
            pencil: &mut self.pencil,
            factors,
        };
        method.solve(guess, &mut self.iterations)
    }

    /// The methods that need only products.
    fn iterate(
        &mut self,
        guess: Option<View<'_, N>>,
        impatience: Impatience<'_>,
    ) -> Result<Found<N>> {
        if self.preconditioner.is_none() && self.pencil.inner.mass.is_none() {
            self.methods.push("block Lanczos");
            return lanczos::extreme_pairs(
                &mut self.pencil,
                guess,
                &mut self.iterations,
                impatience,
            );
        }
        self.methods.push(match self.preconditioner {
            Some(_) => "preconditioned LOBPCG",
            None => "LOBPCG",
        });
        let method = Lobpcg {
            pencil: &mut self.pencil,
            preconditioner: (self.preconditioner.as_mut())
                .map(|own| &mut **own as &mut dyn Operator<N>),
            impatience,
        };
        method.solve(guess, &mut self.iterations)
    }
}

fn lobpcg_iteration(costs: &Costs<'_>, count: usize, has_multigrid: bool) -> f64 {
    let width = block_width(count);
    // The vectors of a block share each launch, and most of each read of a matrix.
    let cycles = if has_multigrid {
        costs.of_passes(28, 2 * width, 24 * width)
    } else {
        0.0
    };
    cycles
        + costs.of_passes(150, 2, 40 * width)
        + costs.of_dense_products(33 * width * width)
        + projected(3 * width)
}

fn lanczos_step(costs: &Costs<'_>, count: usize) -> f64 {
    let basis = 2 * count + 6 * PLAIN_WIDTH;
    costs.of_passes(50, 1, 4 * basis)
        + costs.of_dense_products(5 * basis * PLAIN_WIDTH)
        + projected(basis) / 4.0
}

/// The host's time for a projected problem of this size.
fn projected(size: usize) -> f64 {
    2e-9 * (size as f64).powi(3)
}
