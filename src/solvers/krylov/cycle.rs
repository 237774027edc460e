//! What a method works with: the operators, the fused operations on them, and the tests that end a
//! cycle.

use std::time::Duration;

use num_complex::Complex64;

use super::fused::{Extras, Fused, Scaled, Update};
use super::monitor::{Goal, Limits, Reading, Track};
use super::scalars::{End, Function, Ratio, Slot, Stop, Sums, Test};
use crate::device::{Context, View, ViewMut};
use crate::error::Result;
use crate::operator::Operator;
use crate::scalar::Scalar;

/// The matrix A, and the preconditioner M.
pub(super) struct Operators<'a, T> {
    pub a: &'a mut dyn Operator<T>,
    pub m: Option<&'a mut dyn Operator<T>>,
    /// What each row counts for in the residuals of the symmetric methods. They may be absent.
    pub weights: View<'a, T>,
}

/// What a cycle is to do.
pub(super) struct Task<'a> {
    /// One for each right-hand side. Those that are done have none.
    pub goals: &'a [Option<Goal>],
    pub limits: Limits,
    pub iteration_cost: Duration,
    /// Each check that finds the cycle still running calls it.
    pub report: &'a mut dyn FnMut(&[Track]) -> Result<()>,
}

/// One run of a method, which solves A x = r from x = 0. The length of r is near 1.
///
/// A method is written for one right-hand side. With several, each operation acts on them all.
pub(super) struct Cycle<'a, T> {
    cx: &'a Context<'a>,
    operators: Operators<'a, T>,
    fused: &'a mut Fused<T>,
    limits: Limits,
    report: &'a mut dyn FnMut(&[Track]) -> Result<()>,
    tracks: Vec<Track>,
    /// The iterations that have been started, and those whose residual has been tested.
    started: usize,
    completed: usize,
    /// The host checks for convergence when so many have been started.
    next_check: usize,
    residual: Ratio,
    /// The previous iteration's residual. The host reads it while the latest still awaits its reduction.
    earlier_residual: Option<Ratio>,
    merit: Option<Ratio>,
}

impl<'a, T: Scalar> Cycle<'a, T> {
    pub fn new(
        cx: &'a Context<'a>,
        operators: Operators<'a, T>,
        fused: &'a mut Fused<T>,
        task: Task<'a>,
    ) -> Result<Self> {
        let Task {
            goals,
            limits,
            iteration_cost,
            report,
        } = task;
        fused.reset(
            cx,
            goals
                .iter()
                .map(|goal| goal.map(|goal| goal.target_residual)),
        )?;
        // Ranks wait for each other in every iteration, so nothing can be queued ahead.
        let looks_ahead = cx.is_gpu() && !fused.part.ranks.are_several();
        Ok(Self {
            cx,
            operators,
            fused,
            limits,
            report,
            tracks: Vec::from_iter(
                goals
                    .iter()
                    .map(|&goal| Track::new(goal, looks_ahead, iteration_cost)),
            ),
            started: 0,
            completed: 0,
            next_check: 1,
            residual: Ratio::ZERO,
            earlier_residual: None,
            merit: None,
        })
    }

    pub fn has_preconditioner(&self) -> bool {
        self.operators.m.is_some()
    }

    /// Each right-hand side as it was at the last check.
    pub fn tracks(&self) -> &[Track] {
        &self.tracks
    }

    /// Whether to queue another iteration. On a GPU that goes on for a while after a test has
    /// failed, and the operations of those iterations leave their vectors alone.
    pub fn next_iteration(&mut self) -> Result<bool> {
        let iterations = self.started;
        let residual = self.earlier_residual.unwrap_or(self.residual);
        let merit = self.merit.unwrap_or(residual);
        self.next_iteration_with(|fused, column| Reading {
            end: None,
            iterations,
            residual: fused.value(residual, column).re,
            merit: fused.value(merit, column).re,
        })
    }

    /// The same for a method that works out each column's progress on the host, from the scalars
    /// that have been fetched.
    pub fn next_iteration_with(
        &mut self,
        mut read: impl FnMut(&Fused<T>, usize) -> Reading,
    ) -> Result<bool> {
        self.cx.check_cancelled()?;
        if self.started == self.next_check {
            if self.earlier_residual.is_none() {
                self.fused.complete_sums(self.cx)?;
            }
            self.fused.fetch(self.cx)?;
            let mut batch = 0;
            for (column, track) in self.tracks.iter_mut().enumerate() {
                if !track.is_running() {
                    continue;
                }
                match self.fused.stop_of(column) {
                    Some(stop) => track.stop(stop),
                    None => track.record(read(self.fused, column), self.limits),
                }
                match track.reading.end {
                    None => batch = batch.max(track.next_batch()),
                    Some(end @ End::Stalled) => self.fused.stop(
                        self.cx,
                        column,
                        Stop {
                            end,
                            iterations: self.started,
                        },
                    )?,
                    Some(_) => {}
                }
            }
            if batch == 0 {
                return Ok(false);
            }
            (self.report)(&self.tracks)?;
            self.next_check = self.limits.iterations.min(self.started + batch);
        }
        self.fused.iteration = self.started;
        self.started += 1;
        Ok(true)
    }

    /// Counts this iteration, and makes it the last if its residual meets the target.
    pub fn test_convergence(&mut self, residual_norm: Ratio) {
        self.completed = self.started;
        self.residual = residual_norm;
        self.require(
            residual_norm / Slot::TARGET.into(),
            false,
            1.0,
            End::Converged,
        );
    }

    /// The same for a norm that the method itself does not need. Ranks sum it with the first inner
    /// product of the next iteration, which must come before that changes x.
    pub fn test_convergence_later(&mut self, residual_norm: Ratio) {
        let can_wait = self.fused.part.ranks.are_several() && self.started > 1;
        self.earlier_residual = can_wait.then_some(self.residual);
        self.test_convergence(residual_norm);
    }

    /// Now and then, stalls the cycle if x is too large. On a singular matrix a method's own residual
    /// may swing or creep down for ever, and only x shows that.
    pub fn require_bounded(&mut self, x: &ViewMut<'_, T>) -> Result<()> {
        const PERIOD: usize = 64;
        if self.started.is_multiple_of(PERIOD) && self.limits.x_norm.is_finite() {
            let norm = self.dot(x, x)?.norm();
            self.require(-norm, false, -self.limits.x_norm, End::Stalled);
        }
        Ok(())
    }

    /// Names what the method minimises. The cycle stalls if that stops falling.
    pub fn watch(&mut self, merit: Ratio) {
        self.merit = Some(merit);
    }

    /// a + b, for real scalars.
    pub fn sum(&mut self, a: Ratio, b: Ratio) -> Ratio {
        self.fused.formula(Function::Sum, [a, b])
    }

    pub fn hypot(&mut self, a: Ratio, b: Ratio) -> Ratio {
        self.fused.formula(Function::Hypot, [a, b])
    }

    /// The square root of a real scalar's modulus.
    pub fn root(&mut self, square: Ratio) -> Ratio {
        self.fused.formula(Function::Root, [square, Ratio::ZERO])
    }

    /// A real ratio as one scalar, so that a running product stays short.
    pub fn keep(&mut self, value: Ratio) -> Ratio {
        self.sum(value, Ratio::ZERO)
    }

    /// Ends the cycle with `otherwise` unless |value| is above `bound`.
    pub fn require_above(&mut self, value: Ratio, bound: f64, otherwise: End) {
        self.require(value, true, bound, otherwise);
    }

    /// Ends the cycle with `otherwise` if a real value is zero, or differs in sign from an earlier
    /// one.
    pub fn require_same_sign(&mut self, value: Ratio, earlier: Option<Ratio>, otherwise: End) {
        match earlier {
            Some(earlier) => self.require(value / earlier, false, 0.0, otherwise),
            None => self.require(value, true, 0.0, otherwise),
        }
    }

    fn require(&mut self, value: Ratio, takes_modulus: bool, bound: f64, end: End) {
        let otherwise = Stop {
            end,
            iterations: self.completed,
        };
        self.fused.require(Test {
            value,
            takes_modulus,
            bound,
            otherwise,
        });
    }

    /// y = A x.
    pub fn multiply<'x>(
        &mut self,
        x: impl Into<View<'x, T>>,
        y: &mut ViewMut<'_, T>,
    ) -> Result<()> {
        // A faster form costs some 25 products to make, and saves from a tenth to half of each. Every
        // solve takes it up at the same iteration, so that its bits do not depend on earlier solves.
        const LONG_SOLVE: usize = 128;
        let a = &mut self.operators.a;
        match self.fused.columns() {
            1 if self.started > LONG_SOLVE => a.apply_often(self.cx, x.into(), y.by_ref()),
            columns => a.apply_to_columns(self.cx, x.into(), y.by_ref(), columns),
        }
    }

    /// z = M y.
    pub fn precondition(&mut self, y: View<'_, T>, z: &mut ViewMut<'_, T>) -> Result<()> {
        match &mut self.operators.m {
            Some(m) => m.apply_to_columns(self.cx, y, z.by_ref(), self.fused.columns()),
            None => self.cx.copy(y, z.by_ref()),
        }
    }

    /// Sums <x, x> and <x, y>.
    pub fn dot<'x>(&mut self, x: &ViewMut<'_, T>, y: impl Into<View<'x, T>>) -> Result<Sums> {
        self.fused.dot(self.cx, x.view(), y.into())
    }

    pub fn update(&mut self, update: Update<'_, '_, T>) -> Result<()> {
        self.fused
            .update(self.cx, update, Extras::default())
            .map(drop)
    }

    /// Updates y, and sums <y, y> and <other, y>.
    pub fn update_and_dot(
        &mut self,
        update: Update<'_, '_, T>,
        other: &ViewMut<'_, T>,
    ) -> Result<Sums> {
        self.fused.update(
            self.cx,
            update,
            Extras {
                has_sums: true,
                other: other.view(),
                ..Extras::default()
            },
        )
    }

    /// Updates y, and gives y and M y. The second lies in `room`, unless there is no
    /// preconditioner.
    pub fn update_and_precondition<'y>(
        &mut self,
        mut update: Update<'y, '_, T>,
        room: &'y mut ViewMut<'_, T>,
    ) -> Result<(View<'y, T>, View<'y, T>)> {
        let Some(m) = &mut self.operators.m else {
            self.update(update.by_ref())?;
            let y = update.into_result();
            return Ok((y, y));
        };
        if let Some(diagonal) = fusable_diagonal(&**m, self.fused.len()) {
            self.fused.update(
                self.cx,
                update.by_ref(),
                Extras {
                    diagonal,
                    scaled: room.by_ref(),
                    ..Extras::default()
                },
            )?;
            return Ok((update.into_result(), room.view()));
        }
        self.fused
            .update(self.cx, update.by_ref(), Extras::default())?;
        let y = update.into_result();
        m.apply_to_columns(self.cx, y, room.by_ref(), self.fused.columns())?;
        Ok((y, room.view()))
    }

    /// Updates y and sets z = M y. Sums <y, y> and <y, z>.
    pub fn update_with_preconditioned(
        &mut self,
        mut update: Update<'_, '_, T>,
        z: &mut ViewMut<'_, T>,
    ) -> Result<Sums> {
        if let Some(diagonal) = diagonal_of(&self.operators.m, self.fused.len()) {
            let extras = Extras {
                diagonal,
                scaled: z.by_ref(),
                has_sums: true,
                ..Extras::default()
            };
            return self.fused.update(self.cx, update, extras);
        }
        let (y, z) = self.update_and_precondition(update.by_ref(), z)?;
        self.fused.dot(self.cx, y, z)
    }

    /// Updates r, and gives the norm by which it is judged.
    pub fn update_and_measure(&mut self, update: Update<'_, '_, T>) -> Result<Ratio> {
        let extras = Extras {
            has_sums: true,
            weights: self.operators.weights,
            ..Extras::default()
        };
        self.fused.update(self.cx, update, extras).map(Sums::norm)
    }

    /// Updates r, and forms z = M r for [`advance`](Self::advance).
    pub fn update_residual<'r>(
        &mut self,
        mut update: Update<'r, '_, T>,
        room: &'r mut ViewMut<'_, T>,
    ) -> Result<NewResidual<'r, T>> {
        if let Some(diagonal) = diagonal_of(&self.operators.m, self.fused.len()) {
            let extras = Extras {
                diagonal,
                has_sums: true,
                weights: self.operators.weights,
                ..Extras::default()
            };
            let sums = self.fused.update(self.cx, update.by_ref(), extras)?;
            let z = Preconditioned::Deferred(update.into_result());
            return Ok(NewResidual {
                z,
                norm: sums.norm(),
                rho: sums.real_part(),
            });
        }
        let norm = self.update_and_measure(update.by_ref())?;
        let r = update.into_result();
        self.precondition(r, room)?;
        let rho = self.fused.dot(self.cx, r, room.view())?.real_part();
        Ok(NewResidual {
            z: Preconditioned::Stored(room.view()),
            norm,
            rho,
        })
    }

    /// z itself, if M may be another map each time.
    pub fn if_varying<'z>(&self, z: Preconditioned<'z, T>) -> Option<View<'z, T>> {
        match (z, &self.operators.m) {
            (Preconditioned::Stored(z), Some(m)) if m.may_vary() => Some(z),
            _ => None,
        }
    }

    /// x += alpha p, and then p = z + beta p.
    pub fn advance(
        &mut self,
        x: &mut ViewMut<'_, T>,
        alpha: Ratio,
        p: &mut ViewMut<'_, T>,
        z: Preconditioned<'_, T>,
        beta: Ratio,
    ) -> Result<()> {
        let z = match z {
            Preconditioned::Stored(vector) => Scaled {
                vector,
                diagonal: View::default(),
            },
            Preconditioned::Deferred(vector) => {
                let diagonal = self.operators.m.as_ref().and_then(|m| m.diagonal());
                Scaled {
                    vector,
                    diagonal: diagonal.unwrap_or_default(),
                }
            }
        };
        self.fused
            .advance(self.cx, x.by_ref(), p.by_ref(), z, [alpha, beta])
    }

    /// Subtracts from y its projection on an orthonormal basis. Gives the first of the weights, and
    /// <y, y>.
    pub fn orthogonalize(
        &mut self,
        basis: View<'_, T>,
        y: &mut ViewMut<'_, T>,
    ) -> Result<(Slot, Sums)> {
        let weights = self.fused.project(self.cx, basis, y.view())?;
        Ok((
            weights,
            self.fused.subtract(self.cx, basis, weights, y.by_ref())?,
        ))
    }

    /// The same once more, given the sums of the first time.
    pub fn orthogonalize_again(
        &mut self,
        basis: View<'_, T>,
        y: &mut ViewMut<'_, T>,
        before: Sums,
    ) -> Result<(Slot, Sums)> {
        let (weights, after) = self.orthogonalize(basis, y)?;
        let count = basis.len() / y.len();
        (self.fused).infer_square(self.cx, after, before, (weights, count))?;
        Ok((weights, after))
    }

    /// y = the sum of a basis's vectors, each times its weight. Each vector has a weight for every column.
    pub fn combine(
        &mut self,
        basis: View<'_, T>,
        weights: &[Complex64],
        y: &mut ViewMut<'_, T>,
    ) -> Result<()> {
        let negated = Vec::from_iter(weights.iter().map(|weight| -weight));
        let negated = self.fused.store(self.cx, &negated)?;
        self.zero(y)?;
        self.fused
            .subtract(self.cx, basis, negated, y.by_ref())
            .map(drop)
    }

    pub fn zero(&mut self, y: &mut ViewMut<'_, T>) -> Result<()> {
        self.cx.zero(y.by_ref())
    }

    pub fn copy(&mut self, x: &ViewMut<'_, T>, y: &mut ViewMut<'_, T>) -> Result<()> {
        self.cx.copy(x.view(), y.by_ref())
    }
}

/// What a method needs of a residual r.
pub(super) struct NewResidual<'a, T> {
    pub z: Preconditioned<'a, T>,
    /// The norm by which it is judged.
    pub norm: Ratio,
    /// <r, z>.
    pub rho: Ratio,
}

/// z = M r.
#[derive(Clone, Copy)]
pub(super) enum Preconditioned<'a, T> {
    Stored(View<'a, T>),
    /// This is r. M is a diagonal or nothing, so forming z again costs less than storing it.
    Deferred(View<'a, T>),
}

fn fusable_diagonal<T: Scalar>(m: &dyn Operator<T>, len: usize) -> Option<View<'_, T>> {
    m.diagonal().filter(|diagonal| diagonal.len() == len)
}

/// The diagonal that stands for M in a fused operation. With no preconditioner it is absent.
fn diagonal_of<'m, T: Scalar>(
    m: &'m Option<&mut dyn Operator<T>>,
    len: usize,
) -> Option<View<'m, T>> {
    m.as_ref()
        .map_or(Some(View::default()), |m| fusable_diagonal(&**m, len))
}
