//! A preconditioner for a singular matrix: the factors that it has once its diagonal is a little larger.

use std::sync::Arc;

use super::survey::preconditioner;
use crate::arithmetic::Precision;
use crate::device::Context;
use crate::device::cpu::simd::SimdScalar;
use crate::error::{Error, Result};
use crate::matrix::{Format, Storage};
use crate::operator::{BoxedOperator, Role};
use crate::ops::algebra::build::with_diagonal;
use crate::ops::algebra::sum::add;
use crate::primitives::vectors::typed::Map;
use crate::solvers::Preconditioner;
use crate::solvers::direct::{DirectSolverOptions, RawDirectSolver};
use crate::solvers::monitor::Monitor;

/// The diagonal grows by so many units of rounding, which is just enough for sound pivots.
const GROWTH: f64 = 64.0;

/// There are none if the diagonal has zeros, or if that matrix is singular too.
pub(super) fn nearby_factors<T: SimdScalar>(
    cx: &Context<'_>,
    matrix: &Arc<Storage>,
    options: DirectSolverOptions,
    monitor: &mut Monitor<'_>,
) -> Result<Option<BoxedOperator<T>>> {
    let Some(jacobi) = preconditioner::<T>(cx, matrix, Preconditioner::Jacobi)? else {
        return Ok(None);
    };
    let inverses = jacobi
        .diagonal()
        .expect("Jacobi's preconditioner is a diagonal");
    let stream = cx.stream();
    let diagonal = Context::run(stream, [], |cx| {
        let mut values = cx.duplicate(inverses.slice(..matrix.rows()))?;
        Map::Reciprocal.in_place(cx, values.view_mut())?;
        with_diagonal(cx, values)
    })?;
    let factors = [1.0, GROWTH * Precision::of::<T>().epsilon].map(Into::into);
    let nearby = add([matrix, &diagonal], factors, Format::Csr, Some(stream))?;
    let solver = Arc::new(RawDirectSolver::new(nearby, &options, Some(stream))?);
    match monitor.factorize(&solver) {
        Ok(()) => Ok(Some(
            solver
                .inverse()?
                .source
                .instantiate(Role::InSolver)
                .into_typed(),
        )),
        Err(Error::InvalidOperation(_)) => Ok(None),
        Err(error) => Err(error),
    }
}
