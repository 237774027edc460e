//! What the factors answer: solves, the pivots' summary, and the condition number.

use super::{Factorization, Flaw};
use crate::dense::number::Number;
use crate::device::{Context, View, ViewMut};
use crate::error::{Error, Result};
use crate::ops::spmv::Operation;
use crate::solvers::direct::condition;
use crate::solvers::direct::engine::{BATCH, Batch, Vectors};
use crate::solvers::direct::pivots::PivotSummary;
use crate::solvers::direct::progress::Watch;
use crate::solvers::direct::refinement::{self, Goal};

/// The backward error of factors whose pivots can be trusted. A determinant's error is that times the condition
/// number, at worst.
const MOST_UNREFINED_ERROR: f64 = 1e-12;

impl<N: Number> Factorization<N> {
    /// How the factors solve with the matrix after an operation.
    fn batch(&self, operation: Operation, count: usize) -> Batch {
        let is_hermitian = self.analysis.options.is_hermitian();
        Batch {
            count,
            is_transposed: self.analysis.is_lu() && operation != Operation::None,
            is_conjugated: match operation {
                Operation::None => false,
                Operation::Transpose => is_hermitian,
                Operation::ConjugateTranspose => !is_hermitian,
            },
        }
    }

    /// Solves for up to a batch of right-hand sides. It writes x only if it succeeds.
    pub fn solve(
        &mut self,
        cx: &Context<'_>,
        b: Vectors<View<'_, u8>>,
        x: Vectors<ViewMut<'_, u8>>,
        (operation, count): (Operation, usize),
    ) -> Result<()> {
        assert!(count <= BATCH);
        let batch = self.batch(operation, count);
        let (goal, largest) = match self.is_single {
            true => (Goal::Single, f32::MAX.into()),
            false => (Goal::Double, f64::MAX),
        };
        loop {
            let (engine, analysis) = self.engine();
            engine.load(cx, b, batch)?;
            let sizes = refinement::solve(
                cx,
                engine,
                analysis,
                batch,
                goal,
                analysis.options.refinement_steps,
            )?;
            // A right-hand side that is not finite gets a solution that is not either.
            let mut judged = sizes.iter().filter(|sizes| !sizes.right_side.is_nan());
            if !judged.clone().all(|sizes| sizes.result <= largest) {
                return Err(Error::InvalidOperation(format!(
                    "the solution overflows: its type holds at most {largest:.1e}"
                )));
            }
            match judged.find_map(|sizes| self.judge(sizes)) {
                None => return self.engine().0.store(cx, x, batch),
                flaw => self.mend(cx, flaw, &Watch::new(None))?,
            }
        }
    }

    /// Nothing refines a pivot, so factors that need refinement first give way to better ones.
    pub fn pivots(&mut self, cx: &Context<'_>) -> Result<PivotSummary> {
        if self.analysis.size() == 0 {
            return Ok(PivotSummary::new(std::iter::empty(), false));
        }
        while self.next_way().is_some() {
            let (engine, analysis) = self.engine();
            engine.load_scaled(cx, None)?;
            let error = engine.step(cx, analysis, Batch::single(false), None)?[0].backward_error();
            if error <= MOST_UNREFINED_ERROR && self.perturbed_pivots() == 0 {
                break;
            }
            self.mend(cx, Some(Flaw::Inaccurate(error)), &Watch::new(None))?;
        }
        let (engine, analysis) = self.engine();
        engine.pivots(cx, analysis)
    }

    /// In the 1-norm, for the matrix as it was given.
    pub fn estimate_condition(&mut self, cx: &Context<'_>) -> Result<f64> {
        if self.analysis.size() == 0 {
            return Ok(0.0);
        }
        let batches = [Operation::None, Operation::ConjugateTranspose]
            .map(|operation| self.batch(operation, 1));
        self.with_system(cx, |engine, analysis, system| {
            let solve = |vector: &mut [N], is_adjoint: bool| {
                let batch = batches[usize::from(is_adjoint)];
                let rescale = |vector: &mut [N], is_result: bool| {
                    let scales = &system.scales[usize::from(is_result != batch.is_transposed)];
                    for (value, &scale) in vector.iter_mut().zip(scales) {
                        *value = value.scaled(scale).conjugate_if(batch.is_conjugated);
                    }
                };
                rescale(vector, false);
                engine.load_scaled(cx, Some(vector))?;
                refinement::solve(cx, engine, analysis, batch, Goal::Acceptable, 0)?;
                engine
                    .store_scaled(cx, vector)
                    .map(|()| rescale(vector, true))
            };
            Ok(system.norm(&analysis.rows)? * condition::inverse_norm(analysis.size(), solve)?)
        })
    }
}
