//! The entry points, with the element type erased: they check the arguments, and lock what the work reads.

use std::sync::Arc;

use num_complex::Complex64;

use super::Wanted;
use super::accuracy::Demands;
use super::choice::{Chooser, Entries};
use super::orthogonal::InnerProduct;
use super::pencil::{Iterations, Pencil};
use super::probes::Probed;
use super::results::{RawSpectrum, publish, signed_order};
use super::space::{Block, Space};
use super::svd::{Bidiagonalization, LEFT, RIGHT};
use crate::arithmetic::Precision;
use crate::dense::copy_dense;
use crate::dense::number::Number;
use crate::dense::small::rising_order;
use crate::device::{Access, Context, Stream};
use crate::error::{Error, Result};
use crate::matrix::{Dense, RawDense, check_size};
use crate::operator::{BoxedOperator, Dimensions, RawOperator, with_solvable};
use crate::primitives::vectors::convert::convert_view;
use crate::primitives::vectors::typed::norm;
use crate::ranks::{Purpose, fingerprint};
use crate::solvers::krylov::expect_tolerance;
use crate::solvers::monitor::{Monitor, SolveProgress};
use crate::solvers::multigrid::expect_modes;
use crate::solvers::preconditioners::{OnEachRank, are_local};
use crate::solvers::widened::{instantiate, widen_entries};

/// The projected problems grow with the cube of the count, on one thread of the host.
const MOST_PAIRS: usize = 1000;

pub(crate) const DEFAULT_MAX_ITERATIONS: usize = 10_000;

pub(crate) struct Request<'a> {
    pub matrix: Arc<RawOperator>,
    pub count: usize,
    pub tolerance: Option<f64>,
    pub max_iterations: usize,
    pub preconditioner: Option<Arc<RawOperator>>,
    pub guess: Option<RawDense>,
    pub near_null_space: Option<RawDense>,
    pub stream: Option<&'a Stream>,
}

impl Request<'_> {
    pub fn eigenpairs(
        &self,
        wanted: Wanted,
        mass: Option<&Arc<RawOperator>>,
        progress: Option<SolveProgress<'_>>,
    ) -> Result<RawSpectrum> {
        self.matrix.ranks().call(|| {
            self.check_eigenproblem(wanted, mass)?;
            self.agree(wanted, mass)?;
            match self.matrix.dimensions.element.is_complex() {
                true => self.typed_eigenpairs::<Complex64>(wanted, mass, progress),
                false => self.typed_eigenpairs::<f64>(wanted, mass, progress),
            }
        })
    }

    pub fn singular_triplets(&self, progress: Option<SolveProgress<'_>>) -> Result<RawSpectrum> {
        self.matrix
            .expect_one_rank("a singular value decomposition")?;
        self.check()?;
        self.refuse_aids("a singular value decomposition")?;
        match self.matrix.dimensions.element.is_complex() {
            true => self.typed_triplets::<Complex64>(progress),
            false => self.typed_triplets::<f64>(progress),
        }
    }

    fn check(&self) -> Result<()> {
        let Dimensions {
            device,
            element,
            cols: own_cols,
            ..
        } = self.matrix.dimensions;
        let rows = self.matrix.part().total;
        let cols = if self.matrix.ranks().are_several() {
            rows
        } else {
            own_cols
        };
        if !(1..=rows.min(cols).min(MOST_PAIRS)).contains(&self.count) {
            let problem = format!(
                "is {}, but must be from 1 to {MOST_PAIRS}, and the matrix is {rows} x {cols}",
                self.count
            );
            return Err(Error::range("count", problem));
        }
        expect_tolerance("tolerance", self.tolerance.unwrap_or(0.0))?;
        check_size("max_iterations", self.max_iterations, 1)?;
        if let Some(guess) = &self.guess {
            guess.expect_sizes("guess", own_cols, guess.cols.clamp(1, cols.min(MOST_PAIRS)))?;
            guess
                .buffer
                .expect("guess", device, element, guess.extent())?;
        }
        Ok(())
    }

    fn check_eigenproblem(&self, wanted: Wanted, mass: Option<&Arc<RawOperator>>) -> Result<()> {
        let own = self.matrix.dimensions;
        if own.rows != own.cols {
            let problem = format!("is {} x {}, but must be square", own.rows, own.cols);
            return Err(Error::argument("matrix", problem));
        }
        self.check()?;
        for (name, other) in [
            ("mass", mass),
            ("preconditioner", self.preconditioner.as_ref()),
        ] {
            other.map_or(Ok(()), |other| own.expect_same(name, other.dimensions))?;
        }
        mass.map_or(Ok(()), |mass| {
            self.matrix.part().expect_same("mass", &mass.part())
        })?;
        let has_entries =
            (mass.into_iter().chain([&self.matrix])).all(|own| own.entries().is_some());
        if let Wanted::Nearest(shift) = wanted {
            self.matrix.expect_one_rank("the search near a shift")?;
            if !shift.is_finite() {
                return Err(Error::range(
                    "shift",
                    format!("is {shift}, but must be finite"),
                ));
            }
            if !has_entries {
                let problem = "and the mass must be matrices, since the values near a shift need their factors";
                return Err(Error::argument("matrix", problem));
            }
            self.refuse_aids("the values near a shift")?;
        }
        match (&self.near_null_space, self.matrix.entries()) {
            (None, _) => Ok(()),
            (Some(modes), Some(matrix))
                if wanted == Wanted::Lowest && has_entries && self.preconditioner.is_none() =>
            {
                expect_modes(matrix, modes)
            }
            _ => Err(Error::argument(
                "near_null_space",
                "serves only the lowest values of matrices, when no preconditioner is given",
            )),
        }
    }

    /// Refuses a request that differs between ranks.
    fn agree(&self, wanted: Wanted, mass: Option<&Arc<RawOperator>>) -> Result<()> {
        let shared = [
            ("matrix", self.matrix.part().origin),
            ("mass", mass.map_or(0, |mass| mass.part().origin)),
            ("the wanted end", (wanted == Wanted::Lowest).into()),
            ("count", self.count as u64),
            ("tolerance", fingerprint(self.tolerance.map(f64::to_bits))),
            ("max_iterations", self.max_iterations as u64),
            (
                "the columns of the guess",
                self.guess.as_ref().map_or(0, |guess| guess.cols as u64),
            ),
        ];
        self.matrix.ranks().agree(Purpose::FindEigenpairs, &shared)
    }

    /// The caller's preconditioner, up to date.
    fn preconditioner<N: Number>(&self, cx: &Context<'_>) -> Result<Option<BoxedOperator<N>>> {
        let given = self.preconditioner.as_deref();
        let is_local = are_local(&self.matrix, given, Purpose::FindEigenpairs)?;
        let own = given.map(|own| instantiate(cx, own)).transpose()?;
        Ok(match is_local {
            true => Some(OnEachRank::boxed(own, self.matrix.ranks())),
            false => own,
        })
    }

    fn refuse_aids(&self, what: &str) -> Result<()> {
        let name = match (&self.preconditioner, &self.near_null_space) {
            (None, None) => return Ok(()),
            (Some(_), _) => "preconditioner",
            (None, Some(_)) => "near_null_space",
        };
        Err(Error::argument(
            name,
            format!("is set, but has no use for {what}"),
        ))
    }

    fn demands(&self, are_products_single: bool) -> Demands {
        let stored = with_solvable!(self.matrix.dimensions.element, |T| Precision::of::<T>());
        Demands {
            count: self.count,
            tolerance: self
                .tolerance
                .unwrap_or(if stored.is_single { 1e-3 } else { 1e-6 }),
            stored_epsilon: stored.epsilon,
            working_epsilon: if are_products_single {
                stored.epsilon
            } else {
                f64::EPSILON
            },
        }
    }

    fn iterations<'h>(&self, progress: Option<SolveProgress<'h>>) -> Iterations<'h> {
        Iterations {
            monitor: Monitor::new(progress),
            most: self.max_iterations,
        }
    }

    /// Runs `work` in a call that has locked the request's operands, and what `others` use.
    fn call<'o>(
        &'o self,
        stream: &Stream,
        others: impl IntoIterator<Item = &'o Arc<RawOperator>>,
        work: impl FnOnce(&Context<'_>) -> Result<RawSpectrum>,
    ) -> Result<RawSpectrum> {
        let operators = others
            .into_iter()
            .chain([&self.matrix])
            .chain(&self.preconditioner);
        let views = self.guess.iter().chain(&self.near_null_space);
        let accesses = (operators.flat_map(|operator| operator.source.accesses()))
            .chain(views.map(|view| Access::read(&view.buffer)));
        Context::run_and_wait(stream, Vec::from_iter(accesses), |cx| {
            cx.forbid_capture("run a solver, which waits for the device")?;
            work(cx)
        })
    }

    fn read_guess<N: Number>(&self, space: Space<'_>) -> Result<Option<Block<N>>> {
        let Some(guess) = &self.guess else {
            return Ok(None);
        };
        let cx = space.cx;
        let mut block = space.zeros::<N>(guess.cols)?;
        if guess.buffer.element() == N::TYPE {
            copy_dense(cx, guess.read(cx)?, space.dense_mut(block.all_mut()))?;
        } else {
            let mut singles = cx.zeros::<N::Single>(block.all().len())?;
            let target = Dense::columns_mut(singles.view_mut(), guess.rows, guess.cols);
            copy_dense(cx, guess.read(cx)?, target)?;
            convert_view(cx, singles.view(), block.all_mut())?;
        }
        match norm(cx, block.all())?.is_finite() {
            true => Ok(Some(block)),
            false => Err(Error::argument("guess", "holds an infinity or a NaN")),
        }
    }

    fn typed_eigenpairs<N: Number>(
        &self,
        wanted: Wanted,
        mass: Option<&Arc<RawOperator>>,
        progress: Option<SolveProgress<'_>>,
    ) -> Result<RawSpectrum> {
        let Dimensions {
            device, element, ..
        } = self.matrix.dimensions;
        let stream = Stream::resolve(self.stream, device)?;
        let stiffness = widen_entries::<N>(&self.matrix, stream)?;
        let mass = mass
            .map(|mass| widen_entries::<N>(mass, stream))
            .transpose()?;
        let masses = mass.as_ref().map(|mass| mass.source.matrix());
        let entries = match (
            stiffness.source.matrix(),
            self.matrix.source.matrix(),
            masses,
        ) {
            (Some(stiffness), Some(given), None | Some(Some(_))) => Some(Entries {
                stiffness,
                mass: masses.flatten(),
                given,
            }),
            _ => None,
        };
        self.call(stream, mass.iter().chain([&stiffness]), |cx| {
            let (pencil, may_be_semidefinite) =
                self.pencil::<N>(cx, wanted, &stiffness, mass.as_deref())?;
            let space = pencil.space;
            let mut chooser = Chooser {
                pencil,
                entries,
                shared: self.matrix.source.rank_rows(),
                near_null_space: self.near_null_space.as_ref(),
                preconditioner: self.preconditioner(cx)?,
                may_be_semidefinite,
                iterations: self.iterations(progress),
                methods: Vec::new(),
            };
            chooser.iterations.monitor.report()?;
            let guess = self.read_guess(space)?;
            let (pairs, ending) = chooser.solve(guess.as_ref().map(Block::all))?;

            let found = &pairs.accuracy.values[..self.count];
            let order = rising_order(found.iter().copied());
            let x = pairs.vectors.part(0..self.count);
            let mut x = space.combination(x, &signed_order(space, x, &order)?)?;
            let vectors = vec![publish(space, &mut x, element)?];
            let values = order.iter().map(|&pair| found[pair]).collect();
            let accuracy = chooser.pencil.measure(values, x.all())?;
            let work = (&chooser.methods[..], chooser.iterations.monitor.iterations);
            Ok(RawSpectrum::new(vectors, accuracy, ending, work))
        })
    }

    /// It refuses operators that make no Hermitian eigenproblem, and says whether the matrix may be semidefinite.
    fn pencil<'c, N: Number>(
        &self,
        cx: &'c Context<'c>,
        wanted: Wanted,
        stiffness: &'c RawOperator,
        mass: Option<&RawOperator>,
    ) -> Result<(Pencil<'c, N>, bool)> {
        let space = Space::of(cx, stiffness);
        let is_single = self.matrix.dimensions.element != N::TYPE;
        let is_rounded = |operator: &RawOperator| operator.dimensions.element != N::TYPE;
        let mut inner = InnerProduct::plain(space);
        let mut mass_sizes = None;
        if let Some(mass) = mass {
            let operator = inner.mass.insert(instantiate(cx, mass)?);
            let mut probed = Probed {
                space,
                operator: &mut **operator,
                name: "mass",
            };
            let sizes = mass_sizes.insert(probed.row_sizes()?);
            probed.expect_hermitian(sizes, is_single)?;
            probed.expect_semidefinite(sizes)?;
            if wanted == Wanted::Highest && sizes.has_empty_row {
                let problem = "has a row of zeros, which makes the highest value infinite; give a constrained \
                               unknown a large mass instead";
                return Err(Error::argument("mass", problem));
            }
            inner.epsilon = self.demands(is_rounded(mass)).working_epsilon;
        }
        let mut operator = instantiate(cx, stiffness)?;
        let mut probed = Probed {
            space,
            operator: &mut *operator,
            name: "matrix",
        };
        let row_sizes = probed.row_sizes()?;
        let may_be_semidefinite = probed.expect_hermitian(&row_sizes, is_single)?;
        let pencil = Pencil {
            space,
            stiffness: operator,
            inner,
            row_sizes,
            mass_sizes,
            wanted,
            demands: self.demands(is_rounded(stiffness) || mass.is_some_and(is_rounded)),
        };
        Ok((pencil, may_be_semidefinite))
    }

    fn typed_triplets<N: Number>(
        &self,
        progress: Option<SolveProgress<'_>>,
    ) -> Result<RawSpectrum> {
        let Dimensions {
            device, element, ..
        } = self.matrix.dimensions;
        let stream = Stream::resolve(self.stream, device)?;
        let matrix = widen_entries::<N>(&self.matrix, stream)?;
        self.call(stream, [&matrix], |cx| {
            let demands = self.demands(matrix.dimensions.element != N::TYPE);
            let mut method = Bidiagonalization::<N>::new(cx, instantiate(cx, &matrix)?, demands)?;
            let spaces = method.spaces;
            let mut iterations = self.iterations(progress);
            let guess = self.read_guess(spaces[RIGHT])?;
            let (mut triplets, ending) =
                method.solve(guess.as_ref().map(Block::all), &mut iterations)?;

            let order = Vec::from_iter(0..self.count);
            let signs = signed_order(spaces[RIGHT], triplets.vectors[RIGHT].all(), &order)?;
            let mut vectors = Vec::new();
            for side in [LEFT, RIGHT] {
                let block = &mut triplets.vectors[side];
                *block = spaces[side].combination(block.all(), &signs)?;
                vectors.push(publish(spaces[side], block, element)?);
            }
            let work = (
                &["block bidiagonalisation"][..],
                iterations.monitor.iterations,
            );
            Ok(RawSpectrum::new(
                vectors,
                method.measure(&triplets)?,
                ending,
                work,
            ))
        })
    }
}
