//! A preconditioner of a distributed matrix that acts on each rank's part alone.

use std::time::Duration;

use crate::device::{Array, Context, Exposed, View, ViewMut};
use crate::error::{Error, Result};
use crate::operator::{BoxedOperator, Operator, RawOperator, padded_length};
use crate::ranks::{Purpose, Ranks};
use crate::scalar::Scalar;

/// All ranks must take the same steps, so it answers a solver's questions alike on all of them.
pub(crate) struct OnEachRank<T> {
    /// A rank with no rows may have none.
    local: Option<BoxedOperator<T>>,
    ranks: Ranks,
    /// It stands for the diagonal of a rank that has no operator.
    padding: Option<Array<T>>,
    is_diagonal: bool,
    may_vary: bool,
    is_rounded: bool,
}

/// Checks the preconditioner that each rank has been given for a matrix, and says whether they act on
/// each rank alone.
pub(crate) fn are_local(
    matrix: &RawOperator,
    given: Option<&RawOperator>,
    purpose: Purpose,
) -> Result<bool> {
    let own = matrix.part();
    let shared = given.and_then(|given| given.source.part());
    shared.map_or(Ok(()), |shared| own.expect_same("preconditioner", shared))?;
    let origin = shared.map_or(0, |shared| shared.origin);
    own.ranks.agree(purpose, &[("preconditioner", origin)])?;
    if !own.ranks.are_several() || shared.is_some() || !own.ranks.any(given.is_some())? {
        return Ok(false);
    }
    if given.is_none() && matrix.dimensions.rows > 0 {
        let problem = "is missing on a rank that has rows, though another rank has one";
        return Err(Error::argument("preconditioner", problem));
    }
    Ok(true)
}

impl<T: Scalar> OnEachRank<T> {
    pub fn boxed(local: Option<BoxedOperator<T>>, ranks: &Ranks) -> BoxedOperator<T> {
        Box::new(Self {
            local,
            ranks: ranks.clone(),
            padding: None,
            is_diagonal: false,
            may_vary: false,
            is_rounded: false,
        })
    }
}

impl<T: Scalar> Operator<T> for OnEachRank<T> {
    fn rows(&self) -> usize {
        self.local.as_ref().map_or(0, |local| local.rows())
    }

    fn cols(&self) -> usize {
        self.local.as_ref().map_or(0, |local| local.cols())
    }

    fn update(&mut self, cx: &Context<'_>, exposed: Exposed) -> Result<()> {
        let mut facts = [0u8; 3];
        if let Some(local) = &mut self.local {
            local.update(cx, exposed)?;
            let is_full = local.diagonal().is_none();
            facts = [is_full, local.may_vary(), local.is_rounded()].map(u8::from);
        } else if self.padding.is_none() {
            self.padding = Some(cx.zeros(padded_length(0))?);
        }
        self.ranks.reduce(&mut facts, u8::max)?;
        let [is_full, may_vary, is_rounded] = facts.map(|fact| fact != 0);
        self.is_diagonal = !is_full;
        self.may_vary = may_vary;
        self.is_rounded = is_rounded;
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
        let local = self.local.as_mut();
        local.map_or(Ok(()), |local| local.apply_to_columns(cx, x, y, count))
    }

    fn may_vary(&self) -> bool {
        self.may_vary
    }

    fn is_rounded(&self) -> bool {
        self.is_rounded
    }

    fn diagonal(&self) -> Option<View<'_, T>> {
        match &self.local {
            _ if !self.is_diagonal => None,
            Some(local) => local.diagonal(),
            None => self.padding.as_ref().map(Array::view),
        }
    }

    fn describe(&self, cx: &Context<'_>) -> Result<String> {
        let local = self.local.as_ref();
        local.map_or(Ok(String::new()), |local| local.describe(cx))
    }

    fn cost(&self) -> Duration {
        self.local
            .as_ref()
            .map_or(Duration::ZERO, |local| local.cost())
    }
}
