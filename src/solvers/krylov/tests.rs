//! Solvers as operators, on the device that `ASHLAR_DEVICE` names.

use std::time::Duration;

use num_complex::Complex64;

use super::scalars::{Ratio, Scalars, SlotRing};
use super::solver::{KrylovSolver, Observer};
use super::*;
use crate::device::{Access, Context, Exposed, View, ViewMut};
use crate::error::Error;
use crate::matrix::Stored;
use crate::operator::{BoxedOperator, DiagonalOperator, Operator, matrix_operator};
use crate::primitives::vectors::typed::axpby;
use crate::solvers::preconditioners::Recipe;
use crate::{CsrMatrix, Device, Preconditioner};

const SIZE: usize = 300;
const TERMS: usize = 6;

/// A sum of operators, which takes a temporary on each application.
struct Sum(Vec<BoxedOperator<f64>>);

impl Operator<f64> for Sum {
    fn rows(&self) -> usize {
        SIZE
    }

    fn cols(&self) -> usize {
        SIZE
    }

    fn update(&mut self, cx: &Context<'_>, exposed: Exposed) -> Result<()> {
        self.0
            .iter_mut()
            .try_for_each(|term| term.update(cx, exposed))
    }

    fn apply(&mut self, cx: &Context<'_>, x: View<'_, f64>, y: ViewMut<'_, f64>) -> Result<()> {
        let mut y = y.slice(..SIZE);
        let mut product = cx.array(SIZE)?;
        cx.zero(y.by_ref())?;
        for term in &mut self.0 {
            term.apply(cx, x, product.view_mut())?;
            axpby(cx, 1.0, product.view(), 1.0, y.by_ref())?;
        }
        Ok(())
    }

    fn cost(&self) -> Duration {
        self.0.iter().map(|term| term.cost()).sum()
    }
}

/// Springs between unknowns that are `distance` apart, and from each to the ground.
fn springs(distance: usize, ground: f64) -> Vec<(i32, i32, f64)> {
    let mut entries = Vec::from_iter((0..SIZE as i32).map(|i| (i, i, ground)));
    for i in 0..(SIZE - distance) as i32 {
        let j = i + distance as i32;
        let stiffness = f64::from(1 + i % 3);
        entries.extend([
            (i, i, stiffness),
            (j, j, stiffness),
            (i, j, -stiffness),
            (j, i, -stiffness),
        ]);
    }
    entries
}

/// Matrices whose sum is definite.
fn terms(device: Device, ground: f64) -> Result<Vec<CsrMatrix<f64>>> {
    let term = |distance| {
        let (rows, columns, values): (Vec<_>, Vec<_>, Vec<_>) =
            springs(distance, ground).into_iter().collect();
        CsrMatrix::from_triplets(device, SIZE, SIZE, &rows, &columns, &values)
    };
    (1..=TERMS).map(term).collect()
}

fn solver(
    terms: &[CsrMatrix<f64>],
    m: Option<BoxedOperator<f64>>,
    method: KrylovMethod,
    tolerance: f64,
) -> KrylovSolver<f64> {
    let a = Sum(terms
        .iter()
        .map(|term| matrix_operator(term.storage()))
        .collect());
    KrylovSolver::new(
        Box::new(a),
        m,
        &IterativeSolverOptions {
            method,
            tolerance: Some(tolerance),
            ..Default::default()
        },
    )
}

fn solve_one(
    solver: &mut KrylovSolver<f64>,
    cx: &Context<'_>,
    b: View<'_, f64>,
    x: ViewMut<'_, f64>,
) -> Result<SolveResult> {
    let observer = Observer {
        report: &mut |_| Ok(()),
        explanation: None,
    };
    solver
        .solve(cx, b, x, 1, observer)
        .map(|results| results[0])
}

#[test]
fn solvers_nest_three_deep_over_more_than_fifty_buffers() -> Result<()> {
    let device = Device::preferred()?;
    // Each level has matrices of its own, a little stiffer than those of the level around it.
    let grounds = [0.010, 0.011, 0.012];
    let levels = [
        terms(device, grounds[0])?,
        terms(device, grounds[1])?,
        terms(device, grounds[2])?,
    ];
    let expected = Vec::from_iter((0..SIZE).map(|i| (i % 17) as f64 - 8.0));
    let mut loads = vec![0.0; SIZE];
    for (row, column, value) in (1..=TERMS).flat_map(|distance| springs(distance, grounds[0])) {
        loads[row as usize] += value * expected[column as usize];
    }
    let b = Buffer::from_slice(device, &loads)?;

    let solve = |mut solver: KrylovSolver<f64>| {
        let x = Buffer::<f64>::zeros(device, SIZE)?;
        let mut accesses = Vec::from_iter(
            levels
                .iter()
                .flatten()
                .flat_map(|term| term.storage().reads()),
        );
        accesses.extend([Access::read(b.raw()), Access::write(x.raw())]);
        assert!(accesses.len() > 50);
        let result = Context::run_and_wait(device.default_stream()?, accesses, |cx| {
            solver.update(cx, Exposed::Trusted)?;
            solve_one(
                &mut solver,
                cx,
                cx.read(b.raw(), SIZE)?,
                cx.write(x.raw(), SIZE)?,
            )
        })?;
        Ok::<_, Error>((result, x.to_vec()?))
    };
    let nested = || {
        let jacobi = Recipe {
            kind: Preconditioner::Jacobi,
            ..Recipe::default()
        }
        .operator(levels[2][0].storage());
        let innermost = solver(&levels[2], jacobi, KrylovMethod::ConjugateGradient, 1e-4);
        let middle = solver(
            &levels[1],
            Some(Box::new(innermost)),
            KrylovMethod::BiCgStab,
            1e-11,
        );
        solver(
            &levels[0],
            Some(Box::new(middle)),
            KrylovMethod::Gmres,
            1e-10,
        )
    };

    let (result, x) = solve(nested())?;
    assert!(
        result.converged()
            && x.iter()
                .zip(&expected)
                .all(|(x, expected)| (x - expected).abs() < 1e-6),
        "{result:?}"
    );
    let (alone, _) = solve(solver(&levels[0], None, KrylovMethod::Gmres, 1e-10))?;
    assert!(
        5 * result.iterations < alone.iterations,
        "{result:?} against {alone:?}"
    );
    assert_eq!(solve(nested())?, (result, x));
    Ok(())
}

#[test]
fn an_operator_takes_several_vectors_and_leaves_what_lies_between_them() -> Result<()> {
    Context::run_and_wait(Device::preferred()?.default_stream()?, [], |cx| {
        let mut diagonal = DiagonalOperator {
            values: cx.upload(&[2.0, 3.0])?,
        };
        let x = cx.upload(&[1.0, 2.0, 3.0, 4.0])?;
        let mut y = cx.upload(&[-1.0; 6])?;
        diagonal.apply_to_columns(cx, x.view(), y.view_mut(), 2)?;
        assert_eq!(cx.download(y.view())?, [2.0, 6.0, -1.0, 6.0, 12.0, -1.0]);
        Ok(())
    })
}

#[test]
fn ratios_cancel_and_a_zero_denominator_gives_zero() {
    let mut ring = SlotRing::new(4);
    let [a, b, c, zero] = [(); 4].map(|()| Ratio::from(ring.take(1)));
    let scalars = [f64::NAN, f64::NAN, 6.0, 1e300, 4e300, 0.0].map(Complex64::from);
    let value = |ratio: Ratio| {
        ratio
            .encode(&ring)
            .evaluate(Scalars {
                all: &scalars,
                column: 0,
                columns: 1,
            })
            .re
    };
    assert_eq!(a / b * (b / c) * (c / b) * (b / c), a / c);
    assert_eq!(value(-(b / c) * (b / c) * a), -0.375);
    assert_eq!(
        [value(a / zero), value(Ratio::ZERO), value(Ratio::ONE)],
        [0.0, 0.0, 1.0]
    );
}

#[test]
#[should_panic(expected = "the scalar has been overwritten")]
fn a_scalar_that_the_ring_has_reused_is_refused() {
    let mut ring = SlotRing::new(4);
    let first = ring.take(3);
    ring.take(2);
    ring.place(first);
}
