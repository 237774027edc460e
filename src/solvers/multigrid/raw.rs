//! A hierarchy as the caller holds it, with its element type erased.

use std::any::Any;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::description::Description;
use super::hierarchy::Hierarchy;
use super::recipe::{Recipe, expect_modes, expect_suitable};
use crate::device::{Access, Context, Exposed, Shared, Stream, View, ViewMut, lock};
use crate::error::{Error, Result};
use crate::matrix::{RawDense, Storage};
use crate::operator::{
    Dimensions, ErasedOperator, NewValues, Operator, RankRows, RawOperator, Role, Source, Tracked,
    with_solvable,
};
use crate::ranks::{Part, Purpose, fingerprint};
use crate::scalar::Scalar;

pub(crate) struct RawMultigrid {
    matrix: Arc<Storage>,
    /// The rest of the matrix, if it is distributed.
    shared: Option<RankRows>,
    pub part: Part,
    stream: Stream,
    /// A tracked [`Hierarchy`] for the element type. A call locks it at its entry, and may then use it
    /// through several operators, one after another, which is what the mutex is for.
    hierarchy: Shared<Mutex<Box<dyn Any + Send + Sync>>>,
    /// As of the last set-up that succeeded.
    description: Mutex<Option<Description>>,
}

impl RawMultigrid {
    pub fn new(
        matrix: Arc<Storage>,
        near_null_space: Option<&RawDense>,
        block_dim: Option<usize>,
        stream: Option<&Stream>,
    ) -> Result<Arc<Self>> {
        Self::set_up((matrix, None), near_null_space, block_dim, stream)
    }

    /// The same for a matrix that is given as an operator, and may be distributed.
    pub fn of_operator(
        operator: &RawOperator,
        near_null_space: Option<&RawDense>,
        block_dim: Option<usize>,
        stream: Option<&Stream>,
    ) -> Result<Arc<Self>> {
        let Some(rows) = operator.source.rank_rows() else {
            let no_entries = || Error::argument("matrix", "has no entries, which multigrid needs");
            let matrix = operator.source.matrix().ok_or_else(no_entries)?;
            return Self::new(Arc::clone(matrix), near_null_space, block_dim, stream);
        };
        let Part { ranks, origin, .. } = &rows.neighbours.part;
        ranks.call(|| {
            let shared = [("matrix", *origin), ("block_size", fingerprint(block_dim))];
            ranks.agree(Purpose::MakeMultigrid, &shared)?;
            Self::set_up(
                (Arc::clone(&rows.local), Some(rows)),
                near_null_space,
                block_dim,
                stream,
            )
        })
    }

    fn set_up(
        (matrix, shared): (Arc<Storage>, Option<&RankRows>),
        near_null_space: Option<&RawDense>,
        block_dim: Option<usize>,
        stream: Option<&Stream>,
    ) -> Result<Arc<Self>> {
        expect_suitable(&matrix, block_dim)?;
        near_null_space.map_or(Ok(()), |modes| expect_modes(&matrix, modes))?;
        let stream = Stream::resolve(stream, matrix.device())?.clone();
        let part = match shared {
            Some(rows) => rows.neighbours.part.for_new_operator(),
            None => Part::whole(matrix.rows()),
        };
        let hierarchy: Box<dyn Any + Send + Sync> = with_solvable!(matrix.element(), |T| {
            let recipe = Recipe::<T>::without_modes(block_dim, shared);
            let recipe = recipe.with_modes(near_null_space, &stream)?;
            let derive =
                move |cx: &Context<'_>, matrix: &Arc<Storage>| Hierarchy::new(cx, matrix, &recipe);
            Box::new(Tracked::new(&matrix, NewValues::Ignore, derive).shared_by(&part.ranks))
        });
        let raw = Self {
            hierarchy: Shared::new(matrix.device(), Mutex::new(hierarchy))?,
            matrix,
            shared: shared.cloned(),
            part,
            stream,
            description: Mutex::default(),
        };
        raw.refresh().map(|()| raw.into())
    }

    pub fn refresh(&self) -> Result<()> {
        let Part { ranks, origin, .. } = &self.part;
        ranks.call(|| {
            ranks.agree(Purpose::RefreshMultigrid, &[("multigrid", *origin)])?;
            Context::run_and_wait(&self.stream, self.accesses(), |cx| {
                cx.forbid_capture("set up multigrid, which waits for the device")?;
                with_solvable!(self.matrix.element(), |T| self
                    .update::<T>(cx, Exposed::Suspect))
            })
        })
    }

    pub fn description(&self) -> Description {
        let description = lock(&self.description).clone();
        description.expect("the first set-up succeeded")
    }

    /// The operator that runs one cycle.
    pub fn operator(self: &Arc<Self>) -> Result<RawOperator> {
        let source = SharedHierarchy {
            raw: Arc::clone(self),
            cost: Duration::ZERO,
        };
        RawOperator::new(Dimensions::of(&self.matrix), source)
    }

    fn accesses(&self) -> Vec<Access> {
        let mut accesses = Vec::from(self.matrix.reads());
        accesses.extend(self.shared.iter().flat_map(|rows| rows.outside.reads()));
        accesses.push(self.hierarchy.access_mut());
        accesses
    }

    fn update<T: Scalar>(&self, cx: &Context<'_>, exposed: Exposed) -> Result<()> {
        self.with_hierarchy::<T, _>(cx, |hierarchy| {
            hierarchy.update(cx, exposed)?;
            *lock(&self.description) = Some(hierarchy.current().description(cx)?);
            Ok(())
        })
    }

    fn with_hierarchy<T: Scalar, R>(
        &self,
        cx: &Context<'_>,
        work: impl FnOnce(&mut Tracked<Hierarchy<T>>) -> Result<R>,
    ) -> Result<R> {
        let mut hierarchy = lock(self.hierarchy.read(cx)?);
        let typed = hierarchy.downcast_mut();
        work(typed.expect("the hierarchy has the matrix's element type"))
    }
}

/// It runs on the hierarchy's own workspace, so solvers that share one take turns.
#[derive(Clone)]
struct SharedHierarchy {
    raw: Arc<RawMultigrid>,
    /// As of the last update.
    cost: Duration,
}

impl Source for SharedHierarchy {
    fn accesses(&self) -> Vec<Access> {
        self.raw.accesses()
    }

    fn instantiate(&self, _role: Role) -> ErasedOperator {
        with_solvable!(self.raw.matrix.element(), |T| ErasedOperator::new::<T>(
            Box::new(self.clone())
        ))
    }

    fn part(&self) -> Option<&Part> {
        self.raw.shared.as_ref().map(|_| &self.raw.part)
    }
}

impl<T: Scalar> Operator<T> for SharedHierarchy {
    fn rows(&self) -> usize {
        self.raw.matrix.rows()
    }

    fn cols(&self) -> usize {
        self.raw.matrix.rows()
    }

    fn part(&self) -> Part {
        self.raw.part.clone()
    }

    /// Only its own refresh makes it take new values.
    fn update(&mut self, cx: &Context<'_>, _exposed: Exposed) -> Result<()> {
        self.raw.update::<T>(cx, Exposed::Trusted)?;
        self.cost = (self.raw).with_hierarchy::<T, _>(cx, |hierarchy| Ok(hierarchy.cost()))?;
        Ok(())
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
        (self.raw).with_hierarchy(cx, |hierarchy| hierarchy.apply_to_columns(cx, x, y, count))
    }

    fn is_rounded(&self) -> bool {
        true
    }

    fn describe(&self, _cx: &Context<'_>) -> Result<String> {
        Ok(self.raw.description().to_string())
    }

    fn cost(&self) -> Duration {
        self.cost
    }
}
