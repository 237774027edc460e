//! What a method works with: the operators, the fused operations on them, and the tests that end a
//! cycle.

use std::time::Duration;

use num_complex::Complex64;

use super::SolveStatus::{self, Converged, IterationLimit, Running};
use super::fused::{Extras, Fused, Scaled, Update};
use super::lookahead::Lookahead;
use super::scalars::{Ratio, Slot, Stop, Sums, Test};
use crate::device::{Context, View, ViewMut};
use crate::error::Result;
use crate::operator::LinearOperator;
use crate::scalar::Scalar;

/// How a cycle stands. The residual is the method's own.
#[derive(Clone, Copy)]
pub(super) struct CycleProgress {
    pub status: SolveStatus,
    pub iterations: usize,
    pub residual: f64,
}

/// What a cycle starts from, and when it ends.
#[derive(Clone, Copy)]
pub(super) struct Goal {
    pub first_residual: f64,
    pub target_residual: f64,
    pub max_iterations: usize,
}

/// The matrix A, and the preconditioner M.
pub(super) struct Operators<'a, T> {
    pub a: &'a mut dyn LinearOperator<T>,
    pub m: Option<&'a mut dyn LinearOperator<T>>,
}

/// One run of a method, which solves A x = r from x = 0. The length of r is near 1.
pub(super) struct Cycle<'a, T> {
    cx: &'a Context<'a>,
    operators: Operators<'a, T>,
    fused: &'a mut Fused<T>,
    goal: Goal,
    report: &'a mut dyn FnMut(CycleProgress) -> Result<()>,
    lookahead: Lookahead,
    /// The iterations that have been started, and those whose residual has been tested.
    started: usize,
    completed: usize,
    /// The host checks for convergence when so many have been started.
    next_check: usize,
    residual: Ratio,
    /// As it was at the last check.
    progress: CycleProgress,
}

impl<'a, T: Scalar> Cycle<'a, T> {
    /// Each check that finds the cycle still running calls `report`.
    pub fn new(
        cx: &'a Context<'a>,
        operators: Operators<'a, T>,
        fused: &'a mut Fused<T>,
        goal: Goal,
        iteration_cost: Duration,
        report: &'a mut dyn FnMut(CycleProgress) -> Result<()>,
    ) -> Result<Self> {
        fused.reset(cx)?;
        Ok(Self {
            cx,
            operators,
            fused,
            goal,
            report,
            lookahead: Lookahead::new(cx.is_gpu(), iteration_cost, goal.first_residual),
            started: 0,
            completed: 0,
            next_check: 1,
            residual: Ratio::ZERO,
            progress: CycleProgress {
                status: Running,
                iterations: 0,
                residual: goal.first_residual,
            },
        })
    }

    pub fn progress(&self) -> CycleProgress {
        self.progress
    }

    /// Whether to queue another iteration. On a GPU that goes on for a while after a test has
    /// failed, and the operations of those iterations leave their vectors alone.
    pub fn next_iteration(&mut self) -> Result<bool> {
        let started = self.started;
        let residual = self.residual;
        self.next_iteration_with(|fused| CycleProgress {
            status: Running,
            iterations: started,
            residual: fused.value(residual).re,
        })
    }

    /// The same for a method that works out its progress on the host, from the scalars that have
    /// been fetched.
    pub fn next_iteration_with(
        &mut self,
        find_progress: impl FnOnce(&Fused<T>) -> CycleProgress,
    ) -> Result<bool> {
        if self.started == self.next_check {
            self.progress = match self.fused.fetch(self.cx)? {
                Some(Stop { status, iterations }) => CycleProgress {
                    status,
                    iterations,
                    ..self.progress
                },
                None => find_progress(self.fused),
            };
            if self.progress.status == Running && self.started == self.goal.max_iterations {
                self.progress.status = IterationLimit;
            }
            if self.progress.status != Running {
                return Ok(false);
            }
            (self.report)(self.progress)?;
            let batch = self
                .lookahead
                .next_batch(self.progress.residual, self.goal.target_residual);
            self.next_check = self.goal.max_iterations.min(self.started + batch);
        }
        self.fused.iteration = self.started;
        self.started += 1;
        Ok(true)
    }

    pub fn target_residual(&self) -> f64 {
        self.goal.target_residual
    }

    /// Counts this iteration, and makes it the last if its residual meets the target.
    pub fn test_convergence(&mut self, residual_norm: Ratio) {
        self.completed = self.started;
        self.residual = residual_norm;
        self.require(residual_norm, false, self.goal.target_residual, Converged);
    }

    /// Ends the cycle with `otherwise` unless |value| is above `bound`.
    pub fn require_above(&mut self, value: Ratio, bound: f64, otherwise: SolveStatus) {
        self.require(value, true, bound, otherwise);
    }

    /// Ends the cycle with `otherwise` if a real value is zero, or differs in sign from an earlier
    /// one.
    pub fn require_same_sign(
        &mut self,
        value: Ratio,
        earlier: Option<Ratio>,
        otherwise: SolveStatus,
    ) {
        match earlier {
            Some(earlier) => self.require(value / earlier, false, 0.0, otherwise),
            None => self.require(value, true, 0.0, otherwise),
        }
    }

    fn require(&mut self, value: Ratio, takes_modulus: bool, bound: f64, status: SolveStatus) {
        let otherwise = Stop {
            status,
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
        self.operators.a.apply(self.cx, x.into(), y.by_ref())
    }

    /// z = M y.
    pub fn precondition(&mut self, y: &ViewMut<'_, T>, z: &mut ViewMut<'_, T>) -> Result<()> {
        match &mut self.operators.m {
            Some(m) => m.apply(self.cx, y.view(), z.by_ref()),
            None => self.cx.copy(y.view(), z.by_ref()),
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
        if let Some(diagonal) = fusable_diagonal(&**m, room.len()) {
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
        m.apply(self.cx, y, room.by_ref())?;
        Ok((y, room.view()))
    }

    /// Updates r, and forms z = M r for [`advance`](Self::advance). Sums <r, r> and <r, z>.
    pub fn update_residual<'r>(
        &mut self,
        mut update: Update<'r, '_, T>,
        room: &'r mut ViewMut<'_, T>,
    ) -> Result<(Preconditioned<'r, T>, Sums)> {
        let diagonal = match &self.operators.m {
            Some(m) => fusable_diagonal(&**m, room.len()),
            None => Some(View::default()),
        };
        if let Some(diagonal) = diagonal {
            let sums = self.fused.update(
                self.cx,
                update.by_ref(),
                Extras {
                    diagonal,
                    has_sums: true,
                    ..Extras::default()
                },
            )?;
            return Ok((Preconditioned::Deferred(update.into_result()), sums));
        }
        let (r, z) = self.update_and_precondition(update, room)?;
        Ok((Preconditioned::Stored(z), self.fused.dot(self.cx, r, z)?))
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

    /// y = the sum of a basis's vectors, each times its weight.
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

/// z = M r.
#[derive(Clone, Copy)]
pub(super) enum Preconditioned<'a, T> {
    Stored(View<'a, T>),
    /// This is r. M is a diagonal or nothing, so forming z again costs less than storing it.
    Deferred(View<'a, T>),
}

fn fusable_diagonal<T: Scalar>(m: &dyn LinearOperator<T>, len: usize) -> Option<View<'_, T>> {
    m.diagonal().filter(|diagonal| diagonal.len() == len)
}
