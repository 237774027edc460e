//! The loop around the methods: find the true residual, and while it is too large, solve for a correction.
//!
//! Each cycle gets the residual scaled by a power of two to near unit length, so the size of b cannot overflow a sum.
//! A cycle that stops early, or whose own residual has drifted from the true one, is simply followed by another.

use std::time::{Duration, Instant};

use num_complex::Complex64;

use super::SolveStatus::{Breakdown, Converged, Indefinite, IterationLimit, NotFinite, Running};
use super::methods::{Cycle, RESIDUAL, X, vector_count};
use super::pass::Passes;
use super::rules::Scalars;
use super::{IterativeSolverOptions, KrylovMethod, SolveResult};
use crate::device::{RawBuffer, Work};
use crate::error::Result;
use crate::matrix::Storage;
use crate::ops::spmv::Operator;
use crate::primitives::vectors::raw::{Map, Reduction, power_of_two};
use crate::scalar::ElementType::{ComplexF32, F32};
use crate::solvers::preconditioner::Inverse;

/// A GPU gets about this much work, and at most so many iterations, between looks at its scalars.
const BATCH_TIME: Duration = Duration::from_millis(2);
const LARGEST_BATCH: usize = 32;

/// The breakdowns that may each be followed by a restart without having lowered the residual.
const FRUITLESS_RESTARTS: usize = 3;

/// The memory of a solve.
pub(super) struct Workspace {
    all: RawBuffer,
    /// The method's vectors, and then the solution.
    vectors: Vec<RawBuffer>,
    passes: Passes,
    /// The most iterations of a cycle.
    cycle_length: usize,
}

impl Workspace {
    pub fn new(
        matrix: &Storage,
        options: &IterativeSolverOptions,
        len: usize,
        work: &Work<'_>,
    ) -> Result<Self> {
        let is_gmres = options.method == KrylovMethod::Gmres;
        let columns =
            if is_gmres { options.restart.min(options.max_iterations).min(matrix.rows()).max(1) } else { 0 };
        let count = vector_count(options.method, columns) + 1;
        let all = work.temporary(matrix.element(), count * len)?.keep();
        let vectors = (0..count).map(|number| all.slice(number * len, len)).collect::<Result<_>>()?;
        let passes = Passes::new(matrix.element(), len, columns, work)?;
        Ok(Self { all, vectors, passes, cycle_length: if is_gmres { columns } else { usize::MAX } })
    }
}

pub(super) struct Solve<'a> {
    pub matrix: &'a Storage,
    pub options: &'a IterativeSolverOptions,
    pub operator: &'a Operator,
    pub inverse: Option<&'a Inverse>,
    pub space: &'a Workspace,
    pub b: &'a RawBuffer,
    pub x: &'a RawBuffer,
    pub work: &'a Work<'a>,
}

impl Solve<'_> {
    /// It writes x last, and only if it succeeds.
    ///
    /// # Safety
    /// All parts were made for the matrix and are current, b and x fit it, and the turn covers everything.
    pub unsafe fn run(&self, report: &mut dyn FnMut(SolveResult) -> Result<()>) -> Result<SolveResult> {
        let Self { matrix, options, space, b, x, work, .. } = *self;
        let (is_single, x_bytes) =
            (matches!(matrix.element(), F32 | ComplexF32), x.extent(matrix.cols()).len());
        let (solution, r) = (&space.vectors[space.vectors.len() - 1], &space.vectors[RESIDUAL]);
        // SAFETY: the caller's promises.
        let b_norm = unsafe { Reduction::Norm.run(b, b, matrix.rows(), work)?.re };
        if b_norm == 0.0 {
            // SAFETY: as above.
            unsafe { work.zero(x.address(), x_bytes)? };
            return Ok(SolveResult { status: Converged, iterations: 0, relative_residual: 0.0 });
        }
        // SAFETY: as above. What an earlier solve left in the vectors' padding need not be finite.
        let mut residual = unsafe {
            work.zero(space.all.address(), space.all.bytes())?;
            work.copy(solution.address(), x.address(), x_bytes)?;
            self.residual(solution)?
        };
        let result = |status, iterations, residual: f64| SolveResult {
            status,
            iterations,
            relative_residual: residual / b_norm,
        };
        // SAFETY: as above.
        if ![b_norm, residual, unsafe { Reduction::Norm.run(x, x, matrix.cols(), work)?.re }]
            .iter()
            .all(|norm| norm.is_finite())
        {
            return Ok(result(NotFinite, 0, f64::NAN));
        }
        let tolerance = options.tolerance.unwrap_or(if is_single { 1e-5 } else { 1e-8 });
        let target = (tolerance * b_norm).max(options.absolute_tolerance);
        let (precision, widest) =
            if is_single { (f32::EPSILON.into(), 120.0) } else { (f64::EPSILON, 1000.0) };
        let (mut iterations, mut fruitless, mut stop) = (0, 0, None);
        report(result(Running, 0, residual))?;
        while residual > target && stop.is_none() && iterations < options.max_iterations {
            let scale = power_of_two(residual.log2().clamp(-widest, widest) as i32);
            let limit = space.cycle_length.min(options.max_iterations - iterations);
            space.passes.reset(Scalars::new(target.max(precision * residual) / scale, limit), work)?;
            // SAFETY: the caller's promises, and the limit is within the basis.
            let (end, corrected) = unsafe {
                Map::Scale.run([(1.0 / scale).into(), Complex64::ZERO], [r; 3], r.len(), work)?;
                let cycle = Cycle::new(
                    options.method,
                    self.operator,
                    self.inverse,
                    &space.passes,
                    &space.vectors,
                    work,
                );
                let end = self.iterate(&cycle, limit, &mut |now| {
                    report(result(Running, iterations + now.iterations as usize, now.residual * scale))
                })?;
                let vectors = [cycle.finish(end.iterations as usize)?, solution, &space.vectors[X]];
                Map::Axpby.run([scale.into(), Complex64::ONE], vectors, r.len(), work)?;
                (end, self.residual(&space.vectors[X])?)
            };
            iterations += end.iterations as usize;
            fruitless += usize::from(end.status == Breakdown && corrected >= residual);
            if !corrected.is_finite()
                || end.status == Breakdown && (end.iterations == 0 || fruitless > FRUITLESS_RESTARTS)
            {
                stop = Some(Breakdown);
            }
            stop = (end.status == Indefinite).then_some(Indefinite).or(stop);
            if corrected.is_finite() {
                // SAFETY: as above.
                unsafe { work.copy(solution.address(), space.vectors[X].address(), x_bytes)? };
                residual = corrected;
            }
        }
        // SAFETY: as above.
        unsafe { work.copy(x.address(), solution.address(), x_bytes)? };
        Ok(result(
            if residual <= target { Converged } else { stop.unwrap_or(IterationLimit) },
            iterations,
            residual,
        ))
    }

    /// Sets r = b - A `guess`, and gives its norm.
    ///
    /// # Safety
    /// As for `run`, with one of the workspace's other vectors.
    unsafe fn residual(&self, guess: &RawBuffer) -> Result<f64> {
        let (r, used) = (&self.space.vectors[RESIDUAL], self.b.extent(self.matrix.rows()).len());
        // SAFETY: the caller's promises.
        unsafe {
            self.work.copy(r.address(), self.b.address(), used)?;
            self.operator.apply(guess, r, [-Complex64::ONE, Complex64::ONE], self.work)?;
            Ok(Reduction::Norm.run(r, r, r.len(), self.work)?.re)
        }
    }

    /// Runs a cycle until its rules stop it. Batches change when the host looks, but not what the device computes.
    fn iterate(
        &self,
        cycle: &Cycle<'_>,
        limit: usize,
        report: &mut dyn FnMut(&Scalars) -> Result<()>,
    ) -> Result<Scalars> {
        let (mut queued, mut batch) = (0, 1);
        cycle.start()?;
        loop {
            let (start, end) = (Instant::now(), limit.min(queued + batch));
            (queued..end).try_for_each(|number| cycle.step(number))?;
            let now = self.space.passes.read(self.work)?;
            if now.status != Running || end == limit {
                return Ok(now);
            }
            if self.work.queue().is_some() {
                let fitting = BATCH_TIME.div_duration_f64(start.elapsed()) * batch as f64;
                batch = (fitting as usize).clamp(1, LARGEST_BATCH.min(4 * batch));
            }
            queued = end;
            report(&now)?;
        }
    }
}
