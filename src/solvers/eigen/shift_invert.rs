//! Lanczos on the factors of K - s M, and a count of the eigenvalues, by inertia, that proves none was missed.
//!
//! For the lowest or the highest pairs, the shift lies just outside the spectrum. It moves if the iteration is slow,
//! or so near a value that the others drown in that one's rounding.

use std::cell::{Cell, OnceCell};
use std::sync::Arc;

use super::Wanted;
use super::accuracy::Accuracy;
use super::lanczos::Lanczos;
use super::pencil::{Ending, Iterations, Pairs, Pencil};
use super::restarts::Sizes;
use crate::dense::number::Number;
use crate::device::{Stream, View};
use crate::error::{Error, Result};
use crate::matrix::{Format, Storage};
use crate::ops::algebra::build::identity;
use crate::ops::algebra::sum::add;
use crate::reorder::elimination_tree::Fill;
use crate::solvers::direct::{DirectSolverOptions, MatrixStructure, MatrixView, RawDirectSolver};
use crate::solvers::monitor::Monitor;

/// So many right-hand sides share a pass over the factors.
pub(super) const WIDTH: usize = 8;

/// A shift for the lowest pairs of a semidefinite problem starts at this share of a typical value below zero. If that
/// is not below them all, it is moved so many times as far, as often as a matrix in single precision may need.
const FIRST_STEP: f64 = 1e-11;
const STEP_GROWTH: f64 = 64.0;
const STEPS_FROM_ZERO: usize = 4;
const MOST_STEPS: usize = 12;

/// A shift that is moved keeps this share of the wanted values' spread from the nearest of them.
const CLEARANCE: f64 = 0.01;

/// An early run gets so many iterations beyond those that span the wanted vectors.
const PATIENCE: usize = 40;
const MOST_RUNS: usize = 8;

/// K - s M and its factors. The analysis serves every shift.
pub(super) struct ShiftedFactors {
    terms: [Arc<Storage>; 2],
    stream: Stream,
    solver: OnceCell<RawDirectSolver>,
    shift: Cell<f64>,
}

impl ShiftedFactors {
    pub fn new(k: &Arc<Storage>, mass: Option<&Arc<Storage>>, stream: &Stream) -> Result<Self> {
        let mass = match mass {
            Some(mass) => Arc::clone(mass),
            None => identity(k.device(), k.element(), k.rows(), Some(stream))?,
        };
        Ok(Self {
            terms: [Arc::clone(k), mass],
            stream: stream.clone(),
            solver: OnceCell::new(),
            shift: Cell::new(f64::NAN),
        })
    }

    fn solver(&self) -> &RawDirectSolver {
        self.solver.get().expect("a shift has been set")
    }

    fn set_shift(&self, shift: f64) -> Result<&RawDirectSolver> {
        self.shift.set(shift);
        let terms = self.terms.each_ref().map(|term| &**term);
        let sum = add(
            terms,
            [1.0.into(), (-shift).into()],
            Format::Csr,
            Some(&self.stream),
        )?;
        if let Some(solver) = self.solver.get() {
            return solver.set_values(&sum.values).map(|()| solver);
        }
        let options = DirectSolverOptions {
            structure: MatrixStructure::Hermitian,
            view: MatrixView::Lower,
            ..Default::default()
        };
        let solver = RawDirectSolver::new(sum, &options, Some(&self.stream))?;
        Ok(self.solver.get_or_init(|| solver))
    }

    /// The size of the factors. The analysis takes the values of this shift for its guide.
    pub fn analyze(&self, shift: f64, monitor: &mut Monitor<'_>) -> Result<Fill> {
        monitor.analyze(self.set_shift(shift)?)
    }

    /// A singular matrix is [`Error::InvalidOperation`].
    fn factorize(&self, shift: f64, monitor: &mut Monitor<'_>) -> Result<()> {
        monitor.factorize(self.set_shift(shift)?)
    }

    /// The eigenvalues below a shift, by Sylvester's law. There is no count if it is one of them.
    fn count_below(&self, shift: f64, monitor: &mut Monitor<'_>) -> Result<Option<usize>> {
        let inertia = (self.factorize(shift, monitor)).and_then(|()| self.solver().inertia());
        match inertia {
            Ok(inertia) => Ok(Some(inertia.negative)),
            Err(Error::InvalidOperation(_)) => Ok(None),
            Err(error) => Err(error),
        }
    }
}

pub(super) struct ShiftInvert<'a, 'p, N> {
    pub pencil: &'a mut Pencil<'p, N>,
    pub factors: &'a ShiftedFactors,
}

impl<N: Number> ShiftInvert<'_, '_, N> {
    /// Puts the shift just below zero. It says whether that is below all values.
    pub fn start_below_zero(&self, monitor: &mut Monitor<'_>) -> Result<bool> {
        let step = FIRST_STEP * self.pencil.typical_value();
        self.step_outside(0.0, step, STEPS_FROM_ZERO, monitor)
    }

    /// Puts the shift just beyond the wanted end, from rough pairs.
    pub fn start_beyond(&self, rough: &Accuracy, monitor: &mut Monitor<'_>) -> Result<()> {
        let step = rough.residuals[0].max(rough.resolution(0));
        self.move_outside(rough.values[0], step, monitor)
    }

    /// Puts the shift at the caller's, or next to it if that is an eigenvalue.
    pub fn start_at(&self, target: f64, monitor: &mut Monitor<'_>) -> Result<()> {
        let step = FIRST_STEP * self.pencil.typical_value().max(target.abs());
        let mut outcome = self.factors.factorize(target, monitor);
        for power in 0..STEPS_FROM_ZERO as i32 {
            if let Err(Error::InvalidOperation(_)) = outcome {
                outcome =
                    (self.factors).factorize(target - step * STEP_GROWTH.powi(power), monitor);
            }
        }
        outcome
    }

    /// Steps outwards from a value, further each time, until the factors are definite.
    fn step_outside(
        &self,
        value: f64,
        step: f64,
        tries: usize,
        monitor: &mut Monitor<'_>,
    ) -> Result<bool> {
        let (direction, below) = match self.pencil.wanted {
            Wanted::Highest => (1.0, self.pencil.space.rows),
            _ => (-1.0, 0),
        };
        for power in 0..tries as i32 {
            let shift = value + direction * step * STEP_GROWTH.powi(power);
            if self.factors.count_below(shift, monitor)? == Some(below) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn move_outside(&self, value: f64, step: f64, monitor: &mut Monitor<'_>) -> Result<()> {
        if self.step_outside(value, step, MOST_STEPS, monitor)? {
            return Ok(());
        }
        // If every shift is singular, the factors' own error names an unknown.
        self.factors.factorize(self.factors.shift.get(), monitor)?;
        let problem = "is singular where the matrix is not positive definite, so the values have no lower end";
        Err(Error::argument("mass", problem))
    }

    /// The shift has been started.
    pub fn solve(
        self,
        guess: Option<View<'_, N>>,
        iterations: &mut Iterations<'_>,
    ) -> Result<(Pairs<N>, Ending)> {
        let count = self.pencil.demands.count;
        let is_at_an_end = !matches!(self.pencil.wanted, Wanted::Nearest(_));
        let mut sizes = Sizes::new(count, WIDTH, iterations.left());
        let mut tolerance = (self.pencil.demands.tolerance / 100.0).max(f64::EPSILON);
        let mut has_retried = false;
        let impatient_runs = if is_at_an_end { MOST_RUNS / 2 } else { 1 };
        for run in 1.. {
            let shift = self.factors.shift.get();
            let patience = PATIENCE + 4 * sizes.wanted / sizes.width;
            let lanczos = Lanczos {
                pencil: self.pencil,
                factors: Some(self.factors.solver()),
                sizes,
                tolerance,
                impatience: &|steps, _| Ok(run <= impatient_runs && steps >= patience),
            };
            let (pairs, ending) = lanczos.solve(guess.filter(|_| run == 1), iterations)?;
            let accuracy = &pairs.accuracy;
            let is_final = ending == Ending::Settled && has_retried && accuracy.is_near_rounding();
            let is_accurate = accuracy.is_settled() || is_final;
            if is_accurate && self.is_complete(accuracy, &mut iterations.monitor)? {
                return Ok((pairs, Ending::Settled));
            }
            if iterations.left() == 0 {
                return Ok((pairs, Ending::IterationLimit));
            }
            if run == MOST_RUNS {
                let ending = if is_accurate {
                    Ending::Incomplete
                } else {
                    Ending::Stalled
                };
                return Ok((pairs, ending));
            }

            let mut wanted = sizes.wanted;
            let mut width = sizes.width;
            if is_accurate {
                width *= 4;
                wanted += usize::from(!is_at_an_end) * count.div_ceil(2);
            } else if ending == Ending::Settled {
                has_retried = true;
                tolerance = (tolerance / 100.0).max(f64::EPSILON);
            } else if sizes.may_have_missed(accuracy) {
                width *= 4;
            }
            sizes = Sizes::new(wanted.min(self.pencil.space.rows), width, iterations.left());
            self.move_shift(shift, accuracy, &mut iterations.monitor)?;
        }
        unreachable!("the last run returns")
    }

    /// Puts the shift near these values, but clear of them.
    fn move_shift(&self, shift: f64, found: &Accuracy, monitor: &mut Monitor<'_>) -> Result<()> {
        let first = found.values[0];
        let last = found.values[found.values.len() - 1];
        let clearance = CLEARANCE * (last - first).abs();
        match self.pencil.wanted {
            Wanted::Nearest(target) if (first - target).abs() < CLEARANCE * clearance => {
                self.start_at(target - clearance, monitor)
            }
            Wanted::Nearest(_) => self.start_at(shift, monitor),
            _ => {
                let step = clearance.max(CLEARANCE * (first - shift).abs());
                self.move_outside(first, step.max(found.resolution(0)), monitor)
            }
        }
    }

    /// Counts the eigenvalues that are more wanted than the last pair, and than those that cannot be told from it.
    fn is_complete(&self, found: &Accuracy, monitor: &mut Monitor<'_>) -> Result<bool> {
        let wanted = self.pencil.wanted;
        let rank = |pair: usize| wanted.rank(found.values[pair]);
        let margin = |pair: usize| {
            found
                .resolution(pair)
                .max(found.resolution(pair.saturating_sub(1)))
        };
        let is_after_a_gap = |&pair: &usize| rank(pair) - rank(pair - 1) > 2.0 * margin(pair);
        let inside = (1..found.values.len()).rfind(is_after_a_gap).unwrap_or(0);
        let bound = rank(inside) - margin(inside);
        let mut below = |shift| self.factors.count_below(shift, monitor);
        let counted = match wanted {
            Wanted::Lowest => below(bound)?,
            Wanted::Highest => below(-bound)?.map(|below| self.pencil.space.rows - below),
            Wanted::Nearest(_) if bound <= 0.0 => Some(0),
            Wanted::Nearest(target) => {
                let ends = below(target - bound)?.zip(below(target + bound)?);
                ends.and_then(|(low, high)| high.checked_sub(low))
            }
        };
        Ok(counted == Some(inside))
    }
}
