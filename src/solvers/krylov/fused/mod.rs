//! The fused vector operations that Krylov methods are made of. Every inner product of a solve is
//! taken here.
//!
//! Vectors have one length, from [`padded_length`](crate::operator::padded_length), and their
//! padding is zero. The inner product <x, y> conjugates x. Sums are formed to about double
//! precision, in an order that follows from the length.
//!
//! With several right-hand sides, an operand is a vector for each, and those lie end to end.

mod cpu;
mod cuda;
mod operands;
mod partial;

use num_complex::Complex64;
pub(super) use operands::{Extras, Scaled, Update};
use partial::Partial;
use smallvec::SmallVec;

use super::scalars::{
    End, FIXED_PLACES, Function, Ratio, Scalars, Slot, SlotRing, Stop, Sums, Test, first_stop,
};
use crate::device::cuda::kernels::{
    EncodedFormula, EncodedTest, FormulaList, KrylovAdvance, KrylovDot, KrylovFormulas,
    KrylovProject, KrylovStep, KrylovSubtract, KrylovUpdate,
};
use crate::device::{Array, Context, View, ViewMut};
use crate::error::{Result, filled};
use crate::primitives::vectors::typed::norm;
use crate::ranks::Part;
use crate::scalar::Scalar;

/// The most tests that can wait for the next operation.
const MOST_TESTS: usize = 3;

/// The most formulas that one launch takes.
const MOST_FORMULAS: usize = 6;

/// The operations for vectors of one length, with the scalars that they share.
pub(super) struct Fused<T> {
    pub part: Part,
    /// The results that lack the other ranks' terms, from the oldest on.
    partial: Vec<Partial>,
    len: usize,
    /// The right-hand sides.
    columns: usize,
    ring: SlotRing,
    scalars: Array<Complex64>,
    /// The host's copy of them, as they were last fetched.
    fetched: Vec<Complex64>,
    /// The sums of each task or thread block.
    partials: Array<Complex64>,
    pending_tests: SmallVec<[Test; MOST_TESTS]>,
    pending_formulas: SmallVec<[EncodedFormula; MOST_FORMULAS]>,
    /// The iteration that operations belong to.
    pub iteration: usize,
    /// The CPU has none.
    launches: Option<cuda::Launches<T>>,
}

impl<T: Scalar> Fused<T> {
    /// A scalar lasts until `slots` more have been made. A basis has up to `basis_vectors` vectors.
    pub fn new(
        cx: &Context<'_>,
        part: Part,
        len: usize,
        columns: usize,
        slots: usize,
        basis_vectors: usize,
    ) -> Result<Self> {
        let launches = cx
            .is_gpu()
            .then(|| cuda::Launches::new(cx, len, columns))
            .transpose()?;
        let parts = launches
            .as_ref()
            .map_or_else(|| cpu::task_count(len), cuda::Launches::blocks);
        let ring = SlotRing::new(slots);
        Ok(Self {
            part,
            partial: Vec::new(),
            len,
            columns,
            scalars: cx.zeros(ring.places() * columns)?,
            fetched: filled(Complex64::ZERO, ring.places() * columns)?,
            ring,
            partials: cx.array(parts.saturating_mul(basis_vectors.max(2) * columns))?,
            pending_formulas: SmallVec::new(),
            pending_tests: SmallVec::new(),
            iteration: 0,
            launches,
        })
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn columns(&self) -> usize {
        self.columns
    }

    /// Forgets all scalars and tests, and sets each column's target. One that has none is stopped.
    pub fn reset(
        &mut self,
        cx: &Context<'_>,
        targets: impl Iterator<Item = Option<f64>>,
    ) -> Result<()> {
        self.ring.clear();
        self.partial.clear();
        self.pending_tests.clear();
        self.pending_formulas.clear();
        self.iteration = 0;
        let at_once = Stop {
            end: End::Converged,
            iterations: 0,
        };
        let fixed = &mut self.fetched[..FIXED_PLACES * self.columns];
        for (column, target) in targets.enumerate() {
            fixed[column] = target.map_or(at_once.to_scalar(), |_| Complex64::ZERO);
            fixed[self.columns + column] = target.unwrap_or(0.0).into();
        }
        cx.copy_from_host(fixed, self.scalars.view_mut())
    }

    /// Stops a column for a reason that the host has found, and waits for that.
    pub fn stop(&mut self, cx: &Context<'_>, column: usize, stop: Stop) -> Result<()> {
        cx.copy_from_host(&[stop.to_scalar()], self.scalars.view_mut().slice(column..))
    }

    /// Names a function of two ratios, which is evaluated before the next operation.
    pub fn formula(&mut self, function: Function, operands: [Ratio; 2]) -> Ratio {
        assert!(
            self.pending_formulas.len() < MOST_FORMULAS,
            "too many formulas wait for one operation"
        );
        let result = self.ring.take(1);
        self.pending_formulas.push(EncodedFormula {
            operands: operands.map(|operand| operand.encode(&self.ring)),
            function: function as i32,
            result: self.ring.place(result) as i32,
        });
        result.into()
    }

    fn evaluate_formulas(&mut self, cx: &Context<'_>) -> Result<()> {
        let count = self.pending_formulas.len();
        if count == 0 {
            return Ok(());
        }
        self.complete_sums(cx)?;
        let mut formulas = [EncodedFormula::default(); MOST_FORMULAS];
        formulas[..count].copy_from_slice(&self.pending_formulas);
        self.pending_formulas.clear();
        let scalars = self.scalars.view_mut();
        match &self.launches {
            Some(launches) => cx.launch_prepared(
                &launches.formulas,
                &KrylovFormulas {
                    list: FormulaList {
                        scalars,
                        formulas,
                        count,
                    },
                },
            )?,
            None => cpu::formulas(scalars.host(), self.columns, &formulas[..count]),
        }
        Ok(())
    }

    /// The next operation makes this test before it starts.
    pub fn require(&mut self, test: Test) {
        assert!(
            self.pending_tests.len() < MOST_TESTS,
            "too many tests wait for one operation"
        );
        self.pending_tests.push(test);
    }

    /// Waits for the queued operations, so that the host can read their results.
    pub fn fetch(&mut self, cx: &Context<'_>) -> Result<()> {
        self.evaluate_formulas(cx)?;
        let used = self.scalars.view().slice(..self.ring.used() * self.columns);
        cx.copy_to_host(used, &mut self.fetched)
    }

    /// Why a column stops, if what was last fetched says that it does.
    pub fn stop_of(&self, column: usize) -> Option<Stop> {
        first_stop(
            self.fetched(column),
            &self.encoded_tests()[..self.ready_tests()],
        )
    }

    /// The pending tests that can be made: all of them, unless one is of a partial sum.
    fn ready_tests(&self) -> usize {
        match self
            .pending_tests
            .iter()
            .any(|test| self.is_partial(test.value))
        {
            true => 0,
            false => self.pending_tests.len(),
        }
    }

    /// A column's value as it was last fetched.
    pub fn value(&self, ratio: impl Into<Ratio>, column: usize) -> Complex64 {
        ratio
            .into()
            .encode(&self.ring)
            .evaluate(self.fetched(column))
    }

    fn fetched(&self, column: usize) -> Scalars<'_> {
        Scalars {
            all: &self.fetched,
            column,
            columns: self.columns,
        }
    }

    /// Puts values of the host's into adjacent slots, one for every column in each, and waits.
    pub fn store(&mut self, cx: &Context<'_>, values: &[Complex64]) -> Result<Slot> {
        let first = self.ring.take(values.len() / self.columns);
        let target = self
            .scalars
            .view_mut()
            .slice(self.ring.place(first) * self.columns..);
        cx.copy_from_host(values, target).map(|()| first)
    }

    /// The norm of a vector of any length and size, for the host. It waits.
    pub fn norm(&self, cx: &Context<'_>, x: View<'_, T>) -> Result<f64> {
        self.part.ranks.norm(norm(cx, x)?)
    }

    /// Sums <x, x> and <x, y>.
    pub fn dot(&mut self, cx: &Context<'_>, x: View<'_, T>, y: View<'_, T>) -> Result<Sums> {
        self.expect_vectors([x, y]);
        let columns = self.columns;
        let (step, launches, results) = self.step(cx, [Ratio::ZERO; 3], Sums::SLOTS)?;
        let arguments = KrylovDot { step, x, y };
        match launches {
            Some(launches) => cx.launch_prepared(&launches.dot, &arguments)?,
            None => cpu::dot(arguments, columns),
        }
        self.note(Partial::Sums(Sums(results)));
        Ok(Sums(results))
    }

    /// The sums are meaningless unless `extras` asks for them.
    pub fn update(
        &mut self,
        cx: &Context<'_>,
        update: Update<'_, '_, T>,
        extras: Extras<'_, T>,
    ) -> Result<Sums> {
        let Update {
            y,
            terms: [u, v],
            coefficients,
        } = update;
        let Extras {
            diagonal,
            scaled,
            has_sums,
            other,
            weights,
        } = extras;
        let other_is_weights = weights.present().is_some();
        let other = weights.present().unwrap_or(other);
        self.expect_vectors([y.view(), u, v, scaled.view(), other]);
        self.expect_diagonal(diagonal);
        let reads_y = coefficients[0] != Ratio::ZERO;
        let columns = self.columns;
        let (step, launches, results) = self.step(cx, coefficients, Sums::SLOTS)?;
        let arguments = KrylovUpdate {
            step,
            y,
            u,
            v,
            diagonal,
            scaled,
            other,
            reads_y,
            has_sums,
            other_is_weights,
        };
        match launches {
            Some(launches) => cx.launch_prepared(&launches.update, &arguments)?,
            None => cpu::update(arguments, columns),
        }
        if has_sums {
            self.note(Partial::Sums(Sums(results)));
        }
        Ok(Sums(results))
    }

    /// x += alpha p, and then p = z + beta p.
    pub fn advance(
        &mut self,
        cx: &Context<'_>,
        x: ViewMut<'_, T>,
        p: ViewMut<'_, T>,
        z: Scaled<'_, T>,
        [alpha, beta]: [Ratio; 2],
    ) -> Result<()> {
        self.expect_vectors([x.view(), p.view(), z.vector]);
        self.expect_diagonal(z.diagonal);
        let columns = self.columns;
        let (step, launches, _) = self.step(cx, [alpha, beta, Ratio::ZERO], 0)?;
        let arguments = KrylovAdvance {
            step,
            x,
            direction: p,
            z: z.vector,
            diagonal: z.diagonal,
        };
        match launches {
            Some(launches) => cx.launch_prepared(&launches.advance, &arguments)?,
            None => cpu::advance(arguments, columns),
        }
        Ok(())
    }

    /// Sums <v, y> into adjacent slots, for each v of a basis whose vectors lie end to end.
    pub fn project(
        &mut self,
        cx: &Context<'_>,
        basis: View<'_, T>,
        y: View<'_, T>,
    ) -> Result<Slot> {
        self.expect_vectors([y]);
        let count = basis.len() / y.len();
        let columns = self.columns;
        let (step, launches, results) = self.step(cx, [Ratio::ZERO; 3], count)?;
        let arguments = KrylovProject {
            step,
            basis,
            y,
            count,
        };
        match launches {
            Some(launches) => cx.launch_prepared(&launches.project(count), &arguments)?,
            None => cpu::project(arguments, columns),
        }
        self.note(Partial::Products(results, count));
        Ok(results)
    }

    /// Subtracts each vector of a basis from y, times its weight from adjacent slots. Sums <y, y>.
    pub fn subtract(
        &mut self,
        cx: &Context<'_>,
        basis: View<'_, T>,
        weights: Slot,
        y: ViewMut<'_, T>,
    ) -> Result<Sums> {
        self.expect_vectors([y.view()]);
        let count = basis.len() / y.len();
        if self.is_partial(weights.into()) {
            self.complete_sums(cx)?;
        }
        let weights = self.ring.place(weights);
        let columns = self.columns;
        let (step, launches, results) = self.step(cx, [Ratio::ZERO; 3], Sums::SLOTS)?;
        let arguments = KrylovSubtract {
            step,
            basis,
            y,
            count,
            weights,
        };
        match launches {
            Some(launches) => cx.launch_prepared(&launches.subtract, &arguments)?,
            None => cpu::subtract(arguments, columns),
        }
        self.note(Partial::Sums(Sums(results)));
        Ok(Sums(results))
    }

    /// What every operation takes, with room for so many results. It uses up the pending tests.
    fn step(
        &mut self,
        cx: &Context<'_>,
        coefficients: [Ratio; 3],
        result_count: usize,
    ) -> Result<(KrylovStep<'_>, Option<&cuda::Launches<T>>, Slot)> {
        if coefficients.iter().any(|&ratio| self.is_partial(ratio)) {
            self.complete_sums(cx)?;
        }
        self.evaluate_formulas(cx)?;
        let results = self.ring.take(result_count);
        let tests = self.encoded_tests();
        let ready = self.ready_tests();
        let step = KrylovStep {
            tests,
            test_count: self.pending_tests.drain(..ready).count(),
            coefficients: coefficients.map(|ratio| ratio.encode(&self.ring)),
            iteration: self.iteration,
            results: self.ring.place(results),
            length: self.len,
            partials_of_each: self.partials.len() / self.columns,
            scalars: self.scalars.view_mut(),
            partials: self.partials.view_mut(),
        };
        Ok((step, self.launches.as_ref(), results))
    }

    fn encoded_tests(&self) -> [EncodedTest; MOST_TESTS] {
        std::array::from_fn(|place| {
            self.pending_tests
                .get(place)
                .map(|test| test.encode(&self.ring))
                .unwrap_or_default()
        })
    }

    fn expect_vectors<const N: usize>(&self, vectors: [View<'_, T>; N]) {
        assert!(
            vectors
                .into_iter()
                .filter_map(View::present)
                .all(|vector| vector.len() == self.len * self.columns)
        );
    }

    fn expect_diagonal(&self, diagonal: View<'_, T>) {
        assert!(
            diagonal
                .present()
                .is_none_or(|diagonal| diagonal.len() == self.len)
        );
    }
}
