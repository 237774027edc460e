//! The V-cycle, in the precision of the matrix or in single precision.
//!
//! Each level holds D^-1 A, and is given D^-1 b. So the smoother needs no diagonal of its own, and every
//! step of the cycle is one product with a sum fused in. The restriction holds both levels' diagonals.

mod cpu;
mod cuda;
mod entry;
mod matrix;
mod sweep;

use num_complex::Complex32;

pub(super) use matrix::Scaled;

use super::coarsest::LARGEST_DENSE;
use super::gathering::Gathering;
use super::nodes::size_of_key;
use super::rows::not_finite;
use crate::device::{Array, Context, View, ViewMut};
use crate::error::Result;
use crate::matrix::{BlockRows, Pattern};
use crate::primitives::vectors::random::set_random;
use crate::scalar::{ElementType, Scalar};
use entry::{Scaling, Vectors};
use matrix::{CycleMatrix, Output, SharedStaging, Step};
use sweep::SubCycle;

/// The power method takes so many steps, and measures the growth over the last few. Its shift speeds it
/// up, and cannot bring the low end of the spectrum past a radius of 1.2.
const POWER_STEPS: usize = 10;
const MEASURED_STEPS: usize = 4;
const POWER_SHIFT: f64 = 0.6;

/// The patterns of a level, which the hierarchy holds.
#[derive(Clone, Copy)]
pub(super) struct LevelPatterns<'a> {
    /// That of A, or of its dense inverse.
    pub a: Pattern<'a>,
    /// Those of P and R, unless the level is the last.
    pub transfers: Option<[Pattern<'a>; 2]>,
}

/// A cycle in any precision, for vectors of `T`. It is built from the finest level down.
pub(super) trait Cycle<T>: Send + Sync {
    fn element(&self) -> ElementType;

    /// Adds a level, given D^-1 A.
    fn add_level(&mut self, cx: &Context<'_>, a: Scaled<'_, T>) -> Result<()>;

    /// Has the ranks gather the next level that is added.
    fn gather_next_level(&mut self, gathering: Gathering);

    /// Adds the last level, given A^-1 D.
    fn add_inverse(&mut self, cx: &Context<'_>, inverse: BlockRows<'_, T>) -> Result<()>;

    /// About the spectral radius of the newest level's D^-1 A.
    fn estimate_radius(&self, cx: &Context<'_>, a: Pattern<'_>) -> Result<f64>;

    /// Gives the newest level its smoother.
    fn set_weights(&mut self, weights: [f64; 2]);

    /// Joins the newest level to the next, which is yet to be added.
    fn add_transfers(&mut self, cx: &Context<'_>, p: Scaled<'_, T>, r: Scaled<'_, T>)
    -> Result<()>;

    /// Makes room for the vectors of so many right-hand sides.
    fn reserve(
        &mut self,
        cx: &Context<'_>,
        patterns: &[LevelPatterns<'_>],
        count: usize,
    ) -> Result<()>;

    /// One cycle for each of the vectors of x, as many as there is room for.
    fn apply(
        &mut self,
        cx: &Context<'_>,
        patterns: &[LevelPatterns<'_>],
        inverses: View<'_, T>,
        x: View<'_, T>,
        y: ViewMut<'_, T>,
    ) -> Result<()>;

    fn bytes(&self) -> usize;
}

/// An empty cycle, which `is_narrowed` to single precision or not. The unit is a power of two near the
/// size of the finest diagonal.
pub(super) fn new_cycle<T: Scalar>(is_narrowed: bool, unit: f64) -> Box<dyn Cycle<T>> {
    if const { matches!(T::TYPE, ElementType::F64) } && is_narrowed {
        Box::new(Levels::<f32>::new(unit))
    } else if const { matches!(T::TYPE, ElementType::ComplexF64) } && is_narrowed {
        Box::new(Levels::<Complex32>::new(unit))
    } else {
        Box::new(Levels::<T>::new(1.0))
    }
}

struct CycleLevel<W> {
    matrix: CycleMatrix<W>,
    /// There are none if the matrix is an inverse.
    weights: Option<[f64; 2]>,
    /// P and R.
    transfers: Option<[CycleMatrix<W>; 2]>,
}

struct Levels<W> {
    levels: Vec<CycleLevel<W>>,
    /// The depth of the level that every rank takes whole, if there is one.
    gathered: Option<(usize, Gathering)>,
    staging: SharedStaging<W>,
    unit: f64,
    workspace: Option<Workspace<W>>,
}

struct Workspace<W> {
    /// For each right-hand side, three on each level, and two for the rank's part of a gathered one.
    vectors: Array<W>,
    /// The size of each right-hand side.
    keys: Array<u32>,
}

impl<W: Scalar> Levels<W> {
    fn new(unit: f64) -> Self {
        Self {
            levels: Vec::new(),
            gathered: None,
            staging: SharedStaging::default(),
            unit,
            workspace: None,
        }
    }

    fn newest(&mut self) -> &mut CycleLevel<W> {
        self.levels.last_mut().expect("a level has been added")
    }

    fn push(&mut self, matrix: CycleMatrix<W>) {
        self.levels.push(CycleLevel {
            matrix,
            weights: None,
            transfers: None,
        });
    }
}

impl<T: Scalar, W: Scalar> Cycle<T> for Levels<W> {
    fn element(&self) -> ElementType {
        W::TYPE
    }

    fn add_level(&mut self, cx: &Context<'_>, a: Scaled<'_, T>) -> Result<()> {
        CycleMatrix::new(cx, a, &self.staging).map(|matrix| self.push(matrix))
    }

    fn gather_next_level(&mut self, gathering: Gathering) {
        self.gathered = Some((self.levels.len(), gathering));
    }

    fn add_inverse(&mut self, cx: &Context<'_>, inverse: BlockRows<'_, T>) -> Result<()> {
        let inverse = Scaled::plain(inverse, LARGEST_DENSE);
        CycleMatrix::new(cx, inverse, &self.staging).map(|matrix| self.push(matrix))
    }

    /// It measures the largest element, which shows an eigenvector that lives on a few nodes long
    /// before a sum of squares would.
    fn estimate_radius(&self, cx: &Context<'_>, a: Pattern<'_>) -> Result<f64> {
        let matrix = &self.levels[self.levels.len() - 1].matrix;
        let length = a.shape.rows();
        let mut x = cx.array::<W>(length)?;
        let mut y = cx.array::<W>(length)?;
        set_random(cx, x.view_mut(), matrix.ranks().own() as u64)?;
        let mut keys: [u32; 2] = cx.counters(|mut keys| {
            for number in 1..=POWER_STEPS {
                // The first step removes the mean of the random values.
                let shift = if number == 1 { 0.0 } else { POWER_SHIFT };
                let step = Step::product(1.0, x.view(), 1).plus(-shift, x.view());
                matrix.step(cx, a, step, Output::Plain(y.view_mut()))?;
                std::mem::swap(&mut x, &mut y);
                if [POWER_STEPS - MEASURED_STEPS, POWER_STEPS].contains(&number) {
                    let iterate = Vectors {
                        values: x.view(),
                        length,
                        count: 1,
                    };
                    iterate.measure(cx, keys.take_front(1))?;
                }
            }
            Ok(())
        })?;
        matrix.ranks().reduce(&mut keys, u32::max)?;
        let [before, after] = keys.map(size_of_key);
        if !after.is_finite() {
            return Err(not_finite());
        }
        let growth = if before > 0.0 { after / before } else { 0.0 };
        Ok((POWER_SHIFT + growth.powf(1.0 / MEASURED_STEPS as f64)).max(1.0))
    }

    fn set_weights(&mut self, weights: [f64; 2]) {
        self.newest().weights = Some(weights);
    }

    fn add_transfers(
        &mut self,
        cx: &Context<'_>,
        p: Scaled<'_, T>,
        r: Scaled<'_, T>,
    ) -> Result<()> {
        let p = CycleMatrix::new(cx, p, &self.staging)?;
        self.newest().transfers = Some([p, CycleMatrix::new(cx, r, &self.staging)?]);
        Ok(())
    }

    fn reserve(
        &mut self,
        cx: &Context<'_>,
        patterns: &[LevelPatterns<'_>],
        count: usize,
    ) -> Result<()> {
        self.workspace.take_if(|own| own.keys.len() != count);
        if self.workspace.is_none() {
            let unknowns: usize = patterns.iter().map(|level| level.a.shape.rows()).sum();
            let gathered = self.gathered.as_ref().map_or(0, |(_, own)| own.len);
            self.workspace = Some(Workspace {
                vectors: cx.array((3 * unknowns + 2 * gathered) * count)?,
                keys: cx.array(count)?,
            });
        }
        Ok(())
    }

    fn apply(
        &mut self,
        cx: &Context<'_>,
        patterns: &[LevelPatterns<'_>],
        inverses: View<'_, T>,
        x: View<'_, T>,
        y: ViewMut<'_, T>,
    ) -> Result<()> {
        let Workspace { vectors, keys } = self.workspace.as_mut().expect("there is room");
        let count = keys.len();
        let length = match &self.gathered {
            Some((0, gathering)) => gathering.len,
            _ => patterns[0].a.shape.rows(),
        };
        let x = Vectors {
            values: x,
            length,
            count,
        };
        let is_narrowed = W::TYPE != T::TYPE;
        if is_narrowed {
            x.measure_across(cx, self.levels[0].matrix.ranks(), keys.view_mut())?;
        }
        let scaling = Scaling {
            keys: if is_narrowed {
                keys.view()
            } else {
                View::default()
            },
            unit: self.unit,
        };
        let mut spare = vectors.view_mut();
        let mut b = spare.take_front(length * count);
        scaling.enter(cx, x, inverses, b.by_ref())?;

        let whole = SubCycle {
            cx,
            levels: &self.levels,
            patterns,
            gathered: self.gathered.as_ref().map(|(depth, own)| (*depth, own)),
            count,
        };
        if !is_narrowed {
            return whole
                .run(b.view(), spare, Some(Output::Plain(y.cast())))
                .map(drop);
        }
        if cx.is_gpu() {
            let output = Output::Widened {
                y: y.cast(),
                keys: scaling.keys,
                unit: self.unit.recip(),
            };
            return whole.run(b.view(), spare, Some(output)).map(drop);
        }
        let results = Vectors {
            values: whole.run(b.view(), spare, None)?.into_view(),
            length,
            count,
        };
        scaling.leave(results, y.host());
        Ok(())
    }

    fn bytes(&self) -> usize {
        let matrices = (self.levels.iter())
            .flat_map(|level| level.transfers.iter().flatten().chain([&level.matrix]));
        let workspace = self.workspace.as_ref();
        matrices.map(CycleMatrix::bytes).sum::<usize>()
            + workspace.map_or(0, |workspace| workspace.vectors.bytes())
    }
}
