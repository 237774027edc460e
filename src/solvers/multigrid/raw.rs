//! A hierarchy as the caller holds it, with its element type erased.

use std::any::Any;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::description::Description;
use super::hierarchy::Hierarchy;
use super::nodes::LARGEST_NODE;
use super::set_up::Recipe;
use crate::dense::copy_dense;
use crate::device::{Access, Array, Context, Exposed, Shared, Stream, View, ViewMut, lock};
use crate::error::{Error, Result};
use crate::matrix::{Dense, RawDense, Storage};
use crate::operator::{
    Dimensions, ErasedOperator, NewValues, Operator, RawOperator, Role, Source, Tracked,
    expect_solvable, with_solvable,
};
use crate::primitives::vectors::typed::{norm, power_of_two, scale};
use crate::scalar::Scalar;

pub(crate) struct RawMultigrid {
    matrix: Arc<Storage>,
    stream: Stream,
    /// A tracked [`Hierarchy`] for the element type. A call locks it at its entry, and may then use it
    /// through several operators, one after another, which is what the mutex is for.
    hierarchy: Shared<Mutex<Box<dyn Any + Send + Sync>>>,
    /// As of the last set-up that succeeded.
    description: Mutex<Option<Description>>,
}

/// Refuses a matrix or a block size that no hierarchy can be made from.
pub(crate) fn expect_suitable(matrix: &Storage, block_dim: Option<usize>) -> Result<()> {
    expect_solvable(matrix.element())?;
    matrix.expect_exactly_square("matrix")?;
    match block_dim {
        Some(dim) if !(1..=LARGEST_NODE).contains(&dim) => Err(Error::range(
            "block_size",
            format!("is {dim}, but multigrid takes 1 to {LARGEST_NODE}"),
        )),
        Some(dim) if !matrix.rows().is_multiple_of(dim) => Err(Error::argument(
            "block_size",
            format!(
                "is {dim}, which does not divide the matrix's {} rows",
                matrix.rows()
            ),
        )),
        _ => Ok(()),
    }
}

/// Refuses a near-null space that does not suit the matrix.
pub(crate) fn expect_modes(matrix: &Storage, modes: &RawDense) -> Result<()> {
    const NAME: &str = "near_null_space";
    modes.expect_sizes(NAME, matrix.rows(), modes.cols)?;
    (modes.buffer).expect(NAME, matrix.device(), matrix.element(), modes.extent())?;
    if !(1..=LARGEST_NODE).contains(&modes.cols) {
        let problem = format!(
            "has {} columns, but may have 1 to {LARGEST_NODE}",
            modes.cols
        );
        return Err(Error::range(NAME, problem));
    }
    Ok(())
}

impl<T: Scalar> Recipe<T> {
    /// It copies the near-null space, in a call of its own.
    pub fn new(
        near_null_space: Option<&RawDense>,
        block_dim: Option<usize>,
        stream: &Stream,
    ) -> Result<Self> {
        let modes = near_null_space.map(|modes| copy_modes(stream, modes));
        Ok(Self {
            block_dim,
            modes: modes.transpose()?.map(Arc::new),
        })
    }
}

impl RawMultigrid {
    pub fn new(
        matrix: Arc<Storage>,
        near_null_space: Option<&RawDense>,
        block_dim: Option<usize>,
        stream: Option<&Stream>,
    ) -> Result<Arc<Self>> {
        expect_suitable(&matrix, block_dim)?;
        near_null_space.map_or(Ok(()), |modes| expect_modes(&matrix, modes))?;
        let stream = Stream::resolve(stream, matrix.device())?.clone();
        let hierarchy: Box<dyn Any + Send + Sync> = with_solvable!(matrix.element(), |T| {
            let recipe = Recipe::<T>::new(near_null_space, block_dim, &stream)?;
            Box::new(Tracked::new(
                &matrix,
                NewValues::Ignore,
                move |cx, matrix| Hierarchy::new(cx, matrix, &recipe),
            ))
        });
        let raw = Self {
            hierarchy: Shared::new(matrix.device(), Mutex::new(hierarchy))?,
            matrix,
            stream,
            description: Mutex::default(),
        };
        raw.refresh().map(|()| raw.into())
    }

    pub fn refresh(&self) -> Result<()> {
        Context::run_and_wait(&self.stream, self.accesses(), |cx| {
            cx.forbid_capture("set up multigrid, which waits for the device")?;
            with_solvable!(self.matrix.element(), |T| self
                .update::<T>(cx, Exposed::Suspect))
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

/// The columns as rows of a copy.
fn copy_modes<T: Scalar>(stream: &Stream, modes: &RawDense) -> Result<Array<T>> {
    Context::run_and_wait(stream, [Access::read(&modes.buffer)], |cx| {
        let mut copy = cx.array(modes.rows * modes.cols)?;
        let target = Dense {
            values: copy.view_mut(),
            rows: modes.rows,
            cols: modes.cols,
            row_step: modes.cols,
            col_step: 1,
        };
        copy_dense(cx, modes.read::<T>(cx)?, target)?;
        match norm(cx, copy.view())? {
            _ if modes.rows == 0 => Ok(copy),
            0.0 => Err(Error::argument("near_null_space", "is all zeros")),
            size if size.is_finite() => {
                // The set-up squares them, so they are brought near 1.
                let typical = size / (modes.rows as f64).sqrt();
                let exponent = (typical.log2().round() as i32).clamp(-1022, 1022);
                scale(cx, power_of_two(-exponent), copy.view_mut()).map(|()| copy)
            }
            _ => Err(Error::argument(
                "near_null_space",
                "holds an infinity or a NaN",
            )),
        }
    })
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
}

impl<T: Scalar> Operator<T> for SharedHierarchy {
    fn rows(&self) -> usize {
        self.raw.matrix.rows()
    }

    fn cols(&self) -> usize {
        self.raw.matrix.rows()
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
