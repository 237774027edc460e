//! An operator as the caller holds it, with its element type erased.
//!
//! It is a recipe. Each solver that uses it makes an [`Operator`] of its own from that, so two
//! solvers share no workspace and do not wait for each other.

use std::any::Any;
use std::fmt;
use std::sync::Arc;

use super::{BoxedOperator, RankRows, with_solvable};
use crate::device::{Access, Context, Device, Exposed, RawBuffer, Shared, Stream};
use crate::error::{Error, Result};
use crate::matrix::{RawDense, Storage};
use crate::ops::dense::with_packed_columns;
use crate::ranks::{Part, Purpose, Ranks};
use crate::scalar::{ElementType, Scalar};

/// What an operator maps from and to.
#[derive(Clone, Copy)]
pub(crate) struct Dimensions {
    pub device: Device,
    pub element: ElementType,
    pub rows: usize,
    pub cols: usize,
}

impl Dimensions {
    pub fn of(matrix: &Storage) -> Self {
        Self {
            device: matrix.device(),
            element: matrix.element(),
            rows: matrix.rows(),
            cols: matrix.cols(),
        }
    }

    /// Those of an inverse or an adjoint.
    pub fn reversed(self) -> Self {
        Self {
            rows: self.cols,
            cols: self.rows,
            ..self
        }
    }

    /// Refuses an operator that is not just like this one.
    pub fn expect_same(self, name: &'static str, other: Self) -> Result<()> {
        self.device.expect(name, other.device)?;
        if (other.element, other.rows, other.cols) == (self.element, self.rows, self.cols) {
            return Ok(());
        }
        let problem = format!(
            "is {} x {} of {}, but must be {} x {} of {}",
            other.rows, other.cols, other.element, self.rows, self.cols, self.element
        );
        Err(Error::argument(name, problem))
    }

    /// Refuses an input and an output that lack exactly its lengths. They come with the names of their parameters.
    pub fn expect_vectors(self, [input, output]: [(&'static str, &RawBuffer); 2]) -> Result<()> {
        for ((name, vector), len) in [(input, self.cols), (output, self.rows)] {
            vector.expect(name, self.device, self.element, len)?;
            // No buffer is empty.
            if vector.len() > len.max(1) {
                let problem = format!("has {} elements, but must have {len}", vector.len());
                return Err(Error::argument(name, problem));
            }
        }
        Ok(())
    }

    /// Refuses an input and an output that the operator cannot map one to the other. They come
    /// with the names of their parameters.
    pub fn expect_operands(
        self,
        [(x_name, x), (y_name, y)]: [(&'static str, &RawDense); 2],
    ) -> Result<()> {
        x.expect_sizes(x_name, self.cols, x.cols)?;
        y.expect_sizes(y_name, self.rows, x.cols)?;
        x.buffer
            .expect(x_name, self.device, self.element, x.extent())?;
        y.buffer
            .expect(y_name, self.device, self.element, y.extent())?;
        y.buffer
            .expect_apart(y_name, y.extent(), (x_name, &x.buffer, x.extent()))
    }
}

/// Who applies an operator.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    /// The caller, to vectors of the caller's own.
    Direct,
    /// A solver, which may queue it ahead of a stopping test.
    InSolver,
}

/// A [`BoxedOperator`] of some element type.
pub(crate) struct ErasedOperator(Box<dyn Any + Send + Sync>);

impl ErasedOperator {
    const MISTAKEN: &str = "the operator has the element type that was checked";

    pub fn new<T: Scalar>(operator: BoxedOperator<T>) -> Self {
        Self(Box::new(operator))
    }

    pub fn into_typed<T: Scalar>(self) -> BoxedOperator<T> {
        *self.0.downcast().expect(Self::MISTAKEN)
    }

    fn typed<T: Scalar>(&mut self) -> &mut BoxedOperator<T> {
        self.0.downcast_mut().expect(Self::MISTAKEN)
    }
}

/// A matrix, a callback or a solver, from which operators are made.
pub(crate) trait Source: Send + Sync {
    /// What a call must lock to apply it.
    fn accesses(&self) -> Vec<Access>;

    fn instantiate(&self, role: Role) -> ErasedOperator;

    /// The matrix, if that is what it is.
    fn matrix(&self) -> Option<&Arc<Storage>> {
        None
    }

    /// This rank's rows, if it is a matrix of several ranks.
    fn rank_rows(&self) -> Option<&RankRows> {
        None
    }

    /// The elements that this rank has, if several ranks apply it together.
    fn part(&self) -> Option<&Part> {
        None
    }
}

pub(crate) struct RawOperator {
    pub dimensions: Dimensions,
    pub source: Box<dyn Source>,
    /// For the caller's own applications.
    instance: Shared<ErasedOperator>,
}

impl RawOperator {
    pub fn new(dimensions: Dimensions, source: impl Source + 'static) -> Result<Self> {
        Ok(Self {
            dimensions,
            instance: Shared::new(dimensions.device, source.instantiate(Role::Direct))?,
            source: Box::new(source),
        })
    }

    pub fn part(&self) -> Part {
        let shared = self.source.part().cloned();
        shared.unwrap_or_else(|| Part::whole(self.dimensions.rows))
    }

    /// The matrix, or this rank's local one, if it was made from a matrix.
    pub fn entries(&self) -> Option<&Arc<Storage>> {
        let local = self.source.rank_rows().map(|rows| &rows.local);
        self.source.matrix().or(local)
    }

    pub fn ranks(&self) -> &Ranks {
        self.source
            .part()
            .map_or(Ranks::alone(), |part| &part.ranks)
    }

    /// Refuses an operator of several ranks for work that only one process can do.
    pub fn expect_one_rank(&self, work: &str) -> Result<()> {
        match self.ranks().are_several() {
            true => Err(Error::Unsupported(format!(
                "{work} cannot take a distributed matrix"
            ))),
            false => Ok(()),
        }
    }

    /// Queues y = A x, or y = A* x if `is_adjoint`.
    pub fn apply(
        &self,
        x: &RawBuffer,
        y: &RawBuffer,
        is_adjoint: bool,
        stream: Option<&Stream>,
    ) -> Result<()> {
        self.ranks()
            .call(|| self.apply_to_vector(x, y, is_adjoint, stream))
    }

    fn apply_to_vector(
        &self,
        x: &RawBuffer,
        y: &RawBuffer,
        is_adjoint: bool,
        stream: Option<&Stream>,
    ) -> Result<()> {
        let dimensions = if is_adjoint {
            self.dimensions.reversed()
        } else {
            self.dimensions
        };
        let Dimensions {
            element,
            rows,
            cols,
            ..
        } = dimensions;
        dimensions.expect_vectors([("x", x), ("y", y)])?;
        y.expect_apart("y", rows, ("x", x, cols))?;
        self.call([x, y], 1, stream, |cx| {
            with_solvable!(element, |T| {
                let operator = self.updated::<T>(cx)?;
                match is_adjoint {
                    true => operator.apply_adjoint(cx, cx.read(x, cols)?, cx.write(y, rows)?),
                    false => operator.apply(cx, cx.read(x, cols)?, cx.write(y, rows)?),
                }
            })
        })
    }

    /// Queues Y = A X.
    pub fn apply_to_columns(
        &self,
        x: &RawDense,
        y: &RawDense,
        stream: Option<&Stream>,
    ) -> Result<()> {
        let multiply = |cx: &Context<'_>| {
            // Other ranks may have rows.
            if x.cols == 0 || y.extent() == 0 && !self.ranks().are_several() {
                return Ok(());
            }
            with_solvable!(self.dimensions.element, |T| {
                let operator = self.updated::<T>(cx)?;
                with_packed_columns(cx, x.read(cx)?, y.write(cx)?, |input, output| {
                    operator.apply_to_columns(cx, input, output, x.cols)
                })
            })
        };
        self.ranks().call(|| {
            self.dimensions.expect_operands([("x", x), ("y", y)])?;
            self.call([&x.buffer, &y.buffer], x.cols, stream, multiply)
        })
    }

    fn call(
        &self,
        [x, y]: [&RawBuffer; 2],
        columns: usize,
        stream: Option<&Stream>,
        body: impl FnOnce(&Context<'_>) -> Result<()>,
    ) -> Result<()> {
        if let Some(part) = self.source.part() {
            let shared = [
                ("the operator", part.origin),
                ("the number of columns", columns as u64),
            ];
            part.ranks.agree(Purpose::Apply, &shared)?;
        }
        let mut accesses = self.source.accesses();
        accesses.extend([
            Access::read(x),
            Access::write(y),
            self.instance.access_mut(),
        ]);
        Context::run(
            Stream::resolve(stream, self.dimensions.device)?,
            accesses,
            |cx| {
                cx.forbid_capture("apply an operator, whose workspace may move; use a plan")?;
                body(cx)
            },
        )
    }

    fn updated<'c, T: Scalar>(&self, cx: &'c Context<'_>) -> Result<&'c mut BoxedOperator<T>> {
        // A matrix behaves as in a plain call, and a solver as it always does.
        let exposed = if self.source.matrix().is_some() {
            Exposed::Suspect
        } else {
            Exposed::Trusted
        };
        let operator = self.instance.write(cx)?.typed();
        operator.update(cx, exposed).map(|()| operator)
    }
}

impl fmt::Debug for RawOperator {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Dimensions {
            device,
            element,
            rows,
            cols,
        } = self.dimensions;
        match self.source.matrix() {
            Some(matrix) => matrix.fmt(formatter),
            None => write!(formatter, "{rows} x {cols} of {element} on {device}"),
        }
    }
}
