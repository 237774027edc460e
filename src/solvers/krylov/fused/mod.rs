//! The fused vector operations that Krylov methods are made of. Every inner product of a solve is
//! taken here.
//!
//! Vectors have one length, from [`padded_length`](crate::solvers::padded_length), and their
//! padding is zero. The inner product <x, y> conjugates x. Sums are formed to about double
//! precision, in an order that follows from the length.

mod cpu;
mod cuda;

use num_complex::Complex64;
use smallvec::SmallVec;

use super::scalars::{Ratio, Slot, SlotRing, Stop, Sums, Test, first_stop};
use crate::device::cuda::kernels::{
    EncodedTest, KrylovAdvance, KrylovDot, KrylovProject, KrylovStep, KrylovSubtract, KrylovUpdate,
};
use crate::device::{Array, Context, View, ViewMut};
use crate::error::{Result, filled};
use crate::primitives::vectors::typed::norm;
use crate::scalar::Scalar;

/// The most tests that can wait for the next operation.
const MOST_TESTS: usize = 3;

/// y = c0 y + c1 u + c2 v, built up term by term.
pub(super) struct Update<'y, 'terms, T> {
    y: ViewMut<'y, T>,
    /// u and v. The terms that are not used are absent.
    terms: [View<'terms, T>; 2],
    coefficients: [Ratio; 3],
}

impl<'y, 'terms, T: Scalar> Update<'y, 'terms, T> {
    /// y = y.
    pub fn of(y: &'y mut ViewMut<'_, T>) -> Self {
        Self::scaling(y, Ratio::ONE)
    }

    /// y = factor y. With [`Ratio::ZERO`], y is not read.
    pub fn scaling(y: &'y mut ViewMut<'_, T>, factor: Ratio) -> Self {
        Self {
            y: y.by_ref(),
            terms: Default::default(),
            coefficients: [factor, Ratio::ZERO, Ratio::ZERO],
        }
    }

    /// Adds factor x.
    pub fn plus(mut self, factor: Ratio, x: impl Into<View<'terms, T>>) -> Self {
        let free = self
            .terms
            .iter()
            .position(|term| term.present().is_none())
            .expect("an update has two terms");
        self.terms[free] = x.into();
        self.coefficients[1 + free] = factor;
        self
    }

    /// Lends the update out, so that its result can be used afterwards.
    pub fn by_ref(&mut self) -> Update<'_, 'terms, T> {
        Update {
            y: self.y.by_ref(),
            terms: self.terms,
            coefficients: self.coefficients,
        }
    }

    pub fn into_result(self) -> View<'y, T> {
        self.y.into_view()
    }
}

/// What else an update does while it has y at hand. The default is nothing.
#[derive(Default)]
pub(super) struct Extras<'a, T> {
    /// It forms z = diagonal y, element by element. Without a diagonal, z is y.
    pub diagonal: View<'a, T>,
    /// Where it stores z.
    pub scaled: ViewMut<'a, T>,
    /// Whether it sums <y, y>, and <other, z>.
    pub has_sums: bool,
    /// Without it, y stands in.
    pub other: View<'a, T>,
}

/// A vector that is yet to be multiplied by a diagonal, if there is one. That saves storing the
/// product.
#[derive(Clone, Copy)]
pub(super) struct Scaled<'a, T> {
    pub vector: View<'a, T>,
    pub diagonal: View<'a, T>,
}

/// The operations for vectors of one length, with the scalars that they share.
pub(super) struct Fused<T> {
    len: usize,
    ring: SlotRing,
    scalars: Array<Complex64>,
    /// The host's copy of them, as they were last fetched.
    fetched: Vec<Complex64>,
    /// The sums of each task or thread block.
    partials: Array<Complex64>,
    pending_tests: SmallVec<[Test; MOST_TESTS]>,
    /// The iteration that operations belong to.
    pub iteration: usize,
    /// The CPU has none.
    launches: Option<cuda::Launches<T>>,
}

impl<T: Scalar> Fused<T> {
    /// A scalar lasts until `slots` more have been made. A basis has up to `basis_vectors` vectors.
    pub fn new(cx: &Context<'_>, len: usize, slots: usize, basis_vectors: usize) -> Result<Self> {
        let launches = cx
            .is_gpu()
            .then(|| cuda::Launches::new(cx, len))
            .transpose()?;
        let parts = launches
            .as_ref()
            .map_or_else(|| cpu::task_count(len), cuda::Launches::blocks);
        let ring = SlotRing::new(slots);
        Ok(Self {
            len,
            scalars: cx.array(ring.places())?,
            fetched: filled(Complex64::ZERO, ring.places())?,
            ring,
            partials: cx.array(parts.saturating_mul(basis_vectors.max(2)))?,
            pending_tests: SmallVec::new(),
            iteration: 0,
            launches,
        })
    }

    /// Forgets all scalars and tests, and any stop.
    pub fn reset(&mut self, cx: &Context<'_>) -> Result<()> {
        self.ring.clear();
        self.pending_tests.clear();
        self.iteration = 0;
        cx.zero(self.scalars.view_mut())
    }

    /// The next operation makes this test before it starts.
    pub fn require(&mut self, test: Test) {
        assert!(
            self.pending_tests.len() < MOST_TESTS,
            "too many tests wait for one operation"
        );
        self.pending_tests.push(test);
    }

    /// Waits for the queued operations, so that [`value`](Self::value) can read their results.
    /// Says why the cycle stops, if it does.
    pub fn fetch(&mut self, cx: &Context<'_>) -> Result<Option<Stop>> {
        cx.copy_to_host(
            self.scalars.view().slice(..self.ring.used()),
            &mut self.fetched,
        )?;
        Ok(first_stop(
            &self.fetched,
            &self.encoded_tests()[..self.pending_tests.len()],
        ))
    }

    /// A value as it was last fetched.
    pub fn value(&self, ratio: impl Into<Ratio>) -> Complex64 {
        ratio.into().encode(&self.ring).evaluate(&self.fetched)
    }

    /// Puts values of the host's into adjacent slots, and waits for that.
    pub fn store(&mut self, cx: &Context<'_>, values: &[Complex64]) -> Result<Slot> {
        let first = self.ring.take(values.len());
        cx.copy_from_host(
            values,
            self.scalars.view_mut().slice(self.ring.place(first)..),
        )
        .map(|()| first)
    }

    /// The norm of a vector of any length and size, for the host. It waits.
    pub fn norm(&self, cx: &Context<'_>, x: View<'_, T>) -> Result<f64> {
        norm(cx, x)
    }

    /// Sums <x, x> and <x, y>.
    pub fn dot(&mut self, cx: &Context<'_>, x: View<'_, T>, y: View<'_, T>) -> Result<Sums> {
        self.expect_vectors([x, y]);
        let (step, launches, results) = self.step([Ratio::ZERO; 3], Sums::SLOTS);
        let arguments = KrylovDot { step, x, y };
        match launches {
            Some(launches) => cx.launch_prepared(&launches.dot, &arguments)?,
            None => cpu::dot(arguments),
        }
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
        } = extras;
        self.expect_vectors([y.view(), u, v, diagonal, scaled.view(), other]);
        let reads_y = coefficients[0] != Ratio::ZERO;
        let (step, launches, results) = self.step(coefficients, Sums::SLOTS);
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
        };
        match launches {
            Some(launches) => cx.launch_prepared(&launches.update, &arguments)?,
            None => cpu::update(arguments),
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
        self.expect_vectors([x.view(), p.view(), z.vector, z.diagonal]);
        let (step, launches, _) = self.step([alpha, beta, Ratio::ZERO], 0);
        let arguments = KrylovAdvance {
            step,
            x,
            direction: p,
            z: z.vector,
            diagonal: z.diagonal,
        };
        match launches {
            Some(launches) => cx.launch_prepared(&launches.advance, &arguments)?,
            None => cpu::advance(arguments),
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
        let count = basis.len() / self.len;
        let (step, launches, results) = self.step([Ratio::ZERO; 3], count);
        let arguments = KrylovProject {
            step,
            basis,
            y,
            count,
        };
        match launches {
            Some(launches) => cx.launch_prepared(&launches.project(count), &arguments)?,
            None => cpu::project(arguments),
        }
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
        let count = basis.len() / self.len;
        let weights = self.ring.place(weights);
        let (step, launches, results) = self.step([Ratio::ZERO; 3], Sums::SLOTS);
        let arguments = KrylovSubtract {
            step,
            basis,
            y,
            count,
            weights,
        };
        match launches {
            Some(launches) => cx.launch_prepared(&launches.subtract, &arguments)?,
            None => cpu::subtract(arguments),
        }
        Ok(Sums(results))
    }

    /// What every operation takes, with room for so many results. It uses up the pending tests.
    fn step(
        &mut self,
        coefficients: [Ratio; 3],
        result_count: usize,
    ) -> (KrylovStep<'_>, Option<&cuda::Launches<T>>, Slot) {
        let results = self.ring.take(result_count);
        let tests = self.encoded_tests();
        let step = KrylovStep {
            tests,
            test_count: self.pending_tests.drain(..).count(),
            coefficients: coefficients.map(|ratio| ratio.encode(&self.ring)),
            iteration: self.iteration,
            results: self.ring.place(results),
            length: self.len,
            scalars: self.scalars.view_mut(),
            partials: self.partials.view_mut(),
        };
        (step, self.launches.as_ref(), results)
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
                .all(|vector| vector.len() == self.len)
        );
    }
}
