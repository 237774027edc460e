//! The caller's own code as an operator.
//!
//! The callback gets two buffers of its own, which no call has locked. So it may pass them to any
//! part of the library, on any stream or thread, and it can harm none of a solver's vectors. Nothing
//! here waits for the device.

use std::sync::Arc;
use std::time::Duration;

use super::{
    Dimensions, ErasedOperator, Operator, RawOperator, Role, Source, expect_solvable, no_adjoint,
    streaming_cost, with_solvable,
};
use crate::device::{Access, Context, Placement, RawBuffer, Stream, View, ViewMut};
use crate::error::Result;
use crate::matrix::check_size;
use crate::primitives::vectors::typed::copy_finite;
use crate::ranks::run_for_solver;
use crate::scalar::Scalar;

/// Writes the result for its first buffer to its second, in the order of the stream.
pub(crate) type Callback = Arc<dyn Fn(&RawBuffer, &RawBuffer, &Stream) -> Result<()> + Send + Sync>;

/// What a callback is taken to cost at the least. A solver then queues no more than about 16 of
/// them between checks, which bounds the calls that it wastes at the end.
const LEAST_COST: Duration = Duration::from_micros(700);

pub(crate) fn callback_operator(
    dimensions: Dimensions,
    apply: Callback,
    apply_adjoint: Option<Callback>,
) -> Result<RawOperator> {
    expect_solvable(dimensions.element)?;
    check_size("rows", dimensions.rows, 1)?;
    check_size("cols", dimensions.cols, 1)?;
    RawOperator::new(
        dimensions,
        Callbacks {
            dimensions,
            apply,
            apply_adjoint,
        },
    )
}

#[derive(Clone)]
struct Callbacks {
    dimensions: Dimensions,
    apply: Callback,
    apply_adjoint: Option<Callback>,
}

impl Source for Callbacks {
    fn accesses(&self) -> Vec<Access> {
        Vec::new()
    }

    fn instantiate(&self, role: Role) -> ErasedOperator {
        let operator = CallbackOperator {
            callbacks: self.clone(),
            role,
            buffers: None,
        };
        with_solvable!(self.dimensions.element, |T| ErasedOperator::new::<T>(
            Box::new(operator)
        ))
    }
}

struct CallbackOperator {
    callbacks: Callbacks,
    role: Role,
    /// One of `cols` elements and one of `rows`, from the first application on.
    buffers: Option<[RawBuffer; 2]>,
}

impl CallbackOperator {
    fn buffers(&mut self) -> Result<[RawBuffer; 2]> {
        if let Some(buffers) = &self.buffers {
            return Ok(buffers.clone());
        }
        let Dimensions {
            device,
            element,
            rows,
            cols,
        } = self.callbacks.dimensions;
        let zeros = |len| RawBuffer::zeros(device, element, len, Placement::Builtin);
        Ok(self.buffers.insert([zeros(cols)?, zeros(rows)?]).clone())
    }

    /// Each copy is a call of its own, which orders it against the callback's calls.
    fn run<T: Scalar>(
        &self,
        cx: &Context<'_>,
        callback: &Callback,
        [input, output]: &[RawBuffer; 2],
        x: View<'_, T>,
        y: ViewMut<'_, T>,
    ) -> Result<()> {
        cx.check_cancelled()?;
        let x = x.slice(..input.len());
        Context::run(cx.stream(), [input, output].map(Access::write), |inner| {
            let target = inner.write(input, input.len())?;
            match self.role {
                Role::Direct => inner.copy(x, target),
                Role::InSolver => copy_finite(inner, x, target),
            }
        })?;
        let call_back = || cx.run_callback(|| callback(input, output, cx.stream()));
        match self.role {
            Role::Direct => call_back()?,
            Role::InSolver => run_for_solver(call_back)?,
        }
        Context::run(cx.stream(), [Access::read(output)], |inner| {
            inner.copy(inner.read(output, output.len())?, y)
        })
    }
}

impl<T: Scalar> Operator<T> for CallbackOperator {
    fn rows(&self) -> usize {
        self.callbacks.dimensions.rows
    }

    fn cols(&self) -> usize {
        self.callbacks.dimensions.cols
    }

    fn apply(&mut self, cx: &Context<'_>, x: View<'_, T>, y: ViewMut<'_, T>) -> Result<()> {
        let buffers = self.buffers()?;
        self.run(cx, &self.callbacks.apply, &buffers, x, y)
    }

    fn apply_adjoint(&mut self, cx: &Context<'_>, x: View<'_, T>, y: ViewMut<'_, T>) -> Result<()> {
        let callback = self
            .callbacks
            .apply_adjoint
            .clone()
            .ok_or_else(no_adjoint)?;
        let mut buffers = self.buffers()?;
        buffers.reverse();
        self.run(cx, &callback, &buffers, x, y)
    }

    fn may_vary(&self) -> bool {
        true
    }

    /// It stands for a matrix of some 20 entries a row.
    fn cost(&self) -> Duration {
        LEAST_COST.max(streaming_cost(
            32 * self.callbacks.dimensions.rows * size_of::<T>(),
        ))
    }
}
