//! The factors of K - s M, for one shift after another.

use std::cell::{Cell, OnceCell};
use std::sync::Arc;
use std::time::Duration;

use super::orthogonal::InnerProduct;
use super::space::Space;
use crate::dense::number::Number;
use crate::device::{Context, Exposed, Stream, View, ViewMut};
use crate::error::{Error, Result};
use crate::matrix::{Format, Storage};
use crate::operator::{BoxedOperator, Operator, matrix_operator};
use crate::ops::algebra::build::identity;
use crate::ops::algebra::sum::add;
use crate::primitives::vectors::typed::axpby;
use crate::reorder::elimination_tree::Fill;
use crate::solvers::direct::{DirectSolverOptions, MatrixStructure, MatrixView, RawDirectSolver};
use crate::solvers::monitor::Monitor;

/// One analysis serves every shift.
pub(super) struct ShiftedFactors {
    terms: [Arc<Storage>; 2],
    stream: Stream,
    solver: OnceCell<RawDirectSolver>,
    pub shift: Cell<f64>,
    has_mass: bool,
    /// The negative pivots below all finite values, once those have been counted.
    pub least_negative_pivots: OnceCell<usize>,
}

impl ShiftedFactors {
    pub fn new(k: &Arc<Storage>, mass: Option<&Arc<Storage>>, stream: &Stream) -> Result<Self> {
        let has_mass = mass.is_some();
        let mass = match mass {
            Some(mass) => Arc::clone(mass),
            None => identity(k.device(), k.element(), k.rows(), Some(stream))?,
        };
        Ok(Self {
            terms: [Arc::clone(k), mass],
            stream: stream.clone(),
            solver: OnceCell::new(),
            shift: Cell::new(f64::NAN),
            has_mass,
            least_negative_pivots: OnceCell::new(),
        })
    }

    pub fn solver(&self) -> &RawDirectSolver {
        self.solver.get().expect("a shift has been set")
    }

    fn set_shift(&self, shift: f64) -> Result<&RawDirectSolver> {
        self.shift.set(shift);
        let terms = self.terms.each_ref().map(|term| &**term);
        let sum = add(
            terms,
            [1.0.into(), (-shift).into()],
            Format::Csr,
            Some(&self.stream),
        )?;
        if let Some(solver) = self.solver.get() {
            return solver.set_values(&sum.values).map(|()| solver);
        }
        let options = DirectSolverOptions {
            structure: MatrixStructure::Hermitian,
            view: MatrixView::Lower,
            ..Default::default()
        };
        let solver = RawDirectSolver::new(sum, &options, Some(&self.stream))?;
        Ok(self.solver.get_or_init(|| solver))
    }

    /// The size of the factors. The analysis takes the values of this shift for its guide.
    pub fn analyze(&self, shift: f64, monitor: &mut Monitor<'_>) -> Result<Fill> {
        monitor.analyze(self.set_shift(shift)?)
    }

    /// A singular matrix is [`Error::InvalidOperation`].
    pub fn factorize(&self, shift: f64, monitor: &mut Monitor<'_>) -> Result<()> {
        monitor.factorize(self.set_shift(shift)?)
    }

    /// The negative pivots, which by Sylvester's law grow by one as the shift passes each eigenvalue. There is no
    /// count at an eigenvalue.
    pub fn negative_pivots(&self, shift: f64, monitor: &mut Monitor<'_>) -> Result<Option<usize>> {
        let inertia = (self.factorize(shift, monitor)).and_then(|()| self.solver().inertia());
        match inertia {
            Ok(inertia) => Ok(Some(inertia.negative)),
            Err(Error::InvalidOperation(_)) => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// That of M + weight K, in which the shifted inverse is Hermitian too. What a singular mass alone does not see
    /// would grow without bound in a Lanczos basis.
    pub fn inner_product<'a, N: Number>(
        &self,
        space: Space<'a>,
        weight: f64,
    ) -> Result<InnerProduct<'a, N>> {
        let mut inner = InnerProduct::plain(space);
        if self.has_mass {
            let [mut k, mut m] = self.terms.each_ref().map(matrix_operator::<N>);
            k.update(space.cx, Exposed::Trusted)?;
            m.update(space.cx, Exposed::Trusted)?;
            inner.mass = Some(Box::new(StiffenedMass { m, k, weight }));
        }
        Ok(inner)
    }
}

struct StiffenedMass<N> {
    m: BoxedOperator<N>,
    k: BoxedOperator<N>,
    weight: f64,
}

impl<N: Number> Operator<N> for StiffenedMass<N> {
    fn rows(&self) -> usize {
        self.m.rows()
    }

    fn cols(&self) -> usize {
        self.m.cols()
    }

    fn apply(&mut self, cx: &Context<'_>, x: View<'_, N>, y: ViewMut<'_, N>) -> Result<()> {
        self.apply_to_columns(cx, x, y, 1)
    }

    fn apply_to_columns(
        &mut self,
        cx: &Context<'_>,
        x: View<'_, N>,
        mut y: ViewMut<'_, N>,
        count: usize,
    ) -> Result<()> {
        let mut kx = cx.zeros(y.len())?;
        self.k.apply_to_columns(cx, x, kx.view_mut(), count)?;
        self.m.apply_to_columns(cx, x, y.by_ref(), count)?;
        axpby(cx, self.weight, kx.view(), 1.0, y)
    }

    fn cost(&self) -> Duration {
        self.m.cost() + self.k.cost()
    }
}
