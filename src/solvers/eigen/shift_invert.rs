//! Lanczos on the factors of K - s M, and a count of the eigenvalues, by inertia, that proves none was missed.
//!
//! For the lowest or the highest pairs, the shift lies just outside the spectrum. It moves if the iteration is slow,
//! or so near a value that the others drown in that one's rounding.

use super::Wanted;
use super::accuracy::{Accuracy, Demands};
use super::lanczos::Lanczos;
use super::pencil::{Ending, Iterations, Pairs, Pencil};
use super::restarts::Sizes;
use super::shifted_factors::ShiftedFactors;
use crate::dense::number::Number;
use crate::device::View;
use crate::error::{Error, Result};
use crate::solvers::monitor::Monitor;

/// So many right-hand sides share a pass over the factors.
pub(super) const WIDTH: usize = 8;

/// A shift for the lowest pairs of a semidefinite problem starts at this share of a typical value below zero. If that
/// is not below them all, it is moved so many times as far, as often as a matrix in single precision may need.
const FIRST_STEP: f64 = 1e-11;
const STEP_GROWTH: f64 = 64.0;
const STEPS_FROM_ZERO: usize = 4;
const MOST_STEPS: usize = 12;

/// So many times a typical value below zero lies below all finite ones.
const FAR_BELOW: f64 = 1e9;

/// The weight of K in the inner product, for a typical value of 1. Larger, it would make that indefinite for more
/// matrices; smaller, it would let more rounding in.
const STIFFENING: f64 = 1e-6;

/// A shift that is moved keeps this share of the wanted values' spread from the nearest of them.
const CLEARANCE: f64 = 0.01;

/// An early run gets so many iterations beyond those that span the wanted vectors.
const PATIENCE: usize = 40;
const MOST_RUNS: usize = 8;

/// What the next run asks of Lanczos.
struct Effort {
    runs: usize,
    wanted: usize,
    width: usize,
    tolerance: f64,
    is_tightened: bool,
    /// A shift that has moved off its target may leave out pairs on the far side. So many more are then found.
    spare_pairs: usize,
}

impl Effort {
    fn new(demands: Demands, is_at_an_end: bool) -> Self {
        Self {
            runs: 0,
            wanted: demands.count,
            width: WIDTH,
            tolerance: (demands.tolerance / 100.0).max(f64::EPSILON),
            is_tightened: false,
            spare_pairs: if is_at_an_end {
                0
            } else {
                demands.count.div_ceil(2)
            },
        }
    }

    /// For a run that may have missed pairs.
    fn look_wider(&mut self) {
        self.width *= 4;
        self.wanted += self.spare_pairs;
    }

    /// For a run whose true residuals were larger than its estimates.
    fn tighten(&mut self) {
        self.tolerance = (self.tolerance / 100.0).max(f64::EPSILON);
        self.is_tightened = true;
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

    /// The values that are more wanted than a shift, at either end. It leaves the factors at that shift.
    fn count_beyond(&self, shift: f64, monitor: &mut Monitor<'_>) -> Result<Option<usize>> {
        let factors = self.factors;
        let negative = factors.negative_pivots(shift, monitor)?;
        if self.pencil.wanted == Wanted::Highest {
            return Ok(negative.map(|negative| self.pencil.space.rows - negative));
        }
        // A Lagrange multiplier has no mass, and leaves a negative pivot at every shift.
        let has_massless_rows =
            (self.pencil.mass_sizes.as_ref()).is_some_and(|sizes| sizes.has_empty_row);
        if has_massless_rows && negative > Some(0) && factors.least_negative_pivots.get().is_none()
        {
            let least =
                factors.negative_pivots(-FAR_BELOW * self.pencil.typical_value(), monitor)?;
            factors
                .least_negative_pivots
                .get_or_init(|| least.unwrap_or(0));
            factors.factorize(shift, monitor)?;
        }
        let least = factors.least_negative_pivots.get().copied().unwrap_or(0);
        Ok(negative.and_then(|negative| negative.checked_sub(least)))
    }

    /// Steps outwards from a value, further each time, until no value is beyond the shift.
    fn step_outside(
        &self,
        value: f64,
        step: f64,
        tries: usize,
        monitor: &mut Monitor<'_>,
    ) -> Result<bool> {
        let outwards = -self.pencil.wanted.inwards();
        for power in 0..tries as i32 {
            let shift = value + outwards * step * STEP_GROWTH.powi(power);
            if self.count_beyond(shift, monitor)? == Some(0) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn move_outside(&self, value: f64, step: f64, monitor: &mut Monitor<'_>) -> Result<()> {
        if self.step_outside(value, step, MOST_STEPS, monitor)? {
            return Ok(());
        }
        // If an unknown has neither stiffness nor mass, the factors' own error names it.
        self.factors
            .factorize(-self.pencil.typical_value(), monitor)?;
        Err(Error::argument(
            "mass",
            "is singular, and the values at the wanted end are infinite",
        ))
    }

    /// The shift has been started. A run that falls short is followed by another, with a better shift.
    pub fn solve(
        self,
        mut guess: Option<View<'_, N>>,
        iterations: &mut Iterations<'_>,
    ) -> Result<(Pairs<N>, Ending)> {
        let is_at_an_end = !matches!(self.pencil.wanted, Wanted::Nearest(_));
        let impatient_runs = if is_at_an_end { MOST_RUNS / 2 } else { 1 };
        let weight = STIFFENING / self.pencil.typical_value();
        let mut inner = self.factors.inner_product(self.pencil.space, weight)?;
        let mut effort = Effort::new(self.pencil.demands, is_at_an_end);
        loop {
            effort.runs += 1;
            let shift = self.factors.shift.get();
            let wanted = effort.wanted.min(self.pencil.space.rows);
            let sizes = Sizes::new(wanted, effort.width, iterations.left());
            let patience = PATIENCE + 4 * sizes.wanted / sizes.width;
            let lanczos = Lanczos {
                pencil: self.pencil,
                inner: &mut inner,
                factors: Some(self.factors.solver()),
                sizes,
                tolerance: effort.tolerance,
                impatience: &|steps, _| Ok(effort.runs <= impatient_runs && steps >= patience),
            };
            let (pairs, ending) = lanczos.solve(guess.take(), iterations)?;
            let found = &pairs.accuracy;
            let is_at_rounding =
                ending == Ending::Settled && effort.is_tightened && found.is_near_rounding();
            let shortfall = if found.is_settled() || is_at_rounding {
                if self.is_complete(found, &mut iterations.monitor)? {
                    return Ok((pairs, Ending::Settled));
                }
                effort.look_wider();
                Ending::Incomplete
            } else {
                if ending == Ending::Settled {
                    effort.tighten();
                } else if sizes.may_have_missed(found) {
                    effort.look_wider();
                }
                Ending::Stalled
            };
            if iterations.left() == 0 {
                return Ok((pairs, Ending::IterationLimit));
            }
            if effort.runs == MOST_RUNS {
                return Ok((pairs, shortfall));
            }
            self.move_shift(shift, found, &mut iterations.monitor)?;
        }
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

    /// The last value may have more copies than were asked for. So it counts the eigenvalues up to a bound just
    /// before that value's cluster, and compares them with the pairs that are inside the bound.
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
        let counted = match wanted {
            Wanted::Lowest => self.count_beyond(bound, monitor)?,
            Wanted::Highest => self.count_beyond(-bound, monitor)?,
            Wanted::Nearest(_) if bound <= 0.0 => Some(0),
            Wanted::Nearest(target) => {
                let mut below = |shift| self.factors.negative_pivots(shift, monitor);
                let ends = below(target - bound)?.zip(below(target + bound)?);
                ends.and_then(|(low, high)| high.checked_sub(low))
            }
        };
        Ok(counted == Some(inside))
    }
}
