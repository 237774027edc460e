//! The way down the levels and up again.

use super::super::gathering::Gathering;
use super::matrix::{Output, Step};
use super::{CycleLevel, LevelPatterns};
use crate::device::{Context, View, ViewMut};
use crate::error::Result;
use crate::scalar::Scalar;

/// A coarse correction falls short, since the coarse basis has more energy than the error has. Any
/// factor keeps the cycle definite. This one saves a tenth of the iterations on Laplace's equation.
const OVER_CORRECTION: f64 = 1.1;

/// The part of a cycle from one level down, for so many right-hand sides.
#[derive(Clone, Copy)]
pub(super) struct SubCycle<'a, W> {
    pub cx: &'a Context<'a>,
    pub levels: &'a [CycleLevel<W>],
    pub patterns: &'a [LevelPatterns<'a>],
    /// How far below the first of those the ranks gather a level, if they do.
    pub gathered: Option<(usize, &'a Gathering)>,
    pub count: usize,
}

impl<W: Scalar> SubCycle<'_, W> {
    /// Approximates the solution of A x = b, where A and b hold D^-1. It takes its vectors from `spare`.
    /// Without an output, it gives the one that holds the result.
    pub fn run<'v>(
        self,
        b: View<'_, W>,
        mut spare: ViewMut<'v, W>,
        output: Option<Output<'_, W>>,
    ) -> Result<ViewMut<'v, W>> {
        let Self { cx, count, .. } = self;
        if let Some((0, gathering)) = self.gathered {
            return self.run_gathered(gathering, b, spare, output);
        }
        let level = &self.levels[0];
        let patterns = self.patterns[0];
        let mut x = spare.take_front(b.len());
        let mut t = spare.take_front(b.len());
        let a = |step: Step<'_, W>, output: Output<'_, W>| {
            level.matrix.step(cx, patterns.a, step, output)
        };
        let Some([first, second]) = level.weights else {
            a(
                Step::product(1.0, b, count),
                output.unwrap_or(Output::Plain(t.by_ref())),
            )?;
            return Ok(t);
        };

        // Both steps of the smoother from x = 0 take one product.
        let presmoothing = Step::product(-first * second, b, count).plus(first + second, b);
        if let (Some([p, r]), Some([p_pattern, r_pattern])) = (&level.transfers, patterns.transfers)
        {
            a(presmoothing, Output::Plain(x.by_ref()))?;

            // The coarse right-hand side is R (b - A x).
            a(
                Step::product(-1.0, x.view(), count).plus(1.0, b),
                Output::Plain(t.by_ref()),
            )?;
            let mut coarse_b = spare.take_front(r_pattern.shape.rows() * count);
            r.step(
                cx,
                r_pattern,
                Step::product(1.0, t.view(), count),
                Output::Plain(coarse_b.by_ref()),
            )?;
            let coarser = Self {
                levels: &self.levels[1..],
                patterns: &self.patterns[1..],
                gathered: self
                    .gathered
                    .map(|(depth, gathering)| (depth - 1, gathering)),
                ..self
            };
            let correction = coarser.run(coarse_b.view(), spare, None)?;

            // t = x + P e.
            let corrected =
                Step::product(OVER_CORRECTION, correction.view(), count).plus(1.0, x.view());
            p.step(cx, p_pattern, corrected, Output::Plain(t.by_ref()))?;
        } else {
            a(presmoothing, Output::Plain(t.by_ref()))?;
        }
        a(
            Step::smoothing(first, b, t.view(), count),
            Output::Plain(x.by_ref()),
        )?;
        a(
            Step::smoothing(second, b, x.view(), count),
            output.unwrap_or(Output::Plain(t.by_ref())),
        )?;
        Ok(t)
    }

    /// The same where b and the result are the rank's parts, and the level is whole.
    fn run_gathered<'v>(
        self,
        gathering: &Gathering,
        b: View<'_, W>,
        mut spare: ViewMut<'v, W>,
        output: Option<Output<'_, W>>,
    ) -> Result<ViewMut<'v, W>> {
        let Self { cx, count, .. } = self;
        let mut own = spare.take_front(b.len());
        let mut whole_b = spare.take_front(self.patterns[0].a.shape.rows() * count);
        gathering.vectors(cx, b, whole_b.by_ref(), count)?;
        let alone = Self {
            gathered: None,
            ..self
        };
        let whole = alone.run(whole_b.view(), spare, None)?;
        let target = match output {
            None => own.by_ref(),
            Some(Output::Plain(y)) => y,
            Some(Output::Widened { .. }) => {
                unreachable!("a cycle that starts by gathering is not narrowed")
            }
        };
        gathering.own_parts(cx, whole.view(), target, count)?;
        Ok(own)
    }
}
