//! A solver as the caller holds it, with its element type erased.

use std::any::Any;
use std::ops::ControlFlow;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::solver::{KrylovSolver, Observer};
use super::{IterativeSolverOptions, SolveResult};
use crate::device::cpu::simd::SimdScalar;
use crate::device::{Access, Context, Exposed, Reservation, Shared, Stream, View, ViewMut, lock};
use crate::error::{Error, Result};
use crate::matrix::RawDense;
use crate::operator::{
    BoxedOperator, COST_OF_WAITING, Dimensions, ErasedOperator, Operator, RawOperator, Role,
    Source, with_solvable,
};
use crate::ops::dense::with_packed_columns;
use crate::ranks::{Part, Purpose, Ranks, Turn, fingerprint};
use crate::scalar::{ElementType, Scalar};
use crate::solvers::Preconditioner;
use crate::solvers::preconditioners::{OnEachRank, Recipe, are_local};

/// Is told how a solve is going, and may stop it.
pub(crate) type ProgressHandler<'a> = &'a mut dyn FnMut(SolveResult) -> ControlFlow<()>;

/// A queued solve's place among the calls on its buffers, and among those on its ranks.
pub(crate) struct PlaceInOrder {
    pub reservation: Reservation,
    turn: Mutex<Option<Turn>>,
}

impl PlaceInOrder {
    pub fn give_up(&self) {
        self.reservation.end();
        lock(&self.turn).take();
    }
}

pub(crate) struct RawIterativeSolver {
    pub matrix: Arc<RawOperator>,
    part: Part,
    pub(super) options: IterativeSolverOptions,
    stream: Stream,
    /// A [`KrylovSolver`] for the element type. A call locks it at its entry. It may then use it
    /// through several operators, one after another, which is what the mutex is for.
    solver: Shared<Mutex<Box<dyn Any + Send + Sync>>>,
    /// It changes only in a call that has locked the solver.
    custom_preconditioner: Mutex<Option<Arc<RawOperator>>>,
    explanation: Mutex<String>,
}

impl RawIterativeSolver {
    pub fn new(
        matrix: Arc<RawOperator>,
        options: &IterativeSolverOptions,
        stream: Option<&Stream>,
    ) -> Result<Self> {
        let part = matrix.part();
        part.ranks.call(|| {
            options.check()?;
            if part.ranks.are_several() {
                let shared = [
                    ("matrix", part.origin),
                    ("options", fingerprint(format!("{options:?}"))),
                ];
                part.ranks.agree(Purpose::MakeSolver, &shared)?;
            }
            Self::with_options(matrix, options, stream)
        })
    }

    fn with_options(
        matrix: Arc<RawOperator>,
        options: &IterativeSolverOptions,
        stream: Option<&Stream>,
    ) -> Result<Self> {
        let Dimensions {
            device,
            element,
            rows,
            cols,
        } = matrix.dimensions;
        match matrix.source.matrix() {
            Some(entries) => entries.expect_square("matrix")?,
            None if matrix.source.rank_rows().is_some() => {}
            None if rows != cols => {
                return Err(Error::argument(
                    "matrix",
                    format!("is {rows} x {cols}, but must be square"),
                ));
            }
            None if options.preconditioner != Preconditioner::None => {
                let problem = format!(
                    "names the {:?} preconditioner, which needs a matrix's entries; \
                     give the solver a custom one instead",
                    options.preconditioner
                );
                return Err(Error::argument("options", problem));
            }
            None => {}
        }
        let solver: Box<dyn Any + Send + Sync> = with_solvable!(element, |T| {
            let a = matrix.source.instantiate(Role::InSolver).into_typed::<T>();
            Box::new(KrylovSolver::new(
                a,
                built_in_preconditioner(&matrix, options),
                options,
            ))
        });
        let raw = Self {
            part: matrix.part().for_new_operator(),
            matrix,
            options: *options,
            stream: Stream::resolve(stream, device)?.clone(),
            solver: Shared::new(device, Mutex::new(solver))?,
            custom_preconditioner: Mutex::default(),
            explanation: Mutex::new("Nothing has been solved yet.".into()),
        };
        raw.refresh().map(|()| raw)
    }

    pub fn refresh(&self) -> Result<()> {
        self.plain_call(Purpose::RefreshSolver, |cx| {
            with_solvable!(self.element(), |T| self.update::<T>(cx, Exposed::Suspect))
        })
    }

    pub fn ranks(&self) -> &Ranks {
        &self.part.ranks
    }

    /// With none, the preconditioner is again the one that the options name.
    pub fn set_preconditioner(&self, preconditioner: Option<Arc<RawOperator>>) -> Result<()> {
        self.ranks()
            .call(|| self.replace_preconditioner(preconditioner))
    }

    fn replace_preconditioner(&self, preconditioner: Option<Arc<RawOperator>>) -> Result<()> {
        const PURPOSE: Purpose = Purpose::SetPreconditioner;
        self.ranks()
            .agree(PURPOSE, &[("the solver", self.part.origin)])?;
        let own = self.matrix.dimensions;
        if let Some(new) = &preconditioner {
            own.reversed()
                .expect_same("preconditioner", new.dimensions)?;
        }
        let is_local = are_local(&self.matrix, preconditioner.as_deref(), PURPOSE)?;
        let needs = || Vec::from_iter(preconditioner.iter().flat_map(|new| new.source.accesses()));
        // What is replaced may have callbacks to release, so it is dropped after the call.
        let replaced = self.call(None, needs(), |cx| {
            if needs()
                .iter()
                .any(|access| access.conflicts_with(&self.solver.access_mut()))
            {
                return Err(Error::argument(
                    "preconditioner",
                    "uses this solver, which would then call itself",
                ));
            }
            let operator = with_solvable!(own.element, |T| {
                let mut m = match &preconditioner {
                    Some(new) => Some(new.source.instantiate(Role::InSolver).into_typed::<T>()),
                    None if is_local => None,
                    None => built_in_preconditioner(&self.matrix, &self.options),
                };
                if is_local {
                    m = Some(OnEachRank::boxed(m, self.ranks()));
                }
                m.iter_mut()
                    .try_for_each(|m| m.update(cx, Exposed::Trusted))?;
                self.ranks().barrier()?;
                let old = self.with_solver(cx, |solver| Ok(std::mem::replace(&mut solver.m, m)))?;
                old.map(ErasedOperator::new)
            });
            Ok((
                operator,
                std::mem::replace(
                    &mut *lock(&self.custom_preconditioner),
                    preconditioner.clone(),
                ),
            ))
        });
        replaced.map(drop)
    }

    pub fn explanation(&self) -> String {
        lock(&self.explanation).clone()
    }

    pub fn preconditioner_description(&self) -> Result<String> {
        self.plain_call(Purpose::DescribeSolver, |cx| {
            with_solvable!(self.element(), |T| {
                self.update::<T>(cx, Exposed::Trusted)?;
                self.with_solver::<T, _>(cx, |solver| {
                    solver
                        .m
                        .as_ref()
                        .map_or(Ok(String::new()), |m| m.describe(cx))
                })
            })
        })
    }

    /// Whether the caller can write any matrix that the solver reads through a pointer.
    pub fn is_exposed(&self) -> bool {
        self.accesses().iter().any(Access::is_exposed)
    }

    pub fn inverse(self: &Arc<Self>) -> Result<RawOperator> {
        RawOperator::new(
            self.matrix.dimensions.reversed(),
            SharedSolver(Arc::clone(self)),
        )
    }

    /// Gives a result for each column. A place must have come from [`reserve`](Self::reserve).
    pub fn solve(
        &self,
        b: &RawDense,
        x: &RawDense,
        place: Option<&PlaceInOrder>,
        progress: Option<ProgressHandler<'_>>,
    ) -> Result<Vec<SolveResult>> {
        let turn = place.and_then(|place| lock(&place.turn).take());
        let reservation = place.map(|place| &place.reservation);
        (self.ranks()).call_in_turn(turn, || self.solve_in_turn(b, x, reservation, progress))
    }

    fn solve_in_turn(
        &self,
        b: &RawDense,
        x: &RawDense,
        reservation: Option<&Reservation>,
        mut progress: Option<ProgressHandler<'_>>,
    ) -> Result<Vec<SolveResult>> {
        let operands = self.operands(b, x)?;
        let shared = [
            ("the solver", self.part.origin),
            ("the number of columns", b.cols as u64),
        ];
        self.ranks().agree(Purpose::Solve, &shared)?;
        if b.cols == 0 {
            return Ok(Vec::new());
        }
        self.call(reservation, operands, |cx| {
            let mut report = |now| {
                let flow = progress
                    .as_mut()
                    .map(|progress| cx.run_handler(|| progress(now)));
                if flow == Some(ControlFlow::Break(())) {
                    Err(Error::Cancelled)
                } else {
                    cx.check_cancelled()
                }
            };
            let mut explanation = String::new();
            let observer = Observer {
                report: &mut report,
                explanation: Some(&mut explanation),
            };
            let results = with_solvable!(self.element(), |T| self
                .solve_typed::<T>(cx, b, x, observer));
            *lock(&self.explanation) = match &results {
                Ok(_) => explanation,
                Err(error) => format!("The solve did not finish, and x is unchanged: {error}."),
            };
            results
        })
    }

    /// Keeps a solve's place in program order. It does not wait.
    pub fn reserve(&self, b: &RawDense, x: &RawDense) -> Result<PlaceInOrder> {
        let mut accesses = self.operands(b, x)?;
        accesses.extend(self.accesses());
        Ok(PlaceInOrder {
            reservation: Reservation::new(accesses),
            turn: Mutex::new(self.ranks().take_turn()),
        })
    }

    fn solve_typed<T: SimdScalar>(
        &self,
        cx: &Context<'_>,
        b: &RawDense,
        x: &RawDense,
        observer: Observer<'_>,
    ) -> Result<Vec<SolveResult>> {
        self.update::<T>(cx, Exposed::Trusted)?;
        let (b, x) = (b.read::<T>(cx)?, x.write(cx)?);
        let count = b.cols;
        let solve = |b: View<'_, T>, x: ViewMut<'_, T>| {
            self.with_solver(cx, |solver| solver.solve(cx, b, x, count, observer))
        };
        if count == 1 && b.row_step == 1 && x.row_step == 1 {
            return solve(b.values, x.values);
        }
        with_packed_columns(cx, b, x, solve)
    }

    /// Checks b and x, and says how a solve uses them.
    fn operands(&self, b: &RawDense, x: &RawDense) -> Result<Vec<Access>> {
        self.matrix
            .dimensions
            .reversed()
            .expect_operands([("b", b), ("x", x)])?;
        if let Some(matrix) = self.matrix.source.matrix() {
            matrix.expect_apart("x", &x.buffer, x.extent())?;
        }
        Ok(vec![Access::read(&b.buffer), Access::write(&x.buffer)])
    }

    /// The solver, and all that its matrix and its preconditioner use.
    fn accesses(&self) -> Vec<Access> {
        let mut accesses = self.matrix.source.accesses();
        let preconditioner = lock(&self.custom_preconditioner).clone();
        accesses.extend(
            preconditioner
                .iter()
                .flat_map(|operator| operator.source.accesses()),
        );
        accesses.push(self.solver.access_mut());
        accesses
    }

    /// A call on all ranks that has no arguments.
    fn plain_call<R>(
        &self,
        purpose: Purpose,
        body: impl FnOnce(&Context<'_>) -> Result<R>,
    ) -> Result<R> {
        self.ranks().call(|| {
            self.ranks()
                .agree(purpose, &[("the solver", self.part.origin)])?;
            self.call(None, Vec::new(), body)
        })
    }

    /// Runs a call that has locked those and `others`, and waits for its work.
    fn call<R>(
        &self,
        reservation: Option<&Reservation>,
        mut others: Vec<Access>,
        body: impl FnOnce(&Context<'_>) -> Result<R>,
    ) -> Result<R> {
        others.extend(self.accesses());
        Context::run_reserved(&self.stream, reservation, others, |cx| {
            cx.forbid_capture("run a solver, which waits for the device")?;
            body(cx)
        })
    }

    fn update<T: Scalar>(&self, cx: &Context<'_>, exposed: Exposed) -> Result<()> {
        if !self.accesses().iter().all(|access| cx.holds(access)) {
            return Err(Error::InvalidOperation(
                "another thread set a solver's preconditioner while this call was waiting for it"
                    .into(),
            ));
        }
        self.with_solver::<T, _>(cx, |solver| solver.update(cx, exposed))
    }

    fn with_solver<T: Scalar, R>(
        &self,
        cx: &Context<'_>,
        work: impl FnOnce(&mut KrylovSolver<T>) -> Result<R>,
    ) -> Result<R> {
        let mut solver = lock(self.solver.read(cx)?);
        work(
            solver
                .downcast_mut()
                .expect("the solver has the matrix's element type"),
        )
    }

    fn element(&self) -> ElementType {
        self.matrix.dimensions.element
    }
}

fn built_in_preconditioner<T: SimdScalar>(
    matrix: &RawOperator,
    options: &IterativeSolverOptions,
) -> Option<BoxedOperator<T>> {
    let recipe = Recipe {
        kind: options.preconditioner,
        block_dim: options.block_size,
        sweeps: options.triangular_sweeps,
        should_be_definite: options.method.is_symmetric(),
        is_reused: options.reuse_preconditioner,
    };
    match matrix.source.rank_rows() {
        Some(rows) => recipe.across_ranks(rows),
        None => recipe.operator(matrix.source.matrix()?),
    }
}

/// A solver as an operator. It runs on the solver's own preconditioner and workspace.
#[derive(Clone)]
struct SharedSolver(Arc<RawIterativeSolver>);

impl Source for SharedSolver {
    fn accesses(&self) -> Vec<Access> {
        self.0.accesses()
    }

    fn instantiate(&self, _role: Role) -> ErasedOperator {
        with_solvable!(self.0.element(), |T| ErasedOperator::new::<T>(Box::new(
            self.clone()
        )))
    }

    fn part(&self) -> Option<&Part> {
        self.0.ranks().are_several().then_some(&self.0.part)
    }
}

impl<T: Scalar> Operator<T> for SharedSolver {
    fn rows(&self) -> usize {
        self.0.matrix.dimensions.reversed().rows
    }

    fn cols(&self) -> usize {
        self.0.matrix.dimensions.reversed().cols
    }

    fn part(&self) -> Part {
        self.0.part.clone()
    }

    fn update(&mut self, cx: &Context<'_>, exposed: Exposed) -> Result<()> {
        self.0.update::<T>(cx, exposed)
    }

    fn apply(&mut self, cx: &Context<'_>, x: View<'_, T>, y: ViewMut<'_, T>) -> Result<()> {
        self.apply_to_columns(cx, x, y, 1)
    }

    fn apply_to_columns(
        &mut self,
        cx: &Context<'_>,
        x: View<'_, T>,
        y: ViewMut<'_, T>,
        count: usize,
    ) -> Result<()> {
        self.0
            .with_solver(cx, |solver| solver.apply_to_columns(cx, x, y, count))
    }

    fn may_vary(&self) -> bool {
        true
    }

    fn cost(&self) -> Duration {
        COST_OF_WAITING
    }
}
